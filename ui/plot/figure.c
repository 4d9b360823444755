#include "ui/plot/figure.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/draft.h"
#include "src/base/memory.h"
#include "src/media/series.h"
#include "src/media/writer.h"
#include "ui/plot/svg.h"

enum { MIN_FILE_FPS = 10 };

void wf_figure_resize(wf_figure *figure, int width, int height)
{
    if (width == 0)
        return;
    const double down = height > 0 ? height : (double)figure->height * width / figure->width;
    figure->width = (int)fmin(wf_even(width), WF_FIGURE_MAX_SIDE);
    figure->height = (int)fmin(wf_even(down), WF_FIGURE_MAX_SIDE);
}

static void draw_backdrop(const wf_figure *figure, cairo_t *cr, wf_box box,
                          const wf_viewpoint *view)
{
    wf_draw_box(cr, box, WF_COLOR_PAGE);
    if (figure->backdrop)
        figure->backdrop(figure->subject, cr, box, view);
}

static bool draw_over_backdrop(const wf_figure *figure, cairo_t *cr, wf_box box,
                               const wf_viewpoint *view, wf_error *err)
{
    figure->draw(figure->subject, cr, box, view);
    if (cairo_status(cr) != CAIRO_STATUS_SUCCESS)
        return wf_fail(err, "cannot draw a picture of %gx%g: %s", box.width, box.height,
                       cairo_status_to_string(cairo_status(cr)));
    return true;
}

bool wf_figure_draw(const wf_figure *figure, cairo_t *cr, wf_box box, const wf_viewpoint *view,
                    wf_error *err)
{
    draw_backdrop(figure, cr, box, view);
    return draw_over_backdrop(figure, cr, box, view, err);
}

static cairo_t *new_canvas(const wf_figure *figure)
{
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, figure->width, figure->height);
    cairo_t *cr = cairo_create(surface);
    cairo_surface_destroy(surface);
    return cr;
}

static void pack_rgb(cairo_surface_t *surface, uint8_t *rgb)
{
    cairo_surface_flush(surface);
    const int width = cairo_image_surface_get_width(surface);
    const int height = cairo_image_surface_get_height(surface);
    const uint32_t *row = (const uint32_t *)(void *)cairo_image_surface_get_data(surface);
    for (int y = 0; y < height; y++, row += cairo_image_surface_get_stride(surface) / 4) {
        for (int x = 0; x < width; x++) {
            *rgb++ = (uint8_t)(row[x] >> 16);
            *rgb++ = (uint8_t)(row[x] >> 8);
            *rgb++ = (uint8_t)row[x];
        }
    }
}

static void report(const wf_figure *figure, int64_t written)
{
    const wf_watcher *watcher = figure->watcher;
    if (watcher && watcher->progress)
        watcher->progress(watcher->context, &(wf_progress){written, figure->frames, (double)written,
                                                           "frames", "writing"});
}

/* From the view's frame to the one before `end`. */
static bool write_frames(const wf_figure *figure, wf_viewpoint view, int64_t end, int repeats,
                         wf_video_writer *writer, wf_error *err)
{
    uint8_t *rgb = wf_alloc_array((int64_t)figure->width * figure->height, 3, err);
    if (!rgb)
        return false;
    const wf_frames picture = {rgb, 1, figure->height, figure->width, 3};
    const wf_box box = {0, 0, figure->width, figure->height};
    cairo_t *backdrop = new_canvas(figure);
    cairo_t *cr = new_canvas(figure);
    bool ok = true;
    for (const int64_t first = view.frame; ok && view.frame < end; view.frame++) {
        if (view.frame == first || (figure->backdrop && view.frame % figure->scene_frames == 0))
            draw_backdrop(figure, backdrop, box, &view);
        cairo_set_source_surface(cr, cairo_get_target(backdrop), 0, 0);
        cairo_paint(cr);
        ok = draw_over_backdrop(figure, cr, box, &view, err);
        if (ok)
            pack_rgb(cairo_get_target(cr), rgb);
        for (int i = 0; ok && i < repeats; i++)
            ok = wf_video_writer_add(writer, &picture, err);
        report(figure, view.frame + 1);
    }
    cairo_destroy(cr);
    cairo_destroy(backdrop);
    free(rgb);
    return ok;
}

/* Numbered pictures have no rate, and each frame of a GIF has a delay of its own. */
static int repeats_in(const wf_figure *figure, const wf_video_format *format)
{
    if (!format->muxer || format->pixels == WF_PIXELS_INDEXED)
        return 1;
    const int usual = figure->frames > 1 ? (int)ceil(MIN_FILE_FPS / figure->fps) : 1;
    return figure->repeats > 0 ? figure->repeats : usual;
}

static bool write_video(const wf_figure *figure, const wf_viewpoint *view, const char *path,
                        wf_error *err)
{
    const wf_video_format *format = wf_video_format_of(path, err);
    if (!format)
        return false;
    const bool still = wf_figure_path_is_still(path);
    const int repeats = repeats_in(figure, format);
    wf_viewpoint first = *view;
    first.frame = still ? view->frame : 0;
    const double most_fps = format->pixels == WF_PIXELS_INDEXED ? WF_MAX_GIF_FPS : INFINITY;
    wf_video_writer *writer =
        wf_video_writer_open(path, fmin(figure->fps * repeats, most_fps), 1, err);
    const bool ok = writer &&
                    write_frames(figure, first, still ? first.frame + 1 : figure->frames, repeats,
                                 writer, err) &&
                    wf_video_writer_finish(writer, err);
    wf_video_writer_free(writer);
    return ok;
}

/* By Cairo, which is quicker than loading FFmpeg. */
static bool write_png(const wf_figure *figure, const wf_viewpoint *view, const char *path,
                      wf_error *err)
{
    cairo_t *cr = new_canvas(figure);
    wf_text png = {0};
    bool ok = wf_figure_draw(figure, cr, (wf_box){0, 0, figure->width, figure->height}, view, err);
    wf_text_add_png(&png, cairo_get_target(cr));
    if (ok && png.failed)
        ok = wf_fail(err, "ran out of memory drawing '%s'", path);
    ok = ok && wf_write_file(path, png.bytes, (size_t)png.length, err);
    wf_text_clear(&png);
    cairo_destroy(cr);
    return ok;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

/* "100%done.png" has its %d by chance. */
static bool names_series(const char *path)
{
    const char *number = strstr(path, "%d");
    return wf_series_is_named_by(path) && !(number && isalpha((unsigned char)number[2]));
}

bool wf_figure_path_is_still(const char *path)
{
    wf_error ignored;
    const wf_video_format *format = wf_video_format_of(path, &ignored);
    return has_extension(path, ".svg") || (format && !format->muxer && !names_series(path));
}

bool wf_figure_can_export(const char *path)
{
    wf_error ignored;
    return has_extension(path, ".svg") || wf_video_format_of(path, &ignored);
}

bool wf_figure_export(const wf_figure *figure, const wf_viewpoint *view, const char *path,
                      wf_error *err)
{
    static const wf_viewpoint plain;
    view = view ? view : &plain;
    if (!wf_figure_can_export(path))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "cannot tell a format from the name '%s'; end it in .png or .svg, or for "
                          "video in .mp4, .webm, .gif, .avi or .mkv",
                          path);
    if (has_extension(path, ".svg"))
        return wf_svg_write(figure, view, path, err);
    const bool lone_png = has_extension(path, ".png") && wf_figure_path_is_still(path);
    return (lone_png ? write_png : write_video)(figure, view, path, err);
}
