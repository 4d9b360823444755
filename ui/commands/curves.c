#include "ui/commands/curves.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ui/commands/output.h"
#include "ui/dashboard/dashboard.h"
#include "ui/dashboard/panels.h"

enum { MAX_UNASKED_CHARTS = 16 };

typedef struct {
    wf_store *store;
    const wf_curves *asked;
    wf_run_list *runs; /* a list of one for each */
    WF_LIST(const char *) names;
} survey;

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(((const wf_layer *)a)->label, ((const wf_layer *)b)->label);
}

static bool survey_runs(survey *s, wf_error *err)
{
    const wf_curves *asked = s->asked;
    s->runs = wf_alloc_array(asked->run_count, sizeof *s->runs, err);
    bool ok = s->runs != NULL;
    for (int i = 0; ok && i < asked->run_count; i++)
        ok = wf_store_list_runs(s->store, asked->runs[i], &s->runs[i], err);
    for (int i = 0; ok && i < asked->metric_count; i++)
        ok = wf_list_add(&s->names, asked->metrics[i], err);
    if (!ok || asked->metric_count > 0)
        return ok;
    const wf_run_info *first = s->runs[0].items;
    const bool scored = wf_run_figure(first, "mean_reward") != NULL;
    const char *lead = scored ? "mean_reward" : "loss";
    if (wf_run_figure(first, lead))
        ok = wf_list_add(&s->names, lead, err);
    for (int64_t i = 0; ok && i < first->figure_count; i++) {
        const char *name = first->figures[i].name;
        if (!wf_same(name, lead) && !(scored && wf_metric_is_of_a_trial(name)))
            ok = wf_list_add(&s->names, name, err);
    }
    return ok && (s->names.count > 0 ||
                  wf_fail(err, "run %" PRId64 " has logged no metrics to plot", first->id));
}

/* Metrics with one key share a chart. */
static wf_phrase key_of(const survey *s, int64_t index)
{
    const char *name = s->names.items[index];
    if (s->asked->run_count > 1)
        return wf_format("%s", name);
    if (wf_starts_with(name, "mean_reward/train/"))
        return wf_format("mean_reward");
    return wf_fold_numbers(strncmp(name, "eval/", 5) == 0 ? name + 5 : name);
}

static wf_phrase run_label(const wf_run_info *run)
{
    return *run->name ? wf_format("%" PRId64 " %s", run->id, run->name)
                      : wf_format("run %" PRId64, run->id);
}

/* The lines of one chart, with their memory. */
typedef struct {
    WF_LIST(wf_layer) lines;
    wf_arena arena;
} chart;

static bool add_line(chart *c, const survey *s, int run, const char *name, wf_error *err)
{
    wf_curve curve = {0};
    if (!wf_store_read_curve(s->store, s->asked->runs[run], name, &curve, err))
        return false;
    const bool overlaid = s->asked->run_count > 1;
    const wf_phrase text = overlaid ? run_label(s->runs[run].items) : wf_format("%s", name);
    const wf_phrase *label = wf_arena_copy(&c->arena, &text, 1, sizeof text, err);
    double *x = wf_arena_alloc(&c->arena, curve.count, sizeof *x, err);
    const double *y = wf_arena_copy(&c->arena, curve.values, curve.count, sizeof *y, err);
    for (int64_t i = 0; x && i < curve.count; i++)
        x[i] = (double)curve.steps[i];
    const wf_layer line = {WF_MARK_LINE,
                           label ? label->text : NULL,
                           curve.count,
                           x,
                           y,
                           .color = overlaid ? run + 1 : 0};
    wf_curve_clear(&curve);
    return label && x && y && wf_list_add(&c->lines, line, err);
}

/* Where no run has the metric, the store's error for the first suggests another. */
static bool add_metric(chart *c, const survey *s, const char *name, wf_error *err)
{
    const int64_t before = c->lines.count;
    for (int run = 0; run < s->asked->run_count; run++)
        if (wf_run_figure(s->runs[run].items, name) && !add_line(c, s, run, name, err))
            return false;
    return c->lines.count > before || add_line(c, s, 0, name, err);
}

static void plot_lines(wf_plot *plot, const survey *s, chart *c, int64_t first)
{
    const bool alone = s->asked->run_count == 1 && c->lines.count == 1;
    const wf_phrase key = key_of(s, first);
    wf_chart look = s->asked->chart;
    look.title = alone ? s->names.items[first] : key.text;
    look.x.label = look.x.label ? look.x.label : "step";
    wf_plot_add_chart(plot, &look);
    if (s->asked->mean) {
        const wf_phrase label = wf_format("mean and deviation of %" PRId64, c->lines.count);
        c->lines.items[0].label = label.text;
        wf_plot_add_mean(plot, c->lines.items, (int)c->lines.count);
        c->lines.items[0].label = NULL;
        return;
    }
    if (alone)
        c->lines.items[0].label = NULL;
    for (int64_t i = 0; i < c->lines.count; i++)
        wf_plot_add_layer(plot, &c->lines.items[i]);
}

static bool add_chart(wf_plot *plot, const survey *s, int64_t first, wf_error *err)
{
    chart c = {0};
    bool ok = add_metric(&c, s, s->names.items[first], err);
    for (int64_t i = first + 1; ok && i < s->names.count; i++)
        if (wf_same(key_of(s, i).text, key_of(s, first).text))
            ok = add_metric(&c, s, s->names.items[i], err);
    const bool numbered = strchr(key_of(s, first).text, '*') && s->asked->metric_count == 0;
    if (ok && c.lines.items && numbered && s->asked->run_count == 1)
        qsort(c.lines.items, (size_t)c.lines.count, sizeof *c.lines.items, compare_naturally);
    if (ok && c.lines.items)
        plot_lines(plot, s, &c, first);
    free(c.lines.items);
    wf_arena_clear(&c.arena);
    return ok;
}

static bool starts_chart(const survey *s, int64_t index)
{
    const wf_phrase key = key_of(s, index);
    for (int64_t i = 0; i < index; i++)
        if (wf_same(key_of(s, i).text, key.text))
            return false;
    return true;
}

static void set_title(wf_plot *plot, const survey *s)
{
    const wf_run_info *run = s->runs[0].items;
    if (s->asked->chart.title)
        wf_plot_set_title(plot, s->asked->chart.title);
    else if (s->asked->run_count == 1)
        wf_plot_set_title(plot, wf_format("%.80s, run %" PRId64 "%s%s", run->model, run->id,
                                          *run->name ? ", " : "", run->name)
                                    .text);
}

static bool add_routing(wf_plot *plot, wf_store *store, const wf_curves *asked, wf_error *err)
{
    const wf_chart *look = &asked->chart;
    const bool styled = look->smoothing > 0 || look->x.log || look->y.log || look->x.label ||
                        look->y.label || look->x.from < look->x.to || look->y.from < look->y.to;
    if (asked->run_count > 1 || asked->mean || styled)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "routing is a picture of one run, with axes of its own; to compare runs "
                          "or to shape a chart, name a metric such as entropy/layer0");
    if (!wf_plot_add_routing(plot, store, asked->runs[0], err))
        return false;
    if (look->title)
        wf_plot_set_title(plot, look->title);
    return true;
}

bool wf_plot_add_curves(wf_plot *plot, wf_store *store, const wf_curves *curves, wf_error *err)
{
    if (curves->metric_count == 1 && wf_same(curves->metrics[0], "routing"))
        return add_routing(plot, store, curves, err);
    survey s = {.store = store, .asked = curves};
    bool ok = survey_runs(&s, err);
    if (ok)
        set_title(plot, &s);
    int charts = 0;
    for (int64_t i = 0; ok && i < s.names.count; i++)
        if (starts_chart(&s, i) && (charts++ < MAX_UNASKED_CHARTS || curves->metric_count > 0))
            ok = add_chart(plot, &s, i, err);
    if (ok && charts > MAX_UNASKED_CHARTS && curves->metric_count == 0)
        wf_print_note("these are %d charts of %d; name a metric to see another", MAX_UNASKED_CHARTS,
                      charts);
    for (int i = 0; s.runs && i < curves->run_count; i++)
        wf_run_list_clear(&s.runs[i]);
    free(s.runs);
    free(s.names.items);
    return ok && wf_plot_check(plot, err);
}
