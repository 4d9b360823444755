/* Layers that are computed from others. */
#include "ui/plot/chart.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "ui/plot/print.h"

enum { MAX_BINS = 1000, LETTERS_ACROSS = 64 };

typedef struct {
    double start;
    double width;
    int count;
} binning;

/* Bins that are not asked for have round edges, or for whole numbers round centres. */
static binning choose_bins(const wf_layer *samples, int count, int asked)
{
    wf_extent all = {INFINITY, -INFINITY};
    int64_t most = 0;
    bool whole = true;
    for (const wf_layer *s = samples; s < samples + count; s++) {
        const wf_extent e = wf_extent_of(s->y, s->count, false);
        all = (wf_extent){fmin(all.low, e.low), fmax(all.high, e.high)};
        most = wf_max_i64(most, s->count);
        for (int64_t i = 0; whole && i < s->count; i++)
            whole = !isfinite(s->y[i]) || s->y[i] == floor(s->y[i]);
    }
    const double bins = asked > 0 ? fmin(asked, MAX_BINS) : fmin(4 * cbrt((double)most) + 4, 120);
    const double width = all.high / bins - all.low / bins;
    if (!(isnormal(width) && width > 0))
        return (binning){isfinite(all.low) ? all.low - 0.5 : 0, 1, 1};
    if (asked > 0)
        return (binning){all.low, width, (int)bins};
    const double step = fmax(wf_round_step(width), whole ? 1 : 0);
    const double first = floor(all.low / step);
    return (binning){first * step - (whole ? 0.5 : 0), step,
                     (int)fmin(floor(all.high / step) - first + 1, MAX_BINS)};
}

static void add_histogram(wf_plot *plot, const wf_layer *sample, binning bins)
{
    double centres[MAX_BINS];
    double counts[MAX_BINS] = {0};
    int64_t missing = 0;
    for (int i = 0; i < bins.count; i++)
        centres[i] = bins.start + (i + 0.5) * bins.width;
    for (int64_t i = 0; i < sample->count; i++) {
        const double bin = (sample->y[i] - bins.start) / bins.width;
        if (isfinite(sample->y[i]))
            counts[(int)fmin(fmax(bin, 0), bins.count - 1)]++;
        else
            missing++;
    }
    const char *name = sample->label ? sample->label : "";
    const wf_phrase noted =
        wf_format("%.100s%s(%s not finite)", name, *name ? " " : "", wf_format_count(missing).text);
    wf_plot_add_layer(plot,
                      &(wf_layer){WF_MARK_BARS, missing ? noted.text : name, bins.count, centres,
                                  counts, .color = sample->color, .width = bins.width});
}

void wf_plot_add_histograms(wf_plot *plot, const wf_layer *samples, int count, int bins)
{
    const binning shared = choose_bins(samples, count, bins);
    for (int i = 0; i < count; i++)
        add_histogram(plot, &samples[i], shared);
}

/* The least distance between neighbours, or 1. */
static double spacing_of(const wf_layer *layer)
{
    double least = INFINITY;
    for (int64_t i = 1; i < layer->count; i++) {
        const double distance = fabs(wf_layer_x(layer, i) - wf_layer_x(layer, i - 1));
        least = distance > 0 ? fmin(least, distance) : least;
    }
    return isfinite(least) ? least : 1;
}

void wf_plot_add_bar_groups(wf_plot *plot, const wf_layer *layers, int count)
{
    for (int k = 0; k < count; k++) {
        wf_layer layer = layers[k];
        double *x = wf_alloc_array(layer.count, sizeof *x, &plot->error);
        if (!x)
            return;
        layer.width = 0.8 * spacing_of(layers) / count;
        for (int64_t i = 0; i < layer.count; i++)
            x[i] = wf_layer_x(&layer, i) + (k - (count - 1) / 2.0) * layer.width;
        layer.x = x;
        wf_plot_add_layer(plot, &layer);
        free(x);
    }
}

static bool names_fit_across(const wf_axis *axis)
{
    int64_t widest = 0;
    for (int i = 0; i < axis->name_count; i++)
        widest = wf_max_i64(widest, axis->names[i] ? wf_print_width(axis->names[i]) : 0);
    return (widest + 1) * axis->name_count <= LETTERS_ACROSS;
}

void wf_plot_add_bar_chart(wf_plot *plot, const wf_chart *chart, const wf_layer *layers, int count,
                           bool stacked)
{
    const bool sideways = !names_fit_across(&chart->x);
    wf_plot_add_chart(plot, sideways ? &(wf_chart){chart->title, chart->y, chart->x} : chart);
    wf_layer *bars = wf_alloc_array(count, sizeof *bars, &plot->error);
    for (int i = 0; bars && i < count; i++) {
        bars[i] = layers[i];
        bars[i].sideways = sideways;
        bars[i].stacked = stacked;
        if (stacked)
            wf_plot_add_layer(plot, &bars[i]);
    }
    if (bars && !stacked)
        wf_plot_add_bar_groups(plot, bars, count);
    free(bars);
}

/* Takes the least x that is left from each line that has it, and gives {x, mean, low, high}. */
static bool next_mean(const wf_layer *lines, int count, int64_t *cursors, double point[4])
{
    double x = INFINITY;
    for (int i = 0; i < count; i++) {
        while (cursors[i] < lines[i].count && !isfinite(wf_layer_x(&lines[i], cursors[i])))
            cursors[i]++;
        if (cursors[i] < lines[i].count)
            x = fmin(x, wf_layer_x(&lines[i], cursors[i]));
    }
    double n = 0;
    double sum = 0;
    double others = 0;  /* the sum of what is not finite */
    double squares = 0; /* Welford's */
    for (int i = 0; i < count; i++) {
        if (cursors[i] == lines[i].count || wf_layer_x(&lines[i], cursors[i]) != x)
            continue;
        const double value = lines[i].y[cursors[i]++];
        if (!isfinite(value)) {
            others += value;
            continue;
        }
        squares += n > 0 ? (value - sum / n) * (value - (sum + value) / (n + 1)) : 0;
        sum += value;
        n++;
    }
    if (!isfinite(x))
        return false;
    const double deviation = n > 1 ? sqrt(fmax(squares, 0) / (n - 1)) : 0;
    point[0] = x;
    point[1] = n > 0 ? sum / n : others;
    point[2] = point[1] - deviation;
    point[3] = point[1] + deviation;
    return true;
}

/* A layer of only those points that are not finite, so that they are flagged. `x` and `y` are room
 * for all the points. */
static void add_faults(wf_plot *plot, const wf_layer *lines, int count, int color, double *x,
                       double *y)
{
    int64_t n = 0;
    for (const wf_layer *line = lines; line < lines + count; line++) {
        for (int64_t i = 0; i < line->count; i++) {
            x[n] = wf_layer_x(line, i);
            y[n] = line->y[i];
            n += !isfinite(x[n]) || !isfinite(y[n]);
        }
    }
    if (n > 0)
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_POINTS, NULL, n, x, y, .color = color});
}

static int count_bands(const wf_panel *chart)
{
    int bands = 0;
    for (int i = 0; i < wf_chart_layer_count(chart); i++)
        bands += wf_chart_layer(chart, i).mark == WF_MARK_BAND;
    return bands;
}

void wf_plot_add_mean(wf_plot *plot, const wf_layer *lines, int count)
{
    const wf_panel chart = {.json = wf_plot_last_panel(plot, &wf_chart_panel), .data = &plot->data};
    if (!chart.json || count == 0)
        return;
    int64_t room = 0;
    for (int i = 0; i < count; i++)
        room += lines[i].count;
    int64_t *cursors = wf_alloc_array(count, sizeof *cursors, &plot->error);
    double *columns = wf_alloc_array(4 * room, sizeof *columns, &plot->error);
    if (cursors && columns) {
        int64_t n = 0;
        for (double point[4]; next_mean(lines, count, cursors, point); n++)
            for (int k = 0; k < 4; k++)
                columns[k * room + n] = point[k];
        const int color = lines->color ? lines->color : count_bands(&chart) + 1;
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_BAND, NULL, n, columns, NULL,
                                            columns + 2 * room, columns + 3 * room, color});
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_LINE, lines->label, n, columns, columns + room,
                                            .color = color});
        add_faults(plot, lines, count, color, columns, columns + room);
    }
    free(cursors);
    free(columns);
}
