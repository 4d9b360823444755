#include "ui/lua/state.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "ui/commands/output.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/tokens.h"

/* Keys in the registry: of the value that was last printed by wf_lua_show, and of a copy of the
 * globals as they were at the start. */
static const char shown_key, built_in_key;

const char *wf_lua_error_text(lua_State *L)
{
    return lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "an error without a message";
}

static int open_everything(lua_State *L)
{
    wf_lua_open_library(L);
    wf_lua_open_modules(L);
    lua_newtable(L);
    lua_setglobal(L, "arg");
    wf_lua_push_variables(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &built_in_key);
    return 0;
}

bool wf_lua_is_built_in(lua_State *L, const char *name, int index)
{
    index = lua_absindex(L, index);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &built_in_key);
    const bool same = lua_getfield(L, -1, name) != LUA_TNIL && lua_rawequal(L, -1, index);
    lua_pop(L, 2);
    return same;
}

bool wf_lua_protect(lua_State *L, lua_CFunction body, void *context, wf_error *err)
{
    const int top = lua_gettop(L);
    lua_pushcfunction(L, body);
    lua_pushlightuserdata(L, context);
    const bool ok = lua_pcall(L, 1, 0, 0) == LUA_OK || wf_fail(err, "%s", wf_lua_error_text(L));
    lua_settop(L, top);
    return ok;
}

lua_State *wf_lua_open(wf_session *session, wf_error *err)
{
    wf_lua_context *context = wf_alloc_array(1, sizeof *context, err);
    lua_State *L = context ? luaL_newstate() : NULL;
    if (!L) {
        free(context);
        wf_error_set(err, WF_FAILED, "there is not enough memory to start Lua");
        return NULL;
    }
    context->session = session;
    session->lua = L;
    *(wf_lua_context **)lua_getextraspace(L) = context;
    lua_pushcfunction(L, open_everything);
    if (lua_pcall(L, 0, 0, 0) != LUA_OK) {
        wf_error_set(err, WF_FAILED, "starting Lua: %s", wf_lua_error_text(L));
        wf_lua_close(L);
        return NULL;
    }
    return L;
}

void wf_lua_close(lua_State *L)
{
    if (!L)
        return;
    wf_lua_context *context = wf_lua_context_of(L);
    lua_close(L);
    context->session->lua = NULL;
    free(context->entries);
    wf_arena_clear(&context->arena);
    free(context);
}

/* Printing results */

void wf_lua_print_values(lua_State *L, int first, int last)
{
    wf_text *text = wf_lua_hold_text(L);
    for (int i = first; i <= last; i++) {
        const int64_t start = text->length;
        wf_lua_inspect(L, i, text);
        const char *added = wf_text_string(text) + start;
        if (!wf_ends_with(added, "\n"))
            wf_text_add(text, i == last || strchr(added, '\n') ? "\n" : "\t");
    }
    wf_error err = {0};
    if (!wf_print(text, &err))
        wf_lua_raise(L, &err);
    lua_pop(L, 1);
}

void wf_lua_mark_shown(lua_State *L)
{
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &shown_key);
}

void wf_lua_show(lua_State *L)
{
    wf_lua_print_values(L, lua_gettop(L), lua_gettop(L));
    wf_lua_mark_shown(L);
}

/* A file is what io.write returns, which nobody asked to see. */
static bool needs_no_echo(lua_State *L, int index)
{
    const bool any_shown = lua_rawgetp(L, LUA_REGISTRYINDEX, &shown_key) != LUA_TNIL;
    const bool shown = any_shown && lua_rawequal(L, -1, index);
    lua_pop(L, 1);
    return shown || luaL_testudata(L, index, LUA_FILEHANDLE);
}

/* After "name = ...", prints the value if its type asks for that. */
static void announce_assignment(lua_State *L, const char *code)
{
    wf_token name = wf_token_at(code);
    if (wf_token_is(name, "local"))
        name = wf_token_at(name.end);
    if (!wf_token_is(wf_token_at(name.end), "="))
        return;
    wf_lua_push_variable(L, wf_token_text(name).text);
    const wf_lua_type *type = wf_lua_type_of(L, -1);
    if (type && type->announced)
        wf_lua_show(L);
}

/* Running */

static void push_arguments(lua_State *L, const wf_lua_chunk *chunk)
{
    luaL_checkstack(L, chunk->argument_count + 2, "too many arguments");
    lua_createtable(L, chunk->argument_count, 1);
    lua_pushstring(L, chunk->name);
    lua_rawseti(L, -2, 0);
    for (int i = 0; i < chunk->argument_count; i++) {
        lua_pushstring(L, chunk->arguments[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setglobal(L, "arg");
    for (int i = 0; i < chunk->argument_count; i++)
        lua_pushstring(L, chunk->arguments[i]);
}

static int run_protected(lua_State *L)
{
    const wf_lua_chunk *chunk = *(const wf_lua_chunk **)lua_touserdata(L, 1);
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &shown_key);
    bool is_expression = false;
    if (!wf_lua_load(L, chunk, &is_expression))
        return lua_error(L);
    if (chunk->is_entry)
        wf_lua_load_in_scope(L, chunk, is_expression);
    const int first = lua_gettop(L);
    if (chunk->arguments)
        push_arguments(L, chunk);
    lua_call(L, chunk->argument_count, LUA_MULTRET);

    const int last = lua_gettop(L);
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    wf_lua_outcome *outcome = &wf_lua_context_of(L)->outcome;
    outcome->is_expression = is_expression;
    outcome->has_values = last >= first;
    outcome->printed = chunk->echo && (last > first || (last == first && !needs_no_echo(L, last)));
    if (chunk->is_entry && last >= first && !lua_isnil(L, first)) {
        lua_pushglobaltable(L);
        lua_pushliteral(L, "_");
        lua_pushvalue(L, first);
        lua_rawset(L, -3);
    }
    if (outcome->printed)
        wf_lua_print_values(L, first, last);
    if (chunk->is_entry && !is_expression && chunk->announces)
        announce_assignment(L, chunk->code);
    return 0;
}

wf_lua_outcome wf_lua_last_outcome(lua_State *L)
{
    return wf_lua_context_of(L)->outcome;
}

bool wf_lua_run_chunk(lua_State *L, const wf_lua_chunk *chunk, wf_error *err)
{
    wf_error *interruption = &wf_lua_context_of(L)->interruption;
    *interruption = (wf_error){0};
    wf_lua_context_of(L)->outcome = (wf_lua_outcome){0};
    const int top = lua_gettop(L);
    lua_pushcfunction(L, wf_lua_explain_error);
    lua_pushcfunction(L, run_protected);
    lua_pushlightuserdata(L, &chunk);

    wf_lua_arm_interrupt(L);
    const bool ran = !wf_interrupt_requested() && lua_pcall(L, 1, 0, top + 1) == LUA_OK;
    const bool interrupted = wf_lua_disarm_interrupt(L) || wf_interrupt_requested();
    fflush(stdout);

    if (interrupted && interruption->status == WF_INTERRUPTED)
        *err = *interruption;
    else if (interrupted)
        wf_error_set(err, WF_INTERRUPTED, "interrupted");
    else if (!ran)
        wf_error_set(err, WF_FAILED, "%s", wf_lua_error_text(L));
    lua_settop(L, top);
    return ran && !interrupted;
}
