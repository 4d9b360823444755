/* Plots: their ticks, pixels, files and text, and the functions that make them. */
#include <stdlib.h>

#include "tests/support/lua.h"
#include "tests/support/pictures.h"
#include "tests/support/program.h"
#include "ui/plot/chart.h"
#include "ui/plot/print.h"

enum { WIDTH = 400, HEIGHT = 300 };

static const wf_box page = {0, 0, WIDTH, HEIGHT};

static wf_plot plot_of(const wf_chart *chart, const wf_layer *layer)
{
    wf_plot plot = {0};
    wf_plot_add_chart(&plot, chart);
    wf_plot_add_layer(&plot, layer);
    assert_ok(plot.error.status == WF_OK, plot.error);
    return plot;
}

static wf_box area_of(const wf_plot *plot, const wf_viewpoint *view)
{
    wf_box area = {0};
    assert_int_equal(wf_plot_figure(plot).locate(plot, page, view, 200, 150, &area), 0);
    return area;
}

/* The pixels near a colour, in a part of the chart's area that is given in shares of it. */
static int count_in(const wf_plot *plot, const wf_viewpoint *view, wf_box part, wf_color color)
{
    static uint32_t pixels[HEIGHT][WIDTH];
    cairo_surface_t *surface = cairo_image_surface_create_for_data(
        (unsigned char *)pixels, CAIRO_FORMAT_RGB24, WIDTH, HEIGHT, sizeof *pixels);
    cairo_t *cr = cairo_create(surface);
    const wf_figure figure = wf_plot_figure(plot);
    wf_error err = {0};
    assert_ok(wf_figure_draw(&figure, cr, page, view, &err), err);
    cairo_destroy(cr);
    cairo_surface_destroy(surface);
    const wf_box area = area_of(plot, view);
    int count = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            count += wf_box_holds(part, (x - area.x) / area.width, (y - area.y) / area.height) &&
                     color_distance(pixels[y][x] & 0xFFFFFF, color) < 48;
    return count;
}

static int ink_in(const wf_plot *plot, wf_box part)
{
    return count_in(plot, &(wf_viewpoint){0}, part, wf_palette(1));
}

static void assert_ticks(wf_ruler ruler, const char *expected)
{
    const wf_ticks ticks = wf_ruler_ticks(&ruler, 5, false);
    wf_phrase labels = {0};
    for (int i = 0; i < ticks.count; i++)
        labels = wf_format("%s%s%s", labels.text, i ? " " : "", ticks.items[i].label);
    assert_string_equal(labels.text, expected);
}

static void ticks_are_round_and_tell_neighbours_apart(void **state)
{
    (void)state;
    assert_ticks((wf_ruler){false, -0.13, 0.71}, "0 0.2 0.4 0.6");
    assert_ticks((wf_ruler){false, 1, 1e6}, "200k 400k 600k 800k 1M");
    assert_ticks((wf_ruler){false, 100000, 100002}, "100000.0 100000.5 100001.0 100001.5 100002.0");
    assert_ticks((wf_ruler){false, 0, 4e-9}, "0 1e-9 2e-9 3e-9 4e-9");
    assert_ticks((wf_ruler){true, -2.1, 1.2}, "0.01 0.1 1 10");
}

static void one_spike_among_a_million_points_is_seen(void **state)
{
    (void)state;
    enum { COUNT = 1000000 };
    double *y = calloc(COUNT, sizeof *y);
    require(y);
    y[700001] = 1;
    wf_plot plot = plot_of(&(wf_chart){0}, &(wf_layer){WF_MARK_LINE, NULL, COUNT, NULL, y});
    assert_true(ink_in(&plot, (wf_box){0.69, 0, 0.02, 0.5}) > 100);
    assert_int_equal(ink_in(&plot, (wf_box){0, 0, 0.68, 0.9}), 0);
    wf_plot_clear(&plot);
    free(y);
}

static void values_that_are_not_finite_are_gaps_with_marks(void **state)
{
    (void)state;
    const double y[] = {1, 1, NAN, 1, 1, INFINITY, 1, 1, -INFINITY, 1, 1};
    wf_plot plot = plot_of(&(wf_chart){0}, &(wf_layer){WF_MARK_LINE, NULL, 11, NULL, y});
    assert_true(ink_in(&plot, (wf_box){0, 0.4, 0.1, 0.2}) > 10);
    for (int gap = 0; gap < 3; gap++) {
        const double x = 0.15 + 0.3 * gap;
        assert_int_equal(ink_in(&plot, (wf_box){x, 0.1, 0.1, 0.8}), 0);
        assert_true(ink_in(&plot, (wf_box){x, gap < 2 ? 0 : 0.9, 0.1, 0.1}) > 5);
    }
    wf_plot_clear(&plot);
}

static double value_under(const wf_plot *plot, const wf_viewpoint *view, double x)
{
    const wf_panel panel = wf_plot_panel(plot, 0, view);
    wf_stage stage = wf_stage_of(&panel);
    wf_stage_place(&stage, area_of(plot, view));
    return wf_ruler_value(&stage.x, x);
}

static void zoom_keeps_the_pointer_on_its_value_and_pan_drags_it(void **state)
{
    (void)state;
    const double y[] = {1, 3, 2, 5};
    wf_plot plot = plot_of(&(wf_chart){0}, &(wf_layer){WF_MARK_LINE, NULL, 4, NULL, y});
    const wf_figure figure = wf_plot_figure(&plot);
    wf_viewpoint view = {0};
    const double pointed = value_under(&plot, &view, 250);
    const double beside = value_under(&plot, &view, 260);
    wf_figure_zoom(&figure, page, &view, 250, 100, 2);
    assert_close(value_under(&plot, &view, 250), pointed, 1e-9, 0);
    assert_close(value_under(&plot, &view, 270), beside, 1e-9, 0);
    wf_figure_pan(&figure, page, &view, 250, 100, 30, 0);
    assert_close(value_under(&plot, &view, 280), pointed, 1e-9, 0);
    wf_viewpoint_reset(&view);
    assert_close(value_under(&plot, &view, 260), beside, 1e-9, 0);
    wf_plot_clear(&plot);
}

static void svg_keeps_any_text_as_text_and_shows_the_value_pointed_at(void **state)
{
    (void)state;
    const double y[] = {1, 2.71828, 3};
    wf_plot plot = plot_of(&(wf_chart){.title = "<b>&\xFF\033 β"},
                           &(wf_layer){WF_MARK_LINE, "</text>", 3, NULL, y});
    const wf_figure figure = wf_plot_figure(&plot);
    const wf_viewpoint view = {.pointing = true, figure.width / 2.0, figure.height / 2.0};
    wf_error err = {0};
    assert_ok(wf_figure_export(&figure, &view, scratch_path("text.svg").text, &err), err);
    const char *svg = scratch_read("text.svg");
    assert_contains(svg, ">&#60;b&#62;&#38;�� β</text>");
    assert_contains(svg, ">&#60;/text&#62;  2.71828</text>");
    wf_plot_clear(&plot);
}

static void mean_band_and_histogram_have_the_right_figures(void **state)
{
    (void)state;
    const wf_layer lines[] = {{WF_MARK_LINE, NULL, 3, NULL, (double[]){1, 2, NAN}},
                              {WF_MARK_LINE, NULL, 2, (double[]){2, 4}, (double[]){4, 1}}};
    wf_plot plot = {0};
    wf_plot_add_chart(&plot, &(wf_chart){0});
    wf_plot_add_mean(&plot, lines, 2);
    wf_plot_add_histograms(&plot, lines, 2, 0);
    const wf_panel panel = wf_plot_panel(&plot, 0, NULL);
    const wf_layer band = wf_chart_layer(&panel, 0);
    assert_int_equal(band.count, 4);
    assert_close(band.low[1], 3 - sqrt(2), 1e-12, 0);
    assert_close(wf_chart_layer(&panel, 1).y[1], 3, 0, 0);
    const wf_layer bars = wf_chart_layer(&panel, 3);
    assert_string_equal(bars.label, "(1 not finite)");
    assert_memory_equal(bars.x, ((double[]){1, 2, 3, 4}), 4 * sizeof(double));
    assert_memory_equal(bars.y, ((double[]){1, 1, 0, 0}), 4 * sizeof(double));
    wf_plot_clear(&plot);
}

static void every_mark_of_extreme_values_fits_a_plain_terminal(void **state)
{
    (void)state;
    const double sets[][4] = {{1.7e308, -1.7e308, 0, 1},
                              {5e-324, 0, 1e-310, 0},
                              {7, 7, 7, 7},
                              {NAN, NAN, INFINITY, -INFINITY},
                              {1, 1 + 1e-15, 1, 1}};
    for (int i = 0; i < WF_MARKS * WF_COUNT(sets) * 2; i++) {
        const double *v = sets[i / WF_MARKS / 2];
        const bool log = i / WF_MARKS % 2;
        const wf_layer layer = {(wf_plot_mark)(i % WF_MARKS), "é", 4, v, v, v, v, .columns = 2};
        wf_plot plot = plot_of(&(wf_chart){.x.log = log, .y.log = log}, &layer);
        wf_plot_add_histograms(&plot, &layer, layer.mark != WF_MARK_CELLS, 0);
        assert_true(count_in(&plot, &(wf_viewpoint){.pointing = true, 200, 150},
                             (wf_box){-1, -1, 3, 3}, WF_COLOR_PAGE) > 0);
        wf_text out = {0};
        wf_text_add_plot(&out, &(wf_terminal){.columns = 40, .rows = 20}, &plot);
        for (const char *c = wf_text_string(&out); *c; c++)
            assert_true(wf_print_width(c) <= 40 && (*c == '\n' || (*c >= ' ' && *c <= '~')));
        wf_text_clear(&out);
        wf_plot_clear(&plot);
    }
}

static void lua_takes_lists_tensors_and_tables_and_names_its_refusals(void **state)
{
    assert_runs(state, "plot({1, 2}, {up = {1, 2}, down = tensor({2, 1}, 'i')}, {to = 'a.svg'})");
    assert_contains(scratch_read("a.svg"), ">down</text>");
    assert_runs(state, "plot(tensor({{1, 2}, {3, 4}}, 'seed', 'epoch'), {to = 'a.svg'})");
    assert_contains(scratch_read("a.svg"), ">seed 2</text>");
    assert_contains(scratch_read("a.svg"), ">epoch</text>");
    assert_refuses(state, "plot({1, 2}, {1, 2, 3})", "x has 2 values and y has 3");
    assert_refuses(state, "plot({1, 2}, {smoth = 0.5})", "smooth");
    assert_refuses(state, "plot({1, 2}, {smooth = 1})", "from 0 to below 1");
    assert_refuses(state, "plot({1, 2}, {y_range = {2, 1}})", "the lesser first");
    assert_refuses(state, "plot({1, 2}, {to = 'a.doc'})", "end it in .png or .svg");
    assert_refuses(state, "plot({})", "no values");
    assert_refuses(state, "heatmap({{1, 2}, {3}})", "row 2 has 1 values");
}

static void stacks_keep_signs_apart_and_pass_over_nan(void **state)
{
    (void)state;
    const wf_layer layers[] = {{WF_MARK_BARS, NULL, 3, NULL, (double[]){1, -2, NAN}},
                               {WF_MARK_BARS, NULL, 2, NULL, (double[]){-3, 4}},
                               {WF_MARK_BARS, NULL, 3, NULL, (double[]){2, -1, 4}}};
    wf_plot plot = {0};
    wf_plot_add_bar_chart(&plot, &(wf_chart){0}, layers, 3, true);
    const wf_panel panel = wf_plot_panel(&plot, 0, NULL);
    assert_memory_equal(wf_chart_layer(&panel, 1).y, ((double[]){-3, 4}), 2 * sizeof(double));
    assert_memory_equal(wf_chart_layer(&panel, 2).y, ((double[]){3, -3, 4}), 3 * sizeof(double));
    wf_text out = {0};
    wf_text_add_plot(&out, &(wf_terminal){.colors = WF_256_COLORS, .columns = 60, .rows = 20},
                     &plot);
    assert_contains(wf_text_string(&out), "ooo"); /* as the legend would have it */
    wf_text_clear(&out);
    wf_plot_clear(&plot);
}

static void gallery_stretches_real_values_and_marks_nan(void **state)
{
    (void)state;
    wf_plot plot = {0};
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"height", 1}, {"width", 3}),
                                 (double[]){-1, 1, NAN}, &plot.error);
    const uint8_t expected[2][9] = {{0, 0, 0, 255, 255, 255, 255, 92, 92},
                                    {0, 0, 0, 51, 51, 51, 255, 92, 92}};
    for (int i = 0; i < 2; i++) {
        wf_plot_add_gallery(&plot, NULL, t, 0, 5 * i);
        const wf_panel panel = wf_plot_panel(&plot, i, NULL);
        assert_memory_equal(wf_tensor_data(wf_member_tensor(&panel, panel.json, "images")),
                            expected[i], 9);
    }
    wf_tensor_unref(t);
    wf_plot_clear(&plot);
}

static void points_without_an_x_are_marked_at_the_side(void **state)
{
    (void)state;
    wf_plot plot = plot_of(&(wf_chart){0},
                           &(wf_layer){WF_MARK_POINTS, NULL, 4, (double[]){1, NAN, 3, -INFINITY},
                                       (double[]){0, 1, 0, 1}});
    assert_true(ink_in(&plot, (wf_box){0, 0, 0.1, 0.1}) > 5);
    assert_true(ink_in(&plot, (wf_box){0.9, 0, 0.1, 0.1}) > 5);
    wf_plot_clear(&plot);
}

static void a_negative_spike_shows_in_a_wide_heat_map(void **state)
{
    (void)state;
    static const double cells[9000] = {[4500] = -50};
    wf_plot plot = plot_of(&(wf_chart){0},
                           &(wf_layer){WF_MARK_CELLS, .count = 9000, .y = cells, .columns = 3000});
    assert_true(count_in(&plot, &(wf_viewpoint){0}, (wf_box){0.4, 0.4, 0.2, 0.2}, wf_heat(0)) > 20);
    wf_plot_clear(&plot);
}

static void mean_outlives_a_line_that_turns_nan(void **state)
{
    (void)state;
    const wf_layer lines[] = {{WF_MARK_LINE, NULL, 3, NULL, (double[]){1, NAN, 1}},
                              {WF_MARK_LINE, NULL, 3, NULL, (double[]){3, 2, 3}}};
    wf_plot plot = {0};
    wf_plot_add_chart(&plot, &(wf_chart){0});
    wf_plot_add_mean(&plot, lines, 2);
    assert_true(ink_in(&plot, (wf_box){0.45, 0.4, 0.1, 0.2}) > 10);
    assert_true(ink_in(&plot, (wf_box){0.45, 0, 0.1, 0.1}) > 5);
    wf_plot_clear(&plot);
}

static void readout_keeps_to_the_half_away_from_the_point(void **state)
{
    (void)state;
    wf_plot plot = plot_of(&(wf_chart){.y.to = 10},
                           &(wf_layer){WF_MARK_LINE, NULL, 3, NULL, (double[]){1, 1, 1}});
    const wf_viewpoint view = {.pointing = true, 200, 230};
    const wf_box low = {0.6, 0.5, 0.4, 0.5};
    const wf_box high = {0, 0, 1, 0.5};
    assert_int_equal(count_in(&plot, &view, low, wf_palette(1)), ink_in(&plot, low));
    assert_true(count_in(&plot, &view, high, wf_palette(1)) > 30);
    wf_plot_clear(&plot);
}

static void names_are_all_shown_and_labels_are_ordered_and_counted(void **state)
{
    assert_runs(state, "local n, y = {}, {} for i = 1, 8 do n[i], y[i] = i .. 'attention/query', i "
                       "end bars(n, y, {to = 'a.svg'})");
    for (int i = 1; i <= 8; i++)
        assert_contains(scratch_read("a.svg"), wf_format(">%dattention/query<", i).text);
    assert_runs(state, "local t = {} for i = 1, 40 do t['layer' .. i] = {i, 1} end plot(t, {to = "
                       "'a.svg', width = 480, height = 300})");
    assert_contains(scratch_read("a.svg"), ">layer9<");
    assert_contains(scratch_read("a.svg"), " more<");
}

static void runs_are_plotted_in_the_terminal_and_exported(void **state)
{
    (void)state;
    weft_ok("-e",
            "local cfg = config('moe_tiny', 'batch_size=2,eval_examples=2')\n"
            "for seed = 1, 2 do\n"
            "  train(cfg, data.string(('warp and weft '):rep(99)), {steps = 2, seed = seed})\n"
            "end");
    const program_result shown = weft_ok("plot", "1,2", "loss");
    assert_contains(shown.out, "o run 2");
    assert_contains(shown.err, "there is no display; for a file, add --to");
    assert_contains(weft_ok("-e", "plot(runs(), {'loss', 'grad_norm'}, {mean = true})").out,
                    "mean and deviation of 2");
    assert_contains(assert_status(weft("plot", "1", "los"), 1).err, "loss");
    weft_ok("export", "1", "curves.svg");
    assert_contains(scratch_read("curves.svg"), ">eval/loss</text>");
    assert_contains(scratch_read("curves.svg"), ">grad_norm</text>");
}

static void plan_shows_which_device_holds_each_uneven_slice(void **state)
{
    (void)state;
    const char *text = weft_ok("plan", "moe_tiny", "--mesh", "data:3;model:2", "--layout",
                               "batch:data;experts:model", "--to", "plan.svg")
                           .out;
    assert_contains(text, "11-16      devices 5, 6");
    assert_contains(text, "5-8        devices 2, 4, 6");
    assert_contains(text, "layer*/experts/up/weight");
    for (const char *c = text; *c; c++)
        assert_true(wf_print_width(c) <= 80);
    assert_contains(scratch_read("plan.svg"), ">batch 6 of 16</text>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_and_tell_neighbours_apart),
        cmocka_unit_test(one_spike_among_a_million_points_is_seen),
        cmocka_unit_test(values_that_are_not_finite_are_gaps_with_marks),
        cmocka_unit_test(zoom_keeps_the_pointer_on_its_value_and_pan_drags_it),
        cmocka_unit_test(svg_keeps_any_text_as_text_and_shows_the_value_pointed_at),
        cmocka_unit_test(mean_band_and_histogram_have_the_right_figures),
        cmocka_unit_test(every_mark_of_extreme_values_fits_a_plain_terminal),
        lua_test(lua_takes_lists_tensors_and_tables_and_names_its_refusals),
        cmocka_unit_test(stacks_keep_signs_apart_and_pass_over_nan),
        cmocka_unit_test(gallery_stretches_real_values_and_marks_nan),
        cmocka_unit_test(points_without_an_x_are_marked_at_the_side),
        cmocka_unit_test(a_negative_spike_shows_in_a_wide_heat_map),
        cmocka_unit_test(mean_outlives_a_line_that_turns_nan),
        cmocka_unit_test(readout_keeps_to_the_half_away_from_the_point),
        lua_test(names_are_all_shown_and_labels_are_ordered_and_counted),
        cmocka_unit_test(runs_are_plotted_in_the_terminal_and_exported),
        cmocka_unit_test(plan_shows_which_device_holds_each_uneven_slice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
