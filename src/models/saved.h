/* The parts of a recipe of training that the trainer reads back. */
#ifndef WF_MODELS_SAVED_H
#define WF_MODELS_SAVED_H

#include "src/models/family.h"

/* A new graph: the forward pass for training, or the one for evaluation. */
wf_graph *wf_saved_graph(const wf_recipe *recipe, bool training, wf_error *err);
/* Opens the recipe's data, and refuses it if it has changed. */
wf_dataset *wf_saved_data(const wf_recipe *recipe, const wf_config *config, wf_error *err);
/* As in wf_run_kind. */
bool wf_saved_revise(wf_recipe *recipe, const wf_config *settings, wf_error *err);
bool wf_saved_move_data(wf_recipe *recipe, const char *path, wf_error *err);

#endif
