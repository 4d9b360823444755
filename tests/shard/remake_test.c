/* Cheap values are made again for the backward pass, and not kept. */
#include <math.h>

#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/graph/layers.h"
#include "src/graph/op.h"
#include "src/shard/program.h"
#include "tests/support/graphs.h"

enum { LAYERS = 4 };

/* The gradients of the weights of some layers, each of which reads its norm under another name. */
static wf_request normed_layers(wf_graph *g, wf_value *gradients[LAYERS])
{
    const wf_dim width = {"d", 16};
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"row", 1024}, width));
    wf_value *scale = wf_uniform(g, "scale", WF_SHAPE(width));
    wf_value *weights[LAYERS];
    for (int i = 0; i < LAYERS; i++) {
        weights[i] = wf_normal(g, wf_format("w%d", i).text, WF_SHAPE({"from", 16}, width));
        wf_value *norm = wf_rms_norm(g, x, scale, "d", 1e-6);
        x = wf_dot(g, wf_rename(g, norm, WF_NAMES("d"), WF_NAMES("from")), weights[i], NULL);
    }
    wf_value *loss = wf_dot(g, x, x, NULL);
    wf_gradients(g, &loss, NULL, 1, weights, LAYERS, gradients);
    return (wf_request){.graph = g, .outputs = gradients, .output_count = LAYERS};
}

static int count_norms(const wf_request *request, const wf_sharding *sharding)
{
    wf_error err = {0};
    wf_program *program = wf_lower(request, sharding, &err);
    assert_ok(program, err);
    int count = 0;
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_node *node = program->steps.items[i].node;
        count += node && wf_same(node->op->name, "rms_norm");
    }
    wf_program_free(program);
    return count;
}

/* On four devices the slices are too small to be worth it. */
static void a_norm_is_made_twice_and_the_gradients_stay_the_same(void **state)
{
    wf_value *gradients[LAYERS];
    const wf_request request = normed_layers(*state, gradients);
    const wf_sharding shardings[] = {sharding_of("a:1", "row:a"), sharding_of("a:4", "row:a")};
    assert_true(count_norms(&request, &shardings[0]) > LAYERS);
    assert_int_equal(count_norms(&request, &shardings[1]), LAYERS);

    wf_error err = {0};
    wf_tensor *results[2][LAYERS];
    for (int i = 0; i < 2; i++)
        assert_ok(
            wf_evaluate(&request, &shardings[i], &(wf_bundle){0}, (wf_key){0}, results[i], &err),
            err);
    for (int i = 0; i < LAYERS; i++) {
        const double *remade = wf_tensor_data(results[0][i]);
        const double *kept = wf_tensor_data(results[1][i]);
        for (int64_t j = 0; j < wf_tensor_count(results[0][i]); j++)
            assert_true(fabs(remade[j] - kept[j]) < 1e-9 * (1 + fabs(kept[j])));
        wf_tensor_unref(results[0][i]);
        wf_tensor_unref(results[1][i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_norm_is_made_twice_and_the_gradients_stay_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
