#include "src/prob/transform.h"

#include <math.h>

#include "src/graph/build.h"

wf_value *wf_real_range(wf_graph *g, wf_dim dim)
{
    return wf_cast(g, wf_range(g, dim), wf_graph_real(g));
}

wf_value *wf_on_diagonal(wf_graph *g, const wf_dim *dims)
{
    return wf_eq(g, wf_real_range(g, dims[0]), wf_real_range(g, dims[1]));
}

wf_value *wf_below_diagonal(wf_graph *g, const wf_dim *dims)
{
    return wf_gt(g, wf_real_range(g, dims[0]), wf_real_range(g, dims[1]));
}

static wf_constrained to_interval(wf_graph *g, wf_value *u, wf_value *low, wf_value *high)
{
    wf_value *width = wf_sub(g, high, low);
    wf_value *sides = wf_add(g, wf_softplus(g, u), wf_softplus(g, wf_neg(g, u)));
    return (wf_constrained){wf_add(g, low, wf_mul(g, width, wf_sigmoid(g, u))),
                            wf_sub(g, wf_log(g, width), sides)};
}

wf_constrained wf_constrain(wf_graph *g, wf_value *u, wf_value *low, wf_value *high)
{
    if (low && high)
        return to_interval(g, u, low, high);
    if (low)
        return (wf_constrained){wf_add(g, low, wf_exp(g, u)), u};
    if (high)
        return (wf_constrained){wf_sub(g, high, wf_exp(g, u)), u};
    return (wf_constrained){u, NULL};
}

static wf_constrained choose(wf_graph *g, wf_value *condition, wf_constrained a, wf_constrained b)
{
    return (wf_constrained){wf_where(g, condition, a.value, b.value),
                            wf_where(g, condition, a.log_jacobian, b.log_jacobian)};
}

wf_constrained wf_constrain_each(wf_graph *g, wf_value *u, wf_value *low, wf_value *high)
{
    low = low ? low : wf_scalar(g, -INFINITY);
    high = high ? high : wf_scalar(g, INFINITY);
    wf_value *has_low = wf_gt(g, low, wf_scalar(g, -INFINITY));
    wf_value *has_high = wf_gt(g, wf_scalar(g, INFINITY), high);
    const wf_constrained above =
        choose(g, has_high, to_interval(g, u, low, high), wf_constrain(g, u, low, NULL));
    const wf_constrained open = {u, wf_scalar(g, 0)};
    return choose(g, has_low, above, choose(g, has_high, wf_constrain(g, u, NULL, high), open));
}

/* Stick-breaking: the logs of one more share than `u` has elements along `dim`, which are equal
 * where `u` is 0. Their sum is the log Jacobian too. */
static wf_value *log_shares(wf_graph *g, wf_value *u, wf_dim dim)
{
    wf_value *left = wf_sub(g, wf_scalar(g, (double)dim.size), wf_real_range(g, dim));
    wf_value *logit = wf_sub(g, u, wf_log(g, left));
    wf_value *taken = wf_pad(g, wf_softplus(g, wf_neg(g, logit)), dim.name, 0, 1, 0);
    wf_value *passed = wf_pad(g, wf_softplus(g, logit), dim.name, 1, 0, 0);
    return wf_neg(g, wf_add(g, taken, wf_cumsum(g, passed, dim.name, false)));
}

wf_constrained wf_constrain_simplex(wf_graph *g, wf_value *u, const char *free_dim, wf_dim dim)
{
    wf_value *logs = log_shares(g, u, (wf_dim){free_dim, dim.size - 1});
    logs = wf_rename(g, logs, WF_NAMES(free_dim), WF_NAMES(dim.name));
    return (wf_constrained){wf_exp(g, logs), logs};
}

/* The gaps between the ends and the values are shares of the interval. */
static wf_constrained to_ordered_interval(wf_graph *g, wf_value *u, wf_dim dim, wf_value *low,
                                          wf_value *high)
{
    const wf_dim gaps = {"[gaps]", dim.size};
    const wf_names *along = WF_NAMES(gaps.name);
    wf_value *logs = log_shares(g, wf_rename(g, u, WF_NAMES(dim.name), along), gaps);
    wf_value *ends = wf_cumsum(g, wf_exp(g, logs), gaps.name, false);
    ends = wf_rename(g, wf_slice(g, ends, gaps.name, 0, dim.size), along, WF_NAMES(dim.name));
    wf_value *width = wf_sub(g, high, low);
    wf_value *stretch = wf_scale(g, wf_log(g, width), (double)dim.size);
    return (wf_constrained){wf_add(g, low, wf_mul(g, width, ends)),
                            wf_add(g, wf_sum(g, logs, along), stretch)};
}

wf_constrained wf_constrain_ordered(wf_graph *g, wf_value *u, wf_dim dim, wf_value *low,
                                    wf_value *high)
{
    if (low && high)
        return to_ordered_interval(g, u, dim, low, high);
    if (high)
        return (wf_constrained){wf_sub(g, high, wf_cumsum(g, wf_exp(g, u), dim.name, true)), u};
    if (low)
        return (wf_constrained){wf_add(g, low, wf_cumsum(g, wf_exp(g, u), dim.name, false)), u};
    wf_value *later = wf_gt(g, wf_range(g, dim), wf_scalar(g, 0));
    /* The first element is kept from exp, where it might overflow and spoil the gradient. */
    wf_value *log_gaps = wf_where(g, later, u, wf_scalar(g, 0));
    wf_value *steps = wf_where(g, later, wf_exp(g, log_gaps), u);
    return (wf_constrained){wf_cumsum(g, steps, dim.name, false), log_gaps};
}

/* tanh u are partial correlations. Each takes its part of what is left of its row's length. */
wf_constrained wf_correlation_factor(wf_graph *g, wf_value *u, const wf_dim *dims)
{
    const char *column = dims[1].name;
    wf_value *zero = wf_scalar(g, 0);
    wf_value *below = wf_below_diagonal(g, dims);
    wf_value *log_cosh = wf_offset(g, wf_add(g, u, wf_softplus(g, wf_scale(g, u, -2))), -M_LN2);
    wf_value *log_kept = wf_where(g, below, wf_neg(g, log_cosh), zero); /* of the length */
    wf_value *log_left = wf_cumsum(g, wf_shift(g, log_kept, column, 1, 0), column, false);
    wf_value *parts = wf_where(g, below, wf_tanh(g, u), wf_on_diagonal(g, dims));
    return (wf_constrained){
        wf_mul(g, parts, wf_exp(g, log_left)),
        wf_where(g, below, wf_add(g, wf_scale(g, log_kept, 2), log_left), zero)};
}

wf_constrained wf_constrain_correlation(wf_graph *g, wf_value *u, const char *free_dim,
                                        const wf_dim *dims)
{
    wf_value *row = wf_real_range(g, dims[0]);
    wf_value *before_row = wf_scale(g, wf_mul(g, row, wf_offset(g, row, -1)), 0.5);
    wf_value *places = wf_offset(g, wf_add(g, before_row, wf_real_range(g, dims[1])), 1);
    wf_value *ids = wf_cast(g, wf_mul(g, wf_below_diagonal(g, dims), places), WF_INT32);
    return wf_correlation_factor(g, wf_gather(g, wf_pad(g, u, free_dim, 1, 0, 0), ids, free_dim),
                                 dims);
}
