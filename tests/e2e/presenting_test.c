/* Choosing and exporting a run's pictures, through the real program. */
#include "src/media/grid.h"
#include "src/media/summary.h"
#include "storage/catalog.h"
#include "tests/support/pictures.h"
#include "tests/support/program.h"

enum { SAMPLES = 3, HEIGHT = 33, WIDTH = 65, GREY = 0x010101, TRUTH = 200 };

#define QUICKLY "--size", "480x270", "--fps", "5"

typedef struct {
    wf_store *store;
    int64_t id;
    int64_t step;
} place;

static bool log_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                     wf_error *err)
{
    const place *at = context;
    const wf_media_kind kind = wf_tensor_shape(pixels)->rank == 4 ? WF_MEDIA_CLIP : WF_MEDIA_IMAGE;
    return wf_store_log_media(at->store, at->id,
                              &(wf_media){name, at->step, kind, pixels, 25, details}, err);
}

/* Sample i is one input, and two frames that are predicted as grey + i. */
static void log_summary(place at, const char *tag, int grey, int samples)
{
    const wf_frames size = {NULL, 2, HEIGHT, WIDTH, 3};
    wf_tensor *truth = flat_clip(size, TRUTH, 0);
    const wf_frames real = frames_of(truth);
    wf_tensor *guesses[SAMPLES];
    wf_continuation predictions[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        guesses[i] = flat_clip(size, grey + i, 0);
        predictions[i] =
            (wf_continuation){wf_frames_slice(&real, 0, 1), frames_of(guesses[i]), real};
    }
    wf_error err = {0};
    const wf_clip_summary summary = {tag, 2, samples, wf_same(tag, "decode_0"), log_item, &at};
    assert_ok(wf_clip_summary_emit(&summary, predictions, SAMPLES, &err), err);
    for (int i = 0; i < SAMPLES; i++)
        wf_tensor_unref(guesses[i]);
    wf_tensor_unref(truth);
}

static void log_grid(place at, int grey)
{
    wf_tensor *images = flat_clip((wf_frames){NULL, 2, 8, 8, 1}, grey, 0);
    const wf_image_grid grid = {frames_of(images), 2, 0, 2};
    wf_error err = {0};
    wf_tensor *picture = wf_image_grid_draw(&grid, &err);
    json_t *details = wf_image_grid_details(&grid, &err);
    assert_ok(
        picture && details && log_item(&at, "samples", picture, details, &err) &&
            wf_store_log_at(at.store, at.id, "eval/bits_per_dim", at.step, 300.0 / grey, &err),
        err);
    json_decref(details);
    wf_tensor_unref(picture);
    wf_tensor_unref(images);
}

static int make_runs(void **state)
{
    (void)state;
    weft_ok("-e", "new_run{name = 'a'} new_run{name = 'b'} new_run{name = 'bare'}:log('x', 1)"
                  "new_run{name = 'grids'}");
    wf_error err = {0};
    wf_store *store = wf_store_open(scratch_path("weft.db").text, &err);
    assert_ok(store != NULL, err);
    log_summary((place){store, 1, 10}, "decode_0", 70, SAMPLES);
    log_summary((place){store, 1, 20}, "decode_0", 80, SAMPLES);
    log_summary((place){store, 1, 20}, "decode_1", 90, SAMPLES);
    log_summary((place){store, 1, 20}, "PSNR_MIN_DECODE", 100, SAMPLES);
    log_summary((place){store, 2, 5}, "decode_0", 110, 1);
    log_grid((place){store, 4, 1}, 100);
    log_grid((place){store, 4, 2}, 120);
    wf_store_close(store);
    return 0;
}

/* Checks how many frames a file has, and that one of them shows these greys, up to a 0. */
static void check_film(const char *name, int64_t count, int64_t time, const int *greys)
{
    const decoded_clip clip = read_clip(scratch_path(name).text);
    const wf_frames film = frames_of(clip.pixels);
    assert_int_equal(film.count, count);
    for (; *greys; greys++)
        assert_true(count_color(&film, time, (uint32_t)*greys * GREY, 0) >= 1000);
    wf_tensor_unref(clip.pixels);
}

static void step_sample_and_decode_are_chosen(void **state)
{
    (void)state;
    weft_ok("export", "a", "a.mkv", "--step", "10", "--sample", "2", QUICKLY);
    check_film("a.mkv", 3, 1, (int[]){71, TRUTH, 0});
    weft_ok("export", "a", "a.mkv", "--decode", "2", "--sample", "1,3", QUICKLY);
    check_film("a.mkv", 3, 1, (int[]){90, 92, TRUTH, 0});
    weft_ok("-e", "runs('a'):export('a.png', {decode = 'worst', sample = {3}, size = {640, 480}})");
    check_film("a.png", 1, 0, (int[]){102, TRUTH, 0});
}

static void all_steps_play_in_turn_as_numbered_pictures(void **state)
{
    (void)state;
    weft_ok("export", "a", "f%02d.png", "--step", "all", "--sample", "1", "--size", "480");
    check_film("f01.png", 1, 0, (int[]){70, 0});
    check_film("f05.png", 1, 0, (int[]){80, 0});
    assert_false(scratch_exists("f06.png"));
}

static void folder_says_whether_it_got_events_or_frames(void **state)
{
    (void)state;
    assert_contains(weft_ok("export", "b", "board/").err, "TensorBoard; for a PNG of each frame");
    assert_null(strstr(weft_ok("export", "bare", "board/").err, "PNG"));
    weft_ok("export", "b", "frames/", "--what", "summary", "--size", "480");
    check_film("frames/frame_00002.png", 1, 0, (int[]){110, 0});
}

static void runs_stand_side_by_side_on_the_samples_that_both_have(void **state)
{
    (void)state;
    weft_ok("compare", "a", "b", "--to", "both.mkv", QUICKLY);
    check_film("both.mkv", 3, 2, (int[]){80, 110, TRUTH, 0});
    assert_contains(weft_ok("-e", "show(runs('a'), runs('b'))").out,
                    "a: step 20; b: step 5; only the samples that all have");
}

static void replay_takes_a_size_and_shows_the_samples(void **state)
{
    (void)state;
    weft_ok("-e", "runs('b'):log('loss', 1, {step = 5})");
    weft_ok("export", "b", "replay.png", "--what", "replay", "--size", "800x700");
    check_film("replay.png", 1, 0, (int[]){TRUTH, 0});
    const decoded_clip still = read_clip(scratch_path("replay.png").text);
    assert_true(frames_of(still.pixels).width == 800 && frames_of(still.pixels).height == 700);
    wf_tensor_unref(still.pixels);
}

static void film_of_grids_goes_through_the_steps(void **state)
{
    (void)state;
    weft_ok("export", "grids", "grids.mkv", QUICKLY);
    check_film("grids.mkv", 2, 0, (int[]){100, 0});
    check_film("grids.mkv", 2, 1, (int[]){120, 0});
    assert_contains(weft_ok("show", "grids", "--play").out, "samples: 2.500 bits/dim");
    assert_contains(weft("compare", "a", "grids", "--play").err, "cannot stand side by side");
}

static void check_bare(const char *file, const char *name)
{
    wf_error err = {0};
    wf_store *store = wf_store_open(scratch_path("weft.db").text, &err);
    wf_media stored;
    assert_ok(store && wf_store_read_media(store, 1, name, 20, &stored, &err), err);
    const decoded_clip clip = read_clip(scratch_path(file).text);
    assert_int_equal(frames_of(clip.pixels).width, frames_of(stored.data).width);
    assert_int_equal(wf_tensor_bytes(clip.pixels), wf_tensor_bytes(stored.data));
    assert_memory_equal(wf_tensor_data(clip.pixels), wf_tensor_data(stored.data),
                        (size_t)wf_tensor_bytes(stored.data));
    wf_tensor_unref(clip.pixels);
    wf_media_clear(&stored);
    wf_store_close(store);
}

static void bare_export_is_the_stored_pixels(void **state)
{
    (void)state;
    weft_ok("export", "a", "bare.gif", "--bare", "--sample", "2-3");
    check_bare("bare-2.gif", "decode_0/output/gif/1");
    check_bare("bare-3.gif", "decode_0/output/gif/2");
    assert_contains(weft_ok("export", "a", "fast.gif", "--bare", "--fps", "60").err,
                    "1 frame in 2");
    weft_ok("export", "a", "bare.mkv", "--bare", "--only", "truth");
    check_bare("bare.mkv", "decode_0/input/gif/0");
    weft_ok("export", "a", "bare.png", "--bare", "--decode", "2");
    check_bare("bare.png", "input/output/decode_1_sample_0");
}

static void wrong_choices_say_what_there_is(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"no.mp4", "--step", "15", "it has those of 10, 20"},
        {"no.mp4", "--sample", "2-4", "stored 3 samples"},
        {"no.mp4", "--sample", "0", "a number from 1"},
        {"no.mp4", "--decode", "3", "stored 2 decodes"},
        {"no.mp4", "--size", "641x480", "even numbers"},
        {"no.mp4", "--only", "decode_0/output/gif/9", "decode_0/output/gif/"},
        {"no.png", "--fps", "5", "a still has no fps"},
        {"no.csv", "--step", "10", "no effect here"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        const program_result result = weft("export", "a", cases[i][0], cases[i][1], cases[i][2]);
        assert_int_not_equal(result.status, 0);
        assert_contains(result.err, cases[i][3]);
        assert_false(scratch_exists(cases[i][0]));
    }
    assert_contains(weft("show", "a", "--step", "10").err, "add --play");
    assert_contains(weft("compare", "a", "bare", "--play").err, "run 3 has no images or clips");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(step_sample_and_decode_are_chosen),
        cmocka_unit_test(all_steps_play_in_turn_as_numbered_pictures),
        cmocka_unit_test(folder_says_whether_it_got_events_or_frames),
        cmocka_unit_test(runs_stand_side_by_side_on_the_samples_that_both_have),
        cmocka_unit_test(replay_takes_a_size_and_shows_the_samples),
        cmocka_unit_test(film_of_grids_goes_through_the_steps),
        cmocka_unit_test(bare_export_is_the_stored_pixels),
        cmocka_unit_test(wrong_choices_say_what_there_is),
    };
    return cmocka_run_group_tests(tests, make_runs, NULL);
}
