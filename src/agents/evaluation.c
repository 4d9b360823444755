/* The settings of an evaluation, and computing one from its recipe. */
#include "src/agents/evaluation.h"

#include <inttypes.h>

#include "src/agents/agent.h"
#include "src/agents/outbox.h"
#include "src/base/names.h"
#include "src/shard/mesh.h"

/* Settings */

static bool is_real(const wf_config *config)
{
    return wf_config_is(config, "mode", "agent_real");
}

static bool has_model(const wf_config *config)
{
    return !is_real(config);
}

static bool is_of_model(const wf_config *config)
{
    return wf_config_is(config, "mode", "model");
}

static bool is_of_player(const wf_config *config)
{
    return !is_of_model(config);
}

static bool deals_games(const wf_config *config)
{
    return wf_config_string(config, "game_list")[0];
}

static const wf_condition in_real = {is_real, "mode is agent_real"};
static const wf_condition with_model = {has_model, "mode is agent_simulated or model"};
static const wf_condition of_model = {is_of_model, "mode is model"};
static const wf_condition of_player = {is_of_player, "mode is agent_real or agent_simulated"};
static const wf_condition with_list = {deals_games, "game_list is given"};

static const wf_setting rows[] = {
    {"mode", WF_SETTING_CHOICE, "agent_real",
     "Scores the player in the real game or in the world model, or scores that model.",
     .choices = WF_WORDS("agent_real", "agent_simulated", "model")},
    {"games", WF_SETTING_INTEGER, "64", "Episodes at each temperature.", 1, 1e6,
     .aliases = WF_WORDS("eval_batch_size"), .needs = &of_player},
    {"step_limit", WF_SETTING_INTEGER, "50000", "Steps that end a real episode; -1 for no limit.",
     -1, 1e12, .aliases = WF_WORDS("eval_step_limit")},
    {"temperatures", WF_SETTING_REALS, "[0.5,0,1]",
     "Of a policy; the first gives mean_reward, and 0 is greedy.", 0, 100,
     .aliases = WF_WORDS("eval_sampling_temps")},
    {"max_noops", WF_SETTING_INTEGER, "8",
     "Games are played with up to so many idle steps first, and again with none.", 0, WF_MAX_NOOPS,
     .aliases = WF_WORDS("eval_max_num_noops"), .needs = &in_real},
    {"all_epochs", WF_SETTING_BOOLEAN, "false",
     "Evaluates the policy that each epoch of the loop left."},
    {"random_starts_step_limit", WF_SETTING_INTEGER, "10000",
     "Steps of real play, from which the model's games start.", 1, 1e9, .needs = &with_model},
    {"model_steps", WF_SETTING_INTEGER, "50", "Steps in the model.", 1, 1e6,
     .aliases = WF_WORDS("simulated_rollout_length"), .needs = &with_model},
    {"model_batch_size", WF_SETTING_INTEGER, "16", "Stretches that the model follows at once.", 1,
     1e5, .aliases = WF_WORDS("wm_eval_batch_size"), .needs = &of_model},
    {"model_batches", WF_SETTING_INTEGER, "8", "Batches of those.", 1, 1e6,
     .aliases = WF_WORDS("wm_eval_num_batches"), .needs = &of_model},
    {"model_ratios", WF_SETTING_REALS, "[0.25,1]",
     "The shares of model_steps after which it is scored.", 0, 100,
     .aliases = WF_WORDS("wm_eval_rollout_ratios"), .needs = &of_model},
    {"videos", WF_SETTING_INTEGER, "1", "Games that are filmed, and kept with the run.", 0, 1000,
     .aliases = WF_WORDS("num_debug_videos")},
    {"progress_every", WF_SETTING_INTEGER, "5", "Steps between reports of progress.", 1, 1e9,
     .aliases = WF_WORDS("log_every_steps")},
    {"game_list", WF_SETTING_STRING, "",
     "Games to deal to workers: all, pixel, or names such as bricks+catch.",
     .aliases = WF_WORDS("worker_to_game_map")},
    {"workers_per_game", WF_SETTING_INTEGER, "5", "Workers that get each of those games.", 1,
     WF_MAX_DEVICES, .needs = &with_list},
    {"workers", WF_SETTING_INTEGER, "0",
     "How many there are; 0 for one a rank, or without mpirun for all that the list has room for.",
     0, WF_MAX_DEVICES, .aliases = WF_WORDS("total_num_workers"), .needs = &with_list},
};

static const wf_settings settings = {"evaluation", rows, WF_COUNT(rows), "help evaluate"};

wf_config *wf_evaluation_config(wf_error *err)
{
    static const wf_settings *const tables[] = {&settings, &wf_player_settings};
    return wf_config_new("evaluate", tables, WF_COUNT(tables), "", err);
}

wf_evaluation wf_evaluation_of(const wf_config *config)
{
    return (wf_evaluation){
        .games = wf_config_integer(config, "games"),
        .step_limit = wf_config_integer(config, "step_limit"),
        .max_noops = wf_config_integer(config, "max_noops"),
        .temperatures = wf_config_list(config, "temperatures"),
        .random_starts_steps = wf_config_integer(config, "random_starts_step_limit"),
        .simulated_steps = wf_config_integer(config, "model_steps"),
        .model_batch_size = wf_config_integer(config, "model_batch_size"),
        .model_batches = wf_config_integer(config, "model_batches"),
        .model_ratios = wf_config_list(config, "model_ratios"),
        .videos = wf_config_integer(config, "videos"),
        .progress_every = wf_config_integer(config, "progress_every"),
    };
}

/* Computing */

typedef struct {
    wf_run *run;
    wf_config *config;
    wf_player_parts parts;
    wf_outbox outbox;
    int64_t first_worker; /* those of this rank; worker 0 does all if no games are dealt */
    int64_t last_worker;
    wf_portions progress;
} evaluator;

static bool measure(evaluator *v, const wf_evaluation *e, const wf_env *env, wf_player *player,
                    wf_error *err)
{
    if (is_real(v->config))
        return wf_evaluate_real(e, env, player, err);
    wf_world *world = wf_parts_world(&v->parts, err);
    return world && (is_of_model(v->config) ? wf_evaluate_model
                                            : wf_evaluate_simulated)(e, env, player, world, err);
}

/* Workers that share a game differ in their seeds. */
static bool work(evaluator *v, int64_t worker, int64_t epoch, wf_error *err)
{
    const wf_recipe *recipe = v->run->recipe;
    const wf_recorder outbox = wf_outbox_recorder(&v->outbox);
    const wf_watcher watcher = wf_portions_watcher(&v->progress);
    wf_evaluation e = wf_evaluation_of(v->config);
    e.seed = worker ? wf_key_fold((wf_key){recipe->seed}, (uint64_t)worker).seed : recipe->seed;
    e.recorder = worker ? &outbox : v->run->recorder;
    e.step = epoch;
    e.watcher = &watcher;
    e.ranks = v->run->ranks;
    v->outbox.prefix = wf_worker_prefix(recipe, worker);

    wf_env *env = wf_evaluation_env(recipe, worker, err);
    wf_player *player = env ? wf_player_make(v->config, &v->parts, epoch, env, NULL, err) : NULL;
    const bool ok = player && measure(v, &e, env, player, err);
    wf_player_free(player);
    wf_env_free(env);
    wf_portions_next(&v->progress);
    if (!ok && worker > 0 && err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "worker %" PRId64, worker);
    return ok;
}

static bool evaluate_epoch(evaluator *v, int64_t epoch, wf_error *err)
{
    for (int64_t worker = v->first_worker; worker <= v->last_worker; worker++)
        if (!work(v, worker, epoch, err))
            return false;
    return wf_outbox_deliver(&v->outbox, v->run->ranks, v->run->recorder, err);
}

/* There is no state, but a checkpoint tells a resume which epochs to skip. */
static bool mark_epoch(wf_run *run, wf_error *err)
{
    wf_bundle state = {0};
    wf_tensor *epochs = wf_tensor_scalar(WF_INT32, (double)run->step, err);
    const wf_checkpoint mark = {run->step, wf_bundle_stream(&state), {.latest = 1}};
    const bool ok =
        epochs && wf_bundle_put(&state, "epochs", epochs, err) && wf_run_save(run, &mark, err);
    wf_tensor_unref(epochs);
    wf_bundle_clear(&state);
    return ok;
}

static bool evaluate_epochs(evaluator *v, wf_error *err)
{
    wf_run *run = v->run;
    while (run->step < wf_run_last_step(run)) {
        if (!evaluate_epoch(v, run->step + 1, err))
            return false;
        run->step++;
        if (!mark_epoch(run, err))
            return false;
    }
    return true;
}

static bool set_up(evaluator *v, wf_error *err)
{
    const wf_run *run = v->run;
    v->config = wf_evaluation_settings(run->recipe, err);
    if (!v->config || !wf_evaluation_parts(run->recipe, &v->parts, err))
        return false;
    const bool all_epochs = wf_config_boolean(v->config, "all_epochs");
    if (run->recipe->steps > (all_epochs ? wf_agent_epochs(&v->parts.policy.checkpoint) : 0))
        return wf_fail(err, "an evaluation cannot be made longer; start another");
    const int64_t workers = wf_evaluation_workers(run->recipe);
    const int ranks = wf_ranks_count(run->ranks);
    const int rank = wf_ranks_index(run->ranks);
    if (workers > 0) {
        v->first_worker = wf_stripe_start(workers, ranks, rank) + 1;
        v->last_worker = wf_stripe_start(workers, ranks, rank + 1);
    }
    const int64_t epochs = wf_max_i64(wf_run_last_step(run) - run->step, 1);
    v->progress = (wf_portions){run->watcher, (v->last_worker - v->first_worker + 1) * epochs};
    for (int64_t worker = v->first_worker; worker <= v->last_worker; worker++)
        if (!wf_game_find(wf_evaluation_game(run->recipe, worker), err))
            return false;
    return true;
}

static bool execute(wf_run *run, wf_error *err)
{
    evaluator v = {run};
    const bool ok = set_up(&v, err) && wf_run_begin(run, NULL, err) &&
                    (run->recipe->steps > 0 ? evaluate_epochs(&v, err)
                                            : evaluate_epoch(&v, WF_LATEST_POLICY, err));
    wf_outbox_clear(&v.outbox);
    wf_player_parts_clear(&v.parts);
    wf_config_free(v.config);
    return ok;
}

static bool verify(const wf_recipe *recipe, wf_error *err)
{
    wf_player_parts parts = {0};
    wf_config *config = wf_evaluation_settings(recipe, err);
    const bool ok = config && wf_evaluation_parts(recipe, &parts, err);
    wf_player_parts_clear(&parts);
    wf_config_free(config);
    return ok;
}

const wf_run_kind wf_evaluation_kind = {.name = "evaluate", .execute = execute, .verify = verify};
