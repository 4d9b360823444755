/* Clips give the same frames whether they are held or read on demand. */
#include "src/media/clip.h"

#include <math.h>

#include "src/base/system.h"
#include "src/media/writer.h"
#include "tests/support/pictures.h"

enum { FRAMES = 10, FRAME_BYTES = 16 * 32 * 3, PLENTY = FRAMES * FRAME_BYTES };

/* Frame t is all of the value first + 10 t. */
static test_path write_ramp(int first)
{
    wf_error err = {0};
    const test_path path = scratch_path("ramp.mkv");
    wf_tensor *pixels = flat_clip((wf_frames){NULL, FRAMES, 16, 32, 3}, first, 10);
    const wf_frames frames = frames_of(pixels);
    assert_ok(wf_video_write(&frames, path.text, 10, 1, &err), err);
    wf_tensor_unref(pixels);
    return path;
}

static wf_clip *open_ramp(int first, wf_read_options options, int64_t keep_bytes)
{
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *clip = wf_clip_open(write_ramp(first).text, &options, keep_bytes, &warning, &err);
    assert_ok(clip, err);
    assert_string_equal(warning.text, "");
    return clip;
}

static uint32_t color_at(wf_clip *clip, int64_t time, int64_t y, int64_t x)
{
    wf_error err = {0};
    wf_frames frame;
    assert_ok(wf_clip_frame(clip, time, &frame, &err), err);
    return pixel_at(&frame, 0, y, x);
}

static void part_of_a_file_is_read_at_another_width(void **state)
{
    (void)state;
    wf_tensor *want = flat_clip((wf_frames){NULL, 3, 4, 8, 3}, 30, 10);
    for (int64_t keep_bytes = 0; keep_bytes <= PLENTY; keep_bytes += PLENTY) {
        wf_error err = {0};
        wf_clip *clip = open_ramp(0, (wf_read_options){0.3, 0.6, 8}, keep_bytes);
        wf_tensor *got = wf_clip_tensor(clip, &err);
        assert_ok(got, err);
        assert_tensors_close(got, want, 0, 1);
        assert_close(wf_clip_fps(clip), 10, 1e-9, 0);
        wf_tensor_unref(got);
        wf_clip_unref(clip);
    }
    wf_tensor_unref(want);
}

static void long_clip_holds_one_frame_and_gives_any(void **state)
{
    (void)state;
    static const int order[] = {4, 4, 9, 0, 5, 6, 2};
    wf_clip *clip = open_ramp(0, (wf_read_options){0}, PLENTY - 1);
    assert_int_equal(wf_clip_size(clip).count, FRAMES);
    for (int i = 0; i < WF_COUNT(order); i++) {
        assert_int_equal(color_at(clip, order[i], 3, 3), 0x0A0A0A * order[i]);
        assert_int_equal(wf_clip_bytes(clip), FRAME_BYTES);
    }
    wf_clip_unref(clip);
}

static void replacing_the_file_fails_a_long_clip_and_spares_a_short_one(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_frames frame;
    wf_clip *lazy = open_ramp(0, (wf_read_options){0}, 0);
    wf_clip *kept = open_ramp(1, (wf_read_options){0}, PLENTY);
    assert_false(wf_clip_frame(lazy, 0, &frame, &err));
    assert_contains(err.message, "ramp.mkv': it has changed");
    write_ramp(2);
    assert_int_equal(color_at(kept, 0, 0, 0), 0x010101);
    wf_clip_unref(kept);
    wf_clip_unref(lazy);
}

static void interrupted_clip_can_be_read_afterwards(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_clip *clip = open_ramp(0, (wf_read_options){0}, 0);
    wf_interrupt_set(true);
    assert_null(wf_clip_tensor(clip, &err));
    wf_interrupt_set(false);
    assert_int_equal(err.status, WF_INTERRUPTED);
    assert_int_equal(color_at(clip, 3, 0, 0), 0x1E1E1E);
    wf_clip_unref(clip);
}

static void bordered_clip_is_written_over_its_own_file(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_clip *plain = open_ramp(0, (wf_read_options){0}, 0);
    wf_clip *bordered = wf_clip_border(plain, WF_BORDER_BLUE, 2, &err);
    assert_ok(bordered, err);
    wf_clip_unref(plain);
    wf_phrase warning;
    assert_ok(wf_clip_write(bordered, scratch_path("ramp.mkv").text, &(wf_write_options){5},
                            &warning, &err),
              err);
    wf_clip_unref(bordered);

    const decoded_clip written = read_clip(scratch_path("ramp.mkv").text);
    const wf_frames frames = frames_of(written.pixels);
    assert_int_equal(frames.count, FRAMES);
    assert_int_equal(pixel_at(&frames, 9, 0, 5), 0x5A5AFF);
    assert_int_equal(pixel_at(&frames, 9, 1, 5), 0x5A5A5A);
    wf_tensor_unref(written.pixels);
}

static void scores_cover_the_frames_of_the_truth(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_clip *clip = open_ramp(0, (wf_read_options){0}, PLENTY);
    wf_clip *truth = open_ramp(5, (wf_read_options){.to = 0.3}, 0);
    wf_tensor *scores = wf_clip_score(clip, truth, WF_SCORE_PSNR, &err);
    assert_ok(scores, err);
    assert_int_equal(wf_tensor_count(scores), 3);
    assert_close(wf_tensor_get(scores, 2), 20 * log10(255.0 / 5), 1e-12, 0);
    assert_null(wf_clip_score(truth, clip, WF_SCORE_PSNR, &err));
    assert_contains(err.message, "the second's 10, but has 3");
    wf_tensor_unref(scores);
    wf_clip_unref(truth);
    wf_clip_unref(clip);
}

static wf_clip *clip_of(const wf_shape *shape, const double *values, wf_phrase *warning,
                        wf_error *err)
{
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, shape, values, err);
    assert_ok(t, *err);
    wf_clip *clip = wf_clip_from_tensor(t, WF_USUAL_FPS, warning, err);
    wf_tensor_unref(t);
    return clip;
}

static void values_become_pixels_by_name_rounded_and_clamped(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *clip = clip_of(WF_SHAPE({"width", 2}, {"channel", 1}, {"height", 2}),
                            (const double[]){-3, 16.7, 300, NAN}, &warning, &err);
    assert_ok(clip, err);
    assert_int_equal(color_at(clip, 0, 0, 0), 0x000000);
    assert_int_equal(color_at(clip, 0, 1, 0), 0x111111);
    assert_int_equal(color_at(clip, 0, 0, 1), 0xFFFFFF);
    assert_int_equal(color_at(clip, 0, 1, 1), 0x000000);
    assert_contains(warning.text, "NaN");
    wf_clip_unref(clip);
}

static void tensor_that_is_no_picture_is_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_phrase warning;
    assert_null(clip_of(WF_SHAPE({"row", 2}, {"width", 2}), NULL, &warning, &err));
    assert_contains(err.message, "found [row=2, width=2]; rename");
    assert_null(
        clip_of(WF_SHAPE({"height", 2}, {"width", 2}, {"channel", 4}), NULL, &warning, &err));
    assert_contains(err.message, "this has 4");
    assert_null(clip_of(WF_SHAPE({"height", 0}, {"width", 2}), NULL, &warning, &err));
    assert_contains(err.message, "no pixels");
}

static wf_clip *slice(wf_clip *clip, wf_clip_part part)
{
    wf_error err = {0};
    wf_clip *sliced = wf_clip_slice(clip, &part, &err);
    assert_ok(sliced, err);
    return sliced;
}

static void slices_along_any_axis_join_into_the_whole(void **state)
{
    (void)state;
    double values[3 * 4 * 5];
    for (int i = 0; i < WF_COUNT(values); i++)
        values[i] = i;
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *whole =
        clip_of(WF_SHAPE({"time", 3}, {"height", 4}, {"width", 5}), values, &warning, &err);
    assert_ok(whole, err);
    wf_tensor *want = wf_clip_tensor(whole, &err);
    for (wf_clip_axis axis = WF_CLIP_TIME; axis < WF_CLIP_AXES; axis++) {
        wf_clip_part head = {.count = {3, 4, 5}, .step = 1};
        wf_clip_part tail = head;
        head.count[axis] = tail.first[axis] = 1;
        tail.count[axis] -= 1;
        wf_clip *parts[] = {slice(whole, head), slice(whole, tail)};
        wf_clip *joined = wf_clip_join(parts, 2, axis, &warning, &err);
        assert_ok(joined, err);
        assert_null(wf_clip_join(parts, 2, (axis + 1) % WF_CLIP_AXES, &warning, &err));
        assert_contains(err.message, "must agree");
        wf_clip_unref(parts[0]);
        wf_clip_unref(parts[1]);
        wf_tensor *got = wf_clip_tensor(joined, &err);
        assert_tensors_close(got, want, 0, 0);
        wf_tensor_unref(got);
        wf_clip_unref(joined);
    }
    wf_tensor_unref(want);
    wf_clip_unref(whole);
}

static void stepping_divides_the_rate_and_joining_mentions_it(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *parts[2] = {open_ramp(0, (wf_read_options){0}, 0)};
    parts[1] = slice(parts[0], (wf_clip_part){{1}, {9, 16, 32}, 4});
    assert_int_equal(wf_clip_size(parts[1]).count, 3);
    assert_int_equal(color_at(parts[1], 2, 0, 0), 0x5A5A5A);
    wf_clip *joined = wf_clip_join(parts, 2, WF_CLIP_TIME, &warning, &err);
    assert_ok(joined, err);
    assert_string_equal(warning.text, "clip 2 has 2.5 fps, but will play at 10");
    wf_clip_unref(joined);
    wf_clip_unref(parts[1]);
    wf_clip_unref(parts[0]);
}

static void shrinking_averages_and_rounds_halves_up(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_phrase warning;
    const double values[] = {0, 0, 0, 0, 0, 2, 0, 0, 3, 0, 0, 0};
    wf_clip *clip = clip_of(WF_SHAPE({"height", 2}, {"width", 6}), values, &warning, &err);
    assert_ok(clip, err);
    wf_clip *small = wf_clip_resize(clip, 0, 2, NULL, &err);
    assert_ok(small, err);
    assert_int_equal(wf_clip_size(small).height, 1);
    assert_int_equal(color_at(small, 0, 0, 0), 0x010101);
    assert_int_equal(color_at(small, 0, 0, 1), 0x000000);
    assert_null(wf_clip_resize(clip, 10000, 0, NULL, &err));
    assert_contains(err.message, "30000 is over 16384");
    wf_clip_unref(small);
    wf_clip_unref(clip);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(part_of_a_file_is_read_at_another_width),
        cmocka_unit_test(long_clip_holds_one_frame_and_gives_any),
        cmocka_unit_test(replacing_the_file_fails_a_long_clip_and_spares_a_short_one),
        cmocka_unit_test(interrupted_clip_can_be_read_afterwards),
        cmocka_unit_test(bordered_clip_is_written_over_its_own_file),
        cmocka_unit_test(scores_cover_the_frames_of_the_truth),
        cmocka_unit_test(values_become_pixels_by_name_rounded_and_clamped),
        cmocka_unit_test(tensor_that_is_no_picture_is_refused),
        cmocka_unit_test(slices_along_any_axis_join_into_the_whole),
        cmocka_unit_test(stepping_divides_the_rate_and_joining_mentions_it),
        cmocka_unit_test(shrinking_averages_and_rounds_halves_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
