#include "src/engine/cost.h"

#include "src/engine/traffic.h"
#include "src/graph/op.h"
#include "src/graph/ops/scan.h"

int64_t wf_scan_turns(const wf_step *scan)
{
    const wf_scan_form form = wf_scan_form_of(scan->node);
    return wf_shape_size(&scan->in[form.carries]->value->shape, form.dim);
}

int64_t wf_step_sent_bytes(const wf_routine *routine, int64_t position, int device)
{
    const wf_program *program = routine->program;
    const wf_deal alone = {wf_device_count(&program->sharding), 1};
    const wf_step *step = &program->steps.items[position];
    return wf_device_sending(program, step, alone, device, WF_ROWS_AT_MOST).within_bytes;
}

double wf_expected_share(const wf_program *program, const wf_step *step, int device)
{
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        if (!wf_step_operand(step, i)->counts)
            continue;
        const wf_ragged_part part = wf_buffer_rows(program, wf_step_operand(step, i), device);
        return part.most > 0 ? part.expected / (double)part.most : 0;
    }
    return 1;
}

double wf_task_flops(const wf_task *task)
{
    const wf_step *step = task->step;
    if (task->passes_by)
        return 0;
    if (step->node->op->cost)
        return step->node->op->cost(&task->call);
    int64_t largest = 0;
    for (int i = 0; i < step->in_count + step->out_count; i++)
        if (wf_step_operand(step, i)->kind != WF_BUFFER_UNREAD)
            largest = wf_max_i64(largest, wf_shape_count(&task->call.in[i].shape));
    return (double)largest;
}

int64_t wf_routine_sent_bytes(const wf_routine *routine, int device)
{
    const wf_program *program = routine->program;
    int64_t bytes = 0;
    for (int64_t i = program->setup_count; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        if (wf_step_is_collective(step))
            bytes += wf_step_sent_bytes(routine, i, device);
        else if (step->kind == WF_STEP_SCAN)
            bytes +=
                wf_routine_sent_bytes(routine->bodies[i].routine, device) * wf_scan_turns(step);
    }
    return bytes;
}
