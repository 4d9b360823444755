/* The card that tells what is under the pointer. */
#ifndef WF_UI_PLOT_READOUT_H
#define WF_UI_PLOT_READOUT_H

#include "ui/plot/figure.h"

enum { WF_CARD_ENTRIES = 12 };

/* Start from {.y = INFINITY}. */
typedef struct {
    wf_phrase heading;
    wf_phrase entries[WF_CARD_ENTRIES];
    wf_color colors[WF_CARD_ENTRIES];
    int count;
    double y; /* of the marked point that is nearest the pointer; infinite without one */
} wf_card;

/* A full card ignores it. */
void wf_card_add(wf_card *card, const char *label, double value, wf_color color);
/* Beside the pointer, in the half of the area that is away from the point. */
void wf_draw_card(cairo_t *cr, wf_box area, const wf_viewpoint *view, const wf_card *r);

#endif
