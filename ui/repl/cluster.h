/* This process as one rank of a job that mpirun or srun has started. Where it is alone, all of this
 * does nothing. */
#ifndef WF_UI_REPL_CLUSTER_H
#define WF_UI_REPL_CLUSTER_H

#include "ui/commands/session.h"

/* Chooses the kernels, and joins the job. Only one rank's failure has a message. */
bool wf_cluster_join(wf_error *err);
/* Whether it is one of the ranks after the first, which take no command. */
bool wf_cluster_follows(void);
/* For those: takes part in runs until rank 0 leaves. */
bool wf_cluster_follow(wf_error *err);
/* For rank 0: the session's runs will use the other ranks. */
void wf_cluster_lend(wf_session *session);
/* Rank 0 takes the others with it. No run may be going on. exit() calls it too. */
void wf_cluster_leave(void);

/* For the handler of a signal to leave, before it interrupts the work. */
void wf_cluster_hear_signal(void);
/* For the thread that answers a signal to leave. If a run does not end at once, one rank says how
 * to go on with it, since the launcher may be about to kill them all. A follower then waits here
 * for as long as that run lasts. One that had none passes the signal to rank 0 if it can, and waits
 * for that. */
void wf_cluster_prepare_to_die(int signal_number);

#endif
