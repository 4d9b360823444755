/* These walk the op table, so a new op is covered by being listed. */
#include <math.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/save.h"
#include "tests/support/plugins.h"
#include "tests/support/trial.h"

static const double nudge = 1e-6;

static void for_each_op(wf_dtype real, void (*check)(const wf_op *op, test_trial *trial))
{
    for (int i = 0; i < wf_ops()->count; i++) {
        test_trial trial = trial_of_op(wf_ops()->rows[i], real);
        check(wf_ops()->rows[i], &trial);
        trial_free(&trial);
    }
}

static bool graph_has(const wf_graph *g, const wf_op *op)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_graph_node(g, id)->op == op)
            return true;
    return false;
}

static void check_row(const wf_op *op, test_trial *trial)
{
    if (!op->help || !op->shape || !graph_has(trial->g, op))
        test_fail("%s needs help, a shape rule, and an example that uses it", op->name);
}

static void every_op_has_help_and_an_example_that_uses_it(void **state)
{
    (void)state;
    for_each_op(WF_FLOAT64, check_row);
}

/* One program, called again and again as its feeds are edited. */
typedef struct {
    wf_engine *engine;
    wf_executable *executable;
    const test_trial *trial;
} probe;

static probe probe_of(const test_trial *trial, wf_value *y)
{
    wf_error err = {0};
    probe p = {wf_engine_new(NULL, 1, &err), NULL, trial};
    assert_ok(p.engine && wf_engine_initialize(p.engine, trial->g, 7, &err), err);
    const wf_request request = {.graph = trial->g, .outputs = &y, .output_count = 1};
    p.executable = wf_engine_load(p.engine, &request, &err);
    if (!p.executable)
        test_fail("%s: %s", trial->name, err.message);
    return p;
}

static double read_probe(const probe *p)
{
    wf_error err = {0};
    wf_tensor *t = NULL;
    assert_ok(wf_engine_call(p->engine, p->executable, &p->trial->feeds, (wf_key){7, 3}, &t, &err),
              err);
    const double value = wf_tensor_get(t, 0);
    wf_tensor_unref(t);
    return value;
}

static double slope_along(const probe *p, double *element)
{
    const double kept = *element;
    *element = kept + nudge;
    const double above = read_probe(p);
    *element = kept - nudge;
    const double below = read_probe(p);
    *element = kept;
    return (above - below) / (2 * nudge);
}

static void check_gradient(const wf_op *op, test_trial *trial)
{
    test_results results;
    trial_run(trial, NULL, &results);
    const probe loss = probe_of(trial, trial->outputs[TRIAL_LOSS]);
    for (int i = 0; i < trial->input_count; i++) {
        wf_tensor *x = trial->feeds.items[i].tensor;
        const int64_t stride = wf_tensor_count(x) / 100 * 2 + 1;
        for (int64_t j = 0; j < wf_tensor_count(x); j += stride) {
            const double want = slope_along(&loss, (double *)wf_tensor_edit(x) + j);
            const double got = wf_tensor_get(results.tensors[TRIAL_GRADIENTS + i], j);
            if (!(fabs(got - want) <= 1e-6 * fmax(1, fabs(want))))
                test_fail("%s: the gradient by element %d of input %d is %.9g, not %.9g", op->name,
                          (int)j, i, got, want);
        }
    }
    wf_engine_free(loss.engine);
    results_free(&results);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    for_each_op(WF_FLOAT64, check_gradient);
}

/* The tangent along the inputs themselves is the sum of each input times its gradient. */
static void check_tangent(const wf_op *op, test_trial *trial)
{
    wf_graph *g = trial->g;
    wf_value *tangent = NULL;
    wf_tangents(g, &trial->outputs[TRIAL_LOSS], 1, trial->inputs, trial->inputs, trial->input_count,
                &tangent);
    wf_value *expected = wf_scalar(g, 0);
    for (int i = 0; i < trial->input_count; i++)
        expected = wf_add(g, expected,
                          wf_dot(g, trial->inputs[i], trial->outputs[TRIAL_GRADIENTS + i], NULL));
    const probe got = probe_of(trial, tangent);
    const probe want = probe_of(trial, expected);
    if (!(fabs(read_probe(&got) - read_probe(&want)) <= 1e-10 * fmax(1, fabs(read_probe(&want)))))
        test_fail("%s: the tangent is %g, not %g", op->name, read_probe(&got), read_probe(&want));
    wf_engine_free(got.engine);
    wf_engine_free(want.engine);
}

static void tangents_are_the_transpose_of_gradients(void **state)
{
    (void)state;
    for_each_op(WF_FLOAT64, check_tangent);
}

static void run_with_kernels(const test_trial *trial, const char *name, test_results *results)
{
    wf_error err = {0};
    assert_ok(wf_kernel_set_select(name, &err), err);
    trial_run(trial, NULL, results);
}

static void check_kernels(const wf_op *op, test_trial *trial)
{
    (void)op;
    const char *active = wf_kernel_set_active()->name;
    const double tolerance = wf_graph_real(trial->g) == WF_FLOAT32 ? 2e-5 : 1e-12;
    test_results plain;
    run_with_kernels(trial, "plain", &plain);
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set; set++) {
        if ((*set)->bfloat16) /* These graphs do not round, so it would repeat another set. */
            continue;
        test_results got;
        run_with_kernels(trial, (*set)->name, &got);
        assert_results_agree(trial, &got, &plain, tolerance, (*set)->name);
        results_free(&got);
    }
    results_free(&plain);
    wf_error err = {0};
    assert_ok(wf_kernel_set_select(active, &err), err);
}

static void every_kernel_set_matches_the_plain_one(void **state)
{
    (void)state;
    for_each_op(WF_FLOAT32, check_kernels);
    for_each_op(WF_FLOAT64, check_kernels);
}

/* `other` has the trial's outputs in another graph, which this frees. */
static void compare_with(const test_trial *trial, const test_trial *other, double tolerance,
                         const char *how)
{
    test_results got;
    test_results want;
    trial_run(other, NULL, &got);
    trial_run(trial, NULL, &want);
    assert_results_agree(trial, &got, &want, tolerance, how);
    results_free(&got);
    results_free(&want);
    wf_graph_free(other->g);
}

static bool decompose_one_op(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                             wf_value **outputs)
{
    if (node->op != *(const wf_op **)copy->context)
        return false;
    wf_op_decompose(copy->to, node->op, node->attrs, inputs, outputs);
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = wf_broadcast(copy->to, outputs[i], &node->outputs[i].shape);
    return true;
}

static void check_decomposition(const wf_op *op, test_trial *trial)
{
    if (!wf_op_decomposes(op))
        return;
    test_trial other = *trial;
    other.g = new_graph(WF_FLOAT64);
    wf_copy copy = {.from = trial->g, .to = other.g, .rewrite = decompose_one_op, .context = &op};
    wf_copy_values(&copy, trial->outputs, TRIAL_GRADIENTS + trial->input_count, other.outputs);
    wf_copy_finish(&copy);
    compare_with(trial, &other, 1e-12, "decomposed");
}

static void coarse_ops_match_their_decompositions(void **state)
{
    (void)state;
    for_each_op(WF_FLOAT64, check_decomposition);
}

static void check_saving(const wf_op *op, test_trial *trial)
{
    const int count = TRIAL_GRADIENTS + trial->input_count;
    for (int i = 0; i < count; i++)
        wf_graph_export(trial->g, wf_format("result %d", i).text, trial->outputs[i]);
    wf_error err = {0};
    wf_bundle tensors = {0};
    json_t *saved = wf_graph_save(trial->g, &tensors, &err);
    test_trial other = *trial;
    other.g = saved ? wf_graph_load(saved, &tensors, &err) : NULL;
    if (!other.g)
        test_fail("%s: %s", op->name, err.message);
    json_decref(saved);
    wf_bundle_clear(&tensors);
    for (int i = 0; i < count; i++)
        other.outputs[i] = wf_graph_exported(other.g, wf_format("result %d", i).text);
    compare_with(trial, &other, 0, "saved and loaded");
}

static void a_saved_graph_gives_the_same_bits(void **state)
{
    (void)state;
    for_each_op(WF_FLOAT32, check_saving);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_has_help_and_an_example_that_uses_it),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(tangents_are_the_transpose_of_gradients),
        cmocka_unit_test(every_kernel_set_matches_the_plain_one),
        cmocka_unit_test(coarse_ops_match_their_decompositions),
        cmocka_unit_test(a_saved_graph_gives_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
