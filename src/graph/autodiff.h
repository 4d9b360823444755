/* Differentiation. It adds nodes to the unsharded graph, so derivatives shard like anything else
 * and can be differentiated again. Both functions may be called many times on one graph. */
#ifndef WF_GRAPH_AUTODIFF_H
#define WF_GRAPH_AUTODIFF_H

#include "src/graph/graph.h"

/* Reverse mode: gradients[j] = sum over i of seeds[i] . d outputs[i] / d targets[j], in the shape
 * and type of targets[j]; zeros where nothing depends on it. NULL `seeds` mean ones. On failure the
 * gradients are NULL and `g` has the error. */
void wf_gradients(wf_graph *g, wf_value *const *outputs, wf_value *const *seeds, int output_count,
                  wf_value *const *targets, int target_count, wf_value **gradients);

/* Forward mode: tangents[i] = sum over j of d outputs[i] / d targets[j] . directions[j]. */
void wf_tangents(wf_graph *g, wf_value *const *outputs, int output_count, wf_value *const *targets,
                 wf_value *const *directions, int target_count, wf_value **tangents);

#endif
