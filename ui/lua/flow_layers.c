/* Making reversible layers. */
#include <math.h>

#include "src/graph/keep.h"
#include "src/nn/flows.h"
#include "src/prob/composite.h"
#include "ui/lua/flows.h"
#include "ui/lua/internal.h"
#include "ui/lua/network.h"

#define USUAL_CLAMP 5
enum { USUAL_LAYERS = 4, USUAL_DEPTH = 2, USUAL_WIDTH = 64 };

/* Pushes a step of the map, whose arguments are on the stack from `first` on. */
static void push_step(lua_State *L, const wf_dist *map, int first)
{
    for (int i = 0; i < wf_dist_arg_count(map->family); i++)
        wf_lua_check_operand(L, first + i, NULL);
    lua_newtable(L);
    wf_lua_dist_make(L, map, first);
    lua_rawseti(L, -2, WF_STEP_MAP);
}

/* Replaces the step on top of the stack by a layer of it. */
static int layer_of_step(lua_State *L)
{
    wf_lua_reversible_new(L);
    lua_insert(L, -2);
    wf_lua_reversible_add(L, lua_gettop(L) - 1);
    return 1;
}

static const char *intern(lua_State *L, const char *text)
{
    wf_error err = {0};
    const char *name = wf_intern(text, &err);
    if (!name)
        wf_lua_raise(L, &err);
    return name;
}

/* One dimension, whose name is found when the layer is used if it is NULL. */
static wf_shape one_dim(lua_State *L, const char *name)
{
    return (wf_shape){1, {{name ? intern(L, name) : NULL}}};
}

/* After the scope, if a network is being traced. */
static const char *full_name(lua_State *L, const char *name)
{
    wf_network *net = wf_lua_test_network(L);
    if (!name[name[0] == '/'])
        wf_lua_fail(L, "a layer's name cannot be empty");
    if (!net)
        return intern(L, name + (name[0] == '/'));
    name = wf_network_name(net, name);
    wf_lua_check_graph(L, wf_network_graph(net));
    return name;
}

static const char *check_layer_name(lua_State *L)
{
    if (lua_type(L, 1) != LUA_TSTRING)
        wf_lua_expected(L, 1, "a name for its weights first");
    return full_name(L, wf_lua_check_string(L, 1));
}

/* Layers without weights */

static int l_simple(lua_State *L)
{
    const wf_dist_family *family = wf_lua_row(L)->data;
    wf_lua_check_at_most(L, wf_dist_arg_count(family));
    push_step(L, &(wf_dist){family}, 1);
    return layer_of_step(L);
}

static int l_permute(lua_State *L)
{
    const char *along = NULL;
    lua_settop(L, lua_gettop(L) ? lua_gettop(L) : 1);
    wf_lua_read_options(L, 2, &(wf_lua_option){"along", WF_LUA_STRING, &along}, 1);
    wf_graph *memory = wf_lua_hold_graph(L);
    wf_order *order = wf_graph_alloc(memory, 1, sizeof *order);
    wf_lua_check_graph(L, memory);
    *order = wf_lua_check_order(L, memory, 1);
    if (order->kind == WF_RANDOM_ORDER)
        wf_lua_fail(L, "nn.permute takes a list or 'right-to-left'; for a random order, use the "
                       "input_order of nn.maf");
    const wf_map_form layer = {.along = one_dim(L, along), .settings = order};
    push_step(L, &(wf_dist){&wf_permutation_family, .function = memory, .layer = layer}, 0);
    return layer_of_step(L);
}

/* Pushes the items of the list at `index`, which may be 0, and returns how many they are. */
static int push_arguments(lua_State *L, int index)
{
    if (!index)
        return 0;
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) > WF_MAX_DIST_ARGS)
        wf_lua_expected(L, index, "a list of up to four tensors as `arguments`");
    const int count = (int)lua_rawlen(L, index);
    for (int i = 1; i <= count; i++)
        lua_rawgeti(L, index, i);
    return count;
}

static wf_shape check_along(lua_State *L, int index)
{
    lua_pushvalue(L, index);
    const wf_names names = wf_lua_check_names(L, lua_gettop(L));
    lua_pop(L, 1);
    if (names.count == 0)
        wf_lua_expected(L, index, "a dimension, or a list of them, as `along`");
    wf_shape along = {names.count};
    for (int i = 0; i < names.count; i++)
        along.dims[i].name = names.names[i];
    return along;
}

static int l_reversible(lua_State *L)
{
    for (int i = 1; i <= 2; i++)
        if (!lua_isfunction(L, i))
            wf_lua_expected(L, i, i == 1 ? "a function of a tensor" : "its inverse");
    int along = 0;
    int arguments = 0;
    const char *name = NULL;
    const wf_lua_option options[] = {{"along", WF_LUA_ANY, &along},
                                     {"name", WF_LUA_STRING, &name},
                                     {"arguments", WF_LUA_ANY, &arguments}};
    wf_lua_read_options(L, 3, options, WF_COUNT(options));
    const int first = lua_gettop(L) + 1;
    const int count = push_arguments(L, arguments);
    if (name && !along)
        wf_lua_fail(L, "`name` is for the weights of a layer that has `along`");
    if (!along) {
        wf_graph *function = wf_lua_trace_transform(L, 1, count);
        push_step(L, &(wf_dist){wf_function_family(count), .function = function}, first);
        return layer_of_step(L);
    }
    const wf_map_form layer = {name ? full_name(L, name) : NULL, check_along(L, along)};
    push_step(L, &(wf_dist){wf_mixing_family(count), .layer = layer}, first);
    for (int i = 0; i < 2 + count; i++) {
        lua_pushvalue(L, i < 2 ? 1 + i : first + i - 2);
        lua_rawseti(L, -2, WF_STEP_FORWARD + i);
    }
    return layer_of_step(L);
}

/* Layers with weights */

static void push_actnorm(lua_State *L, const char *name, const char *along, bool reversed)
{
    const wf_map_form layer = {intern(L, name), one_dim(L, along), reversed};
    push_step(L, &(wf_dist){&wf_actnorm_family, .layer = layer}, 0);
}

static int l_actnorm(lua_State *L)
{
    const char *name = check_layer_name(L);
    const char *along = NULL;
    wf_lua_read_options(L, 2, &(wf_lua_option){"along", WF_LUA_STRING, &along}, 1);
    push_actnorm(L, name, along, false);
    return layer_of_step(L);
}

typedef struct {
    const char *name;
    const char *along;
    wf_graph *memory;
    wf_maf_settings settings;
    bool ordered; /* by the user */
} maf;

static void push_usual_widths(lua_State *L)
{
    lua_newtable(L);
    for (int i = 1; i <= USUAL_DEPTH; i++) {
        lua_pushinteger(L, USUAL_WIDTH);
        lua_rawseti(L, -2, i);
    }
}

/* `more` is one more option, or NULL. */
static maf check_maf(lua_State *L, const wf_lua_option *more)
{
    maf m = {check_layer_name(L)};
    wf_lua_made_options made = {0};
    double clamp = USUAL_CLAMP;
    const wf_lua_option options[] = {
        WF_LUA_MASK_OPTIONS(made),          {"activation", WF_LUA_STRING, &made.activation},
        {"along", WF_LUA_STRING, &m.along}, {"clamp", WF_LUA_REAL, &clamp},
        more ? *more : (wf_lua_option){0},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options) - !more);
    if (!(clamp > 0))
        wf_lua_fail(L, "`clamp` is %g, but must be above 0; math.huge leaves the log scale free",
                    clamp);
    if (!made.hidden) {
        push_usual_widths(L);
        made.hidden = lua_gettop(L);
    }
    m.memory = wf_lua_hold_graph(L);
    m.settings = (wf_maf_settings){wf_lua_check_made(L, m.memory, &made), isinf(clamp) ? 0 : clamp};
    if (!made.activation)
        m.settings.made.activation = wf_tanh;
    m.ordered = made.input_order != 0;
    return m;
}

static void push_maf(lua_State *L, const maf *m, const char *name)
{
    wf_maf_settings *settings = wf_graph_alloc(m->memory, 1, sizeof *settings);
    wf_lua_check_graph(L, m->memory);
    *settings = m->settings;
    const wf_map_form layer = {intern(L, name), one_dim(L, m->along), .settings = settings};
    push_step(L, &(wf_dist){&wf_maf_family, .function = m->memory, .layer = layer}, 0);
}

static int l_maf(lua_State *L)
{
    const maf m = check_maf(L, NULL);
    push_maf(L, &m, m.name);
    return layer_of_step(L);
}

/* The layers are numbered from the data's end, where their initialisation begins. */
static int l_flow(lua_State *L)
{
    int64_t count = USUAL_LAYERS;
    maf m = check_maf(L, &(wf_lua_option){"layers", WF_LUA_POSITIVE, &count});
    if (count > WF_MAX_MAPS / 2)
        wf_lua_fail(L, "a flow has at most %d layers", WF_MAX_MAPS / 2);
    wf_lua_reversible_new(L);
    const int flow = lua_gettop(L);
    for (int i = (int)count; i >= 1; i--) {
        if (!m.ordered)
            m.settings.made.order.kind = i % 2 ? WF_LEFT_TO_RIGHT : WF_RIGHT_TO_LEFT;
        push_maf(L, &m, wf_format("%s/maf%d", m.name, i).text);
        wf_lua_reversible_add(L, flow);
        push_actnorm(L, wf_format("%s/norm%d", m.name, i).text, m.along, true);
        wf_lua_reversible_add(L, flow);
    }
    return 1;
}

#define FIT(layer)                                                                        \
    WF_LUA_EXAMPLE_NETWORK("  local d = " layer "(dist.normal(0, 1):over{feature = 4})\n" \
                           "  return -d:log_prob(batch.x)")
#define MAF_OPTIONS "along, hidden, activation, input_order, hidden_order, clamp})"

static const wf_lua_function functions[] = {
    {"nn.affine", l_simple, "nn.affine(shift, scale)", "The reversible layer shift + scale * x.",
     "nn.affine(10, 2)(dist.normal(0, 1)):quantile(0.9)", &wf_affine_family},
    {"nn.exp", l_simple, "nn.exp()", "The reversible layer exp(x).",
     "nn.exp():reversed()(dist.gamma(2, 1)):log_prob(0)", &wf_exp_family},
    {"nn.sigmoid", l_simple, "nn.sigmoid()", "The reversible layer 1 / (1 + exp(-x)).",
     "nn.sigmoid():reverse(0.9)", &wf_sigmoid_family},
    {"nn.softplus", l_simple, "nn.softplus()", "The reversible layer log(1 + exp(x)).",
     "nn.softplus():forward_log_det(0)", &wf_softplus_family},
    {"nn.permute", l_permute, "nn.permute(order, {along})",
     "The reversible layer whose element i is element order[i] of its input. The order is a list, "
     "or 'right-to-left'.",
     "nn.permute{3, 1, 2}(tensor({10, 20, 30}, 'i'))"},
    {"nn.reversible", l_reversible, "nn.reversible(f, inverse, {along, name, arguments})",
     "A reversible layer of your own. Without `along`, f is monotone in each element, and its "
     "slope "
     "comes from autodiff. With it, f may mix those dimensions and use layers, whose names start "
     "with `name`, and returns its "
     "log-determinant too. Both functions get the `arguments` after x.",
     "local shear = nn.reversible(function(x) return 2 * x:cumsum('i'), 3 * math.log(2) end,\n"
     "  function(y) return (y - y:shift('i', 1, 0)) / 2 end, {along = 'i'})\n"
     "return shear(dist.normal(0, 1):over{i = 3}):log_prob(1)"},
    {"nn.actnorm", l_actnorm, "nn.actnorm(name, {along})",
     "The reversible layer (x + bias) * exp(log_scale), with weights for each channel `along` a "
     "dimension. They start so that the first batch leaves with mean 0 and variance 1. In a flow "
     "from noise to data, use it :reversed().",
     FIT("nn.actnorm('norm'):reversed()")},
    {"nn.maf", l_maf, "nn.maf(name, {" MAF_OPTIONS,
     "One layer of a masked autoregressive flow, which starts as the identity. Its density takes "
     "one pass of a MADE, and a draw takes one for each position. By default hidden = {64, 64}, "
     "the "
     "activation is 'tanh', and log scales are softly kept within clamp = 5.",
     FIT("nn.maf('maf', {hidden = {16}})")},
    {"nn.flow", l_flow, "nn.flow(name, {layers, " MAF_OPTIONS,
     "A chain from noise to data of 4 `layers` of nn.maf, in alternating orders, each with an "
     "ActNorm on the data's side.",
     FIT("nn.flow('flow', {layers = 2, hidden = {16}})")},
};

void wf_lua_open_flow_layers(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
