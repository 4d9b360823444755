/* The layout changes the speed, never the answer: every op, and seeded random graphs. */
#include "src/engine/plan.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/ragged.h"
#include "tests/support/growing.h"
#include "tests/support/plugins.h"

/* Returns whether the layout is legal. */
static bool compare_layout(const test_trial *trial, const test_results *want, const char *mesh,
                           const char *layout)
{
    const wf_sharding sharding = sharding_of(mesh, layout);
    test_results got;
    if (!trial_run(trial, &sharding, &got))
        return false;
    assert_results_agree(trial, &got, want, 1e-11, wf_format("%s with %s", mesh, layout).text);
    results_free(&got);
    return true;
}

static void split_each_dim_and_pair(const test_trial *trial, const test_results *want)
{
    const dim_list dims = dims_of(trial->g);
    for (int i = 0; i < dims.count; i++) {
        const char *dim = dims.names[i];
        if (!compare_layout(trial, want, "a:4", wf_format("%s:a", dim).text))
            test_fail("%s: one rule, for '%s', is always legal", trial->name, dim);
        for (int j = 0; j < i; j++) {
            const char *other = dims.names[j];
            require(
                compare_layout(trial, want, "a:2;b:2", wf_format("%s:a;%s:b", dim, other).text));
            compare_layout(trial, want, "a:3", wf_format("%s:a;%s:a", dim, other).text);
        }
    }
}

static void every_op_agrees_with_one_device(void **state)
{
    (void)state;
    for (int i = 0; i < wf_ops()->count; i += TEST_STRIDE) {
        test_trial trial = trial_of_op(wf_ops()->rows[i], WF_FLOAT64);
        test_results want;
        trial_run(&trial, NULL, &want);
        split_each_dim_and_pair(&trial, &want);
        results_free(&want);
        trial_free(&trial);
    }
}

static const char *const meshes[] = {"a:2", "a:3", "a:2;b:2", "a:3;b:2", "a:2;b:2;c:2"};

static void count_planned(const json_t *plan, wf_traffic *planned, bool *bounded)
{
    static const char *const kinds[] = {"all-reduce", "all-gather", "all-to-all",
                                        "halo",       "halo-sum",   "reduce-scatter"};
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(plan, "collectives"), i, item)
    {
        *bounded |= json_is_true(json_object_get(item, "bound"));
        for (int kind = 0; kind < WF_COUNT(kinds); kind++)
            if (wf_same(json_string_value(json_object_get(item, "kind")), kinds[kind]))
                planned->collectives[kind] += json_integer_value(json_object_get(item, "times"));
    }
    json_array_foreach(json_object_get(plan, "devices"), i, item) planned->within_bytes +=
        json_integer_value(json_object_get(item, "sent_bytes"));
}

/* Adds the collectives of one call to `seen`. */
static void compare_plan_with_traffic(const test_trial *trial, const wf_sharding *sharding,
                                      wf_traffic *seen)
{
    const wf_request request = trial_request(trial);
    wf_error err = {0};
    wf_engine *engine = wf_engine_new(sharding, 1, &err);
    const wf_executable *executable = engine ? wf_engine_load(engine, &request, &err) : NULL;
    test_results results = {0};
    assert_ok(executable && wf_engine_call(engine, executable, &trial->feeds, (wf_key){0},
                                           results.tensors, &err),
              err);
    json_t *plan = wf_plan(&request, sharding, &err);
    assert_ok(plan, err);
    wf_traffic planned = {0};
    bool bounded = false;
    count_planned(plan, &planned, &bounded);
    int64_t sent = 0;
    for (int device = 0; device < wf_device_count(sharding); device++) {
        const wf_traffic real = wf_engine_traffic(engine, device);
        assert_memory_equal(real.collectives, planned.collectives, sizeof real.collectives);
        sent += real.within_bytes;
    }
    assert_in_range(sent, bounded ? 0 : planned.within_bytes, planned.within_bytes);
    for (int kind = 0; kind < WF_COUNT(seen->collectives); kind++)
        seen->collectives[kind] += planned.collectives[kind];
    json_decref(plan);
    results_free(&results);
    wf_engine_free(engine);
}

/* Returns how many of the layouts were legal. */
static int try_random_layouts(grower *w, const test_trial *trial, wf_traffic *seen)
{
    const dim_list dims = dims_of(trial->g);
    test_results want;
    trial_run(trial, NULL, &want);
    int legal = 0;
    for (int i = 0; i < WF_COUNT(meshes); i++) {
        const wf_phrase layout = random_layout(w, &dims, sharding_of(meshes[i], "").mesh.rank);
        if (!compare_layout(trial, &want, meshes[i], layout.text))
            continue;
        const wf_sharding sharding = sharding_of(meshes[i], layout.text);
        if (legal++ == 0)
            compare_plan_with_traffic(trial, &sharding, seen);
    }
    results_free(&want);
    return legal;
}

static void random_graphs_agree_with_one_device_and_send_what_the_plan_says(void **state)
{
    (void)state;
    enum { GRAPHS = 120 };
    int legal = 0;
    wf_traffic seen = {0};
    for (uint64_t seed = 0; seed < GRAPHS; seed += TEST_STRIDE) {
        grower w = new_grower(WF_FLOAT64, seed, 1);
        const wf_phrase name = wf_format("graph %d", (int)seed);
        test_trial trial = random_trial(&w, name.text);
        legal += try_random_layouts(&w, &trial, &seen);
        trial_free(&trial);
    }
    assert_true(legal > 2 * GRAPHS / TEST_STRIDE);
    for (int kind = 0; kind < WF_COUNT(seen.collectives); kind++)
        assert_true(seen.collectives[kind] > 0);
}

static bool share_some_inputs(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                              wf_value **outputs)
{
    wf_value *shared[TRIAL_INPUTS];
    require(node->input_count <= WF_COUNT(shared));
    for (int i = 0; i < node->input_count; i++) {
        const bool can = wf_dtype_is_real(inputs[i]->dtype) && !wf_ragged_of(inputs[i]).counts;
        const wf_mark_kind kinds[] = {WF_MARK_NONE, WF_MARK_NONE, WF_MARK_SHARED, WF_MARK_OWNED};
        const wf_phrase group = wf_format("%d/%d", node->id, i);
        const wf_mark mark = {kinds[below(copy->context, WF_COUNT(kinds))], group.text, 1};
        shared[i] = can ? wf_marked(copy->to, inputs[i], mark) : inputs[i];
    }
    wf_value *first = wf_apply(copy->to, node->op, shared, node->input_count, node->attrs);
    for (int i = 0; first && i < node->output_count; i++)
        outputs[i] = first + i;
    return true;
}

/* Frees the trial. */
static void compare_with_sharing(grower *w, test_trial trial)
{
    test_results want;
    trial_run(&trial, NULL, &want);
    wf_graph *plain = trial.g;
    wf_copy copy = {plain, new_graph(WF_FLOAT64), NULL, share_some_inputs, w};
    wf_copy_values(&copy, trial.outputs, TRIAL_GRADIENTS + trial.input_count, trial.outputs);
    wf_copy_finish(&copy);
    trial.g = copy.to;
    const dim_list dims = dims_of(trial.g);
    require(compare_layout(&trial, &want, "a:2;b:2", ""));
    if (dims.count > 0)
        require(compare_layout(&trial, &want, "a:2;b:2",
                               wf_format("%s:a", dims.names[below(w, dims.count)]).text));
    results_free(&want);
    wf_graph_free(plain);
    trial_free(&trial);
}

static void sharing_values_out_or_giving_them_owners_changes_no_result(void **state)
{
    (void)state;
    grower chooser = {NULL, wf_random_start((wf_key){.seed = 1}, 0, 0)};
    for (int i = 0; i < wf_ops()->count; i += TEST_STRIDE)
        compare_with_sharing(&chooser, trial_of_op(wf_ops()->rows[i], WF_FLOAT64));
    for (uint64_t seed = 0; seed < 40; seed += TEST_STRIDE) {
        grower w = new_grower(WF_FLOAT64, seed, 1);
        const wf_phrase name = wf_format("graph %d", (int)seed);
        compare_with_sharing(&w, random_trial(&w, name.text));
    }
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_agrees_with_one_device),
        cmocka_unit_test(sharing_values_out_or_giving_them_owners_changes_no_result),
        cmocka_unit_test(random_graphs_agree_with_one_device_and_send_what_the_plan_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
