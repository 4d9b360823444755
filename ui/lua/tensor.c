/* Making tensors from lists, and reading them back. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

typedef struct {
    const wf_shape *shape;
    double *next;
    int64_t at[WF_MAX_RANK];
} filling;

/* The sizes of the first list at each depth. */
static wf_shape measure_lists(lua_State *L, const wf_names *names)
{
    wf_shape shape = {0};
    int depth = 0;
    bool empty = false;
    lua_pushvalue(L, 1);
    for (; depth <= WF_MAX_RANK && lua_istable(L, -1); depth++) {
        const int64_t size = (int64_t)lua_rawlen(L, -1);
        if (depth < names->count)
            shape.dims[shape.rank++] = (wf_dim){names->names[depth], size};
        empty = size == 0;
        lua_rawgeti(L, -1, 1);
        lua_remove(L, -2);
    }
    lua_pop(L, 1);
    while (empty && shape.rank < names->count) {
        shape.dims[shape.rank] = (wf_dim){names->names[shape.rank], 0};
        depth = ++shape.rank;
    }
    if (depth != names->count)
        wf_lua_fail(L,
                    "the values have %d dimension%s, but %d name%s given; name each one, as in "
                    "tensor({{1, 2}, {3, 4}}, \"row\", \"col\")",
                    depth, depth == 1 ? "" : "s", names->count,
                    names->count == 1 ? " was" : "s were");
    return shape;
}

static _Noreturn void refuse_entry(lua_State *L, const filling *f, int depth, const char *expected)
{
    wf_error err = {0};
    wf_error_set(&err, WF_FAILED, "tensor: expected %s", expected);
    for (int d = 0; d < depth; d++)
        wf_error_append(&err, "%s %s = %" PRId64, d ? "," : " at", f->shape->dims[d].name,
                        f->at[d]);
    if (wf_lua_is_list(L, -1))
        wf_error_append(&err, ", got a list of %zu", (size_t)lua_rawlen(L, -1));
    else
        wf_error_append(&err, ", got %s", wf_lua_kind_of(L, -1).text);
    wf_lua_raise(L, &err);
}

/* Also reads the three strings with which JSON spells numbers that are not finite. */
static double read_number(lua_State *L, const filling *f)
{
    static const struct {
        const char *name;
        double value;
    } spelled[] = {{"nan", NAN}, {"inf", INFINITY}, {"-inf", -INFINITY}};
    if (wf_lua_is_operand(L, -1))
        return wf_lua_check_real(L, -1);
    for (int i = 0; i < WF_COUNT(spelled) && lua_type(L, -1) == LUA_TSTRING; i++) {
        if (wf_same(lua_tostring(L, -1), spelled[i].name))
            return spelled[i].value;
    }
    refuse_entry(L, f, f->shape->rank, "a number");
}

/* Copies the value on top of the stack. */
static void fill(lua_State *L, filling *f, int depth)
{
    if (depth == f->shape->rank) {
        *f->next++ = read_number(L, f);
        return;
    }
    const int64_t size = f->shape->dims[depth].size;
    if (!wf_lua_is_list(L, -1) || (int64_t)lua_rawlen(L, -1) != size)
        refuse_entry(L, f, depth, size ? wf_format("a list of %" PRId64, size).text : "a list");
    wf_lua_poll(L);
    for (f->at[depth] = 1; f->at[depth] <= size; f->at[depth]++) {
        lua_rawgeti(L, -1, f->at[depth]);
        fill(L, f, depth + 1);
        lua_pop(L, 1);
    }
}

static int l_tensor(lua_State *L)
{
    if (!lua_istable(L, 1) && lua_type(L, 1) != LUA_TNUMBER)
        wf_lua_expected(L, 1, "nested lists of numbers");
    const wf_names names = wf_lua_check_names(L, 2);
    const wf_shape shape = measure_lists(L, &names);
    wf_tensor **t = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *t = wf_tensor_new(WF_FLOAT64, &shape, NULL, &err);
    if (!*t)
        wf_lua_raise(L, &err);
    lua_pushvalue(L, 1);
    fill(L, &(filling){.shape = &shape, .next = wf_tensor_edit(*t)}, 0);
    wf_lua_push_tensor(L, *t);
    return 1;
}

static void push_element(lua_State *L, const wf_tensor *t, int64_t index)
{
    if (wf_dtype_is_real(wf_tensor_dtype(t)))
        lua_pushnumber(L, wf_tensor_get(t, index));
    else
        lua_pushinteger(L, (lua_Integer)wf_tensor_get(t, index));
}

/* Nests the lists in the order of `names`, from `depth` on. */
static void push_lists(lua_State *L, const wf_tensor *t, const wf_names *names, int depth,
                       int64_t offset)
{
    if (depth == names->count) {
        push_element(L, t, offset);
        return;
    }
    const int64_t size = wf_shape_size(wf_tensor_shape(t), names->names[depth]);
    const int64_t stride = wf_shape_stride(wf_tensor_shape(t), names->names[depth]);
    wf_lua_poll(L);
    luaL_checkstack(L, 2, "making lists");
    lua_createtable(L, (int)wf_min_i64(size, INT32_MAX), 0);
    for (int64_t i = 0; i < size; i++) {
        push_lists(L, t, names, depth + 1, offset + i * stride);
        lua_rawseti(L, -2, i + 1);
    }
}

void wf_lua_push_lists(lua_State *L, const wf_tensor *t)
{
    const wf_names names = wf_shape_names(wf_tensor_shape(t));
    push_lists(L, t, &names, 0, 0);
}

static const wf_shape *check_self(lua_State *L, wf_dtype *dtype)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    return wf_lua_check_operand(L, 1, dtype);
}

int64_t wf_lua_check_dim(lua_State *L, const wf_shape *shape, const char *name)
{
    wf_error err = {0};
    const int position = wf_shape_require(shape, name, &err);
    if (position < 0)
        wf_lua_raise(L, &err);
    return shape->dims[position].size;
}

static int l_totable(lua_State *L)
{
    const wf_shape *shape = check_self(L, NULL);
    const wf_names names = lua_gettop(L) > 1 ? wf_lua_check_names(L, 2) : wf_shape_names(shape);
    for (int i = 0; i < names.count; i++)
        wf_lua_check_dim(L, shape, names.names[i]);
    if (names.count != shape->rank)
        wf_lua_fail(L, "totable: name every dimension of %s, or none", wf_shape_text(shape).text);
    push_lists(L, wf_lua_check_tensor(L, 1), &names, 0, 0);
    return 1;
}

static int l_item(lua_State *L)
{
    const wf_shape *shape = check_self(L, NULL);
    wf_lua_check_at_most(L, 1);
    if (wf_shape_count(shape) != 1)
        wf_lua_fail(L, "item needs a tensor of one element, but this is %s; use :at or :totable",
                    wf_shape_text(shape).text);
    push_element(L, wf_lua_check_tensor(L, 1), 0);
    return 1;
}

/* A fork with another batch cannot revise the number. Accepts NULL. */
static void note_batch_size(const wf_network *net)
{
    wf_graph *g = net ? wf_network_graph(net) : NULL;
    if (g)
        wf_graph_export(g, WF_READ_BATCH_SIZE, wf_scalar(g, 1));
}

static int l_size(lua_State *L)
{
    const wf_shape *shape = check_self(L, NULL);
    wf_lua_check_at_most(L, 2);
    if (lua_gettop(L) == 1)
        lua_pushinteger(L, wf_shape_count(shape));
    else
        lua_pushinteger(L, wf_lua_check_dim(L, shape, wf_lua_check_name(L, 2)));
    if (wf_shape_find(shape, WF_BATCH) >= 0 &&
        (lua_gettop(L) == 2 || wf_same(lua_tostring(L, 2), WF_BATCH)))
        note_batch_size(wf_lua_test_network(L));
    return 1;
}

static int l_dims(lua_State *L)
{
    const wf_shape *shape = check_self(L, NULL);
    wf_lua_check_at_most(L, 1);
    lua_createtable(L, shape->rank, 0);
    for (int d = 0; d < shape->rank; d++) {
        lua_pushstring(L, shape->dims[d].name);
        lua_rawseti(L, -2, d + 1);
    }
    return 1;
}

static int l_dtype(lua_State *L)
{
    wf_dtype dtype = WF_FLOAT64;
    check_self(L, &dtype);
    wf_lua_check_at_most(L, 1);
    lua_pushstring(L, wf_dtype_name(dtype));
    return 1;
}

static int l_cast(lua_State *L)
{
    const wf_dtype *dtype = wf_lua_row(L)->data;
    check_self(L, NULL);
    wf_lua_check_at_most(L, 1);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_cast(g, wf_lua_check_value(L, g, 1), *dtype));
}

static const wf_lua_function functions[] = {
    {"tensor", l_tensor, "tensor(values, dim...)",
     "A float64 tensor from nested lists, with a name for each dimension.",
     "tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col')"},
};

static const wf_lua_function methods[] = {
    {"totable", l_totable, "x:totable(dim...)",
     "The values as nested lists, in the order of the names if they are given.",
     "tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col'):totable('col', 'row')"},
    {"item", l_item, "x:item()", "The number in a tensor of one element.",
     "tensor({1, 2, 3}, 'i'):mean():item()"},
    {"size", l_size, "x:size(dim)", "The size of a dimension, or without one of the whole tensor.",
     "tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col'):size('col')"},
    {"dims", l_dims, "x:dims()", "The list of the dimensions' names.",
     "tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col'):dims()"},
    {"dtype", l_dtype, "x:dtype()", "The type of the elements: float64, float32, int32 or uint8.",
     "tensor({1, 2}, 'i'):dtype()"},
    {"float32", l_cast, "x:float32()", "The values in single precision.",
     "tensor({0.1, 0.2}, 'i'):float32()", &(const wf_dtype){WF_FLOAT32}},
    {"float64", l_cast, "x:float64()", "The values in double precision.",
     "tensor({0.1, 0.2}, 'i'):float32():float64()", &(const wf_dtype){WF_FLOAT64}},
    {"int32", l_cast, "x:int32()", "The values rounded to whole numbers.",
     "tensor({0.4, 1.6}, 'i'):int32()", &(const wf_dtype){WF_INT32}},
    {"uint8", l_cast, "x:uint8()", "The values rounded, and clamped to 0 to 255, as pixels are.",
     "tensor({-3, 127.6, 300}, 'i'):uint8()", &(const wf_dtype){WF_UINT8}},
};

void wf_lua_open_tensor(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
}
