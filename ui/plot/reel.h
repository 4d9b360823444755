/* An exhibit's pictures, sorted for showing. A card is what is shown of one sample, or under one
 * name. It has a lane for each maker, and for the truth. */
#ifndef WF_UI_PLOT_REEL_H
#define WF_UI_PLOT_REEL_H

#include "src/base/memory.h"
#include "ui/plot/exhibit.h"
#include "ui/plot/figure.h"

enum { WF_TRACK_SHOWN, WF_TRACK_TRUTH, WF_TRACKS };

typedef enum {
    WF_REEL_PLAIN,
    WF_REEL_GRID,    /* of images: src/media/grid.h */
    WF_REEL_SUMMARY, /* one sample of src/media/summary.h */
    WF_REEL_GAME,    /* a debug video of src/agents/videos.h */
} wf_reel_kind;

wf_reel_kind wf_reel_kind_of(const wf_media *item);

/* How the images of a grid lie in its picture. */
typedef struct {
    int64_t rows;
    int64_t columns;
    int64_t count;
    int64_t height; /* of an image */
    int64_t width;
    int64_t given_rows;
} wf_mosaic;

typedef struct {
    const wf_media *item;
    wf_reel_kind kind;
    int maker;
    int card;
    int64_t sample;                     /* from 0 */
    wf_frames tracks[WF_TRACKS];        /* the truth may have no frames */
    const wf_spool *sequels[WF_TRACKS]; /* optional: holds the last of a track's frames */
    int64_t inputs;                     /* frames before the predicted ones */
    double border_percent;              /* of the tint in its pixels */
    wf_mosaic mosaic;
    double label_width; /* that a grid's rows need for their names, in letters of WF_LABEL_SIZE */
} wf_reel;

typedef struct {
    int maker;
    int track;
} wf_lane;

/* It borrows what the exhibit does. */
typedef struct {
    wf_exhibit exhibit;
    wf_reel_kind kind; /* of all */
    wf_reel *items;    /* by card, and then by step */
    int count;
    int cards;
    const char *makers[WF_MAX_MAKERS];
    int maker_count;
    wf_lane lanes[WF_TRACKS * WF_MAX_MAKERS];
    int lane_count;
    bool truths_differ;       /* so each maker has a lane for its own */
    WF_LIST(int64_t) moments; /* the steps of a timeline; otherwise one, after every step */
    /* Time is shared: every reel's first predicted frame comes at the time `inputs`. */
    int64_t inputs;
    int64_t frames;
    double fps;
} wf_reels;

/* Any debug videos are taken; otherwise of a summary the clips of one decode; otherwise any grids;
 * otherwise all. Having no picture is an error. */
bool wf_reels_gather(wf_reels *reels, const wf_exhibit *exhibit, wf_error *err);
void wf_reels_clear(wf_reels *reels);

/* Cards that are on show together. */
typedef struct {
    int first;
    int count;
    int moment;
} wf_page;

/* The maker's latest by the moment, or NULL if there is none. */
const wf_reel *wf_reels_find(const wf_reels *reels, int moment, int card, int maker);
/* The frame of a reel at a shared time. It may lie before or after those that a track has. */
static inline int64_t wf_reel_frame(const wf_reels *reels, const wf_reel *reel, int64_t time)
{
    return time - reels->inputs + reel->inputs;
}
/* Copies a stretch of the bytes of a frame that exists. */
void wf_reel_read(const wf_reel *reel, int track, int64_t frame, int64_t begin, int64_t count,
                  uint8_t *bytes);
/* A score such as "psnr", for a predicted frame from 0; NaN if there is none. */
double wf_reel_score(const wf_reel *reel, const char *name, int64_t predicted);
/* Of a grid; NaN if it is not known. */
double wf_reel_bits(const wf_reel *reel);
/* The place in the palette of what stands for a maker. */
int wf_maker_color(int maker);

#endif
