#include "src/nn/feed_forward.h"

#include "src/nn/dispatch.h"

static wf_value *swish(wf_graph *g, wf_value *x)
{
    return wf_mul(g, x, wf_sigmoid(g, x));
}

const wf_activation *wf_activation_named(const char *name, wf_error *err)
{
    static const wf_activation rows[] = {
        {"gelu", wf_gelu},        {"relu", wf_relu},        {"tanh", wf_tanh},
        {"sigmoid", wf_sigmoid},  {"swish", swish},         {"swiglu", swish, true},
        {"geglu", wf_gelu, true}, {"reglu", wf_relu, true},
    };
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(rows); i++) {
        if (wf_same(rows[i].name, name))
            return &rows[i];
        wf_suggestion_offer(&suggestion, rows[i].name);
    }
    wf_suggestion_fail(&suggestion, "activation", err);
    return NULL;
}

/* With a `remover`, x is its rows. */
static wf_value *apply_block(wf_graph *g, const char *name, wf_value *x, const wf_routing *remover,
                             const wf_feed_forward_spec *spec)
{
    if (!x)
        return NULL;
    const wf_dim width = wf_shape_dim(&x->shape, spec->width);
    const wf_dense_spec up = {WF_NAMES(spec->width),
                              WF_SHAPE(spec->hidden),
                              spec->bias,
                              spec->input_gain > 0 ? spec->input_gain : 1,
                              spec->glorot,
                              spec->truncated};
    const wf_dense_spec down = {WF_NAMES(spec->hidden.name), WF_SHAPE(width), spec->bias,
                                spec->output_gain,           spec->glorot,    spec->truncated};
    wf_value *hidden = wf_nn_dense(g, wf_format("%s/up", name).text, x, &up);
    if (spec->gated) {
        wf_value *gate = wf_nn_dense(g, wf_format("%s/gate", name).text, x, &up);
        hidden = wf_mul(g, spec->activation(g, gate), hidden);
    } else {
        hidden = spec->activation(g, hidden);
    }
    const wf_phrase site = wf_format("%s/hidden", spec->site ? spec->site : name);
    hidden = remover
                 ? wf_nn_dropout_rows(g, site.text, hidden, remover, spec->hidden, spec->dropout)
                 : wf_nn_dropout(g, site.text, hidden, spec->dropout);
    return wf_nn_dense(g, wf_format("%s/down", name).text, hidden, &down);
}

wf_value *wf_nn_feed_forward(wf_graph *g, const char *name, wf_value *x, wf_value *real,
                             const wf_feed_forward_spec *spec)
{
    if (!real)
        return apply_block(g, name, x, NULL, spec);
    const wf_routing remover = wf_nn_pad_remover(g, name, real);
    wf_value *rows = apply_block(g, name, wf_nn_remove_padding(g, &remover, x), &remover, spec);
    return wf_nn_restore_padding(g, &remover, rows);
}
