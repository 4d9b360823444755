#include "tests/support/graphs.h"

int set_up_graph(void **state)
{
    *state = new_graph(WF_FLOAT64);
    return 0;
}

int tear_down_graph(void **state)
{
    wf_graph_free(*state);
    return 0;
}

wf_value *constant(wf_graph *g, wf_dtype dtype, const wf_shape *shape, const void *values)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(dtype, shape, values, &err);
    assert_ok(t, err);
    wf_value *value = wf_constant(g, t);
    wf_tensor_unref(t);
    return value;
}

wf_value *reals(wf_graph *g, const wf_shape *shape, const double *values)
{
    return constant(g, WF_FLOAT64, shape, values);
}

wf_value *counting(wf_graph *g, wf_dim dim)
{
    return wf_cast(g, wf_range(g, dim), wf_graph_real(g));
}

void assert_elements(const wf_tensor *t, const double *expected, int count)
{
    assert_int_equal(wf_tensor_count(t), count);
    for (int i = 0; i < count; i++)
        assert_close(wf_tensor_get(t, i), expected[i], 1e-13, 1e-15);
}

void assert_values(wf_graph *g, wf_value *x, const double *expected, int count)
{
    wf_error err = {0};
    wf_tensor *t = NULL;
    assert_ok(wf_evaluate(&(wf_request){g, &x, 1}, NULL, NULL, (wf_key){0}, &t, &err), err);
    assert_elements(t, expected, count);
    wf_tensor_unref(t);
}

void assert_refused(wf_graph *g, const wf_value *x, const char *message)
{
    wf_error err = {0};
    assert_null(x);
    assert_false(wf_graph_check(g, &err));
    assert_contains(err.message, message);
    wf_graph_recover(g);
}
