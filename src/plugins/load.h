/* Loading plugins (plugins/weft_plugin.h). A plugin adds all its rows or none. No function here
 * may be called while another thread reads a registry, unless `busy` is set. */
#ifndef WF_PLUGINS_LOAD_H
#define WF_PLUGINS_LOAD_H

#include "src/base/plugin.h"

/* Start from {0}, and free `found.items`. */
typedef struct {
    const char *busy; /* optional: why only what is loaded already can be asked for now */
    bool bundled;
    WF_LIST(const wf_plugin *) found;
} wf_loading;

/* Loads a file, or each "*.so" directly in a folder, in the order of their names. No library path
 * is searched. Loading the same bytes again only finds the plugin. */
bool wf_plugins_load(const char *path, wf_loading *loading, wf_error *err);
/* The same, for a caller that wants no list. */
bool wf_plugin_load(const char *path, wf_error *err);

/* From now on, `admit` may refuse any plugin that is not bundled, once it has started. */
void wf_plugins_screen(bool (*admit)(const wf_plugin *plugin, wf_error *err));

/* Loads those that come with weft, which are companions (src/base/companion.h). It goes on after a
 * failure, and reports the first. */
bool wf_plugins_load_bundled(wf_error *err);
/* Loads the files and folders that $WEFT_PLUGIN_PATH lists between colons. An empty entry is
 * passed over, and a relative one is an error. */
bool wf_plugins_load_listed(wf_error *err);

#endif
