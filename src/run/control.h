/* A run of any kind on a thread of its own, and the means to steer it. Whatever is asked of it is
 * done by that thread between two steps, so it sees a whole state and changes no bit of the run.
 * The foreground's interrupt ends a wait for the run, and never the run. */
#ifndef WF_RUN_CONTROL_H
#define WF_RUN_CONTROL_H

#include "src/run/run.h"

/* For the one thread that owns the control. */

/* Returns once the run has begun, or NULL if it was refused. The run is borrowed until
 * wf_control_finish. Its thread calls `ended` last of all, unless it was refused. */
wf_control *wf_control_start(wf_run *run, void (*ended)(void *context), void *context,
                             wf_error *err);
/* Stops the run if it has not ended, which leaves a checkpoint, and frees the control. The result
 * is that of wf_lead_run. */
bool wf_control_finish(wf_control *control, wf_error *err);

/* Asks the run to stop, and does not wait. Any thread may call this and wf_control_wait. */
void wf_control_stop(wf_control *control);

bool wf_control_has_ended(wf_control *control);
/* Accepts NULL. */
bool wf_control_is_paused(const wf_control *control);
/* Waits no longer than that for the run to end, and tells whether it has. */
bool wf_control_wait(wf_control *control, double seconds);

/* These fail if the run ends first, or the foreground is interrupted. */

bool wf_control_pause(wf_control *control, bool paused, wf_error *err);
/* Adds the tensors that a checkpoint would hold now to an empty bundle. */
bool wf_control_copy_state(wf_control *control, wf_bundle *state, int64_t *step, wf_error *err);
/* wf_run_change. */
json_t *wf_control_change(wf_control *control, const json_t *asked, wf_error *err);

/* For the run itself. All accept NULL. */

void wf_control_begin(wf_control *control);
/* Whether something waits to be served. Drivers may ask. */
bool wf_control_is_wanted(const wf_control *control);
/* For wf_run_serve: serves it. If the run is paused, it first waits a moment for something to come.
 */
void wf_control_serve(wf_control *control, const wf_checkpoint *state);

#endif
