/* Finding, labelling, comparing, deleting and logging into runs, and sweeps. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/connection.h"
#include "tests/e2e/small_runs.h"
#include "tests/support/terminal.h"

#define SWEEP                                                                                \
    "sweep", "moe_tiny", "--data", "text.txt", "--hparams", SMALL_MODEL, "--mesh", "data:1", \
        "--name", "s"

/* Runs 1 to 6, whose scores are 2, NaN, -inf, none, inf and 1. */
static void make_scores(void)
{
    weft_ok("-e", "for i, score in ipairs{2, 0/0, -1/0, false, 1/0, 1} do\n"
                  "  local run = new_run{name = 'r' .. i, hparams = {odd = i % 2, order = i}}\n"
                  "  if score then run:log('score', 7) run:log('score', score) end\n"
                  "end");
}

/* The ids that `runs` lists with one flag, as "3 1 ". */
static wf_phrase listed(const char *flag, const char *value)
{
    json_t *runs = program_json(weft_ok("runs", "--json", flag, value));
    wf_phrase ids = {0};
    for (size_t i = 0; i < json_array_size(runs); i++)
        ids = wf_format("%s%d ", ids.text,
                        (int)json_integer_value(json_object_get(json_array_get(runs, i), "id")));
    json_decref(runs);
    return ids;
}

static void nan_sorts_after_every_number_and_before_no_value(void **state)
{
    (void)state;
    make_scores();
    assert_string_equal(listed("--sort", "score").text, "3 6 1 5 2 4 ");
    assert_string_equal(listed("--sort", "-score").text, "5 1 6 3 2 4 ");
    assert_string_equal(listed("--sort", "odd,-id").text, "6 4 2 5 3 1 ");
    assert_string_equal(weft_ok("runs", "--columns", "score,min:score", "--limit", "5").out,
                        "id  score  min:score\n"
                        " 1      2          2\n"
                        " 2    nan          7\n"
                        " 3   -inf       -inf\n"
                        " 4\n"
                        " 5    inf          7\n");
    assert_string_equal(weft_ok("-e", "print(runs(5).metrics.score == 1/0)").out, "true\n");
}

static void tests_choose_by_fields_settings_and_metrics(void **state)
{
    (void)state;
    make_scores();
    weft_ok("tag", "2", "best", "paper");
    weft_ok("tag", "3", "bestest");
    const char *const cases[][2] = {
        {"score<2", "3 6 "},      {"score=nan", "2 "},          {"score>=inf", "5 "},
        {"score=", "4 "},         {"odd=1, order>1", "3 5 "},   {"tag=best", "2 "},
        {"tag~best", "2 3 "},     {"tag!=best,id<4", "1 3 "},   {"name=r6", "6 "},
        {"name=' OR 1=1 --", ""}, {"score!=nan,odd=0", "4 6 "},
    };
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_string_equal(listed("--where", cases[i][0]).text, cases[i][1]);
    assert_refused(weft("runs", "--sort", "scor"), 2, "did you mean 'score'?");
    assert_refused(weft("runs", "--where", "score"), 2, "is no test");
}

static void labels_are_kept_as_text(void **state)
{
    (void)state;
    const char *name = "x'); DROP TABLE runs; --\x1b[2J%s";
    make_scores();
    weft_ok("name", "1", name);
    weft_ok("tag", name, "a\x1b[31m", "b");
    weft_ok("note", "1", "first");
    weft_ok("note", "1", "second\x1b]0;title\a");
    weft_ok("log", "1", "m\x1b[H", "-inf");
    weft_ok("log", "1", "t\x1b[H", "--text", "\x1b[2J");
    const char *const outputs[] = {weft_ok("runs").out,
                                   weft_ok("runs", "--columns", "notes,tags,m\x1b[H").out,
                                   weft_ok("show", "1").out, weft_ok("compare", "1", "2").out};
    for (int i = 0; i < WF_COUNT(outputs); i++) {
        assert_null(strchr(outputs[i], '\x1b'));
        assert_contains(outputs[i], "\\x1b");
    }
    weft_ok("check");
    assert_refused(weft("resume", "1"), 1, "nothing to compute");
    assert_contains(outputs[1], "first\\nsecond");
    assert_refused(weft("tag", "1", "--remove", "b", "c"), 1, "has no tag 'c'");
    assert_true(sql_number("SELECT count(*) FROM tags") == 2);
    assert_refused(weft("name", "1", "last"), 2, "cannot be named");
}

static void comparison_has_only_the_settings_that_differ(void **state)
{
    (void)state;
    make_scores();
    assert_string_equal(weft_ok("-e", "local c = compare(runs{where = 'odd=1'}, {quiet = true})\n"
                                      "print(json.encode{c.settings, c.metrics})")
                            .out,
                        "[{\"order\":[1,3,5]},{\"score\":[2.0,\"-inf\",\"inf\"]}]\n");
    weft_ok("compare", "1", "2", "3", "4", "5", "--to", "scores.svg");
    assert_contains(scratch_read("scores.svg"), "<svg");
    assert_refused(weft("compare", "1", "r1"), 2, "two different runs");
}

static void what_is_logged_outlasts_a_resume(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "2");
    weft_ok("-e", "local run, pixels = runs(1), tensor({{0, 255}, {9, 9}}, 'height', 'width')\n"
                  "run:log('bleu', 1) run:log('bleu', 2, {step = 3})\n"
                  "run:log('words', 'warp', {step = 3}) run:log('picture', pixels, {step = 3})\n"
                  "run:log('film', tensor({{{1}}, {{2}}}, 'time', 'height', 'width'))");
    weft_ok("resume", "1", "--steps", "4");
    assert_true(sql_number("SELECT sum(step * value) FROM metrics WHERE name = 'bleu'") == 8);
    assert_contains(weft_ok("sql", "SELECT group_concat(kind || step) FROM"
                                   " (SELECT * FROM media WHERE by_user ORDER BY id)")
                        .out,
                    "text3,image3,clip2");
    assert_refused(weft("log", "1", "loss", "0"), 1, "computes 'loss' itself");
    assert_refused(weft("log", "1", "sample", "--text", "x"), 1, "computes 'sample' itself");
    assert_false(scratch_exists("weft.db-wal"));
}

static void deleting_asks_first(void **state)
{
    (void)state;
    make_scores();
    assert_refused(weft("delete", "1"), 2, "--yes");
    terminal *t = terminal_open();
    const char *const answers[] = {"\r", "y\r"};
    for (int i = 0; i < WF_COUNT(answers); i++) {
        terminal_type(t, ":delete 1 2\r");
        terminal_expect(t, "delete these 2 runs for good? [y/N] ");
        terminal_type(t, answers[i]);
        terminal_expect(t, "weft> ");
        assert_true(sql_number("SELECT count(*) FROM runs") == 6 - 2 * i);
    }
    terminal_type(t, "\x04");
    assert_int_equal(terminal_close(t), 0);
}

static void deleting_strands_no_fork(void **state)
{
    (void)state;
    make_scores();
    wf_error err = {0};
    sqlite3 *db = wf_connect_writer(scratch_path("weft.db").text, &err);
    assert_ok(
        db && wf_sql_script(
                  db, "UPDATE runs SET parent = id - 1, parent_step = 2 WHERE id IN (2, 3)", &err),
        err);
    sqlite3_close(db);
    assert_contains(weft_ok("show", "1").out, "run 3 is a fork of run 2 at step 2");
    assert_contains(weft_ok("show", "3").out, "run 2 is a fork of run 1 at step 2");
    assert_refused(weft("delete", "1", "2", "4", "--yes"), 1, "run 3 is a fork of run 2");
    assert_true(sql_number("SELECT count(*) FROM runs") == 6);
    weft_ok("delete", "1", "2", "3", "--yes");
    assert_true(sql_number("SELECT min(run) FROM metrics") == 5);
}

static int64_t store_bytes(void)
{
    struct stat status;
    assert_int_equal(stat(scratch_path("weft.db").text, &status), 0);
    return status.st_size;
}

static void gc_gives_space_back_and_keeps_the_last_checkpoint(void **state)
{
    (void)state;
    assert_refused(weft("gc"), 1, "there is no store");
    weft_ok(TRAIN_SMALL, "--steps", "3", "--checkpoint-every", "1");
    weft_ok(TRAIN_SMALL, "--steps", "3", "--checkpoint-every", "1");
    const int64_t before = store_bytes();
    weft_ok("delete", "1", "--yes");
    weft_ok("gc");
    assert_true(store_bytes() < before * 2 / 3);
    assert_contains(weft_ok("gc", "--checkpoints").out, "dropped 2 checkpoints");
    assert_contains(weft_ok("resume", "2", "--steps", "4").err, "from step 3");
}

static void killed_sweep_goes_on_to_the_bits_of_plain_runs(void **state)
{
    (void)state;
    const program running =
        program_start(NULL, WORDS(SWEEP, "--over", "seed=1", "--steps", "100000000"));
    for (int tries = 0; tries < 3000 && weft("show", "1").status != 0; tries++)
        usleep(10000);
    const program_result deleted = weft("delete", "1", "--yes");
    const program_result collected = weft("gc");
    kill(running.pid, SIGKILL);
    program_wait(running);
    assert_refused(deleted, 1, "is running now");
    assert_refused(collected, 1, "is running now");

    const double reached = sql_number("SELECT step FROM runs");
    const wf_phrase steps = wf_format("%.0f", reached + 2);
    weft_ok("name", "1", "renamed");
    weft_ok(SWEEP, "--seeds", "2", "--steps", steps.text);
    weft_ok(TRAIN_SMALL, "--mesh", "data:1", "--seed", "1", "--steps", steps.text);
    assert_same_bits(1, 3);
    assert_string_equal(listed("--where", "sweep=s,status=done").text, "1 2 ");
}

static void sweep_computes_each_combination_once(void **state)
{
    (void)state;
    assert_refused(weft(SWEEP, "--over", "dropout=0,7"), 2, "dropout");
    assert_false(scratch_exists("weft.db"));
    weft_ok(SWEEP, "--over", "dropout=0.1", "--seeds", "2", "--steps", "2");
    weft_ok(SWEEP, "--over", "dropout=0,1e-1", "--seeds", "2", "--steps", "2");
    assert_string_equal(listed("--sort", "dropout,seed").text, "3 4 1 2 ");
    assert_true(sql_number("SELECT count(*) FROM stretches") == 4);
    weft_ok(SWEEP, "--over", "learning_rate=0.5", "--steps", "2");
    assert_string_equal(listed("--where", "learning_rate=0.5,last:learning_rate<0.5").text, "5 ");
}

static void sweep_takes_no_run_whose_settings_were_changed(void **state)
{
    (void)state;
    weft_ok(SWEEP, "--over", "learning_rate=0.01", "--steps", "2");
    weft_ok("-e", "local run = runs(1) run:resume{steps = 1e9, background = true}\n"
                  "run:set{learning_rate = 0.02} run:stop()");
    weft_ok(SWEEP, "--over", "learning_rate=0.01,0.02", "--steps", "2");
    assert_string_equal(listed("--where", "status=done,step=2").text, "2 3 ");
}

static void repeated_sweep_follows_its_data_and_takes_another_mesh(void **state)
{
    (void)state;
    weft_ok(SWEEP, "--seeds", "1", "--steps", "2");
    assert_int_equal(rename(scratch_path("text.txt").text, scratch_path("moved.txt").text), 0);
    weft_ok("sweep", "moe_tiny", "--data", "moved.txt", "--hparams", SMALL_MODEL, "--name", "s",
            "--seeds", "1", "--steps", "3", "--mesh", "data:2", "--layout", "batch:data");
    assert_string_equal(listed("--where", "status=done,step=3").text, "1 ");
    assert_true(sql_number("SELECT from_step FROM stretches WHERE mesh = 'data:2'") == 2);
}

static void run_that_is_only_logged_into_says_at_once_that_it_computes_nothing(void **state)
{
    (void)state;
    weft_ok("new", "u");
    weft_ok("log", "u", "loss", "1");
    const char *const commands[] = {"resume", "rerun", "fork"};
    for (int i = 0; i < WF_COUNT(commands); i++) {
        const program_result result = weft(commands[i], "u");
        assert_refused(result, 1, "nothing to compute");
        assert_null(strstr(result.err, "starts again"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(nan_sorts_after_every_number_and_before_no_value),
        program_test(tests_choose_by_fields_settings_and_metrics),
        program_test(labels_are_kept_as_text),
        program_test(comparison_has_only_the_settings_that_differ),
        program_test(what_is_logged_outlasts_a_resume),
        program_test(deleting_asks_first),
        program_test(deleting_strands_no_fork),
        program_test(gc_gives_space_back_and_keeps_the_last_checkpoint),
        program_test(killed_sweep_goes_on_to_the_bits_of_plain_runs),
        program_test(sweep_computes_each_combination_once),
        program_test(sweep_takes_no_run_whose_settings_were_changed),
        program_test(repeated_sweep_follows_its_data_and_takes_another_mesh),
        program_test(run_that_is_only_logged_into_says_at_once_that_it_computes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
