/* Runs on the user's own clips and images, through the program. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/program.h"

#define FRAME_MODEL                                                                       \
    "batch_size=2,eval_examples=2,hidden_size=8,num_compress_steps=1,predicted_frames=1," \
    "max_display_outputs=1"

/* 20 frames of 8x4 in which all colours move. */
#define PIXELS                                                                          \
    "local function range(n, name) local t = {} for i = 1, n do t[i] = i end\n"         \
    "  return tensor(t, name) end\n"                                                    \
    "local pixels = range(20, 'time') * 5 + range(4, 'height') * range(8, 'width') +\n" \
    "  range(3, 'channel') * 30\n"

static void a_run_on_a_video_follows_it_when_it_moves_and_can_take_it_along(void **state)
{
    (void)state;
    weft_ok("-e", PIXELS "video.write(pixels, 'my clip.mkv', {fps = 20})");
    const char *settings =
        FRAME_MODEL ",frame_width=4,frame_step=2,augment_hue=0.2,augment_contrast=0.5";
    const program_result trained = weft_ok("train", "next_frame_tiny", "--data", "my clip.mkv",
                                           "--steps", "2", "--hparams", settings);
    assert_contains(trained.err, "to suit the data: frame_height=2\n");
    assert_contains(trained.err, "the last 3 of its 10 frames are held out");
    weft_ok("export", "1", "whole.db", "--with-data");

    require(rename(scratch_path("my clip.mkv").text, scratch_path("moved.mkv").text) == 0);
    assert_contains(weft("rerun", "1").err, "no longer at");
    assert_contains(weft_ok("rerun", "1", "--db", "whole.db").out, "identical");
    weft_ok("resume", "1", "--steps", "3", "--data", "moved.mkv");
    weft_ok("-e", PIXELS "video.write(pixels + 1, 'moved.mkv', {fps = 20})");
    assert_contains(weft("fork", "1", "--steps", "4", "--data", "moved.mkv").err, "has changed");
}

static void sound_is_mentioned_once_for_all_the_clips(void **state)
{
    (void)state;
    const test_path clip = data_path("media/forms/audio_first.mp4");
    require(mkdir(scratch_path("loud").text, 0700) == 0);
    require(symlink(clip.text, scratch_path("loud/a.mp4").text) == 0);
    require(symlink(clip.text, scratch_path("loud/b.mp4").text) == 0);
    const char *warnings = strstr(weft_ok("data", "loud").out, "warning:");
    require(warnings);
    assert_string_equal(warnings, "warning: the sound is left out\n");
}

static void the_command_describes_and_prepares(void **state)
{
    (void)state;
    weft_ok("-e", PIXELS "video.write(pixels, 'walk.mkv', {fps = 20})");
    assert_contains(weft_ok("data", "walk.mkv", "shards", "--height", "2", "--to", "0.5").out,
                    "wrote 10 frames of 4x2 RGB");
    assert_contains(weft_ok("data", "shards").out, "train 1 clip (10 frames); 4x2 RGB at 20 fps");
    assert_status(weft("data", "walk.mkv", "--step", "2"), 2);
    assert_contains(weft_ok("-e", PIXELS "data.clips(pixels:slice{width = {1, 2}}, {debug = "
                                         "pixels}):prepare('game', {dump = 'frames'})\n"
                                         "print(video.read('game/frame_00019.png'))")
                        .out,
                    "8x4");
    scratch_write("words.txt", "warp and weft");
    assert_contains(weft_ok("data", "words.txt").out, "text data");
    assert_contains(weft("data", "words.txt", "words").err, "only clips and images are prepared");
}

static void pixels_in_memory_are_stored_with_the_run_and_decide_its_settings(void **state)
{
    (void)state;
    const program_result result = weft_ok(
        "-e", PIXELS
        "local clips = data.clips(video.clip(pixels, {fps = 20}), {step = 2})\n"
        "local run = train(config('next_frame_tiny', '" FRAME_MODEL "'), clips, {steps = 1})\n"
        "print(clips, run:config().frame_step, run:config().frame_width)\n"
        "local words = {} for i = 1, 20 do words[i] = ({'owl', 'cat', 'dog'})[i % 3 + 1] end\n"
        "local images = data.images(pixels, {labels = words})\n"
        "local cfg = config('mtf_image_transformer_single',\n"
        "  'img_len=4,unconditional=false,eval_examples=1,d_ff=8')\n"
        "print(images, train(cfg, images, {steps = 1, name = 'pets'}):config().num_classes)\n"
        "print(pcall(train, config('next_frame_tiny', 'frame_step=3'), clips))\n"
        "print(pcall(train, config('next_frame_tiny', 'num_actions=20'),\n"
        "  data.clips(pixels, {actions = range(20, 'time')})))\n"
        "cfg.num_classes = 2\n"
        "print(pcall(train, cfg, images))");
    assert_contains(result.out,
                    "8x4 RGB at 10 fps\nit is one clip, so a run holds out its last tenth\t2\t8");
    assert_contains(result.out, "3 classes: cat, dog, owl\t3");
    assert_contains(result.out, "frame_step is 3, but the data was made with 2");
    assert_contains(result.out, "num_actions is 20, but the data needs 21");
    assert_contains(result.out, "num_classes is 2, but the data 'pixels in memory' has 3");
    assert_contains(weft_ok("rerun", "pets").out, "identical");
    assert_contains(weft_ok("show", "pets", "--json").out, "owl");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_on_a_video_follows_it_when_it_moves_and_can_take_it_along),
        cmocka_unit_test(sound_is_mentioned_once_for_all_the_clips),
        cmocka_unit_test(the_command_describes_and_prepares),
        cmocka_unit_test(pixels_in_memory_are_stored_with_the_run_and_decide_its_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
