/* F = R A (x) G, for rows that are taken to be independent. */
#include "src/graph/ragged.h"
#include "src/optim/kfac/block_parts.h"

static wf_moments kronecker_unit(const wf_block_plan *p)
{
    wf_value *one = wf_fill(p->g, WF_FLOAT64, &p->batch, 1);
    wf_moments unit = {.rows = one, .terms = one};
    for (int i = 0; i < WF_SIDES; i++) {
        unit.of[i].moment = wf_side_identity(p, &p->sides[i]);
        unit.of[i].trace = wf_fill(p->g, WF_FLOAT64, &p->batch, (double)p->sides[i].row.size);
    }
    return unit;
}

wf_value *wf_factor_rows(const wf_block_plan *p, const wf_block_use *use, int side)
{
    const wf_side *s = &p->sides[side];
    wf_value *x = wf_move_last(p->g, wf_side_flatten(p, s, wf_use_side(p, use, side)), s->row.name);
    return wf_use_masked(p, use, s->has_one ? wf_pad(p->g, x, s->row.name, 0, 1, 1) : x);
}

/* How often each id occurs. */
static wf_value *count_ids(const wf_block_plan *p, const wf_block_use *use)
{
    const wf_side *s = &p->sides[WF_SIDE_A];
    const wf_shape table = wf_batched(p, WF_SHAPE(s->row));
    return wf_scatter_add(p->g, wf_cast(p->g, wf_use_ones(p, use), p->dtype),
                          wf_use_side(p, use, WF_SIDE_A), s->row.name, &table);
}

/* Adds one use to a side's moment, and to the sum of its squares. */
static void add_use(const wf_block_plan *p, const wf_block_use *use, int side, wf_moments *sums)
{
    wf_graph *g = p->g;
    const wf_side *s = &p->sides[side];
    const bool are_ids = p->block->kind == WF_BLOCK_EMBEDDING && side == WF_SIDE_A;
    wf_value *x = are_ids ? NULL : wf_factor_rows(p, use, side);
    wf_value *moment = are_ids ? count_ids(p, use) : wf_side_moment(p, s, x);
    wf_value *squares = moment;
    if (x && !s->diagonal)
        squares =
            wf_ragged_of(x).counts ? wf_side_squares(p, s, x) : wf_sum_rows(p, x, x, WF_SCALAR);
    sums->of[side].moment = wf_add_any(g, sums->of[side].moment, moment);
    sums->of[side].trace = wf_add_any(g, sums->of[side].trace, squares);
}

static wf_moments kronecker_measure(const wf_block_plan *p, const wf_block_rows *rows)
{
    wf_moments sums = {.terms = rows->terms};
    for (const wf_block_use *use = rows->uses; use < rows->uses + rows->use_count; use++) {
        sums.rows =
            wf_add_any(p->g, sums.rows, wf_sum_rows(p, wf_use_ones(p, use), NULL, WF_SCALAR));
        for (int i = 0; i < WF_SIDES; i++)
            add_use(p, use, i, &sums);
    }
    for (int i = 0; i < WF_SIDES; i++)
        sums.of[i].trace = wf_block_total(p, sums.of[i].trace);
    return sums;
}

/* a / b, and 1 unless both are above 0. */
static wf_value *ratio_or_one(const wf_block_plan *p, wf_value *a, wf_value *b)
{
    wf_value *known = wf_gt(p->g, wf_minimum(p->g, a, b), wf_block_number(p, 0));
    return wf_where(p->g, known, wf_div(p->g, a, b), wf_block_number(p, 1));
}

wf_factor_damping wf_damp_factors(const wf_block_plan *p, const wf_moments *means,
                                  wf_value *damping)
{
    wf_graph *g = p->g;
    const wf_block_options *options = &p->block->options;
    wf_value *repeats = ratio_or_one(p, means->rows, means->terms);
    wf_value *power = wf_block_number(p, 1 + options->extra_power);
    wf_value *each = wf_sqrt(g, wf_div(g, damping, wf_pow(g, repeats, power)));
    if (options->without_pi)
        return (wf_factor_damping){repeats, {each, each}};
    wf_value *sizes[WF_SIDES];
    for (int i = 0; i < WF_SIDES; i++)
        sizes[i] = wf_scale(g, means->of[i].trace, 1 / (double)p->sides[i].row.size);
    wf_value *pi = wf_sqrt(g, ratio_or_one(p, sizes[WF_SIDE_A], sizes[WF_SIDE_G]));
    return (wf_factor_damping){repeats, {wf_mul(g, each, pi), wf_div(g, each, pi)}};
}

/* The inverse of a full A with a bias is kept in three parts, [[inner, edge], [edge', corner]], so
 * that no step has to copy a weight and its bias into one matrix. */
enum { INVERSE_G, INVERSE_A, EDGE, CORNER };

static bool is_parted(const wf_block_plan *p)
{
    return p->sides[WF_SIDE_A].has_one && !p->sides[WF_SIDE_A].diagonal;
}

static wf_value *all_but_last(wf_graph *g, wf_value *x, const char *name)
{
    return x ? wf_slice(g, x, name, 0, wf_shape_size(&x->shape, name) - 1) : NULL;
}

/* Without that dimension. */
static wf_value *last(wf_graph *g, wf_value *x, const char *name)
{
    if (!x)
        return NULL;
    return wf_sum(g, wf_slice(g, x, name, wf_shape_size(&x->shape, name) - 1, 1), WF_NAMES(name));
}

/* Replicas have stripes of a weight's inputs, and so of the inverse of A, but all of that of G. */
static wf_inverted kronecker_invert(const wf_block_plan *p, const wf_moments *means,
                                    wf_value *damping)
{
    wf_graph *g = p->g;
    const wf_side *s = &p->sides[WF_SIDE_A];
    const wf_factor_damping d = wf_damp_factors(p, means, damping);
    wf_value *of_a = wf_side_inverse(p, WF_SIDE_A, means, d.ridges[WF_SIDE_A]);
    wf_value *of_g = wf_side_inverse(p, WF_SIDE_G, means, d.ridges[WF_SIDE_G]);
    of_g = wf_times(g, of_g, wf_div(g, wf_block_number(p, 1), d.repeats));
    wf_inverted parts = {2,
                         {{"G_inverse", of_g, WF_MARK_SMALL}, {"A_inverse", of_a, WF_MARK_SHARED}}};
    if (!is_parted(p))
        return parts;
    wf_value *border = last(g, of_a, s->row.name);
    border = wf_rename(g, border, WF_NAMES(s->column), WF_NAMES(s->row.name));
    return (wf_inverted){
        4,
        {parts.items[INVERSE_G],
         {"A_inverse", all_but_last(g, all_but_last(g, of_a, s->row.name), s->column),
          WF_MARK_SHARED},
         {"A_inverse_edge", all_but_last(g, border, s->row.name), WF_MARK_SHARED},
         {"A_inverse_corner", last(g, border, s->row.name), WF_MARK_SMALL}},
    };
}

static wf_block_vector flattened(const wf_block_plan *p, wf_block_vector v)
{
    const wf_side *outputs = &p->sides[WF_SIDE_G];
    v.weight = wf_side_flatten(p, &p->sides[WF_SIDE_A], v.weight);
    return (wf_block_vector){wf_side_flatten(p, outputs, v.weight),
                             wf_side_flatten(p, outputs, v.bias)};
}

static wf_block_vector restored(const wf_block_plan *p, wf_block_vector v)
{
    const wf_side *outputs = &p->sides[WF_SIDE_G];
    v.weight = wf_side_restore(p, &p->sides[WF_SIDE_A], v.weight);
    return (wf_block_vector){wf_side_restore(p, outputs, v.weight),
                             wf_side_restore(p, outputs, v.bias)};
}

wf_value *wf_join_vector(const wf_block_plan *p, wf_block_vector v)
{
    const char *row = p->sides[WF_SIDE_A].row.name;
    v = flattened(p, v);
    if (!v.bias)
        return v.weight;
    wf_value *bias = wf_reshape(p->g, v.bias, &(wf_names){0}, WF_SHAPE({row, 1}));
    return wf_concat(p->g, v.weight, bias, row);
}

wf_block_vector wf_part_vector(const wf_block_plan *p, wf_value *matrix)
{
    const char *row = p->sides[WF_SIDE_A].row.name;
    if (!p->block->bias)
        return restored(p, (wf_block_vector){matrix});
    return restored(p, (wf_block_vector){all_but_last(p->g, matrix, row), last(p->g, matrix, row)});
}

static wf_block_vector kronecker_solve(const wf_block_plan *p, wf_value *const *inverses,
                                       wf_block_vector v)
{
    wf_graph *g = p->g;
    const wf_side *inputs = &p->sides[WF_SIDE_A];
    const wf_side *outputs = &p->sides[WF_SIDE_G];
    v = is_parted(p) ? flattened(p, v) : (wf_block_vector){wf_join_vector(p, v)};
    wf_value *half = wf_side_apply(p, outputs, inverses[INVERSE_G], v.weight);
    wf_value *weight = wf_side_apply(p, inputs, inverses[INVERSE_A], half);
    if (!is_parted(p))
        return wf_part_vector(p, weight);
    wf_value *bias = wf_side_apply(p, outputs, inverses[INVERSE_G], v.bias);
    v.weight = wf_add(g, weight, wf_mul(g, inverses[EDGE], bias));
    v.bias = wf_add(g, wf_dot(g, inverses[EDGE], half, WF_NAMES(inputs->row.name)),
                    wf_mul(g, bias, inverses[CORNER]));
    return restored(p, v);
}

static wf_block_vector kronecker_multiply(const wf_block_plan *p, const wf_moments *means,
                                          wf_value *damping, wf_block_vector v)
{
    const wf_factor_damping d = wf_damp_factors(p, means, damping);
    wf_value *x = wf_join_vector(p, v);
    for (int i = 0; i < WF_SIDES; i++)
        x = wf_side_multiply(p, &p->sides[i], means->of[i].moment, d.ridges[i], x);
    return wf_part_vector(p, wf_times(p->g, x, d.repeats));
}

#define KRONECKER_ROW                                                       \
    .factored = true, .unit = kronecker_unit, .measure = kronecker_measure, \
    .invert = kronecker_invert, .solve = kronecker_solve, .multiply = kronecker_multiply

const wf_approximation wf_kron = {.name = "kron", KRONECKER_ROW};
const wf_approximation wf_kron_indep = {.name = "kron_indep", KRONECKER_ROW};
