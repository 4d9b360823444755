/* Runs of agents without a store: their steps, and their state wherever they are broken off. */
#include <stdlib.h>

#include "src/agents/agenda.h"
#include "src/agents/agent_family.h"
#include "src/agents/agent_recipe.h"
#include "src/agents/evaluation.h"
#include "src/agents/venue.h"
#include "src/agents/world_model.h"
#include "src/run/crew.h"
#include "tests/support/plugins.h"
#include "tests/support/ranks.h"
#include "tests/support/training.h"

#define SMALL                                                                              \
    "games=2,rollout_steps=5,batch_size=5,passes=1,policy_channels=[2],policy_layers=[4]," \
    "eval_games=1,eval_temperatures=[0],eval_max_noops=0,eval_step_limit=8,eval_videos=0"
#define SMALL_WORLD                                                                  \
    "world_hparams=hidden_size=8 batch_size=2 eval_examples=2 num_compress_steps=1 " \
    "num_hidden_layers=0 predicted_frames=1 warmup_steps=1"
/* Its steps: collect; then twice world, world, policy, policy and collect. */
#define SMALL_LOOP                                                                       \
    SMALL ",epochs=2,real_steps=100,world_updates=3,world_stride=2,policy_iterations=2," \
          "eval_model_steps=2,eval_model_ratios=[1],eval_model_batch_size=1,"            \
          "eval_model_batches=1," SMALL_WORLD

enum { FIRST_EPOCH_ENDS = 6, LOOP_STEPS = 11 };

static const wf_arrangement one = {"data:1"};
static const wf_arrangement two = {"data:2"};

static void prepare(training *t, const char *preset, const char *settings, wf_arrangement where)
{
    wf_config *config = preset_config(preset, settings);
    assert_ok(training_prepare(t, config, "catch", (wf_train_options){.where = where}), t->error);
    wf_config_free(config);
}

static void go_to(training *t, int64_t step)
{
    assert_ok(training_resume(t, step), t->error);
}

static uint64_t digest_of(const wf_bundle *tensors)
{
    wf_error err = {0};
    uint64_t digest = 0;
    require(tensors->count > 0);
    assert_ok(wf_stream_digest(wf_bundle_stream(tensors), &digest, &err), err);
    return digest;
}

static uint64_t digest_under(const training *t, const char *prefix)
{
    wf_error err = {0};
    wf_bundle weights = {0};
    assert_ok(wf_pick_learned(&t->checkpoint, prefix, "", &weights, &err), err);
    const uint64_t digest = digest_of(&weights);
    wf_bundle_clear(&weights);
    return digest;
}

/* It may have been evaluated more often. */
static void assert_same_run(const training *got, const training *want)
{
    assert_int_equal(got->checkpoint_step, want->checkpoint_step);
    assert_true(digest_of(&got->checkpoint) == digest_of(&want->checkpoint));
    for (const logged_point *p = want->points.items; p < want->points.items + want->points.count;
         p++)
        assert_true(training_metric(got, p->name, p->step) == p->value);
}

static void loop_takes_its_tasks_in_turn(void **state)
{
    (void)state;
    training t = {0};
    prepare(&t, "simple_tiny", SMALL_LOOP ",policy_multiples=[1,2],world_multiples=[1,0]", one);
    assert_int_equal(t.recipe.steps, LOOP_STEPS);
    go_to(&t, t.recipe.steps);
    static const char *const logged[] = {"real_steps", "world/loss", "world/loss", "ppo/loss",
                                         "ppo/loss",   "real_steps", "ppo/loss",   "ppo/loss",
                                         "ppo/loss",   "ppo/loss",   "real_steps"};
    for (int step = 1; step <= LOOP_STEPS; step++)
        training_metric(&t, logged[step - 1], step);
    assert_int_equal(training_metric_count(&t, "world/loss"), 2);
    assert_true(training_metric(&t, "real_steps", LOOP_STEPS) == 300);
    assert_true(training_metric(&t, "epoch", FIRST_EPOCH_ENDS) == 1);
    assert_int_equal(training_metric_count(&t, "mean_reward/train/clipped"), 3);
    assert_int_equal(training_metric_count(&t, "mean_reward/train/simulated"), 6);
    assert_int_equal(training_metric_count(&t, "mean_reward"), 2);
    training_metric(&t, "reward_accuracy/at_2", FIRST_EPOCH_ENDS);
    assert_int_equal(t.checkpoint_count, 2);
    training_clear(&t);
}

static void upstream_scale_has_its_special_epochs(void **state)
{
    (void)state;
    wf_config *config = preset_config("simple_base", "");
    const int64_t updates = (10 + 5 * 3) * INT64_C(15000);
    const int64_t iterations = (12 + 2 * 2 + 3) * INT64_C(1000);
    assert_int_equal(wf_agenda_end(&(wf_agenda){0}, config, 15), 16 + updates / 50 + iterations);
    wf_agenda at = {0};
    while (at.epoch <= 15)
        at = wf_agenda_after(&at, config);
    assert_int_equal(at.step, wf_agenda_end(&(wf_agenda){0}, config, 15));
    wf_config_free(config);
}

static void each_epoch_leaves_its_policy(void **state)
{
    (void)state;
    training t = {0};
    prepare(&t, "simple_tiny", SMALL_LOOP, one);
    go_to(&t, FIRST_EPOCH_ENDS);
    const uint64_t first = digest_under(&t, WF_AGENT_POLICY);
    go_to(&t, LOOP_STEPS);
    assert_int_equal(wf_agent_epochs(&t.checkpoint), 2);
    assert_true(digest_under(&t, "epoch1/") == first);
    assert_true(digest_under(&t, "epoch2/") == digest_under(&t, WF_AGENT_POLICY));
    assert_true(digest_under(&t, "epoch2/") != first);
    assert_true(training_metric(&t, "world/learning_rate", 2) ==
                training_metric(&t, "world/learning_rate", FIRST_EPOCH_ENDS + 1));

    wf_error err = {0};
    wf_bundle weights = {0};
    wf_player *player = wf_agent_player(&t.recipe, &t.checkpoint, 1, NULL, NULL, &err);
    assert_ok(player && wf_policy_get_weights(player, "", &weights, &err), err);
    assert_true(digest_of(&weights) == first);
    assert_null(wf_agent_player(&t.recipe, &t.checkpoint, 3, NULL, NULL, &err));
    assert_contains(err.message, "no policy of epoch 3");
    wf_bundle_clear(&weights);
    wf_player_free(player);
    training_clear(&t);
}

static int64_t last_whole_step;

/* A step is logged once it has changed all that it changes. */
static bool interrupt_within_step(training *t, const char *what, int64_t step, wf_error *err)
{
    (void)t;
    return !wf_same(what, "metric") || step <= last_whole_step ||
           wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

static void resume_after_every_step(training *t, int64_t steps)
{
    t->trouble = interrupt_within_step;
    for (last_whole_step = 1; last_whole_step < steps; last_whole_step++) {
        assert_false(training_resume(t, steps));
        assert_int_equal(t->error.status, WF_INTERRUPTED);
        assert_int_equal(t->checkpoint_step, last_whole_step);
    }
    go_to(t, steps);
}

static void run_broken_off_within_any_step_goes_on_to_the_bit(void **state)
{
    (void)state;
    static const struct {
        const char *preset;
        const char *settings;
        int64_t steps;
    } cases[] = {
        {"ppo_tiny", SMALL ",max_noops=3,step_limit=7", 4},
        {"simple_tiny", SMALL_LOOP, FIRST_EPOCH_ENDS + 3},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training whole = {0};
        training broken = {0};
        prepare(&whole, cases[i].preset, cases[i].settings, one);
        prepare(&broken, cases[i].preset, cases[i].settings, one);
        go_to(&whole, cases[i].steps);
        resume_after_every_step(&broken, cases[i].steps);
        assert_same_run(&broken, &whole);
        training_clear(&whole);
        training_clear(&broken);
    }
}

static void prepare_dream(training *t, const training *loop, wf_arrangement where)
{
    wf_error err = {0};
    wf_config *config = preset_config("ppo_tiny", SMALL);
    wf_world *world = wf_agent_world(&loop->recipe, &loop->checkpoint, NULL, NULL, &err);
    wf_dataset *data = world ? wf_games_data_of_world(world, &err) : NULL;
    const wf_train_options options = {.steps = 3, .where = where};
    assert_ok(data && wf_train_recipe(&t->recipe, config, data, &options, NULL, &err), err);
    wf_dataset_free(data);
    wf_world_unref(world);
    wf_config_free(config);
}

static void dream_is_in_the_recipe_and_its_rewards_are_no_real_score(void **state)
{
    (void)state;
    training loop = {0};
    training whole = {0};
    training broken = {0};
    prepare(&loop, "simple_tiny", SMALL_LOOP, one);
    go_to(&loop, 3);
    prepare_dream(&whole, &loop, one);
    prepare_dream(&broken, &loop, one);
    training_clear(&loop);
    go_to(&whole, 3);
    resume_after_every_step(&broken, 3);
    assert_same_run(&broken, &whole);
    assert_int_equal(training_metric_count(&whole, "mean_reward/train/simulated"), 3);
    assert_int_equal(training_metric_count(&whole, "mean_reward/train/clipped"), 0);
    assert_true(abs((int)training_metric(&whole, "mean_reward", 3)) == 1); /* one real ball */
    training_clear(&whole);
    training_clear(&broken);
}

static void another_mesh_goes_on_up_to_rounding(void **state)
{
    (void)state;
    training whole = {0};
    training moved = {0};
    wf_error err = {0};
    prepare(&whole, "simple_tiny", SMALL_LOOP, one);
    prepare(&moved, "simple_tiny", SMALL_LOOP, one);
    go_to(&whole, FIRST_EPOCH_ENDS);
    go_to(&moved, 2);
    const wf_arrangement split = {"data:2;model:2", "batch:data;hidden:model"};
    assert_ok(wf_train_arrange(&moved.recipe, &split, NULL, &err), err);
    go_to(&moved, FIRST_EPOCH_ENDS);
    assert_close(training_metric(&moved, "world/loss", 3), training_metric(&whole, "world/loss", 3),
                 1e-4, 0);
    assert_close(training_metric(&moved, "ppo/loss", 5), training_metric(&whole, "ppo/loss", 5),
                 1e-4, 1e-5);
    training_clear(&whole);
    training_clear(&moved);
}

static bool lead_or_follow(wf_ranks *ranks, void *context, wf_error *err)
{
    training *t = context;
    if (wf_ranks_index(ranks) > 0)
        return wf_follow(ranks, NULL, NULL, err);
    t->ranks = ranks;
    t->trouble = interrupt_within_step;
    last_whole_step = 1;
    const bool stopped = !training_resume(t, LOOP_STEPS) && t->checkpoint_step == 1;
    t->trouble = NULL;
    const bool done = training_resume(t, FIRST_EPOCH_ENDS);
    wf_dismiss_followers(ranks);
    return rank_checks(stopped, err) && (done || wf_fail(err, "%s", t->error.message));
}

static void ranks_compute_the_bits_of_one_process(void **state)
{
    (void)state;
    training alone = {0};
    training spread = {0};
    prepare(&alone, "simple_tiny", SMALL_LOOP, two);
    prepare(&spread, "simple_tiny", SMALL_LOOP, two);
    go_to(&alone, FIRST_EPOCH_ENDS);
    run_ranks(2, lead_or_follow, &spread);
    assert_same_run(&spread, &alone);
    training_clear(&alone);
    training_clear(&spread);
}

static bool fork_with(training *t, const char *settings, wf_error *err)
{
    json_t *asked = json_string(settings);
    const bool ok = wf_run_fork_recipe(&t->recipe, t->checkpoint_step, asked, NULL, err);
    json_decref(asked);
    return ok;
}

static void fork_keeps_its_place_in_an_epoch_whose_lengths_it_changes(void **state)
{
    (void)state;
    training t = {0};
    wf_error err = {0};
    prepare(&t, "simple_tiny", SMALL_LOOP, one);
    go_to(&t, 4); /* one iteration of PPO is done */
    assert_false(fork_with(&t, "policy_layers=[8]", &err));
    assert_contains(err.message, "the checkpoint would not fit");
    assert_ok(fork_with(&t, "epochs=1,world_updates=50,policy_iterations=3", &err), err);
    assert_int_equal(t.recipe.steps, 7);
    go_to(&t, t.recipe.steps);
    assert_int_equal(training_metric_count(&t, "world/loss"), 2);
    assert_int_equal(training_metric_count(&t, "ppo/loss"), 3);
    assert_true(training_metric(&t, "epoch", 7) == 1);
    assert_ok(fork_with(&t, "learning_rate=0.001", &err), err);
    assert_int_equal(t.recipe.steps, 7 + 25 + 3 + 1);
    training_clear(&t);
}

static void fork_with_other_games_begins_them_anew(void **state)
{
    (void)state;
    training t = {0};
    wf_error err = {0};
    prepare(&t, "ppo_tiny", SMALL, one);
    go_to(&t, 1);
    assert_ok(fork_with(&t, "games=3,step_limit=10", &err), err);
    go_to(&t, 2);
    go_to(&t, 3);
    assert_true(training_metric(&t, "ppo/episodes", 2) == 0);
    assert_true(training_metric(&t, "ppo/episodes", 3) == 3);
    training_clear(&t);
}

/* As after a release that builds other graphs from the same settings: here with other weights for
 * the policy, and for the world model with the same weights and another meaning. */
static void outdate_settings(training *t)
{
    json_t *world = json_object_get(json_object_get(t->recipe.options, "world_model"), "config");
    require(json_object_set_new(t->recipe.config, "policy_layers", json_pack("[ii]", 3, 3)) == 0);
    require(json_object_set_new(world, "input_scaling", json_string("standardize")) == 0);
}

/* The planner, with the run's policy and in its model. */
static void evaluate_planner(training *t, const training *agent)
{
    wf_error err = {0};
    wf_player_parts parts = {0};
    wf_config *config = wf_evaluation_config(&err);
    const char *settings =
        "player=planner,num_rollouts=3,planning_horizon=2,games=2,mode=agent_"
        "simulated,simulated_rollout_length=4,videos=1,random_starts_step_limit=20";
    const wf_evaluation_request request = {config, &parts};
    assert_ok(config && wf_config_set(config, settings, &err) &&
                  wf_trained_share(
                      &(wf_trained){.recipe = agent->recipe, .checkpoint = agent->checkpoint},
                      &parts.policy, &err) &&
                  wf_evaluation_recipe(&t->recipe, &request, NULL, &err),
              err);
    go_to(t, 0);
    wf_player_parts_clear(&parts);
    wf_config_free(config);
}

static void run_computes_from_its_graphs_whatever_its_settings_would_build(void **state)
{
    (void)state;
    training runs[2] = {0};
    training dreams[2] = {0};
    training trials[2] = {0};
    for (int is_old = 0; is_old < 2; is_old++) {
        prepare(&runs[is_old], "simple_tiny", SMALL_LOOP, one);
        if (is_old)
            outdate_settings(&runs[is_old]);
        go_to(&runs[is_old], FIRST_EPOCH_ENDS);
        evaluate_planner(&trials[is_old], &runs[is_old]);
        prepare_dream(&dreams[is_old], &runs[is_old], one);
        go_to(&dreams[is_old], 2);
    }
    assert_same_run(&runs[1], &runs[0]);
    assert_same_run(&dreams[1], &dreams[0]);
    assert_true(trials[0].media_digest != 0 && trials[1].media_digest == trials[0].media_digest);
    for (int i = 0; i < 2; i++) {
        training_clear(&runs[i]);
        training_clear(&dreams[i]);
        training_clear(&trials[i]);
    }
}

static void fork_builds_anew_only_what_it_may_change(void **state)
{
    (void)state;
    training t = {0};
    wf_error err = {0};
    prepare(&t, "simple_tiny", SMALL_LOOP, one);
    go_to(&t, 2);
    json_t *before = json_deep_copy(t.recipe.graphs);
    const json_t *world = json_object_get(before, WF_WORLD_TRAIN_GRAPH);
    outdate_settings(&t);
    assert_ok(fork_with(&t, "learning_rate=0.001", &err), err);
    assert_true(json_equal(t.recipe.graphs, before));
    assert_false(fork_with(&t, "precision=bfloat16", &err));
    assert_contains(err.message, "the checkpoint would not fit");

    json_object_set_new(t.recipe.config, "policy_layers", json_pack("[i]", 4));
    assert_ok(fork_with(&t, "precision=bfloat16,epochs=3", &err), err);
    assert_false(json_equal(t.recipe.graphs, before));
    assert_true(json_equal(json_object_get(t.recipe.graphs, WF_WORLD_TRAIN_GRAPH), world));
    assert_false(fork_with(&t, "world_hparams=hidden_size=16", &err));
    assert_contains(err.message, "the checkpoint would not fit");
    assert_ok(fork_with(&t, SMALL_WORLD " dropout=0.5", &err), err);
    assert_false(json_equal(json_object_get(t.recipe.graphs, WF_WORLD_TRAIN_GRAPH), world));
    go_to(&t, 4);
    json_decref(before);
    training_clear(&t);
}

static void settings_that_cannot_work_are_refused_before_the_run(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"simple_tiny", "", "tictactoe", "a world model draws pictures"},
        {"simple_tiny", "train_steps=9", "catch", "follows from epochs"},
        {"simple_tiny", "world_preset=moe_tiny", "catch", "must be a world model"},
        {"simple_tiny", "world_hparams=hiden_size=8", "catch", "did you mean 'hidden_size'"},
        {"simple_tiny", "world_hparams=eval_every=8", "catch", "has no effect there"},
        {"simple_tiny", "world_hparams=input_frames=3", "catch", "frame_stack is 2"},
        {"ppo_tiny", "game=bricks", "catch", "the data is catch"},
        {"ppo_tiny", "games=1", "catch", "lower batch_size"},
        {"ppo_tiny", "eval_temperatures=[]", "catch", "eval_temperatures is empty"},
        {"ppo_tiny", "eval_temperatures=[1,0,1]", "catch", "eval_temperatures has 1 twice"},
        {"ppo_tiny", "eval_step_limit=0", "catch", "eval_step_limit is 0"},
        {"simple_tiny", "eval_model_steps=3", "catch", "a ratio of 0.25 to a length of 3"},
        {"simple_tiny", "eval_model_ratios=[]", "catch", "no ratio at which to score"},
        {"ppo_tiny", "", "cach", "did you mean 'catch'"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        wf_config *config = preset_config(cases[i][0], cases[i][1]);
        assert_false(training_prepare(&t, config, cases[i][2], (wf_train_options){0}));
        assert_contains(t.error.message, cases[i][3]);
        wf_config_free(config);
        training_clear(&t);
    }
}

static void short_play_and_short_runs_are_warned_of(void **state)
{
    (void)state;
    training t = {0};
    wf_error err = {0};
    prepare(&t, "simple_tiny", SMALL_LOOP, one);
    json_object_set_new(t.recipe.config, "eval_model_steps", json_integer(60));
    assert_ok(wf_run_check_recipe(&t.recipe, &err), err);
    go_to(&t, 1);
    assert_contains(wf_text_string(&t.notes), "the policy learns nothing before step 4");
    assert_contains(wf_text_string(&t.notes), "no held-out play has 62 frames in a row");
    training_clear(&t);
}

int main(void)
{
    load_bundled_plugins();
    wf_registry_add_all(wf_run_kinds(), &wf_agent_kind, 1, sizeof wf_agent_kind);
    wf_registry_add_all(wf_run_kinds(), &wf_evaluation_kind, 1, sizeof wf_evaluation_kind);
    wf_world_register();
    wf_agent_add_presets(wf_presets());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loop_takes_its_tasks_in_turn),
        cmocka_unit_test(upstream_scale_has_its_special_epochs),
        cmocka_unit_test(each_epoch_leaves_its_policy),
        cmocka_unit_test(run_broken_off_within_any_step_goes_on_to_the_bit),
        cmocka_unit_test(dream_is_in_the_recipe_and_its_rewards_are_no_real_score),
        cmocka_unit_test(another_mesh_goes_on_up_to_rounding),
        cmocka_unit_test(ranks_compute_the_bits_of_one_process),
        cmocka_unit_test(fork_keeps_its_place_in_an_epoch_whose_lengths_it_changes),
        cmocka_unit_test(fork_with_other_games_begins_them_anew),
        cmocka_unit_test(run_computes_from_its_graphs_whatever_its_settings_would_build),
        cmocka_unit_test(fork_builds_anew_only_what_it_may_change),
        cmocka_unit_test(settings_that_cannot_work_are_refused_before_the_run),
        cmocka_unit_test(short_play_and_short_runs_are_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
