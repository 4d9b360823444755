/* Running a routine's tasks on one device. */
#include <math.h>

#include "src/engine/devices.h"
#include "src/engine/scan.h"
#include "src/engine/tiles.h"
#include "src/graph/op.h"

/* Shrinks each ragged slice from its bound to the rows that this call has. */
static bool count_rows(const wf_task *task, wf_error *err)
{
    for (int i = 0; i < task->step->in_count + task->step->out_count; i++) {
        const wf_groups *groups = &task->rows[i];
        if (!groups->counts)
            continue;
        int64_t rows = 0;
        for (int64_t e = 0; e < groups->experts; e++)
            rows += groups->counts[e];
        wf_dim *dim = &task->call.in[i].shape.dims[0];
        if (rows > groups->most)
            return wf_fail(err, "'%s' got more rows than its routing has room for", dim->name);
        dim->size = rows;
    }
    return true;
}

static void run_ragged_kernel(wf_task *task)
{
    const wf_op *op = task->step->node->op;
    if (op->prepare)
        op->prepare(&task->call);
    op->kernel(&task->call);
}

static void pass_by(const wf_task *task)
{
    const bool is_maximum = task->step->node->op->flags & WF_OP_REDUCES_MAX;
    for (int i = 0; i < task->step->out_count; i++)
        wf_view_fill(&task->call.out[i], is_maximum ? -INFINITY : 0);
}

/* Any task but a plain kernel. */
static bool run_task(wf_device *device, const wf_routine *routine, wf_task *task, int64_t position)
{
    if (task->rows && !count_rows(task, &device->fault))
        return false;
    switch (task->step->kind) {
    case WF_STEP_KERNEL:
        if (task->passes_by)
            pass_by(task);
        else
            run_ragged_kernel(task);
        return true;
    case WF_STEP_COPY:
        wf_view_copy(task->call.out, task->call.in);
        return true;
    case WF_STEP_SCAN:
        return wf_run_scan(device, task, &routine->bodies[position]);
    case WF_STEP_GUARD:
        device->interrupt = NULL; /* All have come this far, or else none goes on to write. */
        device->is_past_guard = true;
        return wf_meet_team(device);
    default:
        return wf_run_collective(device, routine, position);
    }
}

static bool forbids_writes(const wf_task *task)
{
    const wf_view *guard = task->call.in;
    return task->step->kind == WF_STEP_GUARD && task->step->in_count > 0 &&
           !isfinite(wf_element_get(guard->dtype, guard->data, 0));
}

/* Clears a fault that the engine tolerates. */
static bool forgive(wf_device *device, const wf_task *task)
{
    if (!device->engine->tolerant || device->fault.status != WF_FAILED ||
        !(task->step->node->op->flags & WF_OP_MAY_BE_UNDEFINED))
        return false;
    device->fault.status = WF_OK;
    return true;
}

static bool blame(wf_device *device, const wf_task *task)
{
    if (device->fault.status != WF_INTERRUPTED)
        wf_error_prefix(&device->fault, "%s", wf_value_title(task->step->node->outputs).text);
    return false;
}

bool wf_run_steps(wf_device *device, const wf_routine *routine, int64_t first, int64_t end)
{
    wf_task *tasks = routine->instances[device->number].tasks;
    for (int64_t i = first; i < end; i++) {
        wf_task *task = &tasks[i];
        if (device->interrupt && wf_call_give_up(&task->call))
            return false;
        if (task->direct.map) {
            wf_map_run_direct(&task->direct);
            continue;
        }
        if (task->kernel) {
            task->kernel(&task->call);
        } else if (task->tiles) {
            const wf_task *failed = wf_tiles_run(task->tiles);
            if (failed)
                return blame(device, failed);
            i = task->step->chain->end - 1;
        } else if (!run_task(device, routine, task, i)) {
            return false;
        } else if (forbids_writes(task)) {
            return true;
        }
        if (device->fault.status != WF_OK && !forgive(device, task))
            return blame(device, task);
    }
    return true;
}

bool wf_run_setup(wf_device *device, const wf_routine *routine)
{
    for (int64_t i = 0; i < routine->program->steps.count; i++) {
        wf_call *call = &routine->instances[device->number].tasks[i].call;
        call->err = &device->fault;
        call->interrupt = &device->interrupt;
        if (routine->bodies[i].routine && !wf_run_setup(device, routine->bodies[i].routine))
            return false;
    }
    for (int64_t i = 0; i < routine->program->steps.count; i++)
        if (routine->instances[device->number].tasks[i].tiles)
            wf_tiles_bind(routine->instances[device->number].tasks[i].tiles);
    return wf_run_steps(device, routine, 0, routine->program->setup_count);
}

wf_timing wf_read_clocks(wf_device *device)
{
    wf_device_count_time(device);
    const wf_busy_time busy = wf_engine_busy_time(device->engine, device->number);
    return (wf_timing){0, busy.arithmetic, busy.collectives,
                       device->counted_to - busy.arithmetic - busy.collectives};
}

wf_timing wf_add_time_since(wf_device *device, const wf_timing *then, wf_timing *timing)
{
    const wf_timing now = wf_read_clocks(device);
    timing->calls++;
    timing->computing += now.computing - then->computing;
    timing->communicating += now.communicating - then->communicating;
    timing->waiting += fmax(now.waiting - then->waiting, 0);
    return now;
}

static bool run_timed(wf_device *device, const wf_routine *routine)
{
    const wf_instance *instance = &routine->instances[device->number];
    wf_timing clocks = wf_read_clocks(device);
    for (int64_t i = routine->program->setup_count; i < routine->program->steps.count;) {
        const wf_task *task = &instance->tasks[i];
        const int64_t end = task->tiles ? task->step->chain->end : i + 1;
        if (!wf_run_steps(device, routine, i, end))
            return false;
        clocks = wf_add_time_since(device, &clocks, &instance->timings[i]);
        if (forbids_writes(task))
            break;
        i = end;
    }
    return true;
}

bool wf_run_routine(wf_device *device, const wf_routine *routine, wf_key key)
{
    routine->instances[device->number].key = key;
    if (routine->instances[device->number].timings)
        return run_timed(device, routine);
    return wf_run_steps(device, routine, routine->program->setup_count,
                        routine->program->steps.count);
}
