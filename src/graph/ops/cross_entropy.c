/* The cross-entropy of logits, along their last dimension, against labels. */
#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

enum { LOGITS, LABELS, DY };

static const wf_op cross_entropy_op;

static bool cross_entropy_shape(wf_node *node, wf_error *err)
{
    const wf_value *logits = node->inputs[LOGITS];
    const wf_shape *labels = &node->inputs[LABELS]->shape;
    if (!wf_node_check_reals(node, 1, err) || !wf_node_check_ids(node, LABELS, err) ||
        !wf_shape_require_last(&logits->shape, node->attrs[0].name, err))
        return false;
    const wf_shape examples = wf_shape_without(&logits->shape, WF_NAMES(node->attrs[0].name));
    if (!wf_shape_equal(labels, &examples))
        return wf_fail(err, "the labels are %s, but the logits call for %s",
                       wf_shape_text(labels).text, wf_shape_text(&examples).text);
    return wf_node_output(node, logits->dtype, &examples, err);
}

static int64_t class_count(const wf_call *call)
{
    return wf_shape_size(&call->in[LOGITS].shape, call->attrs[0].name);
}

/* The label of an example, or -1 with the call failed. */
static int64_t label_of(const wf_call *call, int64_t example, int64_t classes)
{
    const int64_t label = ((const int32_t *)call->in[LABELS].data)[example];
    if (label >= 0 && label < classes)
        return label;
    wf_error_set(call->err, WF_FAILED,
                 "the label %" PRId64 " is out of range: '%s' has %" PRId64
                 " entries, numbered from 0",
                 label, call->attrs[0].name, classes);
    return -1;
}

/* The scratch takes one example's probabilities. */
static int64_t cross_entropy_prepare(wf_call *call)
{
    return class_count(call) * wf_dtype_size(call->out->dtype);
}

/* Writes one example's probabilities, and returns the log of its total. */
static double softmax_of(const wf_call *call, const void *logits, int64_t classes, void *out)
{
    double log_total = 0;
    call->kernels->softmax(&(wf_softmax_rows){1, classes, classes, classes, 1, logits, &log_total},
                           out);
    return log_total;
}

static void cross_entropy_kernel(const wf_call *call)
{
    const wf_dtype dtype = call->out->dtype;
    const int64_t classes = class_count(call);
    const int64_t examples = wf_shape_count(&call->in[LABELS].shape);
    for (int64_t i = 0; i < examples; i++) {
        const int64_t label = label_of(call, i, classes);
        if (label < 0)
            return;
        const void *logits = wf_view_at(&call->in[LOGITS], i * classes);
        const double log_total = softmax_of(call, logits, classes, call->scratch);
        wf_element_set(dtype, call->out->data, i, log_total - wf_element_get(dtype, logits, label));
    }
}

/* dlogits = dy (softmax(logits) - one_hot(label)) */
static void backward_kernel(const wf_call *call)
{
    const wf_dtype dtype = call->out->dtype;
    const int64_t classes = class_count(call);
    const int64_t examples = wf_shape_count(&call->in[LABELS].shape);
    for (int64_t i = 0; i < examples; i++) {
        const int64_t label = label_of(call, i, classes);
        if (label < 0)
            return;
        void *row = wf_view_at(call->out, i * classes);
        softmax_of(call, wf_view_at(&call->in[LOGITS], i * classes), classes, row);
        wf_element_set(dtype, row, label, wf_element_get(dtype, row, label) - 1);
        const void *factors[] = {row, wf_view_at(&call->in[DY], i)};
        call->kernels->map[WF_MAP_MUL](classes, row, factors, (const int64_t[]){1, 0});
    }
}

static double cross_entropy_cost(const wf_call *call)
{
    return 5 * (double)wf_shape_count(&call->in[LOGITS].shape);
}

/* Both terms reduce over the classes, so split logits are never gathered. */
static void cross_entropy_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                    wf_value **out)
{
    wf_value *log_total = wf_logsumexp(g, in[LOGITS], WF_NAMES(attrs[0].name));
    *out = wf_sub(g, log_total, wf_gather(g, in[LOGITS], in[LABELS], attrs[0].name));
}

static wf_value *cross_entropy_example(wf_graph *g)
{
    wf_value *logits = wf_example_input(g, WF_SHAPE({"row", 3}, {"class", 19}, {"col", 2}));
    wf_value *labels = wf_example_ids(g, WF_SHAPE({"col", 2}, {"row", 3}), 19);
    return wf_cross_entropy(g, logits, labels, "class");
}

#define CROSS_ENTROPY_ROW                                                       \
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}}, .cost = cross_entropy_cost, \
    .example = cross_entropy_example

static const wf_op backward_op = {
    .name = "cross_entropy_backward",
    .help = "The gradient of cross_entropy.",
    .inputs = 3,
    .flags = WF_OP_INTERNAL,
    .forward = &cross_entropy_op,
    .shape = wf_shape_of_backward,
    .kernel = backward_kernel,
    CROSS_ENTROPY_ROW,
};

static const wf_op cross_entropy_op = {
    .name = "cross_entropy",
    .help = "Minus the log probability that logits give to each label, in nats.",
    .inputs = 2,
    .shape = cross_entropy_shape,
    .backward = &backward_op,
    .decompose = cross_entropy_decompose,
    .prepare = cross_entropy_prepare,
    .kernel = cross_entropy_kernel,
    CROSS_ENTROPY_ROW,
};

wf_value *wf_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels, const char *name)
{
    logits = wf_move_last(g, logits, name);
    if (!labels || !wf_promote(g, &logits, 1))
        return NULL;
    const wf_shape examples = wf_shape_without(&logits->shape, WF_NAMES(name));
    if (wf_shape_covers(&labels->shape, &examples) && labels->shape.rank == examples.rank)
        labels = wf_broadcast(g, labels, &examples); /* into the order of the logits */
    return wf_apply(g, &cross_entropy_op, WF_INPUTS(logits, labels), &(wf_attr){.name = name});
}

const wf_op *const wf_cross_entropy_ops[] = {&cross_entropy_op, &backward_op, NULL};
