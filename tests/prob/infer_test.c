/* NUTS, as a run that is kept in memory. */
#include <math.h>

#include "tests/prob/fitting.h"

static const double observed[] = {1.2, -0.4, 2.5, 0.3, 1.9};
static const wf_shape five = {1, {{"i", 5}}};

static wf_joint *hierarchy(void)
{
    wf_bundle data = {0};
    put_reals(&data, "y", &five, observed);
    return observe(wxy_joint(WF_FLOAT64, (double[]){1, 1, 1}, &five, NULL), &data);
}

/* Only its data can be split. */
static wf_joint *pooled(void)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_value *one = wf_scalar(wf_joint_graph(joint), 1);
    wf_value *w = declare(joint, "w", DIST("normal", one, one));
    wf_value *scale = declare(joint, "scale", DIST("half_normal", one));
    declare(joint, "y", spread(DIST("normal", w, scale), &five, NULL));
    wf_bundle data = {0};
    put_reals(&data, "y", &five, observed);
    return observe(joint, &data);
}

/* Known targets */

/* The y are normal about w with variance 2, and each x lies halfway between w and its y. */
static void a_normal_hierarchy_has_its_exact_posterior_on_any_layout(void **state)
{
    (void)state;
    static const char *const shardings[][2] = {{NULL}, {"data:2", "i:data"}};
    const double variance = 1 / (1 + 5 / 2.0);
    const double mean = variance * 5.5 / 2;
    for (int i = 0; i < WF_COUNT(shardings); i++) {
        wf_summary summary = summarize(
            fit(hierarchy(), on_mesh(brief(2, 200, 600), shardings[i][0], shardings[i][1])));
        assert_moments(&summary, "w", mean, variance);
        assert_moments(&summary, "x[3]", (mean + observed[2]) / 2, 0.5 + variance / 4);
        assert_int_equal(summary.divergences, 0);
        wf_summary_clear(&summary);
    }
}

/* A dropped Jacobian would move each of these. */
static void constrained_variables_have_their_exact_moments(void **state)
{
    (void)state;
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *zero = wf_scalar(g, 0);
    wf_value *one = wf_scalar(g, 1);
    const wf_shape *pair = WF_SHAPE({"k", 2});
    declare(joint, "gamma", DIST("gamma", wf_scalar(g, 3), wf_scalar(g, 2)));
    declare(joint, "beta", DIST("beta", wf_scalar(g, 2), wf_scalar(g, 3)));
    declare(joint, "half", DIST("truncated_normal", zero, one, wf_scalar(g, -INFINITY), zero));
    wf_dist ordered = spread(DIST("normal", zero, one), pair, NULL);
    ordered.ordered = "k";
    declare(joint, "ordered", ordered);
    wf_dist waits = spread(DIST("exponential", one), pair, NULL);
    waits.ordered = "k";
    declare(joint, "waits", waits);
    wf_dist triangle = DIST("half_flat", NULL);
    triangle.high = declare(joint, "outer", DIST("uniform", zero, one));
    declare(joint, "inner", triangle);

    wf_summary summary = summarize(fit(joint, brief(4, 400, 1000)));
    assert_moments(&summary, "gamma", 1.5, 0.75);
    assert_moments(&summary, "beta", 0.4, 0.04);
    assert_moments(&summary, "half", -sqrt(M_2_PI), 1 - M_2_PI);
    assert_moments(&summary, "ordered[2]", sqrt(M_1_PI), 1 - M_1_PI);
    assert_moments(&summary, "waits[1]", 0.5, 0.25);
    assert_moments(&summary, "waits[2]", 1.5, 1.25);
    assert_moments(&summary, "outer", 2.0 / 3, 1.0 / 18);
    assert_moments(&summary, "inner", 1.0 / 3, 1.0 / 18);
    wf_summary_clear(&summary);
}

static void warm_up_finds_scales_that_are_far_apart(void **state)
{
    (void)state;
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    declare(joint, "tiny", DIST("normal", wf_scalar(g, 3), wf_scalar(g, 1e-5)));
    declare(joint, "huge", DIST("normal", wf_scalar(g, -1e5), wf_scalar(g, 1e4)));
    const training t = fit(joint, brief(2, 300, 500));
    assert_true(training_metric(&t, "leapfrogs", 800) <= 15);
    wf_summary summary = summarize(t);
    assert_moments(&summary, "tiny", 3, 1e-10);
    assert_moments(&summary, "huge", -1e5, 1e8);
    wf_summary_clear(&summary);
}

static void a_very_short_warm_up_leaves_a_usable_step_size(void **state)
{
    (void)state;
    for (int warmup = 0; warmup <= 12; warmup++) {
        const training t = fit(hierarchy(), brief(4, warmup, 100));
        double accepted = 0;
        for (int step = 1; step <= 100; step++)
            accepted += training_metric(&t, "accept", warmup + step);
        wf_summary summary = summarize(t);
        if (accepted < 50)
            test_fail("%g%% of steps are accepted after %d of warm-up", accepted, warmup);
        wf_summary_clear(&summary);
    }
}

static void a_funnel_diverges_and_the_run_says_so(void **state)
{
    (void)state;
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *v = declare(joint, "v", DIST("normal", wf_scalar(g, 0), wf_scalar(g, 3)));
    declare(joint, "x", DIST("normal", wf_scalar(g, 0), wf_exp(g, v)));
    training t = fit(joint, brief(4, 200, 400));
    assert_true(training_metric(&t, "divergences", 600) > 0);
    assert_contains(wf_text_string(&t.notes), "transitions diverged, mostly where v is low");
    training_clear(&t);
}

/* Repeating */

static void chains_depend_on_the_seed_and_not_on_the_mesh(void **state)
{
    (void)state;
    static const char *const meshes[] = {"data:1", "data:2", "data:3", "a:2;b:4"};
    wf_infer_options options = brief(3, 60, 40);
    training first = fit(hierarchy(), on_mesh(options, meshes[0], NULL));
    for (int i = 0; i < WF_COUNT(meshes); i++)
        assert_same_run(fit(hierarchy(), on_mesh(options, meshes[i], NULL)), &first, 0);
    const wf_tensor *w = wf_bundle_get(&first.checkpoint, "value/w");
    assert_true(wf_tensor_get(w, 0) != wf_tensor_get(w, 40));
    options.seed++;
    training reseeded = fit(hierarchy(), options);
    assert_true(first_of(&reseeded.checkpoint, "value/w") != wf_tensor_get(w, 0));
    training_clear(&reseeded);
    training_clear(&first);
}

/* The runs are short, as a chain amplifies rounding. */
static void sharding_within_a_chain_changes_only_rounding(void **state)
{
    (void)state;
    static const char *const meshes[] = {"data:2", "data:3", "data:6", "chains:2;data:2"};
    wf_joint *(*const models[])(void) = {pooled, hierarchy};
    const wf_infer_options options = brief(2, 12, 6);
    for (int m = 0; m < WF_COUNT(models); m++) {
        training whole = fit(models[m](), options);
        for (int i = 0; i < WF_COUNT(meshes); i++) {
            training split = fit(models[m](), on_mesh(options, meshes[i], "i:data"));
            assert_same_run(fit(models[m](), on_mesh(options, meshes[i], "i:data")), &split, 0);
            assert_same_run(split, &whole, 1e-8);
        }
        training_clear(&whole);
    }
}

static void a_resumed_run_equals_an_unbroken_one(void **state)
{
    (void)state;
    training whole = fit(hierarchy(), brief(3, 50, 30));
    training longer = fit(hierarchy(), brief(3, 50, 10));
    assert_ok(wf_infer_arrange(&longer.recipe, &(wf_arrangement){"data:3"}, NULL, &longer.error) &&
                  training_resume(&longer, 80),
              longer.error);
    assert_same_run(longer, &whole, 0);

    training stopped = {.interrupt_at = 4};
    assert_false(try_fit(&stopped, hierarchy(), brief(3, 50, 30)));
    assert_int_equal(stopped.error.status, WF_INTERRUPTED);
    wf_draws draws = {0};
    assert_false(wf_infer_draws(&stopped.recipe, &stopped.checkpoint, &draws, &stopped.error));
    assert_contains(stopped.error.message, "not got past its warm-up");
    stopped.interrupt_at = NEVER;
    assert_ok(training_resume(&stopped, 80), stopped.error);
    assert_close(training_metric(&stopped, "log_prob", 80), training_metric(&whole, "log_prob", 80),
                 0, 0);
    assert_same_run(stopped, &whole, 0);
    training_clear(&whole);
}

/* Refusals */

/* rate ~ normal(0, 1), and counts that are Poisson with the rate `rate + offset`. */
static wf_joint *counts(double offset, const double *data)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *rate = declare(joint, "rate", DIST("normal", wf_scalar(g, 0), wf_scalar(g, 1)));
    declare(joint, "k", spread(DIST("poisson", wf_offset(g, rate, offset)), &five, NULL));
    wf_bundle values = {0};
    if (data)
        put_reals(&values, "k", &five, data);
    return observe(joint, &values);
}

static void a_model_that_cannot_be_sampled_is_refused_with_the_cause(void **state)
{
    (void)state;
    const wf_infer_options options = brief(2, 20, 20);
    assert_not_fitted(counts(0, NULL), options, "variable 'k': it is discrete");
    assert_not_fitted(counts(0, (double[]){1, 2, 2.5, 0, 0}), options, "value[3] is 2.5");
    assert_not_fitted(counts(-10, (double[]){1, 2, 3, 0, 0}), options,
                      "variable 'k': poisson: rate is -");
    assert_not_fitted(new_joint(WF_FLOAT64), options, "nothing to infer");
    wf_joint *improper = new_joint(WF_FLOAT64);
    declare(improper, "x", DIST("flat", NULL));
    assert_not_fitted(improper, options, "improper");
    assert_not_fitted(hierarchy(), on_mesh(options, "data:2", "chain:data;i:data"),
                      "both the chains and 'i'");
    assert_not_fitted(hierarchy(), brief(0, 20, 20), "chains is 0");
}

static void init_sets_the_start_and_must_be_inside_the_support(void **state)
{
    (void)state;
    wf_bundle init = {0};
    wf_infer_options options = brief(2, 20, 20);
    options.init = &init;
    put_reals(&init, "rate", WF_SCALAR, (double[]){12});
    training t = fit(counts(-10, (double[]){1, 2, 3, 0, 0}), options);
    assert_true(first_of(&t.checkpoint, "value/rate") > 10);
    training_clear(&t);
    assert_not_fitted(pooled(), options, "init: ");
    wf_bundle_clear(&init);

    static const double scales[] = {1e-6, 0.7, 1e6};
    for (int i = 0; i < WF_COUNT(scales); i++) {
        put_reals(&init, "scale", WF_SCALAR, &scales[i]);
        wf_joint *joint = pooled();
        assert_ok(wf_infer_recipe(joint, &options, NULL, &t.recipe, &t.error), t.error);
        const wf_tensor *start = wf_bundle_get(&t.recipe.tensors, "init");
        assert_true(isnan(wf_tensor_get(start, 0)));
        assert_close(wf_tensor_get(start, 1), log(scales[i]), 0, 1e-8);
        wf_joint_free(joint);
        training_clear(&t);
    }
    put_reals(&init, "scale", WF_SCALAR, (double[]){-1});
    assert_not_fitted(pooled(), options, "init: scale cannot be -1");
    wf_bundle_clear(&init);
}

int main(void)
{
    wf_registry_add_all(wf_run_kinds(), &wf_infer_kind, 1, sizeof wf_infer_kind);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_normal_hierarchy_has_its_exact_posterior_on_any_layout),
        cmocka_unit_test(constrained_variables_have_their_exact_moments),
        cmocka_unit_test(warm_up_finds_scales_that_are_far_apart),
        cmocka_unit_test(a_very_short_warm_up_leaves_a_usable_step_size),
        cmocka_unit_test(a_funnel_diverges_and_the_run_says_so),
        cmocka_unit_test(chains_depend_on_the_seed_and_not_on_the_mesh),
        cmocka_unit_test(sharding_within_a_chain_changes_only_rounding),
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one),
        cmocka_unit_test(init_sets_the_start_and_must_be_inside_the_support),
        cmocka_unit_test(a_model_that_cannot_be_sampled_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
