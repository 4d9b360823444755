#include "src/engine/estimate.h"

#include <math.h>

#include "src/base/system.h"
#include "src/engine/cost.h"
#include "src/engine/links.h"
#include "src/engine/outline.h"
#include "src/engine/pace.h"
#include "src/engine/traffic.h"

/* A few devices stand for all: the last has the largest stripes, and the first the smallest. Owners
 * differ more. */
enum { USUAL_SAMPLES = 3, MOST_SAMPLES = 8 };

enum { REMEMBERED = 64 };

/* What a collective sends. That takes long to work out on a large mesh, and layers repeat. */
typedef struct {
    const wf_step *step;
    double sent;
    wf_crossing crossing;
} traffic;

typedef struct {
    const wf_outline *outline;
    wf_pace pace;
    double crowding;
    int samples;
    wf_span_of_groups spans[1 << WF_MAX_MESH_AXES]; /* by axes, once they are needed */
    traffic known[REMEMBERED];                      /* the latest, in a ring */
    int64_t known_count;
    wf_estimate *estimate;
    wf_error *err;
} estimator;

/* The sampled devices, each at the same place in a routine. */
typedef struct {
    const wf_routine *routine;
    double calls;
    wf_instance instances[MOST_SAMPLES];
    double busy[MOST_SAMPLES]; /* seconds since they last met */
} walk;

static int sampled_device(const estimator *e, int sample)
{
    const int last = wf_device_count(&e->outline->sharding) - 1;
    return sample == 0 ? last : last - last * sample / (e->samples - 1);
}

static void wait_for_slowest(const estimator *e, walk *w)
{
    double slowest = 0;
    double mean = 0;
    for (int i = 0; i < e->samples; i++) {
        slowest = fmax(slowest, w->busy[i]);
        mean += w->busy[i] / e->samples;
        w->busy[i] = 0;
    }
    e->estimate->seconds += w->calls * fmax(slowest, mean * e->crowding);
}

/* As if all were in one process: what leaves a rank is copied as well. */
static double sent_by_busiest(const estimator *e, const wf_program *program, const wf_step *step)
{
    const wf_deal alone = {wf_device_count(&program->sharding), 1};
    int64_t most = 0;
    for (int i = 0; i < e->samples; i++) {
        const int device = sampled_device(e, i);
        most = wf_max_i64(
            most, wf_device_sending(program, step, alone, device, WF_ROWS_EXPECTED).within_bytes);
    }
    return (double)most;
}

/* From the last rank, which has the largest stripes. */
static wf_crossing crossing_of(const estimator *e, const wf_program *program, const wf_step *step)
{
    const int devices = e->outline->teams * wf_device_count(&program->sharding);
    const wf_deal deal = {devices, (int)wf_min_i64(e->pace.machine->ranks, devices)};
    const wf_sending sent = wf_rank_sending(program, step, deal, deal.ranks - 1, WF_ROWS_EXPECTED);
    return (wf_crossing){(double)sent.between_bytes, (double)sent.messages, (double)sent.trips};
}

static bool are_alike(const wf_step *a, const wf_step *b)
{
    bool alike = a->kind == b->kind && a->axes == b->axes && a->in_count == b->in_count;
    for (int i = 0; alike && i < a->in_count + a->out_count; i++) {
        const wf_buffer *x = wf_step_operand(a, i);
        const wf_buffer *y = wf_step_operand(b, i);
        alike = x->value->dtype == y->value->dtype &&
                wf_shape_equal(&x->value->shape, &y->value->shape) &&
                wf_placement_equal(&x->placement, &y->placement);
    }
    return alike;
}

static traffic traffic_of(estimator *e, const wf_program *program, const wf_step *step,
                          const wf_span_of_groups *span)
{
    if (!wf_step_is_collective(step))
        return (traffic){step, 0, wf_even_crossing(span, step->kind, 0)};
    for (int64_t i = 0; i < wf_min_i64(e->known_count, REMEMBERED); i++)
        if (are_alike(e->known[i].step, step))
            return e->known[i];
    const traffic found = {step, sent_by_busiest(e, program, step),
                           span->stations > 1 ? crossing_of(e, program, step) : (wf_crossing){0}};
    e->known[e->known_count++ % REMEMBERED] = found;
    return found;
}

static void meet(estimator *e, const walk *w, int64_t position)
{
    const wf_step *step = &w->routine->program->steps.items[position];
    wf_span_of_groups *span = &e->spans[step->axes];
    if (!span->machine)
        *span =
            wf_span_groups(e->pace.machine, &e->outline->sharding, e->outline->teams, step->axes);
    const traffic t = traffic_of(e, w->routine->program, step, span);
    const double seconds = w->calls * wf_meeting_seconds(span, step->kind, t.sent, &t.crossing);
    wf_estimate *estimate = e->estimate;
    estimate->seconds += seconds;
    estimate->communicating += seconds;
    estimate->sent_bytes += w->calls * t.sent;
    estimate->network_bytes += w->calls * t.crossing.bytes;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        estimate->axis_bytes[axis] += wf_axes_has(step->axes, axis) ? w->calls * t.sent : 0;
}

static bool add_routine(estimator *e, const wf_routine *routine, double calls);

static bool take_step(estimator *e, walk *w, int64_t position)
{
    const wf_program *program = w->routine->program;
    const wf_step *step = &program->steps.items[position];
    if (step->kind == WF_STEP_SCAN)
        return add_routine(e, w->routine->bodies[position].routine,
                           w->calls * (double)wf_scan_turns(step));
    if (step->kind == WF_STEP_GUARD || wf_step_is_collective(step)) {
        wait_for_slowest(e, w);
        meet(e, w, position);
        return true;
    }
    for (int i = 0; i < e->samples; i++)
        w->busy[i] += wf_task_seconds(&e->pace, program, &w->instances[i].tasks[position]);
    return true;
}

static bool add_routine(estimator *e, const wf_routine *routine, double calls)
{
    walk w = {routine, calls};
    bool ok = !wf_interrupt_requested() || wf_fail_as(e->err, WF_INTERRUPTED, "interrupted");
    for (int i = 0; ok && i < e->samples; i++) {
        w.instances[i] = (wf_instance){.routine = routine, .device = sampled_device(e, i)};
        ok = wf_instance_make(&w.instances[i], e->err);
        if (ok)
            wf_expect_rows(&w.instances[i]);
    }
    for (int64_t i = routine->program->setup_count; ok && i < routine->program->steps.count; i++)
        ok = take_step(e, &w, i);
    wait_for_slowest(e, &w);
    for (int i = 0; i < e->samples; i++)
        wf_arena_clear(&w.instances[i].arena);
    return ok;
}

static bool find_fullest(const estimator *e)
{
    /* Owned variables may be on any device, but otherwise the last has most of everything. */
    const wf_sharding *sharding = &e->outline->sharding;
    for (int i = 0; i < (sharding->teamwork.owned ? e->samples : 1); i++) {
        wf_burden burden;
        if (!wf_outline_burden(e->outline, sampled_device(e, i), &burden, e->err))
            return false;
        e->estimate->memory =
            wf_max_i64(e->estimate->memory, burden.weights + burden.state + burden.working);
    }
    return true;
}

bool wf_outline_estimate(const wf_outline *outline, const wf_machine *machine,
                         wf_estimate *estimate, wf_error *err)
{
    const wf_work *work = outline->work;
    const int team_size = wf_device_count(&outline->sharding);
    const int devices = outline->teams * team_size;
    estimator e = {
        .outline = outline,
        .crowding = wf_crowding(machine, devices),
        .samples = (int)wf_min_i64(team_size,
                                   outline->sharding.teamwork.owned ? MOST_SAMPLES : USUAL_SAMPLES),
        .estimate = estimate,
        .err = err,
    };
    *estimate = (wf_estimate){0};
    bool ok = find_fullest(&e);
    e.pace = wf_pace_of(machine,
                        (double)estimate->memory * wf_machine_devices_in_rank(machine, devices));
    const int64_t turns = work->job_dim ? wf_divide_up(work->jobs, outline->teams) : 1;
    for (int i = 0; ok && i < work->count; i++)
        ok = work->times[i] == 0 ||
             add_routine(&e, outline->routines[i], (double)turns * work->times[i]);
    return ok;
}

bool wf_work_estimate(const wf_work *work, const wf_sharding *sharding, const wf_machine *machine,
                      wf_estimate *estimate, wf_error *err)
{
    wf_outline outline;
    const bool ok = wf_outline_open(&outline, work, sharding, err) &&
                    wf_outline_estimate(&outline, machine, estimate, err);
    wf_outline_close(&outline);
    return ok;
}
