/* A stored graph may come from anyone: loading either refuses it or gives one that is safe to run.
 */
#include "src/graph/op.h"
#include "src/graph/save.h"
#include "tests/support/graphs.h"
#include "tests/support/plugins.h"

enum { DAMAGES_PER_OP = 24 };

static json_t *saved_example(const wf_op *op, wf_bundle *tensors)
{
    wf_error err = {0};
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_graph_export(g, "y", wf_op_example(g, op));
    json_t *saved = wf_graph_save(g, tensors, &err);
    assert_ok(saved, err);
    wf_graph_free(g);
    return saved;
}

static void assert_unusable(const char *key, json_t *value, const char *message)
{
    wf_error err = {0};
    wf_bundle tensors = {0};
    json_t *saved = saved_example(wf_registry_find(wf_ops(), "exp", &err), &tensors);
    const json_t *nodes = json_object_get(saved, "nodes");
    json_object_set_new(json_array_get(nodes, json_array_size(nodes) - 1), key, value);
    assert_null(wf_graph_load(saved, &tensors, &err));
    assert_contains(err.message, message);
    json_decref(saved);
    wf_bundle_clear(&tensors);
}

static void what_cannot_be_loaded_is_named(void **state)
{
    (void)state;
    assert_unusable("op", json_string("teleport"), "teleport");
    assert_unusable("version", json_integer(99), "version 99 of 'exp'");
    assert_unusable("inputs", json_pack("[i]", 50), "no earlier node");
    assert_unusable("inputs", json_pack("[ii]", 0, 0), "takes 1 inputs");
}

typedef struct {
    wf_random random;
    int64_t countdown; /* the leaf at which this reaches 0 is replaced */
    int64_t leaves;
} damage;

static json_t *wrong_leaf(damage *d, const json_t *leaf)
{
    static const json_int_t numbers[] = {-1, 0, 1, 2, 3, 7, INT32_MAX, INT64_MAX, INT64_MIN};
    static const char *const words[] = {"", "i", "j", "batch", "int32", "float32", "add", "sum"};
    const double u = wf_random_uniform(&d->random);
    if (json_is_string(leaf))
        return json_string(words[(int)(u * WF_COUNT(words))]);
    return json_integer(numbers[(int)(u * WF_COUNT(numbers))]);
}

/* Returns a new reference to a copy. */
static json_t *damaged(damage *d, json_t *value)
{
    if (!json_is_array(value) && !json_is_object(value)) {
        d->leaves++;
        return --d->countdown == 0 ? wrong_leaf(d, value) : json_incref(value);
    }
    json_t *copy = json_copy(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_set_new(copy, i, damaged(d, json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        json_object_set_new(copy, json_object_iter_key(at), damaged(d, json_object_iter_value(at)));
    return copy;
}

static bool is_small(const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_shape_count(&wf_graph_node(g, id)->outputs->shape) > 1 << 20)
            return false;
    return true;
}

/* It may fail, but must then say why. */
static void try_running(wf_graph *g)
{
    wf_error err = {0};
    wf_bundle feeds = {0};
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        wf_tensor *t = wf_value_is_input(x) ? seeded_tensor(x->dtype, &x->shape, "feed") : NULL;
        assert_ok(!t || wf_bundle_put(&feeds, wf_value_name(x), t, &err), err);
        wf_tensor_unref(t);
    }
    wf_value *y = wf_graph_exported(g, "y");
    wf_tensor *result = NULL;
    if (y && !wf_evaluate(&(wf_request){g, &y, 1}, NULL, &feeds, (wf_key){0}, &result, &err))
        assert_true(err.message[0] != '\0');
    wf_tensor_unref(result);
    wf_bundle_clear(&feeds);
}

/* Returns how many of the damaged copies were refused. */
static int load_damaged_copies(const wf_op *op)
{
    wf_bundle tensors = {0};
    json_t *saved = saved_example(op, &tensors);
    damage d = {.random = wf_random_start((wf_key){0}, wf_random_site(op->name), 0)};
    json_decref(damaged(&d, saved));
    const int64_t leaves = d.leaves;
    int refused = 0;
    for (int i = 0; i < DAMAGES_PER_OP; i++) {
        d.countdown = 1 + (int64_t)(wf_random_uniform(&d.random) * (double)leaves);
        json_t *copy = damaged(&d, saved);
        wf_error err = {0};
        wf_graph *g = wf_graph_load(copy, &tensors, &err);
        if (!g)
            assert_contains(err.message, "the stored graph cannot be used");
        else if (is_small(g))
            try_running(g);
        refused += !g;
        wf_graph_free(g);
        json_decref(copy);
    }
    json_decref(saved);
    wf_bundle_clear(&tensors);
    return refused;
}

static void a_damaged_graph_of_any_op_is_refused_or_runs_safely(void **state)
{
    (void)state;
    int refused = 0;
    for (int i = 0; i < wf_ops()->count; i++)
        refused += load_damaged_copies(wf_ops()->rows[i]);
    assert_true(refused > 0);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_cannot_be_loaded_is_named),
        cmocka_unit_test(a_damaged_graph_of_any_op_is_refused_or_runs_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
