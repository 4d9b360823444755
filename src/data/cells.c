#include "src/data/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/table_reader.h"

enum { LISTED = 12 };

bool wf_cells_add(wf_cells *cells, const char *text, wf_error *err)
{
    if (!wf_is_utf8(text))
        return wf_fail(err, "%s is not UTF-8", wf_quoted(text).text);
    if (!wf_list_add(&cells->starts, cells->bytes.length, err))
        return false;
    wf_text_add_bytes(&cells->bytes, text, (int64_t)strlen(text) + 1);
    cells->rows = wf_max_i64(cells->starts.count / cells->columns - 1, 0);
    return !cells->bytes.failed || wf_fail(err, "there is not enough memory");
}

void wf_cells_clear(wf_cells *cells)
{
    wf_text_clear(&cells->bytes);
    free(cells->starts.items);
    *cells = (wf_cells){0};
}

const char *wf_cells_at(const wf_cells *cells, int64_t row, int64_t column)
{
    return cells->bytes.bytes + cells->starts.items[(row + 1) * cells->columns + column];
}

const char *wf_cells_name(const wf_cells *cells, int64_t column)
{
    return wf_cells_at(cells, -1, column);
}

void wf_cells_list(const wf_cells *cells, wf_text *text)
{
    for (int64_t i = 0; i < wf_min_i64(cells->columns, LISTED); i++)
        wf_text_add(text, "%s%s", i > 0 ? ", " : "", wf_quoted(wf_cells_name(cells, i)).text);
    if (cells->columns > LISTED)
        wf_text_add(text, " and %" PRId64 " more", cells->columns - LISTED);
    if (cells->numbered)
        wf_text_add(text, " (it has no header)");
}

int64_t wf_cells_find(const wf_cells *cells, const char *name, wf_error *err)
{
    int64_t found = -1;
    int64_t matches = 0;
    for (int64_t i = 0; i < cells->columns; i++)
        if (wf_same(wf_cells_name(cells, i), name)) {
            found = i;
            matches++;
        }
    if (matches == 1)
        return found;
    wf_text names = {0};
    wf_cells_list(cells, &names);
    wf_error_set(err, WF_FAILED, "'%s' has %s column %s; it has %s", cells->origin.text,
                 matches ? "more than one" : "no", wf_quoted(name).text, wf_text_string(&names));
    wf_text_clear(&names);
    return -1;
}

wf_phrase wf_cells_place(const wf_cells *cells, int64_t row)
{
    return wf_format("row %" PRId64 " of '%s'", row + 1, cells->origin.text);
}

bool wf_cell_is_missing(const char *cell)
{
    static const char *const spellings[] = {
        "",    "NA",  "na",   "N/A",  "n/a",  "N/a",     "<NA>",    "#N/A",  "#NV",   "NaN",
        "nan", "NAN", "null", "Null", "NULL", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!"};
    for (int i = 0; i < WF_COUNT(spellings); i++)
        if (*cell == *spellings[i] && wf_same(cell, spellings[i]))
            return true;
    return false;
}

bool wf_cell_number(const char *cell, double *value)
{
    *value = strcasecmp(cell, "true") == 0;
    if (*value == 1 || strcasecmp(cell, "false") == 0)
        return true;
    const char *comma = strchr(cell, ',');
    wf_phrase pointed;
    if (comma && strlen(cell) < sizeof pointed.text && !wf_could_part_thousands(cell, comma)) {
        pointed = wf_format("%s", cell);
        pointed.text[comma - cell] = '.';
        cell = pointed.text;
    }
    return wf_parse_real(cell, value) && isfinite(*value) && !strpbrk(cell, "xX");
}

/* From a table */

static bool add_value(wf_cells *cells, const wf_tensor *column, int64_t row, wf_error *err)
{
    const double value = wf_tensor_get(column, row);
    const wf_dim *levels = wf_tensor_levels(column);
    if (isnan(value))
        return wf_cells_add(cells, "", err);
    return wf_cells_add(
        cells, levels ? wf_labels_at(levels->labels, (int64_t)value) : wf_format_real(value).text,
        err);
}

bool wf_cells_of_table(wf_cells *cells, const wf_table *table, wf_error *err)
{
    wf_bundle kept = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < table->columns.count; i++) {
        const wf_named_tensor *column = &table->columns.items[i];
        ok = !wf_shape_equal(wf_tensor_shape(column->tensor), &(wf_shape){1, {table->rows}}) ||
             wf_bundle_put(&kept, column->name, column->tensor, err);
    }
    cells->columns = kept.count;
    for (int64_t i = 0; ok && i < kept.count; i++)
        ok = wf_cells_add(cells, kept.items[i].name, err);
    for (int64_t i = 0; ok && i < kept.count * table->rows.size; i++)
        ok = add_value(cells, kept.items[i % kept.count].tensor, i / kept.count, err);
    wf_bundle_clear(&kept);
    return ok;
}

/* As tensors */

static bool put(wf_bundle *tensors, const char *prefix, const char *name, wf_tensor *t,
                wf_error *err)
{
    const bool ok = t && wf_bundle_put(tensors, wf_format("%s%s", prefix, name).text, t, err);
    wf_tensor_unref(t);
    return ok;
}

bool wf_cells_save(const wf_cells *cells, const char *prefix, wf_bundle *tensors, wf_error *err)
{
    const wf_shape shape = {1, {{"byte", cells->bytes.length}}};
    return put(tensors, prefix, "cells", wf_tensor_new(WF_UINT8, &shape, cells->bytes.bytes, err),
               err) &&
           put(tensors, prefix, "columns", wf_tensor_scalar(WF_INT32, (double)cells->columns, err),
               err);
}

bool wf_cells_load(wf_cells *cells, const char *prefix, const wf_bundle *tensors, wf_error *err)
{
    const wf_tensor *bytes = wf_bundle_get(tensors, wf_format("%scells", prefix).text);
    const wf_tensor *columns = wf_bundle_get(tensors, wf_format("%scolumns", prefix).text);
    if (!bytes && !columns)
        return true;
    const char *cell = bytes ? wf_tensor_data(bytes) : "";
    const char *end = cell + (bytes ? wf_tensor_bytes(bytes) : 0);
    if (columns && wf_tensor_dtype(columns) == WF_INT32 && wf_tensor_count(columns) == 1)
        cells->columns = (int64_t)wf_tensor_get(columns, 0);
    const bool framed = cells->columns > 0 && end > cell && end[-1] == '\0';
    for (; framed && cell < end; cell += strlen(cell) + 1)
        if (!wf_cells_add(cells, cell, err))
            return false;
    return (framed && cells->rows > 0 && cells->starts.count % cells->columns == 0) ||
           wf_fail(err, "the run's data is damaged at '%scells'", prefix);
}

/* Writing */

void wf_cell_write(wf_text *out, char separator, const char *cell)
{
    if (separator == ',' && !wf_parse_real(cell, &(double){0})) {
        wf_text_add_csv(out, cell);
        return;
    }
    const int quotes = strchr(cell, '"') != NULL;
    wf_text_add_bytes(out, "\"", quotes);
    for (const char *c = cell; *c; c++) {
        wf_text_add_bytes(out, strchr("\t\r\n", *c) ? " " : c, 1);
        wf_text_add_bytes(out, "\"", *c == '"');
    }
    wf_text_add_bytes(out, "\"", quotes);
}
