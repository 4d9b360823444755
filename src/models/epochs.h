/* The length of a run of training: the settings epochs and train_steps, and the step to reach. */
#ifndef WF_MODELS_EPOCHS_H
#define WF_MODELS_EPOCHS_H

#include "src/run/run.h"

/* When the setting `epochs` has an effect. */
extern const wf_condition wf_with_epochs;

/* Sets the steps of a recipe that has its graphs and its data, and whose settings are `config`.
 * `steps` is what the user asked for, or 0. Where epochs decide, it counts the data's batches, and
 * writes train_steps and the intervals that the user has not given into the recipe's settings. */
bool wf_epochs_settle(wf_recipe *recipe, const wf_config *config, int64_t steps,
                      const wf_watcher *watcher, wf_error *err);

#endif
