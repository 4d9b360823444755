#include "src/nn/layers.h"

#include <math.h>

#include "src/base/memory.h"
#include "src/graph/layers.h"
#include "src/graph/op.h"
#include "src/graph/ops/rows.h"
#include "src/graph/special.h"

#define LONGEST_TIMESCALE 10000.0

wf_value *wf_nn_variable(wf_graph *g, const char *name, wf_value *initial, bool trainable)
{
    wf_value *known = wf_graph_variable(g, name);
    if (!known || !initial)
        return wf_variable(g, name, initial, trainable);
    if (wf_shape_equal(&known->shape, &initial->shape) && wf_value_is_trainable(known) == trainable)
        return known;
    return wf_graph_fail(g,
                         "'%s' is a %s %s since %s, but here it would be a %s %s; a name that is "
                         "used twice shares its weights, so choose another",
                         name, wf_value_is_trainable(known) ? "weight" : "state",
                         wf_shape_text(&known->shape).text, known->node->scope,
                         trainable ? "weight" : "state", wf_shape_text(&initial->shape).text);
}

static wf_phrase update_name(const wf_value *state)
{
    return wf_format("update/%s", wf_value_name(state));
}

void wf_nn_update(wf_graph *g, wf_value *state, wf_value *next)
{
    if (!state || !next)
        return;
    g = wf_graph_outermost(g);
    if (next->node->graph != g)
        wf_graph_fail(g, "the state '%s' cannot be updated inside a scan; do that after it",
                      wf_value_name(state));
    else if (!wf_shape_covers(&state->shape, &next->shape))
        wf_graph_fail(g, "the state '%s' is %s, but its next value is %s", wf_value_name(state),
                      wf_shape_text(&state->shape).text, wf_shape_text(&next->shape).text);
    next = wf_broadcast(g, wf_cast(g, next, state->dtype), &state->shape);
    wf_graph_export(g, update_name(state).text, next);
}

wf_value *wf_nn_unless_frozen(wf_graph *g, wf_value *state, wf_value *fresh)
{
    fresh = wf_identity(g, fresh);
    if (!state || !fresh || fresh->node->graph != wf_graph_outermost(g))
        return fresh;
    wf_graph_export(g, wf_format(WF_FRESH_PREFIX "%d/%s", fresh->id, wf_value_name(state)).text,
                    fresh);
    return fresh;
}

wf_value *wf_nn_latest(wf_graph *g, wf_value *state)
{
    wf_value *next =
        state ? wf_graph_exported(wf_graph_outermost(g), update_name(state).text) : NULL;
    return next ? next : state;
}

wf_value *wf_nn_random_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double deviation)
{
    const wf_phrase name = wf_format("%s/%s", layer, part);
    return wf_nn_variable(g, name.text, wf_scale(g, wf_normal(g, name.text, shape), deviation),
                          true);
}

wf_value *wf_nn_filled_weight(wf_graph *g, const char *layer, const char *part,
                              const wf_shape *shape, double value)
{
    const wf_phrase name = wf_format("%s/%s", layer, part);
    return wf_nn_variable(g, name.text, wf_fill(g, wf_graph_real(g), shape, value), true);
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

wf_value *wf_nn_dense_weight(wf_graph *g, const char *layer, const wf_shape *shape, double fan_in,
                             const wf_dense_spec *spec)
{
    const double deviation = spec->gain / sqrt(fan_in);
    if (!spec->glorot && !spec->truncated)
        return wf_nn_random_weight(g, layer, "weight", shape, deviation);
    const wf_phrase name = wf_format("%s/weight", layer);
    if (!spec->glorot) {
        wf_value *draws =
            wf_truncated_normal_draw(g, name.text, shape, wf_scalar(g, -2), wf_scalar(g, 2));
        return wf_nn_variable(g, name.text, wf_scale(g, draws, deviation), true);
    }
    const double limit = spec->gain * sqrt(6 / (fan_in + (double)wf_shape_count(spec->to)));
    wf_value *centred = wf_offset(g, wf_uniform(g, name.text, shape), -0.5);
    return wf_nn_variable(g, name.text, wf_scale(g, centred, 2 * limit), true);
}

/* The dimensions `from` as the layer's weight has them. */
static wf_shape weight_inputs(wf_graph *g, const char *layer, wf_shape from, const wf_shape *to)
{
    const wf_value *known = wf_graph_variable(g, wf_format("%s/weight", layer).text);
    const bool shares = known && known->shape.rank == from.rank + to->rank;
    wf_error err = {0};
    for (int d = 0; d < from.rank; d++) {
        const char *name = from.dims[d].name;
        if (shares && known->shape.dims[d].size == from.dims[d].size)
            name = known->shape.dims[d].name;
        else if (wf_shape_find(to, name) >= 0)
            name = wf_intern(wf_format("%s_in", name).text, &err);
        if (name)
            from.dims[d].name = name;
        else
            wf_graph_reject(g, &err);
    }
    return from;
}

static bool check_new(wf_graph *g, const wf_value *x, const wf_dense_spec *spec)
{
    const wf_shape kept = wf_shape_without(&x->shape, spec->from);
    const wf_shape clash = wf_shape_common(spec->to, &kept);
    if (clash.rank > 0)
        wf_graph_fail(g, "its input %s keeps the dimension '%s', so the new one needs another name",
                      wf_shape_text(&x->shape).text, clash.dims[0].name);
    return clash.rank == 0;
}

wf_value *wf_nn_dense(wf_graph *g, const char *name, wf_value *x, const wf_dense_spec *spec)
{
    wf_shape from;
    if (!pick_dims(g, x, spec->from, &from) || !check_new(g, x, spec))
        return NULL;
    wf_shape shape = weight_inputs(g, name, from, spec->to);
    const wf_names summed = wf_shape_names(&shape);
    if (!wf_shape_equal(&shape, &from))
        x = wf_rename(g, x, spec->from, &summed);
    wf_error err;
    if (!wf_shape_extend(&shape, spec->to, &err))
        return wf_graph_reject(g, &err);
    const double fan_in = (double)wf_shape_count(&from);
    x = wf_dot(g, x, wf_nn_dense_weight(g, name, &shape, fan_in, spec), &summed);
    return spec->bias ? wf_add(g, x, wf_nn_filled_weight(g, name, "bias", spec->to, 0)) : x;
}

wf_value *wf_nn_look_up(wf_graph *g, wf_value *table, wf_value *ids)
{
    if (!table || !ids)
        return NULL;
    const wf_shape clash = wf_shape_common(&table->shape, &ids->shape);
    if (clash.rank > 0)
        return wf_graph_fail(g,
                             "the ids %s have the dimension '%s', so the table needs another name",
                             wf_shape_text(&ids->shape).text, clash.dims[0].name);
    return wf_gather(g, table, ids, table->shape.dims[0].name);
}

/* Each feature is worked out from its own number, so `width` may be split. */
wf_value *wf_nn_timing_signal(wf_graph *g, wf_value *positions, wf_dim width)
{
    const int64_t pairs = width.size / 2;
    const double step = -log(LONGEST_TIMESCALE) / (double)wf_max_i64(pairs - 1, 1);
    wf_value *feature = wf_cast(g, wf_range(g, width), wf_graph_real(g));
    wf_value *half = wf_scalar(g, (double)pairs);
    wf_value *is_sine = wf_gt(g, half, feature);
    wf_value *pair = wf_where(g, is_sine, feature, wf_sub(g, feature, half));
    wf_value *angles = wf_mul(g, positions, wf_exp(g, wf_scale(g, pair, step)));
    wf_value *waves = wf_where(g, is_sine, wf_sin(g, angles), wf_cos(g, angles));
    return wf_mul(g, waves, wf_gt(g, half, pair));
}

wf_value *wf_nn_positions(wf_graph *g, const char *name, wf_dim length, wf_dim width, bool learned)
{
    wf_value *positions = wf_range(g, length);
    if (!learned)
        return wf_nn_timing_signal(g, wf_cast(g, positions, wf_graph_real(g)), width);
    /* Its dimension has a name of its own, so that it keeps its size when the length changes. */
    const wf_dim rows = {wf_same(length.name, "position") ? "place" : "position", length.size};
    return wf_nn_look_up(
        g, wf_nn_random_weight(g, name, "weight", WF_SHAPE(rows, width), WF_EMBEDDING_DEVIATION),
        positions);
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

wf_value *wf_nn_rms_norm(wf_graph *g, const char *name, wf_value *x, const char *dim,
                         double epsilon)
{
    wf_shape shape;
    if (!pick_dims(g, x, WF_NAMES(dim), &shape))
        return NULL;
    return wf_rms_norm(g, x, wf_nn_filled_weight(g, name, "scale", &shape, 1), dim, epsilon);
}

wf_value *wf_nn_dropout(wf_graph *g, const char *name, wf_value *x, double rate)
{
    return wf_dropout(g, x, wf_format("%s/dropout", name).text, rate);
}

wf_value *wf_nn_gumbel(wf_graph *g, const char *site, const wf_shape *shape)
{
    return wf_neg(g, wf_log(g, wf_neg(g, wf_log(g, wf_uniform(g, site, shape)))));
}

wf_token_loss wf_nn_token_loss(wf_graph *g, wf_value *logits, wf_value *labels,
                               const wf_token_loss_spec *spec)
{
    wf_value *losses =
        wf_smoothed_cross_entropy(g, logits, labels, spec->vocab, spec->smoothing, spec->padding);
    if (spec->padding == WF_NO_LABEL)
        return (wf_token_loss){wf_mean(g, losses, spec->over)};
    wf_value *one = wf_scalar(g, 1);
    wf_value *real = wf_sub(g, one, wf_eq(g, labels, wf_scalar(g, (double)spec->padding)));
    wf_value *tokens = wf_sum(g, real, spec->over);
    return (wf_token_loss){wf_div(g, wf_sum(g, losses, spec->over), wf_maximum(g, tokens, one)),
                           tokens};
}
