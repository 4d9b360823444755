/* Rewriting a graph for one layout, after autodiff and before lowering. */
#ifndef WF_SHARD_PASSES_H
#define WF_SHARD_PASSES_H

#include "src/graph/graph.h"
#include "src/shard/mesh.h"

/* A new graph that computes `values`, which are replaced by their copies in it. It is simplified,
 * coarse ops that need a split dimension whole are decomposed, and sums with a product are fused.
 */
wf_graph *wf_run_passes(const wf_graph *g, const wf_sharding *sharding, wf_value **values,
                        int count, wf_error *err);

/* For each value of `g`, by id, how many of `values` it is and how many nodes read it to compute
 * them. An array for free(). */
int *wf_count_uses(const wf_graph *g, wf_value *const *values, int count, wf_error *err);
bool wf_node_is_used(const wf_node *node, const int *uses);

#endif
