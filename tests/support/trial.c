#include "tests/support/trial.h"

#include <math.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"

wf_graph *new_graph(wf_dtype real)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(real, &err);
    assert_ok(g, err);
    return g;
}

wf_sharding sharding_of(const char *mesh, const char *layout)
{
    wf_sharding sharding;
    wf_error err = {0};
    assert_ok(wf_sharding_parse(&sharding, mesh, layout, &err), err);
    return sharding;
}

wf_tensor *seeded_tensor(wf_dtype dtype, const wf_shape *shape, const char *site)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(dtype, shape, NULL, &err);
    assert_ok(t, err);
    wf_random random = wf_random_start((wf_key){0}, wf_random_site(site), 0);
    for (int64_t i = 0; i < wf_tensor_count(t); i++) {
        const double u = 2 * wf_random_uniform(&random) - 1;
        wf_element_set(dtype, wf_tensor_edit(t), i, copysign(0.1, u) + 0.9 * u);
    }
    return t;
}

static void add_input(test_trial *trial, wf_value *x)
{
    wf_error err = {0};
    wf_tensor *t = seeded_tensor(x->dtype, &x->shape, wf_value_name(x));
    assert_ok(wf_bundle_put(&trial->feeds, wf_value_name(x), t, &err), err);
    wf_tensor_unref(t);
    require(trial->input_count < TRIAL_INPUTS);
    trial->inputs[trial->input_count++] = x;
}

static void check_built(const test_trial *trial)
{
    wf_error err = {0};
    if (!wf_graph_check(trial->g, &err))
        test_fail("%s: %s", trial->name, err.message);
}

test_trial trial_of(const char *name, wf_graph *g, wf_value *y)
{
    test_trial trial = {.name = name, .g = g};
    check_built(&trial);
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_value_is_input(wf_graph_node(g, id)->outputs))
            add_input(&trial, wf_graph_node(g, id)->outputs);
    wf_tensor *weights = seeded_tensor(wf_graph_real(g), &y->shape, "weights");
    trial.outputs[TRIAL_VALUE] = y;
    trial.outputs[TRIAL_LOSS] = wf_sum(g, wf_mul(g, y, wf_constant(g, weights)), NULL);
    wf_tensor_unref(weights);
    wf_gradients(g, &trial.outputs[TRIAL_LOSS], NULL, 1, trial.inputs, trial.input_count,
                 trial.outputs + TRIAL_GRADIENTS);
    check_built(&trial);
    return trial;
}

test_trial trial_of_op(const wf_op *op, wf_dtype real)
{
    wf_graph *g = new_graph(real);
    return trial_of(op->name, g, wf_op_example(g, op));
}

void trial_free(test_trial *trial)
{
    wf_bundle_clear(&trial->feeds);
    wf_graph_free(trial->g);
}

wf_request trial_request(const test_trial *trial)
{
    return (wf_request){.graph = trial->g,
                        .outputs = trial->outputs,
                        .output_count = TRIAL_GRADIENTS + trial->input_count};
}

bool trial_run(const test_trial *trial, const wf_sharding *sharding, test_results *results)
{
    const wf_request request = trial_request(trial);
    wf_error err = {0};
    *results = (test_results){0};
    if (wf_evaluate(&request, sharding, &trial->feeds, (wf_key){7, 3}, results->tensors, &err))
        return true;
    if (!sharding || !strstr(err.message, "illegal layout"))
        test_fail("%s: %s", trial->name, err.message);
    return false;
}

void results_free(test_results *results)
{
    for (int i = 0; i < WF_COUNT(results->tensors); i++)
        wf_tensor_unref(results->tensors[i]);
}

static double scale_of(const wf_tensor *t)
{
    double largest = 1;
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        largest = fmax(largest, fabs(wf_tensor_get(t, i)));
    return largest;
}

void assert_results_agree(const test_trial *trial, const test_results *got,
                          const test_results *want, double tolerance, const char *how)
{
    for (int i = 0; i < TRIAL_GRADIENTS + trial->input_count; i++) {
        require(
            wf_shape_equal(wf_tensor_shape(got->tensors[i]), wf_tensor_shape(want->tensors[i])));
        const double allowed = tolerance * scale_of(want->tensors[i]);
        for (int64_t j = 0; j < wf_tensor_count(want->tensors[i]); j++) {
            const double a = wf_tensor_get(got->tensors[i], j);
            const double b = wf_tensor_get(want->tensors[i], j);
            if (!(fabs(a - b) <= allowed))
                test_fail("%s, %s: element %d of result %d is %.17g, not %.17g", trial->name, how,
                          (int)j, i, a, b);
        }
    }
}
