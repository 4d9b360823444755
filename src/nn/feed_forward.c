#include "src/nn/feed_forward.h"

#include <math.h>

static wf_dim width_of(const wf_value *x, const wf_feed_forward_spec *spec)
{
    return (wf_dim){spec->width, wf_shape_size(&x->shape, spec->width)};
}

wf_value *wf_nn_feed_forward(wf_graph *g, const char *name, wf_value *x,
                             const wf_feed_forward_spec *spec)
{
    if (!x)
        return NULL;
    const wf_dense_spec up = {WF_NAMES(spec->width), WF_SHAPE(spec->hidden), spec->bias, .gain = 1,
                              spec->glorot};
    const wf_dense_spec down = {WF_NAMES(spec->hidden.name), WF_SHAPE(width_of(x, spec)),
                                spec->bias, spec->output_gain, spec->glorot};
    wf_value *hidden = wf_nn_dense(g, wf_format("%s/up", name).text, x, &up);
    if (spec->gated) {
        wf_value *gate = wf_nn_dense(g, wf_format("%s/gate", name).text, x, &up);
        hidden = wf_mul(g, spec->activation(g, gate), hidden);
    } else {
        hidden = spec->activation(g, hidden);
    }
    hidden = wf_nn_dropout(g, wf_format("%s/hidden", name).text, hidden, spec->dropout);
    return wf_nn_dense(g, wf_format("%s/down", name).text, hidden, &down);
}

/* A dense layer for each expert; `shape` is [experts, from, to]. */
static wf_value *grouped_dense(wf_graph *g, const char *name, wf_value *rows, const wf_shape *shape,
                               bool bias, double gain)
{
    const double deviation = gain / sqrt((double)shape->dims[1].size);
    rows = wf_grouped_product(g, rows, wf_nn_random_weight(g, name, "weight", shape, deviation));
    if (!bias)
        return rows;
    const wf_shape *each = WF_SHAPE(shape->dims[0], shape->dims[2]);
    return wf_grouped_bias(g, rows, wf_nn_filled_weight(g, name, "bias", each, 0));
}

wf_value *wf_nn_experts(wf_graph *g, const char *name, wf_value *x, const wf_choices *choices,
                        const wf_feed_forward_spec *spec)
{
    if (!x)
        return NULL;
    const wf_dim width = width_of(x, spec);
    const wf_dim experts = choices->experts;
    wf_value *rows = wf_dispatch(g, &choices->routing, x);
    rows = grouped_dense(g, wf_format("%s/up", name).text, rows,
                         WF_SHAPE(experts, width, spec->hidden), spec->bias, 1);
    rows = grouped_dense(g, wf_format("%s/down", name).text, spec->activation(g, rows),
                         WF_SHAPE(experts, spec->hidden, width), spec->bias, spec->output_gain);
    return wf_combine(g, &choices->routing, rows, choices->gates);
}
