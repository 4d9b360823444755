/* Clips in Lua. */
#ifndef WF_UI_LUA_VIDEO_H
#define WF_UI_LUA_VIDEO_H

#include "src/media/clip.h"
#include "ui/lua/binding.h"

/* Borrowed from the argument. A tensor is replaced, where it is on the stack, by a clip. */
wf_clip *wf_lua_check_clip(lua_State *L, int index);
/* Pushes a clip with a copy of the values, as wf_clip_from_tensor takes them. Borrowed from it. */
wf_clip *wf_lua_push_clip(lua_State *L, const wf_tensor *values, double fps);
/* Pushes a clip, to be filled with a new reference before anything else sees it. */
wf_clip **wf_lua_new_clip(lua_State *L);
/* "40 frames of 64x48 at 10 fps, 4.00 s" */
wf_phrase wf_lua_clip_text(const wf_clip *clip);

#endif
