/* The ranges of a chart's axes, and their ticks. */
#include "ui/plot/chart.h"

#include <float.h>
#include <stdio.h>
#include <string.h>

#define USUAL_SMOOTHING 0.9
#define PADDING 0.04

static const wf_extent nothing = {INFINITY, -INFINITY};

wf_extent wf_extent_of(const double *values, int64_t count, bool positive)
{
    wf_extent e = nothing;
    const double least = positive ? DBL_MIN : -DBL_MAX;
    for (int64_t i = 0; values && i < count; i++) {
        const double value = values[i];
        if (value >= least && value <= DBL_MAX) {
            e.low = value < e.low ? value : e.low;
            e.high = value > e.high ? value : e.high;
        }
    }
    return e;
}

/* What the layers ask of one axis. */
typedef struct {
    bool log;
    wf_extent extent;
    bool padded;
    bool grounded; /* bars rise from 0 */
    bool fractional;
    bool reversed;
} demand;

static void include(demand *d, wf_extent e)
{
    d->extent = (wf_extent){fmin(d->extent.low, e.low), fmax(d->extent.high, e.high)};
}

static void include_places(demand *d, const wf_layer *layer)
{
    const double reach = layer->mark == WF_MARK_BARS ? layer->width * 0.625 : 0;
    const wf_extent e = layer->x ? wf_extent_of(layer->x, layer->count, d->log)
                                 : (wf_extent){1, (double)layer->count};
    include(d, (wf_extent){d->log && e.low <= reach ? e.low : e.low - reach, e.high + reach});
    d->padded |= layer->mark == WF_MARK_POINTS || layer->mark == WF_MARK_RANGES;
    for (int64_t i = 0; layer->x && !d->fractional && i < layer->count; i++)
        d->fractional = layer->x[i] != floor(layer->x[i]);
}

static void include_values(demand *d, const wf_layer *layer)
{
    include(d, wf_extent_of(layer->y, layer->count, d->log));
    include(d, wf_extent_of(layer->low, layer->count, d->log));
    include(d, wf_extent_of(layer->high, layer->count, d->log));
    d->grounded |= layer->mark == WF_MARK_BARS && !d->log;
    d->padded = true;
    d->fractional = true;
}

static wf_extent range_of(const demand *d, const json_t *axis)
{
    const double names = (double)json_array_size(json_object_get(axis, "names"));
    const wf_extent given = {wf_member_number(axis, "from"), wf_member_number(axis, "to")};
    if (given.low < given.high && (!d->log || given.low > 0))
        return d->log ? (wf_extent){log10(given.low), log10(given.high)} : given;
    if (names > 0)
        return (wf_extent){0.5, names + 0.5};
    if (d->extent.low > d->extent.high)
        return (wf_extent){0, 1};
    wf_extent e = d->log ? (wf_extent){log10(d->extent.low), log10(d->extent.high)} : d->extent;
    if (d->grounded)
        e = (wf_extent){fmin(e.low, 0), fmax(e.high, 0)};
    double pad = d->padded ? e.high * PADDING - e.low * PADDING : 0;
    if (e.high - e.low <= fmax(fabs(e.high) * 1e-13, 1e-300))
        pad = fabs(e.high) > 1e-290 && d->fractional ? fabs(e.high) / 10 : 1;
    const bool rests_on_zero = e.low == 0 && (d->grounded || (e.high == 0 && !d->log));
    return (wf_extent){rests_on_zero ? 0 : fmax(e.low - pad, -DBL_MAX),
                       fmin(e.high + pad, DBL_MAX)};
}

/* It runs from the left or from the top. */
static wf_ruler scale_of(const demand *d, const json_t *axis, wf_crop crop)
{
    const wf_extent e = range_of(d, axis);
    const double from = d->reversed ? e.high : e.low;
    const double to = d->reversed ? e.low : e.high;
    return (wf_ruler){.log = d->log,
                      .from = from * (1 - crop.start) + to * crop.start,
                      .to = to * (1 - crop.end) + from * crop.end};
}

wf_stage wf_stage_of(const wf_panel *panel)
{
    const json_t *x_axis = json_object_get(panel->json, "x");
    const json_t *y_axis = json_object_get(panel->json, "y");
    const wf_layer first = wf_chart_layer(panel, 0);
    const bool listed = json_object_get(y_axis, "names") || first.mark == WF_MARK_CELLS;
    const bool toggled = panel->view->toggle_log && first.mark != WF_MARK_BARS;
    demand x = {.log = wf_member_flag(x_axis, "log"), .extent = nothing};
    demand y = {.log = !listed && wf_member_flag(y_axis, "log") != toggled,
                .extent = nothing,
                .reversed = !listed && !first.sideways};
    for (int i = 0; i < wf_chart_layer_count(panel); i++) {
        const wf_layer layer = wf_chart_layer(panel, i);
        if (layer.mark == WF_MARK_CELLS) {
            const int64_t rows = layer.count / layer.columns;
            x.log = false;
            include(&x, (wf_extent){0.5, (double)layer.columns + 0.5});
            include(&y, (wf_extent){0.5, (double)rows + 0.5});
        } else if (layer.count > 0) {
            include_places(layer.sideways ? &y : &x, &layer);
            if (layer.mark != WF_MARK_RULES)
                include_values(layer.sideways ? &x : &y, &layer);
        }
    }
    double smoothing = wf_member_number(panel->json, "smoothing");
    if (panel->view->toggle_smoothing)
        smoothing = smoothing > 0 ? 0 : USUAL_SMOOTHING;
    return (wf_stage){.x = scale_of(&x, x_axis, panel->zoom.across),
                      .y = scale_of(&y, y_axis, panel->zoom.down),
                      .whole_x = !x.fractional,
                      .whole_y = !y.fractional,
                      .smoothing = smoothing};
}

void wf_stage_place(wf_stage *stage, wf_box area)
{
    stage->area = area;
    stage->x.start = area.x;
    stage->x.end = area.x + area.width;
    stage->y.start = area.y;
    stage->y.end = area.y + area.height;
}

static const json_t *names_of(const wf_panel *panel, const char *axis)
{
    return json_object_get(json_object_get(panel->json, axis), "names");
}

wf_phrase wf_axis_text(const wf_panel *panel, const char *axis, double value)
{
    const json_t *names = names_of(panel, axis);
    if (round(value) >= 1 && round(value) <= (double)json_array_size(names))
        return wf_format("%s", json_string_value(json_array_get(names, (size_t)round(value) - 1)));
    return wf_format(value == floor(value) && fabs(value) < 1e12 ? "%.0f" : "%.5g", value);
}

/* A tick at each whole place, or none if they would be closer than `least`. */
static wf_ticks every_place(const wf_ruler *scale, double least)
{
    wf_ticks ticks = {0};
    const double span = fabs(scale->to - scale->from);
    if (scale->log || span >= WF_MAX_TICKS || (scale->end - scale->start) / span < least)
        return ticks;
    const double first = ceil(fmin(scale->from, scale->to));
    for (; ticks.count < WF_MAX_TICKS && first + ticks.count <= fmax(scale->from, scale->to);
         ticks.count++)
        ticks.items[ticks.count].value = first + ticks.count;
    return ticks;
}

wf_ticks wf_stage_ticks(const wf_stage *stage, const wf_panel *panel, const char *axis, double room)
{
    const bool across = wf_same(axis, "x");
    const wf_ruler *scale = across ? &stage->x : &stage->y;
    const bool named = names_of(panel, axis) != NULL;
    const double most = (scale->end - scale->start) / room * (named ? 2 : 1);
    wf_ticks ticks = named ? every_place(scale, room / (across ? 4 : 2.8)) : (wf_ticks){0};
    if (ticks.count == 0)
        ticks = wf_ruler_ticks(scale, most, named || (across ? stage->whole_x : stage->whole_y));
    for (wf_tick *tick = ticks.items; named && tick < ticks.items + ticks.count; tick++) {
        const wf_phrase name = wf_axis_text(panel, axis, tick->value);
        int length = (int)strnlen(name.text, sizeof tick->label - 1);
        while ((name.text[length] & 0xC0) == 0x80) /* inside a character */
            length--;
        (void)snprintf(tick->label, sizeof tick->label, "%.*s", length, name.text);
    }
    return ticks;
}

double wf_stage_slot(const wf_stage *stage, const wf_panel *panel, const wf_ticks *ticks)
{
    if (!names_of(panel, "x") || ticks->count < 2)
        return stage->area.width;
    return fabs(wf_ruler_place(&stage->x, ticks->items[1].value) -
                wf_ruler_place(&stage->x, ticks->items[0].value));
}

/* Bars of no length are not missed on a logarithmic axis. */
static bool is_off(const wf_ruler *scale, const wf_layer *layer, double value)
{
    return !isfinite(value) || (scale->log && value <= 0 && layer->mark != WF_MARK_BARS);
}

wf_flag wf_stage_flag(const wf_stage *stage, const wf_layer *layer, int64_t i)
{
    const double x = layer->sideways ? layer->y[i] : wf_layer_x(layer, i);
    const double y = layer->sideways ? wf_layer_x(layer, i) : layer->y[i];
    const bool off_x = is_off(&stage->x, layer, x);
    const bool off_y = is_off(&stage->y, layer, y);
    if ((!off_x && !off_y) || layer->mark == WF_MARK_CELLS)
        return (wf_flag){WF_FLAG_NONE};
    wf_flag flag = {WF_FLAG_NONE, wf_ruler_place(&stage->x, x), wf_ruler_place(&stage->y, y)};
    if (off_x) {
        flag.kind = x <= 0 ? WF_FLAG_LEFT : WF_FLAG_RIGHT;
        flag.x = x <= 0 ? stage->x.start : stage->x.end;
    }
    if (off_y) {
        flag.kind = y <= 0 ? WF_FLAG_DOWN : WF_FLAG_UP;
        flag.y = y <= 0 ? stage->y.end : stage->y.start;
    }
    if (isnan(x) || isnan(y))
        flag.kind = WF_FLAG_CROSS;
    return wf_box_holds(stage->area, flag.x, flag.y) ? flag : (wf_flag){WF_FLAG_NONE};
}
