#include "src/run/loop.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/run/changes.h"
#include "src/run/checkpoint.h"
#include "src/run/control.h"

typedef struct {
    wf_run *run;
    const wf_stepper *stepper;
    int64_t from; /* the driver takes the steps after this one, up to `until` */
    int64_t until;
    int64_t saved; /* the step of the latest checkpoint, or 0 */
    wf_error halt; /* why the run stops early, if its state is still whole */
} loop;

bool wf_device_poll_interrupt(wf_device *device, bool *requested, wf_error *err)
{
    double votes = wf_interrupt_requested();
    const bool met = wf_device_sum(device, &votes, 1, err);
    *requested = votes > 0;
    return met;
}

/* What the devices have agreed to do before a step. */
typedef enum { GO_ON, SERVE, STOP } verdict;

/* Every driver takes a step, so that requests cannot starve the run. */
static bool confer(const loop *l, wf_device *device, int64_t step, verdict *agreed, wf_error *err)
{
    double votes[] = {wf_interrupt_requested(),
                      step > l->from + 1 && wf_control_is_wanted(l->run->control)};
    const bool met = wf_device_sum(device, votes, WF_COUNT(votes), err);
    *agreed = votes[0] > 0 ? STOP : votes[1] > 0 ? SERVE : GO_ON;
    return met;
}

static bool drive(wf_device *device, void *context, wf_error *err)
{
    loop *l = context;
    const bool leads = wf_device_index(device) == 0;
    wf_error why = {WF_INTERRUPTED, "interrupted"};
    for (int64_t step = l->from + 1; step <= l->until; step++) {
        verdict agreed;
        if (!confer(l, device, step, &agreed, err))
            return false;
        if (agreed == SERVE)
            break;
        const wf_step_result result =
            agreed == STOP ? WF_STEP_REFUSED
                           : l->stepper->step(l->stepper->context, device, step, &why);
        if (result == WF_STEP_FAILED) {
            *err = why;
            return false;
        }
        if (result == WF_STEP_REFUSED) {
            if (leads)
                l->halt = why;
            break;
        }
        if (leads)
            l->run->step = step;
    }
    return true;
}

/* The first step after `step` at which something that recurs is due. */
static int64_t next_due(const loop *l, int64_t step, int64_t every)
{
    const int64_t last = l->run->recipe->steps;
    return every == 0 ? last : wf_min_i64((step / every + 1) * every, last);
}

static int64_t next_checkpoint(const loop *l, int64_t step)
{
    return wf_min_i64(next_due(l, step, l->stepper->checkpoint_every),
                      next_due(l, step, l->stepper->keep.every));
}

static bool save(loop *l, wf_error *err)
{
    const wf_checkpoint state =
        wf_checkpoint_of(l->stepper->engine, l->run->step, l->stepper->keep);
    if (l->saved != state.step && !wf_checkpoint_record(l->run->recorder, &state, err)) {
        wf_error_prefix(err, "cannot checkpoint step %" PRId64, l->run->step);
        return false;
    }
    l->saved = l->run->step;
    return true;
}

/* Does what is due after the step that the run has reached. */
static bool settle(loop *l, wf_error *err)
{
    const wf_stepper *stepper = l->stepper;
    const int64_t step = l->run->step;
    if (next_due(l, step - 1, stepper->eval_every) == step &&
        !stepper->evaluate(stepper->context, &l->halt))
        return false;
    return next_checkpoint(l, step - 1) != step ||
           (stepper->summarize(stepper->context, &l->halt) && save(l, err));
}

/* Makes the changes for the next step, whether they were just asked for or come from the recipe. */
static bool make_changes(const loop *l, wf_error *err)
{
    const wf_run *run = l->run;
    if (wf_changes_next(run->changes, run->step) != run->step + 1)
        return true;
    wf_config *before = wf_config_copy(run->settings, err);
    const bool ok = before && wf_changes_apply(run->changes, run->step + 1, run->settings, err) &&
                    l->stepper->adjust(l->stepper->context, before, err);
    wf_config_free(before);
    return ok;
}

/* Goes on to the next step at which something is due or asked for. */
static bool advance(loop *l, wf_error *err)
{
    const wf_stepper *stepper = l->stepper;
    l->from = l->run->step;
    const wf_checkpoint state = wf_checkpoint_of(stepper->engine, l->from, stepper->keep);
    wf_control_serve(l->run->control, &state);
    if (!make_changes(l, &l->halt))
        return false;
    l->until = wf_min_i64(next_due(l, l->from, stepper->eval_every), next_checkpoint(l, l->from));
    l->until = wf_min_i64(l->until, wf_changes_next(l->run->changes, l->from + 1) - 1);
    l->until = wf_min_i64(l->until, wf_run_last_step(l->run));
    const bool driven = wf_engine_run(stepper->engine, drive, l, err);
    if (!driven && err->status == WF_INTERRUPTED) /* An abandoned step has changed nothing. */
        l->halt = *err;
    return driven && l->halt.status == WF_OK;
}

static void keep_state(loop *l, wf_error *err)
{
    wf_error unsaved;
    *err = l->halt;
    if (!save(l, &unsaved))
        wf_error_append(err, " (%s)", unsaved.message);
}

bool wf_run_loop(wf_run *run, const wf_stepper *stepper, wf_error *err)
{
    loop l = {.run = run, .stepper = stepper, .saved = run->step};
    /* An interruption may have cut short what was due at the checkpoint's own step. */
    bool ok = run->step == 0 || settle(&l, err);
    while (ok && run->step < wf_run_last_step(run))
        ok = advance(&l, err) && settle(&l, err);
    if (ok)
        return save(&l, err);
    if (l.halt.status != WF_OK)
        keep_state(&l, err);
    if (l.saved > 0)
        wf_error_append(err, "; the state after step %" PRId64 " is kept", l.saved);
    return false;
}
