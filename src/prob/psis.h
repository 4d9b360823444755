/* Pareto-smoothed importance sampling, after Vehtari, Simpson, Gelman, Yao and Gabry (2024). The
 * largest ratios are replaced by the quantiles of a generalised Pareto distribution fitted to them,
 * whose shape k says how far the weights can be trusted. */
#ifndef WF_PROB_PSIS_H
#define WF_PROB_PSIS_H

#include <stdint.h>

#include "src/base/error.h"

/* Working memory for any number of sets of ratios, each of one count of draws. */
typedef struct wf_psis wf_psis;

wf_psis *wf_psis_new(int64_t draws, wf_error *err);
/* Accepts NULL. */
void wf_psis_free(wf_psis *psis);

/* Replaces log ratios by smoothed log weights, which are at most 0 and not normalised, and returns
 * k. `efficiency` is the effective sample size over the count: 1 for independent draws.
 *
 * k is +inf if it cannot be estimated: from fewer than 25 draws, or with a ratio that is NaN or
 * +inf. It is -inf if the largest ratios are all equal, so that there is no tail. */
double wf_psis_smooth(wf_psis *psis, double *log_ratios, double efficiency);
/* Only k, of independent draws. */
bool wf_pareto_k(const double *log_ratios, int64_t draws, double *k, wf_error *err);
/* The greatest k at which that many draws are reliable; never above 0.7. */
double wf_pareto_k_limit(int64_t draws);

#endif
