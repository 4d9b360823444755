#include "ui/plot/tile.h"

#include <math.h>
#include <stdlib.h>

#include "src/media/border.h"
#include "ui/plot/panel.h"

enum {
    RGB = 3,
    CLIP_BORDER = 6,
    LEAST_CLIP_BORDER = 4,
    IMAGE_BORDER = 2,
    IMAGE_GAP = 4,
    ROWS_TO_FOLD = 6,
    LABEL_GAP = 12,
    LONGEST_LABEL = 160
};

#define DIMMING 0.7

/* Sizes */

/* A clip is a grid of one. */
static wf_mosaic mosaic_of(const wf_reel *reel)
{
    const wf_frames *shown = &reel->tracks[WF_TRACK_SHOWN];
    return reel->kind == WF_REEL_GRID ? reel->mosaic
                                      : (wf_mosaic){1, 1, 1, shown->height, shown->width};
}

double wf_tile_indent(const wf_tile *tile, const wf_reel *reel)
{
    const double width = fmin(reel->label_width * 1.08, LONGEST_LABEL); /* hinting may widen it */
    return width > 0 ? wf_even(tile->unit * (width + LABEL_GAP)) : 0;
}

static double enlarged(const wf_tile *tile, int64_t side)
{
    return fmax(floor((double)side * tile->zoom), 1);
}

/* From one image of a grid to the next. */
static double pitch(const wf_tile *tile, int64_t side)
{
    return wf_even(enlarged(tile, side)) + 2 * tile->border + wf_even(tile->unit * IMAGE_GAP);
}

/* A player blends the colour at each edge of a border, so a clip's keeps a core in a small film. */
static double border_of(const wf_reel *reel, double unit)
{
    if (reel->kind == WF_REEL_SUMMARY)
        return fmax(wf_even(floor(unit * CLIP_BORDER)), LEAST_CLIP_BORDER);
    return reel->kind == WF_REEL_GRID ? wf_even(fmax(floor(unit * IMAGE_BORDER), 1)) : 0;
}

/* From one half of a folded grid to the other. */
static double fold_pitch(const wf_tile *tile, const wf_reel *reel)
{
    const wf_mosaic m = mosaic_of(reel);
    return wf_tile_indent(tile, reel) + (double)m.columns * pitch(tile, m.width);
}

double wf_grid_zoom(double most)
{
    if (most >= 2)
        return most >= 4 ? wf_even_below(most) : floor(most);
    return most >= 1 ? floor(4 * most) / 4 : fmax(most, 0);
}

wf_tile wf_tile_at(const wf_reel *reel, double zoom, wf_tile_room room)
{
    const wf_mosaic m = mosaic_of(reel);
    const int folds = room.folded && m.rows >= ROWS_TO_FOLD ? 2 : 1;
    const double gap = wf_even(room.unit * IMAGE_GAP);
    wf_tile tile = {zoom, .border = border_of(reel, room.unit), room.unit,
                    wf_divide_up(m.rows, folds)};
    tile.width = folds * fold_pitch(&tile, reel) - gap;
    tile.height = (double)tile.rows * pitch(&tile, m.height) - gap;
    return tile;
}

wf_tile wf_tile_fit(const wf_reel *reel, wf_tile_room room)
{
    const wf_mosaic m = mosaic_of(reel);
    const wf_tile least = wf_tile_at(reel, 0, room); /* in which each image takes 2x2 */
    const double columns = (double)(m.columns * wf_divide_up(m.rows, least.rows));
    const double across = wf_even_below(2 + (room.width - least.width) / columns);
    const double down = wf_even_below(2 + (room.height - least.height) / (double)least.rows);
    const double most = fmin(across / (double)m.width, down / (double)m.height);
    if (reel->kind == WF_REEL_GRID)
        return wf_tile_at(reel, wf_grid_zoom(most), room);
    return wf_tile_at(reel, most >= 2 ? wf_even_below(most) : fmin(fmax(most, 0), 1), room);
}

wf_tile wf_tile_fit_all(const wf_reels *reels, wf_tile_room room)
{
    wf_tile all = wf_tile_fit(reels->items, room);
    for (int i = 1; i < reels->count; i++) {
        const wf_tile tile = wf_tile_fit(&reels->items[i], room);
        all.zoom = fmin(all.zoom, tile.zoom);
        all.width = fmax(all.width, tile.width);
        all.height = fmax(all.height, tile.height);
    }
    return all;
}

/* Pixels */

static int64_t nearest_within(int64_t position, int64_t side, int64_t border)
{
    return wf_min_i64(wf_max_i64(position, border), side - border - 1);
}

/* A stored border has overwritten one channel. Its distance from the other two is taken from the
 * nearest pixel that is not tinted, or is 0 if all are, which gives grey back exactly. */
static void remove_tint(uint8_t *rgb, int64_t height, int64_t width, wf_border_color color,
                        double percent)
{
    const int64_t rows = wf_border_thickness(percent, height);
    const int64_t columns = wf_border_thickness(percent, width);
    const bool covered = 2 * rows >= height || 2 * columns >= width;
    for (int64_t y = 0; percent > 0 && y < height; y++) {
        for (int64_t x = 0; x < width; x++) {
            uint8_t *pixel = rgb + RGB * (y * width + x);
            int twice = pixel[0] + pixel[1] + pixel[2] - pixel[color];
            if (!covered) {
                const uint8_t *clean = rgb + RGB * (nearest_within(y, height, rows) * width +
                                                    nearest_within(x, width, columns));
                twice += 3 * clean[color] - clean[0] - clean[1] - clean[2];
            }
            pixel[color] = (uint8_t)wf_min_i64(wf_max_i64(twice / 2, 0), UINT8_MAX);
        }
    }
}

/* The image at a place of the mosaic, without its tint. If memory is
 * short, only its borders appear. */
static void draw_pixels(const wf_reel *reel, int track, int64_t frame, const wf_mosaic *m,
                        int64_t place, cairo_t *cr, wf_box box)
{
    wf_error ignored;
    const wf_frames *whole = &reel->tracks[track];
    const int64_t line = m->width * whole->channels;
    uint8_t *pixels = wf_alloc_array(m->height, (size_t)line, &ignored);
    if (!pixels)
        return;
    const int64_t column = place % m->columns;
    const int64_t corner = ((place - column) * m->height + column) * line;
    for (int64_t y = 0; y < m->height; y++)
        wf_reel_read(reel, track, frame, corner + y * m->columns * line, line, pixels + y * line);
    if (whole->channels == RGB) {
        remove_tint(pixels, m->given_rows, m->width, WF_BORDER_BLUE, reel->border_percent);
        remove_tint(pixels + m->given_rows * line, m->height - m->given_rows, m->width,
                    WF_BORDER_RED, reel->border_percent);
    }
    wf_draw_frame(cr, box, &(wf_frames){pixels, 1, m->height, m->width, whole->channels});
    free(pixels);
}

/* Blue beside the rows that were given, and red beside the rest. */
static void draw_border(const wf_tile *tile, const wf_mosaic *m, cairo_t *cr, wf_box outer)
{
    const double seam = wf_even(tile->border + (double)m->given_rows * tile->zoom);
    const bool all_given = m->given_rows == m->height;
    wf_draw_box(cr, outer, all_given ? WF_COLOR_INPUT : WF_COLOR_PREDICTED);
    if (m->given_rows > 0 && !all_given)
        wf_draw_box(cr, (wf_box){outer.x, outer.y, outer.width, seam}, WF_COLOR_INPUT);
}

/* `line` is the row's, label and all. */
static void draw_label(const wf_tile *tile, const wf_reel *reel, int64_t row, cairo_t *cr,
                       wf_box line)
{
    const wf_pen pen = {fmin(WF_LABEL_SIZE * tile->unit, line.height), WF_COLOR_INK,
                        WF_ANCHOR_RIGHT};
    line.width = wf_tile_indent(tile, reel) - LABEL_GAP * tile->unit;
    wf_draw_text(cr, line, pen, wf_member_text_at(reel->item->details, "labels", row));
}

void wf_tile_draw_image(const wf_tile *tile, const wf_reel *reel, int track, int64_t frame,
                        int64_t place, cairo_t *cr, wf_box outer)
{
    const wf_frames whole = reel->tracks[track];
    const wf_mosaic clip = {
        1, 1, 1, whole.height, whole.width, frame < reel->inputs ? whole.height : 0};
    const wf_mosaic *m = reel->kind == WF_REEL_GRID ? &reel->mosaic : &clip;
    if (reel->kind != WF_REEL_PLAIN && reel->kind != WF_REEL_GAME)
        draw_border(tile, m, cr, outer);
    draw_pixels(reel, track, frame, m, place, cr,
                (wf_box){outer.x + tile->border, outer.y + tile->border, enlarged(tile, m->width),
                         enlarged(tile, m->height)});
}

void wf_tile_draw(const wf_tile *tile, const wf_reel *reel, int track, int64_t frame, cairo_t *cr,
                  double x, double y)
{
    const wf_mosaic m = mosaic_of(reel);
    const int64_t nearest = nearest_within(frame, reel->tracks[track].count, 0);
    x = wf_even(x);
    y = wf_even(y);
    for (int64_t place = 0; place < m.count; place++) {
        const int64_t row = place / m.columns;
        const int64_t column = place % m.columns;
        wf_box box = {x + (row < tile->rows ? 0 : fold_pitch(tile, reel)),
                      y + (double)(row % tile->rows) * pitch(tile, m.height),
                      wf_even(enlarged(tile, m.width)) + 2 * tile->border,
                      wf_even(enlarged(tile, m.height)) + 2 * tile->border};
        if (column == 0 && reel->label_width > 0)
            draw_label(tile, reel, row, cr, box);
        box.x += wf_tile_indent(tile, reel) + (double)column * pitch(tile, m.width);
        wf_tile_draw_image(tile, reel, track, nearest, place, cr, box);
    }
    if (nearest != frame && reel->kind == WF_REEL_SUMMARY) {
        wf_set_color(cr, WF_COLOR_PAGE, DIMMING);
        cairo_rectangle(cr, x, y, tile->width, tile->height);
        cairo_fill(cr);
    }
}
