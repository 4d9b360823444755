#include "src/nn/experts.h"

#include <math.h>

#include "src/graph/op.h"

/* The dense layer "name/part" of each expert; `shape` is [experts, from, to]. */
static wf_value *grouped_dense(wf_graph *g, const char *name, const char *part, wf_value *rows,
                               const wf_shape *shape, wf_dense_spec dense)
{
    const wf_phrase layer = wf_format("%s/%s", name, part);
    dense.to = WF_SHAPE(shape->dims[2]);
    wf_value *weight =
        wf_nn_dense_weight(g, layer.text, shape, (double)shape->dims[1].size, &dense);
    if (!dense.bias)
        return wf_grouped_product(g, rows, weight);
    const wf_shape *each = WF_SHAPE(shape->dims[0], shape->dims[2]);
    return wf_grouped_affine(g, rows, weight, wf_nn_filled_weight(g, layer.text, "bias", each, 0));
}

wf_value *wf_nn_experts(wf_graph *g, const char *name, wf_value *x, const wf_choices *choices,
                        const wf_feed_forward_spec *spec)
{
    if (!x)
        return NULL;
    const wf_dim width = wf_shape_dim(&x->shape, spec->width);
    const wf_shape *up = WF_SHAPE(choices->experts, width, spec->hidden);
    const wf_shape *down = WF_SHAPE(choices->experts, spec->hidden, width);
    wf_dense_spec dense = {.bias = spec->bias, .gain = 1, .glorot = spec->glorot};
    wf_value *rows = wf_dispatch(g, &choices->routing, x);
    wf_value *hidden = grouped_dense(g, name, "up", rows, up, dense);
    if (spec->gated) {
        wf_value *gate = grouped_dense(g, name, "gate", rows, up, dense);
        hidden = wf_mul(g, spec->activation(g, gate), hidden);
    } else {
        hidden = spec->activation(g, hidden);
    }
    hidden = wf_nn_dropout_rows(g, wf_format("%s/hidden", spec->site ? spec->site : name).text,
                                hidden, &choices->routing, spec->hidden, spec->dropout);
    dense.gain = spec->output_gain;
    rows = grouped_dense(g, name, "down", hidden, down, dense);
    return wf_combine(g, &choices->routing, rows, choices->gates);
}

wf_value *wf_nn_deep_experts(wf_graph *g, const char *name, wf_value *x, const wf_choices *choices,
                             const wf_feed_forward_spec *spec, const int64_t *sizes, int depth)
{
    if (!x)
        return NULL;
    const wf_dim width = wf_shape_dim(&x->shape, spec->width);
    /* Neighbours need two names. Only the first is the one that layouts split. */
    const char *const names[] = {spec->hidden.name, "expert_hidden", "expert_output"};
    wf_value *rows = wf_dispatch(g, &choices->routing, x);
    wf_dim from = width;
    for (int i = 0; i <= depth; i++) {
        const bool last = i == depth;
        const wf_dim to = !last       ? (wf_dim){names[i % 2], sizes[i]}
                          : depth > 0 ? width
                                      : (wf_dim){names[2], width.size};
        const double scale = sqrt((double)width.size / (double)from.size);
        rows = grouped_dense(g, name, wf_format("layer%d", i).text, rows,
                             WF_SHAPE(choices->experts, from, to),
                             (wf_dense_spec){.gain = (last ? spec->output_gain : 1) / scale});
        if (!last)
            rows =
                wf_nn_dropout_rows(g, wf_format("%s/hidden%d", name, i).text,
                                   spec->activation(g, rows), &choices->routing, to, spec->dropout);
        rows = wf_scale(g, rows, scale);
        from = to;
    }
    wf_value *y = wf_combine(g, &choices->routing, rows, choices->gates);
    return depth > 0 ? y : wf_rename(g, y, WF_NAMES(from.name), WF_NAMES(width.name));
}

static wf_value *experts_first(wf_graph *g, wf_value *weight, const char *experts)
{
    wf_error err;
    wf_shape shape;
    if (!weight)
        return NULL;
    const wf_shape others = wf_shape_without(&weight->shape, WF_NAMES(experts));
    if (!wf_shape_pick(&weight->shape, WF_NAMES(experts), &shape, &err) ||
        !wf_shape_extend(&shape, &others, &err))
        return wf_graph_reject(g, &err);
    return wf_broadcast(g, weight, &shape);
}

wf_value *wf_nn_given_experts(wf_graph *g, wf_value *x, const wf_choices *choices,
                              wf_value *const *weights, int count)
{
    wf_value *rows = wf_dispatch(g, &choices->routing, x);
    for (int i = 0; i < count; i++)
        rows = wf_grouped_product(g, i > 0 ? wf_relu(g, rows) : rows,
                                  experts_first(g, weights[i], choices->experts.name));
    return wf_combine(g, &choices->routing, rows, choices->gates);
}
