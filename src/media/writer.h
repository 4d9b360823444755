/* Writing video and image files, frame by frame. A file appears under its name only when it is
 * complete, so a failure leaves an earlier one whole. */
#ifndef WF_MEDIA_WRITER_H
#define WF_MEDIA_WRITER_H

#include "src/media/codec.h"
#include "src/media/frames.h"

/* The format that the extension of `path` asks for, in either case. A folder asks for PNG. */
const wf_video_format *wf_video_format_of(const char *path, wf_error *err);
/* Checks that a file can have this rate. */
bool wf_video_check_fps(double fps, wf_error *err);

enum {
    WF_USUAL_QUALITY = 80,
    WF_MAX_GIF_FPS = 50, /* Players take a shorter delay for a tenth of a second. */
};

typedef struct wf_video_writer wf_video_writer;

/* Several frames of PNG or JPEG need a folder or a numbered pattern, as series.h says.
 *
 * `scale` enlarges the frames by a whole factor, without blur. With 0 they keep their size, unless
 * the format has one colour for each 2x2 block. Then an even factor keeps the colours of small or
 * odd frames apart, and large odd ones repeat their last row or column. */
wf_video_writer *wf_video_writer_open(const char *path, double fps, int64_t scale, wf_error *err);
/* From 1 to 100, before the first frame. A format that has no such choice refuses it. */
bool wf_video_writer_set_quality(wf_video_writer *writer, int64_t quality, wf_error *err);
/* Adds grey or RGB frames, all of the first one's size. An interrupt fails it. */
bool wf_video_writer_add(wf_video_writer *writer, const wf_frames *frames, wf_error *err);
/* Completes the file and gives it its name. Having no frames is an error. */
bool wf_video_writer_finish(wf_video_writer *writer, wf_error *err);
/* What the user should know about the file; may be empty. */
wf_phrase wf_video_writer_warning(const wf_video_writer *writer);
/* Discards what was not finished. Accepts NULL. */
void wf_video_writer_free(wf_video_writer *writer);

/* Opens, adds, finishes and frees. */
bool wf_video_write(const wf_frames *frames, const char *path, double fps, int64_t scale,
                    wf_error *err);

#endif
