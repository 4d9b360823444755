/* Real runs on a disk whose nth write fails, for every n. */
#include <inttypes.h>

#include "storage/check.h"
#include "tests/storage/disk.h"
#include "tests/storage/samples.h"
#include "ui/commands/session.h"

typedef struct {
    int64_t sample; /* the run that is computed */
    bool anew;      /* from its recipe into a new store, rather than resumed among the others */
    disk_fault fault;
} trial;

static wf_session session;

static bool skip_columns(void *context, const char *const *names, int count, wf_error *err)
{
    (void)context;
    (void)names;
    (void)count;
    (void)err;
    return true;
}

static bool hash_row(void *context, const wf_cell *cells, int count, wf_error *err)
{
    (void)count;
    (void)err;
    uint64_t *hash = context;
    *hash = wf_hash(cells[0].bytes, (size_t)cells[0].length, *hash);
    return true;
}

/* Of every point, every tensor of the media, and each run's state at its last checkpoint. */
static uint64_t hash_results(void)
{
    uint64_t hash = 0;
    wf_error err = {0};
    assert_ok(wf_store_query(session.store,
                             "SELECT printf('%d %s %d %s', run, name, step, quote(value))"
                             " FROM metrics UNION ALL SELECT name || checksum"
                             " FROM tensors JOIN chunks ON tensor = id WHERE media OR checkpoint IN"
                             " (SELECT checkpoints.id FROM checkpoints JOIN runs ON runs.id = run"
                             "  AND runs.step = checkpoints.step) ORDER BY 1",
                             &(wf_row_reader){&hash, skip_columns, hash_row}, &err),
              err);
    require(hash != 0);
    return hash;
}

/* Returns the number of runs, each of which has a checkpoint at `step` or later. */
static int64_t assert_whole(int64_t step)
{
    wf_error err = {0};
    wf_findings findings = {0};
    assert_ok(wf_store_check(session.store, wf_run_check_recipe, &findings, &err), err);
    if (findings.faults.count > 0)
        test_fail("%s", findings.faults.items[0].message);
    const int64_t count = findings.runs.count;
    for (int64_t i = 0; i < count; i++)
        assert_true(findings.runs.items[i].latest_checkpoint >= step);
    wf_findings_clear(&findings);
    return count;
}

/* Starts the run, or takes it on if the store has it. */
static bool compute(const trial *t, wf_recipe *recipe, bool exists, wf_error *err)
{
    const wf_resume_options further = {.steps = t->anew ? 0 : SAMPLE_STEPS + 1};
    int64_t id = t->anew ? 1 : t->sample;
    return exists ? wf_session_resume(&session, id, &further, err)
                  : wf_session_start(&session, recipe, &id, err);
}

/* Returns whether there was an nth write. */
static bool fail_and_recover(const trial *t, wf_recipe *recipe, int64_t n, int *failures)
{
    require((t->anew ? remove_store : restore_samples)(NULL) == 0);
    wf_error err = {0};
    disk_fail_at(n, t->fault);
    const bool done = compute(t, recipe, !t->anew, &err);
    const bool reached = disk_mend();
    if (!done) {
        assert_ok(reached, err);
        assert_contains(err.message, t->fault == DISK_FILLS ? "is full" : "disk is failing");
        ++*failures;
    }
    const int64_t runs = assert_whole(t->anew ? 0 : SAMPLE_STEPS);
    if (!done)
        assert_ok(compute(t, recipe, runs > 0, &err), err);
    assert_one_file();
    return reached;
}

static void fail_each_write(const trial *t)
{
    wf_error err = {0};
    wf_recipe recipe = {0};
    assert_ok(wf_store_read_recipe(session.store, t->sample, &recipe, &err), err);
    int failures = 0;
    assert_false(fail_and_recover(t, &recipe, INT64_MAX, &failures));
    const uint64_t unbroken = hash_results();
    for (int64_t n = 1; fail_and_recover(t, &recipe, n, &failures); n += TEST_STRIDE)
        if (hash_results() != unbroken)
            test_fail("the results differ after write %" PRId64 " failed", n);
    assert_true(failures > 10 / TEST_STRIDE);
    wf_recipe_clear(&recipe);
}

static void training_survives_a_disk_that_fills_at_any_write(void **state)
{
    (void)state;
    fail_each_write(&(trial){WORDS_RUN, false, DISK_FILLS});
}

static void inference_survives_a_disk_that_fills_at_any_write(void **state)
{
    (void)state;
    fail_each_write(&(trial){DRAWS_RUN, false, DISK_FILLS});
}

static void new_store_survives_a_disk_that_fills_at_any_write(void **state)
{
    (void)state;
    fail_each_write(&(trial){DRAWS_RUN, true, DISK_FILLS});
}

static void run_survives_any_one_write_that_fails(void **state)
{
    (void)state;
    fail_each_write(&(trial){DRAWS_RUN, false, DISK_FALTERS});
}

static int open_session(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_ok(wf_session_open(&session, scratch_path("weft.db").text, &err), err);
    session.quiet = true;
    return 0;
}

static int close_session(void **state)
{
    (void)state;
    wf_session_close(&session);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        samples_test(training_survives_a_disk_that_fills_at_any_write),
        samples_test(inference_survives_a_disk_that_fills_at_any_write),
        samples_test(new_store_survives_a_disk_that_fills_at_any_write),
        samples_test(run_survives_any_one_write_that_fails),
    };
    return cmocka_run_group_tests(tests, open_session, close_session);
}
