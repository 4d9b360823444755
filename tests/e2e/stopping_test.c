/* Runs that end by themselves, with buckets, accumulation and Adafactor all at work: they must
 * resume, rerun, fork and be steered as any other. */
#include <poll.h>
#include <signal.h>

#include "src/base/random.h"
#include "tests/e2e/small_runs.h"

/* Nothing in the targets can be learned but their letters, so eval/loss soon ceases to fall. */
#define SETTINGS                                                                       \
    "vocabulary=bytes,num_layers=1,hidden_size=8,d_ff=8,num_heads=2,length=32,"        \
    "batch_tokens=160,accumulate_steps=2,optimizer=adafactor,lr=0.2,eval_examples=24," \
    "learning_rate_schedule=constant,eval_every=3,keep_latest=1,early_stopping_delta=0.03"
#define TRAIN_WITH(settings)                                                           \
    "train", "translate_tiny", "--data", "pairs.tsv", "--mesh", "data:2", "--hparams", \
        (SETTINGS "," settings)
#define START_IN_LUA                                                      \
    "run = train(config('translate_tiny', '" SETTINGS "'), 'pairs.tsv', " \
    "  {steps = 1e9, mesh = 'data:2', background = true}) "               \
    "function advance(steps) local goal = run.step + steps "              \
    "  while run.step < goal do assert(run.status == 'running') end end "

static int set_up(void **state)
{
    wf_text rows = {0};
    wf_random random = wf_random_start((wf_key){0}, 0, 0);
    for (int row = 0; row < 2 * 300; row++) {
        for (int i = 0; i <= row / 2 % 24; i++)
            wf_text_add(&rows, "%c", 'a' + (int)wf_random_below(&random, 8));
        wf_text_add(&rows, row % 2 ? "\n" : "\t");
    }
    scratch_write("pairs.tsv", wf_text_string(&rows));
    wf_text_clear(&rows);
    return remove_store(state);
}

static int last_step(int run)
{
    return (int)sql_number(wf_format("SELECT step FROM runs WHERE id = %d", run).text);
}

static void assert_reruns(const char *run)
{
    const char *report = weft_ok("rerun", run).out;
    assert_contains(report, "is identical");
    assert_contains(report, "and the checkpoint");
}

static void early_stopping_keeps_the_best_and_a_resume_does_not_move_it(void **state)
{
    (void)state;
    assert_contains(weft_ok(TRAIN_WITH("early_stopping=3")).err, "stopping early");
    const int end = last_step(1);
    assert_in_range(end, 12, 200);
    assert_true(
        sql_number("SELECT count(*) FROM checkpoints WHERE step = (SELECT step FROM metrics "
                   "WHERE name = 'eval/loss' ORDER BY value)") == 1);
    assert_reruns("1");

    /* It breaks off while patience is running out: between two evaluations, and at one. */
    weft_ok(TRAIN_WITH("early_stopping=3"), "--steps", wf_format("%d", end - 5).text);
    weft_ok("resume", "2", "--steps", wf_format("%d", end - 3).text);
    weft_ok("resume", "2", "--steps", "4000");
    assert_contains(weft_ok("resume", "2").err, "stopping early");
    assert_reruns("2");
    weft_ok("fork", "1", "--steps", wf_format("%d", end + 4).text);
    weft_ok("fork", "2", "--steps", wf_format("%d", end + 4).text);
    assert_int_equal(last_step(2), end);
    assert_int_equal(last_step(3), end + 4);
    assert_same_bits(3, 4);
    assert_reruns("3");
}

/* At this rate it is soon worse than it was. */
static void the_model_of_a_run_that_stops_early_is_its_best(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("early_stopping=2,optimizer_adafactor_multiply_by_parameter_scale=false"));
    const int best =
        (int)sql_number("SELECT step FROM metrics WHERE name = 'eval/loss' ORDER BY value");
    require(best < last_step(1));
    weft_ok(TRAIN_WITH("adafactor_parameter_scale=false"), "--steps", wf_format("%d", best).text);
    const program_result compared =
        weft_ok("-e", "local a, b = runs(1):weights(), runs(2):weights() for name in pairs(b) do "
                      "  assert((a[name] - b[name]):abs():sum():item() == 0) end");
    assert_contains(compared.err, wf_format("the best, of step %d", best).text);
}

static void a_frame_predictor_that_stopped_early_reruns_with_its_summary(void **state)
{
    (void)state;
    weft_ok("train", "next_frame_tiny", "--data", "moving_shapes", "--hparams",
            "batch_size=2,eval_examples=2,eval_every=1,early_stopping=1,early_stopping_delta=1e9");
    assert_int_equal(last_step(1), 2);
    assert_reruns("1");
}

static void another_mesh_takes_over_and_stops_at_the_same_step(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("early_stopping=2,precision=float64"));
    weft_ok(TRAIN_WITH("early_stopping=2,precision=float64"), "--steps",
            wf_format("%d", last_step(1) - 2).text);
    weft_ok("resume", "2", "--steps", "4000", "--mesh", "a:2;b:2", "--layout",
            "d_ff:a;heads:a;batch:b");
    assert_int_equal(last_step(2), last_step(1));
    assert_close(
        sql_number("SELECT max(abs(a.value - b.value)) FROM metrics a JOIN metrics b USING "
                   "(name, step) WHERE a.run = 1 AND b.run = 2"),
        0, 0, 1e-9);
    assert_reruns("2");
}

static void time_limit_ends_a_run_with_an_evaluation_and_it_reruns(void **state)
{
    (void)state;
    assert_contains(weft_ok(TRAIN_WITH("time_limit=1e-9")).err, "time limit");
    weft_ok("resume", "1");
    assert_int_equal(last_step(1), 2);
    assert_true(sql_number("SELECT count(*) FROM metrics WHERE name = 'eval/loss'") == 2);
    assert_reruns("1");

    weft_ok(TRAIN_WITH("time_limit=0.02"), "--steps", "1000000000");
    assert_reruns("2");
    weft_ok(TRAIN_WITH("time_limit=0"), "--steps", wf_format("%d", last_step(2)).text);
    assert_same_bits(2, 3);
}

static void interrupt_among_the_batches_of_a_step_changes_no_bit(void **state)
{
    (void)state;
    const program child = program_start(
        NULL, WORDS(TRAIN_WITH("early_stopping=1000000,checkpoint_every=4"), "--steps", "1000000"));
    for (int i = 0;
         i < 6000 && !strstr(weft("sql", "SELECT 'saved' AS x FROM checkpoints").out, "saved"); i++)
        poll(NULL, 0, 5);
    kill(child.pid, SIGINT);
    assert_status(program_wait(child), 130);
    assert_reruns("1");
    const wf_phrase further = wf_format("%d", last_step(1) + 4);
    weft_ok("resume", "1", "--steps", further.text);
    weft_ok(TRAIN_WITH("early_stopping=1000000"), "--steps", further.text);
    assert_same_bits(1, 2);
}

static void a_live_run_takes_a_patience_a_limit_and_other_optimizer_settings(void **state)
{
    (void)state;
    assert_contains(weft_ok("-e",
                            START_IN_LUA "advance(2) run:set{adafactor_clipping_threshold = 0.5} "
                                         "advance(2) run:set{early_stopping = 2} run:wait()")
                        .err,
                    "stopping early");
    assert_reruns("1");
    weft_ok("-e", START_IN_LUA "advance(2) run:set{time_limit = 1e-9} run:wait()");
    assert_reruns("2");
}

/* Adam's first step moves each weight by the rate, whatever its gradient. */
static void a_fork_with_another_optimizer_starts_it_afresh(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("precision=float64"), "--steps", "5");
    const char *adam = "optimizer=adam,lr=0.01,epsilon=1e-30";
    assert_contains(weft_ok("fork", "1", "--hparams", adam, "--steps", "6").err, "starts afresh");
    weft_ok("-e", "local name = 'embedding/weight' "
                  "local move = (runs(2):weights()[name] - runs(1):weights()[name]):abs() "
                  "assert(math.abs(move:max():item() - 0.01) < 1e-12)");
    weft_ok("resume", "2", "--steps", "9");
    weft_ok("fork", "1", "--hparams", adam, "--steps", "9");
    assert_same_bits(2, 3);
    assert_reruns("2");
    assert_null(strstr(weft_ok("fork", "3", "--hparams", "optimizer=adamw").err, "afresh"));
}

static void settings_that_cannot_act_are_told(void **state)
{
    (void)state;
    assert_contains(weft_ok(TRAIN_WITH("time_limit=0"), "--steps", "1").err,
                    "early_stopping_delta=0.03 has no effect unless early_stopping");
    assert_contains(weft_ok(TRAIN_WITH("early_stopping=1"), "--steps", "6").err, "cannot shorten");
    assert_refused(weft(TRAIN_WITH("time_limit=0"), "--mimic-adam"), 2, "no Adam to mimic");
    weft_ok("train", "moe_tiny", "--data", "pairs.tsv", "--hparams", SMALL_MODEL, "--steps", "1",
            "--mimic-adam");
    assert_contains(weft_ok("-e", "print(runs(3):config().optimizer)").out, "adafactor");
}

#define stopping_test(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        stopping_test(early_stopping_keeps_the_best_and_a_resume_does_not_move_it),
        stopping_test(the_model_of_a_run_that_stops_early_is_its_best),
        stopping_test(a_frame_predictor_that_stopped_early_reruns_with_its_summary),
        stopping_test(another_mesh_takes_over_and_stops_at_the_same_step),
        stopping_test(time_limit_ends_a_run_with_an_evaluation_and_it_reruns),
        stopping_test(interrupt_among_the_batches_of_a_step_changes_no_bit),
        stopping_test(a_live_run_takes_a_patience_a_limit_and_other_optimizer_settings),
        stopping_test(a_fork_with_another_optimizer_starts_it_afresh),
        stopping_test(settings_that_cannot_act_are_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
