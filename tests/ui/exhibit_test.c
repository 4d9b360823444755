/* Exported presentations, decoded again. */
#include <math.h>

#include "src/media/grid.h"
#include "src/media/summary.h"
#include "tests/support/pictures.h"
#include "ui/commands/predicted_clips.h"
#include "ui/dashboard/records.h"
#include "ui/plot/film.h"
#include "ui/plot/tile.h"

enum { BLUE = WF_COLOR_INPUT, RED = WF_COLOR_PREDICTED, GREY = 0x010101, BORDER = 6 };
enum { FOOT = 52, SMALL_FOOT = 24 }; /* of a film of its own size, and of a brief one */

typedef struct {
    wf_media_list media;
    const char *makers[64];
    const char *maker; /* of what is added next */
    int64_t step;
    double fps;
    wf_tensor *decoded;
} fixture;

static int begin(void **state)
{
    static fixture f;
    f = (fixture){.maker = "", .fps = 4};
    *state = &f;
    return 0;
}

static int end(void **state)
{
    fixture *f = *state;
    wf_media_list_clear(&f->media);
    wf_tensor_unref(f->decoded);
    return 0;
}

static bool keep(void *context, const char *name, wf_tensor *pixels, json_t *details, wf_error *err)
{
    fixture *f = context;
    const wf_media_kind kind = wf_tensor_shape(pixels)->rank == 4 ? WF_MEDIA_CLIP : WF_MEDIA_IMAGE;
    const wf_media item = {wf_intern(name, err),  f->step, kind,
                           wf_tensor_ref(pixels), f->fps,  json_incref(details)};
    require(f->media.count < WF_COUNT(f->makers));
    f->makers[f->media.count] = f->maker;
    return wf_list_add(&f->media, item, err);
}

/* One input of the grey `truth`, and then size.count frames that are predicted as `guess`. */
static void add_summary(fixture *f, const char *tag, wf_frames size, int guess, int truth)
{
    wf_tensor *outputs = flat_clip(size, guess, 0);
    wf_tensor *targets = flat_clip(size, truth, 0);
    const wf_frames real = frames_of(targets);
    const wf_continuation sample = {wf_frames_slice(&real, 0, 1), frames_of(outputs), real};
    wf_error err = {0};
    assert_ok(wf_clip_summary_emit(&(wf_clip_summary){tag, 2, 1, true, keep, f}, &sample, 1, &err),
              err);
    wf_tensor_unref(outputs);
    wf_tensor_unref(targets);
}

static wf_exhibit exhibit_of(const fixture *f)
{
    return (wf_exhibit){"title", f->media.items, (int)f->media.count, .makers = f->makers};
}

/* The frames last until the next call. */
static wf_frames read_back(fixture *f, const char *name, double fps)
{
    const decoded_clip clip = read_clip(scratch_path(name).text);
    wf_tensor_unref(f->decoded);
    f->decoded = clip.pixels;
    if (fps > 0)
        assert_close(clip.fps, fps, 1e-3, 0);
    return frames_of(clip.pixels);
}

static wf_frames export(fixture *f, wf_exhibit exhibit, const char *name, double fps)
{
    wf_error err = {0};
    assert_ok(wf_exhibit_export(&exhibit, scratch_path(name).text, &err), err);
    return read_back(f, name, fps);
}

/* With each frame once, and small, to be quick. */
static wf_frames export_briefly(fixture *f, const char *name)
{
    wf_exhibit exhibit = exhibit_of(f);
    exhibit.fps = 5;
    exhibit.width = 480;
    exhibit.height = 270;
    return export(f, exhibit, name, 5);
}

/* The least box around the pixels of a colour that lie in 2x2 blocks of it, as text does not. */
static wf_box bounds(const wf_frames *frames, int64_t time, uint32_t color)
{
    double left = INFINITY;
    double top = INFINITY;
    double right = 0;
    double bottom = 0;
    for (int64_t y = 0; y + 1 < frames->height; y++) {
        for (int64_t x = 0; x + 1 < frames->width; x++) {
            if (pixel_at(frames, time, y, x) != color ||
                pixel_at(frames, time, y + 1, x) != color ||
                pixel_at(frames, time, y, x + 1) != color)
                continue;
            left = fmin(left, (double)x);
            top = fmin(top, (double)y);
            right = fmax(right, (double)x + 2);
            bottom = fmax(bottom, (double)y + 2);
        }
    }
    require(right > 0);
    return (wf_box){left, top, right - left, bottom - top};
}

static void every_format_holds_every_frame_with_its_border(void **state)
{
    static const char *const names[] = {"a.mp4", "a.webm", "a.gif", "a.avi", "a.mkv"};
    static const wf_frames sizes[] = {
        {NULL, 2, 33, 65, 3}, {NULL, 2, 1, 1, 3}, {NULL, 1, 12, 7, 1}};
    fixture *f = *state;
    for (int s = 0; s < WF_COUNT(sizes); s++) {
        wf_media_list_clear(&f->media);
        add_summary(f, "decode_0", sizes[s], s == 0 ? 255 : 0, s == 0 ? 0 : 255);
        const wf_frames exact = export_briefly(f, "exact.mkv");
        const int64_t area = count_above(&exact, SMALL_FOOT, 0, BLUE, 0);
        assert_true(area > 1000);
        for (int i = 0; i < WF_COUNT(names); i++) {
            const wf_frames film = export_briefly(f, names[i]);
            assert_true(film.count == 1 + sizes[s].count && film.width == 480 &&
                        film.height == 270);
            for (int64_t t = 0; t < film.count; t++) {
                /* Decoding blends the colour of the outermost pixel on each side of a border. */
                assert_in_range(count_above(&film, SMALL_FOOT, t, t == 0 ? BLUE : RED, 32),
                                area * 2 / 5, area);
                assert_int_equal(count_above(&film, SMALL_FOOT, t, t == 0 ? RED : BLUE, 32), 0);
            }
        }
    }
}

static void every_pixel_shows_evenly_enlarged_and_without_its_tint(void **state)
{
    static const wf_frames sizes[] = {
        {NULL, 1, 33, 65, 3}, {NULL, 1, 1, 1, 3}, {NULL, 1, 90, 3, 1}};
    fixture *f = *state;
    for (int s = 0; s < WF_COUNT(sizes); s++) {
        wf_media_list_clear(&f->media);
        add_summary(f, "decode_0", sizes[s], 77, 99);
        wf_exhibit exhibit = exhibit_of(f);
        exhibit.fps = 1;
        const wf_frames film = export(f, exhibit, "a.mkv", 1);
        const wf_box tile = bounds(&film, 1, 77 * GREY);
        const int64_t zoom = (int64_t)tile.width / sizes[s].width;
        assert_true(film.width == 1280 && film.height == 720);
        assert_true(zoom >= 2 && zoom % 2 == 0 && fmod(tile.x, 2) == 0 && fmod(tile.y, 2) == 0);
        assert_int_equal(tile.height, zoom * sizes[s].height);
        assert_int_equal(tile.width, zoom * sizes[s].width);
        assert_int_equal(count_above(&film, FOOT, 1, RED, 0),
                         4 * BORDER * (tile.width + tile.height + 2 * BORDER));
        assert_int_equal(pixel_at(&film, 1, (int64_t)tile.y - 1, (int64_t)tile.x - 1), RED);
    }
}

static void short_summary_is_slowed_at_its_own_rate_and_a_long_one_is_not(void **state)
{
    fixture *f = *state;
    wf_exhibit exhibit = {.width = 128, .height = 128};
    const int64_t predicted[] = {4, 39};
    const int64_t written[] = {60, 40};
    f->fps = 25;
    for (int i = 0; i < 2; i++) {
        wf_media_list_clear(&f->media);
        add_summary(f, "decode_0", (wf_frames){NULL, predicted[i], 2, 2, 3}, 77, 99);
        exhibit.items = f->media.items;
        exhibit.count = (int)f->media.count;
        assert_int_equal(export(f, exhibit, "a.mkv", 25).count, written[i]);
    }
}

static void cursor_follows_the_predicted_frames_along_the_curves(void **state)
{
    fixture *f = *state;
    add_summary(f, "decode_0", (wf_frames){NULL, 3, 12, 12, 3}, 77, 99);
    wf_exhibit exhibit = exhibit_of(f);
    exhibit.fps = 1;
    const wf_frames film = export(f, exhibit, "a.mkv", 1);
    const wf_color ink = wf_palette(wf_maker_color(0));
    int64_t before = 0;
    for (int64_t t = 1; t < film.count; t++) {
        int64_t dot = 0; /* the leftmost of the ink that the input frame lacks */
        for (int64_t i = 0; !dot && i < film.width * film.height; i++) {
            const int64_t x = i / film.height;
            const int64_t y = film.height - 1 - i % film.height;
            dot = pixel_at(&film, t, y, x) == ink && pixel_at(&film, 0, y, x) != ink ? x : 0;
        }
        assert_true(dot > before + 30);
        before = dot;
    }
}

static wf_reels gather(const fixture *f)
{
    wf_reels reels;
    wf_error err = {0};
    const wf_exhibit exhibit = exhibit_of(f);
    assert_ok(wf_reels_gather(&reels, &exhibit, &err), err);
    return reels;
}

static void runs_share_a_truth_only_if_it_is_the_same(void **state)
{
    fixture *f = *state;
    f->maker = "short";
    add_summary(f, "decode_0", (wf_frames){NULL, 1, 12, 12, 3}, 77, 99);
    f->maker = "long";
    add_summary(f, "decode_0", (wf_frames){NULL, 2, 12, 12, 3}, 88, 99);
    wf_reels reels = gather(f);
    assert_true(reels.lane_count == 3 && reels.lanes[2].maker == 1 && !reels.truths_differ);
    wf_reels_clear(&reels);
    const wf_frames film = export_briefly(f, "a.mkv");
    assert_int_equal(film.count, 3);
    assert_true(bounds(&film, 1, 77 * GREY).x < bounds(&film, 1, 88 * GREY).x);
    assert_true(bounds(&film, 1, 88 * GREY).x < bounds(&film, 1, 99 * GREY).x);
    assert_int_equal(3 * count_above(&film, SMALL_FOOT, 2, RED, 0),
                     2 * count_above(&film, SMALL_FOOT, 1, RED, 0));

    f->maker = "other";
    add_summary(f, "decode_0", (wf_frames){NULL, 2, 12, 20, 3}, 88, 99);
    reels = gather(f);
    assert_true(reels.lane_count == 6 && reels.truths_differ);
    wf_reels_clear(&reels);
}

static void first_decode_of_training_is_shown_with_its_own_truth(void **state)
{
    fixture *f = *state;
    const wf_frames size = {NULL, 1, 4, 4, 1};
    add_summary(f, "decode/decode_0", size, 10, 20);
    add_summary(f, "PSNR_MAX_DECODE", size, 30, 60);
    add_summary(f, "decode_1", size, 40, 60);
    add_summary(f, "decode_0", size, 50, 60);
    wf_reels reels = gather(f);
    assert_int_equal(reels.count, 1);
    assert_int_equal(reels.items->tracks[WF_TRACK_SHOWN].pixels[16], 50);
    assert_int_equal(reels.items->tracks[WF_TRACK_TRUTH].pixels[16], 60);
    wf_reels_clear(&reels);
}

/* The outputs are too many for a spool to hold, so some come from its file. */
static void prediction_in_a_spool_may_outlast_its_truth_or_have_none(void **state)
{
    fixture *f = *state;
    wf_tensor *pixels = flat_clip((wf_frames){NULL, 4, 1200, 1600, 1}, 77, 1);
    const wf_frames all = frames_of(pixels);
    const wf_frames later = wf_frames_slice(&all, 1, 3);
    wf_spool outputs = {0};
    wf_spool truth = {0};
    wf_error err = {0};
    assert_ok(wf_spool_add(&outputs, later.pixels, 3 * wf_frame_bytes(&all), &err), err);
    assert_true(outputs.in_file > 0);
    const wf_predictions predictions = {"title", wf_frames_slice(&all, 0, 1), &outputs, 1, &truth,
                                        1,       .shape.size = "480x270"};
    const test_path path = scratch_path("a.mkv");
    for (int tiles = 1; tiles <= 2; tiles++) {
        assert_ok(wf_present_predictions(&predictions, (wf_destination){path.text}, "", &err), err);
        const wf_frames film = read_back(f, "a.mkv", 1);
        assert_int_equal(film.count, 4);
        assert_true(count_color(&film, 3, 80 * GREY, 0) > 5000);
        assert_int_equal(count_above(&film, SMALL_FOOT, 0, BLUE, 0),
                         count_above(&film, SMALL_FOOT, 1, RED, 0));
        assert_int_equal(count_above(&film, SMALL_FOOT, 1, RED, 0),
                         tiles * count_above(&film, SMALL_FOOT, 3, RED, 0));
        assert_ok(wf_spool_add(&truth, later.pixels, wf_frame_bytes(&all), &err), err);
    }
    wf_spool_clear(&outputs);
    wf_spool_clear(&truth);
    wf_tensor_unref(pixels);
}

static void gif_of_a_fast_clip_is_slowed_and_loses_no_frame(void **state)
{
    fixture *f = *state;
    f->fps = 60;
    add_summary(f, "decode_0", (wf_frames){NULL, 79, 2, 2, 3}, 77, 99);
    wf_exhibit exhibit = exhibit_of(f);
    exhibit.width = exhibit.height = 128;
    assert_int_equal(export(f, exhibit, "a.gif", 0).count, 80);
    exhibit.fps = 60;
    wf_error err = {0};
    assert_false(wf_exhibit_export(&exhibit, scratch_path("a.gif").text, &err));
    assert_contains(err.message, "at most 50 frames a second");
}

/* Five images of 6x8 in rows of three, with the top two rows of each given. */
static void add_grid(fixture *f, int grey)
{
    wf_tensor *images = flat_clip((wf_frames){NULL, 5, 8, 6, 1}, grey, 1);
    const wf_image_grid grid = {frames_of(images), 3, 2, 2, (const char *const[]){"coat", "bag"}};
    wf_error err = {0};
    wf_tensor *picture = wf_image_grid_draw(&grid, &err);
    json_t *details = wf_image_grid_details(&grid, &err);
    assert_ok(picture && details && keep(f, "completions", picture, details, &err), err);
    json_object_set_new(details, "bits_per_dim", json_real(100.0 / grey));
    json_decref(details);
    wf_tensor_unref(picture);
    wf_tensor_unref(images);
}

static void grid_is_outlined_blue_where_given_and_red_where_generated(void **state)
{
    fixture *f = *state;
    add_grid(f, 10);
    const wf_frames still = export(f, exhibit_of(f), "a.png", 0);
    const wf_box first = bounds(&still, 0, 10 * GREY);
    const wf_box last = bounds(&still, 0, 14 * GREY);
    const int64_t zoom = (int64_t)first.width / 6;
    assert_true(zoom > 2 && zoom % 2 == 0 && first.height == 8.0 * (double)zoom);
    assert_true(last.x > first.x + first.width && last.y > first.y + first.height);
    assert_int_equal(count_color(&still, 0, 14 * GREY, 0), 6 * zoom * 8 * zoom);
    const int64_t seam = (int64_t)last.y + 2 * zoom;
    assert_int_equal(pixel_at(&still, 0, seam - 1, (int64_t)last.x - 1), BLUE);
    assert_int_equal(pixel_at(&still, 0, seam, (int64_t)last.x - 1), RED);
    assert_int_equal(count_above(&still, FOOT, 0, BLUE, 0), 5 * 2 * (6 * zoom + 4 + 2 * 2 * zoom));
}

static void add_wide_grid(fixture *f, const char *name, int64_t rows, int grey)
{
    wf_tensor *images = flat_clip((wf_frames){NULL, 8 * rows, 28, 28, 1}, grey, 0);
    const wf_image_grid grid = {frames_of(images), 8, 0, 2};
    wf_error err = {0};
    wf_tensor *picture = wf_image_grid_draw(&grid, &err);
    json_t *details = wf_image_grid_details(&grid, &err);
    assert_ok(picture && details && keep(f, name, picture, details, &err), err);
    json_object_set_new(details, "bits_held_out", json_pack("[[if][if]]", 1, 4.0, 2, 3.0));
    json_decref(details);
    wf_tensor_unref(picture);
    wf_tensor_unref(images);
}

static void tall_grid_and_short_one_fill_a_slide_with_their_chart(void **state)
{
    fixture *f = *state;
    add_wide_grid(f, "a", 10, 10);
    add_wide_grid(f, "b", 2, 20);
    wf_exhibit exhibit = exhibit_of(f);
    exhibit.width = 1920;
    exhibit.height = 1080;
    const wf_frames still = export(f, exhibit, "a.png", 0);
    assert_int_equal(count_color(&still, 0, 20 * GREY, 0), 16 * 3 * 28 * 3 * 28);
    assert_true(bounds(&still, 0, 10 * GREY).width > 1400);
    exhibit.width = 1024; /* just short of what a zoom of 2 takes */
    exhibit.height = 600;
    const wf_frames small = export(f, exhibit, "a.png", 0);
    assert_true(count_color(&small, 0, 20 * GREY, 0) >= 16L * 42 * 42);
}

static void timeline_plays_the_steps_in_order(void **state)
{
    fixture *f = *state;
    for (f->step = 3; f->step > 0; f->step--)
        add_grid(f, 60 + 10 * (int)f->step);
    wf_exhibit exhibit = exhibit_of(f);
    exhibit.timeline = true;
    exhibit.fps = 2;
    exhibit.width = 640;
    const wf_frames film = export(f, exhibit, "a.mkv", 2);
    assert_int_equal(film.count, 3);
    for (int t = 0; t < 3; t++)
        assert_true(count_color(&film, t, (uint32_t)(70 + 10 * t) * GREY, 0) > 1000);
}

static void grid_whose_details_do_not_fit_is_refused(void **state)
{
    fixture *f = *state;
    add_grid(f, 10);
    json_object_set_new(f->media.items->details, "rows", json_integer(3));
    const wf_exhibit exhibit = exhibit_of(f);
    wf_error err = {0};
    assert_false(wf_exhibit_export(&exhibit, scratch_path("bad.png").text, &err));
    assert_contains(err.message, "cannot show 'completions'");
}

#define exhibit_test(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        exhibit_test(every_format_holds_every_frame_with_its_border),
        exhibit_test(every_pixel_shows_evenly_enlarged_and_without_its_tint),
        exhibit_test(short_summary_is_slowed_at_its_own_rate_and_a_long_one_is_not),
        exhibit_test(cursor_follows_the_predicted_frames_along_the_curves),
        exhibit_test(runs_share_a_truth_only_if_it_is_the_same),
        exhibit_test(first_decode_of_training_is_shown_with_its_own_truth),
        exhibit_test(prediction_in_a_spool_may_outlast_its_truth_or_have_none),
        exhibit_test(gif_of_a_fast_clip_is_slowed_and_loses_no_frame),
        exhibit_test(grid_is_outlined_blue_where_given_and_red_where_generated),
        exhibit_test(tall_grid_and_short_one_fill_a_slide_with_their_chart),
        exhibit_test(timeline_plays_the_steps_in_order),
        exhibit_test(grid_whose_details_do_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
