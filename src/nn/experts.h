/* The networks of experts. They follow the rules of layers.h. The experts' dimension comes first in
 * each weight. A token goes to all that it chose, and its gates weight their results. */
#ifndef WF_NN_EXPERTS_H
#define WF_NN_EXPERTS_H

#include "src/nn/dispatch.h"
#include "src/nn/feed_forward.h"

/* Each expert is a feed-forward block. With dropout, a token loses the same hidden units in all of
 * its experts. */
wf_value *wf_nn_experts(wf_graph *g, const char *name, wf_value *x, const wf_choices *choices,
                        const wf_feed_forward_spec *spec);

/* Each expert has `depth` hidden layers, perhaps none, of these `sizes`: "name/layer0/weight" and
 * so on, without biases. A layer's result is scaled by sqrt(width / fan in), so that all weights
 * are of one size (Shazeer et al. 2017). Of the hidden dimension, only the name is read. */
wf_value *wf_nn_deep_experts(wf_graph *g, const char *name, wf_value *x, const wf_choices *choices,
                             const wf_feed_forward_spec *spec, const int64_t *sizes, int depth);

/* Each expert multiplies by its own part of each of the `weights`, with ReLU between them. */
wf_value *wf_nn_given_experts(wf_graph *g, wf_value *x, const wf_choices *choices,
                              wf_value *const *weights, int count);

#endif
