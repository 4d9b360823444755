/* Reading a video, GIF or image file, frame by frame. No name or content makes it open the network
 * or another file. Errors do not name the file. */
#ifndef WF_MEDIA_READER_H
#define WF_MEDIA_READER_H

#include "src/media/frames.h"

/* {0} reads all of it, at its own size. */
typedef struct {
    double from;   /* seconds; frames before it are left out */
    double to;     /* and so are frames from this time on, unless it is 0 */
    int64_t width; /* the height follows, keeping the proportions */
} wf_read_options;

typedef struct wf_video_reader wf_video_reader;

/* The reader stands at the first frame that was asked for. Having none is an error. */
wf_video_reader *wf_video_reader_open(const char *path, const wf_read_options *options,
                                      wf_error *err);
/* Accepts NULL. */
void wf_video_reader_free(wf_video_reader *reader);

/* The size of one RGB frame, which the first decides for all. It has no pixels. */
wf_frames wf_video_reader_size(const wf_video_reader *reader);
double wf_video_reader_fps(const wf_video_reader *reader);

/* Writes the pixels of the frame that it stands at. */
bool wf_video_reader_get(wf_video_reader *reader, uint8_t *rgb, wf_error *err);
/* Moves to the next frame, or sets `ended`. An interrupt fails it. A file that is cut off or
 * damaged gives the frames that are left. */
bool wf_video_reader_advance(wf_video_reader *reader, bool *ended, wf_error *err);

/* What the user should know about the reading so far; may be empty. */
wf_phrase wf_video_reader_warning(const wf_video_reader *reader);

#endif
