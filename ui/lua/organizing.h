/* Arguments that are several runs: separate ones, or one list. */
#ifndef WF_UI_LUA_ORGANIZING_H
#define WF_UI_LUA_ORGANIZING_H

#include "ui/lua/binding.h"

/* Where the options are. */
int wf_lua_index_after_runs(lua_State *L);
/* Their ids, held as by wf_lua_hold. */
const int64_t *wf_lua_hold_runs(lua_State *L, int options_at, int *count);

#endif
