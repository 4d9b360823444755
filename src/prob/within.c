#include "src/prob/within.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/labels.h"
#include "src/graph/widen.h"
#include "src/prob/families.h"
#include "src/prob/reversible.h"
#include "src/prob/walk.h"

static wf_value *stand_in(wf_graph *g, const wf_component *variable, void *context)
{
    (void)context;
    return wf_input(g, variable->name, wf_graph_real(g), &variable->dist.shape);
}

static bool has_dim(const wf_graph *g, const char *name)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_shape_find(&wf_graph_node(g, id)->outputs->shape, name) >= 0)
            return true;
    return false;
}

/* Adds the dimensions that a value has beyond its variable's. */
static bool add_cases(const wf_component *variable, const wf_value *value, wf_shape *cases,
                      wf_error *err)
{
    if (!value)
        return variable->given || wf_fail(err, "'%s' needs a value", variable->name);
    const wf_shape *own = &variable->dist.shape;
    const wf_shape more = wf_shape_minus(&value->shape, own);
    bool fits = wf_shape_covers(&value->shape, own);
    for (int d = 0; d < more.rank; d++)
        fits = fits && !has_dim(variable->value->node->graph, more.dims[d].name);
    if (!fits)
        return wf_fail(err,
                       "'%s' has the shape %s, but its value has %s; it may only add dimensions "
                       "that the model has nowhere",
                       variable->name, wf_shape_text(own).text, wf_shape_text(&value->shape).text);
    if (wf_shape_check_labels(own, &value->shape, err) && wf_shape_merge(cases, &more, err))
        return true;
    wf_error_prefix(err, "the value of '%s'", variable->name);
    return false;
}

static bool has_layers(const wf_component *component)
{
    return component->role == WF_COMPONENT_VARIABLE && wf_dist_may_learn(&component->dist);
}

static void copy_operand(wf_value **operand, void *copy)
{
    wf_copy_values(copy, operand, 1, operand);
}

/* Layers that have weights are built in the outer graph, on all cases at once, since those weights
 * are that graph's and may start from its batch. */
static wf_value *part_with_layers(wf_copy *copy, wf_component variable)
{
    wf_dist_visit(copy->to, &variable.dist, copy_operand, copy);
    copy_operand(&variable.value, copy);
    const wf_shape events = wf_dist_batch(&variable.dist);
    wf_error err;
    if (!wf_graph_check(copy->to, &err))
        return NULL;
    return wf_sum_along(copy->to, wf_dist_log_prob(copy->to, &variable.dist, variable.value),
                        &events);
}

/* The components are those of `own`, where each variable is an input. */
static bool build_parts(wf_graph *own, const wf_component *components, int count, wf_graph *g,
                        wf_value *const *values, wf_value **parts, wf_error *err)
{
    wf_shape cases = {0};
    for (int i = 0; i < count; i++) {
        wf_value *terms =
            has_layers(&components[i]) ? NULL : wf_component_terms(own, &components[i]);
        parts[i] = terms ? wf_sum(own, terms, NULL) : NULL;
    }
    bool ok = wf_graph_check(own, err);
    for (int i = 0; ok && i < count; i++)
        ok = components[i].role != WF_COMPONENT_VARIABLE ||
             add_cases(&components[i], values[i], &cases, err);
    if (!ok)
        return false;
    wf_copy copy = wf_widening(own, g, &cases);
    for (int i = 0; i < count; i++) {
        if (components[i].role != WF_COMPONENT_VARIABLE)
            continue;
        wf_value *value = values[i] ? values[i] : wf_constant(g, components[i].given);
        wf_widening_bind(&copy, components[i].value, wf_cast(g, value, wf_graph_real(own)));
    }
    wf_copy_values(&copy, parts, count, parts);
    for (int i = 0; i < count; i++)
        if (has_layers(&components[i]))
            parts[i] = part_with_layers(&copy, components[i]);
    wf_copy_finish(&copy);
    for (int i = 0; i < count; i++)
        parts[i] = parts[i] ? wf_cast(g, parts[i], wf_graph_real(g)) : NULL;
    return wf_graph_check(g, err);
}

bool wf_joint_parts_within(const wf_joint *joint, wf_graph *g, wf_value *const *values,
                           wf_value **parts, wf_error *err)
{
    wf_graph *own = wf_graph_new(wf_graph_real(wf_joint_graph(joint)), err);
    int count;
    wf_component *components = own ? wf_joint_walk(joint, own, stand_in, NULL, &count, err) : NULL;
    const bool ok = components && build_parts(own, components, count, g, values, parts, err);
    free(components);
    wf_graph_free(own);
    wf_graph_recover(g);
    return ok;
}
