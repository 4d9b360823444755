/* A column of labelled data, as numbers or as classes. */
#include <math.h>
#include <stdlib.h>

#include "src/data/categorical.h"
#include "src/data/labelled.h"

bool wf_labelled_column(const wf_dataset *data, const char *name, wf_column *column, wf_error *err)
{
    *column = (wf_column){name, .rows = wf_labelled_rows(data)};
    for (int i = 0; i < WF_COUNT(column->files); i++) {
        column->files[i] = wf_labelled_cells(data, (wf_split)i);
        column->positions[i] = column->files[i] ? wf_cells_find(column->files[i], name, err) : 0;
        if (column->positions[i] < 0)
            return false;
    }
    return true;
}

/* Makes `row` one of that file. */
static int file_of(const wf_column *column, int64_t *row)
{
    const bool second = *row >= column->files[0]->rows;
    *row -= second ? column->files[0]->rows : 0;
    return second;
}

const char *wf_column_at(const wf_column *column, int64_t row)
{
    const int file = file_of(column, &row);
    return wf_cells_at(column->files[file], row, column->positions[file]);
}

wf_phrase wf_column_place(const wf_column *column, int64_t row)
{
    const int file = file_of(column, &row);
    return wf_cells_place(column->files[file], row);
}

static bool check_whole(const wf_column *column, wf_error *err)
{
    int64_t count = 0;
    int64_t first = 0;
    for (int64_t row = 0; row < column->rows; row++)
        if (wf_cell_is_missing(wf_column_at(column, row)) && count++ == 0)
            first = row;
    if (count == 0)
        return true;
    const char *cell = wf_column_at(column, first);
    wf_error_set(err, WF_FAILED, "the column %s is missing in %s", wf_quoted(column->name).text,
                 wf_column_place(column, first).text);
    if (cell[0])
        wf_error_append(err, ", which has %s", wf_quoted(cell).text);
    if (count > 1)
        wf_error_append(err, ", and in %s more", wf_format_count(count - 1).text);
    wf_error_append(err, "; fill it in, or remove the row%s", count > 1 ? "s" : "");
    return false;
}

static wf_tensor *new_column(const wf_column *column, bool gaps, wf_error *err)
{
    if (!gaps && !check_whole(column, err))
        return NULL;
    return wf_tensor_new(WF_FLOAT64, &(wf_shape){1, {{WF_BATCH, column->rows}}}, NULL, err);
}

wf_tensor *wf_column_numbers(const wf_column *column, bool gaps, wf_error *err)
{
    wf_tensor *t = new_column(column, gaps, err);
    for (int64_t row = 0; t && row < column->rows; row++) {
        const char *cell = wf_column_at(column, row);
        double *value = (double *)wf_tensor_edit(t) + row;
        if (wf_cell_is_missing(cell)) {
            *value = NAN;
        } else if (!wf_cell_number(cell, value)) {
            wf_error_set(err, WF_FAILED,
                         "the column %s has %s in %s, but must have a plain number such as -1234.5",
                         wf_quoted(column->name).text, wf_quoted(cell).text,
                         wf_column_place(column, row).text);
            wf_tensor_unref(t);
            return NULL;
        }
    }
    return t;
}

/* A file that a program has rewritten may have 1.0 where another has 1. */
static const char *class_name(const char *cell, wf_phrase *room)
{
    const char *zeros = cell + (*cell == '-');
    const size_t digits = strspn(zeros, "0123456789");
    zeros += digits;
    if (digits == 0 || *zeros != '.' || zeros[1 + strspn(zeros + 1, "0")])
        return cell;
    *room = wf_format("%.*s", (int)(zeros - cell), cell);
    return room->text;
}

int64_t wf_class_of_cell(const wf_labels *classes, const char *cell)
{
    wf_phrase room;
    return wf_labels_find(classes, class_name(cell, &room));
}

static const wf_labels *find_classes(const wf_column *column, wf_error *err)
{
    wf_lexicon words = {0};
    bool ok = true;
    for (int64_t row = 0; ok && row < column->files[0]->rows; row++) {
        const char *cell = wf_column_at(column, row);
        wf_phrase room;
        ok = wf_cell_is_missing(cell) || wf_lexicon_add(&words, class_name(cell, &room), err) >= 0;
    }
    ok = ok && (words.count > 0 ||
                wf_fail(err, "the column %s is empty in every row", wf_quoted(column->name).text));
    const wf_labels *classes = ok ? wf_sorted_labels(&words, err) : NULL;
    wf_lexicon_clear(&words);
    return classes;
}

static void refuse_class(const wf_column *column, int64_t row, const wf_labels *classes,
                         wf_error *err)
{
    enum { LISTED = 8 };
    const int64_t count = wf_labels_count(classes);
    wf_error_set(err, WF_FAILED, "the column %s has %s in %s, but the classes that are learned are",
                 wf_quoted(column->name).text, wf_quoted(wf_column_at(column, row)).text,
                 wf_column_place(column, row).text);
    for (int64_t i = 0; i < wf_min_i64(count, LISTED); i++)
        wf_error_append(err, "%s %s", i > 0 ? "," : "", wf_quoted(wf_labels_at(classes, i)).text);
    if (count > LISTED)
        wf_error_append(err, " and %s more", wf_format_count(count - LISTED).text);
    wf_error_append(err, "; spell it as one of them, or remove the row");
}

wf_tensor *wf_column_classes(const wf_column *column, const wf_labels *classes, bool gaps,
                             wf_error *err)
{
    wf_tensor *t = new_column(column, gaps, err);
    classes = t && !classes ? find_classes(column, err) : classes;
    const char *name = t && classes ? wf_intern(column->name, err) : NULL;
    bool ok = name != NULL;
    for (int64_t row = 0; ok && row < column->rows; row++) {
        const char *cell = wf_column_at(column, row);
        const int64_t position = wf_class_of_cell(classes, cell);
        ((double *)wf_tensor_edit(t))[row] = position < 0 ? NAN : (double)position;
        ok = position >= 0 || wf_cell_is_missing(cell);
        if (!ok)
            refuse_class(column, row, classes, err);
    }
    if (!ok) {
        wf_tensor_unref(t);
        return NULL;
    }
    wf_tensor_set_levels(t, &(wf_dim){name, wf_labels_count(classes), classes});
    return t;
}
