/* A value again, in its own graph, from other operands. */
#ifndef WF_GRAPH_SUBSTITUTE_H
#define WF_GRAPH_SUBSTITUTE_H

#include "src/graph/graph.h"

/* What `x` would be with replacements[i] in place of each of the 1 or more originals[i]. Random
 * draws stay the same. It follows the rules of graph.h. */
wf_value *wf_substitute(wf_graph *g, wf_value *x, wf_value *const *originals,
                        wf_value *const *replacements, int count);

#endif
