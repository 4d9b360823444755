#include "ui/commands/sweep.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/models/head_start.h"
#include "storage/catalog.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/report.h"
#include "ui/commands/tuned.h"

enum { MOST_TRIALS = 10000 };

static bool parse_axis(char *values, json_t *over, wf_error *err)
{
    const char *name = strsep(&values, "=");
    name += strspn(name, " ");
    if (!values || strchr(values, '=') || json_object_get(over, name))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "cannot sweep over '%.200s'; give each setting once, with its values, "
                          "and a ';' before the next: 'dropout=0,0.1;seed=1,2'",
                          name);
    json_t *list = json_array();
    bool ok = wf_json_put(over, name, list);
    while (ok && values) {
        const char *value = strsep(&values, ",");
        value += strspn(value, " ");
        ok = json_array_append_new(list, wf_json_text(value, (int64_t)strlen(value))) == 0;
    }
    return ok || wf_fail(err, "out of memory");
}

bool wf_sweep_parse(const char *text, json_t *over, wf_error *err)
{
    char *copy = wf_copy_string(text ? text : "", err);
    bool ok = copy != NULL;
    for (char *rest = copy; ok && rest;) {
        char *axis = strsep(&rest, ";");
        ok = !axis[0] || parse_axis(axis, over, err);
    }
    free(copy);
    return ok;
}

static bool add_seeds(const wf_sweep *sweep, wf_error *err)
{
    if (sweep->seeds == 0)
        return true;
    if (json_object_get(sweep->over, "seed"))
        return wf_fail(err, "the seeds are given twice; give their number, or list them");
    json_t *seeds = json_array();
    bool ok = json_object_set_new(sweep->over, "seed", seeds) == 0;
    for (int64_t seed = 0; ok && seed < wf_min_i64(sweep->seeds, MOST_TRIALS + 1); seed++)
        ok = json_array_append_new(seeds, json_integer(seed)) == 0;
    return ok || wf_fail(err, "out of memory");
}

static bool count_trials(json_t *over, int64_t *count, wf_error *err)
{
    if (json_object_size(over) == 0)
        return wf_fail(err, "there is nothing to sweep over; give settings or seeds");
    *count = 1;
    for (void *at = json_object_iter(over); at; at = json_object_iter_next(over, at)) {
        *count *= (int64_t)json_array_size(json_object_iter_value(at));
        if (*count == 0)
            return wf_fail(err, "'%s' needs a list of values", json_object_iter_key(at));
        if (*count > MOST_TRIALS)
            return wf_fail(err, "a sweep has at most %d trials; split it", MOST_TRIALS);
    }
    return true;
}

/* Start from {0}. */
typedef struct {
    wf_config *config;
    int64_t seed;
    wf_text name;    /* "rates/dropout=0.1/seed=2" */
    wf_text columns; /* ",dropout,seed" */
} trial;

static void clear_trial(trial *t)
{
    wf_config_free(t->config);
    wf_text_clear(&t->name);
    wf_text_clear(&t->columns);
}

static bool set_axis(trial *t, const char *name, const json_t *value, wf_error *err)
{
    const char *typed = json_string_value(value);
    wf_phrase spelled;
    if (wf_same(name, "seed")) {
        t->seed = json_is_integer(value) ? json_integer_value(value) : -1;
        if ((typed && !wf_parse_integer(typed, &t->seed)) || t->seed < 0)
            return wf_fail(err, "a seed must be a whole number from 0");
        spelled = wf_format("%" PRId64, t->seed);
    } else {
        if (!(typed ? wf_config_assign(t->config, name, typed, err)
                    : wf_config_assign_json(t->config, name, value, err)))
            return false;
        const int index = wf_config_find(t->config, name, err);
        name = wf_config_setting(t->config, index)->name;
        spelled = wf_config_text(t->config, index);
    }
    wf_text_add(&t->name, "/%s=%s", name, spelled.text);
    wf_text_add(&t->columns, ",%s", name);
    return true;
}

static bool trace_trial(const wf_sweep *sweep, trial *t, wf_error *err)
{
    wf_config *traced = sweep->trace(sweep->context, t->config, err);
    wf_config_free(t->config);
    t->config = traced;
    if (!traced)
        wf_error_prefix(err, "%s", wf_text_string(&t->name));
    return traced != NULL;
}

static bool make_trial(wf_session *session, const wf_sweep *sweep, int64_t index, int64_t count,
                       trial *t, wf_error *err)
{
    t->config = wf_config_copy(sweep->config, err);
    wf_text_add(&t->name, "%s", sweep->name);
    bool ok = t->config != NULL;
    json_t *over = sweep->over;
    for (void *at = json_object_iter(over); ok && at; at = json_object_iter_next(over, at)) {
        const json_t *values = json_object_iter_value(at);
        count /= (int64_t)json_array_size(values);
        ok = set_axis(t, json_object_iter_key(at), json_array_get(values, (size_t)(index / count)),
                      err);
        index %= count;
    }
    return ok && (!(t->name.failed || t->columns.failed) || wf_fail(err, "out of memory")) &&
           wf_session_find_origin(session, t->config, err) &&
           (!sweep->trace || trace_trial(sweep, t, err));
}

/* So that a mistake in the last trial shows now, and not in the morning. */
static bool check_sweep(wf_session *session, const wf_sweep *sweep, int64_t *count, wf_error *err)
{
    if (!sweep->name[0] || strpbrk(sweep->name, ", \t\r\n"))
        return wf_fail(err, "a sweep's name is one word, with no comma");
    bool ok = add_seeds(sweep, err) && count_trials(sweep->over, count, err);
    for (int64_t i = 0; ok && i < *count; i++) {
        trial t = {0};
        ok = make_trial(session, sweep, i, *count, &t, err);
        if (ok && wf_train_parameter_count(t.config, err) < 0) {
            wf_error_prefix(err, "%s", wf_text_string(&t.name));
            ok = false;
        }
        clear_trial(&t);
    }
    return ok;
}

static bool make_recipe(const wf_sweep *sweep, const trial *t, const wf_watcher *watcher,
                        wf_recipe *recipe, wf_error *err)
{
    wf_train_options options = sweep->options;
    options.seed = (uint64_t)t->seed;
    options.name = wf_text_string(&t->name);
    if (!wf_train_recipe(recipe, t->config, sweep->data, &options, watcher, err))
        return false;
    if (!recipe->options)
        recipe->options = json_object();
    return wf_json_put(recipe->options, "sweep", wf_json_optional(sweep->name)) ||
           wf_fail(err, "out of memory");
}

static bool includes(const json_t *settings, json_t *part)
{
    for (void *at = json_object_iter(part); at; at = json_object_iter_next(part, at))
        if (!json_equal(json_object_get(settings, json_object_iter_key(at)),
                        json_object_iter_value(at)))
            return false;
    return true;
}

static bool has_settings_of(const wf_selection *stored, const wf_run_info *run,
                            const wf_recipe *recipe)
{
    const json_t *has = json_object_get(stored->settings, wf_format("%" PRId64, run->id).text);
    return wf_same(run->model, recipe->model) && includes(has, recipe->options) &&
           wf_same(wf_json_string(has, WF_HEAD_START),
                   wf_json_string(recipe->options, WF_HEAD_START)) &&
           includes(has, recipe->config) &&
           (uint64_t)wf_json_integer(has, "seed") == recipe->seed &&
           wf_same(wf_json_string(has, "data_digest"), recipe->data_digest);
}

/* The newest run that the recipe made, or 0. A run whose settings were changed on the way is no
 * trial, neither of those that it began with nor of those that it has now. */
static bool find_trial(wf_store *store, const wf_recipe *recipe, int64_t *id, bool *done,
                       wf_error *err)
{
    wf_selection stored = {0};
    if (wf_store_list_runs(store, 0, &stored.runs, err))
        stored.settings = wf_store_list_settings(store, 0, err);
    bool ok = stored.settings != NULL;
    *id = 0;
    *done = false;
    for (int64_t i = stored.runs.count - 1; ok && *id == 0 && i >= 0; i--) {
        const wf_run_info *run = &stored.runs.items[i];
        if (run->parent || !has_settings_of(&stored, run, recipe))
            continue;
        json_t *changes = wf_store_list_changes(store, run->id, err);
        ok = changes != NULL;
        if (ok && json_array_size(changes) == 0) {
            *id = run->id;
            *done = run->status == WF_RUN_DONE && run->steps >= recipe->steps;
        }
        json_decref(changes);
    }
    wf_selection_clear(&stored);
    return ok;
}

/* A trial keeps its mesh and layout unless the sweep names others. It is not told where the data is
 * if it cannot take a path, as when it holds its own. */
static bool resume_trial(wf_session *session, const wf_sweep *sweep, const wf_recipe *recipe,
                         int64_t id, wf_error *err)
{
    wf_resume_options options = {.steps = recipe->steps, .where = sweep->options.where};
    wf_recipe stored = {0};
    if (!wf_store_read_recipe(session->store, id, &stored, err))
        return false;
    wf_error ignored;
    if (!wf_same(stored.data, recipe->data) && wf_run_move_data(&stored, recipe->data, &ignored))
        options.data = recipe->data;
    wf_recipe_clear(&stored);
    return wf_session_resume(session, id, &options, err);
}

/* `id` is 0 if the trial could not begin. */
static bool compute_trial(wf_session *session, const wf_sweep *sweep, wf_recipe *recipe,
                          const char *label, int64_t *id, wf_error *err)
{
    bool done;
    if (!find_trial(session->store, recipe, id, &done, err))
        return false;
    wf_print_note("%s: %s%s", label, recipe->name, done ? " is done already" : "");
    if (done)
        return true;
    return *id ? resume_trial(session, sweep, recipe, *id, err)
               : wf_session_start(session, recipe, id, err);
}

static bool run_trial(wf_session *session, const wf_sweep *sweep, const trial *t, int64_t count,
                      wf_sweep_result *result, wf_error *err)
{
    const int64_t index = result->runs.count;
    const wf_phrase label = wf_format("trial %" PRId64 " of %" PRId64, index + 1, count);
    wf_recipe recipe = {0};
    int64_t id = 0;
    const bool ok = make_recipe(sweep, t, index == 0 ? wf_terminal_notes() : NULL, &recipe, err) &&
                    compute_trial(session, sweep, &recipe, label.text, &id, err);
    wf_recipe_clear(&recipe);
    if (wf_interrupt_requested() || (!ok && err->status == WF_INTERRUPTED))
        return wf_fail_as(err, WF_INTERRUPTED,
                          "interrupted in %s; repeat the sweep to go on from there", label.text);
    if (!ok && id == 0)
        return false;
    if (!ok) {
        wf_print_note("warning: %s", err->message);
        result->unfinished++;
    }
    return wf_list_add(&result->runs, id, err);
}

/* The trials in their order, with what varies and the main figures. */
static bool report(wf_store *store, const trial *t, wf_sweep_result *result, wf_error *err)
{
    wf_selection all = {0};
    wf_text columns = {0};
    wf_text_add(&columns, "status,step%s", wf_text_string(&t->columns));
    bool ok = wf_store_list_runs(store, result->runs.items[0], &all.runs, err);
    for (int i = 0; ok && wf_main_figures[i]; i++)
        if (wf_run_figure(all.runs.items, wf_main_figures[i]))
            wf_text_add(&columns, ",%s", wf_main_figures[i]);
    wf_selection_clear(&all);
    const wf_run_query query = {.columns = wf_text_string(&columns),
                                .among = result->runs.items,
                                .among_count = result->runs.count};
    ok = ok && wf_select_runs(store, &query, &all, err);
    if (ok)
        wf_report_runs(&result->table, &all);
    wf_selection_clear(&all);
    wf_text_clear(&columns);
    return ok;
}

bool wf_session_sweep(wf_session *session, const wf_sweep *sweep, wf_sweep_result *result,
                      wf_error *err)
{
    int64_t count = 0;
    if (!check_sweep(session, sweep, &count, err)) {
        err->status = WF_BAD_USAGE;
        return false;
    }
    const bool quiet = session->quiet;
    session->quiet = true;
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        trial t = {0};
        ok = make_trial(session, sweep, i, count, &t, err) &&
             run_trial(session, sweep, &t, count, result, err) &&
             (i + 1 < count || report(session->store, &t, result, err));
        clear_trial(&t);
    }
    session->quiet = quiet;
    return ok;
}

void wf_sweep_result_clear(wf_sweep_result *result)
{
    free(result->runs.items);
    wf_text_clear(&result->table);
    *result = (wf_sweep_result){0};
}
