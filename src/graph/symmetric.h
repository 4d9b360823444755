/* Symmetric matrices, and sums of outer products. These follow the rules of build.h and linalg.h.
 * A packed matrix is its lower triangle, row after row, along one dimension of n (n + 1) / 2. */
#ifndef WF_GRAPH_SYMMETRIC_H
#define WF_GRAPH_SYMMETRIC_H

#include "src/graph/graph.h"

/* X'X, packed along `pairs`, at half the arithmetic of a product. The columns of X are `feature`,
 * and its rows all other dimensions but those of `batch`. Ragged rows give a matrix for each
 * expert, and have no other batch. The result is [batch..., pairs]. */
wf_value *wf_gram(wf_graph *g, wf_value *x, const wf_names *batch, const char *feature,
                  const char *pairs);
wf_value *wf_pack_symmetric(wf_graph *g, wf_value *x, const char *row, const char *col,
                            const char *pairs);
wf_value *wf_unpack_symmetric(wf_graph *g, wf_value *packed, const char *pairs, wf_dim row,
                              const char *col);

/* These two work in float64, and read the lower triangle. A matrix that is not finite
 * gives NaN. */

/* The inverse of x + ridge I, where x is positive semi-definite and `ridge` is over the batch. If
 * rounding has left x so far from that as to spoil a Cholesky factor, its negative eigenvalues
 * count as 0. */
wf_value *wf_ridge_inverse(wf_graph *g, wf_value *x, wf_value *ridge, const char *row,
                           const char *col);

typedef struct {
    wf_value *values;  /* along `col`, rising */
    wf_value *vectors; /* orthonormal columns, of either sign */
} wf_eigensystem;

wf_eigensystem wf_eigen(wf_graph *g, wf_value *x, const char *row, const char *col);

#endif
