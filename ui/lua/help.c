/* help(), from the rows. */
#include "ui/lua/help.h"

#include "ui/commands/markdown.h"
#include "ui/commands/output.h"
#include "ui/commands/topics.h"
#include "ui/commands/wrap.h"
#include "ui/lua/config.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

static bool is_operator(const wf_lua_function *row)
{
    return strncmp(row->name, "__", 2) == 0;
}

/* "normal" for dist.normal */
static const char *short_name(const wf_lua_function *row)
{
    const char *dot = strchr(row->name, '.');
    return dot ? dot + 1 : row->name;
}

/* "tensor methods", "json.*" for json.read, and "functions" for the rest. */
static wf_phrase group_of(const wf_lua_function *row, const wf_lua_type *type)
{
    const char *dot = strchr(row->name, '.');
    if (type)
        return wf_format("%s methods", type->name);
    return dot ? wf_format("%.*s.*", (int)(dot - row->name), row->name) : wf_format("functions");
}

/* The first row of a group from `*index` on, which is moved past it. NULL after the last. */
static const wf_lua_function *next_in(lua_State *L, const char *group, int *index)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    do
        row = wf_lua_row_at(L, (*index)++, &type);
    while (row && !wf_same(group_of(row, type).text, group));
    return row;
}

/* Calls `add` for each group, in the order of their first rows. */
static void add_groups(lua_State *L, void (*add)(lua_State *L, const char *group, wf_text *text),
                       wf_text *text)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        const wf_phrase group = group_of(row, type);
        int after_first = 0;
        next_in(L, group.text, &after_first);
        if (after_first == i + 1)
            add(L, group.text, text);
    }
}

static void add_names(lua_State *L, const char *group, wf_text *text)
{
    wf_text names = {0};
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = next_in(L, group, &i));)
        if (!is_operator(row))
            wf_text_add(&names, "%s ", short_name(row));
    wf_text_add_styled(text, WF_STYLE_HEADING, group);
    wf_text_add_wrapped(text, wf_text_string(&names));
    wf_text_add(text, "\n");
    wf_text_clear(&names);
}

static void add_overview(lua_State *L, wf_text *text)
{
    add_groups(L, add_names, text);
    const wf_session *session = wf_lua_session(L);
    wf_text_add(text, "\n%s describes one of them, and %s lists the commands.\n",
                session->at_prompt ? "?scan" : "help(\"scan\")",
                wf_session_advice(session, "help").text);
}

void wf_lua_describe_row(const wf_lua_function *row, wf_text *text)
{
    wf_text_add(text, "%s", row->signature);
    wf_text_add_wrapped(text, row->help);
}

static void add_row(wf_text *text, const wf_lua_function *row)
{
    wf_help_add_heading(text, row->signature);
    wf_text_add_wrapped(text, row->help);
    wf_help_add_example(text, row->example);
}

static void add_line(wf_grid *grid, const wf_lua_function *row)
{
    const char *stop = strstr(row->help, ". ");
    wf_grid_cell(grid, "%s", row->signature);
    wf_grid_cell(grid, "%.*s", stop ? (int)(stop - row->help) + 1 : INT32_MAX, row->help);
}

/* A line for each row of a group such as "dist.*", if there is such a group. */
static void add_listing(lua_State *L, const char *group, wf_text *text)
{
    wf_grid grid = wf_grid_of_terms();
    const int64_t before = text->length;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = next_in(L, group, &i));) {
        if (text->length == before) {
            wf_help_add_heading(text, group);
            wf_text_add(text, "\n");
        }
        add_line(&grid, row);
    }
    wf_grid_finish(&grid, "  ", text);
}

/* Adds the rows of that name; with an `owner`, only its methods. */
static void add_rows(lua_State *L, const char *name, const wf_lua_type *owner, wf_text *text)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        if ((wf_same(row->name, name) || wf_same(short_name(row), name)) &&
            (!owner || type == owner))
            add_row(text, row);
    }
}

/* Adds nothing for a value that is not weft's. */
static void add_value(lua_State *L, int index, wf_text *text)
{
    const wf_lua_function *given = wf_lua_row_of(L, index);
    const wf_lua_type *type = wf_lua_type_of(L, index);
    if (given)
        add_row(text, given);
    if (type)
        add_listing(L, wf_format("%s methods", type->name).text, text);
    if (!lua_istable(L, index))
        return;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        const wf_lua_function *member = wf_lua_row_of(L, -1);
        if (member && strchr(member->name, '.')) {
            add_listing(L, group_of(member, NULL).text, text);
            lua_pop(L, 2);
            return;
        }
    }
}

/* "x:sum" and "cfg.dropout". The variable, if there is one, says whose it is. */
static void add_member(lua_State *L, const char *topic, const char *mark, wf_text *text)
{
    wf_lua_push_path(L, wf_format("%.*s", (int)(mark - topic), topic).text);
    const wf_lua_type *owner = wf_lua_type_of(L, -1);
    if (owner || *mark == ':')
        add_rows(L, mark + 1, owner, text);
    const wf_config *config = wf_lua_test_config(L, -1);
    wf_error ignored;
    const int setting = config ? wf_config_find(config, mark + 1, &ignored) : -1;
    if (setting >= 0)
        wf_help_add_setting(text, config, setting);
    lua_pop(L, 1);
}

static void add_variable(lua_State *L, const char *topic, wf_text *text)
{
    const int type = wf_lua_push_path(L, topic);
    const int value = lua_gettop(L);
    add_value(L, value, text);
    if (text->length > 0 || type == LUA_TNIL)
        return;
    const wf_phrase root = wf_format("%.*s", (int)strcspn(topic, "."), topic);
    wf_lua_push_variable(L, root.text);
    if (wf_lua_is_built_in(L, root.text, -1)) {
        wf_text_add(text, "%s is Lua's own: https://www.lua.org/manual/5.4/manual.html#pdf-%s\n",
                    topic, topic);
    } else {
        wf_lua_inspect(L, value, text);
        wf_text_add(text, "\n");
    }
}

/* The rows whose help has the word. */
static void add_mentions(lua_State *L, const char *word, wf_text *text)
{
    wf_grid grid = wf_grid_of_terms();
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; strlen(word) > 2 && (row = wf_lua_row_at(L, i, &type)); i++) {
        if (!strcasestr(row->help, word) && !strcasestr(row->signature, word))
            continue;
        if (text->length == 0)
            wf_text_add(text, "Nothing has that name, but these mention it:\n");
        add_line(&grid, row);
    }
    wf_grid_finish(&grid, "  ", text);
}

void wf_lua_list_topics(lua_State *L, wf_text *names)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        if (!is_operator(row))
            wf_text_add(names, "%s\n%s\n", row->name, short_name(row));
    }
    wf_help_list_topics(names);
}

static void fail_unknown(lua_State *L, const char *topic, wf_error *err)
{
    wf_text *names = wf_lua_hold_text(L);
    wf_lua_list_topics(L, names);
    wf_suggestion suggestion = {.unknown = topic};
    for (char *rest = names->bytes; rest && *rest;)
        wf_suggestion_offer(&suggestion, strsep(&rest, "\n"));
    wf_error_set(err, WF_BAD_USAGE, "there is no help on '%.200s'; ", topic);
    if (suggestion.best)
        wf_error_append(err, "did you mean '%s'?", suggestion.best);
    else
        wf_error_append(err, "help() lists the functions, and %s the commands",
                        wf_session_advice(wf_lua_session(L), "help").text);
}

static bool add_topic(lua_State *L, const char *topic, wf_text *text, wf_error *err)
{
    add_rows(L, topic, NULL, text);
    add_listing(L, wf_format("%s.*", topic).text, text);
    add_listing(L, wf_format("%s methods", topic).text, text);
    add_listing(L, topic, text);
    wf_help_add_topic(text, wf_lua_session(L), topic);
    const char *mark = strrchr(topic, strchr(topic, ':') ? ':' : '.');
    if (text->length == 0 && mark)
        add_member(L, topic, mark, text);
    if (text->length == 0)
        add_variable(L, topic, text);
    if (text->length == 0)
        add_mentions(L, topic, text);
    if (text->length == 0)
        fail_unknown(L, topic, err);
    return text->length > 0;
}

typedef struct {
    const char *topic;
    wf_error *err;
    bool printed;
} question;

static int answer(lua_State *L)
{
    question *q = lua_touserdata(L, 1);
    wf_text *text = wf_lua_hold_text(L);
    q->printed = add_topic(L, q->topic, text, q->err) && wf_print(text, q->err);
    return 0;
}

static bool call_in_state(wf_session *session, lua_CFunction body, void *context, wf_error *err)
{
    lua_State *own = session->lua ? NULL : wf_lua_open(session, err);
    const bool ok = session->lua && wf_lua_protect(session->lua, body, context, err);
    wf_lua_close(own);
    return ok;
}

bool wf_print_topic(wf_session *session, const char *topic, wf_error *err)
{
    question q = {topic, err};
    return call_in_state(session, answer, &q, err) && q.printed;
}

static void add_section_link(lua_State *L, const char *group, wf_text *text)
{
    (void)L;
    wf_text_add(text, "- [`%s`](#%s)\n", group, wf_markdown_anchor(group).text);
}

static void add_section(lua_State *L, const char *group, wf_text *text)
{
    wf_text_add(text, "\n## `%s`\n", group);
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = next_in(L, group, &i));) {
        wf_text_add(text, "\n#### `%s`\n\n", row->signature);
        wf_markdown_add_words(text, row->help);
        wf_text_add(text, "\n");
        wf_markdown_add_block(text, "lua", row->example);
    }
}

static int add_sections(lua_State *L)
{
    wf_text *text = lua_touserdata(L, 1);
    wf_text_add(text, "\n");
    add_groups(L, add_section_link, text);
    add_groups(L, add_section, text);
    return 0;
}

bool wf_lua_add_reference(wf_session *session, wf_text *out, wf_error *err)
{
    return call_in_state(session, add_sections, out, err);
}

static int l_help(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    const int type = lua_type(L, 1);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    if (type == LUA_TNONE)
        add_overview(L, text);
    else if (type != LUA_TSTRING)
        add_value(L, 1, text);
    else if (!add_topic(L, wf_lua_check_string(L, 1), text, &err))
        wf_lua_raise(L, &err);
    if (text->length == 0)
        wf_lua_expected(L, 1, "a name in quotes, or one of weft's functions or objects");
    if (!wf_print(text, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static const wf_lua_function functions[] = {
    {"help", l_help, "help(topic)",
     "Describes a function, a method, a preset, a setting or a command, with an example; or lists "
     "what a table such as `dist` or an object has. help() lists all the functions. At the prompt, "
     "?topic does the same.",
     "help('dot')"},
};

void wf_lua_open_help(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
