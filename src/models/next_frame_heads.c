/* The four ways in which the frame predictor turns features into a frame. */
#include <limits.h>

#include "src/graph/formulas.h"
#include "src/graph/layers.h"
#include "src/graph/losses.h"
#include "src/models/next_frame_parts.h"

#define LAYER "pixels"
#define NOISE "pixels/draw"
#define FRAME "height", "width", "channel"

/* Most pixels of a drawn scene are dark, so predictions start dark. */
#define FIRST_LOGIT (-3.0)
/* Lifts the gradient of the sigmoid's loss to the order of the clipping norm. */
#define SIGMOID_LOSS_WEIGHT 50.0
/* A value that is known to within this many nats is left alone. */
#define LOSS_CUTOFF 0.01

/* Features to `outputs`, which start near `bias`. */
static wf_value *project(wf_graph *g, wf_value *features, const wf_shape *outputs, double gain,
                         double bias)
{
    const wf_dense_spec spec = {WF_NAMES(WF_FRAME_FEATURES), outputs, .gain = gain};
    wf_value *x = wf_nn_dense(g, LAYER, features, &spec);
    return wf_add(g, x, wf_nn_filled_weight(g, LAYER, "bias", outputs, bias));
}

static wf_value *uniform_like(wf_graph *g, const wf_value *x)
{
    return x ? wf_uniform(g, NOISE, &x->shape) : NULL;
}

static wf_value *logistic_like(wf_graph *g, const wf_value *x)
{
    wf_value *u = uniform_like(g, x);
    return wf_sub(g, wf_log(g, u), wf_log1p(g, wf_neg(g, u)));
}

static wf_dim colors_of(const wf_value *frame)
{
    return (wf_dim){"channel", wf_frame_size(frame, "channel")};
}

/* One logit for each value, whose sigmoid is its brightness. A draw adds logistic noise to it. */

static wf_value *brightness(wf_graph *g, wf_value *logits)
{
    return wf_scale(g, wf_sigmoid(g, logits), UINT8_MAX);
}

static wf_frame_guess by_sigmoid(wf_graph *g, wf_value *features, wf_value *truth,
                                 wf_value *temperature)
{
    wf_value *logits = project(g, features, WF_SHAPE(colors_of(truth)), WF_FRAME_GAIN, FIRST_LOGIT);
    wf_value *terms = wf_bernoulli_loss(g, logits, wf_scale(g, truth, 1.0 / UINT8_MAX));
    wf_value *noise = logistic_like(g, logits);
    return (wf_frame_guess){
        .loss = wf_scale(g, wf_mean(g, terms, WF_NAMES(FRAME)), SIGMOID_LOSS_WEIGHT),
        .likeliest = brightness(g, logits),
        .drawn = brightness(g, wf_add(g, logits, wf_mul(g, noise, temperature))),
    };
}

/* A logit for each of a value's bits. A drawn scene has few colours, and this gives one of them
 * exactly, so a frame that is fed back has no small errors to grow. It costs a thirtieth of the
 * next head. A draw adds logistic noise. */

/* 1, 2, 4, ... */
static wf_value *bit_worths(wf_graph *g)
{
    wf_value *places = wf_cast(g, wf_range(g, (wf_dim){"bit", CHAR_BIT}), wf_graph_real(g));
    return wf_floor(g, wf_offset(g, wf_pow(g, wf_scalar(g, 2), places), 0.5));
}

static wf_value *to_bits(wf_graph *g, wf_value *frame)
{
    wf_value *levels = wf_cast(g, wf_range(g, (wf_dim){"level", UINT8_MAX + 1}), wf_graph_real(g));
    wf_value *shifted = wf_floor(g, wf_div(g, levels, bit_worths(g)));
    wf_value *table = wf_sub(g, shifted, wf_scale(g, wf_floor(g, wf_scale(g, shifted, 0.5)), 2));
    return wf_gather(g, table, wf_cast(g, frame, WF_INT32), "level");
}

static wf_value *from_bits(wf_graph *g, wf_value *logits)
{
    return wf_dot(g, wf_gt(g, logits, wf_scalar(g, 0)), bit_worths(g), WF_NAMES("bit"));
}

static wf_frame_guess by_bits(wf_graph *g, wf_value *features, wf_value *truth,
                              wf_value *temperature)
{
    const wf_shape *bits = WF_SHAPE(colors_of(truth), {"bit", CHAR_BIT});
    wf_value *logits = project(g, features, bits, WF_FRAME_GAIN, FIRST_LOGIT);
    wf_value *terms = wf_bernoulli_loss(g, logits, to_bits(g, truth));
    wf_value *noise = logistic_like(g, logits);
    return (wf_frame_guess){
        .loss = wf_scale(g, wf_mean(g, terms, WF_NAMES(FRAME, "bit")), SIGMOID_LOSS_WEIGHT),
        .likeliest = from_bits(g, logits),
        .drawn = from_bits(g, wf_add(g, logits, wf_mul(g, noise, temperature))),
    };
}

/* A logit for each of a value's 256 levels. Adding Gumbel noise makes the largest a draw. */

static wf_value *likeliest_level(wf_graph *g, wf_value *logits)
{
    wf_value *best = wf_top_k(g, logits, "level", (wf_dim){"best", 1});
    return wf_cast(g, wf_reshape(g, best, WF_NAMES("best"), WF_SCALAR), wf_graph_real(g));
}

static wf_frame_guess by_softmax(wf_graph *g, wf_value *features, wf_value *truth,
                                 wf_value *temperature)
{
    const wf_shape *levels = WF_SHAPE(colors_of(truth), {"level", UINT8_MAX + 1});
    wf_value *logits = project(g, features, levels, WF_FRAME_GAIN, 0);
    wf_value *terms = wf_cross_entropy(g, logits, wf_cast(g, truth, WF_INT32), "level");
    wf_value *noise = wf_neg(g, wf_log(g, wf_neg(g, wf_log(g, uniform_like(g, logits)))));
    return (wf_frame_guess){
        .loss = wf_mean(g, wf_relu(g, wf_offset(g, terms, -LOSS_CUTOFF)), WF_NAMES(FRAME)),
        .likeliest = likeliest_level(g, logits),
        .drawn = likeliest_level(g, wf_add(g, logits, wf_mul(g, noise, temperature))),
    };
}

/* The last frame plus a change, which each pixel mixes from differences that the history itself
 * holds. The mix starts at zero, and can paint nothing that is not there, so a short clip is
 * enough to learn it from. A draw makes the whole change larger or smaller. */

/* Each pixel's neighbour one step before or after it; at the edge, itself. */
static wf_value *neighbour(wf_graph *g, wf_value *x, const char *side, bool after)
{
    const int64_t size = wf_frame_size(x, side);
    if (size == 1)
        return x;
    wf_value *edge = wf_slice(g, x, side, after ? size - 1 : 0, 1);
    wf_value *rest = wf_slice(g, x, side, after ? 1 : 0, size - 1);
    return after ? wf_concat(g, rest, edge, side) : wf_concat(g, edge, rest, side);
}

/* Whole planes are the fast way through elementwise ops, since a pixel has only a few values. */
static wf_value *as_planes(wf_graph *g, wf_value *x)
{
    if (!x)
        return NULL;
    const wf_names *space = WF_NAMES("height", "width");
    wf_shape shape = wf_shape_without(&x->shape, space);
    for (int i = 0; i < space->count; i++)
        shape.dims[shape.rank++] = wf_shape_dim(&x->shape, space->names[i]);
    return wf_broadcast(g, x, &shape);
}

enum { NEIGHBOURS = 4, MOST_TERMS = WF_MAX_INPUT_FRAMES + 2 * NEIGHBOURS };

/* The differences between successive frames; then those of the last frame, and of the last change,
 * from their neighbours. Returns how many there are. */
static int list_terms(wf_graph *g, wf_value *history, wf_value *terms[MOST_TERMS])
{
    const int64_t frames = wf_frame_size(history, "time");
    int count = 0;
    for (int64_t t = 1; t < frames; t++)
        terms[count++] = wf_sub(g, wf_frame_at(g, history, t), wf_frame_at(g, history, t - 1));
    wf_value *const moved[] = {wf_frame_at(g, history, frames - 1),
                               count ? terms[count - 1] : NULL};
    for (int m = 0; m < (frames > 1 ? 2 : 1); m++)
        for (int i = 0; i < NEIGHBOURS; i++)
            terms[count++] =
                wf_sub(g, neighbour(g, moved[m], i < 2 ? "height" : "width", i % 2), moved[m]);
    return count;
}

static wf_value *mix_terms(wf_graph *g, wf_value *history, wf_value *features)
{
    wf_value *terms[MOST_TERMS];
    const wf_dim count = {"time", list_terms(g, history, terms)};
    wf_value *stacked = wf_stack(g, terms, count.size, "term");
    wf_value *mix = as_planes(g, project(g, features, WF_SHAPE({"term", count.size}), 0, 0));
    return wf_sum(g, wf_mul(g, stacked, mix), WF_NAMES("term"));
}

static wf_frame_guess by_change(wf_graph *g, wf_value *history, wf_value *features, wf_value *truth,
                                wf_value *temperature)
{
    history = as_planes(g, history);
    truth = as_planes(g, truth);
    wf_value *last = wf_frame_at(g, history, wf_frame_size(history, "time") - 1);
    wf_value *change = mix_terms(g, history, features);
    wf_value *next = wf_add(g, last, change);
    wf_value *error =
        wf_mean(g, wf_normal_loss(g, next, truth, WF_SQUARED_ERROR_VARIANCE), WF_NAMES(FRAME));
    wf_value *noise = wf_normal(g, NOISE, WF_SHAPE({WF_BATCH, wf_frame_size(last, WF_BATCH)}));
    return (wf_frame_guess){
        .loss = wf_log1p(g, error), /* as in PSNR, a calm frame counts as much as a busy one */
        .likeliest = wf_move_last(g, next, "channel"),
        .drawn = wf_move_last(g, wf_add(g, next, wf_mul(g, change, wf_mul(g, noise, temperature))),
                              "channel"),
    };
}

wf_frame_guess wf_frame_head(const wf_frame_turn *turn, wf_value *features, wf_value *truth,
                             wf_value *temperature)
{
    wf_graph_scope(turn->g, LAYER);
    if (wf_config_is(turn->config, "pixel_head", "change"))
        return by_change(turn->g, turn->history, features, truth, temperature);
    if (wf_config_is(turn->config, "pixel_head", "softmax"))
        return by_softmax(turn->g, features, truth, temperature);
    if (wf_config_is(turn->config, "pixel_head", "bits"))
        return by_bits(turn->g, features, truth, temperature);
    return by_sigmoid(turn->g, features, truth, temperature);
}
