/* Timing the steps of a run, or of one that is yet to be made. Nothing is stored. */
#ifndef WF_UI_COMMANDS_PROFILE_H
#define WF_UI_COMMANDS_PROFILE_H

#include "src/data/dataset.h"
#include "ui/commands/session.h"

/* Start from {0}. */
typedef struct {
    int64_t steps; /* to time; 0 for about a second's worth */
    wf_arrangement where;
} wf_profile_options;

/* Both return a new reference to what wf_run_profile gives. `data` is where the run's data is now,
 * or NULL. */
json_t *wf_session_profile(wf_session *session, int64_t id, const char *data,
                           const wf_profile_options *options, wf_error *err);
json_t *wf_session_profile_config(wf_session *session, const wf_config *config,
                                  const wf_dataset *data, const wf_profile_options *options,
                                  wf_error *err);

enum { WF_PROFILE_ROWS = 12 };

/* Appends the tables, with at most `rows` rows in each. */
void wf_report_profile(wf_text *out, const json_t *profile, int64_t rows);

#endif
