/* Moving a value from one placement to another, a step at a time. Splits come first and gathers
 * last, so that the least is sent. */
#include <limits.h>

#include "src/shard/lowering.h"

static bool is_partial(wf_share share)
{
    return share.spread == WF_PARTIAL_SUM || share.spread == WF_PARTIAL_MAX;
}

/* The stripes that a halo widens, or else the share itself. */
static wf_share without_halo(wf_share share)
{
    return wf_share_has_halo(share) ? (wf_share){WF_SPLIT, share.dim} : share;
}

static int cost_along(wf_share have, wf_share wanted)
{
    if (have.spread == WF_REPLICATED)
        return 1;
    if (!wf_share_is_divided(have))
        return 100;
    return wf_share_equal(have, without_halo(wanted)) ? 5 : 10;
}

/* Orders the ways to a target by the collectives that they need. */
static int distance(const wf_placement *from, const wf_placement *to)
{
    int total = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        const wf_share have = from->along[axis];
        if (wf_share_equal(have, to->along[axis]))
            continue;
        if (is_partial(to->along[axis]) || have.spread == WF_HALO)
            return INT_MAX;
        total += cost_along(have, to->along[axis]);
    }
    return total;
}

static const wf_buffer *nearest_version(const wf_buffer *first, const wf_placement *target)
{
    const wf_buffer *nearest = first;
    for (const wf_buffer *other = first->next_version; other; other = other->next_version)
        if (distance(&other->placement, target) < distance(&nearest->placement, target))
            nearest = other;
    return nearest;
}

/* The next step: what it is, along which axes, and where it leaves the value. */
typedef struct {
    wf_step_kind kind;
    wf_axes axes;
    wf_placement placement;
} move;

static void include_axis(move *m, int axis, wf_share share)
{
    m->axes |= 1U << axis;
    m->placement.along[axis] = share;
}

/* A dimension is never split along two axes at once, even on the way. */
static bool can_split(const wf_placement *now, wf_share wanted)
{
    return wanted.spread == WF_OWNED ||
           (without_halo(wanted).spread == WF_SPLIT && wf_placement_axis(now, wanted.dim) < 0);
}

static move add_halos(const wf_placement *now)
{
    move m = {WF_STEP_HALO_SUM, 0, *now};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (now->along[axis].spread == WF_HALO_SUM)
            include_axis(&m, axis, without_halo(now->along[axis]));
    return m;
}

static move split(const wf_placement *now, const wf_placement *target)
{
    move m = {WF_STEP_COPY, 0, *now};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (now->along[axis].spread == WF_REPLICATED && can_split(now, target->along[axis]))
            include_axis(&m, axis, target->along[axis]);
    return m;
}

static move reduce_scatter(const wf_placement *now, const wf_placement *target)
{
    move m = {WF_STEP_REDUCE_SCATTER, 0, *now};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (now->along[axis].spread == WF_PARTIAL_SUM && wf_share_is_divided(target->along[axis]) &&
            can_split(now, target->along[axis]))
            include_axis(&m, axis, target->along[axis]);
    return m;
}

static move all_reduce(const wf_placement *now, const wf_placement *target)
{
    move m = {WF_STEP_ALL_REDUCE, 0, *now};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (is_partial(now->along[axis]) && !is_partial(target->along[axis]))
            include_axis(&m, axis, (wf_share){0});
    return m;
}

static move all_to_all(const wf_placement *now, const wf_placement *target)
{
    move m = {WF_STEP_ALL_TO_ALL, 0, *now};
    for (int axis = 0; !m.axes && axis < WF_MAX_MESH_AXES; axis++)
        if (wf_share_is_divided(now->along[axis]) &&
            !wf_share_equal(now->along[axis], target->along[axis]) &&
            can_split(now, target->along[axis]))
            include_axis(&m, axis, without_halo(target->along[axis]));
    return m;
}

/* Along all its axes at once, so corners come straight from the devices that have them. */
static move fetch_halos(const wf_placement *now, const wf_placement *target)
{
    move m = {WF_STEP_HALO, 0, *now};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (target->along[axis].spread == WF_HALO &&
            wf_share_equal(now->along[axis], without_halo(target->along[axis])))
            include_axis(&m, axis, target->along[axis]);
    return m;
}

static move all_gather(const wf_placement *now, const wf_placement *target)
{
    move m = {WF_STEP_ALL_GATHER, 0, *now};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (!wf_share_equal(now->along[axis], target->along[axis]) &&
            wf_share_is_divided(now->along[axis]))
            include_axis(&m, axis, (wf_share){0});
    return m;
}

static move next_move(const wf_buffer *from, const wf_placement *target)
{
    const wf_placement *now = &from->placement;
    move m = add_halos(now);
    if (!m.axes)
        m = split(now, target);
    if (!m.axes && !from->counts)
        m = reduce_scatter(now, target);
    if (!m.axes)
        m = all_reduce(now, target);
    if (!m.axes)
        m = all_to_all(now, target);
    if (!m.axes)
        m = fetch_halos(now, target);
    return m.axes ? m : all_gather(now, target);
}

/* A reduce-scatter needs room for all its terms and all its stripes at once. If it is cut into
 * pieces of about this many elements, later stripes take the place of earlier terms. */
enum { FULL_SCATTER = 1 << 21 };

static bool is_full(const wf_step *step)
{
    int64_t count = 0;
    for (int i = 0; i < step->in_count; i++)
        count += wf_min_i64(wf_shape_count(&step->in[i]->value->shape), FULL_SCATTER);
    return step->kind == WF_STEP_REDUCE_SCATTER && count >= FULL_SCATTER;
}

/* Values that are ready at the same time share a reduction or an exchange of halos, and so its
 * barriers: all the gradients of a step, say. Returns the position of one that `from` can join, or
 * -1. */
static int64_t joinable_step(const wf_lowering *l, const wf_buffer *from, const move *m)
{
    const wf_step *steps = l->program->steps.items;
    const int pack = wf_goes_in_pack(l, m->kind);
    if (m->kind != WF_STEP_ALL_REDUCE && m->kind != WF_STEP_REDUCE_SCATTER &&
        m->kind != WF_STEP_HALO && m->kind != WF_STEP_HALO_SUM)
        return -1;
    for (int64_t i = l->program->steps.count - 1; i >= from->ready_after; i--)
        if (steps[i].kind == m->kind && steps[i].axes == m->axes && steps[i].pack == pack)
            return !pack && is_full(&steps[i]) ? -1 : i;
    return -1;
}

static const wf_buffer *join_step(wf_lowering *l, int64_t position, const wf_buffer *from,
                                  wf_buffer *to)
{
    if (!wf_extend_step(l, &l->program->steps.items[position], from, to))
        return NULL;
    to->ready_after = position + 1;
    return to;
}

/* Whether a move only takes a stripe of a constant's first dimension, which needs no copy. */
static bool takes_stretch_of_constant(const wf_buffer *from, const move *m)
{
    if (m->kind != WF_STEP_COPY || from->root->kind != WF_BUFFER_CONSTANT || from->counts)
        return false;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        const wf_share share = m->placement.along[axis];
        if (share.spread != WF_REPLICATED &&
            (share.spread != WF_SPLIT || wf_shape_find(&from->value->shape, share.dim) != 0))
            return false;
    }
    return true;
}

/* The same for a device's slice of a variable. */
static bool takes_stretch_of_variable(const wf_buffer *from, const move *m)
{
    if (m->kind != WF_STEP_COPY || from->kind != WF_BUFFER_VARIABLE)
        return false;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        const wf_share share = m->placement.along[axis];
        if (wf_axes_has(m->axes, axis) &&
            (share.spread != WF_SPLIT || wf_shape_find(&from->value->shape, share.dim) != 0))
            return false;
    }
    return true;
}

/* An owner has its copy already, and the others need none. */
static bool only_drops_copies(const move *m)
{
    return m->kind == WF_STEP_COPY && (m->axes & ~wf_owned_axes(&m->placement)) == 0;
}

static const wf_buffer *make_move(wf_lowering *l, const wf_buffer *from, const move *m)
{
    if (only_drops_copies(m) || takes_stretch_of_constant(from, m))
        return wf_add_alias(l, from->value, &m->placement, from);
    if (takes_stretch_of_variable(from, m)) {
        wf_buffer *stripe = wf_add_alias(l, from->value, &m->placement, from);
        if (stripe)
            stripe->stretch = stripe;
        return stripe;
    }
    wf_buffer *to = wf_add_version(l, WF_BUFFER_WORK, from->value, &m->placement);
    const int64_t position = to ? joinable_step(l, from, m) : -1;
    if (position >= 0)
        return join_step(l, position, from, to);
    return wf_emit_move(l, m->kind, m->axes, from, to);
}

const wf_buffer *wf_convert(wf_lowering *l, const wf_value *x, const wf_placement *target)
{
    const wf_buffer *buffer = nearest_version(l->versions[x->id], target);
    while (buffer && !wf_placement_equal(&buffer->placement, target)) {
        const move m = next_move(buffer, target);
        buffer = make_move(l, buffer, &m);
    }
    return buffer;
}
