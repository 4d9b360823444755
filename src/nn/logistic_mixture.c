#include "src/nn/logistic_mixture.h"

#define BIN (2.0 / UINT8_MAX)
/* Beyond it a component is all in one bin, or all in the tails, and its terms would overflow. */
#define LOG_SCALE_LIMIT 9.0
#define FIRST_GAIN 0.1
/* Components start apart, from this wide down to about one bin. */
#define WIDEST_LOG_SCALE (-1.0)
#define LOG_SCALE_SPREAD 3.5

wf_logistic_mixture wf_nn_logistic_mixture(wf_graph *g, const char *name, wf_value *x,
                                           const char *width, wf_dim components)
{
    const wf_dense_spec dense = {WF_NAMES(width), WF_SHAPE(components), .bias = true, FIRST_GAIN};
    wf_value *scales = wf_nn_dense(g, wf_format("%s/scales", name).text, x, &dense);
    wf_value *spread =
        wf_scale(g, wf_range(g, components), -LOG_SCALE_SPREAD / (double)components.size);
    scales = wf_add(g, scales, wf_offset(g, spread, WIDEST_LOG_SCALE));
    scales = wf_maximum(g, scales, wf_scalar(g, -LOG_SCALE_LIMIT));
    wf_logistic_mixture mixture = {components.name};
    mixture.log_scales = wf_minimum(g, scales, wf_scalar(g, LOG_SCALE_LIMIT));
    mixture.logits = wf_nn_dense(g, wf_format("%s/shares", name).text, x, &dense);
    mixture.means = wf_nn_dense(g, wf_format("%s/means", name).text, x, &dense);
    return mixture;
}

/* With a bin's standardised edges a > b, its mass is
 *
 *     sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)),
 *
 * whose logarithm has no cancellation. An outer bin keeps only the factor of its inner edge. */
static wf_value *log_masses(wf_graph *g, const wf_logistic_mixture *mixture, wf_value *values)
{
    wf_value *has_top = wf_gt(g, wf_scalar(g, UINT8_MAX), values);
    wf_value *has_bottom = wf_gt(g, values, wf_scalar(g, 0));
    wf_value *sharpness = wf_exp(g, wf_neg(g, mixture->log_scales));
    wf_value *gap = wf_scale(g, sharpness, BIN);
    wf_value *edges = wf_offset(g, wf_scale(g, values, BIN), -1 - BIN / 2);
    wf_value *distance = wf_mul(g, wf_sub(g, mixture->means, edges), sharpness); /* -b */
    wf_value *top = wf_mul(g, wf_softplus(g, wf_sub(g, distance, gap)), has_top);
    wf_value *bottom = wf_mul(g, wf_softplus(g, wf_neg(g, distance)), has_bottom);
    wf_value *between = wf_log(g, wf_neg(g, wf_expm1(g, wf_neg(g, gap))));
    between = wf_mul(g, between, wf_mul(g, has_top, has_bottom));
    return wf_sub(g, between, wf_add(g, top, bottom));
}

wf_value *wf_logistic_mixture_log_prob(wf_graph *g, const wf_logistic_mixture *mixture,
                                       wf_value *values)
{
    const wf_names *component = WF_NAMES(mixture->component);
    wf_value *shares = wf_sub(g, mixture->logits, wf_logsumexp(g, mixture->logits, component));
    wf_value *masses = log_masses(g, mixture, wf_cast(g, values, wf_graph_real(g)));
    return wf_logsumexp(g, wf_add(g, masses, shares), component);
}
