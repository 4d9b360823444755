/* The blocks that K-FAC gives a model, as the report of src/optim/kfac/report.h. They follow from
 * its graph and its settings, so no store keeps them. */
#ifndef WF_MODELS_BLOCKS_H
#define WF_MODELS_BLOCKS_H

#include "src/run/run.h"

/* A new reference. `forward` is the graph for training. It fails unless the optimizer is K-FAC. */
json_t *wf_model_blocks(const wf_graph *forward, const wf_config *config, wf_error *err);
/* The same of a recipe of training, with the settings as they were last changed. */
json_t *wf_train_blocks(const wf_recipe *recipe, wf_error *err);
/* Tells the watcher of them, if there are any. */
void wf_note_blocks(const wf_watcher *watcher, const wf_graph *forward, const wf_config *config);

#endif
