/* Special functions of probability, and variates that take a varying count of random numbers. */
#ifndef WF_KERNELS_PROBABILITY_H
#define WF_KERNELS_PROBABILITY_H

#include "src/base/random.h"

#define WF_LOG_ROOT_TWO_PI 0.91893853320467274178

/* These stay accurate where the plain formula overflows or cancels. */
double wf_real_log1p_square(double x);
double wf_real_log_beta(double a, double b);
/* log P(low < z < high) for a standard normal z. */
double wf_real_log_normal_mass(double low, double high);
/* The z with P(Z < z) = p, for 0 < p < 1. */
double wf_real_normal_quantile(double p);

/* An exact draw; NaN if the parameters are invalid. */
typedef double wf_variate(wf_random *random, const double *parameters);

/* {concentration}: the log of a gamma variate of rate 1. */
wf_variate wf_variate_log_gamma;
/* {rate} */
wf_variate wf_variate_poisson;
/* {trials, prob} */
wf_variate wf_variate_binomial;
/* {low, high}: a standard normal between them. */
wf_variate wf_variate_truncated_normal;

#endif
