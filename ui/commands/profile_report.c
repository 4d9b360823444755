/* A profile as text. */
#include <inttypes.h>

#include "ui/commands/output.h"
#include "ui/commands/profile.h"
#include "ui/commands/report.h"

/* Below this mean time of a step of the program, reading the clock is much of what is measured. */
#define SHORT_SECONDS 2e-6

typedef struct {
    wf_text *out;
    const json_t *profile;
    double seconds; /* of a turn */
    size_t rows;    /* the most in a table */
} report;

static double number(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static wf_phrase three_digits(double x)
{
    return wf_format("%.*f", x >= 100 ? 0 : x >= 10 ? 1 : 2, x);
}

static double percent(const report *r, double seconds)
{
    return 100 * seconds / r->seconds;
}

static void add_headline(const report *r)
{
    const json_t *parts = json_object_get(r->profile, "parts");
    const char *layout = wf_json_string(r->profile, "layout");
    wf_text_add(r->out, "A %s of ", wf_json_string(r->profile, "unit"));
    wf_text_add_inline(r->out, wf_json_string(r->profile, "model"));
    wf_text_add(r->out, " takes %s: the mean of %s, with the %s kernels, on the mesh ",
                wf_format_duration(r->seconds).text,
                wf_format_count(wf_json_integer(r->profile, "turns")).text,
                wf_json_string(r->profile, "kernels"));
    wf_text_add_inline(r->out, wf_json_string(r->profile, "mesh"));
    wf_text_add(r->out, "%s", *layout ? " with the layout " : "");
    wf_text_add_inline(r->out, layout);
    wf_text_add(r->out,
                "\nOps take %.1f%%, collectives %.1f%%, waiting %.1f%%, and the rest %.1f%%\n",
                percent(r, number(parts, "ops")), percent(r, number(parts, "collectives")),
                percent(r, number(parts, "waiting")), percent(r, number(parts, "outside")));
    const double steps = (double)json_array_size(json_object_get(r->profile, "steps"));
    if (r->seconds < SHORT_SECONDS * steps)
        wf_text_add(r->out,
                    "Its ops are so short that timing each slows them; untimed it takes %s\n",
                    wf_format_duration(number(r->profile, "plain_seconds")).text);
}

/* The columns of numbers follow the first. */
static wf_grid start_table(const char *first, const char *const *titles, int count)
{
    wf_grid grid = {0};
    wf_grid_column(&grid, first, WF_LEFT);
    for (int i = 0; i < count; i++)
        wf_grid_column(&grid, titles[i], WF_RIGHT);
    return grid;
}

static size_t rows_shown(const report *r, const json_t *rows)
{
    return json_array_size(rows) < r->rows ? json_array_size(rows) : r->rows;
}

static void finish_table(const report *r, wf_grid *grid, const char *title, const json_t *rows)
{
    wf_text_add(r->out, "\n%s", title);
    if (rows_shown(r, rows) < json_array_size(rows))
        wf_text_add(r->out, " (%zu of %zu)", rows_shown(r, rows), json_array_size(rows));
    wf_text_add(r->out, "\n");
    wf_grid_finish(grid, "  ", r->out);
}

static const char *const work_titles[] = {"calls", "time", "share", "GFLOP/s", "GB/s"};

/* The op, and the cells under `work_titles`. */
static void add_work(const report *r, wf_grid *grid, const json_t *row)
{
    const double seconds = number(row, "seconds");
    wf_grid_cell(grid, "%s", wf_json_string(row, "op"));
    wf_grid_cell(grid, "%.4g", number(row, "calls"));
    wf_grid_cell(grid, "%s", wf_format_duration(seconds).text);
    wf_grid_cell(grid, "%.1f%%", percent(r, seconds));
    const double amounts[] = {number(row, "flops"), number(row, "bytes")};
    for (int i = 0; i < WF_COUNT(amounts); i++)
        wf_grid_cell(grid, "%s",
                     amounts[i] > 0 && seconds > 0 ? three_digits(amounts[i] / seconds / 1e9).text
                                                   : "");
}

static void add_ops(const report *r)
{
    const json_t *ops = json_object_get(r->profile, "ops");
    wf_grid grid = start_table("op", work_titles, WF_COUNT(work_titles));
    for (size_t i = 0; i < rows_shown(r, ops); i++)
        add_work(r, &grid, json_array_get(ops, i));
    finish_table(r, &grid, "By op", ops);
}

/* The first two inputs say enough. */
static void add_shapes(wf_grid *grid, const json_t *step)
{
    const json_t *inputs = json_object_get(step, "inputs");
    wf_text text = {0};
    for (size_t i = 0; i < json_array_size(inputs) && i < 2; i++) {
        wf_report_shape(&text, json_array_get(inputs, i));
        wf_text_add(&text, " ");
    }
    wf_text_add(&text, "%s-> ", json_array_size(inputs) > 2 ? "... " : "");
    wf_report_shape(&text, json_array_get(json_object_get(step, "outputs"), 0));
    wf_grid_text(grid, &text);
}

static void add_steps(const report *r)
{
    const json_t *steps = json_object_get(r->profile, "steps");
    wf_grid grid = start_table("op", work_titles, WF_COUNT(work_titles));
    wf_grid_column(&grid, "in", WF_LEFT);
    wf_grid_column(&grid, "a device's slices", WF_LEFT);
    for (size_t i = 0; i < rows_shown(r, steps); i++) {
        const json_t *step = json_array_get(steps, i);
        add_work(r, &grid, step);
        wf_grid_cell(&grid, "%s", wf_json_string(step, "name"));
        add_shapes(&grid, step);
    }
    finish_table(r, &grid, "The costliest single ops", steps);
}

static void add_devices(const report *r)
{
    static const char *const titles[] = {"computing", "communicating", "waiting"};
    const json_t *devices = json_object_get(r->profile, "devices");
    wf_grid grid = start_table("device", titles, WF_COUNT(titles));
    for (size_t i = 0; i < rows_shown(r, devices); i++) {
        wf_grid_cell(&grid, "%zu", i + 1);
        for (int j = 0; j < WF_COUNT(titles); j++) {
            const double seconds = number(json_array_get(devices, i), titles[j]);
            wf_grid_cell(&grid, "%s %5.1f%%", wf_format_duration(seconds).text,
                         percent(r, seconds));
        }
    }
    finish_table(r, &grid, "By device", devices);
}

static void add_collective(wf_grid *grid, const json_t *row)
{
    const json_t *axes = json_object_get(row, "axes");
    const int64_t others = wf_json_integer(row, "tensors") - 1;
    wf_text text = {0};
    wf_text_add(&text, "%s", wf_json_string(row, "op"));
    for (size_t i = 0; i < json_array_size(axes); i++)
        wf_text_add(&text, "%s%s", i ? ", " : " over ", json_string_value(json_array_get(axes, i)));
    wf_grid_text(grid, &text);
    wf_grid_cell(grid, "%.4g", number(row, "calls"));
    wf_grid_cell(grid, "%s", wf_format_duration(number(row, "seconds")).text);
    wf_grid_cell(grid, "%s", wf_format_duration(number(row, "waiting")).text);
    wf_grid_cell(grid, "%s", wf_format_bytes((int64_t)number(row, "sent_bytes")).text);
    wf_grid_cell(grid, "%s%s", wf_json_string(row, "name"),
                 others > 0 ? wf_format(" and %" PRId64 " more", others).text : "");
}

static void add_collectives(const report *r)
{
    static const char *const titles[] = {"calls", "time", "waiting", "sent"};
    const json_t *collectives = json_object_get(r->profile, "collectives");
    if (json_array_size(collectives) == 0)
        return;
    wf_grid grid = start_table("collective", titles, WF_COUNT(titles));
    wf_grid_column(&grid, "of", WF_LEFT);
    for (size_t i = 0; i < rows_shown(r, collectives); i++)
        add_collective(&grid, json_array_get(collectives, i));
    finish_table(r, &grid, "By collective", collectives);
}

void wf_report_profile(wf_text *out, const json_t *profile, int64_t rows)
{
    const report r = {out, profile, number(profile, "seconds"), (size_t)rows};
    add_headline(&r);
    add_ops(&r);
    add_steps(&r);
    add_devices(&r);
    add_collectives(&r);
}
