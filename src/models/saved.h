/* The parts of a recipe of training that the trainer reads back. */
#ifndef WF_MODELS_SAVED_H
#define WF_MODELS_SAVED_H

#include "src/models/family.h"
#include "src/run/run.h"

/* For a recipe of any kind: adds a graph, or replaces the one of that name. */
bool wf_saved_put(wf_recipe *recipe, const char *name, const wf_graph *g, wf_error *err);
/* A new graph: the one of that name. */
wf_graph *wf_saved_get(const wf_recipe *recipe, const char *name, wf_error *err);
/* A fork keeps its graphs unless this holds. Then it builds them anew, and is refused unless those
 * have the variables of the ones that they replace. */
bool wf_may_change_graphs(const wf_config *before, const wf_config *after);
bool wf_saved_check_weights(const wf_recipe *recipe, const char *name, const wf_graph *revised,
                            wf_error *err);

/* What a recipe of training calls each of its two graphs. */
const char *wf_saved_graph_name(bool training);
/* A new graph: the forward pass for training, or the one for evaluation. */
wf_graph *wf_saved_graph(const wf_recipe *recipe, bool training, wf_error *err);
/* A new config, in which the data has filled those of its settings that the user has not given. */
wf_config *wf_saved_decide(const wf_config *config, const wf_dataset *data,
                           const wf_watcher *watcher, wf_error *err);
/* Records where the data is, or the data itself if no file has it, and what a run must know of it
 * without it: a vocabulary, the names of classes. The watcher gets the data's warnings. */
bool wf_saved_keep_data(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                        const wf_watcher *watcher, wf_error *err);
/* Opens the recipe's data, and refuses it if it has changed. */
wf_dataset *wf_saved_source(const wf_recipe *recipe, const wf_config *config, wf_error *err);
/* The same, and ready to give examples to the recipe's graphs. */
wf_dataset *wf_saved_data(const wf_recipe *recipe, const wf_config *config,
                          const wf_watcher *watcher, wf_error *err);
/* The same for each rank of a run that is being executed. */
wf_dataset *wf_data_of_run(const wf_run *run, wf_error *err);
/* As in wf_run_kind. */
bool wf_saved_revise(wf_recipe *recipe, const wf_config *settings, wf_error *err);
bool wf_saved_move_data(wf_recipe *recipe, const char *path, wf_error *err);

/* An option: the step after which the optimizer began, as a fork changed what state it keeps. */
#define WF_OPTIMIZER_BEGAN "optimizer_began"

#endif
