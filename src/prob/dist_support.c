/* What the values and the arguments of a distribution may be. */
#include <math.h>

#include "src/graph/build.h"
#include "src/prob/families.h"

#define SUM_TOLERANCE 1e-6 /* of a sum that must be 1 */

static const struct {
    const char *text;
    double low;
    double high;
    bool has_low; /* the end itself belongs */
    bool has_high;
    bool whole;
} domains[] = {
    [WF_DOMAIN_REAL] = {"finite", -INFINITY, INFINITY},
    [WF_DOMAIN_EXTENDED] = {"a number", -INFINITY, INFINITY, true, true},
    [WF_DOMAIN_POSITIVE] = {"positive and finite", 0, INFINITY},
    [WF_DOMAIN_NON_NEGATIVE] = {"finite and at least 0", 0, INFINITY, true},
    [WF_DOMAIN_UNIT] = {"between 0 and 1", 0, 1, true, true},
    [WF_DOMAIN_COUNT] = {"a whole number of at least 0", 0, INFINITY, true, false, true},
    [WF_DOMAIN_BINARY] = {"0 or 1", 0, 1, true, true, true},
    [WF_DOMAIN_LOG] = {"finite or -inf", -INFINITY, INFINITY, true},
    [WF_DOMAIN_SIMPLEX] = {"one of shares that are at least 0 and sum to 1", 0, INFINITY, true},
    [WF_DOMAIN_RISING] = {"finite and above the one before it", -INFINITY, INFINITY},
    [WF_DOMAIN_CHOLESKY] = {"part of a Cholesky factor: finite, positive on the diagonal and 0 "
                            "above it (K:cholesky(row, column) gives that of a covariance)",
                            -INFINITY, INFINITY},
    [WF_DOMAIN_CORRELATION] = {"part of the Cholesky factor of a correlation matrix: positive on "
                               "the diagonal, 0 above it, and in a row of length 1",
                               -INFINITY, INFINITY},
};

bool wf_domain_ties_elements(wf_domain domain)
{
    return domain >= WF_DOMAIN_SIMPLEX;
}

bool wf_domain_is_unsigned(wf_domain domain)
{
    return domains[domain].low >= 0;
}

bool wf_dist_is_discrete(const wf_dist *dist)
{
    return domains[dist->support].whole;
}

static wf_value *named_arg(const wf_dist *dist, const char *name)
{
    return name ? dist->args[wf_dist_arg_index(dist->family, name)] : NULL;
}

/* The tightest of the ends that the family's domain, its argument and the user give. */
static wf_value *tightest(wf_graph *g, double fixed, wf_value *argument, wf_value *restriction,
                          wf_value *(*tighter)(wf_graph *, wf_value *, wf_value *))
{
    wf_value *end = argument;
    if (!end && isfinite(fixed))
        end = wf_scalar(g, fixed);
    if (end && restriction)
        return tighter(g, end, restriction);
    return end ? end : restriction;
}

void wf_dist_bounds(wf_graph *g, const wf_dist *dist, wf_value **low, wf_value **high)
{
    *low = named_arg(dist, dist->family->low);
    *high = named_arg(dist, dist->family->high);
    if (dist->family->bounds)
        dist->family->bounds(g, dist, low, high);
    *low = tightest(g, domains[dist->support].low, *low, dist->low, wf_maximum);
    *high = tightest(g, domains[dist->support].high, *high, dist->high, wf_minimum);
}

static wf_value *sums_to_one(wf_graph *g, wf_value *x, wf_dim dim)
{
    wf_value *excess = wf_offset(g, wf_sum(g, x, WF_NAMES(dim.name)), -1);
    return wf_gt(g, wf_scalar(g, SUM_TOLERANCE), wf_abs(g, excess));
}

static wf_value *rises(wf_graph *g, wf_value *x, const char *dim)
{
    return wf_gt(g, x, wf_shift(g, x, dim, 1, -INFINITY));
}

static wf_value *is_cholesky_factor(wf_graph *g, wf_value *x, const wf_dim *dims)
{
    wf_value *zero = wf_scalar(g, 0);
    wf_value *elsewhere = wf_maximum(g, wf_below_diagonal(g, dims), wf_eq(g, x, zero));
    return wf_where(g, wf_on_diagonal(g, dims), wf_gt(g, x, zero), elsewhere);
}

static wf_value *fits_neighbours(wf_graph *g, wf_domain domain, wf_value *x, const wf_dim *dims)
{
    if (domain == WF_DOMAIN_SIMPLEX)
        return sums_to_one(g, x, dims[0]);
    if (domain == WF_DOMAIN_RISING)
        return rises(g, x, dims[0].name);
    if (domain == WF_DOMAIN_CHOLESKY)
        return is_cholesky_factor(g, x, dims);
    return wf_mul(g, is_cholesky_factor(g, x, dims), sums_to_one(g, wf_square(g, x), dims[1]));
}

/* For each element. `dims` are those along which the domain ties elements together. */
static wf_value *in_domain(wf_graph *g, wf_domain domain, wf_value *x, const wf_dim *dims)
{
    wf_value *low = wf_scalar(g, domains[domain].low);
    wf_value *high = wf_scalar(g, domains[domain].high);
    wf_value *above = domains[domain].has_low ? wf_ge(g, x, low) : wf_gt(g, x, low);
    wf_value *below = domains[domain].has_high ? wf_ge(g, high, x) : wf_gt(g, high, x);
    wf_value *between = wf_mul(g, above, below);
    if (wf_domain_ties_elements(domain))
        return wf_mul(g, between, fits_neighbours(g, domain, x, dims));
    return domains[domain].whole ? wf_mul(g, between, wf_eq(g, x, wf_floor(g, x))) : between;
}

static wf_value *elements_inside(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    wf_value *const lows[] = {named_arg(dist, dist->family->low), dist->low};
    wf_value *const highs[] = {named_arg(dist, dist->family->high), dist->high};
    x = wf_widen(g, x, &dist->event);
    wf_value *inside = in_domain(g, dist->support, x, dist->event.dims);
    for (int i = 0; i < WF_COUNT(lows); i++) {
        if (lows[i])
            inside = wf_mul(g, inside, wf_ge(g, x, lows[i]));
        if (highs[i])
            inside = wf_mul(g, inside, wf_ge(g, highs[i], x));
    }
    if (dist->family->inside)
        inside = wf_mul(g, inside, dist->family->inside(g, x, dist));
    return dist->ordered ? wf_mul(g, inside, rises(g, x, dist->ordered)) : inside;
}

wf_value *wf_dist_inside(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    const wf_names event = wf_shape_names(&dist->event);
    wf_value *inside = elements_inside(g, dist, x);
    return event.count ? wf_min(g, inside, &event) : inside;
}

static wf_requirement require_domain(wf_graph *g, wf_domain domain, wf_value *x, const wf_dim *dims,
                                     const char *what)
{
    return (wf_requirement){x, in_domain(g, domain, x, dims), what, domains[domain].text, domain};
}

wf_requirement wf_dist_require_support(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    const wf_dist_family *family = dist->family;
    if (!family->low && !family->high && !family->inside && !wf_dist_is_restricted(dist))
        return require_domain(g, dist->support, x, dist->event.dims, "value");
    const char *must =
        wf_dist_is_discrete(dist) ? "a whole number within the bounds" : "within the bounds";
    if (family->must && !wf_dist_restricts(dist))
        must = family->must;
    return (wf_requirement){x, elements_inside(g, dist, x), "value",
                            dist->ordered ? "in order, and within any bounds" : must,
                            WF_DOMAIN_OTHER};
}

int wf_dist_requirements(wf_graph *g, const wf_dist *dist, wf_requirement *requirements)
{
    const wf_dist_family *family = dist->family;
    int count = 0;
    for (int i = 0; i < wf_dist_arg_count(family); i++) {
        const wf_domain domain = family->args[i].domain;
        requirements[count++] =
            require_domain(g, domain, wf_dist_arg(g, dist, i), dist->own, family->args[i].name);
    }
    if (family->require)
        requirements[count++] = family->require(g, dist);
    if (family->low && family->high) {
        wf_value *low = named_arg(dist, family->low);
        wf_value *holds = wf_gt(g, named_arg(dist, family->high), low);
        requirements[count++] =
            (wf_requirement){low, holds, family->low, "below the upper end", WF_DOMAIN_OTHER};
    }
    wf_value *low = NULL;
    wf_value *high = NULL;
    if (dist->low || dist->high)
        wf_dist_bounds(g, dist, &low, &high);
    if (low && high) {
        wf_value *holds = wf_dist_is_discrete(dist) ? wf_ge(g, high, low) : wf_gt(g, high, low);
        requirements[count++] =
            (wf_requirement){low, holds, "lower bound", "below the upper one", WF_DOMAIN_OTHER};
    }
    return count;
}
