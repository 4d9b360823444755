/* Making tensors from sizes, and from other tensors. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "ui/lua/binding.h"
#include "ui/lua/labels.h"
#include "ui/lua/modules.h"

static wf_dim check_one_size(lua_State *L, int index)
{
    const wf_dim dim = wf_lua_check_new_dim(L, index);
    wf_lua_check_at_most(L, index);
    return dim;
}

static int l_positions(lua_State *L)
{
    const wf_dim dim = check_one_size(L, 1);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_positions(g, dim));
}

static int l_fill(lua_State *L)
{
    const wf_shape *own = wf_lua_check_operand(L, 1, NULL);
    wf_shape shape = wf_lua_check_shape(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (!wf_shape_merge(&shape, own, &err))
        wf_lua_raise(L, &err);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_broadcast(g, wf_lua_check_value(L, g, 1), &shape));
}

typedef struct {
    wf_value *(*build)(wf_graph *g, wf_value *const *parts, int64_t count, const char *name);
} joining;

/* The parts go on the stack, where a traced one decides the graph. */
static int l_join(lua_State *L)
{
    const joining *op = wf_lua_row(L)->data;
    const char *name = wf_lua_check_name(L, 1);
    const size_t length = wf_lua_is_list(L, 2) ? lua_rawlen(L, 2) : 0;
    if (length == 0)
        wf_lua_expected(L, 2, "a list of tensors or numbers");
    wf_lua_check_at_most(L, 2);
    const int count = length < INT32_MAX / 2 ? (int)length : INT32_MAX / 2;
    luaL_checkstack(L, count + LUA_MINSTACK, "too many parts to join");
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, 2, i);
        if (!wf_lua_is_operand(L, -1))
            wf_lua_fail(L, "%s: part %d is neither a tensor nor a number", wf_lua_row(L)->name, i);
    }
    wf_graph *g = wf_lua_begin_op(L);
    wf_value **parts = wf_lua_hold(L, length * sizeof *parts, NULL);
    for (int i = 0; i < count; i++)
        parts[i] = wf_lua_check_value(L, g, 3 + i);
    return wf_lua_end_op(L, g, op->build(g, parts, count, name));
}

/* Traced positions are checked when the model runs. */
static void check_groups(lua_State *L, int index, const wf_dim *groups)
{
    const wf_tensor *positions = wf_lua_is_traced(L, index) ? NULL : wf_lua_check_tensor(L, index);
    for (int64_t i = 0; positions && i < wf_tensor_count(positions); i++) {
        const double position = wf_tensor_get(positions, i);
        if (!(position >= 1 && position <= (double)groups->size) || position != floor(position))
            wf_lua_fail(L, "%s is not a position along '%s', which runs from 1 to %" PRId64,
                        wf_format_real(position).text, groups->name, groups->size);
    }
}

static int l_sum_by(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    wf_lua_check_operand(L, 2, NULL);
    const wf_dim *levels = wf_lua_levels_of(L, 2);
    const wf_dim groups = levels && lua_isnone(L, 3) ? *levels : check_one_size(L, 3);
    if (levels)
        wf_lua_resolve_levels(L, 2, &groups);
    else
        check_groups(L, 2, &groups);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *ids = wf_lua_check_value(L, g, 2);
    if (!levels)
        ids = wf_offset(g, wf_cast(g, ids, WF_FLOAT64), -1);
    return wf_lua_end_op(L, g, wf_sum_by(g, wf_lua_check_value(L, g, 1), ids, groups));
}

static const wf_lua_function functions[] = {
    {"positions", l_positions, "positions{dim = size}", "1, 2, 3, ... along a dimension.",
     "positions{t = 4}"},
    {"fill", l_fill, "fill(value, {dim = size})",
     "A number or a tensor, repeated along new dimensions.", "fill(0, {row = 2, col = 3})"},
    {"stack", l_join, "stack(name, {x...})",
     "Tensors or numbers side by side, along a new dimension. Their own dimensions broadcast.",
     "stack('k', {tensor({1, 2}, 'i'), 0})", &(const joining){wf_stack}},
    {"concat", l_join, "concat(dim, {x...})",
     "Tensors end to end along a dimension. A number, or a tensor that lacks it, is one entry.",
     "concat('i', {0, tensor({1, 2}, 'i')})", &(const joining){wf_join}},
};

static const wf_lua_function methods[] = {
    {"sum_by", l_sum_by, "x:sum_by(groups, {dim = size})",
     "The sum of each group, where `groups` gives that of each element: a position from 1, or "
     "a categorical, whose levels are then the default for the new dimension.",
     "tensor({1, 2, 4}, 'row'):sum_by(tensor({2, 1, 2}, 'row'), {group = 2})"},
};

void wf_lua_open_assembling(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
}
