#include "src/run/control.h"

#include <stdlib.h>
#include <time.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/run/crew.h"

/* A signal cannot wake a thread that waits on a condition, so it looks at its flag this often. */
#define GLANCE_SECONDS 0.02
#define PAUSE_SECONDS 0.2

typedef bool errand_work(wf_control *control, const wf_checkpoint *state, void *context,
                         wf_error *err);

/* What the owner asks of the run's thread. It lives on the owner's stack. */
typedef struct {
    errand_work *work;
    void *context;
    wf_error *err;
    bool done;
    bool succeeded;
} errand;

struct wf_control {
    wf_run *run;
    void (*ended)(void *context);
    void *context;
    pthread_t thread;
    bool succeeded; /* this and the next are read once the thread is joined */
    wf_error failure;

    atomic_bool stopping; /* the interrupt flag of the run's threads */
    atomic_bool paused;
    _Atomic(errand *) waiting; /* not yet taken up; written under the lock */

    pthread_mutex_t lock; /* guards the rest, and an errand's `done` */
    pthread_cond_t news;
    bool begun;
    bool over;
};

static void tell(wf_control *control, bool *fact)
{
    pthread_mutex_lock(&control->lock);
    *fact = true;
    pthread_cond_broadcast(&control->news);
    pthread_mutex_unlock(&control->lock);
}

/* The caller holds the lock. */
static void await_news(wf_control *control, double seconds)
{
    const double due = wf_seconds() + seconds;
    struct timespec time = {.tv_sec = (time_t)due};
    time.tv_nsec = (long)((due - (double)time.tv_sec) * 1e9);
    pthread_cond_timedwait(&control->news, &control->lock, &time);
}

/* The run's side */

static void *compute(void *argument)
{
    wf_control *control = argument;
    control->succeeded = wf_lead_run(control->run, &control->failure);
    tell(control, &control->over);
    if (control->run->begun)
        control->ended(control->context);
    return NULL;
}

void wf_control_begin(wf_control *control)
{
    if (control)
        tell(control, &control->begun);
}

bool wf_control_is_wanted(const wf_control *control)
{
    return control && control->waiting;
}

/* The caller holds the lock. */
static void do_errand(wf_control *control, const wf_checkpoint *state)
{
    errand *task = atomic_exchange(&control->waiting, NULL);
    pthread_mutex_unlock(&control->lock);
    task->succeeded = task->work(control, state, task->context, task->err);
    pthread_mutex_lock(&control->lock);
    task->done = true;
    pthread_cond_broadcast(&control->news);
}

void wf_control_serve(wf_control *control, const wf_checkpoint *state)
{
    if (!control)
        return;
    pthread_mutex_lock(&control->lock);
    if (!control->waiting && control->paused && !control->stopping)
        await_news(control, PAUSE_SECONDS);
    while (control->waiting)
        do_errand(control, state);
    pthread_mutex_unlock(&control->lock);
}

/* The owner's side */

static void destroy(wf_control *control)
{
    control->run->control = NULL;
    pthread_cond_destroy(&control->news);
    pthread_mutex_destroy(&control->lock);
    free(control);
}

/* False if the run was refused. An interrupt meanwhile is meant for the run. */
static bool await_beginning(wf_control *control)
{
    pthread_mutex_lock(&control->lock);
    while (!control->begun && !control->over) {
        control->stopping = wf_interrupt_requested();
        await_news(control, GLANCE_SECONDS);
    }
    const bool begun = control->begun;
    pthread_mutex_unlock(&control->lock);
    return begun;
}

wf_control *wf_control_start(wf_run *run, void (*ended)(void *context), void *context,
                             wf_error *err)
{
    wf_control *control = wf_alloc_array(1, sizeof *control, err);
    if (!control)
        return NULL;
    *control = (wf_control){.run = run, .ended = ended, .context = context};
    run->control = control;
    pthread_mutex_init(&control->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&control->news, &monotonic);
    pthread_condattr_destroy(&monotonic);

    const int failure = wf_thread_start(&control->thread, &control->stopping, compute, control);
    if (failure) {
        wf_error_set(err, WF_FAILED, "cannot start a thread for the run: %s", strerror(failure));
        destroy(control);
        return NULL;
    }
    if (await_beginning(control))
        return control;
    wf_control_finish(control, err);
    return NULL;
}

void wf_control_stop(wf_control *control)
{
    pthread_mutex_lock(&control->lock);
    control->stopping = true;
    pthread_cond_broadcast(&control->news);
    pthread_mutex_unlock(&control->lock);
}

bool wf_control_finish(wf_control *control, wf_error *err)
{
    wf_control_stop(control);
    pthread_join(control->thread, NULL);
    const bool succeeded = control->succeeded;
    if (!succeeded)
        *err = control->failure;
    destroy(control);
    return succeeded;
}

bool wf_control_wait(wf_control *control, double seconds)
{
    pthread_mutex_lock(&control->lock);
    if (!control->over && seconds > 0)
        await_news(control, seconds);
    const bool over = control->over;
    pthread_mutex_unlock(&control->lock);
    return over;
}

bool wf_control_has_ended(wf_control *control)
{
    return wf_control_wait(control, 0);
}

bool wf_control_is_paused(const wf_control *control)
{
    return control && control->paused;
}

/* An errand that has been taken up cannot be withdrawn. */
static bool ask(wf_control *control, errand_work *work, void *context, wf_error *err)
{
    errand task = {work, context, err};
    pthread_mutex_lock(&control->lock);
    control->waiting = &task;
    pthread_cond_broadcast(&control->news);
    while (!task.done && !control->over && !(control->waiting && wf_interrupt_requested()))
        await_news(control, GLANCE_SECONDS);
    control->waiting = NULL;
    const bool over = control->over;
    pthread_mutex_unlock(&control->lock);
    if (task.done)
        return task.succeeded;
    return over ? wf_fail(err, "the run has ended")
                : wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

static bool set_paused(wf_control *control, const wf_checkpoint *state, void *context,
                       wf_error *err)
{
    const bool paused = *(bool *)context;
    const wf_recorder *recorder = control->run->recorder;
    if (!recorder->pause(recorder->context, state->step, paused, err))
        return false;
    wf_monitor_skip(&control->run->monitor);
    control->paused = paused;
    return true;
}

bool wf_control_pause(wf_control *control, bool paused, wf_error *err)
{
    return control->paused == paused || ask(control, set_paused, &paused, err);
}

typedef struct {
    wf_bundle *tensors;
    int64_t step;
} state_copy;

static bool copy_state(wf_control *control, const wf_checkpoint *state, void *context,
                       wf_error *err)
{
    (void)control;
    state_copy *copy = context;
    copy->step = state->step;
    return wf_stream_send(state->tensors, wf_bundle_sink(copy->tensors), err);
}

bool wf_control_copy_state(wf_control *control, wf_bundle *state, int64_t *step, wf_error *err)
{
    state_copy copy = {state};
    const bool ok = ask(control, copy_state, &copy, err);
    *step = copy.step;
    return ok;
}

typedef struct {
    const json_t *asked;
    json_t *made;
} change_request;

/* The owner gets a copy, so that the two threads share no value. */
static bool change(wf_control *control, const wf_checkpoint *state, void *context, wf_error *err)
{
    (void)state;
    change_request *request = context;
    json_t *made = wf_run_change(control->run, request->asked, err);
    if (!made)
        return false;
    request->made = json_deep_copy(made);
    json_decref(made);
    return request->made || wf_fail(err, "out of memory");
}

json_t *wf_control_change(wf_control *control, const json_t *asked, wf_error *err)
{
    change_request request = {asked};
    return ask(control, change, &request, err) ? request.made : NULL;
}
