/* Layers on images, which have the dimensions "height" and "width". They follow the rules of
 * layers.h. */
#ifndef WF_NN_IMAGE_H
#define WF_NN_IMAGE_H

#include "src/graph/graph.h"

/* The constant [height, width, channels] that tells each pixel where it is. With n = channels / 4
 * and rates from 1 down to 1/10000, it holds n each of sin(row rate), cos(row rate),
 * sin(column rate) and cos(column rate), then zeros. It needs 8 channels or more. */
wf_value *wf_nn_position_signal(wf_graph *g, int64_t height, int64_t width, wf_dim channels);

/* (x - mean) / max(deviation, 1 / sqrt(pixels)), over the height and width. */
wf_value *wf_nn_standardize(wf_graph *g, wf_value *x);

#endif
