#include "src/models/placing.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/decode/stages.h"
#include "src/graph/build.h"
#include "src/models/arrange.h"
#include "src/models/family.h"
#include "src/models/programs.h"

#define MODEL_AXIS "model"

/* With fewer rows than this for each, or fewer bytes of weights, devices would mostly wait for each
 * other. */
enum { DEVICE_ROWS = 8, DEVICE_BYTES = 2 << 20 };

static bool splits_a_variable(const wf_graph *g, const wf_rule *rule)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x) && wf_shape_find(&x->shape, rule->dim) >= 0)
            return true;
    }
    return false;
}

static bool splits_weights(const wf_sharding *sharding, const wf_graph *g)
{
    for (int i = 0; i < sharding->rule_count; i++)
        if (splits_a_variable(g, &sharding->rules[i]))
            return true;
    return false;
}

static int64_t devices_for(int64_t rows)
{
    return wf_max_i64(rows / DEVICE_ROWS, 1);
}

/* A step of a few rows spends its time on fetching the weights, which devices can share. */
bool wf_split_layers(wf_sharding *sharding, const wf_graph *g)
{
    static const char *const dims[] = {"heads", "d_ff"};
    wf_sharding split = {0};
    int64_t devices = wf_min_i64(wf_core_count(), WF_MAX_DEVICES);
    int64_t bytes = 0;
    for (int i = 0; i < WF_COUNT(dims); i++) {
        const int64_t before = bytes;
        for (int id = 0; id < wf_graph_node_count(g); id++) {
            const wf_value *x = wf_graph_node(g, id)->outputs;
            if (!wf_value_is_variable(x) || wf_shape_find(&x->shape, dims[i]) < 0)
                continue;
            bytes += wf_shape_count(&x->shape) * wf_dtype_size(x->dtype);
            devices = wf_min_i64(devices, wf_shape_size(&x->shape, dims[i]));
        }
        if (bytes > before)
            split.rules[split.rule_count++] = (wf_rule){dims[i], MODEL_AXIS};
    }
    split.mesh = *WF_SHAPE({MODEL_AXIS, wf_min_i64(devices, bytes / DEVICE_BYTES)});
    if (split.mesh.dims[0].size > 1)
        *sharding = split;
    return split.mesh.dims[0].size > 1;
}

/* A layout that splits only positions is of no use to a step that has one. */
static bool choose_sharding(wf_sharding *sharding, const wf_graph *g, const wf_recipe *recipe,
                            int64_t rows, wf_error *err)
{
    return wf_sharding_parse(sharding, recipe->mesh, recipe->layout, err) &&
           (splits_weights(sharding, g) ||
            (devices_for(rows) == 1 && wf_split_layers(sharding, g)) ||
            wf_arrange_batch(sharding, &(wf_arrangement){0}, devices_for(rows), NULL, err));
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

bool wf_split_as_given(wf_sharding *sharding, const wf_graph *g, const char *mesh,
                       const char *layout, int64_t rows, wf_error *err)
{
    bool ok = wf_arrange_batch(sharding, &(wf_arrangement){mesh, layout}, rows, NULL, err);
    for (int i = 0; ok && layout && i < sharding->rule_count; i++)
        ok = check_rule(g, &sharding->rules[i], err);
    return ok;
}

static bool set_weight(wf_engine *engine, const char *name, const wf_bundle *checkpoint,
                       wf_error *err)
{
    const wf_tensor *value = wf_bundle_get(checkpoint, name);
    if (!value)
        return wf_fail(err, "the checkpoint lacks the weight '%s'", name);
    return wf_engine_set(engine, name, value, err);
}

static wf_engine *place(const wf_sharding *sharding, const wf_graph *graph,
                        const wf_bundle *checkpoint, wf_error *err)
{
    wf_engine *engine = wf_engine_new(sharding, 1, err);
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

wf_engine *wf_place_model(const wf_graph *graph, const wf_recipe *recipe,
                          const wf_bundle *checkpoint, const char *mesh, const char *layout,
                          int64_t rows, wf_error *err)
{
    wf_sharding sharding;
    const bool ok = mesh || layout ? wf_split_as_given(&sharding, graph, mesh, layout, rows, err)
                                   : choose_sharding(&sharding, graph, recipe, rows, err);
    return ok ? place(&sharding, graph, checkpoint, err) : NULL;
}

bool wf_splits_only_positions(const wf_engine *engine, const wf_graph *graph)
{
    const wf_sharding *sharding = wf_engine_sharding(engine);
    return wf_lane_count(engine) < wf_engine_device_count(engine) &&
           !splits_weights(sharding, graph);
}

bool wf_copy_weights(wf_engine *from, const wf_graph *graph, const char *prefix, wf_bundle *weights,
                     wf_error *err)
{
    wf_value_list variables = {0};
    bool ok = wf_model_variables(graph, false, &variables, err);
    for (int64_t i = 0; ok && i < variables.count; i++) {
        const char *name = wf_value_name(variables.items[i]);
        wf_tensor *value = wf_engine_get(from, name, err);
        ok = value && wf_bundle_put(weights, wf_format("%s%s", prefix, name).text, value, err);
        wf_tensor_unref(value);
    }
    free(variables.items);
    return ok;
}

wf_engine *wf_place_by_batch(wf_engine *from, const wf_graph *graph, int64_t rows, wf_error *err)
{
    /* Not by the cores, so that a rerun on another machine has the same mesh. */
    const wf_phrase mesh =
        wf_format("data:%d", (int)wf_min_i64(wf_engine_device_count(from), devices_for(rows)));
    wf_sharding sharding;
    wf_bundle weights = {0};
    const bool ok = wf_arrange_batch(&sharding, &(wf_arrangement){mesh.text}, rows, NULL, err) &&
                    wf_copy_weights(from, graph, "", &weights, err);
    wf_engine *engine = ok ? place(&sharding, graph, &weights, err) : NULL;
    wf_bundle_clear(&weights);
    return engine;
}
