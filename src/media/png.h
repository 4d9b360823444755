/* PNG in memory, for data sets of very many small frames. */
#ifndef WF_MEDIA_PNG_H
#define WF_MEDIA_PNG_H

#include "src/base/draft.h"
#include "src/media/frames.h"

/* The most bytes that a PNG of one grey or RGB frame of this size takes. */
int64_t wf_png_bound(const wf_frames *size);
/* Writes the first frame to room for wf_png_bound bytes, and sets `count`. */
bool wf_png_encode(const wf_frames *frame, uint8_t *png, int64_t *count, wf_error *err);
/* A picture of any other height or width is an error that gives both sizes. */
bool wf_png_decode(wf_span png, const wf_frames *size, uint8_t *pixels, wf_error *err);
/* Sets `size` to that of its frame, grey or RGB, without decoding it. */
bool wf_png_measure(wf_span png, wf_frames *size, wf_error *err);

#endif
