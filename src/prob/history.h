/* What an inference run has computed so far: its chains' states and their draws. Its checkpoints
 * hold the tensors "state/vectors" and "state/scalars", and either "state/warmup" or, once the
 * draws have begun, "value/NAME" and "sampler/NAME". */
#ifndef WF_PROB_HISTORY_H
#define WF_PROB_HISTORY_H

#include "src/prob/chain.h"
#include "src/prob/draws.h"
#include "src/prob/target.h"
#include "src/run/stream.h"

#define WF_STATE_SCALARS "state/scalars"

typedef struct {
    wf_tensor *vectors; /* [chain, vector, element] */
    wf_tensor *warmup;  /* the same */
    wf_tensor *scalars; /* [chain, scalar] */
} wf_states;

/* Start from {0}. */
typedef struct {
    const wf_target *target;
    int64_t chains;
    int64_t room; /* for this many draws of each chain */
    int64_t draws;
    wf_states states;  /* as they were when last collected from the devices */
    wf_bundle columns; /* [chain, draw, ...]: the target's values, then the sampler's figures */
} wf_history;

/* It has only states at first. End with wf_history_close, whatever the outcome. */
bool wf_history_open(wf_history *history, const wf_target *target, const wf_infer_options *options,
                     wf_error *err);
bool wf_history_add_columns(wf_history *history, wf_error *err);
void wf_history_close(wf_history *history);
/* Takes the state and, if it has columns, that many draws from a checkpoint, which it does not
 * trust. */
bool wf_history_restore(wf_history *history, wf_stream checkpoint, int64_t draws, wf_error *err);
/* The tensors of a checkpoint. It borrows the history. */
wf_stream wf_history_stream(const wf_history *history);

wf_chain_state wf_history_state(const wf_history *history, int64_t chain);
/* Where one draw of a value, or of a figure, belongs. */
double *wf_history_value(const wf_history *history, int value, int64_t chain, int64_t draw);
double *wf_history_figure(const wf_history *history, int figure, int64_t chain, int64_t draw);

/* Fills empty `draws` from the tensors of a checkpoint or the full columns of a history. Fails if
 * there are none. */
bool wf_draws_read(const wf_bundle *tensors, wf_draws *draws, wf_error *err);
/* How the run's approximation went, if it has one, from its chains' scalars, which may be NULL. */
bool wf_fit_read(const wf_infer_options *options, const wf_tensor *scalars, wf_fit_report *fit,
                 wf_error *err);

#endif
