/* Every format is written and then decoded back. */
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/base/companion.h"
#include "src/base/system.h"
#include "src/media/clip.h"
#include "src/media/writer.h"
#include "tests/support/pictures.h"

static const struct {
    const char *name;
    int tolerance; /* of a channel */
} files[] = {{"a.mp4", 12}, {"a.webm", 12}, {"a.avi", 12}, {"a.gif", 0}, {"a.MKV", 0}};

static void write_clip(const wf_tensor *clip, const char *path, double fps, int scale)
{
    wf_error err = {0};
    const wf_frames frames = frames_of(clip);
    assert_ok(wf_video_write(&frames, path, fps, scale, &err), err);
}

static void write_flat(const char *path, int64_t count)
{
    wf_tensor *clip = flat_clip((wf_frames){NULL, count, 16, 32, 3}, 0, 10);
    write_clip(clip, path, 10, 1);
    wf_tensor_unref(clip);
}

static int64_t count_frames(const char *path)
{
    const decoded_clip clip = read_clip(path);
    const int64_t count = frames_of(clip.pixels).count;
    wf_tensor_unref(clip.pixels);
    return count;
}

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void assert_no_drafts(void)
{
    glob_t found;
    assert_int_equal(glob(scratch_path(".*.part").text, 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

static void every_format_keeps_each_frame_and_the_rate(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(files); i++) {
        for (int count = 1; count <= 20; count += 19) {
            const test_path path = scratch_path(files[i].name);
            write_flat(path.text, count);
            const decoded_clip back = read_clip(path.text);
            const wf_frames frames = frames_of(back.pixels);
            assert_true(wf_shape_equal(
                wf_tensor_shape(back.pixels),
                WF_SHAPE({"time", count}, {"height", 16}, {"width", 32}, {"channel", 3})));
            for (int t = 0; t < count; t++)
                assert_int_equal(count_color(&frames, t, 0x0A0A0AU * (uint32_t)t, 3), 16 * 32);
            if (count > 1)
                assert_close(back.fps, 10, 1e-3, 0);
            assert_string_equal(back.warning.text, "");
            wf_tensor_unref(back.pixels);
        }
    }
    assert_no_drafts();
}

static void check_color(int file, uint32_t got, uint32_t want)
{
    if (color_distance(got, want) > files[file].tolerance)
        test_fail("%s has the colour %06" PRIX32 " for %06" PRIX32, files[file].name, got, want);
}

/* Looks at the middle of the border, and at the middle of the pixel inside it. */
static void check_thin_border(int file, int64_t height, int64_t width, wf_border_color color)
{
    wf_error err = {0};
    wf_tensor *black = flat_clip((wf_frames){NULL, 2, height, width, 3}, 0, 0);
    const wf_frames plain = frames_of(black);
    wf_tensor *bordered = wf_border(&plain, color, 1, &err);
    assert_ok(bordered, err);
    const test_path path = scratch_path(files[file].name);
    write_clip(bordered, path.text, 10, 0);

    const decoded_clip back = read_clip(path.text);
    const wf_frames frames = frames_of(back.pixels);
    const int64_t scale = frames.width / width;
    assert_true(files[file].tolerance ? scale % 2 == 0 : scale == 1);
    assert_true(frames.count == 2 && frames.width == scale * width &&
                frames.height == scale * height);
    check_color(file, pixel_at(&frames, 1, scale / 2, frames.width / 2), 0xFF0000U >> 8 * color);
    if (height > 2)
        check_color(file, pixel_at(&frames, 1, scale + scale / 2, frames.width / 2), 0);
    wf_tensor_unref(back.pixels);
    wf_tensor_unref(bordered);
    wf_tensor_unref(black);
}

static void thin_borders_keep_their_colours_at_odd_sizes(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(files); i++) {
        check_thin_border(i, 33, 65, WF_BORDER_RED);
        check_thin_border(i, 32, 32, WF_BORDER_BLUE);
        check_thin_border(i, 1, 1, WF_BORDER_GREEN);
    }
}

static void lossless_formats_give_back_every_value(void **state)
{
    (void)state;
    wf_tensor *noise = flat_clip((wf_frames){NULL, 1, 7, 5, 3}, 0, 0);
    for (int i = 0; i < wf_tensor_count(noise); i++)
        ((uint8_t *)wf_tensor_edit(noise))[i] = (uint8_t)(i * 83);
    const char *const names[] = {"noise.png", "noise.mkv", "noise.gif"};
    for (int i = 0; i < WF_COUNT(names); i++) {
        write_clip(noise, scratch_path(names[i]).text, 10, 0);
        const decoded_clip back = read_clip(scratch_path(names[i]).text);
        assert_tensors_close(back.pixels, noise, 0, 0);
        wf_tensor_unref(back.pixels);
    }
    wf_tensor_unref(noise);
}

static void grey_is_written_grey(void **state)
{
    (void)state;
    wf_tensor *grey = flat_clip((wf_frames){NULL, 1, 3, 5, 1}, 0x5A, 0);
    write_clip(grey, scratch_path("grey.png").text, 10, 3);
    const decoded_clip back = read_clip(scratch_path("grey.png").text);
    const wf_frames frames = frames_of(back.pixels);
    assert_int_equal(count_color(&frames, 0, 0x5A5A5A, 0), 9 * 15);
    wf_tensor_unref(back.pixels);
    wf_tensor_unref(grey);
}

static void mp4_falls_back_when_its_first_encoder_is_missing(void **state)
{
    (void)state;
    wf_error err = {0};
    const test_path path = scratch_path("fallback.mp4");
    wf_video_format format = *wf_video_format_of(path.text, &err);
    format.choices[0].encoder = "absent";
    const wf_codec *codec = wf_codec_load(&err);
    assert_ok(codec, err);
    wf_encoder *encoder = codec->encoder_open(
        &(wf_encoding){&format, 16, 16, 3, 10, WF_USUAL_QUALITY, path.text}, &err);
    assert_ok(encoder, err);
    for (int t = 0; t < 3; t++)
        assert_ok(codec->encode(encoder, (const uint8_t[16 * 16 * 3]){0}, NULL, &err), err);
    assert_ok(codec->encoder_finish(encoder, &err), err);
    codec->encoder_free(encoder);
    assert_int_equal(count_frames(path.text), 3);
}

static void names_are_never_protocols_or_patterns(void **state)
{
    (void)state;
    assert_int_equal(chdir(scratch_path("").text), 0);
    write_flat("run:1.mp4", 2);
    assert_int_equal(count_frames("run:1.mp4"), 2);
    write_flat("frame%d.png", 1);
    assert_int_equal(count_frames("frame%d.png"), 1);
}

static void check_unreadable(const char *name, wf_read_options options, const char *reason)
{
    wf_error err = {0};
    wf_phrase warning;
    assert_null(wf_clip_open(scratch_path(name).text, &options, 0, &warning, &err));
    assert_contains(err.message, name);
    assert_contains(err.message, reason);
}

static void playlist_cannot_open_another_file(void **state)
{
    (void)state;
    write_flat(scratch_path("other.mp4").text, 2);
    write_text(scratch_path("list.mp4").text, "ffconcat version 1.0\nfile other.mp4\n");
    check_unreadable("list.mp4", (wf_read_options){0}, "not a video or an image");
}

static void unreadable_files_say_why(void **state)
{
    (void)state;
    write_text(scratch_path("empty.mp4").text, "");
    write_text(scratch_path("words.mp4").text, "These are not frames.\n");
    write_flat(scratch_path("short.mkv").text, 2);
    check_unreadable("absent.mp4", (wf_read_options){0}, "No such file");
    check_unreadable("empty.mp4", (wf_read_options){0}, "is empty");
    check_unreadable("words.mp4", (wf_read_options){0}, "not a video or an image");
    check_unreadable("short.mkv", (wf_read_options){.from = 5}, "the last is at 0.1 s");
    check_unreadable("short.mkv", (wf_read_options){.from = 2, .to = 1}, "from < to");
}

static void check_unwritable(const char *name, wf_frames size, double fps, int scale,
                             const char *reason)
{
    wf_error err = {0};
    size.pixels = (const uint8_t[256]){0};
    assert_false(wf_video_write(&size, scratch_path(name).text, fps, scale, &err));
    assert_contains(err.message, reason);
    assert_int_not_equal(access(scratch_path(name).text, F_OK), 0);
    assert_no_drafts();
}

static void refused_writing_leaves_no_file(void **state)
{
    (void)state;
    const wf_frames two = {NULL, 2, 3, 3, 3};
    check_unwritable("x.mov", two, 10, 0, ".mp4, .webm, .avi, .mkv, .gif, .png, .jpg, or in /");
    check_unwritable("nowhere/x.mp4", two, 10, 0, "a folder that exists");
    check_unwritable("x.png", two, 10, 0, "holds one frame");
    check_unwritable("x.mp4", two, 10, 1, "even sides, but these are 3x3");
    check_unwritable("x.mp4", two, 0, 0, "fps is from");
    check_unwritable("x.mp4", two, 10, 10000, "over 16384 pixels");
    check_unwritable("x.mp4", (wf_frames){NULL, 0, 3, 3, 3}, 10, 0, "no frames");
    check_unwritable("x.mp4", (wf_frames){NULL, 1, 3, 3, 2}, 10, 0, "this has 2");
    wf_interrupt_set(true);
    check_unwritable("x.mp4", two, 10, 0, "interrupted");
    wf_interrupt_set(false);
}

static void full_disk_leaves_the_earlier_file_whole(void **state)
{
    (void)state;
    wf_tensor *clip = flat_clip((wf_frames){NULL, 20, 16, 16, 3}, 0, 10);
    const wf_frames frames = frames_of(clip);
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    for (int i = 0; i < WF_COUNT(files); i++) {
        wf_error err = {0};
        const test_path path = scratch_path(files[i].name);
        write_flat(path.text, 2);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){200, usual.rlim_max});
        const bool written = wf_video_write(&frames, path.text, 10, 1, &err);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_false(written);
        assert_contains(err.message, "File too large");
        assert_int_equal(count_frames(path.text), 2);
    }
    assert_no_drafts();
    wf_tensor_unref(clip);
}

static void companions_are_not_taken_from_the_current_folder(void **state)
{
    (void)state;
    wf_error err = {0};
    write_text(scratch_path("planted.so").text, "");
    assert_int_equal(chdir(scratch_path("").text), 0);
    assert_null(wf_companion_path("planted.so", &err));
    assert_contains(err.message, "planted.so, a part of weft, is missing");
}

static void check_public_file(const char *name, int64_t count, const char *warning)
{
    const decoded_clip clip = read_clip(data_path(wf_format("media/forms/%s", name).text).text);
    assert_int_equal(frames_of(clip.pixels).count, count);
    assert_contains(clip.warning.text, warning);
    wf_tensor_unref(clip.pixels);
}

static void awkward_files_give_their_frames_and_a_warning(void **state)
{
    (void)state;
    check_public_file("cut_off.mp4", 98, "cut off");
    check_public_file("audio_first.mp4", 36, "sound");
}

static void tagged_colours_are_converted_as_tagged(void **state)
{
    (void)state;
    json_t *expected = json_load_file(data_path("media/expected.json").text, 0, NULL);
    const json_t *cases = json_object_get(expected, "cases");
    int checked = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        const char *name = json_string_value(json_object_get(item, "file"));
        if (!strstr(name, ".webm") && !strstr(name, ".avi"))
            continue;
        const decoded_clip clip = read_clip(data_path(wf_format("media/%s", name).text).text);
        const wf_frames frames = frames_of(clip.pixels);
        double sums[3] = {0};
        for (int64_t at = 0; at < wf_frame_bytes(&frames); at++)
            sums[at % 3] += frames.pixels[at];
        for (size_t c = 0; c < 3; c++)
            assert_close(sums[c] / (double)(frames.height * frames.width),
                         json_number_value(json_array_get(json_object_get(item, "mean_rgb"), c)), 0,
                         1);
        wf_tensor_unref(clip.pixels);
        checked++;
    }
    assert_true(checked > 0);
    json_decref(expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_keeps_each_frame_and_the_rate),
        cmocka_unit_test(thin_borders_keep_their_colours_at_odd_sizes),
        cmocka_unit_test(lossless_formats_give_back_every_value),
        cmocka_unit_test(grey_is_written_grey),
        cmocka_unit_test(mp4_falls_back_when_its_first_encoder_is_missing),
        cmocka_unit_test(names_are_never_protocols_or_patterns),
        cmocka_unit_test(playlist_cannot_open_another_file),
        cmocka_unit_test(unreadable_files_say_why),
        cmocka_unit_test(refused_writing_leaves_no_file),
        cmocka_unit_test(full_disk_leaves_the_earlier_file_whole),
        cmocka_unit_test(companions_are_not_taken_from_the_current_folder),
        cmocka_unit_test(awkward_files_give_their_frames_and_a_warning),
        cmocka_unit_test(tagged_colours_are_converted_as_tagged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
