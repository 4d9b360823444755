/* Joining pairs of float32 ops, so that the second finds its operand in the cache. */
#ifndef WF_SHARD_FUSE_H
#define WF_SHARD_FUSE_H

#include "src/graph/graph.h"
#include "src/shard/mesh.h"

/* Whether the graph has an op that could be one of a pair. */
bool wf_can_fuse(const wf_graph *g);
/* A new graph that computes `values`, which are replaced by their copies in it. The layout needs
 * the same collectives for it as for `g`. */
wf_graph *wf_fuse(const wf_graph *g, const wf_sharding *sharding, wf_value **values, int count,
                  wf_error *err);

#endif
