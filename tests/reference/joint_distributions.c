/* The families' densities and gradients, against TensorFlow Probability, mpmath and SciPy. */
#include <math.h>

#include "tests/reference/joint_cases.h"

static void check_figure(const json_t *c, const char *what, double got, double want,
                         tolerance within)
{
    if (got != want &&
        !(isfinite(want) && fabs(got - want) <= within.abs + within.rel * fabs(want)))
        test_fail("%s is %.17g, but should be %.17g, in %s", what, got, want,
                  json_dumps(c, JSON_COMPACT));
}

static wf_tensor *read_tensor(const json_t *lists)
{
    wf_names names = {0, {"row", "column"}};
    for (const json_t *inner = lists; json_is_array(inner); inner = json_array_get(inner, 0))
        names.count++;
    return reference_tensor(lists, WF_FLOAT64, names.count ? &names : NULL);
}

/* A variable with a flat density, so that it has a gradient; a constant if it is infinite. */
static wf_value *declare_argument(wf_joint *joint, const char *name, const json_t *lists,
                                  wf_bundle *values)
{
    wf_tensor *t = read_tensor(lists);
    bool finite = true;
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        finite &= isfinite(wf_tensor_get(t, i));
    if (!finite) {
        wf_value *constant = wf_constant(wf_joint_graph(joint), t);
        wf_tensor_unref(t);
        return constant;
    }
    wf_value *value = declare(joint, name, spread(DIST("flat", NULL), wf_tensor_shape(t), NULL));
    put_tensor(values, name, t);
    return value;
}

static void check_slopes(const json_t *c, const wf_bundle *gradients, tolerance within)
{
    const char *name;
    json_t *slopes;
    json_object_foreach(json_object_get(member(c, "expect"), "grad"), name, slopes)
    {
        wf_tensor *want = read_tensor(slopes);
        const wf_tensor *got = wf_bundle_get(gradients, name);
        require(got && wf_shape_equal(wf_tensor_shape(got), wf_tensor_shape(want)));
        for (int64_t i = 0; i < wf_tensor_count(want); i++)
            check_figure(c, name, wf_tensor_get(got, i), wf_tensor_get(want, i), within);
        wf_tensor_unref(want);
    }
}

static bool check_distribution(const json_t *c, const json_t *tolerances)
{
    wf_joint *joint = new_joint(WF_FLOAT64);
    wf_bundle values = {0};
    put_tensor(&values, "x", read_tensor(member(c, "x")));
    wf_dist dist = {family_named(json_string_value(member(c, "dist"))),
                    .over = *wf_tensor_shape(wf_bundle_get(&values, "x"))};
    for (int i = 0; i < wf_dist_arg_count(dist.family); i++) {
        const char *name = dist.family->args[i].name;
        dist.args[i] = declare_argument(joint, name, member(member(c, "params"), name), &values);
    }
    declare(joint, "x", dist);

    double log_prob = 0;
    wf_bundle gradients = {0};
    wf_error err = {0};
    assert_ok(wf_joint_log_prob(joint, &values, &(wf_query_options){0}, &log_prob, &err) &&
                  wf_joint_grad(joint, &values, &(wf_query_options){0}, &gradients, &err),
              err);
    const tolerance within = tolerance_of(member(tolerances, json_string_value(member(c, "kind"))));
    check_figure(c, "log_prob", log_prob, number(member(c, "expect"), "log_prob"), within);
    check_slopes(c, &gradients, within);
    wf_bundle_clear(&gradients);
    wf_bundle_clear(&values);
    wf_joint_free(joint);
    return true;
}

void densities_and_gradients_of_the_families_match(void **state)
{
    (void)state;
    run_cases("joint/distributions.json", check_distribution);
}
