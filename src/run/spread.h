/* Which ranks a run uses, and what the user should know of that. */
#ifndef WF_RUN_SPREAD_H
#define WF_RUN_SPREAD_H

#include "src/engine/ranks.h"
#include "src/run/recorder.h"
#include "src/shard/mesh.h"

/* The cores that each rank can be counted on for. They get equal stripes of a mesh, so that is as
 * many as the poorest has. */
int wf_cores_of_each_rank(const wf_ranks *ranks);

/* How many ranks the devices need. Tells the watcher how they lie on those, of any ranks that are
 * left idle, and of one that is pinned to too few cores. */
int wf_spread_devices(const wf_ranks *ranks, const wf_sharding *sharding,
                      const wf_watcher *watcher);

#endif
