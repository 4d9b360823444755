/* Distributions and joint models inside a network's function. */
#ifndef WF_UI_LUA_MIXING_H
#define WF_UI_LUA_MIXING_H

#include "ui/lua/binding.h"

/* d:sample, while a network is traced. */
int wf_lua_sample_in_network(lua_State *L);
/* Whether the value is a table that has a traced tensor. */
bool wf_lua_has_traced(lua_State *L, int index);
/* m:log_prob or m:log_prob_parts, for such a table of values. */
int wf_lua_traced_log_prob(lua_State *L, bool in_parts);

#endif
