/* What the binding of effects shares with plot, run:predict and the causal heads. */
#ifndef WF_UI_LUA_EFFECTS_H
#define WF_UI_LUA_EFFECTS_H

#include "src/prob/effects.h"
#include "ui/lua/binding.h"

/* Its objects are wf_effects. */
extern const wf_lua_type wf_lua_effects_type;

/* Reads the option `outcome`, which is "binary", "real" or NULL. */
wf_outcome_kind wf_lua_outcome_kind(lua_State *L, const char *outcome);

/* run:predict, for a run of dragon, hydra or the like. */
bool wf_lua_is_study_run(lua_State *L, int64_t id);
int wf_lua_predict_study(lua_State *L, int64_t id);

#endif
