/* Algebra on a graph's float64 values, which takes passes over long dimensions out of it. */
#ifndef WF_SHARD_SIMPLIFY_H
#define WF_SHARD_SIMPLIFY_H

#include "src/graph/graph.h"

/* From this many elements, a pass over a value costs more than several ops on scalars. */
enum { WF_LONG = 128 };

/* Whether it has float64 values that differ from call to call. If not, there is nothing to gain. */
bool wf_can_simplify(const wf_graph *g);

/* A new graph that computes `values`, which are replaced by their copies in it.
 *
 * Broadcasts are put off, and x * 1 and -(-x) dropped, which changes no bit. In long values that
 * differ from call to call, small factors are also collected and taken out of sums, products and
 * scatters, and small terms out of sums. That changes the rounding. Two scales of unknown size are
 * never multiplied, so (x / s)^2 keeps its range. Nothing moves across a `where`. */
wf_graph *wf_simplify(const wf_graph *g, wf_value **values, int count, wf_error *err);

#endif
