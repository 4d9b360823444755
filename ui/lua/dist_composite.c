/* Distributions that are made of others: mixtures, and maps. */
#include "src/prob/composite.h"
#include "ui/lua/dist.h"
#include "ui/lua/internal.h"

enum { MOST_LISTED = 1000 };

/* Mixtures */

static int list_length(lua_State *L, int index, const char *what)
{
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) < 1 || lua_rawlen(L, index) > MOST_LISTED)
        wf_lua_expected(L, index, what);
    return (int)lua_rawlen(L, index);
}

/* Called as (dimension, weight...). Returns the weights as one tensor. */
static int stack_weights(lua_State *L)
{
    const wf_dim dim = {((const wf_dim *)lua_touserdata(L, 1))->name, lua_gettop(L) - 1};
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *stack = NULL;
    for (int i = 0; i < dim.size; i++)
        stack = wf_stack_put(g, stack, dim, i, wf_lua_check_value(L, g, i + 2));
    return wf_lua_end_op(L, g, stack);
}

/* The dimension along which one distribution has all the components. */
static const char *component_dim(lua_State *L, int count)
{
    const wf_shape *shape = &((const wf_dist *)lua_touserdata(L, 2))->shape;
    const char *name = NULL;
    int matches = 0;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i].size == count) {
            name = shape->dims[i].name;
            matches++;
        }
    }
    if (matches != 1)
        wf_lua_fail(L,
                    "%s dimension of the components %s has the size of the %d weights; name one of "
                    "that size last, as in dist.mixture(weights, d, \"k\")",
                    matches ? "more than one" : "no", wf_shape_text(shape).text, count);
    return name;
}

static void replace_list_of_weights(lua_State *L, wf_dist *form)
{
    const int count = list_length(L, 1, "a tensor of weights, or a list of them");
    if (!form->own[0].name)
        form->own[0].name = wf_lua_is_dist(L, 2) ? component_dim(L, count) : "component";
    luaL_checkstack(L, count + LUA_MINSTACK, "too many weights");
    lua_pushcfunction(L, stack_weights);
    lua_pushlightuserdata(L, &form->own[0]);
    for (int i = 1; i <= count; i++)
        lua_rawgeti(L, 1, i);
    lua_call(L, count + 1, 1);
    lua_replace(L, 1);
}

static int l_mixture(lua_State *L)
{
    static const char expected[] = "a distribution, or a list of them, as the components";
    wf_dist form = {.family = wf_lua_row(L)->data, .part_count = 1};
    wf_lua_read_own_dims(L, 3, &form);
    const bool listed = !wf_lua_is_dist(L, 2);
    if (listed)
        form.part_count = list_length(L, 2, expected);
    if (lua_istable(L, 1))
        replace_list_of_weights(L, &form);
    wf_lua_dist_make(L, &form, 1);
    for (int i = 0; i < form.part_count; i++) {
        if (listed)
            lua_rawgeti(L, 2, i + 1);
        else
            lua_pushvalue(L, 2);
        if (!wf_lua_is_dist(L, -1))
            wf_lua_expected(L, -1, expected);
        wf_lua_dist_set(L, WF_LUA_FIRST_PART + i);
    }
    return wf_lua_dist_finish(L);
}

/* Maps */

/* Of the first argument. The family's own start at `first`. */
static int push_map(lua_State *L, const wf_dist_family *family, wf_graph *function, int first)
{
    wf_lua_dist_make(L, &(wf_dist){.family = family, .part_count = 1, .function = function}, first);
    lua_pushvalue(L, 1);
    wf_lua_dist_set(L, WF_LUA_FIRST_PART);
    return wf_lua_dist_finish(L);
}

static int l_map(lua_State *L)
{
    const wf_dist_family *family = wf_lua_row(L)->data;
    wf_lua_check(L, 1, &wf_lua_dist_type);
    wf_lua_check_at_most(L, 1 + wf_dist_arg_count(family));
    return push_map(L, family, NULL, 2);
}

/* Called as (forward, inverse, how many arguments they take after the value). */
static int trace_function(lua_State *L)
{
    wf_graph *function = wf_lua_graph(L);
    const int count = 1 + (int)lua_tointeger(L, 3);
    wf_value *results[2];
    for (int i = 0; i < 2; i++) {
        lua_pushvalue(L, i + 1);
        for (int input = 0; input < count; input++)
            wf_lua_push_value(L, wf_function_input(function, input));
        lua_call(L, count, 1);
        if (!wf_lua_is_traced(L, -1))
            wf_lua_fail(L,
                        "a transform's %s must return a tensor that depends on its first argument",
                        i ? "inverse" : "function");
        results[i] = wf_lua_check_value(L, function, -1);
    }
    wf_error err = {0};
    if (!wf_function_finish(function, results[0], results[1], &err))
        wf_lua_raise(L, &err);
    return 0;
}

wf_graph *wf_lua_trace_transform(lua_State *L, int index, int arg_count)
{
    wf_graph *function = wf_lua_hold_graph(L);
    lua_pushvalue(L, index);
    lua_pushvalue(L, index + 1);
    lua_pushinteger(L, arg_count);
    wf_lua_trace(L, &(wf_lua_model){function, "transform"}, trace_function, 3, 0);
    return function;
}

static int l_transform(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_dist_type);
    for (int i = 2; i <= 3; i++)
        if (!lua_isfunction(L, i))
            wf_lua_expected(L, i, i == 2 ? "a monotone function of a tensor" : "its inverse");
    wf_lua_check_at_most(L, 3 + WF_MAX_DIST_ARGS);
    const int arg_count = lua_gettop(L) - 3;
    return push_map(L, wf_function_family(arg_count), wf_lua_trace_transform(L, 2, arg_count), 4);
}

static const wf_lua_function functions[] = {
    {"dist.mixture", l_mixture, "dist.mixture(probs, components, dim)",
     "A value from one of several distributions, chosen with these chances: a tensor, or a list. "
     "The components are a list, or one distribution that has them all along the chances' "
     "dimension.",
     "dist.mixture({0.3, 0.7}, {dist.poisson(0), dist.poisson(4)}):log_prob(0)",
     &wf_mixture_family},
    {"dist.mixture_logit", l_mixture, "dist.mixture_logit(logits, components, dim)",
     "A mixture whose chances are the softmax of the logits.",
     "dist.mixture_logit(tensor({0, 1}, 'k'), dist.gamma(tensor({1, 9}, 'k'), 2)):sample()",
     &wf_mixture_logit_family},
};

static const wf_lua_function methods[] = {
    {"affine", l_map, "d:affine(shift, scale)",
     "The distribution of shift + scale * x. A sampler moves x, so this is the non-centred form.",
     "dist.normal(0, 1):affine(10, 2):log_prob(11)", &wf_affine_family},
    {"exp", l_map, "d:exp()", "The distribution of exp(x).",
     "dist.student_t(4, 0, 1):exp():log_prob(2)", &wf_exp_family},
    {"sigmoid", l_map, "d:sigmoid()", "The distribution of 1 / (1 + exp(-x)).",
     "dist.normal(0, 1):sigmoid():sample{draws = 5}", &wf_sigmoid_family},
    {"softplus", l_map, "d:softplus()", "The distribution of log(1 + exp(x)).",
     "dist.normal(0, 1):softplus():sample{draws = 5}", &wf_softplus_family},
    {"transform", l_transform, "d:transform(f, inverse, argument...)",
     "The distribution of f(x, argument...), for an f that is monotone in each element. Its slope "
     "comes from autodiff. Pass the tensors and variables that f needs as arguments, up to four.",
     "dist.exponential(1):transform(function(x, k) return x ^ (1 / k) end,\n"
     "                              function(y, k) return y ^ k end, 1.5):log_prob(2)"},
};

void wf_lua_open_composites(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_dist_type, methods, WF_COUNT(methods));
}
