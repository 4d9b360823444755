/* What a window draws around its figure: the bar beneath, a notice, and the list of keys. `window`
 * is always the box of the whole window. */
#ifndef WF_UI_VIEWER_CONTROLS_H
#define WF_UI_VIEWER_CONTROLS_H

#include "ui/plot/canvas.h"
#include "ui/viewer/playhead.h"

enum { WF_BAR_HEIGHT = 32, WF_COLOR_BAR = 0x2A2E38, WF_COLOR_PLAYED = 0x8FB8F0 };

/* Where the parts lie. A still has no button and no slider. */
typedef struct {
    wf_box stage; /* the figure's */
    wf_box bar;
    wf_box button;
    wf_box slider;
    wf_box hint; /* that tells of the keys */
} wf_controls;

wf_controls wf_controls_place(wf_box window, const wf_playhead *playhead);
/* The frame that the slider has at `x`, or at its nearer end. */
int64_t wf_controls_frame_at(const wf_controls *controls, const wf_playhead *playhead, double x);

void wf_draw_bar(cairo_t *cr, const wf_controls *controls, const wf_playhead *playhead, bool zooms,
                 bool scrolls);
void wf_draw_plain_bar(cairo_t *cr, wf_box bar, const char *text);
/* A message of any length, over the foot of the stage. */
void wf_draw_notice(cairo_t *cr, wf_box stage, const char *text);
/* Lists the keys that apply, over the stage. */
void wf_draw_keys(cairo_t *cr, wf_box stage, bool plays, bool zooms, bool scrolls);
/* Shows which part of the page is on the stage. */
void wf_draw_scroll_bar(cairo_t *cr, wf_box stage, wf_box page);

#endif
