/* A frame predictor's part of run:predict. */
#ifndef WF_UI_LUA_FRAMES_H
#define WF_UI_LUA_FRAMES_H

#include "ui/lua/binding.h"

bool wf_lua_predicts_frames(lua_State *L, int64_t id);
/* run:predict(clip, options) */
int wf_lua_predict_frames(lua_State *L);

#endif
