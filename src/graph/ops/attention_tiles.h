/* Attention of one head and its gradients, a tile of queries at a time. The kernels of attention
 * and of local attention find their heads, and compute them here. */
#ifndef WF_GRAPH_OPS_ATTENTION_TILES_H
#define WF_GRAPH_OPS_ATTENTION_TILES_H

#include "src/graph/op.h"

enum { Q, K, V }; /* the first inputs of both ops, and the outputs of their gradients */

/* A matrix with dense rows. */
typedef struct {
    char *data;
    int64_t row; /* in elements */
} wf_rows;

/* Query i sees the keys before seen + i + skip * (i / run), and of those only the last `window`. */
typedef struct {
    int64_t seen;
    int64_t window; /* 0 for all */
    int64_t run;    /* 0 if nothing is skipped */
    int64_t skip;
} wf_sight;

typedef struct {
    int64_t queries;
    int64_t keys;
    wf_sight sight;
    wf_rows in[3];    /* [queries or keys, depth] */
    wf_rows y;        /* the result, or the gradient that reaches it */
    wf_rows grads[3]; /* that of q is set, and the others are added to */
    /* The rest are optional. */
    int64_t hidden;          /* so many first keys are hidden by `bias` */
    const void *bias;        /* [keys]: -inf for the hidden ones */
    wf_dropout_rows dropout; /* with the position of the first weight */
} wf_head;

enum { WF_TILING_PARTS = 5 };

/* What the heads of a call share: the start of its scratch, laid out. */
typedef struct {
    int64_t depth;
    double scale;
    int64_t turned_row;                /* in keys and values that are kept [depth, keys] */
    int64_t weights_row;               /* between queries in a tile of weights */
    int64_t part[WF_TILING_PARTS + 1]; /* where each starts, in bytes */
    int64_t bytes;
} wf_tiling;

/* For heads of at most `keys`, and with that window. */
wf_tiling wf_tiling_of(const wf_call *call, int64_t depth, double scale, int64_t keys,
                       int64_t window);
/* Begins a call. That of a gradient gets zeros in those of k and v. */
void wf_tiling_begin(const wf_call *call, const wf_tiling *tiling);
/* Computes `y`, or if the call is that of a gradient, `grads`. */
void wf_head_compute(const wf_call *call, const wf_tiling *tiling, const wf_head *head);
/* The pairs of a query and a key that it sees, whatever the bias. */
double wf_head_pairs(const wf_head *head);
/* Its queries, each with as many keys as they see on average. */
wf_grain wf_head_grain(const wf_tiling *tiling, const wf_head *head);

/* Points the head at a call's operands. Offsets and rows count elements, in q, k and v, and serve
 * for all that is shaped like each. */
void wf_head_locate(wf_head *head, const wf_call *call, const int64_t *offsets,
                    const int64_t *rows);

#endif
