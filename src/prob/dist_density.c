/* A distribution's density and draws, and the pieces that its family builds them from. */
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/prob/families.h"
#include "src/prob/reversible.h"

wf_value *wf_xlog1m(wf_graph *g, wf_value *a, wf_value *p)
{
    wf_value *zero = wf_scalar(g, 0);
    wf_value *undefined = wf_mul(g, wf_eq(g, a, zero), wf_eq(g, p, wf_scalar(g, 1)));
    return wf_mul(g, a, wf_log1p(g, wf_where(g, undefined, zero, wf_neg(g, p))));
}

wf_value *wf_uniform_between(wf_graph *g, const char *site, const wf_shape *shape, wf_value *low,
                             wf_value *high)
{
    return wf_add(g, low, wf_mul(g, wf_sub(g, high, low), wf_uniform(g, site, shape)));
}

wf_value *wf_widen(wf_graph *g, wf_value *x, const wf_shape *dims)
{
    if (!x)
        return NULL;
    wf_shape shape = x->shape;
    wf_error err;
    return wf_shape_merge(&shape, dims, &err) ? wf_broadcast(g, x, &shape)
                                              : wf_graph_reject(g, &err);
}

wf_value *wf_sum_along(wf_graph *g, wf_value *x, const wf_shape *dims)
{
    const wf_names names = wf_shape_names(dims);
    return names.count ? wf_sum(g, wf_widen(g, x, dims), &names) : x;
}

wf_value *wf_log_factorial(wf_graph *g, wf_value *x)
{
    return wf_lgamma(g, wf_offset(g, x, 1));
}

wf_value *wf_weigh(wf_graph *g, wf_value *weight, wf_value *x)
{
    wf_value *zero = wf_scalar(g, 0);
    return wf_mul(g, weight, wf_where(g, wf_eq(g, weight, zero), zero, x));
}

wf_value *wf_other_side(wf_graph *g, wf_value *x, wf_dim dim)
{
    return wf_rename(g, wf_widen(g, x, WF_SHAPE(dim)), WF_NAMES(dim.name), WF_NAMES(WF_OTHER_SIDE));
}

wf_value *wf_uncorrelated(wf_graph *g, wf_value *x, wf_dim dim)
{
    const wf_dim dims[] = {dim, {WF_OTHER_SIDE, dim.size}};
    return wf_where(g, wf_on_diagonal(g, dims), x, wf_scalar(g, 0));
}

/* Densities */

wf_value *wf_dist_log_density(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    x = wf_widen(g, x, &dist->event);
    wf_value *terms = x ? dist->family->log_density(g, x, dist) : NULL;
    if (!terms)
        return NULL;
    const wf_shape of_x = wf_shape_minus(&x->shape, &dist->event);
    const wf_shape batch = wf_dist_batch(dist);
    return wf_widen(g, wf_widen(g, terms, &of_x), &batch);
}

wf_value *wf_dist_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    return wf_where(g, wf_dist_inside(g, dist, x), wf_dist_log_density(g, dist, x),
                    wf_scalar(g, -INFINITY));
}

/* The dimension of `x` that has the name of one that the distribution uses up, or NULL. */
static const char *namesake(const wf_dist *dist, const wf_value *x)
{
    for (int i = dist->family->rank; i < wf_dist_own_count(dist->family); i++)
        if (wf_shape_find(&x->shape, dist->own[i].name) >= 0)
            return dist->own[i].name;
    for (int i = 0; i < dist->part_count; i++) {
        const char *name = namesake(&dist->parts[i], x);
        if (name)
            return name;
    }
    return NULL;
}

wf_value *wf_dist_event_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    const char *name = x ? namesake(dist, x) : NULL;
    if (name && wf_shape_find(&dist->shape, name) < 0) {
        const wf_names *apart = WF_NAMES("[values]");
        x = wf_rename(g, x, WF_NAMES(name), apart);
        return wf_rename(g, wf_dist_event_log_prob(g, dist, x), apart, WF_NAMES(name));
    }
    const wf_shape whole = wf_dist_whole(dist);
    const wf_shape copies = wf_shape_minus(&whole, &dist->event);
    return wf_sum_along(g, wf_dist_log_prob(g, dist, wf_cast(g, x, wf_graph_real(g))), &copies);
}

/* Draws */

/* An improper family is flat, so it can be drawn from only between two bounds. */
static wf_value *draw_flat(wf_graph *g, const wf_dist *dist, const char *site)
{
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(g, dist, &low, &high);
    if (!low || !high)
        return wf_graph_fail(g,
                             "%s() is improper, so nothing can be drawn from it; supply a value, "
                             "bound it on both sides, or use a proper distribution",
                             dist->family->name);
    return wf_uniform_between(g, site, &dist->shape, low, high);
}

static bool is_alike_along(const wf_dist *dist, const char *name)
{
    for (int i = 0; i < wf_dist_arg_count(dist->family); i++)
        if (wf_shape_find(&dist->args[i]->shape, name) >= 0)
            return false;
    for (int i = 0; i < dist->part_count; i++)
        if (wf_dist_is_restricted(&dist->parts[i]) || !is_alike_along(&dist->parts[i], name))
            return false;
    return wf_shape_find(&dist->event, name) < 0 && wf_shape_find(&dist->layer.along, name) < 0;
}

static wf_value *sorted(wf_graph *g, wf_value *x, wf_dim dim)
{
    wf_value *order = wf_top_k(g, wf_neg(g, x), dim.name, (wf_dim){"[rank]", dim.size});
    return wf_rename(g, wf_gather(g, x, order, dim.name), WF_NAMES("[rank]"), WF_NAMES(dim.name));
}

wf_value *wf_draw_part(wf_graph *g, const wf_dist *part, const char *site, const wf_shape *shape,
                       int tries)
{
    wf_dist wide = *part;
    wf_error err;
    return wf_shape_merge(&wide.shape, shape, &err) ? wf_dist_draw(g, &wide, site, tries)
                                                    : wf_graph_reject(g, &err);
}

static wf_value *draw_freely(wf_graph *g, const wf_dist *dist, const char *site, int tries)
{
    const wf_dist_family *family = dist->family;
    if (family->forward)
        return wf_reversible_forward(g, dist,
                                     wf_draw_part(g, dist->parts, site, &dist->shape, tries))
            .value;
    return family->draw ? family->draw(g, site, &dist->shape, dist) : draw_flat(g, dist, site);
}

/* Sorting elements of one distribution is the same as drawing until they are in order. */
static wf_value *candidate(wf_graph *g, const wf_dist *dist, const char *site, int tries)
{
    wf_value *x = draw_freely(g, dist, site, tries);
    if (dist->ordered && !wf_dist_is_discrete(dist) && is_alike_along(dist, dist->ordered))
        x = sorted(g, x, (wf_dim){dist->ordered, wf_shape_size(&dist->shape, dist->ordered)});
    return x;
}

/* Whether to keep each event of a draw. Elements that are in order are kept together. */
static wf_value *acceptable(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    wf_value *kept = wf_dist_inside(g, dist, x);
    for (const wf_dist *d = dist; d && kept; d = d->family->forward ? d->parts : NULL)
        if (d->ordered && wf_shape_find(&kept->shape, d->ordered) >= 0)
            kept = wf_min(g, kept, WF_NAMES(d->ordered));
    return kept;
}

wf_value *wf_dist_draw(wf_graph *g, const wf_dist *dist, const char *site, int tries)
{
    /* The outermost restriction tries again for those inside it too. */
    const bool retries = wf_dist_restricts(dist);
    wf_value *x = candidate(g, dist, site, retries ? 1 : tries);
    for (int i = 1; retries && i < tries; i++) {
        wf_value *next = candidate(g, dist, wf_format("%s[try %d]", site, i).text, 1);
        x = wf_where(g, acceptable(g, dist, x), x, next);
    }
    return wf_dist_fit(g, dist, x);
}
