#include "ui/dashboard/panels.h"

#include <math.h>
#include <stdlib.h>

#include "src/run/changes.h"

enum {
    RECENT_READINGS = 12, /* one alone jumps about, and the last covers only a run's tail */
    MOST_LAYERS = 256,
};

/* What follows the prefix, or NULL if the name does not start with it. */
static const char *after(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static double *new_values(wf_plot *plot, int64_t count)
{
    return wf_alloc_array(count, sizeof(double), &plot->error);
}

/* It spans all that is recorded, so that curves grow along it as the step rises, and a little
 * more, so that the last point is whole. */
static wf_axis step_axis(const wf_records *records)
{
    return (wf_axis){"step", .to = 1.02 * (double)wf_records_run(records)->step};
}

/* Adds an empty panel if its content is to come, and tells whether it did. */
static bool hold_place(wf_plot *plot, const char *title, bool coming)
{
    if (coming)
        wf_plot_add_text(plot, title, "none yet");
    return coming;
}

/* Metrics */

static void mark_changes(wf_plot *plot, const json_t *changes, int64_t step)
{
    double *steps = new_values(plot, (int64_t)json_array_size(changes));
    int64_t count = 0;
    for (size_t i = 0; steps && i < json_array_size(changes); i++)
        if (wf_change_step(json_array_get(changes, i)) <= step)
            steps[count++] = (double)wf_change_step(json_array_get(changes, i));
    if (count > 0)
        wf_plot_add_layer(
            plot, &(wf_layer){WF_MARK_RULES, "change", count, steps, .color = WF_CHANGE_COLOR});
    free(steps);
}

static const char *without_eval(const char *name)
{
    const char *rest = after(name, "eval/");
    return rest ? rest : name;
}

wf_phrase wf_metric_family(const wf_records *records, const char *name)
{
    const char *family = name;
    for (int64_t i = 0; i < records->metrics.count; i++) {
        const char *rest = after(family, records->metrics.items[i].name);
        family = rest && *rest == '_' ? records->metrics.items[i].name : family;
    }
    family = without_eval(family);
    return wf_format("%.*s", (int)strcspn(family, "/"), family);
}

static void add_curve(wf_plot *plot, const wf_metric_record *metric, int64_t step)
{
    const int64_t count = wf_metric_count_to(metric, step);
    double *steps = new_values(plot, count);
    if (!steps)
        return;
    for (int64_t i = 0; i < count; i++)
        steps[i] = (double)metric->curve.steps[i];
    const wf_mark mark = count > 1 ? WF_MARK_LINE : WF_MARK_POINTS;
    wf_plot_add_layer(plot, &(wf_layer){mark, metric->name, count, steps, metric->curve.values});
    free(steps);
}

/* Held-out metrics come last, to be drawn on top. Returns how many there are. */
static int gather_family(const wf_records *records, int64_t step, const char *family,
                         const wf_metric_record *members[WF_PALETTE_SIZE])
{
    int count = 0;
    for (int held_out = 0; held_out < 2; held_out++) {
        for (int64_t i = 0; i < records->metrics.count && count < WF_PALETTE_SIZE; i++) {
            const wf_metric_record *metric = &records->metrics.items[i];
            if ((after(metric->name, "eval/") != NULL) == held_out &&
                wf_same(wf_metric_family(records, metric->name).text, family) &&
                wf_metric_count_to(metric, step) > 0)
                members[count++] = metric;
        }
    }
    return count;
}

static wf_phrase last_figure(const wf_metric_record *metric, int64_t step)
{
    const double value = metric->curve.values[wf_metric_count_to(metric, step) - 1];
    return isnan(value) ? wf_format("nan") : wf_format("%.4g", value);
}

bool wf_panel_add_metrics(wf_plot *plot, const wf_records *records, int64_t step,
                          const char *family)
{
    const wf_metric_record *members[WF_PALETTE_SIZE];
    const int count = gather_family(records, step, family, members);
    if (count == 0)
        return hold_place(plot, family, gather_family(records, INT64_MAX, family, members) > 0);
    wf_phrase title = wf_format("%s %s", members[0]->name, last_figure(members[0], step).text);
    if (count > 1 && wf_same(without_eval(members[1]->name), members[0]->name))
        title = wf_format("%s, held out %s", title.text, last_figure(members[1], step).text);
    wf_plot_add_chart(plot, &(wf_chart){title.text, step_axis(records)});
    for (int i = 0; i < count; i++)
        add_curve(plot, members[i], step);
    mark_changes(plot, records->changes, step);
    return true;
}

/* Gauges */

/* The first that has a reading by the step. */
static const wf_gauge_record *find_gauge(const wf_records *records, const char *prefix,
                                         int64_t step)
{
    for (int64_t i = 0; i < records->gauges.count; i++) {
        const wf_gauge_record *gauge = &records->gauges.items[i];
        if (after(gauge->name, prefix) && wf_gauge_count_to(gauge, step) > 0)
            return gauge;
    }
    return NULL;
}

static const wf_reading *last_reading(const wf_gauge_record *gauge, int64_t step)
{
    return &gauge->readings.items[wf_gauge_count_to(gauge, step) - 1];
}

/* Of one value, over the last readings that have as many values: a resume can change the mesh. */
static double recent_mean(const wf_gauge_record *gauge, int64_t step, int64_t index)
{
    const wf_reading *last = last_reading(gauge, step);
    const int64_t most = wf_min_i64(last - gauge->readings.items + 1, RECENT_READINGS);
    double sum = 0;
    int64_t taken = 0;
    for (; taken < most && last[-taken].count == last->count && index < last->count; taken++)
        sum += last[-taken].values[index];
    return taken > 0 ? sum / (double)taken : NAN;
}

bool wf_panel_add_throughput(wf_plot *plot, const wf_records *records, int64_t step)
{
    const wf_gauge_record *gauge = find_gauge(records, "throughput/", step);
    if (!gauge)
        return hold_place(plot, "throughput", find_gauge(records, "throughput/", INT64_MAX));
    const int64_t count = wf_gauge_count_to(gauge, step);
    double *steps = new_values(plot, 2 * count);
    if (!steps)
        return false;
    double *rates = steps + count;
    double highest = 0;
    for (int64_t i = 0; i < count; i++) {
        steps[i] = (double)gauge->readings.items[i].step;
        rates[i] = gauge->readings.items[i].values[0];
        highest = fmax(highest, rates[i]);
    }
    const wf_phrase unit = wf_format("%s/s", after(gauge->name, "throughput/"));
    const wf_phrase title =
        wf_format("throughput %s", wf_format_count(llround(recent_mean(gauge, step, 0))).text);
    wf_plot_add_chart(plot, &(wf_chart){title.text, step_axis(records), {.to = 1.1 * highest}});
    wf_plot_add_layer(plot, &(wf_layer){count > 1 ? WF_MARK_LINE : WF_MARK_POINTS, unit.text, count,
                                        steps, rates, .color = 3});
    free(steps);
    return true;
}

enum { MOST_NAMED = 8 }; /* places on an axis that each have a tick */

/* Devices count from 0, as in a plan. Named places count from 1, whatever their names. */
static void add_activity(wf_plot *plot, const wf_gauge_record *gauge, int64_t step, int64_t devices)
{
    double *percents = new_values(plot, 2 * devices);
    if (!percents)
        return;
    double *places = percents + devices;
    for (int64_t device = 0; device < devices; device++) {
        percents[device] = 100 * recent_mean(gauge, step, device);
        places[device] = (double)(device + (devices <= MOST_NAMED));
    }
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_BARS, after(gauge->name, "time/"), devices, places,
                                        percents, .sideways = true, .stacked = true, .width = 0.6});
    free(percents);
}

/* Each place has a tick, if they are few. Their names count from `first`, 0 or 1. */
static wf_axis counting_axis(const char *label, int first, int64_t places)
{
    static const char *const names[MOST_NAMED + 1] = {"0", "1", "2", "3", "4", "5", "6", "7", "8"};
    return (wf_axis){label, .names = names + first,
                     .name_count = places <= MOST_NAMED ? (int)places : 0};
}

bool wf_panel_add_device_time(wf_plot *plot, const wf_records *records, int64_t step)
{
    static const char *const activities[] = {"time/arithmetic", "time/collectives", "time/waiting"};
    const wf_gauge_record *first = find_gauge(records, activities[0], step);
    if (!first)
        return hold_place(plot, "devices", find_gauge(records, activities[0], INT64_MAX));
    const int64_t devices = last_reading(first, step)->count;
    double busy = 0;
    for (int64_t device = 0; device < devices; device++)
        busy += 100 * recent_mean(first, step, device) / (double)devices;
    const wf_phrase title = wf_format("devices: %.0f%% arithmetic", busy);
    wf_plot_add_chart(
        plot, &(wf_chart){title.text, {"% of time", .to = 100}, counting_axis(NULL, 0, devices)});
    for (int i = 0; i < WF_COUNT(activities); i++) {
        const wf_gauge_record *gauge = find_gauge(records, activities[i], step);
        if (gauge)
            add_activity(plot, gauge, step, devices);
    }
    return true;
}

static void fill_percents(double *percents, const wf_reading *load)
{
    double total = 0;
    for (int64_t i = 0; i < load->count; i++)
        total += load->values[i];
    for (int64_t i = 0; i < load->count; i++)
        percents[i] = total > 0 ? 100 * load->values[i] / total : 0;
}

bool wf_panel_add_expert_load(wf_plot *plot, const wf_records *records, int64_t step)
{
    const wf_reading *loads[MOST_LAYERS];
    const char *names[MOST_LAYERS];
    int layers = 0;
    int64_t experts = 0;
    for (int64_t i = 0; i < records->gauges.count && layers < MOST_LAYERS; i++) {
        const wf_gauge_record *gauge = &records->gauges.items[i];
        if (!after(gauge->name, "load/") || wf_gauge_count_to(gauge, step) == 0)
            continue;
        const char *name = after(gauge->name, "load/");
        int at = layers++;
        for (; at > 0 && strverscmp(names[at - 1], name) > 0; at--) { /* layer2 before layer10 */
            names[at] = names[at - 1];
            loads[at] = loads[at - 1];
        }
        names[at] = name;
        loads[at] = last_reading(gauge, step);
        experts = wf_max_i64(experts, loads[at]->count);
    }
    if (layers == 0)
        return hold_place(plot, "expert load", find_gauge(records, "load/", INT64_MAX));
    double *percents = new_values(plot, layers * experts);
    if (!percents)
        return false;
    for (int layer = 0; layer < layers; layer++)
        fill_percents(percents + layer * experts, loads[layer]);
    const wf_axis down = {"% of tokens", .names = names, .name_count = layers};
    wf_plot_add_chart(plot, &(wf_chart){"expert load", counting_axis("expert", 1, experts), down});
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_CELLS, .count = layers * experts, .y = percents,
                                        .columns = experts});
    free(percents);
    return true;
}

/* Samples */

bool wf_panel_add_texts(wf_plot *plot, const wf_records *records)
{
    const wf_media_list *texts = &records->texts;
    if (texts->count == 0)
        return hold_place(plot, "sample", wf_records_have_samples(records, true));
    wf_text all = {0};
    for (const wf_media *item = texts->items; item < texts->items + texts->count; item++) {
        if (texts->count > 1)
            wf_text_add(&all, "%s%s:\n", item > texts->items ? "\n\n" : "", item->name);
        const char *bytes = wf_tensor_data(item->data);
        for (int64_t i = 0; i < wf_tensor_bytes(item->data); i++)
            wf_text_add_bytes(&all, bytes[i] ? &bytes[i] : "\x01", 1); /* A zero would end it. */
    }
    const wf_phrase title =
        wf_format("%s at step %s", texts->count > 1 ? "samples" : texts->items[0].name,
                  wf_format_count(texts->items[0].step).text);
    wf_plot_add_text(plot, title.text, wf_text_string(&all));
    wf_text_clear(&all);
    return true;
}

bool wf_panel_add_pictures(wf_plot *plot, const wf_records *records)
{
    const wf_media_list *pictures = &records->pictures;
    if (pictures->count > 0) {
        const wf_phrase title =
            wf_format("samples at step %s", wf_format_count(pictures->items[0].step).text);
        wf_plot_add_exhibit(plot, &(wf_exhibit){title.text, pictures->items, (int)pictures->count});
    } else if (!hold_place(plot, "samples", wf_records_have_samples(records, false))) {
        return false;
    }
    wf_plot_widen(plot);
    return true;
}
