/* Sharded joints, the families' densities and the diagnostics, against TensorFlow Probability,
 * mpmath, SciPy and ArviZ. */
#include <math.h>

#include "src/prob/diagnostics.h"
#include "tests/prob/models.h"

enum { MOST_DEVICES = 4 };

typedef struct {
    double rel;
    double abs;
} tolerance;

static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!value)
        test_fail("the reference has no '%s' here", key);
    return value;
}

static double number(const json_t *object, const char *key)
{
    return reference_number(member(object, key));
}

static bool is_kind(const json_t *c, const char *kind)
{
    return wf_same(json_string_value(member(c, "kind")), kind);
}

static tolerance tolerance_of(const json_t *object)
{
    return (tolerance){number(object, "rel"), number(object, "abs")};
}

/* Runs each case of a file, and says how many of them `check` could take. */
static void run_cases(const char *path, bool (*check)(const json_t *c, const json_t *tolerances))
{
    json_t *file = reference_read(path);
    const json_t *cases = member(file, "cases");
    size_t checked = 0;
    for (size_t i = 0; i < json_array_size(cases); i++)
        checked += check(json_array_get(cases, i), member(file, "tolerance"));
    print_message("%s: checked %zu of %zu cases\n", path, checked, json_array_size(cases));
    assert_true(checked > 0);
    json_decref(file);
}

/* Sharded joints */

/* A tensor for each variable of the joint, from the members of those names. */
static wf_bundle read_values(const wf_joint *joint, const json_t *object)
{
    int count;
    const wf_component *variables = wf_joint_components(joint, &count);
    wf_bundle values = {0};
    for (int i = 0; i < count; i++) {
        const wf_names dims = wf_shape_names(&variables[i].dist.shape);
        put_tensor(&values, variables[i].name,
                   reference_tensor(member(object, variables[i].name), WF_FLOAT64, &dims));
    }
    return values;
}

/* Clears `got`. */
static void check_gradients(const wf_joint *joint, wf_bundle *got, const json_t *expected,
                            tolerance within)
{
    wf_bundle want = read_values(joint, expected);
    assert_int_equal(got->count, want.count);
    for (int64_t i = 0; i < want.count; i++)
        assert_tensors_close(wf_bundle_get(got, want.items[i].name), want.items[i].tensor,
                             within.rel, within.abs);
    wf_bundle_clear(&want);
    wf_bundle_clear(got);
}

static void check_density(const wf_joint *joint, const json_t *c, const wf_query_options *options,
                          tolerance within)
{
    const json_t *expect = member(c, "expect");
    wf_bundle values = read_values(joint, c);
    wf_bundle parts = {0};
    wf_bundle gradients = {0};
    double log_prob = 0;
    wf_error err = {0};
    assert_ok(wf_joint_log_prob(joint, &values, options, &log_prob, &err) &&
                  wf_joint_log_prob_parts(joint, &values, options, &parts, &err) &&
                  wf_joint_grad(joint, &values, options, &gradients, &err),
              err);
    assert_close(log_prob, number(expect, "log_prob"), within.rel, within.abs);
    assert_int_equal(parts.count, json_object_size(member(expect, "parts")));
    for (int64_t i = 0; i < parts.count; i++)
        assert_close(wf_tensor_get(parts.items[i].tensor, 0),
                     number(member(expect, "parts"), parts.items[i].name), within.rel, within.abs);
    check_gradients(joint, &gradients, member(expect, "grad"), within);
    wf_bundle_clear(&parts);
    wf_bundle_clear(&values);
}

static void check_ratio(const wf_joint *p, const wf_joint *q, const json_t *c,
                        const wf_query_options *options, tolerance within)
{
    const json_t *expect = member(c, "expect");
    wf_bundle values[] = {read_values(p, c), read_values(q, member(c, "other"))};
    wf_bundle gradients[2] = {0};
    double ratio = 0;
    wf_error err = {0};
    assert_ok(wf_joint_log_prob_ratio(&(wf_joint_point){p, &values[0], &gradients[0]},
                                      &(wf_joint_point){q, &values[1], &gradients[1]}, options,
                                      &ratio, &err),
              err);
    assert_close(ratio, number(expect, "log_prob_ratio"), within.rel, within.abs);
    check_gradients(p, &gradients[0], member(expect, "grad"), within);
    check_gradients(q, &gradients[1], member(expect, "ratio_grad_other"), within);
    wf_bundle_clear(&values[0]);
    wf_bundle_clear(&values[1]);
}

static void check_local_parts(const wf_joint *joint, const json_t *c, tolerance within)
{
    const wf_phrase mesh = wf_format("data:%.0f", number(c, "shards"));
    wf_bundle values = read_values(joint, c);
    wf_bundle parts = {0};
    wf_error err = {0};
    assert_ok(wf_joint_local_parts(joint, &values, &(wf_query_options){mesh.text}, &parts, &err),
              err);
    for (const char *const *name = (const char *[]){"x", "y", NULL}; *name; name++) {
        wf_tensor *want =
            reference_tensor(member(member(member(c, "expect"), "local_parts"), *name), WF_FLOAT64,
                             WF_NAMES("data"));
        assert_tensors_close(wf_bundle_get(&parts, *name), want, within.rel, within.abs);
        wf_tensor_unref(want);
    }
    wf_bundle_clear(&parts);
    wf_bundle_clear(&values);
}

static wf_joint *read_wxy(const json_t *object)
{
    const json_t *x = member(object, "x");
    const wf_shape *dims = WF_SHAPE({"shard", (int64_t)json_array_size(x)},
                                    {"element", (int64_t)json_array_size(json_array_get(x, 0))});
    wf_tensor *scales = reference_tensor(member(object, "scales"), WF_FLOAT64, WF_NAMES("scale"));
    require(wf_tensor_count(scales) == 3);
    wf_joint *joint = wxy_joint(WF_FLOAT64, wf_tensor_data(scales), dims, "shard:data");
    wf_tensor_unref(scales);
    return joint;
}

static void check_wxy(const json_t *c, tolerance within)
{
    static const char *const layouts[] = {NULL, "element:data"};
    wf_joint *p = read_wxy(c);
    wf_joint *q = read_wxy(member(c, "other"));
    for (int devices = 1; devices <= MOST_DEVICES; devices++) {
        const wf_phrase mesh = wf_format("data:%d", devices);
        for (int i = 0; i < WF_COUNT(layouts); i++) {
            const wf_query_options options = {mesh.text, layouts[i]};
            check_density(p, c, &options, within);
            check_ratio(p, q, c, &options, within);
        }
    }
    check_local_parts(p, c, within);
    wf_joint_free(p);
    wf_joint_free(q);
}

static void check_two_axes(const json_t *c, tolerance within)
{
    const wf_dim a = {"a", (int64_t)json_array_size(member(c, "u"))};
    const wf_dim b = {"b", (int64_t)json_array_size(member(c, "v"))};
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *one = wf_scalar(g, 1);
    wf_value *w = declare(joint, "w", DIST("normal", wf_scalar(g, 0), one));
    wf_value *u = declare(joint, "u", spread(DIST("normal", w, one), WF_SHAPE(a), "a:first"));
    wf_value *v = declare(joint, "v", spread(DIST("normal", w, one), WF_SHAPE(b), "b:second"));
    declare(joint, "y",
            spread(DIST("normal", wf_add(g, wf_mul(g, u, v), w), one), WF_SHAPE(a, b), NULL));
    for (int first = 1; first <= MOST_DEVICES; first++)
        for (int second = 1; first * second <= MOST_DEVICES; second++)
            check_density(joint, c,
                          &(wf_query_options){wf_format("first:%d;second:%d", first, second).text},
                          within);
    const json_t *mesh = member(c, "mesh");
    const wf_phrase own =
        wf_format("first:%.0f;second:%.0f", reference_number(json_array_get(mesh, 0)),
                  reference_number(json_array_get(mesh, 1)));
    check_density(joint, c, &(wf_query_options){own.text}, within);
    wf_joint_free(joint);
}

/* The case's first value, or with `other` its second. */
static wf_bundle cancelling_values(const json_t *c, const wf_shape *dims, bool other)
{
    const int64_t a = (int64_t)number(c, "a");
    const int64_t b = (int64_t)number(c, "b");
    const int64_t m = (int64_t)number(c, "m");
    const int64_t half = m / 2;
    const int64_t step = (int64_t)number(c, "step");
    wf_error err = {0};
    wf_bundle values = {0};
    put_tensor(&values, "w",
               wf_tensor_scalar(WF_FLOAT32, number(c, other ? "w_other" : "w"), &err));
    put_tensor(&values, "x", wf_tensor_new(WF_FLOAT32, dims, NULL, &err));
    put_tensor(&values, "y", wf_tensor_new(WF_FLOAT32, dims, NULL, &err));
    float *x = wf_tensor_edit(wf_bundle_get(&values, "x"));
    float *y = wf_tensor_edit(wf_bundle_get(&values, "y"));
    for (int64_t i = 0; i < dims->dims[0].size; i++) {
        x[i] = (float)(a * i % m - half) / 256;
        y[i] = x[i] + (float)(b * i % m - half) / 64;
        if (other && i % step == 0)
            x[i] += 1.0F / 1024;
    }
    return values;
}

static void check_cancellation(const json_t *c, double log_prob_rel)
{
    const json_t *expect = member(c, "expect");
    const wf_shape *dims = WF_SHAPE({"i", (int64_t)(number(c, "shards") * number(c, "per_shard"))});
    wf_joint *joint = wxy_joint(WF_FLOAT32, (double[]){1, 1, 1}, dims, "i:data");
    wf_bundle values[] = {cancelling_values(c, dims, false), cancelling_values(c, dims, true)};
    for (int devices = 1; devices <= MOST_DEVICES; devices++) {
        const wf_phrase mesh = wf_format("data:%d", devices);
        const wf_query_options options = {mesh.text};
        double log_prob = 0;
        double ratio = 0;
        wf_error err = {0};
        assert_ok(wf_joint_log_prob(joint, &values[0], &options, &log_prob, &err) &&
                      wf_joint_log_prob_ratio(&(wf_joint_point){joint, &values[0]},
                                              &(wf_joint_point){joint, &values[1]}, &options,
                                              &ratio, &err),
                  err);
        assert_close(log_prob, number(expect, "log_prob"), log_prob_rel, 0);
        assert_close(ratio, number(expect, "log_prob_ratio"), 0, number(c, "ratio_abs_tol"));
    }
    wf_bundle_clear(&values[0]);
    wf_bundle_clear(&values[1]);
    wf_joint_free(joint);
}

static bool check_sharded(const json_t *c, const json_t *tolerances)
{
    if (is_kind(c, "wxy"))
        check_wxy(c, tolerance_of(member(tolerances, "float64")));
    else if (is_kind(c, "two_axes"))
        check_two_axes(c, tolerance_of(member(tolerances, "float64")));
    else if (is_kind(c, "cancellation"))
        check_cancellation(c, number(member(tolerances, "cancellation"), "log_prob_rel"));
    else
        test_fail("unknown kind '%s'", json_string_value(member(c, "kind")));
    return true;
}

static void sharded_joints_match_on_one_to_four_devices(void **state)
{
    (void)state;
    run_cases("joint/sharded.json", check_sharded);
}

/* Distributions */

static void check_figure(const json_t *c, const char *what, double got, double want,
                         tolerance within)
{
    if (got != want &&
        !(isfinite(want) && fabs(got - want) <= within.abs + within.rel * fabs(want)))
        test_fail("%s is %.17g, but should be %.17g, in %s", what, got, want,
                  json_dumps(c, JSON_COMPACT));
}

/* The family's arguments are variables with a flat density, so that they have gradients. */
static bool check_distribution(const json_t *c, const json_t *tolerances)
{
    wf_error err = {0};
    wf_dist dist = {
        wf_registry_find(wf_dist_families(), json_string_value(member(c, "dist")), &err)};
    if (!dist.family)
        return false;
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_bundle values = {0};
    for (int i = 0; i < wf_dist_arg_count(dist.family); i++) {
        const char *name = dist.family->args[i].name;
        const double value = number(member(c, "params"), name);
        if (isinf(value)) {
            dist.args[i] = wf_scalar(wf_joint_graph(joint), value);
        } else {
            dist.args[i] = declare(joint, name, DIST("flat", NULL));
            put_reals(&values, name, WF_SCALAR, &value);
        }
    }
    declare(joint, "x", dist);
    put_reals(&values, "x", WF_SCALAR, (double[]){number(c, "x")});

    double log_prob = 0;
    wf_bundle gradients = {0};
    assert_ok(wf_joint_log_prob(joint, &values, &(wf_query_options){0}, &log_prob, &err) &&
                  wf_joint_grad(joint, &values, &(wf_query_options){0}, &gradients, &err),
              err);
    const tolerance within = tolerance_of(member(tolerances, json_string_value(member(c, "kind"))));
    check_figure(c, "log_prob", log_prob, number(member(c, "expect"), "log_prob"), within);
    const char *name;
    json_t *slope;
    json_object_foreach(json_object_get(member(c, "expect"), "grad"), name, slope)
        check_figure(c, name, first_of(&gradients, name), reference_number(slope), within);
    wf_bundle_clear(&gradients);
    wf_bundle_clear(&values);
    wf_joint_free(joint);
    return true;
}

static void densities_and_gradients_of_the_registered_families_match(void **state)
{
    (void)state;
    run_cases("joint/distributions.json", check_distribution);
}

/* Diagnostics */

static void check_draws(const json_t *c, tolerance within)
{
    wf_tensor *draws = reference_tensor(member(c, "draws"), WF_FLOAT64, WF_NAMES("chain", "draw"));
    const wf_dim *dims = wf_tensor_shape(draws)->dims;
    wf_error err = {0};
    wf_diagnostics *diagnostics = wf_diagnostics_new(dims[0].size, dims[1].size, &err);
    assert_ok(diagnostics, err);
    const wf_figures f = wf_diagnose(diagnostics, wf_tensor_data(draws), 1);
    const json_t *expect = member(c, "expect");
    for (int i = 0; wf_figure_name(i); i++) {
        const char *name = wf_same(wf_figure_name(i), "mcse") ? "mcse_mean" : wf_figure_name(i);
        if (json_object_get(expect, name))
            assert_close(wf_figure_value(&f, i), number(expect, name), within.rel, within.abs);
    }
    const double quantiles[] = {f.q5, f.q50, f.q95};
    for (int i = 0; i < WF_COUNT(quantiles); i++)
        assert_close(
            quantiles[i],
            reference_number(json_array_get(member(expect, "quantiles_5_50_95"), (size_t)i)),
            within.rel, within.abs);
    wf_diagnostics_free(diagnostics);
    wf_tensor_unref(draws);
}

static void check_energy(const json_t *c, tolerance within)
{
    const json_t *chains = member(c, "energy");
    for (size_t i = 0; i < json_array_size(chains); i++) {
        wf_tensor *energy =
            reference_tensor(json_array_get(chains, i), WF_FLOAT64, WF_NAMES("draw"));
        assert_close(wf_energy_fraction(wf_tensor_data(energy), wf_tensor_count(energy)),
                     reference_number(json_array_get(member(member(c, "expect"), "ebfmi"), i)),
                     within.rel, within.abs);
        wf_tensor_unref(energy);
    }
}

static bool check_diagnostic(const json_t *c, const json_t *tolerances)
{
    if (is_kind(c, "draws"))
        check_draws(c, tolerance_of(tolerances));
    else if (is_kind(c, "energy"))
        check_energy(c, tolerance_of(tolerances));
    else
        return false;
    return true;
}

static void convergence_diagnostics_match(void **state)
{
    (void)state;
    run_cases("joint/diagnostics.json", check_diagnostic);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sharded_joints_match_on_one_to_four_devices),
        cmocka_unit_test(densities_and_gradients_of_the_registered_families_match),
        cmocka_unit_test(convergence_diagnostics_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
