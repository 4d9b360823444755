/* Routers and dispatchers on numbers that can be checked by hand. */
#include "tests/support/training.h"

#include <math.h>

#include "src/graph/layers.h"
#include "src/nn/experts.h"
#include "src/nn/router.h"
#include "tests/support/graphs.h"

static void assert_same(wf_graph *g, wf_value *a, wf_value *b)
{
    wf_tensor *got = compute_value(g, a);
    wf_tensor *want = compute_value(g, b);
    assert_tensors_close(got, want, 1e-12, 1e-12);
    wf_tensor_unref(got);
    wf_tensor_unref(want);
}

/* Four tokens, whose probabilities these are when the router's weight is the identity. */
static const double chances[4][3] = {{.5, .3, .2}, {.6, .1, .3}, {.7, .2, .1}, {.1, .4, .5}};

static wf_router_spec four_tokens(wf_graph *g, int64_t k, double capacity_factor)
{
    wf_value *x = reals(g, WF_SHAPE({"batch", 2}, {"length", 2}, {"d", 3}), *chances);
    return (wf_router_spec){"router", wf_log(g, x), NULL,           "length", "d", 3,
                            k,        true,         capacity_factor};
}

/* `state` names a variable [choice] that has the `values`, or is NULL. */
static void assert_with_state(wf_graph *g, wf_value *x, const char *state, const double *values,
                              const double *want, int count)
{
    wf_error err = {0};
    wf_bundle variables = {0};
    wf_tensor *identity = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"d", 3}, {WF_CHOICE, 3}),
                                        (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1}, &err);
    wf_tensor *held =
        state ? wf_tensor_new(WF_FLOAT64, WF_SHAPE({WF_CHOICE, 3}), values, &err) : NULL;
    assert_ok(wf_bundle_put(&variables, "router/weight", identity, &err) &&
                  (!state || wf_bundle_put(&variables, state, held, &err)),
              err);
    wf_tensor *got = NULL;
    compute_on("", "", &(wf_request){g, &x, 1}, &variables, NULL, &got);
    assert_int_equal(wf_tensor_count(got), count);
    for (int i = 0; i < count; i++)
        assert_close(wf_tensor_get(got, i), want[i], 1e-12, 1e-12);
    wf_tensor_unref(got);
    wf_tensor_unref(held);
    wf_tensor_unref(identity);
    wf_bundle_clear(&variables);
}

static void assert_routed(wf_graph *g, wf_value *x, const double *want, int count)
{
    assert_with_state(g, x, NULL, NULL, want, count);
}

static void mixtral_renormalises_and_its_loss_multiplies_shares_by_probabilities(void **state)
{
    wf_graph *g = *state;
    const wf_router_spec spec = four_tokens(g, 2, 0);
    const wf_decision d = wf_router_named("mixtral")->decide(g, &spec);
    assert_routed(g, d.picks, VALUES(0, 1, 0, 2, 0, 1, 2, 1));
    assert_routed(g, d.gates,
                  VALUES(5. / 8, 3. / 8, 6. / 9, 3. / 9, 7. / 9, 2. / 9, 5. / 9, 4. / 9));
    assert_routed(g, d.losses[0].value, VALUES(3 * (3 * 1.9 + 3 * 1.0 + 2 * 1.1) / 8 / 4));
}

static void switch_drops_in_token_order_and_its_loss_counts_before_that(void **state)
{
    wf_graph *g = *state;
    const wf_router_spec spec = four_tokens(g, 1, 1); /* 4 / 3, rounded up */
    const wf_decision d = wf_router_named("switch")->decide(g, &spec);
    assert_routed(g, wf_nn_kept_gates(g, &d), VALUES(.5, .6, 0, .5));
    assert_routed(g, d.losses[0].value, VALUES(3 * (3 * 1.9 + 1.1) / 4 / 4));
}

static void z_loss_and_entropy_are_means_over_tokens(void **state)
{
    wf_graph *g = *state;
    wf_router_spec spec = four_tokens(g, 2, 0);
    spec.x = wf_offset(g, spec.x, 3);
    spec.real = reals(g, WF_SHAPE({"batch", 2}, {"length", 2}), (double[]){1, 0, 0, 0});
    const wf_decision d = wf_router_named("mixtral")->decide(g, &spec);
    assert_routed(g, wf_nn_z_loss(g, &spec, &d), VALUES(9));
    assert_routed(g, wf_nn_router_entropy(g, &spec, &d),
                  VALUES(-.5 * log(.5) - .3 * log(.3) - .2 * log(.2)));
}

static void experts_choose_their_best_tokens_and_later_those_above_a_threshold(void **state)
{
    wf_graph *g = *state;
    const char *name = "router/threshold";
    const double thresholds[] = {.65, .25, .4};
    wf_router_spec spec = four_tokens(g, 2, 0.7); /* one token each */
    spec.threshold_decay = 0.5;
    wf_decision d = wf_router_named("expert_choice")->decide(g, &spec);
    assert_routed(g, wf_nn_kept_gates(g, &d), VALUES(0, 0, 0, 0, 0, 0, .7, 0, 0, .5, .4, 0));
    assert_routed(g, d.dropped, VALUES(.5));
    assert_with_state(g, wf_graph_exported(g, "update/router/threshold"), name, thresholds,
                      VALUES(.675, .325, .45));
    spec.training = false;
    d = wf_router_named("expert_choice")->decide(g, &spec);
    assert_with_state(g, wf_nn_kept_gates(g, &d), name, thresholds,
                      VALUES(.3, 0, 0, 0, 0, 0, .7, 0, 0, .5, .4, 0));
}

static void the_bias_moves_the_choice_but_not_the_gates(void **state)
{
    wf_graph *g = *state;
    const char *name = "router/balance";
    const double bias[] = {-1, 0, 0};
    wf_router_spec spec = four_tokens(g, 2, 0);
    spec.gate_scale = 2;
    spec.bias_rate = 0.25;
    const wf_decision d = wf_router_named("loss_free")->decide(g, &spec);
    const double a = .3 / 1.3; /* sigmoid(log p) = p / (1 + p) */
    const double b = .2 / 1.2;
    assert_with_state(g, d.picks, name, bias, VALUES(1, 2, 2, 1, 1, 2, 2, 1));
    assert_with_state(g, wf_slice(g, wf_slice(g, d.gates, "batch", 0, 1), "length", 0, 1), name,
                      bias, VALUES(2 * a / (a + b), 2 * b / (a + b)));
    assert_with_state(g, wf_graph_exported(g, "update/router/balance"), name, bias,
                      VALUES(-.75, -.25, -.25));
}

static wf_router_spec many_tokens(wf_graph *g)
{
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"length", 4000}, {"d", 3}));
    return (wf_router_spec){"router", x, NULL, "length", "d", 4, 1, true};
}

static double number_of(wf_graph *g, wf_value *x)
{
    wf_tensor *t = compute_value(g, x);
    const double number = wf_tensor_get(t, 0);
    wf_tensor_unref(t);
    return number;
}

/* [length, k, choice], from the router's own codes. */
static wf_value *distances(wf_graph *g, const wf_router_spec *spec)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *codes = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(codes) && strstr(wf_value_name(codes), "router/code") &&
            codes->shape.rank == 2)
            return wf_sum(g, wf_square(g, wf_sub(g, spec->x, codes)), WF_NAMES("d"));
    }
    test_fail("there are no codes");
}

static void vq_takes_the_nearest_code_or_draws_one(void **state)
{
    wf_graph *g = *state;
    const wf_router *vq = wf_router_named("vq");
    wf_router_spec spec = many_tokens(g);
    spec.vq = (wf_vq_options){.beta = 0.25, .scales = true};
    const wf_decision d = vq->decide(g, &spec);
    wf_value *scores = wf_neg(g, distances(g, &spec));
    wf_value *nearest = wf_top_k(g, scores, WF_CHOICE, (wf_dim){WF_PICK, 1});
    wf_value *best = wf_mean(g, wf_max(g, scores, WF_NAMES(WF_CHOICE)), NULL);
    assert_same(g, d.picks, nearest);
    assert_same(g, d.losses[0].value, wf_scale(g, best, -1.25 / 3));
    assert_same(g, d.losses[1].value, wf_scalar(g, 4000. / 4 / 4));

    spec.vq = (wf_vq_options){.nearest = 3};
    wf_value *agreement = wf_mean(g, wf_eq(g, vq->decide(g, &spec).picks, nearest), NULL);
    assert_close(number_of(g, agreement), 1. / 3, 0, 0.03);
    spec.vq = (wf_vq_options){.samples = 1};
    agreement = wf_mean(g, wf_eq(g, vq->decide(g, &spec).picks, nearest), NULL);
    wf_value *chance = wf_max(g, wf_softmax(g, scores, WF_CHOICE), WF_NAMES(WF_CHOICE));
    assert_close(number_of(g, agreement), number_of(g, wf_mean(g, chance, NULL)), 0, 0.03);
}

static void with_ema_counts_and_sums_follow_the_queries(void **state)
{
    wf_graph *g = *state;
    wf_router_spec spec = many_tokens(g);
    spec.vq = (wf_vq_options){.ema = true, .decay = 0, .epsilon = 1e-5};
    const wf_decision d = wf_router_named("vq")->decide(g, &spec);
    wf_value *members =
        wf_sum(g, wf_one_hot(g, d.picks, (wf_dim){WF_CHOICE, 4}), WF_NAMES(WF_PICK));
    assert_same(g, d.picks,
                wf_top_k(g, wf_neg(g, distances(g, &spec)), WF_CHOICE, (wf_dim){WF_PICK, 1}));
    assert_same(g, wf_graph_exported(g, "update/router/code_counts"),
                wf_sum(g, members, WF_NAMES("length")));
    assert_same(g, wf_graph_exported(g, "update/router/code_sums"),
                wf_dot(g, members, spec.x, NULL));
}

static void gshard_makes_a_second_choice_with_twice_its_gate_as_the_chance(void **state)
{
    wf_graph *g = *state;
    wf_router_spec spec = many_tokens(g);
    spec.k = 2;
    const wf_decision d = wf_router_named("gshard")->decide(g, &spec);
    assert_close(number_of(g, wf_mean(g, wf_slice(g, d.kept, WF_PICK, 1, 1), NULL)),
                 2 * number_of(g, wf_mean(g, wf_slice(g, d.gates, WF_PICK, 1, 1), NULL)), 0, 0.03);
}

static void jitter_is_uniform_around_one(void **state)
{
    wf_graph *g = *state;
    wf_value *y = wf_jitter(g, wf_fill(g, WF_FLOAT64, WF_SHAPE({"i", 20000}), 1), "site", 0.3);
    assert_close(number_of(g, wf_min(g, y, NULL)), 0.7, 0, 1e-3);
    assert_close(number_of(g, wf_max(g, y, NULL)), 1.3, 0, 1e-3);
    assert_close(number_of(g, wf_mean(g, wf_gt(g, y, wf_scalar(g, 1.15)), NULL)), 0.25, 0, 0.01);
}

/* The same sum with no routing: every expert sees every token, and some gates are 0. */
static void gated_experts_equal_a_weighted_sum_of_dense_blocks(void **state)
{
    wf_graph *g = *state;
    const wf_dim experts = {"experts", 5};
    const wf_dim width = {"width", 6};
    const wf_dim hidden = {"hidden", 7};
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"token", 9}, width));
    wf_value *gates = wf_relu(g, wf_normal(g, "gates", WF_SHAPE({"token", 9}, {WF_CHOICE, 5})));
    const wf_choices choices = wf_nn_choose_positive(g, "block", gates, experts.name);
    wf_value *y = wf_nn_experts(g, "block", x, &choices,
                                &(wf_feed_forward_spec){"width", hidden, wf_gelu, false, 1, true});

    const wf_shape *in = WF_SHAPE(experts, width, hidden);
    wf_value *up = wf_nn_random_weight(g, "block/up", "weight", in, 1 / sqrt(6));
    wf_value *gate = wf_nn_random_weight(g, "block/gate", "weight", in, 1 / sqrt(6));
    wf_value *down = wf_nn_random_weight(g, "block/down", "weight",
                                         WF_SHAPE(experts, hidden, width), 1 / sqrt(7));
    wf_value *units = wf_mul(g, wf_gelu(g, wf_dot(g, x, gate, NULL)), wf_dot(g, x, up, NULL));
    wf_value *each = wf_dot(g, units, down, WF_NAMES("hidden"));
    gates = wf_rename(g, gates, WF_NAMES(WF_CHOICE), WF_NAMES("experts"));
    assert_same(g, y, wf_dot(g, gates, each, WF_NAMES("experts")));
}

static void a_dense_block_that_skips_padding_gives_the_same(void **state)
{
    wf_graph *g = *state;
    const wf_feed_forward_spec block = {"d", {"hidden", 7}, wf_gelu, true, 1, true, .dropout = 0.3};
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"batch", 2}, {"length", 2}, {"d", 3}));
    wf_value *real = reals(g, WF_SHAPE({"batch", 2}, {"length", 2}), (double[]){1, 0, 1, 1});
    assert_same(g, wf_nn_feed_forward(g, "block", x, real, &block),
                wf_mul(g, wf_nn_feed_forward(g, "block", x, NULL, &block), real));
}

static void removed_padding_comes_back_as_zeros(void **state)
{
    wf_graph *g = *state;
    const wf_shape *tokens = WF_SHAPE({"token", 4});
    wf_value *x = counting(g, tokens->dims[0]);
    const wf_routing some = wf_nn_pad_remover(g, "some", reals(g, tokens, (double[]){1, 0, 1, 0}));
    wf_value *rows = wf_offset(g, wf_nn_remove_padding(g, &some, x), 10);
    assert_values(g, wf_nn_restore_padding(g, &some, rows), VALUES(10, 0, 12, 0));
    assert_values(g, wf_sum(g, rows, NULL), VALUES(22));
    const wf_routing none = wf_nn_pad_remover(g, "none", wf_fill(g, WF_FLOAT64, tokens, 0));
    rows = wf_offset(g, wf_nn_remove_padding(g, &none, x), 10);
    assert_values(g, wf_nn_restore_padding(g, &none, rows), VALUES(0, 0, 0, 0));
}

/* Each row's running sum, plus 100 times the length of its sequence. */
static wf_value *map_five(wf_graph *g, const double *ids)
{
    const wf_dim rows = {"row", 5};
    const wf_sequences s = wf_nn_sequences(g, reals(g, WF_SHAPE(rows), ids),
                                           (wf_dim){"sequence", 4}, (wf_dim){"length", 3});
    wf_value *batch = wf_nn_split_sequences(g, &s, wf_offset(g, counting(g, rows), 1));
    wf_value *lengths = wf_sum(g, s.real, WF_NAMES("length"));
    batch = wf_add(g, wf_cumsum(g, batch, "length", false), wf_scale(g, lengths, 100));
    return wf_nn_join_sequences(g, &s, batch);
}

static void assert_call_fails(wf_graph *g, wf_value *x, const char *message)
{
    wf_error err = {0};
    wf_tensor *got = NULL;
    assert_false(wf_evaluate(&(wf_request){g, &x, 1}, NULL, NULL, (wf_key){0}, &got, &err));
    assert_contains(err.message, message);
}

static void a_map_sees_each_sequence_apart_and_refuses_decreasing_ids(void **state)
{
    wf_graph *g = *state;
    assert_values(g, map_five(g, (double[]){0, 0, 2, 2, 2}), VALUES(201, 203, 303, 307, 312));
    assert_call_fails(g, map_five(g, (double[]){0, 1, 0, 2, 2}),
                      "must never decrease, but do at row 3");
    assert_call_fails(g, map_five(g, (double[]){0, 0, 0, 0, 2}), "'length' has 3 entries");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(mixtral_renormalises_and_its_loss_multiplies_shares_by_probabilities),
        GRAPH_TEST(switch_drops_in_token_order_and_its_loss_counts_before_that),
        GRAPH_TEST(z_loss_and_entropy_are_means_over_tokens),
        GRAPH_TEST(experts_choose_their_best_tokens_and_later_those_above_a_threshold),
        GRAPH_TEST(the_bias_moves_the_choice_but_not_the_gates),
        GRAPH_TEST(vq_takes_the_nearest_code_or_draws_one),
        GRAPH_TEST(with_ema_counts_and_sums_follow_the_queries),
        GRAPH_TEST(gshard_makes_a_second_choice_with_twice_its_gate_as_the_chance),
        GRAPH_TEST(jitter_is_uniform_around_one),
        GRAPH_TEST(a_dense_block_that_skips_padding_gives_the_same),
        GRAPH_TEST(gated_experts_equal_a_weighted_sum_of_dense_blocks),
        GRAPH_TEST(removed_padding_comes_back_as_zeros),
        GRAPH_TEST(a_map_sees_each_sequence_apart_and_refuses_decreasing_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
