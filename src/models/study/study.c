#include "src/models/study/study.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/fields.h"
#include "src/graph/labels.h"
#include "src/models/study/codebook.h"
#include "src/models/tuning/columns.h"
#include "src/models/tuning/objective.h"
#include "src/nn/causal.h"
#include "src/run/run.h"

enum { MOST_UNITS = 65536, MOST_SPLITS = 1000 };

/* Settings */

static const wf_setting settings[] = {
    {"treatment_column", WF_SETTING_STRING, "treatment",
     "The column of treatments. Its values in order are the arms, and the first is the control."},
    {"outcome_column", WF_SETTING_STRING, "outcome", "The column of outcomes."},
    {"outcome", WF_SETTING_CHOICE, "auto",
     "It is binary if it has two texts, or only 0, 1 and -1 for a missing one.",
     .choices = WF_WORDS("auto", "binary", "real")},
    {"index_column", WF_SETTING_STRING, "index",
     "A column that names the rows in predictions; without it they have their numbers."},
    {"y0_column", WF_SETTING_STRING, "y0",
     "A simulation's outcome without the treatment, if there is one. No model sees it."},
    {"y1_column", WF_SETTING_STRING, "y1", "That with the treatment."},
    {"num_splits", WF_SETTING_INTEGER, "10", "Splits that the rows are dealt into at random.", 1,
     MOST_SPLITS},
    {"dev_splits", WF_SETTING_INTEGERS, "[0]", "Those, from 0, that are held out for eval/loss.", 0,
     MOST_SPLITS - 1},
    {"test_splits", WF_SETTING_INTEGERS, "[]", "Those that are only predicted.", 0,
     MOST_SPLITS - 1},
    {"split_seed", WF_SETTING_INTEGER, "0", "Of the dealing, which the run's seed leaves alone.", 0,
     1e15},
    {"trunk", WF_SETTING_INTEGERS, "[]", "Units of the ReLU layers before the head, if any.", 1,
     MOST_UNITS},
    {"head", WF_SETTING_CHOICE, "dragon",
     "A dragon has layers for each of two arms; the arms of a hydra share them.",
     .choices = WF_WORDS("dragon", "hydra")},
    {"head_units", WF_SETTING_INTEGER, "200", "Units in each of the head's two hidden layers.", 1,
     MOST_UNITS},
    {"num_treatments", WF_SETTING_INTEGER, "2", "Arms, which the data decides.", 2,
     WF_MOST_HEAD_ARMS},
    {"missing_outcomes", WF_SETTING_BOOLEAN, "false",
     "Whether a hydra learns which outcomes are observed, which the data decides."},
    {"treatment_loss_weight", WF_SETTING_REAL, "1", "Multiplies the loss of the treatment.", 0,
     1e6},
    {"outcome_loss_weight", WF_SETTING_REAL, "0.1", "Multiplies that of the outcome.", 0, 1e6},
};

bool wf_preset_is_study(const wf_preset *preset)
{
    return preset->family->own_content == &wf_study_content;
}

bool wf_study_has_text(const wf_config *config)
{
    return wf_objective_of(config) != NULL;
}

const char *wf_study_role_of(const wf_config *config, const char *column)
{
    static const char *const roles[] = {"treatment_column", "outcome_column", "index_column",
                                        "y0_column", "y1_column"};
    for (int i = 0; i < WF_COUNT(roles); i++)
        if (wf_config_is(config, roles[i], column))
            return roles[i];
    return NULL;
}

bool wf_study_has_column(const wf_dataset *data, const char *name)
{
    return *name && wf_labelled_column(data, name, &(wf_column){0}, &(wf_error){0});
}

const json_t *wf_study_codebook(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    const json_t *codebook = json_object_get(recipe->options, WF_CODEBOOK_OPTION);
    if (wf_codebook_arms(codebook) >= 2)
        return wf_codebook_check(codebook, config, err) ? codebook : NULL;
    wf_error_set(err, WF_FAILED, "the recipe is damaged: it does not say what the arms are");
    return NULL;
}

/* Splits */

static bool is_among(const wf_config *config, const char *setting, int64_t split)
{
    const wf_numbers listed = wf_config_list(config, setting);
    for (int i = 0; i < listed.count; i++)
        if (listed.items[i] == (double)split)
            return true;
    return false;
}

wf_row_splits wf_study_deal(const wf_dataset *data, const wf_config *config, int64_t row)
{
    const int64_t rows = wf_labelled_cells(data, WF_SPLIT_TRAIN)->rows;
    if (row >= rows)
        return (wf_row_splits){.dev = true};
    const wf_key key = {(uint64_t)wf_config_integer(config, "split_seed")};
    const wf_example turn = {wf_key_fold(key, wf_random_site("splits")).seed, WF_SPLIT_TRAIN, row};
    const int64_t split = wf_example_item(turn, rows) % wf_config_integer(config, "num_splits");
    return (wf_row_splits){is_among(config, "dev_splits", split),
                           is_among(config, "test_splits", split)};
}

static bool check_splits(const wf_config *config, const char *setting, wf_error *err)
{
    const int64_t count = wf_config_integer(config, "num_splits");
    const wf_numbers listed = wf_config_list(config, setting);
    for (int i = 0; i < listed.count; i++)
        if (listed.items[i] >= (double)count)
            return wf_fail_as(err, WF_BAD_USAGE,
                              "%s has %g, but with num_splits=%" PRId64
                              " the splits are 0 to %" PRId64,
                              setting, listed.items[i], count, count - 1);
    return true;
}

wf_split *wf_study_divide(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    if (!check_splits(config, "dev_splits", err) || !check_splits(config, "test_splits", err))
        return NULL;
    wf_split *splits = wf_alloc_array(wf_labelled_rows(data), sizeof *splits, err);
    if (!splits)
        return NULL;
    bool trains = false;
    for (int64_t row = 0; row < wf_labelled_rows(data); row++) {
        const wf_row_splits in = wf_study_deal(data, config, row);
        splits[row] = in.dev ? WF_SPLIT_EVAL : in.test ? WF_SPLIT_TEST : WF_SPLIT_TRAIN;
        trains |= splits[row] == WF_SPLIT_TRAIN;
    }
    if (trains)
        return splits;
    wf_error_set(err, WF_FAILED, "dev_splits and test_splits leave no row to train on");
    free(splits);
    return NULL;
}

/* Labels */

typedef struct {
    wf_split *splits;
    wf_tensor *treatments;
    wf_tensor *outcomes;
} labels;

static bool read_labels(labels *l, const json_t *codebook, const wf_dataset *data,
                        const wf_config *config, wf_error *err)
{
    l->splits = wf_study_divide(data, config, err);
    l->treatments = l->splits ? wf_codebook_treatments(codebook, data, err) : NULL;
    l->outcomes = l->treatments ? wf_codebook_outcomes(codebook, data, err) : NULL;
    return l->outcomes != NULL;
}

static void clear_labels(labels *l)
{
    wf_tensor_unref(l->outcomes);
    wf_tensor_unref(l->treatments);
    free(l->splits);
}

static bool check_arms(const labels *l, const wf_config *config, wf_error *err)
{
    const wf_dim *arms = wf_tensor_levels(l->treatments);
    const int64_t asked = wf_config_integer(config, "num_treatments");
    if (arms->size != asked)
        return wf_fail(err,
                       "num_treatments is %" PRId64 ", but %s has %" PRId64 " values; leave it out",
                       asked, wf_quoted(arms->name).text, arms->size);
    bool learned[WF_MOST_HEAD_ARMS] = {0};
    for (int64_t row = 0; row < wf_tensor_count(l->treatments); row++)
        learned[(int)wf_tensor_get(l->treatments, row)] |=
            l->splits[row] == WF_SPLIT_TRAIN && !isnan(wf_tensor_get(l->outcomes, row));
    for (int64_t arm = 0; arm < arms->size; arm++)
        if (!learned[arm])
            return wf_fail(err,
                           "no row that is trained on has the treatment %s and an outcome; hold "
                           "out fewer with dev_splits and test_splits, or remove the arm",
                           wf_quoted(wf_labels_at(arms->labels, arm)).text);
    return true;
}

static bool check_gaps(const labels *l, const wf_dataset *data, const wf_config *config,
                       wf_error *err)
{
    const bool is_dragon = wf_config_is(config, "head", "dragon");
    const bool expected = wf_config_boolean(config, "missing_outcomes");
    const int64_t gap = wf_field_first_gap(l->outcomes);
    if (gap < 0)
        return !expected || wf_fail(err, "missing_outcomes is set, but no outcome is missing");
    wf_column column;
    return (expected && !is_dragon) ||
           (wf_labelled_column(data, wf_config_string(config, "outcome_column"), &column, err) &&
            wf_fail(err, "the outcome %s is %s in %s, and so is missing; %s",
                    wf_quoted(column.name).text, wf_quoted(wf_column_at(&column, gap)).text,
                    wf_column_place(&column, gap).text,
                    is_dragon ? "set head=hydra, which allows for that"
                              : "set missing_outcomes=true, or remove such rows"));
}

/* A column that is only copied to the predictions must be there if the user has named it. */
static bool check_copied(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    for (const char *const *name = WF_WORDS("index_column", "y0_column", "y1_column"); *name;
         name++) {
        const char *asked = wf_config_string(config, *name);
        if (*asked && wf_setting_is_given(config, *name) &&
            !wf_labelled_column(data, asked, &(wf_column){0}, err)) {
            wf_error_prefix(err, "%s", *name);
            return false;
        }
    }
    return true;
}

static bool check_labels(const labels *l, const wf_dataset *data, const wf_config *config,
                         wf_error *err)
{
    if (wf_config_is(config, "outcome_column", wf_config_string(config, "treatment_column")))
        return wf_fail(err, "the treatment and the outcome are both the column %s",
                       wf_quoted(wf_config_string(config, "outcome_column")).text);
    return check_arms(l, config, err) && check_gaps(l, data, config, err) &&
           check_copied(data, config, err);
}

/* The content */

/* Of those that the data was opened with. A share of 0 holds nothing out, here too. */
static bool check_choice(const wf_config *config, const char *setting, const json_t *value,
                         wf_error *err)
{
    const char *column = json_string_value(value);
    if (!column)
        return json_number_value(value) == 0 ||
               wf_fail(err, "%s holds out whole splits, and no share; set dev_splits instead",
                       wf_config_name(config));
    if (wf_config_find(config, setting, &(wf_error){0}) < 0)
        return true;
    return !wf_setting_is_given(config, setting) || wf_config_is(config, setting, column) ||
           wf_fail(err, "%s is %s, but the data was opened with %s; leave one out", setting,
                   wf_quoted(wf_config_string(config, setting)).text, wf_quoted(column).text);
}

static bool suggest(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err)
{
    if (!wf_columns_check_read(data, config, err))
        return false;
    json_t *choices = wf_labelled_choices(data);
    for (void *at = json_object_iter(choices); at; at = json_object_iter_next(choices, at))
        if (!check_choice(config, json_object_iter_key(at), json_object_iter_value(at), err))
            return false;
    const bool deals_dev =
        !wf_labelled_cells(data, WF_SPLIT_EVAL) && !json_object_get(choices, "eval_share");
    return (json_object_update(values, choices) == 0 &&
            (deals_dev || json_object_set_new(values, "dev_splits", json_array()) == 0)) ||
           wf_fail(err, "out of memory");
}

static bool check_head(const json_t *codebook, const wf_config *config, wf_error *err)
{
    return wf_codebook_arms(codebook) == 2 || !wf_config_is(config, "head", "dragon") ||
           wf_fail(err, "the treatment %s has %" PRId64 " arms, but a dragon has 2; set head=hydra",
                   wf_quoted(wf_codebook_column(codebook, "treatment")).text,
                   wf_codebook_arms(codebook));
}

bool wf_study_suggest(const wf_dataset *data, const wf_config *config, json_t *values,
                      wf_error *err)
{
    bool has_gaps;
    json_t *codebook = wf_codebook_learn(data, config, &has_gaps, err);
    if (!codebook || !check_head(codebook, config, err)) {
        json_decref(codebook);
        return false;
    }
    json_t *found = json_pack("{sIsbsssI}", "num_treatments",
                              (json_int_t)wf_codebook_arms(codebook), "missing_outcomes", has_gaps,
                              "outcome", wf_codebook_scale(codebook).real ? "real" : "binary",
                              "num_features", (json_int_t)wf_codebook_width(codebook));
    json_decref(codebook);
    if (!wf_labelled_cells(data, WF_SPLIT_EVAL) && wf_config_list(config, "dev_splits").count == 0)
        json_object_set_new(found, "early_stopping", json_integer(0));
    return json_object_update_new(values, found) == 0 || wf_fail(err, "out of memory");
}

static void tell(const json_t *codebook, const labels *l, const wf_watcher *watcher)
{
    int64_t counts[WF_SPLITS] = {0};
    for (int64_t row = 0; row < wf_tensor_count(l->treatments); row++)
        counts[l->splits[row]]++;
    wf_text text = {0};
    wf_text_add(&text, "%s rows to train on, %s for evaluation and %s only to predict",
                wf_format_count(counts[WF_SPLIT_TRAIN]).text,
                wf_format_count(counts[WF_SPLIT_EVAL]).text,
                wf_format_count(counts[WF_SPLIT_TEST]).text);
    wf_codebook_describe(codebook, &text);
    wf_watcher_note(watcher, false, "%s", wf_text_string(&text));
    wf_text_clear(&text);
}

static bool keep(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                 const wf_watcher *watcher, wf_error *err)
{
    json_t *codebook = wf_codebook_learn(data, config, &(bool){0}, err);
    if (!codebook)
        return false;
    if (!recipe->options)
        recipe->options = json_object();
    labels l = {0};
    const bool ok = (json_object_set_new(recipe->options, WF_CODEBOOK_OPTION, codebook) == 0 ||
                     wf_fail(err, "out of memory")) &&
                    read_labels(&l, codebook, data, config, err) &&
                    check_labels(&l, data, config, err);
    if (ok)
        tell(codebook, &l, watcher);
    clear_labels(&l);
    return ok;
}

static bool ready_texts(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                        wf_labelled_use use, const wf_watcher *watcher, wf_error *err)
{
    wf_vocab *vocab = wf_vocab_load(&recipe->tensors, err);
    use.vocab = vocab;
    use.text = wf_config_string(config, "text_column");
    use.length = wf_tuning_length(config);
    wf_error warning = {0};
    const bool ok = vocab && wf_labelled_ready(data, &use, &warning, err);
    if (ok && warning.status != WF_OK)
        wf_watcher_note(watcher, true, "%s", warning.message);
    wf_vocab_free(vocab);
    return ok;
}

bool wf_study_ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                    wf_bundle *fields, const wf_split *splits, const wf_watcher *watcher,
                    wf_error *err)
{
    const wf_labelled_use use = {.fields = fields, .splits = splits};
    if (wf_study_has_text(config))
        return ready_texts(data, recipe, config, use, watcher, err);
    const json_t *codebook = wf_study_codebook(recipe, config, err);
    if (codebook && wf_codebook_width(codebook) != wf_config_integer(config, "num_features"))
        return wf_fail(
            err, "num_features is %" PRId64 ", but the columns make %" PRId64 "; leave it out",
            wf_config_integer(config, "num_features"), wf_codebook_width(codebook));
    wf_tensor *features = codebook ? wf_codebook_features(codebook, data, err) : NULL;
    const bool ok = features && wf_bundle_put(fields, "features", features, err) &&
                    wf_labelled_ready(data, &use, &(wf_error){0}, err);
    wf_tensor_unref(features);
    return ok;
}

static bool add_labels(wf_bundle *fields, const labels *l, wf_outcome_scale scale, wf_error *err)
{
    wf_tensor *observed = wf_tensor_new(WF_INT32, wf_tensor_shape(l->outcomes), NULL, err);
    double *outcomes = wf_tensor_edit(l->outcomes);
    for (int64_t row = 0; observed && row < wf_tensor_count(observed); row++) {
        ((int32_t *)wf_tensor_edit(observed))[row] = !isnan(outcomes[row]);
        outcomes[row] = isnan(outcomes[row]) ? 0 : (outcomes[row] - scale.mean) / scale.deviation;
    }
    const bool ok = observed && wf_bundle_put(fields, "treatment", l->treatments, err) &&
                    wf_bundle_put(fields, "outcome", l->outcomes, err) &&
                    wf_bundle_put(fields, "observed", observed, err);
    wf_tensor_unref(observed);
    return ok;
}

static bool ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err)
{
    const json_t *codebook = wf_study_codebook(recipe, config, err);
    labels l = {0};
    wf_bundle fields = {0};
    const bool ok = codebook && read_labels(&l, codebook, data, config, err) &&
                    check_labels(&l, data, config, err) &&
                    add_labels(&fields, &l, wf_codebook_scale(codebook), err) &&
                    wf_study_ready(data, recipe, config, &fields, l.splits, watcher, err);
    wf_bundle_clear(&fields);
    clear_labels(&l);
    return ok;
}

const wf_content wf_study_content = {
    "labelled", &(const wf_settings){"study", settings, WF_COUNT(settings)},
    suggest,    keep,
    ready,      wf_columns_pack,
};
