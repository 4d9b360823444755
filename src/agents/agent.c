/* Computing an agent's run: its steps, its evaluations and its state. */
#include "src/agents/agent.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/agents/agent_family.h"
#include "src/agents/agent_parts.h"
#include "src/agents/agent_recipe.h"
#include "src/models/saved.h"
#include "src/run/checkpoint.h"
#include "src/run/precision.h"

wf_key wf_agent_key(const wf_agent *a, const char *use, int64_t step)
{
    const wf_key of_use = wf_key_fold((wf_key){a->run->recipe->seed}, wf_random_site(use));
    return wf_key_fold(of_use, (uint64_t)step);
}

static wf_bundle *state_after(wf_agent *a, int64_t step)
{
    return &a->states[step % 2];
}

static bool send_state(const void *context, wf_sink sink, wf_error *err)
{
    const wf_agent *a = context;
    return wf_stream_send(wf_bundle_stream(&a->states[a->run->step % 2]), sink, err);
}

/* Games in a model begin anew at each step, so they are no part of the state. */
static bool keep_policy(const wf_agent *a, wf_bundle *state, wf_error *err)
{
    return wf_checkpoint_check(a->stepper.engine, err) &&
           wf_ppo_save(a->ppo, WF_AGENT_POLICY, wf_bundle_sink(state), err) &&
           (a->model.world || wf_env_save(a->real, WF_AGENT_GAMES, state, err));
}

/* Steps */

/* What the model pays is never logged as a real score. */
static bool log_iteration(wf_agent *a, int64_t step, wf_error *err)
{
    const char *score = a->model.world ? WF_SIMULATED_SCORE : WF_TRAINING_SCORE;
    const wf_recorder *recorder = a->run->recorder;
    for (int64_t i = 0; i < a->figures.count; i++) {
        const wf_figure *f = &a->figures.items[i];
        const bool is_score = wf_same(f->name, "score");
        const wf_phrase name = wf_format("ppo/%s", f->name);
        if (!recorder->metric(recorder->context, is_score ? score : name.text, step, f->value, err))
            return false;
        if (is_score)
            a->detail =
                wf_format("%s %.3g", a->model.world ? "simulated score" : "score", f->value);
    }
    return true;
}

static bool teach_policy(wf_agent *a, int64_t step, wf_bundle *state, wf_error *err)
{
    wf_monitor_follow(&a->run->monitor, a->stepper.engine);
    wf_env *dream = a->model.world ? wf_agent_dream(a, step, err) : NULL;
    wf_env *env = a->model.world ? dream : a->real;
    const bool ok = env && wf_ppo_iterate(a->ppo, env, &a->figures, err) &&
                    keep_policy(a, state, err) && log_iteration(a, step, err);
    wf_env_free(dream);
    a->work += (double)(wf_config_integer(a->config, "games") *
                        wf_config_integer(a->config, "rollout_steps"));
    return ok;
}

static bool follow_agenda(wf_agent *a, wf_bundle *state, wf_error *err)
{
    const wf_agenda_task task = wf_agenda_next_task(&a->agenda, a->config);
    const wf_agenda after = wf_agenda_after(&a->agenda, a->config);
    const bool ok = task == WF_TASK_COLLECT ? wf_agent_collect(a, &after, state, err)
                    : task == WF_TASK_WORLD ? wf_agent_teach_model(a, &after, state, err)
                                            : teach_policy(a, after.step, state, err);
    a->agenda = after;
    return ok;
}

static bool show_progress(wf_agent *a, int64_t step, int64_t epoch, wf_error *err)
{
    const wf_phrase place = wf_format(epoch > 0 ? "epoch %" PRId64 "  " : "", epoch);
    const wf_phrase detail = wf_format("%s%s%s", place.text, a->detail.text, a->score.text);
    const wf_progress progress = {step, a->run->recipe->steps, a->work, "frames", detail.text};
    return wf_run_progress(a->run, &progress, err);
}

static bool take(void *context, int64_t step, wf_error *err)
{
    wf_agent *a = context;
    const wf_bundle *before = state_after(a, step - 1);
    const int64_t epoch = a->agenda.epoch;
    wf_bundle *state = state_after(a, step);
    wf_bundle_clear(state);
    a->figures.count = 0;
    bool ok = true;
    for (int64_t i = 0; ok && i < before->count; i++)
        ok = wf_bundle_put(state, before->items[i].name, before->items[i].tensor, err);
    return ok && (a->loops ? follow_agenda(a, state, err) : teach_policy(a, step, state, err)) &&
           show_progress(a, step, epoch, err);
}

static bool is_milestone(const void *context)
{
    const wf_agent *a = context;
    return wf_agenda_ends_epoch(&a->agenda);
}

/* Evaluations */

static bool pass_metric(void *context, const char *name, int64_t step, double value, wf_error *err)
{
    wf_agent *a = context;
    if (wf_same(name, WF_MEAN_REWARD))
        a->score = wf_format("  " WF_MEAN_REWARD " %.3g", value);
    return a->run->recorder->metric(a->run->recorder->context, name, step, value, err);
}

static bool pass_media(void *context, const wf_media *media, wf_error *err)
{
    const wf_agent *a = context;
    return a->run->recorder->media(a->run->recorder->context, media, err);
}

/* Each has the same games, so that scores differ only as the policies do. */
static bool evaluate(void *context, double *loss, wf_error *err)
{
    wf_agent *a = context;
    wf_recorder recorder = wf_null_recorder(a);
    recorder.metric = pass_metric;
    recorder.media = pass_media;
    wf_evaluation e = wf_agent_evaluation(a->config);
    e.seed = a->run->recipe->seed;
    e.recorder = &recorder;
    e.step = a->run->step;
    e.ranks = a->run->ranks;
    *loss = NAN; /* It never stops early. */
    return wf_evaluate_real(&e, a->real, wf_ppo_player(a->ppo), err) &&
           (!a->loops || wf_agent_evaluate_model(a, &e, err));
}

static bool adjust(void *context, const wf_config *before, wf_error *err)
{
    wf_agent *a = context;
    wf_stepper_read_intervals(&a->stepper, a->config);
    return wf_ppo_adjust(a->ppo, before, err);
}

/* Setting up */

static bool open_ppo(wf_agent *a, wf_error *err)
{
    const wf_recipe *recipe = a->run->recipe;
    wf_graph *loss = wf_saved_get(recipe, WF_POLICY_TRAIN_GRAPH, err);
    wf_graph *policy = loss ? wf_saved_get(recipe, WF_POLICY_EVAL_GRAPH, err) : NULL;
    if (policy)
        a->ppo = wf_ppo_new(a->config, (wf_ppo_graphs){loss, policy}, a->real, a->stepper.engine,
                            recipe->seed, err);
    wf_graph_free(policy);
    wf_graph_free(loss);
    return a->ppo != NULL;
}

static bool open_policy(wf_agent *a, wf_error *err)
{
    const wf_recipe *recipe = a->run->recipe;
    const wf_game *game = wf_game_find(wf_config_string(a->config, "game"), err);
    const int64_t began = wf_recipe_step(recipe, WF_GAMES_BEGAN);
    const wf_env_options options = {
        .games = wf_config_integer(a->config, "games"),
        .stack = wf_config_integer(a->config, "frame_stack"),
        .max_noops = wf_config_integer(a->config, "max_noops"),
        .step_limit = wf_config_integer(a->config, "step_limit"),
        .seed = wf_agent_key(a, "agent/games", began).seed,
    };
    a->real = game ? wf_env_real(game, &options, err) : NULL;
    if (!a->real || !wf_recipe_sharding(recipe, &a->sharding, err))
        return false;
    a->stepper.engine = wf_engine_new_across(a->run->ranks, &a->sharding, 1, err);
    return a->stepper.engine && open_ppo(a, err);
}

static bool restore_policy(wf_agent *a, const wf_bundle *state, wf_error *err)
{
    const bool has_games =
        !a->model.world && a->run->step != wf_recipe_step(a->run->recipe, WF_GAMES_BEGAN);
    return wf_ppo_restore(a->ppo, WF_AGENT_POLICY, wf_bundle_stream(state), err) &&
           (!has_games || wf_env_restore(a->real, WF_AGENT_GAMES, state, err));
}

static bool get_ready(wf_agent *a, wf_error *err)
{
    wf_run *run = a->run;
    wf_bundle *state = state_after(a, run->step);
    if (run->recipe->steps < wf_max_i64(run->step, 1))
        return wf_fail(err,
                       "the run is at step %" PRId64 ", so it cannot stop at %" PRId64
                       "; give a later step",
                       run->step, run->recipe->steps);
    a->loops = wf_agent_loops(a->config);
    a->stepper = (wf_stepper){
        .context = a,
        .evaluate = evaluate,
        .adjust = adjust,
        .take = take,
        .state = {send_state, a},
        .is_milestone = is_milestone,
    };
    wf_stepper_read_intervals(&a->stepper, a->config);
    return (run->step == 0 || wf_stream_send(run->checkpoint, wf_bundle_sink(state), err)) &&
           (!a->loops || wf_agenda_read(&a->agenda, run->recipe, a->config, run->step, err)) &&
           open_policy(a, err) &&
           (!(a->loops || wf_agent_has_world(run->recipe)) || wf_agent_model_open(a, state, err)) &&
           (run->step == 0 ? keep_policy(a, state, err) : restore_policy(a, state, err));
}

static void warn_if_short(const wf_agent *a)
{
    const wf_run *run = a->run;
    const int64_t end = wf_agenda_end(&a->agenda, a->config, 1);
    const int64_t first = end - wf_epoch_iterations(a->config, 1);
    if (first > run->recipe->steps)
        wf_watcher_note(run->watcher, true,
                        "the policy learns nothing before step %" PRId64
                        ", and the first epoch ends at step %" PRId64
                        "; this run stops at %" PRId64,
                        first, end, run->recipe->steps);
}

static void tear_down(wf_agent *a)
{
    free(a->figures.items);
    wf_bundle_clear(&a->states[0]);
    wf_bundle_clear(&a->states[1]);
    wf_agent_model_close(&a->model);
    wf_ppo_free(a->ppo);
    wf_engine_free(a->stepper.engine);
    wf_env_free(a->real);
}

static bool execute(wf_run *run, wf_error *err)
{
    wf_agent a = {.run = run, .config = run->settings};
    bool ok = get_ready(&a, err);
    if (ok)
        wf_warn_of_precision(run->watcher, wf_config_string(a.config, "precision"));
    if (ok && a.loops && run->step == 0)
        warn_if_short(&a);
    ok = ok && wf_run_begin(run, a.stepper.engine, err) && wf_run_loop(run, &a.stepper, err);
    tear_down(&a);
    return ok;
}

/* Of the policy's updates. They cost the same wherever the games were played. */
static json_t *profile(wf_run *run, int64_t turns, wf_error *err)
{
    wf_agent a = {.run = run, .config = run->settings};
    json_t *result = get_ready(&a, err) ? wf_ppo_profile(a.ppo, a.real, turns, err) : NULL;
    tear_down(&a);
    return result;
}

const wf_run_kind wf_agent_kind = {
    .name = "agent",
    .execute = execute,
    .settings = wf_agent_config,
    .check = wf_agent_check,
    .revise = wf_agent_revise,
    .verify = wf_agent_verify,
    .profile = profile,
};
