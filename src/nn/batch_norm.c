#include "src/nn/batch_norm.h"

#include "src/graph/op.h"

typedef struct {
    wf_value *mean;
    wf_value *variance;
} moments;

static wf_value *state(wf_graph *g, const char *name, const char *part, const wf_shape *shape,
                       double value)
{
    wf_value *initial = wf_fill(g, wf_graph_real(g), shape, value);
    return wf_nn_variable(g, wf_format("%s/%s", name, part).text, initial, false);
}

static void move_towards(wf_graph *g, wf_value *average, wf_value *fresh, wf_value *share)
{
    wf_value *old = wf_nn_latest(g, average);
    wf_nn_update(g, average, wf_add(g, old, wf_mul(g, share, wf_sub(g, fresh, old))));
}

/* The batch's moments. The averages get its unbiased variance. */
static moments measure(wf_graph *g, wf_value *x, const moments *kept, wf_value *seen,
                       const wf_batch_norm_spec *spec)
{
    const wf_shape rows = wf_shape_without(&x->shape, WF_NAMES(spec->features));
    const wf_names over = wf_shape_names(&rows);
    if (wf_shape_count(&rows) < 2) {
        wf_graph_fail(g, "it needs two values or more of each feature, but its input is %s",
                      wf_shape_text(&x->shape).text);
        return (moments){0};
    }
    wf_value *mean = wf_mean(g, x, &over);
    wf_value *variance = wf_mean(g, wf_square(g, wf_sub(g, x, mean)), &over);
    wf_value *count = wf_size(g, x, &over);
    wf_value *unbiased = wf_mul(g, variance, wf_div(g, count, wf_offset(g, count, -1)));
    wf_value *total = wf_offset(g, wf_scale(g, wf_nn_latest(g, seen), spec->decay), 1);
    wf_value *share = wf_div(g, wf_scalar(g, 1), total);
    move_towards(g, kept->mean, mean, share);
    move_towards(g, kept->variance, unbiased, share);
    wf_nn_update(g, seen, total);
    mean = wf_nn_unless_frozen(g, kept->mean, mean);
    return (moments){mean, wf_nn_unless_frozen(g, kept->variance, variance)};
}

wf_value *wf_nn_batch_norm(wf_graph *g, const char *name, wf_value *x,
                           const wf_batch_norm_spec *spec)
{
    wf_shape shape;
    wf_error err = {0};
    if (!x)
        return NULL;
    if (!wf_shape_pick(&x->shape, WF_NAMES(spec->features), &shape, &err))
        return wf_graph_reject(g, &err);
    if (!(spec->decay >= 0 && spec->decay <= 1))
        return wf_graph_fail(g, "the decay must be from 0 to 1, but is %g", spec->decay);
    wf_value *scale = wf_nn_filled_weight(g, name, "scale", &shape, 1);
    wf_value *bias = wf_nn_filled_weight(g, name, "bias", &shape, 0);
    moments m;
    m.mean = state(g, name, "mean", &shape, 0);
    m.variance = state(g, name, "variance", &shape, 1);
    wf_value *seen = state(g, name, "seen", WF_SCALAR, 0);
    if (spec->training)
        m = measure(g, x, &m, seen, spec);
    wf_value *deviation = wf_sqrt(g, wf_offset(g, m.variance, spec->epsilon));
    wf_value *standard = wf_mul(g, wf_sub(g, x, m.mean), wf_div(g, wf_scalar(g, 1), deviation));
    return wf_add(g, wf_mul(g, standard, scale), bias);
}
