/* Inside a chart: its layers, its scales, and the drawing of its marks. */
#ifndef WF_UI_PLOT_CHART_H
#define WF_UI_PLOT_CHART_H

#include "ui/plot/panel.h"
#include "ui/plot/ruler.h"

int wf_chart_layer_count(const wf_panel *panel);
/* It borrows from the plot. Its colour and width are settled, and stacked bars have their low. */
wf_layer wf_chart_layer(const wf_panel *panel, int index);

static inline double wf_layer_x(const wf_layer *layer, int64_t i)
{
    return layer->x ? layer->x[i] : (double)(i + 1);
}

/* The least and greatest of some values. Empty if low > high. */
typedef struct {
    double low;
    double high;
} wf_extent;

/* Of those that are finite and, with `positive`, over 0. */
wf_extent wf_extent_of(const double *values, int64_t count, bool positive);

/* Where a chart's marks go. */
typedef struct {
    wf_box area;
    wf_ruler x;
    wf_ruler y;
    bool whole_x; /* only whole numbers make sense as ticks */
    bool whole_y;
    double smoothing;
    bool coarse; /* a pixel is a dot in a terminal: solid and thin */
} wf_stage;

/* With the ranges of the data as they are zoomed, and as yet no area. */
wf_stage wf_stage_of(const wf_panel *panel);
/* With the area that the marks have when the chart is drawn in the box. */
wf_stage wf_chart_stage(const wf_panel *panel, wf_box box);
void wf_stage_place(wf_stage *stage, wf_box area);
/* For the axis "x" or "y", whose labels each need `room` along it. */
wf_ticks wf_stage_ticks(const wf_stage *stage, const wf_panel *panel, const char *axis,
                        double room);
/* The axis's name for a place, or else the value in figures. */
wf_phrase wf_axis_text(const wf_panel *panel, const char *axis, double value);

/* The width that each label of the x axis may take. Only names are limited. */
double wf_stage_slot(const wf_stage *stage, const wf_panel *panel, const wf_ticks *ticks);

typedef enum {
    WF_FLAG_NONE,
    WF_FLAG_DOWN,
    WF_FLAG_UP,
    WF_FLAG_LEFT,
    WF_FLAG_RIGHT,
    WF_FLAG_CROSS,
    WF_FLAGS
} wf_flag_kind;

/* What stands at the area's edge for a point that cannot be drawn. */
typedef struct {
    wf_flag_kind kind;
    double x;
    double y;
} wf_flag;

/* NaN is a cross at the top or the right. What lies beyond an end of an axis is an arrow there. */
wf_flag wf_stage_flag(const wf_stage *stage, const wf_layer *layer, int64_t i);

void wf_draw_layer(cairo_t *cr, const wf_stage *stage, const wf_layer *layer);
/* Draws what lies under the view's pointer, if that is in the area. */
void wf_draw_readout(cairo_t *cr, const wf_stage *stage, const wf_panel *panel);
void wf_chart_print(const wf_panel *panel, const wf_terminal *terminal, wf_text *out);

#endif
