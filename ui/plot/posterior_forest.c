/* Intervals for every element: a chart for the scalars, and one for each other variable. */
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/labels.h"
#include "ui/plot/elements.h"

enum {
    MOST_CHARTS = 12,
    USUAL_ROWS = 40, /* of a chart, beyond which it is sorted and drawn across */
    MOST_ROWS = 100, /* the same if the user named the variables */
    ROW = 18,        /* pixels */
    TRIM = 90,
    ACROSS_HEIGHT = 330,
    WIDTH = 1000,
};

typedef struct {
    const char *variable; /* NULL for the scalars */
    wf_lexicon names;     /* of its rows, from all the fits */
    wf_spread *spreads;   /* [fit, row]; a fit that lacks the row has NaN */
} grove;

typedef struct {
    wf_plot *plot;
    const wf_fit *fits;
    int count;
    wf_elements *elements; /* by fit */
    grove groves[MOST_CHARTS];
    int grove_count;
    bool more; /* variables than charts */
    wf_arena memory;
} forest;

/* A name need be in only one of the fits. */
static bool find_elements(forest *f, wf_variables variables, wf_error *err)
{
    for (int i = 0; i < (variables.count ? variables.count : 1); i++) {
        const wf_variables one = {variables.count ? &variables.names[i] : NULL,
                                  variables.count > 0};
        bool found = false;
        wf_error refusal = {0};
        for (int k = f->count - 1; k >= 0; k--)
            found |= wf_elements_find(&f->fits[k].draws, one, &f->elements[k], &refusal);
        if (!found)
            return wf_fail(err, "%s", refusal.message);
    }
    return true;
}

/* NULL if there is no room for it. */
static grove *grove_of(forest *f, const wf_element *element)
{
    const bool scalar = wf_tensor_shape(element->variable->tensor)->rank == 2;
    const char *variable = scalar ? NULL : element->variable->name; /* interned */
    for (int i = 0; i < f->grove_count; i++)
        if (f->groves[i].variable == variable)
            return &f->groves[i];
    f->more |= f->grove_count == MOST_CHARTS;
    if (f->more)
        return NULL;
    f->groves[f->grove_count].variable = variable;
    return &f->groves[f->grove_count++];
}

static bool name_rows(forest *f, wf_error *err)
{
    for (int k = 0; k < f->count; k++) {
        for (int64_t i = 0; i < f->elements[k].count; i++) {
            wf_element *element = &f->elements[k].items[i];
            grove *g = grove_of(f, element);
            element->order = g ? wf_lexicon_add(&g->names, wf_element_title(element).text, err) : 0;
            if (element->order < 0)
                return false;
        }
    }
    for (grove *g = f->groves; g < f->groves + f->grove_count; g++) {
        g->spreads = wf_arena_alloc(&f->memory, f->count * g->names.count, sizeof *g->spreads, err);
        if (!g->spreads)
            return false;
        for (int64_t i = 0; i < f->count * g->names.count; i++)
            g->spreads[i].q50 = NAN;
    }
    return true;
}

static bool measure(forest *f, int fit, wf_error *err)
{
    const wf_draws *draws = &f->fits[fit].draws;
    const int64_t total = draws->chains * draws->draws;
    double *scratch = wf_arena_alloc(&f->memory, total, sizeof *scratch, err);
    for (int64_t i = 0; scratch && i < f->elements[fit].count; i++) {
        const wf_element *element = &f->elements[fit].items[i];
        const wf_tensor *t = element->variable->tensor;
        grove *g = grove_of(f, element);
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (g)
            g->spreads[fit * g->names.count + element->order] =
                wf_spread_of((const double *)wf_tensor_data(t) + element->index, total,
                             wf_tensor_count(t) / total, scratch);
    }
    return scratch != NULL;
}

/* Drawing */

typedef struct {
    double median;
    int64_t row;
} place;

static int by_median(const void *a, const void *b)
{
    const double x = fmin(((const place *)a)->median, INFINITY);
    const double y = fmin(((const place *)b)->median, INFINITY);
    return (x > y) - (x < y);
}

static void add_fit(forest *f, const grove *g, int fit, const place *places, bool listed)
{
    wf_error *err = &f->plot->error;
    double *x = wf_arena_alloc(&f->memory, g->names.count, sizeof *x, err);
    wf_spread *spreads = wf_arena_alloc(&f->memory, g->names.count, sizeof *spreads, err);
    if (!x || !spreads)
        return;
    int64_t count = 0;
    for (int64_t i = 0; i < g->names.count; i++) {
        x[count] = (double)i + 1 + (fit - (f->count - 1) / 2.0) / (f->count + 2);
        spreads[count] = g->spreads[fit * g->names.count + places[i].row];
        count += !isnan(spreads[count].q50);
    }
    const char *label = f->count > 1 ? f->fits[fit].label.text : NULL;
    if (count > 0)
        wf_plot_add_intervals(
            f->plot, spreads,
            &(wf_layer){WF_MARK_RANGES, label, count, x, .color = fit + 1, .sideways = listed});
}

/* What is between the brackets. */
static const char *subscript_of(forest *f, const char *bracketed)
{
    const int64_t length = wf_max_i64((int64_t)strlen(bracketed) - 1, 1);
    char *text = wf_arena_copy(&f->memory, bracketed + 1, length, 1, &f->plot->error);
    if (text)
        text[length - 1] = '\0';
    return text;
}

/* Returns the height that suits it. */
static int add_grove(forest *f, const grove *g, int most_rows)
{
    const int64_t rows = g->names.count;
    const bool listed = rows <= most_rows;
    place *places = wf_arena_alloc(&f->memory, rows, sizeof *places, &f->plot->error);
    const char **names = wf_arena_alloc(&f->memory, rows, sizeof *names, &f->plot->error);
    if (!places || !names)
        return 0;
    for (int64_t i = 0; i < rows; i++)
        places[i] = (place){g->spreads[i].q50, i};
    if (!listed)
        qsort(places, (size_t)rows, sizeof *places, by_median);
    for (int64_t i = 0; i < rows; i++)
        names[i] = wf_lexicon_at(&g->names, places[i].row);
    const wf_phrase title = wf_format("%s elements by their medians, from %s to %s",
                                      wf_format_count(rows).text, names[0], names[rows - 1]);
    for (int64_t i = 0; !listed && g->variable && i < rows; i++)
        names[i] = subscript_of(f, names[i] + strlen(g->variable));
    const wf_axis named = {.names = names, .name_count = (int)rows};
    wf_plot_add_chart(f->plot, listed ? &(wf_chart){g->variable, .y = named}
                                      : &(wf_chart){title.text, named});
    for (int fit = 0; fit < f->count; fit++)
        add_fit(f, g, fit, places, listed);
    const int height = listed ? (int)rows * (ROW + 14 * (f->count - 1)) + TRIM : ACROSS_HEIGHT;
    wf_plot_set_panel_height(f->plot, height);
    return height;
}

void wf_plot_forest(wf_plot *plot, const wf_fit *fits, int count, wf_variables variables)
{
    wf_error *err = &plot->error;
    forest f = {plot, fits, count};
    f.elements = wf_arena_alloc(&f.memory, count, sizeof *f.elements, err);
    bool ok = f.elements && find_elements(&f, variables, err) && name_rows(&f, err);
    for (int fit = 0; ok && fit < count; fit++)
        ok = measure(&f, fit, err);
    wf_plot_explain(plot, "medians, 50%% and 90%% intervals%s",
                    f.more ? " of the first variables" : "");
    int height = 0;
    for (int i = 0; ok && i < f.grove_count; i++)
        height += add_grove(&f, &f.groves[i], variables.count ? MOST_ROWS : USUAL_ROWS);
    wf_plot_set_columns(plot, 1);
    wf_plot_set_size(plot, WIDTH, height + 50 + 40 * f.grove_count);
    for (int i = 0; i < f.grove_count; i++)
        wf_lexicon_clear(&f.groves[i].names);
    for (int fit = 0; f.elements && fit < count; fit++)
        free(f.elements[fit].items);
    wf_arena_clear(&f.memory);
}
