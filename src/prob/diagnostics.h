/* The figures of one scalar's draws, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021):
 * rank-normalised split R-hat, effective sample sizes and Monte Carlo errors. */
#ifndef WF_PROB_DIAGNOSTICS_H
#define WF_PROB_DIAGNOSTICS_H

#include "src/prob/summary.h"

/* Working memory for any number of scalars with one count of chains and of draws. */
typedef struct wf_diagnostics wf_diagnostics;

wf_diagnostics *wf_diagnostics_new(int64_t chains, int64_t draws, wf_error *err);
/* Accepts NULL. */
void wf_diagnostics_free(wf_diagnostics *d);

/* Draw t of chain c is x[(c * draws + t) * stride]. Convergence is not judged from fewer than 4
 * draws, from draws that are not finite, or of a constant. */
wf_figures wf_diagnose(wf_diagnostics *d, const double *x, int64_t stride);

/* The energy Bayesian fraction of missing information of one chain. */
double wf_energy_fraction(const double *energy, int64_t draws);

#endif
