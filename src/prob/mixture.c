/* Mixtures: each event comes from one of several components, and the choice is summed out. */
#include <inttypes.h>

#include "src/graph/build.h"
#include "src/prob/composite.h"
#include "src/prob/families.h"

wf_value *wf_stack_put(wf_graph *g, wf_value *stack, wf_dim dim, int position, wf_value *value)
{
    if (!stack)
        return wf_widen(g, value, WF_SHAPE(dim));
    return wf_where(g, wf_eq(g, wf_real_range(g, dim), wf_scalar(g, position)), value, stack);
}

/* The dimensions that one choice of component covers. */
static wf_shape event_of(const wf_dist *d, const wf_dist *part)
{
    const wf_shape whole = wf_dist_whole(part);
    return wf_shape_without(&whole, WF_NAMES(d->own[0].name));
}

static bool check_part(const wf_dist *d, const wf_dist *part, wf_error *err)
{
    const char *name = d->own[0].name;
    const wf_dist *source = part;
    while (source->family->forward)
        source = source->parts;
    if (wf_dist_is_restricted(part) || !source->family->draw)
        return wf_fail(err, "a component must be normalised, which one that is flat, bounded or "
                            "ordered is not; try uniform or truncated_normal");
    if (wf_dist_is_discrete(part) != wf_dist_is_discrete(d->parts))
        return wf_fail(err, "its components must be all discrete or all continuous");
    const wf_shape event = event_of(d, part);
    if (!wf_shape_equal(&event, &d->event))
        return wf_fail(err, "its components must have events of one shape, but have %s and %s",
                       wf_shape_text(&d->event).text, wf_shape_text(&event).text);
    if (wf_shape_find(&part->event, name) >= 0 ||
        (d->part_count > 1 && wf_shape_find(&part->shape, name) >= 0))
        return wf_fail(err, "'%s' numbers the components, so %s cannot use it; rename it in one",
                       name, part->family->name);
    return true;
}

static wf_domain common_domain(wf_domain a, wf_domain b, bool discrete)
{
    if (a == b)
        return a;
    if (discrete)
        return WF_DOMAIN_COUNT;
    return wf_domain_is_unsigned(a) && wf_domain_is_unsigned(b) ? WF_DOMAIN_NON_NEGATIVE
                                                                : WF_DOMAIN_REAL;
}

static bool assemble(wf_dist *d, wf_error *err)
{
    if (d->part_count == 1 && d->own[0].size > 1 &&
        wf_shape_find(&d->parts->shape, d->own[0].name) < 0)
        return wf_fail(err,
                       "the weights are along '%s', which the components lack; give their "
                       "arguments that dimension, or list a distribution for each weight",
                       d->own[0].name);
    if (d->part_count != 1 && d->part_count != d->own[0].size)
        return wf_fail(err, "it has %" PRId64 " weights, but %d components", d->own[0].size,
                       d->part_count);
    d->event = event_of(d, d->parts);
    d->support = d->parts->support;
    for (const wf_dist *part = d->parts; part < d->parts + d->part_count; part++) {
        if (!check_part(d, part, err))
            return false;
        if (part->support != d->support &&
            (wf_domain_ties_elements(part->support) || wf_domain_ties_elements(d->support)))
            return wf_fail(err, "%s and %s have no density in common", d->parts->family->name,
                           part->family->name);
        d->support = common_domain(d->support, part->support, wf_dist_is_discrete(part));
    }
    const wf_shape shared = wf_shape_common(&d->args[0]->shape, &d->event);
    return shared.rank == 0 ||
           wf_fail(err, "one choice covers %s, so the weights cannot vary along that",
                   wf_shape_text(&shared).text);
}

/* Sums a part's terms over those dimensions of the mixture's event that they still have. */
static wf_value *for_each_event(wf_graph *g, wf_value *terms, const wf_dist *d, const wf_dist *part)
{
    const wf_shape copies = wf_shape_minus(&d->event, &part->event);
    return wf_sum_along(g, terms, &copies);
}

static wf_value *inside(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *each = NULL;
    for (int i = 0; i < d->part_count; i++)
        each = wf_stack_put(g, each, d->own[0], i, wf_dist_inside(g, &d->parts[i], x));
    return wf_max(g, each, WF_NAMES(d->own[0].name));
}

static void bounds(wf_graph *g, const wf_dist *d, wf_value **low, wf_value **high)
{
    wf_value *stacks[2] = {NULL, NULL};
    bool open[2] = {false, false};
    for (int i = 0; i < d->part_count; i++) {
        wf_value *ends[2];
        wf_dist_bounds(g, &d->parts[i], &ends[0], &ends[1]);
        for (int side = 0; side < 2; side++) {
            open[side] |= !ends[side];
            if (!open[side])
                stacks[side] = wf_stack_put(g, stacks[side], d->own[0], i, ends[side]);
        }
    }
    *low = open[0] ? NULL : wf_min(g, stacks[0], WF_NAMES(d->own[0].name));
    *high = open[1] ? NULL : wf_max(g, stacks[1], WF_NAMES(d->own[0].name));
}

static wf_value *part_log_prob(wf_graph *g, wf_value *x, const wf_dist *d, const wf_dist *part)
{
    const wf_dist_family *family = part->family;
    const bool narrower =
        part->support != d->support || family->low || family->high || family->inside;
    return narrower ? wf_dist_log_prob(g, part, x) : wf_dist_log_density(g, part, x);
}

static wf_value *density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *each = NULL;
    for (int i = 0; i < d->part_count; i++) {
        wf_value *terms = part_log_prob(g, x, d, &d->parts[i]);
        each = wf_stack_put(g, each, d->own[0], i, for_each_event(g, terms, d, &d->parts[i]));
    }
    return wf_logsumexp(g, wf_add(g, each, wf_log_chances(g, d)), WF_NAMES(d->own[0].name));
}

static wf_value *draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    const wf_dim dim = d->own[0];
    wf_value *each = NULL;
    for (int i = 0; i < d->part_count; i++) {
        const wf_phrase part_site = wf_format("%s[part %d]", site, i);
        each =
            wf_stack_put(g, each, dim, i, wf_draw_part(g, &d->parts[i], part_site.text, shape, 1));
    }
    const wf_shape batch = wf_shape_minus(shape, &d->event);
    wf_value *choice = wf_draw_position(g, site, &batch, wf_exp(g, wf_log_chances(g, d)), dim);
    return wf_gather(g, each, wf_cast(g, choice, WF_INT32), dim.name);
}

static wf_value *average(wf_graph *g, wf_value *each, const wf_dist *d)
{
    wf_value *chances = wf_exp(g, wf_log_chances(g, d));
    return wf_sum(g, wf_weigh(g, chances, each), WF_NAMES(d->own[0].name));
}

/* The law of total variance. */
static wf_moments moments(wf_graph *g, const wf_dist *d)
{
    const wf_dim dim = d->own[0];
    const wf_dim side = d->event.dims[0];
    wf_moments each = {0};
    for (int i = 0; i < d->part_count; i++) {
        const wf_dist *part = &d->parts[i];
        wf_moments of = part->family->moments ? part->family->moments(g, part) : (wf_moments){0};
        if (!of.mean || !of.variance)
            return (wf_moments){0};
        if (d->event.rank == 1 && !of.covariance)
            of.covariance = wf_uncorrelated(g, of.variance, side);
        each.mean = wf_stack_put(g, each.mean, dim, i, of.mean);
        each.variance = wf_stack_put(g, each.variance, dim, i, of.variance);
        if (d->event.rank == 1)
            each.covariance = wf_stack_put(g, each.covariance, dim, i, of.covariance);
    }
    wf_moments all = {.mean = average(g, each.mean, d)};
    wf_value *offsets = wf_sub(g, each.mean, all.mean);
    all.variance = average(g, wf_add(g, each.variance, wf_square(g, offsets)), d);
    if (d->event.rank == 1) {
        wf_value *products = wf_mul(g, offsets, wf_other_side(g, offsets, side));
        all.covariance = average(g, wf_add(g, each.covariance, products), d);
    }
    return all;
}

#define MIXTURE_ROW                                                                    \
    .inside = inside, .must = "in the support of a component", .log_density = density, \
    .draw = draw, .moments = moments, .assemble = assemble, .bounds = bounds

const wf_dist_family wf_mixture_family = {
    .name = "mixture",
    .args = {{"probs", WF_DOMAIN_SIMPLEX, .rank = 1}},
    MIXTURE_ROW,
};

const wf_dist_family wf_mixture_logit_family = {
    .name = "mixture_logit",
    .args = {{"logits", WF_DOMAIN_LOG, .rank = 1}},
    MIXTURE_ROW,
};

/* A mixture of normals, which takes their arguments as its own */

static wf_dist of_normals(wf_graph *g, const wf_dist *d, wf_dist *normals)
{
    *normals = wf_dist_of(g, "normal", d->args[1], d->args[2]);
    wf_dist mixture = *d;
    mixture.parts = normals;
    mixture.part_count = 1;
    return mixture;
}

static wf_value *normal_mixture_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_dist normals;
    const wf_dist mixture = of_normals(g, d, &normals);
    return density(g, x, &mixture);
}

static wf_value *normal_mixture_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                     const wf_dist *d)
{
    wf_dist normals;
    const wf_dist mixture = of_normals(g, d, &normals);
    return draw(g, site, shape, &mixture);
}

static wf_moments normal_mixture_moments(wf_graph *g, const wf_dist *d)
{
    wf_dist normals;
    const wf_dist mixture = of_normals(g, d, &normals);
    return moments(g, &mixture);
}

const wf_dist_family wf_mixture_families[] = {
    {
        .name = "normal_mixture",
        .help = "One of several normal values, with chances that are the softmax of the logits.",
        .args = {{"logits", WF_DOMAIN_LOG, .rank = 1},
                 {"loc", WF_DOMAIN_REAL, .rank = 1},
                 {"scale", WF_DOMAIN_POSITIVE, .rank = 1}},
        .example = "tensor({0, 1}, 'k'), tensor({-2, 3}, 'k'), 0.5",
        .support = WF_DOMAIN_REAL,
        .log_density = normal_mixture_density,
        .draw = normal_mixture_draw,
        .moments = normal_mixture_moments,
    },
    {0},
};
