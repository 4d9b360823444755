/* A plugin's preset as a wf_preset. */
#include <stdio.h>

#include "src/models/traced.h"
#include "src/models/train.h"
#include "src/plugins/adapter.h"

static const wf_preset *find_base(const wf_plugin *plugin, const char *name, wf_error *err)
{
    if (!wf_check_plugin_line(name, "base", err))
        return NULL;
    const wf_preset *base = wf_plugin_find_row(plugin, wf_presets(), name);
    return base ? base : wf_registry_find(wf_presets(), name, err);
}

/* A config finds its preset by name, so the row is registered for a moment. A model that starts
 * from a checkpoint is not built, as that may not be on this machine. */
static bool try_out(const wf_preset *preset, wf_error *err)
{
    if (!wf_registry_add(wf_presets(), preset, err))
        return false;
    wf_config *config = wf_preset_config(preset->name, err);
    const bool ok =
        config && (preset->family->origin || wf_train_parameter_count(config, err) >= 0);
    wf_config_free(config);
    wf_presets()->count--;
    return ok;
}

bool wf_adapt_preset(wf_plugin *plugin, const weft_preset *given, wf_error *err)
{
    const wf_preset *base = find_base(plugin, given->base, err);
    if (!base || !wf_check_plugin_line(given->settings, "list of settings", err))
        return false;
    if (wf_traced_preset(given->name))
        return wf_fail(err, "the name is taken by a built-in preset; choose another");
    const size_t size = strlen(base->settings) + strlen("\n") + strlen(given->settings) + 1;
    char *settings = wf_arena_alloc(&plugin->memory, 1, size, err);
    wf_preset *preset =
        settings ? wf_arena_copy(&plugin->memory, base, 1, sizeof *base, err) : NULL;
    if (!preset)
        return false;
    snprintf(settings, size, "%s\n%s", base->settings, given->settings);
    preset->name = given->name;
    preset->help = given->help;
    preset->settings = settings;
    return wf_plugin_list_row(plugin, wf_presets(), preset, given->help, err) &&
           try_out(preset, err);
}
