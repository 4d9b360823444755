/* Small uses of a plugin's op, for the checks. */
#include <math.h>

#include "src/graph/build.h"
#include "src/plugins/op.h"

static wf_value *around_example(wf_graph *g, const weft_input *input, const wf_shape *shape,
                                wf_value *(*noise)(wf_graph *, const wf_shape *))
{
    const double x = input->example;
    if (input->domain == WEFT_COUNT || input->domain == WEFT_BINARY)
        return wf_fill(g, wf_graph_real(g), shape, x);
    wf_value *u = noise(g, shape);
    if (input->domain == WEFT_REAL)
        return wf_offset(g, u, x);
    if (input->domain == WEFT_UNIT)
        return wf_sigmoid(g, wf_offset(g, u, x > 0 && x < 1 ? log(x / (1 - x)) : 0));
    return wf_scale(g, wf_exp(g, wf_scale(g, u, 0.5)), x > 0 ? x : 1);
}

/* The first sizes that the op accepts: unequal ones, or else equal ones. */
static void choose_sizes(const wf_plugin_op *op, int64_t *sizes)
{
    static const int64_t choices[][WF_MAX_PLUGIN_DIMS] = {
        {5, 4, 3, 2}, {4, 4, 4, 4}, {3, 3, 3, 3}, {2, 2, 2, 2}, {8, 8, 8, 8}};
    for (int i = 0; i < WF_COUNT(choices); i++) {
        int64_t tried[WF_MAX_PLUGIN_DIMS];
        memcpy(sizes, choices[i], sizeof tried);
        memcpy(tried, choices[i], sizeof tried);
        if (!op->form.shape || !op->form.shape(tried))
            return;
    }
}

wf_names wf_plugin_op_letters(const wf_plugin_op *op)
{
    wf_names dims = {0};
    for (; op->letters[dims.count]; dims.count++)
        dims.names[dims.count] = op->row.attrs[dims.count].name;
    return dims;
}

void wf_plugin_op_inputs(wf_graph *g, const wf_plugin_op *op,
                         wf_value *(*noise)(wf_graph *g, const wf_shape *shape), wf_value **inputs)
{
    int64_t sizes[WF_MAX_PLUGIN_DIMS];
    choose_sizes(op, sizes);
    const wf_names dims = wf_plugin_op_letters(op);
    for (int i = 0; i < op->row.inputs; i++) { /* Every other one is broadcast along the rows. */
        wf_shape shape = i % 2 ? *WF_SHAPE({"col", 2}) : *WF_SHAPE({"row", 3}, {"col", 2});
        for (const char *letter = op->dims[i]; *letter; letter++) {
            const int at = wf_letter_index(op->letters, *letter);
            shape.dims[shape.rank++] = (wf_dim){dims.names[at], sizes[at]};
        }
        inputs[i] = around_example(g, &op->form.inputs[i], &shape, noise);
    }
}

static wf_value *fixed_noise(wf_graph *g, const wf_shape *shape)
{
    return wf_scale(g, wf_cast(g, wf_example_ids(g, shape, 10), wf_graph_real(g)), 0.1);
}

/* An op without a gradient gets constants, and is multiplied by an input. */
wf_value *wf_plugin_op_example(wf_graph *g, const wf_op *row)
{
    const wf_plugin_op *op = wf_plugin_op_of(row);
    if (op->function)
        return wf_plugin_op_example(g, &op->function->row);
    const bool differentiable = op->form.gradient || op->form.slopes;
    wf_value *in[WF_MAX_PLUGIN_INPUTS] = {0};
    const wf_names dims = wf_plugin_op_letters(op);
    wf_plugin_op_inputs(g, op, differentiable ? wf_example_input : fixed_noise, in);
    if (!in[0])
        return NULL;
    wf_value *y = op->draw ? wf_plugin_op_draw(g, op, "site", &in[0]->shape, in + 1)
                           : wf_plugin_op_apply(g, op, in, &dims);
    return y ? wf_mul(g, y, wf_example_input(g, &y->shape)) : NULL;
}
