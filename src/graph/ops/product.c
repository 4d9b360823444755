/* Products by name. */
#include "src/graph/build.h"
#include "src/graph/ops/contract.h"
#include "src/graph/ops/fused.h"
#include "src/graph/ops/rows.h"

/* The factors are the last two inputs: product_add has its addend first, to be overwritten. */
static bool product_shape(wf_node *node, wf_error *err)
{
    const wf_shape *a = &node->inputs[node->input_count - 2]->shape;
    const wf_shape *b = &node->inputs[node->input_count - 1]->shape;
    wf_shape all = *a;
    wf_shape shape;
    if (!wf_node_check_reals(node, node->input_count, err) || !wf_shape_merge(&all, b, err) ||
        !wf_shape_pick(&all, node->attrs[0].names, &shape, err))
        return false;
    const wf_shape summed = wf_shape_minus(&all, &shape);
    if (!wf_shape_covers(a, &summed) || !wf_shape_covers(b, &summed))
        return wf_fail(err, "it sums over %s, which both factors must have",
                       wf_shape_text(&summed).text);
    if (node->input_count == 3 && !wf_shape_covers(&shape, &node->inputs[0]->shape))
        return wf_fail(err, "the addend does not fit the result %s", wf_shape_text(&shape).text);
    return wf_node_output(node, node->inputs[0]->dtype, &shape, err);
}

static int64_t product_prepare(wf_call *call)
{
    const bool adds = call->node->input_count == 3;
    const wf_view *factors = call->in + adds;
    const wf_shape *const shapes[] = {&factors[0].shape, &factors[1].shape, &call->out->shape,
                                      adds ? &call->in->shape : WF_SCALAR};
    return wf_contraction_plan(call->plan, call->kernels, shapes);
}

static void product_kernel(const wf_call *call)
{
    const bool adds = call->node->input_count == 3;
    const wf_view *factors = call->in + adds;
    wf_contraction_run(call->plan, call, factors[0].data, factors[1].data, call->out->data,
                       adds ? call->in->data : NULL);
}

static double product_cost(const wf_call *call)
{
    return wf_contraction_cost(call->plan);
}

static void product_grad(const wf_backward *b)
{
    const wf_names first = wf_shape_names(&b->x[0]->shape);
    const wf_names second = wf_shape_names(&b->x[1]->shape);
    b->dx[0] = wf_einsum(b->g, b->dy[0], b->x[1], &first);
    b->dx[1] = wf_einsum(b->g, b->x[0], b->dy[0], &second);
}

/* Neither the rows nor the summed dimensions are evenly strided. */
static wf_value *product_example(wf_graph *g)
{
    wf_value *a =
        wf_example_input(g, WF_SHAPE({"i", 3}, {"k", 5}, {"batch", 2}, {"j", 2}, {"l", 2}));
    wf_value *b = wf_example_input(g, WF_SHAPE({"batch", 2}, {"l", 2}, {"n", 7}, {"k", 5}));
    return wf_einsum(g, a, b, WF_NAMES("j", "batch", "i", "n"));
}

#define PRODUCT_ROW                                                                     \
    .attrs = {{"result", WF_ATTR_NAMES}}, .shape = product_shape, .cost = product_cost, \
    .grain = wf_contraction_grain, .prepare = product_prepare,                          \
    .plan_bytes = sizeof(wf_contraction), .kernel = product_kernel

const wf_op wf_op_product = {
    .name = "product",
    .help = "Multiplies by name, and sums over the dimensions that the result leaves out.",
    .inputs = 2,
    .linear = 3,
    .grad = product_grad,
    .example = product_example,
    PRODUCT_ROW,
};

static void product_add_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                  wf_value **out)
{
    *out = wf_add(g, wf_apply(g, &wf_op_product, in + 1, 2, attrs), in[0]);
}

static wf_value *product_add_example(wf_graph *g)
{
    wf_value *bias = wf_example_input(g, WF_SHAPE({"n", 7}));
    wf_value *a = wf_example_input(g, WF_SHAPE({"m", 3}, {"k", 5}));
    wf_value *b = wf_example_input(g, WF_SHAPE({"k", 5}, {"n", 7}));
    return wf_apply(g, &wf_op_product_add, WF_INPUTS(bias, a, b),
                    &(wf_attr){.names = WF_NAMES("m", "n")});
}

const wf_op wf_op_product_add = {
    .name = "product_add",
    .help = "An addend plus a product, in one pass.",
    .inputs = 3,
    .flags = WF_OP_IN_PLACE | WF_OP_INTERNAL | WF_OP_NEVER_PARTIAL,
    .decompose = product_add_decompose,
    .example = product_add_example,
    PRODUCT_ROW,
};

/* Sums over the dimensions that neither the other factor nor the result has. */
static wf_value *sum_own(wf_graph *g, wf_value *x, const wf_value *other, const wf_names *result)
{
    const wf_shape unshared = wf_shape_minus(&x->shape, &other->shape);
    const wf_shape own = wf_shape_without(&unshared, result);
    const wf_names names = wf_shape_names(&own);
    return wf_sum(g, x, &names);
}

wf_value *wf_einsum(wf_graph *g, wf_value *a, wf_value *b, const wf_names *result)
{
    wf_value *factors[] = {a, b};
    if (!wf_promote(g, factors, 2))
        return NULL;
    a = sum_own(g, factors[0], factors[1], result);
    b = sum_own(g, factors[1], factors[0], result);
    return wf_apply(g, &wf_op_product, WF_INPUTS(a, b), &(wf_attr){.names = result});
}

wf_value *wf_dot(wf_graph *g, wf_value *a, wf_value *b, const wf_names *summed)
{
    if (!a || !b)
        return NULL;
    const wf_shape shared = wf_shape_common(&a->shape, &b->shape);
    const wf_names all_shared = wf_shape_names(&shared);
    const wf_shape only_b = wf_shape_minus(&b->shape, &a->shape);
    wf_shape all = a->shape;
    wf_error err;
    summed = summed ? summed : &all_shared;
    if (!wf_shape_require_all(&a->shape, summed, &err) ||
        !wf_shape_require_all(&b->shape, summed, &err) || !wf_shape_extend(&all, &only_b, &err))
        return wf_graph_reject(g, &err);
    const wf_shape kept = wf_shape_without(&all, summed);
    const wf_names result = wf_shape_names(&kept);
    return wf_einsum(g, a, b, &result);
}

const wf_op *const wf_product_ops[] = {&wf_op_product, &wf_op_product_add, &wf_op_product_map,
                                       &wf_op_product_sum, NULL};
