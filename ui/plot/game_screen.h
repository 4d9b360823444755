/* A game's picture, enlarged, under a black header with its numbers. Debug videos and live play are
 * both made of these. */
#ifndef WF_UI_PLOT_GAME_SCREEN_H
#define WF_UI_PLOT_GAME_SCREEN_H

#include "ui/plot/canvas.h"

enum {
    WF_COLOR_GAIN = 0x3DDC84, /* a reward above 0, and what is real */
    WF_COLOR_LOSS = 0xFF5C5C, /* one below, and what is imagined */
};

/* Only the picture is needed. */
typedef struct {
    wf_frames picture; /* its first frame */
    int part;          /* from 0, if the picture is so many `parts` side by side */
    int parts;
    wf_phrase name; /* goes above the header */
    wf_color name_color;
    wf_color stripe; /* along the header's top */
    double score;
    double reward;
    wf_phrase place;  /* the second line: "frame 12" */
    wf_phrase remark; /* and at its right, "left" */
    bool scored;      /* the header's first line has the score and the reward */
    bool dimmed;
} wf_game_screen;

/* Screens in rows of equal cells. */
typedef struct {
    int columns;
    double unit; /* the factor on gaps and names */
    double header;
    wf_box cell; /* the first one's picture */
    wf_box whole;
} wf_screen_wall;

/* In the middle of the box, with the pictures as large as can be. The number of columns is a
 * multiple of `abreast`. */
wf_screen_wall wf_screen_wall_fit(const wf_game_screen *screens, int count, int abreast, wf_box box,
                                  double unit);
/* Where the picture of the screen at a place of the wall lies. */
wf_box wf_screen_wall_picture(const wf_screen_wall *wall, const wf_game_screen *screen, int place);
/* One that has no pixels leaves its place empty. */
void wf_screen_wall_draw(const wf_screen_wall *wall, const wf_game_screen *screens, int count,
                         cairo_t *cr);

#endif
