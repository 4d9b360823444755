#include "src/base/plugin.h"

#include "src/base/names.h"

static const wf_plugin *plugins[WF_MAX_PLUGINS];
static int count;

int wf_plugin_count(void)
{
    return count;
}

const wf_plugin *wf_plugin_at(int index)
{
    return plugins[index];
}

const wf_plugin *wf_plugin_named(const char *name)
{
    for (int i = 0; i < count; i++)
        if (wf_same(plugins[i]->name, name))
            return plugins[i];
    return NULL;
}

const wf_plugin *wf_plugin_providing(const wf_registry *registry, const char *name)
{
    for (int i = 0; i < count; i++) {
        const wf_plugin_row *rows = plugins[i]->rows.items;
        for (int64_t k = 0; k < plugins[i]->rows.count; k++)
            if (rows[k].registry == registry && wf_same(rows[k].name, name))
                return plugins[i];
    }
    return NULL;
}

bool wf_plugin_add(const wf_plugin *plugin, wf_error *err)
{
    if (count == WF_MAX_PLUGINS)
        return wf_fail(err, "there can be at most %d plugins", WF_MAX_PLUGINS);
    const wf_plugin_row *rows = plugin->rows.items;
    for (int64_t i = 0; i < plugin->rows.count; i++) {
        if (wf_registry_add(rows[i].registry, rows[i].row, err))
            continue;
        while (i-- > 0) /* Each is the last of its registry. */
            rows[i].registry->count--;
        return false;
    }
    plugins[count++] = plugin;
    return true;
}
