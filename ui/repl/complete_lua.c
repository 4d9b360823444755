/* Completing Lua. Inside a call, the function's signature says what the argument is: a parameter
 * named `dim`, `axis`, `path`, `preset`, `settings`, `run` or `topic` gets words of that kind, and
 * the names in its braces are its options. */
#include "src/models/family.h"
#include "ui/lua/config.h"
#include "ui/lua/internal.h"
#include "ui/lua/tokens.h"
#include "ui/repl/choices.h"

enum { DEEPEST = 64 };

/* An open bracket or block. */
typedef struct {
    wf_phrase path;   /* the chain of names so far, such as "a.b:"; "?" stands for a result */
    wf_phrase callee; /* the chain before a bracket that opens a call */
    int argument;     /* from 0 */
    bool is_table;    /* it is a brace; one that is an argument has its call's callee */
} level;

typedef struct {
    wf_session *session;
    wf_completion *c;
    const char *code;
    bool is_topic;
    level levels[DEEPEST];
    int depth;
    wf_token last[2]; /* before the word, nearest first */
} completer;

/* Reading the code */

static bool ends_in_mark(const char *path)
{
    return wf_ends_with(path, ".") || wf_ends_with(path, ":");
}

static void open_level(completer *k, wf_token t)
{
    level *outer = &k->levels[k->depth];
    level inner = {.is_table = wf_token_is(t, "{")};
    if (inner.is_table || wf_token_is(t, "("))
        inner.callee = outer->path;
    if (inner.is_table && !outer->path.text[0] && !outer->is_table) {
        inner.callee = outer->callee;
        inner.argument = outer->argument;
    }
    outer->path = wf_format("?");
    if (k->depth + 1 < DEEPEST)
        k->levels[++k->depth] = inner;
}

static void read_token(completer *k, wf_token t)
{
    level *now = &k->levels[k->depth];
    const bool is_mark = wf_token_is(t, ".") || wf_token_is(t, ":");
    if (wf_token_nesting(t) > 0)
        open_level(k, t);
    else if (wf_token_nesting(t) < 0)
        k->depth -= k->depth > 0;
    else if (is_mark || (t.kind == WF_TOKEN_NAME && ends_in_mark(now->path.text)))
        now->path = wf_format("%s%s", now->path.text, wf_token_text(t).text);
    else
        now->path = t.kind == WF_TOKEN_NAME ? wf_token_text(t) : (wf_phrase){""};
    if (t.kind == WF_TOKEN_KEYWORD)
        k->levels[k->depth].path = (wf_phrase){""};
    now->argument += wf_token_is(t, ",") && !now->is_table;
    k->last[1] = k->last[0];
    k->last[0] = t;
}

/* Returns the token that is being typed, or the end. */
static wf_token read_code(completer *k)
{
    wf_token t = wf_token_at(k->code);
    k->last[0] = k->last[1] = wf_token_at("");
    for (; t.kind != WF_TOKEN_END; t = wf_token_at(t.end)) {
        const bool is_word = t.kind == WF_TOKEN_NAME || t.kind == WF_TOKEN_KEYWORD;
        if (!*t.end && (is_word || t.unclosed))
            break;
        read_token(k, t);
    }
    return t;
}

/* Names */

/* The string keys of the table on top of the stack that are names. */
static void offer_keys(lua_State *L, wf_completion *c, bool functions_only)
{
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        const wf_token name = wf_token_at(key);
        if (name.kind == WF_TOKEN_NAME && name.start == key && !*name.end &&
            (key[0] != '_' || c->word[0] == '_') && (!functions_only || lua_isfunction(L, -1)))
            wf_offer(c, key, "");
    }
}

/* Its own keys, and those that it inherits through tables. */
static void offer_inherited(lua_State *L, wf_completion *c, bool functions_only)
{
    for (int depth = 0; depth < 8; depth++) {
        if (lua_istable(L, -1))
            offer_keys(L, c, functions_only);
        if (luaL_getmetafield(L, -1, "__index") != LUA_TTABLE)
            return;
    }
}

/* Of one type, or with NULL of all. */
static void offer_methods(lua_State *L, wf_completion *c, const wf_lua_type *owner)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        if (type && (!owner || type == owner) && row->name[0] != '_')
            wf_offer(c, row->name, "");
    }
}

static void offer_listed(lua_State *L, wf_completion *c, wf_lua_lister *list, const char *suffix)
{
    if (!list)
        return;
    void *object = lua_touserdata(L, -1);
    wf_text *names = wf_lua_hold_text(L);
    list(L, object, names);
    wf_offer_lines(c, names, suffix);
    lua_pop(L, 1);
}

/* Pushes what the chain's last name or mark is looked up in; nil if that is not known. */
static void push_owner(lua_State *L, const char *path)
{
    const char *mark = strrchr(path, strchr(path, ':') ? ':' : '.');
    wf_lua_push_path(L, wf_format("%.*s", mark ? (int)(mark - path) : 0, path).text);
}

static void offer_members(lua_State *L, wf_completion *c, const char *path)
{
    const bool is_call = wf_ends_with(path, ":");
    push_owner(L, path);
    const wf_lua_type *type = wf_lua_type_of(L, -1);
    if (is_call && (type || lua_isnil(L, -1)))
        offer_methods(L, c, type);
    else if (type)
        offer_listed(L, c, type->fields, "");
    else
        offer_inherited(L, c, is_call);
}

static void offer_variables(lua_State *L, const completer *k)
{
    wf_lua_push_variables(L);
    offer_keys(L, k->c, false);
    for (int i = 0; wf_lua_keywords[i]; i++)
        wf_offer(k->c, wf_lua_keywords[i], "");
    bool declares = false; /* The entry's own locals do not exist yet. */
    for (wf_token t = wf_token_at(k->code); *t.end; t = wf_token_at(t.end)) {
        if (declares && t.kind == WF_TOKEN_NAME)
            wf_offer(k->c, wf_token_text(t).text, "");
        declares = wf_token_is(t, "local") || wf_token_is(t, "for") ||
                   (declares && (t.kind == WF_TOKEN_NAME || wf_token_is(t, ",")));
    }
}

/* Arguments */

/* The row that a chain calls, or NULL. A method of an unknown object is the first of its name. */
static const wf_lua_function *find_row(lua_State *L, const char *callee)
{
    const char *colon = strrchr(callee, ':');
    if (!colon) {
        wf_lua_push_path(L, callee);
        return wf_lua_row_of(L, -1);
    }
    push_owner(L, callee);
    const wf_lua_type *owner = wf_lua_type_of(L, -1);
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        if (type && (!owner || type == owner) && wf_same(row->name, colon + 1))
            break;
    }
    return row;
}

/* The first token of a parameter in a signature. A last one with "..." takes all further places. */
static wf_token find_parameter(const wf_lua_function *row, int place)
{
    const char *list = row ? row->signature + strcspn(row->signature, "({") : "";
    wf_token parameter = wf_token_at(list + (*list == '('));
    int depth = 0;
    for (wf_token t = parameter; place > 0 && !wf_token_is(t, "..."); t = wf_token_at(t.end)) {
        if (t.kind == WF_TOKEN_END)
            return t;
        depth += t.kind == WF_TOKEN_SYMBOL ? wf_token_nesting(t) : 0;
        if (depth == 0 && wf_token_is(t, ",")) {
            parameter = wf_token_at(t.end);
            place--;
        }
    }
    return parameter;
}

/* The dimensions of the call's own object; failing that, of every tensor in a variable. */
static void offer_labels(lua_State *L, wf_completion *c, const char *callee, const char *suffix)
{
    push_owner(L, callee);
    const wf_lua_type *type = wf_lua_type_of(L, -1);
    if (type && type->labels) {
        offer_listed(L, c, type->labels, suffix);
        return;
    }
    wf_lua_push_variables(L);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (wf_lua_test(L, -1, &wf_lua_tensor_type))
            offer_listed(L, c, wf_lua_tensor_type.labels, suffix);
    }
}

static void offer_axes(lua_State *L, wf_completion *c, const char *callee)
{
    push_owner(L, callee);
    const wf_lua_type *type = wf_lua_type_of(L, -1);
    if (type)
        offer_listed(L, c, type->axes, "");
}

/* The config that the code names last, in a variable or as a preset; NULL if there is none. */
static const wf_config *find_config(lua_State *L, const char *code)
{
    const wf_config *config = NULL;
    for (wf_token t = wf_token_at(code); *t.end; t = wf_token_at(t.end)) {
        const bool quoted = t.kind == WF_TOKEN_STRING && !t.unclosed;
        const wf_phrase name = wf_token_text((wf_token){0, t.start + quoted, t.end - quoted});
        wf_error ignored;
        wf_lua_push_variable(L, name.text);
        if (quoted && wf_registry_find(wf_presets(), name.text, &ignored)) {
            lua_pushstring(L, name.text);
            wf_lua_check_config(L, lua_gettop(L));
        }
        if (wf_lua_test_config(L, -1))
            config = wf_lua_test_config(L, -1); /* It stays on the stack. */
        else
            lua_pop(L, 1);
    }
    return config;
}

/* Returns whether the table's keys are known. */
static bool offer_table_keys(lua_State *L, const completer *k, const level *call)
{
    const wf_token parameter = find_parameter(find_row(L, call->callee.text), call->argument);
    if (wf_token_is(parameter, "settings")) {
        wf_offer_settings(k->c, find_config(L, k->code), NULL, " = ");
        return true;
    }
    if (!wf_token_is(parameter, "{"))
        return false;
    wf_token t = wf_token_at(parameter.end);
    if (wf_token_is(wf_token_at(t.end), "=")) { /* The keys are the user's: x:at{dim = position}. */
        offer_labels(L, k->c, call->callee.text, " = ");
        return true;
    }
    for (; t.kind != WF_TOKEN_END && !wf_token_is(t, "}"); t = wf_token_at(t.end)) {
        if (t.kind == WF_TOKEN_NAME)
            wf_offer(k->c, wf_token_text(t).text, " = ");
        /* A call that takes a strategy takes all the options that go with it. */
        for (int i = 0; wf_token_is(t, "strategy") && i < WF_ARRANGEMENT_OPTIONS; i++)
            wf_offer(k->c, wf_arrangement_options[i].name, " = ");
    }
    return true;
}

static void offer_topics(lua_State *L, wf_completion *c)
{
    wf_text *names = wf_lua_hold_text(L);
    wf_lua_list_topics(L, names);
    wf_offer_lines(c, names, "");
}

/* The value of a setting or an option: router = "sw, and layout = "batch:data;ex. */
static void offer_named_value(lua_State *L, const completer *k, const char *name)
{
    wf_offer_settings(k->c, find_config(L, k->code), name, "");
    const wf_arrangement_option *option = wf_arrangement_find(name);
    if (option)
        wf_offer_choices(k->c, option->choices);
    else if (wf_same(name, "hooks"))
        wf_offer_hooks(k->c);
    else if (k->c->choices.length == 0)
        wf_offer_paths(k->c);
}

static void offer_string(lua_State *L, const completer *k)
{
    level call = k->levels[k->depth];
    if (call.path.text[0]) /* config "moe */
        call = (level){.callee = call.path};
    const wf_lua_function *row = find_row(L, call.callee.text);
    const wf_token parameter = find_parameter(row, call.argument);
    if (wf_token_is(k->last[0], "="))
        offer_named_value(L, k, wf_token_text(k->last[1]).text);
    else if (wf_token_is(k->last[0], "["))
        offer_members(L, k->c, wf_format("%s.", wf_token_text(k->last[1]).text).text);
    else if (wf_token_is(parameter, "dim"))
        offer_labels(L, k->c, call.callee.text, "");
    else if (wf_token_is(parameter, "axis"))
        offer_axes(L, k->c, call.callee.text);
    else if (wf_token_is(parameter, "preset") || wf_token_is(parameter, "cfg"))
        wf_offer_presets(k->c);
    else if (wf_token_is(parameter, "game"))
        wf_offer_games(k->c);
    else if (wf_token_is(parameter, "data"))
        wf_offer_data(k->c);
    else if (wf_token_is(parameter, "settings"))
        wf_offer_overrides(k->c, find_config(L, k->code));
    else if (wf_token_is(parameter, "run") || wf_token_is(parameter, "runs"))
        wf_offer_runs(k->c, k->session);
    else if (wf_token_is(parameter, "topic"))
        offer_topics(L, k->c);
    else if (wf_token_is(parameter, "metric") || wf_token_is(parameter, "metrics"))
        wf_offer_metrics(k->c, k->session, 0);
    else
        wf_offer_paths(k->c);
}

static int complete(lua_State *L)
{
    completer *k = lua_touserdata(L, 1);
    luaL_checkstack(L, (int)wf_min_i64((int64_t)strlen(k->code), 10000) + 100, "completing");
    const wf_token typed = read_code(k);
    const level *now = &k->levels[k->depth];
    k->c->word = typed.start + (typed.kind == WF_TOKEN_STRING);
    if (typed.kind == WF_TOKEN_END && typed.unclosed)
        return 0; /* in a comment */
    const bool at_key =
        now->is_table && (wf_token_is(k->last[0], "{") || wf_token_is(k->last[0], ","));
    if (typed.kind == WF_TOKEN_STRING) {
        offer_string(L, k);
    } else if (ends_in_mark(now->path.text)) {
        offer_members(L, k->c, now->path.text);
    } else if (!at_key || !offer_table_keys(L, k, now)) {
        offer_variables(L, k);
        if (k->is_topic)
            offer_topics(L, k->c);
    }
    return 0;
}

void wf_complete_lua(wf_session *session, const char *code, bool is_topic, wf_completion *c)
{
    c->word = code + strlen(code);
    completer k = {.session = session, .c = c, .code = code, .is_topic = is_topic};
    wf_error ignored; /* What was found before a failure is still worth offering. */
    wf_lua_protect(session->lua, complete, &k, &ignored);
}
