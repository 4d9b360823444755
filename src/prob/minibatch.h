/* Estimating a target's log density from a few of its observations. */
#ifndef WF_PROB_MINIBATCH_H
#define WF_PROB_MINIBATCH_H

#include "src/prob/target.h"

/* The dimension to draw minibatches along: `asked`, or if that is NULL the longest that an observed
 * variable or a factor has. Fails unless it is longer than `size`. The name is the graph's. */
bool wf_minibatch_dim(const wf_target *target, const char *asked, int64_t size, wf_dim *dim,
                      wf_error *err);

/* Returns a new target that also exports "estimate": its log density, without bias, from `size`
 * places along `dim`, which the key of the call draws with replacement. Only the terms of observed
 * variables and factors are sampled and scaled up, never a prior. */
wf_graph *wf_minibatch_target(const wf_target *target, wf_dim dim, int64_t size, wf_error *err);

#endif
