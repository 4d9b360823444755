#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/narrow.h"
#include "src/shard/passes.h"
#include "tests/support/trial.h"

#define BATCH      \
    {              \
        "batch", 3 \
    }
#define LENGTH      \
    {               \
        "length", 7 \
    }
#define WIDTH      \
    {              \
        "width", 4 \
    }

typedef wf_value *lookup(wf_graph *g, wf_value *x, wf_value *ids, const char *name);

/* A transformer's layer, with a signal for each position that lacks the batch. */
static wf_value *layer(wf_graph *g, bool causal)
{
    const wf_names *keys = WF_NAMES("memory");
    wf_value *x = wf_tanh(g, wf_example_input(g, WF_SHAPE(BATCH, LENGTH, WIDTH)));
    wf_value *weight = wf_example_input(g, WF_SHAPE(WIDTH, {"depth", 5}));
    wf_value *bias = wf_example_input(g, WF_SHAPE(WIDTH));
    wf_value *signal = wf_example_input(g, WF_SHAPE(LENGTH, {"depth", 5}));
    wf_value *q = wf_add(g, wf_dot(g, x, weight, NULL), wf_exp(g, signal));
    wf_value *k = wf_rename(g, wf_dot(g, wf_square(g, x), weight, NULL), WF_NAMES("length"), keys);
    const wf_attention_spec spec = {"length", "memory", "depth", .scale = 0.5, .causal = causal};
    wf_value *read = wf_dot(g, wf_attention(g, q, k, k, &spec), weight, NULL);
    return wf_exact_gelu(g, wf_layer_norm(g, wf_add(g, x, read), bias, bias, "width", 0.01));
}

static test_trial trial_with(lookup *look_up, const wf_shape *picks, bool causal)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *x = layer(g, causal);
    return trial_of("layer", g, look_up(g, x, wf_example_ids(g, picks, 7), "length"));
}

/* How many of the nodes of an op that the value needs still have all the positions. */
static int count_whole(const test_trial *trial, const char *op)
{
    wf_error err = {0};
    int *uses = wf_count_uses(trial->g, trial->outputs, 1, &err);
    assert_non_null(uses);
    int count = 0;
    for (int id = 0; id < wf_graph_node_count(trial->g); id++) {
        const wf_node *node = wf_graph_node(trial->g, id);
        count += wf_node_is_used(node, uses) && wf_same(node->op->name, op) &&
                 wf_shape_find(&node->outputs->shape, "length") >= 0;
    }
    free(uses);
    return count;
}

static void values_and_gradients_are_those_of_a_late_lookup(void **state)
{
    (void)state;
    const wf_shape *const picks[] = {
        WF_SCALAR,
        WF_SHAPE(BATCH),
        WF_SHAPE({"pick", 2}),
        WF_SHAPE(BATCH, {"pick", 9}),
        WF_SHAPE({"pick", 2}, BATCH),
        WF_SHAPE({"row", 2}, {"column", 2}),
        WF_SHAPE(LENGTH),
    };
    const wf_sharding split = sharding_of("all:2", "batch:all");
    for (int i = 0; i < 2 * WF_COUNT(picks); i++) {
        test_trial early = trial_with(wf_gather_early, picks[i / 2], i % 2);
        test_trial late = trial_with(wf_gather, picks[i / 2], i % 2);
        test_results got;
        test_results want;
        assert_true(wf_shape_equal(&early.outputs[0]->shape, &late.outputs[0]->shape));
        assert_true(trial_run(&early, &split, &got));
        assert_true(trial_run(&late, NULL, &want));
        assert_results_agree(&early, &got, &want, 1e-12, "looked up early");
        results_free(&got);
        results_free(&want);
        trial_free(&early);
        trial_free(&late);
    }
}

static void only_the_keys_are_made_for_every_position(void **state)
{
    (void)state;
    test_trial trial = trial_with(wf_gather_early, WF_SCALAR, false);
    assert_int_equal(count_whole(&trial, "product"), 1);
    assert_int_equal(count_whole(&trial, "tanh"), 1);
    assert_int_equal(count_whole(&trial, "attention"), 0);
    assert_int_equal(count_whole(&trial, "layer_norm"), 0);
    trial_free(&trial);
}

static void causal_attention_keeps_its_queries(void **state)
{
    (void)state;
    test_trial trial = trial_with(wf_gather_early, WF_SHAPE(BATCH), true);
    assert_int_equal(count_whole(&trial, "product"), 2);
    assert_int_equal(count_whole(&trial, "attention"), 1);
    assert_int_equal(count_whole(&trial, "layer_norm"), 0);
    trial_free(&trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_gradients_are_those_of_a_late_lookup),
        cmocka_unit_test(only_the_keys_are_made_for_every_position),
        cmocka_unit_test(causal_attention_keeps_its_queries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
