/* Sharing out work that replicas would repeat. It starts at a value that is cut into stripes along
 * the axes where the layout would copy it, and the kernels that read such a value follow it. */
#include "src/graph/build.h"
#include "src/shard/lowering.h"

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

static bool can_divide_by(const wf_node *node, const wf_division *division, const char *dim)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (division->dims[axis] && wf_same(division->dims[axis], dim))
            return false;
    const wf_names special = wf_node_dims_in_role(node, WF_DIM_ANY_ROLE);
    return !wf_names_has(&special, dim) && !wf_node_needs_whole(node, dim);
}

/* The largest input that is shared out along an axis, or NULL. */
static const wf_buffer *leading_input(const wf_lowering *l, const wf_node *node, int axis)
{
    const wf_buffer *leader = NULL;
    for (int i = 0; i < node->input_count; i++) {
        const wf_buffer *x = wf_node_reads(node, i) ? l->versions[node->inputs[i]->id] : NULL;
        if (x && wf_axes_has(x->shared, axis) &&
            (!leader || wf_shape_count(&x->value->shape) > wf_shape_count(&leader->value->shape)))
            leader = x;
    }
    return leader;
}

wf_axes wf_share_work(const wf_lowering *l, const wf_node *node, wf_division *division)
{
    wf_axes shared = 0;
    for (int axis = 0; !wf_ragged_of_node(node).counts && axis < l->sharding->mesh.rank; axis++) {
        const wf_buffer *leader = division->dims[axis] ? NULL : leading_input(l, node, axis);
        if (leader && can_divide_by(node, division, leader->placement.along[axis].dim)) {
            division->dims[axis] = leader->placement.along[axis].dim;
            shared |= 1U << axis;
        }
    }
    return shared;
}
