/* An agent's run is stored, resumed, forked, steered and shared as any other is. */
#include <poll.h>
#include <signal.h>

#include "tests/e2e/small_runs.h"
#include "tests/support/mpirun.h"

#define SMALL                                                                              \
    "games=2,rollout_steps=5,batch_size=5,passes=1,policy_channels=[2],policy_layers=[4]," \
    "eval_games=2,eval_temperatures=[1],eval_max_noops=0,eval_step_limit=16"
/* An epoch ends at step 5. */
#define SMALL_LOOP                                                                         \
    SMALL ",real_steps=100,world_updates=2,policy_iterations=2,eval_model_steps=2,"        \
          "eval_model_ratios=[1],eval_model_batch_size=1,eval_model_batches=1,"            \
          "world_hparams=hidden_size=8 batch_size=2 eval_examples=2 num_compress_steps=1 " \
          "num_hidden_layers=0 predicted_frames=1"
#define TRAIN_LOOP "train", "simple_tiny", "--data", "catch", "--hparams", (SMALL_LOOP)

static void loop_and_its_dream_rerun_from_the_store_alone(void **state)
{
    (void)state;
    assert_contains(weft_ok(TRAIN_LOOP, "--name", "loop").out, "done at step 5: mean_reward");
    weft_ok("train", "ppo_tiny", "--data", "loop", "--steps", "2", "--hparams", (SMALL));
    assert_contains(weft_ok("compare", "1", "2").out, "mean_reward");
    assert_contains(weft_ok("show", "1").out, "policy_layers=[4]");
    weft_ok("export", "1", "loop.db");
    weft_ok("export", "2", "dream.db");
    assert_contains(weft_ok("rerun", "last", "--db", "loop.db").out, "is identical");
    assert_contains(weft_ok("rerun", "last", "--db", "dream.db").out, "is identical");
    weft_ok("check");

    weft_ok("export", "1", "metrics.csv");
    assert_contains(scratch_read("metrics.csv"), "mean_reward/train/clipped");
    weft_ok("export", "1", "agent.safetensors");
    const char *header = scratch_read("agent.safetensors") + sizeof(uint64_t);
    assert_contains(header, "\"policy/logits/weight\"");
    assert_contains(header, "\"world/");
    assert_null(strstr(header, "\"policy/optimizer"));
}

static void killed_run_goes_on_to_the_bits_of_an_unbroken_one(void **state)
{
    (void)state;
    const program child = program_start(
        NULL, WORDS("-e", ("run = train(config('simple_tiny', '" SMALL_LOOP "'), 'catch', "
                           "  {steps = 1e9, background = true, mesh = 'data:1'}) "
                           "while run.step < 6 do assert(run.status == 'running') end "
                           "io.open('ready', 'w'):close() while true do end")));
    for (int i = 0; i < 30000 && !scratch_exists("ready"); i++)
        poll(NULL, 0, 2);
    kill(child.pid, SIGKILL);
    assert_status(program_wait(child), -SIGKILL);
    const wf_phrase steps = wf_format("%.0f", sql_number("SELECT max(step) FROM checkpoints") + 3);
    assert_contains(weft_ok("resume", "1", "--steps", steps.text).err, "resuming run 1 from step");
    weft_ok(TRAIN_LOOP, "--steps", steps.text, "--mesh", "data:1");
    assert_same_bits(1, 2);
}

static void steered_run_and_its_fork_rerun(void **state)
{
    (void)state;
    scratch_write(
        "steer.lua",
        "local env = environment('catch', {games = 3})\n"
        "local cfg = config('ppo_tiny', '" SMALL ",eval_every=2,checkpoint_every=2')\n"
        "local run = train(cfg, env, {steps = 1e9, background = true})\n"
        "run:pause()\n"
        "local at = run.step\n"
        "assert(run:weights()['policy/value/weight'])\n"
        "run:set{learning_rate = 0.25, entropy_loss_coef = 0.5}\n"
        "assert(not pcall(run.set, run, {games = 4}))\n"
        "run:resume()\n"
        "while run.step < at + 4 do assert(run.status == 'running') end\n"
        "run:stop()\n"
        "assert(run:metric('ppo/learning_rate').values[at + 1] == 0.25)\n"
        "assert(run:config().entropy_loss_coef == 0.5 and run:rerun().identical)\n"
        "local scores, best = run:metric('mean_reward'), 1\n"
        "while scores.values[best] < scores.max do best = best + 1 end\n"
        "local from = scores.steps[best]\n"
        "local fork = run:fork{from = 'best', steps = from + 1, hparams = {games = 4}}\n"
        "assert(fork:metric('ppo/loss').steps[1] == from + 1 and fork:rerun().identical)\n");
    assert_null(strstr(weft_ok("run", "steer.lua").err, "seed has no effect"));
}

static void presets_are_planned_and_swept_as_networks_are(void **state)
{
    (void)state;
    assert_contains(weft_ok("help", "simple_tiny").out, "world_updates=");
    assert_contains(weft_ok("plan", "ppo_tiny", "--mesh", "m:2", "--layout", "hidden:m").out,
                    "hidden over m");
    const char *const *sweep =
        WORDS("sweep", "ppo_tiny", "--data", "tictactoe", "--name", "clips", "--steps", "1",
              "--over", "clip_range=0.1,0.3", "--hparams", "rollout_steps=8,eval_videos=0");
    assert_contains(assert_status(program_run(NULL, sweep), 0).out, "mean_reward");
    assert_contains(assert_status(program_run(NULL, sweep), 0).err, "is done already");
    assert_contains(weft_ok("profile", "1", "--steps", "1").out, "product");
    assert_refused(weft("train", "ppo_tiny", "--data", "1"), 1, "the run has no world model");
    assert_refused(weft("train", "ppo_tiny", "--data", "cach"), 1, "did you mean 'catch'");
}

/* It gets as far as needing a window. */
static void policy_may_see_more_frames_of_its_dream_than_the_model_reads(void **state)
{
    (void)state;
    weft_ok("train", "simple_tiny", "--data", "catch", "--steps", "1", "--hparams",
            ("frame_stack=3," SMALL_LOOP " input_frames=2"));
    assert_refused(weft("play", "1", "--player", "policy"), 1, "so it needs a window");
}

static void run_under_mpirun_reruns_in_one_process(void **state)
{
    (void)state;
    weft_ranks_ok(2, TRAIN_LOOP, "--mesh", "data:2");
    assert_contains(weft_ok("rerun", "1").out, "is identical");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(loop_and_its_dream_rerun_from_the_store_alone),
        program_test(killed_run_goes_on_to_the_bits_of_an_unbroken_one),
        program_test(steered_run_and_its_fork_rerun),
        program_test(presets_are_planned_and_swept_as_networks_are),
        program_test(policy_may_see_more_frames_of_its_dream_than_the_model_reads),
        program_test(run_under_mpirun_reruns_in_one_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
