/* Real windows on a real display, worked by keys and the pointer and judged by their pixels. */
#include <signal.h>
#include <stdlib.h>

#include "tests/storage/fixture.h"
#include "tests/support/display.h"
#include "ui/viewer/controls.h"
#include "ui/viewer/viewer.h"

enum { WIDTH = 800, HEIGHT = 600, FRAMES = 20 };

/* Frame t, from 0, is all of one grey. */
#define SHOW_CLIP                                                           \
    "local greys = {} for t = 0, 19 do greys[t + 1] = {{100 + 5 * t}} end " \
    "show(video.clip(tensor(greys, 'time', 'height', 'width'), {fps = 2}))"

static const char *need_display(void)
{
    const char *variable = display_variable();
    if (!variable)
        test_fail("Xvfb cannot be run; ./dev test installs it");
    return variable;
}

static program open_program(const char *const *words)
{
    const program running = program_start(&(program_options){.variable = need_display()}, words);
    display_take_window("^weft", WIDTH, HEIGHT);
    return running;
}

static void quit(program running)
{
    display_do("key", "q");
    assert_status(program_wait(running), 0);
}

static int frame_in(const wf_frames *screen)
{
    const uint32_t color = pixel_at(screen, 0, screen->height / 2, screen->width / 2);
    const int grey = (int)(color & 0xFF);
    return color == 0x010101U * (uint32_t)grey && grey >= 100 ? (grey - 100) / 5 : -1;
}

static bool bar_is_at_the_foot(const wf_frames *screen)
{
    const int64_t top = screen->height - WF_BAR_HEIGHT;
    const int64_t right = screen->width - 1;
    return pixel_at(screen, 0, top - 1, right) == WF_COLOR_PAGE &&
           pixel_at(screen, 0, top, right) == WF_COLOR_BAR &&
           pixel_at(screen, 0, screen->height - 1, right) == WF_COLOR_BAR;
}

static void a_clip_steps_scrubs_plays_and_resizes(void **state)
{
    (void)state;
    const program running = open_program(WORDS("-e", SHOW_CLIP));
    display_do("key", "End");
    display_await(frame_in(&screen) == FRAMES - 1 && bar_is_at_the_foot(&screen));
    display_do("key", "Home", "shift+Right", "Right", "Right", "Left");
    display_await(frame_in(&screen) == 11);

    const wf_box slider =
        wf_controls_place((wf_box){0, 0, WIDTH, HEIGHT}, &(wf_playhead){FRAMES}).slider;
    display_point(slider.x + slider.width * 3 / (FRAMES - 1), slider.y + 10);
    display_do("mousedown", "1");
    display_await(frame_in(&screen) == 3);
    display_point(slider.x + slider.width * 15 / (FRAMES - 1), 50);
    display_do("mouseup", "1");
    display_await(frame_in(&screen) == 15);

    display_resize(1100, 500);
    display_await(frame_in(&screen) == 15 && bar_is_at_the_foot(&screen));
    display_do("key", "space");
    display_await(frame_in(&screen) >= 0 && frame_in(&screen) != 15);
    quit(running);
}

static int saved_frame(const char *name)
{
    const decoded_clip file = read_clip(scratch_path(name).text);
    const wf_frames picture = frames_of(file.pixels);
    assert_true(picture.width == WIDTH && picture.height == HEIGHT - WF_BAR_HEIGHT);
    const int frame = frame_in(&picture);
    wf_tensor_unref(file.pixels);
    return frame;
}

static bool has_notice(const wf_frames *screen)
{
    return pixel_at(screen, 0, HEIGHT - WF_BAR_HEIGHT - 16, 16) == WF_COLOR_BAR;
}

static void keys_are_listed_and_saving_replaces_no_file(void **state)
{
    (void)state;
    const char *const stem = "weft-20-frames-of-1x1-at-2-fps-10-00-s";
    scratch_write(wf_format("%s.png", stem).text, "precious");
    const program running = open_program(WORDS("-e", SHOW_CLIP));
    display_do("key", "End", "question");
    display_await(pixel_at(&screen, 0, HEIGHT / 2, 185) == WF_COLOR_BAR);
    display_do("key", "Escape"); /* It closes the list, and not the window. */
    display_await(frame_in(&screen) == FRAMES - 1 && !has_notice(&screen));
    display_do("key", "s", "Left", "s");
    display_await(has_notice(&screen));
    quit(running);
    assert_string_equal(scratch_read(wf_format("%s.png", stem).text), "precious");
    assert_int_equal(saved_frame(wf_format("%s-2.png", stem).text), FRAMES - 1);
    assert_int_equal(saved_frame(wf_format("%s-3.png", stem).text), FRAMES - 2);
}

/* The columns of the screen's middle row that the one bar covers. */
typedef struct {
    int64_t left;
    int64_t width;
} span;

static span bar_in(const wf_frames *screen)
{
    span bar = {0};
    for (int64_t x = screen->width - 1; x >= 0; x--)
        if (color_distance(pixel_at(screen, 0, HEIGHT / 2 - 60, x), wf_palette(1)) < 50)
            bar = (span){x, bar.width + 1};
    return bar;
}

static bool is_near(span got, int64_t left, int64_t width)
{
    return llabs(got.left - left) <= 4 && llabs(got.width - width) <= 4;
}

static bool has_readout(const wf_frames *screen)
{
    const int64_t rows = HEIGHT / 2 - WF_BAR_HEIGHT;
    const wf_frames below = {screen->pixels + 3 * WIDTH * (HEIGHT / 2), 1, rows, WIDTH, 3};
    return count_color(&below, 0, WF_COLOR_INK, 40) > 0;
}

static void a_tall_plot_scrolls_to_its_last_panel(void **state)
{
    (void)state;
    enum { PANELS = 8 };
    setenv("DISPLAY", strchr(need_display(), '=') + 1, true);
    wf_plot plot = {0};
    for (int i = 1; i <= PANELS; i++) {
        wf_plot_add_chart(&plot, &(wf_chart){0});
        wf_plot_add_layer(&plot, &(wf_layer){WF_MARK_BARS, NULL, 1, &(double){5}, &(double){9},
                                             .color = i == PANELS ? 2 : 3});
        wf_plot_widen(&plot);
    }
    wf_error err = {0};
    assert_ok(wf_viewer_show_plot(&plot, "", &err), err);
    wf_plot_clear(&plot);
    display_take_window("^weft", WIDTH, HEIGHT);
    display_await(count_color(&screen, 0, wf_palette(3), 50) > 1000 &&
                  count_color(&screen, 0, wf_palette(2), 50) == 0);
    display_do("key", "--repeat", "12", "Next");
    display_await(count_color(&screen, 0, wf_palette(2), 50) > 1000);
    display_point(WIDTH / 2.0, HEIGHT / 2.0);
    display_do("click", "--repeat", "10", "--delay", "1", "4");
    display_await(count_color(&screen, 0, wf_palette(2), 50) == 0);
    display_do("key", "q");
    wf_viewer_wait();
}

static void a_plot_zooms_pans_and_reads_out(void **state)
{
    (void)state;
    setenv("DISPLAY", strchr(need_display(), '=') + 1, true);
    wf_plot plot = {0};
    wf_plot_add_chart(&plot, &(wf_chart){.x.to = 10, .y.to = 10});
    wf_plot_add_layer(&plot, &(wf_layer){WF_MARK_BARS, NULL, 1, &(double){5}, &(double){9}});
    wf_error err = {0};
    assert_ok(wf_viewer_show_plot(&plot, "", &err), err);
    wf_plot_clear(&plot);
    display_take_window("^weft", WIDTH, HEIGHT);
    span whole = {0};
    display_await(bar_is_at_the_foot(&screen) && (whole = bar_in(&screen)).width > 40 &&
                  !has_readout(&screen));

    const int64_t middle = whole.left + whole.width / 2;
    display_point((double)middle, HEIGHT / 2.0 + 30);
    display_await(has_readout(&screen));
    display_do("click", "--repeat", "2", "--delay", "1", "4"); /* the wheel, by 1.25 each */
    const int64_t zoomed = whole.width * 25 / 16;
    display_await(is_near(bar_in(&screen), middle - zoomed / 2, zoomed));
    display_do("mousedown", "1", "mousemove_relative", "100", "0", "mouseup", "1");
    display_await(is_near(bar_in(&screen), middle - zoomed / 2 + 100, zoomed));
    display_do("key", "0");
    display_await(is_near(bar_in(&screen), whole.left, whole.width));
    display_do("key", "q");
    wf_viewer_wait();
}

static void a_dashboard_follows_a_run_of_another_process(void **state)
{
    test_run run;
    wf_error err = {0};
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err) && run_advance(&run, 1, 10, &err), err);
    const program running = open_program(WORDS("watch", "last"));
    display_await(count_color(&screen, 0, wf_palette(1), 8) > 100 &&
                  count_color(&screen, 0, wf_palette(2), 8) == 0);
    for (int64_t step = 11; step <= 12; step++)
        assert_ok(run.recorder.metric(run.recorder.context, "eval/loss", step, 1, &err), err);
    assert_ok(run_advance(&run, 11, 12, &err) && run_end(&run, 12, WF_OK, &err), err);
    display_await(count_color(&screen, 0, wf_palette(2), 8) > 50);
    display_take_window("step 12.*done", WIDTH, HEIGHT);
    quit(running);
}

static void a_game_takes_clicks_and_gives_its_score_at_ctrl_c(void **state)
{
    (void)state;
    const program running = open_program(WORDS("-e", "print(play('tictactoe') == 0)"));
    display_await(pixel_at(&screen, 0, HEIGHT - 1, WIDTH - 1) == WF_COLOR_BAR);
    const wf_frames before = display_look();
    const int64_t black = count_color(&before, 0, 0, 0);
    display_point(WIDTH / 2.0, HEIGHT / 3.0);
    display_do("click", "1");
    display_await(count_color(&screen, 0, 0, 0) < black - 2000);
    kill(running.pid, SIGINT);
    const program_result result = program_wait(running);
    assert_status(result, 0);
    assert_non_null(strstr(result.out, "after 1 step\ntrue\n"));
}

int main(void)
{
    unsetenv("SDL_VIDEODRIVER");
    unsetenv("WAYLAND_DISPLAY");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clip_steps_scrubs_plays_and_resizes),
        cmocka_unit_test(keys_are_listed_and_saving_replaces_no_file),
        cmocka_unit_test(a_tall_plot_scrolls_to_its_last_panel),
        cmocka_unit_test(a_plot_zooms_pans_and_reads_out),
        cmocka_unit_test(a_game_takes_clicks_and_gives_its_score_at_ctrl_c),
        store_test(a_dashboard_follows_a_run_of_another_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
