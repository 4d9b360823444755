/* Where the parts of a film go: a heading, a page of cards, any charts, and a foot. */
#ifndef WF_UI_PLOT_FILM_LAYOUT_H
#define WF_UI_PLOT_FILM_LAYOUT_H

#include "ui/plot/captions.h"

enum {
    WF_MOST_CARDS = 4, /* on a page */
    WF_FILM_CAPTION = 28,
    WF_FILM_CARD_GAP = 24,
    WF_LEAST_CHART_WIDTH = 300,
    WF_MOST_CHART_WIDTH = 560,
    WF_LEAST_CHART_HEIGHT = 200,
};

/* What does not depend on the box in which the film is drawn. */
typedef struct {
    int cards; /* on a page */
    double width;
    double height;
    double unit; /* at that size */
} wf_film_format;

wf_film_format wf_film_format_of(const wf_reels *reels);

/* Where a card goes. */
typedef struct {
    wf_box cell;       /* the largest of its pictures, in its first lane */
    wf_tile_room room; /* what each is fitted into */
} wf_film_slot;

typedef struct {
    double unit;
    double zoom;  /* the least */
    double above; /* the heights of the lines over and under each picture */
    double below;
    double lane_gap;
    int lanes;   /* in a row of a card */
    wf_box body; /* between the heading and the foot */
    wf_box foot;
    wf_film_slot slots[WF_MOST_CARDS];
    wf_box charts;
    double width; /* that the cards and the charts take */
    double height;
} wf_film_layout;

wf_film_layout wf_film_lay_out(const wf_reels *reels, const wf_film_format *format, wf_page page,
                               wf_box box);
/* For that: fills a layout's body with grids, which differ in shape, at one zoom. */
void wf_pack_grids(wf_film_layout *layout, const wf_reels *reels, wf_page page);

/* A reel on a page, with its lines of text. */
typedef struct {
    wf_tile tile;
    wf_box picture;
    wf_box above;
    wf_box below;
} wf_film_place;

/* `card` counts from the page's first. */
wf_film_place wf_film_place_of(const wf_film_layout *layout, int card, int lane,
                               const wf_reel *reel);

#endif
