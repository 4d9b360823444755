/* Frame prediction and clips, through the real program. */
#include <math.h>

#include "tests/support/pictures.h"
#include "tests/support/program.h"

#define TRAIN "train", "next_frame_tiny", "--data", "moving_shapes"

enum { BLUE = 0x0050FF, RED = 0xFF0000 };

/* The number that some Lua gives. */
static double evaluate(const char *expression)
{
    const wf_phrase code = wf_format("io.write(('%%.17g'):format(%s))", expression);
    double value;
    require(wf_parse_real(weft_ok("-e", code.text).out, &value));
    return value;
}

static double last_metric(const char *run, const char *name)
{
    return evaluate(wf_format("runs('%s'):metric('%s').last", run, name).text);
}

static int train_once(void **state)
{
    (void)state;
    weft_ok(TRAIN, "--name", "shapes", "--steps", "300", "--hparams",
            "frame_height=20,frame_width=20,batch_size=8,max_display_outputs=2");
    return 0;
}

static void model_beats_repeating_and_black_on_held_out_clips(void **state)
{
    (void)state;
    const double baseline =
        fmax(last_metric("shapes", "eval/psnr_repeat"), last_metric("shapes", "eval/psnr_black"));
    assert_in_range(baseline, 18, 25);
    assert_true(last_metric("shapes", "eval/psnr") > baseline + 5);
    assert_true(last_metric("shapes", "metric_PSNR_MEAN/2") > baseline + 2);
}

static void exported_summary_is_bordered_blue_and_then_red(void **state)
{
    (void)state;
    weft_ok("export", "shapes", "summary.mp4");
    const decoded_clip film = read_clip(scratch_path("summary.mp4").text);
    const wf_frames frames = frames_of(film.pixels);
    assert_int_equal(frames.count % 5, 0);
    for (int64_t t = 0; t < 5; t++) {
        /* The top left corner of the first tile is the first pixel of either colour. */
        const int64_t shown = t * frames.count / 5;
        uint32_t color = 0;
        for (int64_t i = 0; color_distance(color, BLUE) > 32 && color_distance(color, RED) > 32;
             i++) {
            require(i < frames.height * frames.width);
            color = pixel_at(&frames, shown, i / frames.width, i % frames.width);
        }
        assert_in_range(color_distance(color, t < 2 ? BLUE : RED), 0, 32);
    }
    wf_tensor_unref(film.pixels);
}

static void run_shown_without_a_display_appears_in_the_terminal(void **state)
{
    (void)state;
    const program_result shown = weft_ok("-e", "show(runs('shapes'))");
    assert_contains(shown.out, "truth: frames 1, ");
    assert_contains(shown.err, "for a file, use weft export");
}

/* With every option of the model that the preset leaves off. */
static void train_briefly(const char *name, const char *mesh, const char *layout)
{
    static const char settings[] =
        "precision=float64,frame_height=11,frame_width=14,batch_size=4,eval_examples=5,"
        "target_frames=2,input_scaling=standardize,dropout=0.1,num_hidden_layers=2,"
        "max_display_outputs=1";
    weft_ok(TRAIN, "--name", name, "--steps", "3", "--mesh", mesh, "--layout", layout, "--hparams",
            settings);
}

static void every_layout_agrees_with_one_device(void **state)
{
    (void)state;
    static const char *const metrics[] = {"loss", "grad_norm", "eval/loss", "eval/psnr"};
    static const char *const layouts[][3] = {
        {"uneven", "data:3", "batch:data"},
        {"filters", "data:2;model:2", "batch:data;filters:model"},
        {"hidden", "model:3", "hidden:model"},
        {"rows", "model:2", "height:model"},
    };
    train_briefly("alone", "data:1", "batch:data");
    for (int i = 0; i < WF_COUNT(layouts); i++) {
        train_briefly(layouts[i][0], layouts[i][1], layouts[i][2]);
        for (int m = 0; m < WF_COUNT(metrics); m++)
            assert_close(last_metric(layouts[i][0], metrics[m]), last_metric("alone", metrics[m]),
                         1e-9, 0);
    }
}

static void more_frames_than_a_clip_has_are_refused(void **state)
{
    (void)state;
    const program_result result = weft(TRAIN, "--hparams", "predicted_frames=4");
    assert_status(result, 1);
    assert_contains(result.err, "have at most 5 frames, but the model needs 6");
}

#define GREY_CLIP                                                                            \
    "local grey = tensor({10, 20, 30}, 'time') + tensor({{0, 0, 0}, {0, 5, 0}, {0, 0, 0}}, " \
    "'height', 'width')\n"                                                                   \
    "local clip = video.clip(grey, {fps = 4})\n"

static void clip_goes_through_lua_and_a_file_unchanged(void **state)
{
    (void)state;
    const char *code =
        GREY_CLIP "video.write(video.border(clip, 'green'), 'a.mkv')\n"
                  "local back = video.read('a.mkv', {from = 0.25})\n"
                  "print(back, back.fps, back:size('time'))\n"
                  "local row = back:frame(2):at{height = 2}\n"
                  "print(table.unpack(row:at{width = 1}:totable()))\n"
                  "print(table.unpack(row:at{width = 2}:totable()))\n"
                  "print(video.psnr(back, video.clip(back:tensor())):min():item())\n"
                  "print(('%.3f'):format(video.psnr(grey + 1, clip):at{time = 3}:item()))";
    assert_string_equal(weft_ok("-e", code).out, "clip: 2 frames of 3x3 at 4 fps, 0.50 s\t4.0\t2\n"
                                                 "30\t255\t30\n35\t35\t35\ninf\n48.131\n");
}

static void misused_clips_say_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"clip:frame(0)", "frames 1 to 3"},
        {"clip:frame(4)", "frames 1 to 3"},
        {"clip:size('tim')", "time"},
        {"video.border(clip, 'bleu')", "'blue'"},
        {"video.border(clip, {percent = -1})", "from 0 to 100"},
        {"video.clip(grey, {fps = 0})", "fps is from"},
        {"video.write(clip, 'a.txt')", ".mp4"},
        {"video.write(clip, 'a.gif', {scale = 1 << 40})", "pixels a side"},
        {"video.write('a.gif', clip)", "expected a clip"},
        {"video.read('absent.mp4')", "'absent.mp4': No such file"},
        {"video.ssim(clip, clip)", "at least 11x11"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        const program_result result = weft("-e", wf_format("%s%s", GREY_CLIP, cases[i][0]).text);
        assert_status(result, 1);
        assert_contains(result.err, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(model_beats_repeating_and_black_on_held_out_clips),
        cmocka_unit_test(exported_summary_is_bordered_blue_and_then_red),
        cmocka_unit_test(run_shown_without_a_display_appears_in_the_terminal),
        cmocka_unit_test(every_layout_agrees_with_one_device),
        cmocka_unit_test(more_frames_than_a_clip_has_are_refused),
        cmocka_unit_test(clip_goes_through_lua_and_a_file_unchanged),
        cmocka_unit_test(misused_clips_say_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
