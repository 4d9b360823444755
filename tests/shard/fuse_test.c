/* Fused float32 programs against graphs that are left as they are, such as those in float64. */
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/shard/program.h"
#include "tests/support/trial.h"

typedef wf_value *activation(wf_graph *g, wf_value *x);

static wf_value *input(wf_graph *g, const char *name, const wf_shape *shape)
{
    return wf_input(g, name, wf_graph_real(g), shape);
}

/* x + down(activation(up(norm(x)))), with biases. */
static test_trial residual_block(wf_dtype real, activation *activate, bool centred)
{
    const wf_dim d = {"d", 36};
    const wf_dim ff = {"ff", 270};
    wf_graph *g = new_graph(real);
    wf_value *x = input(g, "x", WF_SHAPE({"batch", 3}, {"length", 5}, d));
    wf_value *scale = input(g, "scale", WF_SHAPE(d));
    wf_value *h = centred ? wf_layer_norm(g, x, scale, input(g, "shift", WF_SHAPE(d)), "d", 0.01)
                          : wf_rms_norm(g, x, scale, "d", 0.01);
    h = wf_dot(g, h, input(g, "up", WF_SHAPE(d, ff)), NULL);
    h = activate(g, wf_add(g, h, input(g, "up bias", WF_SHAPE(ff))));
    h = wf_dot(g, h, input(g, "down", WF_SHAPE(ff, d)), NULL);
    h = wf_add(g, h, input(g, "down bias", WF_SHAPE(d)));
    return trial_of("residual block", g, wf_add(g, x, h));
}

static int count_steps(const test_trial *trial, const char *mesh, const char *layout,
                       const char *op)
{
    wf_error err = {0};
    const wf_request request = trial_request(trial);
    const wf_sharding sharding = sharding_of(mesh, layout);
    wf_program *program = wf_lower(&request, &sharding, &err);
    assert_ok(program, err);
    int count = 0;
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        count += step->kind == WF_STEP_KERNEL && wf_same(step->node->op->name, op);
    }
    wf_program_free(program);
    return count;
}

static void a_block_has_no_pass_for_its_activation_residual_or_biases(void **state)
{
    (void)state;
    test_trial trial = residual_block(WF_FLOAT32, wf_gelu, true);
    assert_int_equal(count_steps(&trial, "all:3", "batch:all", "product_map"), 3);
    assert_int_equal(count_steps(&trial, "all:3", "batch:all", "product_sum"), 2);
    assert_int_equal(count_steps(&trial, "all:3", "batch:all", "norm_backward_add"), 1);
    assert_int_equal(count_steps(&trial, "all:3", "batch:all", "add"), 0);
    assert_int_equal(count_steps(&trial, "all:3", "batch:all", "gelu"), 0);
    assert_int_equal(count_steps(&trial, "all:3", "batch:all", "gelu_grad"), 0);
    trial_free(&trial);
}

static void a_product_whose_rows_or_terms_are_split_stays_alone(void **state)
{
    (void)state;
    test_trial trial = residual_block(WF_FLOAT32, wf_gelu, true);
    assert_int_equal(count_steps(&trial, "all:2", "ff:all", "product_map"), 2);
    assert_int_equal(count_steps(&trial, "all:2", "ff:all", "product_sum"), 1);
    trial_free(&trial);
}

static void compare_under_layouts(activation *activate, bool centred)
{
    static const char *const layouts[][2] = {
        {"all:1", ""},      {"all:2", "batch:all"},      {"all:4", "batch:all"},
        {"all:2", "d:all"}, {"r:2;c:2", "batch:r;ff:c"},
    };
    test_trial exact = residual_block(WF_FLOAT64, activate, centred);
    test_trial fused = residual_block(WF_FLOAT32, activate, centred);
    assert_int_equal(count_steps(&exact, "all:1", "", "product_map"), 0);
    test_results want;
    assert_true(trial_run(&exact, NULL, &want));
    for (int i = 0; i < WF_COUNT(layouts); i++) {
        const wf_sharding sharding = sharding_of(layouts[i][0], layouts[i][1]);
        test_results got;
        assert_true(trial_run(&fused, &sharding, &got));
        assert_results_agree(&fused, &got, &want, 2e-5, layouts[i][1]);
        results_free(&got);
    }
    results_free(&want);
    trial_free(&exact);
    trial_free(&fused);
}

static void values_and_gradients_are_those_of_the_unfused_graph(void **state)
{
    (void)state;
    compare_under_layouts(wf_gelu, true);
    compare_under_layouts(wf_relu, false);
}

/* Nearly the smallest product that is done in slabs, in both directions. Unless it is
 * `fused`, other names keep its ops apart. */
static test_trial large_layer(bool fused)
{
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_value *x = input(g, "x", WF_SHAPE({"batch", 1040}, {"d", 1040}));
    wf_value *w = input(g, "w", WF_SHAPE({"d", 1040}, {"ff", 1000}));
    wf_value *gate = input(g, "gate", WF_SHAPE({"batch", 1040}, {"ff", 1000}));
    wf_value *bias = input(g, "bias", WF_SHAPE({"ff", 1000}));
    wf_value *y = wf_dot(g, x, w, NULL);
    if (fused)
        return trial_of("large layer", g, wf_mul(g, gate, wf_add(g, y, bias)));
    wf_value *apart = wf_rename(g, y, WF_NAMES("ff"), WF_NAMES("other"));
    apart = wf_add(g, apart, wf_rename(g, bias, WF_NAMES("ff"), WF_NAMES("other")));
    apart = wf_rename(g, apart, WF_NAMES("other"), WF_NAMES("ff"));
    return trial_of("large layer", g, wf_mul(g, gate, apart));
}

static void each_slab_of_a_large_product_gets_its_share(void **state)
{
    (void)state;
    test_trial trials[] = {large_layer(false), large_layer(true)};
    test_results results[2];
    for (int i = 0; i < 2; i++) {
        assert_int_equal(count_steps(&trials[i], "all:1", "", "product_map"), i);
        assert_int_equal(count_steps(&trials[i], "all:1", "", "product_sum"), i);
        assert_true(trial_run(&trials[i], NULL, &results[i]));
    }
    assert_results_agree(&trials[1], &results[1], &results[0], 2e-5, "fused");
    for (int i = 0; i < 2; i++) {
        results_free(&results[i]);
        trial_free(&trials[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_has_no_pass_for_its_activation_residual_or_biases),
        cmocka_unit_test(a_product_whose_rows_or_terms_are_split_stays_alone),
        cmocka_unit_test(values_and_gradients_are_those_of_the_unfused_graph),
        cmocka_unit_test(each_slab_of_a_large_product_gets_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
