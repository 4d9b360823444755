/* Pictures that set a fit against its data: predictions, and Pareto k. */
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/prob/checks.h"
#include "ui/plot/elements.h"

enum {
    MOST_VARIABLES = 6,
    REPLICATES = 50,    /* densities drawn */
    MOST_LEVELS = 60,   /* of whole numbers that get a bar each */
    FEWEST_POINTS = 20, /* that have a density */
    MOST_NAMED = 30,    /* places on an axis */
    MOST_RANGES = 150,
    MOST_JUDGED = 1000, /* draws that an interval is taken from */
};

/* One predicted value. */
typedef struct {
    const char *name;
    wf_shape shape;
    int64_t size;
    int64_t count;          /* of draws */
    const double *draws;    /* [count, size] */
    const double *observed; /* or NULL */
} outcome;

/* Places that are few have their names. The chart's x axis is filled in. */
static void add_chart_along(wf_plot *plot, wf_chart chart, const wf_shape *shape)
{
    const int64_t size = wf_shape_count(shape);
    wf_phrase texts[MOST_NAMED];
    const char *names[MOST_NAMED];
    chart.x = (wf_axis){shape->rank == 1 ? shape->dims[0].name : "element", .names = names,
                        .name_count = size <= MOST_NAMED ? (int)size : 0};
    for (int i = 0; i < chart.x.name_count; i++) {
        texts[i] = wf_element_name("", shape, i);
        names[i] = texts[i].text + (shape->rank > 0);
        if (shape->rank > 0)
            texts[i].text[strlen(texts[i].text) - 1] = '\0'; /* the brackets */
    }
    wf_plot_add_chart(plot, &chart);
}

/* The values of a whole data set */

static const double *replicate(const outcome *o, int64_t index, int64_t among)
{
    return o->draws + index * o->count / among * o->size;
}

static void count_levels(const double *x, int64_t size, double first, int levels, double *counts,
                         int64_t stride)
{
    for (int64_t i = 0; i < size; i++)
        if (x[i] >= first && x[i] < first + levels)
            counts[(int64_t)(x[i] - first) * stride]++;
}

static void add_counts(wf_plot *plot, const outcome *o, double first, int levels)
{
    const int64_t taken = wf_min_i64(o->count, MOST_JUDGED);
    double *counts = wf_plot_numbers(plot, (levels + 1) * taken);
    if (!counts)
        return;
    for (int64_t i = 0; i < taken; i++)
        count_levels(replicate(o, i, taken), o->size, first, levels, counts + i, taken);
    double x[MOST_LEVELS];
    double seen[MOST_LEVELS] = {0};
    wf_spread spreads[MOST_LEVELS];
    for (int i = 0; i < levels; i++) {
        x[i] = first + i;
        spreads[i] = wf_spread_of(counts + i * taken, taken, 1, counts + levels * taken);
    }
    free(counts);
    wf_plot_add_chart(
        plot, &(wf_chart){wf_format("%s: how often each value comes", o->name).text, {o->name}});
    if (o->observed) {
        count_levels(o->observed, o->size, first, levels, seen, 1);
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_BARS, "observed", levels, x, seen,
                                            .color = WF_ORANGE, .opacity = 0.5});
    }
    wf_plot_add_intervals(
        plot, spreads,
        &(wf_layer){WF_MARK_RANGES, "replicates, 50% and 90%", levels, x, .color = WF_BLUE});
}

static void add_densities(wf_plot *plot, const outcome *o, wf_span span)
{
    const int64_t taken = wf_min_i64(o->count, REPLICATES);
    wf_plot_add_chart(plot, &(wf_chart){wf_format("%s: density", o->name).text, {o->name}});
    for (int64_t i = 0; i < taken; i++)
        wf_plot_add_density(
            plot, replicate(o, i, taken), o->size, 1, span,
            &(wf_layer){.label = i ? NULL : "replicates", .color = WF_BLUE, .opacity = 0.25});
    if (o->observed)
        wf_plot_add_density(plot, o->observed, o->size, 1, span,
                            &(wf_layer){.label = "observed", .color = WF_ORANGE});
}

static void add_distribution(wf_plot *plot, const outcome *o)
{
    const int64_t taken = wf_min_i64(o->count, wf_max_i64(100000 / o->size, 1));
    double *sorted = wf_plot_numbers(plot, wf_max_i64(taken, 1) * o->size);
    if (!sorted)
        return;
    for (int64_t i = 0; i < taken; i++)
        memcpy(sorted + i * o->size, replicate(o, i, taken), (size_t)o->size * sizeof *sorted);
    const int64_t finite = wf_sort_finite(sorted, taken * o->size, 1, sorted);
    bool whole = true;
    for (int64_t i = 0; i < finite; i++)
        whole &= sorted[i] == floor(sorted[i]);
    wf_span span = wf_span_of(sorted, finite);
    if (o->observed) {
        const wf_span seen = wf_span_of(sorted, wf_sort_finite(o->observed, o->size, 1, sorted));
        span = (wf_span){fmin(span.from, seen.from), fmax(span.to, seen.to)};
    }
    free(sorted);
    const double levels = floor(span.to) - ceil(span.from) + 1;
    if (whole && levels >= 1 && levels <= MOST_LEVELS)
        add_counts(plot, o, ceil(span.from), (int)levels);
    else
        add_densities(plot, o, span);
}

/* Each element's intervals */

typedef struct {
    double x;
    double observed;
    wf_spread spread;
} point;

static int by_x(const void *a, const void *b)
{
    const double x = fmin(((const point *)a)->x, INFINITY);
    const double y = fmin(((const point *)b)->x, INFINITY);
    return (x > y) - (x < y);
}

/* For free(). They lie along the predictor, or without one at their positions. */
static point *place_points(wf_plot *plot, const outcome *o, const wf_tensor *x)
{
    const int64_t step = (o->count + MOST_JUDGED - 1) / MOST_JUDGED;
    const int64_t thinning = o->size > MOST_RANGES ? step : 1;
    double *scratch = wf_plot_numbers(plot, o->count);
    point *points = scratch ? wf_alloc_array(o->size, sizeof *points, &plot->error) : NULL;
    for (int64_t i = 0; points && i < o->size && !wf_interrupt_requested(); i++) {
        const wf_spread s =
            wf_spread_of(o->draws + i, o->count / thinning, o->size * thinning, scratch);
        points[i] =
            (point){x ? wf_tensor_get(x, i) : (double)i + 1, o->observed ? o->observed[i] : NAN, s};
    }
    free(scratch);
    if (wf_interrupt_requested())
        wf_error_set(&plot->error, WF_INTERRUPTED, "interrupted");
    return points;
}

/* Whether their means differ by more than the noise of the draws. */
static bool means_differ(const outcome *o, const point *points)
{
    double steps = 0;
    double noise = 0;
    for (int64_t i = 1; i < o->size; i++) {
        steps += fabs(points[i].spread.mean - points[0].spread.mean);
        noise += points[i].spread.sd / sqrt(fmin((double)o->count, MOST_JUDGED));
    }
    return steps > 4 * noise;
}

/* Whether the intervals follow one curve, as they do not where other predictors matter too. */
static bool is_smooth(const point *points, int64_t count)
{
    double jumps = 0;
    double widths = 0;
    int64_t places = 1;
    for (int64_t i = 1; i < count; i++) {
        jumps += fabs(points[i].spread.q50 - points[i - 1].spread.q50);
        widths += points[i].spread.q95 - points[i].spread.q5;
        places += points[i].x != points[i - 1].x;
    }
    return places >= FEWEST_POINTS && jumps < 0.15 * widths;
}

static void add_points(wf_plot *plot, const outcome *o, const point *points, bool ordered)
{
    double *x = wf_plot_numbers(plot, 2 * o->size);
    wf_spread *spreads = wf_alloc_array(o->size, sizeof *spreads, &plot->error);
    for (int64_t i = 0; x && spreads && i < o->size; i++) {
        x[i] = points[i].x;
        x[o->size + i] = points[i].observed;
        spreads[i] = points[i].spread;
    }
    const bool banded = ordered && is_smooth(points, o->size);
    const wf_layer look = {banded ? WF_MARK_BAND : WF_MARK_RANGES,
                           "predicted, 50% and 90%",
                           o->size,
                           x,
                           .color = WF_BLUE,
                           .opacity = !banded && o->size > MOST_RANGES ? 0.3 : 0};
    if (x && spreads)
        wf_plot_add_intervals(plot, spreads, &look);
    if (x && o->observed)
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_POINTS, "observed", o->size, x, x + o->size,
                                            .color = WF_ORANGE});
    free(x);
    free(spreads);
}

static void add_elements(wf_plot *plot, const outcome *o, const wf_tensor *x, const char *x_label)
{
    point *points = place_points(plot, o, x);
    if (!points)
        return;
    const wf_phrase title = wf_format("%s: each element", o->name);
    const bool crowded = o->size > MOST_RANGES;
    const bool by_mean = !x && crowded && means_differ(o, points);
    for (int64_t i = 0; by_mean && i < o->size; i++)
        points[i].x = points[i].spread.mean;
    qsort(points, (size_t)o->size, sizeof *points, by_x);
    if (x || by_mean)
        wf_plot_add_chart(plot,
                          &(wf_chart){x ? o->name : title.text, {x ? x_label : "predicted mean"}});
    else
        add_chart_along(plot, (wf_chart){title.text}, &o->shape);
    add_points(plot, o, points, x || crowded);
    free(points);
}

/* Choosing */

static outcome outcome_at(const wf_prediction *prediction, int64_t index)
{
    const wf_named_tensor *value = &prediction->values.items[index];
    const wf_tensor *observed = wf_bundle_get(&prediction->observed, value->name);
    return (outcome){value->name,
                     wf_prediction_shape(prediction, value->tensor),
                     wf_tensor_count(value->tensor) / prediction->count,
                     prediction->count,
                     wf_tensor_data(value->tensor),
                     observed ? wf_tensor_data(observed) : NULL};
}

static bool suits(const outcome *o, const wf_tensor *x)
{
    return o->size > 0 && (!x || wf_shape_equal(&o->shape, wf_tensor_shape(x)));
}

static void add_outcome(wf_plot *plot, const outcome *o, const wf_tensor *x, const char *x_label)
{
    if (!x && o->size >= FEWEST_POINTS)
        add_distribution(plot, o);
    add_elements(plot, o, x, x_label);
}

static bool add_named(wf_plot *plot, const wf_prediction *prediction, const char *name,
                      const wf_tensor *x, const char *x_label)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < prediction->values.count; i++) {
        const outcome o = outcome_at(prediction, i);
        wf_suggestion_offer(&suggestion, o.name);
        if (!wf_same(o.name, name))
            continue;
        if (!suits(&o, x))
            return wf_fail(&plot->error, "'%s' has the shape %s, which %s", name,
                           wf_shape_text(&o.shape).text, x ? "x must have too" : "is empty");
        add_outcome(plot, &o, x, x_label);
        return true;
    }
    return wf_suggestion_fail(&suggestion, "predicted variable", &plot->error);
}

/* Those that have data or, if none has, all that are new. */
static void add_usual(wf_plot *plot, const wf_prediction *prediction, const wf_tensor *x,
                      const char *x_label)
{
    int count = 0;
    for (int pass = 0; pass < 2 && count == 0; pass++) {
        for (int64_t i = 0; i < prediction->drawn && count < MOST_VARIABLES; i++) {
            const outcome o = outcome_at(prediction, i);
            if (!suits(&o, x) || (pass == 0 && !o.observed))
                continue;
            add_outcome(plot, &o, x, x_label);
            count++;
        }
    }
    if (count == 0 && x)
        wf_error_set(&plot->error, WF_FAILED,
                     "x has the shape %s, which no predicted variable has; give a value for each "
                     "observation",
                     wf_shape_text(wf_tensor_shape(x)).text);
}

void wf_plot_prediction(wf_plot *plot, const wf_prediction *prediction, wf_variables variables,
                        const wf_tensor *x, const char *x_label)
{
    wf_plot_explain(plot, "%s predictive draws", prediction->prior ? "prior" : "posterior");
    for (int i = 0; i < variables.count; i++)
        if (!add_named(plot, prediction, variables.names[i], x, x_label))
            return;
    if (variables.count == 0)
        add_usual(plot, prediction, x, x_label);
    wf_plot_tile(plot, 2, 620, 380);
}

/* Pareto k */

static void add_pareto(wf_plot *plot, const wf_named_tensor *variable, double limit)
{
    const int64_t size = wf_tensor_count(variable->tensor);
    const double *k = wf_tensor_data(variable->tensor);
    double *high = wf_plot_numbers(plot, 2 * size);
    if (!high)
        return;
    int64_t count = 0;
    for (int64_t i = 0; i < size; i++) {
        high[count] = (double)i + 1;
        high[size + count] = k[i];
        count += k[i] > limit;
    }
    add_chart_along(plot, (wf_chart){wf_format("Pareto k of %s", variable->name).text},
                    wf_tensor_shape(variable->tensor));
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_POINTS, NULL, size, NULL, k, .color = WF_BLUE});
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_RULES, wf_format("limit, %.2f", limit).text, 1,
                                        &limit, .color = WF_GREY, .sideways = true});
    if (count > 0)
        wf_plot_add_layer(plot,
                          &(wf_layer){WF_MARK_POINTS,
                                      wf_format("%s unreliable", wf_format_count(count).text).text,
                                      count, high, high + size, .color = WF_RED});
    free(high);
}

void wf_plot_pareto(wf_plot *plot, const wf_loo *loo)
{
    wf_plot_explain(plot, "elpd %.1f, se %.1f, p_loo %.1f", loo->elpd, loo->se, loo->p);
    for (int64_t i = 0; i < loo->k_by_point.count; i++)
        add_pareto(plot, &loo->k_by_point.items[i], loo->k_limit);
    wf_plot_tile(plot, 2, 620, 380);
}
