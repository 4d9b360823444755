#include "tests/support/stepping.h"

#include <math.h>

#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"

#define EXACT 1e-12

/* Both vectors start as (1, -2), on two devices. */
static stepped_tensors start_with(const wf_config *config)
{
    wf_error err = {0};
    wf_tensor *initial = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"i", 2}), (double[]){1, -2}, &err);
    assert_ok(initial, err);
    const stepped_tensors s = stepping_start(config, initial, WF_FLOAT64, "model:2", "i:model");
    wf_tensor_unref(initial);
    return s;
}

static stepped_tensors start(const char *overrides)
{
    wf_config *config = preset_config("bench_dense", "weight_decay=0");
    wf_error err = {0};
    assert_ok(wf_config_set(config, overrides, &err), err);
    const stepped_tensors s = start_with(config);
    wf_config_free(config);
    return s;
}

static void momentum_accumulates_gradients(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=sgd, momentum=0.5");
    stepping_step(&s, 0.1, (double[]){2, 0}, (double[]){0, 0});
    stepping_step(&s, 0.1, (double[]){4, 0}, (double[]){0, 0});
    assert_close(stepping_get(&s, "weight", 0), 1 - 0.1 * 2 - 0.1 * (1 + 4), EXACT, 0);
    stepping_clear(&s);
}

static void clipping_scales_all_gradients_by_their_joint_norm(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=sgd, momentum=0, clip_grad_norm=2");
    assert_close(stepping_step(&s, 1, (double[]){6, 0}, (double[]){0, 8}), 10, EXACT, 0);
    assert_close(stepping_get(&s, "weight", 0), 1 - 1.2, EXACT, 0);
    assert_close(stepping_get(&s, "bias", 1), -2 - 1.6, EXACT, 0);
    stepping_step(&s, 1, (double[]){0, 0.5}, (double[]){0, 0});
    assert_close(stepping_get(&s, "weight", 1), -2.5, EXACT, 0);
    stepping_clear(&s);
}

static void adam_sees_the_clipped_gradient(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=adam, beta1=0.5, clip_grad_norm=2");
    stepping_step(&s, 0.1, (double[]){6, 0}, (double[]){0, 8});
    assert_close(stepping_get(&s, "optimizer/mean/weight", 0), 0.5 * 1.2, EXACT, 0);
    stepping_clear(&s);
}

static void adamw_shrinks_weights_by_the_rate_and_spares_biases(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=adamw, weight_decay=0.5, epsilon=1e-30");
    assert_close(stepping_step(&s, 0.1, (double[]){3, 0}, (double[]){0, 0}), 3, EXACT, 0);
    assert_close(stepping_get(&s, "weight", 0), 0.95 - 0.1, EXACT, 0);
    assert_close(stepping_get(&s, "weight", 1), -1.9, EXACT, 0);
    assert_close(stepping_get(&s, "bias", 1), -2, 0, 0);
    stepping_clear(&s);
}

static void other_optimizers_add_the_decay_to_the_gradient(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=adam, weight_decay=0.5, epsilon=1e-30");
    assert_close(stepping_step(&s, 0.1, (double[]){0, 0}, (double[]){0, 0}), sqrt(1.25), EXACT, 0);
    assert_close(stepping_get(&s, "weight", 1), -1.9, EXACT, 0);
    assert_close(stepping_get(&s, "bias", 1), -2, 0, 0);
    stepping_clear(&s);
}

static void floor_holds_the_rate_up_after_the_warm_up_only(void **state)
{
    (void)state;
    wf_config *config = preset_config(
        "moe_tiny", "learning_rate=2, learning_rate_schedule=linear_warmup*linear_decay,"
                    "warmup_steps=10, decay_steps=20, train_steps=50, learning_rate_floor=0.25");
    static const double expected[][2] = {{0, 0}, {1, 0.2}, {30, 2}, {40, 1}, {49, 0.5}, {99, 0.5}};
    wf_schedule schedule;
    wf_error err = {0};
    assert_ok(wf_schedule_read(&schedule, config, &err), err);
    for (int i = 0; i < WF_COUNT(expected); i++)
        assert_close(wf_schedule_rate(&schedule, expected[i][0]), expected[i][1], EXACT, 0);
    wf_config_free(config);
}

static void impossible_schedule_is_refused(void **state)
{
    (void)state;
    wf_config *config = preset_config(
        "moe_tiny", "learning_rate_schedule=single_cycle_cos_decay, warmup_steps=9, train_steps=9");
    wf_error err = {0};
    assert_false(wf_schedule_read(&(wf_schedule){0}, config, &err));
    assert_contains(err.message, "needs train_steps, 9, to be above warmup_steps, 9");
    assert_false(wf_config_set(config, "learning_rate_schedule=constant*linear_warmpu", &err));
    assert_contains(err.message, "did you mean 'linear_warmup'?");
    wf_config_free(config);
}

static void nesterov_looks_ahead_along_the_velocity(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=sgd, momentum=0.5, nesterov=true");
    stepping_step(&s, 0.1, (double[]){2, 0}, (double[]){0, 0});
    assert_close(stepping_get(&s, "weight", 0), 1 - 0.1 * (2 + 0.5 * 2), EXACT, 0);
    stepping_clear(&s);
}

static void adafactor_can_shrink_weights_as_adamw_does(void **state)
{
    (void)state;
    stepped_tensors s = start("optimizer=adafactor, weight_decay=0.5, adafactor_decoupled_decay=1");
    stepping_step(&s, 0.1, (double[]){0, 0}, (double[]){0, 0});
    assert_close(stepping_get(&s, "weight", 1), -1.9, EXACT, 0);
    assert_close(stepping_get(&s, "bias", 1), -2, 0, 0);
    stepping_clear(&s);
}

static void adafactor_factors_the_dimensions_that_it_is_told_to(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"adafactor_factored=false", "square", "[a=4, b=2, c=3]"},
        {"adafactor_factor_dims=last", "row_square", "[a=4, b=2]"},
        {"adafactor_factor_dims=last", "column_square", "[a=4, c=3]"},
        {"adafactor_factor_dims=largest", "square", "[a=4, b=2, c=3]"},
        {"adafactor_factor_dims=largest, min_dim_size_to_factor=3", "column_square", "[b=2, c=3]"},
    };
    wf_error err = {0};
    wf_tensor *initial =
        wf_tensor_new(WF_FLOAT64, WF_SHAPE({"a", 4}, {"b", 2}, {"c", 3}), NULL, &err);
    assert_ok(initial, err);
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_config *config =
            preset_config("bench_dense", wf_format("optimizer=adafactor, %s", cases[i][0]).text);
        stepped_tensors s = stepping_start(config, initial, WF_FLOAT32, "", "");
        const int slot =
            wf_engine_find(s.engine, wf_format("optimizer/%s/weight", cases[i][1]).text);
        require(slot >= 0);
        assert_string_equal(wf_shape_text(wf_engine_shape(s.engine, slot)).text, cases[i][2]);
        stepping_clear(&s);
        wf_config_free(config);
    }
    wf_tensor_unref(initial);
}

static double rate_of(const wf_config *config, double done)
{
    wf_schedule schedule;
    wf_error err = {0};
    assert_ok(wf_schedule_read(&schedule, config, &err), err);
    return wf_schedule_rate(&schedule, done);
}

static void mimicry_keeps_the_betas_and_the_rates_of_adam(void **state)
{
    (void)state;
    wf_config *config = preset_config("transformer_base_v2", "optimizer=Adam, beta1=0.8");
    const double rate = rate_of(config, 100);
    wf_error err = {0};
    assert_ok(wf_mimic_adam_with_adafactor(config, &err), err);
    assert_true(wf_config_is(config, "optimizer", "adafactor"));
    assert_close(wf_config_real(config, "adafactor_beta1"), 0.8, 0, 0);
    assert_close(wf_config_real(config, "adafactor_beta2"), 0.98, 0, 0);
    assert_close(rate_of(config, 100), rate, EXACT, 0);
    for (int i = 0; i < wf_config_count(config); i++)
        assert_true(!wf_config_changed(config, i) || wf_config_has_effect(config, i));
    assert_false(wf_mimic_adam_with_adafactor(config, &err));
    assert_contains(err.message, "no Adam to mimic, as optimizer is adafactor");
    wf_config_free(config);
}

static void without_momentum_the_mimic_steps_as_adamw_does(void **state)
{
    (void)state;
    const char *adamw = "optimizer=adamw, beta1=0, beta2=0.9, epsilon=1e-30, weight_decay=0.3";
    wf_config *config = preset_config("bench_dense", adamw);
    wf_error err = {0};
    assert_ok(wf_mimic_adam_with_adafactor(config, &err), err);
    stepped_tensors both[] = {start(adamw), start_with(config)};
    for (int step = 1; step <= 4; step++)
        for (int i = 0; i < WF_COUNT(both); i++)
            stepping_step(&both[i], 0.1, (double[]){step * step, -1.0 / step}, (double[]){1, 1});
    for (int i = 0; i < 2; i++)
        assert_close(stepping_get(&both[1], "weight", i), stepping_get(&both[0], "weight", i),
                     EXACT, 0);
    stepping_clear(&both[0]);
    stepping_clear(&both[1]);
    wf_config_free(config);
}

static void legacy_schemes_jump_and_cycle(void **state)
{
    (void)state;
    wf_config *config = preset_config(
        "bench_dense", "optimizer=sgd, lr=2, learning_rate_schedule=legacy, decay_scheme=piecewise,"
                       "learning_rate_boundaries=[10,20], learning_rate_multiples=[0.5,0.25]");
    static const double pieces[][2] = {{10, 2}, {11, 1}, {20, 1}, {21, 0.5}};
    for (int i = 0; i < WF_COUNT(pieces); i++)
        assert_close(rate_of(config, pieces[i][0]), pieces[i][1], EXACT, 0);
    wf_error err = {0};
    assert_ok(wf_config_set(config, "learning_rate_boundaries[1]=5", &err), err);
    assert_false(wf_schedule_read(&(wf_schedule){0}, config, &err));
    assert_contains(err.message, "must rise, but 5 follows 10");

    assert_ok(wf_config_set(config, "decay_scheme=cyclelinear10x, warmup_steps=10", &err), err);
    static const double cycle[][2] = {{0, 0.02}, {5, 0.2}, {10, 6.6}, {15, 3.6}, {20, 0.6}};
    for (int i = 0; i < WF_COUNT(cycle); i++)
        assert_close(rate_of(config, cycle[i][0]), cycle[i][1], EXACT, 0);
    wf_config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(momentum_accumulates_gradients),
        cmocka_unit_test(clipping_scales_all_gradients_by_their_joint_norm),
        cmocka_unit_test(adam_sees_the_clipped_gradient),
        cmocka_unit_test(adamw_shrinks_weights_by_the_rate_and_spares_biases),
        cmocka_unit_test(other_optimizers_add_the_decay_to_the_gradient),
        cmocka_unit_test(floor_holds_the_rate_up_after_the_warm_up_only),
        cmocka_unit_test(impossible_schedule_is_refused),
        cmocka_unit_test(nesterov_looks_ahead_along_the_velocity),
        cmocka_unit_test(adafactor_can_shrink_weights_as_adamw_does),
        cmocka_unit_test(adafactor_factors_the_dimensions_that_it_is_told_to),
        cmocka_unit_test(mimicry_keeps_the_betas_and_the_rates_of_adam),
        cmocka_unit_test(without_momentum_the_mimic_steps_as_adamw_does),
        cmocka_unit_test(legacy_schemes_jump_and_cycle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
