/* The metrics of stored runs, as charts. */
#ifndef WF_UI_COMMANDS_CURVES_H
#define WF_UI_COMMANDS_CURVES_H

#include "storage/store.h"
#include "ui/plot/plot.h"

typedef struct {
    const int64_t *runs; /* at least one */
    int run_count;
    const char *const *metrics; /* with none, all that the first run has */
    int metric_count;
    wf_chart chart; /* for every chart; its title is the plot's */
    bool mean;      /* the runs as one mean and band, as for seeds */
} wf_curves;

/* Several runs are overlaid in a chart for each metric. Those of one run share a chart where their
 * names differ only by "eval/" or by numbers. A metric that no run has is an error. "routing",
 * by itself, is the picture of one run's routers. */
bool wf_plot_add_curves(wf_plot *plot, wf_store *store, const wf_curves *curves, wf_error *err);

#endif
