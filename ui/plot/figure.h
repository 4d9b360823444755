/* A figure is anything that draws itself, frame by frame, into a box of any size. Files and the
 * window take figures, and know nothing else of what they show. */
#ifndef WF_UI_PLOT_FIGURE_H
#define WF_UI_PLOT_FIGURE_H

#include "src/run/recorder.h"
#include "ui/plot/canvas.h"

enum { WF_FIGURE_MAX_SIDE = 4096, WF_MAX_PANELS = 64 };

/* The shares of an axis that are cut off at its left or top, and at its other end. */
typedef struct {
    double start;
    double end;
} wf_crop;

typedef struct {
    wf_crop across;
    wf_crop down;
} wf_zoom;

/* How a figure is looked at. {0} is its first frame, whole and as it was described. A view holds
 * nothing of the data, so it can be kept while a live figure is replaced. */
typedef struct {
    int64_t frame;
    bool pointing; /* the value under the pointer is drawn as a read-out */
    double pointer_x;
    double pointer_y;
    bool toggle_smoothing; /* smooths the lines that are not smoothed, and the reverse */
    bool toggle_log;       /* the same for a logarithmic y axis */
    wf_zoom zooms[WF_MAX_PANELS];
} wf_viewpoint;

typedef struct {
    int width; /* the size that suits it; both are even */
    int height;
    int64_t frames; /* 1 for a still */
    double fps;
    /* The box is already filled with the page's colour. */
    void (*draw)(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view);
    /* Optional. The number of the panel at a point, with the area that zooms; or -1. */
    int (*locate)(const void *subject, wf_box box, const wf_viewpoint *view, double x, double y,
                  wf_box *area);
    const void *subject; /* borrowed */
    /* Optional. What lies under `draw`, and stays the same for each run of `scene_frames`, so that
     * a video draws it only once. */
    void (*backdrop)(const void *subject, cairo_t *cr, wf_box box, const wf_viewpoint *view);
    int64_t scene_frames;
    /* How often a video has each frame. With 0, as often as it takes to reach 10 a second, since
     * some players stall on slow video. */
    int repeats;
    const wf_watcher *watcher; /* optional: hears how far a video is written */
} wf_figure;

/* To even sides. A height of 0 keeps its proportions, and a width of 0 its size. */
void wf_figure_resize(wf_figure *figure, int width, int height);

/* Draws one frame, page and all. */
bool wf_figure_draw(const wf_figure *figure, cairo_t *cr, wf_box box, const wf_viewpoint *view,
                    wf_error *err);

/* These act on the panel at (x, y) of a figure that is drawn in `box`, if there is one. A factor
 * over 1 enlarges about that point, and a pan drags the picture by so many pixels. */
void wf_figure_zoom(const wf_figure *figure, wf_box box, wf_viewpoint *view, double x, double y,
                    double factor);
void wf_figure_pan(const wf_figure *figure, wf_box box, wf_viewpoint *view, double x, double y,
                   double right, double down);
/* Undoes every zoom and pan. */
void wf_viewpoint_reset(wf_viewpoint *view);

/* Whether the extension of `path` is one that wf_figure_export writes, and one for a still. */
bool wf_figure_can_export(const char *path);
bool wf_figure_path_is_still(const char *path);
/* Writes a file at the figure's size, which appears only when it is complete. A still takes the
 * view's frame. Video takes all, and so do numbered pictures (src/media/series.h). A NULL view is
 * {0}. */
bool wf_figure_export(const wf_figure *figure, const wf_viewpoint *view, const char *path,
                      wf_error *err);

#endif
