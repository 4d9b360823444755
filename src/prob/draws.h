/* The inside of wf_draws, for the files of this folder. */
#ifndef WF_PROB_DRAWS_H
#define WF_PROB_DRAWS_H

#include "src/prob/summary.h"

/* What a sampler reports of one transition. */
enum {
    WF_LOG_PROB,
    WF_ACCEPT,
    WF_STEP_SIZE,
    WF_DEPTH,
    WF_LEAPFROGS,
    WF_DIVERGENT,
    WF_ENERGY,
    WF_SAMPLER_FIGURES
};

typedef struct {
    const char *name;
    const char *column; /* Stan's name, which other programs know */
} wf_sampler_figure;

extern const wf_sampler_figure wf_sampler_figures[WF_SAMPLER_FIGURES];

/* [chain, draw] */
const double *wf_draws_figure(const wf_draws *draws, int figure);

/* One scalar of every draw: that of chain c and draw t is data[(c * draws + t) * stride]. */
typedef struct {
    wf_phrase name;
    const double *data;
    int64_t stride;
} wf_column;

typedef WF_LIST(wf_column) wf_columns;

/* Free the list's items whatever the outcome. */
bool wf_draws_columns(const wf_draws *draws, bool with_sampler, wf_columns *columns, wf_error *err);

#endif
