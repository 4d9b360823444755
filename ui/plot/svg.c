#include "ui/plot/svg.h"

#include <cairo-svg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/draft.h"

static const cairo_user_data_key_t writing_key;

static void add_escaped(wf_text *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            wf_text_add(out, "&#%d;", *text);
        else
            wf_text_add_bytes(out, text, 1);
    }
}

bool wf_svg_take_text(cairo_t *cr, double x, double y, wf_pen pen, const char *text)
{
    static const char *const anchors[] = {"start", "middle", "end"};
    wf_text *out = cairo_get_user_data(cr, &writing_key);
    if (!out || !*text)
        return out != NULL;
    double along[2] = {pen.size, 0};
    cairo_user_to_device(cr, &x, &y);
    cairo_user_to_device_distance(cr, &along[0], &along[1]);
    pen.size = hypot(along[0], along[1]);
    const double degrees = atan2(along[1], along[0]) * 180 / M_PI;
    wf_text_add(
        out, "<text x=\"%g\" y=\"%g\" font-size=\"%g\" fill=\"#%06X\" text-anchor=\"%s\"%s%s", x, y,
        pen.size, pen.color, anchors[pen.anchor], pen.bold ? " font-weight=\"bold\"" : "",
        pen.mono ? " font-family=\"DejaVu Sans Mono, monospace\"" : "");
    if (degrees != 0)
        wf_text_add(out, " transform=\"rotate(%g %g %g)\"", degrees, x, y);
    wf_text_add(out, ">");
    add_escaped(out, text);
    wf_text_add(out, "</text>\n");
    return true;
}

static cairo_status_t collect(void *out, const unsigned char *bytes, unsigned int count)
{
    wf_text_add_bytes(out, bytes, count);
    return CAIRO_STATUS_SUCCESS;
}

bool wf_svg_write(const wf_figure *figure, const wf_viewpoint *view, const char *path,
                  wf_error *err)
{
    wf_text shapes = {0};
    wf_text writing = {0};
    cairo_surface_t *surface =
        cairo_svg_surface_create_for_stream(collect, &shapes, figure->width, figure->height);
    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PX);
    cairo_t *cr = cairo_create(surface);
    cairo_set_user_data(cr, &writing_key, &writing, NULL);
    bool ok = wf_figure_draw(figure, cr, (wf_box){0, 0, figure->width, figure->height}, view, err);
    cairo_destroy(cr);
    cairo_surface_finish(surface);
    cairo_surface_destroy(surface);

    const char *start = wf_text_string(&shapes);
    const char *end = strstr(start, "</svg>");
    ok = ok && ((end && !writing.failed) || wf_fail(err, "ran out of memory drawing '%s'", path));
    wf_text whole = {0};
    wf_text_add_bytes(&whole, start, ok ? end - start : 0);
    wf_text_add(&whole,
                "<g font-family=\"DejaVu Sans, Verdana, sans-serif\" xml:space=\"preserve\">\n"
                "%s</g>\n</svg>\n",
                wf_text_string(&writing));
    char *document = ok ? wf_text_take(&whole, err) : NULL;
    ok = document && wf_write_file(path, document, strlen(document), err);
    free(document);
    wf_text_clear(&whole);
    wf_text_clear(&writing);
    wf_text_clear(&shapes);
    return ok;
}
