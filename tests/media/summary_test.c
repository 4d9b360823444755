/* What the reference values leave open about borders, summaries and scores. */
#include "src/media/summary.h"

#include <math.h>

#include "src/media/border.h"
#include "src/media/quality.h"
#include "tests/support/pictures.h"

static void border_of_zero_percent_draws_nothing(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_tensor *clip = flat_clip((wf_frames){NULL, 2, 4, 5, 3}, 7, 1);
    const wf_frames frames = frames_of(clip);
    wf_tensor *bordered = wf_border(&frames, WF_BORDER_RED, 0, &err);
    assert_ok(bordered, err);
    assert_tensors_close(bordered, clip, 0, 0);
    wf_tensor_unref(bordered);
    wf_tensor_unref(clip);
}

static void bad_border_is_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_frames frames = {(const uint8_t[3]){0}, 1, 1, 1, 3};
    assert_null(wf_border(&frames, WF_BORDER_RED, -1, &err));
    assert_contains(err.message, "from 0 to 100, but found -1");
    assert_null(wf_border(&frames, WF_BORDER_RED, NAN, &err));
    wf_border_color color;
    assert_false(wf_border_color_parse("bleu", &color, &err));
    assert_contains(err.message, "blue");
}

static bool list_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                      wf_error *err)
{
    (void)pixels;
    (void)err;
    wf_text_add(context, "%s %s", json_string_value(json_object_get(details, "role")), name);
    const json_t *psnr = json_object_get(details, "psnr");
    for (size_t i = 0; i < json_array_size(psnr); i++)
        wf_text_add(context, " %.1f", json_number_value(json_array_get(psnr, i)));
    wf_text_add(context, "\n");
    return true;
}

static void items_are_named_by_sample_and_scored_without_borders(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_tensor *clip = flat_clip((wf_frames){NULL, 3, 4, 4, 3}, 0, 10);
    const wf_frames frames = frames_of(clip);
    const wf_continuation off_by_ten = {wf_frames_slice(&frames, 0, 1),
                                        wf_frames_slice(&frames, 1, 1),
                                        wf_frames_slice(&frames, 2, 1)};
    const wf_continuation samples[] = {off_by_ten, off_by_ten, off_by_ten};
    wf_text list = {0};
    wf_clip_summary summary = {"t", 2, .max_samples = 2, .emit = list_item, .context = &list};

    assert_ok(wf_clip_summary_emit(&summary, samples, 3, &err), err);
    assert_string_equal(wf_text_string(&list), "output t/output/gif/0 28.1\n"
                                               "output t/output/gif/1 28.1\n"
                                               "strip input/output/t_sample_0\n"
                                               "strip input/output/t_sample_1\n");
    wf_text_clear(&list);
    summary.with_truth = true;
    assert_ok(wf_clip_summary_emit(&summary, samples, 1, &err), err);
    assert_string_equal(wf_text_string(&list), "output t/output/gif 28.1\n"
                                               "truth t/input/gif\n"
                                               "strip input/output/t_sample_0\n");
    wf_text_clear(&list);
    wf_tensor_unref(clip);
}

static void fewer_outputs_than_targets_are_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_frames two = {(const uint8_t[6]){0}, 2, 1, 1, 3};
    const wf_continuation sample = {two, wf_frames_slice(&two, 0, 1), two};
    assert_false(wf_clip_summary_emit(&(wf_clip_summary){"t", 2, 1}, &sample, 1, &err));
    assert_contains(err.message, "each of 2 targets, but found 1");
}

static void perfect_frame_ranks_first_and_stays_finite(void **state)
{
    (void)state;
    const wf_frames truth = {(const uint8_t[4]){1, 2, 3, 4}, 1, 2, 2, 1};
    const wf_frames nearest = {(const uint8_t[4]){1, 2, 3, 5}, 1, 2, 2, 1};
    assert_true(isinf(wf_psnr(&truth, &truth)));
    assert_close(wf_psnr_finite(&truth, &truth), 10 * log10(255.0 * 255 * 4 / 0.5), 1e-12, 0);
    assert_close(wf_psnr_finite(&truth, &nearest), 10 * log10(255.0 * 255 * 4), 1e-12, 0);
}

static void ssim_refuses_frames_smaller_than_its_window(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_frames frames = {(const uint8_t[110]){0}, 1, 10, 11, 1};
    double ssim;
    assert_false(wf_ssim(&frames, &frames, &ssim, &err));
    assert_contains(err.message, "at least 11x11, but these are 11x10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(border_of_zero_percent_draws_nothing),
        cmocka_unit_test(bad_border_is_refused),
        cmocka_unit_test(items_are_named_by_sample_and_scored_without_borders),
        cmocka_unit_test(fewer_outputs_than_targets_are_refused),
        cmocka_unit_test(perfect_frame_ranks_first_and_stays_finite),
        cmocka_unit_test(ssim_refuses_frames_smaller_than_its_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
