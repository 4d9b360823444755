/* The continuous families. */
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/special.h"
#include "src/kernels/probability.h"
#include "src/prob/families.h"
#include "src/prob/moments.h"

static wf_value *standardize(wf_graph *g, wf_value *x, wf_value *loc, wf_value *scale)
{
    return wf_div(g, wf_sub(g, x, loc), scale);
}

static wf_value *locate(wf_graph *g, wf_value *z, wf_value *loc, wf_value *scale)
{
    return wf_add(g, loc, wf_mul(g, scale, z));
}

/* kernel + constant - log scale. The last two are joined first, as they are often the smaller. */
static wf_value *normalize(wf_graph *g, wf_value *kernel, double constant, wf_value *scale)
{
    return wf_add(g, kernel, wf_sub(g, wf_scalar(g, constant), wf_log(g, scale)));
}

static wf_value *unit_exponential(wf_graph *g, const char *site, const wf_shape *shape)
{
    return wf_neg(g, wf_log(g, wf_uniform(g, site, shape)));
}

/* Normal, and its relatives */

static wf_value *normal_kernel(wf_graph *g, wf_value *z)
{
    return wf_scale(g, wf_square(g, z), -0.5);
}

static wf_value *normal_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = standardize(g, x, d->args[0], d->args[1]);
    return normalize(g, normal_kernel(g, z), -WF_LOG_ROOT_TWO_PI, d->args[1]);
}

static wf_value *normal_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    return locate(g, wf_normal(g, site, shape), d->args[0], d->args[1]);
}

static wf_value *half_normal_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = wf_div(g, x, d->args[0]);
    return normalize(g, normal_kernel(g, z), M_LN2 - WF_LOG_ROOT_TWO_PI, d->args[0]);
}

static wf_value *half_normal_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                  const wf_dist *d)
{
    return wf_mul(g, d->args[0], wf_abs(g, wf_normal(g, site, shape)));
}

static wf_value *log_normal_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *log_x = wf_log(g, x);
    return wf_sub(g, normal_density(g, log_x, d), log_x);
}

static wf_value *log_normal_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                 const wf_dist *d)
{
    return wf_exp(g, normal_draw(g, site, shape, d));
}

/* An infinite bound takes no part in the arithmetic, where it would spoil the gradient. */
static wf_value *standardize_bound(wf_graph *g, wf_value *bound, const wf_dist *d)
{
    wf_value *finite = wf_gt(g, wf_scalar(g, INFINITY), wf_abs(g, bound));
    wf_value *z = standardize(g, wf_where(g, finite, bound, d->args[0]), d->args[0], d->args[1]);
    return wf_where(g, finite, z, bound);
}

static wf_value *truncated_normal_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *low = standardize_bound(g, d->args[2], d);
    wf_value *high = standardize_bound(g, d->args[3], d);
    return wf_sub(g, normal_density(g, x, d), wf_log_normal_mass(g, low, high));
}

static wf_value *truncated_normal_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                       const wf_dist *d)
{
    wf_value *low = standardize_bound(g, d->args[2], d);
    wf_value *high = standardize_bound(g, d->args[3], d);
    wf_value *z = wf_truncated_normal_draw(g, site, shape, low, high);
    wf_value *x = locate(g, z, d->args[0], d->args[1]);
    return wf_minimum(g, wf_maximum(g, x, d->args[2]), d->args[3]); /* Rounding may cross an end. */
}

/* Heavy tails */

static wf_value *student_log_density(wf_graph *g, wf_value *offset, wf_value *df, wf_value *scale,
                                     double constant)
{
    wf_value *width = wf_mul(g, scale, wf_sqrt(g, df));
    wf_value *power = wf_scale(g, wf_offset(g, df, 1), -0.5);
    wf_value *kernel = wf_mul(g, power, wf_log1p_square(g, wf_div(g, offset, width)));
    wf_value *log_beta = wf_log_beta(g, wf_scale(g, df, 0.5), wf_scalar(g, 0.5));
    return wf_sub(g, normalize(g, kernel, constant, width), log_beta);
}

/* z / sqrt(chi^2 / df), where chi^2 / 2 is a gamma variate. */
static wf_value *standard_student(wf_graph *g, const char *site, const wf_shape *shape,
                                  wf_value *df)
{
    wf_value *half = wf_scale(g, df, 0.5);
    wf_value *log_gamma = wf_log_gamma_draw(g, wf_format("%s[spread]", site).text, shape, half);
    wf_value *spread = wf_exp(g, wf_scale(g, wf_sub(g, wf_log(g, half), log_gamma), 0.5));
    return wf_mul(g, wf_normal(g, site, shape), spread);
}

static wf_value *student_t_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return student_log_density(g, wf_sub(g, x, d->args[1]), d->args[0], d->args[2], 0);
}

static wf_value *student_t_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                const wf_dist *d)
{
    return locate(g, standard_student(g, site, shape, d->args[0]), d->args[1], d->args[2]);
}

static wf_value *half_student_t_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return student_log_density(g, x, d->args[0], d->args[1], M_LN2);
}

static wf_value *half_student_t_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                     const wf_dist *d)
{
    return wf_mul(g, d->args[1], wf_abs(g, standard_student(g, site, shape, d->args[0])));
}

static wf_value *standard_cauchy(wf_graph *g, const char *site, const wf_shape *shape)
{
    wf_value *angle = wf_scale(g, wf_offset(g, wf_uniform(g, site, shape), -0.5), M_PI);
    return wf_div(g, wf_sin(g, angle), wf_cos(g, angle));
}

static wf_value *cauchy_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = standardize(g, x, d->args[0], d->args[1]);
    return normalize(g, wf_neg(g, wf_log1p_square(g, z)), -log(M_PI), d->args[1]);
}

static wf_value *cauchy_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    return locate(g, standard_cauchy(g, site, shape), d->args[0], d->args[1]);
}

static wf_value *half_cauchy_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = wf_div(g, x, d->args[0]);
    return normalize(g, wf_neg(g, wf_log1p_square(g, z)), log(M_2_PI), d->args[0]);
}

static wf_value *half_cauchy_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                  const wf_dist *d)
{
    return wf_mul(g, d->args[0], wf_abs(g, standard_cauchy(g, site, shape)));
}

/* Exponential tails */

static wf_value *laplace_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = standardize(g, x, d->args[0], d->args[1]);
    return normalize(g, wf_neg(g, wf_abs(g, z)), -M_LN2, d->args[1]);
}

static wf_value *laplace_draw(wf_graph *g, const char *site, const wf_shape *shape,
                              const wf_dist *d)
{
    wf_value *u = wf_offset(g, wf_uniform(g, site, shape), -0.5);
    wf_value *tail = wf_log1p(g, wf_scale(g, wf_abs(g, u), -2));
    return locate(g, wf_mul(g, wf_sign(g, u), tail), d->args[0], d->args[1]);
}

static wf_value *logistic_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = standardize(g, x, d->args[0], d->args[1]);
    wf_value *sides = wf_add(g, wf_softplus(g, z), wf_softplus(g, wf_neg(g, z)));
    return normalize(g, wf_neg(g, sides), 0, d->args[1]);
}

static wf_value *logistic_draw(wf_graph *g, const char *site, const wf_shape *shape,
                               const wf_dist *d)
{
    wf_value *u = wf_uniform(g, site, shape);
    return locate(g, wf_sub(g, wf_log(g, u), wf_log1p(g, wf_neg(g, u))), d->args[0], d->args[1]);
}

static wf_value *gumbel_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *minus_z = wf_neg(g, standardize(g, x, d->args[0], d->args[1]));
    return normalize(g, wf_sub(g, minus_z, wf_exp(g, minus_z)), 0, d->args[1]);
}

static wf_value *gumbel_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    return locate(g, wf_neg(g, wf_log(g, unit_exponential(g, site, shape))), d->args[0],
                  d->args[1]);
}

static wf_value *exponential_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_sub(g, wf_log(g, d->args[0]), wf_mul(g, d->args[0], x));
}

static wf_value *exponential_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                  const wf_dist *d)
{
    return wf_div(g, unit_exponential(g, site, shape), d->args[0]);
}

/* a log b - log gamma(a) */
static wf_value *gamma_constant(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_sub(g, wf_mul(g, a, wf_log(g, b)), wf_lgamma(g, a));
}

static wf_value *gamma_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *power = wf_xlogy(g, wf_offset(g, d->args[0], -1), x);
    wf_value *kernel = wf_sub(g, power, wf_mul(g, d->args[1], x));
    return wf_add(g, kernel, gamma_constant(g, d->args[0], d->args[1]));
}

static wf_value *gamma_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    return wf_div(g, wf_exp(g, wf_log_gamma_draw(g, site, shape, d->args[0])), d->args[1]);
}

static wf_value *inverse_gamma_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *power = wf_mul(g, wf_offset(g, d->args[0], 1), wf_log(g, x));
    wf_value *decay = wf_add(g, power, wf_div(g, d->args[1], x));
    return wf_sub(g, gamma_constant(g, d->args[0], d->args[1]), decay);
}

static wf_value *inverse_gamma_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                    const wf_dist *d)
{
    return wf_div(g, d->args[1], wf_exp(g, wf_log_gamma_draw(g, site, shape, d->args[0])));
}

static wf_value *weibull_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *z = wf_div(g, x, d->args[1]);
    wf_value *power = wf_xlogy(g, wf_offset(g, d->args[0], -1), z);
    wf_value *kernel = wf_sub(g, power, wf_pow(g, z, d->args[0]));
    return normalize(g, kernel, 0, wf_div(g, d->args[1], d->args[0]));
}

static wf_value *weibull_draw(wf_graph *g, const char *site, const wf_shape *shape,
                              const wf_dist *d)
{
    wf_value *log_z = wf_div(g, wf_log(g, unit_exponential(g, site, shape)), d->args[0]);
    return wf_mul(g, d->args[1], wf_exp(g, log_z));
}

/* Intervals, and flat densities */

static wf_value *beta_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *left = wf_xlogy(g, wf_offset(g, d->args[0], -1), x);
    wf_value *right = wf_xlog1m(g, wf_offset(g, d->args[1], -1), x);
    return wf_sub(g, wf_add(g, left, right), wf_log_beta(g, d->args[0], d->args[1]));
}

static wf_value *beta_draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    wf_value *log_a = wf_log_gamma_draw(g, site, shape, d->args[0]);
    wf_value *log_b = wf_log_gamma_draw(g, wf_format("%s[rest]", site).text, shape, d->args[1]);
    return wf_sigmoid(g, wf_sub(g, log_a, log_b));
}

static wf_value *uniform_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    (void)x;
    return wf_neg(g, wf_log(g, wf_sub(g, d->args[1], d->args[0])));
}

static wf_value *uniform_draw(wf_graph *g, const char *site, const wf_shape *shape,
                              const wf_dist *d)
{
    return wf_uniform_between(g, site, shape, d->args[0], d->args[1]);
}

static wf_value *flat_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    (void)x;
    (void)d;
    return wf_scalar(g, 0);
}

const wf_dist_family wf_continuous_families[] = {
    {
        .name = "normal",
        .help = "The normal distribution; scale is its standard deviation.",
        .args = {{"loc", WF_DOMAIN_REAL, 1}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_REAL,
        .log_density = normal_density,
        .draw = normal_draw,
        .moments = wf_normal_moments,
    },
    {
        .name = "half_normal",
        .help = "The size of a normal value with mean 0.",
        .args = {{"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = half_normal_density,
        .draw = half_normal_draw,
        .moments = wf_half_normal_moments,
    },
    {
        .name = "log_normal",
        .help = "A value whose log is normal(loc, scale).",
        .args = {{"loc", WF_DOMAIN_REAL, 1}, {"scale", WF_DOMAIN_POSITIVE, 0.5}},
        .support = WF_DOMAIN_POSITIVE,
        .log_density = log_normal_density,
        .draw = log_normal_draw,
        .moments = wf_log_normal_moments,
    },
    {
        .name = "truncated_normal",
        .help = "A normal kept between two bounds, which may be infinite, and renormalised.",
        .args = {{"loc", WF_DOMAIN_REAL, 1},
                 {"scale", WF_DOMAIN_POSITIVE, 2},
                 {"low", WF_DOMAIN_EXTENDED, 0},
                 {"high", WF_DOMAIN_EXTENDED, 5}},
        .support = WF_DOMAIN_REAL,
        .low = "low",
        .high = "high",
        .log_density = truncated_normal_density,
        .draw = truncated_normal_draw,
        .moments = wf_truncated_normal_moments,
    },
    {
        .name = "student_t",
        .help = "Student's t with df degrees of freedom.",
        .args = {{"df", WF_DOMAIN_POSITIVE, 4},
                 {"loc", WF_DOMAIN_REAL, 1},
                 {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_REAL,
        .log_density = student_t_density,
        .draw = student_t_draw,
        .moments = wf_student_t_moments,
    },
    {
        .name = "half_student_t",
        .help = "The size of a Student's t value centred on 0.",
        .args = {{"df", WF_DOMAIN_POSITIVE, 4}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = half_student_t_density,
        .draw = half_student_t_draw,
        .moments = wf_half_student_t_moments,
    },
    {
        .name = "cauchy",
        .help = "The Cauchy distribution.",
        .args = {{"loc", WF_DOMAIN_REAL, 1}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_REAL,
        .log_density = cauchy_density,
        .draw = cauchy_draw,
        .moments = wf_cauchy_moments,
    },
    {
        .name = "half_cauchy",
        .help = "The size of a Cauchy value centred on 0.",
        .args = {{"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = half_cauchy_density,
        .draw = half_cauchy_draw,
        .moments = wf_half_cauchy_moments,
    },
    {
        .name = "laplace",
        .help = "The Laplace, or double exponential, distribution.",
        .args = {{"loc", WF_DOMAIN_REAL, 1}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_REAL,
        .log_density = laplace_density,
        .draw = laplace_draw,
        .moments = wf_laplace_moments,
    },
    {
        .name = "logistic",
        .help = "The logistic distribution.",
        .args = {{"loc", WF_DOMAIN_REAL, 1}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_REAL,
        .log_density = logistic_density,
        .draw = logistic_draw,
        .moments = wf_logistic_moments,
    },
    {
        .name = "gumbel",
        .help = "The Gumbel distribution of maxima.",
        .args = {{"loc", WF_DOMAIN_REAL, 1}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_REAL,
        .log_density = gumbel_density,
        .draw = gumbel_draw,
        .moments = wf_gumbel_moments,
    },
    {
        .name = "exponential",
        .help = "The exponential distribution, with mean 1 / rate.",
        .args = {{"rate", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = exponential_density,
        .draw = exponential_draw,
        .moments = wf_exponential_moments,
    },
    {
        .name = "gamma",
        .help = "The gamma distribution, with mean shape / rate.",
        .args = {{"shape", WF_DOMAIN_POSITIVE, 3}, {"rate", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = gamma_density,
        .draw = gamma_draw,
        .moments = wf_gamma_moments,
    },
    {
        .name = "inverse_gamma",
        .help = "The reciprocal of a gamma(shape, scale) value.",
        .args = {{"shape", WF_DOMAIN_POSITIVE, 3}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_POSITIVE,
        .log_density = inverse_gamma_density,
        .draw = inverse_gamma_draw,
        .moments = wf_inverse_gamma_moments,
    },
    {
        .name = "weibull",
        .help = "The Weibull distribution.",
        .args = {{"shape", WF_DOMAIN_POSITIVE, 1.5}, {"scale", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = weibull_density,
        .draw = weibull_draw,
        .moments = wf_weibull_moments,
    },
    {
        .name = "beta",
        .help = "The beta distribution, with mean a / (a + b).",
        .args = {{"a", WF_DOMAIN_POSITIVE, 2}, {"b", WF_DOMAIN_POSITIVE, 3}},
        .support = WF_DOMAIN_UNIT,
        .log_density = beta_density,
        .draw = beta_draw,
        .moments = wf_beta_moments,
    },
    {
        .name = "uniform",
        .help = "Even between low and high.",
        .args = {{"low", WF_DOMAIN_REAL, -1}, {"high", WF_DOMAIN_REAL, 2}},
        .support = WF_DOMAIN_REAL,
        .low = "low",
        .high = "high",
        .log_density = uniform_density,
        .draw = uniform_draw,
        .moments = wf_uniform_moments,
    },
    {
        .name = "flat",
        .help = "An improper prior, whose log density is 0 everywhere.",
        .support = WF_DOMAIN_REAL,
        .log_density = flat_density,
    },
    {
        .name = "half_flat",
        .help = "An improper prior, whose log density is 0 from 0 upwards.",
        .support = WF_DOMAIN_NON_NEGATIVE,
        .log_density = flat_density,
    },
    {0},
};
