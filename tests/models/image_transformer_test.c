#include "src/models/image_transformer.h"

#include <math.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/models/image_sample.h"
#include "src/models/programs.h"
#include "src/nn/logistic_mixture.h"
#include "tests/support/training.h"

enum { SIDE = 4, LENGTH = SIDE * SIDE * 3, VALUES = 256, MOST_WEIGHTS = 48 };

#define MTF "mtf_image_transformer_"
#define SMALL                                                                      \
    "img_len=4, hidden_size=8, num_heads=2, d_kv=4, d_ff=8, num_decoder_layers=2," \
    "unconditional=false, num_classes=3, precision=float64"

typedef struct {
    const char *mesh;
    const char *layout;
} arrangement;

/* Each attention, with layouts that split its positions. The first is one device. */
static const struct {
    const char *settings;
    arrangement on[4];
} attentions[] = {
    {"attention_type=local1d, block_length=7",
     {{"", ""},
      {"x:3", "length:x"},
      {"x:2;y:2", "batch:x;length:y"},
      {"x:2;y:2", "batch:x;heads:y;d_ff:y"}}},
    {"attention_type=local1d_spatial, block_length=6",
     {{"", ""},
      {"x:3", "num_wblocks:x"},
      {"x:2;y:2", "batch:x;num_wblocks:y"},
      {"x:2;y:2", "num_wblocks:x;heads:y;d_ff:y"}}},
    {"attention_type=local2d_spatial, block_height=2, block_width=3",
     {{"", ""},
      {"x:3", "num_w_blocks:x"},
      {"x:2;y:2", "num_h_blocks:x;num_w_blocks:y"},
      {"x:2;y:2", "batch:x;num_h_blocks:y"}}},
};

static const char *const heads[] = {
    "", "neighborhood=2, mixture_components=3, initializer=scaled, class_templates=true"};

static wf_config *small(int attention, int head, int batch)
{
    wf_error err = {0};
    wf_config *config = preset_config(MTF "single", SMALL);
    const wf_phrase more =
        wf_format("batch_size=%d, %s, %s", batch, attentions[attention].settings, heads[head]);
    assert_ok(wf_config_set(config, more.text, &err), err);
    return config;
}

static wf_graph *graph_of(const wf_config *config, bool trains)
{
    wf_error err = {0};
    wf_graph *g = wf_model_build(config, trains, &err);
    assert_ok(g, err);
    return g;
}

/* Copies of one image, of the class 1. */
static wf_bundle same_images(int64_t batch)
{
    wf_error err = {0};
    wf_bundle feeds = {0};
    const wf_shape *shape =
        WF_SHAPE({WF_BATCH, batch}, {"row", SIDE}, {"column", SIDE}, {"channel", 3});
    wf_tensor *images = wf_tensor_new(WF_UINT8, shape, NULL, &err);
    wf_tensor *labels = wf_tensor_new(WF_INT32, WF_SHAPE(shape->dims[0]), NULL, &err);
    assert_ok(images && labels && wf_bundle_put(&feeds, "image", images, &err) &&
                  wf_bundle_put(&feeds, "label", labels, &err),
              err);
    for (int64_t i = 0; i < batch * LENGTH; i++) {
        ((uint8_t *)wf_tensor_edit(images))[i] = (uint8_t)(i % LENGTH * (i % LENGTH) * 17);
        ((int32_t *)wf_tensor_edit(labels))[i / LENGTH] = 1;
    }
    wf_tensor_unref(images);
    wf_tensor_unref(labels);
    return feeds;
}

static uint8_t *values_of(const wf_bundle *feeds)
{
    return wf_tensor_edit(wf_bundle_get(feeds, "image"));
}

/* [batch, length, value] */
static wf_tensor *logits_on(const wf_config *config, arrangement on, const wf_bundle *feeds)
{
    wf_graph *g = graph_of(config, false);
    const wf_locality locality = wf_image_transformer_locality(config);
    wf_value *logits = wf_nn_from_blocks(g, wf_graph_exported(g, "logits"), &locality);
    wf_tensor *result = NULL;
    compute_on(on.mesh, on.layout, &(wf_request){g, &logits, 1}, NULL, feeds, &result);
    wf_graph_free(g);
    return result;
}

/* The largest difference between the logits of two images at a position. */
static double distance(const wf_tensor *logits, int64_t a, int64_t b, int64_t position)
{
    const double *all = wf_tensor_data(logits);
    double largest = 0;
    for (int64_t i = position * VALUES; i < (position + 1) * VALUES; i++)
        largest = fmax(largest, fabs(all[a * LENGTH * VALUES + i] - all[b * LENGTH * VALUES + i]));
    return largest;
}

/* Image i differs from the last image in its value i alone. */
static void no_output_depends_on_its_own_or_a_later_value(void **state)
{
    (void)state;
    wf_bundle feeds = same_images(LENGTH + 1);
    for (int i = 0; i < LENGTH; i++)
        values_of(&feeds)[i * LENGTH + i] ^= 0x80;
    for (int c = 0; c < WF_COUNT(attentions) * WF_COUNT(heads); c++) {
        const int attention = c / WF_COUNT(heads);
        wf_config *config = small(attention, c % WF_COUNT(heads), LENGTH + 1);
        for (int on = 0; on < WF_COUNT(attentions[attention].on); on++) {
            wf_tensor *logits = logits_on(config, attentions[attention].on[on], &feeds);
            for (int changed = 0; changed < LENGTH; changed++) {
                for (int at = 0; at <= changed; at++)
                    assert_true(distance(logits, changed, LENGTH, at) < 1e-12);
                for (int at = changed + 1; at < wf_min_i64(changed + 3, LENGTH); at++)
                    assert_true(distance(logits, changed, LENGTH, at) > 1e-9 ||
                                (attention == 2 && at % (3 * SIDE) == 0));
            }
            wf_tensor_unref(logits);
        }
        wf_config_free(config);
    }
    wf_bundle_clear(&feeds);
}

static void the_class_reaches_every_position(void **state)
{
    (void)state;
    wf_config *config = small(0, 0, 2);
    wf_bundle feeds = same_images(2);
    *(int32_t *)wf_tensor_edit(wf_bundle_get(&feeds, "label")) = 2;
    wf_tensor *logits = logits_on(config, attentions->on[0], &feeds);
    for (int at = 0; at < LENGTH; at++)
        assert_true(distance(logits, 0, 1, at) > 1e-3);
    wf_tensor_unref(logits);
    wf_bundle_clear(&feeds);
    wf_config_free(config);
}

/* With both kinds of dropout. */
static void check_layouts_agree(int attention, int head, const wf_bundle *feeds)
{
    wf_error err = {0};
    wf_config *config = small(attention, head, 3);
    wf_graph *g = graph_of(config, true);
    wf_value_list weights = {0};
    assert_ok(wf_model_variables(g, true, &weights, &err), err);
    require(weights.count < MOST_WEIGHTS);
    wf_value *outputs[MOST_WEIGHTS] = {wf_graph_exported(g, "loss")};
    wf_gradients(g, outputs, NULL, 1, weights.items, (int)weights.count, outputs + 1);
    const wf_request request = {g, outputs, (int)weights.count + 1};
    wf_tensor *want[MOST_WEIGHTS];
    compute_on("", "", &request, NULL, feeds, want);
    for (int on = 1; on < WF_COUNT(attentions[attention].on); on++) {
        const arrangement *split = &attentions[attention].on[on];
        wf_tensor *got[MOST_WEIGHTS];
        compute_on(split->mesh, split->layout, &request, NULL, feeds, got);
        for (int i = 0; i < request.output_count; i++) {
            assert_tensors_close(got[i], want[i], 1e-9, 1e-12);
            wf_tensor_unref(got[i]);
        }
    }
    for (int i = 0; i < request.output_count; i++)
        wf_tensor_unref(want[i]);
    free(weights.items);
    wf_graph_free(g);
    wf_config_free(config);
}

static void split_layouts_give_the_loss_and_gradients_of_one_device(void **state)
{
    (void)state;
    wf_bundle feeds = same_images(3);
    for (int i = 0; i < 2 * LENGTH; i++)
        values_of(&feeds)[i] += (uint8_t)(i * 5);
    for (int attention = 0; attention < WF_COUNT(attentions); attention++)
        for (int head = 0; head < WF_COUNT(heads); head++)
            check_layouts_agree(attention, head, &feeds);
    wf_bundle_clear(&feeds);
}

enum { DRAWS = 3, TOP = 4, GIVEN = LENGTH / SIDE };

static wf_tensor *draw_on(const wf_config *config, arrangement on, const wf_bundle *start,
                          int64_t given_rows)
{
    wf_error err = {0};
    wf_sharding sharding;
    assert_ok(wf_sharding_parse(&sharding, on.mesh, on.layout, &err), err);
    wf_graph *g = graph_of(config, false);
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(engine && wf_engine_initialize(engine, g, 1, &err), err);
    const wf_image_sampling request = {engine,
                                       g,
                                       {values_of(start), 1, SIDE, SIDE, 3},
                                       given_rows,
                                       (const int32_t[]){1},
                                       DRAWS,
                                       {1, TOP},
                                       .batch_size = DRAWS - 1};
    wf_tensor *images = wf_sample_images(&request, &err);
    assert_ok(images, err);
    wf_engine_free(engine);
    wf_graph_free(g);
    return images;
}

static int rank_of(const double *logits, int value)
{
    int rank = 0;
    for (int i = 0; i < VALUES; i++)
        rank += logits[i] > logits[value] + 1e-9;
    return rank;
}

/* The cache draws from the few likeliest values, so the whole model must rank them there too. */
static void check_draws(int attention, int head, int64_t given_rows)
{
    wf_config *config = small(attention, head, DRAWS);
    const arrangement *on = attentions[attention].on;
    wf_bundle feeds = same_images(DRAWS);
    wf_tensor *images = draw_on(config, on[0], &feeds, given_rows);
    wf_tensor *split = draw_on(config, on[2], &feeds, given_rows);
    assert_tensors_close(split, images, 0, 0);
    const uint8_t *drawn = wf_tensor_data(images);
    assert_memory_not_equal(drawn, drawn + LENGTH, LENGTH);
    for (int64_t i = 0; i < (int64_t)DRAWS * LENGTH; i++) {
        assert_true(i % LENGTH >= given_rows * GIVEN || drawn[i] == values_of(&feeds)[i]);
        values_of(&feeds)[i] = drawn[i];
    }
    wf_tensor *logits = logits_on(config, on[0], &feeds);
    for (int64_t i = 0; i < (int64_t)DRAWS * LENGTH; i++)
        if (i % LENGTH >= given_rows * GIVEN)
            assert_in_range(rank_of((const double *)wf_tensor_data(logits) + i * VALUES, drawn[i]),
                            0, TOP - 1);
    wf_tensor_unref(logits);
    wf_tensor_unref(split);
    wf_tensor_unref(images);
    wf_bundle_clear(&feeds);
    wf_config_free(config);
}

static void drawing_with_the_cache_follows_the_whole_model(void **state)
{
    (void)state;
    for (int attention = 0; attention < WF_COUNT(attentions); attention++) {
        for (int head = 0; head < WF_COUNT(heads); head++) {
            check_draws(attention, head, 0);
            check_draws(attention, head, 1 + attention);
        }
    }
}

static double logistic_below(double edge, double mean, double log_scale)
{
    return 1 / (1 + exp((mean - (edge / 127.5 - 1)) * exp(-log_scale)));
}

static void a_mixture_gives_each_value_its_bin_and_the_ends_the_tails(void **state)
{
    (void)state;
    static const double parts[3][3] = {{0, 1, -1}, {-1.1, 0.2, 0.9}, {-2, -6, 0}};
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT64, &err);
    wf_value *given[3];
    for (int i = 0; i < 3; i++) {
        wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"part", 3}), parts[i], &err);
        given[i] = wf_constant(g, t);
        wf_tensor_unref(t);
    }
    const wf_logistic_mixture mixture = {"part", given[0], given[1], given[2]};
    wf_tensor *got = compute_value(
        g, wf_logistic_mixture_log_prob(g, &mixture, wf_range(g, (wf_dim){"value", VALUES})));
    for (int v = 0; v < VALUES; v++) {
        double want = 0;
        for (int i = 0; i < 3; i++)
            want += exp(parts[0][i]) / (1 + exp(1) + exp(-1)) *
                    ((v == 255 ? 1 : logistic_below(v + 0.5, parts[1][i], parts[2][i])) -
                     (v == 0 ? 0 : logistic_below(v - 0.5, parts[1][i], parts[2][i])));
        assert_close(exp(wf_tensor_get(got, v)), want, 1e-10, 0);
    }
    wf_tensor_unref(got);
    wf_graph_free(g);
}

static void weights_start_as_in_mesh_tensorflow(void **state)
{
    (void)state;
    /* Cutting a normal at two deviations leaves it this much of its own. */
    const double cut = 0.8796;
    const struct {
        const char *name;
        double deviation;
    } wanted[] = {
        {"embedding/weight", 1},
        {"rows/weight", 1},
        {"columns/weight", 1},
        {"layer0/attention/query/weight", pow(32, -0.5) * pow(64, -0.25)},
        {"layer0/attention/key/weight", pow(32, -0.5) * pow(64, -0.25)},
        {"layer0/attention/value/weight", pow(32, -0.5)},
        {"layer0/attention/output/weight", pow(32 * 2, -0.5)},
        {"layer0/feed_forward/up/weight", cut * pow(32, -0.5)},
        {"layer0/feed_forward/down/weight", cut * pow(256, -0.5)},
        {"head/weight", cut * pow(32, -0.5)},
    };
    wf_error err = {0};
    wf_config *config = preset_config(MTF "single", "");
    wf_graph *g = graph_of(config, true);
    wf_engine *engine = wf_engine_new(&(wf_sharding){0}, 1, &err);
    assert_ok(engine && wf_engine_initialize(engine, g, 1, &err), err);
    for (int i = 0; i < WF_COUNT(wanted); i++) {
        wf_tensor *weight = wf_engine_get(engine, wanted[i].name, &err);
        assert_ok(weight, err);
        double square = 0;
        for (int64_t j = 0; j < wf_tensor_count(weight); j++)
            square += pow(wf_tensor_get(weight, j), 2) / (double)wf_tensor_count(weight);
        assert_close(sqrt(square), wanted[i].deviation, 0.06, 0);
        wf_tensor_unref(weight);
    }
    wf_engine_free(engine);
    wf_graph_free(g);
    wf_config_free(config);
}

static void every_preset_plans_on_its_own_mesh(void **state)
{
    (void)state;
    static const char *const sizes[] = {"batch_size",  "hidden_size",        "d_ff",
                                        "num_heads",   "num_decoder_layers", "img_len",
                                        "block_length"};
    static const struct {
        const char *name;
        int64_t sizes[7];
        size_t devices;
    } presets[] = {
        {"base", {8, 256, 2048, 8, 6, 32, 128}, 8},
        {"tiny", {4, 128, 256, 4, 4, 32, 32}, 2},
        {"single", {1, 32, 256, 2, 1, 32, 16}, 1},
        {"base_single", {1, 256, 2048, 8, 6, 32, 128}, 1},
        {"tiny_spatial1d", {4, 128, 256, 4, 6, 32, 32}, 1},
        {"tiny_spatial2d", {4, 128, 256, 4, 6, 32, 32}, 4},
        {"base_cifar", {32, 512, 2048, 4, 12, 32, 256}, 8},
        {"cifar_4x", {128, 512, 2048, 4, 12, 32, 256}, 32},
        {"cifar_mp_4x", {32, 512, 8192, 8, 12, 32, 256}, 32},
        {"base_imagenet", {128, 512, 2048, 4, 12, 32, 256}, 32},
        {"base_imagenet_mp", {32, 512, 8192, 8, 12, 32, 256}, 32},
        {"base_imagenet_mp64", {8, 512, 2048, 8, 8, 64, 256}, 32},
        {"base_imagenet_mp128", {8, 512, 4096, 8, 4, 128, 128}, 32},
        {"base_imagenet_mp_sp", {8, 512, 4096, 8, 4, 128, 128}, 32},
    };
    for (int i = 0; i < WF_COUNT(presets); i++) {
        wf_error err = {0};
        wf_config *config = preset_config(wf_format(MTF "%s", presets[i].name).text, "");
        for (int j = 0; j < WF_COUNT(sizes); j++)
            assert_int_equal(wf_config_integer(config, sizes[j]), presets[i].sizes[j]);
        assert_ok(wf_config_set(config, "num_decoder_layers=1", &err), err); /* All are alike. */
        json_t *plan = wf_train_plan(config, &(wf_train_options){0}, NULL, &err);
        assert_ok(plan, err);
        assert_int_equal(json_array_size(json_object_get(plan, "devices")), presets[i].devices);
        /* The only warning may be that this machine is too small. */
        const json_t *warnings = json_object_get(plan, "warnings");
        for (size_t j = 0; j < json_array_size(warnings); j++)
            assert_contains(json_string_value(json_array_get(warnings, j)), "memory");
        json_decref(plan);
        wf_config_free(config);
    }
}

static void check_arranged(const char *overrides, arrangement given, arrangement want)
{
    wf_error err = {0};
    wf_config *config = preset_config(MTF "tiny", overrides);
    json_t *plan = wf_train_plan(
        config, &(wf_train_options){.where.mesh = given.mesh, .where.layout = given.layout}, NULL,
        &err);
    assert_ok(plan, err);
    assert_string_equal(json_string_value(json_object_get(plan, "mesh")), want.mesh);
    assert_string_equal(json_string_value(json_object_get(plan, "layout")), want.layout);
    json_decref(plan);
    wf_config_free(config);
}

static void a_presets_mesh_and_layout_yield_to_those_that_are_given(void **state)
{
    (void)state;
    check_arranged("", (arrangement){0}, (arrangement){"batch:2", "batch:batch"});
    check_arranged("", (arrangement){"data:4"}, (arrangement){"data:4", "batch:data"});
    check_arranged("", (arrangement){""}, (arrangement){"", ""});
    check_arranged("", (arrangement){NULL, "heads:batch"}, (arrangement){"batch:2", "heads:batch"});
    check_arranged("mesh_shape=m:4, layout=d_ff:m", (arrangement){0},
                   (arrangement){"m:4", "d_ff:m"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_output_depends_on_its_own_or_a_later_value),
        cmocka_unit_test(the_class_reaches_every_position),
        cmocka_unit_test(split_layouts_give_the_loss_and_gradients_of_one_device),
        cmocka_unit_test(drawing_with_the_cache_follows_the_whole_model),
        cmocka_unit_test(a_mixture_gives_each_value_its_bin_and_the_ends_the_tails),
        cmocka_unit_test(weights_start_as_in_mesh_tensorflow),
        cmocka_unit_test(every_preset_plans_on_its_own_mesh),
        cmocka_unit_test(a_presets_mesh_and_layout_yield_to_those_that_are_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
