#include "src/nn/layers.h"

#include <math.h>

#include "src/graph/layers.h"
#include "src/graph/op.h"

wf_value *wf_nn_random_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double deviation)
{
    const wf_phrase name = wf_format("%s/%s", layer, part);
    return wf_variable(g, name.text, wf_scale(g, wf_normal(g, name.text, shape), deviation), true);
}

wf_value *wf_nn_filled_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double value)
{
    const wf_phrase name = wf_format("%s/%s", layer, part);
    return wf_variable(g, name.text, wf_fill(g, wf_graph_real(g), shape, value), true);
}

/* The named dimensions of `x`. False once building has failed. */
static bool pick_dims(wf_graph *g, const wf_value *x, const wf_names *names, wf_shape *picked)
{
    wf_error err;
    if (!x)
        return false;
    if (wf_shape_pick(&x->shape, names, picked, &err))
        return true;
    wf_graph_reject(g, &err);
    return false;
}

wf_value *wf_nn_dense(wf_graph *g, const char *name, wf_value *x, const wf_dense_spec *spec)
{
    wf_shape shape;
    wf_error err;
    if (!pick_dims(g, x, spec->from, &shape))
        return NULL;
    const double deviation = spec->gain / sqrt((double)wf_shape_count(&shape));
    if (!wf_shape_extend(&shape, spec->to, &err))
        return wf_graph_reject(g, &err);
    x = wf_dot(g, x, wf_nn_random_weight(g, name, "weight", &shape, deviation), spec->from);
    return spec->bias ? wf_add(g, x, wf_nn_filled_weight(g, name, "bias", spec->to, 0)) : x;
}

wf_value *wf_nn_embedding(wf_graph *g, const char *name, wf_value *ids, wf_dim vocab, wf_dim width,
                          double deviation)
{
    wf_value *table = wf_nn_random_weight(g, name, "weight", WF_SHAPE(vocab, width), deviation);
    return wf_gather(g, table, ids, vocab.name);
}

wf_value *wf_nn_norm(wf_graph *g, const char *name, wf_value *x, const char *dim, double epsilon)
{
    wf_shape shape;
    if (!pick_dims(g, x, WF_NAMES(dim), &shape))
        return NULL;
    wf_value *scale = wf_nn_filled_weight(g, name, "scale", &shape, 1);
    wf_value *bias = wf_nn_filled_weight(g, name, "bias", &shape, 0);
    return wf_layer_norm(g, x, scale, bias, dim, epsilon);
}

wf_value *wf_nn_dropout(wf_graph *g, const char *name, wf_value *x, double rate)
{
    return wf_dropout(g, x, wf_format("%s/dropout", name).text, rate);
}
