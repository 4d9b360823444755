/* A chart in a terminal: the marks of its picture, as dots or blocks, between axes of text. */
#include "ui/plot/chart.h"

#include "ui/plot/print.h"

enum { X_ROOM = 10, Y_ROOM = 2, RAMP = 16, MAX_FLAGS = 256 }; /* in characters */

typedef struct {
    const wf_panel *panel;
    const wf_terminal *terminal;
    wf_stage stage;
    bool cells;
    int across; /* pixels in a character */
    int down;
    int margin; /* characters left of the axis */
    int columns;
    int rows;
} sheet;

static void add_ramp(wf_text *out, const wf_terminal *terminal, const wf_layer *layer)
{
    const wf_extent e = wf_extent_of(layer->y, layer->count, false);
    cairo_t *cr = wf_blocks_new(RAMP, 1);
    for (int i = 0; i < RAMP; i++)
        wf_draw_box(cr, (wf_box){i, 0, 1, 2}, wf_heat(i / (RAMP - 1.0)));
    wf_text_add(out, "%.3g ", e.low);
    wf_print_blocks(out, terminal, cr, 0);
    wf_text_add(out, " %.3g", e.high);
    cairo_destroy(cr);
}

/* What the layer's marks are printed in. */
static void add_symbol(wf_text *out, const wf_terminal *terminal, const wf_layer *layer)
{
    const char letter = wf_print_letter(terminal, wf_palette(layer->color));
    if (letter)
        wf_text_add(out, "%c ", letter);
    else
        wf_text_add(out, "%s ", terminal->unicode ? "━" : "*");
}

static void add_legend(wf_text *out, const sheet *s)
{
    const wf_terminal *terminal = s->terminal;
    const char *label = wf_member_text(json_object_get(s->panel->json, "y"), "label");
    wf_print_fitting(out, terminal, label, terminal->columns);
    int used = wf_print_width(label);
    for (int i = 0; i < wf_chart_layer_count(s->panel); i++) {
        const wf_layer layer = wf_chart_layer(s->panel, i);
        const int width = s->cells ? RAMP + 20 : 2 + wf_print_width(layer.label);
        if (s->cells ? width > terminal->columns : !*layer.label)
            continue;
        const bool wraps = used + 3 + width > terminal->columns;
        if (used > 0)
            wf_text_add(out, "%s", wraps ? "\n" : "   ");
        used = wraps || used == 0 ? width : used + 3 + width;
        if (s->cells) {
            add_ramp(out, terminal, &layer);
            continue;
        }
        wf_print_ink(out, terminal, wf_palette(layer.color));
        add_symbol(out, terminal, &layer);
        wf_print_plain(out, terminal);
        wf_print_fitting(out, terminal, layer.label, terminal->columns - 2);
    }
    wf_text_add(out, "%s", used > 0 ? "\n" : "");
}

/* A line above the marks, if they have gaps: a cross for NaN, and arrows for what is off the axis.
 */
static void add_flags(wf_text *out, const sheet *s)
{
    static const char *const signs[2][WF_FLAGS] = {{" ", "v", "^", "<", ">", "x"},
                                                   {" ", "▼", "▲", "◀", "▶", "×"}};
    uint8_t flags[MAX_FLAGS] = {0};
    int end = 0;
    for (int k = 0; k < wf_chart_layer_count(s->panel); k++) {
        const wf_layer layer = wf_chart_layer(s->panel, k);
        for (int64_t i = 0; layer.y && i < layer.count; i++) {
            const wf_flag flag = wf_stage_flag(&s->stage, &layer, i);
            const double column = flag.x / s->across;
            if (flag.kind != WF_FLAG_NONE && column < fmin(s->columns, MAX_FLAGS)) {
                flags[(int)column] = (uint8_t)flag.kind;
                end = (int)fmax(end, column + 1);
            }
        }
    }
    if (end == 0)
        return;
    wf_text_add(out, "%*s", s->margin + 1, "");
    wf_print_ink(out, s->terminal, WF_COLOR_ALARM);
    for (int column = 0; column < end; column++)
        wf_text_add(out, "%s", signs[s->terminal->unicode][flags[column]]);
    wf_print_plain(out, s->terminal);
    wf_text_add(out, "\n");
}

static void add_y_axis(wf_text *out, const sheet *s, const wf_ticks *ticks, int row)
{
    const char *label = "";
    const double lift =
        wf_chart_layer(s->panel, 0).sideways; /* a name between rows takes the upper */
    for (int i = 0; i < ticks->count; i++)
        if ((int)((wf_ruler_place(&s->stage.y, ticks->items[i].value) - lift) / s->down) == row)
            label = ticks->items[i].label;
    wf_print_ink(out, s->terminal, WF_COLOR_FAINT);
    wf_text_add(out, "%*s", (int)fmax(s->margin - 1 - wf_print_width(label), 0), "");
    wf_print_fitting(out, s->terminal, label, s->margin - 1);
    if (s->terminal->unicode)
        wf_text_add(out, " %s", *label ? "┤" : "│");
    else
        wf_text_add(out, " %s", *label ? "+" : "|");
    wf_print_plain(out, s->terminal);
}

static int column_of(const sheet *s, const wf_tick *tick)
{
    return (int)(wf_ruler_place(&s->stage.x, tick->value) / s->across);
}

static void add_x_axis(wf_text *out, const sheet *s)
{
    static const char *const strokes[2][3] = {{"+", "-", "+"}, {"└", "─", "┬"}};
    const char *const *stroke = strokes[s->terminal->unicode];
    const wf_ticks ticks = wf_stage_ticks(&s->stage, s->panel, "x", X_ROOM * s->across);
    wf_print_ink(out, s->terminal, WF_COLOR_FAINT);
    wf_text_add(out, "%*s%s", s->margin, "", stroke[0]);
    for (int column = 0; column < s->columns; column++) {
        bool ticked = false;
        for (int i = 0; i < ticks.count; i++)
            ticked |= column_of(s, &ticks.items[i]) == column;
        wf_text_add(out, "%s", stroke[1 + ticked]);
    }
    wf_text_add(out, "\n");
    const int end = s->margin + 1 + s->columns;
    const double slot = floor(wf_stage_slot(&s->stage, s->panel, &ticks) / s->across);
    int used = 0;
    for (const wf_tick *tick = ticks.items; tick < ticks.items + ticks.count; tick++) {
        const int width = (int)fmin(wf_print_width(tick->label), fmax(slot - 1, 1));
        const int start =
            (int)fmin(s->margin + 1 + column_of(s, tick) - floor(width / 2.0), end - width);
        if (start <= used)
            continue;
        wf_text_add(out, "%*s", start - used, "");
        wf_print_fitting(out, s->terminal, tick->label, width);
        used = start + width;
    }
    const char *label = wf_member_text(json_object_get(s->panel->json, "x"), "label");
    if (*label) {
        wf_text_add(out, "\n%*s",
                    s->margin + (int)fmax((s->columns - wf_print_width(label)) / 2.0, 0), "");
        wf_print_fitting(out, s->terminal, label, s->columns);
    }
    wf_print_plain(out, s->terminal);
    wf_text_add(out, "\n");
}

/* Dots are placed by their centres, and blocks by their edges. */
static void place(sheet *s)
{
    const double inset = s->cells ? 0 : 0.5;
    s->columns = s->terminal->columns - s->margin - 2;
    wf_stage_place(&s->stage, (wf_box){inset, inset, s->columns * s->across - 2 * inset,
                                       s->rows * s->down - 2 * inset});
}

/* Layers that stand side by side have a row each. */
static int rows_for_a_name(const wf_panel *panel)
{
    const wf_layer first = wf_chart_layer(panel, 0);
    if (first.sideways && first.mark == WF_MARK_BARS && first.width < 0.5)
        return wf_chart_layer_count(panel);
    int ranges = 0;
    for (int i = 0; first.sideways && i < wf_chart_layer_count(panel); i++) {
        const wf_layer layer = wf_chart_layer(panel, i);
        ranges += layer.mark == WF_MARK_RANGES && !layer.thick;
    }
    return ranges > 1 ? ranges + 2 : 1;
}

static sheet sheet_of(const wf_panel *panel, const wf_terminal *terminal)
{
    const wf_layer first = wf_chart_layer(panel, 0);
    sheet s = {panel, terminal, wf_stage_of(panel), .cells = first.mark == WF_MARK_CELLS};
    const size_t names =
        json_array_size(json_object_get(json_object_get(panel->json, "y"), "names"));
    s.stage.coarse = true;
    s.across = s.cells ? 1 : 2;
    s.down = s.cells ? 2 : 4;
    const int each = rows_for_a_name(panel);
    s.rows = names > 0 ? (int)fmin((double)names * each, WF_MAX_TICKS - 2) : terminal->rows - 4;
    const int64_t cell_rows = s.cells ? first.count / first.columns : 0;
    if (cell_rows > 0 && cell_rows < s.rows)
        s.rows -= s.rows % (int)cell_rows;
    place(&s);
    return s;
}

void wf_chart_print(const wf_panel *panel, const wf_terminal *terminal, wf_text *out)
{
    sheet s = sheet_of(panel, terminal);
    const wf_ticks ticks = wf_stage_ticks(&s.stage, panel, "y", (Y_ROOM - 0.1) * s.down);
    for (int i = 0; i < ticks.count; i++)
        s.margin = (int)fmax(s.margin, wf_print_width(ticks.items[i].label));
    s.margin = (int)fmin(s.margin, terminal->columns / 3.0) + 1;
    place(&s);

    cairo_t *cr = (s.cells ? wf_blocks_new : wf_dots_new)(s.columns, s.rows);
    for (int i = 0; i < wf_chart_layer_count(panel); i++) {
        const wf_layer layer = wf_chart_layer(panel, i);
        wf_draw_layer(cr, &s.stage, &layer);
    }
    add_legend(out, &s);
    add_flags(out, &s);
    for (int row = 0; row < s.rows; row++) {
        add_y_axis(out, &s, &ticks, row);
        (s.cells ? wf_print_blocks : wf_print_dots)(out, terminal, cr, row);
        wf_text_add(out, "\n");
    }
    add_x_axis(out, &s);
    cairo_destroy(cr);
}
