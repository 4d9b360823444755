/* Which devices a stored model gets when the user names none. */
#include "src/models/placing.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(the_mesh_of_training_is_kept_only_if_it_split_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
