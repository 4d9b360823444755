/* The objects that the bindings of joint models share. */
#ifndef WF_UI_LUA_JOINT_H
#define WF_UI_LUA_JOINT_H

#include "src/prob/query.h"
#include "ui/lua/binding.h"

extern const wf_lua_type wf_lua_joint_type;

/* Pushes an empty joint, which is borrowed from the value. */
wf_joint *wf_lua_push_joint(lua_State *L);
wf_joint *wf_lua_check_joint(lua_State *L, int index);
/* The joint whose function is running, in joint.coroutine and outside any scan. */
wf_joint *wf_lua_check_writing(lua_State *L);
/* Reads {mesh, layout}. With `reduce`, it also reads reduce_over_shards into that. */
wf_query_options wf_lua_read_query_options(lua_State *L, int index, bool *reduce);

bool wf_lua_is_dist(lua_State *L, int index);
/* The distribution as values of `g`, finished. */
wf_dist wf_lua_check_dist(lua_State *L, wf_graph *g, int index);
/* Pushes a variable's distribution, with the operands that wf_joint_arguments gave. */
void wf_lua_push_dist(lua_State *L, const wf_component *variable, const wf_bundle *arguments);

/* The start of an example that needs a joint `m`. */
#define WF_LUA_EXAMPLE_JOINT                         \
    "local m = joint.named{w = dist.normal(0, 1),\n" \
    "                      x = function(w) return dist.normal(w, 1):over{i = 3} end}\n"

#endif
