#include "tests/reference/moe_cases.h"

#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/copy.h"
#include "src/models/programs.h"
#include "src/nn/router.h"

#define FLOAT64_TOLERANCE 1e-9

typedef struct {
    double rel;
    double abs;
} tolerance;

static tolerance tolerance_of(const json_t *file)
{
    const json_t *stated = json_object_get(file, "tolerance");
    return (tolerance){reference_member(stated, "rel"), reference_member(stated, "abs")};
}

static void cv_squared_matches(void **state)
{
    (void)state;
    json_t *file = reference_read("moe/cv_squared.json");
    const json_t *cases = json_object_get(file, "cases");
    const tolerance within = tolerance_of(file);
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        wf_error err = {0};
        wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
        wf_tensor *x = reference_tensor(json_object_get(c, "x"), WF_FLOAT32, WF_NAMES("i"));
        wf_tensor *got = compute_value(g, wf_nn_cv_squared(g, wf_constant(g, x)));
        assert_close(wf_tensor_get(got, 0), reference_member(c, "expect"), within.rel, within.abs);
        wf_tensor_unref(got);
        wf_tensor_unref(x);
        wf_graph_free(g);
    }
    json_decref(file);
}

/* What the file calls one of the transformer's weights. */
static wf_phrase reference_name(const char *name)
{
    static const char *const names[][2] = {
        {"embedding/weight", "embed"},       {"positions/weight", "pos"},
        {"attention/norm/scale", "ln1_g"},   {"attention/norm/bias", "ln1_b"},
        {"attention/query/weight", "wq"},    {"attention/key/weight", "wk"},
        {"attention/value/weight", "wv"},    {"attention/output/weight", "wo"},
        {"experts/norm/scale", "ln2_g"},     {"experts/norm/bias", "ln2_b"},
        {"experts/router/weight", "router"}, {"experts/up/weight", "w_in"},
        {"experts/down/weight", "w_out"},    {"head/norm/scale", "lnf_g"},
        {"head/norm/bias", "lnf_b"},         {"head/weight", "unembed"},
    };
    wf_phrase prefix = {""};
    if (strncmp(name, "layer", strlen("layer")) == 0) {
        char *slash = NULL;
        prefix = wf_format("l%ld.", strtol(name + strlen("layer"), &slash, 10));
        name = slash + 1;
    }
    for (int i = 0; i < WF_COUNT(names); i++)
        if (wf_same(name, names[i][0]))
            return wf_format("%s%s", prefix.text, names[i][1]);
    test_fail("the reference model has no '%s'", name);
}

/* The transformer family itself, with the case's vocabulary and depth of a head. */
static wf_graph *build_model(const json_t *c, const char *precision)
{
    static const char *const sizes[][2] = {
        {"batch_size", "batch"},         {"length", "length"},       {"hidden_size", "d_model"},
        {"num_heads", "heads"},          {"num_experts", "experts"}, {"d_ff", "d_ff"},
        {"num_hidden_layers", "layers"},
    };
    const json_t *dims = json_object_get(c, "dims");
    wf_config *config = preset_config(
        "moe_tiny",
        wf_format("positions=learned, activation=relu, balance_loss=importance, use_bias=false,"
                  "norm_epsilon=1e-6, moe_k=2, moe_loss_coef=%.17g, d_kv=%.0f, precision=%s",
                  reference_member(c, "aux_coef"), reference_member(dims, "d_kv"), precision)
            .text);
    wf_error err = {0};
    for (int i = 0; i < WF_COUNT(sizes); i++)
        assert_ok(
            wf_config_assign_json(config, sizes[i][0], json_object_get(dims, sizes[i][1]), &err),
            err);
    wf_graph *bytes = wf_model_build(config, true, &err);
    assert_ok(bytes, err);
    wf_graph *g =
        wf_graph_resize(bytes, WF_SHAPE({"vocab", (int64_t)reference_member(dims, "vocab")}), &err);
    assert_ok(g, err);
    wf_graph_free(bytes);
    wf_config_free(config);
    return g;
}

static wf_tensor *read_like(const json_t *lists, const wf_value *like, wf_dtype dtype)
{
    const wf_names names = wf_shape_names(&like->shape);
    return reference_tensor(lists, dtype, &names);
}

static void put(wf_bundle *bundle, const char *name, wf_tensor *t)
{
    wf_error err = {0};
    assert_ok(wf_bundle_put(bundle, name, t, &err), err);
    wf_tensor_unref(t);
}

enum { MAX_OUTPUTS = 256 };

/* A case as a graph, with what each of its outputs should be. */
typedef struct {
    wf_graph *g;
    wf_bundle weights;
    wf_bundle feeds;
    int count;
    wf_value *outputs[MAX_OUTPUTS];
    const json_t *expected[MAX_OUTPUTS];
} model_case;

static void compare_value(model_case *m, wf_value *value, const json_t *lists)
{
    require(value && lists && m->count < MAX_OUTPUTS);
    m->outputs[m->count] = value;
    m->expected[m->count++] = lists;
}

static void add_weights(model_case *m, const json_t *weights, const json_t *grads)
{
    wf_error err = {0};
    wf_value_list list = {0};
    assert_ok(wf_model_variables(m->g, true, &list, &err), err);
    require(list.count == (int64_t)json_object_size(weights) && list.count < MAX_OUTPUTS);
    wf_value *loss = wf_graph_exported(m->g, "loss");
    wf_value *gradients[MAX_OUTPUTS];
    wf_gradients(m->g, &loss, NULL, 1, list.items, (int)list.count, gradients);
    for (int64_t i = 0; i < list.count; i++) {
        const wf_value *weight = list.items[i];
        const wf_phrase key = reference_name(wf_value_name(weight));
        put(&m->weights, wf_value_name(weight),
            read_like(json_object_get(weights, key.text), weight, weight->dtype));
        compare_value(m, gradients[i], json_object_get(grads, key.text));
    }
    free(list.items);
}

static void read_case(model_case *m, const json_t *c, const char *precision)
{
    static const char *const exports[][2] = {
        {"logits", "logits"},
        {"loss", "loss"},
        {"metric/cross_entropy", "cross_entropy"},
        {"metric/balance_loss", "aux"},
    };
    const json_t *expect = json_object_get(c, "expect");
    const json_t *choices = json_object_get(expect, "experts");
    *m = (model_case){.g = build_model(c, precision)};
    for (int i = 0; i < WF_COUNT(exports); i++)
        compare_value(m, wf_graph_exported(m->g, exports[i][0]),
                      json_object_get(expect, exports[i][1]));
    for (size_t i = 0; i < json_array_size(choices); i++)
        compare_value(m, wf_graph_exported(m->g, wf_format("layer%zu/experts/choices", i).text),
                      json_array_get(choices, i));
    add_weights(m, json_object_get(c, "weights"), json_object_get(expect, "grads"));
    const wf_names *dims = WF_NAMES("batch", "length");
    put(&m->feeds, "tokens", reference_tensor(json_object_get(c, "tokens"), WF_INT32, dims));
    put(&m->feeds, "targets", reference_tensor(json_object_get(c, "targets"), WF_INT32, dims));
}

static void check_case(const json_t *c, const char *precision, tolerance within)
{
    static const char *const shardings[][2] = {
        {"", ""},
        {"data:2", "batch:data"},
        {"data:3", "batch:data"},
        {"data:4", "batch:data"},
        {"data:2", "batch:data;experts:data"},
        {"data:3", "batch:data;experts:data"},
        {"data:4", "batch:data;experts:data"},
        {"model:2", "heads:model;d_ff:model"},
        {"model:3", "heads:model;experts:model;vocab:model"},
        {"data:2;model:2", "batch:data;experts:model;vocab:model"},
        {"data:2;model:2", "batch:data;experts:data;heads:model;d_ff:model"},
        {"data:2;model:2", "length:data;d_model:model"},
    };
    model_case m;
    read_case(&m, c, precision);
    for (int s = 0; s < WF_COUNT(shardings); s++) {
        wf_tensor *got[MAX_OUTPUTS];
        print_message("%s, mesh '%s', layout '%s'\n", precision, shardings[s][0], shardings[s][1]);
        compute_on(shardings[s][0], shardings[s][1], &(wf_request){m.g, m.outputs, m.count},
                   &m.weights, &m.feeds, got);
        for (int i = 0; i < m.count; i++) {
            wf_tensor *want = read_like(m.expected[i], m.outputs[i], WF_FLOAT64);
            assert_tensors_close(got[i], want, within.rel, within.abs);
            wf_tensor_unref(want);
            wf_tensor_unref(got[i]);
        }
    }
    wf_bundle_clear(&m.feeds);
    wf_bundle_clear(&m.weights);
    wf_graph_free(m.g);
}

static void transformer_and_its_gradients_match_on_one_to_four_devices(void **state)
{
    (void)state;
    json_t *file = reference_read("moe/tiny_moe_transformer.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_case(json_array_get(cases, i), "float32", tolerance_of(file));
        check_case(json_array_get(cases, i), "float64",
                   (tolerance){FLOAT64_TOLERANCE, FLOAT64_TOLERANCE});
    }
    json_decref(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cv_squared_matches),
        cmocka_unit_test(noisy_top_k_and_its_gradients_match),
        cmocka_unit_test(local_moe_layer_matches),
        cmocka_unit_test(top2_with_capacity_matches),
        cmocka_unit_test(sparse_dispatch_matches),
        cmocka_unit_test(distributed_dispatch_matches),
        cmocka_unit_test(truncating_dispatch_matches),
        cmocka_unit_test(transformer_and_its_gradients_match_on_one_to_four_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
