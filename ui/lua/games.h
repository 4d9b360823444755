/* Environments and rollouts in Lua. */
#ifndef WF_UI_LUA_GAMES_H
#define WF_UI_LUA_GAMES_H

#include "src/agents/rollouts.h"
#include "ui/lua/binding.h"

/* The objects are a wf_env * and a wf_rollouts *. */
extern const wf_lua_type wf_lua_env_type;
extern const wf_lua_type wf_lua_rollouts_type;

/* The function environment. */
int wf_lua_environment(lua_State *L);

/* Both are borrowed from the argument. */
wf_env *wf_lua_check_env(lua_State *L, int index);
wf_rollouts *wf_lua_check_rollouts(lua_State *L, int index);
/* Both push an object, to be filled with a new reference before anything else sees it. */
wf_env **wf_lua_new_env(lua_State *L);
wf_rollouts **wf_lua_new_rollouts(lua_State *L);

#endif
