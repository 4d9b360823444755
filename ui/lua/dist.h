/* What the bindings of distributions share. */
#ifndef WF_UI_LUA_DIST_H
#define WF_UI_LUA_DIST_H

#include "ui/lua/joint.h"

/* The object is a wf_dist whose operands and parts are NULL, and which owns its function. */
extern const wf_lua_type wf_lua_dist_type;

enum { WF_LUA_FIRST_PART = WF_DIST_OPERANDS };

/* Pushes one like `form`, with no operands or parts yet. */
wf_dist *wf_lua_dist_new(lua_State *L, const wf_dist *form);
/* Pushes a copy, for a method to change. */
wf_dist *wf_lua_dist_copy(lua_State *L, int index);
/* As wf_lua_dist_new, with the family's arguments, which are on the stack from `first` on. */
void wf_lua_dist_make(lua_State *L, const wf_dist *form, int first);
/* Pops a value into the distribution that is under it, as an operand or a part. */
void wf_lua_dist_set(lua_State *L, int operand);
/* Reads the last arguments, which may name the family's own dimensions, or give their sizes. */
void wf_lua_read_own_dims(lua_State *L, int first, wf_dist *form);
/* Returns the new distribution on top of the stack, once its shapes are known to fit. */
int wf_lua_dist_finish(lua_State *L);

/* As wf_lua_begin_op, counting the operands of distributions too. */
wf_graph *wf_lua_dist_begin_op(lua_State *L);
/* As wf_lua_end_op. Unless `g` is being traced, a layer without weights is an error. */
int wf_lua_dist_end_op(lua_State *L, wf_graph *g, wf_value *result);
/* The distribution as values of `g`, not yet finished. */
wf_dist wf_lua_read_dist(lua_State *L, wf_graph *g, int index);
/* As wf_lua_check_dist. Unless `g` is being traced, an invalid argument is an error. */
wf_dist wf_lua_check_valid_dist(lua_State *L, wf_graph *g, int index);

/* Traces a monotone function and its inverse, at `index` and after it, which take that many more
 * arguments. The graph is held as by wf_lua_hold. */
wf_graph *wf_lua_trace_transform(lua_State *L, int index, int arg_count);

void wf_lua_open_composites(lua_State *L);
void wf_lua_open_statistics(lua_State *L);

#endif
