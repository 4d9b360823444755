/* Layer normalisation, and RMS normalisation, which has no mean and no bias, along the last
 * dimension. */
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/fused.h"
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

/* Of x, the scale and any bias: `count` inputs from `in`. */
static wf_norm norm_of(const wf_call *call, const wf_view *in, int count)
{
    const int64_t width = wf_shape_count(&in[SCALE].shape);
    return (wf_norm){
        .rows = width ? wf_shape_count(&in[X].shape) / width : 0,
        .width = width,
        .epsilon = call->attrs[EPSILON].real,
        .x = in[X].data,
        .scale = in[SCALE].data,
        .bias = count > BIAS ? in[BIAS].data : NULL,
    };
}

static void layer_norm_kernel(const wf_call *call)
{
    const wf_norm norm = norm_of(call, call->in, call->node->input_count);
    call->kernels->layer_norm(&norm, call->out->data);
}

static void run_gradient(const wf_call *call, const wf_view *in, const wf_view *dy,
                         const void *addend)
{
    wf_norm norm = norm_of(call, in, call->node->output_count);
    norm.dx_addend = addend;
    call->kernels->layer_norm_grad(&norm, dy->data, call->out[X].data, call->out[SCALE].data,
                                   norm.bias ? call->out[BIAS].data : NULL);
}

static void backward_kernel(const wf_call *call)
{
    run_gradient(call, call->in, &call->in[call->node->input_count - 1], NULL);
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

/* norm_backward_add. Only its first input is shaped like the output that could replace it. */

enum { ADDEND, DY, OF_NORM };
enum { CENTRED = EPSILON + 1 };

/* Returns the gradient's row, and puts the inputs in its order. */
static const wf_op *gradient_part(const wf_attr *attrs, wf_value *const *in, wf_value **ordered)
{
    const wf_op *op = attrs[CENTRED].integer ? &backward_op : &rms_backward_op;
    for (int i = 0; i < op->inputs - 1; i++)
        ordered[i] = in[OF_NORM + i];
    ordered[op->inputs - 1] = in[DY];
    return op;
}

static bool takes_addend(const wf_value *x, const wf_value *addend)
{
    return x->shape.rank > 1 && x->dtype == addend->dtype &&
           wf_shape_equal(&x->shape, &addend->shape);
}

static bool backward_add_shape(wf_node *node, wf_error *err)
{
    const int expected = OF_NORM + (node->attrs[CENTRED].integer ? 3 : 2);
    if (node->input_count != expected)
        return wf_fail(err, "it takes %d inputs, but got %d", expected, node->input_count);
    if (!takes_addend(node->inputs[OF_NORM + X], node->inputs[ADDEND]))
        return wf_fail(err,
                       "it needs rows to normalise, and an addend like them, but has %s and %s",
                       wf_shape_text(&node->inputs[OF_NORM + X]->shape).text,
                       wf_shape_text(&node->inputs[ADDEND]->shape).text);
    wf_value *ordered[BIAS + 2];
    wf_node gradient = *node;
    gradient.op = gradient_part(node->attrs, node->inputs, ordered);
    gradient.inputs = ordered;
    gradient.input_count = gradient.op->inputs;
    if (!wf_shape_of_backward(&gradient, err))
        return false;
    node->outputs = gradient.outputs;
    node->output_count = gradient.output_count;
    return true;
}

static void backward_add_kernel(const wf_call *call)
{
    run_gradient(call, &call->in[OF_NORM], &call->in[DY], call->in[ADDEND].data);
}

static void backward_add_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                   wf_value **out)
{
    wf_value *ordered[BIAS + 2];
    const wf_op *op = gradient_part(attrs, in, ordered);
    wf_op_decompose(g, op, attrs, ordered, out);
    out[X] = wf_add(g, in[ADDEND], out[X]);
}

static wf_value *backward_add_example(wf_graph *g);

static const wf_op backward_add_op = {
    .name = "norm_backward_add",
    .help = "The gradients of layer_norm or rms_norm, with an addend to the first, in one pass.",
    .inputs = WF_ANY_INPUTS,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"epsilon", WF_ATTR_REAL},
              {"centred", WF_ATTR_INTEGER}},
    .flags = WF_OP_INTERNAL | WF_OP_IN_PLACE,
    .shape = backward_add_shape,
    .decompose = backward_add_decompose,
    .cost = backward_cost,
    .kernel = backward_add_kernel,
    .example = backward_add_example,
};

static wf_value *backward_add_example(wf_graph *g)
{
    wf_value *in[OF_NORM + BIAS + 1];
    for (int i = 0; i < WF_COUNT(in); i++)
        in[i] = wf_example_input(g, i <= OF_NORM + X ? WF_SHAPE({"row", 3}, {"hidden", 19})
                                                     : WF_SHAPE({"hidden", 19}));
    const wf_attr attrs[] = {{.name = "hidden"}, {.real = 0.01}, {.integer = 1}};
    wf_value *dx = wf_apply(g, &backward_add_op, in, WF_COUNT(in), attrs);
    return dx ? wf_add(g, wf_mul(g, dx, dx + SCALE), dx + BIAS) : NULL;
}

bool wf_can_add_to_norm_gradient(const wf_node *backward, const wf_value *addend)
{
    return (backward->op == &backward_op || backward->op == &rms_backward_op) &&
           takes_addend(backward->inputs[X], addend);
}

wf_value *wf_norm_gradient_add(wf_graph *g, const wf_node *backward, wf_value *const *in,
                               wf_value *addend)
{
    const int count = backward->input_count - 1;
    wf_value *all[OF_NORM + BIAS + 1] = {[ADDEND] = addend, [DY] = in[count]};
    for (int i = 0; i < count; i++)
        all[OF_NORM + i] = in[i];
    const wf_attr attrs[] = {
        backward->attrs[DIM], backward->attrs[EPSILON], {.integer = backward->op == &backward_op}};
    return wf_apply(g, &backward_add_op, all, OF_NORM + count, attrs);
}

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

const wf_op *const wf_layer_norm_ops[] = {&layer_norm_op,   &backward_op,     &rms_norm_op,
                                          &rms_backward_op, &backward_add_op, NULL};
