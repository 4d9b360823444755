/* Leaving in a scan's body only what must wait for the turn before. */
#ifndef WF_SHARD_HOIST_H
#define WF_SHARD_HOIST_H

#include "src/graph/graph.h"
#include "src/shard/mesh.h"

/* A new graph that computes `values`, which are replaced by their copies in it, with each scan
 * taken apart:
 *   - what is the same in every turn is computed once, before the loop;
 *   - what does not depend on a carry is computed before it, for all turns at once;
 *   - what no carry depends on is computed after it, likewise, and so are running totals;
 *   - a carry that only turns into a * carry + b becomes one kernel.
 * If nothing is left, there is no loop. Totals and affine carries round differently. This comes
 * after autodiff, whose `where` shields only the ops of its own graph. */
wf_graph *wf_hoist_scans(const wf_graph *g, const wf_sharding *sharding, wf_value **values,
                         int count, wf_error *err);
bool wf_graph_has_scan(const wf_graph *g);

#endif
