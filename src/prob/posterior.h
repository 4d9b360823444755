/* A target on the engine. The mesh is cut into teams, which run different chains; within a team the
 * layout splits the data and the latent variables. */
#ifndef WF_PROB_POSTERIOR_H
#define WF_PROB_POSTERIOR_H

#include "src/engine/engine.h"
#include "src/prob/chain.h"
#include "src/prob/target.h"
#include "src/run/recorder.h"

typedef struct {
    const wf_target *target;
    wf_engine *engine;
    int teams;
    int team_size;
    bool splits_a_latent; /* or else each device of a team has the whole vector */
    wf_executable
        *gradient; /* gives what the method follows, then its gradient by each free value */
    wf_executable *values;
    wf_executable *measure; /* gives the log density of all the data; NULL for Markov chains */
    double work;            /* as in wf_density */
} wf_posterior;

/* Opens the target that a recipe's method follows, on minibatches if it has them. End with
 * wf_target_close, whatever the outcome. */
bool wf_posterior_target(wf_target *target, const wf_recipe *recipe,
                         const wf_infer_options *options, const wf_watcher *watcher, wf_error *err);
/* A wf_arranger's search, which weighs dealing out the chains against splitting the model. */
bool wf_posterior_search(const wf_target *target, const wf_infer_options *options,
                         const wf_search_terms *terms, const wf_watcher *watcher,
                         wf_sharding *sharding, wf_error *err);

/* Mesh axes that split no dimension of the model deal out the chains, whether or not the layout
 * says so with a rule for "chain". End with wf_posterior_close, whatever the outcome. */
bool wf_posterior_open(wf_posterior *posterior, const wf_target *target, wf_ranks *ranks,
                       const wf_sharding *sharding, const wf_infer_options *options,
                       const wf_watcher *watcher, wf_error *err);
void wf_posterior_close(wf_posterior *posterior);

/* One device's share of the work. It lasts from one driver to the next. */
typedef struct wf_share wf_share;

wf_share *wf_share_new(const wf_posterior *posterior, wf_device *device, wf_error *err);
/* Accepts NULL. */
void wf_share_free(wf_share *share);
/* Evaluating it fails once the user has asked to stop. */
const wf_density *wf_share_density(const wf_share *share);
/* Those of its density, to be sent. */
int64_t *wf_share_positions(const wf_share *share);
/* Computes the target's values at the device's elements `u`, to be fetched from posterior->values.
 */
bool wf_share_compute_values(wf_share *share, const double *u, wf_error *err);

#endif
