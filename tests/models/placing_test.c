/* Which devices a stored model gets when the user names none. */
#include "src/models/placing.h"

#include "src/base/system.h"
#include "tests/support/graphs.h"

/* Of a model that was trained on three devices, for one row. */
static int devices_after(wf_graph *g, const char *layout)
{
    const wf_shape *shape = WF_SHAPE({"d_ff", 6});
    wf_value *weight = wf_variable(g, "w", wf_fill(g, WF_FLOAT64, shape, 0), true);
    wf_graph_export(g, "y", wf_mul(g, weight, counting(g, (wf_dim){"length", 6})));
    wf_error err = {0};
    wf_bundle checkpoint = {0};
    wf_tensor *value = seeded_tensor(WF_FLOAT64, shape, "w");
    assert_ok(wf_bundle_put(&checkpoint, "w", value, &err), err);
    char mesh[] = "a:3";
    wf_phrase rules = wf_format("%s", layout);
    const wf_recipe recipe = {.mesh = mesh, .layout = rules.text};
    wf_engine *engine = wf_place_model(g, &recipe, &checkpoint, NULL, NULL, 1, &err);
    assert_ok(engine, err);
    const int devices = wf_engine_device_count(engine);
    wf_engine_free(engine);
    wf_bundle_clear(&checkpoint);
    wf_tensor_unref(value);
    return devices;
}

static void the_mesh_of_training_is_kept_only_if_it_split_weights(void **state)
{
    assert_int_equal(devices_after(*state, "d_ff:a"), 3);
    assert_int_equal(devices_after(*state, "length:a"), 1);
    assert_int_equal(devices_after(*state, "batch:a"), 1);
}

static void a_large_model_is_split_for_a_few_rows_and_its_batch_for_many(void **state)
{
    wf_graph *g = *state;
    const wf_shape *shape = WF_SHAPE({"d_model", 512}, {"d_ff", 1024});
    wf_variable(g, "w", wf_fill(g, WF_FLOAT64, shape, 0), true);
    wf_error err = {0};
    wf_bundle checkpoint = {0};
    wf_tensor *value = wf_tensor_new(WF_FLOAT64, shape, NULL, &err);
    assert_ok(value && wf_bundle_put(&checkpoint, "w", value, &err), err);
    char mesh[] = "a:3";
    char layout[] = "batch:a";
    const wf_recipe recipe = {.mesh = mesh, .layout = layout};
    for (int64_t rows = 1; rows <= 16; rows += 15) {
        wf_engine *engine = wf_place_model(g, &recipe, &checkpoint, NULL, NULL, rows, &err);
        assert_ok(engine, err);
        assert_int_equal(wf_engine_device_count(engine), wf_core_count() > 1 ? 2 : 1);
        assert_int_equal(wf_axis_of(wf_engine_sharding(engine), "d_ff") >= 0,
                         rows == 1 && wf_core_count() > 1);
        wf_engine_free(engine);
    }
    wf_bundle_clear(&checkpoint);
    wf_tensor_unref(value);
}

static void weights_move_off_a_mesh_that_splits_only_positions(void **state)
{
    wf_graph *g = *state;
    const wf_shape *shape = WF_SHAPE({"d_ff", 6});
    wf_variable(g, "w", wf_fill(g, WF_FLOAT64, shape, 0), true);
    wf_tensor *value = seeded_tensor(WF_FLOAT64, shape, "w");
    const struct {
        const char *layout;
        bool moves;
    } cases[] = {{"length:a", true}, {"d_ff:a", false}, {"batch:a", false}};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        wf_sharding sharding;
        assert_ok(wf_sharding_parse(&sharding, "a:3", cases[i].layout, &err), err);
        wf_engine *engine = wf_engine_new(&sharding, 1, &err);
        assert_ok(engine && wf_engine_set(engine, "w", value, &err), err);
        assert_int_equal(wf_splits_only_positions(engine, g), cases[i].moves);
        wf_engine *moved = wf_place_by_batch(engine, g, 16, &err);
        assert_ok(moved, err);
        assert_int_equal(wf_engine_device_count(moved), 2);
        assert_false(wf_splits_only_positions(moved, g));
        wf_tensor *copy = wf_engine_get(moved, "w", &err);
        assert_tensors_close(copy, value, 0, 0);
        wf_tensor_unref(copy);
        wf_engine_free(moved);
        wf_engine_free(engine);
    }
    wf_tensor_unref(value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(the_mesh_of_training_is_kept_only_if_it_split_weights),
        GRAPH_TEST(a_large_model_is_split_for_a_few_rows_and_its_batch_for_many),
        GRAPH_TEST(weights_move_off_a_mesh_that_splits_only_positions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
