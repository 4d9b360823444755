/* Comparing, deleting and logging into stored runs, for commands and Lua alike. */
#ifndef WF_UI_COMMANDS_ORGANIZE_H
#define WF_UI_COMMANDS_ORGANIZE_H

#include "src/media/clip.h"
#include "ui/commands/command.h"
#include "ui/commands/present.h"

/* Start from {0}, and free the items. */
typedef WF_LIST(int64_t) wf_run_ids;

/* Adds the runs that the positionals "RUN" and "MORE" name, each once. */
bool wf_argument_runs(wf_session *session, const wf_arguments *arguments, wf_run_ids *ids,
                      wf_error *err);

/* clang-format off */
#define WF_PARAMETER_MORE_RUNS {"MORE", WF_ARG_REST, NULL, "more runs", .refuses_flags = true}
/* clang-format on */

/* A new reference to {"runs": [...], "settings": {"dropout": [0, 0.1]}, "metrics": {"loss": [1.9,
 * null]}}: the settings that differ, and the last value of every metric. */
json_t *wf_compare_runs(wf_store *store, const int64_t *ids, int count, wf_error *err);
void wf_report_comparison(wf_text *out, const json_t *comparison);
/* If the runs' kind can rank them, adds that to the text and as "ranking", or else says why not. */
bool wf_rank_comparison(wf_session *session, const int64_t *ids, int count, json_t *comparison,
                        wf_text *out, wf_error *err);
/* Overlays the runs' curves of `metric`, or with NULL shows their kind's picture, or else the
 * curves of their main figures. */
bool wf_present_comparison(wf_session *session, const json_t *comparison, const char *metric,
                           wf_destination where, wf_error *err);

/* Unless `sure`, it lists the runs and asks at the terminal, and without one it fails. */
bool wf_session_delete(wf_session *session, const int64_t *ids, int count, bool sure,
                       wf_error *err);
/* Shrinks the store, and prints by how much. With `checkpoints` it first drops the spare ones. */
bool wf_session_gc(wf_session *session, bool checkpoints, wf_error *err);

/* Makes a run that computes nothing, to log into. `name`, `settings`, an object, and
 * `tensors` for its recipe may be NULL. */
bool wf_session_create_run(wf_session *session, const char *name, json_t *settings,
                           const wf_bundle *tensors, int64_t *id, wf_error *err);
/* `step` is as in storage/catalog.h. A clip of one frame is stored as an image. */
bool wf_log_text(wf_store *store, int64_t id, const char *name, int64_t step, const char *bytes,
                 int64_t length, wf_error *err);
bool wf_log_clip(wf_store *store, int64_t id, const char *name, int64_t step, wf_clip *clip,
                 wf_error *err);

#endif
