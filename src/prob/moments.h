/* The moments and entropies of the univariate families, and what divergences share with them. */
#ifndef WF_PROB_MOMENTS_H
#define WF_PROB_MOMENTS_H

#include "src/prob/dist.h"

#define WF_EULER_GAMMA 0.57721566490153286061

wf_moments_formula wf_normal_moments;
wf_moments_formula wf_half_normal_moments;
wf_moments_formula wf_log_normal_moments;
wf_moments_formula wf_truncated_normal_moments;
wf_moments_formula wf_student_t_moments;
wf_moments_formula wf_half_student_t_moments;
wf_moments_formula wf_cauchy_moments;
wf_moments_formula wf_half_cauchy_moments;
wf_moments_formula wf_laplace_moments;
wf_moments_formula wf_logistic_moments;
wf_moments_formula wf_gumbel_moments;
wf_moments_formula wf_exponential_moments;
wf_moments_formula wf_gamma_moments;
wf_moments_formula wf_inverse_gamma_moments;
wf_moments_formula wf_weibull_moments;
wf_moments_formula wf_beta_moments;
wf_moments_formula wf_uniform_moments;
wf_moments_formula wf_bernoulli_moments;
wf_moments_formula wf_binomial_moments;
wf_moments_formula wf_poisson_moments;
wf_moments_formula wf_neg_binomial_2_moments;

/* The logs of the chances of a success and of a failure, from an argument `prob` or `logit`. */
void wf_trial_log_chances(wf_graph *g, const wf_dist *d, wf_value **success, wf_value **failure);
/* From an argument `rate` or `log_rate`. */
wf_value *wf_poisson_log_rate(wf_graph *g, const wf_dist *d);
/* The mean of log x! for a binomial x. */
wf_value *wf_binomial_mean_log_factorial(wf_graph *g, wf_value *n, wf_value *prob);
/* KL(p || q) for a binomial p, by summing over its counts. */
wf_value *wf_summed_divergence(wf_graph *g, const wf_dist *p, const wf_dist *q);
/* The log chance of every category, along a dimension to which it sets `dim`. */
wf_value *wf_category_log_chances(wf_graph *g, const wf_dist *d, wf_dim *dim);

#endif
