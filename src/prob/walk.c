#include "src/prob/walk.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"

static void copy_in_place(wf_value **value, void *copy)
{
    wf_value *original = *value;
    wf_copy_values(copy, &original, 1, value);
}

static bool visit(wf_copy *copy, wf_component *component, wf_chooser *choose, void *context,
                  wf_error *err)
{
    if (component->role == WF_COMPONENT_VARIABLE) {
        const wf_value *input = component->value;
        wf_dist_visit(copy->to, &component->dist, copy_in_place, copy);
        component->value = choose(copy->to, component, context);
        wf_copy_bind(copy, input, component->value);
    } else {
        copy_in_place(&component->value, copy);
    }
    if (wf_graph_check(copy->to, err))
        return true;
    wf_error_prefix(err, "variable '%s'", component->name);
    return false;
}

wf_component *wf_joint_walk(const wf_joint *joint, wf_graph *g, wf_chooser *choose, void *context,
                            int *count, wf_error *err)
{
    const wf_component *originals = wf_joint_components(joint, count);
    wf_component *components = wf_alloc_array(*count, sizeof *components, err);
    wf_copy copy = {.from = wf_joint_graph(joint), .to = g};
    for (int i = 0; components && i < *count; i++) {
        components[i] = originals[i];
        if (!visit(&copy, &components[i], choose, context, err)) {
            free(components);
            components = NULL;
        }
    }
    wf_copy_finish(&copy);
    return components;
}

wf_value *wf_component_fit(wf_graph *g, const wf_component *variable, wf_value *x)
{
    return wf_dist_fit(g, &variable->dist, wf_cast(g, x, wf_graph_real(g)));
}

wf_value *wf_component_terms(wf_graph *g, const wf_component *component)
{
    if (component->role == WF_COMPONENT_VARIABLE)
        return wf_dist_log_prob(g, &component->dist, component->value);
    return component->role == WF_COMPONENT_FACTOR ? component->value : NULL;
}
