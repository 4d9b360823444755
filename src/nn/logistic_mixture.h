/* A distribution over the ordered values 0 to 255, from a few numbers in place of 256 logits: a
 * mixture of logistics, each cut into bins of which the outer two take the tails (Salimans et al.
 * 2017). It follows the rules of layers.h. */
#ifndef WF_NN_LOGISTIC_MIXTURE_H
#define WF_NN_LOGISTIC_MIXTURE_H

#include "src/nn/layers.h"

/* The values have one shape. Means and scales are in units in which 0 is -1 and 255 is 1. */
typedef struct {
    const char *component;
    wf_value *logits; /* of the components' shares */
    wf_value *means;
    wf_value *log_scales;
} wf_logistic_mixture;

/* From the features of `x` along `width`, by the dense layers "name/shares", "name/means" and
 * "name/scales". */
wf_logistic_mixture wf_nn_logistic_mixture(wf_graph *g, const char *name, wf_value *x,
                                           const char *width, wf_dim components);
/* The log probability of each of `values`, which broadcast against the mixture by name. */
wf_value *wf_logistic_mixture_log_prob(wf_graph *g, const wf_logistic_mixture *mixture,
                                       wf_value *values);

#endif
