/* A checkpoint is all the variables of an engine, whole, so that any mesh can take them up. */
#ifndef WF_RUN_CHECKPOINT_H
#define WF_RUN_CHECKPOINT_H

#include "src/engine/engine.h"
#include "src/run/recorder.h"

/* Begins the name of a variable that means nothing between steps, and is in no checkpoint. */
#define WF_SCRATCH_PREFIX "scratch/"

/* Valid while no driver runs. All the engine's ranks send it together, and only the first gets the
 * values: see wf_relay_state. */
wf_checkpoint wf_checkpoint_of(const wf_engine *engine, int64_t step, wf_keep_policy keep);
/* Refuses a state that is not finite, which would push out a good one and could not be resumed. */
bool wf_checkpoint_check(const wf_engine *engine, wf_error *err);
/* Sets every variable that the engine's programs use. One that `saved` lacks is an error. */
bool wf_checkpoint_restore(wf_engine *engine, wf_stream saved, wf_error *err);
/* The same, but variables whose names begin with `prefix`, unless it is NULL, stay as they are. */
bool wf_checkpoint_restore_except(wf_engine *engine, wf_stream saved, const char *prefix,
                                  wf_error *err);

#endif
