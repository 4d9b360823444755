/* Kullback-Leibler divergences that have a closed form. */
#ifndef WF_PROB_DIVERGENCE_H
#define WF_PROB_DIVERGENCE_H

#include "src/prob/dist.h"

/* KL(p || q) for each event of two unrestricted distributions with the same event. NULL, with no
 * error, if no closed form is known. */
wf_value *wf_divergence(wf_graph *g, const wf_dist *p, const wf_dist *q);

#endif
