#include "src/data/pictures/clips.h"

#include <stdio.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/data/pictures/held.h"
#include "src/data/pictures/shards.h"
#include "src/media/writer.h"
#include "tests/data/albums.h"
#include "tests/support/media_files.h"
#include "tests/support/plugins.h"

enum { SIDE = 2, FRAME_BYTES = SIDE * SIDE * 3, MOST_FRAMES = 256, LONGEST_WINDOW = 8 };

static wf_frames size_of(int64_t count)
{
    return (wf_frames){NULL, count, SIDE, SIDE, 3};
}

static wf_form form_of(int64_t length)
{
    const wf_frames size = size_of(length);
    return (wf_form){1, {{"frames", WF_UINT8, wf_frames_shape(&size)}}};
}

static wf_picture_use use_of(int64_t length, wf_window_starts starts, wf_trim trim)
{
    return (wf_picture_use){{size_of(1), .trim = trim}, {length, starts}};
}

static wf_dataset *unpack(wf_bundle *tensors)
{
    wf_error err = {0};
    wf_dataset *data = wf_dataset_unpack("held", "clips", tensors, &err);
    assert_ok(data, err);
    wf_bundle_clear(tensors);
    return data;
}

static wf_dataset *hold(const wf_held_pictures *pictures)
{
    wf_error err = {0};
    wf_bundle tensors = {0};
    assert_ok(wf_pictures_hold(pictures, &tensors, &err), err);
    return unpack(&tensors);
}

/* Clips at 10 fps, whose lengths end in 0. Each frame's pixels and action are its place in all. */
static wf_dataset *counting_clips(const int64_t *lengths)
{
    int64_t total = 0;
    for (const int64_t *length = lengths; *length; length++)
        total += *length;
    wf_tensor *pixels = flat_clip(size_of(total), 0, 1);
    wf_tensor *actions = flat_clip((wf_frames){NULL, total, 1, 1, 1}, 0, 1);
    wf_dataset *data =
        hold(&(wf_held_pictures){frames_of(pixels), lengths, 10, {NULL, actions, actions}});
    wf_tensor_unref(pixels);
    wf_tensor_unref(actions);
    return data;
}

/* "first-last " for each window of a pass, by its frames' values, in order. */
static wf_phrase windows_of(const wf_dataset *data, wf_split split, int64_t length)
{
    const wf_form form = form_of(length);
    wf_error err = {0};
    assert_ok(data->kind->check(data, &form, &err), err);
    int lasts[MOST_FRAMES] = {0};
    for (int64_t i = 0; i < data->kind->count(data, &form, split); i++) {
        uint8_t frames[LONGEST_WINDOW][FRAME_BYTES];
        data->kind->fill(data, &form, (wf_example){3, split, i}, (void *[]){frames});
        assert_int_equal(lasts[frames[0][0]], 0);
        lasts[frames[0][0]] = frames[length - 1][FRAME_BYTES - 1];
    }
    wf_phrase all = {0};
    for (int first = 0; first < MOST_FRAMES; first++)
        if (lasts[first])
            all = wf_format("%s%d-%d ", all.text, first, lasts[first]);
    return all;
}

static void windows_never_cross_clips_and_begin_where_they_are_told(void **state)
{
    (void)state;
    const struct {
        wf_window_starts starts;
        wf_trim trim;
        const char *train;
        const char *held;
    } cases[] = {
        {WF_START_ANYWHERE, {0}, "0-2 1-3 2-4 3-5 4-6 9-11 10-12 ", "13-15 14-16 15-17 16-18 "},
        {WF_START_FIRST, {0}, "0-2 9-11 ", "13-15 "},
        {WF_START_MULTIPLES, {0}, "0-2 3-5 9-11 ", "13-15 16-18 "},
        {WF_START_ANYWHERE, {.step = 2}, "0-4 2-6 ", "13-17 "},
        {WF_START_ANYWHERE, {0.1, 0.5}, "1-3 2-4 10-12 ", "14-16 15-17 "},
    };
    wf_dataset *data = counting_clips((int64_t[]){7, 2, 4, 6, 0});
    for (int i = 0; i < WF_COUNT(cases); i++) {
        const wf_picture_use use = use_of(3, cases[i].starts, cases[i].trim);
        assert_contains(load_pictures(data, &use).message, "of the clips have fewer than the 3");
        assert_string_equal(windows_of(data, WF_SPLIT_TRAIN, 3).text, cases[i].train);
        assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 3).text, cases[i].held);
    }
    wf_dataset_free(data);
}

/* Or else a fork with a longer window would be scored on clips that its parent learned. */
static void the_window_does_not_change_which_clips_are_held_out(void **state)
{
    (void)state;
    wf_dataset *data = counting_clips((int64_t[]){3, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 0});
    for (int64_t length = 2; length <= 3; length++) {
        const wf_picture_use use = use_of(length, WF_START_FIRST, (wf_trim){0});
        load_pictures(data, &use);
        assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 2).text, "26-27 ");
    }
    wf_dataset_free(data);

    data = counting_clips((int64_t[]){3, 3, 2, 0}); /* The last has no window. */
    const wf_picture_use use = use_of(3, WF_START_FIRST, (wf_trim){0});
    load_pictures(data, &use);
    assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 3).text, "3-5 ");
    wf_dataset_free(data);
}

static void one_clip_is_held_out_by_time_with_no_window_across(void **state)
{
    (void)state;
    const wf_picture_use use = use_of(3, WF_START_ANYWHERE, (wf_trim){0});
    wf_dataset *data = counting_clips((int64_t[]){40, 0});
    load_pictures(data, &use);
    assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 3).text, "36-38 37-39 ");
    assert_true(wf_ends_with(windows_of(data, WF_SPLIT_TRAIN, 3).text, " 32-34 33-35 "));
    wf_dataset_free(data);

    data = counting_clips((int64_t[]){6, 0}); /* A tenth would be less than a window. */
    load_pictures(data, &use);
    assert_string_equal(windows_of(data, WF_SPLIT_TRAIN, 3).text, "0-2 ");
    assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 3).text, "3-5 ");
    wf_dataset_free(data);

    data = counting_clips((int64_t[]){5, 0});
    load_pictures(data, &use);
    const wf_form form = form_of(3);
    wf_error err = {0};
    assert_false(data->kind->check(data, &form, &err));
    assert_contains(err.message,
                    "gives 5 frames, but the model needs 3 in a row to train on and 3");
    wf_dataset_free(data);
}

static void a_training_clip_has_one_draw_of_colours_and_a_held_out_one_none(void **state)
{
    (void)state;
    uint8_t pixels[4][FRAME_BYTES];
    for (int i = 0; i < 4 * FRAME_BYTES; i++)
        pixels[i / FRAME_BYTES][i % FRAME_BYTES] = (uint8_t)(40 + i % FRAME_BYTES * 67 % 170);
    wf_dataset *data = hold(&(wf_held_pictures){{pixels[0], 4, SIDE, SIDE, 3}, (int64_t[]){2, 2}});
    const wf_augmentation reaches[] = {{.hue = 0.2}, {.saturation = 0.5}, {.contrast = 0.5}};
    for (int i = 0; i < WF_COUNT(reaches); i++) {
        load_pictures(data, &(wf_picture_use){{size_of(1)}, {2}, reaches[i]});
        const wf_example examples[] = {{1, WF_SPLIT_TRAIN, 0},
                                       {1, WF_SPLIT_TRAIN, 1},
                                       {2, WF_SPLIT_TRAIN, 0},
                                       {1, WF_SPLIT_TRAIN, 0},
                                       {1, WF_SPLIT_EVAL, 0}};
        uint8_t got[WF_COUNT(examples)][2][FRAME_BYTES];
        const wf_form form = form_of(2);
        for (int j = 0; j < WF_COUNT(examples); j++) {
            data->kind->fill(data, &form, examples[j], (void *[]){got[j]});
            assert_memory_equal(got[j][0], got[j][1], FRAME_BYTES);
        }
        assert_true(memcmp(got[0], got[1], FRAME_BYTES) != 0);
        assert_true(memcmp(got[0], got[2], FRAME_BYTES) != 0);
        assert_memory_equal(got[0], got[3], FRAME_BYTES);
        assert_memory_equal(got[4], pixels, FRAME_BYTES);
    }
    wf_dataset_free(data);
}

static void write_video(const char *name, wf_frames size, int first)
{
    wf_tensor *pixels = flat_clip(size, first, 1);
    const wf_frames frames = frames_of(pixels);
    wf_error err = {0};
    assert_ok(wf_video_write(&frames, name, 10, 1, &err), err);
    wf_tensor_unref(pixels);
}

static void a_folder_gives_its_videos_and_folders_of_frames_and_names_the_rest(void **state)
{
    (void)state;
    corpus_write("walks/0 broken.mp4", "not a video");
    corpus_write("walks/list.csv", "a,b");
    write_flat_png("walks/cover.png", size_of(1), 200);
    write_video("walks/1 é%d.mkv", (wf_frames){NULL, 3, 8, 16, 3}, 10);
    write_video("walks/2.mkv", size_of(1), 20);
    for (int i = 9; i <= 11; i++)
        write_flat_png(wf_format("walks/stills/%d.png", i).text, size_of(1), 30 + i);
    assert_string_equal(wf_source_content("walks"), "clips");
    assert_string_equal(wf_source_content("walks/stills"), "images");
    assert_contains(corpus_refusal("moving_shape", "clips").message,
                    "did you mean 'moving_shapes'");
    wf_dataset *data = corpus_open("walks", "clips");
    const wf_picture_use use = use_of(2, WF_START_ANYWHERE, (wf_trim){0});
    const wf_error warnings = load_pictures(data, &use);
    assert_contains(warnings.message, "0 broken.mp4' is left out");
    assert_contains(warnings.message, "2.mkv' gives only 1 frame,");
    assert_string_equal(windows_of(data, WF_SPLIT_TRAIN, 2).text, "10-11 11-12 ");
    assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 2).text, "39-40 40-41 ");
    const wf_error said = description_of("walks", "clips");
    assert_contains(said.message, "list.csv' is left out");
    assert_contains(said.message, "cover.png' is left out");
    assert_contains(corpus_refusal("walks/list.csv", "clips").message, "cannot read the data");

    wf_error err = {0};
    wf_lines left_out = {0};
    assert_false(
        wf_shards_write(data, "mixed", &(wf_shard_options){0}, &(wf_text){0}, &left_out, &err));
    assert_contains(err.message, "2.mkv' is 2x2 RGB, but the first was 16x8 RGB");
    assert_false(wf_path_exists("mixed"));
    const wf_shard_options dumped = {.dump = WF_DUMP_VIDEO};
    assert_false(wf_shards_write(data, "walks/in", &dumped, &(wf_text){0}, &left_out, &err));
    assert_contains(err.message, "a dump inside the source");
    wf_lines_clear(&left_out);
    wf_dataset_free(data);
}

static void clips_of_another_rate_are_mentioned_once(void **state)
{
    (void)state;
    wf_tensor *pixels = flat_clip(size_of(3), 0, 1);
    corpus_write("rates/README", "");
    write_clip(pixels, "rates/1.mkv", 24, 1);
    write_clip(pixels, "rates/2.mkv", 25, 1);
    assert_null(strstr(description_of("rates", "clips").message, "warning"));
    write_clip(pixels, "rates/3.mkv", 50, 1);
    write_clip(pixels, "rates/4.mkv", 60, 1);
    const wf_error said = description_of("rates", "clips");
    assert_contains(said.message, "the first has 24 frames a second");
    assert_contains(said.message, "3.mkv' has 50");
    assert_null(strstr(said.message, "4.mkv"));
    wf_tensor_unref(pixels);
}

static void stored_frames_keep_their_digest_and_refuse_another_step(void **state)
{
    (void)state;
    write_video("long.mkv", size_of(12), 0);
    wf_dataset *data = corpus_open("long.mkv", "clips");
    wf_picture_use use = use_of(2, WF_START_ANYWHERE, (wf_trim){0.1, 0, 2});
    wf_bundle tensors = {0};
    wf_error err = {0};
    assert_ok(wf_pictures_pack(wf_dataset_pictures(data), &use.take, &tensors, &err), err);
    wf_dataset *stored = unpack(&tensors);
    assert_true(stored->digest == data->digest);
    load_pictures(stored, &use);
    assert_string_equal(windows_of(stored, WF_SPLIT_TRAIN, 2).text, "1-3 3-5 5-7 ");
    use.take.trim.step = 1;
    assert_false(wf_pictures_load(wf_dataset_pictures(stored), &use, &(wf_lines){0}, &err));
    assert_contains(err.message, "frame_step cannot change");
    wf_dataset_free(stored);
    wf_dataset_free(data);
}

/* The report, or the error. */
static wf_error prepare(const wf_dataset *data, const char *folder, wf_shard_options options)
{
    wf_error said = {0};
    wf_text report = {0};
    if (wf_shards_write(data, folder, &options, &report, &(wf_lines){0}, &said))
        wf_error_set(&said, WF_OK, "%s", wf_text_string(&report));
    wf_text_clear(&report);
    return said;
}

static void assert_same_examples(const wf_dataset *a, const wf_dataset *b, wf_split split)
{
    wf_form form = form_of(2);
    form.fields[form.count++] = (wf_field){"actions", WF_INT32, *WF_SHAPE({"time", 2})};
    form.fields[form.count++] = (wf_field){"rewards", WF_FLOAT32, *WF_SHAPE({"time", 2})};
    const int64_t count = a->kind->count(a, &form, split);
    assert_int_equal(b->kind->count(b, &form, split), count);
    wf_bundle feeds[2] = {0};
    wf_error err = {0};
    assert_ok(wf_dataset_batch(a, &form, (wf_example){1, split}, count, &feeds[0], &err), err);
    assert_ok(wf_dataset_batch(b, &form, (wf_example){1, split}, count, &feeds[1], &err), err);
    for (int i = 0; i < form.count; i++)
        assert_tensors_close(feeds[0].items[i].tensor, feeds[1].items[i].tensor, 0, 0);
    for (int64_t i = 0; i < 2 * count; i++)
        for (int field = 1; field < form.count; field++)
            assert_close(wf_tensor_get(feeds[1].items[field].tensor, i),
                         wf_tensor_get(feeds[1].items[0].tensor, i * FRAME_BYTES), 0, 0);
    wf_bundle_clear(&feeds[0]);
    wf_bundle_clear(&feeds[1]);
}

static void shards_keep_clips_whole_and_give_the_same_examples(void **state)
{
    (void)state;
    int64_t lengths[25] = {0};
    for (int i = 0; i < 24; i++)
        lengths[i] = 2 + i % 5;
    wf_dataset *data = counting_clips(lengths);
    assert_contains(prepare(data, "ready", (wf_shard_options){.dump = WF_DUMP_FRAMES}).message,
                    "wrote 94 frames of 2x2 RGB");
    assert_true(wf_path_exists("ready/frame_00093.png"));
    assert_string_equal(wf_source_content("ready"), "clips");
    json_t *index = json_load_file("ready/frames.json", 0, NULL);
    const json_t *shards = json_object_get(index, "shards");
    assert_int_equal(json_array_size(shards), 11);
    for (size_t i = 0; i < json_array_size(shards); i++)
        assert_in_range(reference_member(json_array_get(shards, i), "frames"), 3, 14);
    json_decref(index);

    wf_dataset *prepared = corpus_open("ready", "clips");
    const wf_picture_use use = use_of(2, WF_START_ANYWHERE, (wf_trim){0});
    load_pictures(data, &use);
    load_pictures(prepared, &use);
    assert_same_examples(data, prepared, WF_SPLIT_TRAIN);
    assert_same_examples(data, prepared, WF_SPLIT_EVAL);
    wf_dataset_free(prepared);

    assert_contains(prepare(data, "ready", (wf_shard_options){0}).message, "prepared already");
    assert_contains(prepare(data, "ready", (wf_shard_options){.width = 4}).message,
                    "other options");
    corpus_write("mine/notes.txt", "keep me");
    assert_contains(prepare(data, "mine", (wf_shard_options){0}).message, "is not prepared data");
    wf_dataset_free(data);
}

/* The middle square of 7x4 lies off its pixels, so the order of cutting and scaling shows. */
static void prepared_frames_are_fitted_to_a_model_as_those_of_the_source_are(void **state)
{
    (void)state;
    uint8_t noise[4 * 4 * 7 * 3];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)(i * i * 37);
    wf_error err = {0};
    assert_ok(wf_video_write(&(wf_frames){noise, 4, 4, 7, 3}, "noise.mkv", 10, 1, &err), err);
    wf_dataset *sets[2] = {corpus_open("noise.mkv", "clips")};
    assert_int_equal(prepare(sets[0], "noise", (wf_shard_options){0}).status, WF_OK);
    sets[1] = corpus_open("noise", "clips");
    const wf_picture_use use = use_of(2, WF_START_ANYWHERE, (wf_trim){0});
    const wf_form form = form_of(2);
    uint8_t got[2][2 * FRAME_BYTES];
    for (int i = 0; i < 2; i++) {
        load_pictures(sets[i], &use);
        sets[i]->kind->fill(sets[i], &form, (wf_example){0}, (void *[]){got[i]});
        wf_dataset_free(sets[i]);
    }
    assert_memory_equal(got[0], got[1], sizeof got[0]);
}

static void a_rate_beyond_reason_still_gives_every_frame_that_is_asked_for(void **state)
{
    (void)state;
    wf_tensor *pixels = flat_clip(size_of(12), 0, 1);
    wf_dataset *data = hold(&(wf_held_pictures){frames_of(pixels), (int64_t[]){6, 6}, 1e300});
    const wf_picture_use use = use_of(2, WF_START_ANYWHERE, (wf_trim){.step = 3});
    load_pictures(data, &use);
    assert_string_equal(windows_of(data, WF_SPLIT_TRAIN, 2).text, "0-3 ");
    wf_dataset_free(data);
    wf_tensor_unref(pixels);
}

static void debug_images_are_kept_beside_frames_and_dumped_in_their_place(void **state)
{
    (void)state;
    wf_tensor *pixels = flat_clip(size_of(6), 0, 1);
    wf_tensor *screens = flat_clip((wf_frames){NULL, 6, 3, 5, 3}, 100, 1);
    wf_held_pictures pictures = {frames_of(pixels), (int64_t[]){3, 3}, .debug = frames_of(screens)};
    wf_dataset *data = hold(&pictures);
    assert_int_equal(prepare(data, "game", (wf_shard_options){0}).status, WF_OK);
    wf_dataset_free(data);
    data = corpus_open("game", "clips");
    const wf_picture_use use = use_of(3, WF_START_ANYWHERE, (wf_trim){0});
    load_pictures(data, &use);
    assert_string_equal(windows_of(data, WF_SPLIT_EVAL, 3).text, "3-5 ");
    assert_int_equal(prepare(data, "seen", (wf_shard_options){.dump = WF_DUMP_FRAMES}).status,
                     WF_OK);
    const decoded_clip dump = read_clip("seen");
    assert_tensors_close(dump.pixels, screens, 0, 0);

    wf_error err = {0};
    wf_bundle tensors = {0};
    pictures.debug.count = 5;
    assert_false(wf_pictures_hold(&pictures, &tensors, &err));
    assert_contains(err.message, "6 frames, but 5 debug images");
    wf_bundle_clear(&tensors);
    wf_dataset_free(data);
    wf_tensor_unref(dump.pixels);
    wf_tensor_unref(screens);
    wf_tensor_unref(pixels);
}

static void interrupt(void *context, int64_t frames)
{
    (void)context;
    wf_interrupt_set(frames >= 2);
}

static void overwrite(const char *path, long at, int value)
{
    FILE *file = fopen(path, "r+b");
    require(file && fseek(file, at, SEEK_SET) == 0 && fputc(value, file) == value);
    fclose(file);
}

static void unfinished_or_damaged_shards_are_never_taken_for_whole(void **state)
{
    (void)state;
    wf_dataset *data = counting_clips((int64_t[]){3, 3, 0});
    corpus_write("place/x", "");
    unlink("place/x");
    const wf_error stopped =
        prepare(data, "place/shards", (wf_shard_options){.progress = interrupt});
    wf_interrupt_set(false);
    assert_int_equal(stopped.status, WF_INTERRUPTED);
    assert_true(wf_folder_is_empty("place"));

    assert_int_equal(prepare(data, "place", (wf_shard_options){.dump = WF_DUMP_VIDEO}).status,
                     WF_OK);
    const decoded_clip dump = read_clip("place/video.avi");
    assert_int_equal(frames_of(dump.pixels).count, 6);
    wf_tensor_unref(dump.pixels);
    const char *shard = "place/train-00000-of-00010.frames";
    overwrite(shard, 4, 5);
    assert_contains(description_of("place", "clips").message, "are 2x5x3 and 2x2x3");
    overwrite(shard, 4, SIDE);
    overwrite(shard, 39, 0x7f);
    assert_contains(description_of("place", "clips").message, "more bytes than the shard has");
    require(truncate(shard, 50) == 0);
    assert_contains(description_of("place", "clips").message, "has 50 bytes, but should have");
    wf_dataset_free(data);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_never_cross_clips_and_begin_where_they_are_told),
        cmocka_unit_test(the_window_does_not_change_which_clips_are_held_out),
        cmocka_unit_test(one_clip_is_held_out_by_time_with_no_window_across),
        cmocka_unit_test(a_training_clip_has_one_draw_of_colours_and_a_held_out_one_none),
        cmocka_unit_test(a_folder_gives_its_videos_and_folders_of_frames_and_names_the_rest),
        cmocka_unit_test(clips_of_another_rate_are_mentioned_once),
        cmocka_unit_test(stored_frames_keep_their_digest_and_refuse_another_step),
        cmocka_unit_test(shards_keep_clips_whole_and_give_the_same_examples),
        cmocka_unit_test(prepared_frames_are_fitted_to_a_model_as_those_of_the_source_are),
        cmocka_unit_test(a_rate_beyond_reason_still_gives_every_frame_that_is_asked_for),
        cmocka_unit_test(debug_images_are_kept_beside_frames_and_dumped_in_their_place),
        cmocka_unit_test(unfinished_or_damaged_shards_are_never_taken_for_whole),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
