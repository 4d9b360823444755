#include "tests/support/stepping.h"

#include <math.h>

#include "src/optim/schedule.h"

#define EXACT 1e-12

/* Both vectors start as (1, -2), on two devices. */
static stepped_vectors start(const char *overrides)
{
    wf_config *config = preset_config("bench_dense", "weight_decay=0");
    wf_error err = {0};
    wf_tensor *initial = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"i", 2}), (double[]){1, -2}, &err);
    assert_ok(initial && wf_config_set(config, overrides, &err), err);
    const stepped_vectors s = stepping_start(config, initial, WF_FLOAT64, 2);
    wf_tensor_unref(initial);
    wf_config_free(config);
    return s;
}

static void momentum_accumulates_gradients(void **state)
{
    (void)state;
    stepped_vectors s = start("optimizer=sgd, momentum=0.5");
    stepping_step(&s, 0.1, (double[]){2, 0}, (double[]){0, 0});
    stepping_step(&s, 0.1, (double[]){4, 0}, (double[]){0, 0});
    assert_close(stepping_get(&s, "weight", 0), 1 - 0.1 * 2 - 0.1 * (1 + 4), EXACT, 0);
    stepping_clear(&s);
}

static void clipping_scales_all_gradients_by_their_joint_norm(void **state)
{
    (void)state;
    stepped_vectors s = start("optimizer=sgd, momentum=0, clip_grad_norm=2");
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
    stepped_vectors s = start("optimizer=adam, beta1=0.5, clip_grad_norm=2");
    stepping_step(&s, 0.1, (double[]){6, 0}, (double[]){0, 8});
    assert_close(stepping_get(&s, "optimizer/mean/weight", 0), 0.5 * 1.2, EXACT, 0);
    stepping_clear(&s);
}

static void adamw_shrinks_weights_by_the_rate_and_spares_biases(void **state)
{
    (void)state;
    stepped_vectors s = start("optimizer=adamw, weight_decay=0.5, epsilon=1e-30");
    assert_close(stepping_step(&s, 0.1, (double[]){3, 0}, (double[]){0, 0}), 3, EXACT, 0);
    assert_close(stepping_get(&s, "weight", 0), 0.95 - 0.1, EXACT, 0);
    assert_close(stepping_get(&s, "weight", 1), -1.9, EXACT, 0);
    assert_close(stepping_get(&s, "bias", 1), -2, 0, 0);
    stepping_clear(&s);
}

static void other_optimizers_add_the_decay_to_the_gradient(void **state)
{
    (void)state;
    stepped_vectors s = start("optimizer=adam, weight_decay=0.5, epsilon=1e-30");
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
        assert_close(wf_schedule_rate(&schedule, expected[i][0]), expected[i][1], EXACT,
                     0);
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
