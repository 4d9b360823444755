/* What the files of the per-device view share. */
#ifndef WF_UI_LUA_SHARDS_H
#define WF_UI_LUA_SHARDS_H

#include "src/engine/shards.h"
#include "ui/lua/binding.h"

/* The object is a wf_shards. Its user value is a table of what each device holds, which can be any
 * Lua value; numbers and tensors are also its parts. */
extern const wf_lua_type wf_lua_shards_type;

/* Pushes shards of a mesh that hold nothing yet. */
wf_shards *wf_lua_new_shards(lua_State *L, const wf_sharding *sharding);
/* Pushes the shards that `made` is, and leaves that {0}. */
void wf_lua_push_shards(lua_State *L, wf_shards *made);
/* Held as by wf_lua_hold. */
wf_shards *wf_lua_hold_shards(lua_State *L);
/* Pushes what a device holds, and pops a value into its place. Devices count from 0. */
void wf_lua_get_shard(lua_State *L, int index, int device);
void wf_lua_set_shard(lua_State *L, int index, int device);

/* The `describe` of shards, whose object is also at index 1. */
void wf_lua_describe_shards(lua_State *L, void *object, wf_text *text);
/* "data:2;model:2", or "one device". */
wf_phrase wf_mesh_title(const wf_sharding *sharding);
/* The `axes` of an object that begins with a wf_sharding. */
wf_lua_lister wf_lua_list_axes;

#endif
