/* What the pictures of posterior.h share: choosing elements, and layers made from their draws. */
#ifndef WF_UI_PLOT_ELEMENTS_H
#define WF_UI_PLOT_ELEMENTS_H

#include "src/base/memory.h"
#include "src/prob/spread.h"
#include "ui/plot/posterior.h"

enum { WF_BLUE = 1, WF_ORANGE = 2, WF_RED = 6, WF_GREY = 8 }; /* places in the palette */

/* One scalar of a fit. */
typedef struct {
    const wf_named_tensor *variable;
    int64_t index;
    double discord; /* between the halves of its chains; NaN if it is constant or not finite */
    int64_t turn;   /* its place within its variable, by that */
    int64_t order;  /* among all that were asked for */
} wf_element;

/* Start from {0}, and free its `items`. */
typedef WF_LIST(wf_element) wf_elements;

/* Adds all that are named. An unknown name suggests the nearest. */
bool wf_elements_find(const wf_draws *draws, wf_variables variables, wf_elements *elements,
                      wf_error *err);
/* The same, but keeps at most `most`, in their order. With `noted`, the title says so. */
bool wf_elements_choose(wf_plot *plot, const wf_draws *draws, wf_variables variables, int most,
                        bool noted, wf_elements *elements);
wf_phrase wf_element_title(const wf_element *element);
/* Its draws, chain after chain, for free(). NULL with the plot's error. */
double *wf_element_draws(wf_plot *plot, const wf_draws *draws, const wf_element *element);

/* Zeros for free(), or NULL with the plot's error. */
double *wf_plot_numbers(wf_plot *plot, int64_t count);
/* Adds a clause to the title. */
void wf_plot_explain(wf_plot *plot, const char *format, ...) WF_PRINTF(2, 3);
/* Sizes a plot of equal panels, in at most `columns`. */
void wf_plot_tile(wf_plot *plot, int columns, int width, int height);

/* The stretch that densities are drawn over. */
typedef struct {
    double from;
    double to;
} wf_span;

/* Of sorted values, less any far outliers. */
wf_span wf_span_of(const double *sorted, int64_t count);
/* A kernel estimate from x[i * stride], as a line in the style of `look`. */
void wf_plot_add_density(wf_plot *plot, const double *x, int64_t count, int64_t stride,
                         wf_span span, const wf_layer *look);
/* The 90% and 50% intervals and the median of each spread, at the places and in the style of
 * `look`, whose mark is ranges or a band. */
void wf_plot_add_intervals(wf_plot *plot, const wf_spread *spreads, const wf_layer *look);

#endif
