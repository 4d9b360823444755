/* Files as cells: which format one is in, and whether its first line names the columns. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/data/files.h"
#include "src/data/table_reader.h"

/* JSON */

static bool add_json(wf_cells *cells, const json_t *value, wf_error *err)
{
    if (json_is_string(value))
        return wf_cells_add(cells, json_string_value(value), err);
    if (json_is_real(value))
        return wf_cells_add(cells, wf_format_real(json_real_value(value)).text, err);
    if (!value || json_is_null(value))
        return wf_cells_add(cells, "", err);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    const bool ok = text ? wf_cells_add(cells, text, err) : wf_fail(err, "out of memory");
    free(text);
    return ok;
}

static bool add_names(wf_cells *cells, json_t *object, wf_error *err)
{
    cells->columns = (int64_t)json_object_size(object);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!wf_cells_add(cells, json_object_iter_key(at), err))
            return false;
    return true;
}

/* A new reference to the object that a row stands for, or NULL. */
static json_t *as_record(json_t *row)
{
    json_t *first = json_array_get(row, 0);
    json_t *second = json_array_get(row, 1);
    if (json_is_string(row))
        return json_pack("{sO}", "text", row);
    if (json_array_size(row) == 2)
        return json_pack("{sOsO}", "text", first, "label", second);
    if (json_array_size(row) == 3)
        return json_pack("{sOsOsO}", "text", first, "pair", second, "label",
                         json_array_get(row, 2));
    return json_is_object(row) ? json_incref(row) : NULL;
}

/* The columns are the keys that any record has. */
static bool add_records(wf_cells *cells, json_t *records, wf_error *err)
{
    json_t *names = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(records); i++) {
        json_t *record = as_record(json_array_get(records, i));
        ok = (json_array_set_new(records, i, record) == 0 &&
              json_object_update_missing(names, record) == 0) ||
             wf_fail(err,
                     "item %zu is no object; each row must be one, as in {\"text\": \"Fine.\", "
                     "\"label\": 1}",
                     i + 1);
    }
    ok = ok && add_names(cells, names, err);
    for (size_t i = 0; ok && i < json_array_size(records); i++)
        for (void *at = json_object_iter(names); ok && at; at = json_object_iter_next(names, at))
            ok = add_json(
                cells, json_object_get(json_array_get(records, i), json_object_iter_key(at)), err);
    json_decref(names);
    return ok;
}

/* Of each value, or -1 unless they are all lists. */
static int64_t longest_list(json_t *object)
{
    int64_t longest = -1;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        if (!json_is_array(json_object_iter_value(at)))
            return -1;
        longest = wf_max_i64(longest, (int64_t)json_array_size(json_object_iter_value(at)));
    }
    return longest;
}

static bool add_lists(wf_cells *cells, json_t *object, wf_error *err)
{
    const size_t rows = (size_t)longest_list(object);
    bool ok = add_names(cells, object, err);
    for (size_t i = 0; ok && i < rows; i++)
        for (void *at = json_object_iter(object); ok && at;
             at = json_object_iter_next(object, at)) {
            const json_t *list = json_object_iter_value(at);
            ok = json_array_size(list) == rows
                     ? add_json(cells, json_array_get(list, i), err)
                     : wf_fail(err, "the list %s has %zu items, but another has %zu",
                               wf_quoted(json_object_iter_key(at)).text, json_array_size(list),
                               rows);
        }
    return ok;
}

bool wf_cells_of_json(wf_cells *cells, json_t *rows, wf_error *err)
{
    if (json_is_array(rows))
        return add_records(cells, rows, err);
    return longest_list(rows) >= 0 ? add_lists(cells, rows, err)
                                   : wf_fail(err, "expected a list of rows, or columns that are "
                                                  "each a list");
}

static int64_t line_at(const char *text, const char *place)
{
    int64_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* Adds each of the documents that follow one another to a list. */
static bool parse_documents(const char *text, json_t *documents, wf_error *err)
{
    const char *end = text + strlen(text);
    for (const char *at = text; *(at += strspn(at, " \t\r\n"));) {
        json_error_t fault;
        json_t *document = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &fault);
        if (!document)
            return wf_fail(err, "line %" PRId64 ": %s", line_at(text, at) + fault.line - 1,
                           fault.text);
        if (json_array_append_new(documents, document) != 0)
            return wf_fail(err, "out of memory");
        at += (unsigned)fault.position;
    }
    return true;
}

static bool read_json(wf_cells *cells, const char *text, wf_error *err)
{
    wf_text strict = {0};
    wf_quote_non_finite(text, &strict);
    json_t *documents = json_array();
    bool ok = (!strict.failed || wf_fail(err, "out of memory")) &&
              parse_documents(wf_text_string(&strict), documents, err);
    wf_text_clear(&strict);
    json_t *only = json_array_size(documents) == 1 ? json_array_get(documents, 0) : NULL;
    const bool whole = json_is_array(only) || longest_list(only) >= 0;
    ok = ok && wf_cells_of_json(cells, whole ? only : documents, err);
    json_decref(documents);
    return ok;
}

/* Delimited text */

/* A name is no sentence, no number, and no value of its own column. */
static bool has_header(const wf_cells *cells)
{
    int64_t numbers = 0;
    int64_t repeats = 0;
    int64_t sentences = 0;
    for (int64_t i = 0; i < cells->columns; i++) {
        const char *name = wf_cells_name(cells, i);
        double value;
        int64_t row = 0;
        while (row < cells->rows && !wf_same(wf_cells_at(cells, row, i), name))
            row++;
        numbers += wf_cell_number(name, &value);
        repeats += name[0] && row < cells->rows;
        sentences += strchr(name, ' ') != NULL;
    }
    const bool is_data = numbers > 0 || (repeats > 0 && repeats < cells->columns);
    return numbers < cells->columns && !(is_data && (sentences > 0 || cells->columns == 2));
}

/* Makes the first line a row. */
static bool number_columns(wf_cells *cells, wf_error *err)
{
    wf_cells numbered = {cells->origin, true, cells->columns};
    bool ok = true;
    for (int64_t i = 0; ok && i < cells->columns; i++)
        ok = wf_cells_add(&numbered, wf_format("%" PRId64, i + 1).text, err);
    for (int64_t i = 0; ok && i < cells->starts.count; i++)
        ok = wf_cells_add(&numbered, cells->bytes.bytes + cells->starts.items[i], err);
    wf_cells_clear(cells);
    *cells = numbered;
    return ok;
}

static bool parse(wf_cells *cells, const wf_text *bytes, char separator, bool bare, wf_error *err)
{
    const wf_table_options options = {.separator = separator};
    wf_table_reader r = {&options, .err = err, .ended = true, .cells = cells, .bare_quotes = bare};
    wf_text_add_bytes(&r.bytes, bytes->bytes, bytes->length);
    const bool ok = r.bytes.failed ? wf_fail(err, "out of memory") : wf_read_delimited_cells(&r);
    wf_text_clear(&r.bytes);
    return ok;
}

/* A stray mark could open a quotation that swallows rows, so marks are believed only if they leave
 * the rows as they are, or if there is no table without them. */
static bool read_tabs(wf_cells *cells, const wf_text *bytes, wf_error *err)
{
    const bool bare = parse(cells, bytes, '\t', true, err);
    wf_cells quoted = {cells->origin};
    wf_error ignored = {0};
    if (!strchr(bytes->bytes, '"') || !parse(&quoted, bytes, '\t', false, &ignored) ||
        (bare && quoted.rows != cells->rows)) {
        wf_cells_clear(&quoted);
        return bare;
    }
    wf_cells_clear(cells);
    *cells = quoted;
    *err = (wf_error){0};
    return true;
}

static bool read_lines(wf_cells *cells, char *text, wf_error *err)
{
    cells->columns = 1;
    bool ok = wf_cells_add(cells, "text", err);
    while (ok && text[strspn(text, "\r\n")]) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end == '\r');
        next += *next == '\n';
        *end = '\0';
        ok = wf_cells_add(cells, text, err);
        text = next;
    }
    return ok;
}

static bool read_format(wf_cells *cells, const char *path, wf_text *bytes, wf_error *err)
{
    const wf_phrase extension = wf_path_extension(path);
    const char *start = wf_text_string(bytes);
    start += strspn(start, " \t\r\n");
    const bool tabs = strcspn(start, "\t") < strcspn(start, "\r\n");
    if (!*start)
        return true;
    if (strcasestr(extension.text, "json") || (*start == '{' && !tabs))
        return read_json(cells, wf_text_string(bytes), err);
    if (!tabs && strcasecmp(extension.text, "txt") == 0)
        return read_lines(cells, bytes->bytes, err);
    const bool one_column = strcspn(start, ",;") >= strcspn(start, "\r\n");
    const bool ok = tabs || (one_column && strcasecmp(extension.text, "tsv") == 0)
                        ? read_tabs(cells, bytes, err)
                        : parse(cells, bytes, 0, false, err);
    return ok && (cells->columns == 0 || has_header(cells) || number_columns(cells, err));
}

bool wf_cells_read(wf_cells *cells, const char *path, wf_error *err)
{
    cells->origin = wf_format("%s", wf_path_name(path));
    wf_table_reader r = {.err = err};
    bool ok = wf_reader_open(&r, path);
    while (ok && !r.ended)
        ok = wf_reader_fill(&r);
    ok = ok && read_format(cells, path, &r.bytes, err) &&
         (cells->rows > 0 || wf_fail(err, "it %s; a table needs a line of names, and then rows",
                                     cells->columns ? "has only a header" : "is empty"));
    wf_reader_close(&r);
    if (!ok)
        wf_error_prefix(err, "cannot read the table '%s'", path);
    return ok;
}
