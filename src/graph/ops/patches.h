/* The kernels of convolution. The window at each position of the response covers one patch of the
 * image; with the patches as the rows of a matrix, each kernel is a matrix product. */
#ifndef WF_GRAPH_OPS_PATCHES_H
#define WF_GRAPH_OPS_PATCHES_H

#include "src/graph/call.h"

/* The sizes on one device. Pairs are rows, then columns. */
typedef struct {
    int64_t image[2];
    int64_t window[2];
    int64_t response[2];
    int64_t padding[2]; /* how far the first window starts before the image */
    int64_t stride;
    int64_t in;
    int64_t out;
    int64_t examples;
    int64_t element; /* bytes */
} wf_patches;

/* The bytes of scratch that each of the kernels needs. */
int64_t wf_patches_scratch(const wf_patches *p);

/* Each writes the call's output from its two inputs; the call's plan is a wf_patches. */
void wf_patches_to_response(const wf_call *call); /* image, filter */
void wf_patches_to_image(const wf_call *call);    /* response, filter */
void wf_patches_to_filter(const wf_call *call);   /* image, response */
/* The same for a depthwise convolution, whose `out` is its multiplier. They need no scratch. */
void wf_depthwise_to_response(const wf_call *call);
void wf_depthwise_to_image(const wf_call *call);
void wf_depthwise_to_filter(const wf_call *call);

#endif
