#include "src/prob/moments.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/special.h"
#include "src/kernels/probability.h"
#include "src/prob/families.h"

#define NORMAL_ENTROPY (WF_LOG_ROOT_TWO_PI + 0.5)

/* `x` where the argument is above the limit, and otherwise a number. */
static wf_value *if_above(wf_graph *g, wf_value *argument, double limit, wf_value *x, double other)
{
    return wf_where(g, wf_gt(g, argument, wf_scalar(g, limit)), x, wf_scalar(g, other));
}

/* The mode, unless the density has no bound as the argument is below 1. */
static wf_value *unless_below_one(wf_graph *g, wf_value *argument, wf_value *mode)
{
    return wf_where(g, wf_ge(g, argument, wf_scalar(g, 1)), mode, wf_scalar(g, NAN));
}

/* For a tail with moments only below the order `power`. About no finite mean, it has no meaning. */
static wf_value *tail_variance(wf_graph *g, wf_value *power, wf_value *variance)
{
    return if_above(g, power, 1, if_above(g, power, 2, variance, INFINITY), NAN);
}

/* Of loc + scale z, given the mean, variance and entropy of a z whose mode is 0. */
static wf_moments located(wf_graph *g, wf_value *loc, wf_value *scale, double mean, double variance,
                          double entropy)
{
    return (wf_moments){
        .mean = wf_add(g, loc, wf_scale(g, scale, mean)),
        .mode = loc,
        .variance = wf_scale(g, wf_square(g, scale), variance),
        .entropy = wf_offset(g, wf_log(g, scale), entropy),
    };
}

wf_moments wf_normal_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, d->args[0], d->args[1], 0, 1, NORMAL_ENTROPY);
}

wf_moments wf_half_normal_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, wf_scalar(g, 0), d->args[0], sqrt(M_2_PI), 1 - M_2_PI,
                   NORMAL_ENTROPY - M_LN2);
}

wf_moments wf_cauchy_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, d->args[0], d->args[1], NAN, NAN, log(4 * M_PI));
}

wf_moments wf_half_cauchy_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, wf_scalar(g, 0), d->args[0], INFINITY, NAN, log(2 * M_PI));
}

wf_moments wf_laplace_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, d->args[0], d->args[1], 0, 2, 1 + M_LN2);
}

wf_moments wf_logistic_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, d->args[0], d->args[1], 0, M_PI * M_PI / 3, 2);
}

wf_moments wf_gumbel_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, d->args[0], d->args[1], WF_EULER_GAMMA, M_PI * M_PI / 6, WF_EULER_GAMMA + 1);
}

wf_moments wf_exponential_moments(wf_graph *g, const wf_dist *d)
{
    return located(g, wf_scalar(g, 0), wf_div(g, wf_scalar(g, 1), d->args[0]), 1, 1, 1);
}

wf_moments wf_log_normal_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *loc = d->args[0];
    wf_value *spread = wf_square(g, d->args[1]);
    wf_value *mean = wf_exp(g, wf_add(g, loc, wf_scale(g, spread, 0.5)));
    return (wf_moments){
        .mean = mean,
        .mode = wf_exp(g, wf_sub(g, loc, spread)),
        .variance = wf_mul(g, wf_expm1(g, spread), wf_square(g, mean)),
        .entropy = wf_add(g, loc, wf_normal_moments(g, d).entropy),
    };
}

/* The standard normal density at z, over the mass that is kept. */
static wf_value *end_density(wf_graph *g, wf_value *z, wf_value *log_mass)
{
    wf_value *log_density = wf_offset(g, wf_scale(g, wf_square(g, z), -0.5), -WF_LOG_ROOT_TWO_PI);
    return wf_exp(g, wf_sub(g, log_density, log_mass));
}

wf_moments wf_truncated_normal_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *loc = d->args[0];
    wf_value *scale = d->args[1];
    wf_value *low = wf_div(g, wf_sub(g, d->args[2], loc), scale);
    wf_value *high = wf_div(g, wf_sub(g, d->args[3], loc), scale);
    wf_value *log_mass = wf_log_normal_mass(g, low, high);
    wf_value *at_low = end_density(g, low, log_mass);
    wf_value *at_high = end_density(g, high, log_mass);
    wf_value *first = wf_sub(g, at_low, at_high);
    wf_value *second = wf_sub(g, wf_weigh(g, at_low, low), wf_weigh(g, at_high, high));
    wf_value *spread = wf_sub(g, wf_offset(g, second, 1), wf_square(g, first));
    return (wf_moments){
        .mean = wf_add(g, loc, wf_mul(g, scale, first)),
        .mode = wf_minimum(g, wf_maximum(g, loc, d->args[2]), d->args[3]),
        .variance = wf_mul(g, wf_square(g, scale), spread),
        .entropy = wf_add(g, wf_normal_moments(g, d).entropy,
                          wf_add(g, log_mass, wf_scale(g, second, 0.5))),
    };
}

/* log(sqrt(df) B(df / 2, 1 / 2)), by which Student's density is divided. */
static wf_value *student_log_constant(wf_graph *g, wf_value *df)
{
    wf_value *log_beta = wf_log_beta(g, wf_scale(g, df, 0.5), wf_scalar(g, 0.5));
    return wf_add(g, wf_scale(g, wf_log(g, df), 0.5), log_beta);
}

static wf_value *student_entropy(wf_graph *g, wf_value *df, wf_value *scale)
{
    wf_value *half = wf_scale(g, df, 0.5);
    wf_value *power = wf_offset(g, half, 0.5);
    wf_value *kernel = wf_mul(g, power, wf_sub(g, wf_digamma(g, power), wf_digamma(g, half)));
    return wf_add(g, wf_add(g, kernel, student_log_constant(g, df)), wf_log(g, scale));
}

static wf_value *student_mean_square(wf_graph *g, wf_value *df, wf_value *scale)
{
    return wf_mul(g, wf_square(g, scale), wf_div(g, df, wf_offset(g, df, -2)));
}

wf_moments wf_student_t_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *df = d->args[0];
    wf_value *loc = d->args[1];
    wf_value *scale = d->args[2];
    return (wf_moments){
        .mean = if_above(g, df, 1, loc, NAN),
        .mode = loc,
        .variance = tail_variance(g, df, student_mean_square(g, df, scale)),
        .entropy = student_entropy(g, df, scale),
    };
}

wf_moments wf_half_student_t_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *df = d->args[0];
    wf_value *scale = d->args[1];
    wf_value *peak = wf_scale(g, wf_exp(g, wf_neg(g, student_log_constant(g, df))), 2);
    wf_value *mean = wf_mul(g, wf_mul(g, scale, peak), wf_div(g, df, wf_offset(g, df, -1)));
    wf_value *variance = wf_sub(g, student_mean_square(g, df, scale), wf_square(g, mean));
    return (wf_moments){
        .mean = if_above(g, df, 1, mean, INFINITY),
        .mode = wf_scalar(g, 0),
        .variance = tail_variance(g, df, variance),
        .entropy = wf_offset(g, student_entropy(g, df, scale), -M_LN2),
    };
}

/* a + log gamma(a) - power digamma(a) */
static wf_value *gamma_entropy(wf_graph *g, wf_value *a, wf_value *power)
{
    return wf_sub(g, wf_add(g, a, wf_lgamma(g, a)), wf_mul(g, power, wf_digamma(g, a)));
}

wf_moments wf_gamma_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *a = d->args[0];
    wf_value *rate = d->args[1];
    wf_value *power = wf_offset(g, a, -1);
    return (wf_moments){
        .mean = wf_div(g, a, rate),
        .mode = unless_below_one(g, a, wf_div(g, power, rate)),
        .variance = wf_div(g, a, wf_square(g, rate)),
        .entropy = wf_sub(g, gamma_entropy(g, a, power), wf_log(g, rate)),
    };
}

wf_moments wf_inverse_gamma_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *a = d->args[0];
    wf_value *scale = d->args[1];
    wf_value *power = wf_offset(g, a, 1);
    wf_value *mean = wf_div(g, scale, wf_offset(g, a, -1));
    return (wf_moments){
        .mean = if_above(g, a, 1, mean, INFINITY),
        .mode = wf_div(g, scale, power),
        .variance = tail_variance(g, a, wf_div(g, wf_square(g, mean), wf_offset(g, a, -2))),
        .entropy = wf_add(g, gamma_entropy(g, a, power), wf_log(g, scale)),
    };
}

wf_moments wf_weibull_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *shape = d->args[0];
    wf_value *scale = d->args[1];
    wf_value *root = wf_div(g, wf_scalar(g, 1), shape);
    wf_value *rest = wf_sub(g, wf_scalar(g, 1), root);
    wf_value *log_first = wf_log_factorial(g, root);
    wf_value *log_second = wf_log_factorial(g, wf_scale(g, root, 2));
    wf_value *mean = wf_mul(g, scale, wf_exp(g, log_first));
    wf_value *spread = wf_expm1(g, wf_sub(g, log_second, wf_scale(g, log_first, 2)));
    wf_value *log_width = wf_log(g, wf_mul(g, scale, root));
    return (wf_moments){
        .mean = mean,
        .mode = unless_below_one(g, shape, wf_mul(g, scale, wf_pow(g, rest, root))),
        .variance = wf_mul(g, wf_square(g, mean), spread),
        .entropy = wf_offset(g, wf_add(g, wf_scale(g, rest, WF_EULER_GAMMA), log_width), 1),
    };
}

/* The mean of (a - 1) log x, for a share x of concentration a in the total. */
static wf_value *mean_log_power(wf_graph *g, wf_value *a, wf_value *total)
{
    return wf_mul(g, wf_offset(g, a, -1), wf_sub(g, wf_digamma(g, a), wf_digamma(g, total)));
}

wf_moments wf_beta_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *a = d->args[0];
    wf_value *b = d->args[1];
    wf_value *total = wf_add(g, a, b);
    wf_value *mean = wf_div(g, a, total);
    wf_value *mode = wf_div(g, wf_offset(g, a, -1), wf_offset(g, total, -2));
    wf_value *kernel = wf_add(g, mean_log_power(g, a, total), mean_log_power(g, b, total));
    return (wf_moments){
        .mean = mean,
        .mode = unless_below_one(g, wf_minimum(g, a, b), mode),
        .variance = wf_div(g, wf_mul(g, mean, wf_div(g, b, total)), wf_offset(g, total, 1)),
        .entropy = wf_sub(g, wf_log_beta(g, a, b), kernel),
    };
}

wf_moments wf_uniform_moments(wf_graph *g, const wf_dist *d)
{
    wf_moments moments = located(g, d->args[0], wf_sub(g, d->args[1], d->args[0]), 0.5, 1. / 12, 0);
    moments.mode = wf_scalar(g, NAN);
    return moments;
}

/* Counts */

enum { GRID = 512 };

/* Counts that cover all but rounding of a binomial or Poisson distribution, with the chance that
 * each stands for. Where there are too many it takes every so many, which on a bell so wide and
 * smooth loses nothing. */
typedef struct {
    wf_value *x;
    wf_value *log_chance;
    wf_value *weight;
} count_grid;

static count_grid grid_over(wf_graph *g, const wf_dist *d, wf_value *mean, wf_value *variance)
{
    wf_value *reach = wf_offset(g, wf_scale(g, wf_sqrt(g, variance), 10), 25);
    wf_value *first = wf_floor(g, wf_maximum(g, wf_sub(g, mean, reach), wf_scalar(g, 0)));
    wf_value *stride = wf_offset(g, wf_floor(g, wf_scale(g, reach, 2. / GRID)), 1);
    wf_value *x = wf_add(g, first, wf_mul(g, stride, wf_real_range(g, (wf_dim){"[count]", GRID})));
    wf_value *log_chance = wf_dist_log_prob(g, d, x);
    return (count_grid){x, log_chance, wf_mul(g, stride, wf_exp(g, log_chance))};
}

static wf_value *mean_on(wf_graph *g, const count_grid *grid, wf_value *terms)
{
    return wf_sum(g, wf_weigh(g, grid->weight, terms), WF_NAMES("[count]"));
}

static wf_value *summed_entropy(wf_graph *g, const wf_dist *d, wf_value *mean, wf_value *variance)
{
    const count_grid grid = grid_over(g, d, mean, variance);
    return wf_neg(g, mean_on(g, &grid, grid.log_chance));
}

wf_value *wf_summed_divergence(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    const wf_moments of = wf_binomial_moments(g, p);
    const count_grid grid = grid_over(g, p, of.mean, of.variance);
    wf_value *sum = mean_on(g, &grid, wf_sub(g, grid.log_chance, wf_dist_log_prob(g, q, grid.x)));
    /* The grid may stop short of an end that only p can reach. */
    wf_value *ends = wf_mul(g, p->args[0], wf_real_range(g, (wf_dim){"[end]", 2}));
    wf_value *never = wf_scalar(g, -INFINITY);
    wf_value *only_p = wf_mul(g, wf_gt(g, wf_dist_log_prob(g, p, ends), never),
                              wf_eq(g, wf_dist_log_prob(g, q, ends), never));
    return wf_where(g, wf_max(g, only_p, WF_NAMES("[end]")), wf_scalar(g, INFINITY), sum);
}

wf_value *wf_binomial_mean_log_factorial(wf_graph *g, wf_value *n, wf_value *prob)
{
    const wf_dist binomial = wf_dist_of(g, "binomial", n, prob);
    wf_value *mean = wf_mul(g, n, prob);
    const count_grid grid = grid_over(g, &binomial, mean, wf_sub(g, mean, wf_mul(g, mean, prob)));
    return mean_on(g, &grid, wf_log_factorial(g, grid.x));
}

void wf_trial_log_chances(wf_graph *g, const wf_dist *d, wf_value **success, wf_value **failure)
{
    wf_value *last = d->args[wf_dist_arg_count(d->family) - 1];
    const bool is_prob = wf_dist_arg_index(d->family, "prob") >= 0;
    *success = is_prob ? wf_log(g, last) : wf_neg(g, wf_softplus(g, wf_neg(g, last)));
    *failure = is_prob ? wf_log1p(g, wf_neg(g, last)) : wf_neg(g, wf_softplus(g, last));
}

static wf_value *success_chance(wf_graph *g, const wf_dist *d)
{
    wf_value *last = d->args[wf_dist_arg_count(d->family) - 1];
    return wf_dist_arg_index(d->family, "prob") >= 0 ? last : wf_sigmoid(g, last);
}

wf_value *wf_poisson_log_rate(wf_graph *g, const wf_dist *d)
{
    return wf_dist_arg_index(d->family, "rate") >= 0 ? wf_log(g, d->args[0]) : d->args[0];
}

wf_moments wf_bernoulli_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *success;
    wf_value *failure;
    wf_trial_log_chances(g, d, &success, &failure);
    wf_value *p = success_chance(g, d);
    wf_value *q = wf_exp(g, failure);
    return (wf_moments){
        .mean = p,
        .mode = wf_gt(g, p, wf_scalar(g, 0.5)),
        .variance = wf_mul(g, p, q),
        .entropy = wf_neg(g, wf_add(g, wf_weigh(g, p, success), wf_weigh(g, q, failure))),
    };
}

wf_moments wf_binomial_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *n = d->args[0];
    const wf_moments trial = wf_bernoulli_moments(g, d);
    wf_value *mean = wf_mul(g, n, trial.mean);
    wf_value *variance = wf_mul(g, n, trial.variance);
    return (wf_moments){
        .mean = mean,
        .mode = wf_minimum(g, wf_floor(g, wf_add(g, mean, trial.mean)), n),
        .variance = variance,
        .entropy = summed_entropy(g, d, mean, variance),
    };
}

wf_moments wf_poisson_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *rate = wf_dist_arg_index(d->family, "rate") >= 0 ? d->args[0] : wf_exp(g, d->args[0]);
    return (wf_moments){
        .mean = rate,
        .mode = wf_floor(g, rate),
        .variance = rate,
        .entropy = summed_entropy(g, d, rate, rate),
    };
}

wf_moments wf_neg_binomial_2_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *mean = d->args[0];
    wf_value *excess = wf_div(g, mean, d->args[1]);
    return (wf_moments){
        .mean = mean,
        .mode = wf_floor(g, wf_maximum(g, wf_sub(g, mean, excess), wf_scalar(g, 0))),
        .variance = wf_add(g, mean, wf_mul(g, mean, excess)),
    };
}
