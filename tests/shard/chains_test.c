/* Simplifying and tiling apply only to what differs from call to call. So a graph whose inputs are
 * replaced by constants is run as written, and is the oracle for the graph itself. */
#include <math.h>

#include "src/engine/plan.h"
#include "src/graph/copy.h"
#include "src/shard/program.h"
#include "tests/support/graphs.h"

enum { GRAPHS = 150, MOVES = 14, GROUPS = 7, POOL = 8 + MOVES };

static bool feed_constant(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                          wf_value **outputs)
{
    (void)inputs;
    if (!wf_value_is_input(node->outputs))
        return false;
    *outputs = wf_constant(copy->to, wf_bundle_get(copy->context, wf_value_name(node->outputs)));
    return true;
}

static test_results results_as_written(test_trial *trial)
{
    test_trial fixed = {
        .name = trial->name, .g = new_graph(WF_FLOAT64), .input_count = trial->input_count};
    wf_copy copy = {trial->g, fixed.g, .rewrite = feed_constant, .context = &trial->feeds};
    wf_copy_values(&copy, trial->outputs, TRIAL_GRADIENTS + trial->input_count, fixed.outputs);
    wf_copy_finish(&copy);
    test_results results;
    require(trial_run(&fixed, NULL, &results));
    trial_free(&fixed);
    return results;
}

/* Frees the trial. */
static void check_trial(test_trial trial, const wf_sharding *sharding, double tolerance,
                        const char *how)
{
    test_results want = results_as_written(&trial);
    test_results got;
    require(trial_run(&trial, sharding, &got));
    assert_results_agree(&trial, &got, &want, tolerance, how);
    results_free(&got);
    results_free(&want);
    trial_free(&trial);
}

static wf_value *input(wf_graph *g, const char *name, const wf_shape *shape)
{
    return wf_input(g, name, WF_FLOAT64, shape);
}

static wf_value *data(wf_graph *g, const char *site, const wf_shape *shape)
{
    wf_tensor *t = seeded_tensor(WF_FLOAT64, shape, site);
    wf_value *x = wf_constant(g, t);
    wf_tensor_unref(t);
    return x;
}

/* In runs at first, and then in no order. */
static wf_value *group_ids(wf_graph *g, wf_dim row)
{
    wf_value *position = wf_range(g, row);
    wf_value *late = wf_gt(g, position, wf_scalar(g, (double)row.size / 2));
    wf_value *phase = wf_where(g, late, position, wf_scale(g, position, 0.01));
    return wf_cast(g, wf_scale(g, wf_abs(g, wf_sin(g, phase)), GROUPS - 1), WF_INT32);
}

static wf_value *move(wf_graph *g, int64_t kind, wf_value *a, wf_value *b, wf_dim row)
{
    const wf_shape rows = {1, {row}};
    const wf_names along = {wf_shape_find(&a->shape, "row") >= 0, {"row"}};
    const wf_names across = {wf_shape_find(&a->shape, "col") >= 0, {"col"}};
    switch (kind) {
    case 0:
        return wf_add(g, a, b);
    case 1:
        return wf_sub(g, a, b);
    case 2:
    case 3:
        return wf_mul(g, a, b);
    case 4:
        return wf_div(g, a, wf_offset(g, wf_square(g, b), 0.5));
    case 5:
        return wf_neg(g, wf_softplus(g, a));
    case 6:
        return wf_where(g, wf_gt(g, data(g, "mask", &rows), wf_scalar(g, 0)), a, b);
    case 7:
        return wf_mean(g, wf_add(g, a, wf_mean(g, b, NULL)), &along);
    case 8:
        return wf_logsumexp(g, wf_tanh(g, a), &across);
    case 9:
        return wf_logsumexp(g, wf_tanh(g, a), &along);
    case 10:
        return wf_scale(g, wf_dot(g, a, b, NULL), 0.01);
    case 11:
        return wf_scale(g, wf_add(g, a, a), -1);
    default: {
        wf_value *ids = group_ids(g, row);
        wf_value *table =
            wf_scatter_add(g, wf_sum(g, a, &across), ids, "group", WF_SHAPE({"group", GROUPS}));
        return wf_gather(g, wf_scale(g, table, 0.01), ids, "group");
    }
    }
}

static test_trial random_trial(uint64_t seed)
{
    wf_random random = wf_random_start((wf_key){.seed = seed}, wf_random_site("graph"), 0);
    const wf_dim row = {"row", 128 + (int64_t)wf_random_below(&random, seed % 2 ? 2500 : 300)};
    const wf_dim col = {"col", seed % 5 ? 3 : 20};
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *pool[POOL] = {
        input(g, "s", WF_SCALAR),
        input(g, "t", WF_SCALAR),
        input(g, "w", &(wf_shape){1, {col}}),
        input(g, "v", &(wf_shape){1, {row}}),
        input(g, "m", &(wf_shape){2, {row, col}}),
        data(g, "x", &(wf_shape){2, {row, col}}),
        data(g, "y", &(wf_shape){1, {row}}),
        data(g, "turned", &(wf_shape){2, {col, row}}),
    };
    wf_value *total = wf_scalar(g, 0);
    for (int count = POOL - MOVES; count < POOL; count++) {
        wf_value *a = pool[count - 1 - (int)wf_random_below(&random, 6)];
        wf_value *b = pool[wf_random_below(&random, count)];
        pool[count] = move(g, (int64_t)wf_random_below(&random, 13), a, b, row);
        require(pool[count]);
        if (wf_random_below(&random, 3) == 0)
            total = wf_add(g, total, wf_mean(g, pool[count], NULL));
    }
    return trial_of("a random graph", g, wf_add(g, pool[POOL - 1], total));
}

static void random_graphs_give_what_they_give_as_written(void **state)
{
    (void)state;
    const wf_sharding layouts[] = {sharding_of("data:1", ""), sharding_of("data:2", "row:data"),
                                   sharding_of("data:2", "col:data")};
    for (int seed = 0; seed < GRAPHS; seed++)
        check_trial(random_trial((uint64_t)seed), &layouts[seed % WF_COUNT(layouts)], 1e-10,
                    wf_format("seed %d", seed).text);
}

static test_trial regression(int64_t rows)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *x = data(g, "x", WF_SHAPE({"row", rows}, {"col", 20}));
    wf_value *mean = wf_dot(g, x, input(g, "w", WF_SHAPE({"col", 20})), NULL);
    wf_value *scale = wf_exp(g, input(g, "s", WF_SCALAR));
    wf_value *z = wf_div(g, wf_sub(g, data(g, "y", WF_SHAPE({"row", rows})), mean), scale);
    wf_value *terms = wf_sub(g, wf_scale(g, wf_square(g, z), -0.5), wf_log(g, scale));
    return trial_of("a regression", g, wf_sum(g, terms, NULL));
}

static void a_gradient_is_one_chain_with_no_whole_temporary(void **state)
{
    (void)state;
    enum { ROWS = 20000 };
    test_trial trial = regression(ROWS);
    const wf_request request = trial_request(&trial);
    wf_error err = {0};
    wf_program *program = wf_lower(&request, &(wf_sharding){0}, &err);
    assert_ok(program, err);
    const wf_chain *chain = NULL;
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        chain = chain ? chain : step->chain;
        assert_true(!step->chain || step->chain == chain);
    }
    require(chain);
    assert_int_equal(chain->end - chain->first, 5); /* x w, residuals, z = r / s, z z and z x */
    json_t *plan = wf_plan(&request, NULL, &err);
    const json_t *device = json_array_get(json_object_get(plan, "devices"), 0);
    assert_in_range(json_integer_value(json_object_get(device, "working_bytes")), 1,
                    ROWS * sizeof(double) - 1);
    json_decref(plan);
    wf_program_free(program);
    trial_free(&trial);
}

static void a_matrix_beyond_the_cache_gives_the_same(void **state)
{
    (void)state;
    check_trial(regression(30001), NULL, 1e-12, "fetched ahead");
}

static void residuals_are_not_summed_as_totals_that_cancel(void **state)
{
    (void)state;
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *y = wf_offset(g, data(g, "y", WF_SHAPE({"row", 3000})), 1e12);
    wf_value *r = wf_sub(g, y, wf_offset(g, input(g, "mean", WF_SCALAR), 1e12));
    wf_value *other = wf_sub(g, y, wf_offset(g, input(g, "other", WF_SCALAR), 1e12));
    test_trial trial = trial_of(
        "residuals", g, wf_add(g, wf_sum(g, wf_square(g, r), NULL), wf_sum(g, other, NULL)));
    check_trial(trial, NULL, 1e-12, "simplified");
}

static void a_scaled_square_keeps_its_range(void **state)
{
    (void)state;
    static const double units[] = {1e-200, 1e200};
    for (int i = 0; i < WF_COUNT(units); i++) {
        wf_graph *g = new_graph(WF_FLOAT64);
        wf_value *y = data(g, "y", WF_SHAPE({"row", 300}));
        wf_value *unit = reals(g, WF_SCALAR, &units[i]);
        wf_value *r = wf_sub(g, wf_mul(g, y, unit), wf_mul(g, input(g, "mean", WF_SCALAR), unit));
        wf_value *z = wf_div(g, r, wf_mul(g, wf_exp(g, input(g, "s", WF_SCALAR)), unit));
        wf_value *square = wf_square(g, z);
        wf_value *tail = wf_log(g, wf_offset(g, square, 1));
        wf_value *total = wf_add(g, wf_sum(g, square, NULL), wf_sum(g, tail, NULL));
        check_trial(trial_of("a scaled square", g, total), NULL, 1e-12, "simplified");
    }
}

/* In each case some comparisons hold for all the data, some for none, and some for a part. */
static void masks_are_folded_only_where_the_data_decide_them(void **state)
{
    (void)state;
    static const double cases[][3] = {{0, 1, 2},  {1, 1, 1},   {1, 2.5, 3},
                                      {-1, 0, 0}, {2, NAN, 3}, {2, 3, INFINITY}};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_graph *g = new_graph(WF_FLOAT64);
        wf_value *y = reals(g, WF_SHAPE({"row", 3}), cases[i]);
        wf_value *one = wf_scalar(g, 1);
        wf_value *const masks[] = {wf_gt(g, y, one),
                                   wf_ge(g, y, one),
                                   wf_eq(g, y, one),
                                   wf_gt(g, one, y),
                                   wf_ge(g, one, y),
                                   wf_eq(g, y, wf_floor(g, y)),
                                   wf_gt(g, wf_scalar(g, INFINITY), y)};
        wf_value *x = input(g, "x", WF_SHAPE({"row", 3}));
        for (int j = 0; j < WF_COUNT(masks); j++)
            x = wf_where(g, masks[j], wf_sin(g, x), wf_offset(g, x, j + 1));
        check_trial(trial_of("masks", g, x), NULL, 0, wf_format("case %d", i).text);
    }
}

static void a_bad_id_in_a_late_tile_is_named(void **state)
{
    wf_graph *g = *state;
    wf_value *table =
        wf_variable(g, "table", wf_fill(g, WF_FLOAT64, WF_SHAPE({"group", 2500}), 1), true);
    wf_value *total =
        wf_sum(g, wf_gather(g, table, wf_range(g, (wf_dim){"row", 3000}), "group"), NULL);
    wf_tensor *result = NULL;
    wf_error err = {0};
    assert_false(wf_evaluate(&(wf_request){g, &total, 1}, NULL, NULL, (wf_key){0}, &result, &err));
    assert_contains(err.message, "gather: the id 2500 is out of range");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_give_what_they_give_as_written),
        cmocka_unit_test(a_gradient_is_one_chain_with_no_whole_temporary),
        cmocka_unit_test(residuals_are_not_summed_as_totals_that_cancel),
        cmocka_unit_test(a_scaled_square_keeps_its_range),
        cmocka_unit_test(masks_are_folded_only_where_the_data_decide_them),
        cmocka_unit_test(a_matrix_beyond_the_cache_gives_the_same),
        GRAPH_TEST(a_bad_id_in_a_late_tile_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
