/* Between JSON and Lua's values. */
#include "src/data/encoding.h"
#include "ui/commands/output.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

enum { DEEPEST = 200 };

/* The key in the registry of json.null. */
static const char null_key;

static void describe_null(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    (void)object;
    wf_text_add(text, "json.null");
}

static const wf_lua_type null_type = {.name = "null", .describe = describe_null};

/* From JSON. Jansson's parser bounds the depth. */

static void push_object(lua_State *L, const json_t *object)
{
    const union {
        const json_t *constant;
        json_t *plain; /* Jansson's iterators change nothing, but take no const. */
    } same = {object};
    lua_createtable(L, 0, (int)json_object_size(object));
    for (void *at = json_object_iter(same.plain); at; at = json_object_iter_next(same.plain, at)) {
        wf_lua_push_json(L, json_object_iter_value(at));
        lua_setfield(L, -2, json_object_iter_key(at));
    }
}

static void push_array(lua_State *L, const json_t *array)
{
    lua_createtable(L, (int)json_array_size(array), 0);
    for (size_t i = 0; i < json_array_size(array); i++) {
        wf_lua_push_json(L, json_array_get(array, i));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void wf_lua_push_json(lua_State *L, const json_t *value)
{
    luaL_checkstack(L, 3, "reading JSON");
    if (json_is_object(value))
        push_object(L, value);
    else if (json_is_array(value))
        push_array(L, value);
    else if (json_is_string(value))
        lua_pushlstring(L, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        lua_pushinteger(L, json_integer_value(value));
    else if (json_is_real(value))
        lua_pushnumber(L, json_real_value(value));
    else if (json_is_boolean(value))
        lua_pushboolean(L, json_is_true(value));
    else
        lua_rawgetp(L, LUA_REGISTRYINDEX, &null_key);
}

/* To JSON. A value joins its parent before it is filled, so the held root owns all that is made. */

/* All of a plain value, and an empty container for a table. Returns a new reference, or NULL. */
static json_t *start_value(lua_State *L)
{
    if (wf_lua_test(L, -1, &wf_lua_tensor_type)) {
        wf_lua_push_lists(L, wf_lua_check_tensor(L, -1));
        lua_remove(L, -2);
    }
    if (lua_isnil(L, -1) || wf_lua_test(L, -1, &null_type))
        return json_null();
    switch (lua_type(L, -1)) {
    case LUA_TBOOLEAN:
        return json_boolean(lua_toboolean(L, -1));
    case LUA_TNUMBER:
        return lua_isinteger(L, -1) ? json_integer(lua_tointeger(L, -1))
                                    : wf_json_number(lua_tonumber(L, -1));
    case LUA_TSTRING:
        return wf_json_text(lua_tostring(L, -1), (int64_t)lua_rawlen(L, -1));
    case LUA_TTABLE:
        return wf_lua_is_list(L, -1) ? json_array() : json_object();
    default:
        wf_lua_fail(L, "JSON cannot hold %s", wf_lua_kind_of(L, -1).text);
    }
}

static void check_memory(lua_State *L, bool enough)
{
    if (!enough)
        wf_lua_fail(L, "there is not enough memory for the JSON");
}

static void fill_value(lua_State *L, json_t *value, int depth);

static void fill_array(lua_State *L, json_t *array, int depth)
{
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, -1); i++) {
        lua_rawgeti(L, -1, i);
        json_t *item = start_value(L);
        check_memory(L, json_array_append_new(array, item) == 0);
        fill_value(L, item, depth);
    }
}

static void fill_object(lua_State *L, json_t *object, int depth)
{
    const int count = wf_lua_push_keys(L, -1);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        const char *key = lua_tostring(L, -1); /* The list of keys keeps it alive. */
        lua_rawget(L, -3);
        json_t *member = start_value(L);
        check_memory(L, wf_json_put(object, key, member));
        fill_value(L, member, depth);
    }
    lua_pop(L, 1);
}

/* Adds the contents of the value on top of the stack, and pops it. */
static void fill_value(lua_State *L, json_t *value, int depth)
{
    if (depth > DEEPEST)
        wf_lua_fail(L, "the table contains itself, or is nested more than %d deep", DEEPEST);
    wf_lua_poll(L);
    luaL_checkstack(L, LUA_MINSTACK, "making JSON");
    if (json_is_array(value))
        fill_array(L, value, depth + 1);
    else if (json_is_object(value))
        fill_object(L, value, depth + 1);
    lua_pop(L, 1);
}

json_t *wf_lua_check_json(lua_State *L, int index)
{
    index = lua_absindex(L, index);
    if (lua_isnone(L, index))
        wf_lua_expected(L, index, "a value");
    json_t **root = wf_lua_hold_json(L);
    lua_pushvalue(L, index);
    *root = start_value(L);
    check_memory(L, *root);
    fill_value(L, *root, 0);
    return *root;
}

/* The functions */

static int push_parsed(lua_State *L, const char *name, const char *text, size_t length)
{
    json_t **document = wf_lua_hold_json(L);
    json_error_t error;
    *document = json_loadb(text, length, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!*document)
        wf_lua_fail(L, "%s is not JSON: at line %d, column %d, %s", name, error.line, error.column,
                    error.text);
    wf_lua_push_json(L, *document);
    return 1;
}

static int l_read(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    if (!wf_text_file_read(path, text, &err))
        wf_lua_raise(L, &err);
    return push_parsed(L, wf_format("'%s'", path).text, wf_text_string(text), (size_t)text->length);
}

static int l_decode(lua_State *L)
{
    const char *text = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    return push_parsed(L, "the text", text, strlen(text));
}

/* Fifteen digits show 0.1 as it was typed, but only seventeen hold every number. */
static void add_exact(wf_text *text, json_t *value, size_t flags)
{
    wf_text_add_json(text, json_incref(value), flags | JSON_REAL_PRECISION(15));
    json_t *back = json_loads(wf_text_string(text), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    if (!json_equal(back, value)) {
        wf_text_clear(text);
        wf_text_add_json(text, json_incref(value), flags);
    }
    json_decref(back);
}

static int l_encode(lua_State *L)
{
    int64_t indent = 0;
    wf_lua_read_options(L, 2, &(wf_lua_option){"indent", WF_LUA_INTEGER, &indent}, 1);
    if (indent < 0 || indent > JSON_MAX_INDENT)
        wf_lua_fail(L, "json.encode: 'indent' must be from 0 to %d", JSON_MAX_INDENT);
    json_t *value = wf_lua_check_json(L, 1);
    wf_text *text = wf_lua_hold_text(L);
    add_exact(text, value, indent ? JSON_INDENT((size_t)indent) : JSON_COMPACT);
    wf_lua_push_text(L, text);
    return 1;
}

static const wf_lua_function functions[] = {
    {"json.read", l_read, "json.read(path)", "The value in a JSON file. Null becomes json.null.",
     "local file = io.open('sizes.json', 'w')\nfile:write('{\"rows\": [2, 3]}'):close()\n"
     "return json.read('sizes.json').rows"},
    {"json.decode", l_decode, "json.decode(text)", "The value that a JSON text spells.",
     "json.decode('{\"rows\": [2, 3]}')"},
    {"json.encode", l_encode, "json.encode(value, {indent})",
     "A value as JSON, with sorted keys and exact numbers. Tensors become nested lists.",
     "json.encode({x = tensor({1, 2}, 'i'), done = true})"},
};

void wf_lua_open_json(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    lua_getglobal(L, "json");
    wf_lua_new(L, &null_type);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &null_key);
    lua_setfield(L, -2, "null");
    lua_pop(L, 1);
}
