#include "ui/dashboard/panels.h"

#include <math.h>
#include <stdlib.h>

#include "src/run/changes.h"

enum {
    RECENT_READINGS = 12, /* one alone jumps about, and the last covers only a run's tail */
    MOST_LAYERS = 256,
    PICTURES_HEIGHT = 800, /* beside the 240 of a row of charts */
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
    if (after(name, "ppo/") || after(name, "world/")) /* An agent's learners log unlike things. */
        return wf_format("%s", name);
    const char *family = name;
    for (int64_t i = 0; i < records->metrics.count; i++) {
        const char *rest = after(family, records->metrics.items[i].name);
        family = rest && *rest == '_' ? records->metrics.items[i].name : family;
    }
    family = without_eval(family);
    return wf_format("%.*s", (int)strcspn(family, "/"), family);
}

/* Its x is NULL on failure. */
static wf_layer curve_of(wf_plot *plot, wf_arena *arena, const wf_metric_record *metric,
                         int64_t step)
{
    const int64_t count = wf_metric_count_to(metric, step);
    double *steps = wf_arena_alloc(arena, count, sizeof *steps, &plot->error);
    for (int64_t i = 0; steps && i < count; i++)
        steps[i] = (double)metric->curve.steps[i];
    const wf_plot_mark mark = count > 1 ? WF_MARK_LINE : WF_MARK_POINTS;
    return (wf_layer){mark, metric->name, count, steps, metric->curve.values};
}

bool wf_metric_is_of_a_trial(const char *name)
{
    return strstr(name, "/sampling_temp_") != NULL;
}

static bool has_metric(const wf_records *records, const char *name)
{
    for (int64_t i = 0; i < records->metrics.count; i++)
        if (wf_same(records->metrics.items[i].name, name))
            return true;
    return false;
}

/* Held-out metrics come last, to be drawn on top. Returns how many there are. */
static int gather_family(const wf_records *records, int64_t step, const char *family,
                         const wf_metric_record *members[MOST_LAYERS])
{
    const bool has_headline = has_metric(records, "mean_reward");
    int count = 0;
    for (int held_out = 0; held_out < 2; held_out++) {
        for (int64_t i = 0; i < records->metrics.count && count < MOST_LAYERS; i++) {
            const wf_metric_record *metric = &records->metrics.items[i];
            if ((after(metric->name, "eval/") != NULL) == held_out &&
                !(has_headline && wf_metric_is_of_a_trial(metric->name)) &&
                wf_same(wf_metric_family(records, metric->name).text, family) &&
                wf_metric_count_to(metric, step) > 0)
                members[count++] = metric;
        }
    }
    return count;
}

static double last_value(const wf_layer *curve)
{
    return curve->y[curve->count - 1];
}

static wf_phrase figure_of(double value)
{
    return isnan(value) ? wf_format("nan") : wf_format("%.4g", value);
}

static void add_relatives(wf_plot *plot, wf_axis steps, const wf_layer *curves, int count)
{
    wf_phrase title = wf_format("%s %s", curves->label, figure_of(last_value(curves)).text);
    if (count > 1 && wf_same(without_eval(curves[1].label), curves->label))
        title = wf_format("%s, held out %s", title.text, figure_of(last_value(&curves[1])).text);
    wf_plot_add_chart(plot, &(wf_chart){title.text, steps});
    for (int i = 0; i < count && i < WF_PALETTE_SIZE; i++)
        wf_plot_add_layer(plot, &curves[i]);
}

static int compare_labels(const void *a, const void *b)
{
    return strverscmp(((const wf_layer *)a)->label, ((const wf_layer *)b)->label);
}

/* A place has a number, as in "entropy/layer0". "test/bleu" and "test/chrf" are not one figure. */
static bool is_at_a_place(const char *name, const char *family)
{
    const char *place = after(name, wf_format("%s/", family).text);
    return place && *place && strchr("0123456789", place[strlen(place) - 1]);
}

/* One figure at several places. More than there are colours make a band. */
static void add_places(wf_plot *plot, wf_axis steps, const char *family, wf_layer *curves,
                       int count)
{
    double mean = 0;
    for (int i = 0; i < count; i++) {
        mean += last_value(&curves[i]) / count;
        curves[i].label += strlen(family) + 1;
    }
    qsort(curves, (size_t)count, sizeof *curves, compare_labels);
    const wf_phrase title =
        wf_format("%s%s %s", family, count > 1 ? ", mean" : "", figure_of(mean).text);
    wf_plot_add_chart(plot, &(wf_chart){title.text, steps});
    if (count <= WF_PALETTE_SIZE) {
        for (int i = 0; i < count; i++)
            wf_plot_add_layer(plot, &curves[i]);
        return;
    }
    const wf_phrase label = wf_format("mean and deviation of %d", count);
    curves->label = label.text;
    wf_plot_add_mean(plot, curves, count);
    curves->label = NULL;
}

bool wf_panel_add_metrics(wf_plot *plot, const wf_records *records, int64_t step,
                          const char *family)
{
    const wf_metric_record *members[MOST_LAYERS];
    const int count = gather_family(records, step, family, members);
    if (count == 0)
        return hold_place(plot, family, gather_family(records, INT64_MAX, family, members) > 0);
    wf_arena arena = {0};
    wf_layer *curves = wf_arena_alloc(&arena, count, sizeof *curves, &plot->error);
    bool made = curves != NULL;
    bool by_place = true;
    for (int i = 0; made && i < count; i++) {
        curves[i] = curve_of(plot, &arena, members[i], step);
        made = curves[i].x != NULL;
        by_place &= is_at_a_place(members[i]->name, family);
    }
    if (made && by_place)
        add_places(plot, step_axis(records), family, curves, count);
    else if (made)
        add_relatives(plot, step_axis(records), curves, count);
    wf_arena_clear(&arena);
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

static double percent_of(const wf_reading *load, int64_t expert)
{
    double total = 0;
    for (int64_t i = 0; i < load->count; i++)
        total += load->values[i];
    return total > 0 && expert < load->count ? 100 * load->values[expert] / total : 0;
}

static int compare_gauges(const void *a, const void *b)
{
    return strverscmp((*(const wf_gauge_record *const *)a)->name,
                      (*(const wf_gauge_record *const *)b)->name);
}

/* Those that have a reading by the step, with layer2 before layer10. Returns how many. */
static int gather_loads(const wf_records *records, int64_t step,
                        const wf_gauge_record *loads[MOST_LAYERS])
{
    int count = 0;
    for (int64_t i = 0; i < records->gauges.count && count < MOST_LAYERS; i++) {
        const wf_gauge_record *gauge = &records->gauges.items[i];
        if (after(gauge->name, "load/") && wf_gauge_count_to(gauge, step) > 0)
            loads[count++] = gauge;
    }
    qsort(loads, (size_t)count, sizeof *loads, compare_gauges);
    return count;
}

bool wf_panel_has_experts(const wf_records *records)
{
    return find_gauge(records, "load/", INT64_MAX) != NULL;
}

bool wf_panel_add_expert_load(wf_plot *plot, const wf_records *records, int64_t step)
{
    const wf_gauge_record *loads[MOST_LAYERS];
    const int layers = gather_loads(records, step, loads);
    if (layers == 0)
        return hold_place(plot, "expert load", wf_panel_has_experts(records));
    const char *names[MOST_LAYERS];
    int64_t experts = 0;
    for (int layer = 0; layer < layers; layer++) {
        names[layer] = after(loads[layer]->name, "load/");
        experts = wf_max_i64(experts, last_reading(loads[layer], step)->count);
    }
    double *percents = new_values(plot, layers * experts);
    if (!percents)
        return false;
    for (int layer = 0; layer < layers; layer++)
        for (int64_t i = 0; i < experts; i++)
            percents[layer * experts + i] = percent_of(last_reading(loads[layer], step), i);
    const wf_axis down = {"% of tokens", .names = names, .name_count = layers};
    wf_plot_add_chart(plot, &(wf_chart){"expert load", counting_axis("expert", 1, experts), down});
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_CELLS, .count = layers * experts, .y = percents,
                                        .columns = experts});
    free(percents);
    return true;
}

/* More experts than there are colours are thin lines of one colour. */
static void add_load_curves(wf_plot *plot, const wf_records *records, const wf_gauge_record *gauge)
{
    const int64_t count = gauge->readings.count;
    const int64_t experts = gauge->readings.items[0].count;
    const bool few = experts <= WF_PALETTE_SIZE;
    double *steps = new_values(plot, 2 * count);
    if (!steps)
        return;
    double *percents = steps + count;
    const wf_phrase title = wf_format("%s: %% of tokens by expert", after(gauge->name, "load/"));
    double highest = 0;
    for (int64_t i = 0; i < count * experts; i++)
        highest = fmax(highest, percent_of(&gauge->readings.items[i / experts], i % experts));
    wf_plot_add_chart(plot, &(wf_chart){title.text, step_axis(records), {.to = 1.05 * highest}});
    for (int64_t expert = 0; expert < experts; expert++) {
        for (int64_t i = 0; i < count; i++) {
            steps[i] = (double)gauge->readings.items[i].step;
            percents[i] = percent_of(&gauge->readings.items[i], expert);
        }
        const wf_phrase label = wf_format("%d", (int)expert + 1);
        wf_plot_add_layer(plot, &(wf_layer){count > 1 ? WF_MARK_LINE : WF_MARK_POINTS,
                                            few ? label.text : NULL, count, steps, percents,
                                            .color = !few, .opacity = few ? 0 : 0.6});
    }
    free(steps);
}

int wf_panel_add_load_curves(wf_plot *plot, const wf_records *records, int most)
{
    const wf_gauge_record *loads[MOST_LAYERS];
    const int layers = gather_loads(records, INT64_MAX, loads);
    const int shown = (int)wf_min_i64(layers, most);
    for (int i = 0; i < shown; i++)
        add_load_curves(plot, records, loads[i * (layers - 1) / wf_max_i64(shown - 1, 1)]);
    return shown;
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
        wf_plot_add_exhibit(
            plot, &(wf_exhibit){title.text, pictures->items, (int)pictures->count, .glance = true});
    } else if (!hold_place(plot, "samples", wf_records_have_samples(records, false))) {
        return false;
    }
    wf_plot_widen(plot);
    wf_plot_set_panel_height(plot, PICTURES_HEIGHT);
    return true;
}
