#include "src/models/study/codebook.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/fields.h"
#include "src/graph/labels.h"
#include "src/models/study/study.h"
#include "src/nn/causal.h"

enum { MOST_CLASSES = 200, LISTED = 12 };

/* Codings */

static const char *column_of(const json_t *coding)
{
    const char *name = json_string_value(json_object_get(coding, "column"));
    return name ? name : "";
}

static int64_t class_count(const json_t *coding)
{
    return (int64_t)json_array_size(json_object_get(coding, "classes"));
}

static const char *class_at(const json_t *coding, int64_t index)
{
    const json_t *classes = json_object_get(coding, "classes");
    const char *name = json_string_value(json_array_get(classes, (size_t)index));
    return name ? name : "";
}

static wf_outcome_scale scale_of(const json_t *coding)
{
    const double deviation = json_number_value(json_object_get(coding, "deviation"));
    return (wf_outcome_scale){deviation > 0, json_number_value(json_object_get(coding, "mean")),
                              deviation > 0 ? deviation : 1};
}

static json_t *checked(json_t *value, wf_error *err)
{
    if (!value)
        wf_error_set(err, WF_FAILED, "out of memory");
    return value;
}

/* A column with a stray word is still one of numbers, so that the word is pointed out. */
static bool holds_numbers(const wf_column *column)
{
    int64_t lead = 0;
    for (int64_t row = 0; row < column->rows; row++) {
        const char *cell = wf_column_at(column, row);
        if (!wf_cell_is_missing(cell))
            lead += wf_cell_number(cell, &(double){0}) ? 1 : -1;
    }
    return lead > 0;
}

static json_t *code_classes(const wf_column *column, bool gaps, wf_error *err)
{
    wf_tensor *t = wf_column_classes(column, NULL, gaps, err);
    if (!t)
        return NULL;
    const wf_dim *levels = wf_tensor_levels(t);
    json_t *classes = json_array();
    for (int64_t i = 0; i < levels->size; i++)
        json_array_append_new(classes, json_string(wf_labels_at(levels->labels, i)));
    const bool whole = (int64_t)json_array_size(classes) == levels->size;
    json_t *coding = whole ? json_pack("{sssO}", "column", column->name, "classes", classes) : NULL;
    json_decref(classes);
    wf_tensor_unref(t);
    return checked(coding, err);
}

static json_t *code_numbers(const wf_column *column, const wf_tensor *values, wf_error *err)
{
    double count = 0;
    double mean = 0;
    double squares = 0; /* Welford's */
    for (int64_t row = 0; row < column->rows; row++) {
        const double x = wf_tensor_get(values, row);
        if (isnan(x))
            continue;
        const double before = x - mean;
        mean += before / ++count;
        squares += before * (x - mean);
    }
    if (!isfinite(squares)) {
        wf_error_set(err, WF_FAILED, "the numbers of the column %s are too large; scale them down",
                     wf_quoted(column->name).text);
        return NULL;
    }
    return checked(json_pack("{sssfsf}", "column", column->name, "mean", mean, "deviation",
                             squares > 0 ? sqrt(squares / count) : 1),
                   err);
}

static const wf_labels *labels_of(const json_t *coding, wf_error *err)
{
    const char *names[MOST_CLASSES];
    const int64_t count = wf_min_i64(class_count(coding), MOST_CLASSES);
    for (int64_t i = 0; i < count; i++)
        names[i] = class_at(coding, i);
    return wf_labels_intern(names, count, err);
}

static wf_tensor *read_column(const json_t *coding, const wf_dataset *data, bool gaps,
                              wf_column *column, wf_error *err)
{
    if (!wf_labelled_column(data, column_of(coding), column, err))
        return NULL;
    if (class_count(coding) == 0)
        return wf_column_numbers(column, gaps, err);
    const wf_labels *classes = labels_of(coding, err);
    return classes ? wf_column_classes(column, classes, gaps, err) : NULL;
}

/* The treatment and the outcome */

static bool find_column(const wf_dataset *data, const wf_config *config, const char *setting,
                        wf_column *column, wf_error *err)
{
    if (wf_labelled_column(data, wf_config_string(config, setting), column, err))
        return true;
    wf_error_append(err, "; name one with the setting %s", setting);
    return false;
}

static json_t *code_treatment(const wf_column *column, wf_error *err)
{
    json_t *coding = code_classes(column, false, err);
    const int64_t arms = class_count(coding);
    if (!coding || (arms >= 2 && arms <= WF_MOST_HEAD_ARMS))
        return coding;
    wf_error_set(err, WF_FAILED, "the treatment %s has %s value%s, but must have from 2 to %d",
                 wf_quoted(column->name).text, wf_format_count(arms).text, arms == 1 ? "" : "s",
                 WF_MOST_HEAD_ARMS);
    json_decref(coding);
    return NULL;
}

static bool is_binary(double y)
{
    return isnan(y) || y == 0 || y == 1 || y == WF_MISSING_OUTCOME;
}

/* With only -1 and 1, neither is likely to be a mark. */
static bool seems_binary(const wf_tensor *values)
{
    bool has_zero = false;
    for (int64_t row = 0; row < wf_tensor_count(values); row++) {
        if (!is_binary(wf_tensor_get(values, row)))
            return false;
        has_zero |= wf_tensor_get(values, row) == 0;
    }
    return has_zero;
}

static json_t *code_outcome(const wf_column *column, const char *kind, wf_error *err)
{
    if (!wf_same(kind, "real") && !holds_numbers(column)) {
        json_t *coding = code_classes(column, true, err);
        if (!coding || class_count(coding) == 2)
            return coding;
        wf_error_set(err, WF_FAILED,
                     "the outcome %s has %s classes, but must have 2, or be numbers",
                     wf_quoted(column->name).text, wf_format_count(class_count(coding)).text);
        json_decref(coding);
        return NULL;
    }
    wf_tensor *values = wf_column_numbers(column, true, err);
    if (!values)
        return NULL;
    const bool binary = wf_same(kind, "auto") ? seems_binary(values) : wf_same(kind, "binary");
    json_t *coding = binary ? checked(json_pack("{ss}", "column", column->name), err)
                            : code_numbers(column, values, err);
    wf_tensor_unref(values);
    return coding;
}

wf_tensor *wf_codebook_treatments(const json_t *codebook, const wf_dataset *data, wf_error *err)
{
    return read_column(json_object_get(codebook, "treatment"), data, false, &(wf_column){0}, err);
}

wf_tensor *wf_codebook_outcomes(const json_t *codebook, const wf_dataset *data, wf_error *err)
{
    wf_column column;
    wf_tensor *t = read_column(json_object_get(codebook, "outcome"), data, true, &column, err);
    if (!t || wf_codebook_scale(codebook).real)
        return t;
    wf_tensor_set_levels(t, NULL);
    double *values = wf_tensor_edit(t);
    for (int64_t row = 0; row < column.rows; row++) {
        if (!is_binary(values[row])) {
            wf_error_set(err, WF_FAILED,
                         "the outcome %s is %g in %s, but a binary one is 0 or 1, or -1 if it is "
                         "missing; for other numbers, train with outcome=real",
                         wf_quoted(column.name).text, values[row],
                         wf_column_place(&column, row).text);
            wf_tensor_unref(t);
            return NULL;
        }
        values[row] = values[row] == WF_MISSING_OUTCOME ? NAN : values[row];
    }
    return t;
}

/* Features */

static bool add_feature(json_t *features, const wf_dataset *data, const char *name, wf_error *err)
{
    wf_column column;
    if (!wf_labelled_column(data, name, &column, err))
        return false;
    json_t *coding;
    if (holds_numbers(&column)) {
        wf_tensor *values = wf_column_numbers(&column, false, err);
        coding = values ? code_numbers(&column, values, err) : NULL;
        wf_tensor_unref(values);
    } else {
        coding = code_classes(&column, false, err);
    }
    const int64_t classes = class_count(coding);
    return coding && (json_array_append_new(features, coding) == 0 || checked(NULL, err)) &&
           (classes <= MOST_CLASSES ||
            wf_fail(err,
                    "the column %s has %s different texts, but a feature may have %d; leave it "
                    "out of feature_columns, or read it with the preset dragon or hydra",
                    wf_quoted(name).text, wf_format_count(classes).text, MOST_CLASSES));
}

/* A column, or FIRST:LAST. */
static bool add_term(json_t *features, const wf_dataset *data, char *term, wf_error *err)
{
    const wf_cells *cells = wf_labelled_cells(data, WF_SPLIT_TRAIN);
    char *colon = strchr(term, ':');
    if (!colon || wf_study_has_column(data, term))
        return add_feature(features, data, term, err);
    *colon = '\0';
    const int64_t first = wf_cells_find(cells, term, err);
    const int64_t last = first >= 0 ? wf_cells_find(cells, colon + 1, err) : -1;
    bool ok =
        last >= 0 && (first <= last || wf_fail(err, "the column %s comes after %s",
                                               wf_quoted(term).text, wf_quoted(colon + 1).text));
    for (int64_t i = first; ok && i <= last; i++)
        ok = add_feature(features, data, wf_cells_name(cells, i), err);
    return ok;
}

static bool add_terms(json_t *features, const wf_dataset *data, const char *asked, wf_error *err)
{
    char *terms = wf_copy_string(asked, err);
    bool ok = terms != NULL;
    for (char *term = terms, *next; ok && term; term = next) {
        next = strchr(term, '+');
        if (next)
            *next++ = '\0';
        ok = add_term(features, data, term, err);
    }
    free(terms);
    return ok;
}

/* Without names, nothing tells a covariate from another outcome. */
static bool add_the_rest(json_t *features, const wf_dataset *data, const wf_config *config,
                         wf_error *err)
{
    const wf_cells *cells = wf_labelled_cells(data, WF_SPLIT_TRAIN);
    if (cells->numbered)
        return wf_fail(err, "'%s' has no header, so give the columns' numbers, as in 3:%" PRId64,
                       cells->origin.text, cells->columns);
    for (int64_t i = 0; i < cells->columns; i++) {
        const char *name = wf_cells_name(cells, i);
        if (*name && !wf_study_role_of(config, name) && !add_feature(features, data, name, err))
            return false;
    }
    return json_array_size(features) > 0 ||
           wf_fail(err, "'%s' has no column left to be a feature", cells->origin.text);
}

static bool check_features(const json_t *features, const wf_config *config, wf_error *err)
{
    for (size_t i = 0; i < json_array_size(features); i++) {
        const char *name = column_of(json_array_get(features, i));
        if (wf_study_role_of(config, name))
            return wf_fail(err, "%s is the %s, so it cannot be a feature too", wf_quoted(name).text,
                           wf_study_role_of(config, name));
    }
    return true;
}

static bool code_features(json_t *codebook, const wf_dataset *data, const wf_config *config,
                          wf_error *err)
{
    const char *asked = wf_config_string(config, "feature_columns");
    json_t *features = json_array();
    if (json_object_set_new(codebook, "features", features) != 0 ||
        json_object_set_new(codebook, "feature_columns", json_string(asked)) != 0)
        return wf_fail(err, "feature_columns is not UTF-8, or memory ran out");
    if ((*asked ? add_terms(features, data, asked, err)
                : add_the_rest(features, data, config, err)) &&
        check_features(features, config, err))
        return true;
    wf_error_prefix(err, "feature_columns");
    return false;
}

static int64_t width_of(const json_t *coding)
{
    return wf_max_i64(class_count(coding), 1);
}

int64_t wf_codebook_width(const json_t *codebook)
{
    const json_t *features = json_object_get(codebook, "features");
    int64_t width = 0;
    for (size_t i = 0; i < json_array_size(features); i++)
        width += width_of(json_array_get(features, i));
    return width;
}

/* `to` is its place in the first row. */
static bool fill_feature(const json_t *coding, const wf_dataset *data, double *to, int64_t stride,
                         wf_error *err)
{
    wf_tensor *values = read_column(coding, data, false, &(wf_column){0}, err);
    if (!values)
        return false;
    const wf_outcome_scale scale = scale_of(coding);
    const bool has_classes = class_count(coding) > 0;
    for (int64_t row = 0; row < wf_tensor_count(values); row++, to += stride) {
        const double x = wf_tensor_get(values, row);
        if (has_classes)
            to[(int64_t)x] = 1;
        else
            *to = (x - scale.mean) / scale.deviation;
    }
    wf_tensor_unref(values);
    return true;
}

wf_tensor *wf_codebook_features(const json_t *codebook, const wf_dataset *data, wf_error *err)
{
    const json_t *features = json_object_get(codebook, "features");
    const int64_t width = wf_codebook_width(codebook);
    wf_tensor *t = wf_tensor_new(
        WF_FLOAT64, WF_SHAPE({WF_BATCH, wf_labelled_rows(data)}, {WF_FEATURE, width}), NULL, err);
    int64_t at = 0;
    for (size_t i = 0; t && i < json_array_size(features); i++) {
        const json_t *coding = json_array_get(features, i);
        if (!fill_feature(coding, data, (double *)wf_tensor_edit(t) + at, width, err)) {
            wf_tensor_unref(t);
            return NULL;
        }
        at += width_of(coding);
    }
    return t;
}

/* The whole */

static bool find_gaps(const json_t *codebook, const wf_dataset *data, bool *has_gaps, wf_error *err)
{
    wf_tensor *outcomes = wf_codebook_outcomes(codebook, data, err);
    if (!outcomes)
        return false;
    *has_gaps = wf_field_first_gap(outcomes) >= 0;
    wf_tensor_unref(outcomes);
    return true;
}

json_t *wf_codebook_learn(const wf_dataset *data, const wf_config *config, bool *has_gaps,
                          wf_error *err)
{
    wf_column treatment;
    wf_column outcome;
    if (!find_column(data, config, "treatment_column", &treatment, err) ||
        !find_column(data, config, "outcome_column", &outcome, err))
        return NULL;
    json_t *arms = code_treatment(&treatment, err);
    json_t *result = arms ? code_outcome(&outcome, wf_config_string(config, "outcome"), err) : NULL;
    json_t *codebook =
        result ? checked(json_pack("{sOsO}", "treatment", arms, "outcome", result), err) : NULL;
    json_decref(result);
    json_decref(arms);
    if (codebook && find_gaps(codebook, data, has_gaps, err) &&
        (wf_study_has_text(config) || code_features(codebook, data, config, err)))
        return codebook;
    json_decref(codebook);
    return NULL;
}

static bool check_kept(const wf_config *config, const char *setting, const char *kept,
                       wf_error *err)
{
    return wf_config_is(config, setting, kept ? kept : "") ||
           wf_fail(err, "the run has learned with %s=%s, which cannot change; train a new one",
                   setting, kept ? kept : "");
}

bool wf_codebook_check(const json_t *codebook, const wf_config *config, wf_error *err)
{
    const char *features = json_string_value(json_object_get(codebook, "feature_columns"));
    return check_kept(config, "treatment_column", wf_codebook_column(codebook, "treatment"), err) &&
           check_kept(config, "outcome_column", wf_codebook_column(codebook, "outcome"), err) &&
           (wf_config_is(config, "outcome", "auto") ||
            check_kept(config, "outcome", wf_codebook_scale(codebook).real ? "real" : "binary",
                       err)) &&
           (wf_study_has_text(config) || check_kept(config, "feature_columns", features, err));
}

int64_t wf_codebook_arms(const json_t *codebook)
{
    return class_count(json_object_get(codebook, "treatment"));
}

const char *wf_codebook_column(const json_t *codebook, const char *role)
{
    return column_of(json_object_get(codebook, role));
}

wf_outcome_scale wf_codebook_scale(const json_t *codebook)
{
    return scale_of(json_object_get(codebook, "outcome"));
}

static void describe_classes(const json_t *codebook, const char *role, wf_text *text)
{
    const json_t *coding = json_object_get(codebook, role);
    bool plain = true;
    for (int64_t i = 0; i < class_count(coding); i++)
        plain &= wf_same(class_at(coding, i), wf_format("%" PRId64, i).text);
    if (plain)
        return;
    wf_text_add(text, "\nthe %s is", role);
    for (int64_t i = 0; i < class_count(coding); i++)
        wf_text_add(text, "%s %" PRId64 " for %s", i > 0 ? "," : "", i,
                    wf_quoted(class_at(coding, i)).text);
}

void wf_codebook_describe(const json_t *codebook, wf_text *text)
{
    describe_classes(codebook, "treatment", text);
    describe_classes(codebook, "outcome", text);
    const json_t *features = json_object_get(codebook, "features");
    const size_t count = json_array_size(features);
    if (json_string_length(json_object_get(codebook, "feature_columns")) > 0)
        return;
    for (size_t i = 0; i < count && i < LISTED; i++)
        wf_text_add(text, "%s %s", i > 0 ? "," : "\nthe features are",
                    wf_quoted(column_of(json_array_get(features, i))).text);
    if (count > LISTED)
        wf_text_add(text, " and the %zu other columns", count - LISTED);
}
