/* A place among the frames of a file or of a folder of images, as they are stored. */
#ifndef WF_MEDIA_FOOTAGE_H
#define WF_MEDIA_FOOTAGE_H

#include "src/media/codec.h"
#include "src/media/folder.h"

typedef WF_LIST(double) wf_times;

/* Start from {0}, and end with wf_footage_close whatever the outcome. */
typedef struct {
    const wf_codec *codec;
    wf_decoder *decoder;  /* stands at the current frame, after wf_footage_load */
    wf_frame_facts frame; /* until then only its time is sure */
    bool ended;           /* it has passed the last frame, whose time it keeps */
    double fps;
    unsigned doubts; /* of the decoders that were closed */
    /* One file: */
    char *path;
    double previous; /* the time of the frame before, or the current one's if that is not known */
    /* Or a folder: */
    wf_frame_files files;
    int64_t index;
} wf_footage;

/* Stands at the first frame. `fps` is for images, and may be 0. */
bool wf_footage_open(wf_footage *footage, const char *path, double fps, wf_error *err);
void wf_footage_close(wf_footage *footage);

/* An interrupt fails these two. */
bool wf_footage_advance(wf_footage *footage, wf_error *err);
/* To the first frame at or after a time. */
bool wf_footage_seek(wf_footage *footage, double seconds, wf_error *err);
/* Decodes the current frame, if that has not been done. */
bool wf_footage_load(wf_footage *footage, wf_error *err);

/* Fills an empty list with the times of the frames from the current one on and before `to`, without
 * decoding them. It stays empty if only decoding can tell. Either way the place is kept. */
bool wf_footage_skim(wf_footage *footage, double to, wf_times *times, wf_error *err);

/* Whether the current frame lies at or after a time, rounding apart. */
bool wf_footage_has_reached(const wf_footage *footage, double seconds);
/* Its rate is never 0. */
wf_stream_facts wf_footage_facts(const wf_footage *footage);

#endif
