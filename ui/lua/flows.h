/* What the bindings of MADE and of reversible layers share. */
#ifndef WF_UI_LUA_FLOWS_H
#define WF_UI_LUA_FLOWS_H

#include "src/nn/made.h"
#include "ui/lua/dist.h"

/* The options that make a MADE's masks, as given. Start from {0}. */
typedef struct {
    int hidden; /* stack indices */
    int input_order;
    const char *hidden_order;
    const char *activation;
} wf_lua_made_options;

#define WF_LUA_MASK_OPTIONS(o)                                                          \
    {"hidden", WF_LUA_ANY, &(o).hidden}, {"input_order", WF_LUA_ANY, &(o).input_order}, \
    {                                                                                   \
        "hidden_order", WF_LUA_STRING, &(o).hidden_order                                \
    }

/* Lists go to the memory of `g`. The dimensions of the input and output are left to the caller. */
wf_made_spec wf_lua_check_made(lua_State *L, wf_graph *g, const wf_lua_made_options *options);
/* The name of an order, or a list. */
wf_order wf_lua_check_order(lua_State *L, wf_graph *g, int index);
/* From a run or a table of tensors, as wf_graph_of_weights gives them. Held as by wf_lua_hold. */
wf_graph *wf_lua_check_weights(lua_State *L, int index);

/* A layer's user value is the list of its steps. A step is a list of a distribution that has no
 * part; and, if it is yet to be traced, its two functions and their arguments. */
extern const wf_lua_type wf_lua_reversible_type;

enum { WF_STEP_MAP = 1, WF_STEP_FORWARD, WF_STEP_INVERSE, WF_STEP_ARGUMENTS };

/* Pushes one with no steps. */
void wf_lua_reversible_new(lua_State *L);
/* Pops a step into the layer at `index`. */
void wf_lua_reversible_add(lua_State *L, int index);

void wf_lua_open_flow_layers(lua_State *L);

#endif
