/* One step of K-FAC in the making, for step.c, momentum.c and curvature.c.
 *
 * A vector is an array with a value for each weight of the objective. It lives as long as the
 * graph, and is NULL if there is no memory for it. Scalars are float64. */
#ifndef WF_OPTIM_KFAC_DESCENT_H
#define WF_OPTIM_KFAC_DESCENT_H

#include "src/optim/kfac/kfac.h"

typedef wf_value *const *wf_vector;

typedef struct {
    const wf_stepping *s;
    wf_graph *g;
    const wf_objective *objective;
    const wf_kfac_model *model;
    wf_vector gradient;
    wf_value *damping;
    wf_block_values *averages; /* of each block, with what this step adds */
    wf_block_values *inverses;
} wf_descent;

/* Where momentum goes. */
typedef struct {
    wf_vector change;
    wf_value *prediction; /* of the change in the loss; made only if it is asked for */
} wf_move;

wf_value **wf_vector_new(const wf_descent *d);
/* x u + y v. A NULL factor is 1, and a NULL `v` is 0. */
wf_vector wf_vector_mix(const wf_descent *d, wf_value *x, wf_vector u, wf_value *y, wf_vector v);
/* Over all the weights, however they are split. */
wf_value *wf_vector_dot(const wf_descent *d, wf_vector u, wf_vector v);
/* As wf_update_hold. */
wf_vector wf_vector_hold(const wf_descent *d, const char *name, wf_vector v);

/* Adds this step's batches to the averages, after they have shrunk by `decay`. */
void wf_descent_measure(wf_descent *d, double decay);
void wf_descent_invert(wf_descent *d);
/* F^-1 v, which is checked to be finite. */
wf_vector wf_descent_solve(const wf_descent *d, wf_vector v);
/* F v, with the latest averages and damping. */
wf_vector wf_descent_multiply(const wf_descent *d, wf_vector v);

/* By the setting kfac_momentum_type. */
wf_move wf_descent_move(const wf_descent *d, bool predicts);

/* The remarks of update.h: a metric, and a scalar without which the step is not done. */
void wf_descent_log(const wf_descent *d, const char *name, wf_value *value);
void wf_descent_require(const wf_descent *d, const char *what, wf_value *value);

#endif
