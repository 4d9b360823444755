#include "ui/plot/elements.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/prob/checks.h"
#include "ui/plot/panel.h"

enum { GRID = 200, WIDEST = 1440 };

#define ROOT_TAU 2.5066282746310002

static wf_shape shape_of(const wf_named_tensor *variable)
{
    return wf_shape_without(wf_tensor_shape(variable->tensor), WF_NAMES("chain", "draw"));
}

static int64_t size_of(const wf_named_tensor *variable)
{
    const wf_shape shape = shape_of(variable);
    return wf_shape_count(&shape);
}

wf_phrase wf_element_title(const wf_element *element)
{
    const wf_shape shape = shape_of(element->variable);
    return wf_element_name(element->variable->name, &shape, element->index);
}

double *wf_element_draws(wf_plot *plot, const wf_draws *draws, const wf_element *element)
{
    const int64_t count = draws->chains * draws->draws;
    const int64_t stride = size_of(element->variable);
    const double *all = wf_tensor_data(element->variable->tensor);
    double *x = wf_plot_numbers(plot, count);
    for (int64_t i = 0; x && i < count; i++)
        x[i] = all[i * stride + element->index];
    return x;
}

/* Choosing */

static bool add_variable(const wf_named_tensor *variable, wf_elements *elements, wf_error *err)
{
    const int64_t size = size_of(variable);
    for (int64_t i = 0; i < size; i++)
        if (!wf_list_add(elements, ((wf_element){variable, i}), err))
            return false;
    return true;
}

static bool add_one(const wf_named_tensor *variable, const char *name, wf_elements *elements,
                    wf_error *err)
{
    for (wf_element element = {variable}; element.index < size_of(variable); element.index++) {
        const wf_phrase title = wf_element_title(&element);
        if (wf_same(title.text, name))
            return wf_list_add(elements, element, err);
    }
    const wf_phrase first = wf_element_title(&(wf_element){variable});
    return wf_fail(err, "'%s' has no element '%.100s'; its first is %s", variable->name, name,
                   size_of(variable) > 0 ? first.text : "missing too");
}

static bool add_named(const wf_draws *draws, const char *name, wf_elements *elements, wf_error *err)
{
    const wf_phrase stem = wf_format("%.*s", (int)strcspn(name, "["), name);
    wf_suggestion suggestion = {.unknown = stem.text};
    for (int64_t i = 0; i < draws->values.count; i++) {
        const wf_named_tensor *variable = &draws->values.items[i];
        if (wf_same(variable->name, name))
            return add_variable(variable, elements, err);
        if (wf_same(variable->name, stem.text))
            return add_one(variable, name, elements, err);
        wf_suggestion_offer(&suggestion, variable->name);
    }
    return wf_suggestion_fail(&suggestion, "variable", err);
}

bool wf_elements_find(const wf_draws *draws, wf_variables variables, wf_elements *elements,
                      wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < variables.count; i++)
        ok = add_named(draws, variables.names[i], elements, err);
    for (int64_t i = 0; ok && variables.count == 0 && i < draws->values.count; i++)
        ok = add_variable(&draws->values.items[i], elements, err);
    return ok;
}

/* Sums over the halves of the chains, of draws or of some function of them. */
typedef struct {
    double sum;
    double squares;
    double between;
} scatter;

static void add_half(scatter *s, double sum, double squares, int64_t length)
{
    s->sum += sum;
    s->squares += squares;
    s->between += sum * sum / (double)length;
}

static double share_between(const scatter *s, int64_t count)
{
    const double centre = s->sum * s->sum / (double)count;
    return (s->between - centre) / (s->squares - centre);
}

/* The share of the variance that lies between the halves of its chains, for the draws or for their
 * distances from the mean: R-hat without the ranks, which is cheap enough for thousands. */
static double discord_of(const wf_draws *draws, const wf_element *element)
{
    const int64_t stride = size_of(element->variable);
    const double *x = (const double *)wf_tensor_data(element->variable->tensor) + element->index;
    const int64_t total = draws->chains * draws->draws;
    double mean = 0;
    for (int64_t t = 0; t < total; t++)
        mean += x[t * stride] - x[0];
    mean = x[0] + mean / (double)total;
    const int64_t length = wf_max_i64(draws->draws / 2, 1);
    scatter offsets = {0};
    scatter distances = {0};
    for (int64_t half = 0; half < 2 * draws->chains; half++) {
        const int64_t first = half / 2 * draws->draws + half % 2 * (draws->draws - length);
        double sums[3] = {0};
        for (int64_t t = first; t < first + length; t++) {
            const double offset = x[t * stride] - mean;
            sums[0] += offset;
            sums[1] += fabs(offset);
            sums[2] += offset * offset;
        }
        add_half(&offsets, sums[0], sums[2], length);
        add_half(&distances, sums[1], sums[2], length);
    }
    const int64_t count = 2 * draws->chains * length;
    return fmax(share_between(&offsets, count), share_between(&distances, count));
}

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_order(const void *a, const void *b)
{
    return compare(((const wf_element *)a)->order, ((const wf_element *)b)->order);
}

static int by_discord(const void *a, const void *b)
{
    const wf_element *x = a;
    const wf_element *y = b;
    if (x->variable != y->variable)
        return compare(x->variable - y->variable, 0);
    const double first = fmax(x->discord, -1);
    const double second = fmax(y->discord, -1);
    return first != second ? (first < second) - (first > second) : by_order(a, b);
}

static int by_turn(const void *a, const void *b)
{
    const int sign = compare(((const wf_element *)a)->turn, ((const wf_element *)b)->turn);
    return sign ? sign : by_order(a, b);
}

static void keep_worst(const wf_draws *draws, wf_elements *elements, int most)
{
    wf_element *items = elements->items;
    const size_t count = (size_t)elements->count;
    for (size_t i = 0; i < count; i++) {
        items[i].order = (int64_t)i;
        items[i].discord = discord_of(draws, &items[i]);
    }
    qsort(items, count, sizeof *items, by_discord);
    for (size_t i = 0; i < count; i++) {
        const bool follows = i > 0 && items[i].variable == items[i - 1].variable;
        const int64_t turn = follows ? items[i - 1].turn + 1 : 0;
        items[i].turn = isnan(items[i].discord) ? elements->count : turn;
    }
    qsort(items, count, sizeof *items, by_turn);
    elements->count = most;
    qsort(items, (size_t)most, sizeof *items, by_order);
}

bool wf_elements_choose(wf_plot *plot, const wf_draws *draws, wf_variables variables, int most,
                        bool noted, wf_elements *elements)
{
    if (!wf_elements_find(draws, variables, elements, &plot->error))
        return false;
    if (elements->count <= most)
        return true;
    if (noted)
        wf_plot_explain(plot, "%d of %s elements, those of each variable that mix worst", most,
                        wf_format_count(elements->count).text);
    keep_worst(draws, elements, most);
    return true;
}

/* Plots */

double *wf_plot_numbers(wf_plot *plot, int64_t count)
{
    return wf_alloc_array(count, sizeof(double), &plot->error);
}

void wf_plot_explain(wf_plot *plot, const char *format, ...)
{
    wf_phrase note;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(note.text, sizeof note.text, format, args);
    va_end(args);
    const char *title = wf_plot_title(plot);
    const char *separator = strchr(title, ':') ? "; " : ": ";
    wf_plot_set_title(plot, wf_format("%s%s%s", title, *title ? separator : "", note.text).text);
}

void wf_plot_tile(wf_plot *plot, int columns, int width, int height)
{
    const int count = (int)wf_max_i64(wf_plot_panel_count(plot), 1);
    const int rows = (count + columns - 1) / columns;
    const int across = (count + rows - 1) / rows;
    wf_plot_set_columns(plot, across);
    wf_plot_set_size(plot, (int)fmin(fmax(across * width, 900), WIDEST),
                     (int)fmax(rows * height + 60, across > 2 ? 0 : 480));
}

/* Layers */

wf_span wf_span_of(const double *sorted, int64_t count)
{
    if (count == 0)
        return (wf_span){0, 1};
    const double low = wf_sorted_quantile(sorted, count, 0.02);
    const double high = wf_sorted_quantile(sorted, count, 0.98);
    const wf_span span = {fmax(sorted[0], low - (high - low) / 2),
                          fmin(sorted[count - 1], high + (high - low) / 2)};
    const double room = fmax(fabs(low) / 100, 1e-3);
    return span.from < span.to ? span : (wf_span){low - room, low + room};
}

/* Shares each value between the two nearest points of the grid. Returns Silverman's bandwidth for
 * those within it, in steps of the grid. */
static double bin(const double *x, int64_t count, int64_t stride, wf_span span, double *bins)
{
    double kept = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        const double at = (x[i * stride] - span.from) / (span.to - span.from) * (GRID - 1);
        if (!(at >= 0 && at <= GRID - 1))
            continue;
        const int below = (int)fmin(at, GRID - 2);
        bins[below] += below + 1 - at;
        bins[below + 1] += at - below;
        kept++;
        sum += at;
        squares += at * at;
    }
    int quartiles[2] = {0, 0};
    double passed = 0;
    for (int i = 0; i < GRID; i++) {
        passed += bins[i];
        quartiles[0] += passed < kept / 4;
        quartiles[1] += passed < 3 * kept / 4;
    }
    const double sd = sqrt(fmax(squares / kept - sum * sum / (kept * kept), 0));
    return fmax(0.9 * fmin(sd, (quartiles[1] - quartiles[0]) / 1.34) * pow(kept, -0.2), 1);
}

/* The kernel is reflected at the ends, so that a density against a bound keeps its height. */
void wf_plot_add_density(wf_plot *plot, const double *x, int64_t count, int64_t stride,
                         wf_span span, const wf_layer *look)
{
    double bins[GRID] = {0};
    const double bandwidth = bin(x, count, stride, span, bins);
    const double step = (span.to - span.from) / (GRID - 1);
    double kernel[2 * GRID];
    for (int i = 0; i < 2 * GRID; i++)
        kernel[i] = exp(-0.5 * i * i / (bandwidth * bandwidth)) /
                    (ROOT_TAU * bandwidth * step * (double)count);
    double places[GRID];
    double heights[GRID] = {0};
    for (int i = 0; i < GRID; i++) {
        places[i] = span.from + i * step;
        for (int j = 0; j < GRID; j++)
            heights[i] +=
                bins[j] * (kernel[abs(i - j)] + kernel[i + j] + kernel[2 * GRID - 2 - i - j]);
    }
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_LINE, look->label, GRID, places, heights,
                                        .color = look->color, .opacity = look->opacity});
}

void wf_plot_add_intervals(wf_plot *plot, const wf_spread *spreads, const wf_layer *look)
{
    const int64_t count = look->count;
    double *q = wf_plot_numbers(plot, 5 * count);
    if (!q)
        return;
    for (int64_t i = 0; i < count; i++) {
        const wf_spread *s = &spreads[i];
        const double quantiles[] = {s->q5, s->q25, s->q50, s->q75, s->q95};
        for (int k = 0; k < WF_COUNT(quantiles); k++)
            q[k * count + i] = quantiles[k];
    }
    const bool banded = look->mark == WF_MARK_BAND;
    wf_layer layer = *look;
    layer.y = banded ? NULL : q + 2 * count;
    layer.low = q;
    layer.high = q + 4 * count;
    wf_plot_add_layer(plot, &layer);
    layer.label = NULL;
    layer.low = q + count;
    layer.high = q + 3 * count;
    layer.thick = true;
    wf_plot_add_layer(plot, &layer);
    if (banded)
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_LINE, NULL, count, look->x, q + 2 * count,
                                            .color = look->color});
    free(q);
}
