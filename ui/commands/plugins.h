/* Loading plugins into a session, and saying what they have added. */
#ifndef WF_UI_COMMANDS_PLUGINS_H
#define WF_UI_COMMANDS_PLUGINS_H

#include "src/base/plugin.h"
#include "ui/commands/session.h"

/* Loads a file or a folder; nothing new while a run is in the background. `rows`, if not NULL, is
 * an array to which each plugin's wf_plugin_json is added. */
bool wf_session_load_plugins(wf_session *session, const char *path, json_t *rows, wf_error *err);

/* New references, or NULL without memory: {name, version, help, path, bundled, adds}, where `adds`
 * is a list of {kind, name, help}; and the list of those for all that are loaded. */
json_t *wf_plugin_json(const wf_plugin *plugin);
json_t *wf_plugins_json(void);
/* The table of such a list. */
void wf_report_plugins(wf_text *out, const json_t *rows);

/* Help on the plugin of this name, and on what any has added under it; and the list of those names,
 * a line each. */
void wf_help_add_plugin_topic(wf_text *out, const char *topic);
void wf_help_list_plugin_topics(wf_text *names);

#endif
