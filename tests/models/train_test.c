#include "tests/support/training.h"

#include <math.h>

#include "src/base/system.h"
#include "tests/support/program.h"

/* An epoch of the sample text is about 9 of these steps. */
#define NOISY "dropout=0.1, batch_size=64"

static wf_train_options on_two(int64_t steps)
{
    return (wf_train_options){steps, .where.mesh = "data:2",
                              .where.layout = "batch:data;experts:data"};
}

static void assert_same_run(const training *got, const training *want, double tolerance)
{
    assert_int_equal(got->checkpoint_step, want->checkpoint_step);
    for (int64_t step = 1; step <= want->checkpoint_step; step++)
        assert_close(training_metric(got, "loss", step), training_metric(want, "loss", step),
                     tolerance, 0);
    assert_int_equal(got->checkpoint.count, want->checkpoint.count);
    for (int64_t i = 0; i < want->checkpoint.count; i++) {
        const wf_named_tensor *item = &want->checkpoint.items[i];
        assert_tensors_close(wf_bundle_get(&got->checkpoint, item->name), item->tensor, tolerance,
                             tolerance);
    }
}

static void same_recipe_gives_the_same_bits_and_another_seed_does_not(void **state)
{
    (void)state;
    training runs[3] = {0};
    for (int i = 0; i < WF_COUNT(runs); i++) {
        wf_train_options options = on_two(6);
        options.seed = i == 2;
        assert_ok(train_small(&runs[i], NOISY, options), runs[i].error);
    }
    assert_same_run(&runs[1], &runs[0], 0);
    assert_true(training_metric(&runs[2], "loss", 1) != training_metric(&runs[0], "loss", 1));
    for (int i = 0; i < WF_COUNT(runs); i++)
        training_clear(&runs[i]);
}

static void interrupted_and_extended_run_has_the_bits_of_an_unbroken_one(void **state)
{
    (void)state;
    training whole = {0};
    training broken = {.interrupt_at = 4};
    assert_ok(train_small(&whole, NOISY, on_two(14)), whole.error);
    assert_false(train_small(&broken, NOISY, on_two(7)));
    assert_int_equal(broken.error.status, WF_INTERRUPTED);
    assert_string_equal(broken.error.message, "interrupted; the state after step 4 is kept");
    assert_int_equal(broken.end_step, 4);
    assert_ok(training_resume(&broken, 7), broken.error);
    assert_ok(training_resume(&broken, 14), broken.error);
    assert_same_run(&broken, &whole, 0);
    training_clear(&broken);
    training_clear(&whole);
}

static void interruption_during_the_last_evaluation_loses_nothing(void **state)
{
    (void)state;
    training t = {.interrupt_at = 3};
    assert_false(train_small(&t, "", on_two(3)));
    assert_int_equal(t.error.status, WF_INTERRUPTED);
    assert_int_equal(t.checkpoint_step, 3);
    assert_ok(training_resume(&t, 3), t.error);
    assert_true(training_metric(&t, "eval/loss", 3) > 0);
    training_clear(&t);
}

static void an_evaluation_that_was_cut_short_is_done_on_resuming(void **state)
{
    (void)state;
    training t = {.interrupt_at = 2};
    assert_false(train_small(&t, "eval_every=2", on_two(5)));
    assert_int_equal(training_metric_count(&t, "eval/loss"), 0);
    assert_ok(training_resume(&t, 5), t.error);
    assert_true(training_metric(&t, "eval/loss", 2) > 0);
    assert_int_equal(training_metric_count(&t, "eval/loss"), 3);
    training_clear(&t);
}

static void checkpoint_resumes_on_any_mesh(void **state)
{
    (void)state;
    training whole = {0};
    training moved = {0};
    assert_ok(train_small(&whole, "precision=float64, dropout=0.1", on_two(9)), whole.error);
    assert_ok(train_small(&moved, "precision=float64, dropout=0.1", on_two(3)), moved.error);
    assert_ok(wf_train_arrange(&moved.recipe,
                               &(wf_arrangement){"model:3", "heads:model;d_ff:model;vocab:model"},
                               NULL, &moved.error) &&
                  training_resume(&moved, 6) &&
                  wf_train_arrange(&moved.recipe, &(wf_arrangement){"", ""}, NULL, &moved.error) &&
                  training_resume(&moved, 9),
              moved.error);
    assert_same_run(&moved, &whole, 1e-9);
    training_clear(&moved);
    training_clear(&whole);
}

static void evaluations_and_checkpoints_come_at_their_intervals_and_the_end(void **state)
{
    (void)state;
    training t = {0};
    wf_train_options options = on_two(10);
    options.checkpoint_every = 3;
    assert_ok(train_small(&t, "eval_every=4", options), t.error);
    assert_int_equal(t.checkpoint_count, 4);
    assert_int_equal(training_metric_count(&t, "eval/loss"), 3);
    assert_true(training_metric(&t, "eval/loss", 10) < training_metric(&t, "eval/loss", 4));
    assert_int_equal(training_metric_count(&t, "grad_norm"), 10);
    assert_close(training_metric(&t, "loss", 5),
                 training_metric(&t, "cross_entropy", 5) +
                     0.01 * training_metric(&t, "balance_loss", 5),
                 1e-6, 0);
    training_clear(&t);
}

static void held_out_loss_ignores_batching_dropout_and_balance(void **state)
{
    (void)state;
    training plain = {0};
    training other = {0};
    const char *still = "precision=float64, learning_rate=0, eval_examples=1000";
    assert_ok(train_small(&plain, still, on_two(1)), plain.error);
    assert_ok(train_small(&other,
                          wf_format("%s, batch_size=7, dropout=0.5, moe_loss_coef=9", still).text,
                          on_two(1)),
              other.error);
    assert_close(training_metric(&other, "eval/loss", 1), training_metric(&plain, "eval/loss", 1),
                 1e-12, 0);
    assert_close(training_metric(&plain, "eval/loss", 1), log(256), 0, 0.2);
    training_clear(&other);
    training_clear(&plain);
}

static void divergence_stops_the_run_and_keeps_the_state_before_it(void **state)
{
    (void)state;
    const char *reckless = "optimizer=sgd, clip_grad_norm=0, learning_rate=1e6";
    training t = {0};
    assert_false(train_small(&t, reckless, on_two(50)));
    const int last = (int)t.end_step;
    assert_int_equal(t.error.status, WF_FAILED);
    assert_contains(t.error.message, wf_format("at step %d, so training has", last + 1).text);
    assert_contains(t.error.message, "learning_rate below 1e+06, or with clip_grad_norm=1");
    assert_contains(t.error.message, wf_format("the state after step %d is kept", last).text);
    require(!isfinite(training_metric(&t, "grad_norm", last + 1)));

    training before = {.interrupt_at = last};
    assert_false(train_small(&before, reckless, on_two(50)));
    assert_int_equal(before.error.status, WF_INTERRUPTED);
    assert_same_run(&t, &before, 0);
    training_clear(&before);
    training_clear(&t);
}

static void weights_that_overflowed_do_not_replace_a_good_checkpoint(void **state)
{
    (void)state;
    training t = {0};
    wf_train_options options = on_two(9);
    options.checkpoint_every = 1;
    assert_false(train_small(&t, "learning_rate=1e38, weight_decay=1000", options));
    assert_contains(t.error.message, "is no longer finite");
    assert_contains(t.error.message, "the state after step 1 is kept");
    assert_int_equal(t.checkpoint_step, 1);
    training_clear(&t);
}

static void refused_run_leaves_no_record(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"", "batch:data;heads:data", "heads"},
        {"num_heads=5", "", "hidden_size is 32, but must be a multiple of num_heads, 5"},
        {"num_heads=32", "", "or set positions=learned"},
        {"num_experts=1", "", "moe_k is 2, but can be at most num_experts, 1"},
        {"length=5000", "", "lower the setting length"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        assert_false(train_small(
            &t, cases[i][0],
            (wf_train_options){1, .where.mesh = "data:2", .where.layout = cases[i][1]}));
        assert_contains(t.error.message, cases[i][2]);
        assert_false(t.begun);
        training_clear(&t);
    }
}

static void resuming_refuses_changed_data_and_a_partial_checkpoint(void **state)
{
    (void)state;
    training t = {0};
    wf_config *config = small_config("");
    scratch_write("play.txt", sample_text());
    assert_ok(training_start(&t, config, scratch_path("play.txt").text, on_two(2)), t.error);
    scratch_write("play.txt", sample_text() + 1);
    assert_false(training_resume(&t, 4));
    assert_contains(t.error.message, "play.txt' has changed since the run began");

    scratch_write("play.txt", sample_text());
    wf_bundle weights = {0};
    assert_ok(wf_train_weights(&t.recipe, &t.checkpoint, &weights, &t.error), t.error);
    assert_int_equal(3 * weights.count, t.checkpoint.count);
    wf_bundle_clear(&t.checkpoint);
    t.checkpoint = weights;
    assert_false(training_resume(&t, 4));
    assert_contains(t.error.message, "the checkpoint lacks 'optimizer/");
    wf_config_free(config);
    training_clear(&t);
}

static void open_choices_are_made_and_told(void **state)
{
    (void)state;
    const wf_phrase batch_wide = wf_format("data:%d", (int)wf_min_i64(wf_core_count(), 8));
    const wf_phrase cores_wide = wf_format("model:%d", wf_core_count());
    const char *const cases[][5] = {
        {NULL, NULL, batch_wide.text, "batch:data", batch_wide.text},
        {"x:1;data:2", NULL, "x:1;data:2", "batch:data", "using layout batch:data"},
        {NULL, "d_ff:model", cores_wide.text, "d_ff:model", cores_wide.text},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        const wf_train_options options = {1, .where.mesh = cases[i][0],
                                          .where.layout = cases[i][1]};
        assert_ok(train_small(&t, "", options), t.error);
        assert_string_equal(t.recipe.mesh, cases[i][2]);
        assert_string_equal(t.recipe.layout, cases[i][3]);
        assert_contains(wf_text_string(&t.notes), cases[i][4]);
        training_clear(&t);
    }
}

static void idle_setting_and_spent_schedule_are_warned_of(void **state)
{
    (void)state;
    training t = {0};
    assert_ok(train_small(&t, "momentum=0.5, train_steps=4, decay_steps=1", on_two(6)), t.error);
    assert_contains(wf_text_string(&t.notes),
                    "warning: momentum=0.5 has no effect unless optimizer is sgd");
    assert_contains(wf_text_string(&t.notes), "warning: the schedule ends at step 4");
    training_clear(&t);
}

static void numbers_that_suited_only_the_presets_optimizer_are_told(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"optimizer=adam", "warning: weight_decay=0.1 was chosen for adamw; adam adds it"},
        {"optimizer=adafactor", "learning_rate=0.004 was chosen for Adam"},
        {"optimizer=adafactor, lr=0.03", ""},
        {"optimizer=sgd, lr=0.3, weight_decay=0", ""},
        {"warmup_steps=5000", "warning: warmup_steps=5000 outlasts the schedule"},
        {"batch_tokens=48", "warning: batch_size=8 has no effect unless batch_tokens is 0"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        assert_ok(train_small(&t, cases[i][0], on_two(1)), t.error);
        assert_contains(wf_text_string(&t.notes), cases[i][1]);
        assert_int_equal(t.notes.length == 0, cases[i][1][0] == '\0');
        training_clear(&t);
    }
}

static void benchmark_presets_have_the_sizes_of_their_peers(void **state)
{
    (void)state;
    const int64_t d = 256;
    const int64_t outside = 256 * d + 128 * d + 2 * d + d * 256;
    const int64_t layer = 4 * (d * d + d) + 4 * d;
    wf_error err = {0};
    wf_config *dense = preset_config("bench_dense", "");
    wf_config *moe = preset_config("bench_moe", "");
    assert_int_equal(wf_train_parameter_count(dense, &err),
                     outside + 4 * (layer + 2 * d * 1024 + 1024 + d));
    assert_int_equal(wf_train_parameter_count(moe, &err),
                     outside + 4 * (layer + 16 * (d + 2 * d * 256 + 256 + d)));
    wf_config_free(moe);
    wf_config_free(dense);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(same_recipe_gives_the_same_bits_and_another_seed_does_not),
        cmocka_unit_test(interrupted_and_extended_run_has_the_bits_of_an_unbroken_one),
        cmocka_unit_test(interruption_during_the_last_evaluation_loses_nothing),
        cmocka_unit_test(an_evaluation_that_was_cut_short_is_done_on_resuming),
        cmocka_unit_test(checkpoint_resumes_on_any_mesh),
        cmocka_unit_test(evaluations_and_checkpoints_come_at_their_intervals_and_the_end),
        cmocka_unit_test(held_out_loss_ignores_batching_dropout_and_balance),
        cmocka_unit_test(divergence_stops_the_run_and_keeps_the_state_before_it),
        cmocka_unit_test(weights_that_overflowed_do_not_replace_a_good_checkpoint),
        cmocka_unit_test(refused_run_leaves_no_record),
        cmocka_unit_test(resuming_refuses_changed_data_and_a_partial_checkpoint),
        cmocka_unit_test(open_choices_are_made_and_told),
        cmocka_unit_test(idle_setting_and_spent_schedule_are_warned_of),
        cmocka_unit_test(numbers_that_suited_only_the_presets_optimizer_are_told),
        cmocka_unit_test(benchmark_presets_have_the_sizes_of_their_peers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
