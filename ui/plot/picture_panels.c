/* The panel of images. */
#include "ui/plot/panel.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "ui/plot/chart.h"
#include "ui/plot/print.h"

enum { GAP = 4 };

void wf_plot_add_images(wf_plot *plot, const char *title, const wf_frames *images)
{
    json_t *panel = wf_plot_add_panel(plot, &wf_images_panel, title);
    if (panel && wf_frames_check_visible(images, &plot->error))
        wf_plot_set(plot, panel, "images",
                    wf_plot_keep(plot, wf_frames_to_clip(images, &plot->error)));
}

/* A new RGB clip of levels from 0 to 255, which lie as `values` do. */
static wf_tensor *arrange(const wf_tensor *values, const double *levels, wf_error *err)
{
    wf_shape shape = *wf_tensor_shape(values);
    const wf_shape rest = wf_shape_without(&shape, WF_NAMES("height", "width", "channel"));
    if (rest.rank == 1)
        shape.dims[wf_shape_find(&shape, rest.dims[0].name)].name = "time";
    wf_tensor *renamed = wf_tensor_new(WF_FLOAT64, &shape, levels, err);
    wf_phrase warning;
    wf_tensor *clip = renamed ? wf_frames_arrange(renamed, &warning, err) : NULL;
    wf_tensor_unref(renamed);
    return clip;
}

/* Values become levels, in place. If all are equal, they are grey. */
static void stretch(double *values, int64_t count, wf_extent range)
{
    if (!(range.low < range.high))
        range = wf_extent_of(values, count, false);
    const wf_ruler levels = {.from = range.low, .to = range.high, .end = UINT8_MAX};
    for (int64_t i = 0; i < count; i++)
        values[i] = range.low < range.high ? wf_ruler_place(&levels, values[i]) : UINT8_MAX / 2.0;
}

/* Paints each pixel of which any channel is set in the mask. */
static void paint_alarms(wf_tensor *clip, const wf_tensor *mask)
{
    static const uint8_t alarm[] = {WF_COLOR_ALARM >> 16, WF_COLOR_ALARM >> 8 & 0xFF,
                                    WF_COLOR_ALARM & 0xFF};
    uint8_t *pixels = wf_tensor_edit(clip);
    const uint8_t *set = wf_tensor_data(mask);
    for (int64_t i = 0; i < wf_tensor_count(clip); i += 3)
        if (set[i] || set[i + 1] || set[i + 2])
            memcpy(pixels + i, alarm, sizeof alarm);
}

void wf_plot_add_gallery(wf_plot *plot, const char *title, const wf_tensor *values, double from,
                         double to)
{
    const int64_t count = wf_tensor_count(values);
    double *levels = wf_alloc_array(2 * count, sizeof *levels, &plot->error);
    if (!levels)
        return;
    double *faults = levels + count;
    for (int64_t i = 0; i < count; i++) {
        levels[i] = wf_tensor_get(values, i);
        faults[i] = !isfinite(levels[i]);
    }
    if (from < to || wf_tensor_dtype(values) != WF_UINT8)
        stretch(levels, count, (wf_extent){from, to});
    wf_tensor *clip = arrange(values, levels, &plot->error);
    wf_tensor *mask = clip ? arrange(values, faults, &plot->error) : NULL;
    if (mask)
        paint_alarms(clip, mask);
    wf_frames images;
    if (mask && wf_frames_of(clip, &images, &plot->error))
        wf_plot_add_images(plot, title, &images);
    wf_tensor_unref(mask);
    wf_tensor_unref(clip);
    free(levels);
}

static wf_frames images_of(const wf_panel *panel)
{
    const wf_tensor *t = wf_member_tensor(panel, panel->json, "images");
    wf_frames images = {0};
    wf_error ignored;
    return t && wf_frames_of(t, &images, &ignored) ? images : (wf_frames){.height = 1, .width = 1};
}

typedef struct {
    int64_t columns;
    double across; /* from one image to the next */
    double down;
    double gap;
    double width; /* of all */
    double height;
} tiling;

/* The one in which the images are largest. They are enlarged only by whole factors. */
static tiling tile(const wf_frames *images, double width, double height, double gap)
{
    const double count = (double)images->count;
    tiling t = {.columns = 1, .gap = gap};
    double best = 0;
    for (int64_t columns = 1; columns <= images->count; columns++) {
        const double rows = ceil(count / (double)columns);
        const double zoom = fmin(((width + gap) / (double)columns - gap) / (double)images->width,
                                 ((height + gap) / rows - gap) / (double)images->height);
        t.columns = zoom > best ? columns : t.columns;
        best = fmax(best, zoom);
    }
    best = best >= 1 ? floor(best) : best;
    t.across = fmax(floor((double)images->width * best), 1) + gap;
    t.down = fmax(floor((double)images->height * best), 1) + gap;
    t.width = fmin((double)t.columns * t.across - gap, width);
    t.height = fmin(ceil(count / (double)t.columns) * t.down - gap, height);
    return t;
}

static void draw_tiles(cairo_t *cr, const wf_frames *images, const tiling *t, double x, double y)
{
    for (int64_t i = 0; i < images->count; i++) {
        const wf_frames image = wf_frames_slice(images, i, 1);
        const int64_t row = i / t->columns;
        wf_draw_frame(cr,
                      (wf_box){x + (double)(i % t->columns) * t->across, y + (double)row * t->down,
                               t->across - t->gap, t->down - t->gap},
                      &image);
    }
}

static void draw_images(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const wf_frames images = images_of(panel);
    const tiling t = tile(&images, box.width, box.height, GAP);
    draw_tiles(cr, &images, &t, box.x + floor((box.width - t.width) / 2), box.y);
}

static void measure_images(const wf_panel *panel, wf_figure *figure)
{
    const wf_frames images = images_of(panel);
    const tiling t = tile(&images, 800, 520, GAP);
    figure->width = (int)t.width + GAP;
    figure->height = (int)t.height + GAP;
}

static void print_images(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    const wf_frames images = images_of(panel);
    const tiling t = tile(&images, terminal->columns - 1, 2.0 * terminal->rows, 1);
    const int rows = (int)ceil(t.height / 2);
    cairo_t *cr = wf_blocks_new((int)t.width, rows);
    draw_tiles(cr, &images, &t, 0, 0);
    for (int row = 0; row < rows; row++) {
        wf_print_blocks(out, terminal, cr, row);
        wf_text_add(out, "\n");
    }
    cairo_destroy(cr);
}

const wf_panel_kind wf_images_panel = {"images", measure_images, draw_images, NULL, print_images};
