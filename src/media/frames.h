/* Pixels. A clip is uint8 [time, height, width, channel] with row 0 on top, and an image is the
 * same without time. */
#ifndef WF_MEDIA_FRAMES_H
#define WF_MEDIA_FRAMES_H

#include "src/graph/tensor.h"

#define WF_USUAL_FPS 10.0 /* for frames that come without a rate */

/* A borrowed run of frames. */
typedef struct {
    const uint8_t *pixels;
    int64_t count;
    int64_t height;
    int64_t width;
    int64_t channels;
} wf_frames;

/* Views a clip, or an image as a clip of one frame. Dimensions count by position, whatever their
 * names. Other types and ranks are errors, and so is a size of 0. */
bool wf_frames_of(const wf_tensor *t, wf_frames *frames, wf_error *err);

static inline int64_t wf_frame_bytes(const wf_frames *frames)
{
    return frames->height * frames->width * frames->channels;
}

/* `count` frames from `first` on, all of which must exist. */
wf_frames wf_frames_slice(const wf_frames *frames, int64_t first, int64_t count);

/* Checks that the frames of both have one size and as many channels. */
bool wf_frames_check_alike(const wf_frames *a, const wf_frames *b, wf_error *err);
/* Checks that the frames are grey or RGB. */
bool wf_frames_check_visible(const wf_frames *frames, wf_error *err);

/* Their shape as a clip. */
wf_shape wf_frames_shape(const wf_frames *frames);
/* New tensors that copy the frames, or are black if there are no pixels. An image takes the first
 * frame. */
wf_tensor *wf_frames_to_clip(const wf_frames *frames, wf_error *err);
wf_tensor *wf_frames_to_image(const wf_frames *frames, wf_error *err);

/* A new RGB clip from values of any type over "height", "width", and optionally "time" and a
 * "channel" of 1 or 3, in any order. They are rounded and clamped to 0..255. NaN becomes 0, and
 * `warning`, which is otherwise empty, says so. */
wf_tensor *wf_frames_arrange(const wf_tensor *values, wf_phrase *warning, wf_error *err);

/* Writes the first frame, grey or RGB, as RGB with each pixel repeated `scale` times each way. */
void wf_frame_enlarge(const wf_frames *frames, int64_t scale, uint8_t *rgb);
/* The same at the size `to`, where grey may stay grey. The last row and column fill any rest. */
void wf_frame_spread(const wf_frames *frame, int64_t scale, const wf_frames *to, uint8_t *pixels);

#endif
