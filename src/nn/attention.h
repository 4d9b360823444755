/* Multi-head attention, with its weights. It follows the rules of layers.h. */
#ifndef WF_NN_ATTENTION_H
#define WF_NN_ATTENTION_H

#include "src/nn/layers.h"

typedef struct {
    const char *length; /* the positions of x; as keys they are named "memory_" and that */
    const char *width;  /* its features */
    wf_dim heads;
    wf_dim depth; /* of one head */
    bool causal;
    bool rotary; /* turns queries and keys by their positions */
    bool bias;
    double output_gain; /* of the last product's first weights */
} wf_self_attention_spec;

/* Has the dense layers "name/query", "name/key", "name/value" and "name/output". */
wf_value *wf_nn_self_attention(wf_graph *g, const char *name, wf_value *x,
                               const wf_self_attention_spec *spec);

#endif
