/* The graph that a run stores, and reading either kind. */
#include "src/prob/outcomes.h"

#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/save.h"
#include "src/prob/walk.h"
#include "src/run/plugins.h"

enum { STORED_TRIES = 32 };

void wf_outcome_export(wf_graph *g, const char *group, const char *name, wf_value *value)
{
    wf_graph_export(g, wf_format("%s%s", group, name).text, value);
}

static wf_value *observe_or_feed(wf_graph *g, const wf_component *variable, void *context)
{
    (void)context;
    if (variable->given)
        return wf_component_fit(g, variable, wf_constant(g, variable->given));
    return wf_input(g, variable->name, WF_FLOAT64, &variable->dist.shape);
}

/* A variable that cannot be drawn, such as a flat one, has no replicate. */
static void export_replicate(wf_graph *g, const wf_component *variable)
{
    wf_error err;
    if (!wf_graph_check(g, &err))
        return;
    const wf_dist *dist = &variable->dist;
    wf_value *x = wf_dist_draw(g, dist, variable->name, STORED_TRIES);
    if (wf_dist_is_restricted(dist))
        x = wf_where(g, wf_dist_inside(g, dist, x), x, wf_scalar(g, NAN));
    if (x)
        wf_outcome_export(g, WF_DRAWN, variable->name, wf_component_fit(g, variable, x));
    else
        wf_graph_recover(g);
}

static bool build(const wf_joint *joint, wf_graph *g, wf_error *err)
{
    int count;
    wf_component *components = wf_joint_walk(joint, g, observe_or_feed, NULL, &count, err);
    if (!components)
        return false;
    for (const wf_component *c = components; c < components + count; c++) {
        if (c->role == WF_COMPONENT_FACTOR)
            wf_outcome_export(g, WF_FACTOR, c->name, c->value);
        if (!c->given)
            continue;
        wf_outcome_export(g, WF_OBSERVED, c->name, c->value);
        wf_outcome_export(g, WF_LIKELIHOOD, c->name, wf_component_terms(g, c));
        export_replicate(g, c);
    }
    free(components);
    return wf_graph_check(g, err);
}

bool wf_outcomes_save(const wf_joint *joint, wf_recipe *recipe, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    json_t *saved = g && build(joint, g, err) ? wf_graph_save(g, &recipe->tensors, err) : NULL;
    wf_graph_free(g);
    return saved && (json_object_set_new(recipe->graphs, "outcomes", saved) == 0 ||
                     wf_fail(err, "out of memory"));
}

wf_graph *wf_outcomes_load(const wf_recipe *recipe, wf_error *err)
{
    const json_t *saved = json_object_get(recipe->graphs, "outcomes");
    if (saved)
        return wf_recipe_load_graph(recipe, saved, err);
    wf_error_set(err, WF_FAILED,
                 "the run's recipe does not describe its observations; fit it again");
    return NULL;
}

bool wf_outcomes_list(const wf_graph *g, const char *group, wf_outcome_list *list, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    for (int i = 0; i < count; i++) {
        if (strncmp(exports[i].name, group, strlen(group)) != 0)
            continue;
        const wf_export item = {exports[i].name + strlen(group), exports[i].value};
        if (!wf_component_check_name(item.name, err))
            return false;
        if (item.value->dtype != WF_FLOAT64)
            return wf_fail(err, "the model's '%s' is not float64", item.name);
        if (!wf_list_add(list, item, err))
            return false;
    }
    return true;
}

bool wf_outcomes_observed(const wf_graph *g, wf_bundle *observed, wf_error *err)
{
    wf_outcome_list list = {0};
    bool ok = wf_outcomes_list(g, WF_OBSERVED, &list, err);
    for (int64_t i = 0; ok && i < list.count; i++) {
        wf_tensor *value = NULL;
        const wf_request request = {g, &list.items[i].value, 1};
        ok = wf_evaluate(&request, NULL, NULL, (wf_key){0}, &value, err) &&
             wf_bundle_put(observed, list.items[i].name, value, err);
        wf_tensor_unref(value);
    }
    free(list.items);
    return ok;
}
