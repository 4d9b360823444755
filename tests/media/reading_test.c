/* Reading awkward files, each of which is made here. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/media/folder.h"
#include "src/media/writer.h"
#include "tests/support/media_files.h"

static wf_tensor *read_with(const char *name, wf_read_options options, wf_phrase *warning)
{
    wf_error err = {0};
    wf_clip *clip = open_clip(name, options, INT64_MAX, warning);
    wf_tensor *pixels = wf_clip_tensor(clip, &err);
    assert_ok(pixels, err);
    wf_clip_unref(clip);
    return pixels;
}

typedef struct {
    wf_frames size;
    uint32_t color; /* of the first frame's first pixel */
    int tolerance;
    const char *warning; /* a part of it, or NULL for none */
} outcome;

static void check_read(const char *name, wf_read_options options, outcome want)
{
    wf_phrase warning;
    wf_tensor *pixels = read_with(name, options, &warning);
    const wf_frames got = frames_of(pixels);
    assert_int_equal(got.count, want.size.count);
    assert_int_equal(got.height, want.size.height);
    assert_int_equal(got.width, want.size.width);
    if (color_distance(pixel_at(&got, 0, 0, 0), want.color) > want.tolerance)
        test_fail("%s starts with %06X, not %06X", name, pixel_at(&got, 0, 0, 0), want.color);
    if (want.warning)
        assert_contains(warning.text, want.warning);
    else
        assert_string_equal(warning.text, "");
    wf_tensor_unref(pixels);
}

/* Refusals */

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
    static const char *const names[] = {"list.mp4", "list.ffconcat", "list.m3u8", "list.png"};
    static const char *const lists[] = {
        "ffconcat version 1.0\nfile other.mp4\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.2,\nother.mp4\n#EXT-X-ENDLIST\n",
    };
    write_flat(scratch_path("other.mp4").text, 2);
    const int watch = inotify_init1(IN_NONBLOCK);
    require(inotify_add_watch(watch, scratch_path("other.mp4").text, IN_OPEN) >= 0);
    for (int i = 0; i < WF_COUNT(names) * WF_COUNT(lists); i++) {
        write_text(names[i / WF_COUNT(lists)], lists[i % WF_COUNT(lists)]);
        check_unreadable(names[i / WF_COUNT(lists)], (wf_read_options){0}, "cannot read");
    }
    struct inotify_event opening;
    assert_true(read(watch, &opening, sizeof opening) < 0);
    load_bytes("other.mp4");
    assert_true(read(watch, &opening, sizeof opening) > 0);
    close(watch);
}

static void unreadable_files_say_why(void **state)
{
    (void)state;
    write_text("empty.mp4", "");
    write_text("words.mp4", "These are not frames.\n");
    write_flat(scratch_path("short.mkv").text, 2);
    check_unreadable("absent.mp4", (wf_read_options){0}, "No such file");
    check_unreadable("empty.mp4", (wf_read_options){0}, "is empty");
    check_unreadable("words.mp4", (wf_read_options){0}, "not a video or an image");
    check_unreadable("short.mkv", (wf_read_options){.from = 5}, "the last is at 0.1 s");
    check_unreadable("short.mkv", (wf_read_options){.from = 2, .to = 1}, "from < to");
    check_unreadable("short.mkv", (wf_read_options){.fps = 5}, "a rate of its own");
    assert_int_equal(mkfifo(scratch_path("pipe.mp4").text, 0600), 0);
    check_unreadable("pipe.mp4", (wf_read_options){0}, "not an ordinary file");
}

/* Turning */

/* 32x16, in quarters of 0 and 80 above, and of 160 and 240 below. */
static void write_quarters(const char *name)
{
    wf_error err = {0};
    const wf_frames four = {(const uint8_t[]){0, 80, 160, 240}, 1, 2, 2, 1};
    wf_tensor *clip = wf_resize(&four, 16, 32, WF_RESIZE_NEAREST, WF_UINT8, &err);
    assert_ok(clip, err);
    write_clip(clip, scratch_path(name).text, 10, 1);
    wf_tensor_unref(clip);
}

/* The eight orientations, in EXIF's order. */
static const struct {
    int matrix[4];
    int top_left; /* as it should be seen */
    int top_right;
} turns[] = {
    {{1, 0, 0, 1}, 0, 80},     {{-1, 0, 0, 1}, 80, 0},   {{-1, 0, 0, -1}, 240, 160},
    {{1, 0, 0, -1}, 160, 240}, {{0, 1, 1, 0}, 0, 160},   {{0, 1, -1, 0}, 160, 0},
    {{0, -1, -1, 0}, 240, 80}, {{0, -1, 1, 0}, 80, 240},
};

static void check_turned(const char *name, int turn)
{
    wf_phrase warning;
    wf_tensor *pixels = read_with(name, (wf_read_options){.width = 8}, &warning);
    const wf_frames frame = frames_of(pixels);
    assert_int_equal(frame.height, turns[turn].matrix[0] ? 4 : 16);
    assert_close(frame.pixels[0], turns[turn].top_left, 0, 4);
    assert_close(frame.pixels[3 * 7], turns[turn].top_right, 0, 4);
    assert_string_equal(warning.text, "");
    wf_tensor_unref(pixels);
}

static void stream_is_turned_and_mirrored_as_its_matrix_says(void **state)
{
    (void)state;
    static const int places[] = {44, 48, 56, 60}; /* in the track's header, of 16.16 numbers */
    write_quarters("turned.mp4");
    for (int turn = 0; turn < WF_COUNT(turns); turn++) {
        file_bytes *file = load_bytes("turned.mp4");
        for (int i = 0; i < WF_COUNT(places); i++) {
            uint8_t *number = find_bytes(file, "tkhd") + places[i];
            number[0] = turns[turn].matrix[i] < 0 ? 0xFF : 0;
            number[1] = (uint8_t)turns[turn].matrix[i];
        }
        save_bytes("turned.mp4", file);
        check_turned("turned.mp4", turn);
    }
}

static void photo_is_turned_and_mirrored_as_its_exif_says(void **state)
{
    (void)state;
    enum { ORIENTATION_AT = 29 };
    char exif[] = "\xFF\xE1\0\42Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0?\0\0\0\0\0\0";
    write_quarters("plain.jpg");
    for (int turn = 0; turn < WF_COUNT(turns); turn++) {
        file_bytes *file = load_bytes("plain.jpg");
        exif[ORIENTATION_AT] = (char)(turn + 1);
        insert_bytes(file, 2, exif, sizeof exif - 1);
        save_bytes("turned.jpg", file);
        check_turned("turned.jpg", turn);
    }
}

/* Sizes and colours */

static void cropping_fills_the_size_with_the_middle(void **state)
{
    (void)state;
    write_text("bands.pgm", "P2 6 2 255 9 9 50 70 9 9 9 9 50 70 9 9\n");
    check_read("bands.pgm", (wf_read_options){.width = 1, .height = 1, .crop = true},
               (outcome){{NULL, 1, 1, 1}, 0x3C3C3C});
    check_read("bands.pgm", (wf_read_options){.width = 1, .height = 1},
               (outcome){{NULL, 1, 1, 1}, 0x1A1A1A});
    check_read("bands.pgm", (wf_read_options){.height = 1}, (outcome){{NULL, 1, 1, 3}, 0x090909});
    check_unreadable("bands.pgm", (wf_read_options){.width = 1, .crop = true}, "needs both");
}

static void large_video_shrinks_to_the_means_of_its_pixels(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_phrase warning;
    wf_tensor *stripes = flat_clip((wf_frames){NULL, 1, 360, 640, 1}, 0, 0);
    for (int i = 0; i < wf_tensor_count(stripes); i++)
        ((uint8_t *)wf_tensor_edit(stripes))[i] = (i % 640 / 7 + i / 640 / 5) % 2 ? 200 : 40;
    write_clip(stripes, scratch_path("large.avi").text, 10, 1);
    wf_tensor *whole = read_with("large.avi", (wf_read_options){0}, &warning);
    const wf_frames frames = frames_of(whole);
    wf_tensor *want = wf_resize(&frames, 56, 100, WF_RESIZE_AREA, WF_UINT8, &err);
    wf_tensor *got = read_with("large.avi", (wf_read_options){.width = 100}, &warning);
    assert_tensors_close(got, want, 0, 1);
    wf_tensor_unref(got);
    wf_tensor_unref(want);
    wf_tensor_unref(whole);
    wf_tensor_unref(stripes);
}

static void pixel_aspect_range_and_depth_are_honoured(void **state)
{
    (void)state;
    const wf_read_options all = {0};
    write_text("wide.y4m", "YUV4MPEG2 W1 H1 F5:1 A3:1 C444\nFRAME\n\x20\x80\x80");
    check_read("wide.y4m", all, (outcome){{NULL, 1, 1, 3}, 0x131313, 1});
    write_text("full.y4m", "YUV4MPEG2 W1 H1 F5:1 C444 XCOLORRANGE=FULL\nFRAME\n\x20\x80\x80");
    check_read("full.y4m", all, (outcome){{NULL, 1, 1, 1}, 0x202020, 1});
    write_text("ten.y4m", "YUV4MPEG2 W1 H1 F5:1 C444p10\nFRAME\n\xAC\3\1\2\1\2");
    check_read("ten.y4m", all, (outcome){{NULL, 1, 1, 1}, 0xFFFFFF, 1});
    write_text("sixteen.ppm", "P6 1 1 65535\n\x11\x11\x80\x80\xEE\xEE");
    check_read("sixteen.ppm", all, (outcome){{NULL, 1, 1, 1}, 0x1180EE, 1});
}

/* Writes pure green as a WebM, and changes the byte after some others. */
static void write_retagged(int scale, const char *before, uint8_t value)
{
    wf_error err = {0};
    const wf_frames pixel = {(const uint8_t[]){0, 255, 0}, 1, 1, 1, 3};
    const test_path path = scratch_path("green.webm");
    assert_ok(wf_video_write(&pixel, path.text, 10, scale, &err), err);
    file_bytes *file = load_bytes("green.webm");
    find_bytes(file, before)[strlen(before)] = value;
    save_bytes("green.webm", file);
}

static void tagged_matrix_is_used_and_hdr_gets_a_warning(void **state)
{
    (void)state;
    enum { BT709 = 2 << 5, PQ = 16 };
    const wf_read_options all = {0};
    write_retagged(640, "\x49\x83\x42", BT709); /* in VP9's frame */
    check_read("green.webm", all, (outcome){{NULL, 1, 640, 640}, 0x00D700, 3});
    check_read("green.webm", (wf_read_options){.width = 2},
               (outcome){{NULL, 1, 2, 2}, 0x00D700, 3});
    write_retagged(16, "\x55\xBA\x81", PQ); /* in the track's header */
    check_read("green.webm", all, (outcome){{NULL, 1, 16, 16}, 0x00FF00, 3, "HDR"});
}

/* Puts an MP4 box around all the bytes, with a header of its own after its name. */
static void wrap_in_box(file_bytes *box, const char *start, size_t length)
{
    insert_bytes(box, 0, start, length);
    insert_bytes(box, 0, &(uint32_t){htonl((uint32_t)box->count + 4)}, 4);
}

static void cover_art_is_not_taken_for_the_video(void **state)
{
    (void)state;
    static const char meta[] = "meta\0\0\0\0\0\0\0\41hdlr\0\0\0\0\0\0\0\0mdirappl\0\0\0\0\0\0\0\0";
    static file_bytes art;
    write_quarters("cover.jpg");
    art = *load_bytes("cover.jpg");
    wrap_in_box(&art, "data\0\0\0\15\0\0\0\0", 12);
    wrap_in_box(&art, "covr", 4);
    wrap_in_box(&art, "ilst", 4);
    wrap_in_box(&art, meta, sizeof meta);
    wrap_in_box(&art, "udta", 4);
    write_flat(scratch_path("film.mp4").text, 3);
    file_bytes *file = load_bytes("film.mp4");
    insert_bytes(file, file->count, art.data, art.count);
    save_bytes("film.mp4", file);
    check_read("film.mp4", (wf_read_options){0}, (outcome){{NULL, 3, 16, 32}, 0, 2});
    memcpy(find_bytes(file, "trak"), "free", 4);
    save_bytes("song.m4a", file);
    check_unreadable("song.m4a", (wf_read_options){0}, "holds no video");
}

static void transparency_is_mentioned_or_blended(void **state)
{
    (void)state;
    write_text(
        "glass.pam",
        "P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n\xFF\x64\x05\x33");
    check_read("glass.pam", (wf_read_options){0},
               (outcome){{NULL, 1, 1, 1}, 0xFF6405, 0, "transparency is ignored"});
    check_read("glass.pam", (wf_read_options){.blend = true, .background = {0, 0, 255}},
               (outcome){{NULL, 1, 1, 1}, 0x3314CD});
}

static void video_that_changes_size_keeps_its_first(void **state)
{
    (void)state;
    static file_bytes both;
    wf_tensor *small = flat_clip((wf_frames){NULL, 1, 8, 8, 3}, 100, 0);
    write_clip(small, scratch_path("small.jpg").text, 10, 1);
    write_quarters("wide.jpg");
    for (int i = 0; i < 4; i++) {
        const file_bytes *part = load_bytes(i < 2 ? "small.jpg" : "wide.jpg");
        insert_bytes(&both, both.count, part->data, part->count);
    }
    save_bytes("both.mjpeg", &both);
    check_read("both.mjpeg", (wf_read_options){0},
               (outcome){{NULL, 4, 8, 8}, 0x646464, 1, "differ in size"});
    wf_tensor_unref(small);
}

/* Time */

static void trimming_and_jumping_give_the_frames_of_a_plain_reading(void **state)
{
    (void)state;
    static const char *const names[] = {"long.mp4", "long.webm", "long.avi", "long.mkv",
                                        "long.gif"};
    static const int order[] = {130, 5, 6, 2, 127, 126, 0};
    wf_tensor *source = flat_clip((wf_frames){NULL, 400, 16, 16, 3}, 0, 7);
    for (int i = 0; i < WF_COUNT(names); i++) {
        wf_error err = {0};
        wf_phrase warning;
        write_clip(source, scratch_path(names[i]).text, 25, 1);
        wf_tensor *whole = read_with(names[i], (wf_read_options){0}, &warning);
        const wf_frames all = frames_of(whole);
        wf_clip *part = open_clip(names[i], (wf_read_options){5, 15.42, .step = 2}, 0, &warning);
        assert_int_equal(wf_clip_size(part).count, 131);
        assert_close(wf_clip_fps(part), 12.5, 1e-9, 0);
        for (int k = 0; k < WF_COUNT(order); k++) {
            wf_frames frame;
            assert_ok(wf_clip_frame(part, order[k], &frame, &err), err);
            assert_memory_equal(frame.pixels, wf_frames_slice(&all, 125 + 2 * order[k], 1).pixels,
                                (size_t)wf_frame_bytes(&all));
        }
        assert_string_equal(warning.text, "");
        assert_string_equal(wf_clip_news(part).text, "");
        wf_clip_unref(part);
        wf_tensor_unref(whole);
    }
    wf_tensor_unref(source);
}

static void long_file_is_counted_without_decoding(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_times times = {0};
    write_flat(scratch_path("counted.mp4").text, 20);
    wf_video_reader *reader = wf_video_reader_open(scratch_path("counted.mp4").text,
                                                   &(wf_read_options){0.25, 1.5, .step = 4}, &err);
    assert_ok(reader && wf_video_reader_skim(reader, &times, &err), err);
    require(times.count == 3);
    assert_close(times.items[2], 1.1, 0, 1e-9);
    assert_close(wf_video_reader_seconds(reader), 0.3, 0, 1e-9);
    free(times.items);
    wf_video_reader_free(reader);
}

static void uneven_frames_are_all_kept_at_their_mean_rate(void **state)
{
    (void)state;
    write_flat(scratch_path("uneven.gif").text, 5);
    file_bytes *file = load_bytes("uneven.gif");
    find_bytes(file, GIF_CONTROL)[GIF_DELAY_AT] = 70;
    save_bytes("uneven.gif", file);
    wf_phrase warning;
    wf_clip *clip = open_clip("uneven.gif", (wf_read_options){0}, 0, &warning);
    assert_int_equal(wf_clip_size(clip).count, 5);
    assert_close(wf_clip_fps(clip), 4, 0.15, 0);
    assert_contains(warning.text, "unevenly");
    wf_clip_unref(clip);
}

static void check_cut_off(const char *name, int64_t count)
{
    wf_tensor *noise = flat_clip((wf_frames){NULL, count, 32, 32, 1}, 0, 0);
    for (uint32_t i = 0; i < wf_tensor_count(noise); i++)
        ((uint8_t *)wf_tensor_edit(noise))[i] = (uint8_t)(i * i * 2654435761U >> 24);
    write_clip(noise, scratch_path(name).text, 10, 1);
    file_bytes *file = load_bytes(name);
    file->count = file->count * 7 / 10;
    save_bytes(name, file);
    wf_phrase warning;
    wf_clip *clip = open_clip(name, (wf_read_options){0}, 0, &warning);
    assert_in_range(wf_clip_size(clip).count, (count + 2) / 3, (3 * count + 3) / 4);
    assert_contains(warning.text, "cut off");
    wf_clip_unref(clip);
    wf_tensor_unref(noise);
}

static void cut_off_files_give_what_is_left_and_a_warning(void **state)
{
    (void)state;
    static const char *const names[] = {"cut.mp4", "cut.webm", "cut.avi", "cut.mkv", "cut.gif"};
    for (int i = 0; i < WF_COUNT(names); i++)
        check_cut_off(names[i], 20);
    check_cut_off("cut.jpg", 1);
}

/* Folders */

static void numbers_in_names_count_by_value(void **state)
{
    (void)state;
    static const char *const names[] = {
        "01", "1", "9", "010", "a", "a2b9", "a2b10", "a10", "a99999999999999999999"};
    for (int i = 0; i < WF_COUNT(names); i++)
        for (int j = 0; j < WF_COUNT(names); j++)
            assert_int_equal(wf_compare_numbered(names[i], names[j]) < 0, i < j);
}

static void folder_is_read_in_numeric_order_without_its_strays(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch_path("frames").text, 0777), 0);
    check_unreadable("frames", (wf_read_options){0}, "holds no images");
    write_text("frames/10.PGM", "P2 2 1 255 10 10\n");
    write_text("frames/9.pgm", "P2 2 1 255 9 9\n");
    write_text("frames/11.pgm", "P2 1 1 255 11\n");
    write_text("frames/._9.pgm", "what a Mac leaves");
    write_text("frames/notes.txt", "not a frame");
    check_read(
        "frames", (wf_read_options){0},
        (outcome){{NULL, 3, 1, 2}, 0x090909, 0, "stretched to one; 1 file that is no image"});
    check_read("frames", (wf_read_options){0.5, 1, .fps = 2},
               (outcome){{NULL, 1, 1, 2}, 0x0A0A0A, 0, "left out"});
    write_text("frames/1.png", "not a picture");
    check_unreadable("frames", (wf_read_options){0}, "its frame '1.png'");
}

static void long_clip_tells_once_what_it_finds_late(void **state)
{
    (void)state;
    write_flat(scratch_path("late/").text, 2);
    write_text("late/last.pgm", "P2 1 1 255 11\n");
    wf_error err = {0};
    wf_phrase warning;
    wf_frames frame;
    wf_clip *clip = open_clip("late", (wf_read_options){0}, 0, &warning);
    assert_ok(wf_clip_frame(clip, 2, &frame, &err), err);
    assert_contains(wf_clip_news(clip).text, "late': its frames differ in size");
    assert_string_equal(wf_clip_news(clip).text, "");
    wf_clip_unref(clip);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(playlist_cannot_open_another_file),
        cmocka_unit_test(unreadable_files_say_why),
        cmocka_unit_test(stream_is_turned_and_mirrored_as_its_matrix_says),
        cmocka_unit_test(photo_is_turned_and_mirrored_as_its_exif_says),
        cmocka_unit_test(cropping_fills_the_size_with_the_middle),
        cmocka_unit_test(large_video_shrinks_to_the_means_of_its_pixels),
        cmocka_unit_test(pixel_aspect_range_and_depth_are_honoured),
        cmocka_unit_test(tagged_matrix_is_used_and_hdr_gets_a_warning),
        cmocka_unit_test(cover_art_is_not_taken_for_the_video),
        cmocka_unit_test(transparency_is_mentioned_or_blended),
        cmocka_unit_test(video_that_changes_size_keeps_its_first),
        cmocka_unit_test(trimming_and_jumping_give_the_frames_of_a_plain_reading),
        cmocka_unit_test(long_file_is_counted_without_decoding),
        cmocka_unit_test(uneven_frames_are_all_kept_at_their_mean_rate),
        cmocka_unit_test(cut_off_files_give_what_is_left_and_a_warning),
        cmocka_unit_test(numbers_in_names_count_by_value),
        cmocka_unit_test(folder_is_read_in_numeric_order_without_its_strays),
        cmocka_unit_test(long_clip_tells_once_what_it_finds_late),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
