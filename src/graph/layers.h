/* Builders for the coarse ops of networks. Each has a kernel of its own, and a decomposition into
 * basic ops that serves where the layout splits a dimension that the kernel needs whole. */
#ifndef WF_GRAPH_LAYERS_H
#define WF_GRAPH_LAYERS_H

#include "src/graph/graph.h"

/* scale * (x - mean) / sqrt(variance + epsilon) + bias along `name`, the only dimension of `scale`
 * and `bias`. That dimension is last in the result. */
wf_value *wf_layer_norm(wf_graph *g, wf_value *x, wf_value *scale, wf_value *bias, const char *name,
                        double epsilon);

typedef struct {
    const char *queries; /* positions of q: "length" */
    const char *keys;    /* positions of k and v: "memory_length" */
    const char *depth;   /* features of q, k and v: "d_kv" */
    double scale;        /* multiplies q.k */
    bool causal;         /* a query sees the keys up to its own position */
} wf_attention_spec;

/* softmax(scale q.k) v, for each value of the other dimensions, which q, k and v share. The result
 * has the dimensions of q, with `depth` last. */
wf_value *wf_attention(wf_graph *g, wf_value *q, wf_value *k, wf_value *v,
                       const wf_attention_spec *spec);

/* Rotary positions: with h = size(depth) / 2, turns each pair (x[i], x[i + h]) by the angle
 * position * base^(-i / h). `positions` is real and has one dimension, which x has too. */
wf_value *wf_rotary(wf_graph *g, wf_value *x, wf_value *positions, const char *depth, double base);

/* -log softmax(logits)[label] along `name`, in nats. `labels` is int32 and has the logits' other
 * dimensions, as the result has. A label out of range fails the call. */
wf_value *wf_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels, const char *name);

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
