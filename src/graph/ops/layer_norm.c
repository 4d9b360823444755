/* Layer normalisation, and RMS normalisation, which has no mean and no bias, along the last
 * dimension. */
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

enum { X, SCALE, BIAS };
enum { DIM, EPSILON };

static const wf_op layer_norm_op;
static const wf_op rms_norm_op;

static bool layer_norm_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[X];
    if (!wf_node_check_reals(node, node->input_count, err) ||
        !wf_shape_require_last(&x->shape, node->attrs[DIM].name, err))
        return false;
    const wf_shape features = wf_shape_only(&x->shape, WF_NAMES(node->attrs[DIM].name));
    for (int i = SCALE; i < node->input_count; i++)
        if (!wf_shape_equal(&node->inputs[i]->shape, &features))
            return wf_fail(err, "the %s is %s, but must be %s", i == SCALE ? "scale" : "bias",
                           wf_shape_text(&node->inputs[i]->shape).text,
                           wf_shape_text(&features).text);
    if (!(node->attrs[EPSILON].real >= 0))
        return wf_fail(err, "epsilon is %g, but must be 0 or more", node->attrs[EPSILON].real);
    return wf_node_output(node, x->dtype, &x->shape, err);
}

static bool has_bias(const wf_call *call)
{
    return call->node->op == &layer_norm_op || call->node->op->forward == &layer_norm_op;
}

static wf_norm norm_of(const wf_call *call)
{
    const int64_t width = wf_shape_count(&call->in[SCALE].shape);
    return (wf_norm){
        .rows = width ? wf_shape_count(&call->in[X].shape) / width : 0,
        .width = width,
        .epsilon = call->attrs[EPSILON].real,
        .x = call->in[X].data,
        .scale = call->in[SCALE].data,
        .bias = has_bias(call) ? call->in[BIAS].data : NULL,
    };
}

static void layer_norm_kernel(const wf_call *call)
{
    const wf_norm norm = norm_of(call);
    call->kernels->layer_norm(&norm, call->out->data);
}

static void backward_kernel(const wf_call *call)
{
    const wf_norm norm = norm_of(call);
    const wf_view *dy = &call->in[call->node->input_count - 1];
    call->kernels->layer_norm_grad(&norm, dy->data, call->out[X].data, call->out[SCALE].data,
                                   has_bias(call) ? call->out[BIAS].data : NULL);
}

static double layer_norm_cost(const wf_call *call)
{
    return 8 * (double)wf_shape_count(&call->in[X].shape);
}

static double backward_cost(const wf_call *call)
{
    return 2.5 * layer_norm_cost(call);
}

static wf_value *rescaled(wf_graph *g, const wf_attr *attrs, wf_value *x, wf_value *scale)
{
    wf_value *mean_square = wf_mean(g, wf_square(g, x), WF_NAMES(attrs[DIM].name));
    wf_value *rms = wf_sqrt(g, wf_offset(g, mean_square, attrs[EPSILON].real));
    return wf_mul(g, wf_div(g, x, rms), scale);
}

static void layer_norm_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                 wf_value **out)
{
    wf_value *centred = wf_sub(g, in[X], wf_mean(g, in[X], WF_NAMES(attrs[DIM].name)));
    *out = wf_add(g, rescaled(g, attrs, centred, in[SCALE]), in[BIAS]);
}

static void rms_norm_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                               wf_value **out)
{
    *out = rescaled(g, attrs, in[X], in[SCALE]);
}

static wf_value *rms_norm_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"row", 3}, {"hidden", 19}, {"col", 2}));
    return wf_rms_norm(g, x, wf_example_input(g, WF_SHAPE({"hidden", 19})), "hidden", 0.01);
}

static wf_value *layer_norm_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"row", 3}, {"hidden", 19}, {"col", 2}));
    wf_value *scale = wf_example_input(g, WF_SHAPE({"hidden", 19}));
    wf_value *bias = wf_example_input(g, WF_SHAPE({"hidden", 19}));
    return wf_layer_norm(g, x, scale, bias, "hidden", 0.01);
}

#define NORM_ATTRS .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}, {"epsilon", WF_ATTR_REAL}}

static const wf_op backward_op = {
    .name = "layer_norm_backward",
    .help = "The gradients of layer_norm.",
    .inputs = 4,
    .flags = WF_OP_INTERNAL,
    .forward = &layer_norm_op,
    .shape = wf_shape_of_backward,
    .cost = backward_cost,
    .kernel = backward_kernel,
    .example = layer_norm_example,
    NORM_ATTRS,
};

static const wf_op layer_norm_op = {
    .name = "layer_norm",
    .help = "Standardises along a dimension, then scales and adds a bias.",
    .inputs = 3,
    .flags = WF_OP_CHEAP,
    .shape = layer_norm_shape,
    .backward = &backward_op,
    .decompose = layer_norm_decompose,
    .cost = layer_norm_cost,
    .kernel = layer_norm_kernel,
    .example = layer_norm_example,
    NORM_ATTRS,
};

static const wf_op rms_backward_op = {
    .name = "rms_norm_backward",
    .help = "The gradients of rms_norm.",
    .inputs = 3,
    .flags = WF_OP_INTERNAL,
    .forward = &rms_norm_op,
    .shape = wf_shape_of_backward,
    .cost = backward_cost,
    .kernel = backward_kernel,
    .example = rms_norm_example,
    NORM_ATTRS,
};

static const wf_op rms_norm_op = {
    .name = "rms_norm",
    .help = "Divides by the root mean square along a dimension, then scales.",
    .inputs = 2,
    .flags = WF_OP_CHEAP,
    .shape = layer_norm_shape,
    .backward = &rms_backward_op,
    .decompose = rms_norm_decompose,
    .cost = layer_norm_cost,
    .kernel = layer_norm_kernel,
    .example = rms_norm_example,
    NORM_ATTRS,
};

wf_value *wf_rms_norm(wf_graph *g, wf_value *x, wf_value *scale, const char *name, double epsilon)
{
    wf_value *in[] = {wf_move_last(g, x, name), scale};
    if (!wf_promote(g, in, WF_COUNT(in)))
        return NULL;
    return wf_apply(g, &rms_norm_op, in, WF_COUNT(in),
                    (wf_attr[]){{.name = name}, {.real = epsilon}});
}

wf_value *wf_layer_norm(wf_graph *g, wf_value *x, wf_value *scale, wf_value *bias, const char *name,
                        double epsilon)
{
    wf_value *in[] = {wf_move_last(g, x, name), scale, bias};
    if (!wf_promote(g, in, WF_COUNT(in)))
        return NULL;
    return wf_apply(g, &layer_norm_op, in, WF_COUNT(in),
                    (wf_attr[]){{.name = name}, {.real = epsilon}});
}

const wf_op *const wf_layer_norm_ops[] = {&layer_norm_op, &backward_op, &rms_norm_op,
                                          &rms_backward_op, NULL};
