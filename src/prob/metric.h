/* The inverse metric of a Hamiltonian sampler, which stands for the posterior's covariance:
 *
 *     diag(scale) (I + the sum of (stretch[k] - 1) direction[k] direction[k]') diag(scale)
 *
 * The directions are orthonormal. With none it is diagonal, and with all it is dense. */
#ifndef WF_PROB_METRIC_H
#define WF_PROB_METRIC_H

#include "src/base/memory.h"
#include "src/prob/density.h"

typedef enum {
    WF_METRIC_AUTO,     /* the directions that save more gradients than they cost */
    WF_METRIC_DIAGONAL, /* none */
    WF_METRIC_LOW_RANK, /* those that stretch or shrink the variance twofold */
    WF_METRIC_DENSE,    /* as many as the draws can tell */
} wf_metric_kind;

enum { WF_METRIC_MAX_RANK = 1024 };

/* The arrays are borrowed, and vectors have the device's elements. */
typedef struct {
    int64_t rank;
    double *scale;
    double *directions; /* [rank, element] */
    double *stretches;  /* [rank] */
} wf_metric;

/* Sets `to` to the inverse metric times `x`. */
bool wf_metric_apply(const wf_metric *metric, const wf_density *density, const double *x,
                     double *to, wf_error *err);
/* Turns standard normal noise into momentum, whose covariance is the metric. */
bool wf_metric_shape(const wf_metric *metric, const wf_density *density, double *noise,
                     wf_error *err);

/* Learning one */

typedef struct {
    int64_t draws; /* to learn from */
    int64_t rank;
} wf_metric_room;

/* The most that a metric of the kind can use, for a whole vector of this size. */
wf_metric_room wf_metric_room_for(wf_metric_kind kind, int64_t size, int64_t warmup);

typedef struct wf_metric_learner wf_metric_learner;

/* Borrows the density. It lives until the arena is cleared. */
wf_metric_learner *wf_metric_learner_new(const wf_density *density, wf_metric_kind kind,
                                         wf_metric_room room, wf_arena *memory, wf_error *err);

/* Recent draws, in a ring of room.draws places that each hold a position and its gradient. */
typedef struct {
    const double *ring;
    int64_t first;
    int64_t count;
} wf_metric_window;

/* Replaces the metric by the one that brings the draws and their gradients nearest to those of a
 * standard normal. If that has no directions, only the rank is set; if the draws cannot tell,
 * nothing is. */
bool wf_metric_learn(wf_metric_learner *learner, const wf_metric_window *window, wf_metric *metric,
                     wf_error *err);

#endif
