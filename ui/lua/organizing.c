/* Logging into runs, labelling, comparing and deleting them. */
#include "ui/lua/organizing.h"
#include "storage/catalog.h"
#include "ui/commands/organize.h"
#include "ui/lua/modules.h"
#include "ui/lua/video.h"

static wf_store *store_of(lua_State *L)
{
    return wf_lua_session(L)->store;
}

/* Logging */

static int l_new_run(lua_State *L)
{
    const char *name = NULL;
    int settings_at = 0;
    const wf_lua_option options[] = {
        {"name", WF_LUA_STRING, &name},
        {"hparams", WF_LUA_ANY, &settings_at},
    };
    wf_lua_read_options(L, 1, options, WF_COUNT(options));
    json_t *settings = settings_at ? wf_lua_check_json(L, settings_at) : NULL;
    if (settings && !json_is_object(settings) &&
        !(json_is_array(settings) && !json_array_size(settings)))
        wf_lua_fail(L, "hparams must be a table of names and values, such as {order = 2}");
    int64_t id = 0;
    wf_error err = {0};
    if (!wf_session_create_run(wf_lua_session(L), name, settings, NULL, &id, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_run(L, id);
    return 1;
}

static int l_log(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const char *name = wf_lua_check_string(L, 2);
    int64_t step = WF_LATEST;
    wf_lua_read_options(L, 4, &(wf_lua_option){"step", WF_LUA_WHOLE, &step}, 1);
    wf_error err = {0};
    bool ok = false;
    if (lua_type(L, 3) == LUA_TSTRING)
        ok = wf_log_text(store_of(L), id, name, step, lua_tostring(L, 3), (int64_t)lua_rawlen(L, 3),
                         &err);
    else if (wf_lua_is_operand(L, 3) && wf_lua_check_operand(L, 3, NULL)->rank == 0)
        ok = wf_store_log_at(store_of(L), id, name, step, wf_lua_check_real(L, 3), &err);
    else if (lua_isuserdata(L, 3))
        ok = wf_log_clip(store_of(L), id, name, step, wf_lua_check_clip(L, 3), &err);
    else
        wf_lua_expected(L, 3, "a number, a string, a tensor of pixels or a clip");
    if (!ok)
        wf_lua_raise(L, &err);
    return 0;
}

/* Labels */

static int l_rename(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const char *name = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (!wf_store_rename(store_of(L), id, name[0] ? name : NULL, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int change_tags(lua_State *L, bool remove)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const int count = (int)wf_max_i64(lua_gettop(L) - 1, 1);
    for (int i = 0; i < count; i++)
        wf_lua_check_string(L, i + 2);
    const char **tags = wf_lua_hold(L, (size_t)count * sizeof *tags, NULL);
    for (int i = 0; i < count; i++)
        tags[i] = lua_tostring(L, i + 2);
    wf_error err = {0};
    if (!wf_store_tag(store_of(L), id, tags, count, remove, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int l_tag(lua_State *L)
{
    return change_tags(L, false);
}

static int l_untag(lua_State *L)
{
    return change_tags(L, true);
}

static int l_note(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const char *text = wf_lua_check_string(L, 2);
    bool replace = false;
    wf_lua_read_options(L, 3, &(wf_lua_option){"replace", WF_LUA_BOOLEAN, &replace}, 1);
    wf_error err = {0};
    if (!wf_store_note(store_of(L), id, text, replace, &err))
        wf_lua_raise(L, &err);
    return 0;
}

/* Several runs */

int wf_lua_index_after_runs(lua_State *L)
{
    int index = 2;
    while (wf_lua_test(L, index, &wf_lua_run_type))
        index++;
    return index;
}

const int64_t *wf_lua_hold_runs(lua_State *L, int options_at, int *count)
{
    const bool listed = lua_istable(L, 1);
    if (!listed)
        wf_lua_check_run(L, 1);
    else if (options_at > 2 || !wf_lua_is_list(L, 1))
        wf_lua_expected(L, 1, "runs, or one list of them");
    *count = listed ? (int)lua_rawlen(L, 1) : options_at - 1;
    int64_t *ids = wf_lua_hold(L, (size_t)(*count + 1) * sizeof *ids, NULL);
    for (int i = 0; i < *count; i++) {
        if (listed)
            lua_rawgeti(L, 1, i + 1);
        else
            lua_pushvalue(L, i + 1);
        ids[i] = wf_lua_check_run(L, lua_gettop(L));
        lua_pop(L, 1);
    }
    return ids;
}

static int l_compare(lua_State *L)
{
    wf_destination where = {0};
    const char *metric = NULL;
    bool quiet = false;
    const wf_lua_option options[] = {
        {"metric", WF_LUA_STRING, &metric},
        {"to", WF_LUA_STRING, &where.to},
        {"terminal", WF_LUA_BOOLEAN, &where.terminal},
        {"quiet", WF_LUA_BOOLEAN, &quiet},
    };
    const int options_at = wf_lua_index_after_runs(L);
    wf_lua_read_options(L, options_at, options, WF_COUNT(options));
    int count = 0;
    const int64_t *ids = wf_lua_hold_runs(L, options_at, &count);
    json_t **comparison = wf_lua_hold_json(L);
    wf_error err = {0};
    *comparison = wf_compare_runs(store_of(L), ids, count, &err);
    if (!*comparison)
        wf_lua_raise(L, &err);
    wf_text *text = wf_lua_hold_text(L);
    wf_report_comparison(text, *comparison);
    if (!wf_rank_comparison(wf_lua_session(L), ids, count, *comparison, text, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_json(L, *comparison);
    wf_lua_print_as(L, text);
    if (!quiet)
        wf_lua_show(L);
    if ((!quiet || where.to) &&
        !wf_present_comparison(wf_lua_session(L), *comparison, metric, where, &err))
        wf_lua_raise(L, &err);
    return 1;
}

static int l_delete(lua_State *L)
{
    bool sure = false;
    const int options_at = wf_lua_index_after_runs(L);
    wf_lua_read_options(L, options_at, &(wf_lua_option){"yes", WF_LUA_BOOLEAN, &sure}, 1);
    int count = 0;
    const int64_t *ids = wf_lua_hold_runs(L, options_at, &count);
    wf_error err = {0};
    if (count > 0 && !wf_session_delete(wf_lua_session(L), ids, count, sure, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int l_gc(lua_State *L)
{
    bool checkpoints = false;
    wf_lua_read_options(L, 1, &(wf_lua_option){"checkpoints", WF_LUA_BOOLEAN, &checkpoints}, 1);
    wf_error err = {0};
    if (!wf_session_gc(wf_lua_session(L), checkpoints, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static const wf_lua_function functions[] = {
    {"new_run", l_new_run, "new_run{name, hparams}",
     "A run that computes nothing, to log your own results into. `hparams` is a table of your "
     "own, which `runs` and `compare` can show.",
     "new_run{name = 'bigram', hparams = {smoothing = 0.5}}:log('eval/loss', 2.45)"},
    {"compare", l_compare, "compare(run..., {metric, to, terminal, quiet})",
     "Prints the settings that differ between runs, or a list of runs, and their final figures, "
     "and overlays their curves, unless `quiet`. Gives {runs, settings, metrics}, and for fits the "
     "`ranking` of loo; their picture is a forest.",
     "local a, b = new_run{hparams = {order = 2}}, new_run{hparams = {order = 3}}\n"
     "return compare(a, b, {quiet = true}).settings.order"},
    {"delete_runs", l_delete, "delete_runs(list, {yes})",
     "Deletes all of the runs or none, as run:delete does one.",
     "new_run{name = 'scratch'}\ndelete_runs(runs{where = 'name=scratch'}, {yes = true})"},
    {"gc", l_gc, "gc{checkpoints}",
     "Gives the store's unused space back to the disk. With `checkpoints`, a finished run keeps "
     "only its last, its best and a fork's first.",
     "new_run():delete{yes = true}\ngc()"},
};

static const wf_lua_function methods[] = {
    {"log", l_log, "run:log(name, value, {step})",
     "Stores a number, a string, an image (a tensor over height and width, from 0 to 255) or a "
     "clip. The step is by default the one that the run has reached, or in a new_run the next.",
     WF_LUA_EXAMPLE_RUN "run:log('bleu', 21.3)"},
    {"rename", l_rename, "run:rename(name)", "Gives the run another name, or with \"\" none.",
     "new_run():rename('baseline')"},
    {"tag", l_tag, "run:tag(tag...)", "Adds tags, of one word each. run.tags lists them.",
     "new_run():tag('paper', 'best')"},
    {"untag", l_untag, "run:untag(tag...)", "Removes tags.",
     "local run = new_run()\nrun:tag('best')\nrun:untag('best')"},
    {"note", l_note, "run:note(text, {replace})", "Adds a line to run.notes, or replaces them.",
     "new_run():note('diverges without warm-up')"},
    {"delete", l_delete, "run:delete{yes}",
     "Deletes the run, after asking unless `yes`. It refuses one that is running or has forks.",
     "new_run():delete{yes = true}"},
};

void wf_lua_open_organizing(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
