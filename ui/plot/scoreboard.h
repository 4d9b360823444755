/* The charts beside a page of reels: for a summary, PSNR and SSIM by predicted frame, as means over
 * the page's samples; for grids, bits per dimension by step. Those are lists of [step, value] in
 * the details of a grid: "bits_held_out", and optionally "bits_training" and "bits_histogram". */
#ifndef WF_UI_PLOT_SCOREBOARD_H
#define WF_UI_PLOT_SCOREBOARD_H

#include "ui/plot/chart.h"
#include "ui/plot/reel.h"

enum { WF_MOST_SCORES = 2 };

/* Start from {0}. */
typedef struct {
    wf_plot plot; /* a chart for each score */
    int count;
    int makers;
    int scores[WF_MOST_SCORES];
    wf_box boxes[WF_MOST_SCORES]; /* in pixels divided by `scale` */
    wf_stage stages[WF_MOST_SCORES];
    double scale;
} wf_scoreboard;

/* Whether there is anything to chart. */
bool wf_reels_have_scores(const wf_reels *reels);

/* Replaces the charts with those of a page, which fill the box. Every page has the same axes. */
void wf_scoreboard_set(wf_scoreboard *board, const wf_reels *reels, wf_page page, wf_box box,
                       double unit);
void wf_scoreboard_clear(wf_scoreboard *board);

void wf_scoreboard_draw(const wf_scoreboard *board, cairo_t *cr);
/* Marks and names the values at a place of the x axis: frames ahead, from 1, or a step. */
void wf_scoreboard_draw_cursor(const wf_scoreboard *board, cairo_t *cr, double place);

#endif
