/* Products of ragged rows, one for each expert on its own stretch of them. Nothing is padded. */
#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/contract.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ragged.h"

static wf_shape after_first(const wf_shape *shape)
{
    return wf_shape_without(shape, WF_NAMES(shape->dims[0].name));
}

/* [rows, a...] and [experts, a..., b...] give [rows, b...]. */
static bool result_shape(const wf_value *rows, const wf_shape *weights, wf_shape *result,
                         wf_error *err)
{
    const wf_ragged ragged = wf_ragged_of(rows);
    if (!ragged.counts)
        return wf_fail(err, "%s are not rows from a dispatch", wf_shape_text(&rows->shape).text);
    const wf_shape features = after_first(&rows->shape);
    wf_shape needed = {1, {ragged.experts}};
    if (!wf_shape_extend(&needed, &features, err))
        return false;
    if (!wf_shape_covers(weights, &needed) || wf_shape_find(weights, ragged.experts.name) != 0)
        return wf_fail(err, "the weights %s must begin with the experts, and have all of %s",
                       wf_shape_text(weights).text, wf_shape_text(&needed).text);
    const wf_shape made = wf_shape_minus(weights, &needed);
    *result = (wf_shape){1, {ragged.rows}};
    return wf_shape_extend(result, &made, err);
}

/* One expert's part of an operand: its rows, or its own weights. */
static wf_shape expert_shape(const wf_view *view, bool ragged, int64_t rows)
{
    wf_shape shape = view->shape;
    shape.dims[0].size = rows;
    return ragged ? shape : after_first(&shape);
}

typedef struct {
    const wf_view *views[3]; /* a, b and c of the product */
    int weights;             /* which of them is not ragged */
    const wf_view *bias;     /* optional */
} operands;

static const wf_op grouped_outer_op;
static const wf_op grouped_affine_op;

static operands operands_of(const wf_call *call)
{
    const wf_op *op = call->node->op;
    return (operands){
        .views = {&call->in[0], &call->in[1], call->out},
        .weights = op == &grouped_outer_op ? 2 : 1,
        .bias = op == &grouped_affine_op ? &call->in[2] : NULL,
    };
}

static int64_t plan_expert(const wf_call *call, const operands *of, int64_t rows,
                           wf_contraction *plan)
{
    wf_shape shapes[3];
    for (int i = 0; i < 3; i++)
        shapes[i] = expert_shape(of->views[i], i != of->weights, rows);
    const wf_shape bias = of->bias ? after_first(&of->bias->shape) : *WF_SCALAR;
    return wf_contraction_plan(plan, call->kernels,
                               (const wf_shape *[]){&shapes[0], &shapes[1], &shapes[2], &bias});
}

/* As if one expert had all the rows, which needs the most scratch and costs the same. */
static int64_t grouped_prepare(wf_call *call)
{
    const operands of = operands_of(call);
    return plan_expert(call, &of, call->in->shape.dims[0].size, call->plan);
}

static double grouped_cost(const wf_call *call)
{
    return wf_contraction_cost(call->plan);
}

/* As if the experts had equal shares of the rows. */
static wf_grain grouped_grain(const wf_call *call)
{
    const operands of = operands_of(call);
    const int64_t experts = wf_max_i64(call->groups.experts, 1);
    wf_contraction plan;
    plan_expert(call, &of, wf_divide_up(call->in->shape.dims[0].size, experts), &plan);
    return wf_contraction_grain(&(wf_call){.plan = &plan});
}

/* The address of a position along an operand's first dimension. */
static void *leading_at(const wf_view *view, int64_t first)
{
    return wf_view_at(view, first * wf_shape_stride(&view->shape, view->shape.dims[0].name));
}

/* Has one expert's product fetch what the next has least likely in the cache: its weights, or for
 * their gradient the rows of the forward pass. */
static void announce_next(const wf_call *call, const operands *of, int64_t expert, int64_t row,
                          wf_gemm *gemm)
{
    const wf_groups *groups = &call->groups;
    while (expert < groups->experts && groups->counts[expert] == 0)
        expert++;
    if (expert == groups->experts)
        return;
    const bool ragged = of->weights != 1;
    const wf_view *cold = of->views[ragged ? 0 : 1];
    const int64_t first = ragged ? row : expert;
    const char *start = leading_at(cold, first);
    const char *end = leading_at(cold, first + (ragged ? groups->counts[expert] : 1));
    gemm->upcoming = start;
    gemm->upcoming_bytes = end - start;
}

static void grouped_kernel(const wf_call *call)
{
    const operands of = operands_of(call);
    int64_t row = 0;
    for (int64_t e = 0; e < call->groups.experts; e++) {
        char *data[3];
        for (int i = 0; i < 3; i++)
            data[i] = leading_at(of.views[i], i == of.weights ? e : row);
        if (call->groups.counts[e] == 0) {
            if (of.weights == 2)
                memset(data[2], 0, (size_t)((char *)leading_at(call->out, e + 1) - data[2]));
            continue;
        }
        wf_contraction plan;
        plan_expert(call, &of, call->groups.counts[e], &plan);
        row += call->groups.counts[e];
        announce_next(call, &of, e + 1, row, &plan.gemm);
        wf_contraction_run(&plan, call, data[0], data[1], data[2],
                           of.bias ? leading_at(of.bias, e) : NULL);
    }
}

#define GROUPED_ROW                                                                         \
    .cost = grouped_cost, .prepare = grouped_prepare, .plan_bytes = sizeof(wf_contraction), \
    .grain = grouped_grain, .kernel = grouped_kernel, .example = wf_experts_example

static bool grouped_outer_shape(wf_node *node, wf_error *err)
{
    const wf_shape *weights = node->attrs[0].shape;
    wf_shape second;
    if (!wf_node_check_reals(node, 2, err) || !result_shape(node->inputs[0], weights, &second, err))
        return false;
    if (!wf_shape_equal(&second, &node->inputs[1]->shape))
        return wf_fail(err, "its second factor should be %s", wf_shape_text(&second).text);
    return wf_node_output(node, node->inputs[0]->dtype, weights, err);
}

static void grouped_outer_grad(const wf_backward *b)
{
    b->dx[0] = wf_grouped_product(b->g, b->x[1], b->dy[0]);
    b->dx[1] = wf_grouped_product(b->g, b->x[0], b->dy[0]);
}

static const wf_op grouped_outer_op = {
    .name = "grouped_outer",
    .help = "For each expert, the sum over its rows of an outer product: the gradient of weights.",
    .inputs = 2,
    .attrs = {{"weights", WF_ATTR_SHAPE}},
    .flags = WF_OP_INTERNAL,
    .linear = 3,
    .shape = grouped_outer_shape,
    .grad = grouped_outer_grad,
    GROUPED_ROW,
};

wf_value *wf_grouped_outer(wf_graph *g, wf_value *a, wf_value *b)
{
    wf_value *factors[] = {a, b};
    if (!wf_promote(g, factors, 2))
        return NULL;
    wf_error err;
    wf_shape shape = {1, {wf_ragged_of(a).experts}};
    for (int i = 0; i < 2; i++) {
        if (!wf_ragged_of(factors[i]).counts)
            return wf_graph_fail(g, "%s are not rows from a dispatch",
                                 wf_shape_text(&factors[i]->shape).text);
        const wf_shape features = after_first(&factors[i]->shape);
        if (!wf_shape_extend(&shape, &features, &err))
            return wf_graph_reject(g, &err);
    }
    return wf_apply(g, &grouped_outer_op, factors, 2, &(wf_attr){.shape = &shape});
}

static bool grouped_product_shape(wf_node *node, wf_error *err)
{
    wf_shape shape;
    return wf_node_check_reals(node, 2, err) &&
           result_shape(node->inputs[0], &node->inputs[1]->shape, &shape, err) &&
           wf_node_output(node, node->inputs[0]->dtype, &shape, err);
}

static void grouped_product_grad(const wf_backward *b)
{
    b->dx[0] = wf_grouped_product(b->g, b->dy[0], b->x[1]);
    b->dx[1] = wf_apply(b->g, &grouped_outer_op, WF_INPUTS(b->x[0], b->dy[0]),
                        &(wf_attr){.shape = &b->x[1]->shape});
}

static const wf_op grouped_product_op = {
    .name = "grouped_product",
    .help = "Each row times the weights of its own expert.",
    .inputs = 2,
    .linear = 3,
    .shape = grouped_product_shape,
    .grad = grouped_product_grad,
    GROUPED_ROW,
};

wf_value *wf_grouped_product(wf_graph *g, wf_value *rows, wf_value *weights)
{
    wf_value *factors[] = {rows, weights};
    wf_promote(g, factors, 2);
    return wf_apply(g, &grouped_product_op, factors, 2, NULL);
}

static wf_value *one_for_each(wf_graph *g, const wf_value *rows)
{
    return rows ? wf_fill(g, rows->dtype, WF_SHAPE(rows->shape.dims[0]), 1) : NULL;
}

static wf_names summed_dims(const wf_value *rows)
{
    const wf_shape features = rows->shape.rank > 0 ? after_first(&rows->shape) : rows->shape;
    return wf_shape_names(&features);
}

static bool grouped_affine_shape(wf_node *node, wf_error *err)
{
    const wf_value *rows = node->inputs[0];
    if (!wf_node_check_reals(node, 3, err) || !grouped_product_shape(node, err))
        return false;
    const wf_shape features = after_first(&rows->shape);
    if (wf_shape_without(&features, node->attrs[0].names).rank > 0)
        return wf_fail(err, "it must name all of %s as summed", wf_shape_text(&features).text);
    const wf_shape bias = wf_shape_minus(&node->inputs[1]->shape, &features);
    return wf_shape_equal(&bias, &node->inputs[2]->shape) ||
           wf_fail(err, "the bias is %s, but must be %s",
                   wf_shape_text(&node->inputs[2]->shape).text, wf_shape_text(&bias).text);
}

static void grouped_affine_grad(const wf_backward *b)
{
    const bool rounded = wf_graph_round(b->g, false); /* It is a product only in form. */
    b->dx[2] = wf_apply(b->g, &grouped_outer_op, WF_INPUTS(one_for_each(b->g, b->y), b->dy[0]),
                        &(wf_attr){.shape = &b->x[2]->shape});
    wf_graph_round(b->g, rounded);
    grouped_product_grad(b);
}

static void grouped_affine_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                     wf_value **out)
{
    (void)attrs;
    wf_value *product = wf_grouped_product(g, in[0], in[1]);
    const bool rounded = wf_graph_round(g, false);
    *out = wf_add(g, product, wf_grouped_product(g, one_for_each(g, product), in[2]));
    wf_graph_round(g, rounded);
}

static const wf_op grouped_affine_op = {
    .name = "grouped_affine",
    .help = "Each row times the weights of its own expert, plus that expert's bias.",
    .inputs = 3,
    .attrs = {{"summed", WF_ATTR_NAMES, WF_DIM_WHOLE}},
    .shape = grouped_affine_shape,
    .grad = grouped_affine_grad,
    .decompose = grouped_affine_decompose,
    GROUPED_ROW,
};

wf_value *wf_grouped_affine(wf_graph *g, wf_value *rows, wf_value *weights, wf_value *bias)
{
    wf_value *in[] = {rows, weights, bias};
    if (!wf_promote(g, in, WF_COUNT(in)))
        return NULL;
    const wf_names summed = summed_dims(in[0]);
    return wf_apply(g, &grouped_affine_op, in, WF_COUNT(in), &(wf_attr){.names = &summed});
}

const wf_op *const wf_grouped_ops[] = {&grouped_product_op, &grouped_affine_op, &grouped_outer_op,
                                       NULL};
