/* Picking out and moving parts of a tensor. Positions count from 1 here, and from 0 in a graph. */
#include <inttypes.h>
#include <math.h>

#include "src/data/categorical.h"
#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "ui/lua/internal.h"
#include "ui/lua/labels.h"
#include "ui/lua/modules.h"

/* What {row = ..., col = ...} says about dimensions of the first argument. */
typedef struct {
    wf_names names;
    wf_dim dims[WF_MAX_RANK];
    int first; /* the stack index of the value for the first name; the others follow */
} by_dim;

static by_dim unpack_by_dim(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const wf_shape *shape = wf_lua_check_operand(L, 1, NULL);
    if (!lua_istable(L, 2))
        wf_lua_expected(L, 2, "a table with dimensions as its keys");
    wf_lua_check_at_most(L, 2);
    const int count = wf_lua_push_keys(L, 2);
    const int keys = lua_gettop(L);
    by_dim given = {.first = keys + 1};
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, keys, i + 1);
        const char *name = wf_lua_check_name(L, -1);
        wf_lua_check_dim(L, shape, name);
        given.dims[i] = shape->dims[wf_shape_find(shape, name)];
        given.names.names[given.names.count++] = name;
        lua_rawget(L, 2);
    }
    return given;
}

/* Parts of a categorical are categorical too. */
static int end_arranging(lua_State *L, wf_graph *g, wf_value *x)
{
    const wf_dim *levels = wf_lua_levels_of(L, 1);
    wf_lua_end_op(L, g, x);
    if (levels)
        wf_lua_set_levels(L, levels);
    return 1;
}

static void check_position(lua_State *L, double position, const by_dim *given, int i)
{
    const wf_dim *dim = &given->dims[i];
    if (position >= 1 && position <= (double)dim->size && position == floor(position))
        return;
    const wf_phrase text = wf_format_real(position);
    const bool is_label = wf_dim_labels(dim) && wf_labels_find(dim->labels, text.text) >= 0;
    wf_lua_fail(L, "%s is not a position along '%s', which runs from 1 to %" PRId64 "%s", text.text,
                dim->name, dim->size,
                is_label ? "; to mean the label, give a string or a categorical" : "");
}

/* Replaces a label on the stack by its position. */
static void resolve_label(lua_State *L, int index, const wf_dim *dim)
{
    if (lua_type(L, index) != LUA_TSTRING)
        return;
    index = lua_absindex(L, index);
    wf_error err = {0};
    const int64_t position = wf_dim_require_label(dim, wf_lua_check_string(L, index), &err);
    if (position < 0)
        wf_lua_raise(L, &err);
    lua_pushinteger(L, position + 1);
    lua_replace(L, index);
}

/* Replaces a list of labels by a categorical that runs through them, along that dimension. */
static void resolve_list(lua_State *L, int index, const wf_dim *dim)
{
    if (!lua_istable(L, index))
        return;
    if (lua_rawgeti(L, index, 1) != LUA_TSTRING)
        wf_lua_expected(L, index, "a position, a label, a tensor of them or a list of labels");
    if (!wf_dim_labels(dim))
        resolve_label(L, -1, dim); /* It says that there are none. */
    const wf_labels *labels = wf_lua_check_labels(L, index);
    const wf_dim listed = {dim->name, wf_labels_count(labels), labels};
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    wf_lua_push_made(L, held, wf_categorical_levels(&listed, &err), &err);
    lua_replace(L, index);
}

/* Replaces a categorical by the ids that it picks, which count from 0. False for anything else. */
static bool resolve_categorical(lua_State *L, int index, const wf_dim *dim)
{
    if (!wf_lua_levels_of(L, index))
        return false;
    wf_lua_resolve_levels(L, index, dim);
    return true;
}

/* Those of a traced tensor are checked when the model runs. */
static void check_positions(lua_State *L, const by_dim *given, int i)
{
    const int index = given->first + i;
    if (!wf_lua_is_operand(L, index))
        wf_lua_expected(L, index, "a position, a label, or a tensor of them");
    if (lua_type(L, index) == LUA_TNUMBER) {
        check_position(L, lua_tonumber(L, index), given, i);
    } else if (!wf_lua_is_traced(L, index)) {
        const wf_tensor *positions = wf_lua_check_tensor(L, index);
        for (int64_t k = 0; k < wf_tensor_count(positions); k++)
            check_position(L, wf_tensor_get(positions, k), given, i);
    }
}

static wf_value *pick_one(wf_graph *g, wf_value *x, const char *name, int64_t position)
{
    return wf_reshape(g, wf_slice(g, x, name, position - 1, 1), WF_NAMES(name), WF_SCALAR);
}

/* Positions may themselves run along a dimension that is being indexed, as a permutation does.
 * That dimension of the table then goes by another name. */
static const char *private_name(lua_State *L, const by_dim *given, int i)
{
    const char *name = given->names.names[i];
    for (int k = 0; k < given->names.count; k++) {
        if (wf_shape_find(wf_lua_check_operand(L, given->first + k, NULL), name) >= 0) {
            lua_pushfstring(L, "%s (indexed)", name);
            name = wf_lua_check_name(L, -1);
            lua_pop(L, 1);
            break;
        }
    }
    return name;
}

static int l_at(lua_State *L)
{
    const by_dim given = unpack_by_dim(L);
    bool are_ids[WF_MAX_RANK] = {0};
    for (int i = 0; i < given.names.count; i++) {
        resolve_label(L, given.first + i, &given.dims[i]);
        resolve_list(L, given.first + i, &given.dims[i]);
        are_ids[i] = resolve_categorical(L, given.first + i, &given.dims[i]);
        if (!are_ids[i])
            check_positions(L, &given, i);
    }
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *x = wf_lua_check_value(L, g, 1);
    wf_names names = given.names;
    for (int i = 0; i < names.count; i++) {
        names.names[i] = private_name(L, &given, i);
        if (lua_type(L, given.first + i) == LUA_TNUMBER)
            x = pick_one(g, x, given.names.names[i], lua_tointeger(L, given.first + i));
        else if (names.names[i] != given.names.names[i])
            x = wf_rename(g, x, WF_NAMES(given.names.names[i]), WF_NAMES(names.names[i]));
    }
    for (int i = 0; i < names.count && x; i++) {
        if (lua_type(L, given.first + i) == LUA_TNUMBER)
            continue;
        wf_value *ids = wf_lua_check_value(L, g, given.first + i);
        if (!are_ids[i])
            ids = wf_cast(g, wf_offset(g, wf_cast(g, ids, WF_FLOAT64), -1), WF_INT32);
        x = wf_gather(g, x, ids, names.names[i]);
    }
    return end_arranging(L, g, x);
}

static int64_t check_end(lua_State *L, const by_dim *given, int i, int which)
{
    lua_rawgeti(L, given->first + i, which);
    resolve_label(L, -1, &given->dims[i]);
    const int64_t position = wf_lua_check_integer(L, -1);
    lua_pop(L, 1);
    check_position(L, (double)position, given, i);
    return position;
}

static int l_slice(lua_State *L)
{
    const by_dim given = unpack_by_dim(L);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *x = wf_lua_check_value(L, g, 1);
    int64_t from[WF_MAX_RANK];
    int64_t to[WF_MAX_RANK];
    for (int i = 0; i < given.names.count; i++) {
        if (!lua_istable(L, given.first + i) || lua_rawlen(L, given.first + i) != 2)
            wf_lua_expected(L, given.first + i, "{from, to}");
        from[i] = check_end(L, &given, i, 1);
        to[i] = check_end(L, &given, i, 2);
        if (from[i] > to[i])
            wf_lua_fail(L, "the slice of '%s' starts at %" PRId64 ", after its end at %" PRId64,
                        given.names.names[i], from[i], to[i]);
    }
    for (int i = 0; i < given.names.count; i++)
        x = wf_slice_labelled(g, x, &given.dims[i], from[i] - 1, to[i] - from[i] + 1);
    return end_arranging(L, g, x);
}

static int l_shift(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const char *name = wf_lua_check_name(L, 2);
    const int64_t size = wf_lua_check_dim(L, wf_lua_check_operand(L, 1, NULL), name);
    const int64_t by = wf_max_i64(-size, wf_min_i64(wf_lua_check_integer(L, 3), size));
    const double fill = lua_isnoneornil(L, 4) ? 0 : wf_lua_check_real(L, 4);
    wf_lua_check_at_most(L, 4);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_shift(g, wf_lua_check_value(L, g, 1), name, by, fill));
}

static int l_roll(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const char *name = wf_lua_check_name(L, 2);
    wf_lua_check_dim(L, wf_lua_check_operand(L, 1, NULL), name);
    const int64_t by = wf_lua_check_integer(L, 3);
    wf_lua_check_at_most(L, 3);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_roll(g, wf_lua_check_value(L, g, 1), name, by));
}

static int l_rename(lua_State *L)
{
    const by_dim given = unpack_by_dim(L);
    wf_names to = given.names;
    for (int i = 0; i < to.count; i++)
        to.names[i] = wf_lua_check_name(L, given.first + i);
    wf_graph *g = wf_lua_begin_op(L);
    return end_arranging(L, g, wf_rename(g, wf_lua_check_value(L, g, 1), &given.names, &to));
}

static int l_label(lua_State *L)
{
    const by_dim given = unpack_by_dim(L);
    wf_graph *g = wf_lua_begin_op(L);
    wf_value *x = wf_lua_check_value(L, g, 1);
    const wf_labels *labels[WF_MAX_RANK] = {0};
    for (int i = 0; i < given.names.count; i++)
        if (lua_toboolean(L, given.first + i))
            labels[i] = wf_lua_check_labels(L, given.first + i);
    for (int i = 0; i < given.names.count; i++)
        x = wf_relabel(g, x, given.names.names[i], labels[i]);
    return end_arranging(L, g, x);
}

#define MATRIX "tensor({{1, 2, 3}, {4, 5, 6}}, 'row', 'col')"

static const wf_lua_function methods[] = {
    {"at", l_at, "x:at{dim = position}",
     "The values at a position along each named dimension, counting from 1, or at a label or a "
     "list of them. A tensor of positions, or a categorical, puts its own dimensions in place of "
     "that one.",
     MATRIX ":at{row = 2, col = tensor({3, 1}, 'pick')}"},
    {"slice", l_slice, "x:slice{dim = {from, to}}",
     "The part between two positions or labels, both included.", MATRIX ":slice{col = {2, 3}}"},
    {"shift", l_shift, "x:shift(dim, by, fill)",
     "Moves the values `by` places towards the end, and puts `fill` (0) in the places left empty.",
     MATRIX ":shift('col', 1, 0)"},
    {"roll", l_roll, "x:roll(dim, by)",
     "The same as shift, but what passes one end comes back in at the other.",
     MATRIX ":roll('col', 1)"},
    {"rename", l_rename, "x:rename{dim = name}", "The same values under other names.",
     MATRIX ":rename{col = 'j'}"},
    {"label", l_label, "x:label{dim = labels}",
     "The same values with a label for each position, or with `false` none.",
     MATRIX ":label{row = {'low', 'high'}}"},
};

void wf_lua_open_indexing(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
}
