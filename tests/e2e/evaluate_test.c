/* Evaluations as a user makes them. The agents are barely trained: what they learn is tested where
 * they are. */
#include <signal.h>
#include <unistd.h>

#include "tests/e2e/small_runs.h"
#include "tests/support/mpirun.h"

static const char small_loop[] =
    "epochs=2,real_steps=1008,world_updates=2,world_stride=2,policy_iterations=1,"
    "world_hparams=hidden_size=8 batch_size=2,eval_games=1,eval_videos=0,"
    "eval_model_batch_size=1,eval_model_batches=1,eval_model_steps=4";
static const char short_dreams[] = "random_starts_step_limit=70,model_steps=8";

static double count_metrics(int run, const char *pattern)
{
    return sql_number(
        wf_format("SELECT count(*) FROM metrics WHERE run = %d AND name GLOB '%s'", run, pattern)
            .text);
}

static double metric(int run, const char *name)
{
    return sql_number(
        wf_format("SELECT value FROM metrics WHERE run = %d AND name = '%s'", run, name).text);
}

static void an_evaluation_is_a_run_with_its_metrics_at_step_0(void **state)
{
    (void)state;
    json_t *figures = program_json(weft_ok("evaluate", "catch", "--games", "200", "--json"));
    const double headline = reference_member(figures, "mean_reward");
    assert_close(headline, metric(1, "mean_reward/eval/sampling_temp_0.5_max_noops_8_unclipped"), 0,
                 0);
    assert_close(headline, metric(1, "mean_reward"), 0, 0);
    assert_int_equal(reference_member(figures, "episodes"), 200);
    assert_close(reference_member(figures, "standard_error"), 0.13, 0, 0.03);
    json_decref(figures);
    assert_close(metric(1, "mean_reward/eval/sampling_temp_1.0_max_noops_0_clipped"), -6, 0, 0.5);
    assert_int_equal(count_metrics(1, "mean_reward/eval/*"), 12);
    assert_int_equal(sql_number("SELECT max(step) FROM metrics"), 0);

    assert_contains(weft_ok("runs").out, "random on catch");
    assert_contains(weft_ok("show", "1").out, "play: 1 clip");
    assert_contains(weft_ok("rerun", "1").out, "is identical");
    weft_ok("export", "1", "scores.csv");
    assert_contains(scratch_read("scores.csv"), "max_noops,episodes,episodes_cut,mean_reward,");
    weft_ok("export", "1", "replay.png", "--what", "replay");
    weft_ok("check");
}

/* A ball that falls during the no-ops is lost even to the best play. */
static void the_score_without_noops_stands_beside_the_headline(void **state)
{
    (void)state;
    assert_contains(weft_ok("evaluate", "catch").out, "can cost even a perfect player");
    const double without = metric(1, "mean_reward/eval/sampling_temp_0.5_max_noops_0_unclipped");
    assert_true(without != metric(1, "mean_reward"));
    assert_close(metric(1, "mean_reward/without_noops"), without, 0, 0);
    assert_contains(weft_ok("show", "1").out,
                    wf_format("after no-op starts and %.5g without", without).text);

    assert_null(strstr(weft_ok("evaluate", "tictactoe").out, "no-op"));
    assert_null(strstr(weft_ok("show", "2").out, "no-op"));
}

static void the_step_limit_ends_episodes_and_says_so(void **state)
{
    (void)state;
    assert_contains(weft_ok("evaluate", "catch", "--hparams", "step_limit=3,max_noops=0").out,
                    "cut short");
    assert_int_equal(metric(1, "episodes_cut/eval/sampling_temp_0.0_max_noops_0"), 64);
}

static void what_cannot_play_is_refused_before_anything_is_stored(void **state)
{
    (void)state;
    assert_refused(weft("evaluate", "catch", "--player", "policy"), 1, "weights of a run");
    assert_refused(weft("evaluate", "catch", "--mode", "model"), 1, "needs a world model");
    assert_refused(weft("evaluate", "cach"), 1, "for a game, did you mean 'catch'");
    assert_refused(weft("play", "pong"), 1, "(the games are bricks, catch, tictactoe)");
    assert_refused(weft("evaluate", "catch", "--all-epochs"), 1, "no policy plays");
    assert_refused(weft("evaluate", "pixel", "--hparams", "workers=11"), 1, "for worker 11");
    assert_refused(weft("evaluate", "catch", "--player", "planner", "--hparams", "batch_size=100"),
                   1, "would try nothing");
    assert_false(scratch_exists("weft.db"));
    assert_contains(weft_ok("evaluate", "tictactoe", "--hparams", "uct_const=1").err,
                    "uct_const=1 has no effect unless player is planner");
}

static void evaluations_of_an_agent_outlive_its_run(void **state)
{
    (void)state;
    weft_ok("train", "simple_tiny", "--data", "catch", "--mesh", "data:1", "--hparams", small_loop);
    weft_ok("evaluate", "1", "--games", "2", "--all-epochs");
    assert_int_equal(sql_number("SELECT sum(step) FROM metrics WHERE run = 2 AND name = "
                                "'mean_reward'"),
                     1 + 2);
    weft_ok("evaluate", "1", "--games", "2", "--mode", "agent_simulated", "--hparams",
            short_dreams);
    assert_int_equal(count_metrics(3, "mean_reward/simulated/*"), 3);
    assert_contains(weft_ok("evaluate", "1", "--mode", "model", "--hparams", short_dreams).out,
                    "reward accuracy");
    assert_int_equal(count_metrics(4, "reward_accuracy/at_[28]"), 2);
    assert_contains(weft_ok("evaluate", "1", "--player", "planner", "--games", "1", "--hparams",
                            "num_rollouts=3,planning_horizon=1,step_limit=4")
                        .out,
                    "3 policy rollouts, horizon 1, in the model");

    json_t *alone = program_json(weft_ok("evaluate", "1", "--games", "1", "--json"));
    assert_true(json_is_null(json_object_get(alone, "model")));
    json_decref(alone);
    assert_refused(weft("evaluate", "1", "--game", "tictactoe"), 1, "the player is one of catch");
    assert_refused(weft("evaluate", "last"), 1, "run 6 is an evaluation of run 1");
    assert_refused(weft("evaluate", "1", "--model", "last"), 1, "run 6 is an evaluation");
    assert_refused(weft("fork", "last"), 1, "it ended without one");

    weft_ok("delete", "1", "--yes");
    for (int run = 2; run <= 5; run++)
        assert_contains(weft_ok("rerun", wf_format("%d", run).text).out, "is identical");
}

static void an_interrupt_ends_an_evaluation(void **state)
{
    (void)state;
    const program running = program_start(
        NULL, WORDS("evaluate", "catch", "--player", "planner", "--hparams", "num_rollouts=99999"));
    while (!strstr(weft("runs").out, "running"))
        usleep(2000);
    kill(running.pid, SIGINT);
    assert_refused(program_wait(running), 130, "weft resume 1");
    assert_contains(weft_ok("show", "1").out, "no figures yet");
}

static void lua_players_act_collect_and_are_evaluated(void **state)
{
    (void)state;
    scratch_write("play.lua",
                  "local env = environment('tictactoe', {games = 30, strict = true})\n"
                  "local planner = player('planner', {num_rollouts = 18})\n"
                  "for _ = 1, 5 do env:step((planner:act(env))) end\n"
                  "assert(planner:act(env)[1] == false and env:scores():mean():item() > 0.4)\n"
                  "local scores = evaluate(planner, env)\n"
                  "assert(scores.episodes == 30 and scores.run:metric('mean_reward').last == "
                  "scores.mean_reward)\n"
                  "local catch = environment('catch', {games = 4})\n"
                  "local rollouts = collect(catch, 'random', {steps = 250})\n"
                  "print(collect(catch, 'random', {steps = 4, into = rollouts}))\n"
                  "print(pcall(train, 'world_tiny', catch))\n"
                  "print(pcall(train, 'ppo_tiny', rollouts))\n"
                  "print(pcall(player, 'planner', {num_rolouts = 3}))\n");
    const char *out = weft_ok("run", "play.lua").out;
    assert_contains(out, "the planner (18 random rollouts, horizon 16, in the real game)");
    assert_contains(out, "epoch 0: 252 steps in 4 episodes");
    assert_contains(out, "give it collect(env, ");
    assert_contains(out, "expected a game, or an environment");
    assert_contains(out, "did you mean 'num_rollouts'");
}

#define DEALT "evaluate", "tictactoe+catch", "--games", "9", "--hparams"

static void each_rank_is_a_worker_whose_results_are_kept(void **state)
{
    (void)state;
    const mpirun_options counted = {.counts = true};
    assert_status(mpirun_wait(mpirun_start(3, &counted, WORDS(DEALT, "workers_per_game=2"))), 0);
    assert_in_range(mpirun_bytes_sent(1), 50 * 16 * 16 * 3, INT64_MAX); /* its video */
    assert_int_equal(count_metrics(1, "worker[12]/catch/mean_reward"), 2);
    assert_int_equal(count_metrics(1, "worker3/tictactoe/mean_reward"), 1);
    assert_true(metric(1, "worker1/catch/mean_reward") != metric(1, "worker2/catch/mean_reward"));
    assert_contains(weft_ok("show", "1").out, "worker3/tictactoe/play");
    assert_contains(weft_ok("rerun", "1").out, "is identical");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(an_evaluation_is_a_run_with_its_metrics_at_step_0),
        program_test(the_score_without_noops_stands_beside_the_headline),
        program_test(the_step_limit_ends_episodes_and_says_so),
        program_test(what_cannot_play_is_refused_before_anything_is_stored),
        program_test(evaluations_of_an_agent_outlive_its_run),
        program_test(an_interrupt_ends_an_evaluation),
        program_test(lua_players_act_collect_and_are_evaluated),
        program_test(each_rank_is_a_worker_whose_results_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
