/* Factoring the small square matrices that each device of a team holds whole. They are row-major,
 * and equal arguments give equal bits. LAPACK would take longer to load than most fits take. */
#ifndef WF_PROB_FACTOR_H
#define WF_PROB_FACTOR_H

#include "src/kernels/kernels.h"

/* Replaces a symmetric matrix, of which it reads the lower triangle, by the lower L with
 * L L' equal to it. False if it is not positive definite. */
bool wf_factor_cholesky(const wf_kernels *kernels, int64_t n, double *matrix);

/* Rotates the rows until they are orthogonal, so that each is a right singular vector times its
 * singular value, and sets `squares` to their squared lengths. Even the
 * least values keep their relative accuracy. False if they are not all positive and finite, or
 * if the user has asked to stop. */
bool wf_factor_singular(const wf_kernels *kernels, int64_t n, double *matrix, double *squares);

#endif
