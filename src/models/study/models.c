#include "src/models/study/models.h"

#include <stdlib.h>

#include "src/graph/labels.h"
#include "src/models/network.h"
#include "src/models/pretrained/masked_lm.h"
#include "src/models/pretrained/parts.h"
#include "src/models/study/study.h"
#include "src/models/tuning/columns.h"
#include "src/nn/causal.h"

#define TRUNK_UNITS "trunk_units"

/* The head */

static wf_causal_spec spec_of(const wf_config *config, bool training)
{
    const wf_causal_kind hydra =
        wf_config_boolean(config, "missing_outcomes") ? WF_HYDRA_MISSING : WF_HYDRA;
    wf_causal_spec spec =
        wf_causal_defaults(wf_config_is(config, "head", "hydra") ? hydra : WF_DRAGON);
    spec.arms = wf_config_integer(config, "num_treatments");
    spec.hidden = wf_config_integer(config, "head_units");
    spec.real = wf_config_is(config, "outcome", "real");
    spec.treatment_weight = wf_config_real(config, "treatment_loss_weight");
    spec.outcome_weight = wf_config_real(config, "outcome_loss_weight");
    spec.training = training;
    return spec;
}

/* `x` is [batch, one more]. */
static wf_value *trunk(wf_graph *g, const wf_config *config, wf_value *x)
{
    const wf_numbers units = wf_config_list(config, "trunk");
    for (int i = 0; x && i < units.count; i++) {
        const wf_phrase name = wf_format("trunk%d", i);
        const wf_shape features = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH));
        const wf_dense_spec spec = {WF_NAMES(features.dims[0].name),
                                    WF_SHAPE({TRUNK_UNITS, (int64_t)units.items[i]}), .bias = true,
                                    .gain = 1};
        wf_graph_scope(g, name.text);
        x = wf_relu(g, wf_nn_dense(g, name.text, x, &spec));
    }
    return x;
}

static void export_all(wf_graph *g, const char *prefix, const wf_causal_list *list)
{
    for (const wf_export *e = list->items; e < list->items + list->count; e++)
        wf_graph_export(g, wf_format("%s%s", prefix, e->name).text, e->value);
}

static wf_value *row_input(wf_graph *g, const wf_config *config, const char *name, wf_dtype dtype)
{
    return wf_input(g, name, dtype, WF_SHAPE({WF_BATCH, wf_config_integer(config, "batch_size")}));
}

/* Each row's loss, from what stands for its confounders. */
static wf_value *head_loss(wf_graph *g, const wf_config *config, bool training, wf_value *x)
{
    const wf_causal_spec spec = spec_of(config, training);
    x = trunk(g, config, x);
    wf_graph_scope(g, "head");
    const wf_causal_logits logits = wf_nn_causal_logits(g, "head", x, &spec);
    wf_graph_scope(g, "loss");
    wf_causal_labels labels = {0};
    labels.treatment = row_input(g, config, "treatment", WF_INT32);
    labels.outcome = row_input(g, config, "outcome", wf_graph_real(g));
    labels.present = row_input(g, config, "present", wf_graph_real(g));
    if (spec.kind == WF_HYDRA_MISSING)
        labels.observed = row_input(g, config, "observed", wf_graph_real(g));
    wf_causal_head head;
    wf_nn_causal_head(g, "", &logits, &labels, &spec, &head);
    wf_graph_export(g, "weight", labels.present);
    export_all(g, "metric/", &head.figures);
    if (!training)
        export_all(g, WF_OUTPUT_PREFIX, &head.predictions);
    return head.loss;
}

/* On text */

static bool masks(const wf_config *config)
{
    return wf_config_boolean(config, "masking");
}

static const wf_condition with_masking = {masks, "masking is true"};

static const wf_setting text_settings[] = {
    {"text_column", WF_SETTING_STRING, "", "The column of the text; guessed unless it is given."},
    {"pooling", WF_SETTING_CHOICE, "pooled",
     "Of the last layer: by the model's pooler, or the mean if it has none; the mean; the sum.",
     .choices = WF_WORDS("pooled", "mean", "sum")},
    {"masking", WF_SETTING_BOOLEAN, "true", "Whether training also masks tokens, and guesses them.",
     .aliases = WF_WORDS("do_masking")},
    {"unsup_scale", WF_SETTING_REAL, "1", "Multiplies the loss of those guesses.", 0, 1e6,
     .needs = &with_masking},
    {"masked_lm_prob", WF_SETTING_REAL, "0.15", "The chance that a token is masked.", 0, 1,
     .needs = &with_masking},
    {"max_predictions", WF_SETTING_INTEGER, "20", "The most tokens that are masked in one text.", 1,
     4096, .aliases = WF_WORDS("max_predictions_per_seq"), .needs = &with_masking},
};

static wf_value *pool(const wf_tuning *t, wf_value *x)
{
    wf_graph *g = t->g;
    if (wf_config_is(t->config, "pooling", "pooled") && t->architecture->heads[WF_HEAD_POOLED])
        return wf_tuning_head(t, WF_HEAD_POOLED, x);
    wf_graph_scope(g, "pooling");
    wf_value *mask = wf_cast(g, t->forward.mask, wf_graph_real(g));
    wf_value *sum = wf_dot(g, x, mask, WF_NAMES(WF_LENGTH));
    if (wf_config_is(t->config, "pooling", "sum"))
        return sum;
    return wf_div(g, sum, wf_maximum(g, wf_sum(g, mask, WF_NAMES(WF_LENGTH)), wf_scalar(g, 1)));
}

static bool check_masking(const wf_tuning *t)
{
    if (t->architecture->heads[WF_HEAD_MASKED_LM] && t->specials[WF_SPECIAL_MASK] != WF_NO_TOKEN)
        return true;
    wf_graph_fail(t->g, "this %s cannot guess masked tokens; set masking=false",
                  t->architecture->title);
    return false;
}

/* A model that is only planned has no vocabulary, and counts every token as ordinary. */
static wf_picks mask_tokens(wf_tuning *t)
{
    const wf_mask_rule rule = {wf_config_real(t->config, "masked_lm_prob"),
                               wf_config_integer(t->config, "max_predictions")};
    wf_graph_scope(t->g, "masks");
    wf_vocab *vocab = wf_tuning_vocab(t->config, &(wf_error){0});
    wf_value *ordinary = vocab ? wf_ordinary_tokens(&t->forward, vocab) : t->forward.mask;
    wf_vocab_free(vocab);
    return wf_mask_afresh(&t->forward, ordinary,
                          wf_fill(t->g, WF_INT32, WF_SCALAR, t->specials[WF_SPECIAL_MASK]), rule);
}

/* The two terms are means over different things: the rows, and the masked tokens. */
static wf_value *with_guesses(const wf_tuning *t, wf_value *loss, wf_value *x,
                              const wf_picks *picks)
{
    wf_graph *g = t->g;
    const wf_guesses guesses = wf_masked_lm(t->architecture, &t->forward, x, picks);
    wf_graph_scope(g, "loss");
    wf_value *present = wf_graph_exported(g, "weight");
    wf_value *of_rows = wf_div(g, wf_dot(g, loss, present, NULL), wf_sum(g, present, NULL));
    wf_value *of_tokens = wf_mean(g, guesses.loss.loss, NULL);
    wf_graph_export(g, "metric/masked_lm/loss", of_tokens);
    wf_graph_export(g, "metric/masked_lm/accuracy", wf_mean(g, guesses.accuracy.loss, NULL));
    return wf_add(g, of_rows, wf_scale(g, of_tokens, wf_config_real(t->config, "unsup_scale")));
}

/* Nothing is masked in evaluation, which has that head only for its variables. */
static wf_value *text_loss(wf_tuning *t)
{
    const bool masking = masks(t->config);
    if (masking && !check_masking(t))
        return NULL;
    wf_tuning_read_texts(t);
    const wf_picks picks = masking && t->training ? mask_tokens(t) : (wf_picks){0};
    wf_value *x = wf_tuning_body(t);
    wf_value *loss = head_loss(t->g, t->config, t->training, pool(t, x));
    if (masking && t->training)
        return with_guesses(t, loss, x, &picks);
    if (masking)
        wf_tuning_head(t, WF_HEAD_MASKED_LM, x);
    return loss;
}

static const char *text_column(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    const char *name = wf_columns_choose_text(data, config, err);
    if (name && wf_study_role_of(config, name))
        wf_error_set(err, WF_FAILED, "%s is the %s, so it cannot be the text too",
                     wf_quoted(name).text, wf_study_role_of(config, name));
    else if (name)
        return name;
    wf_error_append(err, "; a table without text is for the preset %s_table",
                    wf_config_string(config, "head"));
    return NULL;
}

static bool suggest_for_text(const wf_dataset *data, const wf_config *config, json_t *values,
                             wf_error *err)
{
    const char *name = text_column(data, config, err);
    return name && wf_study_suggest(data, config, values, err) &&
           (json_object_set_new(values, "text_column", json_string(name)) == 0 ||
            wf_fail(err, "out of memory"));
}

static wf_vocab *learn_vocab(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    const wf_columns columns = {text_column(data, config, err), ""};
    wf_split *splits = columns.text ? wf_study_divide(data, config, err) : NULL;
    wf_vocab *vocab = splits ? wf_columns_learn_vocab(&columns, data, splits, config, err) : NULL;
    free(splits);
    return vocab;
}

#define ON_TEXT WF_FINE_TUNING ", length=250, momentum=0, "

static const wf_preset text_presets[] = {
    {"dragon", "For the effect of a treatment of 0 or 1, where a text holds the confounders.",
     &wf_effects_objective.family, ON_TEXT "head=dragon, learning_rate=5e-5"},
    {"hydra", "The same for several treatments, or where some outcomes are missing.",
     &wf_effects_objective.family, ON_TEXT "head=hydra, learning_rate=5e-5"},
    {"dragon_fixed", "A baseline for dragon: it learns from the sums of a frozen encoder.",
     &wf_effects_objective.family,
     ON_TEXT "freeze=encoder, pooling=sum, trunk=[500,200], masking=false, learning_rate=3e-4"},
    {0},
};

const wf_text_objective wf_effects_objective = {
    .family = {WF_TUNING_FAMILY_OF("effects", "rows"), .content = "labelled",
               .own_content = &wf_study_content,
               .more_settings =
                   &(const wf_settings){"text", text_settings, WF_COUNT(text_settings)},
               .suggest = suggest_for_text},
    .head = WF_HEAD_HIDDEN,
    .presets = text_presets,
    .loss = text_loss,
    .learn_vocab = learn_vocab,
};

/* On a table */

static const wf_setting table_settings[] = {
    {"feature_columns", WF_SETTING_STRING, "",
     "The confounders, as age+sex or as a range x1:x25; if empty, all that are no labels."},
    {"num_features", WF_SETTING_INTEGER, "1",
     "The numbers that they make, which the data decides; a column of text makes one a class.", 1,
     1048576},
};

static int64_t one_row(const wf_config *config)
{
    (void)config;
    return 1;
}

static void build_table(wf_graph *g, const wf_config *config, bool training)
{
    wf_value *x = wf_input(g, "features", wf_graph_real(g),
                           WF_SHAPE({WF_BATCH, wf_config_integer(config, "batch_size")},
                                    {WF_FEATURE, wf_config_integer(config, "num_features")}));
    wf_graph_export(g, training ? "loss" : "task_loss", head_loss(g, config, training, x));
}

static const wf_family table_family = {
    .name = "effects_table",
    .settings = &(const wf_settings){"model", table_settings, WF_COUNT(table_settings)},
    .content = "labelled",
    .own_content = &wf_study_content,
    .unit = "rows",
    .units_per_example = one_row,
    .build = build_table,
    .suggest = wf_study_suggest,
};

#define ON_TABLE                                                                            \
    "trunk=[64,64], head_units=64, outcome_loss_weight=1, batch_size=64, epochs=40,"        \
    "optimizer=adam, learning_rate=0.001, learning_rate_schedule=linear_warmup*bert_decay," \
    "warmup_proportion=0, eval_examples=100000, keep_latest=1, early_stopping=5,"

static const wf_preset table_presets[] = {
    {"dragon_table", "As dragon, where the columns of a table hold the confounders.", &table_family,
     ON_TABLE "head=dragon"},
    {"hydra_table", "As hydra, likewise.", &table_family, ON_TABLE "head=hydra"},
};

void wf_study_add_presets(wf_registry *presets)
{
    wf_registry_add_all(presets, table_presets, WF_COUNT(table_presets), sizeof *table_presets);
}
