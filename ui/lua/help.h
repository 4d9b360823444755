/* Help on anything that has a name: a function, a method, a variable, a command, a preset, a
 * setting or a page of assets/help. */
#ifndef WF_UI_LUA_HELP_H
#define WF_UI_LUA_HELP_H

#include "ui/commands/session.h"

/* Prints all that the topic can mean. An unknown one is WF_BAD_USAGE, and suggests the nearest. It
 * uses the session's Lua state, or else one of its own. */
bool wf_print_topic(wf_session *session, const char *topic, wf_error *err);
/* Adds every function and method, as Markdown. It takes a state likewise. */
bool wf_lua_add_reference(wf_session *session, wf_text *out, wf_error *err);

#endif
