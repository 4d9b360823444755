#include "src/engine/cost.h"

#include "src/graph/op.h"
#include "src/graph/ops/scan.h"

int64_t wf_scan_turns(const wf_step *scan)
{
    const wf_scan_form form = wf_scan_form_of(scan->node);
    return wf_shape_size(&scan->in[form.carries]->value->shape, form.dim);
}

/* It sends the other members their shares of its terms, and then the total of its own share. */
static int64_t all_reduce_bytes(const wf_view *terms, wf_membership place)
{
    const int64_t count = wf_shape_count(&terms->shape);
    const int64_t own = wf_stripe_start(count, place.size, place.member + 1) -
                        wf_stripe_start(count, place.size, place.member);
    return (count - own + own * (place.size - 1)) * wf_dtype_size(terms->dtype);
}

/* What the other members of its group take from its slices. */
static int64_t halo_bytes(const wf_routine *routine, int64_t position, int device)
{
    const wf_sharding *sharding = &routine->program->sharding;
    const wf_task *task = &routine->instances[device].tasks[position];
    const wf_axes axes = task->step->axes;
    const int group = wf_membership_of(sharding, device, axes).group;
    int64_t bytes = 0;
    for (int other = 0; other < wf_device_count(sharding); other++) {
        if (other == device || wf_membership_of(sharding, other, axes).group != group)
            continue;
        const wf_view *out = routine->instances[other].tasks[position].call.out;
        for (int i = 0; i < task->step->in_count; i++) {
            const wf_view taken = wf_view_overlap(&task->call.in[i], &out[i]);
            bytes += wf_view_bytes(&taken);
        }
    }
    return bytes;
}

int64_t wf_step_sent_bytes(const wf_routine *routine, int64_t position, int device)
{
    const wf_task *task = &routine->instances[device].tasks[position];
    const wf_step *step = task->step;
    const wf_view *in = task->call.in;
    const wf_membership place = wf_membership_of(&routine->program->sharding, device, step->axes);
    if (step->kind == WF_STEP_HALO || step->kind == WF_STEP_HALO_SUM)
        return halo_bytes(routine, position, device);
    if (wf_step_moves_rows(step))
        return wf_view_bytes(in);
    int64_t bytes = 0;
    for (int i = 0; i < step->in_count; i++) {
        const wf_view kept = wf_view_overlap(&in[i], &task->call.out[i]);
        if (step->kind == WF_STEP_ALL_REDUCE)
            bytes += all_reduce_bytes(&in[i], place);
        else if (step->kind == WF_STEP_ALL_GATHER)
            bytes += wf_view_bytes(&in[i]) * (place.size - 1);
        else
            bytes += wf_view_bytes(&in[i]) - wf_view_bytes(&kept);
    }
    return bytes;
}

/* The part of the rows' bound that this device can expect. */
static double expected_share(const wf_program *program, const wf_step *step, int device)
{
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        if (!wf_step_operand(step, i)->counts)
            continue;
        const wf_ragged_part part = wf_buffer_rows(program, wf_step_operand(step, i), device);
        return part.most > 0 ? part.expected / (double)part.most : 0;
    }
    return 1;
}

static double kernel_flops(const wf_task *task)
{
    const wf_step *step = task->step;
    if (step->node->op->cost)
        return step->node->op->cost(&task->call);
    int64_t largest = 0;
    for (int i = 0; i < step->in_count + step->out_count; i++)
        if (wf_step_operand(step, i)->kind != WF_BUFFER_UNREAD)
            largest = wf_max_i64(largest, wf_shape_count(&task->call.in[i].shape));
    return (double)largest;
}

wf_cost wf_routine_cost(const wf_routine *routine, int device)
{
    const wf_program *program = routine->program;
    wf_cost cost = {0};
    for (int64_t i = program->setup_count; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        if (step->kind == WF_STEP_KERNEL) {
            cost.flops += kernel_flops(&routine->instances[device].tasks[i]) *
                          expected_share(program, step, device);
        } else if (wf_step_is_collective(step)) {
            cost.sent_bytes += wf_step_sent_bytes(routine, i, device);
        } else if (step->kind == WF_STEP_SCAN) {
            const wf_cost turn = wf_routine_cost(routine->bodies[i].routine, device);
            cost.flops += turn.flops * (double)wf_scan_turns(step);
            cost.sent_bytes += turn.sent_bytes * wf_scan_turns(step);
        }
    }
    return cost;
}
