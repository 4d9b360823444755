/* The mode and ADVI, on posteriors that are known exactly. */
#include <math.h>

#include "tests/prob/fitting.h"

enum { ROWS = 400 };

static const wf_shape rows = {1, {{"row", ROWS}}};

/* w ~ normal(0, 1) and five x ~ normal(w, 1), with nothing observed: w has the precision 6 given
 * the x, and the variance 1. */
static wf_joint *family(double scale)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *w = declare(joint, "w", DIST("normal", wf_scalar(g, 3), wf_scalar(g, 1)));
    declare(joint, "x", spread(DIST("normal", w, wf_scalar(g, scale)), WF_SHAPE({"i", 5}), NULL));
    return joint;
}

/* A prior at 0 that weighs as much as all the data, whose mean is 2 and which rises along its rows.
 * With `lagged`, the mean goes through an op that mixes rows, and comes out the same. */
static wf_joint *tug_of_war(bool lagged)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *w = declare(joint, "w", DIST("normal", wf_scalar(g, 0), wf_scalar(g, 0.05)));
    wf_value *mean = wf_broadcast(g, w, &rows);
    if (lagged)
        mean = wf_div(g, wf_cumsum(g, mean, "row", false),
                      wf_offset(g, wf_cast(g, wf_range(g, rows.dims[0]), WF_FLOAT64), 1));
    declare(joint, "y", DIST("normal", mean, wf_scalar(g, 1)));
    double y[ROWS];
    for (int i = 0; i < ROWS; i++)
        y[i] = 1 + 2.0 * i / (ROWS - 1);
    wf_bundle data = {0};
    put_reals(&data, "y", &rows, y);
    return observe(joint, &data);
}

/* The mode */

static void the_mode_leaves_out_the_jacobian_at_any_scale(void **state)
{
    (void)state;
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    declare(joint, "gamma", DIST("gamma", wf_scalar(g, 3), wf_scalar(g, 2)));
    declare(joint, "beta", DIST("beta", wf_scalar(g, 2), wf_scalar(g, 3)));
    declare(joint, "tiny", DIST("normal", wf_scalar(g, 3), wf_scalar(g, 1e-5)));
    declare(joint, "huge", DIST("normal", wf_scalar(g, -1e5), wf_scalar(g, 1e4)));
    wf_summary summary = summarize(fit(joint, by("map", 500, 400)));
    assert_int_equal(summary.fit.outcome, WF_FIT_CONVERGED);
    assert_close(figures_named(&summary, "gamma")->mean, 1, 1e-5, 0);
    assert_close(figures_named(&summary, "beta")->mean, 1.0 / 3, 1e-5, 0);
    assert_close(figures_named(&summary, "huge")->mean, -1e5, 1e-5, 0);
    assert_close(figures_named(&summary, "tiny")->sd, 1e-5, 0.15, 0);
    wf_summary_clear(&summary);
}

static void laplace_is_exact_for_a_normal_posterior_on_any_layout(void **state)
{
    (void)state;
    const wf_infer_options options = by("map", 100, 1000);
    training whole = fit(family(1), options);
    training split = fit(family(1), on_mesh(options, "data:2", "i:data"));
    assert_tensors_close(wf_bundle_get(&split.checkpoint, "value/x"),
                         wf_bundle_get(&whole.checkpoint, "value/x"), 1e-6, 1e-6);
    training_clear(&whole);
    wf_summary summary = summarize(split);
    assert_close(figures_named(&summary, "x[4]")->mean, 3, 1e-6, 0);
    assert_close(figures_named(&summary, "x[4]")->sd, M_SQRT2, 1e-6, 0);
    assert_true(isnan(figures_named(&summary, "w")->rhat));
    assert_contains(summary.verdict, "all but exact");
    wf_summary_clear(&summary);
}

static void assert_warns(training t, const char *warning)
{
    assert_contains(wf_text_string(&t.notes), warning);
    training_clear(&t);
}

static void a_search_that_finds_no_peak_says_so(void **state)
{
    (void)state;
    assert_warns(fit(family(0.1), by("map", 1, 5)), "had not converged after 1 steps");
    wf_joint *level = new_joint(WF_FLOAT64);
    wf_value *centre = declare(level, "centre", DIST("flat", NULL));
    declare(level, "x", DIST("normal", centre, wf_scalar(wf_joint_graph(level), 1)));
    assert_warns(fit(level, by("map", 50, 5)), "no standard errors");
}

/* ADVI */

static void advi_has_the_means_and_the_conditional_variances(void **state)
{
    (void)state;
    training t = fit(family(0.2), on_mesh(by("advi", 2000, 1000), "data:2", "i:data"));
    assert_contains(wf_text_string(&t.notes), "warning: Pareto k is");
    wf_summary summary = summarize(t);
    assert_int_equal(summary.fit.outcome, WF_FIT_CONVERGED);
    assert_close(figures_named(&summary, "w")->mean, 3, 0, 0.02);
    assert_close(figures_named(&summary, "w")->sd, 1 / sqrt(126), 0.15, 0);
    assert_close(figures_named(&summary, "x[5]")->sd, 0.2, 0.15, 0);
    wf_summary_clear(&summary);
    assert_warns(fit(tug_of_war(false), by("advi", 8, 5)), "had not settled");
}

/* Scaling the prior too, or neither, would put the mean near 0.1. */
static void minibatches_scale_the_likelihood_and_not_the_prior(void **state)
{
    (void)state;
    wf_infer_options options = by("advi", 2000, 500);
    options.batch_size = 20;
    for (int lagged = 0; lagged < 2; lagged++) {
        wf_summary summary = summarize(fit(tug_of_war(lagged), options));
        assert_close(figures_named(&summary, "w")->mean, 1, 0, 0.02);
        assert_close(figures_named(&summary, "w")->sd, 1 / sqrt(2 * ROWS), 0.15, 0);
        wf_summary_clear(&summary);
    }
    options.warmup = options.draws = 30;
    training whole = fit(tug_of_war(false), options);
    assert_same_run(fit(tug_of_war(false), on_mesh(options, "data:3", "row:data")), &whole, 1e-9);
    training_clear(&whole);
    options.batch_dim = "rows";
    assert_not_fitted(tug_of_war(false), options, "did you mean 'row'?");
    options.batch_dim = NULL;
    assert_not_fitted(family(1), options, "minibatches need an observed variable");
}

static void both_resume_and_extend_to_the_bit(void **state)
{
    (void)state;
    static const char *const methods[] = {"map", "advi"};
    for (int i = 0; i < WF_COUNT(methods); i++) {
        training whole = fit(family(0.3), by(methods[i], 40, 20));
        training t = {.interrupt_at = 4};
        assert_false(try_fit(&t, family(0.3), by(methods[i], 40, 5)));
        t.interrupt_at = NEVER;
        assert_ok(training_resume(&t, 45) && training_resume(&t, 60), t.error);
        assert_same_run(t, &whole, 0);
        training_clear(&whole);
    }
}

int main(void)
{
    wf_registry_add_all(wf_run_kinds(), &wf_infer_kind, 1, sizeof wf_infer_kind);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mode_leaves_out_the_jacobian_at_any_scale),
        cmocka_unit_test(laplace_is_exact_for_a_normal_posterior_on_any_layout),
        cmocka_unit_test(a_search_that_finds_no_peak_says_so),
        cmocka_unit_test(advi_has_the_means_and_the_conditional_variances),
        cmocka_unit_test(minibatches_scale_the_likelihood_and_not_the_prior),
        cmocka_unit_test(both_resume_and_extend_to_the_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
