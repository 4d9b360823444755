/* BERT's pre-training: guessing masked tokens, and whether one text follows another. */
#include "src/data/masked_text.h"

#include "src/data/texts.h"
#include "src/models/pretrained/masked_lm.h"
#include "src/models/tuning/masked_sample.h"
#include "src/models/tuning/objective.h"
#include "src/optim/optimizer.h"
#include "src/run/run.h"

/* Settings */

static bool can_pair(const wf_config *config)
{
    wf_model_sizes sizes;
    const wf_architecture *architecture = wf_tuning_sizes(config, &sizes, &(wf_error){0});
    return architecture && architecture->heads[WF_HEAD_NEXT_SENTENCE] && sizes.segments >= 2;
}

static const wf_condition with_segments = {can_pair, "the model is a BERT with two segments"};

static const wf_setting rows[] = {
    {"masked_lm_prob", WF_SETTING_REAL, "0.15", "The share of an example's tokens to guess.", 0, 1,
     .aliases = WF_WORDS("mlm_probability")},
    {"max_predictions", WF_SETTING_INTEGER, "20", "The most of them.", 1, 65536,
     .aliases = WF_WORDS("max_predictions_per_seq")},
    {"next_sentence", WF_SETTING_BOOLEAN, "true",
     "An example is two texts, and the model also learns whether one follows the other.",
     .needs = &with_segments},
    {"short_seq_prob", WF_SETTING_REAL, "0.1",
     "The share of examples that aim at a random shorter length.", 0, 1},
    {"documents", WF_SETTING_CHOICE, "blank_lines",
     "What parts one document from the next. A file always ends one.",
     .choices = WF_WORDS("blank_lines", "files", "lines")},
};

static const wf_settings settings = {"masking", rows, WF_COUNT(rows)};

/* There are no slots that even the longest example would leave unused. */
static wf_masked_text_spec spec_of(const wf_config *config)
{
    const int64_t length = wf_tuning_length(config);
    wf_mask_rule masks = {wf_config_real(config, "masked_lm_prob"),
                          wf_config_integer(config, "max_predictions")};
    masks.most = wf_mask_count(masks, length);
    return (wf_masked_text_spec){
        .length = length,
        .pairs = wf_config_boolean(config, "next_sentence") && can_pair(config),
        .short_share = wf_config_real(config, "short_seq_prob"),
        .masks = masks,
        .ends = wf_config_is(config, "documents", "files")   ? WF_ENDS_AT_FILES
                : wf_config_is(config, "documents", "lines") ? WF_ENDS_AT_LINES
                                                             : WF_ENDS_AT_BLANK_LINES,
    };
}

/* The loss */

static wf_value *field(const wf_tuning *t, const char *name, const wf_shape *shape)
{
    return wf_input(t->g, name, WF_INT32, shape);
}

/* In evaluation an example has the mean over its own masks, so that batches make no difference. */
static wf_value *of_example(const wf_tuning *t, wf_example_loss share)
{
    wf_graph *g = t->g;
    if (t->training)
        return share.loss;
    wf_value *sum = wf_mul(g, share.loss, wf_mean(g, share.units, NULL));
    return wf_div(g, sum, wf_maximum(g, share.units, wf_scalar(g, 1)));
}

/* Exports the metrics NAME_loss and NAME_accuracy, and returns the loss. */
static wf_value *report(wf_graph *g, const char *name, wf_value *loss, wf_value *accuracy)
{
    wf_graph_export(g, wf_format("metric/%s_loss", name).text, loss);
    wf_graph_export(g, wf_format("metric/%s_accuracy", name).text, accuracy);
    return loss;
}

static wf_value *masked_loss(const wf_tuning *t, wf_value *x, int64_t slots)
{
    const wf_shape *shape = WF_SHAPE(t->batch, {WF_PICK, slots});
    wf_picks picks = {.positions = field(t, "positions", shape)};
    picks.labels = field(t, "labels", shape);
    picks.used = field(t, "used", shape);
    const wf_guesses guesses = wf_masked_lm(t->architecture, &t->forward, x, &picks);
    if (!t->training)
        wf_graph_export(t->g, WF_GUESSES,
                        wf_top_k(t->g, guesses.logits, "vocab", (wf_dim){"best", 1}));
    wf_value *loss = of_example(t, guesses.loss);
    return report(t->g, "mlm", loss, of_example(t, guesses.accuracy));
}

static wf_value *pair_loss(const wf_tuning *t, wf_value *x)
{
    wf_value *logits = wf_tuning_head(t, WF_HEAD_NEXT_SENTENCE, x);
    wf_value *labels = field(t, "next_sentence", WF_SHAPE(t->batch));
    const wf_loss_spec spec = {*WF_NAMES("label")};
    wf_value *loss = wf_nn_cross_entropy(t->g, logits, labels, 0, &spec).loss;
    return report(t->g, "nsp", loss, wf_nn_accuracy(t->g, logits, labels, &spec).loss);
}

static bool suits(const wf_architecture *architecture)
{
    return architecture != &wf_xlnet;
}

static wf_value *loss(wf_tuning *t)
{
    if (!suits(t->architecture))
        return wf_graph_fail(t->g, "XLNet does not learn from masks; use the preset xlnet_tiny or "
                                   "xlnet_base");
    const wf_masked_text_spec spec = spec_of(t->config);
    t->forward.tokens = wf_tuning_ids(t, "tokens");
    t->forward.mask = wf_tuning_ids(t, "mask");
    t->forward.segments = spec.pairs ? wf_tuning_ids(t, "segments") : NULL;
    wf_value *x = wf_tuning_body(t);
    wf_value *masked = masked_loss(t, x, spec.masks.most);
    return spec.pairs ? wf_add(t->g, masked, pair_loss(t, x)) : masked;
}

/* Data */

static void tell_of_documents(const wf_dataset *data, const wf_masked_text_spec *spec,
                              const wf_watcher *watcher)
{
    const wf_sentences *sentences = wf_masked_text_sentences(data, WF_SPLIT_TRAIN);
    const int64_t tokens = wf_tokens_count(&sentences->tokens);
    const int64_t documents = wf_document_count(sentences);
    const char *advice = spec->ends == WF_ENDS_AT_FILES
                             ? "join what belongs together"
                             : "if they belong together, set documents=files";
    wf_watcher_note(watcher, false, "the text has %s tokens to train on, in %s sentences of %s %s",
                    wf_format_count(tokens).text,
                    wf_format_count(wf_sentence_count(sentences)).text,
                    wf_format_count(documents).text, documents == 1 ? "document" : "documents");
    if (spec->pairs && 5 * wf_sentence_count(sentences) < 6 * documents)
        wf_watcher_note(watcher, true,
                        "most documents have one sentence, so few pairs follow on; set "
                        "next_sentence=false, or %s",
                        advice);
    else if (4 * tokens < documents * spec->length)
        wf_watcher_note(watcher, true,
                        "a document has about %s tokens, so examples are mostly padding; lower "
                        "length, or %s",
                        wf_format_count(tokens / documents).text, advice);
}

static bool ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err)
{
    const wf_masked_text_spec spec = spec_of(config);
    wf_vocab *vocab = wf_vocab_load(&recipe->tensors, err);
    if (!vocab || !wf_masked_text_ready(data, vocab, &spec, err))
        return false;
    tell_of_documents(data, &spec, watcher);
    return true;
}

static const wf_content content = {"text", .keep = wf_text_warn, ready, wf_text_pack,
                                   .recasts = true};

static const wf_preset presets[] = {
    {"masked_lm", "Goes on with the pre-training of the BERT or DistilBERT in init_checkpoint.",
     &wf_masked_text_objective.family,
     WF_BERT_OPTIMIZER ", batch_size=32, learning_rate=5e-5, warmup_proportion=0.1, epochs=3,"
                       "keep_latest=1"},
    {"bert_tiny", "Pre-trains a small BERT on running text: masked tokens and next sentences.",
     &wf_masked_text_objective.family,
     WF_BERT_OPTIMIZER ", hidden_size=64, num_heads=4, d_ff=256, vocab_size=1024, length=32,"
                       "dropout=0, initializer_range=0.04, batch_size=32, learning_rate=6e-3,"
                       "beta2=0.98, warmup_proportion=0.05, train_steps=5000, eval_every=250"},
    {"bert_base", "Pre-trains BERT-Base on running text.", &wf_masked_text_objective.family,
     WF_BERT_OPTIMIZER ", num_hidden_layers=12, hidden_size=768, num_heads=12, d_ff=3072,"
                       "vocab_size=30522, batch_size=32, learning_rate=1e-4,"
                       "warmup_proportion=0.01, train_steps=1000000, keep_latest=1"},
    {0},
};

const wf_text_objective wf_masked_text_objective = {
    .family = {WF_TUNING_FAMILY("masked_lm"), .content = "text", .own_content = &content,
               .more_settings = &settings, .sample = wf_sample_masks},
    .head = WF_HEAD_MASKED_LM,
    .suits = suits,
    .presets = presets,
    .loss = loss,
    .learn_vocab = wf_tuning_learn_pieces,
};
