/* Computing a stored run again, to see whether it gives the same. */
#ifndef WF_UI_COMMANDS_RERUN_H
#define WF_UI_COMMANDS_RERUN_H

#include "ui/commands/session.h"

/* Start from {0}. */
typedef struct {
    wf_arrangement where; /* for the whole run, in place of what it had */
    const char *data;     /* where the data is now */
    bool has_tolerance;
    double tolerance;
} wf_rerun_options;

/* Returns a new reference to {"run", "matches", "identical", "tolerance", "points", "deviation",
 * "step", "metric", "recorded", "computed", "reasons", "report"}, or NULL if the run cannot be
 * computed. The report says the rest in words. */
json_t *wf_session_rerun(wf_session *session, int64_t id, const wf_rerun_options *options,
                         wf_error *err);

#endif
