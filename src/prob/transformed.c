/* Distributions that map each element of another by a monotone function. */
#include <math.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/prob/composite.h"
#include "src/prob/families.h"

static bool assemble(wf_dist *d, wf_error *err)
{
    if (wf_dist_is_discrete(d->parts) || wf_domain_ties_elements(d->parts->support))
        return wf_fail(err,
                       "the elements of %s cannot move freely, so a map of them has no density; "
                       "sample it as it is, and use derived(name, x) for the map",
                       d->parts->family->name);
    d->event = d->parts->event;
    return true;
}

static wf_value *inside(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return wf_dist_inside(g, d->parts, d->family->inverse(g, y, d).value);
}

static wf_value *density(wf_graph *g, wf_value *y, const wf_dist *d)
{
    const wf_constrained x = d->family->inverse(g, y, d);
    return wf_add(g, wf_dist_log_density(g, d->parts, x.value),
                  wf_sum_along(g, x.log_jacobian, &d->event));
}

/* The built-in maps */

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
    if (!d->parts->family->moments)
        return (wf_moments){0};
    const wf_moments of = d->parts->family->moments(g, d->parts);
    if (!of.mean)
        return of;
    wf_value *scale = d->args[1];
    const wf_constrained mean = affine_forward(g, of.mean, d);
    wf_moments moments = {mean.value, .variance = wf_mul(g, wf_square(g, scale), of.variance)};
    if (of.mode)
        moments.mode = affine_forward(g, of.mode, d).value;
    if (of.entropy)
        moments.entropy = wf_add(g, of.entropy, wf_sum_along(g, mean.log_jacobian, &d->event));
    if (of.covariance)
        moments.covariance =
            wf_mul(g, wf_mul(g, of.covariance, scale), wf_other_side(g, scale, d->event.dims[0]));
    return moments;
}

#define MAP_ROW(map)                                                                   \
    .inside = inside, .must = "a value that the map can give", .log_density = density, \
    .assemble = assemble, .forward = map##_forward, .inverse = map##_inverse

const wf_dist_family wf_affine_family = {
    .name = "affine",
    .args = {{"shift", WF_DOMAIN_REAL}, {"scale", WF_DOMAIN_REAL}},
    .require = affine_require,
    .moments = affine_moments,
    MAP_ROW(affine),
};

const wf_dist_family wf_exp_family = {"exp", .support = WF_DOMAIN_POSITIVE, MAP_ROW(exp)};
const wf_dist_family wf_sigmoid_family = {"sigmoid", .support = WF_DOMAIN_UNIT, MAP_ROW(sigmoid)};
const wf_dist_family wf_softplus_family = {"softplus", .support = WF_DOMAIN_POSITIVE,
                                           MAP_ROW(softplus)};

/* The user's own. Its graph exports each direction's value, and then its log slope. */

enum { FORWARD = 0, INVERSE = 2 };

static const char *const input_names[1 + WF_MAX_DIST_ARGS] = {"x", "a", "b", "c", "d"};

wf_value *wf_function_input(wf_graph *function, int index)
{
    return wf_input(function, input_names[index], WF_FLOAT64, WF_SCALAR);
}

static void export_direction(wf_graph *function, const char *name, wf_value *y)
{
    wf_value *x = wf_function_input(function, 0);
    wf_value *slope = NULL;
    y = wf_cast(function, y, WF_FLOAT64);
    wf_gradients(function, &y, NULL, 1, &x, 1, &slope);
    wf_graph_export(function, name, y);
    wf_graph_export(function, wf_format("%s slope", name).text,
                    wf_log(function, wf_abs(function, slope)));
}

bool wf_function_finish(wf_graph *function, wf_value *forward, wf_value *inverse, wf_error *err)
{
    for (int i = 0; i < wf_graph_node_count(function); i++) {
        const wf_shape *shape = &wf_graph_node(function, i)->outputs->shape;
        if (shape->rank > 0)
            return wf_fail(err,
                           "a transform works on one element at a time, but this one uses a tensor "
                           "%s; pass that as an argument, as in d:transform(f, inverse, tensor)",
                           wf_shape_text(shape).text);
    }
    export_direction(function, "forward", forward);
    export_direction(function, "inverse", inverse);
    return wf_graph_check(function, err);
}

/* The context holds what the inputs stand for. */
static bool substitute(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                       wf_value **outputs)
{
    (void)inputs;
    wf_value *const *values = copy->context;
    for (int i = 0; wf_value_is_input(node->outputs) && i < WF_COUNT(input_names); i++)
        if (wf_same(wf_value_name(node->outputs), input_names[i]))
            outputs[0] = wf_cast(copy->to, values[i], WF_FLOAT64);
    return wf_value_is_input(node->outputs);
}

static wf_constrained apply(wf_graph *g, wf_value *x, const wf_dist *d, int direction)
{
    int count;
    const wf_export *exports = wf_graph_exports(d->function, &count) + direction;
    wf_value *values[] = {x, d->args[0], d->args[1], d->args[2], d->args[3]};
    wf_value *results[2];
    wf_copy copy = {.from = d->function, .to = g, .rewrite = substitute, .context = values};
    wf_copy_values(&copy, (wf_value *[]){exports[0].value, exports[1].value}, 2, results);
    wf_copy_finish(&copy);
    return (wf_constrained){wf_cast(g, results[0], wf_graph_real(g)),
                            wf_cast(g, results[1], wf_graph_real(g))};
}

static wf_constrained function_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return apply(g, x, d, FORWARD);
}

static wf_constrained function_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    return apply(g, y, d, INVERSE);
}

/* Some point in the support. */
static wf_value *probe(wf_graph *g, const wf_dist *d, double u)
{
    if (d->family->forward)
        return d->family->forward(g, probe(g, d->parts, u), d).value;
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(g, d, &low, &high);
    wf_value *x = wf_constrain(g, wf_scalar(g, u), low, high).value;
    wf_value *finite = wf_gt(g, wf_scalar(g, INFINITY), wf_abs(g, x));
    return wf_where(g, finite, x, wf_scalar(g, NAN));
}

/* A wrong inverse, or a function that folds, would give a wrong density and no other sign. */
static wf_requirement function_require(wf_graph *g, const wf_dist *d)
{
    const wf_dim sides = {"[side]", 2};
    wf_value *x = wf_stack_put(g, probe(g, d->parts, -0.7), sides, 1, probe(g, d->parts, 0.4));
    wf_value *back = function_inverse(g, function_forward(g, x, d).value, d).value;
    wf_value *miss = wf_div(g, wf_abs(g, wf_sub(g, back, x)), wf_offset(g, wf_abs(g, x), 1));
    miss = wf_where(g, wf_eq(g, x, x), miss, wf_scalar(g, 0));
    return (wf_requirement){miss, wf_gt(g, wf_scalar(g, 1e-4), miss), "the error of inverse(f(x))",
                            "0: the function must be monotone, and the second its inverse",
                            WF_DOMAIN_OTHER};
}

#define FUNCTION_ROW .name = "transform", .require = function_require, MAP_ROW(function)

const wf_dist_family *wf_function_family(int arg_count)
{
    static const wf_dist_family rows[1 + WF_MAX_DIST_ARGS] = {
        {FUNCTION_ROW},
        {FUNCTION_ROW, .args = {{"a"}}},
        {FUNCTION_ROW, .args = {{"a"}, {"b"}}},
        {FUNCTION_ROW, .args = {{"a"}, {"b"}, {"c"}}},
        {FUNCTION_ROW, .args = {{"a"}, {"b"}, {"c"}, {"d"}}},
    };
    return &rows[arg_count];
}
