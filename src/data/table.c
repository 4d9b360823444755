#include "src/data/table.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"

enum { LONGEST_QUOTE = 40 };

typedef struct {
    const char *name; /* interned; "" if it has none */
    bool wanted;
    WF_LIST(double) numbers;
    wf_phrase fault; /* about its first cell that is not a number; "" if there is none */
    bool starts_with_words;
} column;

typedef struct {
    WF_LIST(column) columns;
    const char *const *wanted;
    int64_t line; /* being parsed, from 1 */
    int64_t rows;
    int64_t total_line; /* of the latest row, if its first cell says that it is a total; else 0 */
    int64_t blank_line; /* the latest one since the first row; else 0 */
    wf_text cells;      /* of the row so far, each ending in a zero byte */
    int64_t cell_count;
    int64_t filled_count; /* up to the last cell that is not empty */
    wf_error *err;
    bool failed; /* `err` is set */
} reader;

/* Cells */

static bool is_number(const char *cell, double *value)
{
    return wf_parse_real(cell, value) && !isnan(*value) && !strpbrk(cell, "xX");
}

static bool is_one_of(const char *cell, const char *const *words)
{
    while (*words && strcasecmp(cell, *words) != 0)
        words++;
    return *words != NULL;
}

static bool is_missing(const char *cell)
{
    return is_one_of(cell,
                     (const char *[]){"", "NA", "N/A", "#N/A", "NaN", "null", ".", "-", NULL});
}

static bool is_total(const char *cell)
{
    return is_one_of(cell,
                     (const char *[]){"total", "total:", "totals", "grand total", "sum", NULL});
}

/* The start of a cell, in quotes, fit for a terminal. */
static wf_phrase quoted(const char *cell)
{
    const bool is_long = strlen(cell) > LONGEST_QUOTE;
    wf_phrase text = wf_format("\"%.*s%s\"", LONGEST_QUOTE, cell, is_long ? "..." : "");
    for (char *c = text.text; *c; c++)
        *c = iscntrl((unsigned char)*c) ? '?' : *c;
    return text;
}

static bool add_cell(reader *r, column *c, const char *cell)
{
    double value;
    if (is_number(cell, &value))
        return wf_list_add(&c->numbers, value, r->err);
    c->starts_with_words |= r->rows == 1 && !is_missing(cell);
    if (!c->fault.text[0])
        c->fault =
            wf_format("row %" PRId64 " (line %" PRId64 ") of the column %s %s%s", r->rows, r->line,
                      quoted(c->name).text, is_missing(cell) ? "is missing" : "is not a number: ",
                      is_missing(cell) ? "" : quoted(cell).text);
    return true;
}

/* Rows */

static const char *next_cell(const char *cell)
{
    return cell + strlen(cell) + 1;
}

static bool add_row(reader *r)
{
    r->rows++;
    if (r->cell_count < r->columns.count || r->filled_count > r->columns.count)
        return wf_fail(
            r->err,
            "row %" PRId64 " (line %" PRId64 ") has %" PRId64 " cell%s, but the header has %" PRId64
            "; the first line must name the columns, with a comma between each two",
            r->rows, r->line, r->cell_count, r->cell_count == 1 ? "" : "s", r->columns.count);
    const char *cell = r->cells.bytes;
    r->total_line = is_total(cell) ? r->line : 0;
    for (int64_t i = 0; i < r->columns.count; i++, cell = next_cell(cell))
        if (r->columns.items[i].wanted && !add_cell(r, &r->columns.items[i], cell))
            return false;
    return true;
}

static column *find_column(const reader *r, const char *name)
{
    for (int64_t i = 0; i < r->columns.count; i++)
        if (wf_same(r->columns.items[i].name, name))
            return &r->columns.items[i];
    return NULL;
}

static bool is_wanted(const reader *r, const char *name)
{
    for (const char *const *wanted = r->wanted; wanted && *wanted; wanted++)
        if (wf_same(*wanted, name))
            return true;
    return !r->wanted && name[0];
}

static bool add_column(reader *r, const char *cell)
{
    const column c = {wf_intern(cell, r->err), is_wanted(r, cell)};
    if (c.wanted && find_column(r, cell))
        return wf_fail(r->err, "two columns have the name %s; rename one", quoted(cell).text);
    return c.name && wf_list_add(&r->columns, c, r->err);
}

static bool check_wanted(const reader *r)
{
    for (const char *const *wanted = r->wanted; wanted && *wanted; wanted++) {
        if (find_column(r, *wanted))
            continue;
        wf_suggestion suggestion = {.unknown = *wanted};
        for (int64_t i = 0; i < r->columns.count; i++)
            wf_suggestion_offer(&suggestion, r->columns.items[i].name);
        return wf_suggestion_fail(&suggestion, "column", r->err);
    }
    return true;
}

static bool add_header(reader *r)
{
    const char *cell = r->cells.bytes;
    if (r->cell_count == 1 && strpbrk(cell, ";\t"))
        return wf_fail(r->err,
                       "its cells are separated by %s; save it with commas between them, and with "
                       "decimal points",
                       strchr(cell, ';') ? "semicolons" : "tabs");
    int64_t numbers = 0;
    for (int64_t i = 0; i < r->cell_count; i++, cell = next_cell(cell)) {
        double value;
        numbers += is_number(cell, &value);
    }
    if (numbers == r->filled_count)
        return wf_fail(r->err,
                       "line %" PRId64 " has only numbers; add a first line that names "
                       "the columns",
                       r->line);
    cell = r->cells.bytes;
    for (int64_t i = 0; i < r->cell_count; i++, cell = next_cell(cell))
        if (!add_column(r, cell))
            return false;
    return check_wanted(r);
}

/* The parser's callbacks */

static void on_cell(void *bytes, size_t count, void *context)
{
    reader *r = context;
    const char *cell = count ? bytes : "";
    /* The parser trims only cells without quotes. */
    while (count > 0 && cell[count - 1] == ' ')
        count--;
    for (; count > 0 && *cell == ' '; count--)
        cell++;
    wf_text_add_bytes(&r->cells, cell, (int64_t)count);
    wf_text_add_bytes(&r->cells, "", 1);
    r->cell_count++;
    if (count > 0)
        r->filled_count = r->cell_count;
}

/* Spreadsheets write a blank line as a row of empty cells. With one column, it is a missing one. */
static void on_row(int terminator, void *context)
{
    (void)terminator;
    reader *r = context;
    if (!r->failed && r->cells.failed)
        r->failed = !wf_fail(r->err, "there is not enough memory");
    if (!r->failed && r->columns.count == 1 && r->blank_line > 0)
        r->failed = !wf_fail(r->err,
                             "line %" PRId64 " is blank, which with one column is a missing "
                             "value; fill it in or remove it",
                             r->blank_line);
    if (!r->failed && (r->filled_count > 0 || r->columns.count == 1))
        r->failed = r->columns.count ? !add_row(r) : !add_header(r);
    r->cells.length = 0;
    r->cell_count = 0;
    r->filled_count = 0;
}

/* Reading */

static bool refuse_syntax(const reader *r, struct csv_parser *parser)
{
    if (csv_error(parser) != CSV_EPARSE)
        return wf_fail(r->err, "%s", csv_strerror(csv_error(parser)));
    return wf_fail(r->err,
                   "line %" PRId64 " has a quotation mark out of place, or one is never closed; "
                   "put such a cell in quotes, and double the marks inside it",
                   r->line);
}

/* Parses what getline gave, a line at a time: old Macs end theirs with a carriage return. */
static bool parse_lines(reader *r, struct csv_parser *parser, const char *bytes, size_t count)
{
    if (strlen(bytes) < count)
        return wf_fail(r->err, "it has zero bytes, as UTF-16 and spreadsheet files do; save it as "
                               "CSV in UTF-8");
    if (wf_interrupt_requested())
        return wf_fail_as(r->err, WF_INTERRUPTED, "interrupted");
    if (r->line == 0 && strncmp(bytes, "\xef\xbb\xbf", 3) == 0)
        bytes += 3;
    while (*bytes && !r->failed) {
        size_t length = strcspn(bytes, "\r\n");
        length += bytes[length] == '\r';
        length += bytes[length] == '\n';
        r->line++;
        if (r->rows > 0 && strchr("\r\n", *bytes))
            r->blank_line = r->line;
        if (csv_parse(parser, bytes, length, on_cell, on_row, r) < length)
            return refuse_syntax(r, parser);
        bytes += length;
    }
    return !r->failed;
}

static bool parse_file(reader *r, FILE *file)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    char *bytes = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (ssize_t count; ok && (count = getline(&bytes, &capacity, file)) > 0;)
        ok = parse_lines(r, &parser, bytes, (size_t)count);
    if (ok && !feof(file))
        ok = wf_fail(r->err, "%s", strerror(errno));
    if (ok && csv_fini(&parser, on_cell, on_row, r) != 0)
        ok = refuse_syntax(r, &parser);
    free(bytes);
    csv_free(&parser);
    return ok && !r->failed;
}

static bool keep_column(wf_table *table, const reader *r, const column *c)
{
    if (c->numbers.count == 0 && !r->wanted)
        return wf_list_add(&table->unread, ((wf_unread_column){c->name, c->fault}), r->err);
    if (c->fault.text[0])
        return wf_fail(r->err,
                       "%s; %swrite a plain number such as -1234.5 there, remove the row, or list "
                       "the other columns in the option `columns`",
                       c->fault.text,
                       c->starts_with_words ? "remove any title above the columns' names, " : "");
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE(table->rows), c->numbers.items, r->err);
    const bool ok = t && wf_bundle_put(&table->columns, c->name, t, r->err);
    wf_tensor_unref(t);
    return ok;
}

static bool keep_columns(wf_table *table, const reader *r)
{
    if (r->rows == 0)
        return wf_fail(r->err, "it %s; a table needs a line of names, and then rows of numbers",
                       r->columns.count ? "has only a header" : "is empty");
    if (r->total_line > 0)
        return wf_fail(
            r->err,
            "its last row (line %" PRId64
            ") is a total, which would count as one more observation; remove it, or relabel it",
            r->total_line);
    table->rows.size = r->rows;
    for (int64_t i = 0; i < r->columns.count; i++)
        if (r->columns.items[i].wanted && !keep_column(table, r, &r->columns.items[i]))
            return false;
    if (table->columns.count == 0 && table->unread.count > 0)
        return wf_fail(r->err,
                       "no column has numbers: %s; the first line must name the columns, and "
                       "numbers must be plain, such as -1234.5",
                       table->unread.items[0].reason.text);
    return true;
}

bool wf_table_read(wf_table *table, const char *path, const char *rows, const char *const *wanted,
                   wf_error *err)
{
    table->rows.name = wf_intern(rows, err);
    if (!table->rows.name || !wf_shape_check(WF_SHAPE(table->rows), err))
        return false;
    reader r = {.wanted = wanted, .err = err};
    FILE *file = fopen(path, "rbe");
    const bool ok = file ? parse_file(&r, file) && keep_columns(table, &r)
                         : wf_fail(err, "%s", strerror(errno));
    if (file)
        fclose(file);
    for (int64_t i = 0; i < r.columns.count; i++)
        free(r.columns.items[i].numbers.items);
    free(r.columns.items);
    wf_text_clear(&r.cells);
    if (!ok)
        wf_error_prefix(err, "cannot read the table '%s'", path);
    return ok;
}

void wf_table_clear(wf_table *table)
{
    wf_bundle_clear(&table->columns);
    free(table->unread.items);
    *table = (wf_table){0};
}

/* Using one */

wf_tensor *wf_table_column(const wf_table *table, const char *name, wf_error *err)
{
    wf_tensor *found = wf_bundle_get(&table->columns, name);
    if (found)
        return found;
    for (int64_t i = 0; i < table->unread.count; i++) {
        if (wf_same(table->unread.items[i].name, name)) {
            wf_error_set(err, WF_FAILED,
                         "%s; only columns of plain numbers are read, and this one has none",
                         table->unread.items[i].reason.text);
            return NULL;
        }
    }
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < table->columns.count; i++)
        wf_suggestion_offer(&suggestion, table->columns.items[i].name);
    wf_suggestion_fail(&suggestion, "column", err);
    return NULL;
}

void wf_table_describe(const wf_table *table, wf_text *text)
{
    wf_text_add(text, "table over %s", wf_shape_text(WF_SHAPE(table->rows)).text);
    for (int64_t i = 0; i < table->columns.count; i++) {
        const wf_named_tensor *item = &table->columns.items[i];
        const double *numbers = wf_tensor_data(item->tensor);
        double least = INFINITY;
        double most = -INFINITY;
        for (int64_t row = 0; row < table->rows.size; row++) {
            least = fmin(least, numbers[row]);
            most = fmax(most, numbers[row]);
        }
        wf_text_add(text, "\n  %s from %g to %g", quoted(item->name).text, least, most);
    }
    for (int64_t i = 0; i < table->unread.count; i++)
        wf_text_add(text, "\n  %s has no numbers, and is left out",
                    quoted(table->unread.items[i].name).text);
}
