/* Special functions and draws for distributions. The operands of each op have one shape and type,
 * and each element is computed in float64. */
#include "src/graph/special.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/kernels/probability.h"

static bool shape_of_operands(wf_node *node, wf_error *err)
{
    const wf_value *first = node->inputs[0];
    if (!wf_node_check_reals(node, node->input_count, err))
        return false;
    for (int i = 1; i < node->input_count; i++)
        if (!wf_shape_equal(&first->shape, &node->inputs[i]->shape))
            return wf_fail(err, "the operands must have one shape, but have %s and %s",
                           wf_shape_text(&first->shape).text,
                           wf_shape_text(&node->inputs[i]->shape).text);
    return wf_node_output(node, first->dtype, &first->shape, err);
}

/* Broadcasts the operands to each other and to `least`. */
static wf_value *apply(wf_graph *g, const wf_op *op, const char *site, const wf_shape *least,
                       wf_value **operands)
{
    if (!wf_promote(g, operands, op->inputs))
        return NULL;
    wf_shape shape = *least;
    wf_error err;
    for (int i = 0; i < op->inputs; i++)
        if (!wf_shape_merge(&shape, &operands[i]->shape, &err))
            return wf_graph_reject(g, &err);
    for (int i = 0; i < op->inputs; i++)
        operands[i] = wf_broadcast(g, operands[i], &shape);
    return wf_apply(g, op, operands, op->inputs, &(wf_attr){.name = site});
}

static double operand(const wf_call *call, int input, int64_t index)
{
    return wf_element_get(call->in[input].dtype, call->in[input].data, index);
}

static void each_one(const wf_call *call, double (*function)(double))
{
    const int64_t count = wf_shape_count(&call->out->shape);
    for (int64_t i = 0; i < count; i++)
        wf_element_set(call->out->dtype, call->out->data, i, function(operand(call, 0, i)));
}

static void each_pair(const wf_call *call, double (*function)(double, double))
{
    const int64_t count = wf_shape_count(&call->out->shape);
    for (int64_t i = 0; i < count; i++)
        wf_element_set(call->out->dtype, call->out->data, i,
                       function(operand(call, 0, i), operand(call, 1, i)));
}

static wf_value *example_input(wf_graph *g)
{
    return wf_example_input(g, WF_SHAPE({"a", 3}, {"b", 4}));
}

/* Functions */

static void log1p_square_kernel(const wf_call *call)
{
    each_one(call, wf_real_log1p_square);
}

/* 2x / (1 + x^2), as 2x h h with h = exp(-y / 2), so that nothing overflows. */
static void log1p_square_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *h = wf_exp(g, wf_scale(g, b->y, -0.5));
    b->dx[0] = wf_mul(g, wf_scale(g, b->dy[0], 2), wf_mul(g, wf_mul(g, b->x[0], h), h));
}

static wf_value *log1p_square_example(wf_graph *g)
{
    return wf_log1p_square(g, wf_scale(g, example_input(g), 3));
}

static const wf_op log1p_square_op = {
    .name = "log1p_square",
    .help = "log(1 + x^2) of each element, even where x^2 overflows.",
    .inputs = 1,
    .shape = shape_of_operands,
    .grad = log1p_square_grad,
    .kernel = log1p_square_kernel,
    .example = log1p_square_example,
};

wf_value *wf_log1p_square(wf_graph *g, wf_value *x)
{
    return apply(g, &log1p_square_op, NULL, WF_SCALAR, &x);
}

static void log_beta_kernel(const wf_call *call)
{
    each_pair(call, wf_real_log_beta);
}

static void log_beta_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *of_sum = wf_digamma(g, wf_add(g, b->x[0], b->x[1]));
    for (int i = 0; i < 2; i++)
        b->dx[i] = wf_mul(g, b->dy[0], wf_sub(g, wf_digamma(g, b->x[i]), of_sum));
}

static wf_value *log_beta_example(wf_graph *g)
{
    wf_value *a = wf_exp(g, example_input(g));
    return wf_log_beta(g, a, wf_offset(g, wf_example_input(g, WF_SHAPE({"b", 4})), 20));
}

static const wf_op log_beta_op = {
    .name = "log_beta",
    .help = "The log of the beta function of each pair of elements.",
    .inputs = 2,
    .shape = shape_of_operands,
    .grad = log_beta_grad,
    .kernel = log_beta_kernel,
    .example = log_beta_example,
};

wf_value *wf_log_beta(wf_graph *g, wf_value *a, wf_value *b)
{
    return apply(g, &log_beta_op, NULL, WF_SCALAR, (wf_value *[]){a, b});
}

static void log_normal_mass_kernel(const wf_call *call)
{
    each_pair(call, wf_real_log_normal_mass);
}

/* The density at the bound over the mass, with a minus for the lower bound. */
static void log_normal_mass_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    for (int i = 0; i < 2; i++) {
        wf_value *log_density =
            wf_offset(g, wf_scale(g, wf_square(g, b->x[i]), -0.5), -WF_LOG_ROOT_TWO_PI);
        wf_value *slope = wf_exp(g, wf_sub(g, log_density, b->y));
        b->dx[i] = wf_mul(g, i == 0 ? wf_neg(g, b->dy[0]) : b->dy[0], slope);
    }
}

static wf_value *log_normal_mass_example(wf_graph *g)
{
    wf_value *low = example_input(g);
    return wf_log_normal_mass(g, low, wf_offset(g, wf_example_input(g, WF_SHAPE({"a", 3})), 2.5));
}

static const wf_op log_normal_mass_op = {
    .name = "log_normal_mass",
    .help = "The log of the chance that a standard normal lies between two bounds.",
    .inputs = 2,
    .shape = shape_of_operands,
    .grad = log_normal_mass_grad,
    .kernel = log_normal_mass_kernel,
    .example = log_normal_mass_example,
};

wf_value *wf_log_normal_mass(wf_graph *g, wf_value *low, wf_value *high)
{
    return apply(g, &log_normal_mass_op, NULL, WF_SCALAR, (wf_value *[]){low, high});
}

static void atan_kernel(const wf_call *call)
{
    each_one(call, atan);
}

static void atan_grad(const wf_backward *b)
{
    b->dx[0] = wf_div(b->g, b->dy[0], wf_offset(b->g, wf_square(b->g, b->x[0]), 1));
}

static wf_value *atan_example(wf_graph *g)
{
    return wf_atan(g, example_input(g));
}

static const wf_op atan_op = {
    .name = "atan",
    .help = "The angle whose tangent is each element.",
    .inputs = 1,
    .shape = shape_of_operands,
    .grad = atan_grad,
    .kernel = atan_kernel,
    .example = atan_example,
};

wf_value *wf_atan(wf_graph *g, wf_value *x)
{
    return apply(g, &atan_op, NULL, WF_SCALAR, &x);
}

static double normal_quantile(double p)
{
    if (p == 0 || p == 1)
        return copysign(INFINITY, p - 0.5);
    return p > 0 && p < 1 ? wf_real_normal_quantile(p) : NAN;
}

static void normal_quantile_kernel(const wf_call *call)
{
    each_one(call, normal_quantile);
}

/* One over the density there. */
static void normal_quantile_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *log_slope = wf_offset(g, wf_scale(g, wf_square(g, b->y), 0.5), WF_LOG_ROOT_TWO_PI);
    b->dx[0] = wf_mul(g, b->dy[0], wf_exp(g, log_slope));
}

static wf_value *normal_quantile_example(wf_graph *g)
{
    return wf_normal_quantile(g, wf_sigmoid(g, example_input(g)));
}

static const wf_op normal_quantile_op = {
    .name = "normal_quantile",
    .help = "The value that a standard normal stays below with each element as its chance.",
    .inputs = 1,
    .shape = shape_of_operands,
    .grad = normal_quantile_grad,
    .kernel = normal_quantile_kernel,
    .example = normal_quantile_example,
};

wf_value *wf_normal_quantile(wf_graph *g, wf_value *p)
{
    return apply(g, &normal_quantile_op, NULL, WF_SCALAR, &p);
}

/* Draws. Each element has a stream of its own, so a rejection cannot disturb its neighbours. */

static void each_draw(const wf_call *call, wf_variate *variate)
{
    const int64_t count = wf_shape_count(&call->out->shape);
    const uint64_t site = wf_random_site(call->attrs[0].name);
    for (int64_t i = 0; i < count; i++) {
        wf_random random =
            wf_random_start(*call->key, site, (uint64_t)wf_view_position(call->out, i));
        const double parameters[] = {operand(call, 0, i),
                                     operand(call, call->node->input_count - 1, i)};
        wf_element_set(call->out->dtype, call->out->data, i, variate(&random, parameters));
    }
}

static void log_gamma_kernel(const wf_call *call)
{
    each_draw(call, wf_variate_log_gamma);
}

static void poisson_kernel(const wf_call *call)
{
    each_draw(call, wf_variate_poisson);
}

static void binomial_kernel(const wf_call *call)
{
    each_draw(call, wf_variate_binomial);
}

static void truncated_normal_kernel(const wf_call *call)
{
    each_draw(call, wf_variate_truncated_normal);
}

static wf_value *log_gamma_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    return x ? wf_mul(g, x, wf_log_gamma_draw(g, "site", &x->shape, wf_scalar(g, 0.5))) : NULL;
}

static wf_value *poisson_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    return x ? wf_mul(g, x, wf_poisson_draw(g, "site", &x->shape, wf_scalar(g, 40))) : NULL;
}

static wf_value *binomial_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    wf_value *trials = wf_scalar(g, 40);
    return x ? wf_mul(g, x, wf_binomial_draw(g, "site", &x->shape, trials, wf_scalar(g, 0.25)))
             : NULL;
}

static wf_value *truncated_normal_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    wf_value *low = wf_scalar(g, 1);
    return x ? wf_mul(g, x, wf_truncated_normal_draw(g, "site", &x->shape, low, wf_scalar(g, 3)))
             : NULL;
}

/* A continuous draw moves with its parameters as it would if its quantile stayed the same. */

/* d log x / da for a gamma draw x of shape a, from the series for its distribution function.
 * `digamma` is that of a + 1. */
static double log_gamma_slope(double a, double digamma, double log_x)
{
    if (!(a > 0) || !isfinite(a + log_x))
        return NAN;
    if (a > 1e6) /* Here the draw is all but normal, and the series long. */
        return 0.5 * (exp(-log_x) + 1 / a);
    const double x = exp(log_x);
    double term = 1 / a;
    double terms = 0;
    double slope = 0;
    for (int64_t n = 1; term > 1e-17 * terms; n++) {
        terms += term;
        slope += term * (digamma - log_x);
        term *= x / (a + (double)n);
        digamma += 1 / (a + (double)n);
    }
    return slope;
}

static void log_gamma_slope_kernel(const wf_call *call)
{
    const int64_t count = wf_shape_count(&call->out->shape);
    for (int64_t i = 0; i < count; i++)
        wf_element_set(
            call->out->dtype, call->out->data, i,
            log_gamma_slope(operand(call, 0, i), operand(call, 1, i), operand(call, 2, i)));
}

static wf_value *log_gamma_slope_example(wf_graph *g);

static const wf_op log_gamma_slope_op = {
    .name = "log_gamma_draw_slope",
    .help = "How the log of a gamma draw moves with its concentration, at a fixed quantile.",
    .inputs = 3,
    .flags = WF_OP_FLAT | WF_OP_INTERNAL,
    .shape = shape_of_operands,
    .kernel = log_gamma_slope_kernel,
    .example = log_gamma_slope_example,
};

static wf_value *slope_of_log_gamma(wf_graph *g, wf_value *a, wf_value *log_x)
{
    wf_value *operands[] = {a, wf_digamma(g, wf_offset(g, a, 1)), log_x};
    return apply(g, &log_gamma_slope_op, NULL, WF_SCALAR, operands);
}

static wf_value *log_gamma_slope_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    return x ? wf_mul(g, x,
                      slope_of_log_gamma(g, wf_scalar(g, 2), wf_uniform(g, "site", &x->shape)))
             : NULL;
}

static void log_gamma_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], slope_of_log_gamma(b->g, b->x[0], b->y));
}

/* Each bound pulls by the share of the mass beyond the draw, times the ratio of their densities. */
static void truncated_normal_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *all = wf_log_normal_mass(g, b->x[0], b->x[1]);
    wf_value *beyond[] = {wf_log_normal_mass(g, b->y, b->x[1]),
                          wf_log_normal_mass(g, b->x[0], b->y)};
    for (int i = 0; i < 2; i++) {
        wf_value *ratio = wf_scale(g, wf_sub(g, wf_square(g, b->y), wf_square(g, b->x[i])), 0.5);
        b->dx[i] = wf_mul(g, b->dy[0], wf_exp(g, wf_add(g, wf_sub(g, beyond[i], all), ratio)));
    }
}

#define DRAW_ROW(variate, input_count, sentence)                                               \
    .name = #variate "_draw", .help = (sentence), .inputs = (input_count),                     \
    .attrs = {{"site", WF_ATTR_NAME}}, .shape = shape_of_operands, .kernel = variate##_kernel, \
    .example = variate##_example

static const wf_op log_gamma_op = {DRAW_ROW(log_gamma, 1, "The logs of gamma draws of rate 1."),
                                   .flags = WF_OP_RANDOM, .grad = log_gamma_grad};
static const wf_op poisson_op = {DRAW_ROW(poisson, 1, "Poisson draws."),
                                 .flags = WF_OP_RANDOM | WF_OP_FLAT};
static const wf_op binomial_op = {DRAW_ROW(binomial, 2, "Binomial draws."),
                                  .flags = WF_OP_RANDOM | WF_OP_FLAT};
static const wf_op truncated_normal_op = {
    DRAW_ROW(truncated_normal, 2, "Standard normal draws between two bounds."),
    .flags = WF_OP_RANDOM, .grad = truncated_normal_grad};

wf_value *wf_log_gamma_draw(wf_graph *g, const char *site, const wf_shape *shape,
                            wf_value *concentration)
{
    return apply(g, &log_gamma_op, site, shape, &concentration);
}

wf_value *wf_poisson_draw(wf_graph *g, const char *site, const wf_shape *shape, wf_value *rate)
{
    return apply(g, &poisson_op, site, shape, &rate);
}

wf_value *wf_binomial_draw(wf_graph *g, const char *site, const wf_shape *shape, wf_value *trials,
                           wf_value *prob)
{
    return apply(g, &binomial_op, site, shape, (wf_value *[]){trials, prob});
}

wf_value *wf_truncated_normal_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                   wf_value *low, wf_value *high)
{
    return apply(g, &truncated_normal_op, site, shape, (wf_value *[]){low, high});
}

const wf_op *const wf_special_ops[] = {
    &log_gamma_slope_op,
    &log1p_square_op,
    &log_beta_op,
    &log_normal_mass_op,
    &log_gamma_op,
    &poisson_op,
    &binomial_op,
    &truncated_normal_op,
    &atan_op,
    &normal_quantile_op,
    NULL,
};
