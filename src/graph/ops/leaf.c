/* Ops that read no other value. Lowering itself provides inputs, variables and constants. */
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/graph/variables.h"

enum { INPUT_NAME, INPUT_DTYPE, INPUT_SHAPE };

static bool input_shape(wf_node *node, wf_error *err)
{
    const wf_shape *shape = node->attrs[INPUT_SHAPE].shape;
    return wf_node_check_dense(node, shape, err) &&
           wf_node_output(node, node->attrs[INPUT_DTYPE].dtype, shape, err);
}

static wf_value *input_example(wf_graph *g)
{
    return wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 5}));
}

const wf_op wf_op_input = {
    .name = "input",
    .help = "A value that is fed before a program runs.",
    .attrs = {{"name", WF_ATTR_NAME}, {"dtype", WF_ATTR_DTYPE}, {"shape", WF_ATTR_SHAPE}},
    .flags = WF_OP_NAMED,
    .shape = input_shape,
    .example = input_example,
};

wf_value *wf_input(wf_graph *g, const char *name, wf_dtype dtype, const wf_shape *shape)
{
    const wf_attr attrs[] = {{.name = name}, {.dtype = dtype}, {.shape = shape}};
    return wf_apply(g, &wf_op_input, NULL, 0, attrs);
}

enum { VARIABLE_NAME, VARIABLE_TRAINABLE };

static bool variable_shape(wf_node *node, wf_error *err)
{
    const wf_value *initial = node->inputs[0];
    return wf_node_check_dense(node, &initial->shape, err) &&
           wf_node_output(node, initial->dtype, &initial->shape, err);
}

static wf_value *variable_example(wf_graph *g)
{
    wf_value *w = wf_variable(g, "w", wf_normal(g, "w", WF_SHAPE({"col", 5})), true);
    return wf_mul(g, input_example(g), w);
}

const wf_op wf_op_variable = {
    .name = "variable",
    .help = "State that lives on the devices. Its input is its initial value.",
    .inputs = 1,
    .attrs = {{"name", WF_ATTR_NAME}, {"trainable", WF_ATTR_INTEGER}},
    .flags = WF_OP_NAMED,
    .unread = 1,
    .shape = variable_shape,
    .example = variable_example,
};

wf_value *wf_variable(wf_graph *g, const char *name, wf_value *initial, bool trainable)
{
    const wf_attr attrs[] = {{.name = name}, {.integer = trainable}};
    initial = wf_graph_lift(initial);
    return wf_apply(wf_graph_outermost(g), &wf_op_variable, &initial, 1, attrs);
}

bool wf_value_is_input(const wf_value *x)
{
    return x && x->node->op == &wf_op_input;
}

bool wf_value_is_variable(const wf_value *x)
{
    return x && x->node->op == &wf_op_variable;
}

bool wf_value_is_trainable(const wf_value *x)
{
    return wf_value_is_variable(x) && x->node->attrs[VARIABLE_TRAINABLE].integer;
}

const char *wf_value_name(const wf_value *x)
{
    return wf_value_is_input(x) || wf_value_is_variable(x) ? x->node->attrs[0].name : NULL;
}

static bool constant_shape(wf_node *node, wf_error *err)
{
    const wf_tensor *t = node->attrs[0].tensor;
    return wf_node_check_dense(node, wf_tensor_shape(t), err) &&
           wf_node_output(node, wf_tensor_dtype(t), wf_tensor_shape(t), err);
}

static wf_value *constant_example(wf_graph *g)
{
    return wf_mul(g, input_example(g), wf_example_ids(g, WF_SHAPE({"col", 5}), 9));
}

const wf_op wf_op_constant = {
    .name = "constant",
    .help = "A tensor that is part of the graph.",
    .attrs = {{"value", WF_ATTR_TENSOR}},
    .shape = constant_shape,
    .example = constant_example,
};

wf_value *wf_constant(wf_graph *g, wf_tensor *t)
{
    if (!t)
        return wf_graph_fail(g, "a constant is missing");
    return wf_apply(g, &wf_op_constant, NULL, 0, &(wf_attr){.tensor = t});
}

enum { FILL_DTYPE, FILL_SHAPE, FILL_VALUE };

static bool fill_shape(wf_node *node, wf_error *err)
{
    return wf_node_output(node, node->attrs[FILL_DTYPE].dtype, node->attrs[FILL_SHAPE].shape, err);
}

static void fill_kernel(const wf_call *call)
{
    wf_view_fill(call->out, call->attrs[FILL_VALUE].real);
}

static wf_value *fill_example(wf_graph *g)
{
    return wf_mul(g, input_example(g), wf_fill(g, wf_graph_real(g), WF_SHAPE({"col", 5}), 1.5));
}

static const wf_op fill_op = {
    .name = "fill",
    .help = "One number in every element.",
    .attrs = {{"dtype", WF_ATTR_DTYPE}, {"shape", WF_ATTR_SHAPE}, {"value", WF_ATTR_REAL}},
    .shape = fill_shape,
    .kernel = fill_kernel,
    .example = fill_example,
};

wf_value *wf_fill(wf_graph *g, wf_dtype dtype, const wf_shape *shape, double value)
{
    const wf_attr attrs[] = {{.dtype = dtype}, {.shape = shape}, {.real = value}};
    return wf_apply(g, &fill_op, NULL, 0, attrs);
}

wf_value *wf_scalar(wf_graph *g, double value)
{
    return wf_fill(g, wf_graph_real(g), WF_SCALAR, value);
}

static wf_dtype real_type_of(const wf_graph *g, const wf_value *x)
{
    return x && wf_dtype_is_real(x->dtype) ? x->dtype : wf_graph_real(g);
}

wf_value *wf_scalar_like(wf_graph *g, const wf_value *x, double value)
{
    return wf_fill(g, real_type_of(g, x), WF_SCALAR, value);
}

static bool range_shape(wf_node *node, wf_error *err)
{
    const wf_shape *shape = node->attrs[0].shape;
    if (shape->rank != 1 || shape->dims[0].size > INT32_MAX)
        return wf_fail(err, "it needs one dimension that int32 can number, but got %s",
                       wf_shape_text(shape).text);
    return wf_node_check_dense(node, shape, err) && wf_node_output(node, WF_INT32, shape, err);
}

static void range_kernel(const wf_call *call)
{
    int32_t *out = call->out->data;
    for (int64_t i = 0; i < call->out->shape.dims[0].size; i++)
        out[i] = (int32_t)(call->out->first[0] + i);
}

static wf_value *range_example(wf_graph *g)
{
    return wf_mul(g, input_example(g), wf_range(g, (wf_dim){"col", 5}));
}

static const wf_op range_op = {
    .name = "range",
    .help = "The positions along a dimension, from 0.",
    .attrs = {{"shape", WF_ATTR_SHAPE}},
    .shape = range_shape,
    .kernel = range_kernel,
    .example = range_example,
};

wf_value *wf_range(wf_graph *g, wf_dim dim)
{
    return wf_apply(g, &range_op, NULL, 0, &(wf_attr){.shape = &(wf_shape){1, {dim}}});
}

static bool size_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const wf_shape counted = wf_shape_only(&x->shape, node->attrs[0].names);
    return wf_shape_require_all(&x->shape, node->attrs[0].names, err) &&
           wf_node_check_dense(node, &counted, err) &&
           wf_node_output(node, real_type_of(node->graph, x), WF_SCALAR, err);
}

static void size_kernel(const wf_call *call)
{
    const wf_shape counted = wf_shape_only(call->in->whole, call->attrs[0].names);
    wf_view_fill(call->out, (double)wf_shape_count(&counted));
}

static wf_value *size_example(wf_graph *g)
{
    return wf_mean(g, input_example(g), WF_NAMES("col"));
}

static const wf_op size_op = {
    .name = "size",
    .help = "How many elements some dimensions span.",
    .inputs = 1,
    .attrs = {{"dims", WF_ATTR_NAMES}},
    .unread = 1,
    .shape = size_shape,
    .kernel = size_kernel,
    .example = size_example,
};

wf_value *wf_size(wf_graph *g, wf_value *x, const wf_names *names)
{
    const wf_names all = x ? wf_shape_names(&x->shape) : (wf_names){0};
    return wf_apply(g, &size_op, &x, 1, &(wf_attr){.names = names ? names : &all});
}

const wf_op *const wf_leaf_ops[] = {
    &wf_op_input, &wf_op_variable, &wf_op_constant, &fill_op, &range_op, &size_op, NULL,
};
