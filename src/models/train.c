/* The trainer: the one kind of run that every family of models shares. */
#include "src/models/train.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/engine/profile.h"
#include "src/models/arrange.h"
#include "src/models/blocks.h"
#include "src/models/head_start.h"
#include "src/models/saved.h"
#include "src/models/text_settings.h"
#include "src/models/traced.h"
#include "src/models/trainer.h"
#include "src/run/precision.h"

static bool read_recipe(wf_trainer *t, wf_sharding *sharding, wf_error *err)
{
    const wf_recipe *recipe = t->run->recipe;
    if (recipe->steps < wf_max_i64(t->run->step, 1))
        return wf_fail(err,
                       "the run is at step %" PRId64 ", so it cannot stop at %" PRId64
                       "; give a later step",
                       t->run->step, recipe->steps);
    t->family = wf_config_preset(t->config)->family;
    t->learner.optimizer_began = wf_recipe_step(recipe, WF_OPTIMIZER_BEGAN);
    if (t->learner.optimizer_began < 0 || t->learner.optimizer_began > t->run->step)
        return wf_fail(err,
                       "the run's recipe is damaged: its optimizer begins after its checkpoint");
    t->data = wf_data_of_run(t->run, err);
    return t->data && wf_recipe_sharding(recipe, sharding, err);
}

static bool set_up(wf_trainer *t, wf_error *err)
{
    wf_sharding sharding;
    if (!read_recipe(t, &sharding, err))
        return false;
    const wf_recipe *recipe = t->run->recipe;
    wf_learner *l = &t->learner;
    l->config = t->config;
    l->seed = recipe->seed;
    l->data = t->data;
    l->step = t->run->step;
    l->engine = wf_engine_new_across(t->run->ranks, &sharding, 1, err);
    wf_graph *training = l->engine ? wf_saved_graph(recipe, true, err) : NULL;
    if (!training || !wf_learner_open(l, training, wf_saved_graph(recipe, false, err), err))
        return false;
    t->streaks = wf_alloc_array(wf_phase_program(&t->learner.training)->outputs.count,
                                sizeof *t->streaks, err);
    return t->streaks != NULL;
}

static void warn_of_data(const wf_trainer *t, const wf_phase *phase)
{
    const char *text = phase->plan ? wf_batch_plan_warning(phase->plan) : NULL;
    if (text)
        wf_watcher_note(t->run->watcher, true, "%s", text);
}

static void warn_of_patience(const wf_trainer *t)
{
    const int64_t patience = t->stepper.stopping.patience;
    const int64_t steps = t->run->recipe->steps;
    if (wf_stops_early(t->config) && t->data->holds_none_out)
        wf_watcher_note(t->run->watcher, true,
                        "early_stopping has no effect, as no examples are held out");
    else if (t->run->step == 0 && wf_stops_early(t->config) &&
             (steps - 1) / t->stepper.eval_every <= patience)
        wf_watcher_note(t->run->watcher, true,
                        "early_stopping=%" PRId64 " cannot shorten a run of %" PRId64
                        " steps that is evaluated every %" PRId64 "; lower eval_every",
                        patience, steps, t->stepper.eval_every);
}

/* A short trial of a longer schedule is meant to end in its warm-up, so this goes by the span. */
static void warn_of_warmup(const wf_trainer *t)
{
    wf_error unknown;
    const int64_t warmup = wf_config_integer(t->config, "warmup_steps");
    const int64_t span =
        wf_max_i64(wf_config_integer(t->config, "train_steps"), t->run->recipe->steps);
    if (t->run->step == 0 && warmup > span &&
        wf_config_has_effect(t->config, wf_config_find(t->config, "warmup_steps", &unknown)))
        wf_watcher_note(t->run->watcher, true,
                        "warmup_steps=%" PRId64 " outlasts the schedule's %" PRId64
                        " steps, so the learning rate never reaches its peak; lower it",
                        warmup, span);
}

static void warn_of_lead_in(const wf_trainer *t)
{
    const int64_t lead_in = wf_phase_program(&t->learner.training)->rhythm.lead_in;
    if (t->learner.optimizer_began + lead_in >= t->run->recipe->steps && lead_in > 0)
        wf_watcher_note(t->run->watcher, true,
                        "the optimizer's burn-in of %" PRId64 " steps outlasts the run, so no "
                        "weight moves; shorten it",
                        lead_in);
}

static void warn_of_speed(const wf_trainer *t)
{
    const wf_watcher *watcher = t->run->watcher;
    const char *text;
    for (int i = 0;
         (text = wf_executable_warning(t->learner.training.buckets[0].executables[0], i)); i++)
        wf_watcher_note(watcher, true, "%s", text);
    wf_warn_of_precision(watcher, wf_config_string(t->config, "precision"));
}

static void warn(const wf_trainer *t)
{
    const wf_watcher *watcher = t->run->watcher;
    if (t->run->step == t->learner.optimizer_began)
        wf_note_blocks(watcher, t->learner.training.graph, t->config);
    warn_of_speed(t);
    warn_of_data(t, &t->learner.training);
    warn_of_data(t, &t->learner.evaluation);
    warn_of_patience(t);
    warn_of_warmup(t);
    warn_of_lead_in(t);
    const int64_t span = wf_config_integer(t->config, "train_steps");
    const int64_t last = t->run->recipe->steps;
    const double rate = wf_schedule_rate(&t->learner.schedule, (double)(last - 1));
    const bool has_bottomed = rate == t->learner.schedule.rate * t->learner.schedule.floor;
    if (t->learner.has_rate && last > span && has_bottomed && rate < t->learner.schedule.rate)
        wf_watcher_note(watcher, true,
                        "the schedule ends at step %" PRId64 ", after which the learning rate "
                        "stays at %g; a new run with train_steps=%" PRId64 " stretches it",
                        span, rate, last);
}

static void read_intervals(wf_trainer *t)
{
    wf_stepper_read_intervals(&t->stepper, t->config);
    t->stepper.stopping = (wf_stopping_rule){
        .patience = wf_config_integer(t->config, "early_stopping"),
        .delta = wf_config_real(t->config, "early_stopping_delta"),
        .examples = wf_config_integer(t->config, "eval_examples"),
    };
}

static bool adjust(void *context, const wf_config *before, wf_error *err)
{
    wf_trainer *t = context;
    read_intervals(t);
    return wf_learner_adjust(&t->learner, before, err);
}

static bool fill_variables(const wf_trainer *t, wf_error *err)
{
    const wf_graph *with_optimizer = t->learner.training.buckets[0].graph;
    const bool restarts = t->run->step == t->learner.optimizer_began;
    const wf_origin *origin = t->family->origin;
    if ((restarts || !t->run->checkpoint.send) &&
        !wf_engine_initialize_rest(t->learner.engine, with_optimizer, t->run->recipe->seed,
                                   origin ? origin->gives : NULL, t->run->recipe, err))
        return false;
    if (!t->run->checkpoint.send)
        return (!origin || origin->give(t->run->recipe, t->learner.engine, err)) &&
               wf_head_start_give(t->run->recipe, t->learner.engine, err);
    if (restarts)
        wf_watcher_note(
            t->run->watcher, false,
            "the optimizer keeps other state than the checkpoint's, so it starts afresh");
    return wf_run_restore(t->run, &t->stepper, restarts ? WF_OPTIMIZER_PREFIX : NULL, err);
}

static bool get_ready(wf_trainer *t, wf_error *err)
{
    if (!set_up(t, err))
        return false;
    t->stepper = (wf_stepper){
        .engine = t->learner.engine,
        .context = t,
        .step = wf_trainer_step,
        .evaluate = t->learner.evaluation.plan ? wf_trainer_evaluate : NULL,
        .summarize = wf_trainer_summarize,
        .adjust = adjust,
    };
    read_intervals(t);
    return fill_variables(t, err) && wf_learner_start(&t->learner, t->run->watcher, err);
}

static void tear_down(wf_trainer *t)
{
    free(t->gauge_values.items);
    free(t->streaks);
    free(t->figures.items);
    wf_learner_close(&t->learner);
    wf_engine_free(t->learner.engine);
    wf_dataset_free(t->data);
}

static bool execute(wf_run *run, wf_error *err)
{
    wf_trainer t = {.run = run, .config = run->settings};
    bool ok = get_ready(&t, err);
    if (ok)
        warn(&t);
    ok = ok && wf_run_begin(run, t.learner.engine, err) && wf_run_loop(run, &t.stepper, err);
    tear_down(&t);
    return ok;
}

static json_t *profile(wf_run *run, int64_t turns, wf_error *err)
{
    wf_trainer t = {.run = run, .config = run->settings};
    const wf_workload steps = {"step", turns, &t, wf_trainer_rehearse};
    const bool ready = get_ready(&t, err);
    if (ready)
        warn_of_speed(&t);
    json_t *result = ready ? wf_engine_profile(t.learner.engine, &steps, err) : NULL;
    tear_down(&t);
    return result;
}

static bool check_settings(const wf_config *settings, wf_error *err)
{
    return wf_schedule_read(&(wf_schedule){0}, settings, err) && wf_optimizer_check(settings, err);
}

static bool verify(const wf_recipe *recipe, wf_error *err)
{
    wf_graph *training = wf_saved_graph(recipe, true, err);
    wf_graph *evaluation = training ? wf_saved_graph(recipe, false, err) : NULL;
    const bool ok = evaluation != NULL;
    wf_graph_free(training);
    wf_graph_free(evaluation);
    return ok;
}

static bool suit(const wf_config *before, wf_config *after, const wf_watcher *watcher,
                 wf_error *err)
{
    return wf_optimizer_suit(after, before, watcher, err);
}

static void advise(const wf_config *before, const wf_config *after, const wf_watcher *watcher)
{
    if (!wf_config_is(after, "optimizer", wf_config_string(before, "optimizer")))
        wf_optimizer_advise(after, watcher);
    wf_arrange_advise(before, after, watcher);
    wf_traced_advise(before, after, watcher);
}

const wf_run_kind wf_train_kind = {
    .name = "train",
    .execute = execute,
    .settings = wf_train_config,
    .check = check_settings,
    .revise = wf_saved_revise,
    .suit = suit,
    .advise = advise,
    .move_data = wf_saved_move_data,
    .verify = verify,
    .profile = profile,
};
