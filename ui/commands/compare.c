/* Runs side by side. */
#include <inttypes.h>
#include <stdlib.h>

#include "storage/catalog.h"
#include "ui/commands/curves.h"
#include "ui/commands/kinds.h"
#include "ui/commands/organize.h"
#include "ui/commands/output.h"
#include "ui/commands/pictures.h"
#include "ui/commands/report.h"
#include "ui/commands/rows.h"
#include "ui/viewer/viewer.h"

enum { MOST_CHARTS = 6, WIDEST_LIST = 32 };

static bool add_run(wf_store *store, const char *reference, wf_run_ids *ids, wf_error *err)
{
    int64_t id = 0;
    if (!wf_store_find_run(store, reference, &id, err))
        return false;
    for (int64_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return true;
    return wf_list_add(ids, id, err);
}

bool wf_argument_runs(wf_session *session, const wf_arguments *arguments, wf_run_ids *ids,
                      wf_error *err)
{
    bool ok = add_run(session->store, wf_argument_text(arguments, "RUN"), ids, err);
    for (int i = 0; ok && i < arguments->rest_count; i++)
        ok = add_run(session->store, arguments->rest[i], ids, err);
    return ok;
}

/* Sets the table's entry at `key` and `place`, taking over the value. A new row has `count` nulls.
 */
static bool put(json_t *table, const char *key, int place, int count, json_t *value)
{
    json_t *row = json_object_get(table, key);
    if (!row) {
        row = json_array();
        for (int i = 0; i < count; i++)
            json_array_append_new(row, json_null());
        if (json_object_set_new(table, key, row) != 0)
            row = NULL;
    }
    return json_array_set_new(row, (size_t)place, value) == 0;
}

static bool put_all(json_t *table, json_t *values, int place, int count)
{
    bool ok = true;
    for (void *at = json_object_iter(values); ok && at; at = json_object_iter_next(values, at)) {
        json_t *value = json_object_iter_value(at);
        if (json_is_object(value)) /* a record, as of an origin, whose digest tells it apart */
            value = json_object_get(value, "digest");
        if (!value)
            continue;
        const wf_cell cell = wf_cell_of_json(value); /* A path may not be UTF-8. */
        ok = put(table, json_object_iter_key(at), place, count,
                 json_is_string(value) ? wf_cell_json(&cell) : json_incref(value));
    }
    return ok;
}

static bool put_run(json_t *comparison, json_t *run, json_t *settings, int place, int count)
{
    static const char *const fields[] = {"kind", "model", "steps", "mesh", "layout", "teamwork"};
    json_t *table = json_object_get(comparison, "settings");
    bool ok = json_array_append(json_object_get(comparison, "runs"), run) == 0;
    for (int i = 0; ok && i < WF_COUNT(fields); i++)
        ok = put(table, fields[i], place, count, json_incref(json_object_get(run, fields[i])));
    return ok && put_all(table, settings, place, count) &&
           put_all(json_object_get(comparison, "metrics"), json_object_get(run, "metrics"), place,
                   count);
}

static bool add_to_comparison(wf_store *store, json_t *comparison, int64_t id, int place, int count,
                              wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(store, id, &runs, err))
        return false;
    json_t *run = wf_run_json(runs.items);
    json_t *settings = wf_store_list_settings(store, id, err);
    const bool ok =
        settings && (put_run(comparison, run, json_object_iter_value(json_object_iter(settings)),
                             place, count) ||
                     wf_fail(err, "out of memory"));
    json_decref(settings);
    json_decref(run);
    wf_run_list_clear(&runs);
    return ok;
}

/* It is no difference that a run of another model lacks the setting. */
static bool differs(const json_t *row, const json_t *runs)
{
    size_t first = 0;
    while (json_is_null(json_array_get(row, first)))
        first++;
    const char *model = wf_json_string(json_array_get(runs, first), "model");
    for (size_t i = 0; first < json_array_size(row) && i < json_array_size(row); i++) {
        const json_t *value = json_array_get(row, i);
        if (json_is_null(value) ? wf_same(wf_json_string(json_array_get(runs, i), "model"), model)
                                : !json_equal(value, json_array_get(row, first)))
            return true;
    }
    return false;
}

static void drop_shared_settings(json_t *table, const json_t *runs)
{
    for (void *at = json_object_iter(table), *next = NULL; at; at = next) {
        next = json_object_iter_next(table, at);
        if (!differs(json_object_iter_value(at), runs))
            json_object_del(table, json_object_iter_key(at));
    }
}

json_t *wf_compare_runs(wf_store *store, const int64_t *ids, int count, wf_error *err)
{
    if (count < 2) {
        wf_error_set(err, WF_BAD_USAGE, "a comparison needs two different runs or more");
        return NULL;
    }
    json_t *comparison = json_pack("{s[] s{} s{}}", "runs", "settings", "metrics");
    for (int i = 0; i < count; i++) {
        if (!add_to_comparison(store, comparison, ids[i], i, count, err)) {
            json_decref(comparison);
            return NULL;
        }
    }
    drop_shared_settings(json_object_get(comparison, "settings"),
                         json_object_get(comparison, "runs"));
    return comparison;
}

static void add_list(wf_grid *grid, const json_t *list)
{
    char *text = json_dumps(list, JSON_COMPACT | JSON_REAL_PRECISION(6));
    if (text && strlen(text) <= WIDEST_LIST)
        wf_grid_cell(grid, "%s", text);
    else
        wf_grid_cell(grid, "a list of %zu", json_array_size(list));
    free(text);
}

static void add_value(wf_grid *grid, const json_t *value, wf_phrase (*format)(double))
{
    const wf_cell cell = wf_cell_of_json(value);
    if (cell.type == WF_CELL_TEXT)
        wf_grid_cell(grid, "%s", cell.bytes);
    else if (cell.type == WF_CELL_INTEGER)
        wf_grid_cell(grid, "%" PRId64, cell.integer);
    else if (cell.type == WF_CELL_REAL)
        wf_grid_cell(grid, "%s", format(cell.real).text);
    else if (json_is_array(value))
        add_list(grid, value);
    else
        wf_grid_cell(grid, "-");
}

static void add_section(wf_grid *grid, const char *title, json_t *table, size_t count,
                        wf_phrase (*format)(double))
{
    wf_grid_cell(grid, "%s%s", title, json_object_size(table) > 0 ? "" : " none");
    for (size_t i = 0; i < count; i++)
        wf_grid_cell(grid, "%s", "");
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at)) {
        wf_grid_cell(grid, "  %s", json_object_iter_key(at));
        for (size_t i = 0; i < count; i++)
            add_value(grid, json_array_get(json_object_iter_value(at), i), format);
    }
}

void wf_report_comparison(wf_text *out, const json_t *comparison)
{
    static const char *const fields[] = {"name", "status", "step"};
    const json_t *runs = json_object_get(comparison, "runs");
    const size_t count = json_array_size(runs);
    wf_grid grid = {0};
    wf_grid_column(&grid, "", WF_LEFT);
    for (size_t i = 0; i < count; i++) {
        const int64_t id = wf_json_integer(json_array_get(runs, i), "id");
        wf_grid_column(&grid, wf_format("run %" PRId64, id).text, WF_LEFT);
    }
    for (int f = 0; f < WF_COUNT(fields); f++) {
        wf_grid_cell(&grid, "%s", fields[f]);
        for (size_t i = 0; i < count; i++)
            add_value(&grid, json_object_get(json_array_get(runs, i), fields[f]), wf_format_real);
    }
    add_section(&grid, "Settings that differ:", json_object_get(comparison, "settings"), count,
                wf_format_real);
    add_section(&grid, "Final figures:", json_object_get(comparison, "metrics"), count,
                wf_format_figure);
    wf_grid_finish(&grid, "", out);
}

/* NULL unless all the runs are of one kind. */
static const wf_kind_traits *shared_traits(const json_t *runs)
{
    const wf_kind_traits *traits = wf_traits_of(wf_json_string(json_array_get(runs, 0), "kind"));
    for (size_t i = 1; i < json_array_size(runs); i++)
        if (wf_traits_of(wf_json_string(json_array_get(runs, i), "kind")) != traits)
            return NULL;
    return traits;
}

bool wf_rank_comparison(wf_session *session, const int64_t *ids, int count, json_t *comparison,
                        wf_text *out, wf_error *err)
{
    const wf_kind_traits *traits = shared_traits(json_object_get(comparison, "runs"));
    if (!traits || !traits->rank)
        return true;
    wf_error refusal = {0};
    wf_text_add(out, "\n");
    json_t *ranking = traits->rank(session, ids, count, out, &refusal);
    if (refusal.status == WF_INTERRUPTED)
        return wf_fail_as(err, WF_INTERRUPTED, "%s", refusal.message);
    if (ranking)
        return json_object_set_new(comparison, "ranking", ranking) == 0 ||
               wf_fail(err, "out of memory");
    wf_text_add(out, "They are not ranked: ");
    wf_text_add_inline(out, refusal.message);
    wf_text_add(out, "\n");
    return true;
}

/* The main figures that some run has, or else the first few metrics. Returns how many. */
static int choose_metrics(json_t *metrics, const char *names[MOST_CHARTS])
{
    int count = 0;
    for (int i = 0; wf_main_figures[i] && count < MOST_CHARTS; i++)
        if (json_object_get(metrics, wf_main_figures[i]))
            names[count++] = wf_main_figures[i];
    for (void *at = count ? NULL : json_object_iter(metrics); at && count < MOST_CHARTS;
         at = json_object_iter_next(metrics, at))
        names[count++] = json_object_iter_key(at);
    return count;
}

/* The kind's own picture. Where there is none, as of fits without draws, the plot stays empty. */
static bool contrast(wf_session *session, const json_t *runs, const int64_t *ids, wf_plot *plot,
                     bool *drawn, wf_error *err)
{
    const wf_kind_traits *traits = shared_traits(runs);
    wf_error refusal = {0};
    *drawn = traits && traits->contrast &&
             traits->contrast(session, ids, (int)json_array_size(runs), plot, &refusal);
    if (!*drawn)
        wf_plot_clear(plot);
    return refusal.status != WF_INTERRUPTED ||
           wf_fail_as(err, WF_INTERRUPTED, "%s", refusal.message);
}

/* Curves do not move, so a film is of the runs' pictures. */
static bool wants_film(wf_destination where)
{
    return where.to && wf_figure_can_export(where.to) && !wf_figure_path_is_still(where.to);
}

static bool present_pictures(wf_session *session, const json_t *runs, const char *metric,
                             const wf_picture_choice *choice, wf_destination where, wf_error *err)
{
    if (metric)
        return wf_fail_as(
            err, WF_BAD_USAGE,
            "the curves of '%.100s' are a still, and go with no clips; ask for one or the other",
            metric);
    int64_t ids[WF_MAX_MAKERS] = {0};
    for (size_t i = 0; i < json_array_size(runs) && i < WF_MAX_MAKERS; i++)
        ids[i] = wf_json_integer(json_array_get(runs, i), "id");
    return wf_pictures_present(session, ids, (int)json_array_size(runs), choice, where, err);
}

bool wf_present_comparison(wf_session *session, const json_t *comparison, const char *metric,
                           wf_destination where, wf_error *err)
{
    const json_t *runs = json_object_get(comparison, "runs");
    if (wants_film(where))
        return present_pictures(session, runs, metric, &(wf_picture_choice){0}, where, err);
    const char *names[MOST_CHARTS] = {metric};
    wf_curves curves = {
        .run_count = (int)json_array_size(runs),
        .metrics = names,
        .metric_count = metric ? 1 : choose_metrics(json_object_get(comparison, "metrics"), names),
    };
    if (curves.metric_count == 0)
        return !where.to || wf_fail(err, "these runs have logged no metrics to plot");
    int64_t *ids = wf_alloc_array(curves.run_count, sizeof *ids, err);
    for (int i = 0; ids && i < curves.run_count; i++)
        ids[i] = wf_json_integer(json_array_get(runs, (size_t)i), "id");
    curves.runs = ids;
    wf_plot plot = {0};
    bool drawn = false;
    const bool ok = ids && (metric || contrast(session, runs, ids, &plot, &drawn, err)) &&
                    (drawn || wf_plot_add_curves(&plot, session->store, &curves, err)) &&
                    wf_present(&plot, where, "add --to FILE.png (in Lua, {to = FILE})", err);
    wf_plot_clear(&plot);
    free(ids);
    return ok;
}

static bool print_comparison(wf_session *session, const wf_arguments *arguments,
                             const wf_run_ids *ids, json_t *comparison, wf_error *err)
{
    const bool as_json = wf_argument_given(arguments, "--json");
    const wf_destination where = {wf_argument_text(arguments, "--to"),
                                  wf_argument_given(arguments, "--terminal")};
    const bool playing = wf_argument_given(arguments, "--play") || wants_film(where);
    const wf_picture_choice choice = wf_argument_picture_choice(arguments);
    if (playing ? !wf_picture_choice_check(&choice, err)
                : !wf_picture_choice_refuse(&choice, "add --play", err))
        return false;
    wf_text out = {0};
    wf_report_comparison(&out, comparison);
    const bool ranked =
        wf_rank_comparison(session, ids->items, (int)ids->count, comparison, &out, err);
    if (as_json || !ranked)
        wf_text_clear(&out);
    if (!ranked)
        return false;
    if (as_json)
        wf_text_add_json(&out, json_incref(comparison), JSON_INDENT(2));
    wf_text_add(&out, "\n");
    if (!wf_print(&out, err))
        return false;
    if (as_json && !where.to && !playing)
        return true;
    const char *metric = wf_argument_text(arguments, "--metric");
    const json_t *runs = json_object_get(comparison, "runs");
    if (playing ? !present_pictures(session, runs, metric, &choice, where, err)
                : !wf_present_comparison(session, comparison, metric, where, err))
        return false;
    if (where.to)
        wf_print_note("wrote %s", where.to);
    if (!session->at_prompt)
        wf_viewer_wait();
    return true;
}

static bool compare(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_run_ids ids = {0};
    json_t *comparison = wf_argument_runs(session, arguments, &ids, err)
                             ? wf_compare_runs(session->store, ids.items, (int)ids.count, err)
                             : NULL;
    const bool ok = comparison && print_comparison(session, arguments, &ids, comparison, err);
    json_decref(comparison);
    free(ids.items);
    return ok;
}

const wf_command wf_command_compare = {
    .name = "compare",
    .help = "show how runs differ: settings, final figures and curves",
    .details =
        "With --play, or --to a film such as both.mp4, their clips or images stand side by side\n"
        "instead of their curves. The flags from --step on choose among those.",
    .example = "compare 3 4 baseline --to losses.png",
    .parameters = {WF_PARAMETER_RUN,
                   WF_PARAMETER_MORE_RUNS,
                   {"--metric", WF_ARG_TEXT, "NAME",
                    "the curve to overlay, in place of the losses or a forest"},
                   {"--to", WF_ARG_PATH, "FILE", "write the picture to a .png or .svg, or a film"},
                   {"--terminal", WF_ARG_SWITCH, NULL, "draw in the terminal even with a display"},
                   {"--play", WF_ARG_SWITCH, NULL, "play their clips or images side by side"},
                   WF_PARAMETERS_OF_PICTURES,
                   WF_PARAMETER_JSON},
    .run = compare,
};
