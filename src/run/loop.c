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
    int64_t last; /* the step after which the run ends */
    double began; /* on the clock, moved on by each pause */
    wf_standing standing;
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

/* A rerun is told where the run ended, as neither the clock nor rounding may move that. */
static bool chooses_its_end(const loop *l)
{
    return l->run->until == 0;
}

static bool is_out_of_time(const loop *l)
{
    const double limit = l->stepper->time_limit;
    return limit > 0 && chooses_its_end(l) && wf_seconds() - l->began >= limit;
}

/* What the devices have agreed to do before a step. */
typedef enum { GO_ON, SERVE, STOP } verdict;

/* Every driver takes a step, so that requests cannot starve the run. */
static bool confer(const loop *l, wf_device *device, int64_t step, verdict *agreed, wf_error *err)
{
    const bool is_called = wf_control_is_wanted(l->run->control) || is_out_of_time(l);
    double votes[] = {wf_interrupt_requested(), step > l->from + 1 && is_called};
    const bool met = wf_device_sum(device, votes, WF_COUNT(votes), err);
    *agreed = votes[0] > 0 ? STOP : votes[1] > 0 ? SERVE : GO_ON;
    return met;
}

static bool drive(wf_device *device, void *context, wf_error *err)
{
    loop *l = context;
    const bool leads = wf_device_leads(device);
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
    return every == 0 ? l->last : wf_min_i64((step / every + 1) * every, l->last);
}

static int64_t next_checkpoint(const loop *l, int64_t step)
{
    return wf_min_i64(next_due(l, step, l->stepper->checkpoint_every),
                      next_due(l, step, l->stepper->keep.every));
}

static wf_checkpoint state_of(const loop *l)
{
    const wf_stepper *stepper = l->stepper;
    return stepper->take ? (wf_checkpoint){l->run->step, stepper->state, stepper->keep}
                         : wf_checkpoint_of(stepper->engine, l->run->step, stepper->keep);
}

static bool save(loop *l, wf_error *err)
{
    const wf_checkpoint state = state_of(l);
    if (l->saved == state.step)
        return true;
    const bool is_sound = l->stepper->take || wf_checkpoint_check(l->stepper->engine, err);
    if (!is_sound || !wf_run_save(l->run, &state, err)) {
        wf_error_prefix(err, "cannot checkpoint step %" PRId64, l->run->step);
        return false;
    }
    l->saved = l->run->step;
    return true;
}

/* Does work whose failure leaves the state whole. It may fail on one rank alone, and all must know
 * before they save that state together. */
static bool attempt(loop *l, bool (*work)(loop *l))
{
    wf_ranks_begin(l->run->ranks);
    return wf_ranks_agree(l->run->ranks, work(l), &l->halt);
}

static void stop_early(loop *l)
{
    l->last = l->run->step;
    wf_watcher_note(l->run->watcher, false,
                    "stopping early: eval/loss has not improved in %" PRId64 " evaluation%s; its "
                    "lowest was %.4f, at step %" PRId64 ". A fork can go on",
                    l->standing.stale, l->standing.stale == 1 ? "" : "s", l->standing.best,
                    l->standing.best_step);
}

/* Only regular evaluations count, so that where a run was broken off changes nothing. */
static bool evaluate(loop *l)
{
    const wf_stepper *stepper = l->stepper;
    const int64_t step = l->run->step;
    double loss = 0;
    if (!stepper->evaluate)
        return true;
    if (!stepper->evaluate(stepper->context, &loss, &l->halt))
        return false;
    if (stepper->stopping.patience == 0 || stepper->eval_every == 0 || step % stepper->eval_every)
        return true;
    wf_standing_add(&l->standing, &stepper->stopping, step, loss);
    if (wf_standing_is_spent(&l->standing, &stepper->stopping) && chooses_its_end(l) &&
        step < l->last)
        stop_early(l);
    return true;
}

static bool summarize(loop *l)
{
    return l->stepper->summarize(l->stepper->context, &l->halt);
}

/* Does what is due after the step that the run has reached. */
static bool settle(loop *l, wf_error *err)
{
    const wf_stepper *stepper = l->stepper;
    const int64_t step = l->run->step;
    const bool is_milestone = stepper->is_milestone && stepper->is_milestone(stepper->context);
    const bool evaluates = is_milestone || next_due(l, step - 1, stepper->eval_every) == step;
    const bool saves = is_milestone || next_checkpoint(l, step - 1) == step;
    if (evaluates && !attempt(l, evaluate))
        return false;
    const bool is_best = stepper->keep.best && l->standing.best_step == step;
    if (saves && stepper->summarize && !attempt(l, summarize))
        return false;
    return (!saves && !is_best) || save(l, err);
}

/* A checkpoint holds the standing before its own step's evaluation, which a resume repeats. So the
 * engine learns of an evaluation only once a later step is done. */
static bool keep_standing(loop *l)
{
    if (l->stepper->stopping.patience > 0)
        return wf_standing_write(&l->standing, l->stepper->engine, &l->halt);
    l->standing = (wf_standing){0};
    return true;
}

/* A time limit makes the step that it falls in the last, with all that is due there. A rerun does
 * all that too wherever the run may have chosen to end. */
static bool watch_clock(loop *l, wf_error *err)
{
    const wf_run *run = l->run;
    bool is_late = is_out_of_time(l); /* by the clock of any rank */
    if (!wf_ranks_merge(run->ranks, &is_late, sizeof is_late, err))
        return false;
    const bool may_choose = l->stepper->time_limit > 0 || l->stepper->stopping.patience > 0;
    if (may_choose && run->step == run->until)
        l->last = run->step;
    if (!is_late || run->step == l->last)
        return true;
    l->last = run->step;
    wf_watcher_note(run->watcher, false,
                    "the time limit of %s is reached at step %" PRId64
                    "; a resume gets as long again",
                    wf_format_seconds(l->stepper->time_limit).text, run->step);
    return true;
}

/* Makes the changes for the next step, whether they were just asked for or come from the recipe. */
static bool make_changes(loop *l)
{
    const wf_run *run = l->run;
    wf_error *err = &l->halt;
    if (wf_changes_next(run->changes, run->step) != run->step + 1)
        return true;
    wf_config *before = wf_config_copy(run->settings, err);
    const bool ok = before && wf_changes_apply(run->changes, run->step + 1, run->settings, err) &&
                    l->stepper->adjust(l->stepper->context, before, err);
    wf_config_free(before);
    return ok;
}

/* Goes on to the next step at which something is due or asked for. */
static bool drive_steps(loop *l, wf_error *err)
{
    const wf_stepper *stepper = l->stepper;
    l->until = wf_min_i64(next_due(l, l->from, stepper->eval_every), next_checkpoint(l, l->from));
    l->until = wf_min_i64(l->until, wf_changes_next(l->run->changes, l->from + 1) - 1);
    l->until = wf_min_i64(l->until, wf_run_last_step(l->run));
    if (wf_engine_run(stepper->engine, drive, l, err))
        return true;
    /* An abandoned step has changed nothing. After any other failure the state may not be whole. */
    l->halt = err->status == WF_INTERRUPTED ? *err : (wf_error){0};
    return err->status == WF_INTERRUPTED;
}

static bool try_step(loop *l)
{
    if (wf_interrupt_requested())
        return wf_fail_as(&l->halt, WF_INTERRUPTED, "interrupted");
    return l->stepper->take(l->stepper->context, l->from + 1, &l->halt);
}

static bool take_step(loop *l)
{
    if (!attempt(l, try_step))
        return false;
    l->run->step++;
    return true;
}

static bool advance(loop *l, wf_error *err)
{
    l->from = l->run->step;
    const wf_checkpoint state = state_of(l);
    const double now = wf_seconds();
    if (!wf_run_serve(l->run, &state, err))
        return false;
    l->began += wf_seconds() - now;
    if (!attempt(l, make_changes))
        return false;
    if (l->stepper->take ? !take_step(l) : !drive_steps(l, err))
        return false;
    if (l->run->step > l->from && !attempt(l, keep_standing))
        return false;
    return l->halt.status == WF_OK && watch_clock(l, err);
}

static void keep_state(loop *l, wf_error *err)
{
    wf_error unsaved;
    *err = l->halt;
    if (!save(l, &unsaved))
        wf_error_append(err, " (%s)", unsaved.message);
}

void wf_stepper_read_intervals(wf_stepper *stepper, const wf_config *config)
{
    stepper->eval_every = wf_config_integer(config, "eval_every");
    stepper->checkpoint_every = wf_config_integer(config, "checkpoint_every");
    stepper->keep = (wf_keep_policy){
        .latest = wf_config_integer(config, "keep_latest"),
        .best = wf_config_boolean(config, "keep_best"),
        .every = wf_config_integer(config, "keep_every"),
    };
    stepper->time_limit = wf_config_real(config, "time_limit");
}

/* A fork is a new run, and counts its evaluations afresh. */
bool wf_run_restore(const wf_run *run, const wf_stepper *stepper, const char *fresh, wf_error *err)
{
    const bool has_standing =
        stepper->stopping.patience > 0 && run->step != wf_recipe_step(run->recipe, WF_FORK_STEP);
    return (!has_standing || wf_standing_write(&(wf_standing){0}, stepper->engine, err)) &&
           wf_checkpoint_restore_except(stepper->engine, run->checkpoint, fresh, err);
}

bool wf_run_loop(wf_run *run, const wf_stepper *stepper, wf_error *err)
{
    loop l = {
        .run = run,
        .stepper = stepper,
        .last = run->recipe->steps,
        .began = wf_seconds(),
        .standing = wf_standing_read(stepper->engine),
        .saved = run->step,
    };
    /* An interruption may have cut short what was due at the checkpoint's own step. */
    bool ok = run->step == 0 || settle(&l, err);
    while (ok && run->step < wf_min_i64(l.last, wf_run_last_step(run)))
        ok = advance(&l, err) && settle(&l, err);
    if (ok)
        return save(&l, err);
    if (l.halt.status != WF_OK)
        keep_state(&l, err);
    if (l.saved > 0)
        wf_error_append(err, "; the state after step %" PRId64 " is kept", l.saved);
    return false;
}
