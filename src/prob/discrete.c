/* The families of counts. Their values are whole numbers of the graph's real type. */
#include "src/graph/build.h"
#include "src/graph/special.h"
#include "src/prob/families.h"
#include "src/prob/moments.h"

/* Of choosing `x` things and leaving `rest`. */
static wf_value *log_ways(wf_graph *g, wf_value *x, wf_value *rest)
{
    wf_value *log_beta = wf_log_beta(g, wf_offset(g, x, 1), wf_offset(g, rest, 1));
    return wf_neg(g, wf_add(g, wf_log1p(g, wf_add(g, x, rest)), log_beta));
}

static wf_value *log_outcomes(wf_graph *g, wf_value *successes, wf_value *failures, wf_value *prob)
{
    return wf_add(g, wf_xlogy(g, successes, prob), wf_xlog1m(g, failures, prob));
}

static wf_value *bernoulli_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return log_outcomes(g, x, wf_sub(g, wf_scalar(g, 1), x), d->args[0]);
}

static wf_value *bernoulli_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                const wf_dist *d)
{
    return wf_gt(g, d->args[0], wf_uniform(g, site, shape));
}

static wf_value *bernoulli_logit_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *against = wf_offset(g, wf_scale(g, x, -2), 1); /* 1 for a 0, and -1 for a 1 */
    return wf_neg(g, wf_softplus(g, wf_mul(g, against, d->args[0])));
}

static wf_value *bernoulli_logit_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                      const wf_dist *d)
{
    return wf_gt(g, wf_sigmoid(g, d->args[0]), wf_uniform(g, site, shape));
}

static wf_value *binomial_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *rest = wf_sub(g, d->args[0], x);
    return wf_add(g, log_ways(g, x, rest), log_outcomes(g, x, rest, d->args[1]));
}

static wf_value *binomial_draw(wf_graph *g, const char *site, const wf_shape *shape,
                               const wf_dist *d)
{
    return wf_binomial_draw(g, site, shape, d->args[0], d->args[1]);
}

static wf_value *binomial_logit_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *rest = wf_sub(g, d->args[0], x);
    wf_value *successes = wf_mul(g, x, wf_softplus(g, wf_neg(g, d->args[1])));
    wf_value *failures = wf_mul(g, rest, wf_softplus(g, d->args[1]));
    return wf_sub(g, log_ways(g, x, rest), wf_add(g, successes, failures));
}

static wf_value *binomial_logit_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                     const wf_dist *d)
{
    return wf_binomial_draw(g, site, shape, d->args[0], wf_sigmoid(g, d->args[1]));
}

static wf_value *poisson_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_sub(g, wf_sub(g, wf_xlogy(g, x, d->args[0]), d->args[0]), wf_log_factorial(g, x));
}

static wf_value *poisson_draw(wf_graph *g, const char *site, const wf_shape *shape,
                              const wf_dist *d)
{
    return wf_poisson_draw(g, site, shape, d->args[0]);
}

static wf_value *poisson_log_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return wf_sub(g, wf_sub(g, wf_mul(g, x, d->args[0]), wf_exp(g, d->args[0])),
                  wf_log_factorial(g, x));
}

static wf_value *poisson_log_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                  const wf_dist *d)
{
    return wf_poisson_draw(g, site, shape, wf_exp(g, d->args[0]));
}

static wf_value *neg_binomial_2_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    wf_value *mean = d->args[0];
    wf_value *phi = d->args[1];
    wf_value *ways =
        wf_add(g, wf_log_beta(g, phi, wf_offset(g, x, 1)), wf_log(g, wf_add(g, x, phi)));
    wf_value *events = wf_mul(g, x, wf_log1p(g, wf_div(g, phi, mean)));
    wf_value *stops = wf_mul(g, phi, wf_log1p(g, wf_div(g, mean, phi)));
    return wf_neg(g, wf_add(g, ways, wf_add(g, events, stops)));
}

/* A Poisson count whose rate is a gamma variate. */
static wf_value *neg_binomial_2_draw(wf_graph *g, const char *site, const wf_shape *shape,
                                     const wf_dist *d)
{
    wf_value *log_gamma = wf_log_gamma_draw(g, wf_format("%s[rate]", site).text, shape, d->args[1]);
    wf_value *rate = wf_mul(g, wf_div(g, d->args[0], d->args[1]), wf_exp(g, log_gamma));
    return wf_poisson_draw(g, site, shape, rate);
}

const wf_dist_family wf_discrete_families[] = {
    {
        .name = "bernoulli",
        .help = "1 with the chance prob, and otherwise 0.",
        .args = {{"prob", WF_DOMAIN_UNIT, 0.3}},
        .support = WF_DOMAIN_BINARY,
        .log_density = bernoulli_density,
        .draw = bernoulli_draw,
        .moments = wf_bernoulli_moments,
    },
    {
        .name = "bernoulli_logit",
        .help = "A Bernoulli value whose chance is given as log odds.",
        .args = {{"logit", WF_DOMAIN_REAL, -1}},
        .support = WF_DOMAIN_BINARY,
        .log_density = bernoulli_logit_density,
        .draw = bernoulli_logit_draw,
        .moments = wf_bernoulli_moments,
    },
    {
        .name = "binomial",
        .help = "The successes in n trials.",
        .args = {{"n", WF_DOMAIN_COUNT, 40}, {"prob", WF_DOMAIN_UNIT, 0.3}},
        .support = WF_DOMAIN_COUNT,
        .high = "n",
        .log_density = binomial_density,
        .draw = binomial_draw,
        .moments = wf_binomial_moments,
    },
    {
        .name = "binomial_logit",
        .help = "A binomial count whose chance is given as log odds.",
        .args = {{"n", WF_DOMAIN_COUNT, 10}, {"logit", WF_DOMAIN_REAL, -1}},
        .support = WF_DOMAIN_COUNT,
        .high = "n",
        .log_density = binomial_logit_density,
        .draw = binomial_logit_draw,
        .moments = wf_binomial_moments,
    },
    {
        .name = "poisson",
        .help = "A Poisson count.",
        .args = {{"rate", WF_DOMAIN_NON_NEGATIVE, 30}},
        .support = WF_DOMAIN_COUNT,
        .log_density = poisson_density,
        .draw = poisson_draw,
        .moments = wf_poisson_moments,
    },
    {
        .name = "poisson_log",
        .help = "A Poisson count whose rate is given as a log.",
        .args = {{"log_rate", WF_DOMAIN_REAL, 1}},
        .support = WF_DOMAIN_COUNT,
        .log_density = poisson_log_density,
        .draw = poisson_log_draw,
        .moments = wf_poisson_moments,
    },
    {
        .name = "neg_binomial_2",
        .help = "A count with the variance mean + mean^2 / concentration.",
        .args = {{"mean", WF_DOMAIN_POSITIVE, 4}, {"concentration", WF_DOMAIN_POSITIVE, 2}},
        .support = WF_DOMAIN_COUNT,
        .log_density = neg_binomial_2_density,
        .draw = neg_binomial_2_draw,
        .moments = wf_neg_binomial_2_moments,
    },
    {0},
};
