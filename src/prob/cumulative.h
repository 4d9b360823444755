/* Distribution functions and quantiles, for each element. They are known for the continuous
 * families that have closed forms, and for maps of those that keep the elements apart. Any other
 * distribution is an error. These follow the rules of graph.h. */
#ifndef WF_PROB_CUMULATIVE_H
#define WF_PROB_CUMULATIVE_H

#include "src/prob/dist.h"

/* The logs of the chances of at most x, and of more. Each is accurate far in its tail. */
typedef struct {
    wf_value *below;
    wf_value *above;
} wf_tails;

wf_tails wf_dist_tails(wf_graph *g, const wf_dist *dist, wf_value *x);
/* NaN unless 0 <= p <= 1. */
wf_value *wf_dist_quantile(wf_graph *g, const wf_dist *dist, wf_value *p);

#endif
