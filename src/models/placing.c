#include "src/models/placing.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/models/arrange.h"
#include "src/models/family.h"
#include "src/models/programs.h"

/* With fewer than this for each, devices would mostly wait for each other. */
enum { DEVICE_ROWS = 8 };

static bool splits_a_variable(const wf_graph *g, const wf_rule *rule)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x) && wf_shape_find(&x->shape, rule->dim) >= 0)
            return true;
    }
    return false;
}

/* A layout that splits only positions is of no use to a step that has one. */
static bool choose_sharding(wf_sharding *sharding, const wf_graph *g, const wf_recipe *recipe,
                            int64_t rows, wf_error *err)
{
    if (!wf_sharding_parse(sharding, recipe->mesh, recipe->layout, err))
        return false;
    for (int i = 0; i < sharding->rule_count; i++)
        if (splits_a_variable(g, &sharding->rules[i]))
            return true;
    const int64_t devices = wf_max_i64(rows / DEVICE_ROWS, 1);
    return wf_arrange_batch(sharding, NULL, NULL, devices, NULL, err);
}

static bool check_rule(const wf_graph *g, const wf_rule *rule, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = rule->dim};
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_shape *shape = &wf_graph_node(g, id)->outputs->shape;
        if (wf_shape_find(shape, rule->dim) >= 0)
            return true;
        for (int i = 0; i < shape->rank; i++)
            wf_suggestion_offer(&suggestion, shape->dims[i].name);
    }
    wf_suggestion_fail(&suggestion, "dimension", err);
    wf_error_prefix(err, "the layout's rule %s:%s would have no effect", rule->dim, rule->axis);
    err->status = WF_BAD_USAGE;
    return false;
}

static bool set_weight(wf_engine *engine, const char *name, const wf_bundle *checkpoint,
                       wf_error *err)
{
    const wf_tensor *value = wf_bundle_get(checkpoint, name);
    if (!value)
        return wf_fail(err, "the checkpoint lacks the weight '%s'", name);
    return wf_engine_set(engine, name, value, err);
}

wf_engine *wf_place_model(const wf_graph *graph, const wf_recipe *recipe,
                          const wf_bundle *checkpoint, const char *mesh, const char *layout,
                          int64_t rows, wf_error *err)
{
    wf_sharding sharding;
    if (!(mesh || layout ? wf_arrange_batch(&sharding, mesh, layout, rows, NULL, err)
                         : choose_sharding(&sharding, graph, recipe, rows, err)))
        return NULL;
    for (int i = 0; layout && i < sharding.rule_count; i++)
        if (!check_rule(graph, &sharding.rules[i], err))
            return NULL;
    wf_engine *engine = wf_engine_new(&sharding, 1, err);
    wf_value_list variables = {0};
    bool ok = engine && wf_model_variables(graph, false, &variables, err);
    for (int64_t i = 0; ok && i < variables.count; i++)
        ok = set_weight(engine, wf_value_name(variables.items[i]), checkpoint, err);
    free(variables.items);
    if (ok)
        return engine;
    wf_engine_free(engine);
    return NULL;
}
