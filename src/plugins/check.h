/* Checks of what a plugin adds, for its author: an op's gradient, sharding rule and float32 kernel,
 * and whether a distribution's density, draws and formulas tell one story. They are seeded. */
#ifndef WF_PLUGINS_CHECK_H
#define WF_PLUGINS_CHECK_H

#include "src/base/plugin.h"
#include "src/prob/dist.h"

typedef struct {
    const char *what; /* "gradient" */
    bool lacking;     /* the plugin does not give it, so there was nothing to check */
    wf_error fault;   /* its status is WF_OK if there is none */
} wf_verdict;

typedef struct {
    int count;
    wf_verdict items[12];
} wf_verdicts;

/* There are none for a row of another kind. */
void wf_plugin_check_row(const wf_plugin_row *row, wf_verdicts *verdicts);

/* For the checks themselves. */

/* Adds one that has no fault yet. */
wf_verdict *wf_verdict_add(wf_verdicts *verdicts, const char *what);

enum { WF_TRIAL_INPUTS = 5 };

/* A function, and a point at which to try it. */
typedef struct {
    wf_value *(*build)(wf_graph *g, const void *subject, wf_value *const *in);
    const void *subject;
    int count;
    const char *names[WF_TRIAL_INPUTS];
    bool varies[WF_TRIAL_INPUTS]; /* it has a gradient by this input */
    wf_bundle point;
} wf_trial;

/* Computes values of `g` on one device, and makes them the point. */
bool wf_trial_set_point(wf_trial *trial, wf_graph *g, wf_value *const *values, wf_error *err);
/* Adds the verdicts on its value, its gradient, its layouts and float32. */
void wf_trial_judge(const wf_trial *trial, const char *value, wf_verdicts *verdicts);

void wf_check_distribution(const wf_dist_family *family, wf_verdicts *verdicts);

#endif
