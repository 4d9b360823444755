/* What a scan becomes when each element of its carry only turns into factor * carry + addend. */
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"

enum { START, FACTOR, ADDEND };
enum { LAST, HISTORY };
enum { DIM, REVERSE };

/* The factors, the addends and the history are [blocks, turns, width]. */
typedef struct {
    int64_t blocks;
    int64_t turns;
    int64_t width;
} recurrence_plan;

static bool recurrence_shape(wf_node *node, wf_error *err)
{
    const wf_value *start = node->inputs[START];
    const wf_shape *all = &node->inputs[FACTOR]->shape;
    const wf_shape one = wf_shape_without(all, WF_NAMES(node->attrs[DIM].name));
    if (!wf_node_check_reals(node, 3, err) || !wf_node_check_dense(node, all, err) ||
        wf_shape_require(all, node->attrs[DIM].name, err) < 0)
        return false;
    if (!wf_shape_equal(&start->shape, &one) || !wf_shape_equal(&node->inputs[ADDEND]->shape, all))
        return wf_fail(err, "the start and the addends do not fit the factors %s",
                       wf_shape_text(all).text);
    if (!wf_node_outputs(node, 2, err))
        return false;
    node->outputs[LAST] = (wf_value){.dtype = start->dtype, .shape = one};
    node->outputs[HISTORY] = (wf_value){.dtype = start->dtype, .shape = *all};
    return true;
}

static int64_t recurrence_prepare(wf_call *call)
{
    recurrence_plan *plan = call->plan;
    const wf_shape *all = &call->in[FACTOR].shape;
    plan->turns = wf_shape_size(all, call->attrs[DIM].name);
    plan->width = wf_shape_stride(all, call->attrs[DIM].name);
    plan->blocks = plan->width ? wf_shape_count(&call->in[START].shape) / plan->width : 0;
    return 0;
}

/* Follows one element of the carry through all the turns. */
#define DEFINE_FOLLOW(name, type)                                                    \
    static void name(const wf_call *call, int64_t element, int64_t at, int64_t step) \
    {                                                                                \
        typedef type real;                                                           \
        const real *factors = call->in[FACTOR].data;                                 \
        const real *addends = call->in[ADDEND].data;                                 \
        real *history = call->out[HISTORY].data;                                     \
        real carry = ((const real *)call->in[START].data)[element];                  \
        const int64_t turns = ((const recurrence_plan *)call->plan)->turns;          \
        for (int64_t turn = 0; turn < turns; turn++, at += step) {                   \
            history[at] = carry;                                                     \
            carry = factors[at] * carry + addends[at];                               \
        }                                                                            \
        ((real *)call->out[LAST].data)[element] = carry;                             \
    }
DEFINE_FOLLOW(follow_float32, float)
DEFINE_FOLLOW(follow_float64, double)

static void recurrence_kernel(const wf_call *call)
{
    const recurrence_plan *plan = call->plan;
    const bool reverse = call->attrs[REVERSE].integer != 0;
    const int64_t step = reverse ? -plan->width : plan->width;
    for (int64_t block = 0; block < plan->blocks; block++) {
        const int64_t first = (block * plan->turns + (reverse ? plan->turns - 1 : 0)) * plan->width;
        for (int64_t i = 0; i < plan->width; i++) {
            if (call->out->dtype == WF_FLOAT64)
                follow_float64(call, block * plan->width + i, first + i, step);
            else
                follow_float32(call, block * plan->width + i, first + i, step);
        }
    }
}

static wf_value *seed_of(const wf_backward *b, int output)
{
    const wf_value *y = &b->node->outputs[output];
    return b->dy[output] ? b->dy[output] : wf_fill(b->g, y->dtype, &y->shape, 0);
}

/* The carry's gradient follows the same recurrence the other way. */
static void recurrence_grad(const wf_backward *b)
{
    const wf_attr *attrs = b->node->attrs;
    wf_value *last = wf_recurrence(b->g, seed_of(b, LAST), b->x[FACTOR], seed_of(b, HISTORY),
                                   attrs[DIM].name, !attrs[REVERSE].integer);
    if (!last)
        return;
    b->dx[START] = last;
    b->dx[ADDEND] = last + HISTORY;
    b->dx[FACTOR] = wf_mul(b->g, last + HISTORY, b->y + HISTORY);
}

static wf_value *recurrence_example(wf_graph *g)
{
    const wf_shape *all = WF_SHAPE({"batch", 3}, {"time", 4}, {"unit", 5});
    wf_value *start = wf_example_input(g, WF_SHAPE({"batch", 3}, {"unit", 5}));
    wf_value *factors = wf_example_input(g, all);
    wf_value *last = wf_recurrence(g, start, factors, wf_example_input(g, all), "time", false);
    return last ? wf_mul(g, last + HISTORY, last) : NULL;
}

static const wf_op recurrence_op = {
    .name = "recurrence",
    .help = "A carry that each turn multiplies by a factor and then adds to.",
    .inputs = 3,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}, {"reverse", WF_ATTR_INTEGER}},
    .flags = WF_OP_INTERNAL,
    .shape = recurrence_shape,
    .grad = recurrence_grad,
    .prepare = recurrence_prepare,
    .plan_bytes = sizeof(recurrence_plan),
    .kernel = recurrence_kernel,
    .example = recurrence_example,
};

wf_value *wf_recurrence(wf_graph *g, wf_value *start, wf_value *factors, wf_value *addends,
                        const char *name, bool reverse)
{
    return wf_apply(g, &recurrence_op, WF_INPUTS(start, factors, addends),
                    (wf_attr[]){{.name = name}, {.integer = reverse}});
}

const wf_op *const wf_recurrence_ops[] = {&recurrence_op, NULL};
