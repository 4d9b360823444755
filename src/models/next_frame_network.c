/* The body of the frame predictor: convolutions that halve the frame and then double it again. */
#include "src/graph/formulas.h"
#include "src/models/next_frame_parts.h"
#include "src/nn/convolution.h"
#include "src/nn/image.h"

#define HIDDEN WF_FRAME_FEATURES
#define NORM_EPSILON 1e-6

enum { REWARD_WIDTH = 128 };

static int64_t setting(const wf_frame_turn *turn, const char *name)
{
    return wf_config_integer(turn->config, name);
}

static wf_dim channels_of(const wf_value *x)
{
    return (wf_dim){HIDDEN, wf_frame_size(x, HIDDEN)};
}

static wf_value *dense(wf_graph *g, const char *layer, wf_value *x, const wf_names *from, wf_dim to)
{
    return wf_nn_dense(g, layer, x,
                       &(wf_dense_spec){from, WF_SHAPE(to), .bias = true, .gain = WF_FRAME_GAIN});
}

static wf_nn_convolution_spec convolution(int64_t window, int64_t stride, wf_dim to)
{
    return (wf_nn_convolution_spec){wf_image_window(window, stride, 1), HIDDEN, to, .bias = true,
                                    .gain = WF_FRAME_GAIN};
}

static wf_value *add_position(wf_graph *g, wf_value *x)
{
    return wf_add(g, x,
                  wf_nn_position_signal(g, wf_frame_size(x, "height"), wf_frame_size(x, "width"),
                                        channels_of(x)));
}

/* Beside that constant, a small object hardly shows at the smallest size, and a model then takes
 * several times as long to learn what one does to a distant part of the frame. */
static wf_value *add_early_position(const wf_frame_turn *turn, wf_value *x)
{
    return wf_config_is(turn->config, "position_signal", "decoder") ? x : add_position(turn->g, x);
}

static wf_value *pad_to_even(wf_graph *g, wf_value *x, const char *name)
{
    return wf_frame_size(x, name) % 2 ? wf_pad(g, x, name, 0, 1, 0) : x;
}

static wf_value *crop_like(wf_graph *g, wf_value *x, const wf_value *like, const char *name)
{
    const int64_t size = wf_frame_size(like, name);
    return wf_frame_size(x, name) > size ? wf_slice(g, x, name, 0, size) : x;
}

/* Each turn has masks of its own. */
static wf_value *drop(const wf_frame_turn *turn, const char *layer, wf_value *x, const char *rate)
{
    const wf_phrase site = wf_format("%s/turn%d", layer, (int)turn->index);
    return wf_nn_dropout(turn->g, site.text, x,
                         turn->training ? wf_config_real(turn->config, rate) : 0);
}

static wf_value *normalize(wf_graph *g, const char *layer, wf_value *x)
{
    return wf_nn_norm(g, wf_format("%s/norm", layer).text, x, HIDDEN, NORM_EPSILON);
}

/* x sigmoid(A a) + B a, for the one-hot action a. */
static wf_value *gate(const wf_frame_turn *turn, const char *layer, wf_value *x)
{
    if (!turn->action)
        return x;
    wf_graph *g = turn->g;
    wf_value *a = wf_one_hot(g, turn->action, (wf_dim){"action", setting(turn, "num_actions")});
    const wf_names *from = WF_NAMES("action");
    wf_value *opening = dense(g, wf_format("%s/action_gate", layer).text, a, from, channels_of(x));
    wf_value *shift = dense(g, wf_format("%s/action_shift", layer).text, a, from, channels_of(x));
    return wf_add(g, wf_mul(g, x, wf_sigmoid(g, opening)), shift);
}

static wf_value *halve(const wf_frame_turn *turn, int level, wf_value *x)
{
    wf_graph *g = turn->g;
    const wf_phrase layer = wf_format("down%d", level);
    const int64_t growth = level < setting(turn, "filter_double_steps") ? 2 : 1;
    const wf_nn_convolution_spec spec =
        convolution(4, 2, (wf_dim){HIDDEN, growth * wf_frame_size(x, HIDDEN)});
    wf_graph_scope(g, layer.text);
    x = drop(turn, layer.text, x, "dropout");
    x = pad_to_even(g, pad_to_even(g, x, "height"), "width");
    x = wf_relu(g, wf_nn_convolution(g, layer.text, add_early_position(turn, x), &spec));
    return normalize(g, layer.text, x);
}

static wf_value *mix(const wf_frame_turn *turn, int index, wf_value *x)
{
    wf_graph *g = turn->g;
    const wf_phrase layer = wf_format("middle%d", index);
    const wf_nn_convolution_spec spec = convolution(3, 1, channels_of(x));
    wf_graph_scope(g, layer.text);
    wf_value *y = drop(turn, layer.text, x, "residual_dropout");
    y = wf_relu(g, wf_nn_convolution(g, layer.text, y, &spec));
    return index == 0 ? y : normalize(g, layer.text, wf_add(g, x, y));
}

static wf_value *double_up(const wf_frame_turn *turn, int level, wf_value *x, wf_value *skip)
{
    wf_graph *g = turn->g;
    const wf_phrase layer = wf_format("up%d", level);
    const wf_nn_convolution_spec spec = convolution(4, 2, channels_of(skip));
    wf_graph_scope(g, layer.text);
    x = gate(turn, layer.text, drop(turn, layer.text, x, "dropout"));
    x = wf_relu(g, wf_nn_transposed_convolution(g, layer.text, x, &spec));
    x = crop_like(g, crop_like(g, x, skip, "height"), skip, "width");
    return add_position(g, normalize(g, layer.text, wf_add(g, x, skip)));
}

/* In footage a frame differs from the next by a few levels, which would be lost beside the picture
 * itself. So the network sees those differences magnified, and then the last frame. */
static wf_value *magnify_changes(wf_graph *g, wf_value *history)
{
    const int64_t count = wf_frame_size(history, "time");
    wf_value *last = wf_slice(g, history, "time", count - 1, 1);
    last = wf_scale(g, wf_offset(g, last, -128), 1.0 / 64);
    if (count == 1)
        return last;
    return wf_concat(g, wf_scale(g, wf_differences(g, history, "time"), 1.0 / 4), last, "time");
}

static wf_value *scale_inputs(const wf_frame_turn *turn)
{
    if (wf_config_is(turn->config, "input_scaling", "standardize"))
        return wf_nn_standardize(turn->g, turn->history);
    if (wf_config_is(turn->config, "input_scaling", "changes"))
        return magnify_changes(turn->g, turn->history);
    return wf_scale(turn->g, turn->history, 1.0 / 32);
}

static wf_value *embed(const wf_frame_turn *turn)
{
    wf_graph_scope(turn->g, "embed");
    const wf_dim channels = {HIDDEN, setting(turn, "hidden_size")};
    wf_value *x =
        dense(turn->g, "embed", scale_inputs(turn), WF_NAMES("time", "channel"), channels);
    return add_early_position(turn, x);
}

static wf_value *guess_reward(const wf_frame_turn *turn, wf_value *smallest, wf_value *features)
{
    wf_graph *g = turn->g;
    const wf_names *space = WF_NAMES("height", "width");
    wf_graph_scope(g, "reward");
    wf_value *pooled = wf_config_is(turn->config, "reward_pooling", "max")
                           ? wf_max(g, features, space)
                           : wf_mean(g, features, space);
    wf_value *x = wf_concat(g, wf_mean(g, smallest, space), pooled, HIDDEN);
    x = dense(g, "reward/inner", x, WF_NAMES(HIDDEN), (wf_dim){"d_ff", REWARD_WIDTH});
    return dense(g, "reward/logits", wf_relu(g, x), WF_NAMES("d_ff"),
                 (wf_dim){"reward", setting(turn, "num_rewards")});
}

wf_frame_reading wf_frame_network(const wf_frame_turn *turn)
{
    const int levels = (int)setting(turn, "num_compress_steps");
    wf_value *skips[WF_MAX_HALVINGS];
    wf_value *x = embed(turn);
    for (int level = 0; level < levels; level++) {
        skips[level] = x;
        x = halve(turn, level, x);
    }
    wf_value *smallest = gate(turn, "middle", x);
    x = smallest;
    for (int i = 0; i < setting(turn, "num_hidden_layers"); i++)
        x = mix(turn, i, x);
    for (int level = levels - 1; level >= 0; level--)
        x = double_up(turn, level, x, skips[level]);
    const bool has_rewards = setting(turn, "num_rewards") > 0;
    return (wf_frame_reading){x, has_rewards ? guess_reward(turn, smallest, x) : NULL};
}
