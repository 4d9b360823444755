/* A classifier's predictions for the rows of a table, and their scores where it has labels. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/models/saved.h"
#include "src/models/tuning/classify.h"
#include "src/nn/scores.h"

/* Choosing the rows */

static const char *chosen(const wf_dataset *data, const char *setting, const char *usual)
{
    const char *name = json_string_value(json_object_get(wf_labelled_choices(data), setting));
    return name ? name : usual;
}

/* A table that has nothing but its texts may call them anything. */
static bool find_texts(wf_labelling *l, const wf_columns *names, wf_error *err)
{
    const char *const wanted[] = {names->text, names->pair};
    const int sides = names->pair[0] ? 2 : 1;
    wf_error absent = {0};
    for (int i = 0; i < sides; i++)
        l->texts[i] = wf_cells_find(l->cells, wanted[i], &absent);
    if (absent.status == WF_OK)
        return true;
    if (l->cells->columns == sides && l->label < 0 && l->texts[0] < 0 && l->texts[1] < 0) {
        for (int i = 0; i < sides; i++)
            l->texts[i] = i;
        return true;
    }
    *err = absent;
    wf_error_append(err, "; name its columns as those that the run learned from");
    return false;
}

static bool find_columns(wf_labelling *l, const wf_dataset *data, const wf_config *config,
                         wf_error *err)
{
    const wf_columns own = wf_columns_of(config);
    const wf_columns names = {chosen(data, "text_column", own.text),
                              chosen(data, "pair_column", own.pair),
                              chosen(data, "label_column", own.label)};
    l->label = wf_cells_find(l->cells, names.label, &(wf_error){0});
    l->texts[0] = l->texts[1] = -1;
    if (!find_texts(l, &names, err))
        return false;
    for (int i = 0; i < 2 && l->texts[i] >= 0; i++) {
        const wf_column column = {
            wf_cells_name(l->cells, l->texts[i]), {l->cells}, {l->texts[i]}, l->cells->rows};
        if (!wf_column_check_texts(&column, err))
            return false;
    }
    return true;
}

/* Of the run's own data those that it held out, if it did; else all. */
static bool choose_rows(wf_labelling *l, const wf_dataset *data, const wf_text_request *asked,
                        wf_error *err)
{
    const bool own = !asked->from && !asked->data;
    const wf_cells *given = wf_labelled_cells(data, WF_SPLIT_EVAL);
    const double share = own && !given ? wf_config_real(asked->config, "eval_share") : 0;
    l->cells = given ? given : wf_labelled_cells(data, WF_SPLIT_TRAIN);
    l->noun = given || share > 0 ? "held-out " : own ? "training " : "";
    wf_split *splits = wf_labelled_divide(data, share, err);
    bool ok = splits && find_columns(l, data, asked->config, err);
    for (int64_t row = 0; ok && row < l->cells->rows; row++)
        if (share == 0 || splits[row] == WF_SPLIT_EVAL)
            ok = wf_list_add(&l->rows, row, err);
    free(splits);
    return ok;
}

/* Computing */

static const char **list_texts(wf_labelling *l, int64_t column, wf_error *err)
{
    const char **texts = wf_arena_alloc(&l->memory, l->rows.count, sizeof *texts, err);
    for (int64_t i = 0; texts && i < l->rows.count; i++)
        texts[i] = column < 0 ? NULL : wf_cells_at(l->cells, l->rows.items[i], column);
    return texts;
}

static bool compute(wf_labelling *l, const wf_text_request *asked, wf_error *err)
{
    wf_task task = {
        .first = list_texts(l, l->texts[0], err),
        .second = list_texts(l, l->texts[1], err),
        .count = l->rows.count,
        .length = wf_tuning_length(asked->config),
        .watcher = asked->watcher,
        .results = &l->memory,
    };
    if (task.first && task.second)
        task.model = wf_tuning_model("the run", asked->recipe, asked->checkpoint, asked->mesh,
                                     asked->layout, err);
    l->verdicts = task.model ? wf_task_classify(&task, err) : NULL;
    wf_pretrained_free(task.model);
    return l->verdicts != NULL;
}

/* Scoring */

static bool read_truth(const wf_labelling *l, int64_t i, double *truth)
{
    const char *cell = wf_cells_at(l->cells, l->rows.items[i], l->label);
    if (!l->classes)
        return wf_cell_number(cell, truth);
    *truth = (double)wf_class_of_cell(l->classes, cell);
    return *truth >= 0;
}

static wf_score_kind score_kind(const wf_labelling *l)
{
    if (!l->classes)
        return WF_SCORE_NUMBERS;
    return wf_labels_count(l->classes) == 2 ? WF_SCORE_CHANCES : WF_SCORE_CLASSES;
}

static double guess_of(const wf_labelling *l, const wf_verdict *verdict)
{
    if (score_kind(l) == WF_SCORE_CHANCES)
        return verdict->probabilities[1];
    return l->classes ? (double)verdict->best : verdict->logits[0];
}

static double loss_of(const wf_labelling *l, const wf_verdict *verdict, double truth)
{
    if (!l->classes)
        return (verdict->logits[0] - truth) * (verdict->logits[0] - truth);
    return verdict->logits[verdict->best] - verdict->logits[(int64_t)truth] -
           log(verdict->probabilities[verdict->best]);
}

static bool score(wf_labelling *l, const wf_watcher *watcher, wf_error *err)
{
    wf_scored_row *rows = wf_arena_alloc(&l->memory, l->rows.count, sizeof *rows, err);
    if (!rows)
        return false;
    int64_t count = 0;
    int64_t unscored = -1;
    double loss = 0;
    for (int64_t i = 0; i < l->rows.count; i++) {
        double truth;
        if (read_truth(l, i, &truth)) {
            rows[count++] = (wf_scored_row){guess_of(l, &l->verdicts[i]), truth};
            loss += loss_of(l, &l->verdicts[i], truth);
        } else if (unscored < 0) {
            unscored = l->rows.items[i];
        }
    }
    if (unscored >= 0)
        wf_watcher_note(watcher, true, "%s of the %s rows %s not scored, for lack of %s; %s has %s",
                        wf_format_count(l->rows.count - count).text,
                        wf_format_count(l->rows.count).text,
                        l->rows.count - count == 1 ? "is" : "are",
                        l->classes ? "a class that the run learned" : "a number",
                        wf_cells_place(l->cells, unscored).text,
                        wf_quoted(wf_cells_at(l->cells, unscored, l->label)).text);
    if (count == 0)
        return true;
    const wf_score_list figures = wf_scores_of(score_kind(l), rows, count);
    l->scores = json_object();
    for (int i = 0; i < figures.count; i++)
        json_object_set_new(l->scores, figures.items[i].name, json_real(figures.items[i].value));
    return json_object_set_new(l->scores, "loss", json_real(loss / (double)count)) == 0 ||
           wf_fail(err, "out of memory");
}

/* The whole */

static wf_dataset *open_rows(const wf_text_request *asked, wf_error *err)
{
    if (asked->from)
        return wf_dataset_open(asked->from, wf_labelled_data.content, err);
    wf_dataset *data = wf_saved_source(asked->recipe, asked->config, err);
    if (!data && asked->recipe->data[0] == '/' && !wf_source_exists(asked->recipe->data))
        wf_error_set(
            err, WF_FAILED,
            "the run's data is no longer at '%s'; give the rows to predict for with --from",
            asked->recipe->data);
    return data;
}

bool wf_classify_predict(const wf_text_request *asked, wf_error *err)
{
    wf_labelling l = {0};
    if (!wf_labelling_check_target(asked->to, err) ||
        !wf_classify_classes(asked->recipe, asked->config, &l.classes, err))
        return false;
    wf_dataset *opened = asked->data ? NULL : open_rows(asked, err);
    const wf_dataset *data = asked->data ? asked->data : opened;
    bool ok = data && choose_rows(&l, data, asked, err);
    if (ok && asked->checkpoint)
        ok = compute(&l, asked, err) && (l.label < 0 || score(&l, asked->watcher, err)) &&
             wf_labelling_deliver(&l, asked, err);
    json_decref(l.scores);
    wf_arena_clear(&l.memory);
    free(l.rows.items);
    wf_dataset_free(opened);
    return ok;
}
