/* One Markov chain: its start, its warm-up and its draws.
 *
 * Warm-up follows nutpie. The step size is tuned by dual averaging, and the metric is
 * sqrt(var(u) / var(gradient)) over a recent window of draws, which is exact for independent normal
 * variables after a few of them. */
#ifndef WF_PROB_CHAIN_H
#define WF_PROB_CHAIN_H

#include "src/prob/nuts.h"

typedef struct {
    int64_t warmup;
    double target_accept;
    int max_depth;
} wf_chain_settings;

enum { WF_CHAIN_VECTORS = 10, WF_CHAIN_SCALARS = 9 };

/* All that a chain carries from step to step, whole, so that any team on any mesh can take it up:
 * [WF_CHAIN_VECTORS][size] and [WF_CHAIN_SCALARS]. The first vector is its position. */
typedef struct {
    double *vectors;
    double *scalars;
    int64_t size;
} wf_chain_state;

/* One device's part of whichever chain its team is running. */
typedef struct wf_chain wf_chain;

/* Borrows the density. */
wf_chain *wf_chain_new(const wf_density *density, const wf_chain_settings *settings, wf_error *err);
/* Accepts NULL. */
void wf_chain_free(wf_chain *chain);

enum { WF_START_TRIES = 100 };

/* Starts afresh at a random point with a finite density and gradient. If none is `found`, the
 * position is the last that it tried. */
bool wf_chain_start(wf_chain *chain, uint64_t seed, bool *found, wf_error *err);
bool wf_chain_load(wf_chain *chain, uint64_t seed, const wf_chain_state *state, wf_error *err);
/* The devices of a team together write each number once. */
void wf_chain_save(const wf_chain *chain, const wf_chain_state *state, bool first_device);

/* Takes the step of this number, from 1, and fills WF_SAMPLER_FIGURES figures. */
bool wf_chain_step(wf_chain *chain, int64_t step, double *figures, wf_error *err);
/* The device's elements. */
const double *wf_chain_position(const wf_chain *chain);

#endif
