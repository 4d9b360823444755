/* Plots of runs, tensors and lists. */
#include <inttypes.h>
#include <math.h>

#include "ui/commands/curves.h"
#include "ui/commands/present.h"
#include "ui/lua/checking.h"
#include "ui/lua/effects.h"
#include "ui/lua/modules.h"
#include "ui/lua/plot_series.h"
#include "ui/plot/overlap.h"

enum { MIN_SIDE = 64 };

/* A call's options, and the plot that it builds. */
typedef struct {
    wf_plot plot;
    int arguments; /* before the options */
    wf_chart chart;
    wf_destination where;
    int labels; /* a stack index, or 0 */
    bool mean;
    bool stacked;
    int64_t bins;
    int variables; /* stack indices, or 0 */
    int predictor;
    int size[2];
} drawing;

/* What a function takes besides the options that all do. */
enum { AXES = 1, LOGS = 2, SERIES = 4, LINES = 8, BINS = 16, STACKS = 32, SHADES = 64, FITS = 128 };

static void release_drawing(void *memory)
{
    wf_plot_clear(&((drawing *)memory)->plot);
}

static void read_range(lua_State *L, int index, wf_axis *axis)
{
    if (!index)
        return;
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) != 2)
        wf_lua_expected(L, index, "a range, such as {0, 1}");
    lua_rawgeti(L, index, 1);
    lua_rawgeti(L, index, 2);
    axis->from = wf_lua_check_real(L, -2);
    axis->to = wf_lua_check_real(L, -1);
    if (!(axis->from < axis->to) || !isfinite(axis->to - axis->from) ||
        (axis->log && axis->from <= 0))
        wf_lua_fail(L, "the range is from %g to %g; give two finite%s numbers, the lesser first",
                    axis->from, axis->to, axis->log ? ", positive" : "");
}

static int read_side(lua_State *L, const char *name, int64_t pixels)
{
    if (pixels && (pixels < MIN_SIDE || pixels > WF_FIGURE_MAX_SIDE))
        wf_lua_fail(L, "the %s is %" PRId64 "; give from %d to %d pixels", name, pixels, MIN_SIDE,
                    WF_FIGURE_MAX_SIDE);
    return (int)pixels;
}

/* A last table with names holds options, unless it holds nothing but series with other names. */
static bool holds_options(lua_State *L, int index, const wf_lua_option *options, int count)
{
    if (index < 2 || !lua_istable(L, index))
        return false;
    if (lua_rawlen(L, index) > 0)
        return false;
    bool series = false;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        series = lua_istable(L, -1) || lua_isuserdata(L, -1);
        for (int i = 0; i < count && lua_type(L, -2) == LUA_TSTRING; i++)
            series &= !wf_same(lua_tostring(L, -2), options[i].name);
        if (!series) {
            lua_pop(L, 2);
            break;
        }
    }
    return !series;
}

/* Reads the options, which follow at most `most` arguments. */
static drawing *begin(lua_State *L, int takes, int most)
{
    drawing d = {0};
    int64_t size[2] = {0};
    int ranges[2] = {0};
    const struct {
        int group;
        wf_lua_option option;
    } all[] = {
        {0, {"title", WF_LUA_STRING, &d.chart.title}},
        {0, {"to", WF_LUA_STRING, &d.where.to}},
        {0, {"terminal", WF_LUA_BOOLEAN, &d.where.terminal}},
        {0, {"width", WF_LUA_POSITIVE, &size[0]}},
        {0, {"height", WF_LUA_POSITIVE, &size[1]}},
        {AXES, {"x_label", WF_LUA_STRING, &d.chart.x.label}},
        {AXES, {"y_label", WF_LUA_STRING, &d.chart.y.label}},
        {SERIES, {"x_range", WF_LUA_ANY, &ranges[0]}},
        {SERIES, {"y_range", WF_LUA_ANY, &ranges[1]}},
        {SERIES, {"labels", WF_LUA_ANY, &d.labels}},
        {LOGS, {"log_x", WF_LUA_BOOLEAN, &d.chart.x.log}},
        {SERIES, {"log_y", WF_LUA_BOOLEAN, &d.chart.y.log}},
        {LINES, {"smooth", WF_LUA_REAL, &d.chart.smoothing}},
        {LINES, {"mean", WF_LUA_BOOLEAN, &d.mean}},
        {SHADES, {"range", WF_LUA_ANY, &ranges[1]}},
        {BINS, {"bins", WF_LUA_POSITIVE, &d.bins}},
        {STACKS, {"stacked", WF_LUA_BOOLEAN, &d.stacked}},
        {FITS, {"variables", WF_LUA_ANY, &d.variables}},
        {FITS, {"x", WF_LUA_ANY, &d.predictor}},
        {FITS, {"x_label", WF_LUA_STRING, &d.chart.x.label}},
    };
    wf_lua_option options[WF_COUNT(all)];
    int count = 0;
    for (int i = 0; i < WF_COUNT(all); i++)
        if ((all[i].group & takes) == all[i].group)
            options[count++] = all[i].option;
    const int top = lua_gettop(L);
    d.arguments = (int)wf_min_i64(top - holds_options(L, top, options, count), most);
    if (top == 0)
        wf_lua_expected(L, 1, "something to draw");
    wf_lua_read_options(L, d.arguments + 1, options, count);
    read_range(L, ranges[0], &d.chart.x);
    read_range(L, ranges[1], &d.chart.y);
    d.size[0] = read_side(L, "width", size[0]);
    d.size[1] = read_side(L, "height", size[1]);
    drawing *held = wf_lua_hold(L, sizeof *held, release_drawing);
    *held = d;
    wf_plot_set_size(&held->plot, d.size[0], d.size[1]);
    return held;
}

static int finish(lua_State *L, const drawing *d)
{
    wf_error err = {0};
    if (!wf_present(&d->plot, d->where, "add the option {to = \"FILE.png\"}, or .svg", &err))
        wf_lua_raise(L, &err);
    return 0;
}

/* Reads (y) or (x, y), and names the x axis. */
static wf_lua_series *read_series(lua_State *L, drawing *d, wf_plot_mark mark)
{
    wf_lua_series *series = wf_lua_check_series(L, d->arguments, mark);
    const char *across = series->along;
    if (d->arguments == 2)
        across = wf_lua_place_series(L, 1, series, &d->chart.x);
    if (d->labels)
        wf_lua_label_series(L, d->labels, series);
    d->chart.x.label = d->chart.x.label ? d->chart.x.label : across;
    return series;
}

static wf_lua_series *add_chart(lua_State *L, drawing *d, wf_plot_mark mark)
{
    wf_lua_series *series = read_series(L, d, mark);
    wf_plot_add_chart(&d->plot, &d->chart);
    return series;
}

static int add_layers(lua_State *L, drawing *d, const wf_lua_series *series)
{
    for (int64_t i = 0; i < series->layers.count; i++)
        wf_plot_add_layer(&d->plot, &series->layers.items[i]);
    return finish(L, d);
}

static bool starts_with_run(lua_State *L)
{
    if (!lua_istable(L, 1))
        return wf_lua_test(L, 1, &wf_lua_run_type) != NULL;
    lua_rawgeti(L, 1, 1);
    const bool run = wf_lua_test(L, -1, &wf_lua_run_type) != NULL;
    lua_pop(L, 1);
    return run;
}

/* One value counts as a list of one. */
static int length_of(lua_State *L, int index)
{
    return lua_istable(L, index) ? (int)lua_rawlen(L, index) : 1;
}

static void push_item(lua_State *L, int index, int item)
{
    if (lua_istable(L, index))
        lua_rawgeti(L, index, item + 1);
    else
        lua_pushvalue(L, index);
}

static const int64_t *hold_runs(lua_State *L)
{
    int64_t *runs = wf_lua_hold(L, (size_t)length_of(L, 1) * sizeof *runs, NULL);
    for (int i = 0; i < length_of(L, 1); i++, lua_pop(L, 1)) {
        push_item(L, 1, i);
        runs[i] = wf_lua_check_run(L, lua_gettop(L));
    }
    return runs;
}

static int plot_runs(lua_State *L, drawing *d)
{
    if (d->labels)
        wf_lua_fail(L, "runs are labelled by their names, so 'labels' has no effect; leave it out");
    wf_curves curves = {.run_count = length_of(L, 1),
                        .metric_count = d->arguments == 2 ? length_of(L, 2) : 0,
                        .chart = d->chart,
                        .mean = d->mean};
    curves.runs = hold_runs(L);
    const char **metrics =
        wf_lua_hold(L, (size_t)(curves.metric_count + 1) * sizeof *metrics, NULL);
    for (int i = 0; i < curves.metric_count; i++, lua_pop(L, 1)) {
        push_item(L, 2, i);
        metrics[i] = wf_lua_check_string(L, lua_gettop(L));
    }
    curves.metrics = metrics;
    wf_error err = {0};
    if (!wf_plot_add_curves(&d->plot, wf_lua_session(L)->store, &curves, &err))
        wf_lua_raise(L, &err);
    return finish(L, d);
}

static bool names_fit_picture(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING || !starts_with_run(L))
        return false;
    push_item(L, 1, 0);
    const int64_t id = wf_lua_check_run(L, lua_gettop(L));
    lua_pop(L, 1);
    return wf_session_is_fit_picture(wf_lua_session(L), id, wf_lua_check_string(L, 2));
}

/* Of runs, or of a prediction if there is one. */
static int plot_fits(lua_State *L, const wf_prediction *prediction)
{
    drawing *d = begin(L, FITS, prediction ? 1 : 2);
    wf_fit_picture picture = {.variables = wf_lua_check_variables(L, d->variables),
                              .x = d->predictor ? wf_lua_check_tensor(L, d->predictor) : NULL,
                              .x_label = d->chart.x.label};
    wf_error err = {0};
    if (prediction) {
        wf_plot_prediction(&d->plot, prediction, picture.variables, picture.x, picture.x_label);
    } else {
        picture.kind = lua_tostring(L, 2);
        picture.runs = hold_runs(L);
        picture.run_count = length_of(L, 1);
        if (!wf_plot_fits(&d->plot, wf_lua_session(L), &picture, &err))
            wf_lua_raise(L, &err);
    }
    if (d->chart.title)
        wf_plot_set_title(&d->plot, d->chart.title);
    wf_plot_set_size(&d->plot, d->size[0], d->size[1]);
    return finish(L, d);
}

static int plot_overlap(lua_State *L, const wf_effects *effects)
{
    drawing *d = begin(L, 0, 1);
    if (d->chart.title)
        wf_plot_set_title(&d->plot, d->chart.title);
    wf_plot_add_overlap(&d->plot, effects);
    wf_plot_set_size(&d->plot, d->size[0], d->size[1]);
    return finish(L, d);
}

static int l_plot(lua_State *L)
{
    const wf_effects *effects = wf_lua_test(L, 1, &wf_lua_effects_type);
    if (effects)
        return plot_overlap(L, effects);
    const wf_prediction *prediction = wf_lua_test(L, 1, &wf_lua_prediction_type);
    if (prediction || names_fit_picture(L))
        return plot_fits(L, prediction);
    drawing *d = begin(L, AXES | LOGS | SERIES | LINES, 2);
    if (starts_with_run(L))
        return plot_runs(L, d);
    wf_lua_series *series = add_chart(L, d, WF_MARK_LINE);
    if (!d->mean)
        return add_layers(L, d, series);
    series->layers.items[0].label =
        lua_pushfstring(L, "mean and deviation of %I", (lua_Integer)series->layers.count);
    wf_plot_add_mean(&d->plot, series->layers.items, (int)series->layers.count);
    return finish(L, d);
}

static int l_scatter(lua_State *L)
{
    drawing *d = begin(L, AXES | LOGS | SERIES, 2);
    return add_layers(L, d, add_chart(L, d, WF_MARK_POINTS));
}

static int l_bars(lua_State *L)
{
    drawing *d = begin(L, AXES | SERIES | STACKS, 2);
    const wf_lua_series *series = read_series(L, d, WF_MARK_BARS);
    wf_plot_add_bar_chart(&d->plot, &d->chart, series->layers.items, (int)series->layers.count,
                          d->stacked);
    return finish(L, d);
}

static int l_histogram(lua_State *L)
{
    drawing *d = begin(L, AXES | SERIES | BINS, 1);
    wf_lua_series *series = wf_lua_hold_samples(L, 1);
    if (d->labels)
        wf_lua_label_series(L, d->labels, series);
    d->chart.y.label = d->chart.y.label ? d->chart.y.label : "count";
    wf_plot_add_chart(&d->plot, &d->chart);
    wf_plot_add_histograms(&d->plot, series->layers.items, (int)series->layers.count,
                           (int)wf_min_i64(d->bins, INT32_MAX));
    return finish(L, d);
}

static int l_heatmap(lua_State *L)
{
    drawing *d = begin(L, AXES, 1);
    wf_lua_series *rows = wf_lua_check_series(L, 1, WF_MARK_CELLS);
    const wf_layer cells = wf_lua_join_series(L, rows);
    d->chart.x.label = d->chart.x.label ? d->chart.x.label : rows->along;
    d->chart.y.label = d->chart.y.label ? d->chart.y.label : rows->among;
    wf_plot_add_chart(&d->plot, &d->chart);
    wf_plot_add_layer(&d->plot, &cells);
    return finish(L, d);
}

static int l_gallery(lua_State *L)
{
    drawing *d = begin(L, SHADES, 1);
    const wf_tensor *values = wf_lua_check_tensor(L, 1);
    wf_plot_add_gallery(&d->plot, d->chart.title, values, d->chart.y.from, d->chart.y.to);
    return finish(L, d);
}

static const wf_lua_function functions[] = {
    {"plot", l_plot, "plot(runs, metrics, options) or plot([x,] y, options)",
     "Draws lines in a window, or in the terminal if there is no display. It takes a run or a list "
     "of them, with a metric, a list or none for all; or values as a list, a tensor, or a list or "
     "table of those. Options: to (a .png or .svg), smooth, mean, log_x, log_y, title, labels, "
     "x_label, y_label, x_range, y_range, width, height, terminal. For a mixture of experts, the "
     "metric \"routing\" is all that the routers logged. For a fit, the metric may be "
     "\"trace\", \"rank\", \"density\", \"pair\", \"forest\", \"energy\", \"predictive\" or "
     "\"loo\", with the option variables; and "
     "plot(p) draws a prediction, along the predictor x if that option is given. What "
     "`effects` gives is drawn as the overlap of its arms.",
     WF_LUA_EXAMPLE_RUN "plot(run, 'loss', {smooth = 0.9, to = 'loss.svg'})"},
    {"scatter", l_scatter, "scatter([x,] y, options)", "Draws points, as plot draws lines.",
     "scatter({1, 2, 3}, {4, 1, 9}, {to = 'points.svg'})"},
    {"bars", l_bars, "bars([names,] y, {stacked, ...})",
     "Draws bars, side by side for several series unless they are stacked.",
     "bars({'a', 'b'}, {before = {3, 4}, after = {2, 5}}, {to = 'bars.svg'})"},
    {"histogram", l_histogram, "histogram(values, {bins, ...})",
     "Counts all the values of a list or a tensor, or of each in a list or table of them.",
     "histogram({1, 2, 2, 3, 3, 3}, {to = 'counts.svg'})"},
    {"heatmap", l_heatmap, "heatmap(matrix, options)",
     "Colours a tensor of two dimensions, or a list of rows.",
     "heatmap(tensor({{1, 2}, {3, 4}}, 'query', 'key'), {to = 'heat.png'})"},
    {"gallery", l_gallery, "gallery(pixels, options)",
     "A grid of images, from a tensor over `height`, `width`, optionally `channel`, and one more "
     "dimension of any name. Black and white are the two ends of the option range; without it, 0 "
     "and 255 for uint8, and otherwise the least and greatest value.",
     "gallery(tensor({{{0, 255}}, {{255, 0}}}, 'batch', 'height', 'width'), {to = 'grid.png'})"},
};

void wf_lua_open_plot(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
