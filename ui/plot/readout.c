/* The values under the pointer. */
#include "ui/plot/readout.h"

#include "ui/plot/chart.h"

enum { LINE = 18, PAD = 8, SWATCH = 8, OFFSET = 14, POINT_REACH = 24 };

/* The point nearest the pointer along the layer's x, or for scattered points in the plane. It is
 * -1 if there is none, or if the pointer is past the layer's end. */
static int64_t nearest(const wf_stage *stage, const wf_layer *layer, const wf_viewpoint *view)
{
    const wf_ruler *places = layer->sideways ? &stage->y : &stage->x;
    const double pointer = layer->sideways ? view->pointer_y : view->pointer_x;
    int64_t best = -1;
    double least = INFINITY;
    bool sides[2] = {false, false};
    for (int64_t i = 0; i < layer->count; i++) {
        const double along = wf_ruler_place(places, wf_layer_x(layer, i)) - pointer;
        const double across = layer->mark == WF_MARK_POINTS
                                  ? wf_ruler_place(&stage->y, layer->y[i]) - view->pointer_y
                                  : 0;
        sides[along > 0] = true;
        if (along * along + across * across < least) {
            least = along * along + across * across;
            best = i;
        }
    }
    const bool within =
        layer->mark != WF_MARK_POINTS && (layer->mark != WF_MARK_LINE || (sides[0] && sides[1]));
    return within || least <= POINT_REACH * POINT_REACH ? best : -1;
}

void wf_card_add(wf_card *card, const char *label, double value, wf_color color)
{
    if (card->count == WF_CARD_ENTRIES)
        return;
    card->entries[card->count] = wf_format("%.60s%s%.6g", label, *label ? "  " : "", value);
    card->colors[card->count++] = color;
}

static void read_cell(wf_card *r, const wf_stage *stage, const wf_panel *panel,
                      const wf_layer *layer)
{
    const double column = round(wf_ruler_value(&stage->x, panel->view->pointer_x));
    const double row = round(wf_ruler_value(&stage->y, panel->view->pointer_y));
    const double index = (row - 1) * (double)layer->columns + column - 1;
    if (column < 1 || column > (double)layer->columns || row < 1 || index >= (double)layer->count)
        return;
    r->heading = wf_format("%.60s, %.60s", wf_axis_text(panel, "y", row).text,
                           wf_axis_text(panel, "x", column).text);
    wf_card_add(r, layer->label, layer->y[(int64_t)index], WF_COLOR_FAINT);
}

static void read_point(wf_card *r, cairo_t *cr, const wf_stage *stage, const wf_panel *panel,
                       const wf_layer *layer)
{
    const int64_t i = nearest(stage, layer, panel->view);
    if (i < 0)
        return;
    const char *axis = layer->sideways ? "y" : "x";
    const char *label = wf_member_text(json_object_get(panel->json, axis), "label");
    const wf_phrase place = wf_format("%.60s%s%.60s", label, *label ? " " : "",
                                      wf_axis_text(panel, axis, wf_layer_x(layer, i)).text);
    if (r->count == 0)
        r->heading = place;
    const bool elsewhere = !wf_same(place.text, r->heading.text);
    const bool based = layer->mark == WF_MARK_BARS && layer->low;
    wf_card_add(
        r, elsewhere ? wf_format("%.30s (%.30s)", layer->label, place.text).text : layer->label,
        layer->y[i] - (based ? layer->low[i] : 0), wf_palette(layer->color));
    const double x = round(wf_ruler_place(&stage->x, wf_layer_x(layer, i)));
    const double y = round(wf_ruler_place(&stage->y, layer->y[i]));
    if (!layer->sideways && wf_box_holds(stage->area, x, y)) {
        if (fabs(y - panel->view->pointer_y) < fabs(r->y - panel->view->pointer_y))
            r->y = y;
        wf_draw_box(cr, (wf_box){x - 4, y - 4, 8, 8}, WF_COLOR_INK);
        wf_draw_box(cr, (wf_box){x - 3, y - 3, 6, 6}, wf_palette(layer->color));
    }
}

void wf_draw_card(cairo_t *cr, wf_box area, const wf_viewpoint *view, const wf_card *r)
{
    const wf_pen pen = {12, WF_COLOR_INK};
    wf_box card = {.width = wf_text_width(pen, r->heading.text),
                   .height = (r->count + 1) * LINE + PAD};
    for (int i = 0; i < r->count; i++)
        card.width = fmax(card.width, SWATCH + PAD + wf_text_width(pen, r->entries[i].text));
    card.width = ceil(card.width) + 2 * PAD;
    card.x = view->pointer_x + OFFSET;
    if (card.x + card.width > area.x + area.width)
        card.x = view->pointer_x - OFFSET - card.width;
    card.x = round(fmax(card.x, area.x));
    const bool high = (isfinite(r->y) ? r->y : view->pointer_y) < area.y + area.height / 2;
    card.y = round(area.y + (high ? fmax(area.height - card.height - PAD, 0) : PAD));
    wf_draw_box(cr, card, WF_COLOR_GRID);
    wf_draw_border(cr, card, 1, 1, WF_COLOR_RULE);
    wf_box line = {card.x + PAD, card.y + PAD / 2.0, card.width, LINE};
    wf_draw_text(cr, line, (wf_pen){12, WF_COLOR_FAINT}, r->heading.text);
    line.x += SWATCH + PAD;
    for (int i = 0; i < r->count; i++) {
        line.y += LINE;
        wf_draw_box(cr, (wf_box){card.x + PAD, line.y + 5, SWATCH, SWATCH}, r->colors[i]);
        wf_draw_text(cr, line, pen, r->entries[i].text);
    }
}

void wf_draw_readout(cairo_t *cr, const wf_stage *stage, const wf_panel *panel)
{
    if (!wf_box_holds(stage->area, panel->view->pointer_x, panel->view->pointer_y))
        return;
    wf_card r = {.y = INFINITY};
    for (int i = 0; i < wf_chart_layer_count(panel) && r.count < WF_CARD_ENTRIES; i++) {
        const wf_layer layer = wf_chart_layer(panel, i);
        if (layer.mark == WF_MARK_CELLS)
            read_cell(&r, stage, panel, &layer);
        else if (layer.y)
            read_point(&r, cr, stage, panel, &layer);
    }
    if (r.count > 0)
        wf_draw_card(cr, stage->area, panel->view, &r);
}
