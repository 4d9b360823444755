#include "tests/support/training.h"

#include <math.h>

#include "src/nn/feed_forward.h"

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

static void switch_loss_multiplies_shares_by_mean_probabilities(void **state)
{
    wf_graph *g = *state;
    const double logits[2][3] = {{log(5), log(3), log(2)}, {log(6), log(1), log(3)}};
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"token", 2}, {WF_CHOICE, 3}), logits, &err);
    wf_choices choices = {{"experts", 3}, wf_constant(g, t)};
    choices.routing.ids = wf_top_k(g, choices.logits, WF_CHOICE, (wf_dim){"k", 2});
    choices.gates = wf_gather(g, choices.logits, choices.routing.ids, WF_CHOICE);
    assert_close(number_of(g, wf_nn_switch_loss(g, &choices)),
                 3 * (0.5 * 0.55 + 0.25 * 0.2 + 0.25 * 0.25), 1e-12, 0);
    wf_tensor_unref(t);
}

/* The same sum with no routing: every expert sees every token, and most gates are 0. */
static void experts_equal_a_gated_sum_of_dense_blocks(void **state)
{
    wf_graph *g = *state;
    const wf_dim experts = {"experts", 5};
    const wf_dim width = {"width", 6};
    const wf_dim hidden = {"hidden", 7};
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"token", 9}, width));
    const wf_choices choices = wf_nn_route_top_k(g, "router", x, "width", experts, 2);
    wf_value *y = wf_nn_experts(g, "block", x, &choices,
                                &(wf_feed_forward_spec){"width", hidden, wf_gelu, false, 1});

    wf_value *up =
        wf_nn_random_weight(g, "block/up", "weight", WF_SHAPE(experts, width, hidden), 1 / sqrt(6));
    wf_value *down = wf_nn_random_weight(g, "block/down", "weight",
                                         WF_SHAPE(experts, hidden, width), 1 / sqrt(7));
    wf_value *each = wf_dot(g, wf_gelu(g, wf_dot(g, x, up, NULL)), down, WF_NAMES("hidden"));
    wf_value *gates =
        wf_dot(g, choices.gates, wf_one_hot(g, choices.routing.ids, experts), WF_NAMES("k"));
    wf_tensor *want = compute_value(g, wf_dot(g, gates, each, WF_NAMES("experts")));
    wf_tensor *got = compute_value(g, y);
    assert_tensors_close(got, want, 1e-12, 1e-12);
    wf_tensor_unref(got);
    wf_tensor_unref(want);
}

#define graph_test(name) cmocka_unit_test_setup_teardown(name, make_graph, free_graph)

int main(void)
{
    const struct CMUnitTest tests[] = {
        graph_test(dense_layer_starts_by_scaling_its_input_by_the_gain),
        graph_test(dense_layer_names_a_missing_dimension),
        graph_test(dropout_zeroes_its_share_and_keeps_the_mean),
        graph_test(switch_loss_multiplies_shares_by_mean_probabilities),
        graph_test(experts_equal_a_gated_sum_of_dense_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
