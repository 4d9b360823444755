/* What lasts between calls, and the memory that calls work in. */
#include <math.h>

#include "src/base/system.h"
#include "src/engine/plan.h"
#include "tests/support/graphs.h"

static const wf_dim five = {"i", 5};

static wf_engine *engine_for(const wf_graph *g, const char *mesh, const char *layout)
{
    wf_error err = {0};
    const wf_sharding sharding = sharding_of(mesh, layout);
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(engine && wf_engine_initialize(engine, g, 1, &err), err);
    return engine;
}

static void call(wf_engine *engine, const wf_request *request, wf_tensor **outputs)
{
    wf_error err = {0};
    const wf_executable *program = wf_engine_load(engine, request, &err);
    assert_ok(program && wf_engine_call(engine, program, NULL, (wf_key){0}, outputs, &err), err);
}

static wf_tensor *variable_of(wf_engine *engine, const char *name)
{
    wf_error err = {0};
    wf_tensor *t = wf_engine_get(engine, name, &err);
    assert_ok(t, err);
    return t;
}

static void assert_variable(wf_engine *engine, const char *name, const double *expected, int count)
{
    wf_tensor *t = variable_of(engine, name);
    assert_elements(t, expected, count);
    wf_tensor_unref(t);
}

static void writes_and_outputs_all_see_the_old_values(void **state)
{
    wf_graph *g = *state;
    wf_value *a = wf_variable(g, "a", counting(g, five), false);
    wf_value *b = wf_variable(g, "b", wf_neg(g, a), false);
    wf_value *c = wf_variable(g, "c", wf_offset(g, a, 10), false);
    const wf_write writes[] = {{c, wf_add(g, c, a)}, {a, b}, {b, a}};
    wf_engine *engine = engine_for(g, "all:3", "i:all");
    wf_tensor *old = NULL;
    call(engine, &(wf_request){g, &a, 1, .writes = writes, .write_count = 3}, &old);
    assert_elements(old, VALUES(0, 1, 2, 3, 4));
    assert_variable(engine, "a", VALUES(0, -1, -2, -3, -4));
    assert_variable(engine, "b", VALUES(0, 1, 2, 3, 4));
    assert_variable(engine, "c", VALUES(10, 12, 14, 16, 18));
    wf_tensor_unref(old);
    wf_engine_free(engine);
}

/* Stripes are a stretch of the weight on the first mesh, and scattered in it on the others. */
static void replicas_update_stripes_and_end_with_all_of_the_weight(void **state)
{
    wf_graph *g = *state;
    wf_value *start = wf_add(g, counting(g, five), wf_scale(g, counting(g, (wf_dim){"j", 2}), 10));
    wf_value *w = wf_variable(g, "w", start, true);
    wf_value *m = wf_variable(g, "m", wf_shared(g, wf_offset(g, start, 1), "m"), false);
    const wf_write writes[] = {{w, wf_add(g, w, m)}, {m, wf_sub(g, m, w)}};
    wf_value *total = wf_sum(g, w, NULL);
    const wf_request request = {g, &total, 1, WF_OUTPUTS_WHOLE, writes, WF_COUNT(writes)};
    const char *const meshes[][2] = {{"a:5", ""}, {"a:2", ""}, {"a:2;b:3", "j:a"}, {"a:2;b:2", ""}};
    for (int i = 0; i < WF_COUNT(meshes); i++) {
        wf_engine *engine = engine_for(g, meshes[i][0], meshes[i][1]);
        for (int step = 0; step < 2; step++) {
            wf_tensor *old = NULL;
            call(engine, &request, &old);
            assert_elements(old, VALUES(step == 0 ? 70 : 150));
            wf_tensor_unref(old);
        }
        assert_variable(engine, "w", VALUES(2, 22, 4, 24, 6, 26, 8, 28, 10, 30));
        assert_variable(engine, "m", VALUES(0, -20, -2, -22, -4, -24, -6, -26, -8, -28));
        wf_engine_free(engine);
    }
}

static void a_variable_that_is_kept_whole_cannot_be_shared_out_later(void **state)
{
    wf_graph *g = *state;
    wf_value *m = wf_variable(g, "m", wf_shared(g, counting(g, five), "m"), false);
    wf_error err = {0};
    const wf_sharding sharding = sharding_of("a:2", "");
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    wf_tensor *value = seeded_tensor(m->dtype, &m->shape, "m");
    assert_ok(engine && wf_engine_set(engine, "m", value, &err), err);
    assert_null(wf_engine_load(engine, &(wf_request){g, &m, 1}, &err));
    assert_contains(err.message, "'m' is shared out");
    wf_tensor_unref(value);
    wf_engine_free(engine);
}

static void an_abandoned_call_writes_nothing(void **state)
{
    wf_graph *g = *state;
    wf_value *a = wf_variable(g, "a", counting(g, five), false);
    const wf_request request = {g, .writes = &(wf_write){a, wf_offset(g, a, 1)}, .write_count = 1};
    wf_engine *engine = engine_for(g, "all:3", "i:all");
    wf_error err = {0};
    const wf_executable *program = wf_engine_load(engine, &request, &err);
    assert_ok(program, err);
    wf_interrupt_set(true);
    const bool done = wf_engine_call(engine, program, NULL, (wf_key){0}, NULL, &err);
    wf_interrupt_set(false);
    assert_false(done);
    assert_int_equal(err.status, WF_INTERRUPTED);
    assert_variable(engine, "a", VALUES(0, 1, 2, 3, 4));
    assert_ok(wf_engine_call(engine, program, NULL, (wf_key){0}, NULL, &err), err);
    assert_variable(engine, "a", VALUES(1, 2, 3, 4, 5));
    wf_engine_free(engine);
}

static void no_device_writes_if_one_makes_the_guard_infinite(void **state)
{
    wf_graph *g = *state;
    wf_value *a = wf_variable(g, "a", counting(g, five), false);
    const wf_write write = {a, wf_offset(g, a, 1)};
    wf_request request = {g, .writes = &write, .write_count = 1};
    wf_engine *engine = engine_for(g, "all:2", "i:all");
    request.guard = wf_sum(g, wf_log(g, a), NULL);
    call(engine, &request, NULL);
    assert_variable(engine, "a", VALUES(0, 1, 2, 3, 4));
    request.guard = wf_sum(g, a, NULL);
    call(engine, &request, NULL);
    assert_variable(engine, "a", VALUES(1, 2, 3, 4, 5));
    wf_engine_free(engine);
}

static void no_device_writes_if_one_fails(void **state)
{
    wf_graph *g = *state;
    wf_value *a = wf_variable(g, "a", counting(g, five), false);
    wf_value *ids = wf_cast(g, a, WF_INT32);
    const wf_write write = {
        a, wf_gather(g, wf_offset(g, counting(g, (wf_dim){"row", 4}), 7), ids, "row")};
    wf_engine *engine = engine_for(g, "all:2", "i:all");
    wf_error err = {0};
    const wf_executable *program =
        wf_engine_load(engine, &(wf_request){g, .writes = &write, .write_count = 1}, &err);
    assert_ok(program, err);
    assert_false(wf_engine_call(engine, program, NULL, (wf_key){0}, NULL, &err));
    assert_contains(err.message, "'row'");
    assert_variable(engine, "a", VALUES(0, 1, 2, 3, 4));
    wf_engine_free(engine);
}

static void variables_start_alike_on_any_mesh_and_move_between_meshes(void **state)
{
    wf_graph *g = *state;
    wf_variable(g, "w", wf_normal(g, "w", WF_SHAPE(five, {"j", 3})), true);
    wf_engine *rows = engine_for(g, "a:2", "i:a");
    wf_engine *both = engine_for(g, "a:2;b:4", "j:b;i:a");
    wf_tensor *first = variable_of(rows, "w");
    assert_variable(both, "w", wf_tensor_data(first), 15);

    wf_error err = {0};
    wf_tensor *other = seeded_tensor(WF_FLOAT64, wf_tensor_shape(first), "other");
    assert_ok(wf_engine_set(both, "w", other, &err), err);
    assert_variable(both, "w", wf_tensor_data(other), 15);
    wf_tensor_unref(first);
    wf_tensor_unref(other);
    wf_engine_free(rows);
    wf_engine_free(both);
}

static void a_variable_keeps_its_shape_and_an_unknown_one_suggests_another(void **state)
{
    wf_graph *g = *state;
    wf_variable(g, "weight", counting(g, five), true);
    wf_engine *engine = engine_for(g, NULL, NULL);
    wf_error err = {0};
    wf_tensor *longer = seeded_tensor(WF_FLOAT64, WF_SHAPE({"i", 6}), "longer");
    assert_false(wf_engine_set(engine, "weight", longer, &err));
    assert_contains(err.message, "is float64 [i=5], so it cannot be float64 [i=6]");
    assert_null(wf_engine_get(engine, "wieght", &err));
    assert_contains(err.message, "did you mean 'weight'?");
    wf_tensor_unref(longer);
    wf_engine_free(engine);
}

static void more_memory_than_the_machine_has_is_refused(void **state)
{
    wf_graph *g = *state;
    wf_value *huge = wf_normal(g, "huge", WF_SHAPE({"i", 1 << 22}, {"j", 1 << 22}));
    wf_engine *engine = engine_for(g, NULL, NULL);
    wf_error err = {0};
    assert_null(wf_engine_load(engine, &(wf_request){g, &huge, 1}, &err));
    assert_contains(err.message, "make the batch or the model smaller");
    wf_engine_free(engine);
}

static void a_long_chain_of_ops_works_in_the_memory_of_a_few(void **state)
{
    enum { LENGTH = 4096 };
    wf_graph *g = *state;
    wf_value *x = wf_input(g, "x", WF_FLOAT64, WF_SHAPE({"i", LENGTH}));
    for (int i = 0; i < 50; i++)
        x = wf_cumsum(g, x, "i", false);
    wf_error err = {0};
    json_t *plan = wf_plan(&(wf_request){g, &x, 1}, NULL, &err);
    assert_ok(plan, err);
    const json_t *device = json_array_get(json_object_get(plan, "devices"), 0);
    assert_in_range(json_integer_value(json_object_get(device, "working_bytes")),
                    2 * sizeof(double[LENGTH]), 4 * sizeof(double[LENGTH]));
    json_decref(plan);
}

static void any_span_of_a_split_variable_is_read_and_written_in_place(void **state)
{
    (void)state;
    enum { COUNT = 3 * 5 * 2 };
    wf_error err = {0};
    const wf_sharding sharding = sharding_of("x:2;y:2;z:2", "a:x;i:y");
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    wf_tensor *zeros =
        wf_tensor_new(WF_FLOAT64, WF_SHAPE({"a", 3}, {"i", 5}, {"b", 2}), NULL, &err);
    assert_ok(engine && zeros && wf_engine_set(engine, "v", zeros, &err), err);
    double want[COUNT] = {0};
    double got[COUNT];
    double next = 1;
    for (int first = 0; first < COUNT; first++) {
        for (int count = 1; first + count <= COUNT; count++) {
            for (int i = 0; i < count; i++)
                want[first + i] = next++;
            wf_engine_write(engine, 0, first, count, want + first);
            assert_ok(wf_engine_read(engine, 0, first, count, got, &err), err);
            assert_memory_equal(got, want + first, (size_t)count * sizeof *got);
            assert_variable(engine, "v", want, COUNT);
        }
    }
    wf_tensor_unref(zeros);
    wf_engine_free(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(writes_and_outputs_all_see_the_old_values),
        GRAPH_TEST(replicas_update_stripes_and_end_with_all_of_the_weight),
        GRAPH_TEST(a_variable_that_is_kept_whole_cannot_be_shared_out_later),
        GRAPH_TEST(an_abandoned_call_writes_nothing),
        GRAPH_TEST(no_device_writes_if_one_makes_the_guard_infinite),
        GRAPH_TEST(no_device_writes_if_one_fails),
        GRAPH_TEST(variables_start_alike_on_any_mesh_and_move_between_meshes),
        GRAPH_TEST(a_variable_keeps_its_shape_and_an_unknown_one_suggests_another),
        GRAPH_TEST(any_span_of_a_split_variable_is_read_and_written_in_place),
        GRAPH_TEST(more_memory_than_the_machine_has_is_refused),
        GRAPH_TEST(a_long_chain_of_ops_works_in_the_memory_of_a_few),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
