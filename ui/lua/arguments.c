/* Reading a binding's arguments, and saying what is wrong with them. */
#include <stdlib.h>

#include "ui/lua/internal.h"
#include "ui/lua/labels.h"

/* Errors */

wf_phrase wf_lua_position(lua_State *L)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(L, level, &frame); level++) {
        if (lua_getinfo(L, "Sl", &frame) && frame.currentline > 0)
            return wf_format("%s:%d", frame.short_src, frame.currentline);
    }
    return (wf_phrase){""};
}

void wf_lua_raise(lua_State *L, const wf_error *err)
{
    if (err->status == WF_INTERRUPTED)
        wf_lua_context_of(L)->interruption = *err;
    const wf_phrase position = wf_lua_position(L);
    luaL_checkstack(L, 3, "raising an error");
    lua_pushfstring(L, "%s%s%s", position.text, position.text[0] ? ": " : "", err->message);
    lua_error(L);
    abort(); /* lua_error is not declared as never returning. */
}

void wf_lua_fail(lua_State *L, const char *format, ...)
{
    wf_error err = {0};
    va_list args;
    va_start(args, format);
    wf_error_vset(&err, WF_FAILED, format, args);
    va_end(args);
    wf_lua_raise(L, &err);
}

static wf_phrase with_article(const char *noun)
{
    return wf_format("%s %s", strchr("aeiou", noun[0]) ? "an" : "a", noun);
}

wf_phrase wf_lua_kind_of(lua_State *L, int index)
{
    if (lua_isnoneornil(L, index))
        return wf_format("%s", lua_isnone(L, index) ? "nothing" : "nil");
    if (lua_type(L, index) == LUA_TNUMBER)
        return wf_format_real(lua_tonumber(L, index));
    if (lua_type(L, index) == LUA_TSTRING && lua_rawlen(L, index) <= 40)
        return wf_format("the string \"%s\"", lua_tostring(L, index));
    const wf_lua_type *type = wf_lua_type_of(L, index);
    return with_article(type ? type->name : luaL_typename(L, index));
}

static _Noreturn void raise_in_call(lua_State *L, wf_error *err)
{
    const wf_lua_function *row = wf_lua_row(L);
    if (row)
        wf_error_prefix(err, "%s", row->signature);
    wf_lua_raise(L, err);
}

static bool is_method(const wf_lua_function *row)
{
    return row && row->signature[strcspn(row->signature, ":({ ")] == ':';
}

void wf_lua_expected(lua_State *L, int index, const char *what)
{
    wf_error err = {0};
    wf_error_set(&err, WF_FAILED, "expected %s, got %s", what, wf_lua_kind_of(L, index).text);
    if (index == 1 && is_method(wf_lua_row(L)))
        wf_error_append(&err, "; call a method with ':', not '.'");
    raise_in_call(L, &err);
}

/* Single arguments */

void wf_lua_check_at_most(lua_State *L, int count)
{
    for (int i = count + 1; i <= lua_gettop(L); i++) {
        if (!lua_isnil(L, i))
            wf_lua_expected(L, i, "no more arguments");
    }
}

void *wf_lua_check(lua_State *L, int index, const wf_lua_type *type)
{
    void *object = wf_lua_test(L, index, type);
    if (!object)
        wf_lua_expected(L, index, with_article(type->name).text);
    return object;
}

static bool is_plain_string(lua_State *L, int index)
{
    return lua_type(L, index) == LUA_TSTRING &&
           strlen(lua_tostring(L, index)) == lua_rawlen(L, index);
}

static bool to_integer(lua_State *L, int index, int64_t *value)
{
    int is_whole = 0;
    if (lua_type(L, index) == LUA_TNUMBER)
        *value = lua_tointegerx(L, index, &is_whole);
    return is_whole;
}

const char *wf_lua_check_string(lua_State *L, int index)
{
    if (!is_plain_string(L, index))
        wf_lua_expected(L, index,
                        lua_type(L, index) == LUA_TSTRING ? "a string with no zero byte"
                                                          : "a string");
    return lua_tostring(L, index);
}

const char *wf_lua_check_name(lua_State *L, int index)
{
    if (!is_plain_string(L, index) || lua_rawlen(L, index) == 0)
        wf_lua_expected(L, index, "a name");
    wf_error err = {0};
    const char *name = wf_intern(lua_tostring(L, index), &err);
    if (!name)
        wf_lua_raise(L, &err);
    return name;
}

int64_t wf_lua_check_integer(lua_State *L, int index)
{
    int64_t value = 0;
    if (!to_integer(L, index, &value))
        wf_lua_expected(L, index, "a whole number");
    return value;
}

double wf_lua_check_real(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        return lua_tonumber(L, index);
    if (!wf_lua_is_operand(L, index))
        wf_lua_expected(L, index, "a number");
    const wf_tensor *t = wf_lua_check_tensor(L, index);
    if (wf_tensor_shape(t)->rank > 0)
        wf_lua_fail(L, "expected one number, got a tensor over %s; reduce it, as with :mean()",
                    wf_shape_text(wf_tensor_shape(t)).text);
    return wf_tensor_get(t, 0);
}

/* Names and shapes */

static void add_name(lua_State *L, wf_names *names, int index)
{
    const char *name = wf_lua_check_name(L, index);
    if (wf_names_has(names, name))
        wf_lua_fail(L, "the dimension '%s' is named twice", name);
    if (names->count == WF_MAX_RANK)
        wf_lua_fail(L, "a tensor has at most %d dimensions", WF_MAX_RANK);
    names->names[names->count++] = name;
}

wf_names wf_lua_check_names(lua_State *L, int first)
{
    wf_names names = {0};
    if (first == lua_gettop(L) && lua_istable(L, first)) {
        if (lua_rawlen(L, first) == 0)
            wf_lua_expected(L, first, "names, or a list of them");
        for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, first); i++) {
            lua_rawgeti(L, first, i);
            add_name(L, &names, -1);
            lua_pop(L, 1);
        }
        return names;
    }
    for (int i = first; i <= lua_gettop(L); i++)
        add_name(L, &names, i);
    return names;
}

bool wf_lua_is_list(lua_State *L, int index)
{
    if (!lua_istable(L, index))
        return false;
    index = lua_absindex(L, index);
    const lua_Integer length = (lua_Integer)lua_rawlen(L, index);
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, index); count++) {
        lua_pop(L, 1);
        if (!lua_isinteger(L, -1) || lua_tointeger(L, -1) < 1 || lua_tointeger(L, -1) > length) {
            lua_pop(L, 1);
            return false;
        }
    }
    return count == length;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int wf_lua_push_keys(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    if (!lua_istable(L, index))
        wf_lua_expected(L, index, "a table");
    luaL_checkstack(L, 5, "reading a table");
    int count = 0;
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, index);) {
        lua_pop(L, 1);
        if (!is_plain_string(L, -1))
            wf_lua_expected(L, -1, "a name as each key, as in {name = value}");
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, ++count);
    }
    /* The unsorted list keeps the strings alive. */
    const char **keys = lua_newuserdatauv(L, (size_t)count * sizeof *keys, 0);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, -2, i + 1);
        keys[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    qsort(keys, (size_t)count, sizeof *keys, compare_strings);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, keys[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_replace(L, -3);
    lua_pop(L, 1);
    return count;
}

wf_shape wf_lua_check_shape(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    if (!lua_istable(L, index))
        wf_lua_expected(L, index, "sizes by name, such as {row = 3}");
    wf_shape shape = {0};
    if (wf_lua_test_labelled_dim(L, index, shape.dims))
        return (wf_shape){1, {shape.dims[0]}};
    wf_error err = {0};
    const int count = wf_lua_push_keys(L, index);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        wf_dim dim = {.name = wf_lua_check_name(L, -1)};
        lua_rawget(L, index);
        dim.labels = lua_istable(L, -1) ? wf_lua_check_labels(L, -1) : NULL;
        if (dim.labels)
            dim.size = wf_labels_count(dim.labels);
        else if (!to_integer(L, -1, &dim.size))
            wf_lua_expected(L, -1, wf_format("a whole number as the size of '%s'", dim.name).text);
        lua_pop(L, 1);
        if (!wf_shape_append(&shape, dim, &err))
            wf_lua_raise(L, &err);
    }
    lua_pop(L, 1);
    if (!wf_shape_check(&shape, &err))
        wf_lua_raise(L, &err);
    return shape;
}

wf_dim wf_lua_check_new_dim(lua_State *L, int index)
{
    const wf_shape shape = wf_lua_check_shape(L, index);
    if (shape.rank != 1)
        wf_lua_expected(L, index, "one dimension and its size, as in {i = 5}");
    return shape.dims[0];
}

/* Options */

static void check_option_names(lua_State *L, int table, const wf_lua_option *options, int count)
{
    const int key_count = wf_lua_push_keys(L, table);
    for (int key = 1; key <= key_count; key++) {
        lua_rawgeti(L, -1, key);
        wf_suggestion suggestion = {.unknown = lua_tostring(L, -1)};
        bool known = false;
        for (int i = 0; i < count && !known; i++) {
            known = wf_same(options[i].name, suggestion.unknown);
            wf_suggestion_offer(&suggestion, options[i].name);
        }
        if (!known) {
            wf_error err = {0};
            wf_suggestion_fail(&suggestion, "option", &err);
            raise_in_call(L, &err);
        }
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static bool is_at_least(lua_State *L, int64_t low, int64_t *value)
{
    return to_integer(L, -1, value) && *value >= low;
}

/* 4.0, as a division gives it, is spelled "4". */
static bool store_text(lua_State *L, const char **text)
{
    int64_t whole = 0;
    if (lua_type(L, -1) != LUA_TNUMBER && !is_plain_string(L, -1))
        return false;
    if (lua_type(L, -1) == LUA_TNUMBER && to_integer(L, -1, &whole)) {
        lua_pop(L, 1);
        lua_pushinteger(L, whole);
    }
    *text = lua_tostring(L, -1);
    return true;
}

/* Stores the value on top of the stack. Returns what it should have been, or NULL if it fits. */
static const char *store_option(lua_State *L, const wf_lua_option *option)
{
    switch (option->kind) {
    case WF_LUA_BOOLEAN:
        *(bool *)option->value = lua_toboolean(L, -1);
        return lua_isboolean(L, -1) ? NULL : "true or false";
    case WF_LUA_INTEGER:
        return to_integer(L, -1, option->value) ? NULL : "a whole number";
    case WF_LUA_WHOLE:
        return is_at_least(L, 0, option->value) ? NULL : "a whole number from 0";
    case WF_LUA_POSITIVE:
        return is_at_least(L, 1, option->value) ? NULL : "a whole number from 1";
    case WF_LUA_REAL:
        if (!wf_lua_is_operand(L, -1))
            return "a number";
        *(double *)option->value = wf_lua_check_real(L, -1);
        return NULL;
    case WF_LUA_STRING:
        if (!is_plain_string(L, -1))
            return "a string";
        *(const char **)option->value = lua_tostring(L, -1);
        return NULL;
    case WF_LUA_TEXT:
        return store_text(L, option->value) ? NULL : "a string or a number";
    case WF_LUA_ANY:
        *(int *)option->value = lua_gettop(L);
    }
    return NULL;
}

void wf_lua_read_options(lua_State *L, int index, const wf_lua_option *options, int count)
{
    index = lua_absindex(L, index);
    wf_lua_check_at_most(L, index);
    if (lua_isnoneornil(L, index))
        return;
    if (!lua_istable(L, index))
        wf_lua_expected(L, index, "a table of options");
    check_option_names(L, index, options, count);
    luaL_checkstack(L, count + 1, "reading options");
    for (const wf_lua_option *option = options; option < options + count; option++) {
        lua_pushstring(L, option->name);
        const bool given = lua_rawget(L, index) != LUA_TNIL;
        const char *expected = given ? store_option(L, option) : NULL;
        if (expected)
            wf_lua_expected(L, -1, wf_format("%s for '%s'", expected, option->name).text);
        if (option->given)
            *option->given = given;
        if (!given || (option->kind != WF_LUA_ANY && option->kind != WF_LUA_TEXT))
            lua_pop(L, 1);
    }
}
