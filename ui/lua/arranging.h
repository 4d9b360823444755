/* The options that say where a run computes, which every call that makes one takes. */
#ifndef WF_UI_LUA_ARRANGING_H
#define WF_UI_LUA_ARRANGING_H

#include "src/run/arrangement.h"
#include "ui/lua/binding.h"

/* As wf_lua_read_options, with those of an arrangement besides. It borrows from the stack. */
void wf_lua_read_run_options(lua_State *L, int index, const wf_lua_option *options, int count,
                             wf_arrangement *where);

#endif
