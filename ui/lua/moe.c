/* The building blocks of mixtures of experts, on tensors. */
#include <inttypes.h>

#include "src/nn/experts.h"
#include "src/nn/router.h"
#include "ui/lua/binding.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

enum { MAX_LAYERS = 32 };

/* The name at `index`, which must be a dimension of the operand at `operand`. */
static wf_dim check_dim_of(lua_State *L, int operand, int index)
{
    const char *name = wf_lua_check_name(L, index);
    return (wf_dim){name, wf_lua_check_dim(L, wf_lua_check_operand(L, operand, NULL), name)};
}

static int64_t check_count(lua_State *L, int index, const char *what)
{
    const int64_t count = wf_lua_check_integer(L, index);
    if (count < 1 || count > INT32_MAX)
        wf_lua_fail(L, "%s must be from 1 to %d, but is %" PRId64, what, INT32_MAX, count);
    return count;
}

static void check_function(lua_State *L, int index, const char *what)
{
    if (!lua_isfunction(L, index))
        wf_lua_expected(L, index, what);
    wf_lua_check_at_most(L, index);
}

static wf_value *as_choice(wf_graph *g, wf_value *x, const char *dim)
{
    return wf_rename(g, x, WF_NAMES(dim), WF_NAMES(WF_CHOICE));
}

static wf_value *from_choice(wf_graph *g, wf_value *x, const char *dim)
{
    return wf_rename(g, x, WF_NAMES(WF_CHOICE), WF_NAMES(dim));
}

static int l_top_k(lua_State *L)
{
    const wf_dim dim = check_dim_of(L, 1, 2);
    const int64_t k = check_count(L, 3, "k");
    wf_lua_check_at_most(L, 3);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_nn_top_k_gates(g, wf_lua_check_value(L, g, 1), dim.name, k));
}

static int l_cv_squared(lua_State *L)
{
    wf_lua_check_operand(L, 1, NULL);
    wf_lua_check_at_most(L, 1);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_nn_cv_squared(g, wf_lua_check_value(L, g, 1)));
}

/* The weights go on the stack, where a traced one decides the graph. */
static int l_sparse(lua_State *L)
{
    wf_lua_check_operand(L, 1, NULL);
    const wf_dim dim = check_dim_of(L, 2, 3);
    const size_t count = wf_lua_is_list(L, 4) ? lua_rawlen(L, 4) : 0;
    if (count == 0 || count > MAX_LAYERS)
        wf_lua_expected(L, 4, "a list of 1 to 32 tensors of weights");
    wf_lua_check_at_most(L, 4);
    luaL_checkstack(L, MAX_LAYERS + LUA_MINSTACK, NULL);
    for (int i = 1; i <= (int)count; i++) {
        lua_rawgeti(L, 4, i);
        if (!wf_lua_is_operand(L, -1))
            wf_lua_fail(L, "moe.sparse: layer %d is not a tensor", i);
    }
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *weights[MAX_LAYERS];
    for (int i = 0; i < (int)count; i++)
        weights[i] = wf_lua_check_value(L, g, 5 + i);
    const wf_phrase name = wf_format("sparse%d", wf_graph_node_count(g));
    const wf_choices choices = wf_nn_choose_positive(
        g, name.text, as_choice(g, wf_lua_check_value(L, g, 2), dim.name), dim.name);
    return wf_lua_end_op(
        L, g, wf_nn_given_experts(g, wf_lua_check_value(L, g, 1), &choices, weights, (int)count));
}

/* The arguments (requests, dim, length, capacity), from `first` on. */
typedef struct {
    int first;
    const char *dim;
    const char *length;
    wf_dim slots;
} requests;

static requests check_requests(lua_State *L, int first)
{
    requests r = {first};
    r.dim = check_dim_of(L, first, first + 1).name;
    r.length = check_dim_of(L, first, first + 2).name;
    r.slots = (wf_dim){"slot", check_count(L, first + 3, "the capacity")};
    return r;
}

static wf_truncation truncation_of(lua_State *L, wf_graph *g, const requests *r)
{
    wf_value *asked = as_choice(g, wf_lua_check_value(L, g, r->first), r->dim);
    return wf_nn_truncate(g, asked, r->length, r->slots);
}

static int l_truncate(lua_State *L)
{
    const requests r = check_requests(L, 1);
    wf_lua_check_at_most(L, 4);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, from_choice(g, truncation_of(L, g, &r).accepted, r.dim));
}

/* Calls the function at `index` with two values of `g`, and returns the index of its result. */
static int call_map(lua_State *L, int index, wf_graph *g, wf_value *x, wf_value *mask)
{
    wf_lua_push_results(L, g, (wf_value *[]){x, mask}, 2);
    lua_pushvalue(L, index);
    lua_insert(L, -3);
    lua_call(L, 2, 1);
    if (!wf_lua_is_operand(L, -1))
        wf_lua_fail(L, "%s: the function must return a tensor", wf_lua_row(L)->name);
    return lua_gettop(L);
}

/* The function's result may be traced though the arguments are not, so the way back is an
 * operation of its own. */
static int l_map_truncated(lua_State *L)
{
    wf_lua_check_operand(L, 1, NULL);
    const requests r = check_requests(L, 2);
    check_function(L, 6, "a function of (slots, filled)");
    wf_graph *g = wf_lua_begin_op(L);
    wf_truncation t = truncation_of(L, g, &r);
    wf_value *slots = wf_nn_fill_slots(g, &t, wf_lua_check_value(L, g, 1));
    const int result =
        call_map(L, 6, g, from_choice(g, slots, r.dim), from_choice(g, t.filled, r.dim));
    g = wf_lua_begin_op(L);
    t = truncation_of(L, g, &r);
    slots = as_choice(g, wf_lua_check_value(L, g, result), r.dim);
    return wf_lua_end_op(L, g, wf_nn_empty_slots(g, &t, slots));
}

static int l_map_ids(lua_State *L)
{
    wf_lua_check_operand(L, 1, NULL);
    wf_lua_check_operand(L, 2, NULL);
    const wf_dim sequences = wf_lua_check_new_dim(L, 3);
    const wf_dim length = wf_lua_check_new_dim(L, 4);
    check_function(L, 5, "a function of (batch, real)");
    wf_graph *g = wf_lua_begin_op(L);
    wf_sequences s = wf_nn_sequences(g, wf_lua_check_value(L, g, 2), sequences, length);
    const int result =
        call_map(L, 5, g, wf_nn_split_sequences(g, &s, wf_lua_check_value(L, g, 1)), s.real);
    g = wf_lua_begin_op(L);
    s = wf_nn_sequences(g, wf_lua_check_value(L, g, 2), sequences, length);
    return wf_lua_end_op(L, g, wf_nn_join_sequences(g, &s, wf_lua_check_value(L, g, result)));
}

#define EXAMPLE_REQUESTS "local requests = tensor({{1, 0}, {1, 1}, {1, 0}}, 't', 'expert')\n"

static const wf_lua_function functions[] = {
    {"moe.top_k", l_top_k, "moe.top_k(scores, dim, k)",
     "Gates: the softmax of the k best scores along a dimension, and 0 for the others.",
     "moe.top_k(tensor({1, 3, 2}, 'expert'), 'expert', 2)"},
    {"moe.cv_squared", l_cv_squared, "moe.cv_squared(x)",
     "The variance of all elements over their squared mean: 0 if they are even.",
     "moe.cv_squared(tensor({0, 0, 0, 8}, 'expert'))"},
    {"moe.sparse", l_sparse, "moe.sparse(x, gates, dim, {weights...})",
     "The sum of experts' results times their gates, computed only where a gate is above 0. An "
     "expert multiplies by its part, along `dim`, of each of the weights, with ReLU between them.",
     "local x = tensor({{1, 2}, {3, 4}}, 'token', 'd')\n"
     "local gates = tensor({{1, 0}, {0.5, 0.5}}, 'token', 'expert')\n"
     "return moe.sparse(x, gates, 'expert', {tensor({{1, 1}, {1, -1}}, 'expert', 'd')})"},
    {"moe.truncate", l_truncate, "moe.truncate(requests, dim, length, capacity)",
     "1 for each expert's first `capacity` requests along `length`, and 0 elsewhere. `dim` names "
     "the experts.",
     EXAMPLE_REQUESTS "return moe.truncate(requests, 'expert', 't', 2)"},
    {"moe.map_truncated", l_map_truncated,
     "moe.map_truncated(x, requests, dim, length, capacity, function)",
     "Gives the function the tokens that moe.truncate accepts, along `dim` and 'slot' in place of "
     "`length`, and a mask of the filled slots. Each token gets the sum of its slots' results.",
     EXAMPLE_REQUESTS "return moe.map_truncated(positions{t = 3}, requests, 'expert', 't', 2,\n"
                      "  function(slots) return slots:cumsum('slot') end)"},
    {"moe.map_ids", l_map_ids, "moe.map_ids(x, ids, {sequence = count}, {length = size}, function)",
     "Gives the function the rows of each id as one sequence of a padded batch, and a mask of the "
     "real ones, and joins its results into rows again. Ids start at 0, and must not decrease.",
     "moe.map_ids(positions{row = 4}, tensor({0, 0, 1, 1}, 'row'), {sequence = 2}, {t = 3},\n"
     "  function(batch) return batch:cumsum('t') end)"},
};

void wf_lua_open_moe(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
