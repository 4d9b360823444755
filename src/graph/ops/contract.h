/* A product by name of two arrays, as matrix products by strides: nothing is transposed first. */
#ifndef WF_GRAPH_OPS_CONTRACT_H
#define WF_GRAPH_OPS_CONTRACT_H

#include "src/graph/op.h"

/* The arrays of c = a b + addend. */
enum { WF_CONTRACT_A, WF_CONTRACT_B, WF_CONTRACT_C, WF_CONTRACT_ADDEND, WF_CONTRACT_ARRAYS };

typedef struct {
    wf_gemm gemm;                    /* without its addresses */
    wf_loop results;                 /* one matrix of c for each of these */
    wf_loop terms;                   /* which is the sum of a product for each of these */
    int64_t slab_rows, slab_columns; /* how much of a matrix of c is done at once */
    bool is_dot;                     /* of two dense vectors */
} wf_contraction;

/* What is done besides, while c or b is in the cache: see wf_gemm. */
typedef struct {
    wf_map_kernel *map;  /* optional */
    const void *operand; /* optional: shaped like c, or else one number */
    bool operand_is_one;
    int place;
    void *mapped; /* shaped like c */
    void *b_sums; /* optional, if b ends with all the columns and c has no dimension of both */
} wf_contraction_extras;

/* Every dimension of a or b must be in the other, or in c. Use a scalar shape for no addend.
 * Returns the bytes of scratch needed. */
int64_t wf_contraction_plan(wf_contraction *plan, const wf_kernels *kernels,
                            const wf_shape *const shapes[WF_CONTRACT_ARRAYS]);
/* Uses the call's kernels and scratch, and the type of its output. The addend may be NULL or c. */
void wf_contraction_run(const wf_contraction *plan, const wf_call *call, const void *a,
                        const void *b, void *c, const void *addend);
void wf_contraction_run_with(const wf_contraction *plan, const wf_call *call, const void *a,
                             const void *b, void *c, const void *addend,
                             const wf_contraction_extras *extras);
double wf_contraction_cost(const wf_contraction *plan);
/* Of a call whose plan begins with a wf_contraction. */
wf_grain wf_contraction_grain(const wf_call *call);

#endif
