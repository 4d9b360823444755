/* The chains of a run on its devices. Teams advance them by a block of steps without waiting for
 * each other. A chain's draws depend on the seed and its number, and so not on the blocks, or on
 * the team or the rank that runs it.
 *
 * A chain stays with its team, whose devices keep their parts of its state. Only rank 0 has the
 * history: it gets the draws after each block, and the states when it asks for them. All ranks call
 * these functions together, within a scope. */
#ifndef WF_PROB_SAMPLER_H
#define WF_PROB_SAMPLER_H

#include "src/engine/ranks.h"
#include "src/prob/history.h"
#include "src/prob/posterior.h"
#include "src/run/run.h"

enum { WF_LONGEST_BLOCK = 512 };

/* A device. It is {0} if another rank has it. */
typedef struct {
    wf_share *share;
    wf_chain *chain;
    /* [chain of its team, 2] parts. Steps read one and write the other, so that a failure midway
     * loses nothing older. Neighbours that hold the same elements have the same array. */
    double *parts;
    bool writes_parts;
} wf_worker;

/* Start from {run}. */
typedef struct {
    wf_run *run;
    wf_infer_options options;
    wf_target target;
    wf_state_size state_size;
    wf_posterior posterior;
    wf_history history; /* empty, except on rank 0 */
    wf_worker *workers; /* [team, device] */
    int current;        /* which of a chain's two parts is read */
    double *wanted;     /* where to start: [element], with NaN for anywhere */
    bool *started;      /* [chain] */

    /* Of the latest block. */
    int64_t block;     /* its steps */
    double *figures;   /* [chain, WF_LONGEST_BLOCK, WF_SAMPLER_FIGURES] */
    double **outboxes; /* [chain, value] of draws, on the other ranks that run the chain */
    wf_arena memory;
} wf_sampler;

/* Starts the chains, or restores them. End with wf_sampler_close, whatever the outcome. */
bool wf_sampler_open(wf_sampler *s, wf_error *err);
void wf_sampler_close(wf_sampler *s);

/* Takes that many steps after the run's, and leaves their figures and draws on rank 0. They count
 * only once they are committed. */
bool wf_sampler_advance(wf_sampler *s, int64_t steps, wf_error *err);
void wf_sampler_commit(wf_sampler *s);

/* For drivers: takes up a chain of the device's team. */
bool wf_sampler_take_up(const wf_sampler *s, const wf_device *device, int64_t chain, wf_error *err);

/* In handover.c. */
bool wf_sampler_collect_block(const wf_sampler *s, wf_error *err);
/* Brings the history's states up to the run's step. */
bool wf_sampler_collect_states(const wf_sampler *s, wf_error *err);

/* Places */

static inline bool wf_sampler_records(const wf_sampler *s)
{
    return wf_ranks_index(s->run->ranks) == 0;
}

static inline wf_worker *wf_sampler_worker(const wf_sampler *s, const wf_device *device)
{
    return &s->workers[wf_device_team(device) * s->posterior.team_size + wf_device_index(device)];
}

static inline int64_t wf_sampler_draws_at(const wf_sampler *s, int64_t step)
{
    return wf_max_i64(step - s->options.warmup, 0);
}

/* Whether a state has the vectors of warm-up. */
static inline bool wf_sampler_warming(const wf_sampler *s)
{
    return wf_sampler_draws_at(s, s->run->step) == 0;
}

static inline double *wf_sampler_figures_of(const wf_sampler *s, int64_t chain, int64_t turn)
{
    return s->figures + (chain * WF_LONGEST_BLOCK + turn) * WF_SAMPLER_FIGURES;
}

/* Where this rank puts the block's draws of a value, one after another. */
double *wf_sampler_draws_of(const wf_sampler *s, int64_t chain, int value);
/* The numbers of the worker's part of a chain of its team. */
double *wf_sampler_part(const wf_sampler *s, const wf_worker *w, int64_t chain, bool written);

#endif
