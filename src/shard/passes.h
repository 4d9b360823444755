/* Rewriting a graph for one layout, after autodiff and before lowering. */
#ifndef WF_SHARD_PASSES_H
#define WF_SHARD_PASSES_H

#include "src/graph/copy.h"
#include "src/shard/mesh.h"

/* A new graph that computes `values`, which are replaced by their copies in it. It is simplified,
 * coarse ops that need a split dimension whole are decomposed, and neighbouring ops are fused. */
wf_graph *wf_run_passes(const wf_graph *g, const wf_sharding *sharding, wf_value **values,
                        int count, wf_error *err);

/* A copy of what `values` need, through `rewrite`. They are replaced by their copies. */
wf_graph *wf_rewrite_values(const wf_graph *g, wf_rewrite *rewrite, void *context,
                            wf_value **values, int count, wf_error *err);
/* Of one dimension of a value. Ragged rows count as split, whatever the layout. */
bool wf_may_be_split(const wf_sharding *sharding, const wf_value *x, int position);

/* For each value of `g`, by id, how many of `values` it is and how many nodes read it to compute
 * them. An array for free(). */
int *wf_count_uses(const wf_graph *g, wf_value *const *values, int count, wf_error *err);
bool wf_node_is_used(const wf_node *node, const int *uses);

#endif
