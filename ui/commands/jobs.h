/* A session's runs in the background, and steering them. Only the session's own thread calls these,
 * and only it prints. */
#ifndef WF_UI_COMMANDS_JOBS_H
#define WF_UI_COMMANDS_JOBS_H

#include "ui/commands/session.h"

/* Takes over the recording and `from`, whatever the outcome. Returns once the run has begun. */
bool wf_job_start(wf_session *session, wf_recording *recording, wf_loaded_run *from, int64_t *id,
                  wf_error *err);
/* Whether the run is going on, or paused, in this session. If it has just ended, that is printed.
 */
bool wf_job_is_live(wf_session *session, int64_t id);
/* A run that is going on, or paused, in this session; or 0. */
int64_t wf_job_any(const wf_session *session);
/* The live run that has the session's ranks, or 0. */
int64_t wf_job_on_ranks(const wf_session *session);
/* Fills an empty `run` with the recipe and the state now, and sets `found`, if the run is live. */
bool wf_job_load(wf_session *session, int64_t id, wf_loaded_run *run, bool *found, wf_error *err);

/* These return once the run has done it, and print a note. */

bool wf_job_pause(wf_session *session, int64_t id, wf_error *err);
/* For a run that is live. */
bool wf_job_resume(wf_session *session, int64_t id, const wf_resume_options *options,
                   wf_error *err);
/* `asked` is an object of settings, or an override string. */
bool wf_job_set(wf_session *session, int64_t id, const json_t *asked, wf_error *err);
/* Leaves a checkpoint. A run that has ended is no error. */
bool wf_job_stop(wf_session *session, int64_t id, wf_error *err);

/* Shows progress until the run ends, also if another process computes it. Fails if the run did. An
 * interrupt ends only the wait. */
bool wf_job_wait(wf_session *session, int64_t id, wf_error *err);

/* Prints how runs have ended, after which the session's `job_news` cannot be read. */
void wf_jobs_announce(wf_session *session);
/* Stops those of the session's present store, and says how to resume each. */
void wf_jobs_stop_all(wf_session *session);
/* For another thread, which then ends the process: stops them all, each with a checkpoint. From
 * then on the session's own thread blocks if it starts or ends one. */
void wf_jobs_rescue(wf_session *session);

#endif
