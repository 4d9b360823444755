#include "ui/plot/canvas.h"

#include <math.h>

#include "ui/plot/fonts.h"
#include "ui/plot/svg.h"

enum { LONGEST_LINE = 240 }; /* bytes, so that a phrase holds it with an ellipsis */

static int palette_index(int place)
{
    return place > 0 ? (place - 1) % WF_PALETTE_SIZE : 0;
}

wf_color wf_palette(int place)
{
    static const wf_color colors[WF_PALETTE_SIZE] = {0x56B4E9, 0xE69F00, 0x009E73, 0xCC79A7,
                                                     0xF0E442, 0xD55E00, 0x0072B2, 0xBBBBBB};
    return colors[palette_index(place)];
}

char wf_palette_letter(int place)
{
    return "*o+x@%=~"[palette_index(place)];
}

wf_color wf_heat(double share)
{
    static const wf_color stops[] = {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C,
                                     0x28AE80, 0x5EC962, 0xADDC30, 0xFDE725};
    const double along = (isnan(share) ? 0.5 : fmin(fmax(share, 0), 1)) * (WF_COUNT(stops) - 1);
    const int stop = (int)fmin(along, WF_COUNT(stops) - 2);
    wf_color color = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double from = stops[stop] >> shift & 0xFF;
        const double to = stops[stop + 1] >> shift & 0xFF;
        color |= (wf_color)(from + (to - from) * (along - stop)) << shift;
    }
    return color;
}

void wf_set_color(cairo_t *cr, wf_color color, double opacity)
{
    cairo_set_source_rgba(cr, (color >> 16 & 0xFF) / 255.0, (color >> 8 & 0xFF) / 255.0,
                          (color & 0xFF) / 255.0, opacity);
}

void wf_confine(cairo_t *cr, wf_box box)
{
    cairo_rectangle(cr, box.x, box.y, box.width, box.height);
    cairo_clip(cr);
}

void wf_draw_box(cairo_t *cr, wf_box box, wf_color color)
{
    wf_set_color(cr, color, 1);
    cairo_rectangle(cr, box.x, box.y, box.width, box.height);
    cairo_fill(cr);
}

void wf_draw_border(cairo_t *cr, wf_box box, double across, double down, wf_color color)
{
    wf_draw_box(cr, (wf_box){box.x, box.y, box.width, down}, color);
    wf_draw_box(cr, (wf_box){box.x, box.y + box.height - down, box.width, down}, color);
    wf_draw_box(cr, (wf_box){box.x, box.y, across, box.height}, color);
    wf_draw_box(cr, (wf_box){box.x + box.width - across, box.y, across, box.height}, color);
}

/* Broken UTF-8 would put the context into an error state for good. */
static wf_phrase make_drawable(cairo_t *cr, const char *text)
{
    int length = (int)strnlen(text, LONGEST_LINE);
    while (length > 0 && (text[length] & 0xC0) == 0x80) /* inside a character */
        length--;
    wf_phrase line = wf_format("%.*s%s", length, text, text[length] ? "…" : "");
    cairo_glyph_t *glyphs = NULL;
    int count = 0;
    const bool valid =
        cairo_scaled_font_text_to_glyphs(cairo_get_scaled_font(cr), 0, 0, line.text, -1, &glyphs,
                                         &count, NULL, NULL, NULL) == CAIRO_STATUS_SUCCESS;
    cairo_glyph_free(glyphs);
    for (char *c = line.text; *c; c++)
        if ((unsigned char)*c < ' ' || (!valid && (unsigned char)*c > '~'))
            *c = '?';
    return line;
}

static double text_width(cairo_t *cr, const char *text)
{
    cairo_text_extents_t extents;
    cairo_text_extents(cr, text, &extents);
    return extents.x_advance;
}

static wf_phrase cut_to_fit(cairo_t *cr, wf_phrase whole, double width)
{
    wf_phrase line = whole;
    int length = (int)strlen(whole.text);
    while (text_width(cr, line.text) > width) {
        if (length == 0)
            return (wf_phrase){0};
        do
            length--;
        while (length > 0 && (whole.text[length] & 0xC0) == 0x80); /* inside a character */
        line = wf_format("%.*s…", length, whole.text);
    }
    return line;
}

static void take_pen(cairo_t *cr, wf_pen pen)
{
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY); /* no fringes in a file */
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_ON); /* alike in every file */
    cairo_set_font_options(cr, options);
    cairo_font_options_destroy(options);
    cairo_select_font_face(cr, pen.mono ? WF_MONO_FONT : WF_FONT, CAIRO_FONT_SLANT_NORMAL,
                           pen.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(cr, pen.size);
}

double wf_text_width(wf_pen pen, const char *text)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_A8, 0, 0);
    cairo_t *cr = cairo_create(surface);
    take_pen(cr, pen);
    const double width = text_width(cr, make_drawable(cr, text).text);
    cairo_destroy(cr);
    cairo_surface_destroy(surface);
    return width;
}

double wf_draw_text(cairo_t *cr, wf_box box, wf_pen pen, const char *text)
{
    take_pen(cr, pen);
    const wf_phrase line = cut_to_fit(cr, make_drawable(cr, text), box.width);
    const double width = text_width(cr, line.text);
    const double capital_height = 0.73 * pen.size;
    const double share = (double)pen.anchor / WF_ANCHOR_RIGHT;
    const double baseline = round(box.y + (box.height + capital_height) / 2);
    if (wf_svg_take_text(cr, box.x + box.width * share, baseline, pen, line.text))
        return width;
    wf_set_color(cr, pen.color, 1);
    cairo_move_to(cr, round(box.x + (box.width - width) * share), baseline);
    cairo_show_text(cr, line.text);
    cairo_new_path(cr);
    return width;
}

/* On failure it is a surface in an error state, which passes that on to a context. */
static cairo_surface_t *surface_of(const wf_frames *frames)
{
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)fmin((double)frames->width, INT32_MAX),
                                   (int)fmin((double)frames->height, INT32_MAX));
    if (cairo_surface_status(surface) != CAIRO_STATUS_SUCCESS)
        return surface;
    uint32_t *row = (uint32_t *)(void *)cairo_image_surface_get_data(surface);
    const int64_t step = frames->channels == 3; /* from one colour to the next */
    const uint8_t *pixel = frames->pixels;
    for (int64_t y = 0; y < frames->height; y++, row += cairo_image_surface_get_stride(surface) / 4)
        for (int64_t x = 0; x < frames->width; x++, pixel += frames->channels)
            row[x] = (uint32_t)(pixel[0] << 16 | pixel[step] << 8 | pixel[2 * step]);
    cairo_surface_mark_dirty(surface);
    return surface;
}

void wf_draw_frame(cairo_t *cr, wf_box box, const wf_frames *frames)
{
    if (box.width < 1 || box.height < 1)
        return;
    const double zoom = box.width / (double)frames->width;
    cairo_surface_t *surface = surface_of(frames);
    cairo_save(cr);
    cairo_rectangle(cr, box.x, box.y, box.width, box.height);
    cairo_translate(cr, box.x, box.y);
    cairo_scale(cr, zoom, box.height / (double)frames->height);
    cairo_set_source_surface(cr, surface, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(cr),
                             zoom >= 1 ? CAIRO_FILTER_NEAREST : CAIRO_FILTER_GOOD);
    cairo_pattern_set_extend(cairo_get_source(cr), CAIRO_EXTEND_PAD);
    cairo_fill(cr);
    cairo_restore(cr);
    cairo_surface_destroy(surface);
}

static cairo_status_t collect(void *out, const unsigned char *bytes, unsigned int count)
{
    wf_text_add_bytes(out, bytes, count);
    return CAIRO_STATUS_SUCCESS;
}

void wf_text_add_png(wf_text *out, cairo_surface_t *picture)
{
    if (cairo_surface_write_to_png_stream(picture, collect, out) != CAIRO_STATUS_SUCCESS)
        out->failed = true;
}
