/* What a posterior's draws say, element by element, and whether to believe it. */
#ifndef WF_PROB_SUMMARY_H
#define WF_PROB_SUMMARY_H

#include <jansson.h>

#include "src/base/memory.h"
#include "src/graph/tensor.h"
#include "src/prob/fit.h"

/* The draws of a run after its warm-up. Start from {0}. */
typedef struct {
    int64_t chains;
    int64_t draws; /* of each chain; at least 1 */
    int max_depth; /* the sampler's limit */
    /* Latent variables and derived values in the model's order, float64 [chain, draw, ...]. */
    wf_bundle values;
    /* The sampler's own figures, float64 [chain, draw]: log_prob, energy, step_size, accept, depth,
     * leapfrogs and divergent. */
    wf_bundle sampler;
    wf_fit_report fit;
} wf_draws;

void wf_draws_clear(wf_draws *draws);

/* One column for each number of a draw: the sampler's figures under Stan's names ("lp__"), then
 * every element ("mu", "z[1]"). Returns a new reference to an object that maps each column's name,
 * in order, to a list of chains, each a list of draws. Numbers are as wf_json_number has them. */
json_t *wf_draws_json(const wf_draws *draws, wf_error *err);
/* The same columns after "chain" and "draw", with one line for each draw. For free(). */
char *wf_draws_csv(const wf_draws *draws, wf_error *err);

/* The figures of one scalar. One that is not available is NaN. */
typedef struct {
    double mean;
    double sd;
    double mcse; /* of the mean */
    double mcse_sd;
    double q5;
    double q50;
    double q95;
    double rhat;
    double ess_bulk;
    double ess_tail;
    double ess_mean;
} wf_figures;

/* The figures in turn, by the names of their members. The name is NULL after the last. */
const char *wf_figure_name(int index);
double wf_figure_value(const wf_figures *figures, int index);

typedef struct {
    const char *name; /* "mu", "z[1]", "b[2,3]" */
    wf_figures figures;
} wf_summary_row;

/* Start from {0}. */
typedef struct {
    int64_t chains;
    int64_t draws;
    int64_t divergences;
    int64_t row_count;
    wf_summary_row *rows;
    int warning_count;
    const char *warnings[8]; /* sentences that name the parameters and the remedy */
    const char *verdict;     /* a sentence on what went well; may be "" */
    wf_fit_report fit;       /* for a mode, each row's `mean` is the mode */
    double pareto_k;         /* of the posterior over an approximation; else NaN */
    wf_arena memory;
} wf_summary;

bool wf_summarize(const wf_draws *draws, wf_summary *summary, wf_error *err);
void wf_summary_clear(wf_summary *summary);
/* Keeps the rows of these variables or elements, in this order. The warnings are still of all. */
bool wf_summary_restrict(wf_summary *summary, const char *const *names, int count, wf_error *err);

/* The table and then the warnings, as lines that each end in a newline. For free(). */
char *wf_summary_text(const wf_summary *summary, wf_error *err);

/* What a screen has room for; 0 is no limit. */
typedef struct {
    int columns; /* beyond which the lesser figures are left out */
    int rows;    /* beyond which a long variable shows only its ends and its worst elements */
} wf_summary_room;

char *wf_summary_text_within(const wf_summary *summary, wf_summary_room room, wf_error *err);
/* The table alone as CSV, with every figure in full. For free(). */
char *wf_summary_csv(const wf_summary *summary, wf_error *err);
/* Returns a new reference to {"chains": 4, "draws": 1000, "divergences": 0, "warnings": [...],
 * "rows": {"mu": {"mean": 4.4, "sd": 3.3, ...}}}, with "nan" for what is not available. */
json_t *wf_summary_json(const wf_summary *summary, wf_error *err);

#endif
