#include "src/models/transformer.h"

#include <math.h>

#include "src/data/vocab.h"
#include "src/graph/layers.h"
#include "src/models/expert_layers.h"
#include "src/models/text_sample.h"
#include "src/models/text_settings.h"
#include "src/models/transformer_settings.h"
#include "src/nn/attention.h"
#include "src/nn/feed_forward.h"

#define WIDTH "d_model"
#define VOCAB "vocab"
/* Small, so that the first predictions are nearly uniform. */
#define HEAD_GAIN 0.3

/* What the parts of a stack are called. */
typedef struct {
    const char *input;
    const char *length;
    const char *embedding;
    const char *positions;
    const char *layer; /* before its number */
    const char *end;
} stack_names;

static const stack_names names_of[] = {
    [WF_DECODER] = {"tokens", "length", "embedding", "positions", "layer", "head"},
    [WF_ENCODER] = {"source", "source_length", "source_embedding", "source_positions", "encoder",
                    "encoder"},
};

typedef struct {
    wf_graph *g;
    const wf_config *config;
    bool training;
    bool pairs;
    bool padded;
    wf_dim width;
    wf_dim vocab;
    wf_expert_layers experts;
} network;

typedef struct {
    network *net;
    wf_stack_kind kind;
    const stack_names *names;
    wf_value *ids;
    wf_value *real;            /* optional: 1 for a token, and 0 for padding */
    const wf_sequence *source; /* optional: what the encoder made of it */
} stack;

static int64_t setting(const network *net, const char *name)
{
    return wf_config_integer(net->config, name);
}

static bool is_on(const network *net, const char *name)
{
    return wf_config_boolean(net->config, name);
}

/* Of a setting that acts only in training. */
static double rate(const network *net, const char *name)
{
    return net->training ? wf_config_real(net->config, name) : 0;
}

static bool starts_glorot(const network *net)
{
    return wf_config_is(net->config, "initializer", "glorot");
}

static wf_value *ids_input(const network *net, const char *name, wf_stack_kind kind)
{
    const wf_dim length = {names_of[kind].length, wf_transformer_length(net->config, kind)};
    return wf_input(net->g, name, WF_INT32,
                    WF_SHAPE({WF_BATCH, setting(net, "batch_size")}, length));
}

static wf_value *is_token(const network *net, wf_value *ids)
{
    return wf_gt(net->g, ids, wf_scalar(net->g, WF_PAD));
}

/* Embeddings */

/* A table that also makes the logits has rows of length 1, which grow as they are looked up. */
static bool scales_rows(const network *net)
{
    return is_on(net, "tie_embeddings") || starts_glorot(net);
}

static wf_value *table(const network *net, const char *name)
{
    const double deviation =
        scales_rows(net) ? 1 / sqrt((double)net->width.size) : WF_EMBEDDING_DEVIATION;
    return wf_nn_random_weight(net->g, is_on(net, "tie_embeddings") ? "embedding" : name, "weight",
                               WF_SHAPE(net->vocab, net->width), deviation);
}

/* WF_PAD, which also starts a target, gives zeros. Under rotary positions nothing would be added to
 * them, and a norm is too steep there, so it keeps its row. */
static wf_value *look_up(const stack *s)
{
    const network *net = s->net;
    wf_graph *g = net->g;
    wf_value *rows = wf_gather(g, table(net, s->names->embedding), s->ids, VOCAB);
    const double growth = scales_rows(net) ? sqrt((double)net->width.size) : 1;
    if (net->padded && !wf_config_is(net->config, "positions", "rotary"))
        return wf_mul(g, rows, wf_scale(g, is_token(net, s->ids), growth));
    return scales_rows(net) ? wf_scale(g, rows, growth) : rows;
}

static wf_value *add_positions(const stack *s, wf_value *x)
{
    const network *net = s->net;
    wf_graph *g = net->g;
    if (wf_config_is(net->config, "positions", "rotary"))
        return x;
    const wf_dim length = {s->names->length, wf_transformer_length(net->config, s->kind)};
    const bool learned = !wf_config_is(net->config, "positions", "sinusoidal");
    return wf_add(g, x, wf_nn_positions(g, s->names->positions, length, net->width, learned));
}

static wf_value *embed(const stack *s)
{
    const network *net = s->net;
    wf_graph *g = net->g;
    wf_graph_scope(g, s->names->embedding);
    wf_value *x = add_positions(s, look_up(s));
    if (s->kind == WF_ENCODER && is_on(net, "target_space_embedding"))
        x = wf_add(g, x,
                   wf_nn_random_weight(g, "target_space", "weight", WF_SHAPE(net->width),
                                       1 / sqrt((double)net->width.size)));
    return wf_nn_dropout(g, s->names->embedding, x, rate(net, "dropout"));
}

/* Blocks */

/* Keeps the sum of all the blocks' first results at one size, whatever the depth. */
static double block_gain(const stack *s)
{
    const int64_t blocks = (s->source ? 3 : 2) * wf_transformer_layers(s->net->config, s->kind);
    return starts_glorot(s->net) ? 1 : 1 / sqrt((double)blocks);
}

static wf_multi_head_spec attention_spec(const stack *s)
{
    const network *net = s->net;
    return (wf_multi_head_spec){
        .width = WIDTH,
        .heads = {"heads", setting(net, "num_heads")},
        .depth = {"d_kv", wf_transformer_head_depth(net->config)},
        .bias = is_on(net, "use_bias"),
        .output_gain = block_gain(s),
        .glorot = starts_glorot(net),
        .dropout = rate(net, "attention_dropout"),
    };
}

/* Padding comes last, so a causal stack needs no mask. */
static wf_sequence sequence_of(const stack *s, wf_value *x)
{
    return (wf_sequence){x, s->names->length, s->kind == WF_ENCODER ? s->ids : NULL};
}

static wf_value *attend(const stack *s, const char *name, wf_value *x)
{
    const wf_sequence self = sequence_of(s, x);
    wf_multi_head_spec spec = attention_spec(s);
    spec.causal = s->kind == WF_DECODER;
    spec.rotary = wf_config_is(s->net->config, "positions", "rotary");
    return wf_nn_attention(s->net->g, name, &self, &self, &spec);
}

static wf_value *attend_to_source(const stack *s, const char *name, wf_value *x)
{
    const wf_sequence self = sequence_of(s, x);
    const wf_multi_head_spec spec = attention_spec(s);
    return wf_nn_attention(s->net->g, name, &self, s->source, &spec);
}

static wf_feed_forward_spec feed_forward_spec(const stack *s)
{
    const network *net = s->net;
    wf_error err;
    const wf_activation *activation =
        wf_activation_named(wf_config_string(net->config, "activation"), &err);
    return (wf_feed_forward_spec){
        .width = WIDTH,
        .hidden = {"d_ff", setting(net, "d_ff")},
        .activation = activation->apply,
        .gated = activation->gated,
        .bias = is_on(net, "use_bias") || is_on(net, "feed_forward_bias"),
        .output_gain = block_gain(s),
        .dropout = rate(net, "feed_forward_dropout"),
        .glorot = starts_glorot(net),
    };
}

static wf_value *feed_forward(const stack *s, const char *name, wf_value *x)
{
    const wf_feed_forward_spec spec = feed_forward_spec(s);
    return wf_nn_feed_forward(s->net->g, name, x, s->net->training ? s->real : NULL, &spec);
}

static wf_value *mix_experts(const stack *s, const char *name, wf_value *x)
{
    wf_expert_site site = {s->names->length, .causal = s->kind == WF_DECODER, .real = s->real,
                           .block = feed_forward_spec(s)};
    if (setting(s->net, "expert_d_ff") > 0)
        site.block.hidden.size = setting(s->net, "expert_d_ff");
    return wf_expert_layer(&s->net->experts, name, x, &site);
}

/* Stacks */

static wf_value *normalize(const network *net, const char *name, wf_value *x)
{
    const double epsilon = wf_config_real(net->config, "norm_epsilon");
    return wf_config_is(net->config, "norm_type", "rms")
               ? wf_nn_rms_norm(net->g, name, x, WIDTH, epsilon)
               : wf_nn_norm(net->g, name, x, WIDTH, epsilon);
}

static wf_value *preprocess(const network *net, const char *name, wf_value *x)
{
    for (const char *step = wf_transformer_steps_before(net->config); *step; step++) {
        if (*step == WF_STEP_NORM)
            x = normalize(net, wf_format("%s/norm", name).text, x);
        else
            x = wf_nn_dropout(net->g, wf_format("%s/input", name).text, x, rate(net, "dropout"));
    }
    return x;
}

static wf_value *postprocess(const network *net, const char *name, wf_value *input, wf_value *y)
{
    for (const char *step = wf_transformer_steps_after(net->config); *step; step++) {
        if (*step == WF_STEP_NORM)
            y = normalize(net, wf_format("%s/post_norm", name).text, y);
        else if (*step == WF_STEP_DROPOUT)
            y = wf_nn_dropout(net->g, name, y, rate(net, "dropout"));
        else
            y = wf_add(net->g, input, y);
    }
    return y;
}

typedef wf_value *block(const stack *s, const char *name, wf_value *x);

static wf_value *add_block(const stack *s, int layer, const char *kind, block *apply, wf_value *x)
{
    const wf_phrase name = wf_format("%s%d/%s", s->names->layer, layer, kind);
    wf_graph_scope(s->net->g, name.text);
    return postprocess(s->net, name.text, x, apply(s, name.text, preprocess(s->net, name.text, x)));
}

static wf_value *run_stack(const stack *s)
{
    const wf_config *config = s->net->config;
    wf_value *x = embed(s);
    for (int layer = 0; layer < wf_transformer_layers(config, s->kind); layer++) {
        x = add_block(s, layer, "attention", attend, x);
        if (s->source)
            x = add_block(s, layer, "cross_attention", attend_to_source, x);
        x = wf_layer_has_experts(config, layer)
                ? add_block(s, layer, "experts", mix_experts, x)
                : add_block(s, layer, "feed_forward", feed_forward, x);
    }
    wf_graph_scope(s->net->g, s->names->end);
    return preprocess(s->net, s->names->end, x);
}

static stack new_stack(network *net, wf_stack_kind kind)
{
    return (stack){net, kind, &names_of[kind], ids_input(net, names_of[kind].input, kind)};
}

static wf_sequence encode(network *net)
{
    stack encoder = new_stack(net, WF_ENCODER);
    encoder.real = is_token(net, encoder.ids);
    return sequence_of(&encoder, run_stack(&encoder));
}

static wf_value *predict(network *net)
{
    const wf_sequence source = net->pairs ? encode(net) : (wf_sequence){0};
    stack decoder = new_stack(net, WF_DECODER);
    decoder.source = net->pairs ? &source : NULL;
    /* In evaluation each token is routed alone, so padding needs no mark. */
    if (net->padded && net->training)
        decoder.real = is_token(net, ids_input(net, "targets", WF_DECODER));
    wf_value *x = run_stack(&decoder);
    if (is_on(net, "tie_embeddings"))
        return wf_dot(net->g, x, table(net, "embedding"), WF_NAMES(WIDTH));
    const wf_dense_spec head = {WF_NAMES(WIDTH), WF_SHAPE(net->vocab),
                                .gain = starts_glorot(net) ? 1 : HEAD_GAIN, starts_glorot(net)};
    return wf_nn_dense(net->g, "head", x, &head);
}

/* The mean over real tokens: of the whole batch in training, and else of each example. */
static wf_value *mean_loss(const network *net, wf_value *logits)
{
    const wf_token_loss_spec spec = {
        .vocab = VOCAB,
        .smoothing = rate(net, "label_smoothing"),
        .padding = net->padded ? WF_PAD : WF_NO_LABEL,
        .over = net->training ? NULL : WF_NAMES(names_of[WF_DECODER].length),
    };
    const wf_token_loss loss =
        wf_nn_token_loss(net->g, logits, ids_input(net, "targets", WF_DECODER), &spec);
    if (loss.tokens)
        wf_graph_export(net->g, "weight", loss.tokens);
    return loss.mean;
}

static bool has_encoder(const wf_config *config)
{
    return wf_transformer_layers(config, WF_ENCODER) > 0;
}

static void build(wf_graph *g, const wf_config *config, bool training)
{
    wf_error err;
    if (!wf_transformer_check(config, &err)) {
        wf_graph_fail(g, "%s", err.message);
        return;
    }
    const bool pairs = has_encoder(config);
    network net = {
        .g = g,
        .config = config,
        .training = training,
        .pairs = pairs,
        .padded = wf_config_vocab_is_padded(config, pairs),
        .width = {WIDTH, wf_config_integer(config, "hidden_size")},
        .vocab = {VOCAB, wf_config_vocab_size(config, pairs)},
        .experts = {g, config, training},
    };
    wf_value *logits = predict(&net);
    wf_graph_export(g, "logits", logits);
    wf_graph_scope(g, "loss");
    wf_value *loss = mean_loss(&net, logits);
    if (training)
        wf_graph_export(g, "loss", wf_expert_loss(&net.experts, loss));
    else
        wf_graph_export(g, "task_loss", loss);
}

static int64_t tokens_per_example(const wf_config *config)
{
    return wf_config_integer(config, "length");
}

const wf_family wf_transformer_family = {
    .name = "transformer",
    .settings = &wf_transformer_settings,
    .takes_experts = true,
    .content = "text",
    .unit = "tokens",
    .units_per_example = tokens_per_example,
    .reads_pairs = has_encoder,
    .build = build,
    .sample = wf_sample_text,
};
