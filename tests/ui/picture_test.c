/* The presentation of a summary, in exported files and in the window. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/media/summary.h"
#include "tests/support/pictures.h"
#include "ui/plot/film.h"
#include "ui/plot/tile.h"
#include "ui/viewer/viewer.h"
#include "ui/viewer/window.h"

enum { SAMPLES = 8, SIDE = 16, INPUTS = 2, FRAMES = 5 };

/* Each frame is one grey, which says where it came from. */
static uint32_t grey_of(int sample, bool truth, int time)
{
    const int level = 100 + 16 * sample + (truth && time >= INPUTS ? 8 : 0) + time;
    return 0x010101U * (uint32_t)level;
}

typedef struct {
    wf_media items[3 * SAMPLES];
    wf_exhibit exhibit;
    wf_film *film;
    wf_figure figure;
    wf_window window;
} fixture;

/* Items are kept in reverse, as an exhibit's order is free. */
static bool keep_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                      wf_error *err)
{
    fixture *f = context;
    const wf_media_kind kind = wf_tensor_shape(pixels)->rank == 4 ? WF_MEDIA_CLIP : WF_MEDIA_IMAGE;
    f->items[WF_COUNT(f->items) - ++f->exhibit.count] =
        (wf_media){wf_intern(name, err), 1, kind, wf_tensor_ref(pixels), 10, json_incref(details)};
    return true;
}

static int make_summary(void **state)
{
    static fixture f;
    f = (fixture){.exhibit = {"a title with a broken \xff byte", f.items, 0}};
    wf_tensor *clips[SAMPLES][2];
    wf_continuation samples[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        clips[i][0] = flat_clip((wf_frames){NULL, FRAMES, SIDE, SIDE, 3}, 100 + 16 * i, 1);
        clips[i][1] =
            flat_clip((wf_frames){NULL, FRAMES - INPUTS, SIDE, SIDE, 3}, 108 + 16 * i + INPUTS, 1);
        const wf_frames predicted = frames_of(clips[i][0]);
        samples[i] = (wf_continuation){wf_frames_slice(&predicted, 0, INPUTS),
                                       wf_frames_slice(&predicted, INPUTS, FRAMES - INPUTS),
                                       frames_of(clips[i][1])};
    }
    wf_error err = {0};
    const wf_clip_summary summary = {"decode_0", 2, SAMPLES, true, keep_item, &f};
    assert_ok(wf_clip_summary_emit(&summary, samples, SAMPLES, &err), err);
    for (int i = 0; i < SAMPLES; i++) {
        wf_tensor_unref(clips[i][0]);
        wf_tensor_unref(clips[i][1]);
    }
    f.film = wf_film_open(&f.exhibit, &err);
    assert_ok(f.film != NULL, err);
    f.figure = wf_film_figure(f.film);
    unsetenv("DISPLAY");
    unsetenv("WAYLAND_DISPLAY");
    setenv("SDL_VIDEODRIVER", "dummy", 1);
    *state = &f;
    return 0;
}

static int free_summary(void **state)
{
    fixture *f = *state;
    wf_window_close(&f->window);
    wf_film_free(f->film);
    for (int i = 0; i < WF_COUNT(f->items); i++) {
        wf_tensor_unref(f->items[i].data);
        json_decref(f->items[i].details);
    }
    return 0;
}

static decoded_clip export_and_read(const wf_exhibit *exhibit, const char *name)
{
    wf_error err = {0};
    assert_ok(wf_exhibit_export(exhibit, scratch_path(name).text, &err), err);
    return read_clip(scratch_path(name).text);
}

/* The pixels of a frame at a zoom, all of which show, and those of the border around it. */
static int64_t inner_area(int64_t zoom)
{
    return SIDE * zoom * SIDE * zoom;
}

static int64_t border_area(int64_t zoom, int64_t border)
{
    return (SIDE * zoom + 2 * border) * (SIDE * zoom + 2 * border) - inner_area(zoom);
}

/* The top left corner of the first 4x4 square of a colour; text has none. */
static wf_box find_tile(const wf_frames *frames, int64_t time, uint32_t color)
{
    for (int64_t y = 0; y + 4 <= frames->height; y++) {
        for (int64_t x = 0; x + 4 <= frames->width; x++) {
            int same = 0;
            while (same < 16 && pixel_at(frames, time, y + same / 4, x + same % 4) == color)
                same++;
            if (same == 16)
                return (wf_box){(double)x, (double)y};
        }
    }
    test_fail("no tile has the colour %06X", color);
}

enum { FOOT = 52 };

static void mp4_shows_blue_inputs_and_then_red_predictions(void **state)
{
    const fixture *f = *state;
    const decoded_clip clip = export_and_read(&f->exhibit, "summary.mp4");
    const wf_frames frames = frames_of(clip.pixels);
    /* Two pages, each of five frames that last half a second. */
    assert_int_equal(frames.count, 2 * FRAMES * 5);
    assert_close(clip.fps, 10, 1e-3, 0);
    assert_true(frames.width == f->figure.width && frames.height == f->figure.height);
    for (int t = 0; t < FRAMES; t++) {
        const uint32_t shown = t < INPUTS ? WF_COLOR_INPUT : WF_COLOR_PREDICTED;
        const uint32_t other = t < INPUTS ? WF_COLOR_PREDICTED : WF_COLOR_INPUT;
        /* Decoding blends the colour of the outermost pixel on each side of a border. */
        assert_in_range(count_above(&frames, FOOT, 5 * t, shown, 12), 8 * border_area(12, 6) / 2,
                        8 * border_area(12, 6));
        assert_int_equal(count_above(&frames, FOOT, 5 * t, other, 12), 0);
    }
    wf_tensor_unref(clip.pixels);
}

static void png_has_time_across_and_truth_beneath(void **state)
{
    fixture *f = *state;
    f->exhibit.glance = true;
    const decoded_clip clip = export_and_read(&f->exhibit, "summary.png");
    const wf_frames sheet = frames_of(clip.pixels);
    assert_int_equal(sheet.count, 1);
    assert_int_equal(count_color(&sheet, 0, WF_COLOR_INPUT, 0), 4 * 2 * INPUTS * border_area(8, 4));
    assert_int_equal(count_color(&sheet, 0, WF_COLOR_PREDICTED, 0),
                     4 * 2 * (FRAMES - INPUTS) * border_area(8, 4));
    const wf_box input = find_tile(&sheet, 0, grey_of(3, false, 0));
    const wf_box predicted = find_tile(&sheet, 0, grey_of(3, false, 4));
    const wf_box truth = find_tile(&sheet, 0, grey_of(3, true, 4));
    assert_true(predicted.x > input.x && predicted.y == input.y);
    assert_true(truth.x == predicted.x && truth.y > predicted.y);
    wf_tensor_unref(clip.pixels);
}

static void plain_pictures_of_any_size_are_exported(void **state)
{
    (void)state;
    const wf_frames sizes[] = {{NULL, 1, 1, 1, 1}, {NULL, 3, 33, 65, 3}, {NULL, 1, 2, 5000, 1}};
    for (int i = 0; i < WF_COUNT(sizes); i++) {
        const wf_media item = {"clip", 1, WF_MEDIA_CLIP, flat_clip(sizes[i], 0x77, 0), 25};
        const decoded_clip clip = export_and_read(&(wf_exhibit){NULL, &item, 1}, "plain.mkv");
        const wf_frames frames = frames_of(clip.pixels);
        assert_int_equal(frames.count, sizes[i].count);
        assert_true(count_color(&frames, 0, 0x777777, 0) >
                    1800); /* the widest is shrunk to a slide */
        assert_int_equal(count_color(&frames, 0, WF_COLOR_PREDICTED, 0), 0);
        wf_tensor_unref(clip.pixels);
        wf_tensor_unref(item.data);
    }
}

static void what_is_no_picture_is_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_media item = {"sample", 1, WF_MEDIA_TEXT, wf_tensor_scalar(WF_UINT8, 1, &err)};
    const wf_exhibit exhibit = {NULL, &item, 1};
    assert_false(wf_exhibit_export(&exhibit, scratch_path("none.mp4").text, &err));
    assert_contains(err.message, "no clip or image");
    item.kind = WF_MEDIA_CLIP;
    assert_false(wf_exhibit_export(&exhibit, scratch_path("none.mp4").text, &err));
    assert_contains(err.message, "cannot show 'sample': pixels are uint8 [time,");
    assert_int_not_equal(access(scratch_path("none.mp4").text, F_OK), 0);
    wf_tensor_unref(item.data);
}

static void open_window(fixture *f)
{
    wf_error err = {0};
    assert_ok(wf_window_open(&f->window, &f->figure, "test", 0, &err), err);
}

/* A new image of the window as it is at a time. */
static wf_tensor *screenshot(fixture *f, double now)
{
    wf_error err = {0};
    for (SDL_Event event; SDL_PollEvent(&event);)
        wf_window_handle(&f->window, &event, now);
    assert_ok(wf_window_update(&f->window, now, &err), err);
    const SDL_Surface *screen = SDL_GetWindowSurface(f->window.handle);
    wf_tensor *image = flat_clip((wf_frames){NULL, 1, screen->h, screen->w, 3}, 0, 0);
    require(SDL_ConvertPixels(screen->w, screen->h, screen->format->format, screen->pixels,
                              screen->pitch, SDL_PIXELFORMAT_RGB24, wf_tensor_edit(image),
                              3 * screen->w) == 0);
    return image;
}

/* Checks that the window shows this frame of this sample, beside its truth, in exact squares. */
static void check_window(fixture *f, double now, int sample, int time, int64_t zoom)
{
    wf_tensor *image = screenshot(f, now);
    const wf_frames screen = frames_of(image);
    const int64_t foot = WF_BAR_HEIGHT + FOOT;
    const uint32_t border = time < INPUTS ? WF_COLOR_INPUT : WF_COLOR_PREDICTED;
    assert_int_equal(count_above(&screen, foot, 0, border, 0),
                     8 * border_area(zoom, zoom == 12 ? 6 : 4));
    assert_int_equal(count_color(&screen, 0, grey_of(sample, false, time), 0),
                     (time < INPUTS ? 2 : 1) * inner_area(zoom));
    const wf_box predicted = find_tile(&screen, 0, grey_of(sample, false, time));
    const wf_box truth = find_tile(&screen, 0, grey_of(sample, true, time));
    assert_true(truth.y == predicted.y && (time < INPUTS || truth.x > predicted.x));
    wf_tensor_unref(image);
}

static void press(SDL_Keycode key)
{
    require(SDL_PushEvent(&(SDL_Event){.key = {.type = SDL_KEYDOWN, .keysym = {.sym = key}}}) == 1);
}

static void type(fixture *f, char character, double now)
{
    wf_window_handle(&f->window, &(SDL_Event){.text = {SDL_TEXTINPUT, .text = {character}}}, now);
}

static void window_plays_by_the_clock_and_loops(void **state)
{
    fixture *f = *state;
    open_window(f);
    SDL_SetWindowSize(f->window.handle, f->figure.width, f->figure.height + WF_BAR_HEIGHT);
    check_window(f, 0.125, 0, 0, 12);
    assert_close(wf_window_rest(&f->window, 0.125), 0.375, 1e-12, 0);
    check_window(f, 1.6, 3, 3, 12);
    check_window(f, 3.6, 7, 2, 12);
    check_window(f, 5.6, 1, 1, 12);
}

static void window_pauses_steps_resizes_and_closes(void **state)
{
    fixture *f = *state;
    open_window(f);
    SDL_SetWindowSize(f->window.handle, 701, 475 + WF_BAR_HEIGHT);
    check_window(f, 0.6, 0, 1, 6);
    type(f, ' ', 0.6);
    check_window(f, 9, 0, 1, 6);
    assert_close(wf_window_rest(&f->window, 9), INFINITY, 0, 0);
    press(SDLK_RIGHT);
    check_window(f, 9, 0, 2, 6);
    press(SDLK_HOME);
    press(SDLK_LEFT);
    check_window(f, 9, 7, 4, 6);
    type(f, ' ', 20);
    check_window(f, 20, 7, 4, 6);
    check_window(f, 20.5, 0, 0, 6);
    type(f, ']', 20.5);
    check_window(f, 21, 0, 2, 6);
    assert_false(f->window.closed);
    type(f, 'q', 21);
    assert_true(f->window.closed);
}

static bool show_summary(const fixture *f, const char *remedy, wf_error *err)
{
    wf_plot plot = {0};
    wf_plot_add_exhibit(&plot, &f->exhibit);
    const bool ok = wf_viewer_show_plot(&plot, remedy, err);
    wf_plot_clear(&plot);
    return ok;
}

static void assert_no_children(void)
{
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void viewers_run_beside_weft_and_leave_no_zombie(void **state)
{
    const fixture *f = *state;
    wf_error err = {0};
    assert_ok(show_summary(f, "", &err), err);
    assert_ok(show_summary(f, "", &err), err);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), 0);
    wf_interrupt_set(true);
    wf_viewer_wait();
    wf_interrupt_set(false);
    assert_no_children();
}

static void without_a_display_the_message_gives_the_remedy(void **state)
{
    const fixture *f = *state;
    wf_error err = {0};
    setenv("SDL_VIDEODRIVER", "absent", 1);
    assert_false(show_summary(f, "export it", &err));
    assert_contains(err.message, "cannot reach the display");
    assert_contains(err.message, "; export it");
    assert_no_children();

    unsetenv("SDL_VIDEODRIVER");
    assert_false(wf_viewer_has_display());
    assert_false(show_summary(f, "export it", &err));
    assert_string_equal(err.message, "there is no display to open a window on; export it");
}

#define summary_test(test) cmocka_unit_test_setup_teardown(test, make_summary, free_summary)

int main(void)
{
    const struct CMUnitTest tests[] = {
        summary_test(mp4_shows_blue_inputs_and_then_red_predictions),
        summary_test(png_has_time_across_and_truth_beneath),
        cmocka_unit_test(plain_pictures_of_any_size_are_exported),
        cmocka_unit_test(what_is_no_picture_is_refused),
        summary_test(window_plays_by_the_clock_and_loops),
        summary_test(window_pauses_steps_resizes_and_closes),
        summary_test(viewers_run_beside_weft_and_leave_no_zombie),
        summary_test(without_a_display_the_message_gives_the_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
