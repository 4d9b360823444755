/* The feed-forward block of a transformer. It follows the rules of layers.h. */
#ifndef WF_NN_FEED_FORWARD_H
#define WF_NN_FEED_FORWARD_H

#include "src/nn/layers.h"

typedef struct {
    const char *name;
    wf_value *(*apply)(wf_graph *g, wf_value *x);
    bool gated; /* as in wf_feed_forward_spec */
} wf_activation;

/* "gelu", "swiglu" and so on. An unknown name suggests the nearest. */
const wf_activation *wf_activation_named(const char *name, wf_error *err);

typedef struct {
    const char *width; /* the features of x, and of the result */
    wf_dim hidden;
    wf_value *(*activation)(wf_graph *g, wf_value *x);
    bool bias;
    double output_gain; /* of the second product's first weights */
    bool gated;         /* the activations are multiplied by a second product */
    double dropout;     /* of the hidden units; leave it 0 outside training */
    bool glorot;        /* as in wf_dense_spec */
    bool truncated;     /* likewise */
    const char *site;   /* optional: starts the site of the dropout, in place of the name */
    double input_gain;  /* of the first product's first weights; 0 for 1 */
} wf_feed_forward_spec;

/* Has the dense layers "name/up" and "name/down". Gated, it is down(activation(gate(x)) * up(x)),
 * with "name/gate". Where the optional `real` [tokens...] is 0, it does no work, and gives zeros.
 */
wf_value *wf_nn_feed_forward(wf_graph *g, const char *name, wf_value *x, wf_value *real,
                             const wf_feed_forward_spec *spec);

#endif
