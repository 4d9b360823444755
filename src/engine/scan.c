/* Running a scan on one device. */
#include <assert.h>

#include "src/engine/devices.h"
#include "src/graph/ops/scan.h"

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

bool wf_run_scan(wf_device *device, const wf_task *task, const wf_body *body)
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
