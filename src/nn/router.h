/* Choosing experts for tokens, and the losses that spread the choices. They follow the rules of
 * layers.h. Sums are over the whole batch, however it is split. */
#ifndef WF_NN_ROUTER_H
#define WF_NN_ROUTER_H

#include "src/nn/layers.h"

/* The experts, as tokens see them. It is never split, so a layout may put the batch and the experts
 * on one mesh axis. */
#define WF_CHOICE "choice"

typedef struct {
    wf_dim experts;
    wf_value *logits;   /* [tokens..., choice] */
    wf_value *gates;    /* [tokens..., k] */
    wf_routing routing; /* its ids are the choices, best first */
} wf_choices;

/* Scores the features `width` of x with the dense layer `name`, and takes the best k. The gates are
 * the softmax of those k scores. */
wf_choices wf_nn_route_top_k(wf_graph *g, const char *name, wf_value *x, const char *width,
                             wf_dim experts, int64_t k);

/* The variance of all elements over their squared mean; 0 if there are none, or all are 0. */
wf_value *wf_nn_cv_squared(wf_graph *g, wf_value *x);
/* cv_squared of each expert's summed gates (Shazeer et al. 2017). It is 0 when they are even. */
wf_value *wf_nn_importance_loss(wf_graph *g, const wf_choices *choices);
/* The number of experts times the sum, over them, of the share of choices times the mean
 * probability (Fedus et al. 2021). It is 1 when they are even. */
wf_value *wf_nn_switch_loss(wf_graph *g, const wf_choices *choices);

#endif
