/* The panel of heat maps with tokens on their axes. Heat goes by the square root of a share, so
 * that one that is spread over many tokens still shows. */
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "ui/plot/panel.h"
#include "ui/plot/print.h"
#include "ui/plot/readout.h"
#include "ui/plot/tokens.h"

enum { WIDTH = 1400, MIN_CELL = 10, MAX_CELL = 20, MAX_LABEL = 96, NAME = 18, GAP = 12, PAD = 5 };
enum { SCALE = 52, SCALE_HEIGHT = 100, LABEL_COLUMNS = 12, LABEL_ROWS = 8 };

static const wf_pen label_pen = {11, WF_COLOR_INK, WF_ANCHOR_RIGHT};

void wf_plot_add_token_maps(wf_plot *plot, const char *title, const wf_token_maps *maps)
{
    json_t *panel = wf_plot_add_panel(plot, &wf_token_maps_panel, title);
    if (!panel)
        return;
    const wf_shape *shape =
        WF_SHAPE({"map", maps->count}, {"row", maps->rows}, {"column", maps->columns});
    wf_plot_set_strings(plot, panel, "names", maps->names, maps->count);
    wf_plot_set_strings(plot, panel, "rows", maps->row_labels, maps->rows);
    wf_plot_set_strings(plot, panel, "columns", maps->column_labels, maps->columns);
    wf_plot_set(plot, panel, "shares",
                wf_plot_keep(plot, wf_tensor_new(WF_FLOAT64, shape, maps->shares, &plot->error)));
    wf_plot_widen(plot);
}

/* The panel, as it is read back. It has no maps unless its parts agree. */
typedef struct {
    const json_t *json;
    const wf_tensor *shares;
    int64_t count;
    int64_t rows;
    int64_t columns;
} atlas;

static atlas atlas_of(const wf_panel *panel)
{
    atlas a = {panel->json, wf_member_tensor(panel, panel->json, "shares"),
               wf_member_count(panel->json, "names"), wf_member_count(panel->json, "rows"),
               wf_member_count(panel->json, "columns")};
    const int64_t cells = a.count * a.rows * a.columns;
    if (cells == 0 || !a.shares || wf_tensor_count(a.shares) != cells)
        return (atlas){panel->json, .rows = 1, .columns = 1};
    return a;
}

static double share_at(const atlas *a, int64_t map, int64_t row, int64_t column)
{
    return wf_tensor_get(a->shares, (map * a->rows + row) * a->columns + column);
}

/* Exactly 0 is what a mask leaves. */
static wf_color color_of(double share)
{
    if (!isfinite(share))
        return WF_COLOR_ALARM;
    return share > 0 ? wf_heat(sqrt(share)) : WF_COLOR_GRID;
}

/* Pictures */

/* The maps in rows, with labels to the left of each row and under each map. */
typedef struct {
    int64_t across;
    double cell;
    double left;
    double below;
    bool upright; /* the labels of columns are short enough not to be turned */
} grid;

static double widest(const atlas *a, const char *axis)
{
    double width = 0;
    for (int64_t i = 0; i < wf_member_count(a->json, axis); i++)
        width = fmax(width, wf_text_width(label_pen, wf_member_text_at(a->json, axis, i)));
    return ceil(fmin(width, MAX_LABEL));
}

static grid margins_of(const atlas *a)
{
    grid g = {.across = 1, .left = widest(a, "rows") + PAD, .upright = true};
    for (int64_t i = 0; i < a->columns; i++)
        g.upright &= wf_print_width(wf_member_text_at(a->json, "columns", i)) <= 1;
    g.below = (g.upright ? label_pen.size : widest(a, "columns")) + 2 * PAD;
    return g;
}

static double row_count(const atlas *a, int64_t across)
{
    return ceil((double)a->count / (double)across);
}

static void measure(const wf_panel *panel, wf_figure *figure)
{
    const atlas a = atlas_of(panel);
    grid g = margins_of(&a);
    const double columns = (double)a.columns;
    const double room = WIDTH - g.left - SCALE;
    g.across = (int64_t)fmax(fmin(room / (columns * MIN_CELL + GAP), (double)a.count), 1);
    g.across = (int64_t)fmax(ceil((double)a.count / fmax(row_count(&a, g.across), 1)), 1);
    g.cell = fmax(floor(fmin((room / (double)g.across - GAP) / columns, MAX_CELL)), 1);
    const double height = row_count(&a, g.across) * (NAME + (double)a.rows * g.cell + g.below);
    figure->width = (int)fmax(g.left + (double)g.across * (columns * g.cell + GAP) + SCALE, 560);
    figure->height = (int)fmin(height, WF_FIGURE_MAX_SIDE);
}

/* The one with the largest cells. */
static grid grid_in(const atlas *a, wf_box box)
{
    grid g = margins_of(a);
    for (int64_t across = 1; across <= a->count; across++) {
        const double width = (box.width - g.left - SCALE) / (double)across - GAP;
        const double height = box.height / row_count(a, across) - NAME - g.below;
        const double cell = fmin(width / (double)a->columns, height / (double)a->rows);
        g.across = cell > g.cell ? across : g.across;
        g.cell = fmax(g.cell, cell);
    }
    g.cell = g.cell >= 3 ? floor(g.cell + 0.01) : g.cell;
    return g;
}

static wf_box place_of(const atlas *a, const grid *g, wf_box box, int64_t map)
{
    const double width = ceil((double)a->columns * g->cell);
    const double height = ceil((double)a->rows * g->cell);
    const int64_t row = map / g->across;
    return (wf_box){box.x + g->left + (double)(map % g->across) * (width + GAP),
                    box.y + NAME + (double)row * (NAME + height + g->below), width, height};
}

/* The places along an axis that a zoom leaves. */
typedef struct {
    int64_t first;
    int64_t count;
} stretch;

static stretch stretch_of(wf_crop crop, int64_t size)
{
    const int64_t first = wf_min_i64(llround(crop.start * (double)size), size - 1);
    const int64_t count = llround((1 - crop.start - crop.end) * (double)size);
    return (stretch){first, wf_max_i64(wf_min_i64(count, size - first), 1)};
}

typedef struct {
    const atlas *atlas;
    const grid *grid;
    stretch rows;
    stretch columns;
} shown;

static void draw_cells(cairo_t *cr, const shown *s, int64_t map, wf_box place)
{
    wf_error ignored;
    uint8_t *pixels = wf_alloc_array(s->rows.count * s->columns.count, 3, &ignored);
    if (!pixels)
        return;
    uint8_t *at = pixels;
    for (int64_t row = 0; row < s->rows.count; row++) {
        for (int64_t column = 0; column < s->columns.count; column++) {
            const wf_color color =
                color_of(share_at(s->atlas, map, s->rows.first + row, s->columns.first + column));
            for (int shift = 16; shift >= 0; shift -= 8)
                *at++ = (uint8_t)(color >> shift);
        }
    }
    wf_draw_frame(cr, place, &(wf_frames){pixels, 1, s->rows.count, s->columns.count, 3});
    free(pixels);
}

/* Down the left of x = 0, from y = 0 to `length`. Labels shrink, and then only some are drawn. */
static void draw_labels(cairo_t *cr, const atlas *a, const char *axis, stretch part, double length,
                        bool turned_back)
{
    const double pitch = length / (double)part.count;
    wf_pen pen = label_pen;
    pen.size = pitch >= 6 ? fmin(pen.size, pitch) : pen.size;
    pen.anchor = turned_back ? WF_ANCHOR_CENTER : WF_ANCHOR_RIGHT;
    for (int64_t i = 0; i < part.count; i += (int64_t)ceil(pen.size / pitch)) {
        const double from = (double)i * pitch;
        wf_draw_text(cr,
                     turned_back ? (wf_box){from - GAP, PAD, pitch + 2 * GAP, pen.size}
                                 : (wf_box){-MAX_LABEL - PAD, from, MAX_LABEL, pitch},
                     pen, wf_member_text_at(a->json, axis, part.first + i));
    }
}

static void draw_map(cairo_t *cr, const shown *s, int64_t map, wf_box place)
{
    wf_draw_text(cr, (wf_box){place.x, place.y - NAME, place.width + GAP, NAME - 2},
                 (wf_pen){11, WF_COLOR_FAINT}, wf_member_text_at(s->atlas->json, "names", map));
    draw_cells(cr, s, map, place);
    cairo_save(cr);
    cairo_translate(cr, place.x, place.y);
    if (map % s->grid->across == 0)
        draw_labels(cr, s->atlas, "rows", s->rows, place.height, false);
    cairo_translate(cr, 0, place.height);
    if (!s->grid->upright)
        cairo_transform(cr, &(cairo_matrix_t){.yx = -1, .xy = 1}); /* a quarter turn, exactly */
    draw_labels(cr, s->atlas, "columns", s->columns, place.width, s->grid->upright);
    cairo_restore(cr);
}

static void draw_scale(cairo_t *cr, wf_box beside)
{
    static const char *const ticks[] = {"1", "0.25", "0"};
    const double x = beside.x + beside.width + GAP;
    const int height = (int)fmin(beside.height, SCALE_HEIGHT);
    for (int y = 0; y < height; y++)
        wf_draw_box(cr, (wf_box){x, beside.y + y, 8, 1.5}, wf_heat(1 - (double)y / height));
    for (int i = 0; i < WF_COUNT(ticks); i++)
        wf_draw_text(cr, (wf_box){x + 12, beside.y + i * (height - 10) / 2.0, SCALE, 10},
                     (wf_pen){11, WF_COLOR_FAINT}, ticks[i]);
}

/* The map under the pointer, or -1. */
static int64_t pointed_map(const wf_panel *panel, const atlas *a, const grid *g, wf_box box)
{
    const wf_viewpoint *view = panel->view;
    for (int64_t map = 0; view->pointing && map < a->count; map++)
        if (wf_box_holds(place_of(a, g, box, map), view->pointer_x, view->pointer_y))
            return map;
    return -1;
}

static int64_t place_at(stretch part, double share)
{
    return part.first + wf_min_i64((int64_t)(share * (double)part.count), part.count - 1);
}

static void draw_card(cairo_t *cr, const wf_panel *panel, const shown *s, int64_t map, wf_box box)
{
    const wf_box place = place_of(s->atlas, s->grid, box, map);
    const int64_t row = place_at(s->rows, (panel->view->pointer_y - place.y) / place.height);
    const int64_t column = place_at(s->columns, (panel->view->pointer_x - place.x) / place.width);
    const double share = share_at(s->atlas, map, row, column);
    wf_card card = {wf_format("%s → %s", wf_member_text_at(panel->json, "rows", row),
                              wf_member_text_at(panel->json, "columns", column)),
                    .y = INFINITY};
    wf_card_add(&card, wf_member_text_at(panel->json, "names", map), share, color_of(share));
    wf_draw_card(cr, box, panel->view, &card);
}

static void draw(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const atlas a = atlas_of(panel);
    const grid g = grid_in(&a, box);
    if (g.cell <= 0)
        return;
    const shown s = {&a, &g, stretch_of(panel->zoom.down, a.rows),
                     stretch_of(panel->zoom.across, a.columns)};
    for (int64_t map = 0; map < a.count; map++)
        draw_map(cr, &s, map, place_of(&a, &g, box, map));
    draw_scale(cr, place_of(&a, &g, box, g.across - 1));
    const int64_t pointed = pointed_map(panel, &a, &g, box);
    if (pointed >= 0)
        draw_card(cr, panel, &s, pointed, box);
}

/* All the maps zoom together, about the one that is pointed at. */
static wf_box area(const wf_panel *panel, wf_box box)
{
    const atlas a = atlas_of(panel);
    const grid g = grid_in(&a, box);
    return place_of(&a, &g, box, wf_max_i64(pointed_map(panel, &a, &g, box), 0));
}

/* Terminals */

/* Where a map is wider than the terminal, a cell stands for `pooled` columns, and shows the sum. */
typedef struct {
    const atlas *atlas;
    const wf_terminal *terminal;
    int left;
    int cell;
    int64_t pooled;
    int width; /* from one map to the next */
    int64_t across;
} sheet;

static int longest(const atlas *a, const char *axis, int most)
{
    int64_t columns = 1;
    for (int64_t i = 0; i < wf_member_count(a->json, axis); i++)
        columns = wf_max_i64(columns, wf_print_width(wf_member_text_at(a->json, axis, i)));
    return (int)wf_min_i64(columns, most);
}

static sheet sheet_of(const atlas *a, const wf_terminal *terminal)
{
    sheet s = {a, terminal};
    s.left = longest(a, "rows", (int)wf_min_i64(LABEL_COLUMNS, terminal->columns / 3));
    const int64_t room = wf_max_i64(terminal->columns - s.left - 2, 1);
    s.cell = 2 * a->columns <= room ? 2 : 1;
    s.pooled = (a->columns + room - 1) / room;
    const int64_t cells = (a->columns + s.pooled - 1) / s.pooled;
    s.width = (int)wf_max_i64(cells * s.cell, wf_min_i64(longest(a, "names", 8), room)) + 2;
    s.across = wf_max_i64((room + 2) / s.width, 1);
    return s;
}

/* Returns the columns that it took. */
static int print_part(wf_text *out, const sheet *s, const char *text, int columns)
{
    const char *rest = wf_print_fitting(out, s->terminal, text, columns);
    return wf_print_width(text) - wf_print_width(rest);
}

static void print_cell(wf_text *out, const sheet *s, double share)
{
    static const char *const shades[] = {"·", "░", "▒", "▓", "█"};
    static const char *const letters[] = {".", ":", "+", "*", "#"};
    const int level = (int)fmin(sqrt(fmax(share, 0)) * WF_COUNT(shades), WF_COUNT(shades) - 1);
    const char *sign = (s->terminal->unicode ? shades : letters)[level];
    if (s->terminal->colors != WF_NO_COLORS || share == 0)
        sign = " ";
    if (share != 0)
        wf_print_paper(out, s->terminal, color_of(share));
    for (int i = 0; i < s->cell; i++)
        wf_text_add(out, "%s", isfinite(share) ? sign : "!");
    if (share != 0)
        wf_print_plain(out, s->terminal);
}

/* The columns of a line of one map. `line` is its name's if negative, a row, or else a line of the
 * labels of its columns, which read downwards. Returns the columns that it took. */
static int print_line(wf_text *out, const sheet *s, int64_t map, int64_t line)
{
    const atlas *a = s->atlas;
    if (line < 0)
        return print_part(out, s, wf_member_text_at(a->json, "names", map), s->width - 2);
    int used = 0;
    for (int64_t column = 0; column < a->columns; column += s->pooled, used += s->cell) {
        if (line < a->rows) {
            double sum = 0;
            for (int64_t i = column; i < wf_min_i64(column + s->pooled, a->columns); i++)
                sum += share_at(a, map, line, i);
            print_cell(out, s, sum);
            continue;
        }
        const char *label = wf_member_text_at(a->json, "columns", column);
        wf_text letter = {0};
        for (int64_t i = a->rows; i <= line; i++) {
            wf_text_clear(&letter);
            const char *rest = wf_print_fitting(&letter, s->terminal, label, 1);
            label = rest > label ? rest : wf_print_fitting(&letter, s->terminal, label, 2);
        }
        wf_text_add(out, "%*s", s->cell - print_part(out, s, wf_text_string(&letter), s->cell), "");
        wf_text_clear(&letter);
    }
    return used;
}

static void print_band(wf_text *out, const sheet *s, int64_t first)
{
    const atlas *a = s->atlas;
    const int64_t lines = a->rows + longest(a, "columns", LABEL_ROWS);
    for (int64_t line = -1; line < lines; line++) {
        const char *label = line < 0 ? "" : wf_member_text_at(a->json, "rows", line);
        wf_text text = {0};
        const int used = print_part(&text, s, label, s->left);
        wf_text_add(out, "%*s%s", s->left - used, "", wf_text_string(&text));
        wf_text_clear(&text);
        int blanks = 1;
        for (int64_t map = first; map < wf_min_i64(first + s->across, a->count); map++) {
            wf_text_add(out, "%*s", blanks, "");
            blanks = s->width - print_line(out, s, map, line);
        }
        wf_text_add(out, "\n");
    }
}

static void print(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    const atlas a = atlas_of(panel);
    const sheet s = sheet_of(&a, terminal);
    for (int64_t first = 0; first < a.count; first += s.across) {
        wf_text_add(out, "%s", first ? "\n" : "");
        print_band(out, &s, first);
    }
}

const wf_panel_kind wf_token_maps_panel = {"token_maps", measure, draw, area, print};
