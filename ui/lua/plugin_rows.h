/* What Lua gains from plugins, which may be loaded before or after a state is opened. */
#ifndef WF_UI_LUA_PLUGIN_ROWS_H
#define WF_UI_LUA_PLUGIN_ROWS_H

#include "src/base/plugin.h"
#include "ui/lua/state.h"

/* Adds the ops and distributions that the state lacks. Accepts NULL. */
bool wf_lua_catch_up(lua_State *L, wf_error *err);
/* For wf_plugins_screen: refuses a name that no registry has, but Lua does, such as `softmax`. */
bool wf_lua_admit_plugin(const wf_plugin *plugin, wf_error *err);

#endif
