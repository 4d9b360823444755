#include "src/kernels/probability.h"

#include <math.h>
#include <stdbool.h>

#include "src/kernels/special.h"

double wf_real_log1p_square(double x)
{
    return fabs(x) < 1e100 ? log1p(x * x) : 2 * log(fabs(x));
}

/* What Stirling's formula leaves out of log gamma(x), to rounding for x >= 15. */
static double stirling_remainder(double x)
{
    const double r = 1 / (x * x);
    return (1. / 12 - r * (1. / 360 - r * (1. / 1260 - r * (1. / 1680 - r / 1188)))) / x;
}

double wf_real_log_beta(double a, double b)
{
    if (!(a > 0 && b > 0))
        return NAN;
    const double small = fmin(a, b);
    const double large = fmax(a, b);
    const double sum = a + b;
    if (large < 15)
        return wf_log_gamma(a) + wf_log_gamma(b) - wf_log_gamma(sum);
    /* log gamma(large) - log gamma(sum), with the huge terms cancelled by hand. */
    const double difference = stirling_remainder(large) - stirling_remainder(sum) + small -
                              small * log(sum) - (large - 0.5) * log1p(small / large);
    return wf_log_gamma(small) + difference;
}

static double log_normal_cdf(double z)
{
    if (z > 0)
        return log1p(-0.5 * erfc(z * M_SQRT1_2));
    if (z > -35)
        return log(0.5 * erfc(-z * M_SQRT1_2));
    const double r = 1 / (z * z); /* erfc is about to underflow: use its asymptotic series */
    const double series = -r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r * (1 - 9 * r))));
    return -0.5 * z * z - log(-z) - WF_LOG_ROOT_TWO_PI + log1p(series);
}

double wf_real_log_normal_mass(double low, double high)
{
    if (!(low <= high))
        return NAN;
    if (low > 0)
        return wf_real_log_normal_mass(-high, -low);
    const double upper = log_normal_cdf(high);
    if (upper == -INFINITY)
        return upper;
    return upper + log(-expm1(log_normal_cdf(low) - upper));
}

/* Newton's method on the log of the distribution function. That is concave, and the start lies
 * below the root, so the steps rise to it. */
double wf_real_normal_quantile(double p)
{
    if (p > 0.5)
        return -wf_real_normal_quantile(1 - p);
    const double target = log(p);
    double z = -sqrt(-2 * log(2 * p));
    double step = INFINITY;
    while (step > 1e-8) { /* The error left is about the square of the last step. */
        const double log_cdf = log_normal_cdf(z);
        step = (target - log_cdf) * exp(log_cdf + 0.5 * z * z + WF_LOG_ROOT_TWO_PI);
        z += step;
    }
    return z;
}

static bool happens(wf_random *random, double log_chance)
{
    return log(wf_random_uniform(random)) < log_chance;
}

/* Marsaglia and Tsang's method, for a concentration of at least 1. */
static double gamma_variate(wf_random *random, double concentration)
{
    const double d = concentration - 1. / 3;
    const double c = 1 / (3 * sqrt(d));
    for (;;) {
        const double z = wf_random_normal(random);
        const double t = c * z;
        const double excess = t * (3 + t * (3 + t)); /* (1 + t)^3 - 1 */
        if (t > -1 && happens(random, 0.5 * z * z + d * (log1p(excess) - excess)))
            return d * (1 + excess);
    }
}

double wf_variate_log_gamma(wf_random *random, const double *parameters)
{
    const double concentration = parameters[0];
    if (!(concentration > 0 && isfinite(concentration)))
        return NAN;
    if (concentration >= 1)
        return log(gamma_variate(random, concentration));
    const double boosted = log(gamma_variate(random, concentration + 1));
    return boosted + log(wf_random_uniform(random)) / concentration;
}

/* Counts the uniforms below `prob`. Their median is a beta variate, which settles half of them. */
static double binomial_variate(wf_random *random, double trials, double prob)
{
    double count = 0;
    while (trials > 16) {
        const double rank = floor(trials / 2) + 1;
        const double below = gamma_variate(random, rank);
        const double median = below / (below + gamma_variate(random, trials + 1 - rank));
        if (median >= prob) {
            trials = rank - 1;
            prob /= median;
        } else {
            count += rank;
            trials -= rank;
            prob = (prob - median) / (1 - median);
        }
    }
    for (int i = 0; i < (int)trials; i++)
        count += wf_random_uniform(random) < prob;
    return count;
}

double wf_variate_binomial(wf_random *random, const double *parameters)
{
    const double trials = parameters[0];
    const double prob = parameters[1];
    if (!(trials >= 0 && isfinite(trials) && trials == floor(trials) && prob >= 0 && prob <= 1))
        return NAN;
    return binomial_variate(random, trials, prob);
}

/* Counts the arrivals of a unit process in the time `rate`, most of them in gamma-sized leaps. */
double wf_variate_poisson(wf_random *random, const double *parameters)
{
    double time = parameters[0];
    if (!(time >= 0 && isfinite(time)))
        return NAN;
    double count = 0;
    while (time > 16) {
        const double arrivals = floor(0.875 * time);
        const double taken = gamma_variate(random, arrivals);
        if (taken >= time)
            return count + binomial_variate(random, arrivals - 1, time / taken);
        count += arrivals;
        time -= taken;
    }
    const double limit = exp(-time);
    double product = wf_random_uniform(random);
    while (product > limit) {
        product *= wf_random_uniform(random);
        count++;
    }
    return count;
}

/* Rejection, from whichever of three proposals is accepted often for these bounds. */
double wf_variate_truncated_normal(wf_random *random, const double *parameters)
{
    const double low = parameters[0];
    const double high = parameters[1];
    if (!(low < high))
        return NAN;
    if (high < 0)
        return -wf_variate_truncated_normal(random, (const double[]){-high, -low});
    const double peak = fmax(low, 0);
    const double rate = peak / 2 + hypot(peak / 2, 1);
    for (;;) {
        double z;
        double log_chance = 0;
        if ((high - low) * rate < 2) {
            z = low + (high - low) * wf_random_uniform(random);
            log_chance = (peak - z) * (peak / 2 + z / 2);
        } else if (low > 0) {
            z = low - log(wf_random_uniform(random)) / rate;
            log_chance = -0.5 * (z - rate) * (z - rate);
        } else {
            z = wf_random_normal(random);
        }
        if (z >= low && z <= high && happens(random, log_chance))
            return z;
    }
}
