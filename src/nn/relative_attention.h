/* Attention that knows only how far each key is from a query, and whether the two share a segment
 * (Dai et al. 2019, Yang et al. 2019). It follows the rules of layers.h. No value is larger than
 * the scores, and the graph can be resized to any length. */
#ifndef WF_NN_RELATIVE_ATTENTION_H
#define WF_NN_RELATIVE_ATTENTION_H

#include "src/nn/layers.h"

typedef struct {
    wf_value *x;
    const char *length;
    wf_value *positions; /* real, with `length`: the key that each query stands at */
    const char *site;    /* starts the site of its dropout */
    /* These are optional, real, 0 or 1, and have the keys' dimension. */
    wf_value *seen;  /* a query that sees no key gives zeros */
    wf_value *apart; /* the key is in another segment */
} wf_relative_queries;

typedef struct {
    const char *width; /* the features of queries, keys and the result */
    const char *keys;  /* their positions */
    wf_dim heads;
    wf_dim depth; /* of one head */
    double deviation;
    int64_t reach;      /* longer distances count as this one; 0 for no limit */
    wf_value *reversed; /* optional, int32: 1 for a row that reads its text backwards */
    const char *biases; /* optional: the layer whose three biases it shares */
    double dropout;     /* of the distances' signal and of the weights; 0 outside training */
} wf_relative_spec;

/* What the queries read in `keys`. It has the weights "name/PART/weight":
 *
 *     query, key, value, distance, output     [width, heads, depth]
 *     segments                                [apart, heads, depth]
 *     for_content, for_distance, for_segment  [heads, depth]: biases of the queries, which decay
 *
 * All are made, used or not. Queries that read the same keys share the work on them. */
wf_value *wf_nn_relative_attention(wf_graph *g, const char *name, const wf_relative_queries *from,
                                   wf_value *keys, const wf_relative_spec *spec);

#endif
