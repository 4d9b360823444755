/* The mesh and layout of training, where the user leaves them open. */
#ifndef WF_MODELS_ARRANGE_H
#define WF_MODELS_ARRANGE_H

#include "src/run/arrangement.h"
#include "src/run/run.h"

/* A NULL mesh has one device a core, but no more than `batch`, which is all that can have work. A
 * NULL layout splits the batch. The watcher is told of either choice. */
bool wf_arrange_batch(wf_sharding *sharding, const wf_arrangement *asked, int64_t batch,
                      const wf_watcher *watcher, wf_error *err);
/* For a model in training, whose config it borrows. It chooses likewise, but where the model has
 * the settings below they come first: each fills in for what is NULL, if it goes with the other.
 * A text model whose weights outweigh a batch's values has its layers split in place of the batch.
 */
wf_arranger wf_model_arranger(const wf_config *config);
/* Warns if a fork changes those settings, since it keeps its parent's mesh and layout. */
void wf_arrange_advise(const wf_config *before, const wf_config *after, const wf_watcher *watcher);

/* Two rows for the table of a family whose presets are made for a mesh. */
/* clang-format off */
#define WF_ARRANGEMENT_SETTINGS \
    {"default_mesh", WF_SETTING_STRING, "cores", \
     "The mesh of a run that is given none: empty for one device, cores for one a core.", \
     .aliases = WF_WORDS("mesh_shape", "mesh")}, \
    {"default_layout", WF_SETTING_STRING, "batch", \
     "The layout of a run that is given none: batch splits the batch, and auto searches.", \
     .aliases = WF_WORDS("layout")}
/* clang-format on */

#endif
