/* Sharing out work that replicas would repeat. It starts at a value that is cut into stripes along
 * the axes where the layout would copy it, and the kernels that read such a value follow it. That
 * value is marked as shared, or else is a long sum over devices: a reduce-scatter now and an
 * all-gather later send no more than an all-reduce. A kernel follows an owner too, and then has all
 * of each operand, so any kernel can. */
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/shard/lowering.h"

/* In elements. Below this, the work that is saved does not pay for another collective. */
enum { LEAST_SHARED_SUM = 1 << 15 };

/* The part of a dimension that its largest stripe is. */
static double largest_part(wf_dim dim, int64_t stripes)
{
    const int64_t largest = (dim.size + stripes - 1) / stripes;
    return dim.size > 0 ? (double)largest / (double)dim.size : 1;
}

/* An early dimension has long runs in memory, so a later one must be clearly more even. */
static const char *dim_to_share(const wf_shape *shape, const wf_placement *placement,
                                int64_t stripes)
{
    const char *best = NULL;
    double best_part = 1;
    for (int i = 0; i < shape->rank; i++) {
        const double part = largest_part(shape->dims[i], stripes);
        if (wf_placement_axis(placement, shape->dims[i].name) < 0 && part < 0.875 * best_part) {
            best = shape->dims[i].name;
            best_part = part;
        }
    }
    return best;
}

wf_axes wf_share_out(const wf_sharding *sharding, const wf_shape *shape, wf_placement *placement)
{
    wf_axes shared = 0;
    for (int axis = 0; axis < sharding->mesh.rank; axis++) {
        const char *dim = dim_to_share(shape, placement, sharding->mesh.dims[axis].size);
        if (dim && placement->along[axis].spread == WF_REPLICATED) {
            placement->along[axis] = (wf_share){WF_SPLIT, dim};
            shared |= 1U << axis;
        }
    }
    return shared;
}

/* State that is kept whole, such as a cache, would have to be gathered again after each change. */
static bool reads_whole_state(const wf_node *node, const char *dim)
{
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        if (wf_value_is_variable(x) && !wf_value_is_trainable(x) &&
            wf_mark_of(x).kind != WF_MARK_SHARED && wf_shape_find(&x->shape, dim) >= 0)
            return true;
    }
    return false;
}

static bool can_divide_by(const wf_node *node, const wf_division *division, const char *dim)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (division->dims[axis] && wf_same(division->dims[axis], dim))
            return false;
    const wf_names special = wf_node_dims_in_role(node, WF_DIM_ANY_ROLE);
    return !wf_names_has(&special, dim) && !wf_node_needs_whole(node, dim) &&
           !reads_whole_state(node, dim);
}

static bool is_long_sum(const wf_buffer *x, int axis)
{
    return x->placement.along[axis].spread == WF_PARTIAL_SUM &&
           wf_shape_count(&x->value->shape) >= LEAST_SHARED_SUM;
}

/* The dimension by which an input is shared out along an axis, or could be as it is summed. */
static const char *dim_offered(const wf_lowering *l, const wf_buffer *x, int axis)
{
    if (wf_axes_has(x->shared, axis))
        return x->placement.along[axis].dim;
    if (!is_long_sum(x, axis))
        return NULL;
    return dim_to_share(&x->value->shape, &x->placement, l->sharding->mesh.dims[axis].size);
}

/* That of the largest input that offers one, or NULL. */
static const char *leading_dim(const wf_lowering *l, const wf_node *node, int axis)
{
    const char *leader = NULL;
    int64_t largest = 0;
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        const char *dim = wf_node_reads(node, i) ? dim_offered(l, l->versions[x->id], axis) : NULL;
        if (dim && wf_shape_count(&x->shape) > largest) {
            leader = dim;
            largest = wf_shape_count(&x->shape);
        }
    }
    return leader;
}

/* That of the largest input that has an owner, or else replicated. */
static wf_share leading_owner(const wf_lowering *l, const wf_node *node, int axis)
{
    wf_share leader = {0};
    int64_t largest = -1;
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        if (!wf_node_reads(node, i) || wf_shape_count(&x->shape) <= largest)
            continue;
        if (l->versions[x->id]->placement.along[axis].spread == WF_OWNED) {
            leader = l->versions[x->id]->placement.along[axis];
            largest = wf_shape_count(&x->shape);
        }
    }
    return leader;
}

wf_axes wf_share_work(const wf_lowering *l, const wf_node *node, const wf_placement *lazy,
                      wf_division *division)
{
    /* A routing and all that has its rows must be divided alike, so only the layout does that. */
    if (node->op == &wf_op_route || wf_ragged_of_node(node).counts)
        return 0;
    wf_axes shared = 0;
    for (int axis = 0; axis < l->sharding->mesh.rank; axis++) {
        if (division->dims[axis] || lazy->along[axis].spread != WF_REPLICATED)
            continue;
        division->owners.along[axis] = leading_owner(l, node, axis);
        const bool owned = division->owners.along[axis].spread == WF_OWNED;
        const char *dim = owned ? NULL : leading_dim(l, node, axis);
        if (dim && can_divide_by(node, division, dim))
            division->dims[axis] = dim;
        if (owned || division->dims[axis])
            shared |= 1U << axis;
    }
    return shared;
}
