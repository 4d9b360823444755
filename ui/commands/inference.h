/* The results of a stored inference run. Clear each whatever the outcome. */
#ifndef WF_UI_COMMANDS_INFERENCE_H
#define WF_UI_COMMANDS_INFERENCE_H

#include "src/prob/summary.h"
#include "ui/commands/session.h"

bool wf_session_draws(wf_session *session, int64_t id, wf_draws *draws, wf_error *err);
bool wf_session_summary(wf_session *session, int64_t id, wf_summary *summary, wf_error *err);
/* That of the terminal; a pipe or a file gets all of a summary. */
wf_summary_room wf_summary_room_here(void);
bool wf_session_mode(wf_session *session, int64_t id, wf_bundle *mode, wf_error *err);

/* Resumes the run until each chain has that many more draws than now. It sets `resume.steps`. */
bool wf_session_extend(wf_session *session, int64_t id, int64_t draws, wf_resume_options resume,
                       wf_error *err);

#endif
