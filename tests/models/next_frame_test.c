/* The frame predictor's graph, and feeding it back. tests/e2e/video_test.c trains it in full. */
#include <math.h>

#include "src/models/next_frame_sequel.h"
#include "tests/support/pictures.h"
#include "tests/support/plugins.h"
#include "tests/support/training.h"

#define TINY "next_frame_tiny"
/* Odd sides, so that every level pads and crops. */
#define SMALL "frame_height=9,frame_width=13,batch_size=2,"

enum { ROWS = 2, HEIGHT = 9, WIDTH = 13, FRAME_BYTES = HEIGHT * WIDTH * 3 };

static const char *const heads[] = {"sigmoid", "bits", "softmax", "change"};

/* An untrained model. */
typedef struct {
    wf_graph *graph;
    wf_engine *engine;
    wf_sequel sequel;
} model;

static model open_model(const char *settings, const char *mesh, const char *layout,
                        double temperature)
{
    wf_error err = {0};
    wf_sharding sharding;
    wf_config *config = preset_config(TINY, wf_format(SMALL "%s", settings).text);
    model m = {wf_model_build(config, false, &err)};
    assert_ok(m.graph && wf_sharding_parse(&sharding, mesh, layout, &err), err);
    m.engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(m.engine && wf_engine_initialize(m.engine, m.graph, 1, &err), err);
    m.sequel =
        (wf_sequel){m.engine, m.graph, wf_config_integer(config, "input_frames"), temperature};
    assert_ok(wf_sequel_open(&m.sequel, &err), err);
    wf_config_free(config);
    return m;
}

static void close_model(model *m)
{
    wf_sequel_clear(&m->sequel);
    wf_engine_free(m->engine);
    wf_graph_free(m->graph);
}

static void fill_weight(const model *m, const char *name, double value)
{
    wf_error err = {0};
    wf_tensor *t = wf_engine_get(m->engine, name, &err);
    assert_ok(t, err);
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        wf_element_set(wf_tensor_dtype(t), wf_tensor_edit(t), i, value);
    assert_ok(wf_engine_set(m->engine, name, t, &err), err);
    wf_tensor_unref(t);
}

typedef struct {
    uint8_t pixels[ROWS][FRAME_BYTES];
} frame_of_each_row;

static frame_of_each_row noise(uint64_t which)
{
    frame_of_each_row frames;
    wf_random random = wf_random_start((wf_key){0}, wf_random_site("noise"), which);
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < FRAME_BYTES; i++)
            frames.pixels[row][i] = (uint8_t)wf_random_below(&random, 256);
    return frames;
}

static void give(model *m, frame_of_each_row frames)
{
    for (int row = 0; row < ROWS; row++)
        wf_sequel_give(&m->sequel, row, &(wf_frames){frames.pixels[row], 1, HEIGHT, WIDTH, 3});
}

static frame_of_each_row step(model *m, uint64_t seed)
{
    wf_error err = {0};
    wf_frames frames;
    assert_ok(wf_sequel_step(&m->sequel, (wf_key){seed}, &frames, &err), err);
    frame_of_each_row copy;
    memcpy(copy.pixels, frames.pixels, sizeof copy.pixels);
    return copy;
}

static frame_of_each_row after(model *m, frame_of_each_row first, frame_of_each_row second,
                               uint64_t seed)
{
    give(m, first);
    give(m, second);
    return step(m, seed);
}

static bool same(frame_of_each_row a, frame_of_each_row b)
{
    return memcmp(a.pixels, b.pixels, sizeof a.pixels) == 0;
}

static void predictions_follow_the_inputs_and_never_see_the_truth(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(heads); i++) {
        model m = open_model(wf_format("pixel_head=%s", heads[i]).text, "data:1", "", 0);
        fill_weight(&m, "pixels/bias", 0.1);
        const frame_of_each_row usual = after(&m, noise(0), noise(1), 0);
        assert_false(same(after(&m, noise(2), noise(1), 0), usual));
        assert_false(same(after(&m, noise(0), noise(2), 0), usual));
        wf_tensor *window = wf_bundle_get(&m.sequel.feeds, "frames");
        memset(wf_tensor_edit(window), 77, (size_t)wf_tensor_bytes(window));
        assert_true(same(after(&m, noise(0), noise(1), 0), usual));
        close_model(&m);
    }
}

static void later_frames_come_from_feeding_predictions_back(void **state)
{
    (void)state;
    model m = open_model("", "data:1", "", 0);
    const frame_of_each_row first = after(&m, noise(0), noise(1), 0);
    const frame_of_each_row second = step(&m, 0);
    assert_false(same(second, first));
    assert_true(same(after(&m, noise(1), first, 0), second));
    close_model(&m);
}

static void head_of_changes_starts_by_repeating_the_last_frame(void **state)
{
    (void)state;
    static const char *const settings[] = {"input_frames=1", "input_frames=2"};
    for (int i = 0; i < WF_COUNT(settings); i++) {
        const wf_phrase all = wf_format("pixel_head=change,input_scaling=changes,%s", settings[i]);
        model m = open_model(all.text, "data:1", "", 0);
        assert_true(same(after(&m, noise(0), noise(1), 0), noise(1)));
        close_model(&m);
    }
}

static void draws_follow_the_seed_and_not_the_mesh(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(heads); i++) {
        const wf_phrase settings = wf_format("precision=float64,pixel_head=%s", heads[i]);
        model alone = open_model(settings.text, "data:1", "", 1);
        model split = open_model(settings.text, "data:2;model:2", "batch:data;height:model", 1);
        fill_weight(&alone, "pixels/bias", 0.1);
        fill_weight(&split, "pixels/bias", 0.1);
        const frame_of_each_row drawn = after(&alone, noise(0), noise(1), 7);
        assert_true(same(after(&split, noise(0), noise(1), 7), drawn));
        assert_false(same(after(&alone, noise(0), noise(1), 8), drawn));
        close_model(&split);
        close_model(&alone);
    }
}

/* Of frames in one colour, but for some odd pixels of the first, which would move a mean. */
static double loss_with_noise(double share, int odd_pixels)
{
    wf_error err = {0};
    wf_config *config = preset_config(TINY, wf_format(SMALL "input_noise=%g", share).text);
    wf_graph *g = wf_model_build(config, true, &err);
    wf_tensor *frames = wf_tensor_new(WF_UINT8,
                                      WF_SHAPE({"batch", ROWS}, {"time", 3}, {"height", HEIGHT},
                                               {"width", WIDTH}, {"channel", 3}),
                                      NULL, &err);
    wf_bundle feeds = {0};
    assert_ok(g && frames && wf_bundle_put(&feeds, "frames", frames, &err), err);
    for (int i = 0; i < ROWS * 3 * FRAME_BYTES; i++) {
        const int color = 40 + 50 * (i % 3) + 20 * (i / (3 * FRAME_BYTES));
        ((uint8_t *)wf_tensor_edit(frames))[i] =
            (uint8_t)(i < 3 * odd_pixels ? 255 - color : color);
    }
    wf_value *loss = wf_graph_exported(g, "loss");
    wf_tensor *result;
    compute_on("data:2", "batch:data", &(wf_request){g, &loss, 1}, NULL, &feeds, &result);
    const double value = wf_tensor_get(result, 0);
    wf_tensor_unref(result);
    wf_tensor_unref(frames);
    wf_bundle_clear(&feeds);
    wf_graph_free(g);
    wf_config_free(config);
    return value;
}

static void input_noise_replaces_pixels_by_the_median_color(void **state)
{
    (void)state;
    const double plain = loss_with_noise(0, 0);
    assert_true(loss_with_noise(0, 4) != plain);
    assert_close(loss_with_noise(0.99, 4), plain, 0, 0);
    const double half = loss_with_noise(0.5, 40);
    assert_true(half != plain && half != loss_with_noise(0, 40));
}

/* With no weights, level 0 has the logit log(255), and so the odds of all the others together. */
static void levels_are_drawn_by_their_tempered_probabilities(void **state)
{
    (void)state;
    static const double cases[][2] = {{0, 1}, {0.5, 255.0 / 256}, {1, 0.5}, {2, 0.0589}};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        model m = open_model("pixel_head=softmax", "data:1", "", cases[i][0]);
        fill_weight(&m, "pixels/weight", 0);
        wf_tensor *bias = wf_engine_get(m.engine, "pixels/bias", &err);
        assert_ok(bias, err);
        for (int64_t channel = 0; channel < 3; channel++)
            wf_element_set(WF_FLOAT32, wf_tensor_edit(bias), 256 * channel, log(255));
        assert_ok(wf_engine_set(m.engine, "pixels/bias", bias, &err), err);
        const frame_of_each_row drawn = step(&m, 0);
        double zeros = 0;
        for (int at = 0; at < ROWS * FRAME_BYTES; at++)
            zeros += drawn.pixels[at / FRAME_BYTES][at % FRAME_BYTES] == 0;
        assert_close(zeros / (ROWS * FRAME_BYTES), cases[i][1], 0, 0.05);
        wf_tensor_unref(bias);
        close_model(&m);
    }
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
    wf_config *config = preset_config(TINY, "");
    assert_int_equal(wf_train_parameter_count(config, &err), embed + down + middle + up + pixels);
    wf_config_free(config);
}

static void doubling_more_often_than_halving_is_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_config *config = preset_config(TINY, "num_compress_steps=2,filter_double_steps=3");
    assert_null(wf_model_build(config, true, &err));
    assert_contains(err.message, "at most num_compress_steps, 2");
    wf_config_free(config);
}

/* Training */

static void start(training *t, const char *preset, const char *settings, const char *data,
                  int64_t steps)
{
    wf_config *config = preset_config(preset, settings);
    const wf_train_options options = {steps, .where.mesh = "data:1", .where.layout = "batch:data"};
    assert_ok(training_start(t, config, data, options), t->error);
    wf_config_free(config);
}

static void full_model_starts_at_the_clipped_loss_of_guessing(void **state)
{
    (void)state;
    training t = {0};
    start(&t, "next_frame_basic_deterministic",
          SMALL "hidden_size=8,eval_examples=2,warmup_steps=1,learning_rate=0.1", "moving_shapes",
          12);
    assert_close(training_metric(&t, "loss", 1), log(256), 0, 0.8);
    assert_true(training_metric(&t, "loss", 12) < training_metric(&t, "loss", 1) - 1);
    training_clear(&t);
}

static double loss_at(const char *feedback, int64_t step, double *share)
{
    training t = {0};
    start(&t, TINY,
          wf_format(SMALL "eval_examples=1,target_frames=2,learning_rate=1e-30,%s", feedback).text,
          "moving_shapes", step);
    const double loss = training_metric(&t, "loss", step);
    if (share)
        *share = training_metric(&t, "true_feedback", step);
    training_clear(&t);
    return loss;
}

static void schedules_go_from_true_frames_to_predicted_ones(void **state)
{
    (void)state;
    double share;
    const double on_truth = loss_at("feedback=truth", 1, NULL);
    assert_true(on_truth != loss_at("feedback=predictions", 1, NULL));
    assert_close(loss_at("feedback=linear,feedback_steps=2", 1, &share), on_truth, 1e-7, 0);
    assert_close(share, 1, 0, 0);
    assert_close(loss_at("feedback=linear,feedback_steps=2", 3, &share),
                 loss_at("feedback=predictions", 3, NULL), 1e-7, 0);
    assert_close(share, 0, 0, 0);
    loss_at("feedback=exponential,feedback_steps=2,accumulate_steps=2", 2, &share);
    assert_close(share, 0.1, 1e-6, 0);
    loss_at("feedback=sigmoid,feedback_steps=2", 2, &share);
    assert_close(share, 0.5, 1e-6, 0);
}

/* A game: the action lights the left or the right half of the next frame, and is rewarded if that
 * half was dark. Neither can be told from the frames alone, nor the reward from the action. */

static bool game_fits(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    (void)data;
    return form->count == 3 || wf_fail(err, "the game needs a model with actions and rewards");
}

static int64_t game_count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)data;
    (void)form;
    return split == WF_SPLIT_TRAIN ? 10000 : 32;
}

static void game_fill(const wf_dataset *data, const wf_form *form, wf_example example,
                      void *const *fields)
{
    (void)data;
    const wf_dim *dims = form->fields[wf_form_find(form, "frames")].shape.dims;
    uint8_t *pixel = fields[wf_form_find(form, "frames")];
    int32_t *actions = fields[wf_form_find(form, "actions")];
    int32_t *rewards = fields[wf_form_find(form, "rewards")];
    wf_random random = wf_random_start((wf_key){example.split}, 0, (uint64_t)example.index);
    int32_t before = 0;
    int32_t lit = (int32_t)wf_random_below(&random, 2);
    for (int64_t t = 0; t < dims[0].size; t++) {
        for (int64_t i = 0; i < dims[1].size * dims[2].size * 3; i++)
            *pixel++ = (i / 3 % dims[2].size >= dims[2].size / 2) == lit ? 200 : 0;
        rewards[t] = lit != before;
        actions[t] = (int32_t)wf_random_below(&random, 2);
        before = lit;
        lit = actions[t];
    }
}

static void actions_explain_the_next_frame_and_reward(void **state)
{
    (void)state;
    static const wf_data_kind game = {"game",
                                      "clips",
                                      "Two lamps.",
                                      .generated = true,
                                      .check = game_fits,
                                      .count = game_count,
                                      .fill = game_fill};
    wf_registry_add_all(wf_data_kinds(), &game, 1, sizeof game);
    training t = {0};
    start(&t, TINY,
          "frame_height=4,frame_width=4,num_compress_steps=1,input_frames=1,num_actions=2,"
          "num_rewards=2,warmup_steps=10,train_steps=200,learning_rate=0.01,pixel_head=sigmoid",
          "game", 200);
    assert_true(training_metric(&t, "metric_PSNR_MEAN/0", 200) > 30);
    assert_true(training_metric(&t, "metric_PSNR_MEAN/2", 200) > 30);
    assert_close(training_metric(&t, "eval/reward_accuracy", 200), 1, 0, 0);
    training_clear(&t);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_follow_the_inputs_and_never_see_the_truth),
        cmocka_unit_test(later_frames_come_from_feeding_predictions_back),
        cmocka_unit_test(head_of_changes_starts_by_repeating_the_last_frame),
        cmocka_unit_test(draws_follow_the_seed_and_not_the_mesh),
        cmocka_unit_test(input_noise_replaces_pixels_by_the_median_color),
        cmocka_unit_test(levels_are_drawn_by_their_tempered_probabilities),
        cmocka_unit_test(weights_are_those_of_the_described_layers),
        cmocka_unit_test(doubling_more_often_than_halving_is_refused),
        cmocka_unit_test(full_model_starts_at_the_clipped_loss_of_guessing),
        cmocka_unit_test(schedules_go_from_true_frames_to_predicted_ones),
        cmocka_unit_test(actions_explain_the_next_frame_and_reward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
