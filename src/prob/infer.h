/* Sampling a joint's posterior, as a kind of run. A step is one transition of every chain, so a run
 * has warmup + draws steps, and resuming it with more steps adds draws. Each step logs the means
 * over chains of log_prob, accept, step_size and leapfrogs, and the divergences since warm-up. */
#ifndef WF_PROB_INFER_H
#define WF_PROB_INFER_H

#include "src/prob/joint.h"
#include "src/prob/summary.h"
#include "src/run/run.h"

/* The row "infer" for wf_run_kinds. */
extern const wf_run_kind wf_infer_kind;

typedef struct {
    int64_t chains;
    int64_t warmup;
    int64_t draws; /* of each chain */
    int64_t max_depth;
    double target_accept;
    uint64_t seed;
    const char *name; /* these three may be NULL */
    const char *mesh;
    const char *layout;
} wf_infer_options;

extern const wf_infer_options wf_infer_defaults;

/* Fills an empty recipe with all that the run needs, its data included. Clear the recipe whatever
 * the outcome. The watcher, which may be NULL, hears of a mesh that was chosen for the user. */
bool wf_infer_recipe(const wf_joint *joint, const wf_infer_options *options,
                     const wf_watcher *watcher, wf_recipe *recipe, wf_error *err);
/* Gives the recipe this mesh and layout. With no mesh, it chooses a device for each core: they take
 * a chain each, unless the layout splits the model over them. */
bool wf_infer_arrange(wf_recipe *recipe, const char *mesh, const char *layout,
                      const wf_watcher *watcher, wf_error *err);

/* Reads the draws from a checkpoint of such a run. Clear `draws` whatever the outcome. */
bool wf_infer_draws(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_draws *draws,
                    wf_error *err);
/* Their summary. Clear `summary` whatever the outcome. */
bool wf_infer_summary(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_summary *summary,
                      wf_error *err);

/* The options that a recipe holds, checked; its strings are borrowed. */
bool wf_infer_read_options(const wf_recipe *recipe, wf_infer_options *options, wf_error *err);

#endif
