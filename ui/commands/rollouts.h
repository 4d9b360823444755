/* Rollouts in the store. */
#ifndef WF_UI_COMMANDS_ROLLOUTS_H
#define WF_UI_COMMANDS_ROLLOUTS_H

#include "src/agents/rollouts.h"
#include "ui/commands/session.h"

/* A new reference to those that a run has played, or else learnt from or been given. */
wf_rollouts *wf_session_rollouts(wf_session *session, int64_t id, wf_error *err);
/* Makes a run that holds them, as wf_session_create_run does. `name` may be NULL. */
bool wf_session_store_rollouts(wf_session *session, const wf_rollouts *rollouts, const char *name,
                               int64_t *id, wf_error *err);

/* A new list: for each its "epoch", "steps", "score", "clipped_score", "finished" and "split",
 * which is "train", "val" or "both". */
json_t *wf_rollouts_list(const wf_rollouts *rollouts, wf_error *err);
void wf_rollouts_table(const json_t *rows, wf_text *out);

#endif
