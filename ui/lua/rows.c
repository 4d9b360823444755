/* Turning rows into Lua functions, and types into metatables. */
#include <stdalign.h>

#include "ui/lua/internal.h"

/* Their addresses are keys that no script can make. */
static const char methods_key, type_key, held_key;

wf_session *wf_lua_session(lua_State *L)
{
    return wf_lua_context_of(L)->session;
}

/* Functions */

static int call_row(lua_State *L)
{
    const wf_lua_function *row = lua_touserdata(L, lua_upvalueindex(1));
    luaL_checkstack(L, 4 * LUA_MINSTACK, "in a call");
    return row->call(L);
}

const wf_lua_function *wf_lua_row_of(lua_State *L, int index)
{
    if (lua_tocfunction(L, index) != call_row)
        return NULL;
    lua_getupvalue(L, index, 1);
    const wf_lua_function *row = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return row;
}

const wf_lua_function *wf_lua_row(lua_State *L)
{
    lua_Debug frame;
    if (!lua_checkstack(L, 2) || !lua_getstack(L, 0, &frame) || !lua_getinfo(L, "f", &frame))
        return NULL;
    const wf_lua_function *row = wf_lua_row_of(L, -1);
    lua_pop(L, 1);
    return row;
}

const wf_lua_function *wf_lua_row_at(lua_State *L, int index, const wf_lua_type **type)
{
    const wf_lua_context *context = wf_lua_context_of(L);
    if (index >= context->entry_count)
        return NULL;
    *type = context->entries[index].type;
    return context->entries[index].row;
}

static void push_pointer(lua_State *L, const void *pointer)
{
    const union {
        const void *constant;
        void *plain;
    } same = {pointer};
    lua_pushlightuserdata(L, same.plain);
}

static void push_row(lua_State *L, const wf_lua_type *type, const wf_lua_function *row)
{
    wf_lua_context *context = wf_lua_context_of(L);
    wf_error err = {0};
    if (!wf_reserve(&context->entries, &context->entry_capacity, context->entry_count + 1,
                    sizeof *context->entries, &err))
        wf_lua_raise(L, &err);
    context->entries[context->entry_count++] = (wf_lua_entry){row, type};
    push_pointer(L, row);
    lua_pushcclosure(L, call_row, 1);
}

/* Offers the string keys of a table, in order, so that the message is the same each time. */
static void offer_keys(lua_State *L, int table, wf_suggestion *suggestion)
{
    const int count = wf_lua_push_keys(L, table);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        wf_suggestion_offer(suggestion, lua_tostring(L, -1));
        lua_pop(L, 1);
    }
}

/* The __index of a table such as `json`. Its upvalue names what it holds. */
static int refuse_member(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    wf_error err = {0};
    wf_suggestion suggestion = {.unknown = lua_tostring(L, 2)};
    offer_keys(L, 1, &suggestion);
    wf_suggestion_fail(&suggestion, lua_tostring(L, lua_upvalueindex(1)), &err);
    wf_lua_raise(L, &err);
}

static void push_namespace(lua_State *L, const char *name)
{
    if (lua_getglobal(L, name) == LUA_TTABLE)
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_createtable(L, 0, 2);
    lua_pushfstring(L, "%s function", name);
    lua_pushcclosure(L, refuse_member, 1);
    lua_setfield(L, -2, "__index");
    lua_pushboolean(L, false);
    lua_setfield(L, -2, "__metatable");
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_setglobal(L, name);
}

void wf_lua_add_functions(lua_State *L, const wf_lua_function *rows, int count)
{
    for (int i = 0; i < count; i++) {
        const char *name = rows[i].name;
        const char *dot = strchr(name, '.');
        if (dot)
            push_namespace(L, wf_format("%.*s", (int)(dot - name), name).text);
        else
            lua_pushglobaltable(L);
        push_row(L, NULL, &rows[i]);
        lua_setfield(L, -2, dot ? dot + 1 : name);
        lua_pop(L, 1);
    }
}

/* Types. Their metamethods have two upvalues: the type, and its table of methods. */

static const wf_lua_type *own_type(lua_State *L)
{
    return lua_touserdata(L, lua_upvalueindex(1));
}

static int collect_object(lua_State *L)
{
    own_type(L)->release(lua_touserdata(L, 1));
    /* Another finaliser can bring it back, but no longer as one of ours. */
    lua_pushnil(L);
    lua_setmetatable(L, 1);
    return 0;
}

static int describe_object(lua_State *L)
{
    wf_text *text = wf_lua_hold_text(L);
    own_type(L)->describe(L, lua_touserdata(L, 1), text);
    wf_lua_push_text(L, text);
    return 1;
}

static int index_object(lua_State *L)
{
    const wf_lua_type *type = own_type(L);
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(2)) != LUA_TNIL)
        return 1;
    lua_settop(L, 2);
    if (type->get && type->get(L) > 0)
        return 1;
    if (lua_type(L, 2) != LUA_TSTRING)
        wf_lua_fail(L, "%s cannot be indexed with %s", wf_lua_kind_of(L, 1).text,
                    wf_lua_kind_of(L, 2).text);
    wf_error err = {0};
    wf_suggestion suggestion = {.unknown = lua_tostring(L, 2)};
    offer_keys(L, lua_upvalueindex(2), &suggestion);
    wf_suggestion_fail(&suggestion, wf_format("%s method", type->name).text, &err);
    wf_lua_raise(L, &err);
}

static int assign_object(lua_State *L)
{
    if (!own_type(L)->set)
        wf_lua_fail(L, "%s cannot be changed by assignment", wf_lua_kind_of(L, 1).text);
    return own_type(L)->set(L);
}

static void push_metatable(lua_State *L, const wf_lua_type *type)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, type) == LUA_TTABLE)
        return;
    lua_pop(L, 1);
    lua_newtable(L);
    const int metatable = lua_gettop(L);
    lua_pushstring(L, type->name);
    lua_setfield(L, metatable, "__name");
    lua_pushstring(L, type->name);
    lua_setfield(L, metatable, "__metatable");
    push_pointer(L, type);
    lua_rawsetp(L, metatable, &type_key);

    push_pointer(L, type);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, metatable, &methods_key);
    const luaL_Reg metamethods[] = {
        {"__index", index_object},
        {"__newindex", assign_object},
        {"__tostring", describe_object},
        {type->release ? "__gc" : NULL, collect_object},
        {NULL, NULL},
    };
    luaL_setfuncs(L, metamethods, 2);
    lua_pushvalue(L, metatable);
    lua_rawsetp(L, LUA_REGISTRYINDEX, type);
}

void wf_lua_add_methods(lua_State *L, const wf_lua_type *type, const wf_lua_function *rows,
                        int count)
{
    push_metatable(L, type);
    lua_rawgetp(L, -1, &methods_key);
    for (int i = 0; i < count; i++) {
        push_row(L, type, &rows[i]);
        lua_setfield(L, strncmp(rows[i].name, "__", 2) == 0 ? -3 : -2, rows[i].name);
    }
    lua_pop(L, 2);
}

/* Objects */

void *wf_lua_new(lua_State *L, const wf_lua_type *type)
{
    luaL_checkstack(L, 8, "making an object");
    void *object = memset(lua_newuserdatauv(L, type->size, 1), 0, type->size);
    push_metatable(L, type);
    lua_setmetatable(L, -2);
    return object;
}

const wf_lua_type *wf_lua_type_of(lua_State *L, int index)
{
    luaL_checkstack(L, 2, "reading an object");
    if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index))
        return NULL;
    lua_rawgetp(L, -1, &type_key);
    const wf_lua_type *type = lua_touserdata(L, -1);
    lua_pop(L, 2);
    return type;
}

void *wf_lua_test(lua_State *L, int index, const wf_lua_type *type)
{
    return wf_lua_type_of(L, index) == type ? lua_touserdata(L, index) : NULL;
}

void wf_lua_charge(lua_State *L, int64_t bytes)
{
    /* A step of 0 would be a step of the collector's own choosing, so round up. */
    const int64_t kilobytes = wf_min_i64(bytes / 1024 + 1, INT32_MAX);
    if (lua_gc(L, LUA_GCISRUNNING) == 1)
        lua_gc(L, LUA_GCSTEP, (int)kilobytes);
}

/* Holding */

typedef struct {
    void (*release)(void *memory);
    alignas(double) char memory[];
} held;

/* Both __close and __gc, since an error in a coroutine closes nothing. */
static int release_held(lua_State *L)
{
    held *h = lua_touserdata(L, 1);
    if (h->release)
        h->release(h->memory);
    h->release = NULL;
    return 0;
}

void *wf_lua_hold(lua_State *L, size_t size, void (*release)(void *memory))
{
    luaL_checkstack(L, 4, "holding memory");
    held *h = lua_newuserdatauv(L, sizeof *h + size, 0);
    h->release = release;
    memset(h->memory, 0, size);
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &held_key) != LUA_TTABLE) {
        static const luaL_Reg metamethods[] = {
            {"__close", release_held}, {"__gc", release_held}, {NULL, NULL}};
        lua_pop(L, 1);
        luaL_newlib(L, metamethods);
        lua_pushboolean(L, false);
        lua_setfield(L, -2, "__metatable");
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &held_key);
    }
    lua_setmetatable(L, -2);
    lua_toclose(L, -1);
    return h->memory;
}

static void release_text(void *memory)
{
    wf_text_clear(memory);
}

static void release_bundle(void *memory)
{
    wf_bundle_clear(memory);
}

static void release_json(void *memory)
{
    json_decref(*(json_t **)memory);
}

static void release_tensor(void *memory)
{
    wf_tensor_unref(*(wf_tensor **)memory);
}

wf_text *wf_lua_hold_text(lua_State *L)
{
    return wf_lua_hold(L, sizeof(wf_text), release_text);
}

wf_bundle *wf_lua_hold_bundle(lua_State *L)
{
    return wf_lua_hold(L, sizeof(wf_bundle), release_bundle);
}

json_t **wf_lua_hold_json(lua_State *L)
{
    return wf_lua_hold(L, sizeof(json_t *), release_json);
}

wf_tensor **wf_lua_hold_tensor(lua_State *L)
{
    return wf_lua_hold(L, sizeof(wf_tensor *), release_tensor);
}
