/* Computing a value only at the positions that are wanted of it. */
#ifndef WF_GRAPH_NARROW_H
#define WF_GRAPH_NARROW_H

#include "src/graph/graph.h"

/* As wf_gather, but the lookup moves back through the ops that made `x`, for as long as they treat
 * each position alone and nothing else on the way needs them whole. In a transformer that is all
 * of the last layer but its keys and values. Dropout on the way draws other bits than in `x`. */
wf_value *wf_gather_early(wf_graph *g, wf_value *x, wf_value *ids, const char *name);

#endif
