#include "src/nn/image.h"

#include <inttypes.h>
#include <math.h>

#include "src/nn/layers.h"

static double signal_at(int64_t row, int64_t column, int64_t channel, int64_t rates)
{
    const int64_t quarter = channel / rates;
    if (quarter > 3)
        return 0;
    const double rate = pow(10000, -(double)(channel % rates) / (double)(rates - 1));
    const double angle = rate * (double)(quarter < 2 ? row : column);
    return quarter % 2 ? cos(angle) : sin(angle);
}

wf_value *wf_nn_position_signal(wf_graph *g, int64_t height, int64_t width, wf_dim channels)
{
    if (channels.size < 8)
        return wf_graph_fail(g,
                             "the position signal needs 8 channels or more, but '%s' has %" PRId64,
                             channels.name, channels.size);
    wf_error err = {0};
    const wf_shape *shape = WF_SHAPE({"height", height}, {"width", width}, channels);
    wf_tensor *signal = wf_tensor_new(wf_graph_real(g), shape, NULL, &err);
    if (!signal)
        return wf_graph_fail(g, "%s", err.message);
    for (int64_t i = 0; i < wf_tensor_count(signal); i++) {
        const int64_t pixel = i / channels.size;
        wf_element_set(
            wf_graph_real(g), wf_tensor_edit(signal), i,
            signal_at(pixel / width, pixel % width, i % channels.size, channels.size / 4));
    }
    wf_value *constant = wf_constant(g, signal);
    wf_tensor_unref(signal);
    return constant;
}

wf_value *wf_nn_standardize(wf_graph *g, wf_value *x)
{
    const wf_names *space = WF_NAMES("height", "width");
    wf_value *centered = wf_sub(g, x, wf_mean(g, x, space));
    wf_value *variance = wf_mean(g, wf_square(g, centered), space);
    wf_value *least = wf_div(g, wf_scalar_like(g, x, 1), wf_size(g, x, space));
    return wf_div(g, centered, wf_sqrt(g, wf_maximum(g, variance, least)));
}
