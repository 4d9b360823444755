/* The parts of the frame predictor's graph, for its own files. They follow the rules of graph.h:
 * NULL in, NULL out. Pixels are reals from 0 to 255. A frame is [batch, height, width, channel],
 * and a history is [batch, height, width, time, channel], oldest first. */
#ifndef WF_MODELS_NEXT_FRAME_PARTS_H
#define WF_MODELS_NEXT_FRAME_PARTS_H

#include "src/models/next_frame.h"
#include "src/nn/layers.h"

#define WF_FRAME_FEATURES "hidden"
/* Dense and convolution weights start with this deviation, over the root of their fan in. */
#define WF_FRAME_GAIN 0.6

enum { WF_MAX_HALVINGS = 12, WF_MAX_INPUT_FRAMES = 64 };

/* One application of the network. All turns share their weights. */
typedef struct {
    wf_graph *g;
    const wf_config *config;
    bool training;
    int64_t index;
    wf_value *history;
    wf_value *action; /* int32 [batch], taken at the history's last frame; NULL without actions */
} wf_frame_turn;

typedef struct {
    wf_value *features; /* [batch, height, width, hidden] */
    wf_value *rewards;  /* logits [batch, reward]; NULL without rewards */
} wf_frame_reading;

wf_frame_reading wf_frame_network(const wf_frame_turn *turn);

/* What a head makes of the features. The frames are not rounded yet. */
typedef struct {
    wf_value *loss; /* [batch] */
    wf_value *likeliest;
    wf_value *drawn; /* at a temperature; as that falls to 0 it becomes the likeliest */
} wf_frame_guess;

/* By the head that the setting pixel_head names. `temperature` is a scalar. */
wf_frame_guess wf_frame_head(const wf_frame_turn *turn, wf_value *features, wf_value *truth,
                             wf_value *temperature);

/* 1 once building has failed. */
static inline int64_t wf_frame_size(const wf_value *x, const char *name)
{
    return x ? wf_shape_size(&x->shape, name) : 1;
}

/* The entry at one time, without that dimension. */
static inline wf_value *wf_frame_at(wf_graph *g, wf_value *x, int64_t time)
{
    return wf_reshape(g, wf_slice(g, x, "time", time, 1), WF_NAMES("time"), WF_SCALAR);
}

#endif
