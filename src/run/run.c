#include "src/run/run.h"

#include "src/base/system.h"
#include "src/graph/save.h"
#include "src/run/arrangement.h"
#include "src/run/changes.h"
#include "src/run/control.h"
#include "src/run/plugins.h"
#include "src/run/relay.h"
#include "src/run/spread.h"

wf_registry *wf_run_kinds(void)
{
    static wf_registry kinds = {.what = "kind of run"};
    return &kinds;
}

int64_t wf_run_last_step(const wf_run *run)
{
    return run->until > 0 && run->until < run->recipe->steps ? run->until : run->recipe->steps;
}

static void enter(const wf_run *run, wf_run_stage stage)
{
    if (!run->vitals)
        return;
    run->vitals->ended += stage == WF_STAGE_IDLE;
    run->vitals->stage = stage;
}

static bool share_advice(const wf_run *run, wf_error *err)
{
    wf_vitals *vitals = run->vitals;
    wf_phrase advice = {0};
    if (vitals && vitals->advise)
        advice = vitals->advise(vitals->context);
    if (!wf_ranks_broadcast(run->ranks, 0, &advice, sizeof advice, err))
        return false;
    if (vitals)
        vitals->advice = advice;
    enter(run, WF_STAGE_COMPUTING);
    return true;
}

/* Nothing is recorded until every rank has come this far. */
bool wf_run_begin(wf_run *run, const wf_engine *engine, wf_error *err)
{
    wf_recipe recipe = *run->recipe; /* It owns nothing. */
    recipe.ranks = wf_ranks_count(run->ranks);
    wf_ranks_begin(run->ranks);
    run->begun = wf_ranks_agree(run->ranks, true, err) &&
                 run->recorder->begin(run->recorder->context, &recipe, run->step, err);
    if (!run->begun)
        return false;
    const bool shared = share_advice(run, err);
    wf_control_begin(run->control);
    return shared && (!engine || wf_monitor_open(&run->monitor, engine, run->recorder, err));
}

static bool serve(const void *context, const wf_checkpoint *state, wf_error *err)
{
    (void)err;
    const wf_run *run = context;
    wf_control_serve(run->control, state);
    return true;
}

/* The ranks meet now and then during a pause, since a signal may come to any of them. */
bool wf_run_serve(wf_run *run, const wf_checkpoint *state, wf_error *err)
{
    for (bool served = false;; served = true) {
        struct {
            bool wanted;
            bool paused;
            bool interrupted;
        } any = {wf_control_is_wanted(run->control), wf_control_is_paused(run->control),
                 wf_interrupt_requested()};
        if (!wf_ranks_merge(run->ranks, &any, sizeof any, err))
            return false;
        const bool holds = any.paused && !any.interrupted;
        if (!holds && (served || !any.wanted))
            return !served || wf_relay_json(run->ranks, &run->changes, err);
        if (!wf_relay_state(run->ranks, state, serve, run, err))
            return false;
    }
}

static bool record(const void *context, const wf_checkpoint *state, wf_error *err)
{
    const wf_recorder *recorder = context;
    return recorder->checkpoint(recorder->context, state, err);
}

bool wf_run_save(const wf_run *run, const wf_checkpoint *state, wf_error *err)
{
    enter(run, WF_STAGE_SAVING);
    const bool saved = wf_relay_state(run->ranks, state, record, run->recorder, err);
    enter(run, WF_STAGE_COMPUTING);
    return saved;
}

static bool read_settings(wf_run *run, const wf_run_kind *kind, wf_error *err)
{
    const wf_recipe *recipe = run->recipe;
    run->changes = recipe->changes ? json_deep_copy(recipe->changes) : json_array();
    if (!run->changes)
        return wf_fail(err, "out of memory");
    if (!kind->settings)
        return true;
    run->settings = kind->settings(recipe, err);
    return run->settings && wf_changes_apply(run->changes, run->step, run->settings, err);
}

static void release(wf_run *run)
{
    wf_monitor_close(&run->monitor);
    wf_config_free(run->settings);
    json_decref(run->changes);
    run->settings = NULL;
    run->changes = NULL;
}

/* What a kind is asked to do with a run. */
typedef struct {
    const wf_run_kind *kind;
    bool profiles;
    int64_t turns;
    json_t *profile;
} errand;

static bool take_part(wf_run *run, errand *e, wf_error *err)
{
    const wf_relay checkpoint = {run->ranks, run->checkpoint};
    if (checkpoint.source.send)
        run->checkpoint = wf_relay_stream(&checkpoint);
    enter(run, WF_STAGE_STARTING);
    bool ok = read_settings(run, e->kind, err);
    if (ok && e->profiles)
        e->profile = e->kind->profile(run, e->turns, err);
    ok = ok && (e->profiles ? e->profile != NULL : e->kind->execute(run, err));
    release(run);
    run->checkpoint = checkpoint.source;
    ok = wf_ranks_agree(run->ranks, ok, err);
    enter(run, WF_STAGE_IDLE);
    return ok;
}

/* On as many ranks as have a device. A mesh that is wrong is for the kind to report. */
static bool perform(wf_run *run, errand *e, wf_error *err)
{
    wf_sharding sharding;
    const wf_watcher *watcher = run->recipe->mesh ? run->watcher : NULL;
    const int used = wf_recipe_sharding(run->recipe, &sharding, &(wf_error){0})
                         ? wf_spread_devices(run->ranks, &sharding, watcher)
                         : 1;
    wf_ranks_begin(run->ranks);
    const bool ok = !wf_ranks_begin_among(run->ranks, used) || take_part(run, e, err);
    return wf_ranks_agree(run->ranks, ok, err);
}

bool wf_run_execute(wf_run *run, wf_error *err)
{
    errand e = {wf_registry_find(wf_run_kinds(), run->recipe->kind, err)};
    if (!e.kind)
        return false;
    wf_error outcome = {0};
    const bool done = perform(run, &e, &outcome);
    if (done)
        outcome = (wf_error){0};
    const bool ended =
        !run->begun || run->recorder->end(run->recorder->context, run->step, &outcome, err);
    if (!done) /* The cause matters more than a failure to record it. */
        *err = outcome;
    return done && ended;
}

json_t *wf_run_profile(wf_run *run, int64_t turns, wf_error *err)
{
    const wf_recipe *recipe = run->recipe;
    errand e = {wf_registry_find(wf_run_kinds(), recipe->kind, err), true, turns};
    if (e.kind && !e.kind->profile)
        wf_error_set(err, WF_FAILED, "a run of the kind '%s' has no steps to time", recipe->kind);
    if (!e.kind || !e.kind->profile || !perform(run, &e, err)) {
        json_decref(e.profile);
        return NULL;
    }
    json_object_update_new(e.profile, json_pack("{ss? ss? ss? sI}", "model", recipe->model, "mesh",
                                                recipe->mesh, "layout", recipe->layout, "step",
                                                (json_int_t)run->step));
    return e.profile;
}

wf_config *wf_recipe_settings(const wf_recipe *recipe, wf_error *err)
{
    const wf_run_kind *kind = wf_registry_find(wf_run_kinds(), recipe->kind, err);
    if (kind && !kind->settings)
        wf_error_set(err, WF_FAILED, "this needs a trained model, but the run is of the kind '%s'",
                     recipe->kind);
    return kind && kind->settings ? kind->settings(recipe, err) : NULL;
}

static bool check_graphs(const wf_recipe *recipe, wf_error *err)
{
    json_t *graphs = recipe->graphs;
    if (graphs && !json_is_object(graphs))
        return wf_fail(err, "its graphs are not a JSON object");
    for (void *at = json_object_iter(graphs); at; at = json_object_iter_next(graphs, at)) {
        wf_graph *g = wf_graph_load(json_object_iter_value(at), &recipe->tensors, err);
        if (!g) {
            wf_error_prefix(err, "'%s'", json_object_iter_key(at));
            return false;
        }
        wf_graph_free(g);
    }
    return true;
}

bool wf_run_check_recipe(const wf_recipe *recipe, wf_error *err)
{
    const wf_run_kind *kind = wf_registry_find(wf_run_kinds(), recipe->kind, err);
    wf_run run = {recipe, .step = INT64_MAX};
    wf_sharding sharding;
    if (!kind || !wf_recipe_sharding(recipe, &sharding, err) ||
        !wf_recipe_check_plugin_list(recipe, err))
        return false;
    const bool ok = read_settings(&run, kind, err) && check_graphs(recipe, err) &&
                    (!kind->verify || kind->verify(recipe, err));
    release(&run);
    /* Its preset or its ops may be those of a plugin that is not there. */
    return ok || !wf_recipe_check_plugins(recipe, &(wf_error){0});
}

static bool assign(wf_config *config, const json_t *asked, wf_error *err)
{
    return json_is_string(asked) ? wf_config_set(config, json_string_value(asked), err)
                                 : wf_config_load(config, asked, err);
}

/* `before` starts as the run's settings, and `asked` is as for wf_run_change. */
static json_t *plan_changes(const wf_run *run, wf_config *before, const json_t *asked,
                            wf_error *err)
{
    const int64_t step = run->step + 1;
    const wf_run_kind *kind = wf_registry_find(wf_run_kinds(), run->recipe->kind, err);
    wf_config *after =
        wf_changes_apply(run->changes, step, before, err) ? wf_config_copy(before, err) : NULL;
    const bool fits = after && assign(after, asked, err) && kind->check(after, err);
    json_t *changes = fits ? wf_changes_between(before, after, step, err) : NULL;
    wf_config_free(after);
    return changes;
}

static void refuse_all(const wf_recipe *recipe, const json_t *asked, wf_error *err)
{
    json_t *copy = json_deep_copy(asked); /* Jansson cannot walk a const object. */
    const char *name = json_is_string(copy) ? json_string_value(copy)
                                            : json_object_iter_key(json_object_iter(copy));
    name = name ? name : "a setting";
    wf_error_set(err, WF_FAILED,
                 "%.*s cannot change, as nothing can in a run of the kind '%s'; start a new run "
                 "with it",
                 (int)strcspn(name, "="), name, recipe->kind);
    json_decref(copy);
}

json_t *wf_run_change(wf_run *run, const json_t *asked, wf_error *err)
{
    if (!run->settings) {
        refuse_all(run->recipe, asked, err);
        return NULL;
    }
    wf_config *before = wf_config_copy(run->settings, err);
    json_t *changes = before ? plan_changes(run, before, asked, err) : NULL;
    wf_config_free(before);
    if (changes && run->recorder->change(run->recorder->context, changes, err) &&
        wf_changes_add(run->changes, changes, err))
        return changes;
    json_decref(changes);
    return NULL;
}

static bool assign_for_fork(const wf_run_kind *kind, wf_config *config, const json_t *asked,
                            const wf_watcher *watcher, wf_error *err)
{
    wf_config *before = wf_config_copy(config, err);
    if (!before)
        return false;
    const bool ok =
        assign(config, asked, err) && (!kind->suit || kind->suit(before, config, watcher, err));
    if (ok)
        wf_warn_of_idle_settings(watcher, config);
    else
        err->status = WF_BAD_USAGE;
    if (ok && kind->advise)
        kind->advise(before, config, watcher);
    wf_config_free(before);
    return ok;
}

bool wf_run_fork_recipe(wf_recipe *recipe, int64_t step, const json_t *asked,
                        const wf_watcher *watcher, wf_error *err)
{
    const wf_run_kind *kind = wf_registry_find(wf_run_kinds(), recipe->kind, err);
    if (!kind)
        return false;
    if (!kind->settings) {
        if (asked)
            refuse_all(recipe, asked, err);
        return !asked;
    }
    wf_config *config = kind->settings(recipe, err);
    const bool ok = config && wf_changes_apply(recipe->changes, step, config, err) &&
                    (!asked || assign_for_fork(kind, config, asked, watcher, err)) &&
                    kind->check(config, err) &&
                    wf_recipe_set_step(recipe, WF_FORK_STEP, step, err) &&
                    kind->revise(recipe, config, err);
    wf_config_free(config);
    json_array_clear(recipe->changes);
    return ok;
}

bool wf_run_move_data(wf_recipe *recipe, const char *path, wf_error *err)
{
    const wf_run_kind *kind = wf_registry_find(wf_run_kinds(), recipe->kind, err);
    if (kind && !kind->move_data)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a run of the kind '%s' has its data in the store; give it none",
                          recipe->kind);
    return kind && kind->move_data(recipe, path, err);
}

bool wf_run_progress(wf_run *run, const wf_progress *progress, wf_error *err)
{
    if (run->watcher && run->watcher->progress)
        run->watcher->progress(run->watcher->context, progress);
    return wf_monitor_read(&run->monitor, progress, err);
}

void wf_watcher_note(const wf_watcher *watcher, bool warning, const char *format, ...)
{
    if (!watcher || !watcher->note)
        return;
    wf_error line;
    va_list args;
    va_start(args, format);
    wf_error_vset(&line, WF_OK, format, args);
    va_end(args);
    watcher->note(watcher->context, warning, line.message);
}

void wf_warn_of_idle_settings(const wf_watcher *watcher, const wf_config *config)
{
    for (int i = 0; i < wf_config_count(config); i++) {
        const wf_setting *setting = wf_config_setting(config, i);
        const bool asked = wf_config_changed(config, i) || wf_config_named(config, i);
        if (asked && !wf_config_has_effect(config, i))
            wf_watcher_note(watcher, true, "%s=%s has no effect unless %s", setting->name,
                            wf_config_text(config, i).text, setting->needs->text);
    }
}
