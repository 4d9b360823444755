/* Climbing a density by L-BFGS, with a line search that meets Wolfe's conditions. */
#ifndef WF_PROB_LBFGS_H
#define WF_PROB_LBFGS_H

#include "src/prob/density.h"

enum {
    WF_LBFGS_PAIRS = 20,
    WF_LBFGS_VECTORS = 2 * WF_LBFGS_PAIRS + 1,
    WF_LBFGS_SCRATCH = 3, /* vectors */
};

/* What lasts from step to step. Start from zeros. */
typedef struct {
    double pairs; /* of a move and the fall in the gradient, since it last forgot them */
    double curvatures[WF_LBFGS_PAIRS];
} wf_lbfgs_scalars;

typedef struct {
    const wf_density *density;
    wf_lbfgs_scalars *scalars;
    double *vectors;
    double *scratch;
} wf_lbfgs;

typedef struct {
    bool moved;     /* false if no point along the way was higher */
    double promise; /* the rise in log density that its quadratic model foresaw */
    double length;  /* of the step, as a multiple of that model's */
    int gradients;
} wf_lbfgs_step;

/* Moves the point, whose density and gradient are finite, uphill. If it cannot, it forgets its
 * pairs, so that the next call follows the gradient. */
bool wf_lbfgs_climb(const wf_lbfgs *l, wf_point *point, wf_lbfgs_step *step, wf_error *err);

#endif
