/* A session's runs on the ranks of its job. The ranks serve one run at a time. */
#ifndef WF_UI_COMMANDS_SPREADING_H
#define WF_UI_COMMANDS_SPREADING_H

#include "ui/commands/session.h"

/* The ranks for a run that is about to start: NULL, with a note, if one in the background has them.
 */
wf_ranks *wf_session_take_ranks(const wf_session *session);
/* Gives those to a run that will be recorded. The session and the recording must outlive it. */
void wf_session_spread(wf_session *session, const wf_recording *recording, wf_run *run);

#endif
