/* Builders for 2-D convolution. They follow the rules of graph.h: NULL in, NULL out.
 *
 *     image     [batch..., rows, columns, in]
 *     filter    [window rows, window columns, in, out]
 *     response  [batch..., rows, columns, out]
 *
 *     response[y, x, o] = sum of image[y * stride + i - padding, x * stride + j - padding, c] *
 *                                filter[i, j, c, o]
 *
 * with zeros beyond the image's edges. The filter's dimensions count by position. Those of the
 * other operand may come in any order. The window is needed whole, and all else may be split:
 * rows and columns at the cost of a halo. */
#ifndef WF_GRAPH_CONVOLUTION_H
#define WF_GRAPH_CONVOLUTION_H

#include "src/graph/graph.h"

typedef struct {
    const char *rows;
    const char *columns;
    int64_t stride;
    int64_t padding; /* on each of the four sides; less than the window */
} wf_convolution_spec;

/* From an image to its response, whose sides are (side + 2 padding - window) / stride + 1. */
wf_value *wf_convolution(wf_graph *g, wf_value *image, wf_value *filter,
                         const wf_convolution_spec *spec);

/* Each channel by itself: the filter's last dimension numbers several for each, and the response
 * ends in [in, out]. */
wf_value *wf_depthwise_convolution(wf_graph *g, wf_value *image, wf_value *filter,
                                   const wf_convolution_spec *spec);

/* The transpose of wf_convolution, from a response to an image, whose sides are
 * (side - 1) stride + window - 2 padding. */
wf_value *wf_convolution_transposed(wf_graph *g, wf_value *response, wf_value *filter,
                                    const wf_convolution_spec *spec);

#endif
