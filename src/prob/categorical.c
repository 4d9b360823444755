/* The families that choose among categories, which are numbered from 0. */
#include "src/graph/build.h"
#include "src/graph/scan.h"
#include "src/graph/special.h"
#include "src/prob/families.h"
#include "src/prob/moments.h"

wf_value *wf_log_chances(wf_graph *g, const wf_dist *d)
{
    const int probs = wf_dist_arg_index(d->family, "probs");
    if (probs >= 0)
        return wf_log(g, wf_dist_arg(g, d, probs));
    wf_value *logits = wf_dist_arg(g, d, wf_dist_arg_index(d->family, "logits"));
    return wf_sub(g, logits, wf_logsumexp(g, logits, WF_NAMES(d->own[0].name)));
}

wf_value *wf_draw_position(wf_graph *g, const char *site, const wf_shape *shape, wf_value *chances,
                           wf_dim dim)
{
    wf_value *ends = wf_cumsum(g, chances, dim.name, false);
    wf_value *point = wf_mul(g, wf_uniform(g, site, shape), wf_max(g, ends, WF_NAMES(dim.name)));
    return wf_sum(g, wf_gt(g, point, ends), WF_NAMES(dim.name));
}

/* Cutpoints lie between the categories. */
static int64_t category_count(const wf_dist *d)
{
    return d->own[0].size + (wf_dist_arg_index(d->family, "cutpoints") >= 0);
}

static wf_value *is_category(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_gt(g, wf_scalar(g, (double)category_count(d)), x);
}

/* The entry of `table` for each category in `x`; the first for what is no category. */
static wf_value *look_up(wf_graph *g, wf_value *table, wf_value *x, const wf_dist *d)
{
    wf_value *zero = wf_scalar(g, 0);
    wf_value *valid = wf_mul(g, wf_ge(g, x, zero), is_category(g, x, d));
    wf_value *ids = wf_cast(g, wf_floor(g, wf_where(g, valid, x, zero)), WF_INT32);
    return wf_gather(g, table, ids, d->own[0].name);
}

wf_value *wf_category_log_chances(wf_graph *g, const wf_dist *d, wf_dim *dim)
{
    *dim = (wf_dim){"[category]", category_count(d)};
    return d->family->log_density(g, wf_real_range(g, *dim), d);
}

static wf_moments category_moments(wf_graph *g, const wf_dist *d)
{
    wf_dim dim;
    wf_value *logs = wf_category_log_chances(g, d, &dim);
    const wf_names *along = WF_NAMES(dim.name);
    wf_value *chances = wf_exp(g, logs);
    wf_value *x = wf_real_range(g, dim);
    wf_value *mean = wf_sum(g, wf_mul(g, chances, x), along);
    wf_value *best = wf_eq(g, logs, wf_max(g, logs, along));
    return (wf_moments){
        .mean = mean,
        .mode = wf_min(g, wf_where(g, best, x, wf_scalar(g, (double)dim.size)), along),
        .variance = wf_sum(g, wf_mul(g, chances, wf_square(g, wf_sub(g, x, mean))), along),
        .entropy = wf_neg(g, wf_sum(g, wf_weigh(g, chances, logs), along)),
    };
}

/* The log comes last, so that a chance of 0 elsewhere spoils no gradient. */
static wf_value *categorical_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_log(g, look_up(g, wf_dist_arg(g, d, 0), x, d));
}

static wf_value *categorical_logit_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *logits = wf_dist_arg(g, d, 0);
    return wf_sub(g, look_up(g, logits, x, d), wf_logsumexp(g, logits, WF_NAMES(d->own[0].name)));
}

static wf_value *categorical_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                  const wf_dist *d)
{
    return wf_draw_position(g, site, shape, wf_exp(g, wf_log_chances(g, d)), d->own[0]);
}

/* The first and last categories have an infinite end, which takes no part in the arithmetic. */
static wf_value *ordered_logistic_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    const wf_dim dim = d->own[0];
    wf_value *eta = d->args[0];
    wf_value *cutpoints = wf_dist_arg(g, d, 1);
    wf_value *zero = wf_scalar(g, 0);
    wf_value *low = look_up(g, wf_pad(g, cutpoints, dim.name, 1, 0, 0), x, d);
    wf_value *high = look_up(g, wf_pad(g, cutpoints, dim.name, 0, 1, 0), x, d);
    wf_value *has_low = wf_gt(g, x, zero);
    wf_value *has_high = wf_gt(g, wf_scalar(g, (double)dim.size), x);
    wf_value *has_both = wf_mul(g, has_low, has_high);
    wf_value *above = wf_where(g, has_low, wf_softplus(g, wf_sub(g, low, eta)), zero);
    wf_value *below = wf_where(g, has_high, wf_softplus(g, wf_sub(g, eta, high)), zero);
    wf_value *gap = wf_where(g, has_both, wf_sub(g, low, high), wf_scalar(g, -1));
    wf_value *between = wf_where(g, has_both, wf_log(g, wf_neg(g, wf_expm1(g, gap))), zero);
    return wf_sub(g, between, wf_add(g, above, below));
}

static wf_value *ordered_logistic_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                       const wf_dist *d)
{
    wf_value *ends = wf_sigmoid(g, wf_sub(g, wf_dist_arg(g, d, 1), d->args[0]));
    return wf_sum(g, wf_gt(g, wf_uniform(g, site, shape), ends), WF_NAMES(d->own[0].name));
}

/* Multinomial */

static wf_value *has_all_trials(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_eq(g, wf_sum_along(g, x, &d->event), d->args[0]);
}

static wf_value *multinomial_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *terms = wf_weigh(g, x, wf_log_chances(g, d));
    terms = wf_sum_along(g, wf_sub(g, terms, wf_log_factorial(g, x)), &d->event);
    return wf_add(g, terms, wf_log_factorial(g, d->args[0]));
}

/* Each category in turn takes a binomial part of the trials that are left. */
static wf_value *multinomial_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                  const wf_dist *d)
{
    const char *name = d->own[0].name;
    const wf_shape batch = wf_shape_minus(shape, &d->event);
    wf_value *chances = wf_exp(g, wf_log_chances(g, d));
    wf_value *rest = wf_cumsum(g, chances, name, true);
    wf_value *shares =
        wf_where(g, wf_gt(g, rest, chances), wf_div(g, chances, rest), wf_scalar(g, 1));

    wf_scan *scan = wf_scan_begin(g, name, false);
    if (!scan)
        return NULL;
    wf_graph *body = wf_scan_body(scan);
    wf_value *left = wf_scan_carry(scan, wf_broadcast(g, d->args[0], &batch));
    wf_value *count = wf_binomial_draw(body, site, &batch, left, wf_scan_each(scan, shares));
    wf_value *next = wf_sub(body, left, count);
    wf_value *counts;
    wf_scan_end(scan, &next, &count, 1, &left, &counts);
    return counts;
}

/* Each count is binomial. */
static wf_moments multinomial_moments(wf_graph *g, const wf_dist *d)
{
    const wf_dim dim = d->own[0];
    wf_value *n = d->args[0];
    wf_value *logs = wf_log_chances(g, d);
    wf_value *chances = wf_exp(g, logs);
    wf_value *mean = wf_mul(g, n, chances);
    wf_value *terms =
        wf_sub(g, wf_binomial_mean_log_factorial(g, n, chances), wf_weigh(g, mean, logs));
    return (wf_moments){
        .mean = mean,
        .variance = wf_mul(g, mean, wf_neg(g, wf_expm1(g, logs))),
        .entropy = wf_sub(g, wf_sum_along(g, terms, &d->event), wf_log_factorial(g, n)),
        .covariance = wf_sub(g, wf_uncorrelated(g, mean, dim),
                             wf_mul(g, mean, wf_other_side(g, chances, dim))),
    };
}

#define CATEGORY_ROW                                                                \
    .support = WF_DOMAIN_COUNT, .inside = is_category, .moments = category_moments, \
    .must = "the number of a category, counting from 0 (subtract 1 from data that count from 1)"

#define MULTINOMIAL_ROW                                                                        \
    .rank = 1, .support = WF_DOMAIN_COUNT, .inside = has_all_trials,                           \
    .must = "one of whole numbers, from 0, that sum to n", .log_density = multinomial_density, \
    .draw = multinomial_draw, .moments = multinomial_moments

const wf_dist_family wf_categorical_families[] = {
    {
        .name = "categorical",
        .help = "A category, numbered from 0, with these chances.",
        .args = {{"probs", WF_DOMAIN_SIMPLEX, .rank = 1}},
        .example = "tensor({0.2, 0.5, 0.3}, 'k')",
        .log_density = categorical_density,
        .draw = categorical_draw,
        CATEGORY_ROW,
    },
    {
        .name = "categorical_logit",
        .help = "A category, numbered from 0, with chances that are the softmax of the logits.",
        .args = {{"logits", WF_DOMAIN_LOG, .rank = 1}},
        .example = "tensor({-1, 1, 0}, 'k')",
        .log_density = categorical_logit_density,
        .draw = categorical_draw,
        CATEGORY_ROW,
    },
    {
        .name = "ordered_logistic",
        .help = "How many of the rising cutpoints lie below eta plus logistic noise.",
        .args = {{"eta", WF_DOMAIN_REAL}, {"cutpoints", WF_DOMAIN_RISING, .rank = 1}},
        .example = "0.5, tensor({-1, 0, 2}, 'cut')",
        .log_density = ordered_logistic_density,
        .draw = ordered_logistic_draw,
        CATEGORY_ROW,
    },
    {
        .name = "multinomial",
        .help = "How many of n trials fall in each category.",
        .args = {{"n", WF_DOMAIN_COUNT}, {"probs", WF_DOMAIN_SIMPLEX, .rank = 1}},
        .example = "10, tensor({0.2, 0.5, 0.3}, 'k')",
        MULTINOMIAL_ROW,
    },
    {
        .name = "multinomial_logit",
        .help = "Multinomial counts, with chances that are the softmax of the logits.",
        .args = {{"n", WF_DOMAIN_COUNT}, {"logits", WF_DOMAIN_LOG, .rank = 1}},
        .example = "10, tensor({-1, 1, 0}, 'k')",
        MULTINOMIAL_ROW,
    },
    {0},
};
