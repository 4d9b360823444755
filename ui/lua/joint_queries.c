/* What can be asked of a joint directly: draws, densities and gradients, on any mesh. */
#include "src/prob/query.h"
#include "ui/commands/progress.h"
#include "ui/lua/joint.h"
#include "ui/lua/mixing.h"
#include "ui/lua/modules.h"

wf_query_options wf_lua_read_query_options(lua_State *L, int index, bool *reduce)
{
    wf_query_options asked = {.watcher = wf_terminal_notes()};
    const wf_lua_option options[] = {
        {"mesh", WF_LUA_STRING, &asked.mesh},
        {"layout", WF_LUA_STRING, &asked.layout},
        {"reduce_over_shards", WF_LUA_BOOLEAN, reduce},
    };
    wf_lua_read_options(L, index, options, WF_COUNT(options) - !reduce);
    if (reduce && !*reduce && !asked.mesh)
        wf_lua_fail(L,
                    "reduce_over_shards = false gives a term for each device, so it needs a mesh");
    return asked;
}

static int l_sample(lua_State *L)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    wf_query_options asked = {.watcher = wf_terminal_notes()};
    wf_sampling sampling = {0};
    int64_t seed = WF_DEFAULT_SEED;
    int pinned = 0;
    const wf_lua_option options[] = {
        {"seed", WF_LUA_WHOLE, &seed},        {"draws", WF_LUA_POSITIVE, &sampling.draws},
        {"values", WF_LUA_ANY, &pinned},      {"derived", WF_LUA_BOOLEAN, &sampling.derived},
        {"mesh", WF_LUA_STRING, &asked.mesh}, {"layout", WF_LUA_STRING, &asked.layout},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    sampling.seed = (uint64_t)seed;
    const wf_bundle *values = pinned ? wf_lua_check_bundle(L, pinned) : NULL;
    wf_bundle *drawn = wf_lua_hold_bundle(L);
    wf_error err = {0};
    if (!wf_joint_sample(joint, values, &sampling, &asked, drawn, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_bundle(L, drawn);
    return 1;
}

typedef bool query(const wf_joint *joint, const wf_bundle *values, const wf_query_options *options,
                   wf_bundle *answer, wf_error *err);

/* The answer to the arguments (joint, values, options), held. `ask_devices` may be NULL. */
static const wf_bundle *hold_answer(lua_State *L, query *ask, query *ask_devices)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    bool reduce = true;
    const wf_query_options options = wf_lua_read_query_options(L, 3, ask_devices ? &reduce : NULL);
    if (ask_devices && !reduce)
        ask = ask_devices;
    const wf_bundle *values = wf_lua_check_bundle(L, 2);
    wf_bundle *answer = wf_lua_hold_bundle(L);
    wf_error err = {0};
    if (!ask(joint, values, &options, answer, &err))
        wf_lua_raise(L, &err);
    return answer;
}

/* A number, unless there is a term for each draw or device. */
static void push_term(lua_State *L, wf_tensor *term)
{
    if (wf_tensor_shape(term)->rank > 0)
        wf_lua_push_tensor(L, term);
    else
        lua_pushnumber(L, wf_tensor_get(term, 0));
}

static int l_log_prob(lua_State *L)
{
    if (wf_lua_has_traced(L, 2))
        return wf_lua_traced_log_prob(L, false);
    push_term(L, hold_answer(L, wf_joint_log_probs, NULL)->items[0].tensor);
    return 1;
}

static int l_log_prob_parts(lua_State *L)
{
    if (wf_lua_has_traced(L, 2))
        return wf_lua_traced_log_prob(L, true);
    const wf_bundle *parts = hold_answer(L, wf_joint_log_prob_parts, wf_joint_local_parts);
    lua_createtable(L, 0, (int)parts->count);
    for (int64_t i = 0; i < parts->count; i++) {
        push_term(L, parts->items[i].tensor);
        lua_setfield(L, -2, parts->items[i].name);
    }
    return 1;
}

static int l_grad(lua_State *L)
{
    wf_lua_push_bundle(L, hold_answer(L, wf_joint_grad, NULL));
    return 1;
}

static int l_distributions(lua_State *L)
{
    const wf_bundle *arguments = hold_answer(L, wf_joint_arguments, NULL);
    int count;
    const wf_component *components = wf_joint_components(wf_lua_check_joint(L, 1), &count);
    lua_createtable(L, 0, count);
    for (int i = 0; i < count; i++) {
        if (components[i].role != WF_COMPONENT_VARIABLE)
            continue;
        wf_lua_push_dist(L, &components[i], arguments);
        lua_setfield(L, -2, components[i].name);
    }
    return 1;
}

static int l_log_prob_ratio(lua_State *L)
{
    wf_joint_point p = {wf_lua_check_joint(L, 1)};
    wf_joint_point q = {wf_lua_check_joint(L, 3)};
    bool reduce = true;
    const wf_query_options options = wf_lua_read_query_options(L, 5, &reduce);
    lua_settop(L, 5); /* What is held must not be taken for a missing argument. */
    p.values = wf_lua_check_bundle(L, 2);
    q.values = wf_lua_check_bundle(L, 4);
    double ratio = 0;
    wf_error err = {0};
    wf_bundle *local = wf_lua_hold_bundle(L);
    if (reduce ? !wf_joint_log_prob_ratio(&p, &q, &options, &ratio, &err)
               : !wf_joint_local_ratios(&p, &q, &options, local, &err))
        wf_lua_raise(L, &err);
    if (reduce)
        lua_pushnumber(L, ratio);
    else
        wf_lua_push_bundle(L, local);
    return 1;
}

static const wf_lua_function functions[] = {
    {"joint.log_prob_ratio", l_log_prob_ratio,
     "joint.log_prob_ratio(p, x, q, y, {mesh, layout, reduce_over_shards})",
     "log p(x) - log q(y), for models of one structure. Elements are subtracted before they are "
     "summed, so a small difference between huge totals keeps its digits.",
     WF_LUA_EXAMPLE_JOINT "return joint.log_prob_ratio(m, {w = 1, x = 2}, m, {w = 0, x = 2})"},
};

static const wf_lua_function methods[] = {
    {"sample", l_sample, "m:sample{seed, draws, values, derived, mesh, layout}",
     "Draws every variable forward, as tensors by name. Those that are given or in `values` keep "
     "their values. `draws` adds the dimension `draw`, and `derived` adds the derived values.",
     WF_LUA_EXAMPLE_JOINT "return m:sample{seed = 1, values = {w = 100}}"},
    {"log_prob", l_log_prob, "m:log_prob(values, {mesh, layout})",
     "The log density, as a number. Every variable that is not given needs a value. Values over "
     "`chain` and `draw` give a tensor over those. In a network's function it takes traced values, "
     "and "
     "gives a tensor over any dimensions that they add, such as the batch.",
     WF_LUA_EXAMPLE_JOINT "return m:log_prob(m:sample(), {mesh = 'data:2', layout = 'i:data'})"},
    {"log_prob_parts", l_log_prob_parts,
     "m:log_prob_parts(values, {mesh, layout, reduce_over_shards})",
     "What each variable and factor adds to the log density, as numbers by name. With "
     "reduce_over_shards = false, each is a tensor over the mesh of the devices' own terms.",
     WF_LUA_EXAMPLE_JOINT "return m:log_prob_parts{w = 1, x = tensor({1, 2, 4}, 'i')}"},
    {"grad", l_grad, "m:grad(values, {mesh, layout})",
     "The gradient of the log density by each continuous variable in `values`, as tensors by name.",
     WF_LUA_EXAMPLE_JOINT "return m:grad{w = 1, x = tensor({1, 2, 4}, 'i')}"},
    {"distributions", l_distributions, "m:distributions(values, {mesh, layout})",
     "Each variable's distribution at these values, by name. A distribution's fields are `family` "
     "and its arguments, such as d.loc.",
     WF_LUA_EXAMPLE_JOINT "return m:distributions(m:sample())"},
};

void wf_lua_open_joint_queries(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_joint_type, methods, WF_COUNT(methods));
}
