/* run:predict for a run whose objective makes predictions. */
#ifndef WF_UI_LUA_TEXT_PREDICT_H
#define WF_UI_LUA_TEXT_PREDICT_H

#include "ui/lua/binding.h"

bool wf_lua_predicts_texts(lua_State *L, int64_t id);
/* Takes the method's arguments. */
int wf_lua_predict_texts(lua_State *L, int64_t id);

#endif
