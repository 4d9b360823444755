/* Constraining transforms: a sampler moves over all the reals, and these map them to a support. */
#ifndef WF_PROB_TRANSFORM_H
#define WF_PROB_TRANSFORM_H

#include "src/graph/graph.h"

typedef struct {
    wf_value *value;
    wf_value *log_jacobian; /* terms, to be summed; NULL if the transform is the identity */
} wf_constrained;

/* Maps `u` to between finite bounds, either of which may be NULL. Gradients flow through them. */
wf_constrained wf_constrain(wf_graph *g, wf_value *u, wf_value *low, wf_value *high);
/* The same for bounds of which any elements may be infinite. */
wf_constrained wf_constrain_each(wf_graph *g, wf_value *u, wf_value *low, wf_value *high);
/* Maps `u` to values that rise along a dimension, between bounds that do not have it. */
wf_constrained wf_constrain_ordered(wf_graph *g, wf_value *u, wf_dim dim, wf_value *low,
                                    wf_value *high);
/* Maps dim.size - 1 values along `free_dim` to shares along `dim` that sum to 1. */
wf_constrained wf_constrain_simplex(wf_graph *g, wf_value *u, const char *free_dim, wf_dim dim);
/* Maps K (K - 1) / 2 values along `free_dim`, row by row, to the Cholesky factor of a correlation
 * matrix over `dims`, which are its rows and its columns. */
wf_constrained wf_constrain_correlation(wf_graph *g, wf_value *u, const char *free_dim,
                                        const wf_dim *dims);
/* The same from a matrix, of which only the part below the diagonal counts. */
wf_constrained wf_correlation_factor(wf_graph *g, wf_value *u, const wf_dim *dims);

/* 0, 1, 2, ... as reals. */
wf_value *wf_real_range(wf_graph *g, wf_dim dim);
/* 0 or 1 for each element of a matrix over `dims`. */
wf_value *wf_on_diagonal(wf_graph *g, const wf_dim *dims);
wf_value *wf_below_diagonal(wf_graph *g, const wf_dim *dims);

#endif
