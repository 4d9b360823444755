/* The panels of tinted text and of token maps, in a terminal and in pictures. */
#include "tests/support/pictures.h"
#include "tests/support/program.h"
#include "ui/plot/tokens.h"

static const wf_terminal plain = {.unicode = true, .columns = 40, .rows = 24};

/* The second token has one group, and the third none. */
static wf_plot tinted_plot(void)
{
    const wf_tinted_text text = {.tokens = (const char *const[]){"warp", " and", " weft"},
                                 .count = 3,
                                 .k = 2,
                                 .groups = (const int32_t[]){2, 1, 1, 0, 0, 0},
                                 .weights = (const double[]){0.75, 0.25, 0.5, 0, 0, 0},
                                 .noun = "expert",
                                 .legend = (const char *const[]){"first", "second"},
                                 .group_count = 2};
    wf_plot plot = {0};
    wf_plot_add_tinted_text(&plot, NULL, &text);
    return plot;
}

static wf_plot maps_plot(void)
{
    const wf_token_maps maps = {.shares = (const double[]){1, 0, 0.25, 0.75},
                                .count = 1,
                                .rows = 2,
                                .columns = 2,
                                .names = (const char *const[]){"head"},
                                .row_labels = (const char *const[]){"Tür", WF_SIGN_SPACE "zu"},
                                .column_labels = (const char *const[]){"ab", "c"}};
    wf_plot plot = {0};
    wf_plot_add_token_maps(&plot, NULL, &maps);
    return plot;
}

/* These two clear the plot. What they give lasts until the next call. */

static const char *printed(wf_plot plot, const wf_terminal *terminal)
{
    static char kept[4096];
    wf_text text = {0};
    wf_text_add_plot(&text, terminal, &plot);
    assert_in_range(text.length, 1, sizeof kept - 1);
    memcpy(kept, text.bytes, (size_t)text.length + 1);
    wf_text_clear(&text);
    wf_plot_clear(&plot);
    return kept;
}

static const char *drawn(wf_plot plot, double x, double y)
{
    const wf_figure figure = wf_plot_figure(&plot);
    const wf_viewpoint view = {.pointing = x > 0, .pointer_x = x, .pointer_y = y};
    wf_error err = {0};
    assert_ok(wf_figure_export(&figure, &view, scratch_path("panel.svg").text, &err), err);
    wf_plot_clear(&plot);
    return scratch_read("panel.svg");
}

static void without_colour_numbers_stand_under_the_tokens(void **state)
{
    (void)state;
    assert_string_equal(printed(tinted_plot(), &plain), "     warp and weft\n"
                                                        "1st  2    1   -\n"
                                                        "2nd  1    -   -\n"
                                                        "gate 7    5   -\n"
                                                        "\n"
                                                        " 1  first\n"
                                                        " 2  second\n");
}

static void with_colour_a_bar_shows_the_second_group(void **state)
{
    (void)state;
    const wf_terminal colored = {.unicode = true, .colors = WF_TRUE_COLORS, 40, 24};
    const char *text = printed(tinted_plot(), &colored);
    assert_contains(text, "\033[48;2;");
    assert_contains(text, "▔▔▔▔");
    assert_null(strstr(text, "1st"));
}

static void a_narrow_terminal_breaks_between_words(void **state)
{
    (void)state;
    const char *text = printed(tinted_plot(), &(wf_terminal){.columns = 15, .rows = 24});
    assert_contains(text, "     warp and\n");
    assert_contains(text, "      weft\n");
}

static void a_map_is_shaded_between_its_labels(void **state)
{
    (void)state;
    assert_string_equal(printed(maps_plot(), &plain), "    head\n"
                                                      "Tür ██  \n"
                                                      "␣zu ▒▒██\n"
                                                      "    a c \n"
                                                      "    b   \n");
    assert_contains(printed(maps_plot(), &(wf_terminal){.columns = 40, .rows = 24}),
                    "\n_zu ++##\n");
}

static void the_pointer_reads_a_tokens_gates(void **state)
{
    (void)state;
    assert_null(strstr(drawn(tinted_plot(), 0, 0), "expert 2"));
    const char *picture = drawn(tinted_plot(), 30, 25);
    assert_contains(picture, "expert 2  0.75");
    assert_contains(picture, "expert 1  0.25");
}

static void the_pointer_reads_a_cell_of_a_map(void **state)
{
    (void)state;
    wf_plot plot = maps_plot();
    const wf_figure figure = wf_plot_figure(&plot);
    const wf_box page = {0, 0, figure.width, figure.height};
    wf_box area = {0};
    assert_int_equal(figure.locate(&plot, page, &(wf_viewpoint){0}, 40, 40, &area), 0);
    const char *picture = drawn(plot, area.x + 0.25 * area.width, area.y + 0.75 * area.height);
    assert_contains(picture, "␣zu → ab");
    assert_contains(picture, "head  0.25");
    assert_contains(picture, "rotate(-90");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_colour_numbers_stand_under_the_tokens),
        cmocka_unit_test(with_colour_a_bar_shows_the_second_group),
        cmocka_unit_test(a_narrow_terminal_breaks_between_words),
        cmocka_unit_test(a_map_is_shaded_between_its_labels),
        cmocka_unit_test(the_pointer_reads_a_tokens_gates),
        cmocka_unit_test(the_pointer_reads_a_cell_of_a_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
