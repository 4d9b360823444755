/* What the ops on square matrices share. They work in float64, on a copy in their scratch. */
#ifndef WF_GRAPH_OPS_MATRICES_H
#define WF_GRAPH_OPS_MATRICES_H

#include "src/graph/op.h"

enum { WF_MATRIX_ROW, WF_MATRIX_COL }; /* their first attributes */

typedef struct {
    const wf_kernels *float64;
    int64_t matrices;
    int64_t size;
    int64_t sides; /* of a solve: right-hand sides for each matrix */
} wf_matrix_plan;

/* False, with the graph's error set, unless `x` is a batch of square matrices. */
bool wf_is_square(wf_graph *g, const wf_value *x, const char *row, const char *col);
/* The first input is [batch..., row, col]. */
bool wf_check_matrices(const wf_node *node, wf_error *err);
/* In that order. */
wf_value *wf_arrange_matrices(wf_graph *g, wf_value *x, const char *row, const char *col);
/* Fills all of the call's plan but `sides`. */
wf_matrix_plan *wf_plan_matrices(wf_call *call);
/* Copies the lower triangle of a matrix, whose elements have `size` bytes, into the upper one. */
void wf_mirror_lower(const wf_kernels *kernels, int64_t size, int64_t n, void *matrix);
/* A name for a third side of the matrices, which `x` does not have. */
wf_phrase wf_spare_name(const wf_value *x, const char *name);
/* A batch of positive-definite matrices. */
wf_value *wf_example_matrices(wf_graph *g, int64_t size);

#endif
