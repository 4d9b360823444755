#include "tests/support/mpirun.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/system.h"

enum { MOST_RANKS = 16, PATIENCE_SECONDS = 60, NAP_MICROSECONDS = 2000 };

const char *mpirun_obstacle(void)
{
    if (access(WF_MPI_MODULE, F_OK) != 0)
        return "weft was built without MPI; install libopenmpi-dev and build afresh";
    return access(WF_MPIRUN, X_OK) != 0 ? "there is no mpirun; install openmpi-bin" : NULL;
}

void skip_without_mpi(void)
{
    if (!mpirun_obstacle())
        return;
    print_message("skipped: %s\n", mpirun_obstacle());
    skip();
}

/* Starting */

static void append(mpirun_command *command, const char *const *words)
{
    int count = 0;
    while (command->words[count])
        count++;
    for (int i = 0; words && words[i]; i++) {
        require(count + 1 < WF_COUNT(command->words));
        command->words[count++] = words[i];
    }
}

/* Open MPI leaks, and has no frame pointers, so telling its leaks from weft's takes seconds at each
 * start. The tests whose ranks are threads look for leaks instead. */
static wf_phrase sanitizer_variable(void)
{
    const char *given = getenv("ASAN_OPTIONS");
    return wf_format("ASAN_OPTIONS=detect_leaks=0:%s", given ? given : "");
}

void mpirun_compose(mpirun_command *command, int ranks, const mpirun_options *options,
                    const char *const *words)
{
    *command = (mpirun_command){.count = wf_format("%d", ranks), .sanitizer = sanitizer_variable()};
    append(command, WORDS(WF_MPIRUN, "-n", command->count.text, "-x", command->sanitizer.text));
    append(command, WORDS("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"));
    append(command, WORDS("--mca", "oob_tcp_if_include", "lo"));
    append(command, WORDS("--mca", "btl_tcp_if_include", "lo"));
    append(command, WORDS("--mca", "btl", options->tcp ? "self,tcp" : "self,vader"));
    /* Or it would spend its start looking for ssh and for fast networks. */
    append(command, WORDS("--mca", "plm", "isolated"));
    append(command, WORDS("--mca", "pml", options->counts ? "ob1,monitoring" : "ob1"));
    if (options->counts)
        append(command,
               WORDS("--mca", "pml_monitoring_enable", "1", "--mca", "pml_monitoring_enable_output",
                     "3", "--mca", "pml_monitoring_filename", "sent"));
    append(command, options->flags);
    append(command, words);
}

program mpirun_start(int ranks, const mpirun_options *options, const char *const *words)
{
    static const mpirun_options plain = {0};
    options = options ? options : &plain;
    skip_without_mpi();
    require(ranks <= MOST_RANKS);
    mpirun_command launcher;
    mpirun_compose(&launcher, ranks, options, NULL);
    program_options launched = options->program;
    launched.launcher = launcher.words;
    return program_start(&launched, words);
}

/* Each line "E FROM TO BYTES bytes ..." is of the messages to one rank. */
int64_t mpirun_bytes_sent(int rank)
{
    const char *report = scratch_read(wf_format("sent.%d.prof", rank).text);
    int64_t total = 0;
    for (const char *line = report; (line = strstr(line, "\nE\t")); line++) {
        const char *field = line;
        for (int i = 0; i < 3 && field; i++)
            field = strchr(field + 1, '\t');
        require(field);
        total += strtoll(field, NULL, 10);
    }
    return total;
}

/* Finding the ranks */

static FILE *open_process_file(pid_t pid, const char *name)
{
    return fopen(wf_format("/proc/%d/%s", (int)pid, name).text, "rb");
}

/* -1 if it has none, as a child has until it becomes the program. */
static int rank_of(pid_t pid)
{
    static const char name[] = "OMPI_COMM_WORLD_RANK=";
    FILE *file = open_process_file(pid, "environ");
    if (!file)
        return -1;
    char *entry = NULL;
    size_t room = 0;
    int rank = -1;
    while (getdelim(&entry, &room, '\0', file) > 0)
        if (strncmp(entry, name, strlen(name)) == 0)
            rank = (int)strtol(entry + strlen(name), NULL, 10);
    free(entry);
    fclose(file);
    return rank;
}

/* The parent follows the name, which is in brackets, and a letter for the state. */
static pid_t parent_of(pid_t pid)
{
    char line[256] = {0};
    FILE *file = open_process_file(pid, "stat");
    if (!file)
        return 0;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

/* Sets the places of the ranks that mpirun now has. */
static void find_ranks(program running, pid_t *pids)
{
    DIR *folder = opendir("/proc");
    require(folder);
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const int rank = pid > 0 && parent_of(pid) == running.pid ? rank_of(pid) : -1;
        if (rank >= 0 && rank < MOST_RANKS)
            pids[rank] = pid;
    }
    closedir(folder);
}

/* Waiting */

/* It leaves the status to be collected. */
static bool has_ended(program running)
{
    siginfo_t info = {0};
    require(waitid(P_PID, (id_t)running.pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0);
    return info.si_pid != 0;
}

static _Noreturn void give_up(program running, const char *complaint)
{
    pid_t pids[MOST_RANKS] = {0};
    find_ranks(running, pids);
    for (int rank = 0; rank < MOST_RANKS; rank++)
        if (pids[rank] > 0)
            kill(pids[rank], SIGKILL);
    kill(running.pid, SIGKILL);
    test_fail("%s, saying: %s", complaint, program_wait(running).err);
}

pid_t mpirun_rank(program running, int rank)
{
    require(rank >= 0 && rank < MOST_RANKS);
    const double deadline = wf_seconds() + PATIENCE_SECONDS;
    pid_t pids[MOST_RANKS] = {0};
    for (find_ranks(running, pids); pids[rank] == 0; find_ranks(running, pids)) {
        if (has_ended(running) || wf_seconds() > deadline)
            give_up(running, "the job has no such rank");
        usleep(NAP_MICROSECONDS);
    }
    return pids[rank];
}

program_result mpirun_wait(program running)
{
    const double deadline = wf_seconds() + PATIENCE_SECONDS;
    while (!has_ended(running)) {
        if (wf_seconds() > deadline)
            give_up(running, "the job did not end, and was killed");
        usleep(NAP_MICROSECONDS);
    }
    return program_wait(running);
}
