/* Using a stored frame predictor, through the real program. */
#include "tests/support/pictures.h"
#include "tests/support/program.h"

#define SIZE "frame_height=12,frame_width=15,"

enum { HEIGHT = 12, WIDTH = 15 };

/* The clip is flat grey, 10 levels brighter in each frame, between side bars that are white. */
static int train_once(void **state)
{
    (void)state;
    static const char settings[] =
        SIZE "batch_size=2,eval_examples=3,max_display_outputs=2,max_display_decodes=2,"
             "num_decodes=3,temperature=0.5,warmup_steps=1";
    weft_ok("train", "next_frame_tiny", "--data", "moving_shapes", "--name", "model", "--steps",
            "20", "--hparams", settings);
    weft_ok("-e",
            "local function range(n, dim) local t = {}\n"
            "  for i = 1, n do t[i] = i end return tensor(t, dim) end\n"
            "local x = range(50, 'width')\n"
            "local bars = 255 * (1 - x:gt(10) + x:gt(40)) + 0 * range(24, 'height')\n"
            "video.write(video.clip(10 * range(8, 'time') + bars, {fps = 25}), 'a clip.mkv')");
    return 0;
}

#define PREDICT "predict", "model", "--from", "a clip.mkv"

static const char *lua(const char *code)
{
    wf_text all = {0};
    wf_text_add(&all, "local run = runs('model')\n%s", code);
    const char *printed = weft_ok("-e", wf_text_string(&all)).out;
    wf_text_clear(&all);
    return printed;
}

static double point(const json_t *report, const char *key, size_t index)
{
    const json_t *value = json_array_get(json_object_get(report, key), index);
    require(json_is_number(value));
    return json_number_value(value);
}

static void scores_cover_the_frames_that_the_clip_has(void **state)
{
    (void)state;
    json_t *report = program_json(weft_ok(PREDICT, "--start", "4", "--frames", "5", "--json"));
    assert_int_equal(json_array_size(json_object_get(report, "psnr")), 3);
    assert_int_equal(json_array_size(json_object_get(report, "ssim_repeat")), 3);
    /* The bars are cropped off, so every value is off by 10, and then by 20. */
    assert_close(point(report, "psnr_repeat", 0), 28.1308, 0, 1e-4);
    assert_close(point(report, "psnr_repeat", 1), 22.1102, 0, 1e-4);
    json_decref(report);
    assert_contains(weft_ok(PREDICT, "--start", "end", "--to", "end.png").out,
                    "10 frames of 15x12 after frame 8; the clip ends there");
}

static void bare_frames_are_as_many_as_asked_at_the_rate_of_the_clip(void **state)
{
    (void)state;
    const program_result result = weft_ok(PREDICT, "--frames", "70", "--bare", "--to", "bare.mkv");
    assert_contains(result.out, "repeating");
    assert_contains(result.out, "the truth of the first 6");
    assert_string_equal(lua("local bare = video.read('bare.mkv')\n"
                            "local own = run:predict(video.read('a clip.mkv'), {frames = 70})\n"
                            "print(bare, own.fps, video.psnr(bare, own):min():item())"),
                        "clip: 70 frames of 15x12 at 25 fps, 2.80 s\t25.0\tinf\n");
}

static void presentation_is_the_default(void **state)
{
    (void)state;
    weft_ok(PREDICT, "--frames", "1", "--to", "shown.png");
    const decoded_clip film = read_clip(scratch_path("shown.png").text);
    const wf_frames frames = frames_of(film.pixels);
    assert_true(frames.width > 10 * WIDTH && frames.height > 10 * HEIGHT);
    wf_tensor_unref(film.pixels);
}

static void presentation_takes_a_size_and_a_rate(void **state)
{
    (void)state;
    weft_ok(PREDICT, "--frames", "2", "--size", "320x240", "--fps", "3", "--to", "shell.mkv");
    assert_string_equal(
        lua("run:predict('a clip.mkv', {frames = 2, size = {320, 240}, fps = 3, to = 'lua.mkv'})\n"
            "local film = video.read('shell.mkv')\n"
            "print(film, video.psnr(film, video.read('lua.mkv')):min():item())"),
        "clip: 4 frames of 320x240 at 3 fps, 1.33 s\tinf\n");
}

static void decodes_differ_but_follow_the_seed_on_any_mesh(void **state)
{
    (void)state;
    assert_string_equal(
        lua("local function draw(options) options.temperature, options.frames = 1, 2\n"
            "  return select(2, run:predict('a clip.mkv', options)).outputs end\n"
            "local function same(a, b) return video.psnr(a, b):min():item() == math.huge end\n"
            "local three = draw{outputs = 3, mesh = 'data:1'}\n"
            "print(#three, same(three[1], three[2]), same(three[1], draw{}[1]),\n"
            "  same(three[3], draw{outputs = 4, mesh = 'data:2'}[3]),\n"
            "  same(three[1], draw{seed = 5}[1]))"),
        "3\tfalse\ttrue\ttrue\tfalse\n");
    const program_result result =
        weft_ok(PREDICT, "--outputs", "2", "--temperature", "1", "--bare", "--to", "draw.mkv");
    assert_contains(result.out, "worst");
    assert_true(scratch_exists("draw_2.mkv"));
}

static void training_logs_the_worst_and_best_of_several_decodes(void **state)
{
    (void)state;
    assert_string_equal(weft_ok("sql",
                                "SELECT DISTINCT json_extract(details, '$.tag') AS tags FROM media"
                                " WHERE run = 1 AND tags NOT LIKE '%/%' ORDER BY 1")
                            .out,
                        "tags\nPSNR_MAX_DECODE\nPSNR_MIN_DECODE\nSSIM_MAX_DECODE\nSSIM_MIN_DECODE\n"
                        "decode_0\ndecode_1\n");
    assert_string_equal(lua("print(run:metric('metric_PSNR_STD/2').last > 0)"), "true\n");
    const char *shown = weft_ok("show", "model").out;
    assert_contains(shown, "decode_1/output/gif/*: 2 clips");
    assert_contains(shown, "\nmetric_SSIM_MAX/*");
    weft_ok("rerun", "model");
}

static void decode_saves_frames_that_predict_makes_again(void **state)
{
    (void)state;
    const program_result result = weft_ok("decode", "model", "--split", "val", "--limit", "3",
                                          "--temperature", "0", "--hparams", "save_images=true");
    assert_contains(result.out, "3 clips: the first frame has");
    assert_contains(result.err, "wrote 24 images in decode_val");
    assert_string_equal(
        lua("local function frame(kind, t) return video.read(\n"
            "  ('decode_val/moving_shapes_%s_00002_%05d.png'):format(kind, t)):frame(1) end\n"
            "local first = tensor({1, 0}, 'time')\n"
            "local clip = run:predict(first * frame('inputs', 0) + (1 - first) * frame('inputs', "
            "1))\n"
            "print(video.psnr(clip:frame(3), frame('outputs', 2)):item(),\n"
            "  run:metric('decode_val/psnr_repeat').last == run:metric('eval/psnr_repeat').last)"),
        "inf\ttrue\n");
}

/* Waves that drift by half a pixel a frame. */
static void write_waves(void)
{
    weft_ok("-e",
            "local function range(n, dim) local t = {}\n"
            "  for i = 1, n do t[i] = i end return tensor(t, dim) end\n"
            "local phase = range(10, 'width') - range(40, 'time') / 2 + range(8, 'height') / 3\n"
            "video.write(video.clip(128 + 90 * (phase / 2):sin(), {fps = 24}), 'waves.mkv')");
}

static void footage_is_learned_as_changes_and_beats_repeating(void **state)
{
    (void)state;
    write_waves();
    const program_result result = weft_ok("run", source_path("assets/examples/your_clip.lua").text,
                                          "waves.mkv", "60", "continued.png");
    assert_contains(result.err, "pixel_head=change");
    assert_contains(result.out, "12 frames of 10x8 after frame 37");
    assert_true(scratch_exists("continued.png"));
    assert_string_equal(lua("local function last(name) return runs('clip'):metric(name).last end\n"
                            "print(last('eval/psnr') > last('eval/psnr_repeat') + 6)"),
                        "true\n");
}

static void real_clip_is_predicted_better_than_by_repeating(void **state)
{
    (void)state;
    const test_path cup = data_path("media/clips/cup.mp4");
    const program_result result =
        weft_ok("train", "next_frame_tiny", "--data", cup.text, "--name", "cup", "--hparams",
                "train_steps=50,warmup_steps=10,batch_size=4,max_display_outputs=0");
    assert_contains(result.out, "for repeating the last frame");
    assert_string_equal(lua("local function last(name) return runs('cup'):metric(name).last end\n"
                            "print(last('eval/psnr') > last('eval/psnr_repeat') + 2)"),
                        "true\n");
}

static void a_named_head_stays_and_stepping_slows_the_clips(void **state)
{
    (void)state;
    write_waves();
    const program_result result =
        weft_ok("train", "next_frame_tiny", "--data", "waves.mkv", "--name", "stepped", "--steps",
                "1", "--hparams", "pixel_head=sigmoid,frame_step=3,batch_size=1");
    assert_null(strstr(result.err, "change"));
    assert_string_equal(
        weft_ok("sql", "SELECT fps FROM media ORDER BY run DESC, fps DESC LIMIT 1").out,
        "fps\n8\n");
    assert_string_equal(
        lua("local waves = video.read('waves.mkv')\n"
            "local clip, scores = runs('stepped'):predict(waves, {start = 2})\n"
            "print(clip.fps, video.psnr(scores.truth:frame(2), waves:frame(11)):item())"),
        "8.0\tinf\n");
}

static void mistakes_say_what_to_do(void **state)
{
    (void)state;
    const struct {
        program_result result;
        int status;
        const char *message;
    } cases[] = {
        {weft("predict", "model"), 2, "--from FILE"},
        {weft(PREDICT, "--outputs", "3"), 2, "all 3 decodes would be the same"},
        {weft(PREDICT, "--start", "8"), 2, "at most frame 7, not 8"},
        {weft(PREDICT, "--start", "0"), 2, "from 1, or 'end'"},
        {weft(PREDICT, "--bare", "--to", "x.mp4", "--size", "640"), 2, "a size has no effect"},
        {weft(PREDICT, "--bare"), 2, "need a file"},
        {weft(PREDICT, "--to", "a clip.mkv"), 2, "the clip itself"},
        {weft(PREDICT, "--frames", "999999999"), 2, "for more, add --to FILE.mp4"},
        {weft("predict", "model", "--from", "absent.mp4"), 1, "absent.mp4"},
        {weft("decode", "model", "--from", "a clip.mkv"), 2, "weft predict 1 --from"},
        {weft("decode", "model", "--beam", "2"), 2, "--beam has no effect on a frame predictor"},
        {weft("decode", "model", "--outputs", "3", "--temperature", "0"), 2, "would be the same"},
        {weft("decode", "model", "--split", "test"), 1, "no clips to decode in the split 'test'"},
        {weft("-e", "runs('model'):decode()"), 1, "run:predict(clip)"},
        {weft("-e", "runs('model'):predict(tensor({{1}}, 'height', 'width'))"), 1,
         "reads 2 frames"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        assert_contains(cases[i].result.err, cases[i].message);
        assert_status(cases[i].result, cases[i].status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_cover_the_frames_that_the_clip_has),
        cmocka_unit_test(bare_frames_are_as_many_as_asked_at_the_rate_of_the_clip),
        cmocka_unit_test(presentation_is_the_default),
        cmocka_unit_test(presentation_takes_a_size_and_a_rate),
        cmocka_unit_test(decodes_differ_but_follow_the_seed_on_any_mesh),
        cmocka_unit_test(training_logs_the_worst_and_best_of_several_decodes),
        cmocka_unit_test(decode_saves_frames_that_predict_makes_again),
        cmocka_unit_test(footage_is_learned_as_changes_and_beats_repeating),
        cmocka_unit_test(real_clip_is_predicted_better_than_by_repeating),
        cmocka_unit_test(a_named_head_stays_and_stepping_slows_the_clips),
        cmocka_unit_test(mistakes_say_what_to_do),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
