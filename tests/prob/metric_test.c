/* The metric that warm-up learns, on posteriors that a diagonal one fits badly. */
#include <math.h>

#include "tests/prob/fitting.h"

#define TIGHTNESS 0.01

/* Standard normal x, whose sum is known to within TIGHTNESS of an unknown w that is normal too. */
static wf_joint *ridge(int64_t size)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *x = declare(
        joint, "x",
        spread(DIST("normal", wf_scalar(g, 0), wf_scalar(g, 1)), WF_SHAPE({"i", size}), NULL));
    declare(joint, "w", DIST("normal", wf_sum(g, x, NULL), wf_scalar(g, TIGHTNESS)));
    return joint;
}

static double gradients_per_step(const training *t, int64_t from, int64_t to)
{
    double sum = 0;
    for (int64_t step = from + 1; step <= to; step++)
        sum += training_metric(t, "leapfrogs", step);
    return sum / (double)(to - from);
}

static void assert_ridge_is_easy(int64_t size, wf_infer_options options)
{
    const training t = fit(ridge(size), options);
    assert_true(gradients_per_step(&t, 0, t.recipe.steps) < 30);
    assert_true(gradients_per_step(&t, options.warmup, t.recipe.steps) < 16);
    wf_summary summary = summarize(t);
    assert_moments(&summary, "x[2]", 0, 1);
    assert_moments(&summary, "w", 0, (double)size + TIGHTNESS * TIGHTNESS);
    wf_summary_clear(&summary);
}

static void correlations_are_learnt_unasked_and_early(void **state)
{
    (void)state;
    assert_ridge_is_easy(6, brief(2, 400, 400));
    wf_infer_options diagonal = brief(1, 100, 20);
    diagonal.metric = WF_METRIC_DIAGONAL;
    training t = fit(ridge(6), diagonal);
    assert_true(gradients_per_step(&t, 100, 120) > 50);
    training_clear(&t);
}

static void a_few_directions_are_found_among_more_elements_than_draws(void **state)
{
    (void)state;
    assert_ridge_is_easy(300, brief(1, 500, 800));
}

static void every_correlated_metric_gives_the_same_posterior(void **state)
{
    (void)state;
    wf_infer_options options = brief(2, 400, 400);
    for (options.metric = WF_METRIC_LOW_RANK; options.metric <= WF_METRIC_DENSE; options.metric++)
        assert_ridge_is_easy(10, options);
}

static void it_is_learnt_with_latents_split_and_chains_dealt_out(void **state)
{
    (void)state;
    assert_ridge_is_easy(13, on_mesh(brief(2, 250, 500), "chains:2;data:2", "i:data"));
}

/* A normal x whose log deviation is normal too: no one step size suits both mouth and neck. */
static wf_joint *funnel(void)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *v = declare(joint, "v", DIST("normal", wf_scalar(g, 0), wf_scalar(g, 3)));
    declare(joint, "x", DIST("normal", wf_scalar(g, 0), wf_exp(g, v)));
    return joint;
}

static double mean_acceptance(wf_joint *joint)
{
    training t = fit(joint, brief(4, 1000, 200));
    double sum = 0;
    for (int64_t step = 1001; step <= 1200; step++)
        sum += training_metric(&t, "accept", step);
    training_clear(&t);
    return sum / 200;
}

static void steps_shorten_only_where_warm_up_diverges(void **state)
{
    (void)state;
    const double easy = mean_acceptance(ridge(6));
    const double hard = mean_acceptance(funnel());
    print_message("acceptance: %.3f on the ridge, %.3f in the funnel\n", easy, hard);
    assert_true(easy < 0.88);
    assert_true(hard > 0.88);
}

/* The replicated w must keep the same bits on each device, or a checkpoint would lose some. */
static void a_run_that_stops_while_learning_resumes_to_the_bit(void **state)
{
    (void)state;
    static const char *const shardings[][2] = {{NULL}, {"data:3", "i:data"}};
    for (int i = 0; i < WF_COUNT(shardings); i++) {
        wf_infer_options options = on_mesh(brief(1, 60, 5), shardings[i][0], shardings[i][1]);
        options.metric = WF_METRIC_LOW_RANK;
        options.max_depth = 4;
        training whole = fit(ridge(20), options);
        training t = {.interrupt_at = 4};
        assert_false(try_fit(&t, ridge(20), options));
        while (t.checkpoint_step < options.warmup) {
            t.interrupt_at = t.checkpoint_step + 4;
            assert_false(training_resume(&t, t.recipe.steps));
        }
        t.interrupt_at = NEVER;
        assert_ok(training_resume(&t, t.recipe.steps), t.error);
        assert_same_run(t, &whole, 0);
        training_clear(&whole);
    }
}

int main(void)
{
    wf_registry_add_all(wf_run_kinds(), &wf_infer_kind, 1, sizeof wf_infer_kind);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(correlations_are_learnt_unasked_and_early),
        cmocka_unit_test(a_few_directions_are_found_among_more_elements_than_draws),
        cmocka_unit_test(every_correlated_metric_gives_the_same_posterior),
        cmocka_unit_test(it_is_learnt_with_latents_split_and_chains_dealt_out),
        cmocka_unit_test(steps_shorten_only_where_warm_up_diverges),
        cmocka_unit_test(a_run_that_stops_while_learning_resumes_to_the_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
