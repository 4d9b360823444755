/* Lifetimes, for structures that refer to a graph's values. */
#ifndef WF_GRAPH_KEEP_H
#define WF_GRAPH_KEEP_H

#include "src/graph/graph.h"

/* Another reference, to be dropped with wf_graph_free. */
wf_graph *wf_graph_ref(wf_graph *g);
/* Memory that lives as long as the graph. NULL, with the graph's error set, if there is none. */
void *wf_graph_alloc(wf_graph *g, int64_t count, size_t size);

#endif
