/* Kronecker blocks whose uses are steps in time, each correlated with the one before (Martens, Ba
 * and Johnson, 2018). Where the paper whitens by C^(-1/2), a Cholesky factor of C^-1 serves: it
 * differs by a rotation, which the eigenvectors undo. */
#include <math.h>

#include "src/graph/linalg.h"
#include "src/graph/symmetric.h"
#include "src/optim/kfac/block_parts.h"

static wf_shape square_of(const wf_side *side)
{
    return *WF_SHAPE(side->row, {side->column, side->row.size});
}

static wf_moments series_unit(const wf_block_plan *p)
{
    wf_moments unit = wf_kron.unit(p);
    unit.links = wf_fill(p->g, WF_FLOAT64, &p->batch, 0);
    for (int i = 0; i < WF_SIDES; i++) {
        const wf_shape square = square_of(&p->sides[i]);
        const wf_shape shape = wf_batched(p, &square);
        unit.of[i].lag = wf_fill(p->g, p->dtype, &shape, 0);
    }
    return unit;
}

/* Adds the products of a use with its own past, or with the use before it. */
static void add_lags(const wf_block_plan *p, const wf_block_use *use, const char *along,
                     wf_moments *sums)
{
    wf_graph *g = p->g;
    const wf_block_use *before = along ? use : use - 1;
    wf_value *ones = wf_use_ones(p, before);
    ones = wf_mul(g, wf_use_ones(p, use), along ? wf_shift(g, ones, along, 1, 0) : ones);
    sums->links = wf_add_any(g, sums->links, wf_sum_rows(p, ones, NULL, WF_SCALAR));
    for (int i = 0; i < WF_SIDES; i++) {
        const wf_side *s = &p->sides[i];
        const wf_shape square = square_of(s);
        wf_value *earlier = wf_factor_rows(p, before, i);
        earlier = wf_rename(g, along ? wf_shift(g, earlier, along, 1, 0) : earlier,
                            WF_NAMES(s->row.name), WF_NAMES(s->column));
        sums->of[i].lag = wf_add_any(g, sums->of[i].lag,
                                     wf_sum_rows(p, wf_factor_rows(p, use, i), earlier, &square));
    }
}

static bool has_time(const wf_block_rows *rows)
{
    for (int i = 0; rows->along && i < rows->use_count; i++)
        if (wf_shape_find(&rows->uses[i].g->shape, rows->along) < 0)
            return false;
    return rows->along || rows->use_count > 1;
}

static wf_moments series_measure(const wf_block_plan *p, const wf_block_rows *rows)
{
    wf_moments sums = wf_kron.measure(p, rows);
    if (!has_time(rows)) {
        wf_graph_fail(p->g,
                      "layer '%s': '%s' needs uses that follow each other in time; name their "
                      "dimension, or choose kron_indep",
                      p->block->name, p->approximation->name);
        return sums;
    }
    for (int i = rows->along ? 0 : 1; i < rows->use_count; i++)
        add_lags(p, &rows->uses[i], rows->along, &sums);
    return sums;
}

/* Algebra on one side's square matrices. */

static wf_value *turned(const wf_block_plan *p, const wf_side *s, wf_value *m)
{
    return wf_transpose(p->g, m, s->row.name, s->column);
}

static wf_value *product(const wf_block_plan *p, const wf_side *s, wf_value *a, wf_value *b)
{
    const char *inner = "kfac_inner";
    const wf_shape square = square_of(s);
    const wf_shape shape = wf_batched(p, &square);
    const wf_names names = wf_shape_names(&shape);
    return wf_einsum(p->g, wf_rename(p->g, a, WF_NAMES(s->column), WF_NAMES(inner)),
                     wf_rename(p->g, b, WF_NAMES(s->row.name), WF_NAMES(inner)), &names);
}

/* One side in float64, on its owner. With C its damped factor: */
typedef struct {
    wf_value *inverse;  /* C^-1 */
    wf_value *root;     /* C^-1 = root root' */
    wf_value *lag;      /* C1 */
    wf_value *whitened; /* root' C1 root */
} chain;

static chain chain_of(const wf_block_plan *p, int side, wf_moments means, wf_value *damping)
{
    wf_graph *g = p->g;
    const wf_side *s = &p->sides[side];
    wf_value *ridge = wf_damp_factors(p, &means, damping).ridges[side];
    means.of[side].moment = wf_cast(g, means.of[side].moment, WF_FLOAT64);
    chain c = {.inverse = wf_side_inverse(p, side, &means, ridge)};
    /* A factor that is not finite must not fail the call: the step tells of it. */
    wf_value *is_finite = wf_gt(g, wf_block_number(p, INFINITY), means.of[side].trace);
    wf_value *definite = wf_where(g, is_finite, c.inverse, wf_eye(g, s->row, s->column));
    c.root = wf_cholesky(g, definite, s->row.name, s->column);
    c.lag = wf_cast(g, means.of[side].lag, WF_FLOAT64);
    c.whitened = product(p, s, turned(p, s, c.root), product(p, s, c.lag, c.root));
    return c;
}

/* A basis in which a side is white and its steps are uncoupled, and how strongly each of its
 * columns follows its own past: from 0 to 1, along the side's row. */
typedef struct {
    wf_value *basis;
    wf_value *memory;
    wf_value *predictor; /* C1' C^-1, in the second option */
} modes;

static modes modes_of(const wf_block_plan *p, const wf_side *s, const chain *c, wf_value *coupling)
{
    wf_graph *g = p->g;
    const wf_eigensystem found = wf_eigen(g, coupling, s->row.name, s->column);
    wf_value *memory = wf_minimum(g, wf_abs(g, found.values), wf_block_number(p, 1));
    return (modes){wf_cast(g, product(p, s, c->root, found.vectors), p->dtype),
                   wf_rename(g, memory, WF_NAMES(s->column), WF_NAMES(s->row.name))};
}

enum { SCALES, BASIS_A, BASIS_G, PREDICTOR_A, PREDICTOR_G };

static wf_inverted in_modes(const wf_block_plan *p, const modes *found, wf_value *scales)
{
    return (wf_inverted){3,
                         {{"scales", wf_cast(p->g, scales, p->dtype), WF_MARK_SHARED},
                          {"A_basis", found[WF_SIDE_A].basis, WF_MARK_SHARED},
                          {"G_basis", found[WF_SIDE_G].basis, WF_MARK_SMALL}}};
}

/* a' v b, or else a v b'. */
static wf_value *between(const wf_block_plan *p, wf_value *const *pair, bool back, wf_value *v)
{
    for (int i = WF_SIDES - 1; i >= 0; i--)
        v = wf_side_apply(p, &p->sides[i], back ? turned(p, &p->sides[i], pair[i]) : pair[i], v);
    return v;
}

static wf_value *scale_modes(const wf_block_plan *p, wf_value *const *inverses, wf_value *v)
{
    wf_value *z = between(p, inverses + BASIS_A, false, v);
    return between(p, inverses + BASIS_A, true, wf_mul(p->g, z, inverses[SCALES]));
}

/* The first option: the lag moments are taken to be symmetric. */

/* The sum of x^|s - t| over all pairs of steps, divided by their number. Where the closed form
 * would cancel, its expansion about 1 is as exact. */
static wf_value *mean_correlation(const wf_block_plan *p, wf_value *x, wf_value *steps)
{
    wf_graph *g = p->g;
    wf_value *gap = wf_sub(g, wf_block_number(p, 1), x);
    wf_value *ends = wf_mul(g, wf_scale(g, x, 2), wf_expm1(g, wf_mul(g, steps, wf_log(g, x))));
    wf_value *bulk = wf_mul(g, gap, wf_offset(g, x, 1));
    wf_value *closed = wf_div(g, wf_add(g, bulk, wf_div(g, ends, steps)), wf_square(g, gap));
    wf_value *slope = wf_scale(g, wf_offset(g, wf_square(g, steps), -1), 1.0 / 3);
    wf_value *is_far = wf_gt(g, wf_mul(g, gap, steps), wf_block_number(p, 1e-5));
    return wf_where(g, is_far, closed, wf_sub(g, steps, wf_mul(g, gap, slope)));
}

static modes first_modes(const wf_block_plan *p, int side, const wf_moments *means,
                         wf_value *damping)
{
    const wf_side *s = &p->sides[side];
    const chain c = chain_of(p, side, *means, damping);
    wf_value *both_ways = wf_add(p->g, c.whitened, turned(p, s, c.whitened));
    return modes_of(p, s, &c, wf_scale(p->g, both_ways, 0.5));
}

static void first_factorize(const wf_block_plan *p, const wf_moments *means, wf_value *damping)
{
    for (int i = 0; i < WF_SIDES; i++)
        first_modes(p, i, means, damping);
}

static wf_inverted first_invert(const wf_block_plan *p, const wf_moments *means, wf_value *damping)
{
    wf_graph *g = p->g;
    const wf_factor_damping d = wf_damp_factors(p, means, damping);
    modes found[WF_SIDES];
    for (int i = 0; i < WF_SIDES; i++)
        found[i] = first_modes(p, i, means, damping);
    wf_value *one = wf_block_number(p, 1);
    wf_value *series = wf_sub(g, means->rows, means->links);
    wf_value *steps =
        wf_where(g, wf_gt(g, series, wf_block_number(p, 0)), wf_div(g, means->rows, series), one);
    wf_value *x = wf_mul(g, found[WF_SIDE_A].memory, found[WF_SIDE_G].memory);
    return in_modes(p, found, wf_div(g, one, wf_mul(g, mean_correlation(p, x, steps), d.repeats)));
}

static wf_block_vector first_solve(const wf_block_plan *p, wf_value *const *inverses,
                                   wf_block_vector v)
{
    return wf_part_vector(p, scale_modes(p, inverses, wf_join_vector(p, v)));
}

const wf_approximation wf_kron_series_1 = {
    .name = "kron_series_1",
    .factored = true,
    .unit = series_unit,
    .measure = series_measure,
    .factorize = first_factorize,
    .invert = first_invert,
    .solve = first_solve,
};

/* The second: they need not be, but the series is taken to be long. */

static modes second_modes(const wf_block_plan *p, int side, const wf_moments *means,
                          wf_value *damping)
{
    const wf_side *s = &p->sides[side];
    const chain c = chain_of(p, side, *means, damping);
    modes found = modes_of(p, s, &c, product(p, s, turned(p, s, c.whitened), c.whitened));
    found.predictor = wf_cast(p->g, product(p, s, turned(p, s, c.lag), c.inverse), p->dtype);
    return found;
}

static void second_factorize(const wf_block_plan *p, const wf_moments *means, wf_value *damping)
{
    for (int i = 0; i < WF_SIDES; i++)
        second_modes(p, i, means, damping);
}

static wf_inverted second_invert(const wf_block_plan *p, const wf_moments *means, wf_value *damping)
{
    static const char *const names[] = {"A_predictor", "G_predictor"};
    wf_graph *g = p->g;
    const wf_factor_damping d = wf_damp_factors(p, means, damping);
    modes found[WF_SIDES];
    for (int i = 0; i < WF_SIDES; i++)
        found[i] = second_modes(p, i, means, damping);
    wf_value *one = wf_block_number(p, 1);
    wf_value *rest = wf_sub(g, one, wf_mul(g, found[WF_SIDE_A].memory, found[WF_SIDE_G].memory));
    rest = wf_where(g, rest, rest, one);
    wf_inverted parts = in_modes(p, found, wf_div(g, one, wf_mul(g, rest, d.repeats)));
    for (int i = 0; i < WF_SIDES; i++, parts.count++) {
        parts.items[parts.count] = parts.items[BASIS_A + i];
        parts.items[parts.count].name = names[i];
        parts.items[parts.count].value = found[i].predictor;
    }
    return parts;
}

static wf_block_vector second_solve(const wf_block_plan *p, wf_value *const *inverses,
                                    wf_block_vector v)
{
    wf_value *z = wf_join_vector(p, v);
    z = scale_modes(p, inverses, wf_sub(p->g, z, between(p, inverses + PREDICTOR_A, true, z)));
    return wf_part_vector(p, wf_sub(p->g, z, between(p, inverses + PREDICTOR_A, false, z)));
}

const wf_approximation wf_kron_series_2 = {
    .name = "kron_series_2",
    .factored = true,
    .unit = series_unit,
    .measure = series_measure,
    .factorize = second_factorize,
    .invert = second_invert,
    .solve = second_solve,
};
