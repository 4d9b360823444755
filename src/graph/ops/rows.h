/* The rows of the built-in ops: each file of this folder has one list, which ends with NULL. */
#ifndef WF_GRAPH_OPS_ROWS_H
#define WF_GRAPH_OPS_ROWS_H

#include "src/graph/losses.h"
#include "src/graph/op.h"

extern const wf_op *const wf_leaf_ops[];
extern const wf_op *const wf_random_ops[];
extern const wf_op *const wf_arithmetic_ops[];
extern const wf_op *const wf_function_ops[];
extern const wf_op *const wf_activation_ops[];
extern const wf_op *const wf_special_ops[];
extern const wf_op *const wf_view_ops[];
extern const wf_op *const wf_arrange_ops[];
extern const wf_op *const wf_gather_ops[];
extern const wf_op *const wf_selection_ops[];
extern const wf_op *const wf_reduce_ops[];
extern const wf_op *const wf_product_ops[];
extern const wf_op *const wf_cholesky_ops[];
extern const wf_op *const wf_solve_ops[];
extern const wf_op *const wf_gram_ops[];
extern const wf_op *const wf_spectrum_ops[];
extern const wf_op *const wf_convolution_ops[];
extern const wf_op *const wf_routing_ops[];
extern const wf_op *const wf_grouped_ops[];
extern const wf_op *const wf_scan_ops[];
extern const wf_op *const wf_recurrence_ops[];
extern const wf_op *const wf_layer_norm_ops[];
extern const wf_op *const wf_attention_ops[];
extern const wf_op *const wf_local_attention_ops[];
extern const wf_op *const wf_cache_ops[];
extern const wf_op *const wf_rotary_ops[];
extern const wf_op *const wf_cross_entropy_ops[];
extern const wf_op *const wf_loss_ops[];
extern const wf_op *const wf_adam_ops[];

/* Rows that passes and lowering recognise. */
extern const wf_op wf_op_input;
extern const wf_op wf_op_variable;
extern const wf_op wf_op_constant;
extern const wf_op wf_op_add;
extern const wf_op wf_op_mul_add;
extern const wf_op wf_op_product;
extern const wf_op wf_op_product_add;
extern const wf_op wf_op_route;
extern const wf_op wf_op_scan;

/* A value equal to `x` that nothing else uses yet, so that a derivative by it is a partial one. */
wf_value *wf_identity(wf_graph *g, wf_value *x);

/* wf_loss_read, for that op. */
bool wf_cross_entropy_read(const wf_node *node, wf_loss *loss);

/* The example of every op of an expert layer. */
wf_value *wf_experts_example(wf_graph *g);

#endif
