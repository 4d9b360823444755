/* What plot and the bindings of fits share. */
#ifndef WF_UI_LUA_CHECKING_H
#define WF_UI_LUA_CHECKING_H

#include "ui/commands/checking.h"
#include "ui/lua/binding.h"

/* Its objects are wf_prediction. */
extern const wf_lua_type wf_lua_prediction_type;

/* From a name or a list of names, held as by wf_lua_hold. The index 0 gives none. */
wf_variables wf_lua_check_variables(lua_State *L, int index);

#endif
