/* A plan as a picture: tables whose gauges show the slices and the sizes. */
#include <inttypes.h>
#include <math.h>

#include "ui/commands/output.h"
#include "ui/commands/plan_digest.h"
#include "ui/commands/report.h"
#include "ui/plot/plot.h"

enum { MAX_CELLS = 32, SIZE_COLOR = 8, MAX_DEVICES = 64 };

typedef struct {
    wf_table_cell cells[MAX_CELLS];
    wf_phrase texts[MAX_CELLS];
    int count;
} row;

static void add_gauge(row *r, wf_phrase text, double from, double to, int color)
{
    if (r->count == MAX_CELLS)
        return;
    r->texts[r->count] = text;
    r->cells[r->count] = (wf_table_cell){r->texts[r->count].text, from, to, color};
    r->count++;
}

static void add_text(row *r, const char *text)
{
    add_gauge(r, wf_format("%s", text), 0, 0, 0);
}

static void add_stripe(row *r, wf_phrase text, wf_stripe stripe, int color)
{
    add_gauge(r, text, (double)stripe.start / (double)stripe.size,
              (double)stripe.end / (double)stripe.size, color);
}

static void finish(row *r, wf_plot *plot)
{
    wf_plot_add_row(plot, r->cells, r->count);
    r->count = 0;
}

static void begin_table(wf_plot *plot, const char *title)
{
    wf_plot_add_table(plot, title);
    wf_plot_widen(plot);
}

/* A dimension keeps its colour throughout. */
static int color_of(const json_t *splits, const json_t *split)
{
    size_t i = 0;
    while (i < json_array_size(splits) && !json_equal(json_array_get(splits, i), split))
        i++;
    return (int)i + 1;
}

/* A member of one item, as a share of the greatest in the list. */
static double share_of(const json_t *list, const json_t *item, const char *key)
{
    double most = 1;
    for (size_t i = 0; i < json_array_size(list); i++)
        most = fmax(most, json_number_value(json_object_get(json_array_get(list, i), key)));
    return json_number_value(json_object_get(item, key)) / most;
}

static void add_devices(wf_plot *plot, const json_t *devices, const json_t *splits)
{
    static const char *const titles[] = {"variables", "working", "arithmetic", "sends"};
    static const char *const keys[] = {"variable_bytes", "working_bytes", "flops", "sent_bytes"};
    const size_t count = json_array_size(devices);
    const size_t shown = count > MAX_DEVICES ? MAX_DEVICES : count;
    begin_table(plot, shown < count ? wf_format("The first %zu devices of %zu", shown, count).text
                                    : "What each device holds, and does in a step");
    row r = {0};
    add_text(&r, "device");
    add_text(&r, "at");
    for (size_t s = 0; s < json_array_size(splits); s++)
        add_text(&r, wf_format("%s over %s", wf_json_string(json_array_get(splits, s), "dim"),
                               wf_json_string(json_array_get(splits, s), "axis"))
                         .text);
    for (int k = 0; k < WF_COUNT(titles); k++)
        add_text(&r, titles[k]);
    finish(&r, plot);
    for (size_t i = 0; i < shown; i++) {
        const json_t *device = json_array_get(devices, i);
        add_text(&r, wf_format("%zu", i + 1).text);
        add_text(&r, wf_format_place(device).text);
        for (size_t s = 0; s < json_array_size(splits); s++) {
            const json_t *split = json_array_get(splits, s);
            const wf_stripe stripe = wf_plan_stripe(split, wf_plan_stripe_of(split, device));
            add_stripe(&r, wf_format_stripe(stripe), stripe, color_of(splits, split));
        }
        for (int k = 0; k < WF_COUNT(keys); k++) {
            const double value = json_number_value(json_object_get(device, keys[k]));
            add_gauge(&r,
                      wf_same(keys[k], "flops") ? wf_format_flops(value)
                                                : wf_format_bytes((int64_t)value),
                      0, share_of(devices, device, keys[k]), SIZE_COLOR);
        }
        finish(&r, plot);
    }
}

static void add_tensor(wf_plot *plot, const json_t *tensor, const json_t *splits)
{
    const json_t *shape = json_object_get(tensor, "shape");
    row r = {0};
    add_text(&r, wf_json_string(tensor, "name"));
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const char *dim = json_string_value(json_array_get(json_array_get(shape, i), 0));
        const int64_t size = json_integer_value(json_array_get(json_array_get(shape, i), 1));
        const json_t *split = wf_plan_split_of(tensor, dim);
        if (!split) {
            add_text(&r, wf_format("%s %" PRId64, dim, size).text);
            continue;
        }
        const wf_stripe last = wf_plan_stripe(split, wf_plan_stripe_count(split) - 1);
        add_stripe(&r, wf_format("%s %" PRId64 " of %" PRId64, dim, last.end - last.start, size),
                   last, color_of(splits, split));
    }
    finish(&r, plot);
}

static void add_tensors(wf_plot *plot, const json_t *plan, const json_t *splits)
{
    int mirrors = 0;
    json_t *tensors = wf_plan_tensors(plan, &mirrors);
    begin_table(plot, "The last device's slices; every other tensor is whole on each");
    wf_plot_add_row(plot, (wf_table_cell[]){{"tensor"}, {"dimensions"}}, 2);
    for (size_t i = 0; i < json_array_size(tensors); i++)
        if (json_array_size(json_object_get(json_array_get(tensors, i), "split")) > 0)
            add_tensor(plot, json_array_get(tensors, i), splits);
    json_decref(tensors);
}

static void add_collectives(wf_plot *plot, const json_t *collectives)
{
    begin_table(plot, "Collectives");
    wf_plot_add_row(plot, (wf_table_cell[]){{"how"}, {"of"}, {"why"}, {"times"}, {"each sends"}},
                    5);
    for (size_t i = 0; i < json_array_size(collectives); i++) {
        const json_t *c = json_array_get(collectives, i);
        row r = {0};
        add_text(&r, wf_json_string(c, "how"));
        add_text(&r, wf_json_string(c, "name"));
        add_text(&r, wf_json_string(c, "why"));
        add_text(&r, wf_format("%.6g", wf_json_real(c, "times")).text);
        add_gauge(&r, wf_format_sending(c), 0, share_of(collectives, c, "sent_bytes"), SIZE_COLOR);
        finish(&r, plot);
    }
}

bool wf_export_plan(const json_t *plan, const char *path, wf_error *err)
{
    const char *mesh = wf_json_string(plan, "mesh");
    const char *layout = wf_json_string(plan, "layout");
    json_t *splits = wf_plan_splits(plan);
    json_t *collectives = wf_plan_collectives(plan);
    wf_plot plot = {0};
    wf_plot_set_title(
        &plot,
        wf_format("mesh %s    layout %s", *mesh ? mesh : "none", *layout ? layout : "none").text);
    add_devices(&plot, json_object_get(plan, "devices"), splits);
    if (json_array_size(splits) > 0)
        add_tensors(&plot, plan, splits);
    if (json_array_size(collectives) > 0)
        add_collectives(&plot, collectives);
    const bool ok = wf_plot_check(&plot, err) && wf_plot_export(&plot, path, err);
    wf_plot_clear(&plot);
    json_decref(collectives);
    json_decref(splits);
    return ok;
}
