/* A clip is RGB frames with a rate. It makes each frame when it is asked for, so a long one needs
 * no more memory than a short one. One thread uses a clip, and those made from it, at a time. */
#ifndef WF_MEDIA_CLIP_H
#define WF_MEDIA_CLIP_H

#include "src/media/border.h"
#include "src/media/quality.h"
#include "src/media/reader.h"

typedef struct wf_clip wf_clip;

/* Each of these three returns a new reference. A `warning` is set to what the user should know,
 * which may be nothing. */

/* Passes over the file once, to count its frames. If they fit in `keep_bytes` they are kept, and
 * otherwise they are read again when they are needed, which fails if the file has changed. */
wf_clip *wf_clip_open(const char *path, const wf_read_options *options, int64_t keep_bytes,
                      wf_phrase *warning, wf_error *err);
/* From what wf_frames_arrange takes. */
wf_clip *wf_clip_from_tensor(const wf_tensor *values, double fps, wf_phrase *warning,
                             wf_error *err);
wf_clip *wf_clip_border(wf_clip *clip, wf_border_color color, double percent, wf_error *err);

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
/* As writer.h does. */
bool wf_clip_write(wf_clip *clip, const char *path, double fps, int64_t scale, wf_error *err);

/* A new float64 [time]: how near the clip is to each frame of the truth (quality.h). The clip may
 * be the longer. */
wf_tensor *wf_clip_score(wf_clip *clip, wf_clip *truth, wf_score score, wf_error *err);

#endif
