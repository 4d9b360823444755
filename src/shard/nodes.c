/* Lowering one node: a leaf, a view, a scan or a kernel. */
#include <assert.h>

#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"
#include "src/shard/lowering.h"

static bool lower_leaf(wf_lowering *l, const wf_value *x, wf_buffer_kind kind)
{
    wf_placement placement = {0}; /* Every device can read all of a constant. */
    if (kind != WF_BUFFER_CONSTANT && !wf_place_value(l->sharding, x, &placement, l->err))
        return false;
    if (kind == WF_BUFFER_INPUT && l->request.arrival)
        placement = *l->request.arrival;
    const wf_axes shared = wf_follow_mark(l, x, &placement);
    wf_buffer *buffer = wf_add_version(l, kind, x, &placement);
    if (!buffer)
        return false;
    buffer->shared = shared;
    return kind != WF_BUFFER_INPUT || wf_list_add(&l->program->inputs, buffer, l->err);
}

/* Gives a view's result the bytes of its input, as that is in the placement `from`. */
static bool add_view(wf_lowering *l, const wf_node *view, const wf_placement *from,
                     const wf_placement *to, wf_axes shared)
{
    wf_buffer *alias = wf_add_alias(l, view->outputs, to, wf_convert(l, view->inputs[0], from));
    if (alias)
        alias->shared = shared;
    return alias != NULL;
}

static bool lower_mark(wf_lowering *l, const wf_node *node, wf_placement placement)
{
    const wf_axes shared = wf_follow_mark(l, node->outputs, &placement);
    l->packing =
        l->sharding->teamwork.packs != 0 && wf_mark_of(node->outputs).kind == WF_MARK_SHARED;
    const bool ok = add_view(l, node, &placement, &placement, shared);
    l->packing = false;
    return ok;
}

/* Sums are lazy: terms pass through a linear node, and are reduced when something needs the total.
 * So a weight that is used many times costs one all-reduce. */

/* Whether an input is in terms along an axis, and leaving it so spares an all-reduce. */
static bool offers_terms(const wf_lowering *l, const wf_value *x, int axis)
{
    return l->versions[x->id]->placement.along[axis].spread == WF_PARTIAL_SUM &&
           l->uses[x->id] == 1;
}

/* The largest input whose terms pass through the node along an axis, or NULL if none do. A factor
 * must be fixed: one that turned infinite would give NaN where the total gives infinity. */
static const wf_value *passing_terms(const wf_lowering *l, const wf_node *node, int axis)
{
    const bool additive = node->op->flags & WF_OP_ADDITIVE;
    const wf_value *largest = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        if (!wf_node_reads(node, i))
            continue;
        if (offers_terms(l, x, axis) && (additive || (!largest && node->op->linear >> i & 1))) {
            if (!largest || wf_shape_count(&x->shape) > wf_shape_count(&largest->shape))
                largest = x;
        } else if (additive || !l->versions[x->id]->fixed ||
                   l->versions[x->id]->placement.along[axis].spread == WF_PARTIAL_SUM) {
            return NULL;
        }
    }
    const bool grows =
        largest && wf_shape_count(&node->outputs->shape) > wf_shape_count(&largest->shape);
    return grows ? NULL : largest;
}

/* Partial along the idle axes where terms pass through the node, and replicated elsewhere. */
static wf_placement lazy_sums(const wf_lowering *l, const wf_node *node, wf_axes busy)
{
    wf_placement lazy = {0};
    const bool linear = node->op->flags & WF_OP_ADDITIVE || node->op->linear;
    for (int axis = 0; linear && axis < l->sharding->mesh.rank; axis++) {
        const wf_value *terms = wf_axes_has(busy, axis) ? NULL : passing_terms(l, node, axis);
        if (terms)
            lazy.along[axis] = l->versions[terms->id]->placement.along[axis];
    }
    return lazy;
}

/* `input` is NULL for an output, which takes them all. */
static void keep_terms(const wf_lowering *l, wf_placement *placement, const wf_placement *lazy,
                       const wf_value *input)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (lazy->along[axis].spread != WF_REPLICATED && (!input || offers_terms(l, input, axis)))
            placement->along[axis] = lazy->along[axis];
}

static wf_axes split_axes(const wf_placement *placement)
{
    wf_axes axes = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        axes |= (wf_axes)wf_share_is_divided(placement->along[axis]) << axis;
    return axes;
}

/* Whether cutting each of two dimensions into stripes divides a value's elements alike. */
static bool cuts_alike(const wf_shape *a, const char *in_a, const wf_shape *b, const char *in_b,
                       int64_t stripes)
{
    for (int64_t i = 1; i <= stripes; i++)
        if (wf_stripe_start(wf_shape_size(a, in_a), stripes, i) * wf_shape_stride(a, in_a) !=
            wf_stripe_start(wf_shape_size(b, in_b), stripes, i) * wf_shape_stride(b, in_b))
            return false;
    return true;
}

/* The dimension of a view whose stripes are those of `dim` in its input, or NULL. */
static const char *seen_as(const wf_node *view, const char *dim, int64_t stripes,
                           const wf_placement *so_far)
{
    assert(dim);
    const wf_shape *from = &view->inputs[0]->shape;
    const wf_shape *to = &view->outputs->shape;
    if (wf_shape_find(from, dim) < 0) /* a part of ragged rows */
        return dim;
    const char *found = NULL;
    for (int i = wf_ragged_of(view->outputs).counts != NULL; i < to->rank; i++) {
        const char *name = to->dims[i].name;
        if (wf_placement_axis(so_far, name) < 0 && cuts_alike(from, dim, to, name, stripes) &&
            (!found || wf_same(name, dim)))
            found = name;
    }
    return found;
}

/* How a view lies if its input is divided so; replicated if no division of it is the same. */
static wf_share carried_over(const wf_node *view, wf_share share, int64_t stripes,
                             const wf_placement *so_far)
{
    if (share.spread == WF_OWNED)
        return view->outputs->shape.rank > 0 ? share : (wf_share){0};
    const char *dim = seen_as(view, share.dim, stripes, so_far);
    return dim ? (wf_share){WF_SPLIT, dim} : (wf_share){0};
}

/* Adds to a value's placement the stripes that it is shared out in, and returns their axes. */
static wf_axes keep_shared(const wf_buffer *made, wf_placement *placement)
{
    wf_axes kept = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        const wf_share share = made->placement.along[axis];
        if (wf_axes_has(made->shared, axis) && placement->along[axis].spread == WF_REPLICATED &&
            wf_placement_axis(placement, share.dim) < 0) {
            placement->along[axis] = share;
            kept |= 1U << axis;
        }
    }
    return kept;
}

/* A view moves nothing. If the layout treats its new names differently, its readers convert it. */
static bool lower_view(wf_lowering *l, const wf_node *node)
{
    wf_placement from;
    if (!wf_place_value(l->sharding, node->inputs[0], &from, l->err))
        return false;
    const wf_axes shared = keep_shared(l->versions[node->inputs[0]->id], &from);
    const wf_placement lazy = lazy_sums(l, node, split_axes(&from));
    wf_placement to = lazy;
    for (int axis = 0; axis < l->sharding->mesh.rank; axis++) {
        if (!wf_share_is_divided(from.along[axis]))
            continue;
        to.along[axis] =
            carried_over(node, from.along[axis], l->sharding->mesh.dims[axis].size, &to);
        if (to.along[axis].spread == WF_REPLICATED)
            from.along[axis] = (wf_share){0};
    }
    keep_terms(l, &from, &lazy, node->inputs[0]);
    return add_view(l, node, &from, &to, shared & split_axes(&to));
}

static bool set_kernel_inputs(wf_lowering *l, const wf_step *step, const wf_division *division,
                              const wf_placement *lazy)
{
    for (int i = 0; i < step->in_count; i++) {
        const wf_value *x = step->node->inputs[i];
        if (wf_node_reads(step->node, i)) {
            wf_placement placement = wf_place_operand(division, x, WF_REPLICATED);
            wf_place_halos(step->node, i, &placement);
            keep_terms(l, &placement, lazy, x);
            step->in[i] = wf_convert(l, x, &placement);
        } else {
            step->in[i] = wf_add_buffer(l, WF_BUFFER_UNREAD, x, &(wf_placement){0});
        }
        if (!step->in[i])
            return false;
    }
    return true;
}

static bool lower_kernel(wf_lowering *l, const wf_node *node)
{
    wf_division division;
    wf_step step = wf_new_step(l, WF_STEP_KERNEL, node->input_count, node->output_count);
    if (!step.in || !wf_divide_node(l->sharding, node, &division, l->err))
        return false;
    step.node = node;
    wf_axes busy = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        busy |= (wf_axes)(division.dims[axis] != NULL) << axis;
    const wf_placement lazy = lazy_sums(l, node, busy);
    const wf_axes shared = wf_share_work(l, node, &lazy, &division);
    if (!set_kernel_inputs(l, &step, &division, &lazy))
        return false;

    const bool updates = wf_updates_in_place(l, &step, &division);
    const wf_spread partial = node->op->flags & WF_OP_REDUCES_MAX ? WF_PARTIAL_MAX : WF_PARTIAL_SUM;
    for (int i = 0; i < node->output_count; i++) {
        const wf_value *y = &node->outputs[i];
        wf_placement placement = wf_place_operand(&division, y, partial);
        wf_place_halos(node, node->input_count + i, &placement);
        keep_terms(l, &placement, &lazy, NULL);
        wf_buffer *made = updates && step.in[i]->root->kind == WF_BUFFER_VARIABLE
                              ? wf_add_alias(l, y, &placement, step.in[i])
                              : wf_add_version(l, WF_BUFFER_WORK, y, &placement);
        if (!made)
            return false;
        made->shared = shared & split_axes(&placement);
        step.out[i] = made;
    }
    return updates ? wf_list_add(&l->updates, step, l->err) : wf_emit(l, &step);
}

/* As the body has it: where the layout says, but with all the turns of what is scanned or stacked.
 */
static bool place_for_scan(wf_lowering *l, const wf_value *x, const char *turns,
                           wf_placement *placement)
{
    if (!wf_place_value(l->sharding, x, placement, l->err))
        return false;
    const int axis = turns ? wf_placement_axis(placement, turns) : -1;
    if (axis >= 0)
        placement->along[axis] = (wf_share){0};
    return true;
}

static bool set_scan_inputs(wf_lowering *l, const wf_step *step, const wf_scan_form *form)
{
    for (int i = 0; i < step->in_count; i++) {
        const wf_value *x = step->node->inputs[i];
        wf_placement placement;
        if (!place_for_scan(l, x, wf_scan_is_scanned(form, i) ? form->dim : NULL, &placement))
            return false;
        step->in[i] = wf_convert(l, x, &placement);
        if (!step->in[i])
            return false;
    }
    return true;
}

/* Sets the step's outputs, and lowers as much of the body as they need. */
static wf_program *lower_body(wf_lowering *l, const wf_step *step, const wf_scan_form *form)
{
    int count = 0;
    const wf_export *exports = wf_graph_exports(form->body, &count);
    wf_value **results = wf_lowering_alloc(l, count, sizeof *results);
    wf_request request = {.graph = form->body, .outputs = results};
    for (int i = 0; results && i < count; i++) {
        const wf_value *y = &step->node->outputs[i];
        const bool is_carry = i < form->carries;
        const bool used = is_carry || l->uses[y->id] > 0;
        wf_placement placement;
        if (!place_for_scan(l, y, is_carry ? NULL : form->dim, &placement))
            return NULL;
        step->out[i] = wf_add_version(l, used ? WF_BUFFER_WORK : WF_BUFFER_UNREAD, y, &placement);
        if (!step->out[i])
            return NULL;
        if (used && wf_scan_echoed_carry(form, i) < 0)
            results[request.output_count++] = exports[i].value;
    }
    return results ? wf_lower(&request, l->sharding, l->err) : NULL;
}

static bool lower_scan(wf_lowering *l, const wf_node *node)
{
    const wf_scan_form form = wf_scan_form_of(node);
    wf_step step = wf_new_step(l, WF_STEP_SCAN, node->input_count, node->output_count);
    step.node = node;
    if (!step.in || !set_scan_inputs(l, &step, &form))
        return false;
    step.body = lower_body(l, &step, &form);
    if (step.body && wf_emit(l, &step))
        return true;
    wf_program_free(step.body);
    return false;
}

bool wf_lower_node(wf_lowering *l, const wf_node *node)
{
    wf_placement home;
    for (int i = 0; i < node->output_count; i++)
        if (!wf_place_value(l->sharding, &node->outputs[i], &home, l->err))
            return false;
    if (node->op == &wf_op_input)
        return lower_leaf(l, node->outputs, WF_BUFFER_INPUT);
    if (node->op == &wf_op_variable)
        return lower_leaf(l, node->outputs, WF_BUFFER_VARIABLE);
    if (node->op == &wf_op_constant)
        return lower_leaf(l, node->outputs, WF_BUFFER_CONSTANT);
    if (node->op == &wf_op_scan)
        return lower_scan(l, node);
    if (wf_mark_of(node->outputs).kind != WF_MARK_NONE)
        return lower_mark(l, node, home);
    return node->op->flags & WF_OP_VIEW ? lower_view(l, node) : lower_kernel(l, node);
}
