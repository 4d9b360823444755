/* The prompt's locals. They outlive their entry and are still true locals: closures share them, and
 * a second `local x` is a new variable, just as if the entries were the lines of one file.
 *
 * Each lives on in a cell, a closure whose one upvalue it is. An entry that mentions the local `a`
 * and declares `b` is compiled as
 *
 *     local keep, a = ...; return function(...) ENTRY; keep("b", function() return b end) end
 *
 * and the function's upvalue `a` is then joined to that of its cell. */
#include "ui/lua/internal.h"
#include "ui/lua/tokens.h"

#define KEEP "weft_keep_"

/* Their addresses are keys in the registry, of tables by name. */
static const char cells_key, constants_key;

static int push_table(lua_State *L, const void *key)
{
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) != LUA_TTABLE) {
        lua_pop(L, 1);
        lua_newtable(L);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, key);
    }
    return lua_gettop(L);
}

static int push_entry(lua_State *L, const void *key, const char *name)
{
    const int type = lua_getfield(L, push_table(L, key), name);
    lua_remove(L, -2);
    return type;
}

static bool has_entry(lua_State *L, const void *key, const char *name)
{
    push_entry(L, key, name);
    const bool has = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return has;
}

int wf_lua_push_variable(lua_State *L, const char *name)
{
    luaL_checkstack(L, 4, "reading a variable");
    if (push_entry(L, &cells_key, name) == LUA_TFUNCTION) {
        lua_getupvalue(L, -1, 1);
    } else {
        lua_pop(L, 1);
        lua_pushglobaltable(L);
        lua_pushstring(L, name);
        lua_rawget(L, -2);
    }
    lua_remove(L, -2);
    return lua_type(L, -1);
}

int wf_lua_push_path(lua_State *L, const char *path)
{
    const char *end = strchrnul(path, '.');
    wf_lua_push_variable(L, wf_format("%.*s", (int)(end - path), path).text);
    while (*end) {
        const char *name = end + 1;
        end = strchrnul(name, '.');
        if (lua_istable(L, -1)) {
            lua_pushlstring(L, name, (size_t)(end - name));
            lua_rawget(L, -2);
        } else {
            lua_pushnil(L);
        }
        lua_remove(L, -2);
    }
    return lua_type(L, -1);
}

void wf_lua_push_variables(lua_State *L)
{
    luaL_checkstack(L, 6, "listing the variables");
    lua_newtable(L);
    const int all = lua_gettop(L);
    lua_pushglobaltable(L);
    push_table(L, &cells_key);
    for (int table = all + 1; table <= all + 2; table++) {
        for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
            if (lua_type(L, -2) != LUA_TSTRING)
                continue;
            wf_lua_push_variable(L, lua_tostring(L, -2));
            lua_setfield(L, all, lua_tostring(L, -3));
        }
    }
    lua_settop(L, all);
}

/* keep(name, cell, is_constant), and at the end of the entry keep(). */
static int keep(lua_State *L)
{
    if (lua_gettop(L) == 0) {
        wf_lua_context_of(L)->outcome.returned = false;
        return 0;
    }
    const char *name = luaL_checkstring(L, 1);
    lua_settop(L, 3);
    luaL_argcheck(L, !lua_iscfunction(L, 2) && lua_getupvalue(L, 2, 1), 2, "not a cell");
    push_table(L, &cells_key);
    lua_pushvalue(L, 2);
    lua_setfield(L, -2, name);
    push_table(L, &constants_key);
    lua_pushvalue(L, 3);
    lua_setfield(L, -2, name);
    return 0;
}

/* Rewriting */

typedef struct {
    wf_text *code;  /* as far as `copied` */
    wf_text *keeps; /* the calls that keep the locals declared so far */
    const char *copied;
} rewriting;

static void copy_up_to(rewriting *r, const char *end)
{
    wf_text_add_bytes(r->code, r->copied, end - r->copied);
    r->copied = end;
}

/* The compiler may fold a constant away, so a copy of it is kept. `_` is the last result. */
static void add_keep(rewriting *r, wf_token token, bool is_constant)
{
    const wf_phrase name = wf_token_text(token);
    if (wf_same(name.text, "_"))
        return;
    wf_text_add(r->keeps, " do");
    if (is_constant)
        wf_text_add(r->keeps, " local %s = %s", name.text, name.text);
    wf_text_add(r->keeps, " " KEEP "('%s', function() return %s end, %s) end", name.text, name.text,
                is_constant ? "true" : "false");
}

/* Reads the names after `local`. <close> becomes <const>, since the scope has no end. */
static void read_declaration(rewriting *r, wf_token t)
{
    do {
        wf_token name = wf_token_at(t.end);
        if (wf_token_is(name, "function")) {
            add_keep(r, wf_token_at(name.end), false);
            return;
        }
        t = wf_token_at(name.end);
        const bool is_constant = wf_token_is(t, "<");
        if (is_constant) {
            const wf_token attribute = wf_token_at(t.end);
            copy_up_to(r, attribute.start);
            wf_text_add(r->code, "const");
            r->copied = attribute.end;
            t = wf_token_at(wf_token_at(attribute.end).end);
        }
        add_keep(r, name, is_constant);
    } while (wf_token_is(t, ","));
}

/* Nothing may follow a `return`, so the locals are kept before it. */
static void add_statements(rewriting *r)
{
    int depth = 0;
    wf_token t = wf_token_at(r->copied);
    for (; t.kind != WF_TOKEN_END && (depth > 0 || !wf_token_is(t, "return"));
         t = wf_token_at(t.end)) {
        if (depth == 0 && wf_token_is(t, "local"))
            read_declaration(r, t);
        depth += wf_token_nesting(t);
    }
    const bool returns = t.kind != WF_TOKEN_END;
    copy_up_to(r, t.start);
    wf_text_add(r->code, "%s;%s %s", returns ? "" : "\n", wf_text_string(r->keeps),
                returns ? t.start : KEEP "()");
    r->code->failed |= r->keeps->failed;
}

static void declare_mentioned(lua_State *L, const char *code, wf_text *out)
{
    lua_newtable(L); /* of the names so far */
    wf_text_add(out, "local " KEEP);
    for (wf_token t = wf_token_at(code); t.kind != WF_TOKEN_END; t = wf_token_at(t.end)) {
        if (t.kind != WF_TOKEN_NAME)
            continue;
        const wf_phrase name = wf_token_text(t);
        if (lua_getfield(L, -1, name.text) == LUA_TNIL && has_entry(L, &cells_key, name.text))
            wf_text_add(out, ", %s%s", name.text,
                        has_entry(L, &constants_key, name.text) ? " <const>" : "");
        lua_pop(L, 1);
        lua_pushboolean(L, true);
        lua_setfield(L, -2, name.text);
    }
    wf_text_add(out, " = ...; ");
    lua_pop(L, 1);
}

static void join_cells(lua_State *L)
{
    const int function = lua_gettop(L);
    const char *name = NULL;
    for (int i = 1; (name = lua_getupvalue(L, function, i)); i++) {
        if (push_entry(L, &cells_key, name) == LUA_TFUNCTION)
            lua_upvaluejoin(L, function, i, -1, 1);
        lua_settop(L, function);
    }
}

void wf_lua_load_in_scope(lua_State *L, const wf_lua_chunk *chunk, bool is_expression)
{
    const int result = lua_gettop(L);
    rewriting r = {.code = wf_lua_hold_text(L), .copied = chunk->code};
    r.keeps = wf_lua_hold_text(L);
    declare_mentioned(L, chunk->code, r.code);
    wf_text_add(r.code, "return function(...) %s", strncmp(r.copied, "#!", 2) == 0 ? "--" : "");
    if (is_expression)
        wf_text_add(r.code, "return %s", chunk->code);
    else
        add_statements(&r);
    wf_text_add(r.code, "\nend");
    wf_lua_push_text(L, r.code);

    const wf_lua_chunk wrapped = {chunk->name, lua_tostring(L, -1), chunk->lines_before};
    bool unused = false;
    if (!wf_lua_load(L, &wrapped, &unused))
        lua_error(L);
    lua_pushcfunction(L, keep);
    lua_call(L, 1, 1);
    join_cells(L);
    lua_replace(L, result);
    lua_settop(L, result);
    wf_lua_context_of(L)->outcome.returned = !is_expression;
}
