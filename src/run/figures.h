/* Numbers by name, on their way to a recorder. A name that is given again has their mean. */
#ifndef WF_RUN_FIGURES_H
#define WF_RUN_FIGURES_H

#include "src/base/memory.h"
#include "src/run/recorder.h"

typedef struct {
    const char *name; /* interned */
    double value;
    int64_t count; /* of the values that it is the mean of */
} wf_figure;

/* In the order of their arrival. Start from {0}, set `count` to 0 to empty it, and free `items`. */
typedef WF_LIST(wf_figure) wf_figures;

bool wf_figures_add(wf_figures *figures, const char *name, double value, wf_error *err);
/* NaN if there is none of that name. */
double wf_figures_get(const wf_figures *figures, const char *name);
/* Logs each as a metric, with `prefix` before its name. */
bool wf_figures_record(const wf_figures *figures, const wf_recorder *recorder, const char *prefix,
                       int64_t step, wf_error *err);

#endif
