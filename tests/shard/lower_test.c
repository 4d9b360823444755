/* Which collectives a layout costs, and what is said about a bad one. */
#include "src/engine/plan.h"
#include "src/graph/autodiff.h"
#include "src/graph/save.h"
#include "tests/support/graphs.h"

static wf_value *input(wf_graph *g, const char *name, const wf_shape *shape)
{
    return wf_input(g, name, WF_FLOAT64, shape);
}

static json_t *plan_of(const wf_request *request, const char *mesh, const char *layout)
{
    wf_error err = {0};
    const wf_sharding sharding = sharding_of(mesh, layout);
    json_t *plan = wf_plan(request, &sharding, &err);
    assert_ok(plan, err);
    return plan;
}

/* "all-reduce r: [] [a=4];" */
static void add_collective(wf_text *text, const json_t *collective)
{
    wf_text_add(text, "%s", json_string_value(json_object_get(collective, "kind")));
    const json_t *axes = json_object_get(collective, "axes");
    for (size_t i = 0; i < json_array_size(axes); i++)
        wf_text_add(text, " %s", json_string_value(json_array_get(axes, i)));
    wf_text_add(text, ":");
    const json_t *tensors = json_object_get(collective, "tensors");
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        wf_error err = {0};
        wf_shape slice;
        const json_t *saved = json_object_get(json_array_get(tensors, i), "slice");
        assert_ok(wf_shape_load(saved, &slice, &err), err);
        wf_text_add(text, " %s", wf_shape_text(&slice).text);
    }
    wf_text_add(text, ";");
}

static void assert_collectives(const wf_request *request, const char *mesh, const char *layout,
                               const char *expected)
{
    json_t *plan = plan_of(request, mesh, layout);
    const json_t *collectives = json_object_get(plan, "collectives");
    wf_text text = {0};
    for (size_t i = 0; i < json_array_size(collectives); i++)
        add_collective(&text, json_array_get(collectives, i));
    assert_string_equal(wf_text_string(&text), expected);
    wf_text_clear(&text);
    json_decref(plan);
}

/* The loss sum((relu(x w1) w2)^2), then its gradients by x, w1 and w2. */
static wf_request two_layers(wf_graph *g, wf_value *outputs[4])
{
    wf_value *const inputs[] = {input(g, "x", WF_SHAPE({"batch", 8}, {"d", 4})),
                                input(g, "w1", WF_SHAPE({"d", 4}, {"ff", 16})),
                                input(g, "w2", WF_SHAPE({"ff", 16}, {"d", 4}))};
    wf_value *hidden = wf_relu(g, wf_dot(g, inputs[0], inputs[1], NULL));
    outputs[0] = wf_sum(g, wf_square(g, wf_dot(g, hidden, inputs[2], NULL)), NULL);
    wf_gradients(g, outputs, NULL, 1, inputs, 3, outputs + 1);
    return (wf_request){g, outputs, 4};
}

static void work_after_a_long_sum_is_shared_out_until_all_of_it_is_needed(void **state)
{
    wf_graph *g = *state;
    wf_value *hidden = input(g, "hidden", WF_SHAPE({"batch", 512}, {"ff", 4}));
    wf_value *w = input(g, "w", WF_SHAPE({"ff", 4}, {"d", 64}));
    wf_value *y = wf_dot(g, wf_tanh(g, wf_dot(g, hidden, w, NULL)), w, NULL);
    assert_collectives(&(wf_request){g, &y, 1}, "all:2", "ff:all",
                       "reduce-scatter all: [batch=512, d=64];all-gather all: [batch=256, d=64];");
}

static void a_reduce_scatter_gives_the_bits_of_an_all_reduce(void **state)
{
    wf_graph *g = *state;
    const wf_shape *shape = WF_SHAPE({"term", 5}, {"row", 2}, {"col", 25});
    wf_tensor *terms = seeded_tensor(wf_graph_real(g), shape, "terms");
    wf_value *sum = wf_sum(g, wf_constant(g, terms), WF_NAMES("term"));
    wf_value *const ways[] = {sum, wf_shared(g, sum, "sum")};
    const char *const sent[] = {
        "all-reduce all: [row=2, col=25];",
        "reduce-scatter all: [row=2, col=25];all-gather all: [row=2, col=5];",
    };
    const wf_sharding sharding = sharding_of("all:5", "term:all");
    wf_tensor *results[2];
    for (int i = 0; i < 2; i++) {
        wf_error err = {0};
        const wf_request request = {g, &ways[i], 1};
        assert_collectives(&request, "all:5", "term:all", sent[i]);
        assert_ok(wf_evaluate(&request, &sharding, NULL, (wf_key){0}, &results[i], &err), err);
    }
    assert_tensors_close(results[0], results[1], 0, 0);
    wf_tensor_unref(results[0]);
    wf_tensor_unref(results[1]);
    wf_tensor_unref(terms);
}

static void small_sums_wait_for_each_other(void **state)
{
    wf_graph *g = *state;
    wf_value *x = input(g, "x", WF_SHAPE({"batch", 2048}));
    wf_value *penalty = wf_scalar(g, 0);
    for (int layer = 0; layer < 3; layer++) {
        x = wf_tanh(g, x);
        penalty = wf_add(g, penalty, wf_square(g, wf_sum(g, x, NULL)));
    }
    wf_value *y = wf_mul(g, x, penalty);
    assert_collectives(&(wf_request){g, &y, 1}, "all:2", "batch:all", "all-reduce all: [] [] [];");
}

static void a_split_batch_costs_one_all_reduce_of_the_loss_and_weight_gradients(void **state)
{
    wf_value *outputs[4];
    const wf_request request = two_layers(*state, outputs);
    const char *expected = "all-reduce all: [] [d=4, ff=16] [ff=16, d=4];";
    assert_collectives(&request, "all:4", "batch:all", expected);
    assert_collectives(&request, "all:3", "batch:all", expected);
    assert_collectives(&request, "all:1", "batch:all", "");
}

static void a_split_hidden_layer_costs_an_all_reduce_in_each_direction(void **state)
{
    wf_value *outputs[4];
    const wf_request request = two_layers(*state, outputs);
    assert_collectives(&request, "all:4", "ff:all",
                       "all-reduce all: [batch=8, d=4];all-reduce all: [batch=8, d=4];");
    assert_collectives(&request, "r:2;c:2", "batch:r;ff:c",
                       "all-reduce c: [batch=4, d=4];all-reduce r: [] [d=4, ff=8] [ff=8, d=4];"
                       "all-reduce c: [batch=4, d=4];");
}

static void two_dimensions_of_a_product_cannot_share_an_axis(void **state)
{
    wf_error err = {0};
    wf_value *outputs[4];
    const wf_request request = two_layers(*state, outputs);
    const wf_sharding sharding = sharding_of("all:4", "batch:all;ff:all");
    assert_null(wf_plan(&request, &sharding, &err));
    assert_contains(err.message, "illegal layout: the rules batch:all and ff:all");
    assert_contains(err.message, "drop one of the rules");
}

static void partial_sums_are_added_before_they_are_reduced(void **state)
{
    wf_graph *g = *state;
    wf_value *x = input(g, "x", WF_SHAPE({"batch", 8}));
    wf_value *total = wf_add(g, wf_sum(g, x, NULL), wf_mean(g, wf_exp(g, x), NULL));
    assert_collectives(&(wf_request){g, &total, 1}, "all:2", "batch:all", "all-reduce all: [];");
}

static void renaming_moves_data_as_the_layout_of_each_name_says(void **state)
{
    wf_graph *g = *state;
    wf_value *x = input(g, "x", WF_SHAPE({"a", 4}, {"b", 6}));
    wf_value *y = wf_rename(g, x, WF_NAMES("a", "b"), WF_NAMES("c", "d"));
    const wf_request request = {g, &y, 1};
    assert_collectives(&request, "all:2", "a:all;c:all", "");
    assert_collectives(&request, "all:2", "c:all", "");
    assert_collectives(&request, "all:2", "a:all", "all-gather all: [c=2, d=6];");
    assert_collectives(&request, "all:2", "a:all;d:all", "all-to-all all: [c=2, d=6];");
}

static void a_reshape_is_free_when_the_stripes_coincide(void **state)
{
    wf_graph *g = *state;
    wf_value *x = input(g, "x", WF_SHAPE({"length", 12}));
    wf_value *y = wf_reshape(g, x, WF_NAMES("length"), WF_SHAPE({"blocks", 4}, {"block", 3}));
    const wf_request request = {g, &y, 1};
    assert_collectives(&request, "all:2", "length:all;blocks:all", "");
    assert_collectives(&request, "all:3", "length:all;blocks:all", "all-gather all: [length=4];");
}

static void assert_warns(const wf_request *request, const char *mesh, const char *layout,
                         const char *warning)
{
    json_t *plan = plan_of(request, mesh, layout);
    const json_t *warnings = json_object_get(plan, "warnings");
    assert_int_equal(json_array_size(warnings), warning != NULL);
    if (warning)
        assert_contains(json_string_value(json_array_get(warnings, 0)), warning);
    json_decref(plan);
}

static void a_layout_that_wastes_devices_or_rules_is_legal_but_warned_of(void **state)
{
    wf_value *outputs[4];
    const wf_request request = two_layers(*state, outputs);
    assert_warns(&request, "a:2", "batch:a", NULL);
    assert_warns(&request, "a:2", "batch:a;ff:b", "the mesh has no axis 'b'");
    assert_warns(&request, "a:2", "batch:a;bach:a", "no dimension 'bach'; did you mean 'batch'?");
    assert_warns(&request, "a:2;b:2", "batch:a", "nothing is split over the mesh axis 'b'");
    assert_warns(&request, "a:10", "batch:a", "2 of the 10 devices");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_split_batch_costs_one_all_reduce_of_the_loss_and_weight_gradients),
        GRAPH_TEST(small_sums_wait_for_each_other),
        GRAPH_TEST(work_after_a_long_sum_is_shared_out_until_all_of_it_is_needed),
        GRAPH_TEST(a_reduce_scatter_gives_the_bits_of_an_all_reduce),
        GRAPH_TEST(a_split_hidden_layer_costs_an_all_reduce_in_each_direction),
        GRAPH_TEST(two_dimensions_of_a_product_cannot_share_an_axis),
        GRAPH_TEST(partial_sums_are_added_before_they_are_reduced),
        GRAPH_TEST(renaming_moves_data_as_the_layout_of_each_name_says),
        GRAPH_TEST(a_reshape_is_free_when_the_stripes_coincide),
        GRAPH_TEST(a_layout_that_wastes_devices_or_rules_is_legal_but_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
