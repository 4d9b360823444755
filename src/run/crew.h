/* Rank 0 leads, and the other ranks follow. It alone has the store and the user, so it sends them
 * each run: its recipe, where it starts and ends, and its checkpoint a piece at a time. All then
 * execute it, and a follower's recorder keeps nothing. */
#ifndef WF_RUN_CREW_H
#define WF_RUN_CREW_H

#include "src/run/run.h"

/* For rank 0, or a process that is alone: wf_run_execute and wf_run_profile on all `run->ranks`. */
bool wf_lead_run(wf_run *run, wf_error *err);
json_t *wf_lead_profile(wf_run *run, int64_t turns, wf_error *err);
/* Ends the others' wf_follow. */
void wf_dismiss_followers(wf_ranks *ranks);

typedef bool wf_plugin_loader(const char *path, wf_error *err);

/* For the other ranks: does as rank 0 says, and sleeps in between. A run that fails is rank 0's to
 * report, so this fails only if rank 0 has gone without a word. Before each run, `load` is given
 * the path of any plugin that only rank 0 has. It and `vitals` may be NULL. */
bool wf_follow(wf_ranks *ranks, wf_vitals *vitals, wf_plugin_loader *load, wf_error *err);

#endif
