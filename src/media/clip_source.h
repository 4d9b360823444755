/* Where the frames of a clip come from. For those who make a kind of clip. */
#ifndef WF_MEDIA_CLIP_SOURCE_H
#define WF_MEDIA_CLIP_SOURCE_H

#include "src/media/clip.h"

typedef struct {
    wf_frames size; /* RGB, with no pixels */
    double fps;
    int64_t bytes; /* that the state holds */
    void *state;
    bool (*make)(void *state, int64_t index, uint8_t *rgb, wf_error *err);
    wf_phrase (*news)(void *state); /* for wf_clip_news */
    void (*release)(void *state);
} wf_clip_source;

/* Returns a new reference. It takes over the state, even if it fails. */
wf_clip *wf_clip_new(const wf_clip_source *source, wf_error *err);

#endif
