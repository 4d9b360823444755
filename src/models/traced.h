/* The family of networks that users write. Its forward pass is a pair of graphs that were traced
 * (network.h), and that the config carries, as the recipe then does:
 *
 *     config = wf_traced_config(data->kind->content, err);
 *     suited = wf_traced_suit(config, data, &form, &setup, watcher, err);
 *     ... trace for `setup` ...
 *     wf_traced_adopt(suited, &graphs, &setup, layers, err);
 *     wf_train_recipe(&recipe, suited, data, &options, watcher, err);
 */
#ifndef WF_MODELS_TRACED_H
#define WF_MODELS_TRACED_H

#include "src/models/family.h"
#include "src/models/network.h"

/* There is one for each content. They make no model by themselves, so wf_presets has none. NULL for
 * any other name. */
const wf_preset *wf_traced_preset(const char *name);
/* NULL after the last. */
const wf_preset *wf_traced_preset_at(int index);
/* A new config for a network that learns from this content. */
wf_config *wf_traced_config(const char *content, wf_error *err);

/* A new config, in which the data has filled the settings that it decides. Sets `form` to all that
 * the data can then give, and `setup` to what the network is to be traced for. */
wf_config *wf_traced_suit(const wf_config *config, const wf_dataset *data, wf_form *form,
                          wf_network_setup *setup, const wf_watcher *watcher, wf_error *err);
/* Makes the graphs those that the config builds, at any batch size. `layers` describes them. */
bool wf_traced_adopt(wf_config *config, const wf_network_graphs *graphs,
                     const wf_network_setup *setup, const char *layers, wf_error *err);

/* As in wf_run_kind, for a config of any family. */
void wf_traced_advise(const wf_config *before, const wf_config *after, const wf_watcher *watcher);

/* These two pass the network from a config to a recipe, and back. Any other is left alone. */
bool wf_traced_keep(wf_recipe *recipe, const wf_config *config, wf_error *err);
bool wf_traced_recall(wf_config *config, const wf_recipe *recipe, wf_error *err);

/* Whether the recipe is that of such a network. */
bool wf_recipe_is_traced(const wf_recipe *recipe);
/* Borrowed: its description, or NULL. */
const char *wf_traced_layers(const wf_recipe *recipe);
/* What to trace a new function for, so that it computes as the run did. */
bool wf_traced_setup(const wf_recipe *recipe, const wf_form *form, int64_t batch_size,
                     wf_network_setup *setup, wf_error *err);
/* Gives the form's fields the levels that the run's data had for them. */
bool wf_traced_levels(const wf_recipe *recipe, wf_form *form, wf_error *err);

#endif
