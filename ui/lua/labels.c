/* Labelled dimensions and categorical tensors. */
#include "ui/lua/labels.h"

#include "src/base/memory.h"
#include "src/data/categorical.h"
#include "src/graph/build.h"
#include "ui/commands/wrap.h"
#include "ui/lua/modules.h"

static const char dimension_key[] = "__dimension";

const wf_labels *wf_lua_check_labels(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    const size_t count = wf_lua_is_list(L, index) ? lua_rawlen(L, index) : 0;
    if (count == 0)
        wf_lua_expected(L, index, "a list of labels");
    const char **texts = lua_newuserdatauv(L, count * sizeof *texts, 0);
    lua_newtable(L); /* It keeps the texts of numbers alive. */
    for (size_t i = 0; i < count; i++) {
        if (lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TNUMBER) {
            lua_pushstring(L, wf_format_real(lua_tonumber(L, -1)).text);
            lua_replace(L, -2);
        }
        texts[i] = wf_lua_check_string(L, -1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    wf_error err = {0};
    const wf_labels *labels = wf_labels_intern(texts, (int64_t)count, &err);
    if (!labels)
        wf_lua_raise(L, &err);
    lua_pop(L, 2);
    return labels;
}

bool wf_lua_test_labelled_dim(lua_State *L, int index, wf_dim *dim)
{
    if (!lua_istable(L, index) || luaL_getmetafield(L, index, dimension_key) == LUA_TNIL)
        return false;
    dim->name = wf_lua_check_name(L, -1);
    lua_pop(L, 1);
    dim->labels = wf_lua_check_labels(L, index);
    dim->size = wf_labels_count(dim->labels);
    return true;
}

static int describe_labels(lua_State *L)
{
    enum { LISTED = 100 };
    wf_dim dim;
    if (!wf_lua_test_labelled_dim(L, 1, &dim))
        wf_lua_expected(L, 1, "a list of labels");
    wf_text *words = wf_lua_hold_text(L);
    for (int64_t i = 0; i < wf_min_i64(dim.size, LISTED + 1); i++)
        wf_text_add(words, "%s%s", i ? ", " : "",
                    i < LISTED ? wf_position_text(&dim, i).text : "...");
    wf_text *text = wf_lua_hold_text(L);
    wf_text_add(text, "labels %s", wf_shape_text(&(wf_shape){1, {dim}}).text);
    wf_text_add_wrapped(text, wf_text_string(words));
    wf_lua_push_text(L, text);
    return 1;
}

static int push_labels(lua_State *L, const wf_dim *dim)
{
    lua_createtable(L, (int)dim->size, 0);
    for (int64_t i = 0; i < dim->size; i++) {
        lua_pushstring(L, wf_labels_at(dim->labels, i));
        lua_rawseti(L, -2, i + 1);
    }
    lua_createtable(L, 0, 2);
    lua_pushstring(L, dim->name);
    lua_setfield(L, -2, dimension_key);
    lua_pushcfunction(L, describe_labels);
    lua_setfield(L, -2, "__tostring");
    lua_setmetatable(L, -2);
    return 1;
}

void wf_lua_resolve_levels(lua_State *L, int index, const wf_dim *dim)
{
    const bool is_traced = wf_lua_is_traced(L, index);
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    if (is_traced) /* The position of each level is looked up when the model runs. */
        wf_lua_push_made(L, held, wf_categorical_levels(wf_lua_levels_of(L, index), &err), &err);
    else
        lua_pushvalue(L, index);
    const wf_tensor *categorical = wf_lua_check_tensor(L, -1);
    held = wf_lua_hold_tensor(L);
    wf_lua_push_made(L, held, wf_categorical_positions(categorical, dim, &err), &err);
    if (is_traced) {
        wf_graph *g = wf_lua_graph(L);
        wf_value *ids = wf_lua_check_value(L, g, index);
        const wf_dim *levels = wf_lua_levels_of(L, index);
        if (wf_dim_labels(dim) && dim->labels != levels->labels)
            ids = wf_gather(g, wf_lua_check_value(L, g, -1), ids, levels->name);
        wf_lua_push_value(L, ids);
    }
    lua_replace(L, index);
}

int wf_lua_push_made(lua_State *L, wf_tensor **held, wf_tensor *made, const wf_error *err)
{
    *held = made;
    if (!made)
        wf_lua_raise(L, err);
    wf_lua_push_tensor(L, made);
    return 1;
}

static const wf_dim *check_levels(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const wf_dim *levels = wf_lua_levels_of(L, 1);
    if (!levels)
        wf_lua_fail(L, "this tensor holds numbers, and has no levels; give it some with "
                       "x:categorical(name), or with the option `categorical` of data.table");
    return levels;
}

static int l_levels(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    return push_labels(L, check_levels(L));
}

static int push_traced_indicator(lua_State *L, const wf_dim *levels, const char *label)
{
    wf_error err = {0};
    const int64_t level = wf_dim_require_label(levels, label, &err);
    if (level < 0)
        wf_lua_raise(L, &err);
    wf_graph *g = wf_lua_begin_op(L);
    return wf_lua_end_op(L, g, wf_eq(g, wf_lua_check_value(L, g, 1), wf_scalar(g, (double)level)));
}

static int l_is(lua_State *L)
{
    const wf_dim *levels = check_levels(L);
    const char *label = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    if (wf_lua_is_traced(L, 1))
        return push_traced_indicator(L, levels, label);
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    return wf_lua_push_made(L, held, wf_categorical_is(wf_lua_check_tensor(L, 1), label, &err),
                            &err);
}

static int l_categorical(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    wf_lua_check_at_most(L, 3);
    wf_dim levels = {.name = wf_lua_check_name(L, 2)};
    if (!lua_isnoneornil(L, 3))
        levels.labels = wf_lua_check_labels(L, 3);
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    return wf_lua_push_made(L, held, wf_categorical_of(wf_lua_check_tensor(L, 1), levels, &err),
                            &err);
}

static int l_labels(lua_State *L)
{
    wf_lua_check(L, 1, &wf_lua_tensor_type);
    const wf_shape *shape = wf_lua_check_operand(L, 1, NULL);
    const char *name = wf_lua_check_name(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_lua_check_dim(L, shape, name);
    const wf_dim *dim = &shape->dims[wf_shape_find(shape, name)];
    if (wf_dim_labels(dim))
        return push_labels(L, dim);
    lua_pushnil(L);
    return 1;
}

#define YEARS "tensor({2021, 2019, 2021}, 'row'):categorical('year')"

static const wf_lua_function methods[] = {
    {"levels", l_levels, "x:levels()",
     "The list of a categorical's labels. d:over(x:levels()) makes a labelled dimension of it, "
     "which has the column's name.",
     "dist.normal(0, 1):over(" YEARS ":levels()):sample()"},
    {"is", l_is, "x:is(label)", "1 where a categorical has this label, and 0 elsewhere.",
     YEARS ":is('2021')"},
    {"categorical", l_categorical, "x:categorical(name, levels)",
     "A categorical with a level for each distinct value, in order, or else with the listed "
     "levels. `name` is that of the dimension that they make.",
     YEARS},
    {"labels", l_labels, "x:labels(dim)", "The list of a dimension's labels, or nil.",
     "tensor({3, 5}, 'sex'):label{sex = {'f', 'm'}}:labels('sex')"},
};

void wf_lua_open_labels(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_tensor_type, methods, WF_COUNT(methods));
}
