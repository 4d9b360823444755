#include "src/nn/feed_forward.h"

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
