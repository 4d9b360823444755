#include "src/plugins/uses.h"

#include "src/agents/evaluation.h"
#include "src/base/names.h"
#include "src/base/plugin.h"
#include "src/graph/op.h"
#include "src/models/family.h"
#include "src/run/plugins.h"

/* Accepts a NULL name. This and the next fail only for lack of memory. */
static bool note_row(json_t *used, const wf_registry *registry, const char *name)
{
    const wf_plugin *plugin = name ? wf_plugin_providing(registry, name) : NULL;
    return !plugin || json_object_set_new(used, plugin->name, json_string(plugin->version)) == 0;
}

/* At any depth, since a node's attribute may be a graph. */
static bool note_ops(json_t *used, json_t *saved)
{
    bool ok = !json_object_get(saved, "inputs") ||
              note_row(used, wf_ops(), json_string_value(json_object_get(saved, "op")));
    for (size_t i = 0; ok && i < json_array_size(saved); i++)
        ok = note_ops(used, json_array_get(saved, i));
    for (void *at = json_object_iter(saved); ok && at; at = json_object_iter_next(saved, at))
        ok = note_ops(used, json_object_iter_value(at));
    return ok;
}

static bool note_evaluation(json_t *used, const wf_recipe *recipe)
{
    if (!wf_same(recipe->kind, wf_evaluation_kind.name))
        return true;
    bool ok = note_row(used, wf_presets(), wf_evaluation_preset(recipe, "policy")) &&
              note_row(used, wf_presets(), wf_evaluation_preset(recipe, "model"));
    for (int64_t worker = 0; ok && worker <= wf_evaluation_workers(recipe); worker++)
        ok = note_row(used, wf_games(), wf_evaluation_game(recipe, worker));
    return ok;
}

static bool keep(wf_recipe *recipe, json_t *used)
{
    if (json_object_size(used) == 0) {
        json_object_del(recipe->options, WF_PLUGINS_USED);
        return true;
    }
    if (!recipe->options)
        recipe->options = json_object();
    return json_object_set(recipe->options, WF_PLUGINS_USED, used) == 0;
}

bool wf_recipe_note_plugins(wf_recipe *recipe, wf_error *err)
{
    /* The name of data that the recipe holds is only a label. */
    const char *data = wf_dataset_is_packed(&recipe->tensors) ? NULL : recipe->data;
    json_t *used = json_object();
    const bool ok = used && note_row(used, wf_presets(), recipe->model) &&
                    note_row(used, wf_data_kinds(), data) &&
                    note_row(used, wf_games(), recipe->data) && note_ops(used, recipe->graphs) &&
                    note_evaluation(used, recipe) && keep(recipe, used);
    json_decref(used);
    return ok || wf_fail(err, "the run's options are damaged, or memory ran out");
}
