#include "src/prob/cumulative.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "src/graph/special.h"
#include "src/prob/families.h"
#include "src/prob/reversible.h"

static wf_tails from_below(wf_graph *g, wf_value *below)
{
    return (wf_tails){below, wf_log1m_exp(g, below)};
}

static wf_tails from_above(wf_graph *g, wf_value *above)
{
    return (wf_tails){wf_log1m_exp(g, above), above};
}

static wf_value *complement(wf_graph *g, wf_value *p)
{
    return wf_sub(g, wf_scalar(g, 1), p);
}

/* -log(1 - p) */
static wf_value *hazard(wf_graph *g, wf_value *p)
{
    return wf_neg(g, wf_log1p(g, wf_neg(g, p)));
}

/* The formulas leave out the arguments `loc` and `scale`, and get no z below the support. */

static wf_tails normal_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    (void)d;
    return (wf_tails){wf_log_normal_cdf(g, z), wf_log_normal_cdf(g, wf_neg(g, z))};
}

static wf_value *normal_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    (void)d;
    return wf_normal_quantile(g, p);
}

static wf_tails half_normal_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    return (wf_tails){wf_log(g, wf_erf(g, wf_scale(g, z, M_SQRT1_2))),
                      wf_offset(g, normal_tails(g, z, d).above, M_LN2)};
}

static wf_value *half_normal_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    return wf_abs(g, normal_quantile(g, wf_scale(g, complement(g, p), 0.5), d));
}

static wf_value *standard_end(wf_graph *g, const wf_dist *d, int end)
{
    return wf_div(g, wf_sub(g, d->args[2 + end], d->args[0]), d->args[1]);
}

static wf_tails truncated_normal_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    wf_value *low = standard_end(g, d, 0);
    wf_value *high = standard_end(g, d, 1);
    wf_value *mass = wf_log_normal_mass(g, low, high);
    z = wf_where(g, wf_gt(g, z, high), high, z);
    return (wf_tails){wf_sub(g, wf_log_normal_mass(g, low, z), mass),
                      wf_sub(g, wf_log_normal_mass(g, z, high), mass)};
}

/* Chances near 1 have few digits, so an interval above the mean is mirrored. */
static wf_value *truncated_normal_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    wf_value *low = standard_end(g, d, 0);
    wf_value *side = wf_where(g, wf_gt(g, low, wf_scalar(g, 0)), wf_scalar(g, -1), wf_scalar(g, 1));
    wf_value *from = wf_normal_cdf(g, wf_mul(g, side, low));
    wf_value *to = wf_normal_cdf(g, wf_mul(g, side, standard_end(g, d, 1)));
    wf_value *chance = wf_add(g, wf_mul(g, complement(g, p), from), wf_mul(g, p, to));
    return wf_mul(g, side, wf_normal_quantile(g, chance));
}

/* Of a symmetric family, from the log chance beyond |z|. */
static wf_tails symmetric(wf_graph *g, wf_value *z, wf_value *beyond)
{
    wf_value *positive = wf_gt(g, z, wf_scalar(g, 0));
    wf_value *rest = wf_log1m_exp(g, beyond);
    return (wf_tails){wf_where(g, positive, rest, beyond), wf_where(g, positive, beyond, rest)};
}

/* |z|, whose slope at 0 suits `symmetric`. */
static wf_value *distance(wf_graph *g, wf_value *z)
{
    return wf_where(g, wf_gt(g, z, wf_scalar(g, 0)), z, wf_sub(g, wf_scalar(g, 0), z));
}

static wf_tails half_cauchy_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    (void)d;
    wf_value *reciprocal = wf_div(g, wf_scalar(g, 1), z);
    return (wf_tails){wf_log(g, wf_scale(g, wf_atan(g, z), M_2_PI)),
                      wf_log(g, wf_scale(g, wf_atan(g, reciprocal), M_2_PI))};
}

static wf_value *half_cauchy_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    (void)d;
    return wf_div(g, wf_sin(g, wf_scale(g, p, M_PI_2)),
                  wf_sin(g, wf_scale(g, complement(g, p), M_PI_2)));
}

static wf_tails cauchy_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    return symmetric(g, z, wf_offset(g, half_cauchy_tails(g, distance(g, z), d).above, -M_LN2));
}

static wf_value *nearer_tail(wf_graph *g, wf_value *p)
{
    return wf_minimum(g, p, complement(g, p));
}

static wf_value *cauchy_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    (void)d;
    return wf_div(g, wf_sin(g, wf_scale(g, wf_offset(g, p, -0.5), M_PI)),
                  wf_sin(g, wf_scale(g, nearer_tail(g, p), M_PI)));
}

static wf_tails laplace_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    (void)d;
    return symmetric(g, z, wf_offset(g, wf_neg(g, distance(g, z)), -M_LN2));
}

static wf_value *laplace_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    (void)d;
    return wf_where(g, wf_gt(g, p, wf_scalar(g, 0.5)), wf_offset(g, hazard(g, p), -M_LN2),
                    wf_offset(g, wf_log(g, p), M_LN2));
}

static wf_tails logistic_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    (void)d;
    return (wf_tails){wf_log_sigmoid(g, z), wf_log_sigmoid(g, wf_neg(g, z))};
}

static wf_value *logistic_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    (void)d;
    return wf_logit(g, p);
}

static wf_tails gumbel_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    (void)d;
    return from_below(g, wf_neg(g, wf_exp(g, wf_neg(g, z))));
}

static wf_value *gumbel_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    (void)d;
    return wf_neg(g, wf_log(g, wf_neg(g, wf_log(g, p))));
}

static wf_tails exponential_tails(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return from_above(g, wf_neg(g, wf_mul(g, d->args[0], x)));
}

static wf_value *exponential_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    return wf_div(g, hazard(g, p), d->args[0]);
}

static wf_tails weibull_tails(wf_graph *g, wf_value *z, const wf_dist *d)
{
    return from_above(g, wf_neg(g, wf_pow(g, z, d->args[0])));
}

static wf_value *weibull_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    return wf_pow(g, hazard(g, p), wf_div(g, wf_scalar(g, 1), d->args[0]));
}

static wf_tails uniform_tails(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *width = wf_sub(g, d->args[1], d->args[0]);
    x = wf_minimum(g, x, d->args[1]);
    return (wf_tails){wf_log(g, wf_div(g, wf_sub(g, x, d->args[0]), width)),
                      wf_log(g, wf_div(g, wf_sub(g, d->args[1], x), width))};
}

static wf_value *uniform_quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    return wf_add(g, d->args[0], wf_mul(g, p, wf_sub(g, d->args[1], d->args[0])));
}

typedef struct {
    const char *family;
    wf_tails (*tails)(wf_graph *g, wf_value *z, const wf_dist *d);
    wf_value *(*quantile)(wf_graph *g, wf_value *p, const wf_dist *d);
    bool of_log; /* the formulas are those of the log of the value */
} formulas;

#define ROW(family)                                \
    {                                              \
#family, family##_tails, family##_quantile \
    }

static const formulas rows[] = {
    ROW(normal),           ROW(half_normal), {"log_normal", normal_tails, normal_quantile, true},
    ROW(truncated_normal), ROW(cauchy),      ROW(half_cauchy),
    ROW(laplace),          ROW(logistic),    ROW(gumbel),
    ROW(exponential),      ROW(weibull),     ROW(uniform),
};

static wf_value *refuse_unknown(wf_graph *g, const char *what, const wf_dist *d)
{
    return wf_graph_fail(g,
                         "weft has no closed form for the %s of %s; estimate it from "
                         "d:sample{draws = 10000}",
                         what, d->family->name);
}

/* Stands for the formulas that a family's own row has. They take all the arguments. */
static const formulas own_row = {0};

static wf_tails own_tails(wf_graph *g, const wf_dist *d, wf_value *x)
{
    const wf_dist_family *family = d->family;
    if (!family->log_cdf && !family->log_survival)
        return (wf_tails){refuse_unknown(g, "cdf", d)};
    if (wf_dist_is_discrete(d))
        x = wf_floor(g, x);
    wf_value *below = family->log_cdf ? family->log_cdf(g, x, d) : NULL;
    wf_value *above = family->log_survival ? family->log_survival(g, x, d) : NULL;
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(g, d, &low, &high);
    wf_value *before = wf_eq(g, x, wf_scalar(g, -INFINITY));
    if (low)
        before = wf_dist_is_discrete(d) ? wf_gt(g, low, x) : wf_ge(g, low, x);
    wf_value *past = wf_ge(g, x, high ? high : wf_scalar(g, INFINITY));
    wf_value *outside = wf_maximum(g, before, past);
    return (wf_tails){
        wf_where(g, outside, wf_log(g, past), below ? below : wf_log1m_exp(g, above)),
        wf_where(g, outside, wf_log(g, before), above ? above : wf_log1m_exp(g, below))};
}

/* Those of the family under all the maps, or NULL. */
static const formulas *formulas_of(wf_graph *g, const wf_dist *d)
{
    if (wf_dist_is_restricted(d))
        wf_graph_fail(g, "a bounded or ordered distribution is not normalised, so it has no cdf or "
                         "quantile; try uniform or truncated_normal");
    for (; d->family->forward; d = d->parts)
        if (d->family->mixes)
            wf_graph_fail(g,
                          "%s mixes the elements along '%s', and only a map of each element by "
                          "itself carries a cdf or a quantile over; estimate it from "
                          "d:sample{draws = 10000}",
                          d->family->name, d->layer.along.dims[0].name);
    wf_error err;
    for (int i = 0; wf_graph_check(g, &err) && i < WF_COUNT(rows); i++)
        if (wf_same(rows[i].family, d->family->name))
            return &rows[i];
    if (d->family->log_cdf || d->family->log_survival || d->family->quantile)
        return &own_row;
    refuse_unknown(g, "cdf or the quantile", d);
    return NULL;
}

static wf_value *argument(wf_graph *g, const wf_dist *d, const char *name, double otherwise)
{
    const int index = wf_dist_arg_index(d->family, name);
    return index < 0 ? wf_scalar(g, otherwise) : d->args[index];
}

static wf_value *source_quantile(wf_graph *g, const formulas *row, const wf_dist *d, wf_value *p)
{
    if (row == &own_row)
        return d->family->quantile ? d->family->quantile(g, p, d)
                                   : refuse_unknown(g, "quantile", d);
    wf_value *z = row->quantile(g, p, d);
    z = wf_add(g, argument(g, d, "loc", 0), wf_mul(g, argument(g, d, "scale", 1), z));
    if (d->family->low) /* Rounding may cross an end. */
        z = wf_minimum(g, wf_maximum(g, z, argument(g, d, "low", 0)), argument(g, d, "high", 0));
    return row->of_log ? wf_exp(g, z) : z;
}

/* The value that the maps make of that quantile of the family under them. */
static wf_value *carried(wf_graph *g, const formulas *row, const wf_dist *d, wf_value *p)
{
    return d->family->forward ? wf_reversible_forward(g, d, carried(g, row, d->parts, p)).value
                              : source_quantile(g, row, d, p);
}

/* 1 where the maps together rise, and 0 where they fall, which swaps the tails. */
static wf_value *rises(wf_graph *g, const formulas *row, const wf_dist *d)
{
    if (!d->family->forward)
        return wf_scalar(g, 1);
    return wf_ge(g, carried(g, row, d, wf_scalar(g, 0.75)), carried(g, row, d, wf_scalar(g, 0.25)));
}

static wf_tails source_tails(wf_graph *g, const formulas *row, const wf_dist *d, wf_value *x)
{
    if (row == &own_row)
        return own_tails(g, d, x);
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(g, d, &low, &high);
    if (low)
        x = wf_where(g, wf_ge(g, low, x), low, x);
    if (row->of_log)
        x = wf_log(g, x);
    x = wf_div(g, wf_sub(g, x, argument(g, d, "loc", 0)), argument(g, d, "scale", 1));
    return row->tails(g, x, d);
}

wf_tails wf_dist_tails(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    const formulas *row = formulas_of(g, dist);
    if (!row)
        return (wf_tails){0};
    x = wf_widen(g, wf_cast(g, x, wf_graph_real(g)), &dist->shape);
    const wf_dist *source = dist;
    wf_value *origin = x;
    for (; source->family->forward; source = source->parts)
        origin = wf_reversible_reverse(g, source, origin).value;
    const wf_tails of = source_tails(g, row, source, origin);
    if (source == dist)
        return of;
    /* A value that the maps cannot give lies beyond all that they can. */
    wf_value *reached = wf_ge(g, wf_eq(g, origin, origin), wf_eq(g, x, x));
    wf_value *past = wf_gt(g, x, carried(g, row, dist, wf_scalar(g, 0.5)));
    wf_value *up = rises(g, row, dist);
    return (wf_tails){
        wf_where(g, reached, wf_where(g, up, of.below, of.above), wf_log(g, past)),
        wf_where(g, reached, wf_where(g, up, of.above, of.below), wf_log(g, complement(g, past)))};
}

wf_value *wf_dist_quantile(wf_graph *g, const wf_dist *dist, wf_value *p)
{
    const formulas *row = formulas_of(g, dist);
    if (!row)
        return NULL;
    p = wf_widen(g, wf_cast(g, p, wf_graph_real(g)), &dist->shape);
    wf_value *valid = wf_ge(g, nearer_tail(g, p), wf_scalar(g, 0));
    wf_value *x = carried(g, row, dist, wf_where(g, rises(g, row, dist), p, complement(g, p)));
    return wf_where(g, valid, x, wf_scalar(g, NAN));
}
