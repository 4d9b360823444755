/* Sharded joints, against TensorFlow Probability. */
#include "tests/reference/joint_cases.h"

enum { MOST_DEVICES = 4 };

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

void sharded_joints_match_on_one_to_four_devices(void **state)
{
    (void)state;
    run_cases("joint/sharded.json", check_sharded);
}
