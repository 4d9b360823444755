/* The kernels of the attention op and of its gradient. For attention.c. */
#ifndef WF_GRAPH_OPS_ATTENTION_TILES_H
#define WF_GRAPH_OPS_ATTENTION_TILES_H

#include "src/graph/op.h"

/* The inputs, and the attributes. */
enum { Q, K, V, MASK, DY };
enum { QUERIES, KEYS, DEPTH, SCALE, CAUSAL, DROPOUT, SITE };

/* The parts of the scratch. Only the gradient uses the last two. */
enum { PRODUCTS, KEY_BIAS, KEYS_BY_DEPTH, WEIGHTS, VALUES_BY_DEPTH, WEIGHT_GRADS, PARTS };

typedef struct {
    int64_t queries;
    int64_t keys;
    int64_t depth;
    int64_t first_query; /* this slice's place among all the queries */
    bool causal;
    bool masked;
    uint64_t site;
    int64_t row[3];      /* between positions in q, k and v, and in all that is shaped like each */
    int64_t weights_row; /* between queries in a tile of weights */
    int64_t part[PARTS + 1]; /* where each starts in the scratch, in bytes */
    wf_loop heads;           /* through q, k, v and the mask */
    wf_shape whole_heads;    /* the unsplit dimensions that q, k and v share */
    wf_view own_heads;       /* this slice of them, without data or `whole` */
    int64_t whole_queries;
} wf_attention_plan;

int64_t wf_attention_prepare(wf_call *call);
void wf_attention_kernel(const wf_call *call);
void wf_attention_backward_kernel(const wf_call *call);
double wf_attention_cost(const wf_call *call);

#endif
