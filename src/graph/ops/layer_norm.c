/* Layer normalisation along the last dimension. */
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

enum { X, SCALE, BIAS, DY };
enum { DIM, EPSILON };

static const wf_op layer_norm_op;

static bool layer_norm_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[X];
    if (!wf_node_check_reals(node, 3, err) ||
        !wf_shape_require_last(&x->shape, node->attrs[DIM].name, err))
        return false;
    const wf_shape features = wf_shape_only(&x->shape, WF_NAMES(node->attrs[DIM].name));
    for (int i = SCALE; i <= BIAS; i++)
        if (!wf_shape_equal(&node->inputs[i]->shape, &features))
            return wf_fail(err, "the %s is %s, but must be %s", i == SCALE ? "scale" : "bias",
                           wf_shape_text(&node->inputs[i]->shape).text,
                           wf_shape_text(&features).text);
    if (!(node->attrs[EPSILON].real >= 0))
        return wf_fail(err, "epsilon is %g, but must be 0 or more", node->attrs[EPSILON].real);
    return wf_node_output(node, x->dtype, &x->shape, err);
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
        .bias = call->in[BIAS].data,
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
    call->kernels->layer_norm_grad(&norm, call->in[DY].data, call->out[X].data,
                                   call->out[SCALE].data, call->out[BIAS].data);
}

static double layer_norm_cost(const wf_call *call)
{
    return 8 * (double)wf_shape_count(&call->in[X].shape);
}

static double backward_cost(const wf_call *call)
{
    return 2.5 * layer_norm_cost(call);
}

static void layer_norm_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                 wf_value **out)
{
    const wf_names *features = WF_NAMES(attrs[DIM].name);
    wf_value *centred = wf_sub(g, in[X], wf_mean(g, in[X], features));
    wf_value *variance = wf_mean(g, wf_square(g, centred), features);
    wf_value *sd = wf_sqrt(g, wf_offset(g, variance, attrs[EPSILON].real));
    *out = wf_add(g, wf_mul(g, wf_div(g, centred, sd), in[SCALE]), in[BIAS]);
}

static wf_value *layer_norm_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"row", 3}, {"hidden", 19}, {"col", 2}));
    wf_value *scale = wf_example_input(g, WF_SHAPE({"hidden", 19}));
    wf_value *bias = wf_example_input(g, WF_SHAPE({"hidden", 19}));
    return wf_layer_norm(g, x, scale, bias, "hidden", 0.01);
}

#define LAYER_NORM_ROW                                                         \
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE}, {"epsilon", WF_ATTR_REAL}}, \
    .example = layer_norm_example

static const wf_op backward_op = {
    .name = "layer_norm_backward",
    .help = "The gradients of layer_norm.",
    .inputs = 4,
    .flags = WF_OP_INTERNAL,
    .forward = &layer_norm_op,
    .shape = wf_shape_of_backward,
    .cost = backward_cost,
    .kernel = backward_kernel,
    LAYER_NORM_ROW,
};

static const wf_op layer_norm_op = {
    .name = "layer_norm",
    .help = "Standardises along a dimension, then scales and adds a bias.",
    .inputs = 3,
    .shape = layer_norm_shape,
    .backward = &backward_op,
    .decompose = layer_norm_decompose,
    .cost = layer_norm_cost,
    .kernel = layer_norm_kernel,
    LAYER_NORM_ROW,
};

wf_value *wf_layer_norm(wf_graph *g, wf_value *x, wf_value *scale, wf_value *bias, const char *name,
                        double epsilon)
{
    wf_value *in[] = {wf_move_last(g, x, name), scale, bias};
    if (!wf_promote(g, in, WF_COUNT(in)))
        return NULL;
    return wf_apply(g, &layer_norm_op, in, WF_COUNT(in),
                    (wf_attr[]){{.name = name}, {.real = epsilon}});
}

const wf_op *const wf_layer_norm_ops[] = {&layer_norm_op, &backward_op, NULL};
