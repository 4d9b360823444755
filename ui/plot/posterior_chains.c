/* Pictures of a fit's chains: traces, ranks, densities, pairs and energies. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/prob/diagnostics.h"
#include "ui/plot/elements.h"

/* How many elements a picture takes by itself, and at most if the user names them. */
enum { USUAL_TRACES = 6, MOST_TRACES = 20, USUAL_TILES = 12, MOST_TILES = 48 };
enum { USUAL_PAIRED = 4, MOST_PAIRED = 8 };
enum { RANK_BINS = 20 };

#define LOG_WORTHY 25.0 /* greatest over least, for a positive value to get a logarithmic axis */

static const double *figure_of(const wf_draws *draws, const char *name)
{
    const wf_tensor *t = wf_bundle_get(&draws->sampler, name);
    return t ? wf_tensor_data(t) : NULL;
}

bool wf_draws_are_chains(const wf_draws *draws)
{
    return draws->fit.kind == WF_FIT_SAMPLED && figure_of(draws, "energy") && draws->draws > 1;
}

/* Red is kept for divergences, and only the first chart has a legend. */
static wf_layer chain_look(int64_t chain, bool keyed, wf_phrase *label)
{
    static const int colors[] = {1, 2, 3, 4, 5, 7, 8};
    *label = wf_format("chain %" PRId64, chain + 1);
    return (wf_layer){WF_MARK_LINE, keyed && chain < WF_COUNT(colors) ? label->text : NULL,
                      .color = colors[chain % WF_COUNT(colors)]};
}

static wf_phrase judged_title(wf_plot *plot, const wf_draws *draws, const wf_element *element,
                              const double *x)
{
    const wf_phrase name = wf_element_title(element);
    wf_diagnostics *diagnostics = wf_diagnostics_new(draws->chains, draws->draws, &plot->error);
    const wf_figures f = diagnostics ? wf_diagnose(diagnostics, x, 1) : (wf_figures){.rhat = NAN};
    wf_diagnostics_free(diagnostics);
    return isfinite(f.rhat) ? wf_format("%s: R-hat %.3f, ESS %.0f", name.text, f.rhat, f.ess_bulk)
                            : name;
}

/* The divergent transitions among the first `length` of each chain. NULL `x` is the draw. */
static void add_divergences(wf_plot *plot, const wf_draws *draws, const double *x, const double *y,
                            int64_t length, bool keyed)
{
    const double *divergent = figure_of(draws, "divergent");
    const int64_t total = draws->chains * draws->draws;
    double *places = divergent ? wf_plot_numbers(plot, 2 * total) : NULL;
    int64_t count = 0;
    for (int64_t i = 0; places && i < total; i++) {
        places[count] = x ? x[i] : (double)(i % draws->draws + 1);
        places[total + count] = y[i];
        count += divergent[i] != 0 && i % draws->draws < length;
    }
    const wf_phrase label = wf_format("%s divergent", wf_format_count(count).text);
    if (count > 0)
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_POINTS, keyed ? label.text : NULL, count,
                                            places, places + total, .color = WF_RED, .opacity = 1});
    free(places);
}

/* Traces and densities */

static void add_trace(wf_plot *plot, const wf_draws *draws, const char *title, const double *x,
                      int64_t length, bool keyed)
{
    wf_plot_add_chart(plot, &(wf_chart){title, {.to = (double)draws->draws}});
    for (int64_t chain = 0; chain < draws->chains; chain++) {
        wf_phrase label;
        wf_layer line = chain_look(chain, keyed, &label);
        line.count = length;
        line.y = x + chain * draws->draws;
        line.opacity = 0.6;
        wf_plot_add_layer(plot, &line);
    }
    add_divergences(plot, draws, NULL, x, length, keyed);
}

static wf_span span_of(wf_plot *plot, const double *x, int64_t count)
{
    double *sorted = wf_plot_numbers(plot, count);
    const wf_span span = wf_span_of(sorted, sorted ? wf_sort_finite(x, count, 1, sorted) : 0);
    free(sorted);
    return span;
}

static void add_chain_densities(wf_plot *plot, const wf_draws *draws, const wf_element *element,
                                const double *x, bool keyed)
{
    const wf_span span = span_of(plot, x, draws->chains * draws->draws);
    wf_plot_add_chart(plot, &(wf_chart){wf_element_title(element).text});
    for (int64_t chain = 0; chain < draws->chains; chain++) {
        wf_phrase label;
        const wf_layer look = chain_look(chain, keyed, &label);
        wf_plot_add_density(plot, x + chain * draws->draws, draws->draws, 1, span, &look);
    }
}

typedef void painter(wf_plot *plot, const wf_draws *draws, const wf_element *element,
                     const double *x, bool first);

static void paint_each(wf_plot *plot, const wf_draws *draws, wf_variables variables, int most,
                       painter *paint)
{
    wf_elements elements = {0};
    const bool found = wf_elements_choose(plot, draws, variables, most, true, &elements);
    for (int64_t i = 0; found && i < elements.count; i++) {
        double *x = wf_element_draws(plot, draws, &elements.items[i]);
        if (x)
            paint(plot, draws, &elements.items[i], x, i == 0);
        free(x);
    }
    free(elements.items);
}

static void paint_density_and_trace(wf_plot *plot, const wf_draws *draws, const wf_element *element,
                                    const double *x, bool first)
{
    add_chain_densities(plot, draws, element, x, false);
    add_trace(plot, draws, judged_title(plot, draws, element, x).text, x, draws->draws, first);
}

void wf_plot_traces(wf_plot *plot, const wf_draws *draws, wf_variables variables)
{
    paint_each(plot, draws, variables, variables.count ? MOST_TRACES : USUAL_TRACES,
               paint_density_and_trace);
    wf_plot_tile(plot, 2, 600, 190);
}

int wf_plot_add_traces(wf_plot *plot, const wf_draws *draws, int most, int64_t last_draw)
{
    wf_elements elements = {0};
    const bool found = wf_elements_choose(plot, draws, (wf_variables){0}, most, false, &elements);
    for (int64_t i = 0; found && i < elements.count; i++) {
        const wf_element *element = &elements.items[i];
        double *x = wf_element_draws(plot, draws, element);
        const bool whole = last_draw >= draws->draws;
        if (x)
            add_trace(plot, draws,
                      whole ? judged_title(plot, draws, element, x).text
                            : wf_element_title(element).text,
                      x, whole ? draws->draws : wf_max_i64(last_draw, 0), false);
        free(x);
    }
    free(elements.items);
    return found ? (int)elements.count : 0;
}

/* The draws of the element of that name, for free(); NULL if the fit has none. */
static double *draws_named(wf_plot *plot, const wf_draws *draws, const char *name)
{
    wf_elements same = {0};
    wf_error ignored;
    const bool found = wf_elements_find(draws, (wf_variables){&name, 1}, &same, &ignored);
    double *x = found && same.count == 1 ? wf_element_draws(plot, draws, same.items) : NULL;
    free(same.items);
    return x;
}

static void add_fit_densities(wf_plot *plot, const wf_fit *fits, int count, const char *name)
{
    wf_span span = {INFINITY, -INFINITY};
    wf_plot_add_chart(plot, &(wf_chart){name});
    for (int drawing = 0; drawing < 2; drawing++) {
        for (int i = 0; i < count; i++) {
            const int64_t total = fits[i].draws.chains * fits[i].draws.draws;
            double *x = draws_named(plot, &fits[i].draws, name);
            const wf_span own = x && !drawing ? span_of(plot, x, total) : span;
            span = (wf_span){fmin(span.from, own.from), fmax(span.to, own.to)};
            if (x && drawing)
                wf_plot_add_density(plot, x, total, 1, span,
                                    &(wf_layer){.label = fits[i].label.text, .color = i + 1});
            free(x);
        }
    }
}

void wf_plot_densities(wf_plot *plot, const wf_fit *fits, int count, wf_variables variables)
{
    const int most = variables.count ? MOST_TILES : USUAL_TILES;
    wf_elements elements = {0};
    if (count == 1)
        paint_each(plot, &fits->draws, variables, most, add_chain_densities);
    else if (wf_elements_choose(plot, &fits->draws, variables, most, true, &elements))
        for (int64_t i = 0; i < elements.count; i++)
            add_fit_densities(plot, fits, count, wf_element_title(&elements.items[i]).text);
    free(elements.items);
    wf_plot_tile(plot, 4, 350, 230);
}

/* Ranks */

/* Counts the draws of one chain between the quantiles of all. Ties share their bins. */
static void count_ranks(const double *x, int64_t length, const double *edges, double *counts)
{
    for (int64_t t = 0; t < length; t++) {
        int first = 0;
        while (first + 1 < RANK_BINS && x[t] > edges[first])
            first++;
        int last = first;
        while (last + 1 < RANK_BINS && x[t] == edges[last])
            last++;
        for (int i = first; i <= last && isfinite(x[t]); i++)
            counts[i] += 1.0 / (last - first + 1);
    }
}

static void add_steps(wf_plot *plot, const double *counts, wf_layer line)
{
    double x[2 * RANK_BINS];
    double y[2 * RANK_BINS];
    for (int i = 0; i < 2 * RANK_BINS; i++) {
        const int edge = (i + 1) / 2;
        x[i] = 100.0 * edge / RANK_BINS;
        y[i] = counts[i / 2];
    }
    wf_plot_add_layer(
        plot, &(wf_layer){WF_MARK_LINE, line.label, WF_COUNT(x), x, y, .color = line.color});
}

/* The band is where 99% of the counts of independent draws would lie. */
static void paint_ranks(wf_plot *plot, const wf_draws *draws, const wf_element *element,
                        const double *x, bool first)
{
    double *sorted = wf_plot_numbers(plot, draws->chains * draws->draws);
    const int64_t finite = sorted ? wf_sort_finite(x, draws->chains * draws->draws, 1, sorted) : 0;
    double edges[RANK_BINS];
    for (int i = 0; i < RANK_BINS; i++)
        edges[i] = wf_sorted_quantile(sorted, finite, (i + 1.0) / RANK_BINS);
    free(sorted);
    const double even = (double)draws->draws / RANK_BINS;
    const double reach =
        2.58 * sqrt(even * (1 - 1.0 / RANK_BINS) * (1 - 1 / (double)draws->chains));
    wf_plot_add_chart(plot, &(wf_chart){judged_title(plot, draws, element, x).text, {"rank, %"}});
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_BAND, NULL, 2, (double[]){0, 100}, NULL,
                                        (double[]){even - reach, even - reach},
                                        (double[]){even + reach, even + reach}, WF_GREY});
    for (int64_t chain = 0; chain < draws->chains; chain++) {
        wf_phrase label;
        double counts[RANK_BINS] = {0};
        count_ranks(x + chain * draws->draws, draws->draws, edges, counts);
        add_steps(plot, counts, chain_look(chain, first, &label));
    }
}

void wf_plot_ranks(wf_plot *plot, const wf_draws *draws, wf_variables variables)
{
    if (draws->chains < 2) {
        wf_error_set(&plot->error, WF_FAILED,
                     "ranks compare chains, and the run has one; run more, or plot \"trace\"");
        return;
    }
    wf_plot_explain(plot, "chains that agree stay near the band");
    paint_each(plot, draws, variables, variables.count ? MOST_TILES : USUAL_TILES, paint_ranks);
    wf_plot_tile(plot, 3, 440, 240);
}

/* Pairs */

/* A funnel's neck shows only on the logarithm of its scale. */
static wf_axis axis_for(const char *label, const double *x, int64_t count)
{
    double least = INFINITY;
    double greatest = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, x[i]);
        greatest = fmax(greatest, x[i]);
    }
    return (wf_axis){label, .log = least > 0 && greatest > LOG_WORTHY * least};
}

static void add_pair(wf_plot *plot, const wf_draws *draws, const wf_element *across,
                     const wf_element *up)
{
    const int64_t count = draws->chains * draws->draws;
    double *x = wf_element_draws(plot, draws, across);
    double *y = wf_element_draws(plot, draws, up);
    if (x && y) {
        wf_plot_add_chart(plot, &(wf_chart){NULL, axis_for(wf_element_title(across).text, x, count),
                                            axis_for(wf_element_title(up).text, y, count)});
        wf_plot_add_layer(plot, &(wf_layer){WF_MARK_POINTS, NULL, count, x, y, .color = WF_BLUE,
                                            .opacity = 0.25});
        add_divergences(plot, draws, x, y, draws->draws, true);
    }
    free(x);
    free(y);
}

void wf_plot_pairs(wf_plot *plot, const wf_draws *draws, wf_variables variables)
{
    wf_elements elements = {0};
    const int most = variables.count ? MOST_PAIRED : USUAL_PAIRED;
    const bool found = wf_elements_choose(plot, draws, variables, most, true, &elements);
    if (found && elements.count < 2)
        wf_error_set(&plot->error, WF_FAILED,
                     "a pair plot needs two elements or more; for one, plot \"density\"");
    for (int64_t i = 0; found && i < elements.count; i++)
        for (int64_t j = i + 1; j < elements.count; j++)
            add_pair(plot, draws, &elements.items[i], &elements.items[j]);
    wf_plot_tile(plot, elements.count > USUAL_PAIRED ? 5 : 3, 400, 330);
    free(elements.items);
}

/* Energy */

void wf_plot_energy(wf_plot *plot, const wf_draws *draws)
{
    const double *energy = figure_of(draws, "energy");
    if (!wf_draws_are_chains(draws)) {
        wf_error_set(&plot->error, WF_FAILED, "only the chains of NUTS have energies to plot");
        return;
    }
    const int64_t length = draws->draws;
    double *levels = wf_plot_numbers(plot, 2 * draws->chains * length);
    if (!levels)
        return;
    double *moves = levels + draws->chains * length;
    int64_t move_count = 0;
    double lowest = NAN;
    for (int64_t c = 0; c < draws->chains; c++) {
        const double *chain = energy + c * length;
        const double mean = wf_spread_of(chain, length, 1, levels + c * length).mean;
        for (int64_t t = 0; t < length; t++)
            levels[c * length + t] = chain[t] - mean;
        for (int64_t t = 1; t < length; t++)
            moves[move_count++] = chain[t] - chain[t - 1];
        lowest = fmin(lowest, wf_energy_fraction(chain, length));
    }
    const wf_span span = span_of(plot, levels, draws->chains * length + move_count);
    const wf_phrase title = wf_format("lowest E-BFMI %.2f; below 0.3, the changes are too narrow "
                                      "to explore the energy",
                                      lowest);
    wf_plot_add_chart(plot, &(wf_chart){title.text, {"energy"}});
    wf_plot_add_density(plot, levels, draws->chains * length, 1, span,
                        &(wf_layer){.label = "about the chain's mean"});
    wf_plot_add_density(plot, moves, move_count, 1, span, &(wf_layer){.label = "its changes"});
    free(levels);
    wf_plot_tile(plot, 1, 0, 0);
}
