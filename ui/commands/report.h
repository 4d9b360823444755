/* Runs and plans as text. Each function appends whole lines to `out`, safe for a terminal. */
#ifndef WF_UI_COMMANDS_REPORT_H
#define WF_UI_COMMANDS_REPORT_H

#include "ui/commands/selection.h"
#include "ui/commands/session.h"

/* What `plan` prints, from the object that wf_plan gives. */
void wf_report_plan(wf_text *out, const json_t *plan);
/* The same as a picture, in a .png or .svg file. */
bool wf_export_plan(const json_t *plan, const char *path, wf_error *err);
/* What `runs` prints. */
void wf_report_runs(wf_text *out, const wf_selection *selection);
/* The metrics that stand for a run, where it has them, up to a NULL. */
extern const char *const wf_main_figures[];
/* A run as `runs --json` gives it. Returns a new reference, or NULL without memory. */
json_t *wf_run_json(const wf_run_info *run);
/* What `show` prints. */
bool wf_report_run(wf_text *out, wf_session *session, int64_t id, wf_error *err);
/* "run 3 (moe_tiny) done at step 500: loss 1.92, eval/loss 1.97", without a newline. */
void wf_report_headline(wf_text *out, const wf_run_info *run);
/* Starts a line for each of those figures that has a curve: "  loss  5.5 █▄▂▁ 1.9". */
void wf_report_sparklines(wf_text *out, wf_session *session, const wf_run_info *run);

/* "[row=2, col=3]" for [["row", 2], ["col", 3]]. */
void wf_report_shape(wf_text *out, const json_t *shape);
/* A metric to five digits. */
wf_phrase wf_format_figure(double value);
/* A time from the store, in the local zone: "2026-03-14 10:26". */
wf_phrase wf_format_moment(const char *stored);

#endif
