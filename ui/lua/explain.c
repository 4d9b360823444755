/* Errors in the user's words: what was probably meant, and the lines that led there. */
#include "ui/lua/internal.h"
#include "ui/lua/tokens.h"

enum { CALLERS_SHOWN = 6, FRAMES_SEARCHED = 200 };

/* What people bring from other languages. */
static const struct {
    const char *foreign;
    const char *advice;
} habits[] = {
    {"!=", "Lua writes 'not equal' as ~="},
    {"!", "Lua writes ! as not"},
    {"&&", "Lua writes && as and"},
    {"||", "Lua writes || as or"},
    {"**", "Lua writes a power as x ^ 2"},
    {"+=", "Lua has no +=, so write x = x + 1"},
    {"-=", "Lua has no -=, so write x = x - 1"},
    {"*=", "Lua has no *=, so write x = x * 2"},
    {"@", "a product of tensors is dot(a, b, dim)"},
    {"# ", "a comment starts with --"},
    {"def ", "a function is written: function f(x) return x end"},
    {"lambda ", "a function is written: function(x) return x end"},
    {"elif ", "Lua writes elif as elseif"},
    {"import ", "all of weft is there already, and dofile(path) runs a file"},
    {"([", "a list is written {1, 2, 3}"},
    {"= [", "a list is written {1, 2, 3}"},
};

const char *wf_lua_syntax_advice(const char *line)
{
    const char *const end = strchrnul(line, '\n');
    for (wf_token t = wf_token_at(line); t.start < end; t = wf_token_at(t.end)) {
        for (int i = 0; i < WF_COUNT(habits); i++) {
            if (strncmp(t.start, habits[i].foreign, strlen(habits[i].foreign)) == 0)
                return habits[i].advice;
        }
    }
    return NULL;
}

/* Offers the string keys of the table on top of the stack. Of equally near ones, the first in the
 * alphabet wins, since Lua's own order changes between processes. */
static void offer_keys(lua_State *L, wf_suggestion *suggestion)
{
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING || wf_same(lua_tostring(L, -2), suggestion->unknown))
            continue;
        wf_suggestion one = {.unknown = suggestion->unknown};
        wf_suggestion_offer(&one, lua_tostring(L, -2));
        if (one.best &&
            (!suggestion->best || one.distance < suggestion->distance ||
             (one.distance == suggestion->distance && strcmp(one.best, suggestion->best) < 0)))
            *suggestion = one;
    }
}

/* Adds the locals of the function that failed to the table on top of the stack. */
static void add_locals(lua_State *L)
{
    lua_Debug frame;
    const char *name = NULL;
    for (int i = 1; lua_getstack(L, 1, &frame) && (name = lua_getlocal(L, &frame, i)); i++) {
        if (name[0] == '(')
            lua_pop(L, 1);
        else
            lua_setfield(L, -2, name);
    }
}

/* "dist.normal" for normal, and "x:exp()" for exp. Those of nn come last, as most of them work
 * only in a network. */
static const char *find_elsewhere(lua_State *L, const char *name)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    const char *of_networks = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        const char *dot = strchr(row->name, '.');
        if (!(type || dot) || !wf_same(dot ? dot + 1 : row->name, name))
            continue;
        if (!wf_starts_with(row->name, "nn."))
            return type ? row->signature : row->name;
        of_networks = row->name;
    }
    return of_networks;
}

static const char *nearest_variable(lua_State *L, const char *name)
{
    static const char *const words[][2] = {{"True", "true"}, {"False", "false"}, {"None", "nil"}};
    for (int i = 0; i < WF_COUNT(words); i++) {
        if (wf_same(name, words[i][0]))
            return words[i][1];
    }
    const char *elsewhere = find_elsewhere(L, name);
    if (elsewhere)
        return elsewhere;
    wf_suggestion suggestion = {.unknown = name};
    wf_lua_push_variables(L);
    add_locals(L);
    offer_keys(L, &suggestion);
    return suggestion.best;
}

/* Lua does not say which table lacked the field, so every table in reach is asked. */
static const char *nearest_field(lua_State *L, const char *name)
{
    wf_suggestion suggestion = {.unknown = name};
    wf_lua_push_variables(L);
    add_locals(L);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_istable(L, -1))
            offer_keys(L, &suggestion);
    }
    return suggestion.best;
}

/* After Lua's "attempt to call a nil value (global 'tensr')". */
static void suggest_name(lua_State *L, wf_text *text)
{
    static const char lead[] = "nil value (";
    const char *what = strstr(wf_text_string(text), lead);
    const char *quote = what ? strchr(what, '\'') : NULL;
    if (!quote || strstr(quote, "did you mean"))
        return;
    const wf_token kind = wf_token_at(what + strlen(lead));
    const wf_phrase name = wf_token_text(wf_token_at(quote + 1));
    const char *meant = NULL;
    if (wf_token_is(kind, "global"))
        meant = nearest_variable(L, name.text);
    else if (wf_token_is(kind, "field") || wf_token_is(kind, "method"))
        meant = nearest_field(L, name.text);
    if (meant)
        wf_text_add(text, "; did you mean '%s'?", meant);
}

static void add_callers(lua_State *L, wf_text *text)
{
    lua_Debug frame;
    int shown = 0;
    for (int level = 1; level < FRAMES_SEARCHED && lua_getstack(L, level, &frame); level++) {
        if (!lua_getinfo(L, "Sl", &frame) || frame.currentline <= 0)
            continue;
        const wf_phrase place = wf_format("%s:%d:", frame.short_src, frame.currentline);
        const wf_phrase line =
            wf_format("\n  called from %s:%d", frame.short_src, frame.currentline);
        const char *so_far = wf_text_string(text);
        if (!strstr(so_far, place.text) && !wf_ends_with(so_far, line.text) &&
            shown++ < CALLERS_SHOWN)
            wf_text_add(text, "%s", line.text);
    }
}

int wf_lua_explain_error(lua_State *L)
{
    wf_text *text = wf_lua_hold_text(L);
    if (lua_type(L, 1) == LUA_TSTRING) {
        wf_text_add(text, "%s", lua_tostring(L, 1));
        suggest_name(L, text);
    } else {
        wf_text_add(text, "%s: ", wf_lua_position(L).text);
        wf_lua_inspect(L, 1, text);
    }
    add_callers(L, text);
    wf_lua_push_text(L, text);
    return 1;
}
