/* Square matrices. One is a value with two dimensions of one size, `row` and `col`, in any order;
 * its other dimensions make a batch. These follow the rules of build.h. */
#ifndef WF_GRAPH_LINALG_H
#define WF_GRAPH_LINALG_H

#include "src/graph/graph.h"

/* The lower-triangular L with L L' = x, over [batch..., row, col]. A matrix that is not symmetric
 * and positive definite fails the call, or gives NaN on a tolerant engine. */
wf_value *wf_cholesky(wf_graph *g, wf_value *x, const char *row, const char *col);
/* The y with L y = b, or L' y = b if `transposed`, where L is the lower triangle of `lower`. Both
 * b and y run along `row`. Dimensions that b shares with the batch are matched, and its others,
 * which may include `col`, are more right-hand sides. */
wf_value *wf_triangular_solve(wf_graph *g, wf_value *lower, wf_value *b, const char *row,
                              const char *col, bool transposed);
/* The same for x y = b, and log det x, where x is positive definite. */
wf_value *wf_solve_definite(wf_graph *g, wf_value *x, wf_value *b, const char *row,
                            const char *col);
wf_value *wf_log_determinant(wf_graph *g, wf_value *x, const char *row, const char *col);

/* The identity matrix, in the graph's real type. */
wf_value *wf_eye(wf_graph *g, wf_dim row, const char *col);
/* The diagonal, along `row`. */
wf_value *wf_diagonal(wf_graph *g, wf_value *x, const char *row, const char *col);
/* The matrix that has `x`, which runs along `row`, as its diagonal. */
wf_value *wf_diagonal_matrix(wf_graph *g, wf_value *x, const char *row, const char *col);
/* Zeros above the diagonal. */
wf_value *wf_lower_triangle(wf_graph *g, wf_value *x, const char *row, const char *col);
/* Swaps the two names. */
wf_value *wf_transpose(wf_graph *g, wf_value *x, const char *row, const char *col);

#endif
