#include "src/models/study/predict.h"

#include <math.h>
#include <stdlib.h>

#include "src/data/categorical.h"
#include "src/models/saved.h"
#include "src/models/study/codebook.h"
#include "src/models/study/study.h"
#include "src/models/train.h"
#include "src/nn/causal.h"
#include "src/prob/effect_table.h"

#define ROW "row"

typedef struct {
    const wf_study_request *request;
    wf_config *config;
    const json_t *codebook;
    wf_dataset *data;
    wf_dataset *opened;
    wf_table all; /* of every row, of which only those that are chosen are computed */
    wf_tensor *chosen;
} prediction;

/* The labels */

static wf_tensor *new_column(const prediction *p, wf_error *err)
{
    return wf_tensor_new(WF_FLOAT64, WF_SHAPE(p->all.rows), NULL, err);
}

/* Takes over the column, which may be NULL. */
static bool put(prediction *p, const char *name, wf_tensor *column, wf_error *err)
{
    wf_tensor *t = column ? wf_tensor_new(wf_tensor_dtype(column), WF_SHAPE(p->all.rows),
                                          wf_tensor_data(column), err)
                          : NULL;
    if (t)
        wf_tensor_set_levels(t, wf_tensor_levels(column));
    const bool ok = t && wf_bundle_put(&p->all.columns, name, t, err);
    wf_tensor_unref(t);
    wf_tensor_unref(column);
    return ok;
}

static wf_tensor *row_numbers(const prediction *p, wf_error *err)
{
    wf_tensor *t = new_column(p, err);
    for (int64_t row = 0; t && row < p->all.rows.size; row++)
        ((double *)wf_tensor_edit(t))[row] = (double)row;
    return t;
}

static bool holds_small_numbers(const wf_column *column)
{
    double x = 0;
    for (int64_t row = 0; row < column->rows; row++)
        if (!wf_cell_number(wf_column_at(column, row), &x) || fabs(x) >= 0x1p53)
            return false;
    return true;
}

static wf_tensor *read_names(const prediction *p, const wf_column *column, wf_error *err)
{
    wf_lexicon names = {0};
    double *codes = wf_alloc_array(column->rows, sizeof *codes, err);
    bool ok = codes != NULL;
    for (int64_t row = 0; ok && row < column->rows; row++) {
        codes[row] = (double)wf_lexicon_add(&names, wf_column_at(column, row), err);
        ok = codes[row] >= 0;
    }
    wf_tensor *t =
        ok ? wf_categorical_new(WF_SHAPE(p->all.rows), codes, &names, (wf_dim){"index"}, err)
           : NULL;
    wf_lexicon_clear(&names);
    free(codes);
    return t;
}

static wf_tensor *read_index(const prediction *p, wf_error *err)
{
    const char *name = wf_config_string(p->config, "index_column");
    wf_column column;
    if (!*name || !wf_labelled_column(p->data, name, &column, &(wf_error){0}))
        return row_numbers(p, err);
    return holds_small_numbers(&column) ? wf_column_numbers(&column, false, err)
                                        : read_names(p, &column, err);
}

/* Arms that are called by their numbers need no labels. */
static wf_tensor *read_treatments(const prediction *p, wf_error *err)
{
    wf_tensor *t = wf_codebook_treatments(p->codebook, p->data, err);
    const wf_dim *arms = t ? wf_tensor_levels(t) : NULL;
    for (int arm = 0; arms && arm < arms->size; arm++)
        if (!wf_same(wf_labels_at(arms->labels, arm), wf_format("%d", arm).text))
            return t;
    if (t)
        wf_tensor_set_levels(t, NULL);
    return t;
}

static wf_tensor *read_outcomes(const prediction *p, wf_error *err)
{
    wf_tensor *t = wf_codebook_outcomes(p->codebook, p->data, err);
    const bool binary = !wf_codebook_scale(p->codebook).real;
    for (int64_t row = 0; t && binary && row < p->all.rows.size; row++)
        if (isnan(wf_tensor_get(t, row)))
            ((double *)wf_tensor_edit(t))[row] = WF_MISSING_OUTCOME;
    return t;
}

static bool has(const prediction *p, const char *setting)
{
    return wf_study_has_column(p->data, wf_config_string(p->config, setting));
}

static bool put_membership(prediction *p, const char *split, wf_error *err)
{
    const bool is_own = wf_same(wf_dataset_digest(p->data).text, p->request->recipe->data_digest);
    wf_tensor *t = new_column(p, err);
    for (int64_t row = 0; t && row < p->all.rows.size; row++) {
        const wf_row_splits in =
            is_own ? wf_study_deal(p->data, p->config, row) : (wf_row_splits){.test = true};
        ((double *)wf_tensor_edit(t))[row] = wf_same(split, "dev")    ? in.dev
                                             : wf_same(split, "test") ? in.test
                                                                      : !in.dev && !in.test;
    }
    return put(p, wf_format("in_%s", split).text, t, err);
}

static bool put_simulated(prediction *p, const char *name, wf_error *err)
{
    const wf_phrase setting = wf_format("%s_column", name);
    wf_column column;
    return !has(p, setting.text) ||
           (wf_labelled_column(p->data, wf_config_string(p->config, setting.text), &column, err) &&
            put(p, name, wf_column_numbers(&column, true, err), err));
}

static bool put_labels(prediction *p, wf_error *err)
{
    return put(p, "index", read_index(p, err), err) &&
           (!has(p, "treatment_column") || put(p, "treatment", read_treatments(p, err), err)) &&
           (!has(p, "outcome_column") || put(p, "outcome", read_outcomes(p, err), err)) &&
           put_membership(p, "train", err) && put_membership(p, "dev", err) &&
           put_membership(p, "test", err) && put_simulated(p, "y0", err) &&
           put_simulated(p, "y1", err);
}

/* The rows */

static bool choose_rows(prediction *p, wf_error *err)
{
    const char *split = p->request->split;
    if (!split)
        return true;
    p->chosen = wf_bundle_get(&p->all.columns, wf_effect_split_column(split).text);
    if (!p->chosen)
        return wf_fail_as(err, WF_BAD_USAGE, "the split is %s, but must be train, val or test",
                          wf_quoted(split).text);
    for (int64_t row = 0; row < p->all.rows.size; row++)
        if (wf_tensor_get(p->chosen, row) > 0)
            return true;
    return wf_fail(err,
                   "no row is in the %s split; dev_splits and test_splits choose them in training",
                   split);
}

/* The chosen rows become the held-out ones, and each gives its number. */
static bool make_ready(const prediction *p, wf_error *err)
{
    wf_bundle fields = {0};
    wf_split *splits = wf_alloc_array(p->all.rows.size, sizeof *splits, err);
    for (int64_t row = 0; splits && row < p->all.rows.size; row++)
        splits[row] =
            !p->chosen || wf_tensor_get(p->chosen, row) > 0 ? WF_SPLIT_EVAL : WF_SPLIT_TEST;
    wf_tensor *numbers = splits ? row_numbers(p, err) : NULL;
    const bool ok = numbers && wf_bundle_put(&fields, ROW, numbers, err) &&
                    wf_study_ready(p->data, p->request->recipe, p->config, &fields, splits,
                                   p->opened ? NULL : p->request->watcher, err);
    wf_tensor_unref(numbers);
    wf_bundle_clear(&fields);
    free(splits);
    return ok;
}

static bool begin(prediction *p, wf_error *err)
{
    const wf_recipe *recipe = p->request->recipe;
    p->config = wf_train_config(recipe, err);
    p->codebook = p->config ? wf_study_codebook(recipe, p->config, err) : NULL;
    if (!p->codebook)
        return false;
    if (!p->request->data)
        p->opened = wf_saved_source(recipe, p->config, err);
    p->data = p->request->data ? p->request->data : p->opened;
    if (!p->data)
        return false;
    p->all.rows = (wf_dim){wf_intern(ROW, err), wf_labelled_rows(p->data)};
    return p->all.rows.name && put_labels(p, err) && choose_rows(p, err) && make_ready(p, err);
}

static void end(prediction *p)
{
    wf_table_clear(&p->all);
    wf_dataset_free(p->opened);
    wf_config_free(p->config);
}

/* The outputs */

static void restore_units(const prediction *p, const char *name, wf_tensor *column)
{
    const wf_outcome_scale scale = wf_codebook_scale(p->codebook);
    double *values = wf_tensor_edit(column);
    for (int64_t row = 0; scale.real && *name == 'q' && row < p->all.rows.size; row++)
        values[row] = scale.mean + scale.deviation * values[row];
}

static bool put_outputs(prediction *p, wf_error *err)
{
    const wf_study_request *request = p->request;
    const wf_apply_options options = {.where = request->where};
    const wf_rows_asked rows = {p->data, ROW, p->all.rows,
                                wf_config_integer(p->config, "batch_size")};
    wf_bundle weights = {0};
    wf_bundle outputs = {0};
    wf_graph *saved = wf_saved_graph(request->recipe, false, err);
    wf_graph *g = saved ? wf_outputs_graph(saved, err) : NULL;
    wf_graph_free(saved);
    bool ok = g && wf_train_weights(request->recipe, request->checkpoint, &weights, err) &&
              wf_apply_rows(g, &weights, &rows, &options, &outputs, err);
    for (int64_t i = 0; ok && i < outputs.count; i++) {
        restore_units(p, outputs.items[i].name, outputs.items[i].tensor);
        ok = wf_bundle_put(&p->all.columns, outputs.items[i].name, outputs.items[i].tensor, err);
    }
    wf_bundle_clear(&outputs);
    wf_bundle_clear(&weights);
    wf_graph_free(g);
    return ok;
}

bool wf_study_predict(const wf_study_request *request, wf_table *table, wf_error *err)
{
    prediction p = {request};
    const bool ok = begin(&p, err) && put_outputs(&p, err) &&
                    (p.chosen ? wf_table_filter(&p.all, p.chosen, table, err)
                              : wf_table_slice(&p.all, 0, p.all.rows.size, table, err));
    end(&p);
    return ok;
}

bool wf_study_check(const wf_study_request *request, wf_error *err)
{
    prediction p = {request};
    const bool ok = begin(&p, err);
    end(&p);
    return ok;
}

bool wf_study_is_real(const wf_recipe *recipe)
{
    return wf_codebook_scale(json_object_get(recipe->options, WF_CODEBOOK_OPTION)).real;
}
