#include "src/engine/rows.h"

bool wf_rows_go_to_experts(const wf_step *step)
{
    const wf_buffer *from = step->in[0];
    return wf_placement_axis(&from->placement, wf_ragged_of(from->value).experts.name) < 0;
}

static wf_ragged_part held_by(const wf_collective *c, int holder)
{
    const int device = c->party->devices[holder] % wf_device_count(&c->program->sharding);
    return wf_buffer_rows(c->program, wf_step_operand(c->step, wf_rows_go_to_experts(c->step)),
                          device);
}

static wf_stripe experts_of(const wf_collective *c, wf_span holders)
{
    const wf_stripe first = held_by(c, holders.first).experts;
    const wf_stripe last = held_by(c, holders.first + holders.count - 1).experts;
    return (wf_stripe){first.first, last.first + last.size - first.first};
}

int64_t wf_row_count_bytes(const wf_collective *c)
{
    const wf_span here = wf_members_here(c);
    const int64_t elsewhere =
        experts_of(c, (wf_span){0, c->party->size}).size - experts_of(c, here).size;
    return here.count * elsewhere * (int64_t)sizeof(int32_t);
}
