/* What a network's function says besides its layers: variables, results, scopes and draws. */
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

#define USUAL_DEVIATION 0.1

/* Variables */

static wf_value *known_variable(lua_State *L, wf_network *net, const char *name, bool trainable)
{
    wf_graph *g = wf_network_graph(net);
    wf_suggestion suggestion = {.unknown = name};
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (!wf_value_is_variable(x) || wf_value_is_trainable(x) != trainable)
            continue;
        if (wf_same(wf_value_name(x), name))
            return x;
        wf_suggestion_offer(&suggestion, wf_value_name(x));
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, trainable ? "parameter" : "state", &err);
    wf_error_prefix(&err, "%s, without sizes or a first value", wf_lua_row(L)->name);
    wf_lua_raise(L, &err);
}

static int push_known(lua_State *L, bool trainable)
{
    wf_network *net = wf_lua_check_network(L);
    wf_lua_push_value(L, known_variable(L, net, wf_lua_check_full_name(L, net, 1), trainable));
    return 1;
}

/* From the sizes or the value at index 2. */
static wf_value *first_value(lua_State *L, const wf_lua_layer *layer, double deviation)
{
    wf_graph *g = layer->g;
    if (wf_lua_is_operand(L, 2))
        return wf_cast(g, wf_lua_check_value(L, g, 2), wf_graph_real(g));
    const wf_shape shape = wf_lua_layer_sizes(L, layer, 2, "sizes");
    return deviation > 0 ? wf_scale(g, wf_normal(g, layer->name, &shape), deviation)
                         : wf_fill(g, wf_graph_real(g), &shape, 0);
}

static int l_parameter(lua_State *L)
{
    if (lua_gettop(L) == 1)
        return push_known(L, true);
    double deviation = USUAL_DEVIATION;
    bool given = false;
    const wf_lua_layer layer =
        wf_lua_begin_layer(L, 3, &(wf_lua_option){"deviation", WF_LUA_REAL, &deviation, &given}, 1);
    if (given && (!(deviation >= 0) || wf_lua_is_operand(L, 2)))
        wf_lua_layer_fail(L, &layer, "`deviation` is 0 or more, and goes with sizes, not a value");
    return wf_lua_end_layer(
        L, &layer, wf_nn_variable(layer.g, layer.name, first_value(L, &layer, deviation), true));
}

static int l_state(lua_State *L)
{
    if (lua_gettop(L) == 1)
        return push_known(L, false);
    wf_lua_check_at_most(L, 2);
    const wf_lua_layer layer = wf_lua_begin_layer(L, 3, NULL, 0);
    return wf_lua_end_layer(L, &layer,
                            wf_nn_variable(layer.g, layer.name, first_value(L, &layer, 0), false));
}

static int l_update(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    wf_lua_check_at_most(L, 2);
    wf_graph *g = wf_lua_graph(L);
    wf_value *state = lua_type(L, 1) == LUA_TSTRING
                          ? known_variable(L, net, wf_lua_check_full_name(L, net, 1), false)
                          : wf_lua_check_value(L, g, 1);
    if (!wf_value_is_variable(state) || wf_value_is_trainable(state))
        wf_lua_expected(L, 1, "what nn.state gave, or its name");
    wf_value *next = wf_lua_check_value(L, g, 2);
    if (wf_nn_latest(g, state) != state)
        wf_lua_fail(L, "the state '%s' is updated twice", wf_value_name(state));
    if (wf_network_training(net))
        wf_nn_update(g, state, next);
    wf_lua_check_graph(L, g);
    return 0;
}

static int l_freeze(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    for (int i = 1; i == 1 || i <= lua_gettop(L); i++)
        wf_network_freeze(net, wf_lua_check_full_name(L, net, i));
    wf_lua_check_graph(L, wf_network_graph(net));
    return 0;
}

/* Results */

typedef struct {
    void (*tell)(wf_network *net, const char *name, wf_value *x);
    bool scoped;
} telling;

static const telling logging = {wf_network_log, true};
static const telling naming = {wf_network_output, true};
static const telling adding = {wf_network_extra_loss, true};
static const telling warning = {wf_network_warn, false};

static int l_tell(lua_State *L)
{
    const telling *how = wf_lua_row(L)->data;
    wf_network *net = wf_lua_check_network(L);
    const char *name = how->scoped ? wf_lua_check_full_name(L, net, 1) : wf_lua_check_name(L, 1);
    wf_lua_check_at_most(L, 2);
    wf_lua_graph(L);
    wf_graph *g = wf_network_graph(net);
    how->tell(net, name, wf_lua_check_value(L, wf_lua_is_traced(L, 2) ? wf_lua_graph(L) : g, 2));
    wf_lua_check_graph(L, g);
    lua_settop(L, 2);
    return 1;
}

/* The trace */

static int l_training(lua_State *L)
{
    wf_lua_check_at_most(L, 0);
    lua_pushboolean(L, wf_network_training(wf_lua_check_network(L)));
    return 1;
}

static int l_step(lua_State *L)
{
    wf_lua_check_at_most(L, 0);
    wf_lua_push_value(L, wf_network_step(wf_lua_check_network(L)));
    return 1;
}

static int l_scope(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    const char *name = wf_lua_check_full_name(L, net, 1);
    if (!lua_isfunction(L, 2))
        wf_lua_expected(L, 2, "a function");
    const char *outer = wf_network_scope(net, name);
    const int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
    wf_network_scope(net, outer);
    if (status != LUA_OK)
        lua_error(L);
    return lua_gettop(L) - 1;
}

/* Draws */

typedef struct {
    const char *name;
    wf_value *(*draw)(wf_graph *g, const char *site, const wf_shape *shape);
} drawing;

static const drawing normal = {"normal", wf_normal};
static const drawing uniform = {"uniform", wf_uniform};
static const drawing gumbel = {"gumbel", wf_nn_gumbel};

const char *wf_lua_take_site(lua_State *L, wf_network *net, const char *usual)
{
    if (lua_type(L, 1) != LUA_TSTRING) {
        lua_pushstring(L, usual);
        lua_insert(L, 1);
    }
    const char *site = wf_network_site(net, wf_lua_check_full_name(L, net, 1));
    wf_lua_check_graph(L, wf_network_graph(net));
    return site;
}

static int l_draw(lua_State *L)
{
    const drawing *how = wf_lua_row(L)->data;
    wf_network *net = wf_lua_check_network(L);
    const char *site = wf_lua_take_site(L, net, how->name);
    wf_lua_check_at_most(L, 2);
    const wf_shape shape = wf_lua_check_sizes(L, 2);
    wf_graph *g = wf_lua_graph(L);
    wf_lua_push_value(L, how->draw(g, wf_format("%s/%s", site, how->name).text, &shape));
    return 1;
}

#define EXAMPLE(lines) WF_LUA_EXAMPLE_NETWORK(lines "\n  return nn.squared_error(y, batch.label)")
#define FIT(lines) EXAMPLE("  local y = nn.dense('y', batch.x, {to = 1})\n" lines)
#define AVERAGE                                                             \
    EXAMPLE("  local mean = nn.state('mean', {feature = 4})\n"              \
            "  nn.update(mean, 0.9 * mean + 0.1 * batch.x:mean('batch'))\n" \
            "  local y = nn.dense('y', batch.x - mean, {to = 1})")
#define DRAWS(what)                                                                                \
    what                                                                                           \
        ", in the shape of a tensor or of the given sizes. They are new at each step, and depend " \
        "on the seed and the name, but not on the layout."

static const wf_lua_function functions[] = {
    {"nn.parameter", l_parameter,
     "nn.parameter(name, sizes | value, {deviation, init, frozen, kfac})",
     "A weight that training changes. It starts from the number or tensor, or from normal draws of "
     "deviation 0.1. With only a name, it is one that exists, such as a layer's 'hidden/weight'.",
     EXAMPLE("  local y = dot(batch.x, nn.parameter('w', {feature = 4})) + nn.parameter('b', 0)")},
    {"nn.state", l_state, "nn.state(name, sizes | value)",
     "A variable that has no gradient, and that nn.update changes. It starts from the number or "
     "tensor, or from zeros, and is kept with the weights.",
     AVERAGE},
    {"nn.update", l_update, "nn.update(state, value)",
     "The value that a state has after this step of training. Evaluation changes nothing.",
     AVERAGE},
    {"nn.freeze", l_freeze, "nn.freeze(name...)",
     "Training leaves these weights as they are: each name is that of a weight, a layer or a "
     "scope.",
     FIT("  nn.freeze('y/bias')")},
    {"nn.log", l_tell, "nn.log(name, x)",
     "Logs the mean of x at each step, and as eval/NAME at each evaluation. Returns x.",
     FIT("  nn.log('error', (y - batch.label):abs())"), &logging},
    {"nn.output", l_tell, "nn.output(name, x)", "Names a result that run:predict gives. Returns x.",
     FIT("  nn.output('y', y)"), &naming},
    {"nn.loss", l_tell, "nn.loss(name, x)",
     "Adds a term to what training minimises, and logs it. It is not part of eval/loss.",
     FIT("  nn.loss('lasso', 0.01 * nn.parameter('y/weight'):abs():sum())"), &adding},
    {"nn.warn", l_tell, "nn.warn(text, condition)",
     "Tells the user the text, once, if the condition has held for 20 steps in a row.",
     FIT("  nn.warn('the outputs are huge', y:abs():gt(100))"), &warning},
    {"nn.training", l_training, "nn.training()",
     "Whether the function is being traced for training, and not for evaluation and prediction.",
     FIT("  if nn.training() then y = y + 0.1 * nn.normal(y) end")},
    {"nn.step", l_step, "nn.step()",
     "The step, from 1, as a tensor. In evaluation and prediction it is the last one taken.",
     FIT("  nn.loss('penalty', (nn.step() / 100):clamp(0, 1) * y:square():mean())")},
    {"nn.scope", l_scope, "nn.scope(name, function, ...)",
     "Calls the function with the other arguments. Names given meanwhile start with 'NAME/', "
     "unless "
     "they start with '/'.",
     EXAMPLE(
         "  local function block(x) return nn.dense('units', x, {to = 4}):tanh() end\n"
         "  local y = nn.scope('second', block, nn.scope('first', block, batch.x)):sum('units')")},
    {"nn.normal", l_draw, "nn.normal([name,] like)", DRAWS("Standard normal draws"),
     FIT("  y = y + nn.normal('noise', y)"), &normal},
    {"nn.uniform", l_draw, "nn.uniform([name,] like)", DRAWS("Uniform draws between 0 and 1"),
     FIT("  y = y + nn.uniform('noise', y)"), &uniform},
    {"nn.gumbel", l_draw, "nn.gumbel([name,] like)", DRAWS("Standard Gumbel draws"),
     FIT("  y = y + nn.gumbel('noise', y)"), &gumbel},
};

void wf_lua_open_network_words(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
