/* What a transformer may see, what its settings do, and its presets. */
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/layers.h"
#include "tests/support/transformers.h"

static const test_pair pairs[] = {{"abcd", "vw"}, {"ba", "zyxw"}, {"c", "xyz"}, {"", ""}};

static const char *const shapes[] = {
    "positions=sinusoidal, target_space_embedding=true",
    "positions=learned, norm_position=post, tie_embeddings=false, use_bias=true",
    "positions=rotary, norm_type=rms, activation=geglu",
    "num_experts=3, layer_pattern=ed",
    "architecture=decoder, vocabulary=subwords, vocab_size=260, activation=reglu",
};

static wf_tensor *computed(const wf_graph *g, wf_value *value, const test_pair *batch)
{
    require(value);
    wf_bundle feeds = pair_feeds(g, batch);
    wf_tensor *t = NULL;
    compute_on("", "", &(wf_request){g, &value, 1}, NULL, &feeds, &t);
    wf_bundle_clear(&feeds);
    return t;
}

static wf_tensor *exported(const wf_graph *g, const char *name, const test_pair *batch)
{
    return computed(g, wf_graph_exported(g, name), batch);
}

static double exported_number(const char *overrides, bool to_train, const char *name)
{
    wf_graph *g = tiny_transformer(overrides, to_train);
    wf_tensor *t = exported(g, name, pairs);
    const double number = wf_tensor_get(t, 0);
    wf_tensor_unref(t);
    wf_graph_free(g);
    return number;
}

static differentiated resized_gradients(const char *overrides, const wf_shape *sizes)
{
    wf_error err = {0};
    wf_graph *g = tiny_transformer(overrides, true);
    wf_graph *resized = wf_graph_resize(g, sizes, &err);
    assert_ok(resized, err);
    wf_graph_free(g);
    differentiated d = differentiate(resized);
    compute_gradients(&d, "", "", NULL, pairs);
    return d;
}

static void more_padding_and_an_empty_row_change_no_gradient(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(shapes); i++) {
        differentiated tight =
            resized_gradients(shapes[i], WF_SHAPE({"length", 5}, {"source_length", 5}));
        differentiated loose = resized_gradients(shapes[i], WF_SHAPE({WF_BATCH, 4}));
        assert_same_gradients(&loose, &tight, shapes[i]);
        differentiated_clear(&loose);
        differentiated_clear(&tight);
    }
}

static void batch_of_nothing_but_padding_has_no_loss_and_no_gradient(void **state)
{
    (void)state;
    static const test_pair nothing[] = {{"", ""}, {"", ""}, {"", ""}};
    for (int i = 0; i < WF_COUNT(shapes); i++) {
        differentiated d = differentiate(tiny_transformer(shapes[i], true));
        compute_gradients(&d, "model:2", i % 2 ? "vocab:model" : "heads:model", NULL, nothing);
        for (int j = 0; j <= d.weight_count; j++)
            for (int64_t k = 0; k < wf_tensor_count(d.values[j]); k++)
                assert_close(wf_tensor_get(d.values[j], k), 0, 0, 0);
        differentiated_clear(&d);
    }
}

/* The largest difference between two sets of logits at one position of one example. */
static double gap_at(const wf_tensor *a, const wf_tensor *b, int64_t row, int64_t position)
{
    const wf_shape *shape = wf_tensor_shape(a);
    const int64_t vocab = wf_shape_size(shape, "vocab");
    const int64_t first = (row * wf_shape_size(shape, "length") + position) * vocab;
    double gap = 0;
    for (int64_t i = first; i < first + vocab; i++)
        gap = fmax(gap, fabs(wf_tensor_get(a, i) - wf_tensor_get(b, i)));
    return gap;
}

static void prediction_sees_its_source_and_earlier_tokens_and_no_more(void **state)
{
    (void)state;
    static const test_pair changed[] = {{"abce", "vw"}, {"ba", "zyQw"}, {"c", "xyz"}};
    for (int i = 0; i < WF_COUNT(shapes); i++) {
        wf_graph *g = tiny_transformer(shapes[i], false);
        wf_tensor *before = exported(g, "logits", pairs);
        wf_tensor *after = exported(g, "logits", changed);
        assert_int_equal(gap_at(before, after, 0, 0) > 1e-6, !strstr(shapes[i], "=decoder"));
        for (int64_t position = 0; position < 5; position++) {
            assert_int_equal(gap_at(before, after, 1, position) > 1e-12, position > 2);
            assert_close(gap_at(before, after, 2, position), 0, 0, 1e-12);
        }
        wf_tensor_unref(before);
        wf_tensor_unref(after);
        wf_graph_free(g);
    }
}

static void held_out_loss_is_the_unsmoothed_mean_over_real_tokens(void **state)
{
    (void)state;
    wf_graph *g =
        tiny_transformer("batch_size=4, label_smoothing=0.3, attention_dropout=0.5", false);
    wf_tensor *losses = exported(g, "task_loss", pairs);
    wf_tensor *weights = exported(g, "weight", pairs);
    const double tokens[] = {3, 5, 4, 0};
    double total = 0;
    for (int row = 0; row < 4; row++) {
        assert_close(wf_tensor_get(weights, row), tokens[row], 0, 0);
        total += tokens[row] * wf_tensor_get(losses, row);
    }
    assert_close(exported_number("label_smoothing=0", true, "weight"), 12, 0, 0);
    assert_close(exported_number("label_smoothing=0", true, "loss"), total / 12, 1e-12, 0);
    wf_tensor_unref(losses);
    wf_tensor_unref(weights);
    wf_graph_free(g);
}

static wf_value *weights_in_block(wf_graph *g, const char *block)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        wf_attention_spec spec;
        if (wf_same(node->scope, block) && wf_attention_read(node, node->inputs, &spec))
            return wf_attention_weights(g, node->inputs[0], node->inputs[1], &spec);
    }
    return NULL;
}

static void attention_maps_share_out_one_among_the_keys_in_sight(void **state)
{
    (void)state;
    static const char *const names[] = {"encoder1/attention", "layer0/cross_attention",
                                        "layer1/attention"};
    enum { LENGTH = 7, SOURCE_TOKENS = 5 };
    wf_graph *g = tiny_transformer("", false);
    for (int i = 0; i < WF_COUNT(names); i++) {
        wf_tensor *map = computed(g, weights_in_block(g, names[i]), pairs);
        for (int query = 0; query < LENGTH; query++) {
            double total = 0;
            for (int key = 0; key < LENGTH; key++) {
                const double weight = wf_tensor_get(map, query * LENGTH + key);
                assert_int_equal(weight > 0, i == 2 ? key <= query : key < SOURCE_TOKENS);
                total += weight;
            }
            assert_close(total, 1, 1e-12, 0);
        }
        wf_tensor_unref(map);
    }
    wf_graph_free(g);
}

static void each_setting_changes_the_loss(void **state)
{
    (void)state;
    static const char *const changes[] = {
        "",
        "num_encoder_layers=1",
        "num_decoder_layers=1",
        "d_kv=6",
        "positions=learned",
        "positions=rotary",
        "activation=gelu",
        "activation=swiglu",
        "activation=geglu",
        "activation=reglu",
        "norm_type=rms",
        "norm_position=post",
        "norm_epsilon=0.1",
        "layer_preprocess_sequence=none",
        "layer_postprocess_sequence=d",
        "shared_embedding_and_softmax_weights=false",
        "use_target_space_embedding=true",
        "initializer=scaled",
        "layer_prepostprocess_dropout=0.1",
        "attention_dropout=0.1",
        "relu_dropout=0.1",
        "label_smoothing=0",
        "num_experts=3",
        "num_experts=3, layer_pattern=de",
        "num_experts=3, moe_hidden_sizes=4",
        "num_experts=3, activation=reglu",
        "num_experts=3, relu_dropout=0.1",
    };
    double losses[WF_COUNT(changes)];
    for (int i = 0; i < WF_COUNT(changes); i++) {
        losses[i] = exported_number(changes[i], true, "loss");
        for (int j = 0; j < i; j++)
            if (!(fabs(losses[i] - losses[j]) > 1e-9))
                test_fail("'%s' gives the loss of '%s'", changes[i], changes[j]);
    }
}

static void norm_position_stands_for_its_sequences(void **state)
{
    (void)state;
    assert_close(exported_number("dropout=0.2, layer_preprocess_sequence=none,"
                                 "layer_postprocess_sequence=dan",
                                 true, "loss"),
                 exported_number("dropout=0.2, norm_position=post", true, "loss"), 0, 0);
    assert_close(exported_number("dropout=0.2, layer_preprocess_sequence=n,"
                                 "layer_postprocess_sequence=da",
                                 true, "loss"),
                 exported_number("dropout=0.2", true, "loss"), 0, 0);
}

static void settings_that_make_no_model_are_refused_with_a_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"num_heads=3", "must be a multiple of num_heads, 3, unless d_kv is set"},
        {"positions=rotary, d_kv=5", "give an even d_kv"},
        {"layer_preprocess_sequence=na", "'na' is not auto, none, or the letters n (norm) and d"},
        {"layer_postprocess_sequence=dada", "each at most once"},
        {"layer_pattern=", "is not made of d (dense) and e (experts)"},
        {"num_experts=4, layer_pattern=dde", "no stack has more than 2 layers"},
        {"num_experts=4, layer_pattern=dd", "put an e in it"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        wf_config *config = preset_config("transformer_tiny", "");
        assert_false(wf_config_set(config, cases[i][0], &err) &&
                     wf_model_build(config, true, &err));
        assert_contains(err.message, cases[i][1]);
        wf_config_free(config);
    }
}

static void settings_that_the_model_does_not_read_are_known_to_be_idle(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"num_encoder_layers", "architecture=decoder"},
        {"source_length", "architecture=decoder"},
        {"target_space_embedding", "architecture=decoder"},
        {"num_hidden_layers", "num_encoder_layers=1, num_decoder_layers=3"},
        {"d_ff", "num_experts=4, expert_d_ff=8"},
        {"feed_forward_bias", "use_bias=true"},
        {"norm_position", "layer_preprocess_sequence=n, layer_postprocess_sequence=a"},
        {"norm_type", "layer_preprocess_sequence=none"},
        {"dropout", NULL},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        wf_config *config = preset_config("transformer_tiny", "");
        const int index = wf_config_find(config, cases[i][0], &err);
        assert_true(wf_config_has_effect(config, index));
        assert_ok(wf_config_set(config, cases[i][1], &err), err);
        assert_int_equal(wf_config_has_effect(config, index), cases[i][1] == NULL);
        wf_config_free(config);
    }
}

/* One table, a target-space vector, and in each pair of layers 3 attentions, 2 feed-forward blocks
 * and 5 norms; 2 more norms end the stacks. */
static int64_t encoder_decoder_size(int64_t layers, int64_t d, int64_t d_ff, int64_t vocab)
{
    const int64_t pair = 3 * (4 * d * d) + 2 * (2 * d * d_ff + d_ff + d) + 5 * (2 * d);
    return vocab * d + d + layers * pair + 2 * (2 * d);
}

static void presets_have_the_published_sizes(void **state)
{
    (void)state;
    const int64_t base = encoder_decoder_size(6, 512, 2048, 32768);
    const struct {
        const char *name;
        int64_t parameters;
    } cases[] = {
        {"transformer_base", base},
        {"transformer_base_v2", base},
        {"afx_adam", base},
        {"transformer_tiny", encoder_decoder_size(2, 128, 512, 8192)},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        wf_config *config = preset_config(cases[i].name, "");
        assert_int_equal(wf_train_parameter_count(config, &err), cases[i].parameters);
        wf_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_padding_and_an_empty_row_change_no_gradient),
        cmocka_unit_test(batch_of_nothing_but_padding_has_no_loss_and_no_gradient),
        cmocka_unit_test(prediction_sees_its_source_and_earlier_tokens_and_no_more),
        cmocka_unit_test(held_out_loss_is_the_unsmoothed_mean_over_real_tokens),
        cmocka_unit_test(attention_maps_share_out_one_among_the_keys_in_sight),
        cmocka_unit_test(each_setting_changes_the_loss),
        cmocka_unit_test(norm_position_stands_for_its_sequences),
        cmocka_unit_test(settings_that_make_no_model_are_refused_with_a_remedy),
        cmocka_unit_test(settings_that_the_model_does_not_read_are_known_to_be_idle),
        cmocka_unit_test(presets_have_the_published_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
