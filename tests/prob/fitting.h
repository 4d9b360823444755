/* Runs of inference that are kept in memory. */
#ifndef WF_TESTS_PROB_FITTING_H
#define WF_TESTS_PROB_FITTING_H

#include "src/prob/infer.h"
#include "tests/prob/models.h"
#include "tests/support/training.h"

enum { NEVER = -1 }; /* a step; progress is shown at step 0 too */

wf_infer_options brief(int64_t chains, int64_t warmup, int64_t draws);
wf_infer_options by(const char *method, int64_t steps, int64_t draws);
wf_infer_options on_mesh(wf_infer_options options, const char *mesh, const char *layout);

/* These free the joint, as the recipe must be enough. */
bool try_fit(training *t, wf_joint *joint, wf_infer_options options);
training fit(wf_joint *joint, wf_infer_options options);
void assert_not_fitted(wf_joint *joint, wf_infer_options options, const char *cause);

/* Clears the run. */
wf_summary summarize(training t);
const wf_figures *figures_named(const wf_summary *summary, const char *name);
void assert_moments(const wf_summary *summary, const char *name, double mean, double variance);
/* Clears `got`. */
void assert_same_run(training got, const training *want, double tolerance);

#endif
