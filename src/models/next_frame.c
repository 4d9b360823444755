#include "src/models/next_frame.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/nn/image.h"
#include "src/nn/layers.h"

enum { MAX_HALVINGS = 12 };

#define HIDDEN "hidden"
#define NORM_EPSILON 1e-6
#define GAIN 0.6
/* Most pixels of most clips are dark, so predictions start dark. */
#define FIRST_LOGIT (-3.0)
/* Lifts the loss's gradient to the order of the clipping norm. */
#define PIXEL_LOSS_WEIGHT 50.0

static const wf_setting settings[] = {
    {"frame_height", WF_SETTING_INTEGER, "64", "Rows of a frame.", 1, 4096},
    {"frame_width", WF_SETTING_INTEGER, "64", "Columns of a frame.", 1, 4096},
    {"input_frames", WF_SETTING_INTEGER, "2", "Frames that the model reads.", 1, 64,
     .aliases = WF_WORDS("video_num_input_frames")},
    {"target_frames", WF_SETTING_INTEGER, "1",
     "Frames that the loss covers, each fed back in turn.", 1, 64,
     .aliases = WF_WORDS("video_num_target_frames")},
    {"predicted_frames", WF_SETTING_INTEGER, "3", "Frames that a summary predicts and scores.", 1,
     WF_MAX_PREDICTED_FRAMES},
    {"input_scaling", WF_SETTING_CHOICE, "fixed",
     "Divides pixels by 32, or standardises each frame and channel.",
     .choices = WF_WORDS("fixed", "standardize")},
    {"hidden_size", WF_SETTING_INTEGER, "16", "Channels at full size.", 8, 4096},
    {"num_compress_steps", WF_SETTING_INTEGER, "3", "Convolutions that halve the frame's sides.", 1,
     MAX_HALVINGS},
    {"filter_double_steps", WF_SETTING_INTEGER, "1", "How many of them also double the channels.",
     0, MAX_HALVINGS},
    {"num_hidden_layers", WF_SETTING_INTEGER, "1", "Convolutions at the smallest size.", 0, 64},
    {"dropout", WF_SETTING_REAL, "0", "Rate of dropout before each convolution.", 0, 0.99},
    {"max_display_outputs", WF_SETTING_INTEGER, "10", "Held-out clips in a summary.", 0, 1000},
    {"border_percent", WF_SETTING_REAL, "2", "Thickness of a summary's borders.", 0, 50},
};

typedef struct {
    wf_graph *g;
    const wf_config *config;
    double dropout;
} network;

static int64_t setting(const network *net, const char *name)
{
    return wf_config_integer(net->config, name);
}

/* 1 once building has failed. */
static int64_t size_of(const wf_value *x, const char *name)
{
    return x ? wf_shape_size(&x->shape, name) : 1;
}

static wf_value *add_position(wf_graph *g, wf_value *x)
{
    const wf_dim channels = {HIDDEN, size_of(x, HIDDEN)};
    return wf_add(g, x,
                  wf_nn_position_signal(g, size_of(x, "height"), size_of(x, "width"), channels));
}

static wf_value *pad_to_even(wf_graph *g, wf_value *x, const char *name)
{
    return size_of(x, name) % 2 ? wf_pad(g, x, name, 0, 1, 0) : x;
}

static wf_value *crop_like(wf_graph *g, wf_value *x, const wf_value *like, const char *name)
{
    return size_of(x, name) > size_of(like, name) ? wf_slice(g, x, name, 0, size_of(like, name))
                                                  : x;
}

static wf_value *drop(const network *net, const char *layer, wf_value *x)
{
    return wf_nn_dropout(net->g, layer, x, net->dropout);
}

static wf_value *normalize(wf_graph *g, const char *layer, wf_value *x)
{
    return wf_nn_norm(g, wf_format("%s/norm", layer).text, x, HIDDEN, NORM_EPSILON);
}

static wf_value *halve(const network *net, int level, wf_value *x)
{
    wf_graph *g = net->g;
    const wf_phrase layer = wf_format("down%d", level);
    const int64_t growth = level < setting(net, "filter_double_steps") ? 2 : 1;
    const wf_nn_convolution_spec spec = {{HIDDEN, growth * size_of(x, HIDDEN)},
                                         .window = 4,
                                         .stride = 2,
                                         .padding = 1,
                                         .gain = GAIN};
    wf_graph_scope(g, layer.text);
    x = pad_to_even(g, pad_to_even(g, drop(net, layer.text, x), "height"), "width");
    x = wf_relu(g, wf_nn_convolution(g, layer.text, add_position(g, x), &spec));
    return normalize(g, layer.text, x);
}

static wf_value *mix(const network *net, int index, wf_value *x)
{
    wf_graph *g = net->g;
    const wf_phrase layer = wf_format("middle%d", index);
    const wf_nn_convolution_spec spec = {
        {HIDDEN, size_of(x, HIDDEN)}, .window = 3, .stride = 1, .padding = 1, .gain = GAIN};
    wf_graph_scope(g, layer.text);
    x = drop(net, layer.text, x);
    wf_value *y = wf_relu(g, wf_nn_convolution(g, layer.text, x, &spec));
    return index == 0 ? y : normalize(g, layer.text, wf_add(g, x, y));
}

static wf_value *double_up(const network *net, int level, wf_value *x, wf_value *skip)
{
    wf_graph *g = net->g;
    const wf_phrase layer = wf_format("up%d", level);
    const wf_nn_convolution_spec spec = {{HIDDEN, size_of(skip, HIDDEN)},
                                         .window = 4,
                                         .stride = 2,
                                         .padding = 1,
                                         .transposed = true,
                                         .gain = GAIN};
    wf_graph_scope(g, layer.text);
    x = wf_relu(g, wf_nn_convolution(g, layer.text, drop(net, layer.text, x), &spec));
    x = crop_like(g, crop_like(g, x, skip, "height"), skip, "width");
    return add_position(g, normalize(g, layer.text, wf_add(g, x, skip)));
}

static wf_value *embed(const network *net, wf_value *history)
{
    wf_graph *g = net->g;
    wf_graph_scope(g, "embed");
    wf_value *x = wf_config_is(net->config, "input_scaling", "fixed")
                      ? wf_scale(g, history, 1.0 / 32)
                      : wf_nn_standardize(g, history);
    const wf_dense_spec spec = {WF_NAMES("time", "channel"),
                                WF_SHAPE({HIDDEN, setting(net, "hidden_size")}), .bias = true,
                                .gain = GAIN};
    return add_position(g, wf_nn_dense(g, "embed", x, &spec));
}

/* From real pixels [batch, height, width, time, channel] to the logits of the next frame's. */
static wf_value *predict(const network *net, wf_value *history)
{
    wf_graph *g = net->g;
    const int levels = (int)setting(net, "num_compress_steps");
    wf_value *skips[MAX_HALVINGS];
    wf_value *x = embed(net, history);
    for (int level = 0; level < levels; level++) {
        skips[level] = x;
        x = halve(net, level, x);
    }
    for (int i = 0; i < setting(net, "num_hidden_layers"); i++)
        x = mix(net, i, x);
    for (int level = levels - 1; level >= 0; level--)
        x = double_up(net, level, x, skips[level]);

    wf_graph_scope(g, "pixels");
    const wf_shape *colors = WF_SHAPE({"channel", size_of(history, "channel")});
    x = wf_nn_dense(g, "pixels", x, &(wf_dense_spec){WF_NAMES(HIDDEN), colors, .gain = GAIN});
    x = wf_add(g, x, wf_nn_filled_weight(g, "pixels", "bias", colors, FIRST_LOGIT));
    return wf_reshape(g, x, WF_NAMES("channel"), WF_SHAPE({"time", 1}, colors->dims[0]));
}

/* Some of the input's frames as reals, with the time of each pixel beside its channel. */
static wf_value *take_frames(wf_graph *g, wf_value *frames, int64_t first, int64_t count)
{
    wf_value *x = wf_slice(g, frames, "time", first, count);
    if (!x)
        return NULL;
    const wf_dim *dims = x->shape.dims;
    x = wf_broadcast(g, x, WF_SHAPE(dims[0], dims[2], dims[3], dims[1], dims[4]));
    return wf_cast(g, x, wf_graph_real(g));
}

/* [batch]: the mean cross-entropy of each value's sigmoid against its brightness. */
static wf_value *pixel_loss(wf_graph *g, wf_value *logits, wf_value *truth)
{
    wf_value *terms =
        wf_sub(g, wf_softplus(g, logits), wf_mul(g, logits, wf_scale(g, truth, 1.0 / UINT8_MAX)));
    return wf_mean(g, terms, WF_NAMES("height", "width", "time", "channel"));
}

/* Drops the oldest frame of the history, and adds one. */
static wf_value *feed_back(wf_graph *g, wf_value *history, wf_value *pixels)
{
    const int64_t kept = size_of(history, "time") - 1;
    wf_value *frame = wf_cast(g, pixels, wf_graph_real(g));
    return kept > 0 ? wf_concat(g, wf_slice(g, history, "time", 1, kept), frame, "time") : frame;
}

static void export_outputs(wf_graph *g, wf_value *outputs, const wf_shape *frames)
{
    wf_shape shape = *frames;
    shape.dims[1].size = size_of(outputs, "time");
    wf_graph_export(g, "outputs", wf_broadcast(g, outputs, &shape));
}

static void build(wf_graph *g, const wf_config *config, bool training)
{
    const network net = {g, config, training ? wf_config_real(config, "dropout") : 0};
    if (setting(&net, "filter_double_steps") > setting(&net, "num_compress_steps")) {
        wf_graph_fail(g,
                      "filter_double_steps is %" PRId64
                      ", but can be at most num_compress_steps, %" PRId64,
                      setting(&net, "filter_double_steps"), setting(&net, "num_compress_steps"));
        return;
    }
    const int64_t inputs = setting(&net, "input_frames");
    const int64_t targets = setting(&net, "target_frames");
    const int64_t turns =
        training ? targets : wf_max_i64(targets, setting(&net, "predicted_frames"));
    const wf_shape *shape =
        WF_SHAPE({WF_BATCH, setting(&net, "batch_size")}, {"time", inputs + turns},
                 {"height", setting(&net, "frame_height")}, {"width", setting(&net, "frame_width")},
                 {"channel", 3});
    wf_value *frames = wf_input(g, "frames", WF_UINT8, shape);
    wf_value *history = take_frames(g, frames, 0, inputs);
    wf_value *loss = NULL;
    wf_value *outputs = NULL;
    for (int64_t turn = 0; turn < turns; turn++) {
        wf_value *logits = predict(&net, history);
        if (turn < targets) {
            wf_value *term = pixel_loss(g, logits, take_frames(g, frames, inputs + turn, 1));
            loss = turn == 0 ? term : wf_add(g, loss, term);
        }
        /* Rounding to whole pixels also keeps the gradient out of earlier turns. */
        wf_value *pixels = wf_cast(g, wf_scale(g, wf_sigmoid(g, logits), UINT8_MAX), WF_UINT8);
        outputs = turn == 0 ? pixels : wf_concat(g, outputs, pixels, "time");
        history = feed_back(g, history, pixels);
    }
    loss = wf_scale(g, loss, PIXEL_LOSS_WEIGHT / (double)targets);
    if (training) {
        wf_graph_export(g, "loss", wf_mean(g, loss, NULL));
    } else {
        wf_graph_export(g, "task_loss", loss);
        export_outputs(g, outputs, shape);
    }
}

static int64_t frames_per_example(const wf_config *config)
{
    return wf_config_integer(config, "target_frames");
}

const wf_family wf_next_frame_family = {
    .name = "next_frame",
    .settings = &(const wf_settings){"model", settings, WF_COUNT(settings)},
    .content = "clips",
    .unit = "frames",
    .units_per_example = frames_per_example,
    .build = build,
    .summarize = wf_next_frame_summarize,
};
