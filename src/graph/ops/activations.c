/* The activations of networks, element by element. */
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"

static const wf_op relu_grad_op;
static const wf_op gelu_grad_op;
static const wf_op exact_gelu_grad_op;

static wf_value *one_minus(wf_graph *g, wf_value *x)
{
    return wf_sub(g, wf_scalar_like(g, x, 1), x);
}

/* With u = c (x + k x^3) and t = tanh u, gelu'' = (1 - t^2) (u' + x (u'' / 2 - t u'^2)). */
static wf_value *gelu_curvature(wf_graph *g, wf_value *x)
{
    const double c = sqrt(2 / M_PI);
    const double k = 0.044715;
    wf_value *square = wf_square(g, x);
    wf_value *t = wf_tanh(g, wf_mul(g, x, wf_offset(g, wf_scale(g, square, c * k), c)));
    wf_value *slope = wf_offset(g, wf_scale(g, square, 3 * c * k), c);
    wf_value *bend = wf_sub(g, wf_scale(g, x, 3 * c * k), wf_mul(g, t, wf_square(g, slope)));
    return wf_mul(g, one_minus(g, wf_square(g, t)), wf_add(g, slope, wf_mul(g, x, bend)));
}

static void tanh_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], one_minus(b->g, wf_square(b->g, b->y)));
}

static const wf_op tanh_op = {
    .name = "tanh",
    .help = "The hyperbolic tangent of each element.",
    .grad = tanh_grad,
    WF_MAP_ROW(WF_MAP_TANH, 1, 0),
};

wf_value *wf_tanh(wf_graph *g, wf_value *x)
{
    return wf_map(g, &tanh_op, &x);
}

static void sigmoid_grad(const wf_backward *b)
{
    wf_value *complement = wf_sigmoid(b->g, wf_neg(b->g, b->x[0])); /* 1 - y, without cancelling */
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_mul(b->g, b->y, complement));
}

static const wf_op sigmoid_op = {
    .name = "sigmoid",
    .help = "1 / (1 + exp(-x)).",
    .grad = sigmoid_grad,
    WF_MAP_ROW(WF_MAP_SIGMOID, 1, 0),
};

wf_value *wf_sigmoid(wf_graph *g, wf_value *x)
{
    return wf_map(g, &sigmoid_op, &x);
}

static void softplus_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_sigmoid(b->g, b->x[0]));
}

static const wf_op softplus_op = {
    .name = "softplus",
    .help = "log(1 + exp(x)), without overflow.",
    .grad = softplus_grad,
    WF_MAP_ROW(WF_MAP_SOFTPLUS, 1, 0),
};

wf_value *wf_softplus(wf_graph *g, wf_value *x)
{
    return wf_map(g, &softplus_op, &x);
}

static void relu_grad(const wf_backward *b)
{
    /* y is positive where x is, and is usually kept anyway. */
    b->dx[0] = wf_map(b->g, &relu_grad_op, (wf_value *[]){b->y, b->dy[0]});
}

static const wf_op relu_op = {
    .name = "relu",
    .help = "max(x, 0).",
    .grad = relu_grad,
    WF_MAP_ROW(WF_MAP_RELU, 1, 0),
};

wf_value *wf_relu(wf_graph *g, wf_value *x)
{
    return wf_map(g, &relu_op, &x);
}

static void relu_grad_grad(const wf_backward *b)
{
    b->dx[1] = wf_map(b->g, &relu_grad_op, (wf_value *[]){b->x[0], b->dy[0]});
}

static const wf_op relu_grad_op = {
    .name = "relu_grad",
    .help = "b where a > 0, else 0.",
    .linear = 2,
    .grad = relu_grad_grad,
    WF_MAP_ROW(WF_MAP_RELU_GRAD, 2, WF_OP_INTERNAL),
};

static void gelu_grad(const wf_backward *b)
{
    b->dx[0] = wf_map(b->g, &gelu_grad_op, (wf_value *[]){b->x[0], b->dy[0]});
}

static const wf_op gelu_op = {
    .name = "gelu",
    .help = "The Gaussian error linear unit, in its tanh form.",
    .grad = gelu_grad,
    WF_MAP_ROW(WF_MAP_GELU, 1, 0),
};

wf_value *wf_gelu(wf_graph *g, wf_value *x)
{
    return wf_map(g, &gelu_op, &x);
}

static void gelu_grad_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    b->dx[0] = wf_mul(g, wf_mul(g, b->dy[0], b->x[1]), gelu_curvature(g, b->x[0]));
    b->dx[1] = wf_map(g, &gelu_grad_op, (wf_value *[]){b->x[0], b->dy[0]});
}

static const wf_op gelu_grad_op = {
    .name = "gelu_grad",
    .help = "b times the slope of gelu at a.",
    .linear = 2,
    .grad = gelu_grad_grad,
    WF_MAP_ROW(WF_MAP_GELU_GRAD, 2, WF_OP_INTERNAL),
};

static void exact_gelu_grad(const wf_backward *b)
{
    b->dx[0] = wf_map(b->g, &exact_gelu_grad_op, (wf_value *[]){b->x[0], b->dy[0]});
}

static const wf_op exact_gelu_op = {
    .name = "exact_gelu",
    .help = "The Gaussian error linear unit: x times the chance that a normal draw is below x.",
    .grad = exact_gelu_grad,
    WF_MAP_ROW(WF_MAP_EXACT_GELU, 1, 0),
};

wf_value *wf_exact_gelu(wf_graph *g, wf_value *x)
{
    return wf_map(g, &exact_gelu_op, &x);
}

/* Its curvature is 2 - x^2 times the normal density. */
static void exact_gelu_grad_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *exponent = wf_scale(g, wf_square(g, b->x[0]), -0.5);
    wf_value *curvature = wf_mul(g, wf_offset(g, exponent, 1), wf_exp(g, exponent));
    b->dx[0] = wf_mul(g, wf_mul(g, b->dy[0], b->x[1]), wf_scale(g, curvature, sqrt(2 / M_PI)));
    b->dx[1] = wf_map(g, &exact_gelu_grad_op, (wf_value *[]){b->x[0], b->dy[0]});
}

static const wf_op exact_gelu_grad_op = {
    .name = "exact_gelu_grad",
    .help = "b times the slope of exact_gelu at a.",
    .linear = 2,
    .grad = exact_gelu_grad_grad,
    WF_MAP_ROW(WF_MAP_EXACT_GELU_GRAD, 2, WF_OP_INTERNAL),
};

const wf_op *const wf_activation_ops[] = {
    &tanh_op,      &sigmoid_op,    &softplus_op,        &relu_op, &relu_grad_op, &gelu_op,
    &gelu_grad_op, &exact_gelu_op, &exact_gelu_grad_op, NULL,
};
