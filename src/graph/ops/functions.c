/* Elementary and special functions of each element. */
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"

/* By recurrence up to x + 10 and then the asymptotic series; reflected below 1/2. */
static wf_value *trigamma(wf_graph *g, wf_value *x)
{
    static const double bernoulli[] = {-691.0 / 2730, 5.0 / 66,  -1.0 / 30,
                                       1.0 / 42,      -1.0 / 30, 1.0 / 6};
    wf_value *one = wf_scalar_like(g, x, 1);
    wf_value *reflected = wf_gt(g, wf_scalar_like(g, x, 0.5), x);
    wf_value *z = wf_where(g, reflected, wf_sub(g, one, x), x);
    wf_value *r = wf_div(g, one, wf_offset(g, z, 10));
    wf_value *series = wf_scalar_like(g, x, 0);
    for (int i = 0; i < WF_COUNT(bernoulli); i++)
        series = wf_mul(g, wf_offset(g, series, bernoulli[i]), wf_square(g, r));
    wf_value *sum = wf_mul(g, r, wf_add(g, wf_offset(g, series, 1), wf_scale(g, r, 0.5)));
    for (int i = 9; i >= 0; i--)
        sum = wf_add(g, sum, wf_div(g, one, wf_square(g, wf_offset(g, z, i))));
    wf_value *angle = wf_scale(g, wf_where(g, reflected, x, wf_scalar_like(g, x, 0.5)), M_PI);
    wf_value *pole = wf_div(g, wf_scalar_like(g, x, M_PI * M_PI), wf_square(g, wf_sin(g, angle)));
    return wf_where(g, reflected, wf_sub(g, pole, sum), sum);
}

static void sqrt_grad(const wf_backward *b)
{
    b->dx[0] = wf_div(b->g, wf_scale(b->g, b->dy[0], 0.5), b->y);
}

static const wf_op sqrt_op = {
    .name = "sqrt",
    .help = "The square root of each element.",
    .grad = sqrt_grad,
    WF_MAP_ROW(WF_MAP_SQRT, 1, WF_OP_POSITIVE),
};

wf_value *wf_sqrt(wf_graph *g, wf_value *x)
{
    return wf_map(g, &sqrt_op, &x);
}

static void exp_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], b->y);
}

static const wf_op exp_op = {
    .name = "exp",
    .help = "e to the power of each element.",
    .grad = exp_grad,
    WF_MAP_ROW(WF_MAP_EXP, 1, 0),
};

wf_value *wf_exp(wf_graph *g, wf_value *x)
{
    return wf_map(g, &exp_op, &x);
}

static void expm1_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_exp(b->g, b->x[0]));
}

static const wf_op expm1_op = {
    .name = "expm1",
    .help = "exp(x) - 1, accurate near 0.",
    .grad = expm1_grad,
    WF_MAP_ROW(WF_MAP_EXPM1, 1, 0),
};

wf_value *wf_expm1(wf_graph *g, wf_value *x)
{
    return wf_map(g, &expm1_op, &x);
}

static void log_grad(const wf_backward *b)
{
    b->dx[0] = wf_div(b->g, b->dy[0], b->x[0]);
}

static const wf_op log_op = {
    .name = "log",
    .help = "The natural logarithm of each element.",
    .grad = log_grad,
    WF_MAP_ROW(WF_MAP_LOG, 1, WF_OP_POSITIVE),
};

wf_value *wf_log(wf_graph *g, wf_value *x)
{
    return wf_map(g, &log_op, &x);
}

static void log1p_grad(const wf_backward *b)
{
    b->dx[0] = wf_div(b->g, b->dy[0], wf_offset(b->g, b->x[0], 1));
}

static const wf_op log1p_op = {
    .name = "log1p",
    .help = "log(1 + x), accurate near 0.",
    .grad = log1p_grad,
    WF_MAP_ROW(WF_MAP_LOG1P, 1, WF_OP_POSITIVE),
};

wf_value *wf_log1p(wf_graph *g, wf_value *x)
{
    return wf_map(g, &log1p_op, &x);
}

static void xlogy_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *ratio = wf_where(g, b->x[0], wf_div(g, b->x[0], b->x[1]), b->x[0]);
    b->dx[0] = wf_mul(g, b->dy[0], wf_log(g, b->x[1]));
    b->dx[1] = wf_mul(g, b->dy[0], ratio);
}

static const wf_op xlogy_op = {
    .name = "xlogy",
    .help = "a * log(b), and 0 where a is 0.",
    .grad = xlogy_grad,
    WF_MAP_ROW(WF_MAP_XLOGY, 2, WF_OP_POSITIVE),
};

wf_value *wf_xlogy(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_map(g, &xlogy_op, (wf_value *[]){a, b});
}

static void sin_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_cos(b->g, b->x[0]));
}

static const wf_op sin_op = {
    .name = "sin",
    .help = "The sine of each element.",
    .grad = sin_grad,
    WF_MAP_ROW(WF_MAP_SIN, 1, 0),
};

wf_value *wf_sin(wf_graph *g, wf_value *x)
{
    return wf_map(g, &sin_op, &x);
}

static void cos_grad(const wf_backward *b)
{
    b->dx[0] = wf_neg(b->g, wf_mul(b->g, b->dy[0], wf_sin(b->g, b->x[0])));
}

static const wf_op cos_op = {
    .name = "cos",
    .help = "The cosine of each element.",
    .grad = cos_grad,
    WF_MAP_ROW(WF_MAP_COS, 1, 0),
};

wf_value *wf_cos(wf_graph *g, wf_value *x)
{
    return wf_map(g, &cos_op, &x);
}

static void erf_grad(const wf_backward *b)
{
    wf_value *bell = wf_exp(b->g, wf_neg(b->g, wf_square(b->g, b->x[0])));
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_scale(b->g, bell, M_2_SQRTPI));
}

static const wf_op erf_op = {
    .name = "erf",
    .help = "The error function of each element.",
    .grad = erf_grad,
    WF_MAP_ROW(WF_MAP_ERF, 1, 0),
};

wf_value *wf_erf(wf_graph *g, wf_value *x)
{
    return wf_map(g, &erf_op, &x);
}

static void lgamma_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], wf_digamma(b->g, b->x[0]));
}

static const wf_op lgamma_op = {
    .name = "lgamma",
    .help = "The logarithm of the gamma function.",
    .grad = lgamma_grad,
    WF_MAP_ROW(WF_MAP_LGAMMA, 1, WF_OP_POSITIVE),
};

wf_value *wf_lgamma(wf_graph *g, wf_value *x)
{
    return wf_map(g, &lgamma_op, &x);
}

static void digamma_grad(const wf_backward *b)
{
    b->dx[0] = wf_mul(b->g, b->dy[0], trigamma(b->g, b->x[0]));
}

static const wf_op digamma_op = {
    .name = "digamma",
    .help = "The derivative of lgamma.",
    .grad = digamma_grad,
    WF_MAP_ROW(WF_MAP_DIGAMMA, 1, WF_OP_POSITIVE),
};

wf_value *wf_digamma(wf_graph *g, wf_value *x)
{
    return wf_map(g, &digamma_op, &x);
}

const wf_op *const wf_function_ops[] = {
    &sqrt_op, &exp_op, &expm1_op, &log_op,    &log1p_op,   &xlogy_op,
    &sin_op,  &cos_op, &erf_op,   &lgamma_op, &digamma_op, NULL,
};
