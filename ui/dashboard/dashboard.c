#include "ui/dashboard/dashboard.h"

#include <inttypes.h>
#include <math.h>

#include "ui/dashboard/panels.h"
#include "ui/plot/posterior.h"

enum {
    WIDTH = 1280,
    HEIGHT = 720,
    TALL_HEIGHT = 860,
    HEIGHT_WITH_PICTURES = 940,
    PANELS = 6,
    PANELS_WITH_EXPERTS = 9,
    LOAD_CHARTS = 12,
    MOST_FAMILIES = 16,
    TRACES = 3,
    PANELS_OVER_PICTURES = 4
};

#define CORE_SHARE 0.02 /* the most that updates may take */
#define LIVE_SECONDS 1.0
#define ENDED_SECONDS 5.0 /* An ended run may yet be resumed. */

/* In the order in which they get a chart. The first that a run has leads its dashboard. */
static const char *const telling_families[] = {
    "mean_reward",  "reward_accuracy", "ppo/entropy", "loss",      "log_prob", "psnr",
    "bits_per_dim", "divergences",     "accept",      "step_size", "grad_norm"};
/* The main things that routers log. A dashboard has them before any further metrics. */
static const char *const routing_families[] = {"entropy", "dropped", "balance_loss"};

static void set_title(wf_plot *plot, const wf_run_info *run, int64_t step)
{
    wf_text title = {0};
    wf_text_add(&title, "run %" PRId64 " (%.40s%s%.40s), step %s", run->id, run->name,
                run->name[0] ? ", " : "", run->model[0] ? run->model : run->kind,
                wf_format_count(wf_min_i64(step, run->step)).text);
    if (wf_min_i64(step, run->step) != run->steps)
        wf_text_add(&title, " of %s", wf_format_count(run->steps).text);
    if (step >= run->step)
        wf_text_add(&title, ": %s", wf_run_status_name(run->status));
    if (step >= run->step && run->status == WF_RUN_FAILED)
        wf_text_add(&title, ", %s", run->message);
    wf_plot_set_title(plot, wf_text_string(&title));
    wf_text_clear(&title);
}

/* Charts of metrics, each family once. */
typedef struct {
    wf_plot *plot;
    const wf_records *records;
    int64_t step;
    wf_phrase shown[MOST_FAMILIES];
    int count;
} charts;

static bool add_family(charts *c, const char *family)
{
    for (int i = 0; i < c->count; i++)
        if (wf_same(c->shown[i].text, family))
            return false;
    if (c->count == MOST_FAMILIES || !wf_panel_add_metrics(c->plot, c->records, c->step, family))
        return false;
    c->shown[c->count++] = wf_format("%s", family);
    return true;
}

static bool add_next_family(charts *c)
{
    for (int i = 0; i < WF_COUNT(telling_families); i++)
        if (add_family(c, telling_families[i]))
            return true;
    for (int64_t i = 0; i < c->records->metrics.count; i++)
        if (add_family(c, wf_metric_family(c->records, c->records->metrics.items[i].name).text))
            return true;
    return false;
}

/* The places that are left after the standing panels go to further metrics. */
static void add_panels(wf_plot *plot, const wf_records *records, int64_t step)
{
    const bool pictured = wf_records_have_samples(records, false);
    const bool routed = !pictured && wf_panel_has_experts(records);
    const int places = pictured ? PANELS_OVER_PICTURES : routed ? PANELS_WITH_EXPERTS : PANELS;
    charts metrics = {plot, records, step};
    int count = add_next_family(&metrics);
    count += wf_panel_add_throughput(plot, records, step);
    count += wf_panel_add_device_time(plot, records, step);
    count += wf_panel_add_expert_load(plot, records, step);
    count += wf_panel_add_texts(plot, records);
    for (int i = 0; routed && count < places && i < WF_COUNT(routing_families); i++)
        count += add_family(&metrics, routing_families[i]);
    while (count < places && add_next_family(&metrics))
        count++;
    wf_plot_set_columns(plot, pictured || count < 3 ? count : (int)wf_min_i64((count + 1) / 2, 3));
    if (wf_draws_are_chains(&records->draws)) {
        const int64_t before = records->draws_step - records->draws.draws;
        count += wf_plot_add_traces(plot, &records->draws, TRACES, step - wf_max_i64(before, 0));
        wf_plot_set_columns(plot, TRACES);
    }
    count += wf_panel_add_pictures(plot, records);
    if (count == 0)
        wf_plot_add_text(plot, NULL, "It has recorded nothing yet.");
}

bool wf_dashboard_plot(wf_records *records, int64_t step, wf_plot *plot, wf_error *err)
{
    if (!wf_records_load_samples(records, step, err))
        return false;
    wf_plot fresh = {0};
    set_title(&fresh, wf_records_run(records), step);
    const bool tall = wf_panel_has_experts(records) || wf_draws_are_chains(&records->draws);
    const int height = tall ? TALL_HEIGHT : HEIGHT;
    wf_plot_set_size(&fresh, WIDTH,
                     wf_records_have_samples(records, false) ? HEIGHT_WITH_PICTURES : height);
    add_panels(&fresh, records, step);
    if (!wf_plot_check(&fresh, err)) {
        wf_plot_clear(&fresh);
        return false;
    }
    wf_plot_clear(plot);
    *plot = fresh;
    return true;
}

/* Such a metric is named after a place that has a load, as "entropy/layer0" is. */
static bool is_of_router(const wf_records *records, const char *metric)
{
    const char *place = strchr(metric, '/');
    for (int64_t i = 0; place && i < records->gauges.count; i++)
        if (wf_same(records->gauges.items[i].name, wf_format("load%s", place).text))
            return true;
    return false;
}

static bool add_routing(wf_plot *plot, const wf_records *records, wf_error *err)
{
    if (!wf_panel_has_experts(records))
        return wf_fail(err,
                       "run %" PRId64 " has recorded no routing; train a model with num_experts "
                       "above 0",
                       records->id);
    set_title(plot, wf_records_run(records), INT64_MAX);
    wf_panel_add_load_curves(plot, records, LOAD_CHARTS);
    wf_panel_add_expert_load(plot, records, INT64_MAX);
    charts metrics = {plot, records, INT64_MAX};
    for (int i = 0; i < WF_COUNT(routing_families); i++)
        add_family(&metrics, routing_families[i]);
    for (int64_t i = 0; i < records->metrics.count; i++)
        if (is_of_router(records, records->metrics.items[i].name))
            add_family(&metrics, wf_metric_family(records, records->metrics.items[i].name).text);
    return wf_plot_check(plot, err);
}

bool wf_plot_add_routing(wf_plot *plot, wf_store *store, int64_t id, wf_error *err)
{
    wf_records records = {store, id};
    bool changed = false;
    const bool ok = wf_records_update(&records, &changed, err) && add_routing(plot, &records, err);
    wf_records_clear(&records);
    return ok;
}

bool wf_dashboard_update(wf_dashboard *dashboard, bool *changed, wf_error *err)
{
    bool news = false;
    *changed = false;
    if (!wf_records_update(&dashboard->records, &news, err))
        return false;
    if (!news && !dashboard->behind)
        return true;
    *changed = wf_dashboard_plot(&dashboard->records, INT64_MAX, &dashboard->plot, err);
    dashboard->behind = !*changed;
    return *changed;
}

bool wf_dashboard_is_live(const wf_dashboard *dashboard)
{
    const wf_run_info *run = wf_records_run(&dashboard->records);
    return run && wf_run_is_live(run->status);
}

double wf_dashboard_rest(const wf_dashboard *dashboard, double cost)
{
    return wf_dashboard_is_live(dashboard) ? fmax(LIVE_SECONDS, cost / CORE_SHARE) : ENDED_SECONDS;
}

void wf_dashboard_clear(wf_dashboard *dashboard)
{
    wf_records_clear(&dashboard->records);
    wf_plot_clear(&dashboard->plot);
}
