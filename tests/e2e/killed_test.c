/* One run is killed again and again. The moments are counted in writes to the store, so that they
 * fall where they are meant to however fast the machine is. */
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "src/base/random.h"
#include "src/kernels/kernels.h"
#include "tests/e2e/small_runs.h"
#include "ui/commands/command.h"

#define STEPS "400"
#define TRAIN                                                                    \
    "train", "moe_tiny", "--data", "short.txt", "--mesh", "data:1", "--hparams", \
        (SMALL_MODEL ",num_layers=1,dropout=0.1,eval_every=20,checkpoint_every=3")

enum {
    KILLS = 50,
    EPOCH_STEPS = 15,        /* at most, for the 1,000 bytes of text */
    FRAME_HEADER_BYTES = 24, /* of a page in SQLite's log; bytes 4 to 7 are 0 unless it commits */
    FEW_PAGES = 40,          /* only a checkpoint has more in one transaction */
};

typedef enum { IN_CHECKPOINT, AT_WRITE, AFTER_WRITE } moment_kind;

/* The child's plan, and its count of pages so far. */
static struct {
    moment_kind kind;
    int64_t page;
    int64_t nanoseconds;
    int64_t pages;
} plan;

static void kill_later(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec delay = {.it_value.tv_nsec = plan.nanoseconds};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &delay, NULL) != 0)
        _exit(3);
}

static ssize_t write_or_die(int file, const void *bytes, size_t count, off_t offset)
{
    const bool is_header = count == FRAME_HEADER_BYTES;
    if (is_header && ++plan.pages == plan.page) {
        if (plan.kind == AFTER_WRITE)
            kill_later();
        else
            raise(SIGKILL);
    }
    if (is_header && plan.kind == IN_CHECKPOINT &&
        memcmp((const char *)bytes + 4, "\0\0\0", 4) != 0)
        plan.pages = 0;
    return pwrite(file, bytes, count, offset);
}

static void resume_by_the_plan(void)
{
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_or_die);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_or_die);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    wf_session session;
    wf_error err = {0};
    const bool done = wf_kernel_set_from_environment(&err) &&
                      wf_session_open(&session, scratch_path("weft.db").text, &err) &&
                      wf_command_run(&session, 4, WORDS("resume", "2", "--steps", STEPS), &err);
    _exit(done ? 0 : 1);
}

static void kill_once(moment_kind kind, wf_random *random)
{
    plan.kind = kind;
    plan.page = kind == IN_CHECKPOINT ? FEW_PAGES + 1 + wf_random_below(random, 30)
                                      : 1 + wf_random_below(random, 200);
    plan.nanoseconds = 1 + wf_random_below(random, 2000000);
    const pid_t child = fork();
    require(child >= 0);
    if (child == 0)
        resume_by_the_plan();
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void assert_interrupted(void)
{
    json_t *runs = program_json(weft_ok("runs", "--json"));
    assert_string_equal(json_string_value(json_object_get(json_array_get(runs, 1), "status")),
                        "interrupted");
    json_decref(runs);
}

static void write_text(wf_random *random)
{
    char text[1001] = {0};
    for (size_t i = 0; i + 1 < sizeof text; i++)
        text[i] = (char)('a' + wf_random_below(random, 26));
    scratch_write("short.txt", text);
}

static void run_killed_fifty_times_ends_with_the_bits_of_an_unbroken_one(void **state)
{
    (void)state;
    wf_random random = wf_random_start((wf_key){9, 0}, 0, 0);
    write_text(&random);
    weft_ok(TRAIN, "--steps", STEPS, "--checkpoint-every", STEPS);
    weft_ok(TRAIN, "--steps", "20");
    for (int i = 0; i < KILLS; i++) {
        kill_once((moment_kind)(i % 3), &random);
        assert_interrupted();
        weft_ok("check");
    }
    assert_true(sql_number("SELECT max(step) FROM checkpoints WHERE run = 2") > 20 + EPOCH_STEPS);
    assert_contains(weft_ok("rerun", "2").out, "is identical");
    weft_ok("resume", "2");
    assert_same_bits(1, 2);
    assert_true(sql_number("SELECT count(*) = " STEPS " AND count(DISTINCT step) = " STEPS
                           " FROM metrics WHERE run = 2 AND name = 'loss'") == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(run_killed_fifty_times_ends_with_the_bits_of_an_unbroken_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
