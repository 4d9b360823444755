/* Builders for the coarse ops of networks. Each has a kernel of its own, and a decomposition into
 * basic ops that serves where the layout splits a dimension that the kernel needs whole. */
#ifndef WF_GRAPH_LAYERS_H
#define WF_GRAPH_LAYERS_H

#include "src/graph/graph.h"

/* scale * (x - mean) / sqrt(variance + epsilon) + bias along `name`, the only dimension of `scale`
 * and `bias`. That dimension is last in the result. */
wf_value *wf_layer_norm(wf_graph *g, wf_value *x, wf_value *scale, wf_value *bias, const char *name,
                        double epsilon);

/* scale * x / sqrt(mean(x^2) + epsilon), likewise. */
wf_value *wf_rms_norm(wf_graph *g, wf_value *x, wf_value *scale, const char *name, double epsilon);

/* Zeroes each element with probability `rate`, and scales the rest to keep the mean. The choice
 * depends on the key of the call, the site and the element's position, and on nothing else. */
wf_value *wf_dropout(wf_graph *g, wf_value *x, const char *site, double rate);
/* Scales each element by a uniform draw from 1 - rate to 1 + rate. */
wf_value *wf_jitter(wf_graph *g, wf_value *x, const char *site, double rate);

typedef struct {
    const char *queries; /* positions of q: "length" */
    const char *keys;    /* positions of k and v: "memory_length" */
    const char *depth;   /* features of q, k and v: "d_kv" */
    double scale;        /* multiplies q.k */
    bool causal;         /* a query sees the keys up to its own position */
    /* The rest are optional. */
    wf_value *mask;   /* int32, with `keys` and any others of k but `depth`; 0 hides a key */
    double dropout;   /* its rate, on the weights */
    const char *site; /* of that dropout */
} wf_attention_spec;

/* softmax(scale q.k) v, for each value of the other dimensions, which q, k and v share. The result
 * has the dimensions of q, with `depth` last. A query that sees no key gives zeros. */
wf_value *wf_attention(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                       const wf_attention_spec *spec);
/* The weights of that attention before dropout, [shared..., queries, keys], from basic ops. */
wf_value *wf_attention_weights(wf_graph *g, wf_value *q, wf_value *k,
                               const wf_attention_spec *spec);
/* For rewrites: whether a node is an attention, and if so its spec. `inputs` are the node's own or
 * their copies: q, k, v, and the mask, which is a scalar 1 where the spec has none. */
bool wf_attention_read(const wf_node *node, wf_value *const *inputs, wf_attention_spec *spec);

/* Rotary positions: with h = size(depth) / 2, turns each pair (x[i], x[i + h]) by the angle
 * position * base^(-i / h). `positions` is real and has one dimension, which x has too. */
wf_value *wf_rotary(wf_graph *g, wf_value *x, wf_value *positions, const char *depth, double base);

/* -log softmax(logits)[label] along `name`, in nats. `labels` is int32 and has the logits' other
 * dimensions, as the result has. A label out of range fails the call. */
wf_value *wf_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels, const char *name);

enum { WF_NO_LABEL = -1 };

/* The same against a target that has 1 - smoothing on the label and shares the rest among the other
 * classes, less that target's entropy, so that its minimum is 0. It is 0 where the label is
 * `ignored`, which is a class or WF_NO_LABEL. */
wf_value *wf_smoothed_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels,
                                    const char *name, double smoothing, int64_t ignored);

/* One Adam step. With g = grad * grad_scale:
 *     mean' = beta1 mean + (1 - beta1) g       square' = beta2 square + (1 - beta2) g^2
 *     weight' = weight (1 - decay) - rate mean' / (sqrt(square') + epsilon)
 * The first four have one shape. The others are scalars, into which the caller folds its bias
 * corrections. */
typedef struct {
    wf_value *weight;
    wf_value *mean;
    wf_value *square;
    wf_value *grad;
    wf_value *grad_scale;
    wf_value *rate;
    wf_value *beta1;
    wf_value *beta2;
    wf_value *epsilon;
    wf_value *decay;
} wf_adam_inputs;

/* Sets `updated` to weight', mean' and square'. Written back to their variables, they are computed
 * in place. */
void wf_adam(wf_graph *g, const wf_adam_inputs *inputs, wf_value *updated[3]);

#endif
