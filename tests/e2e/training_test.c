/* The life of a language model's run, through the commands. */
#include <signal.h>
#include <unistd.h>

#include "tests/e2e/small_runs.h"
#include "tests/storage/fixture.h"

#define TWO_DEVICES "--mesh", "data:2", "--layout", "batch:data;experts:data"
#define ILLEGAL_LAYOUT "--mesh", "data:2", "--layout", "batch:data;heads:data"
/* With dropout, so that the noise too must be the same. */
#define TRAIN_NOISY \
    "train", "moe_tiny", "--data", "text.txt", "--hparams", (SMALL_MODEL ",dropout=0.1")

static const char *string_at(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    require(string);
    return string;
}

static void training_logs_each_step_and_reports_on_standard_output(void **state)
{
    (void)state;
    const program_result trained =
        weft_ok(TRAIN_SMALL, "--steps", "6", "--name", "fox", "--seed", "5");
    assert_contains(trained.out, "run 1 (fox, moe_tiny) done at step 6: loss ");
    assert_ptr_equal(strchr(trained.out, '\n'), strrchr(trained.out, '\n'));
    assert_contains(trained.err, "mesh");
    assert_contains(trained.err, "weft decode 1");
    assert_string_equal(weft_ok("sql", "SELECT name, min(step) a, max(step) b, count(value) n"
                                       " FROM metrics WHERE name IN ('loss', 'grad_norm')"
                                       " GROUP BY name ORDER BY name")
                            .out,
                        "name\ta\tb\tn\ngrad_norm\t1\t6\t6\nloss\t1\t6\t6\n");
    assert_false(scratch_exists("weft.db-wal"));

    assert_contains(weft_ok("runs").out, "fox   moe_tiny  done");
    const char *shown = weft_ok("show", "fox").out;
    assert_contains(shown, "hidden_size=32");
    assert_contains(shown, "weft train moe_tiny --data text.txt");
    assert_contains(shown, "grad_norm");

    json_t *run = program_json(weft_ok("show", "1", "--json"));
    assert_string_equal(string_at(run, "status"), "done");
    assert_contains(string_at(run, "data"), "/text.txt");
    assert_int_equal(json_integer_value(json_object_get(run, "seed")), 5);
    assert_close(json_real_value(json_object_get(json_object_get(run, "metrics"), "eval/loss")),
                 sql_number("SELECT value FROM metrics WHERE name = 'eval/loss' AND step = 6"), 0,
                 0);
    json_decref(run);
}

static void same_command_twice_gives_the_same_bits(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++)
        weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", "8");
    assert_same_bits(1, 2);
    weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", "8", "--seed", "1");
    assert_int_equal(sql_number("SELECT count(DISTINCT value) FROM metrics"
                                " WHERE name = 'loss' AND step = 8"),
                     2);
}

static void plan_lists_shards_and_collectives_and_stores_nothing(void **state)
{
    (void)state;
    const char *text = weft_ok("plan", "moe_tiny", TWO_DEVICES).out;
    assert_contains(text, "experts over data: 4|4");
    assert_contains(text, "of state, each shaped and split as its weight is");
    assert_contains(text, "all-to-all over data");
    assert_contains(weft_ok("plan", "moe_tiny", "--mesh", "data:1", "--layout", "").out,
                    "No collectives");

    json_t *plan = program_json(
        weft_ok("plan", "moe_tiny", "--mesh", "data:3", "--layout", "batch:data", "--json"));
    assert_int_equal(json_array_size(json_object_get(plan, "devices")), 3);
    const json_t *collectives = json_object_get(plan, "collectives");
    assert_true(json_array_size(collectives) > 0);
    assert_string_equal(
        string_at(json_array_get(collectives, json_array_size(collectives) - 1), "kind"),
        "all-gather");
    json_decref(plan);
    assert_false(scratch_exists("weft.db"));
}

static void decode_continues_what_was_learned(void **state)
{
    (void)state;
    weft_ok("train", "moe_tiny", "--data", "text.txt", "--steps", "150", "--mesh", "data:1",
            "--hparams", (SMALL_MODEL ",learning_rate=0.01,warmup_steps=10"));
    assert_string_equal(
        weft_ok("decode", "last", "--prompt", "the quick", "--length", "10", "--temperature", "0")
            .out,
        "the quick brown fox\n");
    scratch_write("prompt.txt", "over the");
    assert_string_equal(
        weft_ok("decode", "1", "--from", "prompt.txt", "--length=10", "--temperature=0").out,
        "over the lazy dog\\n\n");

    const char *wild = weft_ok("decode", "1", "--length=40", "--temperature=3").out;
    assert_string_equal(weft_ok("decode", "1", "--length=40", "--temperature=3").out, wild);
    assert_string_not_equal(
        weft_ok("decode", "1", "--length=40", "--temperature=3", "--seed=1").out, wild);
    assert_refused(weft("decode", "1", "--from", "absent.txt"), 1, "'absent.txt': No such file");
    assert_refused(weft("decode", "1", "--from", "prompt.txt", "--prompt", "a"), 2, "not both");
}

static void export_writes_every_point(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "4");
    weft_ok("export", "last", "metrics.csv");
    int lines = 0;
    for (const char *c = scratch_read("metrics.csv"); *c; c++)
        lines += *c == '\n';
    assert_int_equal(lines, 1 + sql_number("SELECT count(*) FROM metrics"));
    const double loss = sql_number("SELECT value FROM metrics WHERE name = 'loss' AND step = 3");
    assert_contains(scratch_read("metrics.csv"),
                    wf_format("\n1,loss,3,%s\n", wf_format_real(loss).text).text);

    weft_ok("export", "last", "metrics.JSON", "--what", "metrics");
    json_t *curves = json_loads(scratch_read("metrics.JSON"), 0, NULL);
    const json_t *values = json_object_get(json_object_get(curves, "loss"), "values");
    assert_int_equal(json_array_size(values), 4);
    assert_close(json_real_value(json_array_get(values, 2)), loss, 0, 0);
    json_decref(curves);

    scratch_write("kept.csv", "kept");
    assert_refused(weft("export", "1", "kept.csv", "--what", "draws"), 1, "--what can be metrics");
    assert_string_equal(scratch_read("kept.csv"), "kept");
    assert_refused(weft("export", "1", "run.mp4", "--what", "summary"), 1,
                   "has no images or clips");
    assert_refused(weft("export", "1", "run.docx"), 2, "end it in .csv or .json");
    assert_refused(weft("export", "1", "absent/run.csv"), 1, "No such file");
    assert_refused(weft("export", "1", "./weft.db"), 1, "is the store itself");
}

/* An evaluation ends each stretch, so only the steps' own metrics and the weights can be equal. */
static void assert_same_training(int a, int b)
{
    raw_sql("DELETE FROM series WHERE name LIKE 'eval/%'");
    assert_same_bits(a, b);
}

static void resumed_run_has_the_bits_of_an_unbroken_one(void **state)
{
    (void)state;
    weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", "10");
    weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", "4");
    assert_contains(weft_ok("resume", "2").err, "weft resume 2 --steps N");
    assert_contains(weft_ok("resume", "2", "--steps", "10").out, "done at step 10");
    assert_same_training(1, 2);
    assert_refused(weft("resume", "2", "--steps", "9"), 1, "is at step 10 already");
}

static void run_resumes_on_another_mesh(void **state)
{
    (void)state;
    weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", "6");
    weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", "3");
    assert_refused(weft("resume", "2", "--steps", "6", ILLEGAL_LAYOUT), 1, "heads");
    assert_contains(weft_ok("show", "2").out, "done at step 3");
    weft_ok("resume", "2", "--steps", "6", "--mesh", "model:3", "--layout", "d_ff:model");
    assert_close(sql_number("SELECT value FROM metrics WHERE (run, name, step) = (2, 'loss', 6)"),
                 sql_number("SELECT value FROM metrics WHERE (run, name, step) = (1, 'loss', 6)"),
                 1e-4, 0);
    assert_contains(weft_ok("show", "2").out, "mesh model:3, layout d_ff:model");
}

/* Starts a long run, and signals it once it has a checkpoint. */
static program_result stop_training(int signal_number)
{
    const program training = program_start(
        NULL, WORDS(TRAIN_NOISY, TWO_DEVICES, "--steps", "1000000", "--checkpoint-every", "5"));
    for (int tries = 0; tries < 2000 && sql_number("SELECT count(*) FROM checkpoints") == 0;
         tries++)
        usleep(10000);
    assert_refused(weft("resume", "1"), 1, "run 1 is running now");
    require(kill(training.pid, signal_number) == 0);
    return program_wait(training);
}

static void assert_resumes_to_the_bit(void)
{
    assert_contains(weft_ok("runs").out, "interrupted");
    const wf_phrase steps = wf_format("%.0f", sql_number("SELECT max(step) + 3 FROM metrics"));
    weft_ok("resume", "1", "--steps", steps.text);
    weft_ok(TRAIN_NOISY, TWO_DEVICES, "--steps", steps.text);
    assert_same_training(1, 2);
}

static void interrupt_keeps_the_work_and_says_how_to_go_on(void **state)
{
    (void)state;
    assert_refused(stop_training(SIGINT), 130, "go on with: weft resume 1");
    assert_int_equal(sql_number("SELECT max(step) FROM checkpoints"),
                     sql_number("SELECT max(step) FROM metrics"));
    assert_resumes_to_the_bit();
}

static void killed_run_resumes_to_the_bit(void **state)
{
    (void)state;
    assert_status(stop_training(SIGKILL), -SIGKILL);
    assert_resumes_to_the_bit();
}

static void damaged_checkpoint_falls_back_to_the_one_before(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++)
        weft_ok(TRAIN_SMALL, "--steps", "4", "--checkpoint-every", "2");
    raw_sql("UPDATE chunks SET checksum = 0 WHERE tensor = (SELECT max(id) FROM tensors)");
    const program_result resumed = weft_ok("resume", "2");
    assert_contains(resumed.err, "does not match its checksum; going back to the one before");
    assert_contains(resumed.err, "from step 2");
    assert_same_bits(1, 2);
}

static void resume_refuses_data_that_has_changed(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "2");
    scratch_write("text.txt", scratch_read("text.txt") + 1);
    assert_refused(weft("resume", "1", "--steps", "4"), 1, "changed");
    assert_contains(weft_ok("show", "1").out, "done at step 2");
}

static void refused_run_names_the_cause_and_leaves_nothing(void **state)
{
    (void)state;
    scratch_write("empty.txt", "");
    assert_refused(weft("train", "moe_tiny", "--data", "absent.txt"), 1, "'absent.txt'");
    assert_refused(weft("train", "moe_tiny", "--data", "empty.txt"), 1, "is empty");
    assert_refused(weft("train", "moe_tiny", "--data", "moving_shapes"), 1, "learns from text");
    assert_refused(weft("train", "moe_tin", "--data", "text.txt"), 2, "did you mean 'moe_tiny'?");
    assert_refused(weft("train", "moe_tiny", "--data", "text.txt", "--hparams", "hiden_size=8"), 2,
                   "did you mean 'hidden_size'?");
    assert_refused(weft(TRAIN_SMALL, "--name", "last"), 2, "cannot be named 'last'");
    assert_refused(weft(TRAIN_SMALL, "--mesh", "data:0"), 2, "data");
    const program_result illegal = weft(TRAIN_SMALL, ILLEGAL_LAYOUT);
    assert_refused(illegal, 1, "batch");
    assert_refused(illegal, 1, "heads");
    assert_refused(weft("plan", "moe_tiny", ILLEGAL_LAYOUT), 1, "heads");
    assert_false(scratch_exists("weft.db"));
}

static void loss_that_is_not_finite_fails_the_run_and_spares_the_store(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "2");
    const program_result diverged =
        weft("train", "moe_tiny", "--data", "text.txt", "--steps", "50", "--hparams",
             (SMALL_MODEL ",optimizer=sgd,learning_rate=1e30,clip_grad_norm=0"));
    assert_refused(diverged, 1, "run 2 failed");
    assert_refused(diverged, 1, "learning_rate");
    assert_contains(weft_ok("show", "2").out, "failed at step");
    assert_contains(weft_ok("show", "2").out, "learning_rate");
    weft_ok("decode", "1", "--length", "1");
    assert_contains(weft_ok(TRAIN_SMALL, "--steps", "2").out, "run 3");
    assert_refused(weft("train", "moe_tiny", "--data", "text.txt", "--hparams",
                        (SMALL_MODEL ",learning_rate=1e30,eval_every=2")),
                   1, "eval/loss is NaN at step 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(training_logs_each_step_and_reports_on_standard_output),
        program_test(same_command_twice_gives_the_same_bits),
        program_test(plan_lists_shards_and_collectives_and_stores_nothing),
        program_test(decode_continues_what_was_learned),
        program_test(export_writes_every_point),
        program_test(resumed_run_has_the_bits_of_an_unbroken_one),
        program_test(run_resumes_on_another_mesh),
        program_test(interrupt_keeps_the_work_and_says_how_to_go_on),
        program_test(killed_run_resumes_to_the_bit),
        program_test(damaged_checkpoint_falls_back_to_the_one_before),
        program_test(resume_refuses_data_that_has_changed),
        program_test(refused_run_names_the_cause_and_leaves_nothing),
        program_test(loss_that_is_not_finite_fails_the_run_and_spares_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
