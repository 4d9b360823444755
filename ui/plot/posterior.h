/* Pictures of fitted joint models. Each function fills a plot that has only its title, to which it
 * may add, and gives it a size. Errors stay in the plot. */
#ifndef WF_UI_PLOT_POSTERIOR_H
#define WF_UI_PLOT_POSTERIOR_H

#include "src/prob/loo.h"
#include "src/prob/predict.h"
#include "ui/plot/plot.h"

typedef struct {
    wf_phrase label;
    wf_draws draws;
} wf_fit;

/* Variables ("z") and elements ("z[1]"); with none, all. */
typedef struct {
    const char *const *names;
    int count;
} wf_variables;

/* Whether they are the steps of a sampler, and so have traces to show. */
bool wf_draws_are_chains(const wf_draws *draws);

/* Where there are more elements than suit a picture, each variable has its share of the panels, for
 * the elements whose chains agree least. */

void wf_plot_traces(wf_plot *plot, const wf_draws *draws, wf_variables variables);
/* Each chain's share of the ranks of all draws, which is flat if they agree. */
void wf_plot_ranks(wf_plot *plot, const wf_draws *draws, wf_variables variables);
/* A line for each chain of one fit, or for each of several fits. */
void wf_plot_densities(wf_plot *plot, const wf_fit *fits, int count, wf_variables variables);
void wf_plot_pairs(wf_plot *plot, const wf_draws *draws, wf_variables variables);
/* Every element's median, 50% and 90% intervals. Fits are matched by their elements' names. */
void wf_plot_forest(wf_plot *plot, const wf_fit *fits, int count, wf_variables variables);
void wf_plot_energy(wf_plot *plot, const wf_draws *draws);
void wf_plot_pareto(wf_plot *plot, const wf_loo *loo);
/* The data among its replicates, and each element's intervals. With a predictor `x`, which may be
 * NULL, those are drawn along it. */
void wf_plot_prediction(wf_plot *plot, const wf_prediction *prediction, wf_variables variables,
                        const wf_tensor *x, const char *x_label);

/* Only adds charts: the traces of at most `most` elements, up to a draw. Returns how many. */
int wf_plot_add_traces(wf_plot *plot, const wf_draws *draws, int most, int64_t last_draw);

#endif
