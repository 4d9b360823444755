/* The parts of run:decode and run:predict for a model of images. */
#ifndef WF_UI_LUA_DRAWING_H
#define WF_UI_LUA_DRAWING_H

#include "ui/lua/binding.h"

bool wf_lua_draws_images(lua_State *L, int64_t id);
/* run:decode(classes, options) */
int wf_lua_draw_images(lua_State *L);
/* run:predict(pictures, options) */
int wf_lua_complete_images(lua_State *L);

#endif
