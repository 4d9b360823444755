#include "ui/dashboard/records.h"

#include <math.h>
#include <stdlib.h>

#include "src/prob/infer.h"

enum { MOST_DRAW_BYTES = 64 << 20 }; /* More would slow every update. */

void wf_media_list_clear(wf_media_list *list)
{
    for (int64_t i = 0; i < list->count; i++)
        wf_media_clear(&list->items[i]);
    free(list->items);
    *list = (wf_media_list){0};
}

bool wf_media_list_read(wf_media_list *list, wf_store *store, int64_t id, const char *name,
                        int64_t step, wf_error *err)
{
    wf_media item;
    if (wf_store_read_media(store, id, name, step, &item, err) && wf_list_add(list, item, err))
        return true;
    wf_media_clear(&item);
    return false;
}

void wf_records_clear(wf_records *records)
{
    for (int64_t i = 0; i < records->metrics.count; i++)
        wf_curve_clear(&records->metrics.items[i].curve);
    for (int64_t i = 0; i < records->gauges.count; i++)
        free(records->gauges.items[i].readings.items);
    free(records->metrics.items);
    free(records->gauges.items);
    wf_arena_clear(&records->readings);
    wf_run_list_clear(&records->runs);
    json_decref(records->media);
    json_decref(records->changes);
    wf_media_list_clear(&records->texts);
    wf_media_list_clear(&records->pictures);
    wf_draws_clear(&records->draws);
    *records = (wf_records){records->store, records->id};
}

const wf_run_info *wf_records_run(const wf_records *records)
{
    return records->runs.items;
}

/* Reading what is new */

static wf_metric_record *metric_named(wf_records *records, const char *name, wf_error *err)
{
    for (int64_t i = 0; i < records->metrics.count; i++)
        if (wf_same(records->metrics.items[i].name, name))
            return &records->metrics.items[i];
    const wf_metric_record metric = {wf_intern(name, err)};
    if (!metric.name || !wf_list_add(&records->metrics, metric, err))
        return NULL;
    return &records->metrics.items[records->metrics.count - 1];
}

static bool update_metric(wf_records *records, const wf_last_point *last, wf_error *err)
{
    wf_metric_record *metric = metric_named(records, last->name, err);
    if (!metric)
        return false;
    wf_curve *curve = &metric->curve;
    if (curve->count == 0 || curve->steps[curve->count - 1] < last->step)
        return wf_store_extend_curve(records->store, records->id, last->name, curve, err);
    if (curve->steps[curve->count - 1] == last->step)
        curve->values[curve->count - 1] = last->value; /* run:log can set a point again. */
    return true;
}

static wf_gauge_record *gauge_named(wf_records *records, const char *name, wf_error *err)
{
    for (int64_t i = 0; i < records->gauges.count; i++)
        if (wf_same(records->gauges.items[i].name, name))
            return &records->gauges.items[i];
    const wf_gauge_record gauge = {wf_intern(name, err)};
    if (!gauge.name || !wf_list_add(&records->gauges, gauge, err))
        return NULL;
    return &records->gauges.items[records->gauges.count - 1];
}

static bool keep_reading(wf_records *records, wf_reading reading, wf_error *err)
{
    wf_gauge_record *gauge = gauge_named(records, reading.name, err);
    if (!gauge)
        return false;
    const int64_t count = gauge->readings.count;
    if (reading.count == 0 || (count > 0 && gauge->readings.items[count - 1].step >= reading.step))
        return true;
    reading.name = gauge->name;
    reading.values = wf_arena_copy(&records->readings, reading.values, reading.count,
                                   sizeof *reading.values, err);
    return reading.values && wf_list_add(&gauge->readings, reading, err);
}

/* The last step is read again, since a commit may have come between its readings. */
static bool update_gauges(wf_records *records, wf_error *err)
{
    wf_reading_list list = {0};
    int64_t last = records->gauge_step;
    bool ok =
        wf_store_read_gauges(records->store, records->id, "", wf_max_i64(last - 1, 0), &list, err);
    for (int64_t i = 0; ok && i < list.count; i++) {
        ok = keep_reading(records, list.items[i], err);
        last = wf_max_i64(last, list.items[i].step);
    }
    if (ok)
        records->gauge_step = last;
    wf_reading_list_clear(&list);
    return ok;
}

/* Takes over a list that was read again, unless that failed. */
static bool renew(json_t **list, json_t *fresh)
{
    if (!fresh)
        return false;
    json_decref(*list);
    *list = fresh;
    return true;
}

/* A resume drops what came after its checkpoint, so then all is read again. */
static bool notice_resume(wf_records *records, wf_error *err)
{
    json_t *stretches = wf_store_list_stretches(records->store, records->id, err);
    if (!stretches)
        return false;
    if ((int64_t)json_array_size(stretches) != records->stretches)
        wf_records_clear(records);
    records->stretches = (int64_t)json_array_size(stretches);
    json_decref(stretches);
    return true;
}

/* A checkpoint that has no draws yet, or that has just been replaced, leaves them as they were. */
static void read_draws(wf_records *records, int64_t step)
{
    wf_recipe recipe = {0};
    wf_bundle checkpoint = {0};
    wf_draws draws = {0};
    wf_error ignored;
    if (wf_store_read_recipe(records->store, records->id, &recipe, &ignored) &&
        wf_store_read_checkpoint(records->store, records->id, step, &checkpoint, &ignored) &&
        wf_infer_draws(&recipe, &checkpoint, &draws, &ignored)) {
        const wf_draws older = records->draws;
        records->draws = draws;
        records->draws_step = step;
        draws = older;
    }
    wf_draws_clear(&draws);
    wf_bundle_clear(&checkpoint);
    wf_recipe_clear(&recipe);
}

static bool update_draws(wf_records *records, const wf_run_info *run, wf_error *err)
{
    if (!wf_same(run->kind, wf_infer_kind.name))
        return true;
    json_t *list = wf_store_list_checkpoints(records->store, records->id, err);
    if (!list)
        return false;
    const json_t *latest = json_array_get(list, json_array_size(list) - 1);
    const int64_t step = json_integer_value(json_object_get(latest, "step"));
    if (step > records->checkpoint_seen &&
        json_integer_value(json_object_get(latest, "bytes")) <= MOST_DRAW_BYTES)
        read_draws(records, step);
    records->checkpoint_seen = step;
    json_decref(list);
    return true;
}

static bool read_news(wf_records *records, const wf_run_info *run, wf_error *err)
{
    if (!notice_resume(records, err))
        return false;
    for (int64_t i = 0; i < run->figure_count; i++)
        if (!update_metric(records, &run->figures[i], err))
            return false;
    return update_gauges(records, err) && update_draws(records, run, err) &&
           renew(&records->media, wf_store_list_media(records->store, records->id, err)) &&
           renew(&records->changes, wf_store_list_changes(records->store, records->id, err));
}

static bool same_point(const wf_last_point *a, const wf_last_point *b)
{
    return a->step == b->step && (a->value == b->value || (isnan(a->value) && isnan(b->value)));
}

static bool same_state(const wf_run_info *a, const wf_run_info *b)
{
    bool same = a->status == b->status && a->step == b->step && a->steps == b->steps &&
                a->seconds == b->seconds && a->figure_count == b->figure_count;
    for (int64_t i = 0; same && i < a->figure_count; i++)
        same = same_point(&a->figures[i], &b->figures[i]);
    return same;
}

bool wf_records_update(wf_records *records, bool *changed, wf_error *err)
{
    wf_run_list runs = {0};
    *changed = false;
    if (!wf_store_list_runs(records->store, records->id, &runs, err))
        return false;
    const bool same = records->runs.count > 0 && same_state(runs.items, records->runs.items);
    if (same || !read_news(records, runs.items, err)) {
        wf_run_list_clear(&runs);
        return same;
    }
    wf_run_list_clear(&records->runs);
    records->runs = runs;
    *changed = true;
    return true;
}

/* Samples */

/* The entry's step if it is of the wanted kind, and otherwise -1. */
static int64_t step_of(const json_t *entry, bool text)
{
    const char *kind = json_string_value(json_object_get(entry, "kind"));
    const bool wanted = kind && wf_same(kind, "text") == text;
    return wanted ? json_integer_value(json_object_get(entry, "step")) : -1;
}

bool wf_records_have_samples(const wf_records *records, bool text)
{
    for (size_t i = 0; i < json_array_size(records->media); i++)
        if (step_of(json_array_get(records->media, i), text) >= 0)
            return true;
    return false;
}

static bool load_kind(const wf_records *records, bool text, int64_t limit, wf_media_list *list,
                      wf_error *err)
{
    const size_t entries = json_array_size(records->media);
    int64_t latest = -1;
    for (size_t i = 0; i < entries; i++) {
        const int64_t step = step_of(json_array_get(records->media, i), text);
        latest = step <= limit ? wf_max_i64(latest, step) : latest;
    }
    int64_t count = 0;
    for (size_t i = 0; latest >= 0 && i < entries; i++)
        count += step_of(json_array_get(records->media, i), text) == latest;
    if (count == list->count && (count == 0 || list->items[0].step == latest))
        return true;
    wf_media_list_clear(list);
    for (size_t i = 0; latest >= 0 && i < entries; i++) {
        const json_t *entry = json_array_get(records->media, i);
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (step_of(entry, text) == latest &&
            !wf_media_list_read(list, records->store, records->id, name ? name : "", latest, err))
            return false;
    }
    return true;
}

bool wf_records_load_samples(wf_records *records, int64_t step, wf_error *err)
{
    return load_kind(records, true, step, &records->texts, err) &&
           load_kind(records, false, step, &records->pictures, err);
}

int64_t wf_metric_count_to(const wf_metric_record *metric, int64_t step)
{
    int64_t count = metric->curve.count;
    while (count > 0 && metric->curve.steps[count - 1] > step)
        count--;
    return count;
}

int64_t wf_gauge_count_to(const wf_gauge_record *gauge, int64_t step)
{
    int64_t count = gauge->readings.count;
    while (count > 0 && gauge->readings.items[count - 1].step > step)
        count--;
    return count;
}
