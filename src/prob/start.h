/* Turning the values that the user wants to start from into unconstrained ones. */
#ifndef WF_PROB_START_H
#define WF_PROB_START_H

#include "src/prob/target.h"

/* Returns a new reference to the target's whole vector, with NaN for each variable that `values`
 * lacks. A value may lack dimensions. Fails on one that is outside its support. It adds nodes to
 * the target's graph. */
wf_tensor *wf_start_vector(const wf_target *target, const wf_bundle *values, wf_error *err);

#endif
