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

void densities_and_gradients_of_the_families_match(void **state)
{
    (void)state;
    run_cases("joint/distributions.json", check_distribution);
}
