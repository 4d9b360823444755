/* The No-U-Turn sampler, in Stan's multinomial form. Every device of a team runs one over
 * its own elements, and all take the same decisions. */
#ifndef WF_PROB_NUTS_H
#define WF_PROB_NUTS_H

#include "src/prob/metric.h"

enum { WF_NUTS_MAX_DEPTH = 20 };

typedef struct wf_nuts wf_nuts;

typedef struct {
    wf_key key; /* the chain's, at the step */
    double step_size;
    const wf_metric *metric;
    int max_depth; /* no more than the sampler's */
} wf_nuts_move;

typedef struct {
    double energy;     /* at the chosen point */
    double accept;     /* the mean over all leapfrog steps of min(1, e^-change in energy) */
    double steadiness; /* the same for a measure that also falls when the energy drops */
    int depth;
    int leapfrogs;
    bool divergent;
    bool moved;
} wf_transition;

/* Borrows the density, and lives until the arena is cleared. Nothing below allocates. */
wf_nuts *wf_nuts_new(const wf_density *density, int max_depth, wf_arena *memory, wf_error *err);

/* Moves `point` to the chain's next draw. */
bool wf_nuts_transition(wf_nuts *nuts, const wf_nuts_move *move, wf_point *point,
                        wf_transition *transition, wf_error *err);
/* Doubles or halves the move's step size until one step from `point` is accepted about 4 times in
 * 5. Fails if no size does, as for an improper posterior. */
bool wf_nuts_find_step_size(wf_nuts *nuts, wf_nuts_move *move, const wf_point *point,
                            wf_error *err);

#endif
