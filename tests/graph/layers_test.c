/* What the tests that walk the op table cannot know about the coarse ops: their values, sizes past
 * one tile, and their messages. */
#include <math.h>

#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/op.h"
#include "tests/support/graphs.h"

static void layer_norm_uses_the_biased_variance(void **state)
{
    wf_graph *g = *state;
    const wf_shape *shape = WF_SHAPE({"hidden", 2});
    wf_value *x = reals(g, shape, (double[]){1, 7});
    wf_value *scale = reals(g, shape, (double[]){5, 10});
    wf_value *bias = reals(g, shape, (double[]){1, 2});
    assert_values(g, wf_layer_norm(g, x, scale, bias, "hidden", 16), (double[]){-2, 8}, 2);
}

static void rms_norm_takes_off_no_mean(void **state)
{
    wf_graph *g = *state;
    const wf_shape *shape = WF_SHAPE({"hidden", 2});
    wf_value *x = reals(g, shape, (double[]){1, 7});
    wf_value *scale = reals(g, shape, (double[]){6, 12});
    assert_values(g, wf_rms_norm(g, x, scale, "hidden", 11), VALUES(1, 14));
}

static void rotary_turns_each_pair_at_its_own_frequency(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SHAPE({"length", 1}, {"d_kv", 4}), (double[]){1, 0, 0, 2});
    wf_value *positions = reals(g, WF_SHAPE({"length", 1}), (double[]){3});
    const double turned[] = {cos(3), -2 * sin(0.3), sin(3), 2 * cos(0.3)};
    assert_values(g, wf_rotary(g, x, positions, "d_kv", 100), turned, 4);
}

static void cross_entropy_survives_huge_and_masked_logits(void **state)
{
    wf_graph *g = *state;
    const double logits[] = {0, log(3), -INFINITY, 5000, 0, -5000};
    wf_value *x = reals(g, WF_SHAPE({"row", 2}, {"class", 3}), logits);
    wf_value *labels = constant(g, WF_INT32, WF_SHAPE({"row", 2}), (int32_t[]){0, 2});
    assert_values(g, wf_cross_entropy(g, x, labels, "class"), (double[]){log(4), 10000}, 2);
}

static void a_label_out_of_range_fails_the_call(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"row", 2}, {"class", 3}));
    wf_value *labels = constant(g, WF_INT32, WF_SHAPE({"row", 2}), (int32_t[]){0, 3});
    wf_value *loss = wf_cross_entropy(g, x, labels, "class");
    wf_error err = {0};
    wf_tensor *t = NULL;
    assert_false(wf_evaluate(&(wf_request){g, &loss, 1}, NULL, NULL, (wf_key){0}, &t, &err));
    assert_contains(err.message, "the label 3 is out of range: 'class' has 3 entries");
}

static void a_causal_query_averages_the_values_up_to_its_own(void **state)
{
    wf_graph *g = *state;
    wf_value *q = reals(g, WF_SHAPE({"length", 3}, {"d_kv", 1}), (double[]){9, 2 * log(3), 0});
    wf_value *k = reals(g, WF_SHAPE({"memory", 3}, {"d_kv", 1}), (double[]){0, 1, 50});
    wf_value *v = reals(g, WF_SHAPE({"memory", 3}, {"d_kv", 1}), (double[]){4, 8, 18});
    const wf_attention_spec spec = {"length", "memory", "d_kv", .scale = 0.5, .causal = true};
    assert_values(g, wf_attention(g, q, k, v, &spec), (double[]){4, 7, 10}, 3);
}

/* The result and the three gradients, by the kernels and then by the decomposition. */
static void build_attention(wf_graph *g, int64_t queries, int64_t keys, wf_attention_spec spec,
                            wf_value *outputs[8])
{
    const wf_shape *q_shape =
        WF_SHAPE({"batch", 2}, {"length", queries}, {"heads", 2}, {"d_kv", 9});
    const wf_shape *k_shape = WF_SHAPE({"batch", 2}, {"memory", keys}, {"heads", 2}, {"d_kv", 9});
    wf_value *in[] = {wf_normal(g, "q", q_shape), wf_normal(g, "k", k_shape),
                      wf_normal(g, "v", k_shape)};
    wf_value *dy = wf_normal(g, "dy", q_shape);
    outputs[0] = wf_attention(g, in[0], in[1], in[2], &spec);
    require(outputs[0]);
    const wf_node *node = outputs[0]->node;
    wf_op_decompose(g, node->op, node->attrs, node->inputs, &outputs[4]);
    for (int i = 0; i < 8; i += 4)
        wf_gradients(g, &outputs[i], &dy, 1, in, 3, &outputs[i + 1]);
}

/* The first example hides keys at both ends and between; the second hides them all. */
static wf_value *ragged_mask(wf_graph *g, int64_t keys)
{
    int32_t shown[2 * 80] = {0};
    for (int64_t i = 2; i < keys - 1; i++)
        shown[i] = i % 5 != 0;
    return constant(g, WF_INT32, WF_SHAPE({"batch", 2}, {"memory", keys}), shown);
}

static void attention_over_many_tiles_matches_its_decomposition(void **state)
{
    static const int64_t sizes[][2] = {{70, 70}, {100, 37}, {49, 80}, {2, 5}, {3, 0}, {0, 3}};
    wf_error err = {0};
    wf_sharding split;
    assert_ok(wf_sharding_parse(&split, "data:3", "length:data", &err), err);
    for (int i = 0; i < 8 * WF_COUNT(sizes); i++) {
        wf_value *outputs[8];
        wf_tensor *values[8];
        wf_attention_spec spec = {"length", "memory", "d_kv", 0.4, .causal = i & 1};
        if (i & 4) {
            spec.mask = ragged_mask(*state, sizes[i / 8][1]);
            spec.dropout = 0.3;
            spec.site = "weights";
        }
        build_attention(*state, sizes[i / 8][0], sizes[i / 8][1], spec, outputs);
        const wf_request request = {*state, outputs, 8};
        assert_ok(wf_evaluate(&request, i & 2 ? &split : NULL, NULL, (wf_key){0}, values, &err),
                  err);
        for (int j = 0; j < 4; j++) {
            assert_tensors_close(values[j], values[j + 4], 1e-12, 1e-12);
            wf_tensor_unref(values[j]);
            wf_tensor_unref(values[j + 4]);
        }
    }
}

static void operands_that_do_not_fit_are_refused_with_their_shapes(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"length", 4}, {"d_kv", 3}));
    wf_value *row = wf_normal(g, "row", WF_SHAPE({"length", 4}));
    wf_value *k = wf_normal(g, "k", WF_SHAPE({"memory", 4}, {"d_kv", 5}));
    assert_refused(g, wf_layer_norm(g, x, row, row, "d_kv", 0),
                   "the scale is [length=4], but must be [d_kv=3]");
    assert_refused(g, wf_rotary(g, x, row, "d_kv", 100), "'d_kv' must be even, but it is 3");
    assert_refused(g, wf_rotary(g, x, row, "length", 100), "the positions [length=4] do not fit");
    assert_refused(g, wf_rotary(g, x, row, "d_kv", 0), "must be above 0");
    assert_refused(g, wf_cross_entropy(g, x, wf_range(g, (wf_dim){"length", 5}), "d_kv"),
                   "the labels are [length=5], but the logits call for [length=4]");
    assert_refused(g, wf_attention(g, x, x, x, &(wf_attention_spec){"length", "length", "d_kv"}),
                   "need a name each");
    assert_refused(g, wf_attention(g, x, k, k, &(wf_attention_spec){"length", "memory", "d_kv"}),
                   "k is [memory=4, d_kv=5]");
    wf_value *one = wf_scalar(g, 1);
    wf_value *updated[3];
    wf_adam(g, &(wf_adam_inputs){x, x, x, x, one, row, one, one, one, one}, updated);
    assert_refused(g, updated[0], "'rate' is [length=4], but must be []");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(layer_norm_uses_the_biased_variance),
        GRAPH_TEST(rms_norm_takes_off_no_mean),
        GRAPH_TEST(rotary_turns_each_pair_at_its_own_frequency),
        GRAPH_TEST(cross_entropy_survives_huge_and_masked_logits),
        GRAPH_TEST(a_label_out_of_range_fails_the_call),
        GRAPH_TEST(a_causal_query_averages_the_values_up_to_its_own),
        GRAPH_TEST(attention_over_many_tiles_matches_its_decomposition),
        GRAPH_TEST(operands_that_do_not_fit_are_refused_with_their_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
