/* One expert layer with padding, under every router: its gradients, its layouts and its edges. */
#include "tests/support/training.h"

#include <math.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/models/expert_layers.h"
#include "src/models/programs.h"
#include "tests/support/trial.h"

enum { ROWS = 5, LENGTH = 7, WIDTH = 6, MAX_OUTPUTS = 64 };
enum { LOSS, POTENTIAL, GRADIENTS };

static const char *const variants[] = {
    "router=mixtral, z_loss_coef=0.1, shared_experts=2",
    "router=mixtral, balance_loss=importance, capacity_factor=0.7, expert_layers=[5,3,4]",
    "router=noisy_top_k",
    "router=noisy_top_k, moe_k=1",
    "router=switch, router_jitter=0.3, capacity_factor=0.8",
    "router=top2",
    "router=gshard, capacity_factor=0.8",
    "router=expert_choice, z_loss_coef=0.1",
    "router=loss_free",
    "router=vq, vq_beta=1",
    "router=vq, ema=true, moe_k=1, residual_centroids=true",
    "router=vq, vq_beta=1, soft_em=true, moe_k=1, residual_centroids=true",
    "router=vq, ema=true, random_top_k=3",
};

/* The outputs are the loss, its potential, its gradient by each weight (x is the first), and then
 * all the metrics and updates. */
typedef struct {
    wf_graph *g;
    wf_value_list weights;
    int count;
    wf_value *outputs[MAX_OUTPUTS];
} layer;

typedef struct {
    int64_t rows;
    int lengths[ROWS];
    double filler; /* of x, where there is padding */
} batch;

static const batch mixed = {ROWS, {7, 3, 1, 6, 0}};

/* With vq_beta=1 the two terms of that loss are one distance, and each has half of its gradient. */
static wf_value *potential_of(wf_graph *g, const wf_config *config, wf_value *loss)
{
    wf_value *twice = wf_graph_exported(g, "metric/vq_loss/layer");
    return twice && !wf_config_boolean(config, "ema") ? wf_sub(g, loss, wf_scale(g, twice, 0.5))
                                                      : loss;
}

static wf_value *real_tokens(wf_graph *g, const batch *b)
{
    wf_error err = {0};
    wf_tensor *lengths = wf_tensor_new(WF_INT32, WF_SHAPE({"batch", b->rows}), b->lengths, &err);
    wf_value *real = wf_gt(g, wf_constant(g, lengths), wf_range(g, (wf_dim){"length", LENGTH}));
    wf_tensor_unref(lengths);
    return real;
}

static void add_reports(layer *l)
{
    int count;
    const wf_export *exports = wf_graph_exports(l->g, &count);
    for (int i = 0; i < count; i++) {
        require(l->count < MAX_OUTPUTS);
        if (strstr(exports[i].name, "metric/") || strstr(exports[i].name, "update/"))
            l->outputs[l->count++] = exports[i].value;
    }
}

static layer build_layer(const char *variant, const char *more, const batch *b)
{
    wf_error err = {0};
    wf_config *config = preset_config("moe_tiny", "num_experts=5, moe_loss_coef=1");
    assert_ok(wf_config_set(config, variant, &err) && wf_config_set(config, more, &err), err);
    wf_graph *g = new_graph(WF_FLOAT64);
    const wf_shape *shape = WF_SHAPE({"batch", b->rows}, {"length", LENGTH}, {"d_model", WIDTH});
    wf_value *real = real_tokens(g, b);
    wf_value *x = wf_nn_random_weight(g, "input", "x", shape, 1);
    x = wf_add(g, x, wf_scale(g, wf_offset(g, wf_neg(g, real), 1), b->filler));
    wf_expert_layers layers = {g, config, true};
    const wf_expert_site site = {
        "length", true, real, {"d_model", {"d_ff", 4}, wf_gelu, true, 1, true, .dropout = 0.2}};
    wf_value *y = wf_expert_layer(&layers, "layer/experts", x, &site);
    wf_value *loss = wf_expert_loss(&layers, wf_dot(g, y, wf_normal(g, "target", shape), NULL));

    layer l = {g, .outputs = {loss, potential_of(g, config, loss)}};
    assert_ok(wf_graph_check(g, &err) && wf_model_variables(g, true, &l.weights, &err), err);
    l.count = GRADIENTS + (int)l.weights.count;
    require(l.count <= MAX_OUTPUTS);
    wf_gradients(g, &loss, NULL, 1, l.weights.items, (int)l.weights.count, l.outputs + GRADIENTS);
    add_reports(&l);
    wf_config_free(config);
    return l;
}

static void free_layer(layer *l)
{
    free(l->weights.items);
    wf_graph_free(l->g);
}

static void run_on(layer *l, const char *mesh, const char *layout, wf_tensor **got)
{
    compute_on(mesh, layout, &(wf_request){l->g, l->outputs, l->count}, NULL, NULL, got);
}

static void free_all(wf_tensor **tensors, int count)
{
    for (int i = 0; i < count; i++)
        wf_tensor_unref(tensors[i]);
}

static void every_router_keeps_the_layout_promise_with_its_noise_on(void **state)
{
    (void)state;
    static const char *const shardings[][2] = {
        {"data:2", "batch:data"},
        {"data:3", "batch:data;experts:data"},
        {"data:7", "batch:data;experts:data"},
        {"data:2;model:3", "batch:data;experts:model"},
        {"data:2;model:3", "batch:data;experts:data;d_ff:model"},
        {"data:3;model:2", "length:data;d_model:model"},
    };
    for (int v = 0; v < WF_COUNT(variants); v++) {
        print_message("%s\n", variants[v]);
        layer l = build_layer(variants[v], "", &mixed);
        wf_tensor *want[MAX_OUTPUTS];
        wf_tensor *got[MAX_OUTPUTS];
        run_on(&l, "", "", want);
        for (int s = 0; s < WF_COUNT(shardings); s++) {
            run_on(&l, shardings[s][0], shardings[s][1], got);
            for (int i = 0; i < l.count; i++)
                assert_tensors_close(got[i], want[i], 1e-10, 1e-11);
            free_all(got, l.count);
        }
        free_all(want, l.count);
        free_layer(&l);
    }
}

/* The variables as they start, with one of them moved by `step` times a direction. */
static wf_bundle moved_variables(const layer *l, const wf_value *moved, wf_tensor *direction,
                                 double step)
{
    wf_error err = {0};
    wf_value_list all = {0};
    wf_bundle bundle = {0};
    wf_value *values[MAX_OUTPUTS];
    wf_tensor *got[MAX_OUTPUTS];
    assert_ok(wf_model_variables(l->g, false, &all, &err), err);
    require(all.count <= MAX_OUTPUTS);
    wf_value *change = wf_scale(l->g, wf_constant(l->g, direction), step);
    for (int i = 0; i < all.count; i++)
        values[i] = all.items[i] == moved ? wf_add(l->g, all.items[i], change) : all.items[i];
    compute_on("", "", &(wf_request){l->g, values, (int)all.count}, NULL, NULL, got);
    for (int i = 0; i < all.count; i++)
        assert_ok(wf_bundle_put(&bundle, wf_value_name(all.items[i]), got[i], &err), err);
    free_all(got, (int)all.count);
    free(all.items);
    return bundle;
}

static double potential_at(layer *l, const wf_value *moved, wf_tensor *direction, double step)
{
    wf_bundle variables = moved_variables(l, moved, direction, step);
    wf_tensor *got = NULL;
    compute_on("", "", &(wf_request){l->g, l->outputs + POTENTIAL, 1}, &variables, NULL, &got);
    const double value = wf_tensor_get(got, 0);
    wf_tensor_unref(got);
    wf_bundle_clear(&variables);
    return value;
}

static void check_slope(layer *l, const wf_value *weight, const wf_tensor *gradient)
{
    const double step = 1e-6;
    wf_tensor *direction = seeded_tensor(WF_FLOAT64, &weight->shape, wf_value_name(weight));
    double slope = 0;
    for (int64_t i = 0; i < wf_tensor_count(direction); i++)
        slope += wf_tensor_get(direction, i) * wf_tensor_get(gradient, i);
    const double rise =
        potential_at(l, weight, direction, step) - potential_at(l, weight, direction, -step);
    assert_close(slope, rise / (2 * step), 1e-6, 1e-7);
    wf_tensor_unref(direction);
}

static void every_gradient_matches_finite_differences(void **state)
{
    (void)state;
    for (int v = 0; v < WF_COUNT(variants); v++) {
        print_message("%s\n", variants[v]);
        layer l = build_layer(variants[v], "", &mixed);
        wf_tensor *got[MAX_OUTPUTS];
        run_on(&l, "", "", got);
        for (int i = 0; i < l.weights.count; i++)
            check_slope(&l, l.weights.items[i], got[GRADIENTS + i]);
        free_all(got, l.count);
        free_layer(&l);
    }
}

/* The second batch has no row of padding, and other values in the rest of it. */
static void padding_changes_no_loss_gradient_metric_or_state(void **state)
{
    (void)state;
    batch trimmed = mixed;
    trimmed.rows--;
    trimmed.filler = 3;
    for (int v = 0; v < WF_COUNT(variants); v++) {
        print_message("%s\n", variants[v]);
        layer a = build_layer(variants[v], "", &mixed);
        layer b = build_layer(variants[v], "", &trimmed);
        wf_tensor *want[MAX_OUTPUTS];
        wf_tensor *got[MAX_OUTPUTS];
        run_on(&a, "", "", want);
        run_on(&b, "", "", got);
        require(a.count == b.count);
        for (int i = 0; i < a.count; i++)
            for (int64_t j = 0; j < wf_tensor_count(want[i]); j++)
                assert_close(j < wf_tensor_count(got[i]) ? wf_tensor_get(got[i], j) : 0,
                             wf_tensor_get(want[i], j), 1e-10, 1e-11);
        free_all(want, a.count);
        free_all(got, b.count);
        free_layer(&a);
        free_layer(&b);
    }
}

static void check_finite(const char *variant, const char *more, const batch *b)
{
    layer l = build_layer(variant, more, b);
    wf_tensor *got[MAX_OUTPUTS];
    run_on(&l, "data:2", "batch:data;experts:data", got);
    for (int i = 0; i < l.count; i++)
        for (int64_t j = 0; j < wf_tensor_count(got[i]); j++)
            if (!isfinite(wf_tensor_get(got[i], j)))
                test_fail("%s, %s: output %d is not finite", variant, more, i);
    free_all(got, l.count);
    free_layer(&l);
}

static void all_padding_idle_experts_and_k_equal_to_their_number_stay_finite(void **state)
{
    (void)state;
    for (int v = 0; v < WF_COUNT(variants); v++) {
        check_finite(variants[v], "", &(batch){2, {0, 0}});
        check_finite(variants[v], "num_experts=16", &(batch){2, {1, 0}});
        check_finite(variants[v],
                     "num_experts=2, moe_k=2, random_top_k=2, residual_centroids=false", &mixed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_router_keeps_the_layout_promise_with_its_noise_on),
        cmocka_unit_test(every_gradient_matches_finite_differences),
        cmocka_unit_test(padding_changes_no_loss_gradient_metric_or_state),
        cmocka_unit_test(all_padding_idle_experts_and_k_equal_to_their_number_stay_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
