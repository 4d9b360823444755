/* A chart as a picture: its legend, axes and grid around its marks. */
#include "ui/plot/chart.h"

#include <string.h>

enum { LETTERS = 12, LINE = 18, SWATCH = 12, SPACE = 6, X_ROOM = 80, Y_ROOM = 34, RAMP = 120 };

static const wf_pen faint = {LETTERS, WF_COLOR_FAINT};

static const char *axis_label(const wf_panel *panel, const char *axis)
{
    return wf_member_text(json_object_get(panel->json, axis), "label");
}

static void draw_ramp(cairo_t *cr, wf_box line, const wf_layer *layer)
{
    const wf_extent e = wf_extent_of(layer->y, layer->count, false);
    if (e.low > e.high)
        return;
    wf_pen pen = faint;
    pen.anchor = WF_ANCHOR_RIGHT;
    const int ramp = (int)fmin(RAMP, line.width / 3);
    line.width -= wf_draw_text(cr, line, pen, wf_format("%.3g", e.high).text) + SPACE + ramp;
    for (int i = 0; i < ramp; i++)
        wf_draw_box(cr, (wf_box){round(line.x + line.width) + i, line.y + 4, 1, LINE - 8},
                    wf_heat((double)i / ramp));
    line.width -= SPACE;
    wf_draw_text(cr, line, pen, wf_format("%.3g", e.low).text);
}

static int count_labels(const wf_panel *panel)
{
    int count = 0;
    for (int i = 0; i < wf_chart_layer_count(panel); i++)
        count += *wf_chart_layer(panel, i).label != 0;
    return count;
}

static void draw_key(cairo_t *cr, wf_box line, const wf_layer *layer)
{
    wf_draw_box(cr, (wf_box){round(line.x), line.y + 6, SWATCH, 6}, wf_palette(layer->color));
    line.x += SWATCH + SPACE;
    line.width -= SWATCH + SPACE;
    wf_draw_text(cr, line, (wf_pen){LETTERS, WF_COLOR_INK}, layer->label);
}

/* The label of the y axis and then those of the layers, in lines above the marks. Returns their
 * height. Without `cr` it only measures. */
static double flow_legend(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const int lines = (int)fmax(box.height / 4 / LINE, 1);
    const char *label = axis_label(panel, "y");
    double x = *label ? wf_text_width(faint, label) + 3 * SPACE : 0;
    int line = 0;
    int left = count_labels(panel);
    if (cr)
        wf_draw_text(cr, (wf_box){box.x, box.y, box.width, LINE}, faint, label);
    for (int i = 0; i < wf_chart_layer_count(panel); i++) {
        const wf_layer layer = wf_chart_layer(panel, i);
        if (layer.mark == WF_MARK_CELLS && cr)
            draw_ramp(cr, (wf_box){box.x + x, box.y, box.width - x - SPACE, LINE}, &layer);
        if (layer.mark == WF_MARK_CELLS)
            return LINE;
        if (!*layer.label)
            continue;
        const double width = SWATCH + SPACE + wf_text_width(faint, layer.label);
        if (x > 0 && x + width > box.width && line + 1 < lines) {
            line++;
            x = 0;
        }
        const wf_phrase more = wf_format("and %d more", left--);
        const double kept =
            line + 1 == lines && left > 0 ? wf_text_width(faint, more.text) + 3 * SPACE : 0;
        const wf_box room = {box.x + x, box.y + line * LINE, box.width - x - kept, LINE};
        if (room.width < fmin(width, X_ROOM)) {
            if (cr)
                wf_draw_text(cr, (wf_box){room.x, room.y, box.width - x, LINE}, faint, more.text);
            return (line + 1) * LINE;
        }
        if (cr)
            draw_key(cr, room, &layer);
        x += fmin(width, room.width) + 2.5 * SPACE;
    }
    return x > 0 ? (line + 1) * LINE : 0;
}

static double widest(const wf_ticks *ticks)
{
    double width = 0;
    for (int i = 0; i < ticks->count; i++)
        width = fmax(width, wf_text_width(faint, ticks->items[i].label));
    return width;
}

wf_stage wf_chart_stage(const wf_panel *panel, wf_box box)
{
    wf_stage stage = wf_stage_of(panel);
    const double top = flow_legend(panel, NULL, box) + SPACE;
    const double bottom = LINE + 2 + (*axis_label(panel, "x") && box.height > 120 ? LINE - 2 : 0);
    wf_box area = {box.x, box.y + top, box.width, box.height - top - bottom};
    wf_stage_place(&stage, area);
    const wf_ticks ticks = wf_stage_ticks(&stage, panel, "y", Y_ROOM);
    const double left = ceil(fmin(fmax(widest(&ticks), 28), box.width / 3)) + SPACE + 1;
    area.x += left;
    area.width -= left + SPACE;
    wf_stage_place(&stage, area);
    return stage;
}

static void draw_y_axis(const wf_panel *panel, const wf_stage *stage, cairo_t *cr, wf_box box)
{
    const wf_box area = stage->area;
    const wf_ticks ticks = wf_stage_ticks(stage, panel, "y", Y_ROOM);
    double last = -INFINITY;
    for (int i = 0; i < ticks.count; i++) {
        const double y = floor(wf_ruler_place(&stage->y, ticks.items[i].value));
        if (fabs(y - last) < LETTERS)
            continue;
        last = y;
        wf_draw_box(cr, (wf_box){area.x, y, area.width, 1}, WF_COLOR_GRID);
        wf_draw_text(cr, (wf_box){box.x, y - LINE / 2.0, area.x - box.x - SPACE, LINE},
                     (wf_pen){LETTERS, WF_COLOR_FAINT, WF_ANCHOR_RIGHT}, ticks.items[i].label);
    }
}

static void draw_x_axis(const wf_panel *panel, const wf_stage *stage, cairo_t *cr, wf_box box)
{
    const wf_box area = stage->area;
    const double bottom = area.y + area.height;
    const wf_ticks ticks = wf_stage_ticks(stage, panel, "x", fmin(X_ROOM, area.width / 6));
    const double slot = wf_stage_slot(stage, panel, &ticks) - SPACE - 1;
    double taken = -INFINITY;
    for (int i = 0; i < ticks.count; i++) {
        const double x = floor(wf_ruler_place(&stage->x, ticks.items[i].value));
        const double width = fmin(wf_text_width(faint, ticks.items[i].label) + 1, slot);
        const double left = fmax(fmin(x - width / 2, box.x + box.width - width), box.x);
        wf_draw_box(cr, (wf_box){x, area.y, 1, area.height + 3}, WF_COLOR_GRID);
        if (left < taken + SPACE)
            continue;
        wf_draw_text(cr, (wf_box){left, bottom + 3, width, LINE}, faint, ticks.items[i].label);
        taken = left + width;
    }
    wf_draw_box(cr, (wf_box){area.x, bottom, area.width, 1}, WF_COLOR_RULE);
    if (box.y + box.height - bottom > 1.5 * LINE)
        wf_draw_text(cr, (wf_box){area.x, bottom + LINE, area.width, LINE},
                     (wf_pen){LETTERS, WF_COLOR_FAINT, WF_ANCHOR_CENTER}, axis_label(panel, "x"));
}

static void draw_chart(const wf_panel *panel, cairo_t *cr, wf_box box)
{
    const wf_stage stage = wf_chart_stage(panel, box);
    if (stage.area.width < 8 || stage.area.height < 8)
        return;
    flow_legend(panel, cr, box);
    draw_y_axis(panel, &stage, cr, box);
    draw_x_axis(panel, &stage, cr, box);
    for (int i = 0; i < wf_chart_layer_count(panel); i++) {
        const wf_layer layer = wf_chart_layer(panel, i);
        wf_draw_layer(cr, &stage, &layer);
    }
    if (panel->view->pointing)
        wf_draw_readout(cr, &stage, panel);
}

static wf_box chart_area(const wf_panel *panel, wf_box box)
{
    return wf_chart_stage(panel, box).area;
}

static void measure_chart(const wf_panel *panel, wf_figure *figure)
{
    const size_t names =
        json_array_size(json_object_get(json_object_get(panel->json, "y"), "names"));
    figure->width = 460;
    figure->height = (int)fmax(240, (double)names * LINE + 4 * LINE);
}

const wf_panel_kind wf_chart_panel = {"chart", measure_chart, draw_chart, chart_area,
                                      wf_chart_print};
