/* Real files, in the forms that users bring, decode as media/expected.json of the public data says.
 */
#include <stdio.h>

#include "src/media/clip.h"
#include "tests/support/pictures.h"

typedef struct {
    const json_t *expect;
    const json_t *tolerance;
    const char *name;
    test_path path;
} sample;

static void check_near(const sample *s, const char *what, double got, double want, double slack)
{
    if (!(got >= want - slack && got <= want + slack))
        test_fail("%s has %s %g, not %g", s->name, what, got, want);
}

/* Of the top left `1 / part` of each side. `want` may be NULL. */
static void check_mean(const sample *s, wf_clip *clip, int64_t time, int part, const json_t *want)
{
    wf_error err = {0};
    wf_frames frame;
    assert_ok(wf_clip_frame(clip, time, &frame, &err), err);
    const int64_t height = frame.height / part;
    const int64_t width = frame.width / part;
    const char *kind = part > 1 ? "top_left_mean_rgb_abs" : "mean_rgb_abs";
    for (size_t c = 0; c < json_array_size(want); c++) {
        double sum = 0;
        for (int64_t y = 0; y < height; y++)
            for (int64_t x = 0; x < width; x++)
                sum += frame.pixels[(y * frame.width + x) * 3 + (int64_t)c];
        check_near(s, "a mean of", sum / (double)(height * width),
                   reference_number(json_array_get(want, c)), reference_member(s->tolerance, kind));
    }
}

static void check_count(const sample *s, int64_t count, const wf_phrase *warning)
{
    const char *note = json_string_value(json_object_get(s->expect, "note"));
    const char *range = note ? strstr(note, "Accept ") : NULL;
    int least = (int)reference_member(s->expect, "frames");
    int most = least;
    if (range)
        assert_int_equal(sscanf(range, "Accept %d to %d", &least, &most), 2);
    check_near(s, "a count of", (double)count, (least + most) / 2.0, (most - least) / 2.0);
    const bool is_cut = json_object_get(s->expect, "frames_in_header") != NULL;
    check_near(s, "warnings of damage", strstr(warning->text, "cut off") != NULL, is_cut, 0);
}

static void check_clip(const sample *s, int64_t keep_bytes)
{
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *clip = wf_clip_open(s->path.text, &(wf_read_options){0}, keep_bytes, &warning, &err);
    if (json_is_false(json_object_get(s->expect, "opens"))) {
        assert_null(clip);
        assert_contains(err.message, s->name);
        return;
    }
    assert_ok(clip, err);
    const wf_frames size = wf_clip_size(clip);
    check_near(s, "the width", (double)size.width, reference_member(s->expect, "width"), 0);
    check_near(s, "the height", (double)size.height, reference_member(s->expect, "height"), 0);
    check_count(s, size.count, &warning);
    check_mean(s, clip, size.count - 1, 1, json_object_get(s->expect, "last_mean_rgb"));
    check_mean(s, clip, 0, 1, json_object_get(s->expect, "mean_rgb"));
    check_mean(s, clip, 0, 2, json_object_get(s->expect, "top_left_mean_rgb"));
    const json_t *each = json_object_get(s->expect, "each_mean_rgb");
    for (size_t t = 0; t < json_array_size(each); t++)
        check_mean(s, clip, (int64_t)t, 1, json_array_get(each, t));
    wf_clip_unref(clip);
}

static void check_over_black(const sample *s, const json_t *want)
{
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *clip =
        wf_clip_open(s->path.text, &(wf_read_options){.blend = true}, 0, &warning, &err);
    assert_ok(clip, err);
    check_mean(s, clip, 0, 1, want);
    wf_clip_unref(clip);
}

static void check_times(const sample *s, const json_t *times)
{
    wf_error err = {0};
    wf_video_reader *reader = wf_video_reader_open(s->path.text, &(wf_read_options){0}, &err);
    assert_ok(reader, err);
    for (size_t t = 0; t < json_array_size(times); t++) {
        check_near(s, "a frame at", wf_video_reader_seconds(reader),
                   reference_number(json_array_get(times, t)),
                   reference_member(s->tolerance, "frame_times_abs"));
        bool ended;
        assert_ok(wf_video_reader_advance(reader, &ended, &err), err);
    }
    wf_video_reader_free(reader);
}

static void every_listed_file_decodes_as_expected(void **state)
{
    (void)state;
    json_t *document = json_load_file(data_path("media/expected.json").text, 0, NULL);
    const json_t *cases = json_object_get(document, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        sample s = {json_array_get(cases, i), json_object_get(document, "tolerance")};
        s.name = json_string_value(json_object_get(s.expect, "file"));
        s.path = data_path(wf_format("media/%s", s.name).text);
        check_clip(&s, INT64_MAX);
        check_clip(&s, 0);
        if (json_object_get(s.expect, "mean_rgb_over_black"))
            check_over_black(&s, json_object_get(s.expect, "mean_rgb_over_black"));
        if (json_object_get(s.expect, "frame_times"))
            check_times(&s, json_object_get(s.expect, "frame_times"));
    }
    json_decref(document);
}

static void dropped_sound_is_mentioned(void **state)
{
    (void)state;
    const decoded_clip clip = read_clip(data_path("media/forms/audio_first.mp4").text);
    assert_string_equal(clip.warning.text, "its sound is left out");
    wf_tensor_unref(clip.pixels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_listed_file_decodes_as_expected),
        cmocka_unit_test(dropped_sound_is_mentioned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
