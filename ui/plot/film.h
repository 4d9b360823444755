/* The figures that present an exhibit. */
#ifndef WF_UI_PLOT_FILM_H
#define WF_UI_PLOT_FILM_H

#include "ui/plot/reel.h"

typedef struct wf_film wf_film;

/* It borrows what the exhibit does. Having no picture is an error. */
wf_film *wf_film_open(const wf_exhibit *exhibit, wf_error *err);
/* Accepts NULL. */
void wf_film_free(wf_film *film);

/* These borrow the film. */

const wf_reels *wf_film_reels(const wf_film *film);
/* Plays the samples a few at a time, each prediction beside its truth. */
wf_figure wf_film_figure(const wf_film *film);
/* One picture: of clips, a sheet of their frames. */
wf_figure wf_film_still(const wf_film *film);

/* A still of clips, with time running across, and each prediction above its truth. */
wf_figure wf_sheet_figure(const wf_reels *reels);

#endif
