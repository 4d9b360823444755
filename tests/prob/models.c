#include "tests/prob/models.h"

const wf_dist_family *family_named(const char *name)
{
    wf_error err = {0};
    const wf_dist_family *family = wf_registry_find(wf_dist_families(), name, &err);
    assert_ok(family, err);
    return family;
}

wf_dist spread(wf_dist dist, const wf_shape *dims, const char *layout)
{
    wf_error err = {0};
    assert_ok(!dims || wf_dist_over(&dist, dims, &err), err);
    assert_ok(!layout || wf_dist_shard(&dist, layout, &err), err);
    return dist;
}

wf_joint *new_joint(wf_dtype real)
{
    wf_error err = {0};
    wf_joint *joint = wf_joint_new(real, &err);
    assert_ok(joint, err);
    return joint;
}

wf_value *declare(wf_joint *joint, const char *name, wf_dist dist)
{
    wf_error err = {0};
    wf_value *value = wf_joint_variable(joint, name, &dist, &err);
    assert_ok(value, err);
    return value;
}

wf_joint *observe(wf_joint *joint, wf_bundle *values)
{
    wf_error err = {0};
    wf_joint *given = wf_joint_given(joint, values, &err);
    assert_ok(given, err);
    wf_joint_free(joint);
    wf_bundle_clear(values);
    return given;
}

wf_joint *wxy_joint(wf_dtype real, const double *scales, const wf_shape *dims, const char *layout)
{
    wf_joint *joint = new_joint(real);
    wf_graph *g = wf_joint_graph(joint);
    wf_value *w = declare(joint, "w", DIST("normal", wf_scalar(g, 0), wf_scalar(g, scales[0])));
    wf_value *x =
        declare(joint, "x", spread(DIST("normal", w, wf_scalar(g, scales[1])), dims, layout));
    declare(joint, "y", DIST("normal", x, wf_scalar(g, scales[2])));
    return joint;
}

void put_tensor(wf_bundle *bundle, const char *name, wf_tensor *t)
{
    wf_error err = {0};
    require(t);
    assert_ok(wf_bundle_put(bundle, name, t, &err), err);
    wf_tensor_unref(t);
}

void put_reals(wf_bundle *bundle, const char *name, const wf_shape *shape, const double *values)
{
    wf_error err = {0};
    put_tensor(bundle, name, wf_tensor_new(WF_FLOAT64, shape, values, &err));
}

double first_of(const wf_bundle *bundle, const char *name)
{
    const wf_tensor *t = wf_bundle_get(bundle, name);
    require(t);
    return wf_tensor_get(t, 0);
}

void assert_bundles_close(const wf_bundle *got, const wf_bundle *want, double tolerance)
{
    assert_int_equal(got->count, want->count);
    for (int64_t i = 0; i < want->count; i++) {
        const wf_tensor *t = wf_bundle_get(got, want->items[i].name);
        require(t);
        assert_tensors_close(t, want->items[i].tensor, tolerance, tolerance);
    }
}
