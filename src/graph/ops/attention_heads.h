/* The kernel of the attention op and of its gradient. For attention.c. */
#ifndef WF_GRAPH_OPS_ATTENTION_HEADS_H
#define WF_GRAPH_OPS_ATTENTION_HEADS_H

#include "src/graph/ops/attention_tiles.h"

/* The last input, and the attributes. */
enum { MASK = V + 1 };
enum { QUERIES, KEYS, DEPTH, SCALE, CAUSAL, DROPOUT, SITE };

typedef struct {
    wf_tiling tiling;
    wf_head unmasked;    /* the sizes and the sight of every head */
    int64_t first_query; /* this slice's place among all the queries */
    uint64_t site;
    int64_t row[3];       /* between positions in q, k and v, and in all that is shaped like each */
    wf_loop heads;        /* through q, k, v and the mask */
    wf_shape whole_heads; /* the unsplit dimensions that q, k and v share */
    wf_view own_heads;    /* this slice of them, without data or `whole` */
    int64_t whole_queries;
} wf_attention_plan;

int64_t wf_attention_prepare(wf_call *call);
void wf_attention_kernel(const wf_call *call);
double wf_attention_cost(const wf_call *call);
wf_grain wf_attention_grain(const wf_call *call);

#endif
