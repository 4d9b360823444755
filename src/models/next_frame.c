/* The frame predictor's graph: a turn of the network for each target. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/layers.h"
#include "src/models/next_frame_decode.h"
#include "src/models/next_frame_parts.h"

/* The inputs, each over the whole window. */
typedef struct {
    wf_value *frames;
    wf_value *actions;
    wf_value *rewards;
    wf_value *temperature;
} window;

/* Sums over turns, each [batch]. */
typedef struct {
    wf_value *loss;
    wf_value *reward_hits;
} tally;

static int64_t setting(const wf_frame_turn *turn, const char *name)
{
    return wf_config_integer(turn->config, name);
}

static window read_window(const wf_frame_turn *turn)
{
    wf_graph *g = turn->g;
    const int64_t scored = turn->training ? 0 : setting(turn, "predicted_frames");
    const wf_dim batch = {WF_BATCH, setting(turn, "batch_size")};
    const wf_dim time = {"time", setting(turn, "input_frames") +
                                     wf_max_i64(setting(turn, "target_frames"), scored)};
    const wf_shape *frames = WF_SHAPE(batch, time, {"height", setting(turn, "frame_height")},
                                      {"width", setting(turn, "frame_width")}, {"channel", 3});
    window w = {wf_input(g, "frames", WF_UINT8, frames)};
    if (setting(turn, "num_actions") > 0)
        w.actions = wf_input(g, "actions", WF_INT32, WF_SHAPE(batch, time));
    if (setting(turn, "num_rewards") > 0)
        w.rewards = wf_input(g, "rewards", WF_INT32, WF_SHAPE(batch, time));
    w.temperature = wf_cast(g, wf_input(g, "temperature", WF_FLOAT64, WF_SCALAR), wf_graph_real(g));
    return w;
}

static wf_value *first_history(wf_graph *g, wf_value *frames, int64_t count)
{
    wf_value *x = wf_slice(g, frames, "time", 0, count);
    if (!x)
        return NULL;
    const wf_dim *dims = x->shape.dims;
    x = wf_broadcast(g, x, WF_SHAPE(dims[0], dims[2], dims[3], dims[1], dims[4]));
    return wf_cast(g, x, wf_graph_real(g));
}

/* Of each example and channel; of two middle values, the larger. */
static wf_value *median_color(wf_graph *g, wf_value *history)
{
    const wf_names *pixels = WF_NAMES("height", "width", "time");
    wf_value *half = wf_floor(g, wf_scale(g, wf_offset(g, wf_size(g, history, pixels), 1), 0.5));
    wf_value *upper = wf_mark_largest(g, history, pixels, half);
    return wf_min(g, wf_where(g, upper, history, wf_scalar(g, UINT8_MAX)), pixels);
}

/* A model that has learned to fill in lost pixels stands its own errors better. */
static wf_value *add_noise(const wf_frame_turn *turn, wf_value *history)
{
    wf_graph *g = turn->g;
    const double share = wf_config_real(turn->config, "input_noise");
    if (!history || !turn->training || share == 0)
        return history;
    const wf_shape pixels = wf_shape_without(&history->shape, WF_NAMES("channel"));
    wf_value *lost = wf_gt(g, wf_scalar(g, share), wf_uniform(g, "input_noise", &pixels));
    return wf_broadcast(g, wf_where(g, lost, median_color(g, history), history), &history->shape);
}

/* Drops the oldest frame of the history, and adds one. */
static wf_value *slide(wf_graph *g, wf_value *history, wf_value *frame)
{
    const int64_t kept = wf_frame_size(history, "time") - 1;
    const wf_dim colors = {"channel", wf_frame_size(frame, "channel")};
    frame = wf_reshape(g, frame, WF_NAMES(colors.name), WF_SHAPE({"time", 1}, colors));
    return kept > 0 ? wf_concat(g, wf_slice(g, history, "time", 1, kept), frame, "time") : frame;
}

/* The chance that a true frame is fed back. Over feedback_steps it falls from 1 to about 0.01, or
 * to 0 if it falls in a line. */
static wf_value *share_of_truth(const wf_frame_turn *turn)
{
    wf_graph *g = turn->g;
    wf_value *step = wf_input(g, WF_TRAINING_STEP, WF_FLOAT64, WF_SCALAR);
    wf_value *done =
        wf_scale(g, wf_offset(g, step, -1), 1.0 / (double)setting(turn, "feedback_steps"));
    done = wf_cast(g, done, wf_graph_real(g));
    if (wf_config_is(turn->config, "feedback", "linear"))
        return wf_relu(g, wf_offset(g, wf_neg(g, done), 1));
    if (wf_config_is(turn->config, "feedback", "exponential"))
        return wf_exp(g, wf_scale(g, done, log(0.01)));
    return wf_sigmoid(g, wf_scale(g, wf_offset(g, done, -0.5), -10));
}

static wf_value *choose_feedback(const wf_frame_turn *turn, wf_value *predicted, wf_value *truth)
{
    wf_graph *g = turn->g;
    /* Rounding to whole pixels also keeps the gradient out of earlier turns. */
    predicted = wf_cast(g, wf_cast(g, predicted, WF_UINT8), wf_graph_real(g));
    if (!turn->training || wf_config_is(turn->config, "feedback", "predictions"))
        return predicted;
    if (wf_config_is(turn->config, "feedback", "truth"))
        return truth;
    wf_value *share = share_of_truth(turn);
    wf_value *draw = wf_uniform(g, wf_format("feedback/turn%d", (int)turn->index).text,
                                WF_SHAPE({WF_BATCH, setting(turn, "batch_size")}));
    wf_graph_export(g, "metric/true_feedback", share);
    return wf_where(g, wf_gt(g, share, draw), truth, predicted);
}

static void add_to(wf_graph *g, wf_value **sum, wf_value *term)
{
    *sum = *sum ? wf_add(g, *sum, term) : term;
}

static void score_reward(const wf_frame_turn *turn, wf_value *logits, wf_value *truth, tally *sums)
{
    wf_graph *g = turn->g;
    wf_value *best = wf_top_k(g, logits, "reward", (wf_dim){"best", 1});
    best = wf_reshape(g, best, WF_NAMES("best"), WF_SCALAR);
    add_to(g, &sums->loss, wf_cross_entropy(g, logits, truth, "reward"));
    add_to(g, &sums->reward_hits, wf_eq(g, best, truth));
    if (!turn->training && turn->index == 0)
        wf_graph_export(g, "next_reward", best);
}

static void take_turn(wf_frame_turn *turn, const window *w, tally *sums)
{
    wf_graph *g = turn->g;
    const int64_t time = setting(turn, "input_frames") + turn->index;
    turn->action = w->actions ? wf_frame_at(g, w->actions, time - 1) : NULL;
    const wf_frame_reading reading = wf_frame_network(turn);
    wf_value *truth = wf_cast(g, wf_frame_at(g, w->frames, time), wf_graph_real(g));
    const wf_frame_guess guess = wf_frame_head(turn, reading.features, truth, w->temperature);
    add_to(g, &sums->loss, guess.loss);
    if (w->rewards)
        score_reward(turn, reading.rewards, wf_frame_at(g, w->rewards, time), sums);
    if (!turn->training && turn->index == 0) {
        wf_graph_export(g, "next", wf_cast(g, guess.likeliest, WF_UINT8));
        wf_graph_export(g, "drawn", wf_cast(g, guess.drawn, WF_UINT8));
    }
    if (turn->index + 1 < setting(turn, "target_frames"))
        turn->history = slide(g, turn->history, choose_feedback(turn, guess.likeliest, truth));
}

void wf_next_frame_build(wf_graph *g, const wf_config *config, bool training)
{
    wf_frame_turn turn = {g, config, training};
    if (setting(&turn, "filter_double_steps") > setting(&turn, "num_compress_steps")) {
        wf_graph_fail(g,
                      "filter_double_steps is %" PRId64
                      ", but can be at most num_compress_steps, %" PRId64,
                      setting(&turn, "filter_double_steps"), setting(&turn, "num_compress_steps"));
        return;
    }
    const int64_t targets = setting(&turn, "target_frames");
    const window w = read_window(&turn);
    tally sums = {0};
    turn.history = add_noise(&turn, first_history(g, w.frames, setting(&turn, "input_frames")));
    for (; turn.index < targets; turn.index++)
        take_turn(&turn, &w, &sums);
    wf_value *loss = wf_scale(g, sums.loss, 1.0 / (double)targets);
    if (training)
        wf_graph_export(g, "loss", wf_mean(g, loss, NULL));
    else
        wf_graph_export(g, "task_loss", loss);
    if (w.rewards)
        wf_graph_export(g, "metric/reward_accuracy",
                        wf_scale(g, sums.reward_hits, 1.0 / (double)targets));
}

int64_t wf_next_frame_targets(const wf_config *config)
{
    return wf_config_integer(config, "target_frames");
}

const wf_family wf_next_frame_family = {
    .name = "next_frame",
    .settings = &wf_next_frame_settings,
    .more_settings = &wf_display_settings,
    .content = "clips",
    .unit = "frames",
    .units_per_example = wf_next_frame_targets,
    .build = wf_next_frame_build,
    .suggest = wf_next_frame_suggest,
    .summarize = wf_next_frame_summarize,
};
