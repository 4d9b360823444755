/* Charts and their layers, into a plot's description and out of it. */
#include "ui/plot/chart.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"

static json_t *describe_axis(wf_plot *plot, const wf_axis *axis)
{
    json_t *json = json_pack("{so sb}", "label", wf_plot_string(axis->label), "log", axis->log);
    if (axis->from < axis->to) {
        wf_plot_set(plot, json, "from", json_real(axis->from));
        wf_plot_set(plot, json, "to", json_real(axis->to));
    }
    for (int i = 0; i < axis->name_count; i++)
        wf_plot_append(plot, json, "names", wf_plot_string(axis->names[i]));
    return json;
}

void wf_plot_add_chart(wf_plot *plot, const wf_chart *chart)
{
    json_t *panel = wf_plot_add_panel(plot, &wf_chart_panel, chart->title);
    if (panel && !(chart->smoothing >= 0 && chart->smoothing < 1))
        wf_error_set(&plot->error, WF_BAD_USAGE,
                     "the smoothing is %g; give a weight from 0 to below 1, such as 0.9",
                     chart->smoothing);
    wf_plot_set(plot, panel, "x", describe_axis(plot, &chart->x));
    wf_plot_set(plot, panel, "y", describe_axis(plot, &chart->y));
    wf_plot_set(plot, panel, "smoothing", json_real(chart->smoothing));
}

static const double *column_of(const wf_panel *panel, const json_t *layer, const char *key)
{
    const wf_tensor *t = wf_member_tensor(panel, layer, key);
    return t ? wf_tensor_data(t) : NULL;
}

int wf_chart_layer_count(const wf_panel *panel)
{
    return (int)json_array_size(json_object_get(panel->json, "layers"));
}

wf_layer wf_chart_layer(const wf_panel *panel, int index)
{
    const json_t *json = json_array_get(json_object_get(panel->json, "layers"), (size_t)index);
    return (wf_layer){
        .mark = (wf_plot_mark)wf_member_number(json, "mark"),
        .label = wf_member_text(json, "label"),
        .count = (int64_t)wf_member_number(json, "count"),
        .x = column_of(panel, json, "x"),
        .y = column_of(panel, json, "y"),
        .low = column_of(panel, json, "low"),
        .high = column_of(panel, json, "high"),
        .color = (int)wf_member_number(json, "color"),
        .sideways = wf_member_flag(json, "sideways"),
        .width = wf_member_number(json, "width"),
        .columns = (int64_t)wf_member_number(json, "columns"),
        .opacity = wf_member_number(json, "opacity"),
        .thick = wf_member_flag(json, "thick"),
    };
}

/* `base`, if there is one, is added to the values. */
static void keep_column(wf_plot *plot, json_t *json, const char *key, const double *values,
                        const double *base)
{
    if (!values)
        return;
    const int64_t count = (int64_t)wf_member_number(json, "count");
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"point", count}), values, &plot->error);
    double *kept = t ? wf_tensor_edit(t) : NULL;
    for (int64_t i = 0; kept && base && i < count; i++)
        kept[i] += base[i];
    wf_plot_set(plot, json, key, wf_plot_keep(plot, t));
}

static bool check_layer(const wf_layer *layer, wf_error *err)
{
    const bool spans = layer->mark == WF_MARK_BAND || layer->mark == WF_MARK_RANGES;
    const bool needs_y = layer->mark != WF_MARK_BAND && layer->mark != WF_MARK_RULES;
    if (layer->count > 0 && ((spans && !(layer->low && layer->high)) || (needs_y && !layer->y)))
        return wf_fail(err, "a layer lacks the values that its mark needs");
    if (layer->mark == WF_MARK_CELLS && (layer->columns < 1 || layer->count % layer->columns))
        return wf_fail(err, "%" PRId64 " values do not fill rows of %" PRId64, layer->count,
                       layer->columns);
    return true;
}

/* Where each bar starts: past the chart's earlier bars on its own side of 0. */
static double *new_bases(const wf_panel *panel, const wf_layer *layer, wf_error *err)
{
    double *bases = wf_alloc_array(layer->count, sizeof *bases, err);
    for (int k = 0; bases && k < wf_chart_layer_count(panel); k++) {
        const wf_layer under = wf_chart_layer(panel, k);
        for (int64_t i = 0; i < wf_min_i64(under.count, layer->count); i++)
            if (under.mark == WF_MARK_BARS && under.y && layer->y && isfinite(under.y[i]))
                bases[i] = (layer->y[i] < 0 ? fmin : fmax)(bases[i], under.y[i]);
    }
    return bases;
}

void wf_plot_add_layer(wf_plot *plot, const wf_layer *layer)
{
    json_t *chart = wf_plot_last_panel(plot, &wf_chart_panel);
    if (!chart || !check_layer(layer, &plot->error))
        return;
    const wf_panel panel = {.json = chart, .data = &plot->data};
    const int place = wf_chart_layer_count(&panel);
    double *base = layer->stacked ? new_bases(&panel, layer, &plot->error) : NULL;
    json_t *json = json_pack(
        "{si so sI si sb sf sI sf sb}", "mark", layer->mark, "label", wf_plot_string(layer->label),
        "count", (json_int_t)layer->count, "color", layer->color > 0 ? layer->color : place + 1,
        "sideways", layer->sideways, "width", layer->width > 0 ? layer->width : 0.8, "columns",
        (json_int_t)layer->columns, "opacity", layer->opacity, "thick", layer->thick);
    keep_column(plot, json, "x", layer->x, NULL);
    keep_column(plot, json, "y", layer->y, base);
    keep_column(plot, json, "low", base ? base : layer->low, NULL);
    keep_column(plot, json, "high", layer->high, NULL);
    wf_plot_append(plot, chart, "layers", json);
    free(base);
}
