/* Seeded random localities and layouts, against dense attention under a mask. */
#include "src/nn/local_attention.h"

#include <math.h>

#include "src/engine/plan.h"
#include "tests/support/graphs.h"

enum { TYPES = 3, HEADS = 2, DEPTH = 3 };

#define SCALE 1.3

/* The definition of each type, on places in raster order. */
static bool sees(const wf_locality *l, int64_t query, int64_t key)
{
    if (key > query)
        return false;
    if (l->type == WF_LOCAL_1D)
        return query - key < l->block_length;
    if (l->type == WF_LOCAL_1D_SPATIAL)
        return query / l->block_length - key / l->block_length <= 1;
    const int64_t down = query / l->columns / l->block_height - key / l->columns / l->block_height;
    const int64_t along = query % l->columns / l->block_width - key % l->columns / l->block_width;
    return down <= 1 && along >= -1 && along <= 1;
}

static wf_shape sequence_of(const wf_locality *l)
{
    return *WF_SHAPE({"batch", 2}, {"length", l->rows * l->columns}, {"heads", HEADS},
                     {"d_kv", DEPTH});
}

static void add_inputs(wf_graph *g, const wf_locality *l, wf_value *in[3])
{
    const wf_shape shape = sequence_of(l);
    for (int i = 0; i < 3; i++)
        in[i] = wf_input(g, wf_format("%c", "qkv"[i]).text, WF_FLOAT64, &shape);
}

static test_trial local_trial(const wf_locality *l)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *in[3];
    add_inputs(g, l, in);
    for (int i = 0; i < 3; i++)
        in[i] = wf_nn_to_blocks(g, in[i], l);
    wf_value *y = wf_nn_attend_locally(g, in[0], in[1], in[2], l, "d_kv", SCALE);
    return trial_of("local attention", g, wf_nn_from_blocks(g, y, l));
}

static wf_value *dense_bias(wf_graph *g, const wf_locality *l)
{
    const int64_t length = l->rows * l->columns;
    wf_tensor *t = seeded_tensor(WF_FLOAT64, WF_SHAPE({"length", length}, {"key", length}), "");
    for (int64_t i = 0; i < length * length; i++)
        ((double *)wf_tensor_edit(t))[i] = sees(l, i / length, i % length) ? 0 : -INFINITY;
    wf_value *bias = wf_constant(g, t);
    wf_tensor_unref(t);
    return bias;
}

static void run_dense(const wf_locality *l, test_results *results)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *in[3];
    add_inputs(g, l, in);
    wf_value *k = wf_rename(g, in[1], WF_NAMES("length"), WF_NAMES("key"));
    wf_value *v = wf_rename(g, in[2], WF_NAMES("length"), WF_NAMES("key"));
    wf_value *scores = wf_einsum(g, in[0], k, WF_NAMES("batch", "heads", "length", "key"));
    wf_value *weights =
        wf_softmax(g, wf_add(g, wf_scale(g, scores, SCALE), dense_bias(g, l)), "key");
    test_trial trial =
        trial_of("dense attention", g,
                 wf_einsum(g, weights, v, WF_NAMES("batch", "length", "heads", "d_kv")));
    trial_run(&trial, NULL, results);
    trial_free(&trial);
}

static int64_t up_to(wf_random *random, int64_t most)
{
    return 1 + wf_random_below(random, most);
}

static wf_locality random_locality(wf_random *random, wf_local_type type)
{
    wf_locality l = {type};
    l.block_height = up_to(random, 3);
    l.block_width = up_to(random, 5);
    l.rows = l.block_height * up_to(random, 3);
    l.columns = l.block_width * up_to(random, 4);
    l.block_length = type == WF_LOCAL_1D ? up_to(random, l.rows * l.columns + 2)
                                         : l.block_height * l.block_width;
    return l;
}

/* Two dimensions on an axis each. The first is one that takes a halo, in all but the last turns. */
static wf_phrase random_layout(wf_random *random, const wf_locality *l, bool any)
{
    wf_shape dims = wf_locality_positions(l);
    const int first = (int)wf_random_below(random, any ? dims.rank : (dims.rank + 1) / 2);
    const char *name = dims.dims[first].name;
    dims = wf_shape_without(&dims, WF_NAMES(name));
    dims.rank = any ? dims.rank : dims.rank / 2;
    dims.dims[dims.rank++].name = any ? "d_kv" : wf_random_below(random, 2) ? "batch" : "heads";
    return wf_format("%s:a;%s:b", name, dims.dims[wf_random_below(random, dims.rank)].name);
}

static const char *const meshes[] = {"a:2", "a:5", "a:3;b:2", "a:2;b:3", "a:2;b:2"};

static void compare_with_dense(const wf_locality *l, wf_random *random, int layouts)
{
    test_results want;
    run_dense(l, &want);
    test_trial trial = local_trial(l);
    for (int i = -1; i < layouts; i++) {
        const wf_phrase layout = random_layout(random, l, i == WF_COUNT(meshes) - 1);
        const wf_sharding sharding = sharding_of(i < 0 ? "" : meshes[i], layout.text);
        const wf_shape positions = wf_locality_positions(l);
        test_results got;
        require(trial_run(&trial, &sharding, &got));
        assert_results_agree(&trial, &got, &want, 1e-12,
                             wf_format("%s, blocks of %d, on mesh %d with %s",
                                       wf_shape_text(&positions).text, (int)l->block_length, i,
                                       layout.text)
                                 .text);
        results_free(&got);
    }
    results_free(&want);
    trial_free(&trial);
}

static void values_and_gradients_are_those_of_masked_dense_attention(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        wf_random random = wf_random_start((wf_key){.seed = seed}, 0, 0);
        const wf_locality l = random_locality(&random, (wf_local_type)(seed % TYPES));
        compare_with_dense(&l, &random, WF_COUNT(meshes));
    }
}

static void so_they_are_where_a_block_takes_several_tiles_of_queries(void **state)
{
    (void)state;
    const wf_locality large[] = {
        {WF_LOCAL_1D, 20, 23, .block_length = 41},
        {WF_LOCAL_1D_SPATIAL, 15, 14, .block_length = 70},
        {WF_LOCAL_2D_SPATIAL, 14, 21, .block_height = 7, .block_width = 7},
    };
    wf_random random = wf_random_start((wf_key){0}, 0, 0);
    for (int i = 0; i < WF_COUNT(large); i++)
        compare_with_dense(&large[i], &random, 1);
}

/* Changes q, k and v from a place on, in the first example. */
static void disturb(const test_trial *trial, int64_t place, int64_t length)
{
    for (int i = 0; i < trial->input_count; i++)
        for (int64_t j = place * HEADS * DEPTH; j < length * HEADS * DEPTH; j++)
            ((double *)wf_tensor_edit(trial->feeds.items[i].tensor))[j] *= -50;
}

static void no_output_depends_on_a_later_input_under_any_layout(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        wf_random random = wf_random_start((wf_key){.seed = seed}, 1, 0);
        const wf_locality l = random_locality(&random, (wf_local_type)(seed % TYPES));
        const wf_sharding sharding = sharding_of(meshes[seed % WF_COUNT(meshes)],
                                                 random_layout(&random, &l, seed % 4 == 0).text);
        const int64_t place = wf_random_below(&random, l.rows * l.columns);
        const int64_t earlier = place * HEADS * DEPTH;
        test_trial trial = local_trial(&l);
        test_results before;
        test_results after;
        require(trial_run(&trial, &sharding, &before));
        disturb(&trial, place, l.rows * l.columns);
        require(trial_run(&trial, &sharding, &after));
        const double *a = wf_tensor_data(before.tensors[TRIAL_VALUE]);
        const double *b = wf_tensor_data(after.tensors[TRIAL_VALUE]);
        assert_memory_equal(a, b, (size_t)earlier * sizeof *a);
        assert_true(a[earlier] != b[earlier]);
        results_free(&before);
        results_free(&after);
        trial_free(&trial);
    }
}

/* Of an attention and its gradients, on inputs that are in blocks already. */
static json_t *plan_in_blocks(const wf_locality *l, const char *mesh, const char *layout)
{
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_shape shape = wf_locality_positions(l);
    shape.dims[shape.rank++] = (wf_dim){"d_kv", 4};
    wf_value *in[3];
    for (int i = 0; i < 3; i++)
        in[i] = wf_example_input(g, &shape);
    test_trial trial =
        trial_of("blocks", g, wf_nn_attend_locally(g, in[0], in[1], in[2], l, "d_kv", 1));
    wf_request request = trial_request(&trial);
    request.outputs += TRIAL_GRADIENTS;
    request.output_count -= TRIAL_GRADIENTS;
    const wf_sharding sharding = sharding_of(mesh, layout);
    wf_error err = {0};
    json_t *plan = wf_plan(&request, &sharding, &err);
    assert_ok(plan, err);
    trial_free(&trial);
    return plan;
}

static void assert_collectives(json_t *plan, const char *expected)
{
    wf_text text = {0};
    const json_t *collectives = json_object_get(plan, "collectives");
    for (size_t i = 0; i < json_array_size(collectives); i++) {
        const json_t *item = json_array_get(collectives, i);
        const json_t *tensor = json_array_get(json_object_get(item, "tensors"), 0);
        wf_text_add(&text, "%s %d: %s; ", json_string_value(json_object_get(item, "kind")),
                    (int)json_integer_value(json_object_get(item, "sent_bytes")),
                    json_string_value(json_object_get(tensor, "why")));
    }
    assert_contains(wf_text_string(&text), expected);
    assert_true(strstr(expected, "gather") || wf_same(wf_text_string(&text), expected));
    wf_text_clear(&text);
    json_decref(plan);
}

/* The keys and the values of one position are 32 bytes. */
static void only_the_edges_of_stripes_cross_devices(void **state)
{
    (void)state;
    wf_locality l = {WF_LOCAL_1D, 12, 12, 6, 2, 2};
    assert_collectives(plan_in_blocks(&l, "a:4", "length:a"),
                       "halo 160: 5 before along length; "
                       "halo-sum 160: sum of 5 before along length; ");
    l.type = WF_LOCAL_1D_SPATIAL;
    assert_collectives(plan_in_blocks(&l, "a:4", "num_wblocks:a"),
                       "halo 192: 1 before along num_wblocks; "
                       "halo-sum 192: sum of 1 before along num_wblocks; ");
    /* Three tiles go sideways, three down, and one across the corner. */
    l.type = WF_LOCAL_2D_SPATIAL;
    assert_collectives(plan_in_blocks(&l, "a:2;b:2", "num_h_blocks:a;num_w_blocks:b"),
                       "halo 896: 1 before along num_h_blocks, 1 before and 1 after along "
                       "num_w_blocks; halo-sum 896: sum of 1 before along num_h_blocks, sum of 1 "
                       "before and 1 after along num_w_blocks; ");
}

static void a_split_block_is_gathered(void **state)
{
    (void)state;
    const wf_locality l = {WF_LOCAL_1D_SPATIAL, 12, 12, 6};
    assert_collectives(plan_in_blocks(&l, "a:2", "blocksw:a"),
                       "all-gather 1152: all of memory_blocksw is needed");
}

static double planned(const wf_locality *l, const char *layout, const char *figure)
{
    json_t *plan = plan_in_blocks(l, "a:2", layout);
    const json_t *device = json_array_get(json_object_get(plan, "devices"), 0);
    const double value = json_number_value(json_object_get(device, figure));
    json_decref(plan);
    return value;
}

/* With a split depth, it is the decomposition that runs. */
static void work_and_memory_grow_with_the_length_and_not_its_square(void **state)
{
    (void)state;
    for (int type = 0; type < TYPES; type++) {
        const wf_locality small = {(wf_local_type)type, 32, 96, 64, 4, 8};
        wf_locality large = small;
        large.rows *= 4;
        for (int i = 0; i < 4; i++) {
            const char *layout = i % 2 ? "d_kv:a" : "";
            const char *figure = i / 2 ? "flops" : "working_bytes";
            const double growth = planned(&large, layout, figure) / planned(&small, layout, figure);
            assert_true(growth > 2 && growth < 5);
        }
    }
}

static void the_rows_and_columns_of_positions_follow_the_blocks(void **state)
{
    wf_graph *g = *state;
    const wf_locality l = {WF_LOCAL_2D_SPATIAL, 2, 4, .block_height = 2, .block_width = 2};
    assert_values(g, wf_nn_to_blocks(g, counting(g, (wf_dim){"length", 8}), &l),
                  VALUES(0, 1, 4, 5, 2, 3, 6, 7));
    assert_values(g, wf_nn_grid_rows(g, &l), VALUES(0, 0, 1, 1, 0, 0, 1, 1));
    assert_values(g, wf_nn_grid_columns(g, &l), VALUES(0, 1, 0, 1, 2, 3, 2, 3));
}

static void blocks_that_do_not_divide_are_refused_with_a_size_that_does(void **state)
{
    wf_graph *g = *state;
    wf_locality l = {WF_LOCAL_2D_SPATIAL, 28, 28, 100, 7, 8};
    assert_refused(g, wf_nn_grid_rows(g, &l),
                   "block_width is 8, but must divide the 28 values in a row of an image; try 7");
    l.type = WF_LOCAL_1D_SPATIAL;
    assert_refused(g, wf_nn_grid_rows(g, &l),
                   "block_length is 100, but must divide the 784 values of an image; try 98");
    l = (wf_locality){WF_LOCAL_1D, 28, 28};
    assert_refused(g, wf_nn_grid_rows(g, &l), "block_length is 0, but must be at least 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_gradients_are_those_of_masked_dense_attention),
        cmocka_unit_test(so_they_are_where_a_block_takes_several_tiles_of_queries),
        cmocka_unit_test(no_output_depends_on_a_later_input_under_any_layout),
        cmocka_unit_test(only_the_edges_of_stripes_cross_devices),
        cmocka_unit_test(a_split_block_is_gathered),
        cmocka_unit_test(work_and_memory_grow_with_the_length_and_not_its_square),
        GRAPH_TEST(the_rows_and_columns_of_positions_follow_the_blocks),
        GRAPH_TEST(blocks_that_do_not_divide_are_refused_with_a_size_that_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
