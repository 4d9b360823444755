#include "src/engine/profile.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/cost.h"
#include "src/engine/devices.h"
#include "src/graph/op.h"
#include "src/graph/save.h"
#include "src/kernels/kernels.h"

#define WARM_UP_SECONDS 0.1
#define USUAL_SECONDS 1.0

enum { FEWEST_TURNS = 3 };
enum { GROWTH = 16 }; /* the most times that a stretch of the warm-up is longer than the last */

typedef struct {
    wf_engine *engine;
    const wf_workload *workload;
    int64_t taken;     /* turns before this stretch */
    int64_t turns;     /* of this stretch */
    wf_timing *totals; /* of the stretch, by device */
    wf_arena memory;
} profiler;

/* Measuring */

/* All devices start and end together, so that each one's times add up to the same span. */
static bool take_turns(wf_device *device, void *context, wf_error *err)
{
    const profiler *p = context;
    const wf_workload *work = p->workload;
    double nothing = 0;
    if (!wf_device_sum(device, &nothing, 1, err))
        return false;
    const wf_timing began = wf_read_clocks(device);
    for (int64_t turn = p->taken; turn < p->taken + p->turns; turn++)
        if (!work->take_turn(work->context, device, turn, err))
            return false;
    if (!wf_device_sum(device, &nothing, 1, err))
        return false;
    wf_add_time_since(device, &began, &p->totals[device->number]);
    return true;
}

/* Sets `seconds` to the time of one turn. */
static bool run_stretch(profiler *p, int64_t turns, double *seconds, wf_error *err)
{
    p->taken += p->turns;
    p->turns = turns;
    const int64_t bytes = p->engine->team_size * (int64_t)sizeof *p->totals;
    memset(p->totals, 0, (size_t)bytes);
    if (!wf_run_teams(p->engine, 1, take_turns, p, err) ||
        !wf_ranks_merge(p->engine->ranks, p->totals, bytes, err))
        return false;
    *seconds =
        (p->totals->computing + p->totals->communicating + p->totals->waiting) / (double)turns;
    return true;
}

static int64_t turns_within(double seconds, double each)
{
    return (int64_t)ceil(seconds / fmax(each, 1e-7));
}

/* The first turn is slow, as it touches the memory and runs the setup. A few short turns say little
 * of their pace, so the stretches grow until one is long enough. */
static bool warm_up(profiler *p, double *seconds, wf_error *err)
{
    if (!run_stretch(p, 1, seconds, err))
        return false;
    int64_t wanted = turns_within(WARM_UP_SECONDS, *seconds);
    do {
        if (!run_stretch(p, wf_min_i64(wanted, GROWTH * p->turns), seconds, err))
            return false;
        wanted = turns_within(WARM_UP_SECONDS, *seconds);
    } while (wanted > 2 * p->turns);
    return true;
}

/* They start at zero. Those of one routine are one array, device after device. */
static bool attach_timings(profiler *p, wf_error *err)
{
    for (const wf_executable *e = p->engine->executables; e; e = e->next) {
        const int64_t steps = e->program->steps.count;
        wf_timing *all =
            wf_arena_alloc(&p->memory, steps * p->engine->team_size + 1, sizeof *all, err);
        if (!all)
            return false;
        for (int d = 0; d < p->engine->team_size; d++)
            e->routine->instances[d].timings = all + d * steps;
    }
    return true;
}

static void detach_timings(const wf_engine *engine)
{
    for (const wf_executable *e = engine->executables; e; e = e->next)
        for (int d = 0; d < engine->team_size; d++)
            e->routine->instances[d].timings = NULL;
}

/* After a warm-up whose turns took `seconds`. Reading the clock can make a short turn many times
 * longer, so its pace is taken again. */
static bool count_usual_turns(profiler *p, double seconds, int64_t *turns, wf_error *err)
{
    if (p->turns >= GROWTH &&
        !(attach_timings(p, err) && run_stretch(p, p->turns / GROWTH, &seconds, err)))
        return false;
    *turns = wf_max_i64(turns_within(USUAL_SECONDS, seconds), FEWEST_TURNS);
    return true;
}

/* Describing */

/* One step of a program, in one turn. */
typedef struct {
    const wf_routine *routine;
    int64_t position;
    const wf_task *task; /* the last device's, whose stripes are the largest */
    double calls;
    double seconds;
    double waiting;
    double flops;
    double bytes;
} entry;

static double operand_bytes(const wf_task *task)
{
    double bytes = 0;
    for (int i = 0; i < task->step->in_count + task->step->out_count; i++) {
        const wf_buffer *operand = wf_step_operand(task->step, i);
        if (operand->kind != WF_BUFFER_UNREAD && !operand->chain)
            bytes += (double)wf_view_bytes(&task->call.in[i]);
    }
    return bytes;
}

/* Ragged rows count as they were in the latest call. */
static void count_work(wf_timing *timing, const wf_task *task)
{
    const int64_t count = task->tiles ? task->step->chain->end - task->step->chain->first : 1;
    for (const wf_task *t = task; t < task + count; t++) {
        if (t->step->kind == WF_STEP_KERNEL && t->step->node->op->cost && count == 1)
            timing->flops += (double)timing->calls * t->step->node->op->cost(&t->call);
        timing->bytes += (double)timing->calls * operand_bytes(t);
    }
}

/* Only a device's own rank knows its work. */
static bool complete_timings(const wf_engine *engine, const wf_routine *routine, wf_error *err)
{
    const int64_t steps = routine->program->steps.count;
    const wf_device_range own = wf_members_in(engine, 0, wf_ranks_index(engine->ranks));
    for (int d = own.first; d < own.end; d++)
        for (int64_t i = 0; i < steps; i++)
            if (routine->instances[d].timings[i].calls > 0)
                count_work(&routine->instances[d].timings[i], &routine->instances[d].tasks[i]);
    return wf_ranks_merge(engine->ranks, routine->instances->timings,
                          steps * engine->team_size * (int64_t)sizeof(wf_timing), err);
}

static entry entry_of(const profiler *p, const wf_routine *routine, int64_t position)
{
    const int devices = p->engine->team_size;
    const double samples = (double)(p->turns * devices);
    entry e = {routine, position, &routine->instances[devices - 1].tasks[position],
               (double)routine->instances->timings[position].calls / (double)p->turns};
    for (int d = 0; e.calls > 0 && d < devices; d++) {
        const wf_timing *timing = &routine->instances[d].timings[position];
        e.seconds += (timing->computing + timing->communicating) / samples;
        e.waiting += timing->waiting / samples;
        e.flops += timing->flops / (double)p->turns;
        e.bytes += timing->bytes / (double)p->turns;
    }
    return e;
}

static json_t *describe_shapes(const wf_view *views, int count)
{
    json_t *shapes = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(shapes, wf_shape_save(&views[i].shape));
    return shapes;
}

static json_t *describe_step(const entry *e)
{
    const wf_step *step = e->task->step;
    const wf_task *last = step->chain ? e->task + (step->chain->end - e->position - 1) : e->task;
    const wf_node *node = step->node ? step->node : step->in[0]->value->node;
    const char *op = step->chain ? "chain" : step->kind == WF_STEP_COPY ? "copy" : node->op->name;
    return json_pack("{ss ss sf sf sf sf so so}", "op", op, "name", node->scope, "calls", e->calls,
                     "seconds", e->seconds, "flops", e->flops, "bytes", e->bytes, "inputs",
                     describe_shapes(e->task->call.in, step->in_count), "outputs",
                     describe_shapes(last->call.out, last->step->out_count));
}

static json_t *describe_collective(const entry *e, int device)
{
    const wf_step *step = e->task->step;
    const bool moves = wf_step_is_collective(step);
    const double sent = moves ? (double)wf_step_sent_bytes(e->routine, e->position, device) : 0;
    return json_pack("{ss so ss si sf sf sf sf}", "op", wf_meeting_name(step), "axes",
                     wf_meeting_axes(e->routine->program, step), "name",
                     moves ? wf_value_title(step->in[0]->value).text : "before weights are written",
                     "tensors", moves ? step->in_count : 0, "calls", e->calls, "seconds",
                     e->seconds, "waiting", e->waiting, "sent_bytes", sent * e->calls);
}

static double number_in(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static double time_of(const json_t *row)
{
    return number_in(row, "seconds") + number_in(row, "waiting");
}

/* Takes over the row. */
static bool insert_by_time(json_t *list, json_t *row)
{
    size_t low = 0;
    size_t high = json_array_size(list);
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (time_of(json_array_get(list, middle)) >= time_of(row))
            low = middle + 1;
        else
            high = middle;
    }
    return json_array_insert_new(list, low, row) == 0;
}

static bool list_steps(const profiler *p, json_t *steps, json_t *collectives)
{
    bool ok = true;
    for (const wf_executable *x = p->engine->executables; ok && x; x = x->next) {
        for (int64_t i = 0; ok && i < x->program->steps.count; i++) {
            const entry e = entry_of(p, x->routine, i);
            const bool meets = wf_meeting_name(e.task->step) != NULL;
            if (e.calls > 0 && !meets)
                ok = insert_by_time(steps, describe_step(&e));
            else if (e.calls > 0 && p->engine->team_size > 1)
                ok = insert_by_time(collectives, describe_collective(&e, p->engine->team_size - 1));
        }
    }
    return ok;
}

/* Of the rows with that op, or with NULL of all. */
static double sum_of(const json_t *rows, const json_t *op, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!op || json_equal(json_object_get(json_array_get(rows, i), "op"), op))
            sum += number_in(json_array_get(rows, i), key);
    return sum;
}

static bool list_ops(const json_t *steps, json_t *ops)
{
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(steps); i++) {
        json_t *op = json_object_get(json_array_get(steps, i), "op");
        if (sum_of(ops, op, "calls") > 0)
            continue;
        ok = insert_by_time(
            ops, json_pack("{sO sf sf sf sf}", "op", op, "calls", sum_of(steps, op, "calls"),
                           "seconds", sum_of(steps, op, "seconds"), "flops",
                           sum_of(steps, op, "flops"), "bytes", sum_of(steps, op, "bytes")));
    }
    return ok;
}

static bool list_devices(const profiler *p, json_t *devices)
{
    const double turns = (double)p->turns;
    bool ok = true;
    for (int d = 0; ok && d < p->engine->team_size; d++) {
        const wf_timing *total = &p->totals[d];
        json_t *row = json_pack("{si sf sf sf}", "device", d, "computing", total->computing / turns,
                                "communicating", total->communicating / turns, "waiting",
                                total->waiting / turns);
        ok = json_array_append_new(devices, row) == 0;
    }
    return ok;
}

static bool add_totals(json_t *profile)
{
    const json_t *devices = json_object_get(profile, "devices");
    const double count = (double)json_array_size(devices);
    const double waiting = sum_of(devices, NULL, "waiting") / count;
    const double busy =
        (sum_of(devices, NULL, "computing") + sum_of(devices, NULL, "communicating")) / count;
    const double ops = sum_of(json_object_get(profile, "ops"), NULL, "seconds");
    const double collectives = sum_of(json_object_get(profile, "collectives"), NULL, "seconds");
    json_t *parts = json_pack("{sf sf sf sf}", "ops", ops, "collectives", collectives, "waiting",
                              waiting, "outside", busy - ops - collectives);
    return json_object_set_new(profile, "parts", parts) == 0 &&
           json_object_set_new(profile, "seconds", json_real(busy + waiting)) == 0;
}

static json_t *describe(const profiler *p, double plain_seconds, wf_error *err)
{
    json_t *profile =
        json_pack("{ss sI sf ss s[] s[] s[] s[]}", "unit", p->workload->unit, "turns",
                  (json_int_t)p->turns, "plain_seconds", plain_seconds, "kernels",
                  wf_kernel_set_active()->name, "ops", "steps", "devices", "collectives");
    json_t *steps = json_object_get(profile, "steps");
    if (profile && list_steps(p, steps, json_object_get(profile, "collectives")) &&
        list_ops(steps, json_object_get(profile, "ops")) &&
        list_devices(p, json_object_get(profile, "devices")) && add_totals(profile))
        return profile;
    json_decref(profile);
    wf_error_set(err, WF_FAILED, "writing the profile: a name is not UTF-8, or memory ran out");
    return NULL;
}

json_t *wf_engine_profile(wf_engine *engine, const wf_workload *workload, wf_error *err)
{
    profiler p = {engine, workload};
    double plain = 0;
    double timed = 0;
    wf_ranks_begin(engine->ranks);
    p.totals = wf_arena_alloc(&p.memory, engine->team_size, sizeof *p.totals, err);
    int64_t turns = workload->turns;
    bool ok = p.totals && warm_up(&p, &plain, err) &&
              (turns > 0 || count_usual_turns(&p, plain, &turns, err)) && attach_timings(&p, err) &&
              run_stretch(&p, turns, &timed, err);
    for (const wf_executable *e = engine->executables; ok && e; e = e->next)
        ok = complete_timings(engine, e->routine, err);
    json_t *profile = ok ? describe(&p, plain, err) : NULL;
    detach_timings(engine);
    wf_arena_clear(&p.memory);
    if (wf_ranks_agree(engine->ranks, profile != NULL, err))
        return profile;
    json_decref(profile);
    return NULL;
}
