#include "ui/lua/feeding.h"

#include <assert.h>

#include "src/data/tensors.h"
#include "src/models/content.h"
#include "src/models/traced.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/lua/arranging.h"
#include "ui/lua/config.h"
#include "ui/lua/corpus.h"
#include "ui/lua/network.h"
#include "ui/lua/tuning.h"

enum { MOST_OPTIONS = 32 };

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

/* Options */

static bool offer_options(wf_suggestion *suggestion, const wf_lua_option *options, int count)
{
    const char *key = suggestion->unknown;
    bool known = false;
    for (int i = 0; i < count; i++) {
        known |= wf_same(options[i].name, key);
        wf_suggestion_offer(suggestion, options[i].name);
    }
    for (int i = 0; i < WF_ARRANGEMENT_OPTIONS; i++) {
        const wf_arrangement_option *row = &wf_arrangement_options[i];
        known |= wf_same(row->name, key) || (row->alias && wf_same(row->alias, key));
        wf_suggestion_offer(suggestion, row->name);
    }
    return known;
}

/* Whether the key is a setting. One that is most like a setting is refused here, and any other that
 * is unknown with the options. */
static bool is_setting(lua_State *L, const char *key, const wf_config *config,
                       const wf_lua_option *options, int count)
{
    wf_suggestion suggestion = {.unknown = key};
    wf_error err = {0};
    if (offer_options(&suggestion, options, count))
        return false;
    if (wf_config_find(config, key, &err) >= 0)
        return true;
    const char *nearest_option = suggestion.best;
    for (int i = 0; i < wf_config_count(config); i++)
        wf_suggestion_offer(&suggestion, wf_config_setting(config, i)->name);
    check(L, suggestion.best == nearest_option, &err);
    return false;
}

/* Gives the config the settings of the table at `index`, and puts a table of the rest there. */
static void take_settings(lua_State *L, int index, wf_config *config, const wf_lua_option *options,
                          int count)
{
    if (!lua_istable(L, index))
        return;
    const int top = lua_gettop(L);
    lua_newtable(L);
    const int key_count = wf_lua_push_keys(L, index);
    for (int i = 1; i <= key_count; i++) {
        lua_rawgeti(L, top + 2, i);
        const char *key = lua_tostring(L, -1);
        lua_pushvalue(L, -1);
        lua_rawget(L, index);
        if (is_setting(L, key, config, options, count))
            wf_lua_assign(L, config, key, lua_gettop(L));
        else
            lua_rawset(L, top + 1);
        lua_settop(L, top + 2);
    }
    lua_pop(L, 1);
    lua_replace(L, index);
}

/* Data */

wf_bundle *wf_lua_check_fields(lua_State *L, int index, const char **rows)
{
    const wf_table *table = wf_lua_test_table(L, index);
    if (lua_istable(L, index))
        return wf_lua_check_bundle(L, index);
    if (!table && !wf_lua_test(L, index, &wf_lua_tensor_type))
        wf_lua_expected(L, index, "data: tensors by name, data.table, data.images or data.text");
    wf_bundle *fields = wf_lua_hold_bundle(L);
    wf_error err = {0};
    if (!table) {
        check(L, wf_bundle_put(fields, "x", wf_lua_check_tensor(L, index), &err), &err);
        return fields;
    }
    *rows = table->rows.name;
    for (int64_t i = 0; i < table->columns.count; i++) {
        const wf_named_tensor *column = &table->columns.items[i];
        if (wf_shape_find(wf_tensor_shape(column->tensor), *rows) >= 0)
            check(L, wf_bundle_put(fields, column->name, column->tensor, &err), &err);
    }
    return fields;
}

static wf_held_out check_held_out(lua_State *L, int index)
{
    const char *rows;
    if (index == 0 || (lua_isboolean(L, index) && lua_toboolean(L, index)))
        return (wf_held_out){0};
    if (lua_isboolean(L, index) || lua_type(L, index) == LUA_TNUMBER)
        return (wf_held_out){.has_share = true, .share = lua_tonumber(L, index)};
    return (wf_held_out){wf_lua_check_fields(L, index, &rows)};
}

static void release_fields(void *memory)
{
    wf_fields_clear(memory);
}

/* A network that reads no data still takes its steps on one example. The name of its field is what
 * a function that asks for another is told it has. */
static const wf_bundle *hold_nothing(lua_State *L, wf_config *config)
{
    wf_bundle *fields = wf_lua_hold_bundle(L);
    wf_tensor **zero = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *zero = wf_tensor_new(WF_INT32, WF_SHAPE({WF_BATCH, 1}), NULL, &err);
    check(L,
          *zero && wf_bundle_put(fields, "none, as no data was given", *zero, &err) &&
              (wf_setting_is_given(config, "batch_size") ||
               wf_config_assign(config, "batch_size", "1", &err)),
          &err);
    return fields;
}

static const wf_dataset *push_tensors(lua_State *L, int index, int eval, const char *examples,
                                      wf_config *config)
{
    const char *rows = NULL;
    const bool absent = index == 0 || lua_isnil(L, index);
    const wf_bundle *given = absent ? NULL : wf_lua_check_fields(L, index, &rows);
    const char *label = rows ? "a table" : "tensors";
    if (!given || given->count == 0) {
        given = hold_nothing(L, config);
        label = "none";
    }
    const wf_held_out held_out = check_held_out(L, eval);
    wf_fields *fields = wf_lua_hold(L, sizeof *fields, release_fields);
    wf_dataset **data = wf_lua_new(L, &wf_lua_data_type);
    const wf_dtype real = wf_config_is(config, "precision", "float64") ? WF_FLOAT64 : WF_FLOAT32;
    wf_error err = {0};
    if (wf_fields_gather(fields, given, examples ? examples : rows, real, &err))
        *data = wf_dataset_of_fields(label, fields, held_out, &err);
    check(L, *data != NULL, &err);
    wf_lua_charge(L, wf_tensors_bytes(*data));
    if (fields->remark.text[0])
        wf_print_note("%s", fields->remark.text);
    return *data;
}

/* Of the value on top of the stack, which is popped. */
static const char *pop_content(lua_State *L)
{
    wf_dataset **data = wf_lua_test(L, -1, &wf_lua_data_type);
    const char *content = data ? (*data)->kind->content : wf_tensors_data.content;
    if (lua_type(L, -1) == LUA_TSTRING) {
        const char *path = wf_lua_check_string(L, -1);
        content = wf_source_content(path);
        if (wf_same(content, "labelled"))
            wf_lua_fail(L, "say how to read '%s': with data.table, or with data.text", path);
    }
    lua_pop(L, 1);
    return content;
}

/* Lessons */

static wf_config *push_config(lua_State *L, bool is_network, int data, int table)
{
    wf_error err = {0};
    if (lua_isfunction(L, 1))
        wf_lua_expected(L, 1, "a network, as nn.model(function(batch) ... end) makes one");
    if (data)
        lua_pushvalue(L, data);
    else if (lua_istable(L, table))
        lua_getfield(L, table, "data");
    else
        lua_pushnil(L);
    if (wf_lua_is_pretrained(L, 1))
        wf_lua_config_for_model(L, 1, data ? data : lua_gettop(L), table);
    const wf_config *given = is_network ? NULL : wf_lua_check_config(L, 1);
    const char *content = is_network ? pop_content(L) : NULL;
    lua_settop(L, table);
    wf_config **config = wf_lua_new_config(L);
    *config = given ? wf_config_copy(given, &err) : wf_traced_config(content, &err);
    check(L, *config != NULL, &err);
    return *config;
}

wf_lua_lesson wf_lua_check_lesson(lua_State *L, int data, int table, const wf_lua_option *options,
                                  int count, wf_arrangement *where)
{
    wf_lua_check_at_most(L, table);
    lua_settop(L, table);
    wf_lua_lesson lesson = {.network = wf_lua_test(L, 1, &wf_lua_network_type) != NULL};
    lesson.config = push_config(L, lesson.network, data, table);
    const bool of_tensors = wf_content_of(lesson.config) == &wf_tensors_content;

    wf_lua_option all[MOST_OPTIONS];
    assert(count + 3 <= MOST_OPTIONS);
    memcpy(all, options, (size_t)count * sizeof *all);
    int eval = 0;
    const char *examples = NULL;
    if (!data)
        all[count++] = (wf_lua_option){"data", WF_LUA_ANY, &data};
    if (of_tensors || lesson.network) {
        all[count++] = (wf_lua_option){"eval", WF_LUA_ANY, &eval};
        all[count++] = (wf_lua_option){"examples", WF_LUA_STRING, &examples};
    }
    take_settings(L, table, lesson.config, all, count);
    lua_pushvalue(L, table); /* Options must be the last value. */
    wf_lua_read_run_options(L, lua_gettop(L), all, count, where);

    if (!of_tensors && (eval || examples))
        wf_lua_fail(L,
                    "`%s` is for tensors and tables; of %s, a tenth is held out, or the files that "
                    "are named val",
                    eval ? "eval" : "examples", wf_content_of(lesson.config)->name);
    if (of_tensors)
        lesson.data = push_tensors(L, data, eval, examples, lesson.config);
    else if (data && !lua_isnil(L, data))
        lesson.data = wf_lua_check_data(L, data, lesson.config);
    return lesson;
}

typedef struct {
    const wf_config *config;
    const wf_dataset *data;
    const wf_watcher *watcher;
    wf_config *traced; /* owned by the caller */
} tracing;

/* Called as (network, tracing). */
static int trace(lua_State *L)
{
    tracing *t = lua_touserdata(L, 2);
    wf_form *form = wf_lua_hold(L, sizeof *form, NULL);
    wf_network_setup setup;
    wf_error err = {0};
    t->traced = wf_traced_suit(t->config, t->data, form, &setup, t->watcher, &err);
    check(L, t->traced != NULL, &err);
    const wf_network_graphs *graphs = wf_lua_trace_network(L, 1, &setup);
    const char *layers = luaL_tolstring(L, 1, NULL);
    check(L, wf_traced_adopt(t->traced, graphs, &setup, layers, &err), &err);
    return 0;
}

/* On failure it leaves Lua's error on the stack. */
static wf_config *try_to_trace(lua_State *L, const wf_lua_lesson *lesson, const wf_config *config,
                               const wf_watcher *watcher)
{
    tracing t = {config, lesson->data, watcher};
    lua_pushcfunction(L, trace);
    lua_pushvalue(L, lesson->network);
    lua_pushlightuserdata(L, &t);
    if (lua_pcall(L, 2, 0, 0) == LUA_OK)
        return t.traced;
    wf_config_free(t.traced);
    return NULL;
}

const wf_config *wf_lua_lesson_config(lua_State *L, const wf_lua_lesson *lesson)
{
    if (!lesson->network)
        return lesson->config;
    wf_config **traced = wf_lua_new_config(L);
    *traced = try_to_trace(L, lesson, lesson->config, wf_terminal_notes());
    if (!*traced)
        lua_error(L);
    return *traced;
}

wf_config *wf_lua_lesson_trace(lua_State *L, const wf_lua_lesson *lesson, const wf_config *config,
                               const wf_watcher *watcher, wf_error *err)
{
    wf_config *traced = try_to_trace(L, lesson, config, watcher);
    if (traced)
        return traced;
    const char *message = lua_tostring(L, -1);
    wf_error_set(err, WF_FAILED, "%s", message ? message : "the network's function has failed");
    lua_pop(L, 1);
    return NULL;
}
