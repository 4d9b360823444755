/* How long a figure of a million points takes to draw. */
#include "tests/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "ui/plot/plot.h"

enum { POINTS = 1000000 };

static bool time_plot(const char *name, const wf_layer *layer, double smoothing, int rounds,
                      wf_error *err)
{
    wf_plot plot = {0};
    wf_plot_add_chart(&plot, &(wf_chart){.title = name, .smoothing = smoothing});
    wf_plot_add_layer(&plot, layer);
    const wf_figure figure = wf_plot_figure(&plot);
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, 1280, 720);
    cairo_t *cr = cairo_create(surface);
    samples times = {0};
    bool ok = wf_plot_check(&plot, err);
    for (int round = 0; ok && round < rounds; round++) {
        const double start = wf_seconds();
        ok = wf_figure_draw(&figure, cr, (wf_box){0, 0, 1280, 720}, &(wf_viewpoint){0}, err);
        samples_add(&times, wf_seconds() - start);
    }
    if (ok)
        printf("  %-16s %6.1f ms\n", name, 1000 * samples_quantile(&times, 0.5));
    cairo_destroy(cr);
    cairo_surface_destroy(surface);
    wf_plot_clear(&plot);
    return ok;
}

bool bench_plotting(int rounds, wf_error *err)
{
    double *y = wf_alloc_array(POINTS, sizeof *y, err);
    if (!y)
        return false;
    for (int64_t i = 0; i < POINTS; i++)
        y[i] = 3 / (1 + (double)i / 1e5) + sin((double)(i * i)) / 4;
    printf("\nDrawing a million points at 1280x720\n");
    const wf_layer line = {WF_MARK_LINE, .count = POINTS, .y = y};
    const wf_layer points = {WF_MARK_POINTS, .count = POINTS, .y = y};
    const wf_layer cells = {WF_MARK_CELLS, .count = POINTS, .y = y, .columns = 1000};
    const bool ok = time_plot("line", &line, 0, rounds, err) &&
                    time_plot("smoothed", &line, 0.99, rounds, err) &&
                    time_plot("scatter", &points, 0, rounds, err) &&
                    time_plot("heat map", &cells, 0, rounds, err);
    free(y);
    return ok;
}
