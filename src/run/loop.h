/* The loop of a run that advances in steps. Steps run in a driver on every device, or start drivers
 * of their own; evaluations, checkpoints, changes of settings and what a wf_control asks are served
 * between them. */
#ifndef WF_RUN_LOOP_H
#define WF_RUN_LOOP_H

#include "src/engine/engine.h"
#include "src/run/run.h"
#include "src/run/stopping.h"

typedef enum {
    WF_STEP_DONE,
    WF_STEP_REFUSED, /* on every device alike, and with no variable changed */
    WF_STEP_FAILED,  /* on some device, so the variables may be between two states */
} wf_step_result;

typedef struct {
    wf_engine *engine;  /* its variables are the run's state */
    int64_t eval_every; /* 0 for the last step only, as is the next */
    int64_t checkpoint_every;
    wf_keep_policy keep;
    wf_stopping_rule stopping; /* counts only the evaluations at multiples of eval_every */
    double time_limit;         /* seconds of this stretch, pauses aside; 0 for none */
    void *context;
    /* Called on every device. Steps count from 1. Sets `err` unless it is done. */
    wf_step_result (*step)(void *context, wf_device *device, int64_t step, wf_error *err);
    /* Called while no driver runs, after run->step: at the intervals, and at the last step. The
     * second comes just before the checkpoint. Either may be NULL, or stop with WF_INTERRUPTED. */
    bool (*evaluate)(void *context, double *loss, wf_error *err);
    bool (*summarize)(void *context, wf_error *err);
    /* Called between steps when run->settings have changed. It may change the intervals. */
    bool (*adjust)(void *context, const wf_config *before, wf_error *err);

    /* For a run whose steps are more than one engine's, these two replace `step` and the engine's
     * variables. Every rank calls the first while no driver runs, and run->step moves on if all
     * succeed. Whatever has become of a later step, the second sends the state after run->step. */
    bool (*take)(void *context, int64_t step, wf_error *err);
    wf_stream state;
    /* Optional, with those: whether run->step is evaluated and checkpointed whatever the intervals
     * are, as the end of an epoch is. */
    bool (*is_milestone)(const void *context);
} wf_stepper;

/* Sets the intervals, the policy of keeping and the time limit from the settings of those names. */
void wf_stepper_read_intervals(wf_stepper *stepper, const wf_config *config);

/* Gives the engine's variables the values of the run's checkpoint, but for those whose names begin
 * with `fresh`, which may be NULL. */
bool wf_run_restore(const wf_run *run, const wf_stepper *stepper, const char *fresh, wf_error *err);
/* Advances a run that has begun to its last step, or to one that the stopping rule or the time
 * limit makes the last. If it is interrupted or a step is refused, the state is checkpointed, and
 * the error says what is kept. */
bool wf_run_loop(wf_run *run, const wf_stepper *stepper, wf_error *err);

/* For a driver: the team agrees on whether the user has asked to stop. */
bool wf_device_poll_interrupt(wf_device *device, bool *requested, wf_error *err);

#endif
