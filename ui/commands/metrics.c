/* Every metric of a run: in brief as a table, and point by point as CSV and JSON. */
#include <inttypes.h>
#include <math.h>

#include "ui/commands/kinds.h"
#include "ui/commands/output.h"
#include "ui/commands/report.h"

typedef void curve_reader(void *context, int64_t id, const char *name, const wf_curve *curve);

static bool read_curves(wf_session *session, int64_t id, curve_reader *read, void *context,
                        wf_error *err)
{
    wf_run_list runs = {0};
    bool ok = wf_store_list_runs(session->store, id, &runs, err);
    for (int64_t i = 0; ok && i < runs.items[0].figure_count; i++) {
        const char *name = runs.items[0].figures[i].name;
        wf_curve curve = {0};
        ok = wf_store_read_curve(session->store, id, name, &curve, err);
        if (ok)
            read(context, id, name, &curve);
        wf_curve_clear(&curve);
    }
    wf_run_list_clear(&runs);
    return ok;
}

/* If the name is that of one frame of a curve of src/media/review.h, as "metric_PSNR_MEAN/2" is,
 * the frame's number in it; otherwise NULL. */
static const char *frame_in(const char *name)
{
    const char *slash = strrchr(name, '/');
    int64_t frame;
    const bool scores = strstr(name, "metric_PSNR_") || strstr(name, "metric_SSIM_");
    return scores && slash && wf_parse_integer(slash + 1, &frame) ? slash + 1 : NULL;
}

/* A line for each such curve, as it last was. */
static void add_curves_over_frames(wf_text *out, const wf_run_info *run)
{
    wf_grid grid = {.last_column = WF_CUT};
    wf_grid_column(&grid, "", WF_LEFT);
    wf_grid_column(&grid, "", WF_LEFT);
    const int64_t length = out->length;
    for (const wf_last_point *first = run->figures; first < run->figures + run->figure_count;
         first++) {
        const char *frame = frame_in(first->name);
        if (!frame || !wf_same(frame, "0"))
            continue;
        if (out->length == length)
            wf_text_add(out, "\nthe last scores of each predicted frame\n");
        const wf_phrase stem = wf_format("%.*s", (int)(frame - first->name), first->name);
        wf_text values = {0};
        const wf_last_point *point = first;
        for (int64_t t = 1; point; t++) {
            wf_text_add(&values, "%s%7s", t > 1 ? "  " : "", wf_format_figure(point->value).text);
            point = wf_run_figure(run, wf_format("%.200s%" PRId64, stem.text, t).text);
        }
        wf_grid_cell(&grid, "%s*", stem.text);
        wf_grid_text(&grid, &values);
    }
    wf_grid_finish(&grid, "", out);
}

static void add_brief(void *grid, int64_t id, const char *name, const wf_curve *curve)
{
    (void)id;
    if (frame_in(name))
        return;
    double least = NAN; /* which fmin and fmax pass over */
    double most = NAN;
    for (int64_t i = 0; i < curve->count; i++) {
        least = fmin(least, curve->values[i]);
        most = fmax(most, curve->values[i]);
    }
    wf_grid_cell(grid, "%s", name);
    const double figures[] = {curve->values[0], curve->values[curve->count - 1], least, most};
    for (int i = 0; i < WF_COUNT(figures); i++)
        wf_grid_cell(grid, "%s", wf_format_figure(figures[i]).text);
    wf_grid_cell(grid, "%s", wf_format_count(curve->count).text);
}

static char *metrics_text(wf_session *session, int64_t id, wf_error *err)
{
    wf_grid grid = {0};
    const char *const titles[] = {"metric", "first", "last", "min", "max", "points"};
    for (int i = 0; i < WF_COUNT(titles); i++)
        wf_grid_column(&grid, titles[i], i == 0 ? WF_LEFT : WF_RIGHT);
    wf_run_list runs = {0};
    const bool ok = read_curves(session, id, add_brief, &grid, err) &&
                    wf_store_list_runs(session->store, id, &runs, err);
    wf_text out = {0};
    wf_grid_finish(&grid, "", &out);
    if (ok)
        add_curves_over_frames(&out, runs.items);
    wf_run_list_clear(&runs);
    if (ok)
        return wf_text_take(&out, err);
    wf_text_clear(&out);
    return NULL;
}

static void add_lines(void *context, int64_t id, const char *name, const wf_curve *curve)
{
    wf_text *out = context;
    wf_text field = {0};
    wf_text_add_csv(&field, name);
    for (int64_t i = 0; i < curve->count; i++)
        wf_text_add(out, "%" PRId64 ",%s,%" PRId64 ",%s\n", id, wf_text_string(&field),
                    curve->steps[i], wf_format_real(curve->values[i]).text);
    out->failed |= field.failed;
    wf_text_clear(&field);
}

static char *metrics_csv(wf_session *session, int64_t id, wf_error *err)
{
    wf_text out = {0};
    wf_text_add(&out, "run,name,step,value\n");
    if (read_curves(session, id, add_lines, &out, err))
        return wf_text_take(&out, err);
    wf_text_clear(&out);
    return NULL;
}

/* Running out of memory drops the whole document. */
static void add_member(void *context, int64_t id, const char *name, const wf_curve *curve)
{
    (void)id;
    json_t **document = context;
    json_t *member = json_pack("{s[] s[]}", "steps", "values");
    json_t *steps = json_object_get(member, "steps");
    json_t *values = json_object_get(member, "values");
    bool ok = wf_json_put(*document, name, member);
    for (int64_t i = 0; ok && i < curve->count; i++)
        ok = json_array_append_new(steps, json_integer(curve->steps[i])) == 0 &&
             json_array_append_new(values, wf_json_number(curve->values[i])) == 0;
    if (!ok) {
        json_decref(*document);
        *document = NULL;
    }
}

static json_t *metrics_json(wf_session *session, int64_t id, wf_error *err)
{
    json_t *document = json_object();
    if (read_curves(session, id, add_member, &document, err) &&
        (document || wf_fail(err, "out of memory")))
        return document;
    json_decref(document);
    return NULL;
}

const wf_result wf_metrics_result = {"metrics", metrics_text, metrics_csv, metrics_json};
