/* A trained network on new data. */
#ifndef WF_UI_LUA_APPLYING_H
#define WF_UI_LUA_APPLYING_H

#include "ui/lua/binding.h"

/* Whether the run is that of a user's network, and run:predict for one. */
bool wf_lua_is_network_run(lua_State *L, int64_t id);
int wf_lua_predict_network(lua_State *L, int64_t id);

#endif
