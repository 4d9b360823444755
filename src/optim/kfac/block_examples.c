/* Blocks without factors: the mean outer product of each example's gradient, or its diagonal. Their
 * moments are divided by the terms of the loss, which so stand as their rows. */
#include "src/graph/ragged.h"
#include "src/optim/kfac/block_parts.h"

/* The diagonal keeps the weight's moments where a factored block has A, and the bias's as G. */
static const wf_value *variable_of(const wf_block_plan *p, int side)
{
    return side == WF_SIDE_A ? p->block->weight : p->block->bias;
}

static wf_shape own_shape(const wf_block_plan *p, const wf_value *variable)
{
    return wf_shape_minus(&variable->shape, &p->batch);
}

/* One use's part of the gradient of a variable, for each example. */
static wf_value *gradient_of_use(const wf_block_plan *p, const wf_block_rows *rows,
                                 const wf_block_use *use, int side)
{
    wf_value *dy = wf_use_masked(p, use, wf_use_side(p, use, WF_SIDE_G));
    if (!dy || p->block->kind == WF_BLOCK_GENERIC)
        return dy;
    if (wf_ragged_of(dy).counts)
        return wf_graph_fail(p->g, "layer '%s': the rows of experts have no examples to sum over",
                             p->block->name);
    const wf_shape examples = wf_shape_only(&dy->shape, &rows->examples);
    wf_shape kept = wf_shape_minus(&examples, &p->batch);
    const wf_shape own = own_shape(p, variable_of(p, side));
    for (int i = 0; i < own.rank && kept.rank < WF_MAX_RANK; i++)
        kept.dims[kept.rank++] = own.dims[i];
    wf_value *x = side == WF_SIDE_A ? wf_use_masked(p, use, wf_use_side(p, use, WF_SIDE_A)) : NULL;
    return wf_sum_rows(p, dy, x, &kept);
}

static wf_value *gradient_of_examples(const wf_block_plan *p, const wf_block_rows *rows, int side)
{
    wf_value *total = NULL;
    for (int i = 0; variable_of(p, side) && i < rows->use_count; i++)
        total = wf_add_any(p->g, total, gradient_of_use(p, rows, &rows->uses[i], side));
    return total;
}

/* The diagonal */

static wf_moments diagonal_unit(const wf_block_plan *p)
{
    wf_moments unit = {.rows = wf_fill(p->g, WF_FLOAT64, &p->batch, 1)};
    for (int i = 0; i < WF_SIDES; i++) {
        if (!variable_of(p, i))
            continue;
        const wf_shape own = own_shape(p, variable_of(p, i));
        unit.of[i].moment = wf_fill(p->g, p->dtype, &variable_of(p, i)->shape, 1);
        unit.of[i].trace = wf_fill(p->g, WF_FLOAT64, &p->batch, (double)wf_shape_count(&own));
    }
    return unit;
}

/* The gradient of a dense layer's row is an outer product. Rows are taken to be independent, as in
 * kron_indep, so no example needs a gradient of its own, which is as large as the weight. */
static wf_value *dense_squares(const wf_block_plan *p, const wf_block_rows *rows, int side)
{
    wf_graph *g = p->g;
    const wf_shape own = own_shape(p, variable_of(p, side));
    wf_value *total = NULL;
    for (const wf_block_use *use = rows->uses; use < rows->uses + rows->use_count; use++) {
        wf_value *x = wf_square(g, wf_use_masked(p, use, wf_use_side(p, use, WF_SIDE_A)));
        wf_value *dy = wf_square(g, wf_use_masked(p, use, wf_use_side(p, use, WF_SIDE_G)));
        total = wf_add_any(g, total,
                           side == WF_SIDE_A ? wf_sum_rows(p, x, dy, &own)
                                             : wf_sum_rows(p, dy, NULL, &own));
    }
    return total;
}

static wf_moments diagonal_measure(const wf_block_plan *p, const wf_block_rows *rows)
{
    wf_moments sums = {.rows = rows->terms};
    for (int i = 0; i < WF_SIDES; i++) {
        if (!variable_of(p, i))
            continue;
        const wf_shape own = own_shape(p, variable_of(p, i));
        sums.of[i].moment =
            p->block->kind == WF_BLOCK_DENSE
                ? dense_squares(p, rows, i)
                : wf_sum_rows(p, wf_square(p->g, gradient_of_examples(p, rows, i)), NULL, &own);
        sums.of[i].trace = wf_block_total(p, sums.of[i].moment);
    }
    return sums;
}

static wf_value *damped(const wf_block_plan *p, const wf_moments *means, int side,
                        wf_value *damping)
{
    return wf_add(p->g, means->of[side].moment, wf_cast(p->g, damping, p->dtype));
}

static wf_inverted diagonal_invert(const wf_block_plan *p, const wf_moments *means,
                                   wf_value *damping)
{
    static const char *const names[] = {"weight_divisor", "bias_divisor"};
    wf_inverted parts = {0};
    for (int i = 0; i < WF_SIDES; i++) {
        if (!variable_of(p, i))
            continue;
        parts.items[parts.count].name = names[i];
        parts.items[parts.count].value = damped(p, means, i, damping);
        parts.items[parts.count++].keeping = WF_MARK_SHARED;
    }
    return parts;
}

static wf_block_vector diagonal_solve(const wf_block_plan *p, wf_value *const *inverses,
                                      wf_block_vector v)
{
    return (wf_block_vector){v.weight ? wf_div(p->g, v.weight, inverses[0]) : NULL,
                             v.bias ? wf_div(p->g, v.bias, inverses[v.weight ? 1 : 0]) : NULL};
}

static wf_block_vector diagonal_multiply(const wf_block_plan *p, const wf_moments *means,
                                         wf_value *damping, wf_block_vector v)
{
    return (wf_block_vector){
        v.weight ? wf_mul(p->g, v.weight, damped(p, means, WF_SIDE_A, damping)) : NULL,
        v.bias ? wf_mul(p->g, v.bias, damped(p, means, WF_SIDE_G, damping)) : NULL};
}

const wf_approximation wf_diagonal_block = {
    .name = "diagonal",
    .unit = diagonal_unit,
    .measure = diagonal_measure,
    .invert = diagonal_invert,
    .solve = diagonal_solve,
    .multiply = diagonal_multiply,
};

/* The full block is the one factor G, over the weight and then the bias. */

static wf_value *joined(const wf_block_plan *p, wf_block_vector v)
{
    const wf_side *s = &p->sides[WF_SIDE_G];
    wf_value *weight = wf_side_flatten(p, s, v.weight);
    wf_value *bias = wf_side_flatten(p, s, v.bias);
    if (weight && bias)
        return wf_concat(p->g, weight, bias, s->row.name);
    return weight ? weight : bias;
}

static wf_block_vector parted(const wf_block_plan *p, wf_value *x)
{
    const wf_side *s = &p->sides[WF_SIDE_G];
    const int64_t each = wf_shape_count(&s->features);
    return (wf_block_vector){
        wf_side_restore(p, s, wf_slice(p->g, x, s->row.name, 0, each)),
        wf_side_restore(p, s, wf_slice(p->g, x, s->row.name, s->row.size - each, each)),
    };
}

static wf_moments full_unit(const wf_block_plan *p)
{
    const wf_side *s = &p->sides[WF_SIDE_G];
    wf_moments unit = {.rows = wf_fill(p->g, WF_FLOAT64, &p->batch, 1)};
    unit.of[WF_SIDE_G].moment = wf_side_identity(p, s);
    unit.of[WF_SIDE_G].trace = wf_fill(p->g, WF_FLOAT64, &p->batch, (double)s->row.size);
    return unit;
}

static wf_moments full_measure(const wf_block_plan *p, const wf_block_rows *rows)
{
    const wf_side *s = &p->sides[WF_SIDE_G];
    wf_value *u = joined(p, (wf_block_vector){gradient_of_examples(p, rows, WF_SIDE_A),
                                              gradient_of_examples(p, rows, WF_SIDE_G)});
    wf_moments sums = {.rows = rows->terms};
    sums.of[WF_SIDE_G].moment = wf_side_moment(p, s, u);
    sums.of[WF_SIDE_G].trace = wf_block_total(p, wf_side_squares(p, s, u));
    return sums;
}

static wf_inverted full_invert(const wf_block_plan *p, const wf_moments *means, wf_value *damping)
{
    return (wf_inverted){
        1, {{"inverse", wf_side_inverse(p, WF_SIDE_G, means, damping), WF_MARK_SMALL}}};
}

static wf_block_vector full_solve(const wf_block_plan *p, wf_value *const *inverses,
                                  wf_block_vector v)
{
    return parted(p, wf_side_apply(p, &p->sides[WF_SIDE_G], inverses[0], joined(p, v)));
}

static wf_block_vector full_multiply(const wf_block_plan *p, const wf_moments *means,
                                     wf_value *damping, wf_block_vector v)
{
    return parted(p, wf_side_multiply(p, &p->sides[WF_SIDE_G], means->of[WF_SIDE_G].moment, damping,
                                      joined(p, v)));
}

const wf_approximation wf_full_block = {
    .name = "full",
    .unit = full_unit,
    .measure = full_measure,
    .invert = full_invert,
    .solve = full_solve,
    .multiply = full_multiply,
};
