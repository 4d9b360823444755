/* Cutting a tensor into shards, telling what shards are parts of, and joining them. */
#include "src/engine/shards.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/labels.h"

bool wf_shards_init(wf_shards *s, const wf_sharding *sharding, wf_error *err)
{
    s->sharding = *sharding;
    s->parts = wf_alloc_array(wf_device_count(sharding), sizeof *s->parts, err);
    return s->parts != NULL;
}

void wf_shards_clear(wf_shards *s)
{
    for (int device = 0; s->parts && device < wf_device_count(&s->sharding); device++)
        wf_tensor_unref(s->parts[device]);
    free(s->parts);
    free(s->sent);
    *s = (wf_shards){0};
}

wf_phrase wf_device_title(const wf_sharding *sharding, int device)
{
    const wf_shape *mesh = &sharding->mesh;
    wf_phrase title = wf_format("device %d", device + 1);
    for (int axis = 0; axis < mesh->rank; axis++)
        title =
            wf_format("%s%s%s=%d%s", title.text, axis ? ", " : " (", mesh->dims[axis].name,
                      wf_coordinate(sharding, device, axis) + 1, axis + 1 < mesh->rank ? "" : ")");
    return title;
}

int wf_require_axis(const wf_sharding *sharding, const char *name, wf_error *err)
{
    const int position = wf_shape_find(&sharding->mesh, name);
    if (position >= 0)
        return position;
    wf_suggestion suggestion = {.unknown = name};
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        wf_suggestion_offer(&suggestion, sharding->mesh.dims[axis].name);
    wf_suggestion_fail(&suggestion, "mesh axis", err);
    return -1;
}

wf_tensor *wf_shards_new_part(const wf_view *slice, const wf_tensor *like, wf_error *err)
{
    wf_shape shape = slice->shape;
    for (int d = 0; d < shape.rank; d++) {
        wf_dim *dim = &shape.dims[d];
        const wf_labels *all = wf_dim_labels(&slice->whole->dims[d]);
        const bool labelled = all && dim->size > 0;
        dim->labels = labelled ? wf_labels_part(all, slice->first[d], dim->size, err) : NULL;
        if (labelled && !dim->labels)
            return NULL;
    }
    wf_tensor *part = wf_tensor_new(slice->dtype, &shape, NULL, err);
    if (part)
        wf_tensor_set_levels(part, wf_tensor_levels(like));
    return part;
}

static bool place(wf_shards *s, const wf_shape *shape, wf_error *err)
{
    if (!wf_place_tensor(&s->sharding, "the tensor", shape, &s->placement, err))
        return false;
    for (int d = 0; d < shape->rank; d++) {
        const int axis = wf_axis_of(&s->sharding, shape->dims[d].name);
        if (axis >= 0) {
            s->placement.along[axis] = (wf_share){WF_SPLIT, shape->dims[d].name};
            s->striped[axis] = shape->dims[d];
        }
    }
    return true;
}

bool wf_shards_split(wf_shards *s, const wf_sharding *sharding, const wf_tensor *t, wf_error *err)
{
    const wf_view all = wf_view_whole(wf_tensor_dtype(t), wf_tensor_shape(t), wf_tensor_data(t));
    if (!wf_shards_init(s, sharding, err) || !place(s, all.whole, err))
        return false;
    for (int device = 0; device < wf_device_count(sharding); device++) {
        wf_view slice = wf_slice_of(sharding, &s->placement, all.dtype, all.whole, device);
        s->parts[device] = wf_shards_new_part(&slice, t, err);
        if (!s->parts[device])
            return false;
        slice.data = wf_tensor_edit(s->parts[device]);
        wf_view_copy(&slice, &all);
    }
    return true;
}

/* Whether every part has as much of a dimension as that share of an axis gives it. */
static bool has_stripes(const wf_shards *s, int axis, wf_share share, wf_dim dim)
{
    wf_placement placement = {0};
    placement.along[axis] = share;
    for (int device = 0; device < wf_device_count(&s->sharding); device++) {
        const wf_shape *shape = s->parts[device] ? wf_tensor_shape(s->parts[device]) : WF_SCALAR;
        const wf_stripe stripe = wf_stripe_of(&s->sharding, &placement, dim, device);
        if (wf_shape_find(shape, dim.name) < 0 || wf_shape_size(shape, dim.name) != stripe.size)
            return false;
    }
    return true;
}

void wf_shards_inherit(wf_shards *s, const wf_shards *origin)
{
    for (int axis = 0; axis < s->sharding.mesh.rank; axis++) {
        wf_dim dim = origin->striped[axis];
        if (!dim.name || s->striped[axis].name || wf_placement_axis(&s->placement, dim.name) >= 0)
            continue;
        wf_share share = origin->placement.along[axis];
        if (!has_stripes(s, axis, share, dim)) { /* A stencil uses up its halo, and any ends. */
            dim.size = share.spread == WF_HALO ? share.halo.size : dim.size;
            share = (wf_share){WF_SPLIT, dim.name};
        }
        if (has_stripes(s, axis, share, dim)) {
            s->placement.along[axis] = share;
            s->striped[axis] = dim;
        }
    }
}

static wf_phrase part_text(const wf_shards *s, int device)
{
    return wf_format("%s has %s %s", wf_device_title(&s->sharding, device).text,
                     wf_shape_text(wf_tensor_shape(s->parts[device])).text,
                     wf_dtype_name(wf_tensor_dtype(s->parts[device])));
}

static bool check_part(const wf_shards *s, const wf_shape *whole, int device, wf_error *err)
{
    const wf_tensor *part = s->parts[device];
    const wf_view slice =
        wf_slice_of(&s->sharding, &s->placement, wf_tensor_dtype(s->parts[0]), whole, device);
    wf_shape shape = *wf_tensor_shape(part);
    for (int d = 0; d < shape.rank; d++)
        shape.dims[d].labels = NULL;
    if (wf_tensor_dtype(part) == slice.dtype && wf_shape_equal(&shape, &slice.shape))
        return true;
    return wf_fail(err, "%s, but %s; they must be alike, or the stripes of a split",
                   part_text(s, 0).text, part_text(s, device).text);
}

bool wf_shards_whole(const wf_shards *s, wf_shape *whole, wf_error *err)
{
    const int devices = wf_device_count(&s->sharding);
    for (int device = 0; device < devices; device++)
        if (!s->parts[device])
            return wf_fail(err, "%s holds neither a tensor nor a number",
                           wf_device_title(&s->sharding, device).text);
    *whole = *wf_tensor_shape(s->parts[0]);
    for (int d = 0; d < whole->rank; d++) {
        const int axis = wf_placement_axis(&s->placement, whole->dims[d].name);
        if (axis >= 0)
            whole->dims[d] = s->striped[axis];
    }
    for (int device = 0; device < devices; device++)
        if (!check_part(s, whole, device, err))
            return false;
    return true;
}

wf_view wf_shards_view(const wf_shards *s, const wf_shape *whole, int device)
{
    wf_tensor *part = s->parts[device];
    wf_view slice = wf_slice_of(&s->sharding, &s->placement, wf_tensor_dtype(part), whole, device);
    slice.data = wf_tensor_edit(part);
    return slice;
}

static bool check_agreement(const wf_shards *s, const wf_view *all, int device, wf_error *err)
{
    const wf_view own = wf_shards_view(s, all->whole, device);
    wf_view joined = own;
    joined.data = wf_alloc_aligned(wf_view_bytes(&own), err);
    if (!joined.data)
        return false;
    const bool same = memcmp(joined.data, own.data, (size_t)wf_view_copy(&joined, all)) == 0;
    free(joined.data);
    return same || wf_fail(err,
                           "%s differs from an earlier device that holds the same elements; if "
                           "they are terms, all_reduce them first, and if stripes, all_gather",
                           wf_device_title(&s->sharding, device).text);
}

wf_tensor *wf_shards_join(const wf_shards *s, wf_error *err)
{
    wf_shape whole;
    if (!wf_shards_whole(s, &whole, err))
        return NULL;
    wf_view all = wf_view_whole(wf_tensor_dtype(s->parts[0]), &whole, NULL);
    wf_tensor *t = wf_shards_new_part(&all, s->parts[0], err);
    if (!t)
        return NULL;
    all.data = wf_tensor_edit(t);
    for (int device = wf_device_count(&s->sharding) - 1; device >= 0; device--) {
        const wf_view slice = wf_shards_view(s, &whole, device);
        wf_view_copy(&all, &slice);
    }
    for (int device = 1; device < wf_device_count(&s->sharding); device++) {
        if (!check_agreement(s, &all, device, err)) {
            wf_tensor_unref(t);
            return NULL;
        }
    }
    return t;
}
