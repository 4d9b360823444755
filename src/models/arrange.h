/* The mesh and layout of training, where the user leaves them open. */
#ifndef WF_MODELS_ARRANGE_H
#define WF_MODELS_ARRANGE_H

#include "src/run/run.h"
#include "src/shard/mesh.h"

/* A NULL mesh has one device a core, but no more than `batch`, which is all that can have work. A
 * NULL layout splits the batch. The watcher is told of either choice. */
bool wf_arrange_batch(wf_sharding *sharding, const char *mesh, const char *layout, int64_t batch,
                      const wf_watcher *watcher, wf_error *err);

#endif
