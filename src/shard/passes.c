#include "src/shard/passes.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/shard/fuse.h"
#include "src/shard/placement.h"
#include "src/shard/simplify.h"

bool wf_node_is_used(const wf_node *node, const int *uses)
{
    for (int i = 0; i < node->output_count; i++)
        if (uses[node->outputs[i].id] > 0)
            return true;
    return false;
}

int *wf_count_uses(const wf_graph *g, wf_value *const *values, int count, wf_error *err)
{
    int *uses = wf_alloc_array(wf_graph_value_count(g), sizeof *uses, err);
    for (int i = 0; uses && i < count; i++)
        uses[values[i]->id]++;
    for (int id = wf_graph_node_count(g) - 1; uses && id >= 0; id--) {
        const wf_node *node = wf_graph_node(g, id);
        if (!wf_node_is_used(node, uses))
            continue;
        for (int i = 0; i < node->input_count; i++)
            uses[node->inputs[i]->id] += wf_node_reads(node, i);
        const wf_value *counts = wf_ragged_of_node(node).counts;
        if (counts)
            uses[counts->id]++;
    }
    return uses;
}

typedef struct {
    const wf_sharding *sharding;
    const int *uses; /* in the original */
    bool simplified;
} pass;

bool wf_may_be_split(const wf_sharding *sharding, const wf_value *x, int position)
{
    return wf_splitting_axis(sharding, x->shape.dims[position].name) >= 0 ||
           (position == 0 && wf_ragged_of(x).counts);
}

static bool needs_a_split_dim_whole(const pass *p, const wf_node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        for (int j = 0; j < x->shape.rank; j++)
            if (wf_may_be_split(p->sharding, x, j) &&
                wf_node_needs_whole(node, x->shape.dims[j].name))
                return true;
    }
    return false;
}

static void decompose(wf_graph *g, const wf_node *node, wf_value *const *inputs, wf_value **outputs)
{
    wf_op_decompose(g, node->op, node->attrs, inputs, outputs);
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = wf_broadcast(g, outputs[i], &node->outputs[i].shape);
}

/* Whether one device computes each element of a product, so that it can add something to it. */
static bool is_complete_product(const pass *p, const wf_value *x)
{
    if (x->node->op != &wf_op_product || x->shape.rank == 0) /* Replicas may share out a norm. */
        return false;
    const wf_value *factor = x->node->inputs[0];
    if (x->dtype == WF_FLOAT64 &&
        wf_shape_count(&x->shape) <= wf_shape_count(&factor->shape) / WF_LONG)
        return false; /* A chain may compute it, as a term for each tile. */
    for (int i = 0; i < factor->shape.rank; i++)
        if (wf_shape_find(&x->shape, factor->shape.dims[i].name) < 0 &&
            wf_may_be_split(p->sharding, factor, i))
            return false;
    return true;
}

static bool fuse_sum(wf_copy *copy, const wf_node *sum, wf_value *const *inputs, wf_value **outputs)
{
    const pass *p = copy->context;
    for (int i = 1; i >= 0; i--) {
        const wf_node *product = inputs[i]->node;
        if (p->uses[sum->inputs[i]->id] != 1 || !is_complete_product(p, inputs[i]) ||
            !wf_shape_equal(&inputs[i]->shape, &sum->outputs->shape))
            continue;
        wf_graph_round(copy->to, product->rounded);
        *outputs = wf_apply(copy->to, &wf_op_product_add,
                            WF_INPUTS(inputs[1 - i], product->inputs[0], product->inputs[1]),
                            product->attrs);
        return true;
    }
    return false;
}

/* Only in long float64 values, where a pass is worth saving. */
static bool fuse_multiply(wf_copy *copy, const wf_node *sum, wf_value *const *inputs,
                          wf_value **outputs)
{
    const pass *p = copy->context;
    const wf_value *y = sum->outputs;
    if (!p->simplified || y->dtype != WF_FLOAT64 || wf_shape_count(&y->shape) < WF_LONG)
        return false;
    for (int i = 1; i >= 0; i--) {
        const wf_node *product = inputs[i]->node;
        if (p->uses[sum->inputs[i]->id] != 1 || !wf_same(product->op->name, "mul") ||
            !wf_shape_equal(&inputs[i]->shape, &y->shape))
            continue;
        *outputs = wf_map(copy->to, &wf_op_mul_add,
                          (wf_value *[]){product->inputs[0], product->inputs[1], inputs[1 - i]});
        return true;
    }
    return false;
}

static bool fit_node(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                     wf_value **outputs)
{
    if (node->op == &wf_op_add)
        return fuse_sum(copy, node, inputs, outputs) || fuse_multiply(copy, node, inputs, outputs);
    if (!wf_op_decomposes(node->op) ||
        (node->op->kernel && !needs_a_split_dim_whole(copy->context, node)))
        return false;
    decompose(copy->to, node, inputs, outputs);
    return true;
}

wf_graph *wf_rewrite_values(const wf_graph *g, wf_rewrite *rewrite, void *context,
                            wf_value **values, int count, wf_error *err)
{
    wf_graph *result = wf_graph_new(wf_graph_real(g), err);
    if (!result)
        return NULL;
    wf_copy copy = {.from = g, .to = result, .rewrite = rewrite, .context = context};
    wf_copy_values(&copy, values, count, values);
    wf_copy_finish(&copy);
    if (wf_graph_check(result, err))
        return result;
    wf_graph_free(result);
    return NULL;
}

static wf_graph *fit_to_layout(const wf_graph *g, pass p, wf_value **values, int count,
                               wf_error *err)
{
    int *uses = wf_count_uses(g, values, count, err);
    p.uses = uses;
    wf_graph *fitted = uses ? wf_rewrite_values(g, fit_node, &p, values, count, err) : NULL;
    free(uses);
    if (!fitted || !wf_can_fuse(fitted))
        return fitted;
    wf_graph *fused = wf_fuse(fitted, p.sharding, values, count, err);
    wf_graph_free(fitted);
    return fused;
}

wf_graph *wf_run_passes(const wf_graph *g, const wf_sharding *sharding, wf_value **values,
                        int count, wf_error *err)
{
    const pass p = {.sharding = sharding, .simplified = wf_can_simplify(g)};
    if (!p.simplified)
        return fit_to_layout(g, p, values, count, err);
    wf_graph *simple = wf_simplify(g, values, count, err);
    wf_graph *result = simple ? fit_to_layout(simple, p, values, count, err) : NULL;
    wf_graph_free(simple);
    return result;
}
