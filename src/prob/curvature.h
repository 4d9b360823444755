/* Showing K-FAC the Fisher matrix of a distribution that a network fits to its data. */
#ifndef WF_PROB_CURVATURE_H
#define WF_PROB_CURVATURE_H

#include "src/prob/dist.h"

/* The value and the gradient of `log_prob`, which is wf_dist_event_log_prob of `x`. If weights go
 * into a normal distribution and not into `x`, it has the losses of src/graph/losses.h that give
 * the distribution's Fisher matrix. It follows the rules of graph.h. */
wf_value *wf_dist_show_curvature(wf_graph *g, const wf_dist *dist, const wf_value *x,
                                 wf_value *log_prob);

#endif
