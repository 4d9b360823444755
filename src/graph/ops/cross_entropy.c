/* The cross-entropy of logits, along their last dimension, against labels that may be smoothed. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

enum { LOGITS, LABELS, DY };
enum { DIM, SMOOTHING, IGNORED };

static const wf_op cross_entropy_op;

static bool cross_entropy_shape(wf_node *node, wf_error *err)
{
    const wf_value *logits = node->inputs[LOGITS];
    const wf_shape *labels = &node->inputs[LABELS]->shape;
    if (!wf_node_check_reals(node, 1, err) || !wf_node_check_ids(node, LABELS, err) ||
        !wf_shape_require_last(&logits->shape, node->attrs[DIM].name, err))
        return false;
    const wf_shape examples = wf_shape_without(&logits->shape, WF_NAMES(node->attrs[DIM].name));
    if (!wf_shape_equal(labels, &examples))
        return wf_fail(err, "the labels are %s, but the logits call for %s",
                       wf_shape_text(labels).text, wf_shape_text(&examples).text);
    const double smoothing = node->attrs[SMOOTHING].real;
    const int64_t classes = wf_shape_size(&logits->shape, node->attrs[DIM].name);
    if (!(smoothing >= 0 && smoothing < 1) || (smoothing > 0 && classes < 2))
        return wf_fail(err,
                       "the smoothing is %g, but must be from 0 to below 1, and needs 2 classes",
                       smoothing);
    if (node->attrs[IGNORED].integer < WF_NO_LABEL || node->attrs[IGNORED].integer >= classes)
        return wf_fail(err, "the ignored label %" PRId64 " is not one of the %" PRId64 " classes",
                       node->attrs[IGNORED].integer, classes);
    return wf_node_output(node, logits->dtype, &examples, err);
}

/* The target has `floor` on every class, and `peak` more on the label. */
typedef struct {
    double floor;
    double peak;
    double entropy;
} target;

static target target_of(const wf_attr *attrs, int64_t classes)
{
    const double smoothing = attrs[SMOOTHING].real;
    if (smoothing == 0)
        return (target){.peak = 1};
    const double floor = smoothing / (double)(classes - 1);
    return (target){floor, 1 - smoothing - floor,
                    -(1 - smoothing) * log1p(-smoothing) - smoothing * log(floor)};
}

static int64_t class_count(const wf_call *call)
{
    return wf_shape_size(&call->in[LOGITS].shape, call->attrs[DIM].name);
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
                 label, call->attrs[DIM].name, classes);
    return -1;
}

static double loss_of(const wf_call *call, const target *q, const void *logits, int64_t classes,
                      int64_t label)
{
    const double log_total = call->kernels->log_total(classes, logits);
    const double spread = q->floor > 0 ? q->floor * call->kernels->sum(classes, logits) : 0;
    const double peak = q->peak * wf_element_get(call->out->dtype, logits, label);
    return log_total - peak - spread - q->entropy;
}

static void cross_entropy_kernel(const wf_call *call)
{
    const int64_t classes = class_count(call);
    const int64_t examples = wf_shape_count(&call->in[LABELS].shape);
    const target q = target_of(call->attrs, classes);
    for (int64_t i = 0; i < examples; i++) {
        const int64_t label = label_of(call, i, classes);
        if (label < 0)
            return;
        const void *logits = wf_view_at(&call->in[LOGITS], i * classes);
        const bool ignored = label == call->attrs[IGNORED].integer;
        wf_element_set(call->out->dtype, call->out->data, i,
                       ignored ? 0 : loss_of(call, &q, logits, classes, label));
    }
}

/* dlogits = dy (softmax(logits) - target) */
static void backward_kernel(const wf_call *call)
{
    const wf_dtype dtype = call->out->dtype;
    const int64_t classes = class_count(call);
    const int64_t examples = wf_shape_count(&call->in[LABELS].shape);
    const target q = target_of(call->attrs, classes);
    for (int64_t i = 0; i < examples; i++) {
        const int64_t label = label_of(call, i, classes);
        if (label < 0)
            return;
        void *row = wf_view_at(call->out, i * classes);
        if (label == call->attrs[IGNORED].integer) {
            memset(row, 0, (size_t)(classes * wf_dtype_size(dtype)));
            continue;
        }
        const double dy = wf_element_get(dtype, call->in[DY].data, i);
        const void *logits = wf_view_at(&call->in[LOGITS], i * classes);
        call->kernels->log_total_grad(classes, logits, dy, -q.floor * dy, row);
        wf_element_set(dtype, row, label, wf_element_get(dtype, row, label) - q.peak * dy);
    }
}

static double cross_entropy_cost(const wf_call *call)
{
    return 5 * (double)wf_shape_count(&call->in[LOGITS].shape);
}

/* Every term reduces over the classes, so split logits are never gathered. */
static void cross_entropy_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                    wf_value **out)
{
    const char *name = attrs[DIM].name;
    const target q = target_of(attrs, wf_shape_size(&in[LOGITS]->shape, name));
    wf_value *expected = wf_gather(g, in[LOGITS], in[LABELS], name);
    if (q.floor > 0) {
        wf_value *spread = wf_scale(g, wf_sum(g, in[LOGITS], WF_NAMES(name)), q.floor);
        expected = wf_offset(g, wf_add(g, wf_scale(g, expected, q.peak), spread), q.entropy);
    }
    *out = wf_sub(g, wf_logsumexp(g, in[LOGITS], WF_NAMES(name)), expected);
    if (*out && attrs[IGNORED].integer != WF_NO_LABEL) {
        wf_value *label = wf_scalar_like(g, *out, (double)attrs[IGNORED].integer);
        *out = wf_where(g, wf_eq(g, in[LABELS], label), wf_scalar_like(g, *out, 0), *out);
    }
}

static wf_value *cross_entropy_example(wf_graph *g)
{
    wf_value *logits = wf_example_input(g, WF_SHAPE({"row", 3}, {"class", 19}, {"col", 2}));
    wf_value *labels = wf_example_ids(g, WF_SHAPE({"col", 2}, {"row", 3}), 19);
    wf_value *padded = wf_example_ids(g, WF_SHAPE({"col", 2}, {"row", 3}), 3);
    return wf_add(g, wf_cross_entropy(g, logits, labels, "class"),
                  wf_smoothed_cross_entropy(g, logits, padded, "class", 0.2, 0));
}

#define CROSS_ENTROPY_ROW                          \
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}, \
              {"smoothing", WF_ATTR_REAL},         \
              {"ignored", WF_ATTR_INTEGER}},       \
    .cost = cross_entropy_cost, .example = cross_entropy_example

static const wf_op backward_op = {
    .name = "cross_entropy_backward",
    .help = "The gradient of cross_entropy.",
    .inputs = 3,
    .flags = WF_OP_INTERNAL | WF_OP_IN_PLACE,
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
    .kernel = cross_entropy_kernel,
    CROSS_ENTROPY_ROW,
};

wf_value *wf_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels, const char *name)
{
    return wf_smoothed_cross_entropy(g, logits, labels, name, 0, WF_NO_LABEL);
}

wf_value *wf_smoothed_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels,
                                    const char *name, double smoothing, int64_t ignored)
{
    logits = wf_move_last(g, logits, name);
    if (!labels || !wf_promote(g, &logits, 1))
        return NULL;
    const wf_shape examples = wf_shape_without(&logits->shape, WF_NAMES(name));
    if (wf_shape_covers(&labels->shape, &examples) && labels->shape.rank == examples.rank)
        labels = wf_broadcast(g, labels, &examples); /* into the order of the logits */
    return wf_apply(g, &cross_entropy_op, WF_INPUTS(logits, labels),
                    (wf_attr[]){{.name = name}, {.real = smoothing}, {.integer = ignored}});
}

bool wf_cross_entropy_read(const wf_node *node, wf_loss *loss)
{
    if (node->op != &cross_entropy_op)
        return false;
    *loss = (wf_loss){
        .kind = WF_LOSS_CATEGORICAL,
        .outputs = node->inputs[LOGITS],
        .targets = node->inputs[LABELS],
        .terms = node->outputs,
        .classes = node->attrs[DIM].name,
        .ignored = node->attrs[IGNORED].integer,
    };
    return true;
}

const wf_op *const wf_cross_entropy_ops[] = {&cross_entropy_op, &backward_op, NULL};
