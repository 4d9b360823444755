/* The layout changes the speed, never the answer. */
#include "tests/support/training.h"

#include <math.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/models/programs.h"

typedef struct {
    const char *mesh;
    const char *layout;
    const char *collective; /* one that it calls for */
} arrangement;

static const arrangement one_device = {"", ""};
static const arrangement arrangements[] = {
    {"data:2", "batch:data", "reduce-scatter"},
    {"data:3", "batch:data", "all-gather"},
    {"model:2", "heads:model;d_ff:model", "all-reduce"},
    {"data:2", "batch:data;experts:data", "all-to-all"},
    {"data:2;model:4", "batch:data;experts:model;vocab:model", "all-reduce"},
};

static wf_train_options options_for(const arrangement *on, int64_t steps)
{
    return (wf_train_options){steps, .where.mesh = on->mesh, .where.layout = on->layout, .seed = 3};
}

typedef struct {
    int64_t steps;
    double first_loss; /* relative tolerances */
    double first_norm;
    double losses;
} agreement;

static void check_training_agrees(const wf_config *config, agreement within)
{
    training one = {0};
    assert_ok(training_start(&one, config, NULL, options_for(&one_device, within.steps)),
              one.error);
    for (int i = 0; i < WF_COUNT(arrangements); i++) {
        training t = {0};
        assert_ok(training_start(&t, config, NULL, options_for(&arrangements[i], within.steps)),
                  t.error);
        assert_close(training_metric(&t, "loss", 1), training_metric(&one, "loss", 1),
                     within.first_loss, 0);
        assert_close(training_metric(&t, "grad_norm", 1), training_metric(&one, "grad_norm", 1),
                     within.first_norm, 0);
        for (int64_t step = 1; step <= within.steps; step++)
            assert_close(training_metric(&t, "loss", step), training_metric(&one, "loss", step),
                         within.losses, 0);
        assert_close(training_metric(&t, "eval/loss", within.steps),
                     training_metric(&one, "eval/loss", within.steps), within.losses, 0);
        training_clear(&t);
    }
    assert_true(training_metric(&one, "loss", within.steps) < training_metric(&one, "loss", 1));
    training_clear(&one);
}

/* Checked products are many times slower, and a smaller batch takes the same paths. */
#ifdef __SANITIZE_ADDRESS__
#define TINY_BATCH "batch_size=4, eval_examples=16"
#else
#define TINY_BATCH ""
#endif

static void ten_steps_of_moe_tiny_agree_with_one_device(void **state)
{
    (void)state;
    wf_config *config = preset_config("moe_tiny", TINY_BATCH);
    check_training_agrees(config, (agreement){10, 1e-4, 1e-3, 5e-3});
    wf_config_free(config);
}

static void thirty_steps_in_float64_agree_with_dropout_on(void **state)
{
    (void)state;
    wf_config *config = small_config("precision=float64, dropout=0.1");
    check_training_agrees(config, (agreement){30, 1e-9, 1e-9, 1e-9});
    wf_config_free(config);
}

static double largest_size(const wf_tensor *t)
{
    double largest = 0;
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        largest = fmax(largest, fabs(wf_tensor_get(t, i)));
    return largest;
}

static wf_bundle first_batch(const wf_graph *g)
{
    wf_error err = {0};
    wf_bundle feeds = {0};
    wf_form form;
    int64_t batch;
    const char *text = sample_text();
    wf_dataset *data = wf_dataset_from_memory("sample", "text", text, (int64_t)strlen(text), &err);
    assert_ok(data && wf_form_of_graph(g, &form, &batch, &err) &&
                  wf_dataset_batch(data, &form, (wf_example){0}, batch, &feeds, &err),
              err);
    wf_dataset_free(data);
    return feeds;
}

enum { MAX_WEIGHTS = 64 };

/* Each element must be within `tolerance` of the largest in its tensor. The floor is for gradients
 * that are 0 but for rounding, as that of a key's bias is. */
static void check_gradients_agree(const char *overrides, double tolerance)
{
    wf_error err = {0};
    wf_config *config = small_config(overrides);
    wf_graph *g = wf_model_build(config, true, &err);
    wf_value_list weights = {0};
    assert_ok(g && wf_model_variables(g, true, &weights, &err), err);
    require(weights.count <= MAX_WEIGHTS);
    wf_value *loss = wf_graph_exported(g, "loss");
    wf_value *gradients[MAX_WEIGHTS];
    const wf_request request = {g, gradients, (int)weights.count};
    wf_gradients(g, &loss, NULL, 1, weights.items, request.output_count, gradients);
    wf_bundle feeds = first_batch(g);
    wf_tensor *want[MAX_WEIGHTS];
    wf_tensor *got[MAX_WEIGHTS];
    compute_on("", "", &request, NULL, &feeds, want);
    for (int a = 0; a < WF_COUNT(arrangements); a++) {
        compute_on(arrangements[a].mesh, arrangements[a].layout, &request, NULL, &feeds, got);
        for (int i = 0; i < request.output_count; i++) {
            assert_tensors_close(got[i], want[i], 0, tolerance * fmax(largest_size(want[i]), 1e-4));
            wf_tensor_unref(got[i]);
        }
    }
    for (int i = 0; i < request.output_count; i++)
        wf_tensor_unref(want[i]);
    wf_bundle_clear(&feeds);
    free(weights.items);
    wf_graph_free(g);
    wf_config_free(config);
}

/* Adam would hide a gradient that is wrong by a factor. */
static void every_gradient_agrees_with_one_device(void **state)
{
    (void)state;
    check_gradients_agree("dropout=0.1", 1e-4);
    check_gradients_agree("precision=float64, dropout=0.1, moe_loss_coef=1", 1e-11);
    check_gradients_agree("precision=float64, use_bias=true, balance_loss=importance", 1e-11);
    check_gradients_agree("precision=float64, use_bias=true, num_experts=0, positions=learned",
                          1e-11);
}

static void devices_with_no_examples_or_no_experts_agree_too(void **state)
{
    (void)state;
    wf_config *config = small_config("precision=float64, batch_size=2, num_experts=2");
    check_training_agrees(config, (agreement){5, 1e-9, 1e-9, 1e-9});
    wf_config_free(config);
}

static void optimizers_agree_when_replicas_share_their_update(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "optimizer=sgd, momentum=0.9, weight_decay=0.01, clip_grad_norm=0.5, learning_rate=0.5",
        "optimizer=adafactor, adafactor_beta1=0.5, accumulate_steps=2, learning_rate=0.05",
    };
    for (int i = 0; i < WF_COUNT(settings); i++) {
        wf_config *config =
            small_config(wf_format("precision=float64, warmup_steps=1, %s", settings[i]).text);
        check_training_agrees(config, (agreement){4, 1e-9, 1e-9, 1e-9});
        wf_config_free(config);
    }
}

static bool has_collective(const json_t *plan, const char *kind)
{
    const json_t *all = json_object_get(plan, "collectives");
    for (size_t i = 0; i < json_array_size(all); i++)
        if (wf_same(json_string_value(json_object_get(json_array_get(all, i), "kind")), kind))
            return true;
    return false;
}

static json_t *plan_on(const arrangement *on)
{
    wf_error err = {0};
    wf_config *config = preset_config("moe_tiny", "");
    const wf_train_options options = options_for(on, 0);
    json_t *plan = wf_train_plan(config, &options, NULL, &err);
    assert_ok(plan, err);
    wf_config_free(config);
    return plan;
}

static void plan_has_an_all_to_all_only_where_batch_and_experts_share_an_axis(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(arrangements); i++) {
        json_t *plan = plan_on(&arrangements[i]);
        assert_true(has_collective(plan, arrangements[i].collective));
        assert_int_equal(has_collective(plan, "all-to-all"),
                         wf_same(arrangements[i].collective, "all-to-all"));
        json_decref(plan);
    }
    json_t *plan = plan_on(&one_device);
    assert_int_equal(json_array_size(json_object_get(plan, "collectives")), 0);
    json_decref(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(optimizers_agree_when_replicas_share_their_update),
        cmocka_unit_test(ten_steps_of_moe_tiny_agree_with_one_device),
        cmocka_unit_test(thirty_steps_in_float64_agree_with_dropout_on),
        cmocka_unit_test(every_gradient_agrees_with_one_device),
        cmocka_unit_test(devices_with_no_examples_or_no_experts_agree_too),
        cmocka_unit_test(plan_has_an_all_to_all_only_where_batch_and_experts_share_an_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
