/* K-FAC in the trainer, on presets: layouts, accumulation, resuming and its settings. */
#include "tests/support/training.h"

#define SMALL "optimizer=kfac, num_hidden_layers=1, hidden_size=16, d_ff=12, num_experts=4,"
/* Every kind of step comes in the first seven. */
#define VARIED SMALL "burn_in=1, cov_every=2, invert_every=4, adapt_every=3, dropout=0.1,"

static const char *const momenta[] = {"momentum_type=adam", "momentum_type=regular",
                                      "momentum_type=qmodel, damping=1"};

static wf_train_options on(int64_t steps, const char *mesh, const char *layout)
{
    return (wf_train_options){steps, .where.mesh = mesh, .where.layout = layout};
}

static void train(training *t, const char *settings, const char *more, wf_train_options options)
{
    assert_ok(train_small(t, wf_format("%s%s", settings, more).text, options), t->error);
}

static void assert_same_state(const training *got, const training *want, double tolerance)
{
    const int64_t last = want->checkpoint_step;
    assert_close(training_metric(got, "loss", last), training_metric(want, "loss", last), tolerance,
                 0);
    assert_int_equal(got->checkpoint.count, want->checkpoint.count);
    for (int64_t i = 0; i < want->checkpoint.count; i++) {
        const wf_named_tensor *item = &want->checkpoint.items[i];
        assert_tensors_close(wf_bundle_get(&got->checkpoint, item->name), item->tensor, tolerance,
                             tolerance);
    }
}

static void the_layout_does_not_change_the_answer(void **state)
{
    (void)state;
    const wf_train_options others[] = {
        on(7, "data:3", "batch:data"),
        on(7, "data:2;model:2", "batch:data;experts:data;d_ff:model;heads:model;vocab:model"),
        {7, .where.strategy = "parameter_server", .where.cores = 2},
    };
    for (int i = 0; i < WF_COUNT(momenta); i++) {
        training whole = {0};
        training split = {0};
        train(&whole, VARIED "precision=float64,", momenta[i], on(7, "", ""));
        train(&split, VARIED "precision=float64,", momenta[i], others[i]);
        assert_same_state(&split, &whole, 1e-7);
        training_clear(&split);
        training_clear(&whole);
    }
}

static void a_run_resumes_between_two_inversions_to_the_same_bits(void **state)
{
    (void)state;
    training whole = {0};
    training broken = {.interrupt_at = 4};
    train(&whole, VARIED, "", on(7, "data:2", "batch:data"));
    assert_false(train_small(&broken, VARIED, on(7, "data:2", "batch:data")));
    assert_int_equal(broken.checkpoint_step, 4);
    assert_ok(training_resume(&broken, 7), broken.error);
    assert_same_state(&broken, &whole, 0);
    training_clear(&broken);
    training_clear(&whole);
}

static void a_run_resumes_on_another_mesh(void **state)
{
    (void)state;
    training whole = {0};
    training moved = {0};
    train(&whole, VARIED, "precision=float64", on(7, "", ""));
    train(&moved, VARIED, "precision=float64", on(4, "data:2", "batch:data"));
    assert_ok(wf_train_arrange(&moved.recipe, &(wf_arrangement){"model:2", "d_ff:model"}, NULL,
                               &moved.error) &&
                  training_resume(&moved, 7),
              moved.error);
    assert_same_state(&moved, &whole, 1e-7);
    training_clear(&moved);
    training_clear(&whole);
}

/* The other modes draw for each batch, and the experts' balance is that of one batch. */
static void the_batches_of_a_step_are_towers(void **state)
{
    (void)state;
    const char *settings = SMALL "precision=float64, estimation=empirical, moe_loss_coef=0,"
                                 "invert_every=2, adapt_every=2, momentum_type=qmodel, damping=1,";
    training whole = {0};
    training parts = {0};
    train(&whole, settings, "batch_size=8", on(4, "", ""));
    train(&parts, settings, "batch_size=4, accumulate_steps=2", on(4, "data:2", "batch:data"));
    assert_same_state(&parts, &whole, 1e-7);
    training_clear(&parts);
    training_clear(&whole);
}

static void each_metric_is_logged_in_the_steps_that_have_it(void **state)
{
    (void)state;
    training t = {0};
    train(&t, VARIED, "", on(7, "", ""));
    assert_int_equal(training_metric_count(&t, "loss"), 7);
    assert_int_equal(training_metric_count(&t, "kfac/clip"), 6);
    assert_int_equal(training_metric_count(&t, "kfac/damping"), 6);
    assert_int_equal(training_metric_count(&t, "kfac/rho"), 2);
    assert_true(training_metric(&t, "kfac/rho", 4) > 0);
    assert_int_equal(training_metric_count(&t, "kfac/alpha"), 0);
    training_clear(&t);
    train(&t, SMALL, "momentum_type=qmodel_fixed, momentum=0.5, damping=1", on(2, "", ""));
    assert_true(training_metric(&t, "kfac/alpha", 1) < 0);
    assert_close(training_metric(&t, "kfac/beta", 2), 0.5, 0, 0);
    assert_int_equal(training_metric_count(&t, "learning_rate"), 0);
    training_clear(&t);
}

static void a_presets_rate_gives_way_to_kfacs_but_the_users_does_not(void **state)
{
    (void)state;
    training t = {0};
    wf_config *config = preset_config("moe_tiny", "optimizer=kfac");
    assert_ok(training_prepare(&t, config, NULL, on(1, "", "")), t.error);
    assert_contains(wf_text_string(&t.notes), "to suit kfac: learning_rate=0.01,");
    assert_null(strstr(wf_text_string(&t.notes), "warning"));
    training_clear(&t);
    assert_ok(wf_config_set(config, "learning_rate=0.004", &t.error) &&
                  training_prepare(&t, config, NULL, on(1, "", "")),
              t.error);
    assert_close(json_real_value(json_object_get(t.recipe.config, "learning_rate")), 0.004, 0, 0);
    training_clear(&t);
    wf_config_free(config);
}

static void settings_that_do_not_go_together_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"momentum_type=qmodel, learning_rate=0.1", "qmodel takes no learning_rate"},
        {"momentum_type=qmodel, momentum=0.9", "qmodel takes no momentum"},
        {"momentum_type=qmodel_fixed, norm_constraint=1", "takes no kfac_norm_constraint"},
        {"learning_rate=0", "adam needs a learning_rate above 0"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        assert_false(train_small(&t, wf_format(SMALL "%s", cases[i][0]).text, on(1, "", "")));
        assert_contains(t.error.message, cases[i][1]);
        training_clear(&t);
    }
    wf_config *config = small_config(SMALL);
    for (const char *const *bad = WF_WORDS("damping=0", "momentum_type=heavy", "estimation=guess");
         *bad; bad++)
        assert_false(wf_config_set(config, *bad, &(wf_error){0}));
    wf_config_free(config);
}

static void settings_without_effect_are_warned_of(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"damping=1", "warning: kfac_damping=1 has no effect unless optimizer is kfac"},
        {SMALL "adapt_decay=0.5", "warning: kfac_adapt_decay=0.5 has no effect"},
        {SMALL "beta1=0.5", "warning: beta1=0.5 has no effect"},
        {SMALL "momentum_type=qmodel, weight_decay=1", "warning: weight_decay=1 has no effect"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        training t = {0};
        wf_config *config = small_config(cases[i][0]);
        assert_ok(training_prepare(&t, config, NULL, on(1, "", "")), t.error);
        assert_contains(wf_text_string(&t.notes), cases[i][1]);
        wf_config_free(config);
        training_clear(&t);
    }
}

static void a_burn_in_that_outlasts_the_run_is_warned_of(void **state)
{
    (void)state;
    training t = {0};
    train(&t, SMALL, "burn_in=2", on(2, "", ""));
    assert_contains(wf_text_string(&t.notes), "warning: the optimizer's burn-in of 2 steps");
    training_clear(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_does_not_change_the_answer),
        cmocka_unit_test(a_run_resumes_between_two_inversions_to_the_same_bits),
        cmocka_unit_test(a_run_resumes_on_another_mesh),
        cmocka_unit_test(the_batches_of_a_step_are_towers),
        cmocka_unit_test(each_metric_is_logged_in_the_steps_that_have_it),
        cmocka_unit_test(a_presets_rate_gives_way_to_kfacs_but_the_users_does_not),
        cmocka_unit_test(settings_that_do_not_go_together_are_refused),
        cmocka_unit_test(settings_without_effect_are_warned_of),
        cmocka_unit_test(a_burn_in_that_outlasts_the_run_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
