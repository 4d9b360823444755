/* Runs in the background, and what a dashboard reads of them. No test assumes how far a run has
 * got: each asks, or waits. */
#include <math.h>
#include <poll.h>
#include <signal.h>

#include "tests/e2e/small_runs.h"
#include "tests/support/lua.h"
#include "tests/support/terminal.h"
#include "ui/lua/binding.h"

#define PRELUDE                                                                               \
    "cfg = config('moe_tiny', '" SMALL_MODEL ",dropout=0.1,"                                  \
    "learning_rate_schedule=constant,checkpoint_every=0') "                                   \
    "function start(steps, background) return train(cfg, 'text.txt', {"                       \
    "  steps = steps, background = background, mesh = 'data:2', layout = 'batch:data'}) end " \
    "function advance(run, steps) local goal = run.step + steps "                             \
    "  while run.step < goal do assert(run.status == 'running') end end "
#define ENDLESS "run = start(1e9, true) "

static int set_up(void **state)
{
    if (fresh_store(state) != 0 || open_lua(state) != 0)
        return -1;
    assert_runs(state, PRELUDE);
    return 0;
}

#define steering_test(test) cmocka_unit_test_setup_teardown(test, set_up, close_lua)

static void compute_again(void **state, int64_t id)
{
    wf_session *session = wf_lua_session(*state);
    wf_recipe recipe = {0};
    wf_error err = {0};
    assert_ok(wf_store_read_recipe(session->store, id, &recipe, &err) &&
                  wf_session_start(session, &recipe, &id, &err),
              err);
    wf_recipe_clear(&recipe);
}

static void looking_at_a_live_run_changes_no_bit(void **state)
{
    assert_runs(state, ENDLESS "advance(run, 2) run:decode('the', {length = 3}) run:pause() "
                               "held, at = run:weights()['head/weight'], run.step");
    assert_gives(state, "run.status == 'paused' and #run:metric('loss').steps == at", "true");
    assert_contains(weft_ok("runs").out, "paused");
    assert_refuses(state, "run:wait()", "is paused");
    assert_runs(state, "run:resume() advance(run, 2) run:stop()");
    assert_gives(state, "run.status", "\"interrupted\"");
    assert_runs(state, "run:resume{steps = run.step + 3, background = true} run:wait() "
                       "start(run.step)");
    assert_same_bits(1, 2);
    assert_gives(state, "(start(at):weights()['head/weight'] - held):abs():sum():item() == 0",
                 "true");
}

static void recipe_makes_the_same_changes_at_the_same_steps(void **state)
{
    assert_runs(state, ENDLESS "advance(run, 2) run:pause() at = run.step "
                               "run:set{learning_rate = 0.5} run:set{lr = 0.01 / 3} run:resume() "
                               "advance(run, 2) run:set{weight_decay = 0.7, clip_grad_norm = 0} "
                               "advance(run, 2) run:set('eval_every=3,checkpoint_every=20') "
                               "advance(run, 4) run:stop() run:resume{steps = run.step + 2} "
                               "rates = run:metric('learning_rate').values");
    assert_gives(state, "rates[at] == cfg.learning_rate and rates[at + 1] == 0.01 / 3", "true");
    assert_gives(state, "run:config().eval_every", "3");
    assert_gives(state, "run:metric('eval/loss').steps[2] ~= nil", "true");
    assert_true(sql_number("SELECT count(*) FROM changes") == 5);
    assert_contains(weft_ok("show", "1").out, "weight_decay=0.7 from step");
    compute_again(state, 1);
    assert_same_bits(1, 2);
}

static void optimizer_change_moves_the_next_step_and_no_earlier_one(void **state)
{
    assert_runs(state, ENDLESS "run:pause() at = run.step run:set{weight_decay = 9} run:resume() "
                               "advance(run, 3) run:stop() a = run:metric('loss').values "
                               "b = start(at + 2):metric('loss').values");
    assert_gives(state, "a[at + 1] == b[at + 1] and a[at + 2] ~= b[at + 2]", "true");
}

static void change_after_the_last_checkpoint_outlasts_a_kill(void **state)
{
    const program child = program_start(
        NULL, WORDS("-e", PRELUDE "run = start(3) run:resume{steps = 1e9, background = true} "
                                  "advance(run, 2) run:set{learning_rate = 0.02, beta1 = 0.5} "
                                  "advance(run, 3) run:pause() io.open('ready', 'w'):close() "
                                  "while true do end"));
    for (int i = 0; i < 6000 && !scratch_exists("ready"); i++)
        poll(NULL, 0, 10);
    const program_result elsewhere = weft("stop", "1");
    kill(child.pid, SIGKILL);
    assert_status(program_wait(child), -SIGKILL);
    assert_refused(elsewhere, 1, "another process");

    assert_runs(state, "run = runs(1) before = run:metric('loss').values");
    assert_gives(state, "run.status", "\"interrupted\"");
    assert_true(sql_number("SELECT max(step) FROM checkpoints") == 3);
    assert_runs(state, "run:resume{steps = #before} after = run:metric('loss').values "
                       "for i = 1, #before do assert(before[i] == after[i]) end");
    assert_gives(state, "run:metric('learning_rate').last == 0.02", "true");
}

static void refusals_name_their_cause_and_change_nothing(void **state)
{
    assert_refuses(state, "train(cfg, 'text.txt', {name = 'last', background = true})",
                   "cannot be named");
    assert_gives(state, "#runs()", "0");
    assert_runs(state, ENDLESS);
    assert_refuses(state, "run:set{learning_rate = 0.1, dropout = 0.5}", "dropout cannot change");
    assert_refuses(state, "run:set{learning_rat = 0.1}", "did you mean 'learning_rate'");
    assert_refuses(state, "run:set{learning_rate = -1}", "learning_rate");
    assert_refuses(state, "run:set{decay_rate = 0.5}", "no effect");
    assert_refuses(state, "run:resume{steps = 5}", "stop it first");
    assert_runs(state, "advance(run, 1) run:stop()");
    assert_true(sql_number("SELECT count(*) FROM changes") == 0);
    assert_refuses(state, "run:pause()", "is not running");
    assert_refused(weft(TRAIN_SMALL, "--background"), 2, "only the prompt or a script");
}

static void wait_raises_the_failure(void **state)
{
    assert_runs(state, ENDLESS "run:set{learning_rate = 1e38}");
    assert_refuses(state, "run:wait()", "diverged");
    assert_refused(weft("wait", "1"), 1, "diverged");
}

static void sampler_is_steered_beside_a_training_run(void **state)
{
    assert_runs(state, ENDLESS "m = joint.named{w = dist.normal(3, 1)} "
                               "fit = infer(m, {warmup = 20, draws = 1e6, chains = 2, "
                               "  mesh = 'data:2', background = true}) "
                               "advance(fit, 60) fit:pause()");
    assert_gives(state, "fit:draws().w:size('draw') == fit.step - 20", "true");
    assert_gives(state, "math.abs(fit:summary().w.mean - 3) < 1", "true");
    assert_refuses(state, "fit:set{max_depth = 3}", "max_depth cannot change");
    assert_runs(state, "fit:stop() advance(run, 2)");
    assert_true(sql_number("SELECT max(step) FROM checkpoints WHERE run = 2") >= 60);
}

static void ending_a_script_checkpoints_what_runs(void **state)
{
    (void)state;
    assert_contains(weft_ok("-e", PRELUDE ENDLESS "advance(run, 1) run:pause()").err,
                    "go on with: weft resume 1");
    assert_contains(weft_ok("-e", PRELUDE ENDLESS "advance(run, 1) os.exit(0)").err,
                    "go on with: weft resume 2");
    assert_true(sql_number("SELECT count(*) FROM checkpoints JOIN runs USING (step)"
                           " WHERE runs.id = run AND status = 'interrupted'") == 2);
}

static void prompt_survives_ctrl_c_and_announces_the_end(void **state)
{
    (void)state;
    scratch_write("start.lua", PRELUDE ENDLESS);
    terminal *t = terminal_open();
    terminal_enter(t, ":run start.lua");
    terminal_type(t, "run:wait()\n");
    terminal_expect(t, "tokens/s");
    terminal_type(t, "\003");
    terminal_expect(t, "run 1 goes on");
    terminal_expect(t, "weft> ");
    assert_contains(terminal_enter(t, "advance(run, 3) print(run.status:upper())"), "RUNNING");
    terminal_type(t, ":set 1 learning_rate=1e38\nhalf_typed");
    terminal_expect(t, "run 1 failed");
    terminal_expect(t, "half_typed");
    terminal_type(t, "\025\004");
    assert_int_equal(terminal_close(t), 0);
}

static void gauges_are_read_in_pieces_and_are_no_metrics(void **state)
{
    assert_runs(state, "start(20)");
    wf_store *store = wf_lua_session(*state)->store;
    wf_error err = {0};
    wf_reading_list loads = {0};
    assert_ok(wf_store_read_gauges(store, 1, "load/", 18, &loads, &err), err);
    assert_int_equal(loads.count, 4); /* steps 19 and 20 of two layers */
    const wf_reading *last = &loads.items[3];
    assert_string_equal(last->name, "load/layer1");
    assert_true(last->step == 20 && last->count == 4);
    assert_true(last->values[0] + last->values[1] + last->values[2] + last->values[3] ==
                4 * 16 * 2);
    wf_reading_list_clear(&loads);

    wf_reading_list time = {0};
    assert_ok(wf_store_read_gauges(store, 1, "time/", WF_LATEST, &time, &err), err);
    assert_int_equal(time.count, 3);
    for (int device = 0; device < 2; device++) {
        double whole = 0;
        for (int i = 0; i < 3; i++)
            whole += time.items[i].values[device];
        assert_true(time.items[1].values[device] > 0 && fabs(whole - 1) < 1e-9);
    }
    wf_reading_list_clear(&time);
    assert_true(sql_number("SELECT min(value) FROM readings WHERE name = 'throughput/tokens'") > 0);
    assert_true(sql_number("SELECT count(*) FROM metrics JOIN gauges USING (name)") == 0);
    assert_true(sql_number("SELECT step FROM media WHERE name = 'sample' AND kind = 'text'") == 20);

    wf_curve curve = {0};
    assert_ok(wf_store_extend_curve(store, 1, "loss", &curve, &err), err);
    assert_runs(state, "runs(1):resume{steps = 23}");
    assert_ok(wf_store_extend_curve(store, 1, "loss", &curve, &err), err);
    assert_true(curve.count == 23 && curve.steps[0] == 1 && curve.steps[22] == 23);
    wf_curve_clear(&curve);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        steering_test(looking_at_a_live_run_changes_no_bit),
        steering_test(recipe_makes_the_same_changes_at_the_same_steps),
        steering_test(optimizer_change_moves_the_next_step_and_no_earlier_one),
        steering_test(change_after_the_last_checkpoint_outlasts_a_kill),
        steering_test(refusals_name_their_cause_and_change_nothing),
        steering_test(wait_raises_the_failure),
        steering_test(sampler_is_steered_beside_a_training_run),
        steering_test(ending_a_script_checkpoints_what_runs),
        steering_test(prompt_survives_ctrl_c_and_announces_the_end),
        steering_test(gauges_are_read_in_pieces_and_are_no_metrics),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
