#include "src/models/transformer_settings.h"

#include <inttypes.h>

#include "src/models/expert_layers.h"

#define BEFORE "layer_preprocess_sequence"
#define AFTER "layer_postprocess_sequence"

enum { MAX_LAYERS = 256, MAX_WIDTH = 65536, MAX_SIZE = 1048576 };

/* A setting whose 0 stands for another's value. */
static int64_t or_else(const wf_config *config, const char *name, const char *other)
{
    const int64_t given = wf_config_integer(config, name);
    return given ? given : wf_config_integer(config, other);
}

static bool has_encoder(const wf_config *config)
{
    return wf_config_is(config, "architecture", "encoder_decoder");
}

int64_t wf_transformer_layers(const wf_config *config, wf_stack_kind stack)
{
    if (stack == WF_DECODER)
        return or_else(config, "num_decoder_layers", "num_hidden_layers");
    return has_encoder(config) ? or_else(config, "num_encoder_layers", "num_hidden_layers") : 0;
}

int64_t wf_transformer_length(const wf_config *config, wf_stack_kind stack)
{
    return or_else(config, stack == WF_ENCODER ? "source_length" : "length", "length");
}

int64_t wf_transformer_head_depth(const wf_config *config)
{
    const int64_t given = wf_config_integer(config, "d_kv");
    return given
               ? given
               : wf_config_integer(config, "hidden_size") / wf_config_integer(config, "num_heads");
}

static const char *steps_of(const wf_config *config, const char *name, const char *pre_norm,
                            const char *post_norm)
{
    if (wf_config_is(config, name, "auto"))
        return wf_config_is(config, "norm_position", "pre") ? pre_norm : post_norm;
    return wf_config_is(config, name, "none") ? "" : wf_config_string(config, name);
}

const char *wf_transformer_steps_before(const wf_config *config)
{
    return steps_of(config, BEFORE, "n", "");
}

const char *wf_transformer_steps_after(const wf_config *config)
{
    return steps_of(config, AFTER, "da", "dan");
}

/* When a setting has an effect */

static bool counts_layers(const wf_config *config)
{
    return wf_config_integer(config, "num_decoder_layers") == 0 ||
           (has_encoder(config) && wf_config_integer(config, "num_encoder_layers") == 0);
}

static bool places_norms(const wf_config *config)
{
    return wf_config_is(config, BEFORE, "auto") || wf_config_is(config, AFTER, "auto");
}

static bool has_norms(const wf_config *config)
{
    return strchr(wf_transformer_steps_before(config), WF_STEP_NORM) ||
           strchr(wf_transformer_steps_after(config), WF_STEP_NORM);
}

static bool lacks_biases(const wf_config *config)
{
    return !wf_config_boolean(config, "use_bias");
}

static int64_t most_layers(const wf_config *config)
{
    const int64_t encoder = wf_transformer_layers(config, WF_ENCODER);
    const int64_t decoder = wf_transformer_layers(config, WF_DECODER);
    return encoder > decoder ? encoder : decoder;
}

static bool has_layer(const wf_config *config, bool with_experts)
{
    for (int64_t layer = 0; layer < most_layers(config); layer++)
        if (wf_layer_has_experts(config, layer) == with_experts)
            return true;
    return false;
}

static bool reads_d_ff(const wf_config *config)
{
    return has_layer(config, false) || wf_config_integer(config, "expert_d_ff") == 0;
}

static const wf_condition with_encoder = {has_encoder, "architecture is encoder_decoder"};
static const wf_condition with_count = {counts_layers,
                                        "num_encoder_layers or num_decoder_layers is 0"};
static const wf_condition with_auto = {places_norms, BEFORE " or " AFTER " is auto"};
static const wf_condition with_norms = {has_norms, BEFORE " or " AFTER " has an n"};
static const wf_condition without_biases = {lacks_biases, "use_bias is false"};
static const wf_condition with_d_ff = {reads_d_ff, "a layer is dense, or expert_d_ff is 0"};

/* Strings */

static bool is_steps(const char *text, const char *letters)
{
    if (wf_same(text, "auto") || wf_same(text, "none"))
        return true;
    for (const char *at = text; *at; at++)
        if (!strchr(letters, *at) || strchr(at + 1, *at))
            return false;
    return true;
}

static bool check_before(const char *text, wf_error *err)
{
    return is_steps(text, "nd") ||
           wf_fail(
               err,
               "'%s' is not auto, none, or the letters n (norm) and d (dropout), each at most once",
               text);
}

static bool check_after(const char *text, wf_error *err)
{
    return is_steps(text, "nda") ||
           wf_fail(err,
                   "'%s' is not auto, none, or the letters n (norm), d (dropout) and a (add the "
                   "input), each at most once",
                   text);
}

static const wf_setting settings[] = {
    {"architecture", WF_SETTING_CHOICE, "decoder",
     "A language model, or one that also reads a source sentence.",
     .choices = WF_WORDS("decoder", "encoder_decoder")},
    {"num_hidden_layers", WF_SETTING_INTEGER, "2", "Layers in each stack.", 1, MAX_LAYERS,
     .aliases = WF_WORDS("num_layers"), .needs = &with_count},
    {"num_encoder_layers", WF_SETTING_INTEGER, "0",
     "Layers of the encoder; 0 for num_hidden_layers.", 0, MAX_LAYERS, .needs = &with_encoder},
    {"num_decoder_layers", WF_SETTING_INTEGER, "0",
     "Layers of the decoder; 0 for num_hidden_layers.", 0, MAX_LAYERS},
    {"hidden_size", WF_SETTING_INTEGER, "128", "Features of a token: the dimension d_model.", 1,
     MAX_WIDTH, .aliases = WF_WORDS("d_model")},
    {"num_heads", WF_SETTING_INTEGER, "4", "Heads of attention.", 1, 1024},
    {"d_kv", WF_SETTING_INTEGER, "0", "Features of one head; 0 for hidden_size / num_heads.", 0,
     MAX_WIDTH},
    {"d_ff", WF_SETTING_INTEGER, "512", "Hidden units of a feed-forward block, or of one expert.",
     1, MAX_SIZE, .aliases = WF_WORDS("filter_size"), .needs = &with_d_ff},
    {"expert_d_ff", WF_SETTING_INTEGER, "0", "Hidden units of one expert; 0 for d_ff.", 0, MAX_SIZE,
     .aliases = WF_WORDS("moe_hidden_sizes", "moe_hidden_size"), .needs = &wf_with_experts},
    WF_SETTING_LAYER_PATTERN,
    {"length", WF_SETTING_INTEGER, "64", "Tokens in an example, and the most that the model sees.",
     1, MAX_SIZE, .aliases = WF_WORDS("max_length")},
    {"source_length", WF_SETTING_INTEGER, "0", "The most tokens in a source; 0 for length.", 0,
     MAX_SIZE, .needs = &with_encoder},
    {"positions", WF_SETTING_CHOICE, "rotary", "How the model tells positions apart.",
     .choices = WF_WORDS("rotary", "learned", "sinusoidal")},
    {"activation", WF_SETTING_CHOICE, "gelu",
     "The feed-forward block's nonlinearity. The last three are gated.",
     .choices = WF_WORDS("gelu", "relu", "swiglu", "geglu", "reglu")},
    {"norm_type", WF_SETTING_CHOICE, "layer", "Layer norm, or RMS norm, which has no mean or bias.",
     .choices = WF_WORDS("layer", "rms"), .needs = &with_norms},
    {"norm_position", WF_SETTING_CHOICE, "pre",
     "Whether the norm comes before a block, or after its result is added.",
     .choices = WF_WORDS("pre", "post"), .needs = &with_auto},
    {"norm_epsilon", WF_SETTING_REAL, "1e-6", "Added to the variance in a norm.", 1e-30, 1,
     .needs = &with_norms},
    {BEFORE, WF_SETTING_STRING, "auto",
     "Steps before each block: n (norm), d (dropout), none, or auto for norm_position's.",
     .check = check_before},
    {AFTER, WF_SETTING_STRING, "auto", "Steps after each block: the same, and a (add its input).",
     .check = check_after},
    {"use_bias", WF_SETTING_BOOLEAN, "false", "Biases in attention and feed-forward blocks."},
    {"feed_forward_bias", WF_SETTING_BOOLEAN, "false", "Biases in feed-forward blocks alone.",
     .needs = &without_biases},
    {"tie_embeddings", WF_SETTING_BOOLEAN, "false",
     "One table serves the source, the target and the softmax.",
     .aliases = WF_WORDS("shared_embedding_and_softmax_weights")},
    {"target_space_embedding", WF_SETTING_BOOLEAN, "false",
     "Add one learned vector to every token of the source.",
     .aliases = WF_WORDS("use_target_space_embedding"), .needs = &with_encoder},
    {"initializer", WF_SETTING_CHOICE, "scaled",
     "How matrices start: normal and scaled for the depth, or Glorot's uniform.",
     .choices = WF_WORDS("scaled", "glorot")},
    {"dropout", WF_SETTING_REAL, "0", "Rate of dropout on embeddings and on each block's result.",
     0, 0.99, .aliases = WF_WORDS("layer_prepostprocess_dropout")},
    {"attention_dropout", WF_SETTING_REAL, "0", "Rate of dropout on the weights of attention.", 0,
     0.99},
    {"feed_forward_dropout", WF_SETTING_REAL, "0", "Rate of dropout on hidden units.", 0, 0.99,
     .aliases = WF_WORDS("relu_dropout")},
    {"label_smoothing", WF_SETTING_REAL, "0",
     "The share of a target that goes to the other tokens, in training.", 0, 0.99},
};

const wf_settings wf_transformer_settings = {"model", settings, WF_COUNT(settings)};

static bool check_heads(const wf_config *config, wf_error *err)
{
    const int64_t width = wf_config_integer(config, "hidden_size");
    const int64_t heads = wf_config_integer(config, "num_heads");
    const int64_t depth = wf_transformer_head_depth(config);
    if (wf_config_integer(config, "d_kv") == 0 && width % heads != 0)
        return wf_fail(err,
                       "hidden_size is %" PRId64 ", but must be a multiple of num_heads, %" PRId64
                       ", unless d_kv is set",
                       width, heads);
    if (wf_config_is(config, "positions", "rotary") && depth % 2 != 0)
        return wf_fail(err,
                       "rotary positions need an even number of features in a head, but it has "
                       "%" PRId64 "; give an even d_kv, or set positions=learned",
                       depth);
    return true;
}

bool wf_transformer_check(const wf_config *config, wf_error *err)
{
    return check_heads(config, err) && wf_layer_pattern_fits(config, most_layers(config), err);
}
