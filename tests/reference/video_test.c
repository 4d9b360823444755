/* Borders, summaries, scores and the frame predictor's fixed parts, against Tensor2Tensor. */
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/media/border.h"
#include "src/media/color.h"
#include "src/media/quality.h"
#include "src/media/resize.h"
#include "src/media/review.h"
#include "src/nn/image.h"
#include "tests/support/pictures.h"

#define IMAGE "height", "width", "channel"
#define CLIP "time", IMAGE

typedef void case_check(const json_t *given, const json_t *expect, const json_t *tolerance);

static void check_cases(const char *file, case_check *check)
{
    json_t *document = reference_read(file);
    const json_t *cases = json_object_get(document, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *given = json_array_get(cases, i);
        check(given, json_object_get(given, "expect"), json_object_get(document, "tolerance"));
    }
    json_decref(document);
}

static double number(const json_t *object, const char *key)
{
    return reference_number(json_object_get(object, key));
}

static double element(const json_t *object, const char *key, int64_t index)
{
    return reference_number(json_array_get(json_object_get(object, key), (size_t)index));
}

static bool lists(const json_t *object, const char *key, int64_t value)
{
    for (size_t i = 0; i < json_array_size(json_object_get(object, key)); i++)
        if (element(object, key, (int64_t)i) == (double)value)
            return true;
    return false;
}

/* Borders */

/* The samples of the case's video, one after another, by the formula of the file. */
static wf_tensor *border_input(const json_t *given)
{
    static const int64_t weights[] = {67, 29, 13, 7, 83};
    int64_t sizes[WF_COUNT(weights)];
    for (int d = 0; d < WF_COUNT(sizes); d++)
        sizes[d] = (int64_t)element(given, "shape", d);
    wf_tensor *clip =
        flat_clip((wf_frames){NULL, sizes[0] * sizes[1], sizes[2], sizes[3], sizes[4]}, 0, 0);
    for (int64_t i = 0; i < wf_tensor_count(clip); i++) {
        int64_t value = (int64_t)number(given, "k");
        int64_t rest = i;
        for (int d = WF_COUNT(sizes) - 1; d >= 0; rest /= sizes[d--])
            value += weights[d] * (rest % sizes[d]);
        ((uint8_t *)wf_tensor_edit(clip))[i] = (uint8_t)(value % 251);
    }
    return clip;
}

static void check_border_pixels(const wf_frames *plain, const uint8_t *got, const json_t *expect)
{
    int64_t changed = 0;
    for (int64_t c = 0; c < plain->channels; c++) {
        int64_t sum = 0;
        for (int64_t pixel = 0; pixel < plain->count * plain->height * plain->width; pixel++) {
            const int64_t i = pixel * plain->channels + c;
            const bool painted =
                lists(expect, "changed_channels", c) &&
                (lists(expect, "whole_rows", pixel / plain->width % plain->height) ||
                 lists(expect, "whole_columns", pixel % plain->width));
            assert_int_equal(got[i], painted ? UINT8_MAX : plain->pixels[i]);
            changed += got[i] != plain->pixels[i];
            sum += got[i];
        }
        assert_int_equal(sum, element(expect, "channel_sums", c));
    }
    assert_int_equal(changed, number(expect, "changed_values"));
}

static void check_border(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    (void)tolerance;
    wf_error err = {0};
    wf_border_color color;
    assert_ok(
        wf_border_color_parse(json_string_value(json_object_get(given, "color")), &color, &err),
        err);
    wf_tensor *plain = border_input(given);
    const wf_frames frames = frames_of(plain);
    wf_tensor *got = wf_border(&frames, color, number(given, "border_percent"), &err);
    assert_ok(got, err);
    check_border_pixels(&frames, wf_tensor_data(got), expect);
    if (json_object_get(expect, "video")) {
        wf_tensor *want =
            reference_tensor(json_object_get(expect, "video"), WF_UINT8, WF_NAMES("sample", CLIP));
        assert_int_equal(wf_tensor_count(got), wf_tensor_count(want));
        assert_memory_equal(wf_tensor_data(got), wf_tensor_data(want),
                            (size_t)wf_tensor_bytes(want));
        wf_tensor_unref(want);
    }
    wf_tensor_unref(got);
    wf_tensor_unref(plain);
}

static void borders_match(void **state)
{
    (void)state;
    check_cases("video/border.json", check_border);
}

/* Resizing */

static void check_resize(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    static const char *const keys[] = {
        [WF_RESIZE_AREA] = "area",
        [WF_RESIZE_BILINEAR] = "bilinear_half_pixel",
        [WF_RESIZE_BILINEAR_LEGACY] = "bilinear_legacy",
        [WF_RESIZE_NEAREST] = "nearest_half_pixel",
    };
    wf_tensor *image = reference_tensor(json_object_get(given, "image"), WF_UINT8, WF_NAMES(IMAGE));
    const wf_frames frames = frames_of(image);
    size_t checked = 0;
    for (int method = 0; method < WF_COUNT(keys); method++) {
        const json_t *values = json_object_get(expect, keys[method]);
        if (!values)
            continue;
        wf_error err = {0};
        wf_tensor *want = reference_tensor(values, WF_FLOAT64, WF_NAMES(IMAGE));
        wf_tensor *got = wf_resize(&frames, (int64_t)element(given, "size", 0),
                                   (int64_t)element(given, "size", 1), (wf_resize_method)method,
                                   WF_FLOAT64, &err);
        assert_ok(got, err);
        assert_int_equal(wf_tensor_count(got), wf_tensor_count(want));
        for (int64_t i = 0; i < wf_tensor_count(want); i++)
            assert_close(wf_tensor_get(got, i), wf_tensor_get(want, i), 0,
                         number(tolerance, "abs"));
        wf_tensor_unref(got);
        wf_tensor_unref(want);
        checked++;
    }
    assert_int_equal(checked, json_object_size(expect));
    wf_tensor_unref(image);
}

static void resized_images_match(void **state)
{
    (void)state;
    check_cases("video/resize.json", check_resize);
}

/* Colours */

/* Counts the steps that are taken. */
static double step_or(const json_t *given, const char *key, double otherwise, int *steps)
{
    const bool is_taken = json_is_number(json_object_get(given, key));
    *steps += is_taken;
    return is_taken ? number(given, key) : otherwise;
}

static void check_colors(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    int steps = 0;
    wf_color_change change = {step_or(given, "hue_delta", 0, &steps)};
    change.saturation = step_or(given, "saturation", 1, &steps);
    change.contrast = step_or(given, "contrast", 1, &steps);
    const char *const kinds[] = {"uint8", "float"};
    for (int is_real = 0; is_real <= 1; is_real++) {
        const wf_dtype dtype = is_real ? WF_FLOAT32 : WF_UINT8;
        wf_tensor *got = reference_tensor(json_object_get(given, "video"), dtype, WF_NAMES(CLIP));
        wf_tensor *want =
            reference_tensor(json_object_get(expect, kinds[is_real]), dtype, WF_NAMES(CLIP));
        const wf_dim *dims = wf_tensor_shape(got)->dims;
        const wf_frames size = {NULL, dims[0].size, dims[1].size, dims[2].size, dims[3].size};
        for (int64_t i = 0; is_real && i < wf_tensor_count(got); i++)
            ((float *)wf_tensor_edit(got))[i] /= 255;
        if (is_real)
            wf_color_adjust_real(&change, &size, wf_tensor_edit(got));
        else
            wf_color_adjust(&change, &size, wf_tensor_edit(got));
        /* The file allows whole pixels one level for each step. */
        assert_tensors_close(got, want, 0, is_real ? number(tolerance, "float_abs") : steps);
        wf_tensor_unref(got);
        wf_tensor_unref(want);
    }
}

static void adjusted_colors_match(void **state)
{
    (void)state;
    check_cases("video/color_adjust.json", check_colors);
}

/* Summaries */

static const struct {
    const char *role;
    const char *key;
} summary_parts[] = {{"output", "output_clips"}, {"truth", "truth_clips"}, {"strip", "strips"}};

typedef struct {
    const json_t *expect;
    size_t seen[WF_COUNT(summary_parts)];
} summary_tally;

static bool check_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                       wf_error *err)
{
    summary_tally *tally = context;
    const char *role = json_string_value(json_object_get(details, "role"));
    for (int i = 0; i < WF_COUNT(summary_parts); i++) {
        if (!wf_same(role, summary_parts[i].role))
            continue;
        const json_t *items = json_object_get(tally->expect, summary_parts[i].key);
        wf_tensor *want =
            reference_tensor(json_array_get(items, tally->seen[i]++), WF_UINT8,
                             wf_same(role, "strip") ? WF_NAMES(IMAGE) : WF_NAMES(CLIP));
        assert_tensors_close(pixels, want, 0, 0);
        wf_tensor_unref(want);
        return true;
    }
    return wf_fail(err, "'%s' has the unknown role '%s'", name, role);
}

/* The frames belong to `owner`. */
static wf_frames read_sample(const json_t *given, const char *key, size_t sample, wf_bundle *owner)
{
    wf_error err = {0};
    wf_tensor *clip = reference_tensor(json_array_get(json_object_get(given, key), sample),
                                       WF_UINT8, WF_NAMES(CLIP));
    assert_ok(wf_bundle_put(owner, wf_format("%s%zu", key, sample).text, clip, &err), err);
    const wf_frames frames = frames_of(clip);
    wf_tensor_unref(clip);
    return frames;
}

static void check_summary(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    (void)tolerance;
    const size_t count = json_array_size(json_object_get(given, "inputs"));
    wf_continuation *samples = test_calloc(count, sizeof *samples);
    wf_bundle clips = {0};
    for (size_t i = 0; i < count; i++) {
        samples[i].inputs = read_sample(given, "inputs", i, &clips);
        samples[i].outputs = read_sample(given, "outputs", i, &clips);
        samples[i].targets = read_sample(given, "targets", i, &clips);
    }
    summary_tally tally = {expect};
    const wf_clip_summary summary = {
        .tag = "case",
        .border_percent = number(given, "border_percent"),
        .max_samples = (int64_t)number(given, "max_display_outputs"),
        .with_truth = json_is_true(json_object_get(given, "display_ground_truth")),
        .emit = check_item,
        .context = &tally,
    };
    wf_error err = {0};
    assert_ok(wf_clip_summary_emit(&summary, samples, (int64_t)count, &err), err);
    for (int i = 0; i < WF_COUNT(summary_parts); i++)
        assert_int_equal(tally.seen[i],
                         json_array_size(json_object_get(expect, summary_parts[i].key)));
    wf_bundle_clear(&clips);
    test_free(samples);
}

static void summaries_match(void **state)
{
    (void)state;
    check_cases("video/summary.json", check_summary);
}

/* Scores */

static void check_scores(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    wf_tensor *output =
        reference_tensor(json_object_get(given, "output"), WF_UINT8, WF_NAMES(CLIP));
    wf_tensor *target =
        reference_tensor(json_object_get(given, "target"), WF_UINT8, WF_NAMES(CLIP));
    const wf_frames outputs = frames_of(output);
    const wf_frames targets = frames_of(target);
    for (int64_t t = 0; t < targets.count; t++) {
        const wf_frames a = wf_frames_slice(&outputs, t, 1);
        const wf_frames b = wf_frames_slice(&targets, t, 1);
        wf_error err = {0};
        double ssim;
        assert_ok(wf_ssim(&a, &b, &ssim, &err), err);
        assert_close(ssim, element(expect, "ssim", t), 0, number(tolerance, "ssim_abs"));
        assert_close(wf_psnr(&a, &b), element(expect, "psnr", t), 0, number(tolerance, "psnr_abs"));
    }
    wf_tensor_unref(output);
    wf_tensor_unref(target);
}

static void psnr_and_ssim_match(void **state)
{
    (void)state;
    check_cases("video/psnr_ssim.json", check_scores);
}

/* Several decodes */

static void check_statistics(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    static const char *const keys[WF_STATS] = {"mean", "std", "min", "max"};
    wf_tensor *metric = reference_tensor(json_object_get(given, "metric"), WF_FLOAT64,
                                         WF_NAMES("decode", "sample", "frame"));
    const wf_dim *dims = wf_tensor_shape(metric)->dims;
    const wf_scores scores = {wf_tensor_data(metric), dims[0].size, dims[1].size, dims[2].size};
    for (wf_stat stat = 0; stat < WF_STATS; stat++) {
        wf_error err = {0};
        double *curve = wf_stat_curve(&scores, stat, &err);
        assert_ok(curve, err);
        for (int64_t t = 0; t < scores.frames; t++)
            assert_close(curve[t], element(expect, keys[stat], t), 0, number(tolerance, "abs"));
        free(curve);
    }
    for (int64_t i = 0; i < scores.samples; i++) {
        assert_int_equal(wf_stat_decode(&scores, WF_STAT_MIN, i), element(expect, "min_decode", i));
        assert_int_equal(wf_stat_decode(&scores, WF_STAT_MAX, i), element(expect, "max_decode", i));
    }
    wf_tensor_unref(metric);
}

static void statistics_over_decodes_match(void **state)
{
    (void)state;
    check_cases("video/decode_stats.json", check_statistics);
}

typedef struct {
    const json_t *expect;
    double tolerance;
    const wf_continuation *predictions; /* [decode, sample] */
    int64_t samples;
    size_t scalars;
    size_t clips;
    size_t strips;
} hook_tally;

static bool check_scalar(void *context, const char *name, double value, wf_error *err)
{
    (void)err;
    hook_tally *tally = context;
    assert_close(value, number(json_object_get(tally->expect, "scalars"), name), 0,
                 tally->tolerance);
    tally->scalars++;
    return true;
}

/* A worst or best clip must end in the frames of the decode that the file chose. */
static void check_choice(const hook_tally *tally, const wf_tensor *clip, const json_t *details)
{
    const json_t *chosen = json_object_get(tally->expect, "chosen");
    const char *tag = json_string_value(json_object_get(details, "tag"));
    if (!json_object_get(chosen, tag))
        return;
    const int64_t sample = (int64_t)number(details, "sample");
    const wf_continuation *p =
        &tally->predictions[(int64_t)element(chosen, tag, sample) * tally->samples + sample];
    wf_error err = {0};
    wf_tensor *want = wf_border(&p->outputs, WF_BORDER_RED, WF_BORDER_PERCENT, &err);
    assert_ok(want, err);
    const wf_frames shown = frames_of(clip);
    assert_memory_equal(wf_frames_slice(&shown, p->inputs.count, p->outputs.count).pixels,
                        wf_tensor_data(want), (size_t)wf_tensor_bytes(want));
    wf_tensor_unref(want);
}

static bool check_hook_item(void *context, const char *name, wf_tensor *pixels, json_t *details,
                            wf_error *err)
{
    (void)err;
    hook_tally *tally = context;
    if (wf_same(json_string_value(json_object_get(details, "role")), "strip")) {
        tally->strips++;
        return true;
    }
    const json_t *tag = json_array_get(json_object_get(tally->expect, "clip_tags"), tally->clips++);
    require(tag);
    assert_string_equal(name, json_string_value(tag));
    check_choice(tally, pixels, details);
    return true;
}

/* [decode, sample], for test_free. The frames belong to `owner`. */
static wf_continuation *read_decodes(const json_t *given, size_t decodes, size_t samples,
                                     wf_bundle *owner)
{
    wf_error err = {0};
    wf_tensor *outputs = reference_tensor(json_object_get(given, "outputs"), WF_UINT8,
                                          WF_NAMES("decode", "sample", CLIP));
    assert_ok(wf_bundle_put(owner, "outputs", outputs, &err), err);
    const uint8_t *pixels = wf_tensor_data(outputs);
    wf_continuation *all = test_calloc(decodes * samples, sizeof *all);
    for (size_t i = 0; i < decodes * samples; i++) {
        if (i < samples) {
            all[i].inputs = read_sample(given, "inputs", i, owner);
            all[i].targets = read_sample(given, "targets", i, owner);
        } else {
            all[i] = all[i % samples];
        }
        all[i].outputs = all[i].targets;
        all[i].outputs.count = wf_shape_size(wf_tensor_shape(outputs), "time");
        all[i].outputs.pixels = pixels;
        pixels += wf_shape_stride(wf_tensor_shape(outputs), "sample");
    }
    wf_tensor_unref(outputs);
    return all;
}

static void check_hook(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    const size_t decodes = json_array_size(json_object_get(given, "outputs"));
    const size_t samples = json_array_size(json_object_get(given, "inputs"));
    wf_bundle clips = {0};
    wf_continuation *all = read_decodes(given, decodes, samples, &clips);
    hook_tally tally = {expect, number(tolerance, "abs"), all, (int64_t)samples};
    const wf_review_spec spec = {
        .decodes = (int64_t)decodes,
        .samples = tally.samples,
        .frames = all->targets.count,
        .shown_decodes = (int64_t)number(given, "max_display_decodes"),
        .extremes = true,
        .summary = {.border_percent = WF_BORDER_PERCENT,
                    .max_samples = (int64_t)number(given, "max_display_outputs"),
                    .emit = check_hook_item,
                    .context = &tally},
        .log = check_scalar,
    };
    wf_error err = {0};
    wf_review *review = wf_review_new(&spec, &err);
    assert_ok(review, err);
    for (int64_t i = 0; i < spec.decodes * spec.samples; i++)
        assert_ok(wf_review_add(review, i / spec.samples, i % spec.samples, &all[i], &err), err);
    assert_ok(wf_review_report(review, &err), err);
    assert_int_equal(tally.scalars, json_object_size(json_object_get(expect, "scalars")));
    assert_int_equal(tally.clips, json_array_size(json_object_get(expect, "clip_tags")));
    assert_int_equal(tally.strips, number(expect, "strip_count"));
    wf_review_free(review);
    wf_bundle_clear(&clips);
    test_free(all);
}

static void display_hook_matches(void **state)
{
    (void)state;
    check_cases("video/decode_hooks.json", check_hook);
}

/* The model */

static wf_value *build_part(wf_graph *g, const json_t *given)
{
    const char *op = json_string_value(json_object_get(given, "op"));
    if (wf_same(op, "position_signal"))
        return wf_nn_position_signal(g, (int64_t)element(given, "shape", 0),
                                     (int64_t)element(given, "shape", 1),
                                     (wf_dim){"channel", (int64_t)element(given, "shape", 2)});
    assert_string_equal(op, "standardize");
    wf_tensor *frame =
        reference_tensor(json_object_get(given, "frame"), WF_FLOAT32, WF_NAMES(IMAGE));
    wf_value *x = wf_constant(g, frame);
    wf_tensor_unref(frame);
    return wf_nn_standardize(g, x);
}

static void check_part(const json_t *given, const json_t *expect, const json_t *tolerance)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    wf_value *part = build_part(g, given);
    wf_tensor *got;
    assert_ok(wf_evaluate(&(wf_request){g, &part, 1}, NULL, NULL, (wf_key){0}, &got, &err), err);
    wf_tensor *want = reference_tensor(expect, WF_FLOAT32, WF_NAMES(IMAGE));
    assert_tensors_close(got, want, 0, number(tolerance, "abs"));
    wf_tensor_unref(want);
    wf_tensor_unref(got);
    wf_graph_free(g);
}

static void fixed_parts_of_the_predictor_match(void **state)
{
    (void)state;
    check_cases("video/frame_model_parts.json", check_part);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(borders_match),
        cmocka_unit_test(resized_images_match),
        cmocka_unit_test(adjusted_colors_match),
        cmocka_unit_test(summaries_match),
        cmocka_unit_test(psnr_and_ssim_match),
        cmocka_unit_test(statistics_over_decodes_match),
        cmocka_unit_test(display_hook_matches),
        cmocka_unit_test(fixed_parts_of_the_predictor_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
