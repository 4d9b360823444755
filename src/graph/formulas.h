/* Everyday functions of models, each made of a few basic ops. They follow the rules of build.h. */
#ifndef WF_GRAPH_FORMULAS_H
#define WF_GRAPH_FORMULAS_H

#include "src/graph/graph.h"

/* Each element */

wf_value *wf_ceil(wf_graph *g, wf_value *x);
/* Halves go away from 0. */
wf_value *wf_round(wf_graph *g, wf_value *x);
wf_value *wf_tan(wf_graph *g, wf_value *x);
wf_value *wf_logit(wf_graph *g, wf_value *p);
wf_value *wf_log_sigmoid(wf_graph *g, wf_value *x);
/* log(1 - exp(x)) for x <= 0, accurate at both ends. */
wf_value *wf_log1m_exp(wf_graph *g, wf_value *x);
/* Of the standard normal, accurate far in the tails. */
wf_value *wf_normal_cdf(wf_graph *g, wf_value *x);
wf_value *wf_log_normal_cdf(wf_graph *g, wf_value *x);
/* log(exp(a) + exp(b)) */
wf_value *wf_log_add_exp(wf_graph *g, wf_value *a, wf_value *b);

/* Over dimensions, which must be named */

/* With n - 1 as the divisor. */
wf_value *wf_variance(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_deviation(wf_graph *g, wf_value *x, const wf_names *names);
wf_value *wf_prod(wf_graph *g, wf_value *x, const wf_names *names);

/* Along one dimension */

wf_value *wf_log_softmax(wf_graph *g, wf_value *x, const char *name);
wf_value *wf_cumprod(wf_graph *g, wf_value *x, const char *name);
/* x[i + 1] - x[i], which is one shorter. */
wf_value *wf_differences(wf_graph *g, wf_value *x, const char *name);
wf_value *wf_reverse(wf_graph *g, wf_value *x, const char *name);
/* 1, 2, 3, ... as reals: positions as users count them. */
wf_value *wf_positions(wf_graph *g, wf_dim dim);
/* The first such position of the largest value. */
wf_value *wf_argmax(wf_graph *g, wf_value *x, const char *name);

/* Joining at least one part. Their other dimensions broadcast. */

/* End to end. A part that lacks the dimension counts as one entry of it. */
wf_value *wf_join(wf_graph *g, wf_value *const *parts, int64_t count, const char *name);
/* Along a new dimension, which comes first. */
wf_value *wf_stack(wf_graph *g, wf_value *const *parts, int64_t count, const char *name);

/* For each group, the sum of the elements of `x` whose id, from 0, names it. The dimensions of
 * `ids` are summed over. */
wf_value *wf_sum_by(wf_graph *g, wf_value *x, wf_value *ids, wf_dim groups);
/* A shift that wraps round: result[i] = x[(i - by) mod size]. */
wf_value *wf_roll(wf_graph *g, wf_value *x, const char *name, int64_t by);

#endif
