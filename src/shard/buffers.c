/* Adding buffers and steps to a program. */
#include "src/graph/op.h"
#include "src/shard/lowering.h"

void *wf_lowering_alloc(wf_lowering *l, int64_t count, size_t size)
{
    return wf_arena_alloc(&l->program->arena, count, size, l->err);
}

/* Rows that are split by their tokens go with those tokens' own counts, which are the terms of the
 * route's sum. Along other axes the counts are summed. */
static const wf_buffer *counts_for(wf_lowering *l, const wf_ragged *ragged,
                                   const wf_placement *rows)
{
    wf_placement placement = {0};
    for (int i = 0; i < ragged->pairs->rank; i++) {
        const char *dim = ragged->pairs->dims[i].name;
        const int axis = wf_placement_axis(rows, dim);
        if (axis >= 0)
            placement.along[axis] = (wf_share){WF_PARTIAL_SUM, dim};
    }
    return wf_convert(l, ragged->counts, &placement);
}

wf_buffer *wf_add_buffer(wf_lowering *l, wf_buffer_kind kind, const wf_value *x,
                         const wf_placement *placement)
{
    const wf_ragged ragged = kind == WF_BUFFER_UNREAD ? (wf_ragged){0} : wf_ragged_of(x);
    const wf_buffer *counts = ragged.counts ? counts_for(l, &ragged, placement) : NULL;
    wf_buffer *buffer = ragged.counts && !counts ? NULL : wf_lowering_alloc(l, 1, sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer = (wf_buffer){
        .id = (int)l->program->buffers.count,
        .kind = kind,
        .value = x,
        .placement = *placement,
        .root = buffer,
        .counts = counts,
        .fixed = kind == WF_BUFFER_CONSTANT || kind == WF_BUFFER_UNREAD,
    };
    return wf_list_add(&l->program->buffers, buffer, l->err) ? buffer : NULL;
}

wf_buffer *wf_add_version(wf_lowering *l, wf_buffer_kind kind, const wf_value *x,
                          const wf_placement *placement)
{
    wf_buffer *buffer = wf_add_buffer(l, kind, x, placement);
    wf_buffer **end = &l->versions[x->id];
    while (*end)
        end = &(*end)->next_version;
    *end = buffer;
    return buffer;
}

wf_buffer *wf_add_alias(wf_lowering *l, const wf_value *x, const wf_placement *placement,
                        const wf_buffer *source)
{
    wf_buffer *alias = source ? wf_add_version(l, WF_BUFFER_ALIAS, x, placement) : NULL;
    if (alias) {
        alias->root = source->root;
        alias->stretch = source->stretch;
        alias->fixed = source->fixed;
        alias->ready_after = source->ready_after;
    }
    return alias;
}

wf_step wf_new_step(wf_lowering *l, wf_step_kind kind, int in_count, int out_count)
{
    const wf_buffer **operands = wf_lowering_alloc(l, in_count + out_count, sizeof *operands);
    if (!operands)
        return (wf_step){.kind = kind};
    return (wf_step){kind, NULL, in_count, out_count, operands, operands + in_count};
}

bool wf_extend_step(wf_lowering *l, wf_step *step, const wf_buffer *from, const wf_buffer *to)
{
    const int count = step->in_count;
    wf_step longer = wf_new_step(l, step->kind, count + 1, count + 1);
    if (!longer.in)
        return false;
    for (int i = 0; i < count; i++) {
        longer.in[i] = step->in[i];
        longer.out[i] = step->out[i];
    }
    longer.in[count] = from;
    longer.out[count] = to;
    longer.axes = step->axes;
    longer.pack = step->pack;
    *step = longer;
    return true;
}

static bool is_fixed(const wf_step *step)
{
    bool fixed = step->node
                     ? step->kind == WF_STEP_KERNEL && !(step->node->op->flags & WF_OP_RANDOM)
                     : step->kind == WF_STEP_COPY;
    for (int i = 0; fixed && i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        fixed =
            (i >= step->in_count || buffer->fixed) && (!buffer->counts || buffer->counts->fixed);
    }
    return fixed;
}

bool wf_emit(wf_lowering *l, const wf_step *step)
{
    const bool fixed = is_fixed(step);
    wf_steps *steps = fixed ? &l->setup : &l->program->steps;
    if (!wf_list_add(steps, *step, l->err))
        return false;
    for (int i = 0; i < step->out_count; i++) {
        wf_buffer *made = l->program->buffers.items[step->out[i]->id];
        made->fixed = fixed;
        made->ready_after = fixed ? 0 : steps->count;
    }
    return true;
}

bool wf_goes_in_pack(const wf_lowering *l, wf_step_kind kind)
{
    return l->packing && (kind == WF_STEP_REDUCE_SCATTER || kind == WF_STEP_ALL_REDUCE);
}

const wf_buffer *wf_emit_move(wf_lowering *l, wf_step_kind kind, wf_axes axes,
                              const wf_buffer *from, const wf_buffer *to)
{
    wf_step step = wf_new_step(l, kind, 1, 1);
    if (!from || !to || !step.in)
        return NULL;
    step.axes = axes;
    step.pack = wf_goes_in_pack(l, kind);
    step.in[0] = from;
    step.out[0] = to;
    return wf_emit(l, &step) ? to : NULL;
}
