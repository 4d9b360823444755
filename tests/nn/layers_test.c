#include "tests/support/training.h"

#include <math.h>

#include "src/nn/layers.h"

static int make_graph(void **state)
{
    wf_error err = {0};
    *state = wf_graph_new(WF_FLOAT64, &err);
    return *state ? 0 : -1;
}

static int free_graph(void **state)
{
    wf_graph_free(*state);
    return 0;
}

static double number_of(wf_graph *g, wf_value *scalar)
{
    wf_tensor *t = compute_value(g, scalar);
    const double number = wf_tensor_get(t, 0);
    wf_tensor_unref(t);
    return number;
}

static void dense_layer_starts_by_scaling_its_input_by_the_gain(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"batch", 50}, {"a", 8}, {"b", 16}));
    const wf_dense_spec spec = {WF_NAMES("a", "b"), WF_SHAPE({"out", 200}), true, 0.5};
    wf_value *y = wf_nn_dense(g, "layer", x, &spec);
    assert_close(number_of(g, wf_mean(g, wf_square(g, y), NULL)), 0.25, 0.1, 0);
}

static void glorot_weights_are_uniform_within_a_limit_set_by_both_fans(void **state)
{
    wf_graph *g = *state;
    const wf_dim in = {"in", 100};
    wf_value *identity = wf_one_hot(g, wf_range(g, (wf_dim){"row", in.size}), in);
    const wf_dense_spec spec = {WF_NAMES("in"), WF_SHAPE({"out", 500}), .gain = 1, .glorot = true};
    wf_value *weights = wf_nn_dense(g, "layer", identity, &spec);
    assert_close(number_of(g, wf_max(g, weights, NULL)), 0.1, 1e-3, 0);
    assert_close(number_of(g, wf_min(g, weights, NULL)), -0.1, 1e-3, 0);
    assert_close(number_of(g, wf_mean(g, wf_square(g, weights), NULL)), 0.01 / 3, 0.02, 0);
}

static void dense_layer_names_a_missing_dimension(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"a", 8}));
    assert_null(wf_nn_dense(g, "layer", x, &(wf_dense_spec){WF_NAMES("b"), WF_SHAPE({"c", 2})}));
    wf_error err = {0};
    assert_false(wf_graph_check(g, &err));
    assert_contains(err.message, "'b'");
}

static void dropout_zeroes_its_share_and_keeps_the_mean(void **state)
{
    wf_graph *g = *state;
    wf_value *ones = wf_fill(g, WF_FLOAT64, WF_SHAPE({"i", 20000}), 1);
    wf_value *y = wf_nn_dropout(g, "layer", ones, 0.25);
    assert_close(number_of(g, wf_mean(g, wf_eq(g, y, wf_scalar(g, 0)), NULL)), 0.25, 0, 0.01);
    assert_close(number_of(g, wf_mean(g, y, NULL)), 1, 0, 0.015);
}

#define graph_test(name) cmocka_unit_test_setup_teardown(name, make_graph, free_graph)

int main(void)
{
    const struct CMUnitTest tests[] = {
        graph_test(dense_layer_starts_by_scaling_its_input_by_the_gain),
        graph_test(glorot_weights_are_uniform_within_a_limit_set_by_both_fans),
        graph_test(dense_layer_names_a_missing_dimension),
        graph_test(dropout_zeroes_its_share_and_keeps_the_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
