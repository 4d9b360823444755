/* The options that choose among a run's pictures. */
#ifndef WF_UI_LUA_SHOWING_H
#define WF_UI_LUA_SHOWING_H

#include "ui/commands/picture_choice.h"
#include "ui/lua/binding.h"

/* Reads a trailing table of those options and of at most 4 others. The choice borrows from the
 * stack. */
wf_picture_choice wf_lua_read_picture_options(lua_State *L, int index, const wf_lua_option *others,
                                              int count);

/* The options `size` and `fps` alone, from their places on the stack, or 0. */
wf_picture_choice wf_lua_picture_shape(lua_State *L, int size, int fps);

#endif
