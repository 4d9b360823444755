/* How well a fit predicts each observation from all the others, by Pareto-smoothed importance
 * sampling, and how fits compare by that measure. */
#ifndef WF_PROB_LOO_H
#define WF_PROB_LOO_H

#include "src/prob/query.h"
#include "src/prob/summary.h"
#include "src/run/recipe.h"

/* {0} is the usual. */
typedef struct {
    /* Observed variables and factors. With none, all that is observed, or else the only factor. */
    const char *const *variables;
    int variable_count;
    wf_query_options where; /* with no mesh, many observations are split over the cores */
    int64_t memory;         /* bytes for the tails, or 0. What does not fit takes a further pass. */
} wf_loo_options;

/* Start from {0}. */
typedef struct {
    int64_t draws; /* of all chains */
    int64_t points;
    double efficiency; /* of the draws: the parameters' mean effective sample size over `draws` */
    double elpd;       /* the sum of the points' log predictive densities */
    double se;
    double p; /* the effective number of parameters */
    double k_limit;
    int64_t unreliable; /* points whose k is above it */
    /* Each point's figures, by variable in the order of their names. */
    wf_bundle elpd_by_point;
    wf_bundle p_by_point;
    wf_bundle k_by_point;
    bool approximate;     /* the draws are of an approximation to the posterior */
    uint64_t digest;      /* of the observed values; 0 if a factor hides them */
    const char *left_out; /* a factor that was not counted, unless the user chose; or NULL */
} wf_loo;

/* Needs only the stored recipe and the draws. Clear `loo` whatever the outcome. */
bool wf_loo_compute(const wf_recipe *recipe, const wf_draws *draws, const wf_loo_options *options,
                    wf_loo *loo, wf_error *err);
void wf_loo_clear(wf_loo *loo);
/* Copies one of the bundles above into an array of all the points. */
void wf_loo_flatten(const wf_bundle *by_point, double *values);
/* The standard error of the sum of independent values. */
double wf_standard_error_of_sum(const double *values, int64_t count);

/* Adds its figures and warnings, as lines that each end in a newline. */
void wf_loo_describe(const wf_loo *loo, wf_text *text);
/* A new reference to {"elpd", "se", "p_loo", "points", "draws", "r_eff", "k_limit", "unreliable"}.
 * NULL without memory. */
json_t *wf_loo_json(const wf_loo *loo);

/* One fit among several. Fill the first three members. */
typedef struct {
    int64_t run;
    wf_phrase name;
    wf_loo loo;
    double difference; /* of its elpd from the best */
    double difference_se;
    double weight; /* in the mixture of the fits that predicts best (stacking) */
} wf_rival;

/* Sorts them, best first, and fills in the rest. Fits to different observations are refused. */
bool wf_loo_compare(wf_rival *rivals, int count, wf_error *err);
void wf_rivals_describe(const wf_rival *rivals, int count, wf_text *text);
/* A new reference to a list of wf_loo_json, each with "run", "difference", "difference_se" and
 * "weight". NULL without memory. */
json_t *wf_rivals_json(const wf_rival *rivals, int count);

#endif
