/* Frames of one size, in clips and splits, at a flat cost in memory. An image is a clip of one
 * frame. */
#ifndef WF_DATA_PICTURES_ALBUM_H
#define WF_DATA_PICTURES_ALBUM_H

#include "src/data/files.h"
#include "src/media/frames.h"

/* The optional fields that a data set may have for each frame. */
enum {
    WF_HAS_LABEL = 1 << 0,
    WF_HAS_ACTION = 1 << 1,
    WF_HAS_REWARD = 1 << 2,
    WF_HAS_DONE = 1 << 3,
    WF_FRAME_FIELDS = 4,
};

/* "label", "actions", "rewards" or "done", for the bit of that number. */
const char *wf_frame_field_name(int bit);

typedef struct {
    int64_t number; /* in its clip; 0 begins one */
    int64_t origin; /* of a frame that is drawn when it is needed: which it is */
    int32_t label;
    int32_t action;
    float reward;
    int32_t done;
} wf_frame_notes;

typedef struct {
    wf_frames picture; /* one frame, which may have no pixels */
    wf_split split;
    const char *name; /* of the file that has its clip alone, or NULL; it outlives the album */
    wf_frame_notes notes;
    wf_frames debug; /* for people to look at in its place, of any size; or without pixels */
} wf_frame_record;

/* A clip: a run of the album's frames. */
typedef struct {
    int64_t first;
    int64_t count;
    const char *name;
} wf_reel;

typedef WF_LIST(wf_reel) wf_reels;

/* Clips of one length. */
typedef struct {
    int64_t first;
    int64_t count;
} wf_shelf;

/* Start from {0}; add frames, hold some out, and arrange it. Any thread may then read it. */
typedef struct {
    wf_frames size; /* its count is that of all frames */
    wf_spool pixels;
    wf_spool notes;
    wf_reels reels[WF_SPLITS];
    WF_LIST(wf_shelf) shelves[WF_SPLITS];
    int64_t last_action; /* the highest */
    bool is_cut;         /* the held-out clip is the end of the one for training */
} wf_album;

/* The context is the album, so that this serves as the sink of a scan. */
bool wf_album_add(void *context, const wf_frame_record *record, wf_error *err);
/* Fills an empty validation split: with the test split, or else with every tenth clip, or the last
 * of fewer. So models that differ in their `window` of frames are scored on the same clips. Only if
 * that leaves a split without a window are shorter clips passed over. If just one has a window, and
 * `window` is above 1, its last tenth is cut off, or its last window if that is more. */
bool wf_album_hold_out(wf_album *album, int64_t window, wf_error *err);
/* Sorts each split's clips from the shortest to the longest. */
bool wf_album_arrange(wf_album *album, wf_error *err);
void wf_album_clear(wf_album *album);

int64_t wf_album_frame_count(const wf_album *album, wf_split split);
wf_frame_notes wf_album_notes(const wf_album *album, int64_t frame);

/* Where in a clip a window may begin. */
typedef enum { WF_START_ANYWHERE, WF_START_FIRST, WF_START_MULTIPLES } wf_window_starts;

typedef struct {
    int64_t length;
    wf_window_starts starts;
} wf_windows;

/* Of an arranged album: how many windows a split has, and the first frame of one of them. */
int64_t wf_album_window_count(const wf_album *album, wf_split split, wf_windows windows);
int64_t wf_album_window(const wf_album *album, wf_split split, wf_windows windows, int64_t index);

#endif
