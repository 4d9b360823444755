/* Labels in Lua. They are plain lists of strings, and those that weft makes also remember the name
 * of their dimension. */
#ifndef WF_UI_LUA_LABELS_H
#define WF_UI_LUA_LABELS_H

#include "src/graph/labels.h"
#include "ui/lua/binding.h"

/* From a list of strings. A number stands for the way in which it prints. */
const wf_labels *wf_lua_check_labels(lua_State *L, int index);
/* Whether the value is a list that remembers its dimension, which is then read. */
bool wf_lua_test_labelled_dim(lua_State *L, int index, wf_dim *dim);
/* NULL unless the value is a categorical tensor. */
const wf_dim *wf_lua_levels_of(lua_State *L, int index);
/* Makes the new tensor on top of the stack a categorical. A traced one takes only levels that have
 * labels. Accepts NULL. */
void wf_lua_set_levels(lua_State *L, const wf_dim *levels);
/* Replaces the categorical at `index`, which is absolute, by the positions from 0 that it picks
 * along `dim`. It leaves held values on the stack. */
void wf_lua_resolve_levels(lua_State *L, int index, const wf_dim *dim);
/* Pushes a new reference through a holder (wf_lua_hold_tensor), or raises `err` if it is NULL. */
int wf_lua_push_made(lua_State *L, wf_tensor **held, wf_tensor *made, const wf_error *err);

#endif
