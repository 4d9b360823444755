/* Running a routine's tasks on one device. */
#include <assert.h>
#include <math.h>

#include "src/engine/devices.h"
#include "src/graph/op.h"
#include "src/graph/ops/scan.h"

/* Shrinks each ragged slice from its bound to the rows that this call has. */
static void count_rows(const wf_task *task)
{
    for (int i = 0; i < task->step->in_count + task->step->out_count; i++) {
        const wf_groups *groups = &task->rows[i];
        if (!groups->counts)
            continue;
        int64_t rows = 0;
        for (int64_t e = 0; e < groups->experts; e++)
            rows += groups->counts[e];
        task->call.in[i].shape.dims[0].size = rows;
    }
}

static void run_ragged_kernel(wf_task *task)
{
    const wf_op *op = task->step->node->op;
    if (op->prepare)
        op->prepare(&task->call);
    op->kernel(&task->call);
}

static void copy_all(const wf_view *to, const wf_view *from)
{
    memcpy(to->data, from->data, (size_t)wf_view_bytes(from));
}

/* Copies between one turn's slice and its place in the slices of all turns. */
static void copy_turn(const wf_view *all, const wf_view *slice, const char *dim, int64_t turn,
                      bool to_all)
{
    const int64_t run = wf_shape_stride(&all->shape, dim) * wf_dtype_size(all->dtype);
    const int64_t turns = wf_shape_size(&all->shape, dim);
    const int64_t bytes = wf_view_bytes(slice);
    for (int64_t done = 0; done < bytes; done += run) {
        char *in_all = (char *)all->data + done * turns + turn * run;
        char *in_slice = (char *)slice->data + done;
        memcpy(to_all ? in_all : in_slice, to_all ? in_slice : in_all, (size_t)run);
    }
}

/* The carries live in the scan's own outputs between turns. */
typedef struct {
    const wf_task *task;
    wf_scan_form form;
    const wf_body *body;
    const wf_instance *inner;
} scan_run;

static void begin_scan(const scan_run *scan)
{
    const wf_call *call = &scan->task->call;
    for (int i = 0; i < scan->form.carries; i++)
        copy_all(&call->out[i], &call->in[i]);
    for (int i = scan->form.carries + scan->form.scanned; i < scan->task->step->in_count; i++)
        if (scan->body->inputs[i] >= 0)
            copy_all(&scan->inner->inputs[scan->body->inputs[i]], &call->in[i]);
}

static void feed_turn(const scan_run *scan, int64_t turn)
{
    const wf_call *call = &scan->task->call;
    for (int i = 0; i < scan->form.carries + scan->form.scanned; i++) {
        if (scan->body->inputs[i] < 0)
            continue;
        const wf_view *input = &scan->inner->inputs[scan->body->inputs[i]];
        if (i < scan->form.carries)
            copy_all(input, &call->out[i]);
        else
            copy_turn(&call->in[i], input, scan->form.dim, turn, false);
    }
}

static void keep_turn(const scan_run *scan, int64_t turn)
{
    const wf_step *step = scan->task->step;
    const wf_view *result = scan->inner->outputs;
    for (int i = 0; i < step->out_count; i++) {
        if (i < scan->form.carries)
            copy_all(&scan->task->call.out[i], result++);
        else if (step->out[i]->kind != WF_BUFFER_UNREAD)
            copy_turn(&scan->task->call.out[i], result++, scan->form.dim, turn, true);
    }
}

static bool run_scan(wf_device *device, const wf_task *task, const wf_body *body)
{
    assert(body->routine);
    const scan_run scan = {task, wf_scan_form_of(task->step->node), body,
                           &body->routine->instances[device->number]};
    const int64_t turns = wf_shape_size(&task->call.in[scan.form.carries].shape, scan.form.dim);
    begin_scan(&scan);
    for (int64_t i = 0; i < turns; i++) {
        const int64_t turn = scan.form.reverse ? turns - 1 - i : i;
        feed_turn(&scan, turn);
        if (!wf_run_routine(device, body->routine, wf_key_fold(*task->call.key, (uint64_t)turn)))
            return false;
        keep_turn(&scan, turn);
    }
    return true;
}

/* Any task but a plain kernel. */
static bool run_task(wf_device *device, const wf_routine *routine, wf_task *task, int64_t position)
{
    if (task->rows)
        count_rows(task);
    switch (task->step->kind) {
    case WF_STEP_KERNEL:
        run_ragged_kernel(task);
        return true;
    case WF_STEP_COPY:
        wf_view_copy(task->call.out, task->call.in);
        return true;
    case WF_STEP_SCAN:
        return run_scan(device, task, &routine->bodies[position]);
    case WF_STEP_GUARD:
        device->interrupt = NULL; /* All have come this far, or else none goes on to write. */
        return wf_meet(device, &device->seats[task->step->axes]);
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

static bool blame(wf_device *device, const wf_task *task)
{
    if (device->fault.status != WF_INTERRUPTED)
        wf_error_prefix(&device->fault, "%s", wf_value_title(task->step->node->outputs).text);
    return false;
}

static bool run_tasks(wf_device *device, const wf_routine *routine, int64_t first, int64_t end)
{
    wf_task *tasks = routine->instances[device->number].tasks;
    for (int64_t i = first; i < end; i++) {
        wf_task *task = &tasks[i];
        if (device->interrupt && wf_call_give_up(&task->call))
            return false;
        if (task->kernel)
            task->kernel(&task->call);
        else if (!run_task(device, routine, task, i))
            return false;
        else if (forbids_writes(task))
            return true;
        if (device->fault.status != WF_OK)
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
    return run_tasks(device, routine, 0, routine->program->setup_count);
}

bool wf_run_routine(wf_device *device, const wf_routine *routine, wf_key key)
{
    routine->instances[device->number].key = key;
    return run_tasks(device, routine, routine->program->setup_count, routine->program->steps.count);
}
