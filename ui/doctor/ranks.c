/* Trying MPI: this program, as two ranks on this machine. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/engine/ranks/transport.h"
#include "ui/doctor/trials.h"

enum { PATIENCE_SECONDS = 30, GLANCE_MILLISECONDS = 50 };

#define GREETING "the ranks have met"

/* Both of mpirun's streams go to `output`. Returns an errno value. */
static int launch(int output, pid_t *pid)
{
    wf_phrase program = wf_format("/proc/%ld/exe", (long)getpid());
    /* Ranks trade messages as they join, and then only the first runs the code. The flags keep them
     * to this machine and its shared memory. */
    char line[] = "mpirun -n 2 --host localhost:2 --oversubscribe --bind-to none "
                  "--allow-run-as-root --mca pml ob1 --mca btl self,vader "
                  "--mca oob_tcp_if_include lo";
    char flag[] = "-e";
    char code[] = "print('" GREETING "')";
    char *words[32] = {0};
    int count = 0;
    for (char *rest = line; rest;)
        words[count++] = strsep(&rest, " ");
    words[count++] = program.text;
    words[count++] = flag;
    words[count] = code;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    const int cause = posix_spawnp(pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* Reads to the end. False if that takes too long, or on an interrupt. */
static bool hear_out(int input, wf_text *said)
{
    const double deadline = wf_seconds() + PATIENCE_SECONDS;
    while (wf_seconds() < deadline && !wf_interrupt_requested()) {
        if (poll(&(struct pollfd){input, POLLIN}, 1, GLANCE_MILLISECONDS) <= 0)
            continue;
        char bytes[512];
        const ssize_t count = read(input, bytes, sizeof bytes);
        if (count <= 0)
            return true;
        wf_text_add_bytes(said, bytes, count);
    }
    return false;
}

/* Its first line, after the rule that Open MPI draws above a message. */
static wf_phrase gist(const char *said)
{
    said += strspn(said, "-\n ");
    return wf_format("%.*s", (int)strcspn(said, "\n"), said);
}

static bool follow(pid_t pid, int input, wf_error *err)
{
    wf_text text = {0};
    const bool ended = hear_out(input, &text);
    if (!ended)
        kill(pid, SIGKILL); /* Ranks end when they lose their launcher. */
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    const char *said = wf_text_string(&text);
    const char *greeting = strstr(said, GREETING);
    bool ok = true;
    if (!ended)
        ok = wf_fail(err, "mpirun did not end within %d seconds", PATIENCE_SECONDS);
    else if (status != 0 || !greeting)
        ok = wf_fail(err, "mpirun could not run two ranks%s%s", said[0] ? ": " : "",
                     gist(said).text);
    else if (strstr(greeting + 1, GREETING))
        ok = wf_fail(err, "mpirun started two processes that know nothing of each other");
    wf_text_clear(&text);
    return ok;
}

static wf_health try_two_ranks(wf_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        wf_error_set(err, WF_FAILED, "cannot make a pipe: %s", strerror(errno));
        return WF_PART_BROKEN;
    }
    pid_t pid = 0;
    const int cause = launch(ends[1], &pid);
    close(ends[1]);
    const bool ok = cause == 0 ? follow(pid, ends[0], err)
                               : wf_fail(err, "cannot start mpirun: %s", strerror(cause));
    close(ends[0]);
    if (ok)
        return WF_PART_OK;
    return cause == ENOENT ? WF_PART_MISSING : WF_PART_BROKEN;
}

wf_health wf_try_mpi(wf_session *session, wf_text *found, const char **cost)
{
    (void)cost;
    wf_error err = {0};
    const wf_transport_module *module = wf_transport_module_load(&err);
    if (!module)
        return wf_trial_failed(found, &err, WF_PART_MISSING);
    if (session->ranks) {
        wf_text_add(found, "%s joined the %d ranks of this job", module->version(),
                    wf_ranks_count(session->ranks));
        return WF_PART_OK;
    }
    const wf_health health = try_two_ranks(&err);
    if (health != WF_PART_OK)
        return wf_trial_failed(found, &err, health);
    wf_text_add(found, "%s joined 2 ranks on this machine", module->version());
    return WF_PART_OK;
}
