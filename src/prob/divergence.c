#include "src/prob/divergence.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/special.h"
#include "src/prob/families.h"
#include "src/prob/moments.h"
#include "src/prob/multivariate.h"
#include "src/prob/reversible.h"

/* r - 1 - log r, from log r. */
static wf_value *ratio_gap(wf_graph *g, wf_value *log_ratio)
{
    return wf_sub(g, wf_expm1(g, log_ratio), log_ratio);
}

static wf_value *log_ratio(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_log(g, wf_div(g, a, b));
}

/* p log(p / q), from the logs. */
static wf_value *surprise(wf_graph *g, wf_value *log_p, wf_value *log_q)
{
    return wf_weigh(g, wf_exp(g, log_p), wf_sub(g, log_p, log_q));
}

/* The distance between the locations, in q's scale. */
static wf_value *shift(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return wf_div(g, wf_sub(g, p->args[0], q->args[0]), q->args[1]);
}

/* Continuous */

static wf_value *half_normal(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    const int scale = wf_dist_arg_index(p->family, "scale");
    wf_value *log_scales = log_ratio(g, p->args[scale], q->args[scale]);
    return wf_scale(g, ratio_gap(g, wf_scale(g, log_scales, 2)), 0.5);
}

static wf_value *normal(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return wf_add(g, half_normal(g, p, q), wf_scale(g, wf_square(g, shift(g, p, q)), 0.5));
}

static wf_value *cauchy(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *a = p->args[1];
    wf_value *b = q->args[1];
    wf_value *apart =
        wf_add(g, wf_square(g, wf_sub(g, a, b)), wf_square(g, wf_sub(g, p->args[0], q->args[0])));
    return wf_log1p(g, wf_div(g, apart, wf_scale(g, wf_mul(g, a, b), 4)));
}

static wf_value *half_cauchy(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *apart = wf_square(g, wf_sub(g, p->args[0], q->args[0]));
    return wf_log1p(g, wf_div(g, apart, wf_scale(g, wf_mul(g, p->args[0], q->args[0]), 4)));
}

static wf_value *laplace(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *ratio = wf_div(g, p->args[1], q->args[1]);
    wf_value *distance = wf_abs(g, shift(g, p, q));
    wf_value *overlap = wf_mul(g, ratio, wf_exp(g, wf_neg(g, wf_div(g, distance, ratio))));
    return wf_offset(g, wf_sub(g, wf_add(g, distance, overlap), wf_log(g, ratio)), -1);
}

/* Of two Gumbel values, whose locations are `distance` apart in the second's scale. */
static wf_value *gumbel_gap(wf_graph *g, wf_value *distance, wf_value *scales)
{
    wf_value *tail = wf_expm1(g, wf_sub(g, wf_log_factorial(g, scales), distance));
    wf_value *linear = wf_add(g, distance, wf_scale(g, wf_offset(g, scales, -1), WF_EULER_GAMMA));
    return wf_sub(g, wf_add(g, tail, linear), wf_log(g, scales));
}

static wf_value *gumbel(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return gumbel_gap(g, shift(g, p, q), wf_div(g, p->args[1], q->args[1]));
}

/* Minus the log of a Weibull value is a Gumbel one. */
static wf_value *weibull(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *distance = wf_mul(g, q->args[0], log_ratio(g, q->args[1], p->args[1]));
    return gumbel_gap(g, distance, wf_div(g, q->args[0], p->args[0]));
}

static wf_value *exponential(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return ratio_gap(g, log_ratio(g, q->args[0], p->args[0]));
}

static wf_value *gamma_pair(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *a = p->args[0];
    wf_value *b = q->args[0];
    wf_value *log_rates = log_ratio(g, q->args[1], p->args[1]);
    wf_value *constants = wf_sub(g, wf_lgamma(g, b), wf_lgamma(g, a));
    wf_value *shapes = wf_add(g, wf_mul(g, wf_sub(g, a, b), wf_digamma(g, a)), constants);
    return wf_add(g, shapes,
                  wf_sub(g, wf_mul(g, a, wf_expm1(g, log_rates)), wf_mul(g, b, log_rates)));
}

static wf_value *beta(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *of_total = wf_digamma(g, wf_add(g, p->args[0], p->args[1]));
    wf_value *sum =
        wf_sub(g, wf_log_beta(g, q->args[0], q->args[1]), wf_log_beta(g, p->args[0], p->args[1]));
    for (int i = 0; i < 2; i++) {
        wf_value *mean_log = wf_sub(g, wf_digamma(g, p->args[i]), of_total);
        sum = wf_add(g, sum, wf_mul(g, wf_sub(g, p->args[i], q->args[i]), mean_log));
    }
    return sum;
}

/* Counts */

static wf_value *bernoulli(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *of_p[2];
    wf_value *of_q[2];
    wf_trial_log_chances(g, p, &of_p[0], &of_p[1]);
    wf_trial_log_chances(g, q, &of_q[0], &of_q[1]);
    return wf_add(g, surprise(g, of_p[0], of_q[0]), surprise(g, of_p[1], of_q[1]));
}

/* The counts of trials may differ. */
static wf_value *binomial(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return wf_summed_divergence(g, p, q);
}

static wf_value *poisson(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *log_p = wf_poisson_log_rate(g, p);
    wf_value *log_q = wf_poisson_log_rate(g, q);
    return wf_add(g, surprise(g, log_p, log_q), wf_sub(g, wf_exp(g, log_q), wf_exp(g, log_p)));
}

static wf_value *categorical(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_dim dim;
    wf_value *log_p = wf_category_log_chances(g, p, &dim);
    wf_value *log_q = wf_dist_log_prob(g, q, wf_real_range(g, dim));
    return wf_sum(g, surprise(g, log_p, log_q), WF_NAMES(dim.name));
}

static wf_value *multinomial(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *terms = surprise(g, wf_log_chances(g, p), wf_log_chances(g, q));
    wf_value *all = wf_weigh(g, p->args[0], wf_sum_along(g, terms, &p->event));
    return wf_where(g, wf_eq(g, p->args[0], q->args[0]), all, wf_scalar(g, INFINITY));
}

/* Vectors and matrices */

static wf_value *power_gap(wf_graph *g, wf_power_law p, wf_power_law q, wf_dim dim)
{
    wf_value *terms = wf_mul(g, wf_sub(g, p.powers, q.powers), p.mean_logs);
    return wf_add(g, wf_sum_along(g, terms, WF_SHAPE(dim)),
                  wf_sub(g, q.log_constant, p.log_constant));
}

static wf_value *dirichlet(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return power_gap(g, wf_dirichlet_law(g, p), wf_dirichlet_law(g, q), p->own[0]);
}

static wf_value *lkj(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    return power_gap(g, wf_lkj_law(g, p), wf_lkj_law(g, q), p->own[0]);
}

static wf_value *mvn(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    const wf_names *side = WF_NAMES(WF_OTHER_SIDE);
    wf_value *columns = wf_rename(g, wf_mvn_scale(g, p), WF_NAMES(WF_MVN_COLUMN), side);
    wf_value *trace = wf_sum(g, wf_mvn_distance(g, q, columns), side);
    wf_value *distance = wf_mvn_distance(g, q, wf_sub(g, p->args[0], q->args[0]));
    wf_value *kernel = wf_offset(g, wf_add(g, trace, distance), -(double)p->own[0].size);
    return wf_add(g, wf_scale(g, kernel, 0.5),
                  wf_sub(g, wf_mvn_log_scale(g, q), wf_mvn_log_scale(g, p)));
}

/* Any two of the families in a row may be compared. */
static const struct {
    wf_value *(*formula)(wf_graph *g, const wf_dist *p, const wf_dist *q);
    const char *families[3];
} pairs[] = {
    {normal, {"normal"}},
    {normal, {"log_normal"}},
    {half_normal, {"half_normal"}},
    {cauchy, {"cauchy"}},
    {half_cauchy, {"half_cauchy"}},
    {laplace, {"laplace"}},
    {gumbel, {"gumbel"}},
    {weibull, {"weibull"}},
    {exponential, {"exponential"}},
    {gamma_pair, {"gamma"}},
    {gamma_pair, {"inverse_gamma"}},
    {beta, {"beta"}},
    {bernoulli, {"bernoulli", "bernoulli_logit"}},
    {binomial, {"binomial", "binomial_logit"}},
    {poisson, {"poisson", "poisson_log"}},
    {categorical, {"categorical", "categorical_logit", "ordered_logistic"}},
    {multinomial, {"multinomial", "multinomial_logit"}},
    {dirichlet, {"dirichlet"}},
    {lkj, {"lkj_cholesky"}},
    {mvn, {"mvn_cholesky"}},
};

static bool is_named(const wf_dist *d, const char *name)
{
    return name && wf_same(d->family->name, name);
}

static bool in_row(const wf_dist *d, int row)
{
    for (int i = 0; i < WF_COUNT(pairs[row].families); i++)
        if (is_named(d, pairs[row].families[i]))
            return true;
    return false;
}

/* Whether all of p's support is in q's. */
static wf_value *lies_within(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    wf_value *ends[2][2];
    for (int i = 0; i < 2; i++) {
        wf_dist_bounds(g, i ? q : p, &ends[i][0], &ends[i][1]);
        for (int side = 0; side < 2; side++)
            if (!ends[i][side])
                ends[i][side] = wf_scalar(g, side ? INFINITY : -INFINITY);
    }
    return wf_mul(g, wf_ge(g, ends[0][0], ends[1][0]), wf_ge(g, ends[1][1], ends[0][1]));
}

/* Where q's log density is a polynomial of degree 2 at most, p's mean and variance are enough. */
static wf_value *by_moments(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    const int scale = wf_dist_arg_index(q->family, "scale");
    const bool curved =
        is_named(q, "normal") || is_named(q, "half_normal") || is_named(q, "truncated_normal");
    if (!(curved || is_named(q, "exponential") || is_named(q, "uniform")) ||
        wf_dist_is_discrete(p) || !p->family->moments || p->part_count > 0)
        return NULL;
    const wf_moments of = p->family->moments(g, p);
    if (!of.entropy)
        return NULL;
    wf_value *cross = wf_neg(g, wf_dist_log_density(g, q, of.mean));
    if (curved)
        cross =
            wf_add(g, cross, wf_div(g, of.variance, wf_scale(g, wf_square(g, q->args[scale]), 2)));
    /* A moment that does not exist belongs to a tail that q is too thin for. */
    wf_value *finite = wf_mul(g, lies_within(g, p, q), wf_eq(g, cross, cross));
    return wf_where(g, finite, wf_sub(g, cross, of.entropy), wf_scalar(g, INFINITY));
}

static bool same_map(const wf_dist *p, const wf_dist *q)
{
    return p->family->forward && p->family == q->family && p->function == q->function &&
           p->layer.reversed == q->layer.reversed && p->layer.weights == q->layer.weights &&
           wf_shape_equal(&p->layer.along, &q->layer.along) &&
           memcmp(p->args, q->args, sizeof p->args) == 0;
}

wf_value *wf_divergence(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    if (same_map(p, q))
        return wf_shape_equal(&p->parts->event, &q->parts->event)
                   ? wf_join_events(g, p, wf_divergence(g, p->parts, q->parts))
                   : NULL;
    for (int row = 0; row < WF_COUNT(pairs); row++)
        if (in_row(p, row) && in_row(q, row))
            return pairs[row].formula(g, p, q);
    return by_moments(g, p, q);
}
