/* Where the parts of a film go: a heading, a page of cards, any charts, and a foot. */
#ifndef WF_UI_PLOT_FILM_LAYOUT_H
#define WF_UI_PLOT_FILM_LAYOUT_H

#include "ui/plot/captions.h"

/* What does not depend on the box in which the film is drawn. */
typedef struct {
    int cards; /* on a page */
    double width;
    double height;
    double unit; /* at that size */
} wf_film_format;

wf_film_format wf_film_format_of(const wf_reels *reels);

typedef struct {
    double unit;
    int columns; /* of cards */
    int rows;
    wf_box room;  /* its width and height are what each reel is fitted into */
    wf_tile cell; /* the largest of them */
    double row_gap;
    wf_box cards;
    wf_box charts;
    wf_box foot;
} wf_film_layout;

wf_film_layout wf_film_lay_out(const wf_reels *reels, const wf_film_format *format, wf_box box);

/* A reel on a page, with the lines for its maker's name and for its caption. */
typedef struct {
    wf_tile tile;
    wf_box picture;
    wf_box above;
    wf_box below;
} wf_film_place;

/* `card` counts from the page's first. */
wf_film_place wf_film_place_of(const wf_film_layout *layout, const wf_reels *reels, wf_page page,
                               int card, int lane, const wf_reel *reel);

#endif
