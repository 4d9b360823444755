/* Lua's own libraries, changed so that no script can corrupt the process. Lua does not verify
 * compiled chunks, and most of `debug` reaches behind the bindings. This is not a sandbox: `io` and
 * `os` are there. */
#include <lualib.h>

#include "src/data/encoding.h"
#include "ui/lua/assets.h"
#include "ui/lua/internal.h"

/* load and loadfile. The upvalues are Lua's function and the position of its `mode`. */
static int load_text(lua_State *L)
{
    const int mode = (int)lua_tointeger(L, lua_upvalueindex(2));
    if (lua_gettop(L) < mode)
        lua_settop(L, mode);
    lua_pushliteral(L, "t");
    lua_replace(L, mode);
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int load_or_raise(lua_State *L, const char *name, const char *code)
{
    bool is_expression = false;
    const wf_lua_chunk chunk = {.name = name, .code = code};
    return wf_lua_load(L, &chunk, &is_expression) ? 1 : lua_error(L);
}

/* The file is part of what was typed to make a run. */
static int load_recorded(lua_State *L, const char *path)
{
    wf_text *code = wf_lua_hold_text(L);
    wf_error err = {0};
    if (!wf_text_file_read(path, code, &err))
        wf_lua_raise(L, &err);
    wf_session_add_source(wf_lua_session(L), wf_text_string(code));
    return load_or_raise(L, path, wf_text_string(code));
}

static int do_file(lua_State *L)
{
    load_recorded(L, wf_lua_check_string(L, 1));
    const int below = lua_gettop(L) - 1;
    lua_call(L, 0, LUA_MULTRET);
    return lua_gettop(L) - below;
}

/* How `require` finds "weft.tales". */
static int search_assets(lua_State *L)
{
    static const char prefix[] = "weft.";
    const char *name = wf_lua_check_string(L, 1);
    const bool is_ours = strncmp(name, prefix, strlen(prefix)) == 0;
    const char *code = is_ours ? wf_asset(name + strlen(prefix)) : NULL;
    return code ? load_or_raise(L, name, code) : 0;
}

/* How `require` finds a file. The upvalue is the table `package`. */
static int search_text(lua_State *L)
{
    lua_getfield(L, lua_upvalueindex(1), "searchpath");
    lua_pushvalue(L, 1);
    lua_getfield(L, lua_upvalueindex(1), "path");
    lua_call(L, 2, 2);
    if (!lua_isstring(L, -2))
        return 1; /* the places tried */
    lua_pop(L, 1);
    const int path = lua_gettop(L);
    load_recorded(L, lua_tostring(L, path));
    lua_pushvalue(L, path);
    return 2;
}

static void force_text_mode(lua_State *L, const char *name, int mode_position)
{
    lua_getglobal(L, name);
    lua_pushinteger(L, mode_position);
    lua_pushcclosure(L, load_text, 2);
    lua_setglobal(L, name);
}

static void remove_function(lua_State *L, const char *library, const char *name)
{
    lua_getglobal(L, library);
    lua_pushnil(L);
    lua_setfield(L, -2, name);
    lua_pop(L, 1);
}

/* Keeps the searcher of package.preload, and replaces those of Lua files and C libraries. */
static void replace_searchers(lua_State *L)
{
    lua_getglobal(L, "package");
    lua_createtable(L, 3, 0);
    lua_getfield(L, -2, "searchers");
    lua_rawgeti(L, -1, 1);
    lua_rawseti(L, -3, 1);
    lua_pop(L, 1);
    lua_pushcfunction(L, search_assets);
    lua_rawseti(L, -2, 2);
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, search_text, 1);
    lua_rawseti(L, -2, 3);
    lua_setfield(L, -2, "searchers");
    lua_pop(L, 1);
}

static int open_traceback_only(lua_State *L)
{
    luaopen_debug(L);
    lua_createtable(L, 0, 1);
    lua_getfield(L, -2, "traceback");
    lua_setfield(L, -2, "traceback");
    return 1;
}

void wf_lua_open_library(lua_State *L)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},          {LUA_LOADLIBNAME, luaopen_package},
        {LUA_COLIBNAME, luaopen_coroutine}, {LUA_TABLIBNAME, luaopen_table},
        {LUA_IOLIBNAME, luaopen_io},        {LUA_OSLIBNAME, luaopen_os},
        {LUA_STRLIBNAME, luaopen_string},   {LUA_MATHLIBNAME, luaopen_math},
        {LUA_UTF8LIBNAME, luaopen_utf8},    {LUA_DBLIBNAME, open_traceback_only},
    };
    for (int i = 0; i < WF_COUNT(libraries); i++) {
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
        lua_pop(L, 1);
    }
    force_text_mode(L, "load", 3);
    force_text_mode(L, "loadfile", 2);
    lua_register(L, "dofile", do_file);
    replace_searchers(L);
    remove_function(L, "package", "loadlib");
    remove_function(L, "os", "setlocale"); /* A decimal comma would reach the store. */
    wf_lua_watch_coroutines(L);
}
