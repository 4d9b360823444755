#include "src/shard/placement.h"

#include "src/base/memory.h"
#include "src/graph/build.h"

int wf_splitting_axis(const wf_sharding *sharding, const char *dim)
{
    const int axis = wf_axis_of(sharding, dim);
    return axis >= 0 && sharding->mesh.dims[axis].size > 1 ? axis : -1;
}

static bool is_striped(const wf_share *share)
{
    return share->spread == WF_SPLIT || wf_share_has_halo(*share);
}

static bool halos_equal(wf_halo a, wf_halo b)
{
    return a.size == b.size && a.stride == b.stride && a.before == b.before && a.after == b.after;
}

bool wf_share_equal(wf_share a, wf_share b)
{
    return a.spread == b.spread && a.owner == b.owner &&
           (!is_striped(&a) || (wf_same(a.dim, b.dim) && halos_equal(a.halo, b.halo)));
}

bool wf_placement_equal(const wf_placement *a, const wf_placement *b)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (!wf_share_equal(a->along[axis], b->along[axis]))
            return false;
    return true;
}

int wf_placement_axis(const wf_placement *placement, const char *dim)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (is_striped(&placement->along[axis]) && wf_same(placement->along[axis].dim, dim))
            return axis;
    return -1;
}

wf_axes wf_owned_axes(const wf_placement *placement)
{
    wf_axes axes = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        axes |= (wf_axes)(placement->along[axis].spread == WF_OWNED) << axis;
    return axes;
}

bool wf_placement_reaches(const wf_sharding *sharding, const wf_placement *placement, int device)
{
    for (int axis = 0; axis < sharding->mesh.rank; axis++) {
        const wf_share *share = &placement->along[axis];
        if (share->spread == WF_OWNED && wf_coordinate(sharding, device, axis) != share->owner)
            return false;
    }
    return true;
}

/* The elements, of `size`, that a stripe of the work touches. */
static wf_stripe reached_by(wf_stripe work, const wf_halo *halo, int64_t size)
{
    const int64_t first = wf_max_i64(work.first * halo->stride - halo->before, 0);
    const int64_t last = (work.first + work.size - 1) * halo->stride + halo->after;
    const int64_t end = wf_min_i64(last + 1, size);
    return work.size > 0 && first < end ? (wf_stripe){first, end - first} : (wf_stripe){0};
}

wf_stripe wf_stripe_of(const wf_sharding *sharding, const wf_placement *placement, wf_dim dim,
                       int device)
{
    if (!wf_placement_reaches(sharding, placement, device))
        return (wf_stripe){0};
    const int axis = wf_placement_axis(placement, dim.name);
    if (axis < 0)
        return (wf_stripe){0, dim.size};
    const int64_t stripes = sharding->mesh.dims[axis].size;
    const int index = wf_coordinate(sharding, device, axis);
    const wf_share *share = &placement->along[axis];
    const int64_t size = wf_share_has_halo(*share) ? share->halo.size : dim.size;
    const int64_t first = wf_stripe_start(size, stripes, index);
    const wf_stripe own = {first, wf_stripe_start(size, stripes, index + 1) - first};
    return wf_share_has_halo(*share) ? reached_by(own, &share->halo, dim.size) : own;
}

wf_view wf_slice_of(const wf_sharding *sharding, const wf_placement *placement, wf_dtype dtype,
                    const wf_shape *whole, int device)
{
    wf_view view = wf_view_whole(dtype, whole, NULL);
    for (int i = 0; i < whole->rank; i++) {
        const wf_stripe stripe = wf_stripe_of(sharding, placement, whole->dims[i], device);
        view.first[i] = stripe.first;
        view.shape.dims[i].size = stripe.size;
    }
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        if (!is_striped(&placement->along[axis]) &&
            wf_coordinate(sharding, device, axis) != placement->along[axis].owner)
            view.primary = false;
    return view;
}

wf_phrase wf_value_title(const wf_value *x)
{
    const char *name = wf_value_name(x) ? wf_value_name(x) : x->label;
    if (name)
        return wf_format("%s", name);
    const wf_node *node = x->node;
    return wf_format("%s%s%s", node->scope, *node->scope ? " " : "", node->op->name);
}

/* A division in the making. Once two dimensions want one axis, it only remembers them. */
typedef struct {
    const wf_sharding *sharding;
    wf_division division;
    const char *clash;
} divider;

static void claim_axis(divider *d, const char *dim)
{
    const int axis = wf_splitting_axis(d->sharding, dim);
    if (axis < 0 || d->clash)
        return;
    const char **holder = &d->division.dims[axis];
    if (!*holder)
        *holder = dim;
    else if (!wf_same(*holder, dim))
        d->clash = dim;
}

/* Rows may be split by any one of their parts, and by expert unless an operand says otherwise. */
static void claim_for_rows(divider *d, const wf_ragged *ragged)
{
    for (int i = -1; ragged->counts && i < ragged->pairs->rank; i++) {
        const char *part = i < 0 ? ragged->experts.name : ragged->pairs->dims[i].name;
        const int axis = wf_splitting_axis(d->sharding, part);
        const char *holder = axis < 0 ? NULL : d->division.dims[axis];
        if (!holder || !wf_ragged_has_part(ragged, holder))
            claim_axis(d, part);
    }
}

static bool report_clash(const divider *d, const char *subject, wf_error *err)
{
    const int axis = wf_splitting_axis(d->sharding, d->clash);
    const char *name = d->sharding->mesh.dims[axis].name;
    const char *first = d->division.dims[axis];
    return wf_fail(err,
                   "illegal layout: the rules %s:%s and %s:%s put two dimensions on one mesh axis, "
                   "and %s has both; drop one of the rules, or give it an axis of its own",
                   first, name, d->clash, name, subject);
}

static wf_placement place(const wf_division *division, const wf_shape *shape,
                          const wf_ragged *ragged, wf_spread otherwise)
{
    wf_placement placement = {0};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        const char *dim = division->dims[axis];
        const wf_share owner = division->owners.along[axis];
        if (owner.spread == WF_OWNED)
            placement.along[axis] = shape->rank > 0 ? owner : (wf_share){otherwise, owner.dim};
        if (!dim)
            continue;
        const bool has =
            wf_ragged_has_part(ragged, dim) ||
            (wf_shape_find(shape, dim) >= 0 && !wf_axes_has(division->rows_only, axis));
        placement.along[axis] = (wf_share){has ? WF_SPLIT : otherwise, dim};
    }
    return placement;
}

static divider divide_shape(const wf_sharding *sharding, const wf_shape *shape,
                            const wf_ragged *ragged, wf_placement *placement)
{
    divider d = {.sharding = sharding};
    for (int i = ragged->counts != NULL; i < shape->rank; i++)
        claim_axis(&d, shape->dims[i].name);
    claim_for_rows(&d, ragged);
    *placement = place(&d.division, shape, ragged, WF_REPLICATED);
    return d;
}

bool wf_place_tensor(const wf_sharding *sharding, const char *name, const wf_shape *shape,
                     wf_placement *placement, wf_error *err)
{
    const divider d = divide_shape(sharding, shape, &(wf_ragged){0}, placement);
    return !d.clash ||
           report_clash(&d, wf_format("%s %s", name, wf_shape_text(shape).text).text, err);
}

bool wf_place_value(const wf_sharding *sharding, const wf_value *x, wf_placement *placement,
                    wf_error *err)
{
    const wf_ragged ragged = wf_ragged_of(x);
    const divider d = divide_shape(sharding, &x->shape, &ragged, placement);
    if (!d.clash)
        return true;
    const wf_phrase subject =
        wf_format("%s %s%s", wf_value_title(x).text, wf_shape_text(&x->shape).text,
                  ragged.counts ? ", whose rows are tokens sorted by expert," : "");
    return report_clash(&d, subject.text, err);
}

bool wf_node_needs_whole(const wf_node *node, const char *dim)
{
    if (node->op->flags & WF_OP_NEVER_PARTIAL && wf_shape_find(&node->outputs->shape, dim) < 0)
        return true;
    const wf_names whole = wf_node_dims_in_role(node, WF_DIM_WHOLE);
    return wf_names_has(&whole, dim);
}

static void claim_for_operand(divider *d, const wf_node *node, const wf_value *x,
                              const wf_names *yielding)
{
    for (int i = wf_ragged_of(x).counts != NULL; i < x->shape.rank; i++) {
        const char *dim = x->shape.dims[i].name;
        if (wf_splitting_axis(d->sharding, dim) >= 0 && !wf_names_has(yielding, dim) &&
            !wf_node_needs_whole(node, dim))
            claim_axis(d, dim);
    }
}

static void claim_if_free(divider *d, const char *dim)
{
    const int axis = wf_splitting_axis(d->sharding, dim);
    if (axis >= 0 && !d->division.dims[axis])
        claim_axis(d, dim);
    else if (axis >= 0 && wf_same(d->division.dims[axis], dim))
        d->division.rows_only |= 1U << axis;
}

static bool report_node_clash(const divider *d, const wf_node *node, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "%s", wf_value_title(node->outputs).text);
    for (int i = 0; i < node->input_count; i++)
        wf_text_add(&text, " %s %s", i ? "and" : "of", wf_shape_text(&node->inputs[i]->shape).text);
    report_clash(d, wf_text_string(&text), err);
    wf_text_clear(&text);
    return false;
}

bool wf_divide_node(const wf_sharding *sharding, const wf_node *node, wf_division *division,
                    wf_error *err)
{
    divider d = {.sharding = sharding};
    const wf_names yielding = wf_node_dims_in_role(node, WF_DIM_YIELDS);
    for (int i = 0; i < node->input_count; i++)
        if (wf_node_reads(node, i))
            claim_for_operand(&d, node, node->inputs[i], &yielding);
    for (int i = 0; i < node->output_count; i++)
        claim_for_operand(&d, node, &node->outputs[i], &yielding);
    const wf_ragged ragged = wf_ragged_of_node(node);
    claim_for_rows(&d, &ragged);
    for (int i = 0; i < yielding.count; i++)
        claim_if_free(&d, yielding.names[i]);
    *division = d.division;
    return !d.clash || report_node_clash(&d, node, err);
}

wf_placement wf_place_operand(const wf_division *division, const wf_value *x, wf_spread otherwise)
{
    const wf_ragged ragged = wf_ragged_of(x);
    return place(division, &x->shape, &ragged, otherwise);
}

void wf_place_halos(const wf_node *node, int operand, wf_placement *placement)
{
    const bool is_input = operand < node->input_count;
    const wf_value *x =
        is_input ? node->inputs[operand] : &node->outputs[operand - node->input_count];
    const wf_names dims = wf_node_dims_in_role(node, WF_DIM_HALO);
    for (int i = 0; i < dims.count; i++) {
        const int axis = wf_placement_axis(placement, dims.names[i]);
        const wf_halo halo = axis < 0 ? (wf_halo){0} : node->op->halo(node, operand, dims.names[i]);
        const wf_halo own = {wf_shape_size(&x->shape, dims.names[i]), 1};
        if (halo.stride > 0 && !halos_equal(halo, own))
            placement->along[axis] =
                (wf_share){is_input ? WF_HALO : WF_HALO_SUM, dims.names[i], halo};
    }
}
