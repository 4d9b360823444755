/* The figures of debug videos, for film.h: screens (game_screen.h) under the usual heading. */
#ifndef WF_UI_PLOT_GAME_FILM_H
#define WF_UI_PLOT_GAME_FILM_H

#include "ui/plot/reel.h"

/* Each borrows the reels, which are of WF_REEL_GAME. */

/* Plays one sort of video after another, a few games at a time. A glance has the first of each sort
 * on one page, for as long as the first of all lasts, up to 20 seconds. */
wf_figure wf_game_film_figure(const wf_reels *reels);
/* A still: frames of each video's first take, with time running across. */
wf_figure wf_game_sheet_figure(const wf_reels *reels);

#endif
