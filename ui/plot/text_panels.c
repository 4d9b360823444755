/* The panels of text and of tables. */
#include "ui/plot/panel.h"

#include <math.h>

#include "ui/plot/print.h"

enum { LINE = 17, USUAL_COLUMNS = 60, MAX_LINES = 14, ROW = 22, PAD = 6, MAX_CELLS = 40 };

static const wf_pen typed = {12, WF_COLOR_INK, .mono = true};

void wf_plot_add_text(wf_plot *plot, const char *title, const char *text)
{
    wf_plot_set(plot, wf_plot_add_panel(plot, &wf_text_panel, title), "text", wf_plot_string(text));
}

/* Adds a line that ends between words if it can, and returns where the next one starts. */
static const char *take_line(wf_text *out, const wf_terminal *terminal, const char *text)
{
    wf_text line = {0};
    const wf_terminal as_it_is = {.unicode = true};
    const char *end = wf_print_fitting(&line, &as_it_is, text, (int)fmax(terminal->columns, 2));
    const char *space = end;
    while (*end && *end != '\n' && space > text && *space != ' ')
        space--;
    end = space > text ? space : end;
    wf_text_clear(&line);
    wf_text_add_bytes(&line, text, end - text);
    wf_print_fitting(out, terminal, wf_text_string(&line), terminal->columns);
    wf_text_clear(&line);
    return *end == '\n' || *end == ' ' ? end + 1 : end;
}

static void print_text(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    for (const char *text = wf_member_text(panel->json, "text"); *text;) {
        text = take_line(out, terminal, text);
        wf_text_add(out, "\n");
    }
}

static void draw_text(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const double columns = fmin(box.width / wf_text_width(typed, "0"), 190);
    const wf_terminal page = {.unicode = true, .columns = (int)columns};
    const char *text = wf_member_text(panel->json, "text");
    for (int row = 0; *text && (row + 1) * LINE <= box.height + 2; row++) {
        wf_text line = {0};
        text = take_line(&line, &page, text);
        wf_draw_text(cr, (wf_box){box.x, box.y + row * LINE, box.width, LINE}, typed,
                     wf_text_string(&line));
        wf_text_clear(&line);
    }
}

static void measure_text(const wf_panel *panel, wf_figure *figure)
{
    const wf_terminal page = {.unicode = true, .columns = USUAL_COLUMNS};
    const char *text = wf_member_text(panel->json, "text");
    wf_text unused = {0};
    int lines = 0;
    for (; *text && lines < MAX_LINES; lines++)
        text = take_line(&unused, &page, text);
    wf_text_clear(&unused);
    figure->width = 460;
    figure->height = (int)fmax(lines, 1) * LINE;
}

const wf_panel_kind wf_text_panel = {"text", measure_text, draw_text, NULL, print_text};

void wf_plot_add_table(wf_plot *plot, const char *title)
{
    wf_plot_add_panel(plot, &wf_table_panel, title);
}

void wf_plot_add_row(wf_plot *plot, const wf_table_cell *cells, int count)
{
    json_t *row = json_object();
    for (const wf_table_cell *c = cells; c < cells + count; c++) {
        const bool gauge = c->from < c->to;
        wf_plot_append(plot, row, "cells",
                       json_pack("{so sf sf si}", "text", wf_plot_string(c->text), "from",
                                 gauge ? fmax(c->from, 0) : 0, "to", gauge ? fmin(c->to, 1) : 0,
                                 "color", c->color));
    }
    wf_plot_append(plot, wf_plot_last_panel(plot, &wf_table_panel), "rows", row);
}

typedef struct {
    const json_t *json;
    int rows;
    int columns;
    double widths[MAX_CELLS];
    double width;
} table;

static const json_t *cell_of(const table *t, int row, int column)
{
    return json_array_get(json_object_get(json_array_get(t->json, (size_t)row), "cells"),
                          (size_t)column);
}

/* Measured in pixels, or else in characters. */
static table table_of(const wf_panel *panel, bool pixels)
{
    table t = {.json = json_object_get(panel->json, "rows")};
    t.rows = (int)json_array_size(t.json);
    for (int row = 0; row < t.rows; row++)
        while (t.columns < MAX_CELLS && cell_of(&t, row, t.columns))
            t.columns++;
    for (int column = 0; column < t.columns; column++) {
        double *width = &t.widths[column];
        for (int row = 0; row < t.rows; row++) {
            const char *text = wf_member_text(cell_of(&t, row, column), "text");
            *width = fmax(*width, pixels ? ceil(wf_text_width((wf_pen){12}, text)) + 3 * PAD
                                         : wf_print_width(text) + 2);
        }
        t.width += *width;
    }
    return t;
}

static void draw_cell(cairo_t *cr, wf_box box, const json_t *cell, wf_pen pen)
{
    const double from = wf_member_number(cell, "from");
    const double to = wf_member_number(cell, "to");
    if (from < to) {
        wf_draw_box(cr, box, WF_COLOR_GRID);
        wf_set_color(cr, wf_palette((int)wf_member_number(cell, "color")), 0.45);
        cairo_rectangle(cr, box.x + round(from * box.width), box.y,
                        fmax(round(to * box.width) - round(from * box.width), 1), box.height);
        cairo_fill(cr);
    }
    wf_draw_text(cr, (wf_box){box.x + PAD, box.y, box.width - PAD, box.height}, pen,
                 wf_member_text(cell, "text"));
}

static void draw_table(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const table t = table_of(panel, true);
    const double pitch = floor(fmin(box.height / fmax(t.rows, 1), ROW + 4));
    const double stretch = (box.width + PAD) / fmax(t.width, 1);
    const double size = fmax(fmin(fmin(12, pitch - 4), 12 * stretch), 4);
    for (int row = 0; row < t.rows; row++) {
        double x = box.x;
        for (int column = 0; column < t.columns; column++) {
            const double width = t.widths[column] * stretch;
            draw_cell(cr, (wf_box){round(x), box.y + row * pitch, round(width) - PAD, pitch - 3},
                      cell_of(&t, row, column),
                      (wf_pen){size, row ? WF_COLOR_INK : WF_COLOR_FAINT});
            x += width;
        }
    }
}

static void measure_table(const wf_panel *panel, wf_figure *figure)
{
    const table t = table_of(panel, true);
    figure->width = (int)fmax(t.width, 720);
    figure->height = (int)fmax(t.rows, 1) * ROW + 2;
}

static void print_table(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    const table t = table_of(panel, false);
    for (int row = 0; row < t.rows; row++) {
        wf_text line = {0};
        for (int column = 0; column < t.columns; column++) {
            const char *text = wf_member_text(cell_of(&t, row, column), "text");
            const int blanks = (int)t.widths[column] - wf_print_width(text);
            wf_text_add(&line, "%s%*s", text, column + 1 < t.columns ? blanks : 0, "");
        }
        wf_print_fitting(out, terminal, wf_text_string(&line), terminal->columns);
        wf_text_add(out, "\n");
        wf_text_clear(&line);
    }
}

const wf_panel_kind wf_table_panel = {"table", measure_table, draw_table, NULL, print_table};
