/* Reading a video, a GIF, an image or a folder of frames, frame by frame: as RGB, upright and with
 * square pixels. No name or content of a file makes it open the network or another file. Errors do
 * not name the path. Each thread may have readers of its own. */
#ifndef WF_MEDIA_READER_H
#define WF_MEDIA_READER_H

#include "src/media/footage.h"
#include "src/media/frames.h"

/* {0} reads all of it, at its own size. */
typedef struct {
    double from; /* seconds; frames before it are left out */
    double to;   /* and so are frames from this time on, unless it is 0 */
    /* If only one side is given, the other keeps the proportions. Frames shrink by area. */
    int64_t width;
    int64_t height;
    bool crop;    /* with both sides: fills them with the middle, rather than stretching */
    int64_t step; /* takes the first frame and every step-th after it, and divides the rate */
    double fps;   /* of images, which have no rate of their own; an error for a video */
    bool blend;   /* lets the background show through; otherwise transparency is ignored */
    uint8_t background[3];
    bool mute; /* the sound is not wanted, so its loss is no warning */
} wf_read_options;

typedef struct wf_video_reader wf_video_reader;

/* The reader stands at the first frame that was asked for. Having none is an error. */
wf_video_reader *wf_video_reader_open(const char *path, const wf_read_options *options,
                                      wf_error *err);
/* Accepts NULL. */
void wf_video_reader_free(wf_video_reader *reader);

/* The size of one RGB frame, which the first decides for all. It has no pixels. */
wf_frames wf_video_reader_size(const wf_video_reader *reader);
/* The rate that the file states, unless the frames so far belie it: then their mean rate. */
double wf_video_reader_fps(const wf_video_reader *reader);

/* The time of the frame that it stands at, from the start of the file. */
double wf_video_reader_seconds(const wf_video_reader *reader);
/* Writes the pixels of that frame. */
bool wf_video_reader_get(wf_video_reader *reader, uint8_t *rgb, wf_error *err);
/* Moves to the next frame, or sets `ended`. An interrupt fails it. A file that is cut off or
 * damaged gives the frames that are left. */
bool wf_video_reader_advance(wf_video_reader *reader, bool *ended, wf_error *err);
/* The same for the first frame at or after a time, which may lie behind. */
bool wf_video_reader_seek(wf_video_reader *reader, double seconds, bool *ended, wf_error *err);

/* For a reader at its first frame: fills an empty list with the times of all that it would give,
 * without decoding them. The list stays empty if only decoding can tell. The rate and the warning
 * are then as if it had passed them, except for damage inside a frame. */
bool wf_video_reader_skim(wf_video_reader *reader, wf_times *times, wf_error *err);

/* What the user should know about the reading so far; may be empty. */
wf_phrase wf_video_reader_warning(const wf_video_reader *reader);
bool wf_video_reader_has_sound(const wf_video_reader *reader);
/* The same without what was `told`, which starts from 0 and is brought up to date. */
wf_phrase wf_video_reader_news(const wf_video_reader *reader, unsigned *told);

#endif
