/* A run's dashboard: a plot that is a function of its records up to a step. */
#ifndef WF_UI_DASHBOARD_DASHBOARD_H
#define WF_UI_DASHBOARD_DASHBOARD_H

#include "ui/dashboard/records.h"
#include "ui/plot/plot.h"

/* Replaces `plot` with the dashboard at a step, or leaves it as it was on failure. Past the step
 * that the run has reached, it is the latest. */
bool wf_dashboard_plot(wf_records *records, int64_t step, wf_plot *plot, wf_error *err);

/* A dashboard that keeps up with its run. Start from {{store, id}}. */
typedef struct {
    wf_records records;
    wf_plot plot;
    bool behind; /* the plot lacks some of the records */
} wf_dashboard;

/* Reads what is new, and if there is any, replaces the plot and sets `changed`. */
bool wf_dashboard_update(wf_dashboard *dashboard, bool *changed, wf_error *err);
/* The seconds to rest after an update that took `cost` of CPU to read and to draw. A second is the
 * least, and a costly dashboard rests for longer, so that the run keeps its cores. */
double wf_dashboard_rest(const wf_dashboard *dashboard, double cost);
/* Whether the run was running or paused at the last update. */
bool wf_dashboard_is_live(const wf_dashboard *dashboard);
void wf_dashboard_clear(wf_dashboard *dashboard);

/* How a run's routing changed: each layer's tokens by expert, and all that its routers log. */
bool wf_plot_add_routing(wf_plot *plot, wf_store *store, int64_t id, wf_error *err);

#endif
