/* Losses that are minus a log-likelihood, as nodes that keep their kind, outputs and targets in a
 * saved graph, where K-FAC finds them. The categorical one is wf_cross_entropy of layers.h.
 * Targets are broadcast over the outputs. The first two give a term for each element. Sum them,
 * mask them and take their mean with the ordinary ops. */
#ifndef WF_GRAPH_LOSSES_H
#define WF_GRAPH_LOSSES_H

#include "src/graph/graph.h"

/* The variance that makes wf_normal_loss the plain squared error. */
#define WF_SQUARED_ERROR_VARIANCE 0.5

/* (mean - targets)^2 / (2 variance). */
wf_value *wf_normal_loss(wf_graph *g, wf_value *mean, wf_value *targets, double variance);
/* softplus(logits) - targets * logits, in nats. Targets may lie anywhere from 0 to 1. */
wf_value *wf_bernoulli_loss(wf_graph *g, wf_value *logits, wf_value *targets);
/* The cross-entropy along `name` against probabilities, in place of labels. */
wf_value *wf_soft_cross_entropy(wf_graph *g, wf_value *logits, wf_value *probabilities,
                                const char *name);

typedef enum { WF_LOSS_CATEGORICAL, WF_LOSS_NORMAL, WF_LOSS_BERNOULLI } wf_loss_kind;

typedef struct {
    wf_loss_kind kind;
    wf_value *outputs; /* logits, or means */
    wf_value *targets;
    wf_value *terms;
    double variance;     /* of a normal */
    const char *classes; /* of a categorical: the last dimension of its outputs */
    int64_t ignored;     /* likewise: the label whose terms are 0, or WF_NO_LABEL */
} wf_loss;

/* For rewrites: whether a node is one of the three, and if so its parts. */
bool wf_loss_read(const wf_node *node, wf_loss *loss);

#endif
