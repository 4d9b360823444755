/* Inferring a joint's posterior, as a kind of run. A step is one of every chain. The first steps
 * tune NUTS or optimise an approximation, and each later one is a draw, so resuming a run with more
 * steps adds draws. Each method has its own metrics, and NUTS also logs the divergences since
 * warm-up. */
#ifndef WF_PROB_INFER_H
#define WF_PROB_INFER_H

#include "src/prob/joint.h"
#include "src/prob/options.h"
#include "src/prob/summary.h"
#include "src/run/run.h"

/* The row "infer" for wf_run_kinds. */
extern const wf_run_kind wf_infer_kind;

/* Fills an empty recipe with all that the run needs, its data included. Clear the recipe whatever
 * the outcome. The watcher, which may be NULL, hears of a mesh that was chosen for the user. */
bool wf_infer_recipe(const wf_joint *joint, const wf_infer_options *options,
                     const wf_watcher *watcher, wf_recipe *recipe, wf_error *err);
/* Arranges the recipe as wf_arrange_recipe does. With no mesh, it chooses a device for each core:
 * they take a chain each, unless the layout splits the model over them. */
bool wf_infer_arrange(wf_recipe *recipe, const wf_arrangement *asked, const wf_watcher *watcher,
                      wf_error *err);

/* Reads the draws from a checkpoint of such a run. Clear `draws` whatever the outcome. */
bool wf_infer_draws(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_draws *draws,
                    wf_error *err);
/* Their summary. Clear `summary` whatever the outcome. */
bool wf_infer_summary(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_summary *summary,
                      wf_error *err);

/* Adds the latent variables at the mode, for a run of the method "map". */
bool wf_infer_mode(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *mode,
                   wf_error *err);
/* The step at which such a run has that many more draws than at `step`. */
bool wf_infer_extended_steps(const wf_recipe *recipe, int64_t step, int64_t draws, int64_t *steps,
                             wf_error *err);

#endif
