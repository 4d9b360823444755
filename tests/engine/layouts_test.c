/* The layout changes the speed, never the answer: every op, and seeded random graphs. */
#include "src/engine/plan.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/layers.h"
#include "src/graph/local.h"
#include "src/graph/ragged.h"
#include "src/graph/scan.h"
#include "tests/support/trial.h"

enum { MOST_DIMS = 40 };

typedef struct {
    int count;
    const char *names[MOST_DIMS];
} dim_list;

static void note_dim(dim_list *dims, const char *name)
{
    for (int i = 0; i < dims->count; i++)
        if (wf_same(dims->names[i], name))
            return;
    require(dims->count < MOST_DIMS);
    dims->names[dims->count++] = name;
}

static dim_list dims_of(const wf_graph *g)
{
    dim_list dims = {0};
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_shape *shape = &wf_graph_node(g, id)->outputs->shape;
        for (int i = 0; i < shape->rank; i++)
            note_dim(&dims, shape->dims[i].name);
    }
    return dims;
}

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
    for (int i = 0; i < wf_ops()->count; i++) {
        test_trial trial = trial_of_op(wf_ops()->rows[i], WF_FLOAT64);
        test_results want;
        trial_run(&trial, NULL, &want);
        split_each_dim_and_pair(&trial, &want);
        results_free(&want);
        trial_free(&trial);
    }
}

/* Random graphs, grown a value at a time on a few dimensions. Values stay near 1 in size. */

static const wf_shape universe = {6, {{"p", 4}, {"q", 4}, {"r", 3}, {"s", 5}, {"t", 2}, {"u", 1}}};

enum { VALUES = 14, LARGEST_RANK = 3 };

typedef struct {
    wf_graph *g;
    wf_random random;
    int count;
    wf_value *values[VALUES];
} grower;

static int below(grower *w, int bound)
{
    return (int)wf_random_below(&w->random, bound);
}

/* Mostly a recent one, so that chains grow. */
static wf_value *some_value(grower *w)
{
    return w->values[below(w, 2) ? w->count - 1 : below(w, w->count)];
}

static wf_dim dim_outside(grower *w, const wf_shape *shape)
{
    const wf_shape others = wf_shape_minus(&universe, shape);
    return others.dims[below(w, others.rank)];
}

static wf_value *new_input(grower *w)
{
    wf_shape shape = {0};
    for (int rank = 1 + below(w, LARGEST_RANK); shape.rank < rank; shape.rank++)
        shape.dims[shape.rank] = dim_outside(w, &shape);
    return wf_example_input(w->g, &shape);
}

static wf_value *grow_product(grower *w, wf_value *x, wf_dim dim)
{
    const wf_dim made = dim_outside(w, &x->shape);
    wf_value *y = wf_dot(w->g, x, wf_example_input(w->g, WF_SHAPE(dim, made)), NULL);
    return below(w, 2) ? y : wf_add(w->g, y, wf_example_input(w->g, WF_SHAPE(made)));
}

static wf_value *grow_rename(grower *w, wf_value *x, wf_dim dim)
{
    (void)dim;
    const bool has_p = wf_shape_find(&x->shape, "p") >= 0;
    const bool has_q = wf_shape_find(&x->shape, "q") >= 0;
    if (has_p && has_q)
        return wf_add(w->g, x, wf_rename(w->g, x, WF_NAMES("p", "q"), WF_NAMES("q", "p")));
    if (has_p || has_q)
        return wf_rename(w->g, x, WF_NAMES(has_p ? "p" : "q"), WF_NAMES(has_p ? "q" : "p"));
    return wf_neg(w->g, x);
}

static wf_value *grow_reshape(grower *w, wf_value *x, wf_dim dim)
{
    const wf_dim other = x->shape.dims[0];
    if (wf_same(other.name, dim.name))
        return wf_scale(w->g, x, 0.5);
    wf_value *flat = wf_reshape(w->g, x, WF_NAMES(other.name, dim.name),
                                WF_SHAPE({"flat", other.size * dim.size}));
    return wf_reshape(w->g, wf_sin(w->g, flat), WF_NAMES("flat"), WF_SHAPE(dim, other));
}

static wf_value *grow_reduction(grower *w, wf_value *x, wf_dim dim)
{
    wf_value *(*const reductions[])(wf_graph *, wf_value *, const wf_names *) = {wf_sum, wf_mean,
                                                                                 wf_logsumexp};
    return reductions[below(w, WF_COUNT(reductions))](w->g, x, WF_NAMES(dim.name));
}

static wf_value *grow_along(grower *w, wf_value *x, wf_dim dim)
{
    if (below(w, 2))
        return wf_shift(w->g, wf_cumsum(w->g, x, dim.name, below(w, 2)), dim.name, 1, 0.5);
    wf_value *scale = wf_example_input(w->g, WF_SHAPE(dim));
    return wf_layer_norm(w->g, wf_softmax(w->g, x, dim.name), scale, scale, dim.name, 0.1);
}

static wf_value *grow_local(grower *w, wf_value *x, wf_dim dim)
{
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(dim.name));
    if (others.rank == 0)
        return wf_shift(w->g, x, dim.name, below(w, 7) - 3, 0.5);
    const wf_neighbourhood near = {*WF_SHAPE(dim), 1 + below(w, 4)};
    return wf_local_attention(w->g, x, wf_sin(w->g, x), x, &near, others.dims[0].name, 0.5);
}

static wf_value *grow_lookup(grower *w, wf_value *x, wf_dim dim)
{
    wf_value *ids = wf_example_ids(w->g, WF_SHAPE(dim_outside(w, &x->shape)), dim.size);
    return wf_gather(w->g, x, ids, dim.name);
}

static wf_value *grow_pair(grower *w, wf_value *x, wf_dim dim)
{
    wf_value *(*const pairings[])(wf_graph *, wf_value *, wf_value *) = {wf_add, wf_sub, wf_mul};
    wf_value *other = below(w, 4) ? some_value(w) : wf_normal(w->g, "noise", WF_SHAPE(dim));
    wf_value *y = pairings[below(w, WF_COUNT(pairings))](w->g, x, other);
    while (y && y->shape.rank > LARGEST_RANK)
        y = wf_mean(w->g, y, WF_NAMES(y->shape.dims[below(w, y->shape.rank)].name));
    return below(w, 2) ? y : wf_tanh(w->g, y);
}

static wf_value *grow_scan(grower *w, wf_value *x, wf_dim dim)
{
    wf_scan *scan = wf_scan_begin(w->g, dim.name, below(w, 2));
    wf_graph *body = wf_scan_body(scan);
    wf_value *carry = wf_scan_carry(scan, wf_mean(w->g, x, WF_NAMES(dim.name)));
    wf_value *next = wf_tanh(body, wf_add(body, wf_mul(body, wf_scan_each(scan, x), carry),
                                          wf_mean(body, some_value(w), NULL)));
    wf_value *last = NULL;
    wf_value *stacked = NULL;
    wf_scan_end(scan, &next, &next, 1, &last, &stacked);
    return below(w, 2) ? last : stacked;
}

static wf_value *grow_experts(grower *w, wf_value *x, wf_dim features)
{
    wf_graph *g = w->g;
    wf_shape pairs = wf_shape_without(&x->shape, WF_NAMES(features.name));
    pairs.dims[pairs.rank++] = (wf_dim){"k", 2};
    const wf_routing routing = wf_route(g, wf_example_ids(g, &pairs, 3), (wf_dim){"choice", 3},
                                        "experts", wf_format("rows%d", w->count).text, 0);
    wf_value *weights = wf_example_input(g, WF_SHAPE({"experts", 3}, features, {"made", 4}));
    wf_value *rows = wf_sin(g, wf_grouped_product(g, wf_dispatch(g, &routing, x), weights));
    rows = wf_add(g, rows, wf_sum(g, wf_scale(g, rows, 0.1), WF_NAMES(routing.rows.name)));
    return wf_combine(g, &routing, wf_grouped_product(g, rows, weights),
                      wf_uniform(g, "gate", &pairs));
}

static wf_value *grow(grower *w)
{
    wf_value *(*const growths[])(grower *, wf_value *, wf_dim) = {
        grow_product, grow_rename, grow_reshape, grow_reduction, grow_along,   grow_lookup,
        grow_pair,    grow_pair,   grow_pair,    grow_scan,      grow_experts, grow_local,
    };
    wf_value *x = w->count < 2 ? NULL : some_value(w);
    if (!x || x->shape.rank == 0)
        return new_input(w);
    return growths[below(w, WF_COUNT(growths))](w, x, x->shape.dims[below(w, x->shape.rank)]);
}

static test_trial random_trial(grower *w, const char *name)
{
    wf_value *total = wf_scalar(w->g, 0);
    for (; w->count < VALUES; w->count++) {
        w->values[w->count] = grow(w);
        if (!w->values[w->count])
            return trial_of(name, w->g, NULL); /* which reports the graph's error */
        if (below(w, 3) == 0)
            total = wf_add(w->g, total, wf_mean(w->g, w->values[w->count], NULL));
    }
    return trial_of(name, w->g, wf_add(w->g, w->values[VALUES - 1], total));
}

static const char *const meshes[] = {"a:2", "a:3", "a:2;b:2", "a:3;b:2", "a:2;b:2;c:2"};

static wf_phrase random_layout(grower *w, const dim_list *dims, int axes)
{
    wf_phrase layout = {0};
    const int first = below(w, dims->count);
    for (int i = 0, taken = 0; i < dims->count && taken <= axes; i++)
        if (below(w, 2))
            layout = wf_format("%s;%s:%c", layout.text, dims->names[(first + i) % dims->count],
                               'a' + taken++ % axes);
    return layout;
}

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
    json_array_foreach(json_object_get(plan, "devices"), i, item) planned->received_bytes +=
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
    int64_t received = 0;
    for (int device = 0; device < wf_device_count(sharding); device++) {
        const wf_traffic real = wf_engine_traffic(engine, device);
        assert_memory_equal(real.collectives, planned.collectives, sizeof real.collectives);
        received += real.received_bytes;
    }
    assert_in_range(received, bounded ? 0 : planned.received_bytes, planned.received_bytes);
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
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        grower w = {new_graph(WF_FLOAT64), wf_random_start((wf_key){.seed = seed}, 0, 0)};
        const wf_phrase name = wf_format("graph %d", (int)seed);
        test_trial trial = random_trial(&w, name.text);
        legal += try_random_layouts(&w, &trial, &seen);
        trial_free(&trial);
    }
    assert_true(legal > 2 * GRAPHS);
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
        shared[i] = can && below(copy->context, 2) ? wf_shared(copy->to, inputs[i]) : inputs[i];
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

static void sharing_values_out_among_replicas_changes_no_result(void **state)
{
    (void)state;
    grower chooser = {NULL, wf_random_start((wf_key){.seed = 1}, 0, 0)};
    for (int i = 0; i < wf_ops()->count; i++)
        compare_with_sharing(&chooser, trial_of_op(wf_ops()->rows[i], WF_FLOAT64));
    for (uint64_t seed = 0; seed < 40; seed++) {
        grower w = {new_graph(WF_FLOAT64), wf_random_start((wf_key){.seed = seed}, 0, 0)};
        const wf_phrase name = wf_format("graph %d", (int)seed);
        compare_with_sharing(&w, random_trial(&w, name.text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_agrees_with_one_device),
        cmocka_unit_test(sharing_values_out_among_replicas_changes_no_result),
        cmocka_unit_test(random_graphs_agree_with_one_device_and_send_what_the_plan_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
