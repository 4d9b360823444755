/* One step of Adam, in one pass over a weight and its two moments. */
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

/* The inputs. The outputs are the first three again. */
enum { WEIGHT, MEAN, SQUARE, GRAD, GRAD_SCALE, RATE, BETA1, BETA2, EPSILON, DECAY, INPUTS };
enum { OUTPUTS = 3 };

static bool adam_shape(wf_node *node, wf_error *err)
{
    static const char *const names[INPUTS] = {
        "weight", "mean",  "square", "grad",    "grad_scale",
        "rate",   "beta1", "beta2",  "epsilon", "decay",
    };
    const wf_value *weight = node->inputs[WEIGHT];
    const wf_shape scalar = {0};
    for (int i = MEAN; i < INPUTS; i++) {
        const wf_shape *expected = i <= GRAD ? &weight->shape : &scalar;
        if (!wf_shape_equal(&node->inputs[i]->shape, expected))
            return wf_fail(err, "'%s' is %s, but must be %s", names[i],
                           wf_shape_text(&node->inputs[i]->shape).text,
                           wf_shape_text(expected).text);
    }
    if (!wf_node_check_reals(node, INPUTS, err) || !wf_node_outputs(node, OUTPUTS, err))
        return false;
    for (int i = 0; i < OUTPUTS; i++) {
        node->outputs[i].dtype = weight->dtype;
        node->outputs[i].shape = weight->shape;
    }
    return true;
}

static double scalar_input(const wf_call *call, int input)
{
    return wf_element_get(call->in[input].dtype, call->in[input].data, 0);
}

static void adam_kernel(const wf_call *call)
{
    call->kernels->adam(&(wf_adam_step){
        .count = wf_shape_count(&call->out->shape),
        .weight = call->in[WEIGHT].data,
        .mean = call->in[MEAN].data,
        .square = call->in[SQUARE].data,
        .grad = call->in[GRAD].data,
        .new_weight = call->out[WEIGHT].data,
        .new_mean = call->out[MEAN].data,
        .new_square = call->out[SQUARE].data,
        .grad_scale = scalar_input(call, GRAD_SCALE),
        .rate = scalar_input(call, RATE),
        .beta1 = scalar_input(call, BETA1),
        .beta2 = scalar_input(call, BETA2),
        .epsilon = scalar_input(call, EPSILON),
        .decay = scalar_input(call, DECAY),
    });
}

static double adam_cost(const wf_call *call)
{
    return 14 * (double)wf_shape_count(&call->out->shape);
}

static wf_value *one_minus(wf_graph *g, wf_value *x)
{
    return wf_offset(g, wf_neg(g, x), 1);
}

static wf_value *moving_average(wf_graph *g, wf_value *average, wf_value *x, wf_value *beta)
{
    return wf_add(g, wf_mul(g, average, beta), wf_mul(g, x, one_minus(g, beta)));
}

static void adam_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    (void)attrs;
    wf_value *grad = wf_mul(g, in[GRAD], in[GRAD_SCALE]);
    out[MEAN] = moving_average(g, in[MEAN], grad, in[BETA1]);
    out[SQUARE] = moving_average(g, in[SQUARE], wf_square(g, grad), in[BETA2]);
    wf_value *size = wf_add(g, wf_sqrt(g, out[SQUARE]), in[EPSILON]);
    wf_value *move = wf_div(g, wf_mul(g, out[MEAN], in[RATE]), size);
    out[WEIGHT] = wf_sub(g, wf_mul(g, in[WEIGHT], one_minus(g, in[DECAY])), move);
}

static wf_value *adam_example(wf_graph *g)
{
    const wf_shape *shape = WF_SHAPE({"row", 3}, {"col", 19});
    wf_adam_inputs inputs = {0};
    inputs.weight = wf_example_input(g, shape);
    inputs.mean = wf_example_input(g, shape);
    inputs.square = wf_abs(g, wf_example_input(g, shape));
    inputs.grad = wf_example_input(g, shape);
    inputs.grad_scale = wf_example_input(g, WF_SCALAR);
    inputs.rate = wf_example_input(g, WF_SCALAR);
    inputs.beta1 = wf_scalar(g, 0.8);
    inputs.beta2 = wf_scalar(g, 0.9);
    inputs.epsilon = wf_scalar(g, 0.01);
    inputs.decay = wf_scalar(g, 0.05);
    wf_value *updated[OUTPUTS];
    wf_adam(g, &inputs, updated);
    return wf_add(g, updated[WEIGHT], wf_mul(g, updated[MEAN], updated[SQUARE]));
}

static const wf_op adam_op = {
    .name = "adam",
    .help = "A weight and its two moments after one step of Adam.",
    .inputs = INPUTS,
    .flags = WF_OP_IN_PLACE,
    .shape = adam_shape,
    .decompose = adam_decompose,
    .cost = adam_cost,
    .kernel = adam_kernel,
    .example = adam_example,
};

void wf_adam(wf_graph *g, const wf_adam_inputs *inputs, wf_value *updated[3])
{
    wf_value *in[INPUTS] = {
        inputs->weight, inputs->mean,  inputs->square, inputs->grad,    inputs->grad_scale,
        inputs->rate,   inputs->beta1, inputs->beta2,  inputs->epsilon, inputs->decay,
    };
    /* The type is the weight's, so that the results can be written back. */
    for (int i = GRAD; in[WEIGHT] && i < INPUTS; i++)
        in[i] = wf_cast(g, in[i], in[WEIGHT]->dtype);
    wf_value *first = wf_apply(g, &adam_op, in, INPUTS, NULL);
    for (int i = 0; i < OUTPUTS; i++)
        updated[i] = first ? &first->node->outputs[i] : NULL;
}

const wf_op *const wf_adam_ops[] = {&adam_op, NULL};
