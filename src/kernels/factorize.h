/* Factorizations of a symmetric matrix, on top of a set's float64 kernels. Matrices are dense and
 * row-major. Like kernels, they allocate nothing, and equal arguments give equal bits. */
#ifndef WF_KERNELS_FACTORIZE_H
#define WF_KERNELS_FACTORIZE_H

#include <stdbool.h>

#include "src/kernels/kernels.h"

typedef struct {
    const wf_kernels *kernels;
    int64_t n;
    double *scratch; /* aligned, of wf_factorize_scratch bytes */
    /* Optional. Asked now and then; if it says so, the work is given up. */
    bool (*stops)(const void *context);
    const void *context;
} wf_factorizing;

int64_t wf_factorize_scratch(const wf_kernels *kernels, int64_t n);

/* Replaces the lower triangle of `a` by that of its inverse, by way of its Cholesky factor. False,
 * with `a` spoiled, unless each squared pivot is above `least`. */
bool wf_invert_definite(const wf_factorizing *f, double *a, double least);

/* Replaces `a` by its eigenvectors, as rows. The values rise.
 * False if the iteration does not end. */
bool wf_diagonalize(const wf_factorizing *f, double *a, double *values);

/* Replaces those vectors by the lower triangle of the matrix that has them, with these values. */
void wf_undiagonalize(const wf_factorizing *f, double *a, const double *values);

static inline bool wf_factorizing_stops(const wf_factorizing *f)
{
    return f->stops && f->stops(f->context);
}

#endif
