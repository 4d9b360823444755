/* A text model's sizes as settings. They are laid over a config file, which its architecture then
 * reads, so a run and the folder that it is exported to cannot disagree. */
#include <inttypes.h>
#include <math.h>

#include "src/models/expert_settings.h"
#include "src/models/pretrained/upcycle.h"
#include "src/models/tuning/origin.h"

enum { MAX_WIDTH = 65536, MAX_SIZE = 1048576 };

static bool has_checkpoint(const wf_config *config)
{
    return wf_config_string(config, "init_checkpoint")[0] != '\0';
}

static bool check_architecture(const char *name, wf_error *err)
{
    json_t *file = json_pack("{ss}", "model_type", name);
    const bool known = wf_architecture_read(file, &(wf_model_sizes){0}, err) != NULL;
    json_decref(file);
    return known;
}

static bool learns_pieces(const wf_config *config)
{
    return !has_checkpoint(config) && !wf_config_string(config, "vocabulary")[0] &&
           !wf_config_is(config, "architecture", "gpt2");
}

static const wf_condition with_learning = {learns_pieces, "an encoder's vocabulary is learned"};
static const wf_condition with_checkpoint = {has_checkpoint, "init_checkpoint is given"};

static const wf_setting settings[] = {
    {"init_checkpoint", WF_SETTING_STRING, "",
     "A folder, a cached org/name or a run: it gives the sizes, vocabulary and first weights."},
    {"init_heads", WF_SETTING_CHOICE, "auto",
     "Which of its heads are kept. With auto those of pre-training are, and a task's start fresh.",
     .choices = WF_WORDS("auto", "keep", "fresh"), .needs = &with_checkpoint},
    {"architecture", WF_SETTING_STRING, "bert", "bert, distilbert, gpt2 or xlnet.",
     .aliases = WF_WORDS("model_type"), .check = check_architecture},
    {"num_hidden_layers", WF_SETTING_INTEGER, "2", "Layers.", 1, 1024,
     .aliases = WF_WORDS("num_layers", "n_layers", "n_layer")},
    {"hidden_size", WF_SETTING_INTEGER, "128", "Features of a token: the dimension d_model.", 1,
     MAX_WIDTH, .aliases = WF_WORDS("d_model", "dim", "n_embd")},
    {"num_heads", WF_SETTING_INTEGER, "2", "Heads of attention.", 1, 1024,
     .aliases = WF_WORDS("num_attention_heads", "n_heads", "n_head")},
    {"d_ff", WF_SETTING_INTEGER, "512", "Hidden units of a feed-forward block.", 1, MAX_SIZE,
     .aliases = WF_WORDS("intermediate_size", "hidden_dim", "n_inner", "d_inner", "filter_size")},
    {"length", WF_SETTING_INTEGER, "128", "The most tokens in an example.", 1, MAX_SIZE,
     .aliases = WF_WORDS("max_length", "max_seq_length", "seq_len")},
    {"max_position_embeddings", WF_SETTING_INTEGER, "0",
     "Rows of the table of positions; 0 for the model's own, or length if that is more.", 0,
     MAX_SIZE, .aliases = WF_WORDS("n_positions")},
    {"type_vocab_size", WF_SETTING_INTEGER, "0", "Segments told apart; 0 for the model's own.", 0,
     1024},
    {"vocabulary", WF_SETTING_STRING, "",
     "A tokenizer's file, folder or cached org/name; else the checkpoint's, or one is learned.",
     .aliases = WF_WORDS("tokenizer")},
    {"vocab_size", WF_SETTING_INTEGER, "4096", "Rows of the table of tokens; the most to learn.", 1,
     WF_MAX_VOCAB, .aliases = WF_WORDS("n_token")},
    {"do_lower_case", WF_SETTING_BOOLEAN, "true", "Whether a learned vocabulary ignores capitals.",
     .needs = &with_learning},
    {"activation", WF_SETTING_CHOICE, "auto",
     "Of a feed-forward block: the model's own, gelu by erf, gelu_new by tanh, or relu.",
     .choices = WF_WORDS("auto", "gelu", "gelu_new", "relu"),
     .aliases = WF_WORDS("hidden_act", "activation_function", "ff_activation")},
    {"norm_epsilon", WF_SETTING_REAL, "0",
     "Added to the variance in a norm; 0 for the model's own.", 0, 0.99,
     .aliases = WF_WORDS("layer_norm_eps", "layer_norm_epsilon")},
    {"initializer_range", WF_SETTING_REAL, "0.02",
     "The deviation of new weights, which are cut at twice that.", 1e-30, 0.99},
    {"dropout", WF_SETTING_REAL, "0.1", "Rate of dropout on embeddings and on each block's result.",
     0, 0.99, .aliases = WF_WORDS("hidden_dropout_prob", "resid_pdrop")},
    {"attention_dropout", WF_SETTING_REAL, "-1",
     "That on the weights of attention; -1 for the model's own, or dropout if that is changed.", -1,
     0.99, .aliases = WF_WORDS("attention_probs_dropout_prob", "attn_pdrop", "dropatt")},
    {"head_dropout", WF_SETTING_REAL, "-1", "That before a task's head; -1 likewise.", -1, 0.99,
     .aliases = WF_WORDS("classifier_dropout", "seq_classif_dropout", "qa_dropout")},
    WF_SETTING_LAYER_PATTERN,
};

const wf_settings wf_tuning_settings = {"model", settings, WF_COUNT(settings)};

wf_pieces_spec wf_tuning_pieces(const wf_config *config)
{
    return (wf_pieces_spec){
        wf_config_is(config, "architecture", "xlnet") ? WF_PIECES_UNIGRAM : WF_PIECES_WORDPIECE,
        wf_config_integer(config, "vocab_size"),
        wf_config_boolean(config, "do_lower_case"),
    };
}

/* Sizes decide the weights' shapes. Where `optional`, 0 leaves the file's own. */
static const struct {
    const char *setting;
    size_t member;
    bool optional;
} counts[] = {
    {"num_hidden_layers", WF_SIZE(layers)},
    {"hidden_size", WF_SIZE(width)},
    {"num_heads", WF_SIZE(heads)},
    {"d_ff", WF_SIZE(d_ff)},
    {"vocab_size", WF_SIZE(vocab)},
    {"max_position_embeddings", WF_SIZE(positions), true},
    {"type_vocab_size", WF_SIZE(segments), true},
};

static int64_t count_at(const wf_model_sizes *sizes, size_t member)
{
    return *(const int64_t *)((const char *)sizes + member);
}

/* From settings to a file */

typedef struct {
    const wf_config *config;
    json_t *file;
    const wf_architecture *architecture;
    wf_model_sizes own; /* before any setting */
} overlay;

/* Takes over the value, and gives it to the key that decides a member. False if there is none. */
static bool put(const overlay *o, wf_key_kind kind, size_t member, json_t *value)
{
    const char *name = NULL;
    for (const wf_model_key *key = o->architecture->keys; key->name; key++)
        if (key->kind == kind && (kind == WF_KEY_ACTIVATION || key->member == member))
            name = key->name;
    if (name)
        json_object_set(o->file, name, value);
    json_decref(value);
    return name != NULL;
}

static bool put_counts(const overlay *o, wf_error *err)
{
    const int64_t length = wf_tuning_length(o->config);
    if (!has_checkpoint(o->config) && length > o->own.positions)
        put(o, WF_KEY_COUNT, WF_SIZE(positions), json_integer(length));
    for (int i = 0; i < WF_COUNT(counts); i++) {
        const int64_t value = wf_config_integer(o->config, counts[i].setting);
        if (value > 0 && !put(o, WF_KEY_COUNT, counts[i].member, json_integer(value)))
            return wf_fail(err, "%s has no %s; leave it at 0", o->architecture->title,
                           counts[i].setting);
    }
    return true;
}

static void put_real(const overlay *o, size_t member, double value)
{
    put(o, WF_KEY_FRACTION, member, json_real(value));
}

static void put_dropout(const overlay *o)
{
    const double rate = wf_config_real(o->config, "dropout");
    const double attention = wf_config_real(o->config, "attention_dropout");
    const double head = wf_config_real(o->config, "head_dropout");
    const bool changed = rate != o->own.dropout;
    if (changed || attention >= 0)
        put_real(o, WF_SIZE(attention_dropout), attention >= 0 ? attention : rate);
    if (changed || head >= 0) {
        put_real(o, WF_SIZE(classifier_dropout), head >= 0 ? head : rate);
        put_real(o, WF_SIZE(span_dropout), head >= 0 ? head : rate);
    }
    if (changed)
        put_real(o, WF_SIZE(embedding_dropout), rate);
    put_real(o, WF_SIZE(dropout), rate);
}

static bool put_settings(overlay *o, wf_error *err)
{
    o->architecture = wf_architecture_read(o->file, &o->own, err);
    if (!o->architecture || !put_counts(o, err))
        return false;
    json_object_set_new(o->file, "model_type", json_string(o->architecture->name));
    if (!wf_config_is(o->config, "activation", "auto"))
        put(o, WF_KEY_ACTIVATION, 0, json_string(wf_config_string(o->config, "activation")));
    if (wf_config_real(o->config, "norm_epsilon") > 0)
        put_real(o, WF_SIZE(epsilon), wf_config_real(o->config, "norm_epsilon"));
    put_real(o, WF_SIZE(deviation), wf_config_real(o->config, "initializer_range"));
    put_dropout(o);
    return true;
}

json_t *wf_tuning_file(const wf_config *config, wf_error *err)
{
    const json_t *own = wf_origin_member(config, "file");
    overlay o = {config,
                 own ? json_deep_copy(own)
                     : json_pack("{ss}", "model_type", wf_config_string(config, "architecture"))};
    if ((o.file || wf_fail(err, "out of memory")) && put_settings(&o, err))
        return o.file;
    json_decref(o.file);
    return NULL;
}

/* An architecture may have one key for several rates. */
static bool check_rate(const wf_config *config, const char *name, double rate,
                       const wf_architecture *architecture, wf_error *err)
{
    const double asked = wf_config_real(config, name);
    return asked < 0 || asked == rate ||
           wf_fail(err, "%s is %g, but %s has no such rate of its own; set dropout", name, asked,
                   architecture->title);
}

static bool check_length(const wf_config *config, const wf_model_sizes *sizes, wf_error *err)
{
    return wf_tuning_length(config) <= sizes->positions ||
           wf_fail(err,
                   "length is %" PRId64 ", but the model has only %" PRId64 " positions; lower it",
                   wf_tuning_length(config), sizes->positions);
}

const wf_architecture *wf_tuning_sizes(const wf_config *config, wf_model_sizes *sizes,
                                       wf_error *err)
{
    json_t *file = wf_tuning_file(config, err);
    const wf_architecture *architecture = file ? wf_architecture_read(file, sizes, err) : NULL;
    if (file && !architecture)
        wf_error_prefix(err, "the settings make no model");
    json_decref(file);
    const bool ok =
        architecture && check_length(config, sizes, err) &&
        wf_upcycling_check(config, sizes->layers, err) &&
        check_rate(config, "attention_dropout", sizes->attention_dropout, architecture, err) &&
        check_rate(config, "head_dropout", sizes->classifier_dropout, architecture, err);
    return ok ? architecture : NULL;
}

/* From a file to settings */

static bool adopt(wf_config *config, const char *name, wf_phrase value, wf_error *err)
{
    const int index = wf_config_find(config, name, err);
    return wf_setting_is_given(config, name) ||
           wf_same(wf_config_text(config, index).text, value.text) ||
           wf_config_assign(config, name, value.text, err);
}

static bool insist(wf_config *config, const char *name, wf_phrase value, wf_error *err)
{
    if (!adopt(config, name, value, err))
        return false;
    const wf_phrase asked = wf_config_text(config, wf_config_find(config, name, err));
    return wf_same(asked.text, value.text) ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "%s is set to %s, but that of %s is %s; leave the setting out, or train a "
                      "fresh model without init_checkpoint",
                      name, asked.text, wf_config_string(config, "init_checkpoint"), value.text);
}

static bool adopt_counts(wf_config *config, const wf_model_sizes *sizes, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(counts); i++) {
        const char *name = counts[i].setting;
        if (counts[i].optional && wf_config_integer(config, name) == 0)
            continue;
        if (!insist(config, name, wf_format("%" PRId64, count_at(sizes, counts[i].member)), err))
            return false;
    }
    return true;
}

bool wf_origin_adopt_sizes(wf_config *config, wf_error *err)
{
    wf_model_sizes sizes;
    const wf_architecture *architecture =
        wf_architecture_read(wf_origin_member(config, "file"), &sizes, err);
    if (!architecture)
        return false;
    const int64_t length = wf_min_i64(wf_tuning_length(config), sizes.positions);
    return insist(config, "architecture", wf_format("%s", architecture->name), err) &&
           adopt_counts(config, &sizes, err) &&
           adopt(config, "length", wf_format("%" PRId64, length), err) &&
           adopt(config, "initializer_range", wf_format_real(fmax(sizes.deviation, 1e-30)), err) &&
           adopt(config, "dropout", wf_format_real(sizes.dropout), err);
}
