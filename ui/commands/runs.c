#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

#include "src/agents/evaluate.h"
#include "ui/commands/output.h"
#include "ui/commands/report.h"
#include "ui/commands/rows.h"

enum { MODEL_COLUMNS = 28, SPARK_CELLS = 40, BESIDE_SPARK = 34 };

const char *const wf_main_figures[] = {"loss",     "eval/loss", "eval/psnr",   "eval/bits_per_dim",
                                       "log_prob", "elbo",      "mean_reward", NULL};

enum { MAIN_FIGURES = WF_COUNT(wf_main_figures) - 1 };

wf_phrase wf_format_figure(double value)
{
    return isnan(value) ? wf_format("nan") : wf_format("%.5g", value);
}

wf_phrase wf_format_moment(const char *stored)
{
    struct tm parts = {0};
    if (!strptime(stored, "%Y-%m-%dT%H:%M:%SZ", &parts))
        return wf_format("%s", stored);
    const time_t moment = timegm(&parts);
    wf_phrase local = {0};
    if (localtime_r(&moment, &parts))
        strftime(local.text, sizeof local.text, "%Y-%m-%d %H:%M", &parts);
    return local;
}

/* The no-ops may have been turned off since it was last logged. */
static void add_score_without_noops(wf_text *out, const wf_run_info *run)
{
    const wf_last_point *with = wf_run_figure(run, WF_MEAN_REWARD);
    const wf_last_point *without = wf_run_figure(run, WF_REWARD_WITHOUT_NOOPS);
    if (with && without && with->step == without->step)
        wf_text_add(out, " after no-op starts and %s without",
                    wf_format_figure(without->value).text);
}

void wf_report_headline(wf_text *out, const wf_run_info *run)
{
    wf_text_add(out, "run %" PRId64 " (", run->id);
    wf_text_add_inline(out, run->name);
    wf_text_add(out, "%s", run->name[0] ? ", " : "");
    wf_text_add_inline(out, run->model[0] ? run->model : run->kind);
    wf_text_add(out, ") %s at step %" PRId64, wf_run_status_name(run->status), run->step);
    if (run->step != run->steps)
        wf_text_add(out, " of %" PRId64, run->steps);
    const char *separator = ": ";
    for (int i = 0; i < MAIN_FIGURES; i++) {
        const wf_last_point *figure = wf_run_figure(run, wf_main_figures[i]);
        if (figure) {
            wf_text_add(out, "%s%s %s", separator, figure->name,
                        wf_format_figure(figure->value).text);
            separator = ", ";
        }
    }
    add_score_without_noops(out, run);
    /* Those figures mean little by themselves. */
    static const char *const baselines[][2] = {{"eval/psnr_repeat", "repeating the last frame"},
                                               {"eval/bits_per_dim_histogram", "a histogram"}};
    for (int i = 0; i < WF_COUNT(baselines); i++) {
        const wf_last_point *baseline = wf_run_figure(run, baselines[i][0]);
        if (baseline)
            wf_text_add(out, " against %s for %s", wf_format_figure(baseline->value).text,
                        baselines[i][1]);
    }
}

void wf_report_sparklines(wf_text *out, wf_session *session, const wf_run_info *run)
{
    const wf_terminal terminal = wf_terminal_of(STDOUT_FILENO);
    const int cells = (int)wf_max_i64(wf_min_i64(terminal.columns - BESIDE_SPARK, SPARK_CELLS), 4);
    for (int i = 0; i < MAIN_FIGURES; i++) {
        wf_curve curve = {0};
        wf_error ignored; /* The headline stands without it. */
        if (wf_run_figure(run, wf_main_figures[i]) &&
            wf_store_read_curve(session->store, run->id, wf_main_figures[i], &curve, &ignored) &&
            curve.count > 1) {
            wf_text_add(out, "\n  %-9s %8s ", wf_main_figures[i],
                        wf_format_figure(curve.values[0]).text);
            wf_text_add_sparkline(out, &terminal, curve.values, curve.count, cells);
            wf_text_add(out, " %s", wf_format_figure(curve.values[curve.count - 1]).text);
        }
        wf_curve_clear(&curve);
    }
}

static void add_model(wf_grid *grid, const char *model)
{
    int length = (int)strnlen(model, MODEL_COLUMNS + 1);
    const bool cut = length > MODEL_COLUMNS;
    if (cut)
        for (length = MODEL_COLUMNS - 3; length > 0 && (model[length] & 0xc0) == 0x80;)
            length--; /* to the start of a character */
    while (cut && length > 0 && strchr("., ", model[length - 1]))
        length--;
    wf_grid_cell(grid, "%.*s%s", length, model, cut ? "..." : "");
}

/* A column appears only if some run has something for it. */
typedef struct {
    bool names;
    bool tags;
    bool figures[MAIN_FIGURES];
} optional_columns;

static const wf_run_info *run_at(const wf_selection *selection, int64_t row)
{
    return &selection->runs.items[selection->rows.items[row]];
}

static optional_columns choose_columns(const wf_selection *selection)
{
    optional_columns shown = {0};
    for (int64_t i = 0; i < selection->rows.count; i++) {
        const wf_run_info *run = run_at(selection, i);
        shown.names |= run->name[0] != '\0';
        shown.tags |= run->tags[0] != '\0';
        for (int f = 0; f < MAIN_FIGURES; f++)
            shown.figures[f] |= wf_run_figure(run, wf_main_figures[f]) != NULL;
    }
    return shown;
}

static void add_usual_titles(wf_grid *grid, const optional_columns *shown)
{
    wf_grid_column(grid, "id", WF_RIGHT);
    if (shown->names)
        wf_grid_column(grid, "name", WF_LEFT);
    wf_grid_column(grid, "model", WF_LEFT);
    wf_grid_column(grid, "status", WF_LEFT);
    wf_grid_column(grid, "step", WF_RIGHT);
    for (int f = 0; f < MAIN_FIGURES; f++)
        if (shown->figures[f])
            wf_grid_column(grid, wf_main_figures[f], WF_RIGHT);
    wf_grid_column(grid, "time", WF_RIGHT);
    wf_grid_column(grid, "started", WF_LEFT);
    if (shown->tags)
        wf_grid_column(grid, "tags", WF_LEFT);
}

static void add_usual_cells(wf_grid *grid, const wf_run_info *run, const optional_columns *shown)
{
    wf_grid_cell(grid, "%" PRId64, run->id);
    if (shown->names)
        wf_grid_cell(grid, "%s", run->name);
    add_model(grid, run->model[0] ? run->model : run->kind);
    wf_grid_cell(grid, "%s", wf_run_status_name(run->status));
    if (run->step == run->steps)
        wf_grid_cell(grid, "%" PRId64, run->step);
    else
        wf_grid_cell(grid, "%" PRId64 "/%" PRId64, run->step, run->steps);
    for (int f = 0; f < MAIN_FIGURES; f++) {
        const wf_last_point *figure = wf_run_figure(run, wf_main_figures[f]);
        if (shown->figures[f])
            wf_grid_cell(grid, "%s", figure ? wf_format_figure(figure->value).text : "");
    }
    wf_grid_cell(grid, "%s", wf_format_seconds(run->seconds).text);
    wf_grid_cell(grid, "%s", wf_format_moment(run->created).text);
    if (shown->tags)
        wf_grid_cell(grid, "%s", run->tags);
}

static bool repeats_usual(const wf_selection *selection, const wf_run_column *column)
{
    static const char *const usual[] = {"id",   "name",    "model",   "status",
                                        "step", "seconds", "created", "tags"};
    bool found = false;
    for (int i = 0; i < WF_COUNT(usual); i++)
        found |= wf_same(column->name, usual[i]);
    for (int f = 0; f < MAIN_FIGURES; f++)
        found |= wf_same(column->name, wf_main_figures[f]);
    return found && selection->extra;
}

static wf_alignment alignment_of(const wf_selection *selection, const wf_run_column *column)
{
    for (int64_t i = 0; i < selection->rows.count; i++)
        if (column->cells[selection->rows.items[i]].type == WF_CELL_TEXT)
            return WF_LEFT;
    return WF_RIGHT;
}

static void add_cell(wf_grid *grid, const wf_cell *cell)
{
    if (cell->type == WF_CELL_INTEGER)
        wf_grid_cell(grid, "%" PRId64, cell->integer);
    else if (cell->type == WF_CELL_REAL)
        wf_grid_cell(grid, "%s", wf_format_figure(cell->real).text);
    else
        wf_grid_cell(grid, "%s", cell->type == WF_CELL_TEXT ? cell->bytes : "");
}

void wf_report_runs(wf_text *out, const wf_selection *selection)
{
    if (selection->rows.count == 0) {
        wf_text_add(out, "%s\n", selection->runs.count > 0 ? "no run matches" : "no runs yet");
        return;
    }
    const optional_columns shown = choose_columns(selection);
    const wf_run_column *columns = selection->columns.items;
    wf_grid grid = {0};
    if (selection->extra)
        add_usual_titles(&grid, &shown);
    for (int64_t c = 0; c < selection->columns.count; c++)
        if (!repeats_usual(selection, &columns[c]))
            wf_grid_column(&grid, columns[c].name, alignment_of(selection, &columns[c]));
    for (int64_t i = 0; i < selection->rows.count; i++) {
        if (selection->extra)
            add_usual_cells(&grid, run_at(selection, i), &shown);
        for (int64_t c = 0; c < selection->columns.count; c++)
            if (!repeats_usual(selection, &columns[c]))
                add_cell(&grid, &columns[c].cells[selection->rows.items[i]]);
    }
    wf_grid_finish(&grid, "", out);
}

/* A new reference, or NULL without memory. */
static json_t *tags_json(const char *tags)
{
    json_t *list = json_array();
    for (size_t length = 0; *tags; tags += length + (tags[length] == ' ')) {
        length = strcspn(tags, " ");
        if (json_array_append_new(list, wf_json_text(tags, (int64_t)length)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

json_t *wf_run_json(const wf_run_info *run)
{
    json_t *metrics = json_object();
    bool ok = true;
    for (int64_t i = 0; ok && i < run->figure_count; i++)
        ok = wf_json_put(metrics, run->figures[i].name, wf_json_number(run->figures[i].value));
    if (!ok) {
        json_decref(metrics);
        return NULL;
    }
    /* clang-format off */
    return json_pack("{sI so so so ss so sI sI so so so so so so so so so so}",
                     "id", (json_int_t)run->id,
                     "name", wf_json_optional(run->name),
                     "kind", wf_json_optional(run->kind),
                     "model", wf_json_optional(run->model),
                     "status", wf_run_status_name(run->status),
                     "message", wf_json_optional(run->message),
                     "step", (json_int_t)run->step,
                     "steps", (json_int_t)run->steps,
                     "mesh", wf_json_optional(run->mesh),
                     "layout", wf_json_optional(run->layout),
                     "teamwork", wf_json_optional(run->teamwork),
                     "created", wf_json_optional(run->created),
                     "seconds", wf_json_number(run->seconds),
                     "parent", run->parent ? json_integer(run->parent) : json_null(),
                     "parent_step", run->parent ? json_integer(run->parent_step) : json_null(),
                     "tags", tags_json(run->tags),
                     "notes", wf_json_optional(run->notes),
                     "metrics", metrics);
    /* clang-format on */
}

static json_t *row_json(const wf_selection *selection, int64_t row)
{
    if (selection->extra)
        return wf_run_json(run_at(selection, row));
    json_t *object = json_object();
    for (int64_t c = 0; c < selection->columns.count; c++) {
        const wf_run_column *column = &selection->columns.items[c];
        const wf_cell *cell = &column->cells[selection->rows.items[row]];
        json_t *value = wf_same(column->name, "tags") ? tags_json(cell->bytes) : wf_cell_json(cell);
        if (!wf_json_put(object, column->name, value)) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

static json_t *runs_json(const wf_selection *selection)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < selection->rows.count; i++) {
        if (json_array_append_new(list, row_json(selection, i)) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool list_runs(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_run_query query = {
        .where = wf_argument_text(arguments, "--where"),
        .sort = wf_argument_text(arguments, "--sort"),
        .columns = wf_argument_text(arguments, "--columns"),
        .limit = wf_argument_integer(arguments, "--limit", 0),
        .brief = !wf_argument_given(arguments, "--json"),
    };
    wf_selection selection = {0};
    bool ok = wf_select_runs(session->store, &query, &selection, err);
    if (ok && wf_argument_given(arguments, "--json")) {
        ok = wf_print_json(runs_json(&selection), err);
    } else if (ok) {
        wf_text out = {0};
        wf_report_runs(&out, &selection);
        ok = wf_print(&out, err);
    }
    wf_selection_clear(&selection);
    return ok;
}

const wf_command wf_command_runs = {
    .name = "runs",
    .help = "list the stored runs: filtered, sorted, with any columns",
    .details = "A column is a field (id, name, model, status, step, tags, parent, created and so\n"
               "on), a setting, a metric, or last:, min: or max: before a metric. A test is a\n"
               "column, one of = != < <= > >= ~ (contains), and a value.",
    .example = "runs --where 'tag=best,loss<2' --sort eval/loss --columns name,dropout,eval/loss",
    .parameters = {{"--where", WF_ARG_TEXT, "TEST,...", "only runs that pass every test"},
                   {"--sort", WF_ARG_TEXT, "COLUMN,...", "ascending, or descending after a '-'"},
                   {"--columns", WF_ARG_TEXT, "COLUMN,...", "what to show beside the id"},
                   {"--limit", WF_ARG_POSITIVE, "N", "only the first N"},
                   WF_PARAMETER_JSON},
    .run = list_runs,
};
