/* The op table, and what its rows share. */
#include "src/graph/op.h"

#include <pthread.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"

static wf_registry registry = {.what = "op"};

static void add_built_in_ops(void)
{
    static const wf_op *const *const lists[] = {
        wf_leaf_ops,       wf_random_ops,      wf_arithmetic_ops,    wf_function_ops,
        wf_activation_ops, wf_view_ops,        wf_arrange_ops,       wf_gather_ops,
        wf_reduce_ops,     wf_product_ops,     wf_routing_ops,       wf_grouped_ops,
        wf_scan_ops,       wf_convolution_ops, wf_special_ops,       wf_layer_norm_ops,
        wf_attention_ops,  wf_rotary_ops,      wf_cross_entropy_ops, wf_adam_ops,
        wf_cholesky_ops,   wf_solve_ops,       wf_gram_ops,          wf_spectrum_ops,
        wf_recurrence_ops, wf_selection_ops,   wf_cache_ops,         wf_local_attention_ops,
        wf_loss_ops,
    };
    for (int i = 0; i < WF_COUNT(lists); i++)
        for (const wf_op *const *op = lists[i]; *op; op++)
            wf_registry_add_all(&registry, *op, 1, sizeof **op);
}

wf_registry *wf_ops(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in_ops);
    return &registry;
}

bool wf_node_outputs(wf_node *node, int count, wf_error *err)
{
    node->outputs = wf_arena_alloc(&node->graph->arena, count, sizeof *node->outputs, err);
    node->output_count = count;
    return node->outputs != NULL;
}

bool wf_node_output(wf_node *node, wf_dtype dtype, const wf_shape *shape, wf_error *err)
{
    if (!wf_node_outputs(node, 1, err))
        return false;
    node->outputs->dtype = dtype;
    node->outputs->shape = *shape;
    return true;
}

bool wf_node_check_reals(const wf_node *node, int count, wf_error *err)
{
    for (int i = 0; i < count; i++) {
        const wf_dtype dtype = node->inputs[i]->dtype;
        if (!wf_dtype_is_real(dtype))
            return wf_fail(err, "it needs real numbers, but input %d is %s", i + 1,
                           wf_dtype_name(dtype));
        if (dtype != node->inputs[0]->dtype)
            return wf_fail(err, "it got both float32 and float64; convert one of them");
    }
    return true;
}

bool wf_node_check_ids(const wf_node *node, int input, wf_error *err)
{
    if (node->inputs[input]->dtype == WF_INT32)
        return true;
    return wf_fail(err, "it needs int32 ids, but got %s",
                   wf_dtype_name(node->inputs[input]->dtype));
}

bool wf_shape_of_backward(wf_node *node, wf_error *err)
{
    wf_node forward = *node;
    forward.op = node->op->forward;
    forward.input_count--;
    if (!forward.op->shape(&forward, err))
        return false;
    const wf_value *dy = node->inputs[forward.input_count];
    if (dy->dtype != forward.outputs->dtype || !wf_shape_equal(&dy->shape, &forward.outputs->shape))
        return wf_fail(err, "the incoming gradient is %s, but the result was %s",
                       wf_shape_text(&dy->shape).text, wf_shape_text(&forward.outputs->shape).text);
    if (!wf_node_outputs(node, forward.input_count, err))
        return false;
    node->output_count = 0;
    for (int i = 0; i < forward.input_count; i++) {
        const wf_value *x = node->inputs[i];
        if (wf_dtype_is_real(x->dtype))
            node->outputs[node->output_count++] = (wf_value){.dtype = x->dtype, .shape = x->shape};
    }
    return true;
}

bool wf_promote(wf_graph *g, wf_value **values, int count)
{
    bool seen = false;
    wf_dtype widest = wf_graph_real(g);
    for (int i = 0; i < count; i++) {
        if (!values[i])
            return false;
        if (values[i]->dtype == WF_FLOAT64 || (values[i]->dtype == WF_FLOAT32 && !seen)) {
            widest = values[i]->dtype;
            seen = true;
        }
    }
    for (int i = 0; i < count; i++) {
        values[i] = wf_cast(g, values[i], widest);
        if (!values[i])
            return false;
    }
    return true;
}

bool wf_op_decomposes(const wf_op *op)
{
    return op->decompose || (op->forward && op->forward->decompose);
}

static void decompose_backward(wf_graph *g, const wf_op *forward, const wf_attr *attrs,
                               wf_value *const *in, wf_value **out)
{
    wf_value **own = wf_graph_alloc(g, 2 * forward->inputs, sizeof *own);
    if (!own)
        return;
    wf_value **reals = own + forward->inputs;
    int real_count = 0;
    for (int i = 0; i < forward->inputs; i++) {
        own[i] = wf_identity(g, in[i]);
        if (!own[i])
            return;
        if (wf_dtype_is_real(own[i]->dtype))
            reals[real_count++] = own[i];
    }
    wf_value *y = NULL;
    forward->decompose(g, attrs, own, &y);
    wf_gradients(g, &y, &in[forward->inputs], 1, reals, real_count, out);
}

void wf_op_decompose(wf_graph *g, const wf_op *op, const wf_attr *attrs, wf_value *const *in,
                     wf_value **out)
{
    if (op->decompose)
        op->decompose(g, attrs, in, out);
    else
        decompose_backward(g, op->forward, attrs, in, out);
}

wf_value *wf_example_input(wf_graph *g, const wf_shape *shape)
{
    return wf_input(g, wf_format("x%d", wf_graph_node_count(g)).text, wf_graph_real(g), shape);
}

wf_value *wf_example_ids(wf_graph *g, const wf_shape *shape, int64_t limit)
{
    wf_error err;
    wf_tensor *ids = wf_tensor_new(WF_INT32, shape, NULL, &err);
    if (!ids)
        return wf_graph_reject(g, &err);
    wf_random random = wf_random_start((wf_key){0}, wf_random_site("example ids"), 0);
    for (int64_t i = 0; i < wf_tensor_count(ids); i++)
        ((int32_t *)wf_tensor_edit(ids))[i] = (int32_t)wf_random_below(&random, limit);
    wf_value *value = wf_constant(g, ids);
    wf_tensor_unref(ids);
    return value;
}

wf_value *wf_op_example(wf_graph *g, const wf_op *op)
{
    if (op->example)
        return op->example(g);
    if (op->example_of)
        return op->example_of(g, op);
    if (!(op->flags & WF_OP_ELEMENTWISE))
        return wf_graph_fail(g, "the op '%s' has no example", op->name);
    wf_value *inputs[] = {
        wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 19})),
        wf_example_input(g, WF_SHAPE({"col", 19})),
        wf_example_input(g, WF_SHAPE({"row", 3})),
    };
    for (int i = 0; op->flags & WF_OP_POSITIVE && i < WF_COUNT(inputs); i++)
        inputs[i] = wf_abs(g, inputs[i]);
    return wf_map(g, op, inputs);
}
