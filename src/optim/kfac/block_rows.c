/* The rows that a use gives a block, and sums over them. */
#include "src/graph/linalg.h"
#include "src/graph/op.h"
#include "src/graph/ragged.h"
#include "src/optim/kfac/block_parts.h"

wf_value *wf_add_any(wf_graph *g, wf_value *a, wf_value *b)
{
    if (a && b)
        return wf_add(g, a, b);
    return a ? a : b;
}

wf_value *wf_times(wf_graph *g, wf_value *x, wf_value *factor)
{
    return x ? wf_mul(g, x, wf_cast(g, factor, x->dtype)) : NULL;
}

/* Where each cell of each window lies along one side of the padded image. */
static wf_value *window_places(wf_graph *g, wf_dim side, wf_dim window, int64_t stride)
{
    const wf_dim starts = {side.name, (side.size - window.size) / stride + 1};
    return wf_add(g, wf_scale(g, wf_cast(g, wf_range(g, starts), WF_FLOAT64), (double)stride),
                  wf_cast(g, wf_range(g, window), WF_FLOAT64));
}

static wf_value *look_up_patches(wf_graph *g, wf_value *image, const wf_shape *patch,
                                 const wf_convolution_spec *spec)
{
    if (spec->padding > 0) {
        image = wf_pad(g, image, spec->rows, spec->padding, spec->padding, 0);
        image = wf_pad(g, image, spec->columns, spec->padding, spec->padding, 0);
    }
    if (!image)
        return NULL;
    const wf_dim rows = wf_shape_dim(&image->shape, spec->rows);
    const wf_dim columns = wf_shape_dim(&image->shape, spec->columns);
    wf_value *down = window_places(g, rows, patch->dims[0], spec->stride);
    wf_value *across = window_places(g, columns, patch->dims[1], spec->stride);
    wf_value *ids =
        wf_cast(g, wf_add(g, wf_scale(g, down, (double)columns.size), across), WF_INT32);
    if (!ids)
        return NULL;
    wf_shape shape =
        wf_shape_without(&image->shape, WF_NAMES(rows.name, columns.name, patch->dims[2].name));
    const wf_shape *cells =
        WF_SHAPE(wf_shape_dim(&ids->shape, rows.name), wf_shape_dim(&ids->shape, columns.name),
                 patch->dims[0], patch->dims[1]);
    wf_error err;
    if (!wf_shape_extend(&shape, cells, &err))
        return wf_graph_reject(g, &err);
    const wf_dim pixels = {"kfac_pixel", rows.size * columns.size};
    return wf_gather(g, wf_reshape(g, image, WF_NAMES(rows.name, columns.name), WF_SHAPE(pixels)),
                     wf_broadcast(g, ids, &shape), pixels.name);
}

/* With a filter that copies each element of a patch to an output of its own. */
static wf_value *convolve_patches(wf_graph *g, wf_value *image, const wf_shape *patch,
                                  const wf_convolution_spec *spec)
{
    const char *output = "kfac_patch";
    const wf_dim elements = {"kfac_element", wf_shape_count(patch)};
    wf_value *eye = wf_cast(g, wf_eye(g, elements, output), image->dtype);
    wf_value *filter = wf_reshape(g, eye, WF_NAMES(elements.name), patch);
    return wf_reshape(g, wf_convolution(g, image, filter, spec), WF_NAMES(output), patch);
}

/* [examples..., rows, columns, window rows, window columns, channels]. A lookup costs the same for
 * a pixel of any depth, so it is the slower way for a picture's few channels. */
static wf_value *patches_of(const wf_block_plan *p, wf_value *image,
                            const wf_convolution_spec *spec)
{
    enum { MOST_CONVOLVED = 400 }; /* products for each pixel of a patch */
    wf_shape patch = wf_shape_minus(&p->block->weight->shape, &p->batch);
    patch.rank = 3;
    if (!spec->rows || !spec->columns || spec->stride < 1)
        return wf_graph_fail(p->g, "layer '%s' needs the sides and stride of its convolution",
                             p->block->name);
    if (image && wf_shape_count(&patch) * patch.dims[2].size <= MOST_CONVOLVED)
        return convolve_patches(p->g, image, &patch, spec);
    return look_up_patches(p->g, image, &patch, spec);
}

/* Adds the dimensions that `x` lacks, in front. Ragged rows stand for the batch as they are. */
static wf_value *widened(const wf_block_plan *p, wf_value *x, const wf_shape *dims)
{
    if (!x || wf_ragged_of(x).counts)
        return x;
    wf_shape shape = wf_shape_minus(dims, &x->shape);
    wf_error err;
    return wf_shape_extend(&shape, &x->shape, &err) ? wf_broadcast(p->g, x, &shape)
                                                    : wf_graph_reject(p->g, &err);
}

/* Those of the side that is not cut into patches. */
static wf_shape rows_of_use(const wf_block_plan *p, const wf_block_use *use)
{
    const wf_value *x = p->block->kind == WF_BLOCK_TRANSPOSED ? use->a : use->g;
    const wf_value *main = p->block->weight ? p->block->weight : p->block->bias;
    const bool has_channels = p->block->kind == WF_BLOCK_DEPTHWISE;
    const int side = p->block->kind == WF_BLOCK_TRANSPOSED ? WF_SIDE_A : WF_SIDE_G;
    const wf_shape rows =
        wf_rows_shape(p, x, has_channels ? &main->shape : &p->sides[side].features);
    return wf_ragged_of(x).counts ? rows : wf_batched(p, &rows);
}

wf_value *wf_use_side(const wf_block_plan *p, const wf_block_use *use, int side)
{
    const wf_block_kind kind = p->block->kind;
    wf_value *x = side == WF_SIDE_A ? use->a : use->g;
    const bool is_image = side == WF_SIDE_A
                              ? kind == WF_BLOCK_CONVOLUTION || kind == WF_BLOCK_DEPTHWISE
                              : kind == WF_BLOCK_TRANSPOSED;
    if (kind != WF_BLOCK_EMBEDDING || side == WF_SIDE_G)
        x = wf_cast(p->g, x, p->dtype);
    const wf_shape rows = rows_of_use(p, use);
    return widened(p, is_image ? patches_of(p, x, &use->convolution) : x, &rows);
}

wf_value *wf_use_masked(const wf_block_plan *p, const wf_block_use *use, wf_value *x)
{
    if (!x || !use->mask)
        return x;
    wf_value *mask = wf_cast(p->g, use->mask, x->dtype);
    return wf_broadcast(p->g, wf_where(p->g, mask, x, wf_scalar_like(p->g, x, 0)), &x->shape);
}

wf_value *wf_use_ones(const wf_block_plan *p, const wf_block_use *use)
{
    const wf_shape rows = rows_of_use(p, use);
    return wf_use_masked(p, use, wf_fill(p->g, WF_FLOAT64, &rows, 1));
}

wf_value *wf_pool_experts(const wf_block_plan *p, const wf_value *rows, wf_value *sums)
{
    const wf_ragged ragged = wf_ragged_of(rows);
    if (!ragged.counts || wf_shape_find(&p->batch, ragged.experts.name) >= 0)
        return sums;
    return wf_sum(p->g, sums, WF_NAMES(ragged.experts.name));
}

wf_value *wf_sum_rows(const wf_block_plan *p, wf_value *a, wf_value *b, const wf_shape *features)
{
    wf_graph *g = p->g;
    if (!a)
        return NULL;
    const wf_shape shape = wf_batched(p, features);
    const wf_names kept = wf_shape_names(&shape);
    const wf_shape rows = wf_shape_minus(&a->shape, &shape);
    const wf_names summed = wf_shape_names(&rows);
    if (!wf_ragged_of(a).counts)
        return b ? wf_einsum(g, a, b, &kept) : wf_broadcast(g, wf_sum(g, a, &summed), &shape);
    if (!b)
        b = wf_fill(g, a->dtype, WF_SHAPE(a->shape.dims[0]), 1);
    return wf_broadcast(g, wf_pool_experts(p, a, wf_grouped_outer(g, a, b)), &shape);
}

wf_value *wf_block_total(const wf_block_plan *p, wf_value *x)
{
    if (!x)
        return NULL;
    const wf_shape own = wf_shape_minus(&x->shape, &p->batch);
    const wf_names summed = wf_shape_names(&own);
    return wf_sum(p->g, x, &summed);
}
