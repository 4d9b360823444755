/* Evaluating players and world models, for the command and for Lua. */
#ifndef WF_UI_COMMANDS_EVALUATE_H
#define WF_UI_COMMANDS_EVALUATE_H

#include "src/agents/evaluation.h"
#include "ui/commands/session.h"

/* Reads a run with its latest checkpoint. One that has none is an error. */
bool wf_session_load_trained(wf_session *session, int64_t id, wf_trained *run, wf_error *err);
/* The same for the run that is to be evaluated: an agent's becomes the policy of `parts`, and a
 * world model's their model. */
bool wf_session_load_subject(wf_session *session, int64_t id, wf_player_parts *parts,
                             wf_error *err);
/* For a word that may name either, when `err` says why it is no run. Returns false. */
bool wf_fail_as_no_game_or_run(const char *word, wf_error *err);
/* Computes an evaluation as a new run, and prints no result. It fills in the request's ranks. */
bool wf_session_evaluate(wf_session *session, wf_evaluation_request request, int64_t *id,
                         wf_error *err);

/* A new reference to the figures of a stored evaluation, as docs/agents.md lists them. */
json_t *wf_evaluation_figures(wf_session *session, int64_t id, wf_error *err);
/* Appends those as a title and a table. */
void wf_report_evaluation(wf_text *out, const json_t *figures);

#endif
