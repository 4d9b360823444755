#include "src/models/study/prediction_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/base/system.h"
#include "src/data/cells.h"
#include "src/graph/labels.h"

bool wf_prediction_file_check(const char *path, wf_error *err)
{
    return wf_ends_with(path, ".tsv") || wf_ends_with(path, ".csv") ||
           wf_ends_with(path, ".json") ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "predictions go to a .tsv, .csv or .json file, not to '%s'", path);
}

const char *wf_prediction_name(const wf_named_tensor *column, int64_t row)
{
    const wf_dim *levels = wf_tensor_levels(column->tensor);
    return levels && wf_same(column->name, "index")
               ? wf_labels_at(levels->labels, (int64_t)wf_tensor_get(column->tensor, row))
               : NULL;
}

static bool is_whole(double x)
{
    return x == floor(x) && fabs(x) < 0x1p53;
}

static void add_cell(wf_text *text, char separator, const wf_named_tensor *column, int64_t row)
{
    const char *name = wf_prediction_name(column, row);
    const double x = wf_tensor_get(column->tensor, row);
    if (name)
        wf_cell_write(text, separator, name);
    else if (is_whole(x))
        wf_text_add(text, "%.0f", x);
    else if (!isnan(x))
        wf_text_add(text, "%s", wf_format_real(x).text);
}

static char *delimited(const wf_table *table, char separator, wf_error *err)
{
    const wf_named_tensor *end = table->columns.items + table->columns.count;
    wf_text text = {0};
    for (const wf_named_tensor *column = table->columns.items; column < end; column++)
        wf_text_add(&text, "%c%s", separator, column->name);
    for (int64_t row = 0; row < table->rows.size; row++) {
        if (wf_interrupt_requested()) {
            wf_text_clear(&text);
            wf_error_set(err, WF_INTERRUPTED, "interrupted");
            return NULL;
        }
        wf_text_add(&text, "\n%" PRId64, row);
        for (const wf_named_tensor *column = table->columns.items; column < end; column++) {
            wf_text_add(&text, "%c", separator);
            add_cell(&text, separator, column, row);
        }
    }
    wf_text_add(&text, "\n");
    return wf_text_take(&text, err);
}

static json_t *cell_json(const wf_named_tensor *column, int64_t row)
{
    const double x = wf_tensor_get(column->tensor, row);
    if (wf_prediction_name(column, row))
        return json_string(wf_prediction_name(column, row));
    if (is_whole(x))
        return json_integer((json_int_t)x);
    return isfinite(x) ? json_real(x) : json_null();
}

json_t *wf_prediction_file_json(const wf_table *table)
{
    json_t *document = json_object();
    bool ok = true;
    for (int64_t i = 0; ok && i < table->columns.count; i++) {
        const wf_named_tensor *column = &table->columns.items[i];
        json_t *cells = json_array();
        ok = json_object_set_new(document, column->name, cells) == 0;
        for (int64_t row = 0; ok && row < table->rows.size; row++)
            ok = json_array_append_new(cells, cell_json(column, row)) == 0;
    }
    if (ok)
        return document;
    json_decref(document);
    return NULL;
}

static char *json_text(const wf_table *table, wf_error *err)
{
    json_t *document = wf_prediction_file_json(table);
    char *text = json_dumps(document, 0);
    json_decref(document);
    if (!text)
        wf_error_set(err, WF_FAILED, "out of memory");
    return text;
}

bool wf_prediction_file_write(const wf_table *table, const char *path, wf_error *err)
{
    if (!wf_prediction_file_check(path, err))
        return false;
    const bool as_json = wf_ends_with(path, ".json");
    char *text = as_json ? json_text(table, err)
                         : delimited(table, wf_ends_with(path, ".csv") ? ',' : '\t', err);
    const wf_span spans[] = {{text, text ? strlen(text) : 0}, {"\n", as_json}};
    const bool ok = text && wf_write_spans(path, spans, WF_COUNT(spans), err);
    free(text);
    return ok;
}
