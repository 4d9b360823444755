/* Zooming and panning. */
#include "ui/plot/figure.h"

#include <math.h>
#include <string.h>

#define LEAST_SHARE 1e-6

static double shown(wf_crop crop)
{
    return 1 - crop.start - crop.end;
}

/* The nearest that stays within the whole. */
static wf_crop crop_at(double start, double share)
{
    start = fmax(fmin(start, 1 - share), 0);
    return (wf_crop){start, 1 - share - start};
}

/* `at` is the share of what is shown that lies before the fixed point. */
static wf_crop enlarge(wf_crop crop, double at, double factor)
{
    const double share = fmin(fmax(shown(crop) / factor, LEAST_SHARE), 1);
    return crop_at(crop.start + fmin(fmax(at, 0), 1) * (shown(crop) - share), share);
}

static wf_zoom *zoom_at(const wf_figure *figure, wf_box box, wf_viewpoint *view, double x, double y,
                        wf_box *area)
{
    const int panel = figure->locate ? figure->locate(figure->subject, box, view, x, y, area) : -1;
    return panel < 0 ? NULL : &view->zooms[panel];
}

void wf_figure_zoom(const wf_figure *figure, wf_box box, wf_viewpoint *view, double x, double y,
                    double factor)
{
    wf_box area = {0};
    wf_zoom *zoom = zoom_at(figure, box, view, x, y, &area);
    if (!zoom)
        return;
    /* Over the labels of one axis, the other stays as it is. */
    if (x >= area.x)
        zoom->across = enlarge(zoom->across, (x - area.x) / area.width, factor);
    if (y <= area.y + area.height)
        zoom->down = enlarge(zoom->down, (y - area.y) / area.height, factor);
}

static wf_crop drag(wf_crop crop, double by)
{
    return crop_at(crop.start - by * shown(crop), shown(crop));
}

void wf_figure_pan(const wf_figure *figure, wf_box box, wf_viewpoint *view, double x, double y,
                   double right, double down)
{
    wf_box area = {0};
    wf_zoom *zoom = zoom_at(figure, box, view, x, y, &area);
    if (!zoom)
        return;
    zoom->across = drag(zoom->across, right / area.width);
    zoom->down = drag(zoom->down, down / area.height);
}

void wf_viewpoint_reset(wf_viewpoint *view)
{
    memset(view->zooms, 0, sizeof view->zooms);
}
