/* Every format is written and then decoded back. */
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/companion.h"
#include "src/base/system.h"
#include "src/media/clip.h"
#include "src/media/indexer.h"
#include "src/media/palette.h"
#include "src/media/writer.h"
#include "tests/support/media_files.h"

static const struct {
    const char *name;
    int tolerance; /* of a channel */
    bool enlarges;
} files[] = {
    {"a.mp4", 12, true}, {"a.webm", 12, true}, {"a.avi", 12, true}, {"a.gif"}, {"a.MKV"}, {"a/"}};

static int64_t count_frames(const char *path)
{
    const decoded_clip clip = read_clip(path);
    const int64_t count = frames_of(clip.pixels).count;
    wf_tensor_unref(clip.pixels);
    return count;
}

static void assert_no_drafts(void)
{
    glob_t found;
    assert_int_equal(glob(scratch_path(".*.part").text, 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
    assert_int_equal(glob(scratch_path("*/.*.part").text, 0, NULL, &found), GLOB_NOMATCH);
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
    assert_true(files[file].enlarges ? scale % 2 == 0 : scale == 1);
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

static void check_grey(const char *name, int tolerance)
{
    wf_tensor *grey = flat_clip((wf_frames){NULL, 1, 3, 5, 1}, 0x5A, 0);
    write_clip(grey, scratch_path(name).text, 10, 4);
    const decoded_clip back = read_clip(scratch_path(name).text);
    const wf_frames frames = frames_of(back.pixels);
    assert_int_equal(count_color(&frames, 0, 0x5A5A5A, tolerance), 12 * 20);
    wf_tensor_unref(back.pixels);
    wf_tensor_unref(grey);
}

static void grey_is_written_grey(void **state)
{
    (void)state;
    enum { PNG_COLOR_TYPE_AT = 25 };
    for (int i = 0; i < WF_COUNT(files); i++)
        check_grey(files[i].name, files[i].tolerance ? 2 : 0);
    check_grey("grey.jpeg", 1);
    check_grey("grey.png", 0);
    assert_int_equal(load_bytes("grey.png")->data[PNG_COLOR_TYPE_AT], 0);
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
    check_unwritable("nowhere/x/", two, 10, 0, "a folder that exists");
    check_unwritable("nowhere/%03d.png", two, 10, 0, "a folder that exists");
    check_unwritable("x.png", two, 10, 0, "holds one frame");
    check_unwritable("x.mp4", two, 10, 1, "even sides, but these are 3x3");
    check_unwritable("x.mp4", two, 0, 0, "fps is from");
    check_unwritable("x.mp4", two, 10, 10000, "over 16384 pixels");
    check_unwritable("x.mp4", (wf_frames){NULL, 0, 3, 3, 3}, 10, 0, "no frames");
    check_unwritable("x.mp4", (wf_frames){NULL, 1, 3, 3, 2}, 10, 0, "this has 2");
    wf_interrupt_set(true);
    check_unwritable("x.mp4", two, 10, 0, "interrupted");
    check_unwritable("x/", two, 10, 0, "interrupted");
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
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){60, usual.rlim_max});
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
    write_text("planted.so", "");
    assert_int_equal(chdir(scratch_path("").text), 0);
    assert_null(wf_companion_path("planted.so", &err));
    assert_contains(err.message, "planted.so, a part of weft, is missing");
}

/* Rates and settings */

/* Copies one scratch file to another, and returns the writer's warning. */
static wf_phrase convert(const char *from, int64_t step, const char *to, int64_t quality)
{
    wf_error err = {0};
    wf_phrase warning;
    wf_clip *clip = open_clip(from, (wf_read_options){.step = step}, INT64_MAX, &warning);
    const wf_write_options options = {wf_clip_fps(clip), .quality = quality};
    assert_ok(wf_clip_write(clip, scratch_path(to).text, &options, &warning, &err), err);
    wf_clip_unref(clip);
    return warning;
}

static void fractional_rates_survive_stepping_and_writing(void **state)
{
    (void)state;
    static const char *const names[] = {"rate.mp4", "rate.webm", "rate.avi", "rate.mkv"};
    wf_tensor *clip = flat_clip((wf_frames){NULL, 7, 2, 256, 3}, 0, 10);
    write_clip(clip, scratch_path("ntsc.mp4").text, 120000.0 / 1001, 1);
    for (int i = 0; i < WF_COUNT(names); i++) {
        convert("ntsc.mp4", 2, names[i], 0);
        const decoded_clip back = read_clip(scratch_path(names[i]).text);
        assert_int_equal(frames_of(back.pixels).count, 4);
        assert_close(back.fps, 60000.0 / 1001, 1e-9, 0);
        wf_tensor_unref(back.pixels);
    }
    wf_tensor_unref(clip);
}

static void mp4_has_its_index_first_and_says_its_colours(void **state)
{
    (void)state;
    enum { HIGH_PROFILE = 100 }; /* 8-bit 4:2:0, which every player takes */
    write_flat(scratch_path("web.mp4").text, 2);
    file_bytes *file = load_bytes("web.mp4");
    assert_true(find_bytes(file, "moov") < find_bytes(file, "mdat"));
    assert_int_equal(find_bytes(file, "avcC")[5], HIGH_PROFILE);
    /* BT.709's primaries, sRGB's curve, BT.601's matrix and limited range */
    assert_memory_equal(find_bytes(file, "nclx") + 4, "\0\1\0\15\0\6\0", 7);
}

/* Smooth, with far more colours than a palette has. */
static wf_tensor *waves(int64_t count, int64_t height, int64_t width)
{
    wf_tensor *clip = flat_clip((wf_frames){NULL, count, height, width, 3}, 0, 0);
    uint8_t *value = wf_tensor_edit(clip);
    for (int64_t row = 0; row < count * height; row++)
        for (int64_t x = 0; x < width; x++)
            for (int c = 0; c < 3; c++)
                *value++ = (uint8_t)(90 + 30 * c + 50 * sin((double)x / (9 + c)) +
                                     9 * sin((double)row / 5));
    return clip;
}

static double psnr_of_file(const char *name, const wf_tensor *truth)
{
    const decoded_clip back = read_clip(scratch_path(name).text);
    const wf_frames got = frames_of(back.pixels);
    const wf_frames want = frames_of(truth);
    assert_true(wf_shape_equal(wf_tensor_shape(back.pixels), wf_tensor_shape(truth)));
    const double psnr = wf_psnr(&got, &want);
    wf_tensor_unref(back.pixels);
    return psnr;
}

static void quality_trades_size_for_likeness(void **state)
{
    (void)state;
    static const char *const names[] = {"q.mp4", "q.webm", "q.avi", "q.jpg"};
    wf_tensor *clip = waves(1, 32, 270);
    write_clip(clip, scratch_path("waves.png").text, 10, 1);
    for (int i = 0; i < WF_COUNT(names); i++) {
        convert("waves.png", 1, names[i], 1);
        const double coarse = psnr_of_file(names[i], clip);
        const size_t coarse_size = load_bytes(names[i])->count;
        convert("waves.png", 1, names[i], 100);
        assert_true(psnr_of_file(names[i], clip) > fmax(40, coarse + 3));
        assert_true(load_bytes(names[i])->count > coarse_size);
    }
    wf_error err = {0};
    wf_video_writer *writer = wf_video_writer_open(scratch_path("q.gif").text, 10, 0, &err);
    assert_ok(writer, err);
    assert_false(wf_video_writer_set_quality(writer, 50, &err));
    assert_contains(err.message, ".gif has no choice of quality");
    wf_video_writer_free(writer);
    wf_tensor_unref(clip);
}

static void large_odd_frames_repeat_their_edge(void **state)
{
    (void)state;
    wf_tensor *clip = flat_clip((wf_frames){NULL, 1, 3, 1001, 3}, 200, 0);
    write_clip(clip, scratch_path("odd.png").text, 10, 1);
    assert_contains(convert("odd.png", 1, "odd.mp4", 0).text, "repeated to make 1002x4");
    const decoded_clip back = read_clip(scratch_path("odd.mp4").text);
    const wf_frames frames = frames_of(back.pixels);
    assert_int_equal(count_color(&frames, 0, 0xC8C8C8, 2), 1002 * 4);
    wf_tensor_unref(back.pixels);
    wf_tensor_unref(clip);
}

/* GIF */

/* In hundredths of a second. */
static int gif_length(const char *name)
{
    const file_bytes *file = load_bytes(name);
    int length = 0;
    for (size_t i = 0; i + 5 < file->count; i++)
        if (memcmp(file->data + i, GIF_CONTROL, 3) == 0)
            length += file->data[i + GIF_DELAY_AT];
    return length;
}

static void gif_delays_add_up_to_the_length(void **state)
{
    (void)state;
    static const int counts[] = {1, 3, 30};
    for (int i = 0; i < WF_COUNT(counts); i++) {
        wf_tensor *clip = flat_clip((wf_frames){NULL, counts[i], 2, 2, 3}, 0, 5);
        write_clip(clip, scratch_path("thirty.gif").text, 30, 1);
        assert_int_equal(gif_length("thirty.gif"), counts[i] * 100 / 30);
        wf_tensor_unref(clip);
    }
}

static void gif_too_fast_for_players_keeps_its_length(void **state)
{
    (void)state;
    wf_tensor *clip = flat_clip((wf_frames){NULL, 12, 2, 2, 3}, 0, 5);
    write_clip(clip, scratch_path("sixty.mkv").text, 60, 1);
    assert_contains(convert("sixty.mkv", 1, "sixty.gif", 0).text, "1 frame in 2");
    assert_int_equal(count_frames(scratch_path("sixty.gif").text), 6);
    assert_int_equal(gif_length("sixty.gif"), 20);
    wf_tensor_unref(clip);
}

static void gif_palette_suits_the_clip_and_keeps_flat_colours(void **state)
{
    (void)state;
    wf_tensor *clip = waves(3, 40, 200);
    for (int x = 0; x < 200; x++)
        memcpy((uint8_t *)wf_tensor_edit(clip) + 3 * x, (const uint8_t[]){255, 0, 0}, 3);
    write_clip(clip, scratch_path("waves.gif").text, 10, 1);
    assert_true(psnr_of_file("waves.gif", clip) > 36);
    const decoded_clip back = read_clip(scratch_path("waves.gif").text);
    const wf_frames frames = frames_of(back.pixels);
    assert_int_equal(count_color(&frames, 0, 0xFF0000, 0), 200);
    assert_string_equal(back.warning.text, "");
    wf_tensor_unref(back.pixels);
    wf_tensor_unref(clip);
}

typedef struct {
    const wf_codec *codec;
    wf_encoder *encoder;
    int emitted;
    int palettes;
    uint32_t colors[WF_PALETTE_SIZE];
} gif_maker;

static bool emit_gif_frame(void *context, const uint8_t *indices, const uint32_t *colors,
                           wf_error *err)
{
    gif_maker *maker = context;
    maker->emitted++;
    maker->palettes += memcmp(maker->colors, colors, sizeof maker->colors) != 0;
    memcpy(maker->colors, colors, sizeof maker->colors);
    return maker->codec->encode(maker->encoder, indices, colors, err);
}

/* Writes long.gif with no room to hold a frame back, and returns the number of its palettes. */
static int write_in_stretches(const wf_tensor *clip)
{
    wf_error err = {0};
    const wf_frames frames = frames_of(clip);
    const test_path path = scratch_path("long.gif");
    const wf_encoding encoding = {wf_video_format_of(path.text, &err),
                                  (int)frames.width,
                                  (int)frames.height,
                                  1,
                                  10,
                                  .path = path.text};
    gif_maker maker = {wf_codec_load(&err)};
    assert_ok(maker.codec, err);
    maker.encoder = maker.codec->encoder_open(&encoding, &err);
    wf_indexer *indexer = wf_indexer_new(
        &(wf_indexing){frames.height, frames.width, 1, emit_gif_frame, &maker}, &err);
    assert_ok(maker.encoder && indexer, err);
    for (int t = 0; t < frames.count; t++) {
        assert_ok(wf_indexer_add(indexer, wf_frames_slice(&frames, t, 1).pixels, &err), err);
        assert_int_equal(maker.emitted, t + 1);
    }
    assert_ok(maker.codec->encoder_finish(maker.encoder, &err), err);
    wf_indexer_free(indexer);
    maker.codec->encoder_free(maker.encoder);
    return maker.palettes;
}

static void gif_that_returns_to_its_first_palette_is_right(void **state)
{
    (void)state;
    wf_tensor *clip = flat_clip((wf_frames){NULL, 4, 4, 4, 3}, 0, 128);
    assert_int_equal(write_in_stretches(clip), 4);
    assert_true(isinf(psnr_of_file("long.gif", clip)));
    wf_tensor_unref(clip);
}

static void stretches_of_a_long_gif_keep_a_palette_that_serves(void **state)
{
    (void)state;
    wf_tensor *clip = waves(4, 63, 200);
    const wf_frames frames = frames_of(clip);
    uint8_t *last = (uint8_t *)wf_tensor_edit(clip) + 3 * wf_frame_bytes(&frames);
    for (int64_t i = 0; i < wf_frame_bytes(&frames); i++)
        last[i] = (uint8_t)~last[i];
    assert_int_equal(write_in_stretches(clip), 2);
    assert_true(psnr_of_file("long.gif", clip) > 36);
    wf_tensor_unref(clip);
}

/* Numbered frames */

static bool has_file(const char *name)
{
    return access(scratch_path(name).text, F_OK) == 0;
}

static void folder_is_replaced_by_a_shorter_clip(void **state)
{
    (void)state;
    write_flat(scratch_path("100%d é/").text, 12);
    write_text("100%d é/notes.txt", "mine");
    write_flat(scratch_path("100%d é").text, 3);
    assert_true(has_file("100%d é/frame_00002.png") && has_file("100%d é/notes.txt"));
    assert_int_equal(count_frames(scratch_path("100%d é").text), 3);
    assert_no_drafts();
}

static void check_series_fails(const char *name, int64_t count, const char *reason)
{
    wf_error err = {0};
    const wf_frames frames = {(const uint8_t[]){99, 99, 99, 99}, count, 1, 1, 1};
    assert_false(wf_video_write(&frames, scratch_path(name).text, 10, 1, &err));
    assert_contains(err.message, reason);
    assert_no_drafts();
}

static void pattern_numbers_its_files_and_spares_others(void **state)
{
    (void)state;
    write_flat(scratch_path("5%%03d.jpg").text, 3);
    assert_true(has_file("5%000.jpg") && has_file("5%002.jpg") && !has_file("5%003.jpg"));
    check_series_fails("5%%03d.jpg", 2, "'5%002.jpg' would pass for the next frame");
    assert_true(has_file("5%000.jpg") && has_file("5%001.jpg") && has_file("5%002.jpg"));
    write_flat(scratch_path("p%d.png").text, 2);
    assert_true(has_file("p0.png") && has_file("p1.png"));
}

static void failed_series_leaves_the_earlier_one_whole(void **state)
{
    (void)state;
    write_flat(scratch_path("kept/").text, 2);
    assert_int_equal(mkdir(scratch_path("kept/frame_00002.png").text, 0777), 0);
    check_series_fails("kept/", 4, "'frame_00002.png' is a folder");
    wf_tensor *want = flat_clip((wf_frames){NULL, 2, 16, 32, 3}, 0, 10);
    assert_true(isinf(psnr_of_file("kept", want)));
    wf_tensor_unref(want);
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
        cmocka_unit_test(refused_writing_leaves_no_file),
        cmocka_unit_test(full_disk_leaves_the_earlier_file_whole),
        cmocka_unit_test(companions_are_not_taken_from_the_current_folder),
        cmocka_unit_test(fractional_rates_survive_stepping_and_writing),
        cmocka_unit_test(mp4_has_its_index_first_and_says_its_colours),
        cmocka_unit_test(quality_trades_size_for_likeness),
        cmocka_unit_test(large_odd_frames_repeat_their_edge),
        cmocka_unit_test(gif_delays_add_up_to_the_length),
        cmocka_unit_test(gif_too_fast_for_players_keeps_its_length),
        cmocka_unit_test(gif_palette_suits_the_clip_and_keeps_flat_colours),
        cmocka_unit_test(gif_that_returns_to_its_first_palette_is_right),
        cmocka_unit_test(stretches_of_a_long_gif_keep_a_palette_that_serves),
        cmocka_unit_test(folder_is_replaced_by_a_shorter_clip),
        cmocka_unit_test(pattern_numbers_its_files_and_spares_others),
        cmocka_unit_test(failed_series_leaves_the_earlier_one_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
