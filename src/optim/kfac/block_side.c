/* One factor of a block: a symmetric matrix, or its diagonal. */
#include <assert.h>
#include <float.h>

#include "src/graph/linalg.h"
#include "src/graph/ragged.h"
#include "src/graph/symmetric.h"
#include "src/optim/kfac/block_parts.h"

static wf_dim flat_features(const wf_side *side)
{
    return (wf_dim){side->row.name, wf_shape_count(&side->features)};
}

/* Renaming keeps the stripes that replicas have of a value, and reshaping gathers them. */
wf_value *wf_side_flatten(const wf_block_plan *p, const wf_side *side, wf_value *x)
{
    const wf_names names = wf_shape_names(&side->features);
    if (!x)
        return NULL;
    if (names.count == 1)
        return wf_rename(p->g, x, &names, WF_NAMES(side->row.name));
    return wf_reshape(p->g, x, &names, WF_SHAPE(flat_features(side)));
}

wf_value *wf_side_restore(const wf_block_plan *p, const wf_side *side, wf_value *x)
{
    const wf_names names = wf_shape_names(&side->features);
    if (!x)
        return NULL;
    if (names.count == 1)
        return wf_rename(p->g, x, WF_NAMES(side->row.name), &names);
    return wf_reshape(p->g, x, WF_NAMES(side->row.name), &side->features);
}

wf_shape wf_batched(const wf_block_plan *p, const wf_shape *dims)
{
    wf_shape shape = p->batch;
    for (int i = 0; i < dims->rank && shape.rank < WF_MAX_RANK; i++)
        shape.dims[shape.rank++] = dims->dims[i];
    return shape;
}

wf_value *wf_side_identity(const wf_block_plan *p, const wf_side *side)
{
    wf_graph *g = p->g;
    wf_value *x = wf_fill(g, p->dtype, WF_SHAPE(side->row), 1);
    if (!side->diagonal)
        x = wf_pack_symmetric(g, wf_diagonal_matrix(g, x, side->row.name, side->column),
                              side->row.name, side->column, side->pairs);
    if (!x)
        return NULL;
    const wf_shape shape = wf_batched(p, &x->shape);
    return wf_broadcast(g, x, &shape);
}

wf_value *wf_side_squares(const wf_block_plan *p, const wf_side *side, wf_value *x)
{
    return wf_sum_rows(p, wf_square(p->g, x), NULL, WF_SHAPE(side->row));
}

wf_value *wf_side_moment(const wf_block_plan *p, const wf_side *side, wf_value *x)
{
    if (!x || side->diagonal)
        return wf_side_squares(p, side, x);
    const wf_names batch = wf_ragged_of(x).counts ? (wf_names){0} : p->block->batch;
    return wf_pool_experts(p, x, wf_gram(p->g, x, &batch, side->row.name, side->pairs));
}

wf_value *wf_side_inverse(const wf_block_plan *p, int side, const wf_moments *means,
                          wf_value *ridge)
{
    wf_graph *g = p->g;
    const wf_side *s = &p->sides[side];
    wf_value *mean = means->of[side].moment;
    if (!mean)
        return NULL;
    if (s->diagonal)
        return wf_div(g, wf_scalar_like(g, mean, 1),
                      wf_add(g, mean, wf_cast(g, ridge, mean->dtype)));
    /* A ridge below the rounding of the factor would invert noise, and the rounded inverse would
     * not be positive definite. */
    const double rounding = p->dtype == WF_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
    ridge = wf_maximum(g, ridge, wf_scale(g, means->of[side].trace, rounding));
    wf_value *matrix = wf_unpack_symmetric(g, mean, s->pairs, s->row, s->column);
    return wf_ridge_inverse(g, matrix, ridge, s->row.name, s->column);
}

wf_value *wf_side_apply(const wf_block_plan *p, const wf_side *side, wf_value *m, wf_value *v)
{
    if (!m || !v || wf_shape_find(&m->shape, side->column) < 0)
        return wf_mul(p->g, v, m);
    wf_names names = wf_shape_names(&v->shape);
    const int position = wf_shape_find(&v->shape, side->row.name);
    assert(position >= 0);
    names.names[position] = side->column;
    return wf_rename(p->g, wf_einsum(p->g, m, v, &names), WF_NAMES(side->column),
                     WF_NAMES(side->row.name));
}

wf_value *wf_side_multiply(const wf_block_plan *p, const wf_side *side, wf_value *mean,
                           wf_value *ridge, wf_value *v)
{
    if (!side->diagonal)
        mean = wf_unpack_symmetric(p->g, mean, side->pairs, side->row, side->column);
    return wf_add(p->g, wf_side_apply(p, side, mean, v), wf_times(p->g, v, ridge));
}
