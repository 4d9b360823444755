/* The saved form of a graph: its exports and all that they depend on, as JSON. Nodes are stored by
 * op name, version and named attributes. */
#ifndef WF_GRAPH_SAVE_H
#define WF_GRAPH_SAVE_H

#include <jansson.h>

#include "src/graph/graph.h"

/* Returns a new reference. Constants are added to `tensors`, under names made from their content,
 * so several graphs can share one bundle. */
json_t *wf_graph_save(const wf_graph *g, wf_bundle *tensors, wf_error *err);
/* Trusts nothing: every node passes its op's shape rule again. */
wf_graph *wf_graph_load(const json_t *saved, const wf_bundle *tensors, wf_error *err);

/* A shape as [["row", 3], ["sex", 2, ["f", "m"]]]. Saving returns a new reference, or NULL without
 * memory. */
json_t *wf_shape_save(const wf_shape *shape);
bool wf_shape_load(const json_t *saved, wf_shape *shape, wf_error *err);

#endif
