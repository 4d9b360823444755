/* The built-in maps that have no weights. */
#include "src/graph/build.h"
#include "src/prob/composite.h"
#include "src/prob/families.h"
#include "src/prob/order.h"
#include "src/prob/reversible.h"

static wf_constrained exp_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    (void)d;
    return (wf_constrained){wf_exp(g, x), x};
}

static wf_constrained exp_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    (void)d;
    return (wf_constrained){wf_log(g, y), wf_neg(g, wf_log(g, y))};
}

static wf_constrained sigmoid_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    (void)d;
    return wf_constrain(g, x, wf_scalar(g, 0), wf_scalar(g, 1));
}

static wf_constrained sigmoid_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    (void)d;
    wf_value *log_y = wf_log(g, y);
    wf_value *log_rest = wf_log1p(g, wf_neg(g, y));
    return (wf_constrained){wf_sub(g, log_y, log_rest), wf_neg(g, wf_add(g, log_y, log_rest))};
}

static wf_constrained softplus_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    (void)d;
    return (wf_constrained){wf_softplus(g, x), wf_neg(g, wf_softplus(g, wf_neg(g, x)))};
}

static wf_constrained softplus_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    (void)d;
    wf_value *log_slope = wf_log(g, wf_neg(g, wf_expm1(g, wf_neg(g, y))));
    return (wf_constrained){wf_add(g, y, log_slope), wf_neg(g, log_slope)};
}

static wf_constrained affine_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return (wf_constrained){wf_add(g, d->args[0], wf_mul(g, d->args[1], x)),
                            wf_log(g, wf_abs(g, d->args[1]))};
}

static wf_constrained affine_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return (wf_constrained){wf_div(g, wf_sub(g, y, d->args[0]), d->args[1]),
                            wf_neg(g, wf_log(g, wf_abs(g, d->args[1])))};
}

static wf_requirement affine_require(wf_graph *g, const wf_dist *d)
{
    wf_value *holds = wf_gt(g, wf_abs(g, d->args[1]), wf_scalar(g, 0));
    return (wf_requirement){d->args[1], holds, "scale", "other than 0", WF_DOMAIN_OTHER};
}

static wf_moments affine_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *scale = d->args[1];
    return wf_linear_moments(g, d, d->layer.reversed ? wf_div(g, wf_scalar(g, 1), scale) : scale);
}

/* Reversed, a map takes only what it gave before: half a normal has no log. */
static wf_requirement range_require(wf_graph *g, const wf_dist *d)
{
    wf_value *x = d->layer.reversed ? wf_probes(g, d->parts, -15, 15) : wf_scalar(g, 0.5);
    wf_value *back = d->family->inverse(g, x, d).value;
    wf_value *holds = wf_ge(g, wf_eq(g, back, back), wf_eq(g, x, x));
    return (wf_requirement){x, holds, "a value of the distribution",
                            "one that the map can give, as the map is reversed", WF_DOMAIN_OTHER};
}

const wf_dist_family wf_affine_family = {
    .name = "affine",
    .args = {{"shift", WF_DOMAIN_REAL}, {"scale", WF_DOMAIN_REAL}},
    .require = affine_require,
    .moments = affine_moments,
    WF_MAP_ROW(affine),
};

#define RANGE_ROW(map, range) \
    .name = #map, .support = (range), .require = range_require, WF_MAP_ROW(map)

const wf_dist_family wf_exp_family = {RANGE_ROW(exp, WF_DOMAIN_POSITIVE)};
const wf_dist_family wf_sigmoid_family = {RANGE_ROW(sigmoid, WF_DOMAIN_UNIT)};
const wf_dist_family wf_softplus_family = {RANGE_ROW(softplus, WF_DOMAIN_POSITIVE)};

/* Permutations */

/* Element i of the result is element order[i] of x, or the other way round. */
static wf_value *permute(wf_graph *g, wf_value *x, const wf_dist *d, bool back)
{
    const wf_dim dim = d->layer.along.dims[0];
    wf_value *order = wf_permutation_of(g, d->layer.settings, dim, NULL);
    const wf_dim places = {"[place]", dim.size};
    if (back) {
        order = wf_top_k(g, wf_neg(g, order), dim.name, places);
    } else {
        order = wf_cast(g, wf_offset(g, order, -1), WF_INT32);
        order = wf_rename(g, order, WF_NAMES(dim.name), WF_NAMES(places.name));
    }
    wf_value *moved = wf_gather(g, x, order, dim.name);
    moved = wf_rename(g, moved, WF_NAMES(places.name), WF_NAMES(dim.name));
    return wf_broadcast(g, moved, &x->shape);
}

static wf_constrained permutation_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return (wf_constrained){permute(g, x, d, false), wf_scalar(g, 0)};
}

static wf_constrained permutation_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return (wf_constrained){permute(g, y, d, true), wf_scalar(g, 0)};
}

/* It moves values and changes none, so they may be discrete. */
static bool permutation_assemble(wf_dist *d, wf_error *err)
{
    d->support = d->parts->support;
    return wf_dist_is_discrete(d) ? wf_map_settle(d, err) : wf_map_assemble(d, err);
}

static wf_moments permutation_moments(wf_graph *g, const wf_dist *d)
{
    const wf_moments of = wf_part_moments(g, d);
    return (wf_moments){
        .mean = wf_reversible_forward(g, d, of.mean).value,
        .mode = wf_reversible_forward(g, d, of.mode).value,
        .variance = wf_reversible_forward(g, d, of.variance).value,
        .entropy = wf_join_events(g, d, of.entropy),
    };
}

const wf_dist_family wf_permutation_family = {
    .name = "permute",
    .inside = wf_map_inside,
    .must = "a value that the map can give",
    .log_density = wf_map_density,
    .moments = permutation_moments,
    .assemble = permutation_assemble,
    .forward = permutation_forward,
    .inverse = permutation_inverse,
    .mixes = true,
};
