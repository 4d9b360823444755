/* What divergences share with the families of vectors and matrices. */
#ifndef WF_PROB_MULTIVARIATE_H
#define WF_PROB_MULTIVARIATE_H

#include "src/prob/dist.h"

/* Each of these densities is exp(sum of powers times logs - log constant). */
typedef struct {
    wf_value *powers;    /* along the first dimension of the event */
    wf_value *mean_logs; /* the same */
    wf_value *log_constant;
} wf_power_law;

wf_power_law wf_dirichlet_law(wf_graph *g, const wf_dist *d);
wf_power_law wf_lkj_law(wf_graph *g, const wf_dist *d);

/* The columns of a multivariate normal's scale, under a name that no value has. */
#define WF_MVN_COLUMN "[column]"

wf_value *wf_mvn_scale(wf_graph *g, const wf_dist *d);
/* The squared length of L^-1 x, and log det L. */
wf_value *wf_mvn_distance(wf_graph *g, const wf_dist *d, wf_value *x);
wf_value *wf_mvn_log_scale(wf_graph *g, const wf_dist *d);

#endif
