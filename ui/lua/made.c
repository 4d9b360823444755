/* MADE, and a look at its masks. */
#include "src/graph/keep.h"
#include "src/prob/inline.h"
#include "ui/commands/output.h"
#include "ui/lua/feeding.h"
#include "ui/lua/flows.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

wf_order wf_lua_check_order(lua_State *L, wf_graph *g, int index)
{
    wf_order order = {WF_LISTED_ORDER};
    wf_error err = {0};
    if (lua_type(L, index) == LUA_TSTRING) {
        if (!wf_order_parse(&order, lua_tostring(L, index), &err))
            wf_lua_raise(L, &err);
        return order;
    }
    if (!wf_lua_is_list(L, index))
        wf_lua_expected(L, index, "the name of an order, or a list of whole numbers");
    order.count = (int64_t)lua_rawlen(L, index);
    int64_t *listed = wf_graph_alloc(g, order.count, sizeof *listed);
    wf_lua_check_graph(L, g);
    for (int64_t i = 0; i < order.count; i++) {
        lua_rawgeti(L, index, i + 1);
        listed[i] = wf_lua_check_integer(L, -1);
        lua_pop(L, 1);
    }
    order.listed = listed;
    if (!wf_order_check(&order, &err))
        wf_lua_raise(L, &err);
    return order;
}

/* From 64 or {wide = 64}. */
static wf_dim check_dim(lua_State *L, int index, const char *usual)
{
    if (!lua_istable(L, index)) {
        lua_pushstring(L, usual);
        const char *name = wf_lua_check_name(L, -1);
        lua_pop(L, 1);
        const wf_dim dim = {name, wf_lua_check_integer(L, index)};
        if (dim.size < 1)
            wf_lua_expected(L, index, "a size of 1 or more");
        return dim;
    }
    const wf_shape shape = wf_lua_check_shape(L, index);
    if (shape.rank != 1 || shape.dims[0].size < 1)
        wf_lua_expected(L, index, "a size, or one dimension such as {wide = 64}");
    return shape.dims[0];
}

static void read_hidden(lua_State *L, int index, wf_made_spec *spec)
{
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) > WF_MADE_MOST_HIDDEN)
        wf_lua_expected(L, index,
                        wf_format("a list of up to %d widths as `hidden`, such as {64, 64}",
                                  WF_MADE_MOST_HIDDEN)
                            .text);
    spec->depth = (int)lua_rawlen(L, index);
    for (int i = 0; i < spec->depth; i++) {
        lua_rawgeti(L, index, i + 1);
        spec->hidden[i] = check_dim(L, lua_gettop(L), wf_format("hidden%d", i + 1).text);
        lua_pop(L, 1);
    }
}

static void read_activation(lua_State *L, const char *name, wf_made_spec *spec)
{
    static const struct {
        const char *name;
        wf_value *(*apply)(wf_graph *g, wf_value *x);
    } rows[] = {{"none"},          {"relu", wf_relu},       {"tanh", wf_tanh},
                {"gelu", wf_gelu}, {"sigmoid", wf_sigmoid}, {"softplus", wf_softplus}};
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(rows); i++) {
        spec->activation = rows[i].apply;
        if (wf_same(rows[i].name, name))
            return;
        wf_suggestion_offer(&suggestion, rows[i].name);
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "activation", &err);
    wf_lua_raise(L, &err);
}

wf_made_spec wf_lua_check_made(lua_State *L, wf_graph *g, const wf_lua_made_options *options)
{
    wf_made_spec spec = {0};
    if (options->hidden)
        read_hidden(L, options->hidden, &spec);
    if (options->input_order)
        spec.order = wf_lua_check_order(L, g, options->input_order);
    if (options->activation)
        read_activation(L, options->activation, &spec);
    const char *order = options->hidden_order;
    spec.random_hidden = order && wf_same(order, "random");
    if (order && !spec.random_hidden && !wf_same(order, "left-to-right"))
        wf_lua_fail(L, "there is no hidden_order '%s'; there are 'left-to-right' and 'random'",
                    order);
    if (spec.depth == 0 && (order || options->activation))
        wf_lua_fail(L, "`%s` has no effect without hidden layers; add hidden = {64}",
                    order ? "hidden_order" : "activation");
    return spec;
}

static void release_graph(void *memory)
{
    wf_graph_free(*(wf_graph **)memory);
}

wf_graph *wf_lua_check_weights(lua_State *L, int index)
{
    const wf_bundle *weights = wf_lua_check_trained(L, index);
    wf_graph **g = wf_lua_hold(L, sizeof *g, release_graph);
    wf_error err = {0};
    *g = wf_graph_of_weights(weights, &err);
    if (!*g)
        wf_lua_raise(L, &err);
    return *g;
}

/* The layer */

static int l_made(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    wf_lua_made_options made = {0};
    const char *along = NULL;
    int channels = 0;
    int units = 0;
    const wf_lua_option options[] = {
        WF_LUA_MASK_OPTIONS(made),        {"activation", WF_LUA_STRING, &made.activation},
        {"along", WF_LUA_STRING, &along}, {"channels", WF_LUA_ANY, &channels},
        {"units", WF_LUA_ANY, &units},
    };
    const wf_lua_layer layer = wf_lua_begin_layer(L, 3, options, WF_COUNT(options));
    if (layer.order && !layer.counts_uses)
        wf_lua_layer_fail(L, &layer, "the order of its inputs is the option `input_order`");
    wf_value *x = wf_lua_layer_input(L, &layer, 2);
    wf_made_spec spec = wf_lua_check_made(L, layer.g, &made);
    const wf_names summed = channels ? wf_lua_layer_dims(L, &layer, x, channels) : (wf_names){0};
    spec.channels = wf_shape_only(&x->shape, &summed);
    const wf_value rest = {.shape = wf_shape_without(&x->shape, &summed)};
    spec.along = wf_lua_layer_dim(L, &layer, &rest, along);
    if (units)
        spec.units = lua_istable(L, units) ? wf_lua_layer_sizes(L, &layer, units, "units")
                                           : *WF_SHAPE(check_dim(L, units, "unit"));
    const wf_made network = wf_made_make(layer.g, layer.name, &spec);
    return wf_lua_end_layer(L, &layer, wf_made_apply(layer.g, &network, x));
}

/* Its masks */

enum { MOST_SHOWN = 2 * (WF_MADE_MOST_HIDDEN + 1) + 1 };

static void set_list(lua_State *L, const char *key, int first, int count)
{
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushvalue(L, first + i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static int l_made_masks(lua_State *L)
{
    wf_lua_made_options made = {0};
    const char *name = "made";
    int weights = 0;
    const wf_lua_option options[] = {
        WF_LUA_MASK_OPTIONS(made),
        {"name", WF_LUA_STRING, &name},
        {"weights", WF_LUA_ANY, &weights},
    };
    const wf_dim along = check_dim(L, 1, "input");
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    wf_graph *built = wf_lua_hold_graph(L);
    wf_made_spec spec = wf_lua_check_made(L, built, &made);
    spec.along = along;
    const wf_made_masks masks = wf_made_make_masks(built, name, &spec);
    const int layers = spec.depth + 1;
    wf_value *values[MOST_SHOWN] = {wf_made_reaches(built, &spec, &masks)};
    for (int i = 0; i < layers; i++) {
        values[1 + i] = masks.degrees[i];
        values[1 + layers + i] = masks.masks[i];
    }
    const wf_inlining how = {built, .weights = weights ? wf_lua_check_weights(L, weights) : NULL};
    wf_graph *g = wf_lua_hold_graph(L);
    wf_inline(g, &how, values, 1 + 2 * layers, values);
    wf_lua_push_results(L, g, values, 1 + 2 * layers);
    const int first = lua_gettop(L) - 2 * layers;
    const wf_phrase warning = wf_made_warning(name, &spec);
    if (warning.text[0])
        wf_print_note("warning: %s", warning.text);
    lua_newtable(L);
    lua_pushvalue(L, first);
    lua_setfield(L, -2, "reaches");
    set_list(L, "degrees", first + 1, layers);
    set_list(L, "masks", first + 1 + layers, layers);
    return 1;
}

static const wf_lua_function functions[] = {
    {"nn.made", l_made,
     "nn.made(name, x, {along, hidden, activation, units, channels, input_order, hidden_order})",
     "A masked dense network whose output at each position `along` a dimension depends only on the "
     "inputs at earlier ones. It sums over the `channels` of x, and adds `units`. input_order is "
     "'left-to-right', 'right-to-left', 'random' or a list of each position's rank.",
     WF_LUA_EXAMPLE_NETWORK(
         "  local logits = nn.made('bits', batch.x, {hidden = {16}, activation = 'relu'})\n"
         "  return nn.bernoulli_loss(logits, batch.x)")},
    {"nn.made_masks", l_made_masks,
     "nn.made_masks(size, {hidden, input_order, hidden_order, name, weights})",
     "A MADE's lists of `degrees` and `masks`, and `reaches`, which is 1 where an output can "
     "depend "
     "on an input. To see the random orders of a run, give the layer's `name` and the run as "
     "`weights`.",
     "nn.made_masks(3, {hidden = {4}, input_order = {2, 3, 1}}).reaches"},
};

void wf_lua_open_made(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
