#include "src/models/transformer.h"

#include <inttypes.h>
#include <math.h>

#include "src/data/text.h"
#include "src/graph/layers.h"
#include "src/models/expert_layers.h"
#include "src/models/text_sample.h"
#include "src/nn/attention.h"
#include "src/nn/feed_forward.h"

#define WIDTH "d_model"
#define LENGTH "length"
#define VOCAB ((wf_dim){"vocab", WF_BYTE_VALUES})
#define EMBEDDING_DEVIATION 0.3
/* Small, so that the first predictions are nearly uniform. */
#define HEAD_GAIN 0.3

static const wf_setting settings[] = {
    {"num_hidden_layers", WF_SETTING_INTEGER, "2", "Layers, each of attention and feed-forward.", 1,
     256, .aliases = WF_WORDS("num_layers")},
    {"hidden_size", WF_SETTING_INTEGER, "128", "Features of a token: the dimension d_model.", 1,
     65536, .aliases = WF_WORDS("d_model")},
    {"num_heads", WF_SETTING_INTEGER, "4", "Heads of attention.", 1, 1024},
    {"d_kv", WF_SETTING_INTEGER, "0", "Features of one head; 0 for hidden_size / num_heads.", 0,
     65536},
    {"d_ff", WF_SETTING_INTEGER, "512", "Hidden units of a feed-forward block, or of one expert.",
     1, 1048576, .aliases = WF_WORDS("filter_size", "moe_hidden_sizes")},
    {"length", WF_SETTING_INTEGER, "64", "Bytes in an example, and the most that the model sees.",
     1, 1048576, .aliases = WF_WORDS("max_length")},
    {"positions", WF_SETTING_CHOICE, "rotary", "How the model tells positions apart.",
     .choices = WF_WORDS("rotary", "learned")},
    {"activation", WF_SETTING_CHOICE, "gelu", "The feed-forward block's nonlinearity.",
     .choices = WF_WORDS("gelu", "relu")},
    {"use_bias", WF_SETTING_BOOLEAN, "false", "Biases in attention and feed-forward blocks."},
    {"norm_epsilon", WF_SETTING_REAL, "1e-6", "Added to the variance in layer norm.", 1e-30, 1},
    {"dropout", WF_SETTING_REAL, "0", "Rate of dropout on embeddings and on each block's result.",
     0, 0.99, .aliases = WF_WORDS("layer_prepostprocess_dropout")},
};

typedef struct {
    wf_graph *g;
    const wf_config *config;
    bool training;
    wf_expert_layers experts;
} network;

static int64_t setting(const network *net, const char *name)
{
    return wf_config_integer(net->config, name);
}

static int64_t head_depth(const network *net)
{
    const int64_t given = setting(net, "d_kv");
    return given ? given : setting(net, "hidden_size") / setting(net, "num_heads");
}

static void check_settings(const network *net)
{
    const int64_t width = setting(net, "hidden_size");
    const int64_t heads = setting(net, "num_heads");
    if (setting(net, "d_kv") == 0 && width % heads != 0)
        wf_graph_fail(net->g,
                      "hidden_size is %" PRId64 ", but must be a multiple of num_heads, %" PRId64
                      ", unless d_kv is set",
                      width, heads);
    if (wf_config_is(net->config, "positions", "rotary") && head_depth(net) % 2 != 0)
        wf_graph_fail(
            net->g,
            "rotary positions need an even number of features in a head, but it has %" PRId64
            "; give an even d_kv, or set positions=learned",
            head_depth(net));
}

/* Keeps the sum of all the blocks' first results at one size, whatever the depth. */
static double block_gain(const network *net)
{
    return 1 / sqrt(2 * (double)setting(net, "num_hidden_layers"));
}

static wf_value *drop(const network *net, const char *name, wf_value *x)
{
    return net->training ? wf_nn_dropout(net->g, name, x, wf_config_real(net->config, "dropout"))
                         : x;
}

static wf_value *normalize(const network *net, const char *name, wf_value *x)
{
    return wf_nn_norm(net->g, wf_format("%s/norm", name).text, x, WIDTH,
                      wf_config_real(net->config, "norm_epsilon"));
}

static wf_value *embed(const network *net, wf_value *tokens)
{
    wf_graph *g = net->g;
    const wf_dim width = {WIDTH, setting(net, "hidden_size")};
    wf_graph_scope(g, "embedding");
    wf_value *x = wf_nn_embedding(g, "embedding", tokens, VOCAB, width, EMBEDDING_DEVIATION);
    if (wf_config_is(net->config, "positions", "learned")) {
        const wf_shape *shape = WF_SHAPE({LENGTH, setting(net, "length")}, width);
        x = wf_add(g, x, wf_nn_random_weight(g, "positions", "weight", shape, EMBEDDING_DEVIATION));
    }
    return drop(net, "embedding", x);
}

static wf_value *attend(network *net, const char *name, wf_value *x)
{
    const wf_self_attention_spec spec = {
        .length = LENGTH,
        .width = WIDTH,
        .heads = {"heads", setting(net, "num_heads")},
        .depth = {"d_kv", head_depth(net)},
        .causal = true,
        .rotary = wf_config_is(net->config, "positions", "rotary"),
        .bias = wf_config_boolean(net->config, "use_bias"),
        .output_gain = block_gain(net),
    };
    return wf_nn_self_attention(net->g, name, x, &spec);
}

static wf_feed_forward_spec feed_forward_spec(const network *net)
{
    return (wf_feed_forward_spec){
        .width = WIDTH,
        .hidden = {"d_ff", setting(net, "d_ff")},
        .activation = wf_config_is(net->config, "activation", "relu") ? wf_relu : wf_gelu,
        .bias = wf_config_boolean(net->config, "use_bias"),
        .output_gain = block_gain(net),
    };
}

static wf_value *feed_forward(network *net, const char *name, wf_value *x)
{
    const wf_feed_forward_spec spec = feed_forward_spec(net);
    return wf_nn_feed_forward(net->g, name, x, &spec);
}

static wf_value *mix_experts(network *net, const char *name, wf_value *x)
{
    const wf_expert_site site = {LENGTH, .causal = true, .block = feed_forward_spec(net)};
    return wf_expert_layer(&net->experts, name, x, &site);
}

typedef wf_value *block(network *net, const char *name, wf_value *x);

static wf_value *add_block(network *net, int layer, const char *kind, block *apply, wf_value *x)
{
    const wf_phrase name = wf_format("layer%d/%s", layer, kind);
    wf_graph_scope(net->g, name.text);
    wf_value *y = apply(net, name.text, normalize(net, name.text, x));
    return wf_add(net->g, x, drop(net, name.text, y));
}

static wf_value *predict(network *net, wf_value *tokens)
{
    wf_value *x = embed(net, tokens);
    for (int layer = 0; layer < setting(net, "num_hidden_layers"); layer++) {
        x = add_block(net, layer, "attention", attend, x);
        x = wf_has_experts(net->config) ? add_block(net, layer, "experts", mix_experts, x)
                                        : add_block(net, layer, "feed_forward", feed_forward, x);
    }
    wf_graph_scope(net->g, "head");
    return wf_nn_dense(net->g, "head", normalize(net, "head", x),
                       &(wf_dense_spec){WF_NAMES(WIDTH), WF_SHAPE(VOCAB), .gain = HEAD_GAIN});
}

static void build(wf_graph *g, const wf_config *config, bool training)
{
    network net = {g, config, training, {g, config, training}};
    check_settings(&net);
    const wf_shape *shape =
        WF_SHAPE({WF_BATCH, setting(&net, "batch_size")}, {LENGTH, setting(&net, "length")});
    wf_value *logits = predict(&net, wf_input(g, "tokens", WF_INT32, shape));
    wf_graph_export(g, "logits", logits);
    wf_graph_scope(g, "loss");
    wf_value *losses =
        wf_cross_entropy(g, logits, wf_input(g, "targets", WF_INT32, shape), VOCAB.name);
    if (training)
        wf_graph_export(g, "loss", wf_expert_loss(&net.experts, wf_mean(g, losses, NULL)));
    else
        wf_graph_export(g, "task_loss", wf_mean(g, losses, WF_NAMES(LENGTH)));
}

static int64_t tokens_per_example(const wf_config *config)
{
    return wf_config_integer(config, "length");
}

const wf_family wf_transformer_family = {
    .name = "transformer",
    .settings = &(const wf_settings){"model", settings, WF_COUNT(settings)},
    .more_settings = &wf_expert_settings,
    .content = "text",
    .unit = "tokens",
    .units_per_example = tokens_per_example,
    .build = build,
    .sample = wf_sample_text,
};
