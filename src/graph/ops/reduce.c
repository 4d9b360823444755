/* Sums, maxima and running sums along dimensions. */
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"

typedef struct {
    int64_t run;       /* neighbours in the input */
    int64_t stride[2]; /* of the output and the input, along a run */
    wf_loop runs;
    int64_t joined; /* short runs that are taken at once, if all go to the same outputs; or 0 */
} reduce_plan;

static bool reduce_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const wf_shape shape = wf_shape_without(&x->shape, node->attrs[0].names);
    return wf_node_check_reals(node, 1, err) &&
           wf_shape_require_all(&x->shape, node->attrs[0].names, err) &&
           wf_node_output(node, x->dtype, &shape, err);
}

static int64_t reduce_prepare(wf_call *call)
{
    reduce_plan *plan = call->plan;
    const wf_shape *in = &call->in->shape;
    plan->runs = wf_loop_over(in, (const wf_shape *[]){&call->out->shape, in}, 2);
    plan->run = wf_loop_take_inner(&plan->runs, plan->stride);
    const bool piles_up = plan->stride[0] == 1 && plan->runs.stride[0][0] == 0;
    plan->joined = piles_up ? wf_runs_to_join(&plan->runs, plan->run) : 0;
    return 0;
}

static const int64_t neighbours[] = {1, 1};

/* Reduces the input to `joined` rows, and those to one. */
static void reduce_joined(const wf_call *call, wf_map_kernel *join)
{
    const reduce_plan *plan = call->plan;
    const int64_t count = plan->runs.count * plan->run;
    const int64_t width = plan->joined * plan->run;
    const int64_t size = wf_dtype_size(call->out->dtype);
    _Alignas(WF_ALIGNMENT) double rows[WF_JOINED_ELEMENTS];
    memcpy(rows, call->in->data, (size_t)(width * size));
    for (int64_t first = width; first < count; first += width)
        join(wf_min_i64(width, count - first), rows,
             (const void *[]){rows, wf_view_at(call->in, first)}, neighbours);
    for (int64_t left = plan->joined; left > 1; left -= left / 2) {
        const char *last = (const char *)rows + (left - left / 2) * plan->run * size;
        join(left / 2 * plan->run, rows, (const void *[]){rows, last}, neighbours);
    }
    memcpy(call->out->data, rows, (size_t)(plan->run * size));
}

/* A run either folds to one output, or joins as many outputs as it is long. */
static void reduce(const wf_call *call, double neutral, double (*fold)(int64_t, const void *),
                   wf_map_kernel *join)
{
    const reduce_plan *plan = call->plan;
    const wf_dtype dtype = call->out->dtype;
    const bool folds = plan->stride[0] == 0;
    if (folds && plan->run > 0 && plan->runs.count == 1) {
        wf_element_set(dtype, call->out->data, 0, fold(plan->run, call->in->data));
        return;
    }
    if (plan->joined) {
        reduce_joined(call, join);
        return;
    }
    wf_view_fill(call->out, neutral);
    for (wf_cursor at = {0}; plan->run > 0 && at.index < plan->runs.count;
         wf_loop_next(&plan->runs, &at)) {
        void *out = wf_view_at(call->out, at.offset[0]);
        const void *in = wf_view_at(call->in, at.offset[1]);
        union {
            float float32;
            double float64;
        } folded;
        if (folds)
            wf_element_set(dtype, &folded, 0, fold(plan->run, in));
        join(folds ? 1 : plan->run, out, (const void *[]){out, folds ? &folded : in}, neighbours);
    }
}

static wf_value *apply_reduction(wf_graph *g, const wf_op *op, wf_value *x, const wf_names *names)
{
    if (!wf_promote(g, &x, 1))
        return NULL;
    const wf_names all = wf_shape_names(&x->shape);
    names = names ? names : &all;
    return names->count == 0 ? x : wf_apply(g, op, &x, 1, &(wf_attr){.names = names});
}

static wf_value *example_input(wf_graph *g)
{
    return wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 4}, {"depth", 19}));
}

static void sum_kernel(const wf_call *call)
{
    reduce(call, 0, call->kernels->sum, call->kernels->map[WF_MAP_ADD]);
}

static void sum_grad(const wf_backward *b)
{
    b->dx[0] = b->dy[0]; /* Autodiff broadcasts it. */
}

static wf_value *sum_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    return wf_mul(g, wf_sum(g, x, WF_NAMES("col")), wf_sum(g, x, WF_NAMES("row", "depth")));
}

#define REDUCE_ROW                                                          \
    .inputs = 1, .attrs = {{"dims", WF_ATTR_NAMES}}, .shape = reduce_shape, \
    .prepare = reduce_prepare, .plan_bytes = sizeof(reduce_plan)

static const wf_op sum_op = {
    .name = "sum",
    .help = "The sum over some dimensions.",
    .flags = WF_OP_ADDITIVE,
    .grad = sum_grad,
    .kernel = sum_kernel,
    .example = sum_example,
    REDUCE_ROW,
};

wf_value *wf_sum(wf_graph *g, wf_value *x, const wf_names *names)
{
    return apply_reduction(g, &sum_op, x, names);
}

wf_value *wf_mean(wf_graph *g, wf_value *x, const wf_names *names)
{
    wf_value *sum = wf_sum(g, x, names);
    return wf_div(g, sum, wf_size(g, x, names));
}

static void max_kernel(const wf_call *call)
{
    reduce(call, -INFINITY, call->kernels->max, call->kernels->map[WF_MAP_MAXIMUM]);
}

/* Tied elements share the gradient, so that moving them all together has the right slope. */
static void max_grad(const wf_backward *b)
{
    wf_value *winners = wf_eq(b->g, b->x[0], b->y);
    wf_value *ties = wf_sum(b->g, winners, b->node->attrs[0].names);
    b->dx[0] = wf_mul(b->g, winners, wf_div(b->g, b->dy[0], ties));
}

static wf_value *max_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    return wf_mul(g, wf_max(g, x, WF_NAMES("col")), wf_min(g, x, WF_NAMES("row", "depth")));
}

static const wf_op max_op = {
    .name = "max",
    .help = "The largest value over some dimensions.",
    .flags = WF_OP_REDUCES_MAX,
    .grad = max_grad,
    .kernel = max_kernel,
    .example = max_example,
    REDUCE_ROW,
};

wf_value *wf_max(wf_graph *g, wf_value *x, const wf_names *names)
{
    return apply_reduction(g, &max_op, x, names);
}

wf_value *wf_min(wf_graph *g, wf_value *x, const wf_names *names)
{
    return wf_neg(g, wf_max(g, wf_neg(g, x), names));
}

/* The maximum as a constant to subtract; 0 where it is infinite, as inf - inf is NaN. */
static wf_value *stable_shift(wf_graph *g, wf_value *x, const wf_names *names)
{
    wf_value *top = wf_stop_gradient(g, wf_max(g, x, names));
    wf_value *infinite = wf_eq(g, wf_abs(g, top), wf_scalar_like(g, top, INFINITY));
    return wf_where(g, infinite, wf_scalar_like(g, top, 0), top);
}

wf_value *wf_logsumexp(wf_graph *g, wf_value *x, const wf_names *names)
{
    wf_value *shift = stable_shift(g, x, names);
    return wf_add(g, wf_log(g, wf_sum(g, wf_exp(g, wf_sub(g, x, shift)), names)), shift);
}

wf_value *wf_softmax(wf_graph *g, wf_value *x, const char *name)
{
    wf_value *top = wf_stop_gradient(g, wf_max(g, x, WF_NAMES(name)));
    wf_value *weights = wf_exp(g, wf_sub(g, x, top));
    return wf_div(g, weights, wf_sum(g, weights, WF_NAMES(name)));
}

enum { DIM, REVERSE };

static bool cumsum_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    return wf_node_check_reals(node, 1, err) &&
           wf_shape_require(&x->shape, node->attrs[DIM].name, err) >= 0 &&
           wf_node_output(node, x->dtype, &x->shape, err);
}

static void cumsum_kernel(const wf_call *call)
{
    const wf_shape *shape = &call->out->shape;
    const int64_t size = wf_shape_size(shape, call->attrs[DIM].name);
    const int64_t stride = wf_shape_stride(shape, call->attrs[DIM].name);
    const wf_shape others = wf_shape_without(shape, WF_NAMES(call->attrs[DIM].name));
    const wf_loop lines = wf_loop_over(&others, &shape, 1);
    for (wf_cursor at = {0}; at.index < lines.count; wf_loop_next(&lines, &at)) {
        double total = 0;
        for (int64_t i = 0; i < size; i++) {
            const int64_t index =
                at.offset[0] + stride * (call->attrs[REVERSE].integer ? size - 1 - i : i);
            total += wf_element_get(call->in->dtype, call->in->data, index);
            wf_element_set(call->out->dtype, call->out->data, index, total);
        }
    }
}

static void cumsum_grad(const wf_backward *b)
{
    b->dx[0] =
        wf_cumsum(b->g, b->dy[0], b->node->attrs[DIM].name, !b->node->attrs[REVERSE].integer);
}

static wf_value *cumsum_example(wf_graph *g)
{
    return wf_cumsum(g, example_input(g), "col", false);
}

static const wf_op cumsum_op = {
    .name = "cumsum",
    .help = "Running sums along a dimension.",
    .inputs = 1,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}, {"reverse", WF_ATTR_INTEGER}},
    .flags = WF_OP_ADDITIVE | WF_OP_IN_PLACE,
    .shape = cumsum_shape,
    .grad = cumsum_grad,
    .kernel = cumsum_kernel,
    .example = cumsum_example,
};

wf_value *wf_cumsum(wf_graph *g, wf_value *x, const char *name, bool reverse)
{
    wf_promote(g, &x, 1);
    return wf_apply(g, &cumsum_op, &x, 1, (wf_attr[]){{.name = name}, {.integer = reverse}});
}

const wf_op *const wf_reduce_ops[] = {&sum_op, &max_op, &cumsum_op, NULL};
