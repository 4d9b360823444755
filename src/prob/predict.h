/* Predictive draws: from a fit, for its own data or for new data, and from a model's prior.
 *
 * A draw's noise depends on the seed, the fitted draw, the variable's name and the element, so
 * neither the mesh nor taking fewer draws changes it. */
#ifndef WF_PROB_PREDICT_H
#define WF_PROB_PREDICT_H

#include "src/prob/query.h"
#include "src/prob/summary.h"
#include "src/run/recipe.h"

typedef struct {
    uint64_t seed;
    /* For each chain, from evenly spaced draws of the fit. 0 is one for each of those, or 1000 for
     * a prior or a single point; but fewer, with a note, where that would take much memory. */
    int64_t draws;
    /* Without a layout, devices take different draws. */
    wf_query_options where;
    int64_t enough; /* optional: draws of all chains, beyond which the default need not go */
} wf_predict_options;

/* Start from {0}. */
typedef struct {
    bool prior;
    int64_t count; /* of the draws, of all chains */
    /* Float64 [chain, draw, ...], or from a prior [draw, ...]. The first `drawn` are new, and the
     * rest are the fit's own draws, in the order of the new data's labels. */
    wf_bundle values;
    int64_t drawn;
    wf_bundle observed; /* the data of those that have any, in the shape of one draw */
} wf_prediction;

void wf_prediction_clear(wf_prediction *prediction);

/* Clear `prediction` whatever the outcome of these two. */

/* Replicates of the observed variables, from the stored recipe and the draws alone. */
bool wf_replicate(const wf_recipe *recipe, const wf_draws *draws, const wf_predict_options *options,
                  wf_prediction *prediction, wf_error *err);
/* Every variable and derived value of `joint`. Latent variables take the fit's draws by name, and
 * their elements by label; what the fit lacks is drawn from its prior, given the rest of that draw.
 * With NULL `draws`, that is everything. Observed variables are replicated. */
bool wf_predict(const wf_joint *joint, const wf_draws *draws, const wf_predict_options *options,
                wf_prediction *prediction, wf_error *err);

/* The shape of one draw of one of its values. */
wf_shape wf_prediction_shape(const wf_prediction *prediction, const wf_tensor *value);
/* Adds a table of the first elements of each new value, and how well they cover the data, as lines
 * that each end in a newline. */
bool wf_prediction_describe(const wf_prediction *prediction, wf_text *text, wf_error *err);
/* A new reference to {"y[1]": {"mean", "sd", "q5", "q25", "q50", "q75", "q95", "observed"}}, for
 * every element of the new values. */
json_t *wf_prediction_json(const wf_prediction *prediction, wf_error *err);
/* The same with a line for each element. For free(). */
char *wf_prediction_csv(const wf_prediction *prediction, wf_error *err);

#endif
