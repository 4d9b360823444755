/* Tensor2Tensor's routers, and the layers around them. */
#include "tests/reference/moe_cases.h"

#include "src/graph/autodiff.h"
#include "src/nn/experts.h"
#include "src/nn/router.h"

enum { MAX_DEPTH = 8 };

static case_sharding shardings[] = {
    {"data:2", "batch:data"},
    {"data:4", "batch:data;experts:data"},
    {"data:3;model:2", "batch:data;experts:model"},
    {"data:2;model:2", "batch:data;experts:data;hidden:model"},
    {"data:3;model:2", "length:data;d:model"},
    {NULL},
};

static void set_weight_from(graph_case *c, const char *name, const json_t *lists,
                            const wf_names *names)
{
    wf_error err = {0};
    wf_tensor *t = reference_tensor(lists, WF_FLOAT32, names);
    assert_ok(wf_bundle_put(&c->weights, name, t, &err), err);
    wf_tensor_unref(t);
}

static void set_weight(graph_case *c, const char *name, const char *key, const wf_names *names)
{
    set_weight_from(c, name, json_object_get(c->given, key), names);
}

static wf_value *variable_named(const wf_graph *g, const char *name)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x) && wf_same(wf_value_name(x), name))
            return x;
    }
    test_fail("there is no variable '%s'", name);
}

static int64_t row_length(const graph_case *c, const char *key)
{
    return (int64_t)json_array_size(json_array_get(json_object_get(c->given, key), 0));
}

/* Sets the weights and the noise too. */
static wf_router_spec noisy_spec(graph_case *c, bool trains, bool noisy, double epsilon)
{
    set_weight(c, "router/weight", "w_gate", WF_NAMES("d", WF_CHOICE));
    if (trains && noisy)
        set_weight(c, "router/noise/weight", "w_noise", WF_NAMES("d", WF_CHOICE));
    c->noise = reference_tensor(json_object_get(c->given, "noise"), WF_FLOAT32,
                                WF_NAMES("batch", WF_CHOICE));
    return (wf_router_spec){
        .name = "router",
        .x = case_given(c, "x", WF_NAMES("batch", "d")),
        .length = "batch",
        .width = "d",
        .experts = row_length(c, "w_gate"),
        .k = (int64_t)reference_member(c->given, "k"),
        .training = trains,
        .noisy = noisy,
        .noise_epsilon = epsilon,
    };
}

static wf_value *total_loss(wf_graph *g, const wf_decision *d)
{
    return wf_add(g, d->losses[0].value, d->losses[1].value);
}

static void build_noisy_top_k(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_router_spec spec = noisy_spec(c, json_is_true(json_object_get(c->given, "train")),
                                           json_is_true(json_object_get(c->given, "noisy_gating")),
                                           reference_member(c->given, "noise_epsilon"));
    const wf_decision d = wf_router_named("noisy_top_k")->decide(g, &spec);
    require(d.logits);
    case_expect(c, wf_scatter_add(g, d.gates, d.picks, WF_CHOICE, &d.logits->shape), "gates",
                WF_NAMES("batch", WF_CHOICE));
    case_expect(c, d.load, "load", WF_NAMES(WF_CHOICE));
    case_expect(c, wf_nn_sum_by_expert(g, &spec, d.picks, d.gates), "importance",
                WF_NAMES(WF_CHOICE));
    for (int i = 0; i < WF_ROUTER_MEASURES; i++)
        case_expect(c, d.losses[i].value, d.losses[i].name, NULL);
    if (!json_object_get(c->expect, "grad_x"))
        return;
    wf_value *loss = total_loss(g, &d);
    wf_value *targets[] = {spec.x, variable_named(g, "router/weight"),
                           variable_named(g, "router/noise/weight")};
    wf_value *gradients[WF_COUNT(targets)];
    wf_gradients(g, &loss, NULL, 1, targets, WF_COUNT(targets), gradients);
    case_expect(c, gradients[0], "grad_x", WF_NAMES("batch", "d"));
    case_expect(c, gradients[1], "grad_w_gate", WF_NAMES("d", WF_CHOICE));
    case_expect(c, gradients[2], "grad_w_noise", WF_NAMES("d", WF_CHOICE));
}

void noisy_top_k_and_its_gradients_match(void **state)
{
    (void)state;
    check_graph_cases("moe/noisy_top_k.json", build_noisy_top_k, shardings);
}

/* The file has them expert by expert. */
static void set_layer_weights(graph_case *c, int layer)
{
    const json_t *experts = json_object_get(c->given, "expert_weights");
    json_t *stacked = json_array();
    for (size_t e = 0; e < json_array_size(experts); e++)
        json_array_append(stacked, json_array_get(json_array_get(experts, e), (size_t)layer));
    const wf_phrase name = wf_format("layer/layer%d/weight", layer);
    const wf_names names = wf_shape_names(&variable_named(c->g, name.text)->shape);
    set_weight_from(c, name.text, stacked, &names);
    json_decref(stacked);
}

static void build_local_moe(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_router_spec spec = noisy_spec(c, true, true, 0.01);
    const wf_decision d = wf_router_named("topk")->decide(g, &spec);
    const wf_choices choices = wf_nn_kept_choices(g, &spec, &d, "experts");
    const json_t *hidden = json_object_get(c->given, "hidden_sizes");
    const int depth = (int)json_array_size(hidden);
    int64_t sizes[MAX_DEPTH];
    require(depth <= MAX_DEPTH);
    for (int i = 0; i < depth; i++)
        sizes[i] = json_integer_value(json_array_get(hidden, (size_t)i));
    const wf_feed_forward_spec block = {"d", {"hidden"}, wf_relu, .output_gain = 1};
    case_expect(c, wf_nn_deep_experts(g, "layer", spec.x, &choices, &block, sizes, depth), "y",
                WF_NAMES("batch", "d"));
    case_expect(c, wf_scale(g, total_loss(g, &d), reference_member(c->given, "loss_coef")), "loss",
                NULL);
    for (int i = 0; i <= depth; i++)
        set_layer_weights(c, i);
}

void local_moe_layer_matches(void **state)
{
    (void)state;
    check_graph_cases("moe/local_moe.json", build_local_moe, shardings);
}

static wf_value *nth(wf_graph *g, wf_value *pairs, int index)
{
    return wf_sum(g, wf_slice(g, pairs, WF_PICK, index, 1), WF_NAMES(WF_PICK));
}

static void expect_choice(graph_case *c, const wf_decision *d, int i, wf_value *sound)
{
    wf_graph *g = c->g;
    const wf_names *tokens = WF_NAMES("batch", "length");
    wf_value *slots = wf_nn_mask_ids(g, d->slots, d->kept);
    case_expect(c, nth(g, d->picks, i), wf_format("expert_%d", i + 1).text, tokens);
    case_expect(c, nth(g, d->kept, i), wf_format("kept_%d", i + 1).text, tokens);
    case_expect(c, nth(g, slots, i), wf_format("slot_%d", i + 1).text, tokens);
    case_expect(c, d->metrics[i].value, wf_format("miss_rate_%d", i + 1).text, NULL);
    case_expect_where(c, nth(g, d->gates, i), wf_format("gate_%d", i + 1).text, tokens, sound);
}

static void build_top2(graph_case *c)
{
    wf_graph *g = c->g;
    const wf_names *features = WF_NAMES("batch", "length", "d");
    set_weight(c, "router/weight", "w_router", WF_NAMES("d", WF_CHOICE));
    set_weight(c, "router/bias", "b_router", WF_NAMES(WF_CHOICE));
    set_weight(c, "layer/up/weight", "w_in", WF_NAMES("experts", "d", "hidden"));
    set_weight(c, "layer/down/weight", "w_out", WF_NAMES("experts", "hidden", "d"));
    const wf_router_spec spec = {
        .name = "router",
        .x = case_given(c, "x", features),
        .length = "length",
        .width = "d",
        .experts = row_length(c, "w_router"),
        .k = 2,
        .training = true,
        .capacity_factor = reference_member(c->given, "overhead"),
    };
    const wf_decision d = wf_router_named("top2")->decide(g, &spec);
    const wf_choices choices = wf_nn_kept_choices(g, &spec, &d, "experts");
    const wf_feed_forward_spec block = {"d", {"hidden", row_length(c, "w_out")}, wf_relu};
    wf_value *sound =
        wf_eq(g, case_given(c, "defect", WF_NAMES("batch", "length")), wf_scalar(g, 0));
    for (int i = 0; i < 2; i++)
        expect_choice(c, &d, i, sound);
    case_expect(c, d.capacity, "capacity", NULL);
    case_expect(c, wf_scale(g, d.losses[0].value, reference_member(c->given, "loss_coef")), "loss",
                NULL);
    case_expect_where(c, wf_nn_experts(g, "layer", spec.x, &choices, &block), "y", features, sound);
}

void top2_with_capacity_matches(void **state)
{
    (void)state;
    check_graph_cases("moe/top2_capacity_t2t.json", build_top2, shardings);
}
