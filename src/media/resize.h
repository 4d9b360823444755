/* Resizing frames in memory. With r = old size / new size, each way by itself: */
#ifndef WF_MEDIA_RESIZE_H
#define WF_MEDIA_RESIZE_H

#include "src/media/frames.h"

typedef enum {
    WF_RESIZE_AREA,            /* the mean over [i r, (i + 1) r) */
    WF_RESIZE_BILINEAR,        /* interpolates at (i + 0.5) r - 0.5 */
    WF_RESIZE_BILINEAR_LEGACY, /* at i r, as TensorFlow 1 did, which shifts the picture */
    WF_RESIZE_NEAREST,         /* the pixel floor((i + 0.5) r) */
} wf_resize_method;

/* From "area", "bilinear", "bilinear_legacy" or "nearest". */
bool wf_resize_method_parse(const char *name, wf_resize_method *method, wf_error *err);
/* The one that looks best: area if either side shrinks, and otherwise bilinear. */
wf_resize_method wf_resize_method_for(const wf_frames *frames, int64_t height, int64_t width);

/* Replaces a side of 0 by the one that keeps the proportions of `frames`, or both by its own.
 * Fails unless both are then from 1 to WF_MAX_FRAME_SIDE. */
bool wf_resize_complete(const wf_frames *frames, int64_t *height, int64_t *width, wf_error *err);

/* Writes all the frames, of any number of channels, at the new size. The arithmetic is exact, and
 * halves round up. */
bool wf_resize_into(const wf_frames *frames, int64_t height, int64_t width, wf_resize_method method,
                    uint8_t *pixels, wf_error *err);
/* The same as a new clip: of WF_UINT8, or of WF_FLOAT32 or WF_FLOAT64, which are not rounded. */
wf_tensor *wf_resize(const wf_frames *frames, int64_t height, int64_t width,
                     wf_resize_method method, wf_dtype dtype, wf_error *err);

#endif
