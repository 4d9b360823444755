/* Stored runs of any kind. */
#include <math.h>

#include "ui/commands/output.h"
#include "ui/commands/report.h"
#include "ui/lua/arranging.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

static void release_list(void *memory)
{
    wf_run_list_clear(memory);
}

/* The run `id`, or with 0 every run. */
static const wf_run_list *hold_list(lua_State *L, int64_t id)
{
    wf_run_list *list = wf_lua_hold(L, sizeof *list, release_list);
    wf_error err = {0};
    if (!wf_store_list_runs(wf_lua_session(L)->store, id, list, &err))
        wf_lua_raise(L, &err);
    return list;
}

/* The object */

static void describe(lua_State *L, void *object, wf_text *text)
{
    const wf_run_info *run = hold_list(L, *(int64_t *)object)->items;
    wf_report_headline(text, run);
    wf_report_sparklines(text, wf_lua_session(L), run);
}

static void list_fields(lua_State *L, void *object, wf_text *names)
{
    const wf_run_info *info = hold_list(L, *(int64_t *)object)->items;
    json_t *fields = wf_run_json(info);
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
        wf_text_add(names, "%s\n", json_object_iter_key(at));
    json_decref(fields);
    lua_pop(L, 1);
}

/* As numbers, which in JSON NaN and the infinities cannot be. */
static void push_figures(lua_State *L, const wf_run_info *run)
{
    lua_createtable(L, 0, (int)run->figure_count);
    for (int64_t i = 0; i < run->figure_count; i++) {
        lua_pushnumber(L, run->figures[i].value);
        lua_setfield(L, -2, run->figures[i].name);
    }
}

/* A run's fields are those of `runs --json`. */
static int get_field(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    const wf_run_info *info = hold_list(L, wf_lua_check_run(L, 1))->items;
    json_t **fields = wf_lua_hold_json(L);
    *fields = wf_run_json(info);
    const json_t *field = json_object_get(*fields, lua_tostring(L, 2));
    if (json_is_null(field))
        lua_pushnil(L);
    else if (wf_same(lua_tostring(L, 2), "metrics"))
        push_figures(L, info);
    else if (field)
        wf_lua_push_json(L, field);
    return field != NULL;
}

const wf_lua_type wf_lua_run_type = {
    .name = "run",
    .size = sizeof(int64_t),
    .describe = describe,
    .get = get_field,
    .fields = list_fields,
};

void wf_lua_push_run(lua_State *L, int64_t id)
{
    *(int64_t *)wf_lua_new(L, &wf_lua_run_type) = id;
}

int64_t wf_lua_check_run(lua_State *L, int index)
{
    return *(int64_t *)wf_lua_check(L, index, &wf_lua_run_type);
}

static int l_equal(lua_State *L)
{
    const int64_t *a = wf_lua_test(L, 1, &wf_lua_run_type);
    const int64_t *b = wf_lua_test(L, 2, &wf_lua_run_type);
    lua_pushboolean(L, a && b && *a == *b);
    return 1;
}

/* Finding runs */

static void release_selection(void *memory)
{
    wf_selection_clear(memory);
}

static void push_runs(lua_State *L, const wf_run_query *query)
{
    wf_selection *selection = wf_lua_hold(L, sizeof *selection, release_selection);
    wf_error err = {0};
    if (!wf_select_runs(wf_lua_session(L)->store, query, selection, &err))
        wf_lua_raise(L, &err);
    wf_text *text = wf_lua_hold_text(L);
    wf_report_runs(text, selection);
    lua_createtable(L, (int)selection->rows.count, 0);
    for (int64_t i = 0; i < selection->rows.count; i++) {
        wf_lua_push_run(L, selection->runs.items[selection->rows.items[i]].id);
        lua_rawseti(L, -2, i + 1);
    }
    wf_lua_print_as(L, text);
}

static int list_runs(lua_State *L)
{
    wf_run_query query = {0};
    const wf_lua_option options[] = {
        {"where", WF_LUA_STRING, &query.where},
        {"sort", WF_LUA_STRING, &query.sort},
        {"columns", WF_LUA_STRING, &query.columns},
        {"limit", WF_LUA_POSITIVE, &query.limit},
    };
    wf_lua_read_options(L, 1, options, WF_COUNT(options));
    push_runs(L, &query);
    return 1;
}

static int l_runs(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    if (lua_gettop(L) == 0 || lua_istable(L, 1))
        return list_runs(L);
    if (!lua_isstring(L, 1))
        wf_lua_expected(L, 1, "a run's id or name, or \"last\"");
    const char *reference = lua_type(L, 1) == LUA_TNUMBER
                                ? lua_pushfstring(L, "%I", (lua_Integer)wf_lua_check_integer(L, 1))
                                : wf_lua_check_string(L, 1);
    int64_t id = 0;
    wf_error err = {0};
    if (!wf_store_find_run(wf_lua_session(L)->store, reference, &id, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_run(L, id);
    return 1;
}

/* Metrics */

static void release_curve(void *memory)
{
    wf_curve_clear(memory);
}

static void set_points(lua_State *L, const wf_curve *curve)
{
    lua_createtable(L, (int)curve->count, 0);
    lua_createtable(L, (int)curve->count, 0);
    for (int64_t i = 0; i < curve->count; i++) {
        lua_pushinteger(L, curve->steps[i]);
        lua_rawseti(L, -3, i + 1);
        lua_pushnumber(L, curve->values[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -3, "values");
    lua_setfield(L, -2, "steps");
}

static void set_figure(lua_State *L, const char *name, double value, wf_text *text)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, name);
    wf_text_add(text, ", %s %s", name, wf_format_figure(value).text);
}

static int l_metric(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const char *name = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_curve *curve = wf_lua_hold(L, sizeof *curve, release_curve);
    wf_error err = {0};
    if (!wf_store_read_curve(wf_lua_session(L)->store, id, name, curve, &err))
        wf_lua_raise(L, &err);
    double last = NAN;
    double min = NAN;
    double max = NAN;
    for (int64_t i = 0; i < curve->count; i++) {
        last = curve->values[i];
        min = fmin(min, last);
        max = fmax(max, last);
    }
    wf_text *text = wf_lua_hold_text(L);
    wf_text_add_inline(text, name);
    wf_text_add(text, ": steps and values at %s point%s", wf_format_count(curve->count).text,
                curve->count == 1 ? "" : "s");
    lua_newtable(L);
    set_points(L, curve);
    set_figure(L, "last", last, text);
    set_figure(L, "min", min, text);
    set_figure(L, "max", max, text);
    wf_lua_print_as(L, text);
    return 1;
}

/* What the commands do too */

static int l_show(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    if (!wf_report_run(text, wf_lua_session(L), id, &err) || !wf_print(text, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int l_resume(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_resume_options resume = {0};
    const wf_lua_option options[] = {
        {"steps", WF_LUA_POSITIVE, &resume.steps},
        {"data", WF_LUA_STRING, &resume.data},
        {"background", WF_LUA_BOOLEAN, &resume.background},
    };
    wf_lua_read_run_options(L, 2, options, WF_COUNT(options), &resume.where);
    wf_error err = {0};
    if (!wf_session_resume(wf_lua_session(L), id, &resume, &err))
        wf_lua_raise(L, &err);
    lua_settop(L, 1);
    wf_lua_mark_shown(L);
    return 1;
}

static const wf_lua_function functions[] = {
    {"runs", l_runs, "runs(run)",
     "The run with this id or name, or \"last\". With no argument, a list of all; with {where, "
     "sort, columns, limit}, of those that the command `runs` would choose. A run has the "
     "fields of `runs --json`, such as run.id, run.status and run.step.",
     WF_LUA_EXAMPLE_RUN "return runs('last').status"},
};

static const wf_lua_function methods[] = {
    {"__eq", l_equal, "a == b", "Whether they are the same run.",
     WF_LUA_EXAMPLE_RUN "return run == runs('last')"},
    {"metric", l_metric, "run:metric(metric)",
     "A table of the metric's `steps` and `values`, and its `last`, `min` and `max`.",
     WF_LUA_EXAMPLE_RUN "return run:metric('loss').last"},
    {"show", l_show, "run:show()", "Prints the run's recipe, metrics, checkpoints and media.",
     WF_LUA_EXAMPLE_RUN "run:show()"},
    {"resume", l_resume, "run:resume{steps, mesh, layout, strategy, data, background}",
     "Goes on from the latest checkpoint, on any mesh. `steps` is the step to reach. A paused run "
     "goes on in the background.",
     WF_LUA_EXAMPLE_RUN "run:resume{steps = 4}"},
};

void wf_lua_open_runs(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
