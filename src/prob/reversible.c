#include "src/prob/reversible.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/prob/composite.h"
#include "src/prob/families.h"
#include "src/prob/inline.h"

typedef wf_constrained direction(wf_graph *g, wf_value *x, const wf_dist *d);

/* The layer is built apart, so that none of its variables is ever in `g`. */
static wf_constrained with_weights(wf_graph *g, direction *build, wf_dist layer, wf_value *x)
{
    static const char *const names[1 + WF_MAX_DIST_ARGS] = {"0", "1", "2", "3", "4"};
    wf_error err;
    wf_graph *apart = wf_graph_new(wf_graph_real(g), &err);
    if (!apart)
        return (wf_constrained){wf_graph_reject(g, &err)};
    wf_value *values[1 + WF_MAX_DIST_ARGS] = {x};
    const int count = 1 + wf_dist_arg_count(layer.family);
    for (int i = 1; i < count; i++) {
        values[i] = layer.args[i - 1];
        layer.args[i - 1] = wf_input(apart, names[i], values[i]->dtype, &values[i]->shape);
    }
    const wf_constrained y = build(apart, wf_input(apart, names[0], x->dtype, &x->shape), &layer);
    wf_value *results[] = {y.value, y.log_jacobian};
    wf_inline(g, &(wf_inlining){apart, names, values, count, layer.layer.weights}, results, 2,
              results);
    wf_graph_free(apart);
    return (wf_constrained){results[0], results[1]};
}

/* Gives `x` the dimensions that the layer knows, and the layer those of `x`. */
static wf_value *match_dims(wf_graph *g, wf_map_form *layer, wf_value *x)
{
    wf_error err;
    for (wf_dim *dim = layer->along.dims; x && dim < layer->along.dims + layer->along.rank; dim++) {
        if (dim->size > 0)
            x = wf_widen(g, x, WF_SHAPE(*dim));
        else if (wf_shape_require(&x->shape, dim->name, &err) < 0)
            x = wf_graph_reject(g, &err);
        if (x)
            *dim = wf_shape_dim(&x->shape, dim->name);
    }
    return x;
}

static wf_constrained apply(wf_graph *g, wf_dist layer, wf_value *x, bool back)
{
    wf_error err;
    direction *build = back == layer.layer.reversed ? layer.family->forward : layer.family->inverse;
    for (int i = 0; i < wf_dist_arg_count(layer.family); i++)
        layer.args[i] = wf_cast(g, layer.args[i], wf_graph_real(g));
    x = x ? match_dims(g, &layer.layer, wf_cast(g, x, wf_graph_real(g))) : NULL;
    if (!x || !wf_graph_check(g, &err))
        return (wf_constrained){0};
    return layer.layer.weights ? with_weights(g, build, layer, x) : build(g, x, &layer);
}

wf_constrained wf_reversible_forward(wf_graph *g, const wf_dist *layer, wf_value *x)
{
    return apply(g, *layer, x, false);
}

wf_constrained wf_reversible_reverse(wf_graph *g, const wf_dist *layer, wf_value *y)
{
    return apply(g, *layer, y, true);
}

wf_flowing wf_reversible_pass(wf_graph *g, const wf_dist *layer, wf_flowing so_far,
                              const wf_names *example)
{
    const wf_shape *along = &layer->layer.along;
    for (int i = 0; layer->family->mixes && i < along->rank; i++)
        if (!wf_names_has(example, along->dims[i].name))
            wf_graph_fail(g, "it mixes the elements along '%s', so an example must span that",
                          along->dims[i].name);
    const wf_constrained y = wf_reversible_forward(g, layer, so_far.value);
    wf_shape spanned;
    wf_error err;
    if (!y.value)
        return (wf_flowing){0};
    if (!wf_shape_pick(&y.value->shape, example, &spanned, &err))
        return (wf_flowing){wf_graph_reject(g, &err)};
    const wf_shape examples = wf_shape_minus(&y.value->shape, &spanned);
    wf_value *log_det = wf_widen(g, wf_sum_along(g, y.log_jacobian, &spanned), &examples);
    return (wf_flowing){y.value, so_far.log_det ? wf_add(g, so_far.log_det, log_det) : log_det};
}

bool wf_dist_may_learn(const wf_dist *dist)
{
    for (int i = 0; i < dist->part_count; i++)
        if (wf_dist_may_learn(&dist->parts[i]))
            return true;
    return !dist->layer.weights && (dist->layer.name || dist->family->mixes);
}

void wf_refuse_variables(wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x))
            wf_graph_fail(g,
                          "a layer needs '%s', and has weights of its own only inside nn.model; "
                          "give it those of a trained run, as in flow:with(run)",
                          wf_value_name(x));
    }
}

/* Transformed distributions */

bool wf_map_settle(wf_dist *d, wf_error *err)
{
    wf_shape *along = &d->layer.along;
    for (int i = 0; i < along->rank; i++) {
        const int at = wf_shape_require(&d->shape, along->dims[i].name, err);
        if (at < 0) {
            wf_error_append(err, "; give the distribution that dimension first, with :over");
            return false;
        }
        along->dims[i] = d->shape.dims[at];
    }
    d->event = d->parts->event;
    const wf_shape mixed = wf_shape_minus(along, &d->event);
    return !d->family->mixes || wf_shape_extend(&d->event, &mixed, err);
}

bool wf_map_assemble(wf_dist *d, wf_error *err)
{
    if (wf_dist_is_discrete(d->parts) || wf_domain_ties_elements(d->parts->support))
        return wf_fail(err,
                       "the elements of %s cannot move freely, so a map of them has no density; "
                       "sample it as it is, and use derived(name, x) for the map",
                       d->parts->family->name);
    if (d->layer.reversed && d->support == d->family->support)
        d->support = WF_DOMAIN_REAL;
    return wf_map_settle(d, err);
}

wf_value *wf_join_events(wf_graph *g, const wf_dist *d, wf_value *terms)
{
    const wf_shape joined = wf_shape_minus(&d->event, &d->parts->event);
    return terms ? wf_sum_along(g, terms, &joined) : NULL;
}

wf_value *wf_map_inside(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return wf_dist_inside(g, d->parts, wf_reversible_reverse(g, d, y).value);
}

wf_value *wf_map_density(wf_graph *g, wf_value *y, const wf_dist *d)
{
    const wf_constrained x = wf_reversible_reverse(g, d, y);
    return wf_add(g, wf_join_events(g, d, wf_dist_log_density(g, d->parts, x.value)),
                  wf_sum_along(g, x.log_jacobian, &d->event));
}

wf_moments wf_part_moments(wf_graph *g, const wf_dist *d)
{
    return d->parts->family->moments ? d->parts->family->moments(g, d->parts) : (wf_moments){0};
}

static wf_value *shift_entropy(wf_graph *g, const wf_dist *d, wf_value *entropy)
{
    if (!entropy)
        return NULL;
    wf_value *terms = wf_reversible_forward(g, d, wf_scalar(g, 0)).log_jacobian;
    return wf_add(g, wf_join_events(g, d, entropy), wf_sum_along(g, terms, &d->event));
}

wf_value *wf_shifted_entropy(wf_graph *g, const wf_dist *d)
{
    return shift_entropy(g, d, wf_part_moments(g, d).entropy);
}

wf_moments wf_linear_moments(wf_graph *g, const wf_dist *d, wf_value *slope)
{
    const wf_moments of = wf_part_moments(g, d);
    wf_moments moments = {
        .mean = wf_reversible_forward(g, d, of.mean).value,
        .mode = wf_reversible_forward(g, d, of.mode).value,
        .variance = of.variance ? wf_mul(g, wf_square(g, slope), of.variance) : NULL,
        .entropy = shift_entropy(g, d, of.entropy),
    };
    if (of.covariance)
        moments.covariance =
            wf_mul(g, wf_mul(g, of.covariance, slope), wf_other_side(g, slope, d->event.dims[0]));
    return moments;
}

static wf_value *probe(wf_graph *g, const wf_dist *d, double u)
{
    if (d->family->forward)
        return wf_reversible_forward(g, d, probe(g, d->parts, u)).value;
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(g, d, &low, &high);
    wf_value *x = wf_constrain(g, wf_scalar(g, u), low, high).value;
    wf_value *finite = wf_gt(g, wf_scalar(g, INFINITY), wf_abs(g, x));
    return wf_where(g, finite, x, wf_scalar(g, NAN));
}

wf_value *wf_probes(wf_graph *g, const wf_dist *d, double first, double second)
{
    return wf_stack_put(g, probe(g, d, first), (wf_dim){"[side]", 2}, 1, probe(g, d, second));
}
