/* The plugins that have been loaded, and the rows that each has added to the registries. As with
 * those, the list grows only while no other thread reads it. src/plugins/load.h loads them. */
#ifndef WF_BASE_PLUGIN_H
#define WF_BASE_PLUGIN_H

#include "src/base/memory.h"
#include "src/base/registry.h"

enum { WF_MAX_PLUGINS = 256 };

typedef struct {
    wf_registry *registry;
    const char *name;
    const char *help;
    const void *row;
} wf_plugin_row;

/* It lasts as long as the process. */
typedef struct {
    const char *name;
    const char *version;
    const char *help;
    const char *path; /* absolute */
    uint64_t digest;  /* of the file */
    bool bundled;
    WF_LIST(wf_plugin_row) rows;
    wf_arena memory; /* of the rows */
} wf_plugin;

/* In the order of their loading. */
int wf_plugin_count(void);
const wf_plugin *wf_plugin_at(int index);
/* NULL if none of that name is loaded. */
const wf_plugin *wf_plugin_named(const char *name);
/* The plugin that added the row of this name, or NULL. */
const wf_plugin *wf_plugin_providing(const wf_registry *registry, const char *name);

/* Lists the plugin and adds all its rows, or else changes nothing. */
bool wf_plugin_add(const wf_plugin *plugin, wf_error *err);

#endif
