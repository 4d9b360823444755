/* What the binding of effects shares with plot and the causal heads. */
#ifndef WF_UI_LUA_EFFECTS_H
#define WF_UI_LUA_EFFECTS_H

#include "ui/lua/binding.h"

/* Its objects are wf_effects. */
extern const wf_lua_type wf_lua_effects_type;

/* Reads the option `outcome`, which is "binary" or "real". */
bool wf_lua_outcome_is_real(lua_State *L, const char *outcome);

#endif
