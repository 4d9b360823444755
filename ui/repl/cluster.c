#include "ui/repl/cluster.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/kernels/kernels.h"
#include "src/plugins/load.h"
#include "src/run/crew.h"
#include "ui/commands/kinds.h"

/* mpirun leaves a second between SIGTERM and SIGKILL. */
#define SILENT_SECONDS 0.3

enum { GLANCE_MILLISECONDS = 10 };

static wf_ranks *ranks;
static wf_vitals vitals;

/* They stay when the ranks are gone, as a signal may come at any time. */
static int own_index;
static pid_t leader;    /* rank 0's process, if it is on this host */
static bool is_sibling; /* of that process. Only then is it sure that no container lies between. */

static bool find_leader(wf_error *err)
{
    struct {
        pid_t own, parent;
    } first = {getpid(), getppid()};
    if (!wf_ranks_broadcast(ranks, 0, &first, sizeof first, err))
        return false;
    if (wf_same(wf_ranks_place(ranks, 0).host, wf_ranks_place(ranks, own_index).host))
        leader = first.own;
    is_sibling = leader && leader != getpid() && first.parent == getppid();
    return true;
}

bool wf_cluster_join(wf_error *err)
{
    wf_error unchosen = {0};
    const bool chosen = wf_kernel_set_from_environment(&unchosen);
    own_index = wf_ranks_launched_index();
    bool ok = wf_ranks_start(&ranks, err);
    if (ok) {
        own_index = wf_ranks_index(ranks);
        atexit(wf_cluster_leave);
        *err = unchosen;
        wf_ranks_begin(ranks);
        ok = wf_ranks_agree(ranks, chosen && find_leader(err), err);
    }
    if (ok)
        return true;
    wf_ranks_end(ranks);
    ranks = NULL;
    if (wf_cluster_follows())
        err->message[0] = '\0';
    return false;
}

bool wf_cluster_follows(void)
{
    return own_index > 0;
}

bool wf_cluster_follow(wf_error *err)
{
    wf_kinds_register();
    /* One that is missing here is reported by the run that needs it. */
    wf_plugins_load_bundled(&(wf_error){0});
    wf_plugins_load_listed(&(wf_error){0});
    return wf_follow(ranks, &vitals, wf_plugin_load, err);
}

void wf_cluster_lend(wf_session *session)
{
    if (ranks && !isatty(STDERR_FILENO)) /* mpirun passes even a log file off as a terminal. */
        setenv("NO_COLOR", "1", false);
    session->ranks = ranks;
    session->vitals = ranks ? &vitals : NULL;
}

void wf_cluster_leave(void)
{
    if (!wf_cluster_follows())
        wf_dismiss_followers(ranks);
    wf_ranks_end(ranks);
    ranks = NULL;
}

/* Dying */

static atomic_bool was_idle; /* when the signal came, which may end a run before it is answered */

void wf_cluster_hear_signal(void)
{
    was_idle = vitals.stage == WF_STAGE_IDLE;
}

/* Tells whether the run that came after so many others is still going on after that time. */
static bool lasts(int64_t ended, double seconds)
{
    const double due = wf_seconds() + seconds;
    while (vitals.stage != WF_STAGE_IDLE && vitals.ended == ended) {
        if (wf_seconds() > due)
            return true;
        poll(NULL, 0, GLANCE_MILLISECONDS);
    }
    return false;
}

/* Rank 1 speaks if rank 0 may be dead. A checkpoint that is under way shows that it is not. */
static bool is_spokesman(wf_run_stage stage)
{
    if (own_index != 1)
        return own_index == 0;
    return leader ? kill(leader, 0) != 0 : stage != WF_STAGE_SAVING;
}

/* Past the streams, whose locks the foreground may hold. */
static void say_last_words(void)
{
    const wf_run_stage stage = vitals.stage;
    if (stage < WF_STAGE_COMPUTING || !vitals.advice.text[0] || !is_spokesman(stage))
        return;
    dprintf(STDERR_FILENO,
            "weft: the job was told to stop, but %s. If the job is killed now, the run keeps its "
            "latest whole checkpoint; go on with: %s\n",
            own_index > 0 ? "rank 0 does not answer" : "a rank has died or the run is slow to stop",
            vitals.advice.text);
}

/* Rank 0 does not listen to a follower that has no part in a run, and may have a checkpoint of its
 * own to make, which the launcher would cut short if this rank died. */
static void leave_with_leader(int signal_number)
{
    if (is_sibling && kill(leader, signal_number == SIGINT ? SIGTERM : signal_number) == 0) {
        while (kill(leader, 0) == 0)
            poll(NULL, 0, GLANCE_MILLISECONDS);
    } else if (signal_number == SIGUSR1) { /* Launchers send it to all. */
        for (;;)
            pause();
    }
}

void wf_cluster_prepare_to_die(int signal_number)
{
    if (was_idle && wf_cluster_follows())
        leave_with_leader(signal_number);
    const int64_t ended = vitals.ended;
    if (lasts(ended, SILENT_SECONDS))
        say_last_words();
    if (wf_cluster_follows())
        lasts(ended, INFINITY);
}
