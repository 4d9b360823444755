/* Learning, drawing and completing images, through the real program. */
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/random.h"
#include "src/media/writer.h"
#include "tests/support/pictures.h"
#include "tests/support/program.h"

enum { SIDE = 8, DARK = 40, LIGHT = 200, NOISE = 4, EACH = 30 };

static const char small[] =
    "img_len=8, num_layers=1, hidden_size=16, d_kv=8, d_ff=32, block_length=8, neighborhood=1,"
    "mixture_components=2, max_display_outputs=3, batch_size=8, warmup_steps=10, "
    "learning_rate=0.02,"
    "train_steps=200";

/* A flat grey, give or take a little noise. */
static void write_picture(const char *name, int grey, uint64_t seed)
{
    uint8_t pixels[SIDE * SIDE];
    wf_random random = wf_random_start((wf_key){seed}, 0, 0);
    for (int i = 0; i < SIDE * SIDE; i++)
        pixels[i] = (uint8_t)(grey + (int)(wf_random_uniform(&random) * NOISE));
    wf_error err = {0};
    assert_ok(wf_video_write(&(wf_frames){pixels, 1, SIDE, SIDE, 1}, scratch_path(name).text,
                             WF_USUAL_FPS, 1, &err),
              err);
}

static int train_once(void **state)
{
    (void)state;
    static const char *const folders[] = {"greys", "greys/dark", "greys/très light"};
    for (int i = 0; i < WF_COUNT(folders); i++)
        require(mkdir(scratch_path(folders[i]).text, 0700) == 0);
    for (int i = 0; i < 2 * EACH; i++)
        write_picture(wf_format("%s/%d.png", folders[1 + i % 2], i).text, i % 2 ? LIGHT : DARK,
                      (uint64_t)i);
    write_picture("new: 100%.png", LIGHT, 99);
    weft_ok("train", "image_transformer_fashion", "--data", "greys", "--name", "greys", "--mesh",
            "", "--checkpoint-every", "100", "--hparams", small);
    return 0;
}

static double number_from(program_result result)
{
    return strtod(result.out, NULL);
}

static double last_metric(const char *name)
{
    return number_from(
        weft_ok("-e", wf_format("print(runs('greys'):metric('%s').last)", name).text));
}

/* The mean of some rows of a file's picture, which must have this size. */
static double mean_of(const char *name, int64_t rows, int64_t columns, int64_t first, int64_t end)
{
    const decoded_clip clip = read_clip(scratch_path(name).text);
    const wf_frames picture = frames_of(clip.pixels);
    assert_int_equal(picture.height, rows * SIDE);
    assert_int_equal(picture.width, columns * SIDE);
    const int64_t line = picture.width * 3;
    double sum = 0;
    for (int64_t i = first * line; i < end * line; i++)
        sum += picture.pixels[i];
    wf_tensor_unref(clip.pixels);
    return sum / (double)((end - first) * line);
}

/* The noise has 2 bits, which nothing can beat. */
static void the_model_and_the_histogram_come_near_the_entropy_of_the_noise(void **state)
{
    (void)state;
    assert_close(last_metric("eval/bits_per_dim"), 2.4, 0, 0.4);
    assert_close(last_metric("eval/bits_per_dim_histogram"), 2.1, 0, 0.1);
    assert_close(last_metric("eval/bits_per_dim"), last_metric("eval/loss") / 0.69314718, 1e-5, 0);
    assert_close(last_metric("bits_per_dim"), last_metric("loss") / 0.69314718, 1e-5, 0);
    assert_contains(weft_ok("show", "greys").out, "for a histogram");
}

static void each_checkpoint_logs_samples_and_completions(void **state)
{
    (void)state;
    const char *shown = weft_ok("show", "greys").out;
    assert_contains(shown, "samples: 2 images");
    assert_contains(shown, "completions: 2 images");
}

static void each_class_is_drawn_by_name_or_number(void **state)
{
    (void)state;
    weft_ok("decode", "greys", "--class", "Très Light,0", "--outputs", "3", "--temperature", "0.7",
            "--bare", "--to", "both.png");
    assert_close(mean_of("both.png", 2, 3, 0, SIDE), LIGHT, 0, 15);
    assert_close(mean_of("both.png", 2, 3, SIDE, SIDE + SIDE), DARK, 0, 15);
}

static void a_completion_keeps_the_top_and_guesses_the_class(void **state)
{
    (void)state;
    weft_ok("predict", "greys", "--from", "new: 100%.png", "--given", "0.25", "--bare", "--to",
            "done.png");
    assert_close(mean_of("done.png", 1, 1, 0, 2), mean_of("new: 100%.png", 1, 1, 0, 2), 0, 0);
    assert_close(mean_of("done.png", 1, 1, 2, SIDE), LIGHT, 0, 15);
    const char *code = "local run = runs('greys')\n"
                       "local dark = run:decode('dark', {outputs = 1, temperature = 0})\n"
                       "local t, a = run:predict('new: 100%.png', {outputs = 2})\n"
                       "local _, b = run:predict(dark:at{image = 1})\n"
                       "print(t:size('image'), t:size('channel'), a[2], b[8])";
    assert_string_equal(weft_ok("-e", code).out, "2\t1\ttrès light\tdark\n");
}

static void the_presentation_is_bordered_blue_and_red(void **state)
{
    (void)state;
    weft_ok("predict", "greys", "--limit", "2", "--to", "grid.png");
    const decoded_clip clip = read_clip(scratch_path("grid.png").text);
    const wf_frames picture = frames_of(clip.pixels);
    assert_true(count_color(&picture, 0, 0x0050FF, 16) > 1000);
    assert_true(count_color(&picture, 0, 0xFF0000, 16) > 1000);
    wf_tensor_unref(clip.pixels);
}

static int count_lines(const char *text)
{
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* Seven images fit in 80 columns, in five lines. */
static void a_terminal_gets_every_image_under_its_class(void **state)
{
    (void)state;
    const char *out = weft_ok("decode", "greys", "--outputs", "7").out;
    assert_contains(out, "\ndark\n");
    assert_contains(out, "\ntrès light\n");
    assert_int_equal(count_lines(weft_ok("decode", "greys", "--outputs", "15").out),
                     count_lines(out) + 2 * 2 * 5);
}

static void images_are_saved_one_by_one(void **state)
{
    (void)state;
    weft_ok("decode", "greys", "--outputs", "1", "--to", "each/");
    assert_close(mean_of("each/greys_prediction_0.png", 1, 1, 0, SIDE), DARK, 0, 20);
    assert_close(mean_of("each/greys_prediction_1.png", 1, 1, 0, SIDE), LIGHT, 0, 20);
    weft_ok("decode", "greys", "--outputs", "1", "--hparams", "save_images=true");
    assert_close(mean_of("greys_prediction_1.jpg", 1, 1, 0, SIDE), LIGHT, 0, 20);
}

static void the_loop_takes_labels_and_pictures_and_outlives_bad_lines(void **state)
{
    (void)state;
    const program_options typed = {
        "ns=2\nshoe\ndark\nit=text\nit=image\nno.png\nnew: 100%.png\nq\n"};
    const program_result result =
        assert_status(program_run(&typed, WORDS("decode", "greys", "--interactive", "--bare",
                                                "--to", "line.png")),
                      0);
    assert_contains(result.err, "no class 'shoe'; give a number from 0 to 1, or a name: dark");
    assert_contains(result.err, "types of input are image and label");
    assert_contains(result.err, "no.png");
    assert_close(mean_of("line.png", 1, 2, 0, SIDE), LIGHT, 0, 15);
}

static void check_refused(program_result result, const char *reason)
{
    assert_contains(assert_status(result, 2).err, reason);
}

static void options_without_effect_are_refused(void **state)
{
    (void)state;
    check_refused(weft("decode", "greys", "--beam", "2"), "--beam has no effect");
    check_refused(weft("decode", "greys", "--given", "0.3"), "without a picture");
    check_refused(weft("decode", "greys", "--temperature", "0", "--seed", "1"), "greedy");
    check_refused(weft("predict", "greys", "--given", "1"), "keeps all of the 8 rows");
    check_refused(weft("predict", "greys", "--class", "0,1"), "as one class");
    assert_contains(
        weft_ok("plan", "mtf_image_transformer_single", "--hparams", "filter_size=8").err,
        "filter_size=8 has no effect unless it is given as d_ff");
}

static void the_tiny_preset_trains_on_its_mesh_and_reruns(void **state)
{
    (void)state;
    const program_result result =
        weft_ok("train", "mtf_image_transformer_tiny", "--data", "greys", "--name", "tiny",
                "--steps", "6", "--hparams", "img_len=4, max_display_outputs=1");
    assert_contains(result.err, "mesh: batch:2");
    const char *code = "local m = runs('tiny'):metric('loss').values print(m[1] - m[#m])";
    assert_true(number_from(weft_ok("-e", code)) > 0.3);
    weft_ok("rerun", "tiny");
    check_refused(weft("decode", "tiny", "--class", "dark"), "unconditional=false");
}

static void a_run_that_splits_positions_logs_its_grids(void **state)
{
    (void)state;
    weft_ok("train", "image_transformer_fashion", "--data", "greys", "--name", "split", "--steps",
            "1", "--mesh", "m:2", "--layout", "length:m", "--hparams", small);
    weft_ok("export", "split", "split.png", "--only", "completions");
    assert_true(scratch_exists("split.png"));
}

static void the_example_trains_draws_and_completes(void **state)
{
    (void)state;
    weft_ok("run", source_path("assets/examples/fashion.lua").text, "greys", "2",
            "img_len=8, num_layers=1, max_display_outputs=1");
    assert_true(scratch_exists("samples.png"));
    assert_true(scratch_exists("completions.png"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_and_the_histogram_come_near_the_entropy_of_the_noise),
        cmocka_unit_test(each_checkpoint_logs_samples_and_completions),
        cmocka_unit_test(each_class_is_drawn_by_name_or_number),
        cmocka_unit_test(a_completion_keeps_the_top_and_guesses_the_class),
        cmocka_unit_test(the_presentation_is_bordered_blue_and_red),
        cmocka_unit_test(a_terminal_gets_every_image_under_its_class),
        cmocka_unit_test(images_are_saved_one_by_one),
        cmocka_unit_test(the_loop_takes_labels_and_pictures_and_outlives_bad_lines),
        cmocka_unit_test(options_without_effect_are_refused),
        cmocka_unit_test(the_tiny_preset_trains_on_its_mesh_and_reruns),
        cmocka_unit_test(a_run_that_splits_positions_logs_its_grids),
        cmocka_unit_test(the_example_trains_draws_and_completes),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
