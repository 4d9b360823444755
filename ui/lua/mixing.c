/* Networks and joint models, each inside the other. */
#include "ui/lua/mixing.h"

#include "src/models/borrow.h"
#include "src/prob/within.h"
#include "ui/lua/feeding.h"
#include "ui/lua/internal.h"
#include "ui/lua/joint.h"
#include "ui/lua/labels.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

/* Draws and densities in a network */

int wf_lua_sample_in_network(lua_State *L)
{
    wf_network *net = wf_lua_check_network(L);
    int64_t draws = 0;
    const char *name = "sample";
    const wf_lua_option options[] = {{"draws", WF_LUA_POSITIVE, &draws},
                                     {"name", WF_LUA_STRING, &name}};
    if (lua_istable(L, 2) && lua_getfield(L, 2, "seed") != LUA_TNIL)
        wf_lua_fail(L,
                    "in a network, d:sample() draws anew at each step, from the run's seed; make "
                    "a fixed draw outside the function");
    lua_settop(L, 2);
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    wf_graph *g = wf_lua_graph(L);
    wf_dist dist = wf_lua_check_dist(L, g, 1);
    if (wf_dist_is_restricted(&dist))
        wf_lua_fail(L,
                    "a bounded or ordered distribution is drawn by trial, which a network cannot "
                    "do; use dist.truncated_normal, or map a free draw");
    wf_error err = {0};
    if (draws > 0 &&
        !(wf_dist_over(&dist, WF_SHAPE({"draw", draws}), &err) && wf_dist_finish(g, &dist, &err)))
        wf_lua_raise(L, &err);
    lua_pushstring(L, name);
    const char *site = wf_network_site(net, wf_lua_check_full_name(L, net, -1));
    wf_lua_check_graph(L, wf_network_graph(net));
    wf_lua_push_value(L, wf_dist_draw(g, &dist, site, 1));
    return 1;
}

bool wf_lua_has_traced(lua_State *L, int index)
{
    if (!lua_istable(L, index))
        return false;
    bool has = false;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        has = has || wf_lua_is_traced(L, -1);
    return has;
}

/* Sets the values of the joint's components from the table at index 2. */
static void read_values(lua_State *L, const wf_joint *joint, wf_graph *g, wf_value **values)
{
    const int count = wf_lua_push_keys(L, 2);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        wf_error err = {0};
        const int at = wf_joint_require_variable(joint, lua_tostring(L, -1), &err);
        if (at < 0)
            wf_lua_raise(L, &err);
        lua_rawget(L, 2);
        values[at] = wf_lua_check_value(L, g, -1);
        lua_pop(L, 1);
    }
}

int wf_lua_traced_log_prob(lua_State *L, bool in_parts)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    wf_graph *g = wf_lua_graph(L);
    if (lua_gettop(L) > 2)
        wf_lua_fail(L, "with traced values it takes no options, as the run has the mesh");
    if (!g)
        wf_lua_check_bundle(L, 2); /* It says that they have outlived their function. */
    int count;
    const wf_component *components = wf_joint_components(joint, &count);
    wf_value **values = wf_lua_hold(L, 2 * (size_t)count * sizeof *values, NULL);
    wf_value **parts = values + count;
    read_values(L, joint, g, values);
    wf_error err = {0};
    if (!wf_joint_parts_within(joint, g, values, parts, &err))
        wf_lua_raise(L, &err);
    wf_value *total = NULL;
    lua_newtable(L);
    for (int i = 0; i < count; i++) {
        if (parts[i] && in_parts) {
            wf_lua_push_value(L, parts[i]);
            lua_setfield(L, -2, components[i].name);
        } else if (parts[i]) {
            total = total ? wf_add(g, total, parts[i]) : parts[i];
        }
    }
    if (!in_parts)
        wf_lua_push_value(L, total);
    return 1;
}

/* Layers in a joint. The arguments are (source of weights, function, its arguments...). */

enum { FUNCTION = 2, MOST_VALUES = 32 };

typedef struct {
    wf_network *net;
    int argument_count;
    bool is_traced[MOST_VALUES]; /* of each argument */
    int input_count;
    wf_value *inputs[MOST_VALUES];    /* of the function, for the traced arguments */
    wf_value *arguments[MOST_VALUES]; /* that those stand for */
    int result_count;
    wf_value *results[MOST_VALUES];
} layers;

static void release_layers(void *memory)
{
    wf_network_free(((layers *)memory)->net);
}

/* Called as (layers, function, arguments...). */
static int call_layers(lua_State *L)
{
    layers *l = lua_touserdata(L, 1);
    for (int i = 0, input = 0; i < l->argument_count; i++) {
        if (l->is_traced[i]) {
            wf_lua_push_value(L, l->inputs[input++]);
            wf_lua_set_levels(L, wf_lua_levels_of(L, FUNCTION + 1 + i));
            lua_replace(L, FUNCTION + 1 + i);
        }
    }
    lua_call(L, l->argument_count, LUA_MULTRET);
    l->result_count = lua_gettop(L) - 1;
    if (l->result_count < 1 || l->result_count > MOST_VALUES)
        wf_lua_fail(L, "the layers' function must return from 1 to %d tensors", MOST_VALUES);
    for (int i = 0; i < l->result_count; i++) {
        if (!wf_lua_is_operand(L, 2 + i))
            wf_lua_fail(L, "the layers' function must return tensors, but gave %s",
                        wf_lua_kind_of(L, 2 + i).text);
        l->results[i] = wf_lua_check_value(L, wf_network_graph(l->net), 2 + i);
    }
    return 0;
}

/* Checks the arguments, and returns how many the function has. */
static int count_arguments(lua_State *L)
{
    if (!lua_isfunction(L, FUNCTION))
        wf_lua_expected(L, FUNCTION, "a function that calls layers");
    if (lua_gettop(L) - FUNCTION > MOST_VALUES)
        wf_lua_fail(L, "the layers' function takes %d arguments at most", MOST_VALUES);
    return lua_gettop(L) - FUNCTION;
}

/* Traces the function by itself, as for evaluation, to be built into `g`. The result is held. */
static layers *trace_layers(lua_State *L, wf_graph *g, int argument_count)
{
    static const wf_form no_fields = {0};
    layers *l = wf_lua_hold(L, sizeof *l, release_layers);
    wf_error err = {0};
    l->net = wf_network_new(&(wf_network_setup){&no_fields, 1, wf_graph_real(g)}, false, &err);
    if (!l->net)
        wf_lua_raise(L, &err);
    l->argument_count = argument_count;
    luaL_checkstack(L, argument_count + LUA_MINSTACK, "too many arguments");
    lua_pushlightuserdata(L, l);
    lua_pushvalue(L, FUNCTION);
    for (int i = 0; i < argument_count; i++) {
        lua_pushvalue(L, FUNCTION + 1 + i);
        l->is_traced[i] = wf_lua_is_traced(L, -1);
        if (!l->is_traced[i])
            continue;
        wf_value *x = l->arguments[l->input_count] = wf_lua_check_value(L, g, -1);
        l->inputs[l->input_count++] = wf_input(
            wf_network_graph(l->net), wf_format("argument %d", i + 1).text, x->dtype, &x->shape);
    }
    wf_lua_trace_within(L, l->net, call_layers, FUNCTION + argument_count, 0);
    return l;
}

static int build_layers(lua_State *L, wf_graph *g, layers *l, wf_loan loan)
{
    loan.function = wf_network_graph(l->net);
    loan.inputs = l->inputs;
    loan.arguments = l->arguments;
    loan.input_count = l->input_count;
    loan.may_draw = wf_lua_test_network(L) || !wf_lua_graph(L);
    wf_loan_build(g, loan, l->results, l->result_count);
    wf_lua_push_results(L, g, l->results, l->result_count);
    return l->result_count;
}

static int l_with_weights(lua_State *L)
{
    const int argument_count = count_arguments(L);
    wf_bundle *weights = wf_lua_check_trained(L, 1);
    wf_graph *g = wf_lua_test_network(L) ? wf_lua_graph(L) : wf_lua_begin_op(L);
    layers *l = trace_layers(L, g, argument_count);
    return build_layers(L, g, l, (wf_loan){.weight = wf_fixed_weight, .context = weights});
}

/* Pushes the prior of a weight, from the first argument. */
static void push_prior(lua_State *L, const wf_value *variable)
{
    lua_pushvalue(L, 1);
    if (lua_isfunction(L, 1)) {
        lua_pushstring(L, wf_value_name(variable));
        lua_newtable(L);
        for (int d = 0; d < variable->shape.rank; d++) {
            lua_pushinteger(L, variable->shape.dims[d].size);
            lua_setfield(L, -2, variable->shape.dims[d].name);
        }
        lua_call(L, 2, 1);
    }
    if (!wf_lua_is_dist(L, -1))
        wf_lua_fail(L, "the prior of '%s' must be a distribution, but is %s",
                    wf_value_name(variable), wf_lua_kind_of(L, -1).text);
}

static wf_value *chosen_weight(wf_graph *g, const wf_value *variable, void *context)
{
    (void)g;
    wf_value *const *chosen = context;
    return chosen[variable->id];
}

static int l_with_priors(lua_State *L)
{
    wf_joint *joint = wf_lua_check_writing(L);
    wf_graph *g = wf_joint_graph(joint);
    layers *l = trace_layers(L, g, count_arguments(L));
    const wf_graph *function = wf_network_graph(l->net);
    wf_value **chosen =
        wf_lua_hold(L, (size_t)wf_graph_value_count(function) * sizeof *chosen, NULL);
    for (int id = 0; id < wf_graph_node_count(function); id++) {
        const wf_value *x = wf_graph_node(function, id)->outputs;
        if (!wf_value_is_trainable(x))
            continue;
        if (wf_network_is_frozen(l->net, wf_value_name(x)))
            wf_lua_fail(L,
                        "'%s' is frozen, so it takes no prior; call its layer in nn.with_weights",
                        wf_value_name(x));
        push_prior(L, x);
        wf_error err = {0};
        chosen[x->id] = wf_uncertain_weight(joint, x, wf_lua_check_dist(L, g, lua_gettop(L)), &err);
        if (!chosen[x->id])
            wf_lua_raise(L, &err);
        lua_pop(L, 1);
    }
    return build_layers(L, g, l, (wf_loan){.weight = chosen_weight, .context = chosen});
}

#define LINE "local function line(x) return nn.dense('line', x, {to = {y = 1}}) end\n"

static const wf_lua_function functions[] = {
    {"nn.with_weights", l_with_weights, "nn.with_weights(weights, function, x...)",
     "Calls a function of layers with the weights of a run, or with tensors by name, as constants. "
     "It works in a joint model, in another network, or by itself. Traced tensors reach the "
     "function only as its arguments.",
     LINE "local net = nn.model(function(batch) return nn.squared_error(line(batch.x), 1) end)\n"
          "local run = train(net, {x = tensor({{1}, {2}}, 'batch', 'feature')}, {steps = 2})\n"
          "return joint.coroutine(function()\n"
          "  local x = sample('x', dist.normal(0, 1):over{feature = 1})\n"
          "  sample('y', dist.normal(nn.with_weights(run, line, x), 1))\n"
          "end)"},
    {"nn.with_priors", l_with_priors, "nn.with_priors(prior, function, x...)",
     "In joint.coroutine, calls a function of layers whose weights become variables of the model. "
     "`prior` is the distribution of each element, or a function of (name, sizes) that gives it.",
     LINE "return joint.coroutine(function()\n"
          "  local x = tensor({{1}, {2}}, 'row', 'feature')\n"
          "  sample('y', dist.normal(nn.with_priors(dist.normal(0, 1), line, x), 1))\n"
          "end)"},
};

void wf_lua_open_mixing(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
