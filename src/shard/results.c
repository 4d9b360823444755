/* The end of a program: its outputs, then the guard, then the writes to variables. */
#include "src/graph/op.h"
#include "src/shard/lowering.h"

/* The write to a variable, or NULL. */
static const wf_write *write_to(const wf_lowering *l, const wf_value *variable)
{
    for (int i = 0; i < l->request.write_count; i++)
        if (l->request.writes[i].variable == variable)
            return &l->request.writes[i];
    return NULL;
}

/* Whether a value lies as a variable does, but for stripes along `axes`, where that is copied. */
static bool fits_into(const wf_placement *value, const wf_placement *variable, wf_axes *axes)
{
    *axes = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        if (wf_share_equal(value->along[axis], variable->along[axis]))
            continue;
        if (!wf_share_is_divided(value->along[axis]) ||
            variable->along[axis].spread != WF_REPLICATED)
            return false;
        *axes |= 1U << axis;
    }
    return true;
}

bool wf_updates_in_place(const wf_lowering *l, const wf_step *step, const wf_division *division)
{
    const wf_node *node = step->node;
    if (!(node->op->flags & WF_OP_IN_PLACE) || node->output_count > node->input_count)
        return false;
    for (int i = 0; i < node->output_count; i++) {
        const wf_value *y = &node->outputs[i];
        const wf_buffer *old = step->in[i];
        const wf_write *write = write_to(l, old->value);
        const wf_placement placement = wf_place_operand(division, y, WF_PARTIAL_SUM);
        wf_axes axes;
        if (!write || write->value != y || l->uses[y->id] != 1 ||
            !wf_placement_equal(&placement, &old->placement) ||
            !fits_into(&placement, &l->versions[old->value->id]->placement, &axes))
            return false;
    }
    return true;
}

static const wf_buffer *snapshot(wf_lowering *l, const wf_buffer *buffer)
{
    const wf_buffer *copy = wf_add_buffer(l, WF_BUFFER_WORK, buffer->value, &buffer->placement);
    return wf_emit_move(l, WF_STEP_COPY, 0, buffer, copy);
}

static bool place_output(wf_lowering *l, const wf_value *y, wf_placement *placement)
{
    if (wf_ragged_of(y).counts)
        return wf_fail(l->err,
                       "%s holds the rows sent to experts, whose number varies, so it cannot be "
                       "a result; combine the rows first",
                       wf_value_title(y).text);
    *placement = l->request.departure ? *l->request.departure : (wf_placement){0};
    if (l->request.departure)
        return true;
    if (l->request.form != WF_OUTPUTS_WHOLE && !wf_place_value(l->sharding, y, placement, l->err))
        return false;
    for (int axis = 0; l->request.form == WF_OUTPUTS_UNREDUCED && axis < WF_MAX_MESH_AXES; axis++) {
        const wf_share made = l->versions[y->id]->placement.along[axis];
        if (made.spread == WF_PARTIAL_SUM && placement->along[axis].spread == WF_REPLICATED)
            placement->along[axis] = made;
    }
    return true;
}

static bool lower_output(wf_lowering *l, const wf_value *y)
{
    wf_placement placement;
    const wf_buffer *buffer = place_output(l, y, &placement) ? wf_convert(l, y, &placement) : NULL;
    const wf_buffer_kind home = buffer ? buffer->root->kind : WF_BUFFER_WORK;
    if (home == WF_BUFFER_INPUT || home == WF_BUFFER_VARIABLE) /* Those may change under it. */
        buffer = snapshot(l, buffer);
    return buffer && wf_list_add(&l->program->outputs, buffer, l->err);
}

/* Stripes of new values are gathered straight into their variables, all in one collective. */
static bool gather_into(wf_lowering *l, const wf_buffer *variable, const wf_buffer *stripe,
                        wf_axes axes)
{
    int64_t i = 0;
    while (i < l->updates.count &&
           (l->updates.items[i].kind != WF_STEP_ALL_GATHER || l->updates.items[i].axes != axes))
        i++;
    const wf_step empty = {.kind = WF_STEP_ALL_GATHER, .axes = axes};
    return (i < l->updates.count || wf_list_add(&l->updates, empty, l->err)) &&
           wf_extend_step(l, &l->updates.items[i], stripe, variable);
}

static bool lower_write(wf_lowering *l, const wf_write *write, wf_steps *steps)
{
    const wf_buffer *variable = l->versions[write->variable->id];
    const wf_buffer *made = l->versions[write->value->id];
    wf_axes axes;
    if (fits_into(&made->placement, &variable->placement, &axes) && axes)
        return gather_into(l, variable, made, axes);
    const wf_buffer *value = wf_convert(l, write->value, &variable->placement);
    if (value && value->root == variable) /* updated in place, or left as it is */
        return true;
    const wf_step step = wf_new_step(l, WF_STEP_COPY, 1, 1);
    if (!value || !step.in)
        return false;
    step.in[0] = value;
    step.out[0] = variable;
    return wf_list_add(steps, step, l->err);
}

bool wf_lower_early_write(wf_lowering *l, const wf_node *node)
{
    const wf_write *write = l->request.writes_early ? write_to(l, node->outputs) : NULL;
    return !write || lower_write(l, write, &l->program->steps);
}

/* An update must see the old value of every variable, even one that another update has written. */
static bool keep_old_values(wf_lowering *l, const wf_step *update)
{
    for (int i = 0; i < update->in_count; i++) {
        const wf_buffer *root = update->in[i]->root;
        const bool own = i < update->out_count && update->out[i]->root == root;
        if (!own && root->kind == WF_BUFFER_VARIABLE && write_to(l, root->value))
            update->in[i] = snapshot(l, update->in[i]);
        if (!update->in[i])
            return false;
    }
    return true;
}

static bool lower_guard(wf_lowering *l)
{
    const wf_value *guard = l->request.guard;
    wf_step step = wf_new_step(l, WF_STEP_GUARD, guard != NULL, 0);
    if (!step.in)
        return false;
    step.axes = wf_all_axes(l->sharding);
    if (guard)
        step.in[0] = wf_convert(l, guard, &(wf_placement){0});
    return (!guard || step.in[0]) && wf_emit(l, &step);
}

bool wf_lower_results(wf_lowering *l)
{
    bool ok = true;
    for (int i = 0; ok && i < l->request.output_count; i++)
        ok = lower_output(l, l->request.outputs[i]);
    for (int i = 0; ok && !l->request.writes_early && i < l->request.write_count; i++)
        ok = lower_write(l, &l->request.writes[i], &l->updates);
    for (int64_t i = 0; ok && i < l->updates.count; i++)
        ok = keep_old_values(l, &l->updates.items[i]);
    ok = ok && (l->updates.count == 0 || lower_guard(l));
    for (int64_t i = 0; ok && i < l->updates.count; i++)
        ok = wf_list_add(&l->program->steps, l->updates.items[i], l->err);
    return ok;
}
