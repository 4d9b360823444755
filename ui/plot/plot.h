/* A plot is plain data: panels in a grid, described in JSON, and the tensors that they name. It can
 * be sent to another process as those two parts, and drawn there.
 *
 *     wf_plot plot = {0};
 *     wf_plot_add_chart(&plot, &(wf_chart){.title = "loss", .x.label = "step"});
 *     wf_plot_add_layer(&plot, &(wf_layer){WF_MARK_LINE, "run 3", count, steps, values});
 *     bool ok = wf_plot_check(&plot, err) && wf_plot_export(&plot, "loss.svg", err);
 *     wf_plot_clear(&plot);
 *
 * Everything is copied, and text may be any bytes or NULL. The plot keeps the first error in
 * building it, and ignores what is added afterwards. */
#ifndef WF_UI_PLOT_PLOT_H
#define WF_UI_PLOT_PLOT_H

#include "ui/plot/exhibit.h"
#include "ui/plot/figure.h"
#include "ui/plot/terminal.h"

/* Start from {0}. */
typedef struct {
    json_t *description;
    wf_bundle data;
    wf_error error;
} wf_plot;

void wf_plot_clear(wf_plot *plot);
/* Fails if building did, or if there is no panel. */
bool wf_plot_check(const wf_plot *plot, wf_error *err);

void wf_plot_set_title(wf_plot *plot, const char *title);
/* "" if it has none. */
const char *wf_plot_title(const wf_plot *plot);
/* What to call its window or file: its title, or else that of its first panel. */
const char *wf_plot_name(const wf_plot *plot);
/* Panels fill rows from the left. By default the number of columns suits the box. */
void wf_plot_set_columns(wf_plot *plot, int columns);
/* Gives the last panel a row of its own. */
void wf_plot_widen(wf_plot *plot);
/* The pixels that would suit the last panel. Rows share the figure in proportion. */
void wf_plot_set_panel_height(wf_plot *plot, int height);
/* The size of its figure in pixels. 0 leaves a side as it is: at first, to suit the panels. */
void wf_plot_set_size(wf_plot *plot, int width, int height);

/* Charts. */

typedef struct {
    const char *label;
    bool log;
    double from; /* the range, if from < to; otherwise it suits the data */
    double to;
    const char *const *names; /* ticks for the places 1, 2, ...; on y they run downwards */
    int name_count;
} wf_axis;

typedef struct {
    const char *title;
    wf_axis x;
    wf_axis y;
    double smoothing; /* of lines: the weight of the past in a moving average, below 1 */
} wf_chart;

typedef enum {
    WF_MARK_LINE,   /* through (x, y) */
    WF_MARK_POINTS, /* at (x, y) */
    WF_MARK_BAND,   /* from low to high, along x */
    WF_MARK_BARS,   /* at x, from low or else 0 to y */
    WF_MARK_RANGES, /* at x, a stroke from low to high with a dot at y */
    WF_MARK_RULES,  /* across the whole chart, at x */
    WF_MARK_CELLS,  /* a heat map of y, which is [count / columns, columns] */
    WF_MARKS,
} wf_plot_mark;

/* A value that is not finite leaves a gap, and a mark at the chart's edge. */
typedef struct {
    wf_plot_mark mark;
    const char *label; /* for the legend */
    int64_t count;
    const double *x; /* NULL counts from 1 */
    const double *y;
    const double *low;
    const double *high;
    int color;       /* a place in the palette, from 1; 0 is the layer's own place in its chart */
    bool sideways;   /* bars, ranges and rules: x runs down the chart, and the values across */
    bool stacked;    /* bars: y is a length, past the earlier bars of the same sign */
    double width;    /* bars: in units of x; 0 is 0.8 */
    int64_t columns; /* cells */
    double opacity;  /* 0 is the mark's own. A line that has one is thin, to lie among many. */
    bool thick;      /* ranges */
} wf_layer;

void wf_plot_add_chart(wf_plot *plot, const wf_chart *chart);
/* These add to the last panel, which must be a chart. */
void wf_plot_add_layer(wf_plot *plot, const wf_layer *layer);
/* Bars that count the y of each layer, in bins that they share. With 0 it chooses how many. */
void wf_plot_add_histograms(wf_plot *plot, const wf_layer *samples, int count, int bins);
/* Bars of several layers, side by side at each x. */
void wf_plot_add_bar_groups(wf_plot *plot, const wf_layer *layers, int count);
/* A new chart of bars, grouped unless they are stacked. It is turned sideways if the names on its x
 * axis are too long to stand in a row. */
void wf_plot_add_bar_chart(wf_plot *plot, const wf_chart *chart, const wf_layer *layers, int count,
                           bool stacked);
/* The mean of some lines, in a band of one standard deviation, at each x that any of them has.
 * Their x must ascend. The label and colour are those of the first. What is not finite is left
 * out of the mean, and flagged. */
void wf_plot_add_mean(wf_plot *plot, const wf_layer *lines, int count);

/* Other panels. */

/* Wrapped, in letters of one width. */
void wf_plot_add_text(wf_plot *plot, const char *title, const char *text);
/* A grid of the frames, grey or RGB. */
void wf_plot_add_images(wf_plot *plot, const char *title, const wf_frames *images);
/* The same from values that wf_frames_arrange takes, but for any name in place of "time". Black
 * and white are `from` and `to` if from < to; otherwise 0 and 255 for uint8, and for other types
 * the least and greatest value. A pixel that is not finite is red. */
void wf_plot_add_gallery(wf_plot *plot, const char *title, const wf_tensor *values, double from,
                         double to);
/* The exhibit's film, which gives the plot its frames. It must have pictures. */
void wf_plot_add_exhibit(wf_plot *plot, const wf_exhibit *exhibit);

/* Text, over a gauge that is filled between two shares of its width if from < to. */
typedef struct {
    const char *text;
    double from;
    double to;
    int color; /* a place in the palette, from 1 */
} wf_table_cell;

/* The first row that is added is the heading. */
void wf_plot_add_table(wf_plot *plot, const char *title);
void wf_plot_add_row(wf_plot *plot, const wf_table_cell *cells, int count);

/* Showing a plot that has passed wf_plot_check. */

/* It borrows the plot. */
wf_figure wf_plot_figure(const wf_plot *plot);
bool wf_plot_export(const wf_plot *plot, const char *path, wf_error *err);
/* Adds it as lines that fit the terminal's width and, if they can, its height. */
void wf_text_add_plot(wf_text *out, const wf_terminal *terminal, const wf_plot *plot);
/* For a terminal that can move its cursor: the panels side by side, as many as fit in its rows. */
void wf_text_add_plot_screen(wf_text *out, const wf_terminal *terminal, const wf_plot *plot);

#endif
