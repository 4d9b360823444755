/* Building a graph's values again for many cases at once. */
#ifndef WF_GRAPH_WIDEN_H
#define WF_GRAPH_WIDEN_H

#include "src/graph/copy.h"

/* A copy whose bound values may have further dimensions, the `cases`, for which the original must
 * have no names of its own. All that is made from such a value then begins with them too, and is
 * for each case what the original computes. `cases` must outlive the copy. */
wf_copy wf_widening(const wf_graph *from, wf_graph *to, wf_shape *cases);
/* As wf_copy_bind, for a replacement with some or all of the cases, in any order. */
void wf_widening_bind(wf_copy *copy, const wf_value *original, wf_value *replacement);

#endif
