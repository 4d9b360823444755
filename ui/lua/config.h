/* Configs in Lua. */
#ifndef WF_UI_LUA_CONFIG_H
#define WF_UI_LUA_CONFIG_H

#include "src/run/config.h"
#include "ui/lua/binding.h"

/* Pushes an empty object. Store a new config through the pointer, or else raise. */
wf_config **wf_lua_new_config(lua_State *L);
/* NULL if the value is anything else. */
const wf_config *wf_lua_test_config(lua_State *L, int index);
/* Borrowed from the argument. The name of a preset is replaced, where it is, by its config. */
const wf_config *wf_lua_check_config(lua_State *L, int index);

#endif
