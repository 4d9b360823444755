/* However a job of real ranks ends, all of it ends, it says how to go on, and its run resumes. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "src/base/system.h"
#include "tests/e2e/small_runs.h"
#include "tests/support/mpirun.h"

#define SETTINGS SMALL_MODEL ",num_layers=1,checkpoint_every=2"

enum { MPIRUN = -1, IDLE_RANK = 2, FULL_DISK = 0, PATIENCE_SECONDS = 120, ANY_FAILURE = -1 };

typedef struct {
    int victim; /* one of the two ranks of the run, a third, or MPIRUN */
    int signal; /* or FULL_DISK */
    int status;
    const char *words;
} ending;

static wf_phrase store_of(int index)
{
    return wf_format("job%d.db", index);
}

/* 0 until the store has one. */
static long latest_checkpoint(const char *store)
{
    const program_result result = weft("sql", "SELECT max(step) FROM checkpoints", "--db", store);
    const char *titles_end = result.status == 0 ? strchr(result.out, '\n') : NULL;
    return titles_end ? strtol(titles_end + 1, NULL, 10) : 0;
}

static program start_and_strike(const ending *e, const char *store)
{
    const program job =
        mpirun_start(e->victim == IDLE_RANK ? 3 : 2, NULL,
                     WORDS("train", "moe_tiny", "--data", "text.txt", "--hparams", (SETTINGS),
                           "--mesh", "data:2", "--steps", "1000000000", "--db", store));
    const double deadline = wf_seconds() + PATIENCE_SECONDS;
    while (latest_checkpoint(store) == 0 && wf_seconds() < deadline) {
        mpirun_rank(job, 0); /* It fails the test if the job has ended. */
        poll(NULL, 0, 20);
    }
    const pid_t victim = e->victim == MPIRUN ? job.pid : mpirun_rank(job, e->victim);
    if (e->signal == FULL_DISK)
        require(prlimit(victim, RLIMIT_FSIZE, &(struct rlimit){0}, NULL) == 0);
    else
        require(kill(victim, e->signal) == 0);
    return job;
}

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
        count++;
    return count;
}

static void check_ending(const ending *e, program_result result, const char *store)
{
    if (e->status == ANY_FAILURE)
        assert_int_not_equal(result.status, 0);
    else
        assert_status(result, e->status);
    assert_contains(result.err, e->words);
    assert_contains(result.err, wf_format("go on with: weft resume 1 --db %s", store).text);
    assert_true(count_of(result.err, "weft: run 1") <= 1);

    const long kept = latest_checkpoint(store);
    assert_true(kept > 0);
    const program_result resumed =
        weft_ok("resume", "1", "--steps", wf_format("%ld", kept + 1).text, "--db", store);
    assert_contains(resumed.err, wf_format("from step %ld\n", kept).text);
}

/* mpirun takes two seconds to end a job, which it spends asleep, so they end side by side. */
static void every_ending_ends_the_job_and_leaves_a_run_that_resumes(void **state)
{
    (void)state;
    static const ending endings[] = {
        {1, SIGKILL, 128 + SIGKILL, "a rank has died"},
        {0, SIGKILL, 128 + SIGKILL, "rank 0 does not answer"},
        {1, SIGTERM, 130, "interrupted; the state after step"},
        {IDLE_RANK, SIGUSR1, 128 + SIGUSR1, "interrupted; the state after step"},
        {0, SIGINT, 130, "interrupted; the state after step"},
        {0, FULL_DISK, 1, "run 1 failed"},
        {MPIRUN, SIGUSR1, 128 + SIGUSR1, "interrupted; the state after step"},
        {MPIRUN, SIGTERM, ANY_FAILURE, "weft: "},
    };
    program jobs[WF_COUNT(endings)];
    program_result results[WF_COUNT(endings)];
    for (int i = 0; i < WF_COUNT(endings); i++)
        jobs[i] = start_and_strike(&endings[i], store_of(i).text);
    for (int i = 0; i < WF_COUNT(endings); i++)
        results[i] = mpirun_wait(jobs[i]);
    for (int i = 0; i < WF_COUNT(endings); i++)
        check_ending(&endings[i], results[i], store_of(i).text);
}

/* There is no run left to save, so mpirun need not wait before it kills. */
static program_result run_script(const char *input, const char *const *words)
{
    const mpirun_options options = {.program.input = input,
                                    .flags = WORDS("--mca", "odls_base_sigkill_timeout", "0")};
    return mpirun_wait(mpirun_start(2, &options, words));
}

static void script_runs_once_outlives_a_failed_run_and_gives_the_job_its_status(void **state)
{
    (void)state;
    const program_result result = run_script(
        NULL, WORDS("-e", "cfg = config('moe_tiny', '" SETTINGS "') "
                          "text = data.string(('warp and weft '):rep(99)) "
                          "wild = config('moe_tiny', '" SETTINGS ",lr=1e30,clip_grad_norm=0') "
                          "assert(os.execute('/proc/$PPID/exe presets'), 'a child is no rank') "
                          "print(pcall(train, wild, text, {steps = 30})) "
                          "run = train(cfg, text, {steps = 1e9, background = true}) "
                          "run:pause() train(cfg, text, {steps = 1}) run:resume() "
                          "repeat until run.step > 0 os.exit(7)"));
    assert_status(result, 7);
    assert_int_equal(count_of(result.out, "has diverged"), 1);
    assert_contains(result.err, "run 2 has the other ranks, so this one stays on rank 0");
    assert_contains(result.err, "run 2: interrupted; the state after step");
    assert_string_equal(weft_ok("sql", "SELECT group_concat(ranks, '') AS n FROM stretches").out,
                        "n\n221\n");
}

static void piped_script_that_fails_ends_the_job_with_one_message(void **state)
{
    (void)state;
    const program_result result = run_script("print(6 * 7)\nerror('no luck')\n", WORDS("prompt"));
    assert_status(result, 1);
    assert_int_equal(count_of(result.out, "42"), 1);
    assert_int_equal(count_of(result.err, "no luck"), 1);
    assert_contains(result.err, "has no prompt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(every_ending_ends_the_job_and_leaves_a_run_that_resumes),
        program_test(script_runs_once_outlives_a_failed_run_and_gives_the_job_its_status),
        program_test(piped_script_that_fails_ends_the_job_with_one_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
