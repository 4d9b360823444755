/* The continuous families whose events are vectors or matrices. */
#include "src/prob/multivariate.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/linalg.h"
#include "src/graph/special.h"
#include "src/kernels/probability.h"
#include "src/prob/families.h"

static wf_value *sum_rows(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_sum_along(g, x, WF_SHAPE(d->own[0]));
}

static wf_value *power_density(wf_graph *g, wf_value *x, wf_power_law law, const wf_dist *d)
{
    return wf_sub(g, sum_rows(g, wf_xlogy(g, law.powers, x), d), law.log_constant);
}

static wf_value *power_entropy(wf_graph *g, wf_power_law law, const wf_dist *d)
{
    return wf_sub(g, law.log_constant, sum_rows(g, wf_mul(g, law.powers, law.mean_logs), d));
}

/* Dirichlet */

wf_power_law wf_dirichlet_law(wf_graph *g, const wf_dist *d)
{
    wf_value *a = wf_dist_arg(g, d, 0);
    wf_value *total = sum_rows(g, a, d);
    return (wf_power_law){
        .powers = wf_offset(g, a, -1),
        .mean_logs = wf_sub(g, wf_digamma(g, a), wf_digamma(g, total)),
        .log_constant = wf_sub(g, sum_rows(g, wf_lgamma(g, a), d), wf_lgamma(g, total)),
    };
}

static wf_value *dirichlet_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return power_density(g, x, wf_dirichlet_law(g, d), d);
}

static wf_value *dirichlet_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                const wf_dist *d)
{
    return wf_softmax(g, wf_log_gamma_draw(g, site, shape, d->args[0]), d->own[0].name);
}

static wf_moments dirichlet_moments(wf_graph *g, const wf_dist *d)
{
    const wf_dim dim = d->own[0];
    const wf_power_law law = wf_dirichlet_law(g, d);
    wf_value *total = sum_rows(g, d->args[0], d);
    wf_value *mean = wf_div(g, d->args[0], total);
    wf_value *shrunk = wf_div(g, mean, wf_offset(g, total, 1));
    wf_value *bounded = wf_ge(g, wf_min(g, law.powers, WF_NAMES(dim.name)), wf_scalar(g, 0));
    wf_value *mode = wf_div(g, law.powers, sum_rows(g, law.powers, d));
    return (wf_moments){
        .mean = mean,
        .mode = wf_where(g, bounded, mode, wf_scalar(g, NAN)),
        .variance = wf_mul(g, shrunk, wf_sub(g, wf_scalar(g, 1), mean)),
        .entropy = power_entropy(g, law, d),
        .covariance = wf_sub(g, wf_uncorrelated(g, shrunk, dim),
                             wf_mul(g, shrunk, wf_other_side(g, mean, dim))),
    };
}

static wf_value *flat_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    (void)x;
    (void)d;
    return wf_scalar(g, 0);
}

static wf_value *flat_simplex_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                   const wf_dist *d)
{
    wf_value *waits = wf_log(g, wf_uniform(g, site, shape));
    return wf_div(g, waits, sum_rows(g, waits, d));
}

/* Multivariate normal */

wf_value *wf_mvn_scale(wf_graph *g, const wf_dist *d)
{
    return wf_rename(g, wf_dist_arg(g, d, 1), WF_NAMES(d->own[1].name), WF_NAMES(WF_MVN_COLUMN));
}

wf_value *wf_mvn_distance(wf_graph *g, const wf_dist *d, wf_value *x)
{
    wf_value *scale = wf_mvn_scale(g, d);
    if (!scale)
        return NULL;
    const wf_shape rows = wf_shape_without(&scale->shape, WF_NAMES(WF_MVN_COLUMN));
    wf_value *z =
        wf_triangular_solve(g, scale, wf_widen(g, x, &rows), d->own[0].name, WF_MVN_COLUMN, false);
    return sum_rows(g, wf_square(g, z), d);
}

wf_value *wf_mvn_log_scale(wf_graph *g, const wf_dist *d)
{
    wf_value *diagonal = wf_diagonal(g, wf_mvn_scale(g, d), d->own[0].name, WF_MVN_COLUMN);
    return sum_rows(g, wf_log(g, diagonal), d);
}

static wf_value *mvn_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *kernel = wf_scale(g, wf_mvn_distance(g, d, wf_sub(g, x, d->args[0])), -0.5);
    const double constant = (double)d->own[0].size * WF_LOG_ROOT_TWO_PI;
    return wf_sub(g, kernel, wf_offset(g, wf_mvn_log_scale(g, d), constant));
}

static wf_value *mvn_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    const wf_names *column = WF_NAMES(WF_MVN_COLUMN);
    wf_value *z = wf_rename(g, wf_normal(g, site, shape), WF_NAMES(d->own[0].name), column);
    return wf_add(g, d->args[0], wf_dot(g, z, wf_mvn_scale(g, d), column));
}

static wf_moments mvn_moments(wf_graph *g, const wf_dist *d)
{
    const wf_names *column = WF_NAMES(WF_MVN_COLUMN);
    const double constant = (double)d->own[0].size * (WF_LOG_ROOT_TWO_PI + 0.5);
    wf_value *scale = wf_mvn_scale(g, d);
    return (wf_moments){
        .mean = d->args[0],
        .mode = d->args[0],
        .variance = wf_sum(g, wf_square(g, scale), column),
        .entropy = wf_offset(g, wf_mvn_log_scale(g, d), constant),
        .covariance = wf_dot(g, scale, wf_other_side(g, scale, d->own[0]), column),
    };
}

/* LKJ. Its partial correlations s are independent, and (s + 1) / 2 is beta(a, a). */

/* The a of each column. The last column has no such s. */
static wf_value *lkj_shapes(wf_graph *g, const wf_dist *d)
{
    wf_value *later =
        wf_sub(g, wf_scalar(g, (double)d->own[1].size - 2), wf_real_range(g, d->own[1]));
    return wf_add(g, d->args[0], wf_scale(g, wf_relu(g, later), 0.5));
}

/* For each column, the sum of the terms of the columns before it. */
static wf_value *sum_before(wf_graph *g, wf_value *terms, const wf_dist *d)
{
    return wf_cumsum(g, wf_shift(g, terms, d->own[1].name, 1, 0), d->own[1].name, false);
}

static wf_value *as_rows(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_rename(g, x, WF_NAMES(d->own[1].name), WF_NAMES(d->own[0].name));
}

wf_power_law wf_lkj_law(wf_graph *g, const wf_dist *d)
{
    const double size = (double)d->own[0].size;
    wf_value *k = wf_real_range(g, d->own[0]);
    wf_value *a = lkj_shapes(g, d);
    wf_value *mean_log_kept =
        wf_offset(g, wf_sub(g, wf_digamma(g, a), wf_digamma(g, wf_scale(g, a, 2))), M_LN2);
    wf_value *first = wf_offset(g, d->args[0], (size - 1) / 2);
    wf_value *ratios =
        wf_sub(g, wf_lgamma(g, wf_sub(g, first, wf_scale(g, k, 0.5))), wf_lgamma(g, first));
    return (wf_power_law){
        .powers = wf_sub(g, wf_offset(g, wf_scale(g, d->args[0], 2), size - 3), k),
        .mean_logs = as_rows(g, sum_before(g, mean_log_kept, d), d),
        .log_constant = wf_offset(g, sum_rows(g, ratios, d), size * (size - 1) / 4 * log(M_PI)),
    };
}

static wf_value *lkj_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *diagonal = wf_diagonal(g, x, d->own[0].name, d->own[1].name);
    return power_density(g, diagonal, wf_lkj_law(g, d), d);
}

static wf_value *lkj_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    wf_value *a = lkj_shapes(g, d);
    wf_value *up = wf_log_gamma_draw(g, site, shape, a);
    wf_value *down = wf_log_gamma_draw(g, wf_format("%s[rest]", site).text, shape, a);
    return wf_correlation_factor(g, wf_scale(g, wf_sub(g, up, down), 0.5), d->own).value;
}

/* An element is its s, or 1 on the diagonal, times sqrt(1 - s^2) of each before it in its row. */
static wf_moments lkj_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *zero = wf_scalar(g, 0);
    wf_value *diagonal = wf_on_diagonal(g, d->own);
    wf_value *a = lkj_shapes(g, d);
    wf_value *raised = wf_offset(g, a, 0.5);
    wf_value *log_mean_kept =
        wf_offset(g, wf_sub(g, wf_log_beta(g, raised, raised), wf_log_beta(g, a, a)), M_LN2);
    wf_value *mean = wf_mul(g, diagonal, wf_exp(g, sum_before(g, log_mean_kept, d)));
    wf_value *taken = wf_div(g, wf_scalar(g, 0.5), raised); /* the mean of s^2 */
    wf_value *left = wf_exp(g, sum_before(g, wf_log1p(g, wf_neg(g, taken)), d));
    wf_value *share = wf_where(g, wf_below_diagonal(g, d->own), taken, diagonal);
    wf_value *peaked = wf_gt(g, wf_offset(g, d->args[0], -1), zero);
    return (wf_moments){
        .mean = mean,
        .mode = wf_where(g, peaked, diagonal, wf_scalar(g, NAN)),
        .variance = wf_sub(g, wf_mul(g, share, left), wf_square(g, mean)),
        .entropy = power_entropy(g, wf_lkj_law(g, d), d),
    };
}

const wf_dist_family wf_multivariate_families[] = {
    {
        .name = "dirichlet",
        .help = "Shares that sum to 1, with means in proportion to the concentrations.",
        .args = {{"concentration", WF_DOMAIN_POSITIVE, .rank = 1}},
        .example = "tensor({2, 3, 5}, 'k')",
        .rank = 1,
        .support = WF_DOMAIN_SIMPLEX,
        .log_density = dirichlet_density,
        .draw = dirichlet_draw,
        .moments = dirichlet_moments,
    },
    {
        .name = "flat_simplex",
        .help = "Shares that sum to 1, with a log density of 0: dirichlet(1) without its constant.",
        .example = "{k = 3}",
        .rank = 1,
        .support = WF_DOMAIN_SIMPLEX,
        .log_density = flat_density,
        .draw = flat_simplex_draw,
    },
    {
        .name = "mvn_cholesky",
        .help = "A multivariate normal, whose covariance has the lower Cholesky factor scale_tril. "
                "A value runs along that matrix's rows.",
        .args = {{"loc", WF_DOMAIN_REAL, .rank = 1}, {"scale_tril", WF_DOMAIN_CHOLESKY, .rank = 2}},
        .example = "tensor({1, -1}, 'i'), tensor({{2, 0}, {1, 0.5}}, 'i', 'j')",
        .rank = 1,
        .support = WF_DOMAIN_REAL,
        .log_density = mvn_density,
        .draw = mvn_draw,
        .moments = mvn_moments,
    },
    {
        .name = "lkj_cholesky",
        .help = "The lower Cholesky factor of a correlation matrix. A concentration of 1 is even "
                "over those matrices, and a higher one favours weak correlations.",
        .args = {{"concentration", WF_DOMAIN_POSITIVE}},
        .example = "2, {i = 3}, 'j'",
        .rank = 2,
        .support = WF_DOMAIN_CORRELATION,
        .log_density = lkj_density,
        .draw = lkj_draw,
        .moments = lkj_moments,
    },
    {0},
};
