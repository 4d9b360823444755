/* The drawing layer: everything that weft shows or exports is drawn through these, on Cairo. */
#ifndef WF_UI_PLOT_CANVAS_H
#define WF_UI_PLOT_CANVAS_H

#include <cairo.h>
#include <math.h>

#include "src/media/frames.h"

/* In pixels, from the top left. */
typedef struct {
    double x;
    double y;
    double width;
    double height;
} wf_box;

/* 0xRRGGBB */
typedef uint32_t wf_color;

enum {
    WF_COLOR_PAGE = 0x1E2128,
    WF_COLOR_GRID = 0x2C303A,
    WF_COLOR_RULE = 0x3A3F4B,
    WF_COLOR_FAINT = 0x9AA3B2,
    WF_COLOR_INK = 0xF0F2F5,
    WF_COLOR_ALARM = 0xFF5C5C, /* a cell that is not finite */
};

enum { WF_PALETTE_SIZE = 8 };

/* Okabe and Ito's colours, which stay distinct to the colour-blind, and the letters that stand for
 * them where there is no colour. Places count from 1, and wrap. */
wf_color wf_palette(int place);
char wf_palette_letter(int place);
/* Viridis, which grows lighter evenly from 0 to 1. */
wf_color wf_heat(double share);

/* Round up, and down, to an even number. */
static inline double wf_even(double pixels)
{
    return 2 * ceil(pixels / 2);
}

static inline double wf_even_below(double pixels)
{
    return 2 * floor(pixels / 2);
}

static inline bool wf_box_holds(wf_box box, double x, double y)
{
    return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}

typedef enum { WF_ANCHOR_LEFT, WF_ANCHOR_CENTER, WF_ANCHOR_RIGHT } wf_anchor;

typedef struct {
    double size;
    wf_color color;
    wf_anchor anchor;
    bool bold;
    bool mono;
} wf_pen;

void wf_set_color(cairo_t *cr, wf_color color, double opacity);
void wf_confine(cairo_t *cr, wf_box box);
void wf_draw_box(cairo_t *cr, wf_box box, wf_color color);
/* A band inside the box's edge. */
void wf_draw_border(cairo_t *cr, wf_box box, double across, double down, wf_color color);

/* One line, centred on the box's height and cut with an ellipsis to its width. Any bytes will do.
 * Returns the width that it took. */
double wf_draw_text(cairo_t *cr, wf_box box, wf_pen pen, const char *text);
/* The width that it would take uncut. */
double wf_text_width(wf_pen pen, const char *text);

/* The first of the frames, grey or RGB, filling the box. Enlarging keeps each pixel a sharp
 * square; shrinking averages. */
void wf_draw_frame(cairo_t *cr, wf_box box, const wf_frames *frames);

/* Adds the bytes of a PNG file. */
void wf_text_add_png(wf_text *out, cairo_surface_t *picture);

#endif
