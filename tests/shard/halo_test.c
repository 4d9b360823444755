/* Slices, pads, shifts, rolls and convolutions along split dimensions: with uneven and empty
 * stripes, and halos that are wider than a stripe. */
#include "src/engine/plan.h"
#include "src/graph/convolution.h"
#include "src/graph/formulas.h"
#include "tests/support/graphs.h"

static int64_t below(wf_random *random, int64_t bound)
{
    return wf_random_below(random, bound);
}

static void assert_nothing_is_gathered(const test_trial *trial, const wf_sharding *sharding)
{
    wf_request request = trial_request(trial);
    request.form = WF_OUTPUTS_SPLIT;
    wf_error err = {0};
    json_t *plan = wf_plan(&request, sharding, &err);
    assert_ok(plan, err);
    const json_t *collectives = json_object_get(plan, "collectives");
    for (size_t i = 0; i < json_array_size(collectives); i++)
        assert_string_not_equal(
            json_string_value(json_object_get(json_array_get(collectives, i), "kind")),
            "all-gather");
    json_decref(plan);
}

static void compare_with_one_device(wf_graph *g, wf_value *y, wf_random *random, const char *layout)
{
    const int first = 2 + (int)below(random, 4);
    const wf_phrase mesh = wf_format("a:%d;b:%d", first, 1 + (int)below(random, 2));
    const wf_sharding sharding = sharding_of(mesh.text, layout);
    test_trial trial = trial_of(layout, g, y);
    test_results want;
    test_results got;
    trial_run(&trial, NULL, &want);
    require(trial_run(&trial, &sharding, &got));
    assert_results_agree(&trial, &got, &want, 1e-13, mesh.text);
    assert_nothing_is_gathered(&trial, &sharding);
    results_free(&want);
    results_free(&got);
    trial_free(&trial);
}

static void windows_agree_with_one_device_and_gather_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        wf_random random = wf_random_start((wf_key){.seed = seed}, 0, 0);
        wf_graph *g = new_graph(WF_FLOAT64);
        const int64_t size = 1 + below(&random, 12);
        const int64_t first = below(&random, size);
        wf_value *x = wf_example_input(g, WF_SHAPE({"row", 3}, {"col", size}, {"depth", 2}));
        x = wf_shift(g, x, "col", below(&random, 2 * size + 1) - size, 0.5);
        x = wf_slice(g, wf_shift(g, x, "row", -1, 0), "col", first,
                     1 + below(&random, size - first));
        const int64_t before = below(&random, 5);
        x = wf_pad(g, x, "col", before, below(&random, 5), 0.25);
        x = wf_roll(g, x, "col", below(&random, 31) - 15);
        compare_with_one_device(g, x, &random, "col:a;row:b");
    }
}

static void convolutions_agree_with_one_device_and_gather_nothing(void **state)
{
    (void)state;
    static const char *const layouts[] = {"row:a;col:b", "col:a;row:b", "row:a;in:b",
                                          "col:a;out:b"};
    for (uint64_t seed = 0; seed < 100; seed++) {
        wf_random random = wf_random_start((wf_key){.seed = seed}, 0, 0);
        wf_graph *g = new_graph(WF_FLOAT64);
        const int64_t window = 1 + below(&random, 4);
        wf_convolution_spec spec = {"row", "col", 1 + below(&random, 3)};
        spec.padding = below(&random, window);
        const wf_dim rows = {"row", window + below(&random, 8)};
        const wf_dim columns = {"col", window + 1 + below(&random, 8)};
        wf_value *image = wf_example_input(g, WF_SHAPE({"batch", 2}, rows, columns, {"in", 3}));
        wf_value *filter =
            wf_example_input(g, WF_SHAPE({"i", window}, {"j", window + 1}, {"in", 3}, {"out", 2}));
        compare_with_one_device(g, wf_convolution(g, image, filter, &spec), &random,
                                layouts[seed % WF_COUNT(layouts)]);
    }
}

/* Stripes of 3 and a shift of 4: two elements come from the neighbour, and one from beyond it. */
static void a_shift_sends_only_what_crosses_and_the_plan_counts_it(void **state)
{
    wf_graph *g = *state;
    wf_value *y = wf_shift(g, wf_input(g, "x", WF_FLOAT64, WF_SHAPE({"t", 12})), "t", 4, 0);
    const wf_request request = {g, &y, 1, .form = WF_OUTPUTS_SPLIT};
    const wf_sharding sharding = sharding_of("a:4", "t:a");
    wf_error err = {0};
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    const wf_executable *executable = engine ? wf_engine_load(engine, &request, &err) : NULL;
    wf_tensor *x = seeded_tensor(WF_FLOAT64, &y->shape, "x");
    wf_tensor *result = NULL;
    wf_bundle feeds = {0};
    assert_ok(executable && wf_bundle_put(&feeds, "x", x, &err) &&
                  wf_engine_call(engine, executable, &feeds, (wf_key){0}, &result, &err),
              err);
    json_t *plan = wf_plan(&request, &sharding, &err);
    assert_ok(plan, err);
    static const int64_t sent[] = {24, 24, 16, 0};
    for (int i = 0; i < 4; i++) {
        const json_t *device = json_array_get(json_object_get(plan, "devices"), (size_t)i);
        assert_int_equal(wf_engine_traffic(engine, i).within_bytes, sent[i]);
        assert_int_equal(json_integer_value(json_object_get(device, "sent_bytes")), sent[i]);
    }
    json_decref(plan);
    wf_bundle_clear(&feeds);
    wf_tensor_unref(x);
    wf_tensor_unref(result);
    wf_engine_free(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_agree_with_one_device_and_gather_nothing),
        cmocka_unit_test(convolutions_agree_with_one_device_and_gather_nothing),
        GRAPH_TEST(a_shift_sends_only_what_crosses_and_the_plan_counts_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
