/* Ops that do the work of two, for the pass that joins them. Each decomposes into those two. */
#ifndef WF_GRAPH_OPS_FUSED_H
#define WF_GRAPH_OPS_FUSED_H

#include "src/graph/op.h"

/* In each pair, the first says whether two nodes of one graph can be joined. The second joins them
 * in `g`, from its values that stand for their inputs, and returns the new node's first output. */

/* A product or product_add, and an elementwise op of it. `in` is the product's inputs, and then
 * the map's other one, if it has any. Gives the map's result, then the product's if it is `kept`.
 */
bool wf_can_map_product(const wf_node *product, const wf_node *map);
wf_value *wf_product_map(wf_graph *g, const wf_node *product, const wf_node *map,
                         wf_value *const *in, bool kept);

/* A product, and the sum of its second factor over the same dimensions: the gradients of a weight
 * and of a bias. Gives the product, then the sum. */
bool wf_can_sum_factor(const wf_node *product, const wf_node *sum);
wf_value *wf_product_sum(wf_graph *g, const wf_node *product, wf_value *const *in);

/* The gradients of a layer norm or RMS norm, with `addend` added to the first. */
bool wf_can_add_to_norm_gradient(const wf_node *backward, const wf_value *addend);
wf_value *wf_norm_gradient_add(wf_graph *g, const wf_node *backward, wf_value *const *in,
                               wf_value *addend);

extern const wf_op wf_op_product_map;
extern const wf_op wf_op_product_sum;

#endif
