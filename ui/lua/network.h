/* Networks in Lua: tracing one, and what the binding of a layer is written with. */
#ifndef WF_UI_LUA_NETWORK_H
#define WF_UI_LUA_NETWORK_H

#include "src/models/network.h"
#include "src/nn/feed_forward.h"
#include "ui/lua/binding.h"

/* What nn.model makes. */
extern const wf_lua_type wf_lua_network_type;

/* Runs the function of the model at `index` for training and for evaluation. The graphs are held as
 * by wf_lua_hold. From then on, the model prints its layers. */
const wf_network_graphs *wf_lua_trace_network(lua_State *L, int index,
                                              const wf_network_setup *setup);

/* As wf_lua_trace, with `net` as the network being traced. */
void wf_lua_trace_within(lua_State *L, wf_network *net, lua_CFunction body, int argument_count,
                         int result_count);
/* For such a body: pushes the table of the batch's fields. */
void wf_lua_push_batch(lua_State *L, wf_network *net);

/* The network being traced. Outside a model's function it is an error. */
wf_network *wf_lua_check_network(lua_State *L);
/* The same, but NULL there. */
wf_network *wf_lua_test_network(lua_State *L);
/* The name at `index`, after the scope. */
const char *wf_lua_check_full_name(lua_State *L, wf_network *net, int index);
/* A site for draws, from the optional name that is the first argument. If there is none, `usual` is
 * put in its place. */
const char *wf_lua_take_site(lua_State *L, wf_network *net, const char *usual);
/* As wf_network_levels, of any value. */
const wf_dim *wf_lua_field_levels(lua_State *L, int index);
/* As wf_lua_check_shape; or in order, from a list of such; or a tensor's shape. */
wf_shape wf_lua_check_sizes(lua_State *L, int index);

/* A call of a layer, whose arguments are (name, x, ..., options):
 *
 *     static int l_gate(lua_State *L)
 *     {
 *         if (wf_lua_defer_layer(L))
 *             return 1;
 *         bool bias = true;
 *         const wf_lua_option options[] = {{"bias", WF_LUA_BOOLEAN, &bias}};
 *         const wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, WF_COUNT(options));
 *         wf_value *x = wf_lua_layer_input(L, &layer, 2);
 *         return wf_lua_end_layer(L, &layer, wf_nn_gate(layer.g, layer.name, x, bias));
 *     }
 *
 * Such a layer also takes the options frozen, init and kfac, works inside `scan`, and is listed
 * when the model is printed. Its errors name it. */
typedef struct {
    wf_network *net;
    wf_graph *g;      /* to build in: the network's graph, or the body of a scan */
    const char *name; /* in full */
    bool training;
    bool frozen;
    int init; /* the stack index of that option, or 0 */
    /* What K-FAC is told, as in src/optim/kfac/choice.h. */
    const char *kfac;
    const char *uses;
    const char *order;
    int64_t num_uses;
    bool counts_uses;
} wf_lua_layer;

/* If the arguments are only (name, options), pushes a function that applies the layer to what it is
 * given, and returns true. */
bool wf_lua_defer_layer(lua_State *L);
/* Reads the name, and the options at `index`. */
wf_lua_layer wf_lua_begin_layer(lua_State *L, int index, const wf_lua_option *options, int count);
/* The tensor at `index`, in the graph's real type. */
wf_value *wf_lua_layer_input(lua_State *L, const wf_lua_layer *layer, int index);
/* The same in its own type. */
wf_value *wf_lua_layer_value(lua_State *L, const wf_lua_layer *layer, int index);
/* The dimension of `x` that has that name; for NULL, its last, which must not be the batch. */
wf_dim wf_lua_layer_dim(lua_State *L, const wf_lua_layer *layer, const wf_value *x,
                        const char *name);
/* The same for one name or a list of them, in the option at `index`, which may be 0. */
wf_names wf_lua_layer_dims(lua_State *L, const wf_lua_layer *layer, const wf_value *x, int index);
/* New dimensions, from the option at `index`: {units = 64}; 64 for one that is named after the
 * layer; a field with levels, for those; or another tensor, for its own but the batch. An index of
 * 0 is an error that asks for `option`. */
wf_shape wf_lua_layer_sizes(lua_State *L, const wf_lua_layer *layer, int index, const char *option);
wf_dim wf_lua_layer_size(lua_State *L, const wf_lua_layer *layer, int index, const char *option);
/* How weights are drawn. It takes over an `init` that is a name, such as "glorot". */
wf_dense_spec wf_lua_layer_draws(lua_State *L, wf_lua_layer *layer);
/* The activation of that name. */
const wf_activation *wf_lua_layer_activation(lua_State *L, const wf_lua_layer *layer,
                                             const char *name, bool may_be_gated);
/* Checks a rate of dropout, and returns the one that this trace uses. */
double wf_lua_layer_dropout(lua_State *L, const wf_lua_layer *layer, double rate);
_Noreturn void wf_lua_layer_fail(lua_State *L, const wf_lua_layer *layer, const char *format, ...)
    WF_PRINTF(3, 4);
/* Raises the graph's error, if any. Otherwise pushes the result, and returns 1. Push any further
 * results with wf_lua_push_value. */
int wf_lua_end_layer(lua_State *L, const wf_lua_layer *layer, wf_value *result);

/* As wf_lua_end_op, but an error starts with the name of the running function. */
int wf_lua_end_named_op(lua_State *L, wf_graph *g, wf_value *result);

/* An example for the help: it traces a network whose function has these lines, and whose batch has
 * x [feature], label, image [height, width, channel] and tokens [length]. */
#define WF_LUA_EXAMPLE_NETWORK(lines)                                            \
    "net = nn.model(function(batch)\n" lines "\nend)\n"                          \
    "return net:summary{x = {feature = 4}, label = {}, tokens = {length = 5},\n" \
    "  image = {{height = 6}, {width = 6}, {channel = 1}}}"

#endif
