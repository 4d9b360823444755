/* SVG in which text is text. Cairo would write the outlines of its letters, which can be neither
 * searched nor edited, so the canvas hands it over and it is added above the rest. */
#ifndef WF_UI_PLOT_SVG_H
#define WF_UI_PLOT_SVG_H

#include "ui/plot/figure.h"

bool wf_svg_write(const wf_figure *figure, const wf_viewpoint *view, const char *path,
                  wf_error *err);

/* If `cr` is drawing such a file, adds a line of valid UTF-8 whose anchor lies at (x, y), on its
 * baseline, and returns true. */
bool wf_svg_take_text(cairo_t *cr, double x, double y, wf_pen pen, const char *text);

#endif
