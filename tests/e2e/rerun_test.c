/* rerun, fork, moved data, and which checkpoints are kept. */
#include <sqlite3.h>
#include <stdio.h>

#include "tests/e2e/small_runs.h"

#define TRAIN_WITH(settings)                                                    \
    "train", "moe_tiny", "--data", "text.txt", "--mesh", "data:1", "--hparams", \
        (SMALL_MODEL "," settings)
#define SAMPLE \
    "run = infer(joint.named{mu = dist.normal(3, 1)}, {chains = 2, warmup = 40, draws = 20})"

static void edit_store(const char *sql)
{
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(scratch_path("weft.db").text, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "PRAGMA foreign_keys = ON", NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    assert_true(sqlite3_changes(db) > 0);
    sqlite3_close(db);
}

static void edit_metric(const char *name, int step, const char *value)
{
    edit_store(wf_format("UPDATE points SET value = %s WHERE step = %d AND series IN (SELECT id "
                         "FROM series WHERE name = '%s')",
                         value, step, name)
                   .text);
}

static const char *checkpoints_of(int run)
{
    const wf_phrase query = wf_format("SELECT group_concat(step, ' ') || '.' FROM (SELECT step "
                                      "FROM checkpoints WHERE run = %d ORDER BY step)",
                                      run);
    return strchr(weft_ok("sql", query.text).out, '\n');
}

static void rerun_follows_resumes_meshes_and_changes_and_stores_nothing(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("dropout=0.1,eval_every=4"), "--steps", "4");
    edit_store(
        "INSERT INTO changes (run, step, name, value) VALUES (1, 7, 'learning_rate', '0.02')");
    weft_ok("resume", "1", "--steps", "9", "--mesh", "data:2");
    weft_ok("resume", "1", "--steps", "11", "--mesh", "model:2", "--layout", "heads:model");
    weft_ok("-e", "runs(1):log('bleu', 21.3)");
    const char *before = weft_ok("show", "1", "--json").out;
    const char *report = weft_ok("rerun", "1").out;
    assert_contains(report, "run 1 is identical");
    assert_contains(report, "and the checkpoint at step 11");
    assert_string_equal(before, weft_ok("show", "last", "--json").out);

    edit_store("DELETE FROM changes");
    assert_contains(weft("rerun", "1").out, "differs at step 7: learning_rate was");
}

static void rerun_names_the_first_difference_and_the_likely_reason(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "6", "--mesh", "data:1");
    assert_contains(weft_ok("rerun", "1", "--mesh", "data:2").out,
                    "the mesh 'data:2', not 'data:1'");
    edit_metric("loss", 5, "value + 1e-12");
    edit_metric("grad_norm", 3, "value + 1e-12");
    program_result result = assert_status(weft("rerun", "1"), 1);
    assert_contains(result.out, "differs at step 3: grad_norm was");

    edit_store("UPDATE stretches SET version = '0.0.1'");
    assert_contains(weft_ok("rerun", "1").out, "matches within the tolerance of 0.001");
    assert_status(weft("rerun", "1", "--tolerance", "0"), 1);
    edit_metric("loss", 4, "NULL");
    result = assert_status(weft("rerun", "1"), 1);
    assert_contains(result.out, "differs at step 4: loss was nan");
    assert_contains(result.out, "not '0.0.1'");
    weft_ok(
        "-e",
        "local r = runs(1):rerun() assert(not r.matches and r.step == 4 and r.metric == 'loss')");
}

static void rerun_notices_a_missing_metric_and_other_weights(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "3");
    weft_ok(TRAIN_SMALL, "--steps", "3", "--seed", "1");
    edit_store("DELETE FROM checkpoints WHERE run = 1; UPDATE checkpoints SET run = 1");
    assert_contains(assert_status(weft("rerun", "1"), 1).out, "but the checkpoint is not");
    edit_store("UPDATE series SET name = 'gone' WHERE name = 'grad_norm'");
    assert_contains(assert_status(weft("rerun", "2"), 1).out, "is now not computed");
}

static void run_that_diverged_reruns_to_the_same_end(void **state)
{
    (void)state;
    assert_status(weft(TRAIN_WITH("learning_rate=1e30,optimizer=sgd"), "--steps", "50"), 1);
    assert_contains(weft_ok("rerun", "1").out, "is identical");
}

static void moved_data_is_followed_and_changed_data_refused(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "2");
    assert_int_equal(rename(scratch_path("text.txt").text, scratch_path("moved.txt").text), 0);
    assert_refused(weft("rerun", "1"), 1, "say where it is with --data");
    scratch_write("other.txt", wf_format("%0250d", 7).text);
    assert_refused(weft("rerun", "1", "--data", "other.txt"), 1, "other.txt' has changed");
    assert_refused(weft("resume", "1", "--steps", "3", "--data", "other.txt"), 1, "has changed");
    weft_ok("rerun", "1", "--data", "moved.txt");
    weft_ok("fork", "1", "--data", "moved.txt");
    weft_ok("resume", "1", "--steps", "3", "--data", "moved.txt");
    weft_ok("rerun", "1");
    weft_ok("rerun", "2");
}

static void fork_with_no_change_goes_on_as_its_parent_did(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("dropout=0.1,checkpoint_every=3"), "--steps", "8");
    weft_ok("fork", "1", "--from", "3");
    assert_true(sql_number("SELECT parent * 100 + parent_step FROM runs WHERE id = 2") == 103);
    edit_store("DELETE FROM points WHERE step <= 3");
    assert_same_bits(1, 2);
}

static void router_state_reruns_resumes_and_forks_to_the_bit(void **state)
{
    static const char *const routers[] = {
        "router=loss_free,bias_rate=0.05",
        "router=loss_free,bias_rate=0.05,accumulate_steps=2",
        "router=expert_choice",
        "router=vq,ema=true,vq_decay=0.5",
    };
    for (int i = 0; i < WF_COUNT(routers); i++) {
        fresh_store(state);
        const wf_phrase settings =
            wf_format(SMALL_MODEL ",eval_every=3,checkpoint_every=3,%s", routers[i]);
        for (int run = 1; run <= 2; run++)
            weft_ok("train", "moe_tiny", "--data", "text.txt", "--mesh", "data:2", "--layout",
                    "batch:data;experts:data", "--hparams", settings.text, "--steps",
                    run == 1 ? "6" : "3");
        weft_ok("fork", "2", "--steps", "6");
        weft_ok("resume", "2", "--steps", "6");
        assert_same_bits(1, 2);
        assert_contains(weft_ok("rerun", "2").out, "and the checkpoint at step 6");
        assert_contains(weft_ok("rerun", "3").out, "and the checkpoint at step 6");
        edit_store("DELETE FROM points WHERE step <= 3");
        assert_same_bits(1, 3);
    }
}

static void fork_takes_new_settings_and_outlives_its_parent(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("checkpoint_every=2,keep_latest=2,keep_best=false"), "--steps", "4");
    weft_ok("fork", "1", "--from", "2", "--hparams", "dropout=0.5", "--steps", "10");
    assert_true(
        sql_number("SELECT count(DISTINCT value) FROM metrics WHERE name = 'loss' AND step = 3") ==
        2);
    assert_contains(checkpoints_of(2), "\n2 8 10.");
    edit_store("DELETE FROM runs WHERE id = 1");
    weft_ok("resume", "2", "--steps", "12");
    assert_contains(weft_ok("rerun", "2").out, "is identical");
    weft_ok("-e",
            "local f = runs(2):fork{from = 10, hparams = {learning_rate = 0}, name = 'still'}"
            " assert(f.step == 12 and f:metric('learning_rate').max == 0 and f:rerun().identical)");
    weft_ok("check");
}

static void fork_to_another_optimizer_is_advised_and_shows_its_settings(void **state)
{
    (void)state;
    weft_ok(TRAIN_SMALL, "--steps", "2");
    assert_null(strstr(weft_ok("show", "1").out, "momentum="));
    assert_contains(weft_ok("fork", "1", "--hparams", "optimizer=sgd", "--steps", "3").err,
                    "was chosen for Adam");
    assert_contains(weft_ok("show", "2").out, "momentum=");
    assert_null(
        strstr(weft_ok("fork", "2", "--hparams", "dropout=0.1", "--steps", "4").err, "was chosen"));
}

static void fork_that_cannot_be_is_refused_and_leaves_no_run(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("checkpoint_every=2"), "--steps", "4");
    assert_refused(weft("fork", "1", "--from", "3"), 1, "one of these steps: 2, 4");
    assert_refused(weft("fork", "1", "--from", "worst"), 2, "give 'best'");
    assert_refused(weft("fork", "1", "--steps", "4"), 2, "give a later one");
    assert_refused(weft("fork", "1", "--hparams", "dropuot=0.1"), 2, "dropout");
    assert_refused(weft("fork", "1", "--hparams", "num_layers=1"), 1, "change the model's weights");
    assert_refused(weft("fork", "1", "--hparams", "d_ff=8"), 1, "change the model's weights");
    assert_true(sql_number("SELECT count(*) FROM runs") == 1);
}

static void policy_keeps_the_latest_the_best_and_every_nth(void **state)
{
    (void)state;
    weft_ok(TRAIN_WITH("eval_every=2,checkpoint_every=2,keep_latest=2,keep_every=5"), "--steps",
            "4");
    edit_metric("eval/loss", 2, "0");
    weft_ok("resume", "1", "--steps", "14");
    assert_contains(checkpoints_of(1), "\n2 5 10 12 14.");
    assert_contains(weft_ok("fork", "1", "--from", "best", "--steps", "3").err, "from step 2");
}

static void sampling_reruns_and_forks_too(void **state)
{
    (void)state;
    weft_ok("-e", SAMPLE);
    weft_ok("fork", "1", "--steps", "80");
    weft_ok("resume", "1", "--steps", "80");
    assert_contains(weft_ok("rerun", "1").out, "and the checkpoint at step 80");
    assert_contains(weft_ok("rerun", "2").out, "and the checkpoint at step 80");
    assert_refused(weft("fork", "1", "--hparams", "chains=3"), 1, "chains cannot change");
    assert_refused(weft("rerun", "1", "--data", "text.txt"), 2, "has its data in the store");
    edit_store("DELETE FROM points WHERE step <= 60");
    assert_same_bits(1, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(rerun_follows_resumes_meshes_and_changes_and_stores_nothing),
        program_test(rerun_names_the_first_difference_and_the_likely_reason),
        program_test(rerun_notices_a_missing_metric_and_other_weights),
        program_test(run_that_diverged_reruns_to_the_same_end),
        program_test(moved_data_is_followed_and_changed_data_refused),
        program_test(fork_with_no_change_goes_on_as_its_parent_did),
        program_test(router_state_reruns_resumes_and_forks_to_the_bit),
        program_test(fork_takes_new_settings_and_outlives_its_parent),
        program_test(fork_to_another_optimizer_is_advised_and_shows_its_settings),
        program_test(fork_that_cannot_be_is_refused_and_leaves_no_run),
        program_test(policy_keeps_the_latest_the_best_and_every_nth),
        program_test(sampling_reruns_and_forks_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
