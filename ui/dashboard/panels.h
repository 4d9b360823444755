/* The panels of a dashboard. Each function adds one, unless the run has recorded nothing for it,
 * and tells whether it did. What comes only after the step gets an empty panel, so that the others
 * stay in place in a replay. Errors stay in the plot. */
#ifndef WF_UI_DASHBOARD_PANELS_H
#define WF_UI_DASHBOARD_PANELS_H

#include "ui/dashboard/records.h"
#include "ui/plot/plot.h"

enum { WF_CHANGE_COLOR = 5 }; /* the place in the palette of what marks a change of settings */

/* Whether it is one of the many figures of an agent's evaluation, for each temperature and limit of
 * no-ops. Beside the headline, mean_reward, they are drawn only if they are asked for. */
bool wf_metric_is_of_a_trial(const char *name);
/* The metrics that share a chart: "loss" for eval/loss, and "psnr" for eval/psnr_black. */
wf_phrase wf_metric_family(const wf_records *records, const char *name);

bool wf_panel_add_metrics(wf_plot *plot, const wf_records *records, int64_t step,
                          const char *family);
bool wf_panel_add_throughput(wf_plot *plot, const wf_records *records, int64_t step);
bool wf_panel_add_device_time(wf_plot *plot, const wf_records *records, int64_t step);
bool wf_panel_add_expert_load(wf_plot *plot, const wf_records *records, int64_t step);
bool wf_panel_has_experts(const wf_records *records);
/* A chart of the whole run for each layer, or for `most` of them, evenly spaced. Returns how many.
 */
int wf_panel_add_load_curves(wf_plot *plot, const wf_records *records, int most);
/* These two show the samples that are loaded. */
bool wf_panel_add_texts(wf_plot *plot, const wf_records *records);
bool wf_panel_add_pictures(wf_plot *plot, const wf_records *records);

#endif
