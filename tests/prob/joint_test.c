/* Writing joints, and what can be asked of them directly. */
#include <math.h>

#include "tests/prob/models.h"

#define PARENTS(...)                                            \
    WF_COUNT(((const char *[]){__VA_ARGS__})), (const char *[]) \
    {                                                           \
        __VA_ARGS__                                             \
    }

static const double unit_scales[] = {1, 1, 1};
static const wf_shape seven = {1, {{"i", 7}}};
static const wf_query_options one_device = {0};

static wf_bundle draw(const wf_joint *joint, const wf_bundle *values, wf_sampling sampling,
                      const wf_query_options *options)
{
    wf_bundle drawn = {0};
    wf_error err = {0};
    assert_ok(wf_joint_sample(joint, values, &sampling, options, &drawn, &err), err);
    return drawn;
}

static double log_prob_of(const wf_joint *joint, const wf_bundle *values,
                          const wf_query_options *options)
{
    double log_prob = 0;
    wf_error err = {0};
    assert_ok(wf_joint_log_prob(joint, values, options, &log_prob, &err), err);
    return log_prob;
}

static void assert_no_log_prob(const wf_joint *joint, const wf_bundle *values, const char *cause)
{
    double log_prob = 0;
    wf_error err = {0};
    assert_false(wf_joint_log_prob(joint, values, &one_device, &log_prob, &err));
    assert_contains(err.message, cause);
}

/* Styles */

typedef bool style(wf_joint *joint, const wf_entries *entries, wf_error *err);

typedef struct {
    wf_joint *joint;
    const wf_entry *items;
} listing;

/* A unit normal about its first argument, over `seven`; with no argument, a standard one. */
static bool make_normal(void *context, int index, wf_value *const *args, wf_dist *dist,
                        wf_error *err)
{
    const listing *l = context;
    wf_graph *g = wf_joint_graph(l->joint);
    const bool is_root = l->items[index].arg_count == 0;
    *dist = DIST("normal", is_root ? wf_scalar(g, 0) : args[0], wf_scalar(g, 1));
    return is_root || wf_dist_over(dist, &seven, err);
}

static bool add_entries(wf_joint *joint, style *add, const wf_entry *items, int count,
                        wf_error *err)
{
    return add(joint, &(wf_entries){items, count, make_normal, &(listing){joint, items}}, err);
}

static void assert_same_joint(const wf_joint *got, const wf_joint *want)
{
    wf_bundle draws[] = {draw(got, NULL, (wf_sampling){3}, &one_device),
                         draw(want, NULL, (wf_sampling){3}, &one_device)};
    assert_bundles_close(&draws[0], &draws[1], 0);
    assert_close(log_prob_of(got, &draws[0], &one_device),
                 log_prob_of(want, &draws[0], &one_device), 0, 0);
    wf_bundle_clear(&draws[0]);
    wf_bundle_clear(&draws[1]);
}

static void the_three_styles_give_the_same_numbers(void **state)
{
    (void)state;
    const wf_entry in_order[] = {{NULL}, {NULL, PARENTS("w")}, {"y", PARENTS("x", "_")}};
    const wf_entry by_name[] = {{"y", PARENTS("x")}, {"w"}, {"x", PARENTS("w")}};
    wf_joint *coroutine = wxy_joint(WF_FLOAT64, unit_scales, &seven, NULL);
    wf_joint *sequential = new_joint(WF_FLOAT64);
    wf_joint *named = new_joint(WF_FLOAT64);
    wf_error err = {0};
    assert_ok(add_entries(sequential, wf_joint_add_sequence, in_order, 3, &err) &&
                  add_entries(named, wf_joint_add_named, by_name, 3, &err),
              err);
    assert_same_joint(sequential, coroutine);
    assert_same_joint(named, coroutine);
    wf_joint_free(coroutine);
    wf_joint_free(sequential);
    wf_joint_free(named);
}

static void parents_come_first_and_ties_go_by_name(void **state)
{
    (void)state;
    const wf_entry entries[] = {{"z"}, {"a", PARENTS("m")}, {"m"}, {"b"}};
    static const char *const order[] = {"b", "m", "a", "z"};
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_error err = {0};
    assert_ok(add_entries(joint, wf_joint_add_named, entries, WF_COUNT(entries), &err), err);
    int count;
    const wf_component *components = wf_joint_components(joint, &count);
    require(count == WF_COUNT(order));
    for (int i = 0; i < count; i++)
        assert_string_equal(components[i].name, order[i]);
    wf_joint_free(joint);
}

static void each_structural_error_names_its_culprit_and_changes_nothing(void **state)
{
    (void)state;
    const struct {
        style *add;
        wf_entry entries[3];
        const char *cause;
    } cases[] = {
        {wf_joint_add_named, {{"a"}, {"b"}, {"x"}}, "the name 'x' twice"},
        {wf_joint_add_named,
         {{"alpha"}, {"b"}, {"c", PARENTS("alpah")}},
         "variable 'c': unknown parent 'alpah'; did you mean 'alpha'?"},
        {wf_joint_add_named,
         {{"a", PARENTS("b")}, {"b", PARENTS("c")}, {"c", PARENTS("w", "b")}},
         "cycle: b needs c, which needs b"},
        {wf_joint_add_named, {{"a"}, {"b"}, {"c[1]"}}, "brackets"},
        {wf_joint_add_sequence,
         {{"a"}, {"b", PARENTS("a", "z")}, {"c"}},
         "entry 2 takes 2 arguments, but has 1 before it"},
    };
    wf_joint *joint = wxy_joint(WF_FLOAT64, unit_scales, &seven, NULL);
    wf_joint *untouched = wxy_joint(WF_FLOAT64, unit_scales, &seven, NULL);
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        assert_false(add_entries(joint, cases[i].add, cases[i].entries, 3, &err));
        assert_contains(err.message, cases[i].cause);
        assert_same_joint(joint, untouched);
    }
    wf_joint_free(joint);
    wf_joint_free(untouched);
}

static void clashing_shard_rules_are_refused(void **state)
{
    (void)state;
    wf_joint *joint = wxy_joint(WF_FLOAT64, unit_scales, &seven, "i:data");
    wf_dist dist = spread(DIST("flat", NULL), &seven, "i:model");
    wf_error err = {0};
    assert_null(wf_joint_variable(joint, "z", &dist, &err));
    assert_contains(err.message, "variable 'z': 'i' is sharded over 'model' here but over 'data'");
    assert_false(wf_dist_shard(&dist, "j:model", &err));
    assert_contains(err.message, "'j:model' clashes with 'i:model'");
    wf_joint_free(joint);
}

/* Values */

static void wrong_values_are_named(void **state)
{
    (void)state;
    wf_joint *joint = wxy_joint(WF_FLOAT64, (double[]){1, 1, -1}, &seven, NULL);
    wf_bundle values = {0};
    put_reals(&values, "x", WF_SCALAR, NULL);
    assert_no_log_prob(joint, &values, "there is none for 'w', 'y'");
    put_reals(&values, "w", WF_SCALAR, NULL);
    put_reals(&values, "y", WF_SHAPE({"i", 6}), NULL);
    assert_no_log_prob(joint, &values, "'y' has the shape [i=7], but its value has [i=6]");
    put_reals(&values, "y", &seven, (double[7]){[2] = NAN});
    assert_no_log_prob(joint, &values, "y[3] is NaN");
    put_reals(&values, "y", &seven, NULL);
    assert_no_log_prob(joint, &values, "variable 'y': normal: scale is -1");
    put_reals(&values, "v", WF_SCALAR, NULL);
    assert_no_log_prob(joint, &values, "unknown variable 'v'");
    wf_bundle_clear(&values);
    wf_joint_free(joint);
}

static void a_repeated_value_counts_once_for_each_element(void **state)
{
    (void)state;
    wf_joint *joint = wxy_joint(WF_FLOAT64, unit_scales, WF_SHAPE({"i", 4}), "i:data");
    wf_bundle values = {0};
    put_reals(&values, "w", WF_SCALAR, (double[]){1});
    put_reals(&values, "x", WF_SCALAR, (double[]){2});
    put_reals(&values, "y", WF_SCALAR, (double[]){3});
    assert_close(log_prob_of(joint, &values, &(wf_query_options){"data:4"}),
                 -9 * (1 + log(2 * M_PI)) / 2, 1e-14, 0);
    wf_bundle_clear(&values);
    wf_joint_free(joint);
}

/* Draws */

static void pinning_a_variable_leaves_the_noise_of_the_others(void **state)
{
    (void)state;
    wf_joint *joint = wxy_joint(WF_FLOAT64, unit_scales, &seven, NULL);
    wf_bundle values = {0};
    put_reals(&values, "x", WF_SCALAR, (double[]){100});
    wf_bundle unpinned = draw(joint, NULL, (wf_sampling){5}, &one_device);
    wf_bundle pinned = draw(joint, &values, (wf_sampling){5}, &one_device);
    wf_bundle reseeded = draw(joint, NULL, (wf_sampling){6}, &one_device);
    assert_close(first_of(&pinned, "w"), first_of(&unpinned, "w"), 0, 0);
    assert_close(first_of(&pinned, "y") - 100, first_of(&unpinned, "y") - first_of(&unpinned, "x"),
                 0, 1e-12);
    assert_true(first_of(&reseeded, "w") != first_of(&unpinned, "w"));
    wf_bundle_clear(&reseeded);
    wf_bundle_clear(&pinned);
    wf_bundle_clear(&unpinned);
    wf_bundle_clear(&values);
    wf_joint_free(joint);
}

static void every_variable_is_drawn_afresh_for_each_draw(void **state)
{
    (void)state;
    enum { DRAWS = 4000 };
    wf_joint *joint = wxy_joint(WF_FLOAT64, unit_scales, WF_SCALAR, NULL);
    declare(joint, "late", DIST("half_normal", wf_scalar(wf_joint_graph(joint), 2)));
    wf_bundle drawn = draw(joint, NULL, (wf_sampling){1, DRAWS}, &one_device);
    require(drawn.count == 4);
    for (int i = 0; i < 4; i++) {
        double squares = 0;
        for (int t = 0; t < DRAWS; t++)
            squares += pow(wf_tensor_get(drawn.items[i].tensor, t), 2);
        assert_close(squares / DRAWS, i + 1, 4.5 * sqrt(2.0 / DRAWS), 0);
    }
    wf_bundle_clear(&drawn);
    wf_joint_free(joint);
}

/* It has two dimensions, a reduction, restricted supports, a count, a derived value and a factor.
 */
static wf_joint *varied_joint(void)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *scale = declare(joint, "scale", DIST("gamma", wf_scalar(g, 3), wf_scalar(g, 2)));
    wf_dist rising = spread(DIST("normal", wf_scalar(g, 0), scale), WF_SHAPE({"j", 3}), NULL);
    rising.ordered = "j";
    wf_value *cuts = declare(joint, "cuts", rising);
    wf_dist above = spread(DIST("student_t", wf_scalar(g, 5), cuts, scale), &seven, NULL);
    above.low = cuts;
    wf_value *rate = wf_softplus(g, wf_mean(g, declare(joint, "x", above), WF_NAMES("j")));
    declare(joint, "count", DIST("poisson", rate));
    wf_error err = {0};
    assert_ok(wf_joint_derived(joint, "rate", rate, &err) &&
                  wf_joint_factor(joint, "pull", wf_neg(g, wf_square(g, rate)), &err),
              err);
    return joint;
}

static void no_answer_depends_on_the_layout(void **state)
{
    (void)state;
    static const wf_query_options options[] = {
        {0},
        {"data:2", "i:data"},
        {"data:3", "i:data"},
        {"data:4", "j:data"},
        {"a:2;b:2", "i:a;j:b"},
    };
    enum { DRAWN, PARTS, GRADIENTS, ARGUMENTS, ANSWERS };
    wf_joint *joint = varied_joint();
    wf_bundle values = draw(joint, NULL, (wf_sampling){9}, &one_device);
    const double total = log_prob_of(joint, &values, &one_device);
    require(isfinite(total));
    wf_bundle answers[WF_COUNT(options)][ANSWERS] = {0};
    for (int i = 0; i < WF_COUNT(options); i++) {
        wf_bundle *got = answers[i];
        wf_error err = {0};
        got[DRAWN] = draw(joint, NULL, (wf_sampling){9, 2, true}, &options[i]);
        assert_ok(wf_joint_log_prob_parts(joint, &values, &options[i], &got[PARTS], &err) &&
                      wf_joint_grad(joint, &values, &options[i], &got[GRADIENTS], &err) &&
                      wf_joint_arguments(joint, &values, &options[i], &got[ARGUMENTS], &err),
                  err);
        assert_close(log_prob_of(joint, &values, &options[i]), total, 1e-13, 0);
        for (int j = 0; j < ANSWERS; j++)
            assert_bundles_close(&got[j], &answers[0][j], 1e-13);
    }
    for (int i = 0; i < WF_COUNT(options); i++)
        for (int j = 0; j < ANSWERS; j++)
            wf_bundle_clear(&answers[i][j]);
    wf_bundle_clear(&values);
    wf_joint_free(joint);
}

static void a_ratio_needs_one_structure(void **state)
{
    (void)state;
    wf_joint *p = wxy_joint(WF_FLOAT64, unit_scales, &seven, NULL);
    wf_joint *others[] = {wxy_joint(WF_FLOAT64, unit_scales, WF_SHAPE({"i", 3}), NULL),
                          wxy_joint(WF_FLOAT64, unit_scales, &seven, "i:data"), varied_joint()};
    static const char *const causes[] = {"'x' is normal over [i=3]", "shard 'x' differently",
                                         "the second has 5"};
    wf_bundle x = draw(p, NULL, (wf_sampling){1}, &one_device);
    for (int i = 0; i < WF_COUNT(others); i++) {
        wf_bundle y = draw(others[i], NULL, (wf_sampling){1}, &one_device);
        double ratio = 0;
        wf_error err = {0};
        assert_false(wf_joint_log_prob_ratio(
            &(wf_joint_point){p, &x}, &(wf_joint_point){others[i], &y}, &one_device, &ratio, &err));
        assert_contains(err.message, causes[i]);
        wf_bundle_clear(&y);
        wf_joint_free(others[i]);
    }
    wf_bundle_clear(&x);
    wf_joint_free(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_three_styles_give_the_same_numbers),
        cmocka_unit_test(parents_come_first_and_ties_go_by_name),
        cmocka_unit_test(each_structural_error_names_its_culprit_and_changes_nothing),
        cmocka_unit_test(clashing_shard_rules_are_refused),
        cmocka_unit_test(wrong_values_are_named),
        cmocka_unit_test(a_repeated_value_counts_once_for_each_element),
        cmocka_unit_test(pinning_a_variable_leaves_the_noise_of_the_others),
        cmocka_unit_test(every_variable_is_drawn_afresh_for_each_draw),
        cmocka_unit_test(no_answer_depends_on_the_layout),
        cmocka_unit_test(a_ratio_needs_one_structure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
