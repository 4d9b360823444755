/* Lua values as the layers of a chart. */
#ifndef WF_UI_LUA_PLOT_SERIES_H
#define WF_UI_LUA_PLOT_SERIES_H

#include "ui/lua/binding.h"
#include "ui/plot/plot.h"

typedef struct {
    WF_LIST(wf_layer) layers; /* at least one */
    const char *along;        /* the names of a tensor's dimensions, or NULL: within a layer, */
    const char *among;        /* and from layer to layer */
    wf_plot_mark mark;
    bool flat; /* a tensor of any rank is one layer */
    wf_arena arena;
} wf_lua_series;

/* From a list of numbers, a tensor, what run:metric gives, or a list or a table of those. A tensor
 * of two dimensions has a layer for each place in the first. Held as by wf_lua_hold. */
wf_lua_series *wf_lua_check_series(lua_State *L, int index, wf_plot_mark mark);
/* The same, flat. */
wf_lua_series *wf_lua_hold_samples(lua_State *L, int index);

/* Gives the layers their x: from one series, from one for each, or from a list of strings, which
 * become the axis's names. Returns a name for the axis, or NULL. */
const char *wf_lua_place_series(lua_State *L, int index, wf_lua_series *series, wf_axis *axis);
/* From a list of strings. */
void wf_lua_label_series(lua_State *L, int index, wf_lua_series *series);
/* One layer that has them as its rows. They must be of one length. */
wf_layer wf_lua_join_series(lua_State *L, wf_lua_series *series);

#endif
