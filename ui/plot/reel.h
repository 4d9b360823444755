/* An exhibit's pictures, sorted for showing, and the two figures that show them. */
#ifndef WF_UI_PLOT_REEL_H
#define WF_UI_PLOT_REEL_H

#include "ui/plot/exhibit.h"
#include "ui/plot/figure.h"

enum { WF_TRACK_SHOWN, WF_TRACK_TRUTH, WF_TRACKS };

/* A plain clip or image, or one sample of a summary (src/media/summary.h). */
typedef struct {
    const char *name;
    const char *tag; /* of a summary; NULL for a plain picture */
    int64_t sample;
    wf_frames tracks[WF_TRACKS]; /* the truth may have no frames */
    int64_t inputs;              /* frames before the predicted ones */
    double border_percent;
    const json_t *psnr; /* of each predicted frame; may be NULL */
} wf_reel;

/* It borrows from the exhibit. */
typedef struct {
    const char *title;
    wf_reel *items;
    int count;
    /* The most that any reel has: */
    int tracks;
    int64_t frames;
    int64_t width;
    int64_t height;
    int64_t inputs;
    double fps;
} wf_reels;

/* Where there is a summary, its clips are taken and the rest is passed over. Having no picture is
 * an error. */
bool wf_reels_gather(wf_reels *reels, const wf_exhibit *exhibit, wf_error *err);
void wf_reels_clear(wf_reels *reels);

/* Plays the reels a few at a time, each prediction beside its truth. */
wf_figure wf_film_figure(const wf_reels *reels);
/* A still of the first few, with time running across, and each prediction above its truth. */
wf_figure wf_sheet_figure(const wf_reels *reels);

/* For those figures. Tiles start on even pixels, so that video keeps their colours apart. */

/* The pure colours of the borders, and lighter ones for writing on the page. */
enum {
    WF_COLOR_INPUT = 0x0000FF,
    WF_COLOR_PREDICTED = 0xFF0000,
    WF_COLOR_INPUT_TEXT = 0x7FA6FF,
    WF_COLOR_PREDICTED_TEXT = 0xFF8A80,
};

/* The largest even zoom that keeps the longer side within `side`, and at least 1. */
double wf_reels_zoom_to(const wf_reels *reels, double side);
/* The zoom that fits a tile into this room: a whole number, unless it must shrink. */
double wf_reels_zoom_into(const wf_reels *reels, double width, double height);
/* Rounds up to an even number. */
double wf_even(double pixels);

/* One frame of a track, or its last one, with the top left corner at (x, y). */
void wf_reel_draw(const wf_reel *reel, int track, int64_t frame, cairo_t *cr, double x, double y,
                  double zoom);
/* "35.2 dB" for a predicted frame, and otherwise "". */
wf_phrase wf_reel_score(const wf_reel *reel, int64_t frame);

#endif
