/* Layers that slide a window along one or two dimensions. They follow the rules of layers.h. */
#ifndef WF_NN_CONVOLUTION_H
#define WF_NN_CONVOLUTION_H

#include "src/nn/layers.h"

typedef enum {
    WF_MARGIN_GIVEN,  /* `padding` at each end */
    WF_MARGIN_SAME,   /* a side becomes side / stride, rounded up; transposed, side * stride */
    WF_MARGIN_CAUSAL, /* the same, but all at the start, so that no position sees a later one */
} wf_margin;

typedef struct {
    wf_names over; /* one or two */
    int64_t sizes[2];
    int64_t stride;
    int64_t padding;
    wf_margin margin;
    int64_t dilation; /* how far apart the window's places are; 0 is as 1 */
} wf_window;

/* A square window on "height" and "width". */
wf_window wf_image_window(int64_t size, int64_t stride, int64_t padding);

typedef struct {
    wf_window window;
    const char *from; /* the channels of x */
    wf_dim to;        /* those of the result; on the weights, "filters" if it has the same name */
    bool bias;
    double gain; /* these three are as in wf_dense_spec */
    bool glorot;
    bool truncated;
    int64_t multiplier; /* of a depthwise filter: how many it has for each channel */
} wf_nn_convolution_spec;

/* x convolved with "name/weight" [window_row, window_column, from, to], plus "name/bias". Along one
 * dimension, the window has one column. The result has the other dimensions of x, then those of the
 * window, then `to`. */
wf_value *wf_nn_convolution(wf_graph *g, const char *name, wf_value *x,
                            const wf_nn_convolution_spec *spec);
/* Its transpose, whose weight ends in [to, from]. */
wf_value *wf_nn_transposed_convolution(wf_graph *g, const char *name, wf_value *x,
                                       const wf_nn_convolution_spec *spec);
/* Each channel by itself, with "name/weight" [window_row, window_column, from, multiplier]. The
 * result has `multiplier` channels in a row for each, under the name `from`. `to` and `bias` are
 * not read. */
wf_value *wf_nn_depthwise_convolution(wf_graph *g, const char *name, wf_value *x,
                                      const wf_nn_convolution_spec *spec);
/* The layer "name/depthwise", and then "name/pointwise", a convolution with a window of 1. */
wf_value *wf_nn_separable_convolution(wf_graph *g, const char *name, wf_value *x,
                                      const wf_nn_convolution_spec *spec);

/* The largest, or the mean, in each window. Padding counts in neither, and there is no dilation. */
wf_value *wf_nn_max_pool(wf_graph *g, wf_value *x, const wf_window *window);
wf_value *wf_nn_mean_pool(wf_graph *g, wf_value *x, const wf_window *window);
/* Repeats each position as often as the window's size. */
wf_value *wf_nn_upsample(wf_graph *g, wf_value *x, const wf_window *window);

#endif
