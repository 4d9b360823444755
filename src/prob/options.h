/* What the user chooses for a run of inference. */
#ifndef WF_PROB_OPTIONS_H
#define WF_PROB_OPTIONS_H

#include "src/prob/metric.h"
#include "src/run/arrangement.h"
#include "src/run/recipe.h"

typedef struct wf_method wf_method;

extern const wf_method wf_nuts_method;
extern const wf_method wf_map_method;
extern const wf_method wf_advi_method;

/* Strings and the bundle are borrowed, and may be NULL. */
typedef struct {
    const wf_method *method;
    int64_t chains;
    int64_t warmup; /* the steps before the draws: of tuning for NUTS, and else of optimising */
    int64_t draws;  /* of each chain */
    uint64_t seed;
    const char *name;
    wf_arrangement where;  /* only for making a recipe */
    double init_radius;    /* unconstrained values start within this of 0 */
    const wf_bundle *init; /* but for these variables, which start at these values */

    int64_t max_depth;
    double target_accept;
    wf_metric_kind metric;

    double learning_rate;
    int64_t batch_size;    /* 0 for all the data */
    const char *batch_dim; /* NULL for the longest dimension of the data */
} wf_infer_options;

/* Those of NUTS. */
extern const wf_infer_options wf_infer_defaults;

/* Takes "nuts", "map" or "advi", and gives `chains` and `warmup` that method's defaults. */
bool wf_infer_choose_method(wf_infer_options *options, const char *name, wf_error *err);
bool wf_infer_choose_metric(wf_infer_options *options, const char *name, wf_error *err);
/* Fails for an option that only other methods have. */
bool wf_infer_check_applies(const wf_method *method, const char *option, wf_error *err);
bool wf_infer_check_options(const wf_infer_options *options, wf_error *err);

/* Returns a new reference to a recipe's config. */
json_t *wf_infer_save_options(const wf_infer_options *options, wf_error *err);
/* The options that a recipe holds, checked; its strings are borrowed. */
bool wf_infer_read_options(const wf_recipe *recipe, wf_infer_options *options, wf_error *err);

#endif
