/* Making clips, and looking at their pixels. */
#ifndef WF_TESTS_PICTURES_H
#define WF_TESTS_PICTURES_H

#include "src/media/frames.h"
#include "tests/support/support.h"

/* A new clip whose frame t is all of the value first + t * step. */
wf_tensor *flat_clip(wf_frames size, int first, int step);
wf_frames frames_of(const wf_tensor *pixels);

typedef struct {
    wf_tensor *pixels; /* the caller releases them */
    double fps;
    wf_phrase warning;
} decoded_clip;

/* All of a file. */
decoded_clip read_clip(const char *path);

/* 0xRRGGBB */
uint32_t pixel_at(const wf_frames *frames, int64_t time, int64_t y, int64_t x);
/* The largest difference in any channel. */
int color_distance(uint32_t a, uint32_t b);
/* The pixels of one RGB frame that are within `tolerance` of a colour. */
int64_t count_color(const wf_frames *frames, int64_t time, uint32_t color, int tolerance);
/* The same above the last `foot` rows, where a film has its key and its bar. */
int64_t count_above(const wf_frames *frames, int64_t foot, int64_t time, uint32_t color,
                    int tolerance);

#endif
