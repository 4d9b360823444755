/* Processes that share a store, are killed, or run out of disk. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/random.h"
#include "tests/storage/fixture.h"

enum { STRIDE = 25 }; /* steps between checkpoints */

/* `news` is a pipe to the test. */
typedef bool child_work(wf_store *store, int news, wf_error *err);

typedef struct {
    pid_t pid;
    int news;
} child;

static child start_child(wf_store *store, child_work *work)
{
    int ends[2];
    require(pipe(ends) == 0);
    const pid_t pid = fork();
    require(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        wf_error err = {0};
        const bool ok = work(store, ends[1], &err);
        if (!ok)
            fprintf(stderr, "in a child: %s\n", err.message);
        _exit(!ok);
    }
    close(ends[1]);
    return (child){pid, ends[0]};
}

static bool tell(int news, int64_t number)
{
    return write(news, &number, sizeof number) == sizeof number;
}

/* False once the child has ended and all its news is read. */
static bool hear(child from, int64_t *number)
{
    return read(from.news, number, sizeof *number) == sizeof *number;
}

static void assert_succeeds(child running)
{
    int status = 0;
    require(waitpid(running.pid, &status, 0) == running.pid);
    close(running.news);
    assert_int_equal(status, 0);
}

/* Returns the last number that it told, or `heard`. */
static int64_t kill_child(child running, int64_t heard)
{
    int status = 0;
    require(kill(running.pid, SIGKILL) == 0 && waitpid(running.pid, &status, 0) == running.pid);
    assert_true(WIFSIGNALED(status));
    while (hear(running, &heard))
        continue;
    close(running.news);
    return heard;
}

/* Takes run 1 on from its latest checkpoint, and tells of each new one. */
static bool advance_for_ever(wf_store *store, int news, wf_error *err)
{
    int64_t step = latest_checkpoint(store, 1);
    test_run run;
    bool ok = run_begin(&run, store, 1, step, NULL, err);
    for (; ok; step += STRIDE)
        ok = run_advance(&run, step + 1, step + STRIDE, err) && tell(news, step + STRIDE);
    return false;
}

static void killed_writer_loses_no_committed_step(void **state)
{
    const int64_t id = store_run(*state, NULL, STRIDE);
    wf_random random = wf_random_start((wf_key){1, 0}, 0, 0);
    for (int round = 0; round < 20; round++) {
        const child writer = start_child(*state, advance_for_ever);
        int64_t committed = 0;
        require(hear(writer, &committed));
        usleep((useconds_t)wf_random_below(&random, 20000)); /* mostly into a checkpoint */
        committed = kill_child(writer, committed);

        assert_int_equal(status_of(*state, id), WF_RUN_INTERRUPTED);
        const int64_t saved = latest_checkpoint(*state, id);
        assert_true(saved >= committed);
        assert_weights(*state, id, saved);
        assert_true(assert_losses(*state, id) >= saved);
    }
    assert_int_equal(raw_sql("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    assert_int_equal(raw_sql("SELECT count(*) FROM pragma_foreign_key_check"), 0);
}

static bool log_and_stall(wf_store *store, int news, wf_error *err)
{
    test_run run;
    if (!run_begin(&run, store, 0, 0, NULL, err) ||
        !run.recorder.metric(run.recorder.context, "loss", 1, loss_at(1), err) ||
        !tell(news, run.id))
        return false;
    pause();
    return true;
}

static void metrics_are_committed_without_a_checkpoint(void **state)
{
    const child writer = start_child(*state, log_and_stall);
    int64_t id = 0;
    require(hear(writer, &id));
    wf_error err = {0};
    wf_curve curve = {0};
    for (int tries = 0; tries < 3000 && !wf_store_read_curve(*state, id, "loss", &curve, &err);
         tries++)
        usleep(10000);
    wf_curve_clear(&curve);
    kill_child(writer, 0);
    assert_int_equal(assert_losses(*state, id), 1);
}

static void run_has_one_writer_until_that_one_dies(void **state)
{
    const child writer = start_child(*state, log_and_stall);
    int64_t id = 0;
    require(hear(writer, &id));
    wf_error err = {0};
    assert_int_equal(status_of(*state, id), WF_RUN_RUNNING);
    assert_null(wf_recording_new(*state, id, &err));
    assert_contains(err.message, "run 1 is running now");
    store_run(*state, NULL, 1);
    assert_int_equal(status_of(*state, id), WF_RUN_RUNNING);

    kill_child(writer, 0);
    wf_recording *heir = wf_recording_new(*state, id, &err);
    assert_ok(heir, err);
    assert_null(wf_recording_new(*state, id, &err)); /* nor two in one process */
    wf_recording_free(heir);
    assert_int_equal(raw_sql("SELECT status = 'interrupted' FROM runs WHERE id = 1"), 1);
}

static bool write_whole_run(wf_store *store, int news, wf_error *err)
{
    test_run run;
    return run_begin(&run, store, 0, 0, NULL, err) && run_advance(&run, 1, STRIDE, err) &&
           run_advance(&run, STRIDE + 1, 2 * STRIDE, err) &&
           run_end(&run, 2 * STRIDE, WF_OK, err) && tell(news, run.id);
}

/* Lists until no run is left to end. A live run must never look dead. */
static void watch_until_done(wf_store *store, int count)
{
    int done = 0;
    for (int tries = 0; done < count && tries < 30000; tries++) {
        wf_error err = {0};
        wf_run_list runs = {0};
        assert_ok(wf_store_list_runs(store, 0, &runs, &err), err);
        done = 0;
        for (int64_t i = 0; i < runs.count; i++) {
            assert_int_not_equal(runs.items[i].status, WF_RUN_INTERRUPTED);
            done += runs.items[i].status == WF_RUN_DONE;
        }
        wf_run_list_clear(&runs);
        usleep(1000);
    }
}

static void processes_create_and_write_one_store_while_another_reads(void **state)
{
    child writers[8];
    for (int i = 0; i < WF_COUNT(writers); i++)
        writers[i] = start_child(*state, write_whole_run);
    watch_until_done(*state, WF_COUNT(writers));
    for (int i = 0; i < WF_COUNT(writers); i++)
        assert_succeeds(writers[i]);
    for (int64_t id = 1; id <= WF_COUNT(writers); id++) {
        assert_int_equal(assert_losses(*state, id), 2 * STRIDE);
        assert_weights(*state, id, 2 * STRIDE);
    }
}

static void two_runs_of_one_process_keep_their_own_points(void **state)
{
    wf_error err = {0};
    test_run runs[2];
    for (int i = 0; i < 2; i++)
        assert_ok(run_begin(&runs[i], *state, 0, 0, NULL, &err), err);
    for (int64_t step = 1; step <= 10; step++)
        for (int i = 0; i < (step <= 4 ? 2 : 1); i++)
            assert_ok(runs[i].recorder.metric(runs[i].recording, "loss", step, loss_at(step), &err),
                      err);
    assert_ok(run_end(&runs[1], 4, WF_OK, &err), err);
    assert_int_equal(status_of(*state, runs[0].id), WF_RUN_RUNNING);
    assert_ok(run_end(&runs[0], 10, WF_OK, &err), err);
    assert_int_equal(assert_losses(*state, runs[0].id), 10);
    assert_int_equal(assert_losses(*state, runs[1].id), 4);
}

/* Succeeds if a checkpoint fails, and says why. */
static bool outgrow_the_limit(wf_store *store, int news, wf_error *err)
{
    (void)news;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 19, 1 << 19});
    test_run run;
    if (!run_begin(&run, store, 1, STRIDE, NULL, err) ||
        run_advance(&run, STRIDE + 1, 2 * STRIDE, err))
        return false;
    return strstr(err->message, "no room") && run_end(&run, 2 * STRIDE, WF_FAILED, err);
}

static void running_out_of_room_leaves_earlier_data_whole(void **state)
{
    const int64_t id = store_run(*state, NULL, STRIDE);
    assert_succeeds(start_child(*state, outgrow_the_limit));
    assert_int_equal(status_of(*state, id), WF_RUN_FAILED);
    assert_int_equal(latest_checkpoint(*state, id), STRIDE);
    assert_weights(*state, id, STRIDE);
    assert_int_equal(assert_losses(*state, id), 2 * STRIDE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(killed_writer_loses_no_committed_step),
        store_test(metrics_are_committed_without_a_checkpoint),
        store_test(run_has_one_writer_until_that_one_dies),
        store_test(processes_create_and_write_one_store_while_another_reads),
        store_test(two_runs_of_one_process_keep_their_own_points),
        store_test(running_out_of_room_leaves_earlier_data_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
