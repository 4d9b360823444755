/* Pareto-smoothed importance sampling, after Vehtari, Simpson, Gelman, Yao and Gabry (2024). The
 * largest ratios are replaced by the quantiles of a generalised Pareto distribution fitted to them,
 * whose shape k says how far the weights can be trusted.
 *
 * k is +inf if it cannot be estimated: from fewer than 25 draws, or with a ratio that is NaN or
 * +inf. It is -inf if the largest ratios are all equal, so that there is no tail. */
#ifndef WF_PROB_PSIS_H
#define WF_PROB_PSIS_H

#include <stdint.h>

#include "src/base/error.h"

/* Of independent draws. */
bool wf_pareto_k(const double *log_ratios, int64_t draws, double *k, wf_error *err);
/* The greatest k at which that many draws are reliable; never above 0.7. */
double wf_pareto_k_limit(int64_t draws);

/* Leaves out each of many observations in turn. Draws pass through it one at a time, and it keeps
 * only the tail of each observation's ratios: about 6 sqrt(draws) numbers. */
typedef struct wf_psis wf_psis;

/* `efficiency` is the effective sample size over the count of draws: 1 if they are independent. */
wf_psis *wf_psis_new(int64_t points, int64_t draws, double efficiency, wf_error *err);
/* Accepts NULL. */
void wf_psis_free(wf_psis *psis);
/* The memory that one point takes. */
int64_t wf_psis_point_bytes(int64_t draws, double efficiency);

/* Takes the log likelihood of every point under the next draw. */
void wf_psis_add(wf_psis *psis, const double *log_likelihoods);

typedef struct {
    double elpd; /* its log predictive density, given all the others */
    double p;    /* how much greater that is when it is given too */
    double k;
} wf_left_out;

/* Once for each point, after the last draw. */
wf_left_out wf_psis_finish(wf_psis *psis, int64_t point);

#endif
