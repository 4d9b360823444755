#include "src/models/head_start.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/fields.h"
#include "src/graph/build.h"
#include "src/graph/labels.h"
#include "src/models/programs.h"
#include "src/models/saved.h"

#define PREFIX "initial/"

enum { NAMED_AT_MOST = 6 };

static bool check_weight(const wf_value *variable, const wf_bundle *weights, wf_error *err)
{
    const wf_tensor *t = wf_bundle_get(weights, wf_value_name(variable));
    if (!t) {
        wf_suggestion suggestion = {.unknown = wf_value_name(variable)};
        for (int64_t i = 0; i < weights->count; i++)
            wf_suggestion_offer(&suggestion, weights->items[i].name);
        return wf_suggestion_fail(&suggestion, "trained weight", err);
    }
    const wf_shape *shape = wf_tensor_shape(t);
    if (!wf_shape_check_labels(&variable->shape, shape, err)) {
        wf_error_prefix(err, "'%s' is not as it was trained", wf_value_name(variable));
        return false;
    }
    return (shape->rank == variable->shape.rank && wf_shape_covers(shape, &variable->shape)) ||
           wf_fail(err,
                   "'%s' is %s here, but was trained as %s; give the layer its old dimensions, or "
                   "another name",
                   wf_value_name(variable), wf_shape_text(&variable->shape).text,
                   wf_shape_text(shape).text);
}

wf_tensor *wf_weight_among(const wf_value *variable, const wf_bundle *weights, wf_error *err)
{
    if (!check_weight(variable, weights, err))
        return NULL;
    wf_tensor *t = wf_bundle_get(weights, wf_value_name(variable));
    if (wf_tensor_dtype(t) == variable->dtype &&
        wf_shape_equal(wf_tensor_shape(t), &variable->shape))
        return wf_tensor_ref(t);
    return wf_tensor_arranged(t, variable->dtype, &variable->shape, err);
}

static bool keep_weight(wf_recipe *recipe, const wf_value *variable, const wf_bundle *weights,
                        wf_error *err)
{
    wf_tensor *t = wf_weight_among(variable, weights, err);
    const bool ok =
        t && wf_bundle_put(&recipe->tensors, wf_format(PREFIX "%s", wf_value_name(variable)).text,
                           t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool keep_digest(wf_recipe *recipe, wf_error *err)
{
    if (!recipe->options)
        recipe->options = json_object();
    const uint64_t digest = wf_digest_of_tensors(&recipe->tensors, PREFIX);
    return json_object_set_new(recipe->options, WF_HEAD_START,
                               json_sprintf("xxh3:%016" PRIx64, digest)) == 0 ||
           wf_fail(err, "out of memory");
}

static bool keep_weights(wf_recipe *recipe, const wf_value_list *variables,
                         const wf_bundle *weights, const wf_watcher *watcher, wf_error *err)
{
    wf_error names = {0};
    int64_t fresh = 0;
    for (int64_t i = 0; i < variables->count; i++) {
        const char *name = wf_value_name(variables->items[i]);
        const bool given = wf_bundle_get(weights, name) != NULL;
        if (given && !keep_weight(recipe, variables->items[i], weights, err))
            return false;
        if (!given && ++fresh <= NAMED_AT_MOST + 1)
            wf_error_append(&names, "%s%s", fresh > 1 ? ", " : "",
                            fresh > NAMED_AT_MOST ? "..." : name);
    }
    if (fresh == variables->count)
        return wf_fail(err, "none has the name of one of this model's (%s); name the layers alike",
                       names.message);
    wf_watcher_note(watcher, false, "starting from %" PRId64 " given tensor%s%s%s",
                    variables->count - fresh, variables->count - fresh == 1 ? "" : "s",
                    fresh > 0 ? "; new are " : "", names.message);
    return true;
}

bool wf_head_start_keep(wf_recipe *recipe, const wf_bundle *weights, const wf_watcher *watcher,
                        wf_error *err)
{
    wf_graph *g = wf_saved_graph(recipe, true, err);
    wf_value_list variables = {0};
    const bool ok = g && wf_model_variables(g, false, &variables, err) &&
                    keep_weights(recipe, &variables, weights, watcher, err) &&
                    keep_digest(recipe, err);
    if (!ok)
        wf_error_prefix(err, "the weights to start from");
    free(variables.items);
    wf_graph_free(g);
    return ok;
}

bool wf_head_start_give(const wf_recipe *recipe, wf_engine *engine, wf_error *err)
{
    for (int64_t i = 0; i < recipe->tensors.count; i++) {
        const wf_named_tensor *t = &recipe->tensors.items[i];
        if (wf_starts_with(t->name, PREFIX) &&
            !wf_engine_set(engine, t->name + strlen(PREFIX), t->tensor, err))
            return false;
    }
    return true;
}
