#include "ui/repl/signals.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/jobs.h"
#include "ui/repl/cluster.h"

enum {
    REPEAT_MILLISECONDS = 100, /* `timeout` signals both its child and the child's group */
    UNANSWERED_MILLISECONDS = 1000,
    GRACE_SECONDS = 3, /* for the foreground to leave by itself */
};

static atomic_int leaving; /* the signal that asked for it, or 0 */
static atomic_bool reader_left;
static atomic_bool patient;
static atomic_bool given_up; /* the user no longer waits for the foreground */
static sem_t alarm_bell;
static struct termios first_settings;
static bool has_settings;

/* Handlers */

static void warn(void)
{
    static const char text[] = "\nthis has not stopped yet. Another Ctrl-C checkpoints the runs in "
                               "the background and leaves, and your variables are lost\n";
    const ssize_t written = write(STDERR_FILENO, text, sizeof text - 1);
    (void)written;
}

static void give_up(void)
{
    if (atomic_exchange(&given_up, true))
        _exit(WF_EXIT_INTERRUPTED); /* Not even for the checkpoints. */
    sem_post(&alarm_bell);
}

static void on_interrupt(int signal_number)
{
    (void)signal_number;
    static _Atomic int64_t heeded_at;
    static atomic_bool warned;
    const int saved = errno;
    const int64_t now = (int64_t)(wf_seconds() * 1000);
    const bool must_warn = patient && !warned;
    if (!wf_interrupt_requested()) {
        heeded_at = now;
        warned = false;
    } else if (now - heeded_at > (must_warn ? UNANSWERED_MILLISECONDS : REPEAT_MILLISECONDS)) {
        heeded_at = now;
        warned = true;
        if (must_warn)
            warn();
        else
            give_up();
    }
    wf_interrupt_set(true);
    errno = saved;
}

/* A repeat changes nothing: both a terminal and its shell send SIGHUP. */
static void on_leave(int signal_number)
{
    const int saved = errno;
    if (atomic_compare_exchange_strong(&leaving, &(int){0}, signal_number)) {
        wf_cluster_hear_signal();
        sem_post(&alarm_bell);
    }
    wf_interrupt_set(true);
    errno = saved;
}

/* When nobody reads the results any more, as after `| head`, the work stops in good order. Any
 * other broken pipe only fails its write. */
static void on_broken_pipe(int signal_number)
{
    (void)signal_number;
    const int saved = errno;
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0) {
        reader_left = true;
        wf_interrupt_set(true);
    }
    errno = saved;
}

/* Ending */

void wf_signals_end(void)
{
    const int signal_number = leaving ? leaving : reader_left ? SIGPIPE : 0;
    if (!signal_number)
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    signal(signal_number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(signal_number);
}

/* A run in the foreground always answers, however long its checkpoint takes. */
static void await_foreground(const wf_session *session)
{
    for (double due = wf_seconds() + GRACE_SECONDS; !given_up && wf_seconds() < due;) {
        poll(NULL, 0, REPEAT_MILLISECONDS);
        if (session->computing)
            due = wf_seconds() + GRACE_SECONDS;
    }
}

static void *rescue(void *session)
{
    while (sem_wait(&alarm_bell) != 0)
        continue;
    if (leaving)
        wf_cluster_prepare_to_die(leaving);
    await_foreground(session);
    wf_jobs_rescue(session);
    if (has_settings && tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcsetattr(STDIN_FILENO, TCSANOW, &first_settings);
    wf_signals_end();
    _exit(WF_EXIT_INTERRUPTED);
}

/* What was ignored at the start, as by nohup, stays so. */
static void handle_leaving(int signal_number)
{
    struct sigaction before;
    if (sigaction(signal_number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(signal_number, &(struct sigaction){.sa_handler = on_leave}, NULL);
}

bool wf_signals_handle(wf_session *session, wf_error *err)
{
    has_settings =
        tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &first_settings) == 0;
    sem_init(&alarm_bell, 0, 0);
    pthread_t thread;
    const int failure = wf_thread_start(&thread, wf_interrupt_flag(), rescue, session);
    if (failure)
        return wf_fail(err, "cannot start a thread: %s", strerror(failure));
    pthread_detach(thread);
    /* A follower has no prompt to come back to. */
    sigaction(SIGINT,
              &(struct sigaction){.sa_handler = wf_cluster_follows() ? on_leave : on_interrupt},
              NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_broken_pipe}, NULL);
    handle_leaving(SIGHUP);
    handle_leaving(SIGTERM);
    handle_leaving(SIGUSR1);  /* mpirun passes it on, and does not follow it with SIGKILL. */
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
    return true;
}

void wf_signals_set_patient(bool on)
{
    patient = on;
}

bool wf_signals_ask_to_leave(void)
{
    return leaving != 0;
}

bool wf_signals_reader_left(void)
{
    return reader_left;
}
