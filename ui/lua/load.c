/* Compiling text that may be an expression or statements. */
#include <limits.h>
#include <stdio.h>

#include "ui/lua/internal.h"

/* Hands Lua the blank lines that set the numbering, the prefix, and then the code a byte at a time,
 * so that `next` shows how far the parser came. */
typedef struct {
    int64_t blank_lines;
    const char *prefix;
    const char *next;
} reader;

static const char *read_byte(lua_State *L, void *context, size_t *size)
{
    (void)L;
    reader *r = context;
    *size = 1;
    if (r->blank_lines > 0) {
        static char newlines[1024];
        *size = (size_t)wf_min_i64(r->blank_lines, sizeof newlines);
        r->blank_lines -= (int64_t)*size;
        return memset(newlines, '\n', *size);
    }
    if (*r->prefix)
        return r->prefix++;
    return *r->next ? r->next++ : NULL;
}

/* Pushes a function and returns NULL, or pushes a message and returns where the parser stopped. */
static const char *compile(lua_State *L, const wf_lua_chunk *chunk, const char *prefix)
{
    reader r = {chunk->lines_before, prefix, chunk->code};
    char name[PATH_MAX];
    snprintf(name, sizeof name, "@%s", chunk->name);
    return lua_load(L, read_byte, &r, name, "t") == LUA_OK ? NULL : r.next;
}

static const char *compile_statements(lua_State *L, const wf_lua_chunk *chunk)
{
    return compile(L, chunk, strncmp(chunk->code, "#!", 2) == 0 ? "--" : "");
}

bool wf_lua_load(lua_State *L, const wf_lua_chunk *chunk, bool *is_expression)
{
    *is_expression = false;
    if (!chunk->echo)
        return !compile_statements(L, chunk);
    if (chunk->as_script) {
        if (!compile_statements(L, chunk))
            return true;
        lua_pop(L, 1);
    }
    const char *as_expression = compile(L, chunk, "return ");
    *is_expression = !as_expression;
    if (*is_expression)
        return true;
    /* Of two mistakes, the later is in the reading that the user meant. */
    const char *as_statements = compile_statements(L, chunk);
    lua_remove(L, as_statements && as_statements < as_expression ? -1 : -2);
    return !as_statements;
}

bool wf_lua_check_chunk(lua_State *L, const wf_lua_chunk *chunk, wf_error *err)
{
    bool is_expression = false;
    const bool ok =
        wf_lua_load(L, chunk, &is_expression) || wf_fail(err, "%s", wf_lua_error_text(L));
    lua_pop(L, 1);
    return ok;
}

bool wf_lua_is_unfinished(lua_State *L, const char *code)
{
    wf_error err = {0};
    if (wf_lua_check_chunk(L, &(wf_lua_chunk){.name = "", .code = code, .echo = true}, &err))
        return false;
    /* A quoted string goes on only after a backslash. */
    if (strstr(err.message, "unfinished string") && !wf_ends_with(code, "\\"))
        return false;
    return wf_ends_with(err.message, "<eof>");
}
