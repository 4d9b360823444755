/* precision=bfloat16, on the fastest kernels that have it: native ones, or else emulated. */
#include <math.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/graph/save.h"
#include "src/models/family.h"
#include "src/models/programs.h"
#include "src/nn/dispatch.h"
#include "src/nn/router.h"
#include "tests/support/plugins.h"
#include "tests/support/training.h"

static int select_bfloat16(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_kernel_set *const *set = wf_kernel_sets();
    while (!(*set)->bfloat16)
        set++;
    return wf_kernel_set_select((*set)->name, &err) ? 0 : -1;
}

/* |got - want| / |want| */
static double distance(const wf_tensor *got, const wf_tensor *want)
{
    double error = 0;
    double size = 0;
    for (int64_t i = 0; i < wf_tensor_count(want); i++) {
        error = hypot(error, wf_tensor_get(got, i) - wf_tensor_get(want, i));
        size = hypot(size, wf_tensor_get(want, i));
    }
    return error / size;
}

enum { MOST_RESULTS = 8 };

/* An op's example, and the gradient of each real input. Returns how many results those are. */
static int compute_example(const char *name, bool rounded, wf_tensor **results)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    const wf_op *op = wf_registry_find(wf_ops(), name, &err);
    assert_ok(g && op, err);
    wf_graph_round(g, rounded);
    wf_value *values[MOST_RESULTS] = {wf_op_example(g, op)};
    wf_graph_round(g, false);
    wf_value *inputs[MOST_RESULTS];
    wf_bundle feeds = {0};
    wf_random random = wf_random_start((wf_key){4, 0}, 0, 0);
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (!wf_same(x->node->op->name, "input"))
            continue;
        wf_tensor *t = wf_tensor_new(x->dtype, &x->shape, NULL, &err);
        require(t && feeds.count + 1 < MOST_RESULTS);
        for (int64_t i = 0; i < wf_tensor_count(t); i++)
            wf_element_set(x->dtype, wf_tensor_edit(t), i, 2 * wf_random_uniform(&random) - 1);
        inputs[feeds.count] = x;
        assert_ok(wf_bundle_put(&feeds, wf_value_name(x), t, &err), err);
        wf_tensor_unref(t);
    }
    const int count = (int)feeds.count + 1;
    wf_value *seed = wf_normal(g, "seed", &values[0]->shape);
    wf_gradients(g, values, &seed, 1, inputs, count - 1, values + 1);
    compute_on("", "", &(wf_request){g, values, count}, NULL, &feeds, results);
    wf_bundle_clear(&feeds);
    wf_graph_free(g);
    return count;
}

static void each_kind_of_product_rounds_forward_and_backward_and_stays_close(void **state)
{
    (void)state;
    static const char *const ops[] = {"product", "grouped_product", "convolution", "attention",
                                      "local_attention"};
    for (int i = 0; i < WF_COUNT(ops); i++) {
        wf_tensor *want[MOST_RESULTS];
        wf_tensor *got[MOST_RESULTS];
        const int count = compute_example(ops[i], false, want);
        compute_example(ops[i], true, got);
        for (int j = 0; j < count; j++) {
            const double off = distance(got[j], want[j]);
            if (!(off > 1e-4 && off < 2e-2))
                test_fail("%s: result %d is off by %g", ops[i], j, off);
            wf_tensor_unref(got[j]);
            wf_tensor_unref(want[j]);
        }
    }
}

static bool is_product(const wf_node *node)
{
    return strstr(node->op->name, "product") || strstr(node->op->name, "attention");
}

static bool touches(const wf_node *node, const char *dim)
{
    for (int i = 0; i < node->input_count; i++)
        if (wf_shape_find(&node->inputs[i]->shape, dim) >= 0)
            return true;
    return false;
}

/* Through the saved form, as a run gets it. */
static wf_graph *stored_model(const wf_config *config)
{
    wf_error err = {0};
    wf_bundle tensors = {0};
    wf_graph *built = wf_model_build(config, true, &err);
    json_t *saved = built ? wf_graph_save(built, &tensors, &err) : NULL;
    wf_graph *g = saved ? wf_graph_load(saved, &tensors, &err) : NULL;
    assert_ok(g, err);
    json_decref(saved);
    wf_bundle_clear(&tensors);
    wf_graph_free(built);
    return g;
}

static void routers_and_optimizers_are_not_rounded(void **state)
{
    (void)state;
    for (int i = 0; wf_router_at(i); i++) {
        wf_error err = {0};
        wf_config *config =
            small_config(wf_format("precision=bfloat16, router=%s", wf_router_at(i)->name).text);
        wf_graph *g = stored_model(config);
        wf_model_program program = {0};
        assert_ok(wf_step_program(&program, g, config, &err), err);
        int counts[2] = {0};
        for (int id = 0; id < wf_graph_node_count(g); id++) {
            const wf_node *node = wf_graph_node(g, id);
            if (!is_product(node))
                continue;
            const bool exact = touches(node, WF_CHOICE) || wf_same(node->scope, "optimizer");
            if (exact || touches(node, "d_ff") || touches(node, "heads")) {
                assert_int_equal(node->rounded, !exact);
                counts[exact]++;
            }
        }
        assert_true(counts[0] > 0 && counts[1] > 0);
        wf_model_program_clear(&program);
        wf_graph_free(g);
        wf_config_free(config);
    }
}

enum { STEPS = 3 };

static void train_on(training *t, const char *precision, const char *mesh, const char *layout)
{
    const wf_phrase settings = wf_format("precision=%s", precision);
    const wf_train_options options = {STEPS, .where.mesh = mesh, .where.layout = layout, .seed = 3};
    assert_ok(train_small(t, settings.text, options), t->error);
}

static double first_norm(const training *t)
{
    return training_metric(t, "grad_norm", 1);
}

static void a_layout_changes_much_less_than_the_rounding_does(void **state)
{
    (void)state;
    static const char *const layouts[][2] = {
        {"data:8", "batch:data"},
        {"model:2", "heads:model;d_ff:model"},
        {"data:2;model:3", "batch:data;experts:model;vocab:model"},
    };
    training exact = {0};
    training one = {0};
    train_on(&exact, "float32", "", "");
    train_on(&one, "bfloat16", "", "");
    assert_true(first_norm(&one) != first_norm(&exact));
    assert_close(first_norm(&one), first_norm(&exact), 1e-2, 0);
    assert_close(training_metric(&one, "eval/loss", STEPS),
                 training_metric(&exact, "eval/loss", STEPS), 1e-3, 0);
    const double rounding = fabs(first_norm(&one) - first_norm(&exact));
    for (int i = 0; i < WF_COUNT(layouts); i++) {
        training t = {0};
        train_on(&t, "bfloat16", layouts[i][0], layouts[i][1]);
        assert_close(first_norm(&t), first_norm(&one), 0, rounding / 4);
        assert_close(training_metric(&t, "loss", 1), training_metric(&one, "loss", 1), 1e-5, 0);
        training_clear(&t);
    }
    training_clear(&one);
    training_clear(&exact);
}

static void a_frame_predictor_learns_as_it_does_in_float32(void **state)
{
    (void)state;
    static const char *const precisions[] = {"float32", "bfloat16"};
    training t[2] = {0};
    for (int i = 0; i < 2; i++) {
        const wf_phrase settings =
            wf_format("frame_height=9, frame_width=13, batch_size=2, eval_examples=2, precision=%s",
                      precisions[i]);
        wf_config *config = preset_config("next_frame_tiny", settings.text);
        const wf_train_options options = {STEPS, .where.mesh = "data:1"};
        assert_ok(training_start(&t[i], config, "moving_shapes", options), t[i].error);
        wf_config_free(config);
    }
    const double exact = training_metric(&t[0], "grad_norm", STEPS);
    assert_true(training_metric(&t[1], "grad_norm", STEPS) != exact);
    assert_close(training_metric(&t[1], "grad_norm", STEPS), exact, 2e-2, 0);
    training_clear(&t[0]);
    training_clear(&t[1]);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_product_rounds_forward_and_backward_and_stays_close),
        cmocka_unit_test(routers_and_optimizers_are_not_rounded),
        cmocka_unit_test(a_layout_changes_much_less_than_the_rounding_does),
        cmocka_unit_test(a_frame_predictor_learns_as_it_does_in_float32),
    };
    return cmocka_run_group_tests(tests, select_bfloat16, NULL);
}
