/* From labelled data to the examples of a classifier: its columns, classes and held-out rows. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/categorical.h"
#include "src/models/tuning/classify.h"
#include "src/models/tuning/origin.h"
#include "src/run/run.h"

#define CLASSES_OPTION "classes"

enum { FEW_CLASSES = 20, MOST_CLASSES = 100000, LARGE_LABEL = 10 };

static const wf_setting rows[] = {
    {"text_column", WF_SETTING_STRING, "", "The column of the text; guessed unless it is given."},
    {"pair_column", WF_SETTING_STRING, "", "That of a second text, if they come in pairs."},
    {"label_column", WF_SETTING_STRING, "", "That of the class, or of the number, to be learned."},
    {"num_labels", WF_SETTING_INTEGER, "2",
     "Classes, which the data gives; 1 makes a regression, with the mean squared error.", 1,
     MOST_CLASSES, .aliases = WF_WORDS("num_classes")},
    {"eval_share", WF_SETTING_REAL, "0.1",
     "The share of the rows that is held out, unless others are given; 0 for none.", 0, 0.99},
};

static const wf_settings settings = {"data", rows, WF_COUNT(rows)};

static bool regresses(const wf_config *config)
{
    return wf_config_integer(config, "num_labels") == 1;
}

/* Classes */

static const wf_labels *labels_of_list(const json_t *list, wf_error *err)
{
    const int64_t count = (int64_t)json_array_size(list);
    const char **texts = wf_alloc_array(count, sizeof *texts, err);
    bool ok = texts != NULL;
    for (int64_t i = 0; ok && i < count; i++) {
        texts[i] = json_string_value(json_array_get(list, (size_t)i));
        ok = texts[i] || wf_fail(err, "the names of the model's classes are damaged");
    }
    const wf_labels *labels = ok ? wf_labels_intern(texts, count, err) : NULL;
    free(texts);
    return labels;
}

bool wf_classify_classes(const wf_recipe *recipe, const wf_config *config,
                         const wf_labels **classes, wf_error *err)
{
    const json_t *list = json_object_get(recipe->options, CLASSES_OPTION);
    *classes = NULL;
    if (regresses(config))
        return true;
    if ((int64_t)json_array_size(list) != wf_config_integer(config, "num_labels"))
        return wf_fail(err, "the run's recipe is damaged: it does not name its classes");
    *classes = labels_of_list(list, err);
    return *classes != NULL;
}

/* Those of a head that is kept, in its order, if it names every one of the data's. */
static const wf_labels *classes_of_head(const wf_config *config, const wf_labels *found)
{
    const json_t *names = json_object_get(wf_origin_member(config, "file"), "id2label");
    if (!names || !wf_config_is(config, "init_heads", "keep"))
        return found;
    json_t *list = json_array();
    for (size_t i = 0; i < json_object_size(names); i++)
        json_array_append(list, json_object_get(names, wf_format("%zu", i).text));
    const wf_labels *own = labels_of_list(list, &(wf_error){0});
    json_decref(list);
    for (int64_t i = 0; own && i < wf_labels_count(found); i++)
        if (wf_labels_find(own, wf_labels_at(found, i)) < 0)
            return found;
    return own ? own : found;
}

/* Of the first file alone. */
static const wf_labels *find_classes(const wf_config *config, wf_column column, wf_error *err)
{
    column.rows = column.files[0]->rows;
    wf_tensor *t = wf_column_classes(&column, NULL, false, err);
    const wf_labels *found = t ? wf_tensor_levels(t)->labels : NULL;
    wf_tensor_unref(t);
    return found ? classes_of_head(config, found) : NULL;
}

/* Whole numbers are classes if they are few, or if they count them off and each has some rows. */
static bool are_amounts(const wf_labels *values, int64_t row_count)
{
    const int64_t count = wf_labels_count(values);
    double low = INFINITY;
    double high = -INFINITY;
    int64_t words = 0;
    bool fractions = false;
    for (int64_t i = 0; i < count; i++) {
        double value;
        if (!wf_cell_number(wf_labels_at(values, i), &value)) {
            words++;
            continue;
        }
        fractions |= value != floor(value);
        low = fmin(low, value);
        high = fmax(high, value);
    }
    const bool counted = high - low < 1.25 * (double)count && 2 * count <= row_count;
    /* A stray word among numbers is a fault, which reading them will name. */
    return 2 * words < count && (fractions || (count > FEW_CLASSES && !counted));
}

static bool check_classes(const wf_column *column, const wf_labels *classes, wf_error *err)
{
    const int64_t count = wf_labels_count(classes);
    if (count == 1)
        return wf_fail(err,
                       "the column %s is %s in every row of '%s', so there is nothing to tell "
                       "apart; add rows of another class, or name another label_column",
                       wf_quoted(column->name).text, wf_quoted(wf_labels_at(classes, 0)).text,
                       column->files[0]->origin.text);
    return true;
}

static bool count_labels(const wf_config *config, const wf_column *column, int64_t *count,
                         wf_error *err)
{
    const wf_labels *classes = find_classes(config, *column, err);
    if (!classes || !check_classes(column, classes, err))
        return false;
    const int64_t row_count = column->files[0]->rows;
    const int64_t found = wf_labels_count(classes);
    *count = are_amounts(classes, row_count) ? 1 : found;
    if (wf_setting_is_given(config, "num_labels"))
        return regresses(config) || wf_config_integer(config, "num_labels") == found ||
               wf_fail(err,
                       "num_labels is %" PRId64 ", but the column %s has %s classes; leave the "
                       "setting out, or give 1 for a regression",
                       wf_config_integer(config, "num_labels"), wf_quoted(column->name).text,
                       wf_format_count(found).text);
    return *count <= FEW_CLASSES || *count < row_count ||
           wf_fail(err,
                   "the column %s is different in each of its %s rows, so it has no classes to "
                   "learn; name another label_column",
                   wf_quoted(column->name).text, wf_format_count(row_count).text);
}

/* The content */

static double eval_share(const wf_dataset *data, const wf_config *config)
{
    const json_t *chosen = json_object_get(wf_labelled_choices(data), "eval_share");
    return chosen ? json_number_value(chosen) : wf_config_real(config, "eval_share");
}

static bool suggest(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err)
{
    wf_columns names;
    wf_column label;
    int64_t count;
    if (!wf_columns_check_read(data, config, err) ||
        !wf_columns_choose(&names, data, config, err) ||
        !wf_labelled_column(data, names.label, &label, err) ||
        !count_labels(config, &label, &count, err))
        return false;
    const double share = eval_share(data, config);
    if (wf_setting_is_given(config, "eval_share") && share != wf_config_real(config, "eval_share"))
        return wf_fail(err, "eval_share is %g, but the data was opened with %g; leave one out",
                       wf_config_real(config, "eval_share"), share);
    json_t *found =
        json_pack("{sssssssIsO*}", "text_column", names.text, "pair_column", names.pair,
                  "label_column", names.label, "num_labels", (json_int_t)count, "eval_share",
                  json_object_get(wf_labelled_choices(data), "eval_share"));
    return json_object_update_new(values, found) == 0 || wf_fail(err, "out of memory");
}

/* A new tensor of each row's label. */
static wf_tensor *read_labels(const wf_dataset *data, const wf_recipe *recipe,
                              const wf_config *config, wf_error *err)
{
    wf_column column;
    const wf_labels *classes;
    if (!wf_classify_classes(recipe, config, &classes, err) ||
        !wf_labelled_column(data, wf_columns_of(config).label, &column, err))
        return NULL;
    if (classes)
        return wf_column_classes(&column, classes, false, err);
    wf_tensor *numbers = wf_column_numbers(&column, false, err);
    if (!numbers)
        wf_error_prefix(err, "a regression (num_labels=1)");
    return numbers;
}

static bool keep_classes(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                         wf_error *err)
{
    wf_column column;
    const wf_labels *classes = wf_labelled_column(data, wf_columns_of(config).label, &column, err)
                                   ? find_classes(config, column, err)
                                   : NULL;
    if (!classes)
        return false;
    json_t *list = json_array();
    for (int64_t i = 0; i < wf_labels_count(classes); i++)
        json_array_append_new(list, json_string(wf_labels_at(classes, i)));
    return json_object_set_new(recipe->options, CLASSES_OPTION, list) == 0 ||
           wf_fail(err, "out of memory");
}

static bool tell_of_classes(const wf_tensor *labels, const wf_split *splits,
                            const wf_watcher *watcher, wf_error *err)
{
    enum { LISTED = 6 };
    const wf_dim *classes = wf_tensor_levels(labels);
    int64_t *counts = wf_alloc_array(classes->size, sizeof *counts, err);
    if (!counts)
        return false;
    for (int64_t row = 0; row < wf_tensor_count(labels); row++)
        counts[(int64_t)wf_tensor_get(labels, row)] += splits[row] == WF_SPLIT_TRAIN;
    wf_text text = {0};
    for (int64_t i = 0; i < wf_min_i64(classes->size, LISTED); i++)
        wf_text_add(&text, "%s%s (%s)", i > 0 ? ", " : "",
                    wf_quoted(wf_labels_at(classes->labels, i)).text,
                    wf_format_count(counts[i]).text);
    wf_watcher_note(watcher, false, "%s classes, with their rows to train on: %s%s",
                    wf_format_count(classes->size).text, wf_text_string(&text),
                    classes->size > LISTED ? ", ..." : "");
    wf_text_clear(&text);
    int64_t first = 0;
    while (first < classes->size && counts[first] > 0)
        first++;
    if (first < classes->size)
        wf_watcher_note(watcher, true, "no row to train on has the class %s, so it is not learned",
                        wf_quoted(wf_labels_at(classes->labels, first)).text);
    free(counts);
    int64_t twins[2];
    if (wf_levels_find_twins(classes, twins))
        wf_watcher_note(watcher, true,
                        "%s and %s are different classes; if they mean the same, spell them alike",
                        wf_quoted(wf_labels_at(classes->labels, twins[0])).text,
                        wf_quoted(wf_labels_at(classes->labels, twins[1])).text);
    return true;
}

/* A new head gives about 0, and each step moves its weights by about the rate. */
static void warn_of_scale(const wf_tensor *labels, const wf_config *config,
                          const wf_watcher *watcher)
{
    double squares = 0;
    for (int64_t row = 0; row < wf_tensor_count(labels); row++)
        squares += pow(wf_tensor_get(labels, row), 2);
    const double size = sqrt(squares / (double)wf_tensor_count(labels));
    if (size > LARGE_LABEL && !wf_config_is(config, "init_heads", "keep"))
        wf_watcher_note(
            watcher, true,
            "the numbers in %s are about %.3g in size, and a new head may take too "
            "long to get there from 0; subtract their mean and divide by their deviation",
            wf_quoted(wf_columns_of(config).label).text, size);
}

static void tell_of_rows(const wf_dataset *data, const wf_config *config, const wf_split *splits,
                         const wf_watcher *watcher)
{
    const wf_cells *given = wf_labelled_cells(data, WF_SPLIT_EVAL);
    int64_t held = 0;
    for (int64_t row = 0; row < wf_labelled_rows(data); row++)
        held += splits[row] == WF_SPLIT_EVAL;
    wf_watcher_note(watcher, false, "%s on %s rows, with %s held out%s",
                    regresses(config) ? "a regression" : "a classifier",
                    wf_format_count(wf_labelled_rows(data) - held).text,
                    held > 0 ? wf_format_count(held).text : "none",
                    held > 0 && !given ? " at random" : "");
    if (given && wf_setting_is_given(config, "eval_share"))
        wf_watcher_note(watcher, true, "eval_share has no effect, as the held-out rows are given");
}

static bool check_texts(const wf_dataset *data, const char *name, wf_error *err)
{
    wf_column column;
    return !name[0] ||
           (wf_labelled_column(data, name, &column, err) && wf_column_check_texts(&column, err));
}

/* Whatever is wrong with the data is found here, before there is a run. */
static bool keep(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                 const wf_watcher *watcher, wf_error *err)
{
    const wf_columns names = wf_columns_of(config);
    if (!check_texts(data, names.text, err) || !check_texts(data, names.pair, err) ||
        !(regresses(config) || keep_classes(recipe, config, data, err)))
        return false;
    wf_tensor *labels = read_labels(data, recipe, config, err);
    wf_split *splits =
        labels ? wf_labelled_divide(data, wf_config_real(config, "eval_share"), err) : NULL;
    if (splits)
        tell_of_rows(data, config, splits, watcher);
    if (splits && regresses(config))
        warn_of_scale(labels, config, watcher);
    const bool ok = splits && (regresses(config) || tell_of_classes(labels, splits, watcher, err));
    free(splits);
    wf_tensor_unref(labels);
    return ok;
}

static bool ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err)
{
    const wf_columns names = wf_columns_of(config);
    wf_tensor *labels = read_labels(data, recipe, config, err);
    wf_vocab *vocab = labels ? wf_vocab_load(&recipe->tensors, err) : NULL;
    wf_split *splits =
        vocab ? wf_labelled_divide(data, wf_config_real(config, "eval_share"), err) : NULL;
    wf_bundle fields = {0};
    const wf_labelled_use use = {vocab,   names.text, names.pair, wf_tuning_length(config),
                                 &fields, splits};
    wf_error warning = {0};
    const bool ok = splits && wf_bundle_put(&fields, "label", labels, err) &&
                    wf_labelled_ready(data, &use, &warning, err);
    if (warning.status != WF_OK)
        wf_watcher_note(watcher, true, "%s", warning.message);
    wf_bundle_clear(&fields);
    free(splits);
    wf_vocab_free(vocab);
    wf_tensor_unref(labels);
    return ok;
}

const wf_content wf_classify_content = {"labelled", &settings, suggest,
                                        keep,       ready,     wf_columns_pack};

/* A vocabulary */

wf_vocab *wf_classify_learn_vocab(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    wf_columns names;
    wf_split *splits = wf_columns_choose(&names, data, config, err)
                           ? wf_labelled_divide(data, eval_share(data, config), err)
                           : NULL;
    wf_vocab *vocab = splits ? wf_columns_learn_vocab(&names, data, splits, config, err) : NULL;
    free(splits);
    return vocab;
}
