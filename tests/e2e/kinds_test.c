/* The same commands on video runs and inference runs. */
#include "tests/e2e/small_runs.h"
#include "tests/support/pictures.h"

#define TRAIN_VIDEO                                                     \
    "train", "next_frame_tiny", "--data", "moving_shapes", "--hparams", \
        "batch_size=2,eval_examples=2"

static void sample_posterior(int draws)
{
    const wf_phrase code =
        wf_format("infer(joint.named{mu = dist.normal(3, 1)},"
                  " {chains = 2, warmup = 100, draws = %d, seed = 1, name = 'normal'})",
                  draws);
    weft_ok("-e", code.text);
}

static void video_run_exports_its_summary(void **state)
{
    (void)state;
    assert_contains(weft_ok(TRAIN_VIDEO, "--steps", "2").err, "weft export 1 run1.mp4");
    weft_ok("resume", "last", "--steps", "3");
    assert_contains(weft_ok("show", "last").out, "the latest at step 3");
    weft_ok("export", "last", "summary.mp4");

    decoded_clip clip = read_clip(scratch_path("summary.mp4").text);
    const wf_frames frames = frames_of(clip.pixels);
    const int64_t last = frames.count - 1;
    assert_true(count_color(&frames, 0, 0x0050FF, 40) > count_color(&frames, last, 0x0050FF, 40));
    assert_true(count_color(&frames, last, 0xFF0000, 40) > count_color(&frames, 0, 0xFF0000, 40));
    wf_tensor_unref(clip.pixels);

    weft_ok("export", "last", "summary.png", "--what", "summary");
    assert_contains(scratch_read("summary.png"), "PNG");
    assert_refused(weft("export", "last", "x.mp4", "--what", "metrics"), 2, "to a .csv or .json");
    assert_refused(weft("decode", "last", "--prompt", "a"), 2, "no effect on a frame predictor");
    const program_result headless = weft_ok("show", "last", "--play");
    assert_contains(headless.out, "prediction: frames 1, ");
    assert_contains(headless.err, "no display");
    assert_contains(headless.err, "weft export 1 FILE.mp4");
}

static void inference_run_shows_and_exports_its_summary_and_draws(void **state)
{
    (void)state;
    sample_posterior(300);
    assert_contains(weft_ok("runs").out, "log_prob");
    assert_contains(weft_ok("show", "normal").out, "rhat");
    json_t *run = program_json(weft_ok("show", "normal", "--json"));
    double mean = 0;
    require(json_unpack(run, "{s{s{s{sF}}}}", "summary", "rows", "mu", "mean", &mean) == 0);
    json_decref(run);
    assert_close(mean, 3, 0, 0.3);

    weft_ok("export", "normal", "draws.json");
    json_t *draws = json_loads(scratch_read("draws.json"), 0, NULL);
    const json_t *chains = json_object_get(draws, "mu");
    double sum = 0;
    for (size_t i = 0; i < 600; i++)
        sum += json_number_value(json_array_get(json_array_get(chains, i / 300), i % 300));
    json_decref(draws);
    assert_close(sum / 600, mean, 1e-12, 0);

    weft_ok("export", "normal", "summary.csv", "--what", "summary");
    assert_contains(scratch_read("summary.csv"), "\nmu,");
    weft_ok("export", "normal", "metrics.csv", "--what", "metrics");
    assert_contains(scratch_read("metrics.csv"), "\n1,log_prob,400,");
    assert_refused(weft("decode", "normal"), 1, "run");
}

static void resuming_an_inference_run_adds_draws(void **state)
{
    (void)state;
    sample_posterior(50);
    sample_posterior(20);
    assert_contains(weft_ok("resume", "2", "--steps", "150").out, "done at step 150");
    weft_ok("export", "1", "unbroken.csv");
    weft_ok("export", "2", "resumed.csv");
    assert_contains(scratch_read("resumed.csv"), "\n2,50,");
    assert_string_equal(scratch_read("resumed.csv"), scratch_read("unbroken.csv"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(video_run_exports_its_summary),
        program_test(inference_run_shows_and_exports_its_summary_and_draws),
        program_test(resuming_an_inference_run_adds_draws),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
