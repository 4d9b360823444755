/* Using a table once it is read. */
#include "src/data/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/graph/labels.h"

void wf_table_clear(wf_table *table)
{
    wf_bundle_clear(&table->columns);
    free(table->unread.items);
    wf_text_clear(&table->notes);
    *table = (wf_table){0};
}

wf_tensor *wf_table_column(const wf_table *table, const char *name, wf_error *err)
{
    wf_tensor *found = wf_bundle_get(&table->columns, name);
    if (found)
        return found;
    for (int64_t i = 0; i < table->unread.count; i++) {
        if (wf_same(table->unread.items[i].name, name)) {
            *err = table->unread.items[i].reason;
            return NULL;
        }
    }
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < table->columns.count; i++)
        wf_suggestion_offer(&suggestion, table->columns.items[i].name);
    wf_suggestion_fail(&suggestion, "column", err);
    return NULL;
}

/* Matrices */

/* One column of a matrix. */
typedef struct {
    const double *values;
    int64_t level; /* that it marks; 0 if it copies the values */
} source;

typedef struct {
    WF_LIST(source) sources;
    WF_LIST(const char *) labels;
} design;

static bool add_source(design *d, const char *label, source s, wf_error *err)
{
    label = wf_intern(label, err);
    return label && wf_list_add(&d->labels, label, err) && wf_list_add(&d->sources, s, err);
}

static bool add_sources(design *d, const wf_table *table, const char *name, wf_error *err)
{
    const wf_tensor *column = wf_table_column(table, name, err);
    if (!column)
        return false;
    if (!wf_shape_equal(wf_tensor_shape(column), &(wf_shape){1, {table->rows}}))
        return wf_fail(err, "%s is over %s, but a column of a matrix must be over '%s' alone",
                       wf_quoted(name).text, wf_shape_text(wf_tensor_shape(column)).text,
                       table->rows.name);
    const wf_dim *levels = wf_tensor_levels(column);
    bool ok = levels || add_source(d, name, (source){wf_tensor_data(column)}, err);
    for (int64_t i = 1; ok && levels && i < levels->size; i++) {
        wf_text text = {0};
        wf_text_add(&text, "%s=%s", name, wf_labels_at(levels->labels, i));
        char *label = wf_text_take(&text, err);
        ok = label && add_source(d, label, (source){wf_tensor_data(column), i}, err);
        free(label);
    }
    return ok;
}

static wf_tensor *fill_matrix(const design *d, wf_dim rows, const char *dim, wf_error *err)
{
    const wf_dim across = {dim, d->labels.count,
                           wf_labels_intern(d->labels.items, d->labels.count, err)};
    wf_tensor *matrix =
        across.labels ? wf_tensor_new(WF_FLOAT64, &(wf_shape){2, {rows, across}}, NULL, err) : NULL;
    if (!matrix)
        return NULL;
    double *next = wf_tensor_edit(matrix);
    for (int64_t row = 0; row < rows.size; row++)
        for (const source *s = d->sources.items; s < d->sources.items + d->sources.count; s++)
            *next++ = s->level ? s->values[row] == (double)s->level : s->values[row];
    return matrix;
}

wf_tensor *wf_table_matrix(const wf_table *table, const char *const *names, const char *dim,
                           wf_error *err)
{
    design d = {0};
    bool ok = true;
    for (; ok && *names; names++)
        ok = add_sources(&d, table, *names, err);
    wf_tensor *matrix = ok ? fill_matrix(&d, table->rows, dim, err) : NULL;
    free(d.sources.items);
    free(d.labels.items);
    return matrix;
}

/* Subsets. `picks` has a row of the table for each row of the part. */

static bool pick_labels(const wf_labels *labels, const int64_t *picks, wf_dim *rows, wf_error *err)
{
    const char **texts = wf_alloc_array(rows->size, sizeof *texts, err);
    for (int64_t i = 0; texts && i < rows->size; i++)
        texts[i] = wf_labels_at(labels, picks[i]);
    rows->labels = texts ? wf_labels_intern(texts, rows->size, err) : NULL;
    free(texts);
    return rows->labels != NULL;
}

static wf_tensor *pick_rows(wf_tensor *column, const int64_t *picks, wf_dim rows, wf_error *err)
{
    wf_shape shape = *wf_tensor_shape(column);
    const int position = wf_shape_find(&shape, rows.name);
    if (position < 0)
        return wf_tensor_ref(column);
    const int64_t size = shape.dims[position].size;
    const int64_t run = wf_shape_stride(&shape, rows.name);
    shape.dims[position] = rows;
    wf_tensor *part = wf_tensor_new(WF_FLOAT64, &shape, NULL, err);
    if (!part)
        return NULL;
    wf_tensor_set_levels(part, wf_tensor_levels(column));
    double *to = wf_tensor_edit(part);
    const double *end = to + wf_tensor_count(part);
    for (const double *from = wf_tensor_data(column); to < end; from += size * run)
        for (int64_t i = 0; i < rows.size; i++, to += run)
            memcpy(to, from + picks[i] * run, (size_t)run * sizeof *to);
    return part;
}

static bool pick(const wf_table *table, const int64_t *picks, int64_t count, wf_table *part,
                 wf_error *err)
{
    part->rows = (wf_dim){table->rows.name, count};
    bool ok = !table->rows.labels || pick_labels(table->rows.labels, picks, &part->rows, err);
    for (int64_t i = 0; ok && i < table->columns.count; i++) {
        wf_tensor *t = pick_rows(table->columns.items[i].tensor, picks, part->rows, err);
        ok = t && wf_bundle_put(&part->columns, table->columns.items[i].name, t, err);
        wf_tensor_unref(t);
    }
    for (int64_t i = 0; ok && i < table->unread.count; i++)
        ok = wf_list_add(&part->unread, table->unread.items[i], err);
    return ok;
}

bool wf_table_filter(const wf_table *table, const wf_tensor *mask, wf_table *part, wf_error *err)
{
    const wf_shape rows = {1, {table->rows}};
    if (!wf_shape_check_labels(&rows, wf_tensor_shape(mask), err))
        return false;
    if (!wf_shape_equal(wf_tensor_shape(mask), &rows))
        return wf_fail(err, "the condition is over %s, but the table is over %s",
                       wf_shape_text(wf_tensor_shape(mask)).text, wf_shape_text(&rows).text);
    int64_t *picks = wf_alloc_array(table->rows.size, sizeof *picks, err);
    int64_t count = 0;
    bool ok = picks != NULL;
    for (int64_t i = 0; ok && i < table->rows.size; i++) {
        const double value = wf_tensor_get(mask, i);
        if (value == 1)
            picks[count++] = i;
        else if (value != 0)
            ok = wf_fail(
                err, "the condition is %s in row %" PRId64 ", but must be 0 or 1, as t.x:gt(0) is",
                wf_format_real(value).text, i + 1);
    }
    ok = ok && pick(table, picks, count, part, err);
    free(picks);
    return ok;
}

bool wf_table_slice(const wf_table *table, int64_t first, int64_t count, wf_table *part,
                    wf_error *err)
{
    int64_t *picks = wf_alloc_array(count, sizeof *picks, err);
    for (int64_t i = 0; picks && i < count; i++)
        picks[i] = first + i;
    const bool ok = picks && pick(table, picks, count, part, err);
    free(picks);
    return ok;
}

/* Printing */

static void describe_levels(const wf_dim *levels, wf_text *text)
{
    enum { LISTED = 4 };
    wf_text_add(text, " has %s level%s", wf_format_count(levels->size).text,
                levels->size == 1 ? "" : "s");
    for (int64_t i = 0; i < wf_min_i64(levels->size, LISTED + 1); i++)
        wf_text_add(text, "%s%s", i ? ", " : ": ",
                    i < LISTED ? wf_position_text(levels, i).text : "...");
}

static void describe_numbers(const wf_tensor *column, wf_text *text)
{
    const double *numbers = wf_tensor_data(column);
    const int64_t count = wf_tensor_count(column);
    double least = INFINITY;
    double most = -INFINITY;
    int64_t missing = 0;
    for (int64_t i = 0; i < count; i++) {
        least = fmin(least, numbers[i]);
        most = fmax(most, numbers[i]);
        missing += isnan(numbers[i]) != 0;
    }
    if (missing < count)
        wf_text_add(text, " from %g to %g", least, most);
    if (missing > 0)
        wf_text_add(text, " with %s NaN", wf_format_count(missing).text);
}

void wf_table_describe(const wf_table *table, wf_text *text)
{
    const wf_shape rows = {1, {table->rows}};
    wf_text_add(text, "table over %s", wf_shape_text(&rows).text);
    for (int64_t i = 0; i < table->columns.count; i++) {
        const wf_tensor *column = table->columns.items[i].tensor;
        const wf_shape *shape = wf_tensor_shape(column);
        wf_text_add(text, "\n  %s", wf_quoted(table->columns.items[i].name).text);
        if (shape->rank > 0 && !wf_shape_equal(shape, &rows))
            wf_text_add(text, " over %s", wf_shape_text(shape).text);
        if (wf_tensor_levels(column))
            describe_levels(wf_tensor_levels(column), text);
        else if (shape->rank == 0)
            wf_text_add(text, " is %s", wf_format_real(wf_tensor_get(column, 0)).text);
        else
            describe_numbers(column, text);
    }
    for (int64_t i = 0; i < table->unread.count; i++) {
        const char *reason = table->unread.items[i].reason.message;
        wf_text_add(text, "\n  %s is left out: %.*s", wf_quoted(table->unread.items[i].name).text,
                    (int)strcspn(reason, ";"), reason);
    }
}
