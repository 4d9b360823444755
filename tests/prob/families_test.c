/* These walk the registry, so a new family is covered by being listed. */
#include <math.h>
#include <stdlib.h>

#include "src/prob/checks.h"
#include "tests/prob/models.h"
#include "tests/support/plugins.h"
#include "tests/support/training.h"

enum { DRAWS = 20000, CELLS = 40000 };

/* A family, and its arguments. */
typedef struct {
    const wf_dist_family *family;
    double args[WF_MAX_DIST_ARGS];
} member;

static member example_of(const wf_dist_family *family)
{
    member m = {family};
    for (int i = 0; i < wf_dist_arg_count(family); i++)
        m.args[i] = family->args[i].example;
    return m;
}

static bool is_discrete(member m)
{
    return wf_dist_is_discrete(&(wf_dist){.support = m.family->support});
}

/* Those that have dimensions of their own are in ui/distributions_test.c. */
static void for_each_family(void (*check)(member))
{
    for (int i = 0; i < wf_dist_families()->count; i++)
        if (wf_dist_own_count(wf_dist_families()->rows[i]) == 0)
            check(example_of(wf_dist_families()->rows[i]));
}

static wf_graph *new_graph(void)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT64, &err);
    assert_ok(g, err);
    return g;
}

static wf_dist dist_of(wf_graph *g, member m, const wf_shape *dims)
{
    wf_dist dist = {m.family, .over = *dims};
    for (int i = 0; i < wf_dist_arg_count(m.family); i++)
        dist.args[i] = wf_scalar(g, m.args[i]);
    wf_error err = {0};
    assert_ok(wf_dist_finish(g, &dist, &err), err);
    return dist;
}

static double compute_number(wf_graph *g, wf_value *value)
{
    wf_tensor *t = compute_value(g, value);
    const double number = wf_tensor_get(t, 0);
    wf_tensor_unref(t);
    return number;
}

static double log_prob_at(member m, double x)
{
    wf_graph *g = new_graph();
    const wf_dist dist = dist_of(g, m, WF_SCALAR);
    const double log_prob = compute_number(g, wf_dist_log_prob(g, &dist, wf_scalar(g, x)));
    wf_graph_free(g);
    return log_prob;
}

/* Draws against densities */

/* The mass from `low` to `high`: of each whole number, or by the midpoint rule. */
static double mass_between(wf_graph *g, const wf_dist *dist, double low, double high)
{
    const bool whole = wf_dist_is_discrete(dist);
    const int64_t cells = whole ? (int64_t)(high - low) : CELLS;
    if (cells == 0)
        return 0;
    const double width = (high - low) / (double)cells;
    wf_value *steps = wf_cast(g, wf_range(g, (wf_dim){"cell", cells}), WF_FLOAT64);
    wf_value *x = wf_offset(g, wf_scale(g, steps, width), low + (whole ? 1 : width / 2));
    return width * compute_number(g, wf_sum(g, wf_exp(g, wf_dist_log_prob(g, dist, x)), NULL));
}

static int by_value(const void *a, const void *b)
{
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x > y) - (x < y);
}

static int64_t count_up_to(const double *sorted, double limit)
{
    int64_t count = 0;
    while (count < DRAWS && sorted[count] <= limit)
        count++;
    return count;
}

/* Each stretch between quantiles of the draws holds the mass that the density gives it, to 4.5
 * standard errors. That tests the normalising constant too. */
static void check_draws(member m)
{
    static const double levels[] = {0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98};
    if (!m.family->draw)
        return;
    wf_graph *g = new_graph();
    const wf_dist many = dist_of(g, m, WF_SHAPE({"draw", DRAWS}));
    const wf_dist one = dist_of(g, m, WF_SCALAR);
    wf_value *drawn = wf_dist_draw(g, &many, "x", 1);
    assert_close(compute_number(g, wf_min(g, wf_dist_inside(g, &many, drawn), NULL)), 1, 0, 0);
    wf_tensor *draws = compute_value(g, drawn);
    double *x = wf_tensor_edit(draws);
    qsort(x, DRAWS, sizeof *x, by_value);
    for (int i = 1; i < WF_COUNT(levels); i++) {
        const double low = x[(int)(levels[i - 1] * DRAWS)];
        const double high = x[(int)(levels[i] * DRAWS)];
        const double share = (double)(count_up_to(x, high) - count_up_to(x, low)) / DRAWS;
        const double mass = mass_between(g, &one, low, high);
        if (!(fabs(share - mass) <= 4.5 * sqrt(share * (1 - share) / DRAWS)))
            test_fail("%s(%g, %g...): %g of the draws lie from %g to %g, but %g of the mass",
                      m.family->name, m.args[0], m.args[1], share, low, high, mass);
    }
    wf_tensor_unref(draws);
    wf_graph_free(g);
}

static void draws_follow_the_density(void **state)
{
    (void)state;
    for_each_family(check_draws);
}

static void draws_follow_it_on_each_path_of_the_generators(void **state)
{
    (void)state;
    const member members[] = {
        {family_named("gamma"), {0.7, 2}},
        {family_named("gamma"), {1e4, 2}},
        {family_named("beta"), {0.8, 0.9}},
        {family_named("student_t"), {1.2, 0, 1}},
        {family_named("poisson"), {0.4}},
        {family_named("poisson"), {1e5}},
        {family_named("binomial"), {1e6, 0.01}},
        {family_named("binomial"), {100, 0.97}},
        {family_named("neg_binomial_2"), {50, 0.5}},
        {family_named("truncated_normal"), {0, 1, 8, INFINITY}},
        {family_named("truncated_normal"), {0, 1, -40.01, -40}},
        {family_named("truncated_normal"), {0, 1, -0.2, 0.7}},
        {family_named("truncated_normal"), {0, 1, -INFINITY, 0.5}},
    };
    for (int i = 0; i < WF_COUNT(members); i++)
        check_draws(members[i]);
}

static void draws_have_the_textbook_mean_and_variance(void **state)
{
    (void)state;
    const struct {
        member m;
        double mean;
        double variance;
    } cases[] = {
        {{family_named("normal"), {1, 2}}, 1, 4},
        {{family_named("exponential"), {2}}, 0.5, 0.25},
        {{family_named("gamma"), {3, 2}}, 1.5, 0.75},
        {{family_named("beta"), {2, 3}}, 0.4, 0.04},
        {{family_named("laplace"), {1, 2}}, 1, 8},
        {{family_named("uniform"), {-1, 2}}, 0.5, 0.75},
        {{family_named("bernoulli"), {0.3}}, 0.3, 0.21},
        {{family_named("binomial"), {40, 0.3}}, 12, 8.4},
        {{family_named("poisson"), {30}}, 30, 30},
        {{family_named("neg_binomial_2"), {4, 2}}, 4, 12},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_graph *g = new_graph();
        const wf_dist dist = dist_of(g, cases[i].m, WF_SHAPE({"draw", DRAWS}));
        wf_value *offsets = wf_offset(g, wf_dist_draw(g, &dist, "x", 1), -cases[i].mean);
        const double variance = cases[i].variance;
        assert_close(compute_number(g, wf_mean(g, offsets, NULL)), 0, 0,
                     4.5 * sqrt(variance / DRAWS));
        /* The largest kurtosis here is the exponential's 9. */
        assert_close(compute_number(g, wf_mean(g, wf_square(g, offsets), NULL)), variance,
                     4.5 * sqrt(8.0 / DRAWS), 0);
        wf_graph_free(g);
    }
}

/* Gradients */

static double slope_by(member m, double x, int operand)
{
    const double h = 1e-6;
    double ends[2];
    for (int side = 0; side < 2; side++) {
        member moved = m;
        double at = x;
        *(operand < WF_MAX_DIST_ARGS ? &moved.args[operand] : &at) += side ? h : -h;
        ends[side] = log_prob_at(moved, at);
    }
    return (ends[1] - ends[0]) / (2 * h);
}

static void check_gradients(member m)
{
    const double x = is_discrete(m) ? 1 : 0.6;
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_dist dist = {m.family};
    wf_bundle values = {0};
    for (int i = 0; i < wf_dist_arg_count(m.family); i++) {
        dist.args[i] = declare(joint, m.family->args[i].name, DIST("flat", NULL));
        put_reals(&values, m.family->args[i].name, WF_SCALAR, &m.args[i]);
    }
    declare(joint, "x", dist);
    put_reals(&values, "x", WF_SCALAR, &x);
    wf_bundle gradients = {0};
    wf_error err = {0};
    assert_ok(wf_joint_grad(joint, &values, &(wf_query_options){0}, &gradients, &err), err);
    for (int i = 0; i < wf_dist_arg_count(m.family); i++)
        if (m.family->args[i].domain != WF_DOMAIN_COUNT)
            assert_close(first_of(&gradients, m.family->args[i].name), slope_by(m, x, i), 1e-6,
                         1e-7);
    if (is_discrete(m))
        assert_null(wf_bundle_get(&gradients, "x"));
    else
        assert_close(first_of(&gradients, "x"), slope_by(m, x, WF_MAX_DIST_ARGS), 1e-6, 1e-7);
    wf_bundle_clear(&gradients);
    wf_bundle_clear(&values);
    wf_joint_free(joint);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    for_each_family(check_gradients);
}

/* Supports and arguments */

static void check_support(member m)
{
    assert_close(log_prob_at(m, INFINITY), -INFINITY, 0, 0);
    if (m.family->support != WF_DOMAIN_REAL || m.family->low)
        assert_close(log_prob_at(m, -2), -INFINITY, 0, 0);
    if (m.family->high)
        assert_close(log_prob_at(m, m.args[wf_dist_arg_index(m.family, m.family->high)] + 1),
                     -INFINITY, 0, 0);
    if (is_discrete(m))
        assert_close(log_prob_at(m, 0.5), -INFINITY, 0, 0);
}

static void nothing_outside_the_support_has_mass(void **state)
{
    (void)state;
    for_each_family(check_support);
}

static void check_arguments(member m)
{
    wf_graph *g = new_graph();
    wf_error err = {0};
    wf_dist dist = dist_of(g, m, WF_SCALAR);
    assert_ok(wf_dist_verify(g, &dist, &err), err);
    for (int i = 0; i < wf_dist_arg_count(m.family); i++) {
        member spoiled = m;
        spoiled.args[i] = NAN;
        dist = dist_of(g, spoiled, WF_SCALAR);
        assert_false(wf_dist_verify(g, &dist, &err));
        assert_contains(err.message,
                        wf_format("%s: %s is nan", m.family->name, m.family->args[i].name).text);
    }
    wf_graph_free(g);
}

static void an_invalid_argument_is_named(void **state)
{
    (void)state;
    for_each_family(check_arguments);
}

static void check_layouts(member m)
{
    if (!m.family->draw)
        return;
    wf_graph *g = new_graph();
    const wf_dist dist = dist_of(g, m, WF_SHAPE({"i", 5}, {"j", 7}));
    wf_value *drawn = wf_dist_draw(g, &dist, "x", 1);
    wf_tensor *whole = compute_value(g, drawn);
    wf_tensor *split = NULL;
    compute_on("a:2;b:3", "i:a;j:b", &(wf_request){g, &drawn, 1}, NULL, NULL, &split);
    assert_tensors_close(split, whole, 0, 0);
    wf_tensor_unref(split);
    wf_tensor_unref(whole);
    wf_graph_free(g);
}

static void draws_do_not_depend_on_the_layout(void **state)
{
    (void)state;
    for_each_family(check_layouts);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_the_density),
        cmocka_unit_test(draws_follow_it_on_each_path_of_the_generators),
        cmocka_unit_test(draws_have_the_textbook_mean_and_variance),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(nothing_outside_the_support_has_mass),
        cmocka_unit_test(an_invalid_argument_is_named),
        cmocka_unit_test(draws_do_not_depend_on_the_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
