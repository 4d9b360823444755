/* Attention to keys and values that are kept from call to call, for decoding.
 *
 * A cache is [batch, slots, others..., depth]. A call brings new rows, [batch, keys, others...,
 * depth], which count as the slots from `used` on. Each query has a path: the slots that it sees.
 * So sequences that begin alike share their slots, and no row ever moves. The caller stores
 * the new rows after the call. */
#ifndef WF_GRAPH_CACHE_H
#define WF_GRAPH_CACHE_H

#include "src/graph/graph.h"

typedef struct {
    wf_value *q; /* [batch, queries, others..., depth] */
    wf_value *k; /* the new rows */
    wf_value *v;
    wf_value *cached_k;
    wf_value *cached_v;
    wf_value *used;    /* int32 [batch]: the slots that are taken */
    wf_value *paths;   /* int32 [batch, queries, path] */
    wf_value *extents; /* int32 [batch, queries]: how much of each path counts; 0 gives zeros */
} wf_cached_inputs;

/* softmax(scale q.k) v over each query's path, in the shape of q. It reads no other slot. */
wf_value *wf_cached_attention(wf_graph *g, const wf_cached_inputs *inputs, double scale);

#endif
