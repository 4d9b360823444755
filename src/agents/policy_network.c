/* The policy's network: convolutions for pictures, hidden layers, and two linear heads. */
#include "src/agents/policy.h"
#include "src/data/dataset.h"
#include "src/models/content.h"
#include "src/nn/convolution.h"
#include "src/run/run.h"

#define CHANNELS "channels"
#define HIDDEN "hidden"

#define RELU_GAIN 1.4142135623730951
#define LOGIT_GAIN 0.01 /* so that play starts out nearly uniform */

static bool sees_pictures(const wf_game_traits *traits)
{
    return wf_observation_frame(traits).height > 0;
}

static bool convolves(const wf_policy_spec *spec)
{
    return wf_config_is(spec->config, "policy_network", "auto")
               ? sees_pictures(spec->traits)
               : wf_config_is(spec->config, "policy_network", "convolutional");
}

static bool check_network(const wf_policy_spec *spec, wf_error *err)
{
    if (!convolves(spec))
        return true;
    if (!sees_pictures(spec->traits))
        return wf_fail(err,
                       "convolutions read pictures, but the observations of %s are %s %s; use "
                       "policy_network=dense",
                       spec->traits->name, wf_dtype_name(spec->traits->dtype),
                       wf_shape_text(&spec->traits->shape).text);
    return wf_config_list(spec->config, "policy_channels").count > 0 ||
           wf_fail(err, "policy_channels is empty; give the channels of each convolution, or use "
                        "policy_network=dense");
}

static void warn_of_convolutions(const wf_policy_spec *spec, const wf_watcher *watcher)
{
    static const char *const names[] = {"policy_channels", "policy_window", "policy_stride"};
    for (int i = 0; i < WF_COUNT(names); i++)
        if (wf_setting_is_given(spec->config, names[i]))
            wf_watcher_note(watcher, true,
                            "%s has no effect, as the observations of %s are no pictures", names[i],
                            spec->traits->name);
}

bool wf_policy_suit(wf_config *config, const wf_game_traits *traits, const wf_watcher *watcher,
                    wf_error *err)
{
    const wf_policy_spec spec = {config, traits};
    const char *network = convolves(&spec) ? "convolutional" : "dense";
    if (wf_config_is(config, "policy_network", "auto") && !convolves(&spec))
        warn_of_convolutions(&spec, watcher);
    return check_network(&spec, err) && wf_config_assign(config, "policy_network", network, err);
}

static wf_value *read_stacks(wf_graph *g, const wf_policy_spec *spec, const wf_shape *shape)
{
    wf_value *x = wf_input(g, WF_POLICY_STACKS, spec->traits->dtype, shape);
    x = wf_cast(g, x, wf_graph_real(g));
    return sees_pictures(spec->traits) ? wf_scale(g, x, 1.0 / 255) : x;
}

static wf_value *read_numbers(wf_graph *g, const wf_policy_spec *spec, int64_t rows)
{
    const int64_t count = spec->stack * wf_shape_count(&spec->traits->shape);
    return read_stacks(g, spec, WF_SHAPE({WF_BATCH, rows}, {"input", count}));
}

/* The frames of a stack become the channels of one picture. */
static wf_value *read_pictures(wf_graph *g, const wf_policy_spec *spec, int64_t rows)
{
    const wf_frames frame = wf_observation_frame(spec->traits);
    const wf_dim batch = {WF_BATCH, rows};
    const wf_dim time = {"time", spec->stack};
    const wf_dim height = {"height", frame.height};
    const wf_dim width = {"width", frame.width};
    const wf_dim channel = {"channel", frame.channels};
    wf_value *x = read_stacks(g, spec, WF_SHAPE(batch, time, height, width, channel));
    x = wf_broadcast(g, x, WF_SHAPE(batch, height, width, time, channel));
    return wf_reshape(g, x, WF_NAMES("time", "channel"),
                      WF_SHAPE({"input", time.size * channel.size}));
}

static wf_value *convolve(wf_graph *g, const wf_config *config, wf_value *x)
{
    const wf_numbers channels = wf_config_list(config, "policy_channels");
    wf_window window = wf_image_window(wf_config_integer(config, "policy_window"),
                                       wf_config_integer(config, "policy_stride"), 0);
    window.margin = WF_MARGIN_SAME;
    for (int i = 0; i < channels.count; i++) {
        const wf_phrase layer = wf_format("convolution%d", i);
        const wf_nn_convolution_spec spec = {window,
                                             i == 0 ? "input" : CHANNELS,
                                             {CHANNELS, (int64_t)channels.items[i]},
                                             .bias = true,
                                             .gain = RELU_GAIN};
        wf_graph_scope(g, layer.text);
        x = wf_relu(g, wf_nn_convolution(g, layer.text, x, &spec));
    }
    return x;
}

/* From all dimensions but the batch. */
static wf_value *dense(wf_graph *g, const char *layer, wf_value *x, const wf_shape *to, double gain)
{
    if (!x)
        return NULL;
    const wf_shape features = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH));
    const wf_names from = wf_shape_names(&features);
    wf_graph_scope(g, layer);
    return wf_nn_dense(g, layer, x, &(wf_dense_spec){&from, to, .bias = true, .gain = gain});
}

wf_policy_heads wf_policy_network(wf_graph *g, const wf_policy_spec *spec, int64_t rows)
{
    wf_error why;
    if (!check_network(spec, &why))
        return (wf_policy_heads){wf_graph_fail(g, "%s", why.message)};
    wf_value *x = convolves(spec) ? convolve(g, spec->config, read_pictures(g, spec, rows))
                                  : read_numbers(g, spec, rows);
    const wf_numbers layers = wf_config_list(spec->config, "policy_layers");
    for (int i = 0; i < layers.count; i++)
        x = wf_relu(g, dense(g, wf_format("dense%d", i).text, x,
                             WF_SHAPE({HIDDEN, (int64_t)layers.items[i]}), RELU_GAIN));
    wf_policy_heads heads;
    heads.logits =
        dense(g, "logits", x, WF_SHAPE({WF_POLICY_ACTION, spec->traits->actions}), LOGIT_GAIN);
    heads.value = dense(g, "value", x, WF_SCALAR, 1);
    return heads;
}
