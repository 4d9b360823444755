/* A clip is RGB frames with a rate. It makes each frame when it is asked for, so a long one needs
 * no more memory than a short one. One thread uses a clip, and those made from it, at a time. */
#ifndef WF_MEDIA_CLIP_H
#define WF_MEDIA_CLIP_H

#include "src/media/border.h"
#include "src/media/color.h"
#include "src/media/quality.h"
#include "src/media/reader.h"
#include "src/media/resize.h"

typedef struct wf_clip wf_clip;

/* Each of these returns a new reference. A `warning` is set to what the user should know, which may
 * be nothing. */

/* A file or a folder of frames. If the frames fit in `keep_bytes` they are decoded and kept.
 * Otherwise they are counted, and decoded when they are needed, which fails if the file has
 * changed.
 */
wf_clip *wf_clip_open(const char *path, const wf_read_options *options, int64_t keep_bytes,
                      wf_phrase *warning, wf_error *err);
/* From what wf_frames_arrange takes. */
wf_clip *wf_clip_from_tensor(const wf_tensor *values, double fps, wf_phrase *warning,
                             wf_error *err);
wf_clip *wf_clip_border(wf_clip *clip, wf_border_color color, double percent, wf_error *err);
wf_clip *wf_clip_adjust(wf_clip *clip, const wf_color_change *change, wf_error *err);
/* A side of 0 keeps the proportions. A NULL method is the one that looks best. */
wf_clip *wf_clip_resize(wf_clip *clip, int64_t height, int64_t width,
                        const wf_resize_method *method, wf_error *err);

typedef enum { WF_CLIP_TIME, WF_CLIP_HEIGHT, WF_CLIP_WIDTH, WF_CLIP_AXES } wf_clip_axis;

/* From "time", "height" or "width". */
bool wf_clip_axis_parse(const char *name, wf_clip_axis *axis, wf_error *err);
int64_t wf_clip_extent(const wf_clip *clip, wf_clip_axis axis);

/* A part of a clip, which must lie inside it and have pixels. */
typedef struct {
    int64_t first[WF_CLIP_AXES];
    int64_t count[WF_CLIP_AXES];
    int64_t step; /* from 1: takes every step-th of those frames, and divides the rate */
} wf_clip_part;

wf_clip *wf_clip_slice(wf_clip *clip, const wf_clip_part *part, wf_error *err);
/* One or more clips in a row, which must agree along the other two axes. It has the rate of the
 * first that moves. */
wf_clip *wf_clip_join(wf_clip *const *clips, int64_t count, wf_clip_axis axis, wf_phrase *warning,
                      wf_error *err);

/* Returns `clip`. */
wf_clip *wf_clip_ref(wf_clip *clip);
/* Accepts NULL. */
void wf_clip_unref(wf_clip *clip);

/* It has no pixels. */
wf_frames wf_clip_size(const wf_clip *clip);
double wf_clip_fps(const wf_clip *clip);
/* Roughly the memory that it holds by itself. */
int64_t wf_clip_bytes(const wf_clip *clip);

/* A frame that exists, borrowed until another is asked for. Going forward is the fast way. */
bool wf_clip_frame(wf_clip *clip, int64_t index, wf_frames *frame, wf_error *err);
/* All frames at once. Returns a new reference. */
wf_tensor *wf_clip_tensor(wf_clip *clip, wf_error *err);
/* What the user should know of a file, that came to light only as its frames were made, and has not
 * been told yet. It names the file, and may be empty. */
wf_phrase wf_clip_news(wf_clip *clip);

/* As writer.h has them. */
typedef struct {
    double fps;
    int64_t scale;
    int64_t quality; /* 0 is the usual */
} wf_write_options;

bool wf_clip_write(wf_clip *clip, const char *path, const wf_write_options *options,
                   wf_phrase *warning, wf_error *err);

/* A new float64 [time]: how near the clip is to each frame of the truth (quality.h). The clip may
 * be the longer. */
wf_tensor *wf_clip_score(wf_clip *clip, wf_clip *truth, wf_score score, wf_error *err);

#endif
