/* From the terms of a loss to one number for each example. They follow the rules of layers.h. */
#ifndef WF_NN_LOSSES_H
#define WF_NN_LOSSES_H

#include "src/graph/build.h"

/* A loss is a sum over `features`, and a mean over the other dimensions but the batch: the
 * positions. The mask and the weights are optional, and have some of the outputs' dimensions. */
typedef struct {
    wf_names features;
    wf_value *mask;    /* where it is 0, a term does not count, and its target is not read */
    wf_value *weights; /* they multiply the terms */
} wf_loss_spec;

typedef struct {
    /* [batch]. With a mask, an example's sum is divided by the batch's mean of `units`, so that the
     * mean over the batch is that over its real positions. */
    wf_value *loss;
    wf_value *units; /* [batch]: how many real positions; NULL without a mask */
} wf_example_loss;

/* `features` is the one dimension of the classes. The labels are classes from 0 or, if they have
 * that dimension, probabilities. */
wf_example_loss wf_nn_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels,
                                    double smoothing, const wf_loss_spec *spec);
/* 1 where one of its labels is no whole number, and so is cut to one. NULL if none can be. */
wf_value *wf_nn_label_fractions(wf_graph *g, wf_value *labels, const wf_loss_spec *spec);
/* 1 where the largest logit is the label's, averaged in the same way. */
wf_example_loss wf_nn_accuracy(wf_graph *g, wf_value *logits, wf_value *labels,
                               const wf_loss_spec *spec);
/* (means - targets)^2 / (2 variance) */
wf_example_loss wf_nn_squared_error(wf_graph *g, wf_value *means, wf_value *targets,
                                    double variance, const wf_loss_spec *spec);
wf_example_loss wf_nn_bernoulli_loss(wf_graph *g, wf_value *logits, wf_value *targets,
                                     const wf_loss_spec *spec);

#endif
