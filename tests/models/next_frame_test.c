/* The frame predictor's graph. tests/e2e/video_test.c trains it. */
#include "src/models/train.h"
#include "tests/support/pictures.h"

/* Odd sides, so that every level pads and crops. */
#define SMALL "frame_height=9,frame_width=13,batch_size=1,"

static wf_config *new_config(const char *settings)
{
    wf_error err = {0};
    wf_config *config = wf_preset_config("next_frame_tiny", &err);
    assert_ok(config && wf_config_set(config, settings, &err), err);
    return config;
}

static wf_tensor *noise(int64_t frames)
{
    wf_error err = {0};
    const wf_shape *shape =
        WF_SHAPE({WF_BATCH, 1}, {"time", frames}, {"height", 9}, {"width", 13}, {"channel", 3});
    wf_tensor *t = wf_tensor_new(WF_UINT8, shape, NULL, &err);
    assert_ok(t, err);
    wf_random random = wf_random_start((wf_key){0}, wf_random_site("noise"), 0);
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        ((uint8_t *)wf_tensor_edit(t))[i] = (uint8_t)wf_random_below(&random, 256);
    return t;
}

static uint8_t *frame_of(wf_tensor *batch, int64_t time)
{
    return (uint8_t *)wf_tensor_edit(batch) +
           time * wf_shape_stride(wf_tensor_shape(batch), "time");
}

/* What the untrained model predicts. Returns a new reference. */
static wf_tensor *predict(const wf_config *config, wf_tensor *frames)
{
    wf_error err = {0};
    wf_bundle feeds = {0};
    wf_graph *g = wf_model_build(config, false, &err);
    assert_ok(g && wf_bundle_put(&feeds, "frames", frames, &err), err);
    wf_value *exported = wf_graph_exported(g, "outputs");
    wf_tensor *outputs;
    assert_ok(
        wf_evaluate(&(wf_request){g, &exported, 1}, NULL, &feeds, (wf_key){0}, &outputs, &err),
        err);
    wf_bundle_clear(&feeds);
    wf_graph_free(g);
    return outputs;
}

enum { FRAME_BYTES = 9 * 13 * 3 };

static void predictions_follow_the_inputs_and_never_see_the_truth(void **state)
{
    (void)state;
    wf_config *config = new_config(SMALL "input_frames=2,predicted_frames=3");
    wf_tensor *frames = noise(5);
    wf_tensor *before = predict(config, frames);
    for (int t = 4; t >= 0; t--) {
        memset(frame_of(frames, t), 0, FRAME_BYTES);
        wf_tensor *after = predict(config, frames);
        const bool same = !memcmp(frame_of(after, 0), frame_of(before, 0), 3 * FRAME_BYTES);
        assert_int_equal(same, t >= 2);
        wf_tensor_unref(before);
        before = after;
    }
    wf_tensor_unref(before);
    wf_tensor_unref(frames);
    wf_config_free(config);
}

static void later_frames_come_from_feeding_predictions_back(void **state)
{
    (void)state;
    wf_config *config = new_config(SMALL "input_frames=2,predicted_frames=3");
    wf_tensor *frames = noise(5);
    wf_tensor *first = predict(config, frames);
    memcpy(frame_of(frames, 0), frame_of(frames, 1), FRAME_BYTES);
    memcpy(frame_of(frames, 1), frame_of(first, 0), FRAME_BYTES);
    wf_tensor *second = predict(config, frames);
    assert_memory_equal(frame_of(second, 0), frame_of(first, 1), 2 * FRAME_BYTES);
    assert_memory_not_equal(frame_of(second, 0), frame_of(first, 0), FRAME_BYTES);
    wf_tensor_unref(second);
    wf_tensor_unref(first);
    wf_tensor_unref(frames);
    wf_config_free(config);
}

static void weights_are_those_of_the_described_layers(void **state)
{
    (void)state;
    const int embed = 6 * 16 + 16;
    const int down = 16 * (16 * 32 + 2 * 32 * 32) + 3 * 3 * 32;
    const int middle = 9 * 32 * 32 + 32;
    const int up = 16 * (2 * 32 * 32 + 32 * 16) + 3 * (32 + 32 + 16);
    const int pixels = 16 * 3 + 3;
    wf_error err = {0};
    wf_config *config = new_config("");
    assert_int_equal(wf_train_parameter_count(config, &err), embed + down + middle + up + pixels);
    wf_config_free(config);
}

static void doubling_more_often_than_halving_is_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_config *config = new_config("num_compress_steps=2,filter_double_steps=3");
    assert_null(wf_model_build(config, true, &err));
    assert_contains(err.message, "at most num_compress_steps, 2");
    wf_config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_follow_the_inputs_and_never_see_the_truth),
        cmocka_unit_test(later_frames_come_from_feeding_predictions_back),
        cmocka_unit_test(weights_are_those_of_the_described_layers),
        cmocka_unit_test(doubling_more_often_than_halving_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
