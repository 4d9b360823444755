/* A Lua state with all of weft's bindings, and running the user's code in it. One thread uses it,
 * and a process runs code in one state at a time. */
#ifndef WF_UI_LUA_STATE_H
#define WF_UI_LUA_STATE_H

#include <lua.h>

#include "ui/commands/session.h"

/* Borrows the session, and sets its `lua`. It loads only text, never compiled chunks. Free it with
 * wf_lua_close. */
lua_State *wf_lua_open(wf_session *session, wf_error *err);
/* Accepts NULL. */
void wf_lua_close(lua_State *L);

typedef struct {
    const char *name; /* what errors call it: "model.lua" */
    const char *code;
    int64_t lines_before; /* its lines are numbered from this plus 1 */
    bool echo;            /* if it is an expression, print its values */
    /* Optional: a script's arguments, which become `...` and `arg`. */
    const char *const *arguments;
    int argument_count;
    /* It is an entry of the prompt: it sees the locals of earlier entries, its own outlive it, and
     * its value becomes `_`. */
    bool is_entry;
    bool announces; /* `name = ...` prints a value whose type is `announced` */
    bool as_script; /* a call is a statement, whose values are not printed */
} wf_lua_chunk;

/* What the latest chunk turned out to be. */
typedef struct {
    bool is_expression;
    bool has_values;
    bool printed;  /* its values were */
    bool returned; /* an entry of statements left by `return` */
} wf_lua_outcome;

wf_lua_outcome wf_lua_last_outcome(lua_State *L);

/* An error reads "name:line: what", then a line for each function that led there. Ctrl-C gives
 * WF_INTERRUPTED. Either way the state can go on. */
bool wf_lua_run_chunk(lua_State *L, const wf_lua_chunk *chunk, wf_error *err);

/* Finds mistakes of syntax, and runs nothing. */
bool wf_lua_check_chunk(lua_State *L, const wf_lua_chunk *chunk, wf_error *err);
/* Whether the code is the start of an expression or of statements, and needs more lines. */
bool wf_lua_is_unfinished(lua_State *L, const char *code);
/* For a line that does not compile: how Lua spells what it has from another language, or NULL. */
const char *wf_lua_syntax_advice(const char *line);

/* Calls `body` with `context` as its one argument, a light userdata, and catches what it raises. */
bool wf_lua_protect(lua_State *L, lua_CFunction body, void *context, wf_error *err);

#endif
