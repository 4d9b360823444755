/* Multi-head attention, with its weights. It follows the rules of layers.h. */
#ifndef WF_NN_ATTENTION_H
#define WF_NN_ATTENTION_H

#include "src/nn/layers.h"

/* A sequence that attends, or is attended to. */
typedef struct {
    wf_value *x;
    const char *length; /* its positions; as keys they are named "memory_" and that */
    wf_value *mask;     /* optional, int32: 0 hides a position from every query */
    const char *width;  /* optional: its features, if they are not the spec's */
} wf_sequence;

typedef struct {
    const char *width; /* the features of the sequences, and of the result */
    wf_dim heads;
    wf_dim depth; /* of one head */
    bool causal;
    bool rotary; /* turns queries and keys by their positions */
    bool bias;
    double output_gain; /* of the last product's first weights */
    bool glorot;        /* as in wf_dense_spec */
    double dropout;     /* of the attention's weights; leave it 0 outside training */
    const char *site;   /* optional: starts the site of that dropout, in place of the name */
    double input_gain;  /* of the other three; 0 for 1 */
    bool truncated;     /* as in wf_dense_spec */
} wf_multi_head_spec;

/* What `from` reads in `to`, which is the same for self-attention. Has the dense layers
 * "name/query", "name/key", "name/value" and "name/output". */
wf_value *wf_nn_attention(wf_graph *g, const char *name, const wf_sequence *from,
                          const wf_sequence *to, const wf_multi_head_spec *spec);

#endif
