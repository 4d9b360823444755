#include "src/run/plugins.h"

#include "src/base/names.h"
#include "src/base/plugin.h"
#include "src/graph/save.h"

json_t *wf_recipe_plugins(const wf_recipe *recipe)
{
    json_t *used = json_object_get(recipe->options, WF_PLUGINS_USED);
    return json_is_object(used) ? used : NULL;
}

static const char *version_at(void *at)
{
    const char *version = json_string_value(json_object_iter_value(at));
    return version ? version : "";
}

bool wf_recipe_check_plugin_list(const wf_recipe *recipe, wf_error *err)
{
    json_t *used = json_object_get(recipe->options, WF_PLUGINS_USED);
    bool sound = !used || json_is_object(used);
    for (void *at = json_object_iter(used); at; at = json_object_iter_next(used, at))
        sound = sound && version_at(at)[0];
    return sound || wf_fail(err, "its list of plugins is damaged");
}

bool wf_recipe_check_plugins(const wf_recipe *recipe, wf_error *err)
{
    json_t *used = wf_recipe_plugins(recipe);
    wf_error names = {0};
    int count = 0;
    for (void *at = json_object_iter(used); at; at = json_object_iter_next(used, at))
        if (!wf_plugin_named(json_object_iter_key(at)))
            wf_error_append(&names, "%s'%.64s' (version %.64s)", count++ > 0 ? ", " : "",
                            json_object_iter_key(at), version_at(at));
    return count == 0 ||
           wf_fail(err,
                   "the run needs the plugin%s %.700s; load %s with --plugin FILE, plugin(path) or "
                   "WEFT_PLUGIN_PATH",
                   count > 1 ? "s" : "", names.message, count > 1 ? "them" : "it");
}

void wf_recipe_blame_plugins(const wf_recipe *recipe, wf_error *err)
{
    if (err->status != WF_INTERRUPTED)
        wf_recipe_check_plugins(recipe, err);
}

wf_graph *wf_recipe_load_graph(const wf_recipe *recipe, const json_t *saved, wf_error *err)
{
    wf_graph *g = wf_graph_load(saved, &recipe->tensors, err);
    if (!g)
        wf_recipe_blame_plugins(recipe, err);
    return g;
}

void wf_add_plugin_changes(json_t *used, wf_text *text)
{
    const char *before = "";
    for (void *at = json_object_iter(used); at; at = json_object_iter_next(used, at)) {
        const wf_plugin *loaded = wf_plugin_named(json_object_iter_key(at));
        if (!loaded || wf_same(loaded->version, version_at(at)))
            continue;
        wf_text_add(text, "%sversion %s of the plugin '%s', not %.64s", before, loaded->version,
                    loaded->name, version_at(at));
        before = ", and ";
    }
}
