/* An agent's world model: another run's, or in the loop one that learns from the agent's play. */
#include <inttypes.h>

#include "src/agents/agent_parts.h"
#include "src/agents/agent_recipe.h"
#include "src/agents/world_model.h"
#include "src/models/saved.h"
#include "src/run/checkpoint.h"

/* Says whose failure it is. Returns false. */
static bool blame_model(wf_error *err)
{
    if (err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "the world model");
    return false;
}

static bool keep_model(const wf_agent_model *m, wf_bundle *state, wf_error *err)
{
    return wf_checkpoint_check(m->engine, err) &&
           wf_learner_save(&m->learner, WF_AGENT_WORLD, wf_bundle_sink(state), err);
}

/* Gives the learner all the play that there is. */
static bool renew_data(wf_agent_model *m, wf_error *err)
{
    wf_dataset *old = m->data;
    m->data = wf_world_data(m->config, m->rollouts, err);
    const bool ok = m->data && wf_learner_change_data(&m->learner, m->data, err);
    wf_dataset_free(old);
    return ok;
}

static bool open_learner(wf_agent *a, wf_bundle *state, wf_error *err)
{
    wf_agent_model *m = &a->model;
    wf_learner *l = &m->learner;
    *l = (wf_learner){m->config, m->engine, wf_agent_key(a, "agent/world", 0).seed,
                      .step_name = "update"};
    wf_graph *training = wf_saved_get(a->run->recipe, WF_WORLD_TRAIN_GRAPH, err);
    if (!training ||
        !wf_learner_open(l, training, wf_saved_get(a->run->recipe, WF_WORLD_EVAL_GRAPH, err), err))
        return false;
    if (a->run->step == 0) {
        m->rollouts = wf_rollouts_new(wf_env_traits(a->real), err);
        return m->rollouts && wf_learner_initialize(l, err) && keep_model(m, state, err);
    }
    m->rollouts = wf_rollouts_unpack(state, err);
    return m->rollouts && wf_learner_restore(l, WF_AGENT_WORLD, wf_bundle_stream(state), err) &&
           renew_data(m, err);
}

static bool open_trained(wf_agent_model *m, const wf_bundle *tensors, wf_error *err)
{
    for (int64_t i = 0; i < tensors->count; i++) {
        const wf_named_tensor *item = &tensors->items[i];
        if (wf_starts_with(item->name, WF_AGENT_WORLD) &&
            !wf_engine_set(m->engine, item->name + strlen(WF_AGENT_WORLD), item->tensor, err))
            return false;
    }
    m->rollouts = wf_rollouts_unpack(tensors, err);
    return m->rollouts != NULL;
}

bool wf_agent_model_open(wf_agent *a, wf_bundle *state, wf_error *err)
{
    wf_agent_model *m = &a->model;
    const wf_recipe *recipe = a->run->recipe;
    m->config = wf_agent_world_config(recipe, err);
    m->engine = m->config ? wf_engine_new_across(a->run->ranks, &a->sharding, 1, err) : NULL;
    if (m->engine &&
        (a->loops ? open_learner(a, state, err) : open_trained(m, &recipe->tensors, err)) &&
        wf_game_traits_check_alike(wf_env_traits(a->real), wf_rollouts_traits(m->rollouts), err))
        m->world = wf_world_live(m->config, wf_saved_get(recipe, WF_WORLD_EVAL_GRAPH, err),
                                 m->engine, m->rollouts, err);
    return m->world || blame_model(err);
}

void wf_agent_model_close(wf_agent_model *m)
{
    wf_world_unref(m->world);
    wf_learner_close(&m->learner);
    wf_engine_free(m->engine);
    wf_dataset_free(m->data);
    wf_rollouts_unref(m->rollouts);
    wf_config_free(m->config);
}

wf_env *wf_agent_dream(const wf_agent *a, int64_t step, wf_error *err)
{
    const wf_env_options *real = wf_env_settings(a->real);
    const wf_env_options options = {
        .games = real->games,
        .stack = real->stack,
        .step_limit = wf_config_integer(a->config, "rollout_steps"),
        .seed = wf_agent_key(a, "agent/starts", step).seed,
    };
    const wf_world_starts starts = {.first_from_start = real->games > 1};
    return wf_env_simulated(a->model.world, &starts, &options, err);
}

/* The loop's tasks */

/* One game goes on for all the steps, so that the late parts of long episodes are seen too. */
static bool play_real(wf_agent *a, int64_t step, wf_play_result *result, wf_error *err)
{
    wf_env_options one = *wf_env_settings(a->real);
    one.games = 1;
    one.seed = wf_agent_key(a, "agent/collection/games", step).seed;
    const wf_play_options options = {
        .steps = wf_config_integer(a->config, "real_steps"),
        .collecting = true,
        .temperature = 1,
        .key = wf_agent_key(a, "agent/collection/player", step),
    };
    wf_env *env = wf_env_like(a->real, &one, err);
    const bool ok =
        env && wf_collect(env, wf_ppo_player(a->ppo), &options, a->model.rollouts, result, err);
    wf_env_free(env);
    return ok;
}

static bool log_collection(wf_agent *a, const wf_agenda *after, const wf_play_result *played,
                           wf_error *err)
{
    const int64_t steps = wf_rollouts_totals(a->model.rollouts, WF_ALL_EPOCHS).steps;
    wf_figures *figures = &a->figures;
    a->work += (double)played->steps;
    a->detail = wf_format("%s real steps", wf_format_count(steps).text);
    return wf_figures_add(figures, "epoch", (double)(after->epoch - 1), err) &&
           wf_figures_add(figures, "real_steps", (double)steps, err) &&
           (played->episodes == 0 ||
            wf_figures_add(figures, WF_TRAINING_SCORE, played->clipped.mean, err)) &&
           wf_figures_record(figures, a->run->recorder, "", after->step, err);
}

bool wf_agent_collect(wf_agent *a, const wf_agenda *after, wf_bundle *state, wf_error *err)
{
    wf_agent_model *m = &a->model;
    const int64_t ended = after->epoch - 1;
    wf_play_result played;
    if (!play_real(a, after->step, &played, err))
        return false;
    if (!renew_data(m, err)) {
        if (err->status != WF_INTERRUPTED)
            wf_error_append(err, " (real_steps is %" PRId64 ")", played.steps);
        return blame_model(err);
    }
    return wf_rollouts_pack(m->rollouts, state, err) &&
           (ended == 0 || wf_policy_get_weights(wf_ppo_player(a->ppo), wf_epoch_prefix(ended).text,
                                                state, err)) &&
           log_collection(a, after, &played, err);
}

static bool span_epoch(wf_agent *a, wf_error *err)
{
    wf_agent_model *m = &a->model;
    const wf_phrase span = wf_format("%" PRId64, wf_epoch_updates(a->config, a->agenda.epoch));
    m->learner.schedule_began = m->learner.step - a->agenda.updates;
    return wf_config_assign(m->config, "train_steps", span.text, err) &&
           wf_schedule_read(&m->learner.schedule, m->config, err);
}

bool wf_agent_teach_model(wf_agent *a, const wf_agenda *after, wf_bundle *state, wf_error *err)
{
    wf_agent_model *m = &a->model;
    const int64_t updates = after->updates - a->agenda.updates;
    wf_monitor_follow(&a->run->monitor, m->engine);
    const bool ok = (!wf_config_is(a->config, "world_schedule", "epoch") || span_epoch(a, err)) &&
                    wf_learner_train(&m->learner, updates, &a->figures, err) &&
                    keep_model(m, state, err);
    if (!ok)
        return blame_model(err);
    a->work += (double)(updates * m->learner.batches * wf_config_integer(m->config, "batch_size") *
                        wf_world_family.units_per_example(m->config));
    a->detail = wf_format("world/loss %#.4g", wf_figures_get(&a->figures, "loss"));
    return wf_figures_record(&a->figures, a->run->recorder, WF_AGENT_WORLD, after->step, err);
}

/* Episodes may be short at first, which is no reason to give up the run. */
static bool can_score(const wf_agent *a, const wf_evaluation *e)
{
    const wf_world_scoring scoring = wf_evaluation_scoring(e);
    const int64_t records = wf_world_scoring_records(a->model.world, &scoring);
    const wf_rollout_choice held_out = {WF_ALL_EPOCHS, WF_SPLIT_EVAL};
    for (int64_t i = 0; i < wf_rollouts_count(a->model.rollouts); i++)
        if (wf_rollouts_part(a->model.rollouts, i, held_out).count >= records)
            return true;
    wf_watcher_note(a->run->watcher, true,
                    "the world model is not scored at step %" PRId64
                    ": no held-out play has %" PRId64
                    " frames in a row; lower eval_model_steps, or raise real_steps",
                    e->step, records);
    return false;
}

bool wf_agent_evaluate_model(wf_agent *a, const wf_evaluation *e, wf_error *err)
{
    wf_agent_model *m = &a->model;
    a->figures.count = 0;
    return wf_learner_evaluate(&m->learner, &a->figures, err) &&
           wf_figures_record(&a->figures, e->recorder, WF_AGENT_WORLD, e->step, err) &&
           (!can_score(a, e) || wf_evaluate_model_on(e, m->rollouts, true, m->world, err));
}
