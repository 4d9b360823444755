#include "src/models/head_start.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/models/programs.h"
#include "src/models/saved.h"

#define PREFIX "initial/"

enum { NAMED_AT_MOST = 6 };

wf_tensor *wf_weight_for(const wf_value *variable, wf_tensor *t, wf_error *err)
{
    if (!wf_shape_equal(wf_tensor_shape(t), &variable->shape)) {
        wf_error_set(err, WF_FAILED,
                     "'%s' is %s here, but %s in the run; give the layer its old shape and labels, "
                     "or another name",
                     wf_value_name(variable), wf_shape_text(&variable->shape).text,
                     wf_shape_text(wf_tensor_shape(t)).text);
        return NULL;
    }
    if (wf_tensor_dtype(t) == variable->dtype)
        return wf_tensor_ref(t);
    wf_tensor *cast = wf_tensor_new(variable->dtype, &variable->shape, NULL, err);
    if (cast)
        wf_elements_convert(wf_tensor_count(t), variable->dtype, wf_tensor_edit(cast),
                            wf_tensor_dtype(t), wf_tensor_data(t));
    return cast;
}

static bool keep_weight(wf_recipe *recipe, const wf_value *variable, wf_tensor *given,
                        wf_error *err)
{
    wf_tensor *t = wf_weight_for(variable, given, err);
    const bool ok =
        t && wf_bundle_put(&recipe->tensors, wf_format(PREFIX "%s", wf_value_name(variable)).text,
                           t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool keep_weights(wf_recipe *recipe, const wf_value_list *variables,
                         const wf_bundle *weights, const wf_watcher *watcher, wf_error *err)
{
    wf_error names = {0};
    int64_t fresh = 0;
    for (int64_t i = 0; i < variables->count; i++) {
        const char *name = wf_value_name(variables->items[i]);
        wf_tensor *given = wf_bundle_get(weights, name);
        if (given && !keep_weight(recipe, variables->items[i], given, err))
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
                    keep_weights(recipe, &variables, weights, watcher, err);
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
