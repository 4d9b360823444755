/* CSV, TSV and their kin, whose first line names the columns. */
#include <csv.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/table_reader.h"

#define MINUS_SIGN "\xe2\x88\x92"
#define NO_BREAK_SPACE "\xc2\xa0"

enum { POINT, COMMA, MARKS };

/* How a decimal mark has been used so far. */
typedef struct {
    wf_phrase first; /* the first number with it, and its line; "" if there is none */
    bool certain;    /* it has stood where it cannot separate thousands */
} mark_use;

typedef struct {
    wf_table_reader *r;
    struct csv_parser csv;
    char separator;    /* 0 until the first line is seen */
    const char *marks; /* that may be decimal */
    mark_use uses[MARKS];
    int64_t skip; /* lines above the table */
    int64_t rows;
    int64_t total_line;  /* of the latest row, if its first cell says that it is a total; else 0 */
    int64_t blank_line;  /* the latest one since the first row; else 0 */
    int64_t blank_count; /* since the latest row */
    bool starts_quoted;  /* the latest line */
    bool header_is_quoted;
    int64_t header_length; /* in cells, up to its last that is not empty */
    wf_text cells;         /* of the row so far, each ending in a zero byte */
    int64_t cell_count;
    int64_t filled_count; /* up to the last cell that is not empty */
    bool failed;          /* the reader's error is set */
} parser;

/* Numbers */

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Up to 15 digits with no exponent. Both they and the power of ten are exact, so their quotient is
 * rounded as strtod would round it, in a fraction of the time. */
static bool parse_short(const char *cell, const char *mark, double *value)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *c = cell + (*cell == '-');
    int64_t whole = 0;
    int digits = 0;
    for (; (is_digit(*c) || c == mark) && digits < WF_COUNT(powers) - 1; c++) {
        if (c != mark) {
            whole = whole * 10 + (*c - '0');
            digits++;
        }
    }
    if (*c || digits == 0)
        return false;
    *value = (*cell == '-' ? -1 : 1) * ((double)whole / powers[mark ? c - mark - 1 : 0]);
    return true;
}

static bool parse_any(const char *cell, const char *mark, double *value)
{
    if (!mark && strchr(cell, '.'))
        return false;
    wf_phrase pointed;
    if (wf_starts_with(cell, MINUS_SIGN) && strlen(cell) < sizeof pointed.text) {
        pointed = wf_format("-%s", cell + strlen(MINUS_SIGN));
        return parse_any(pointed.text, mark ? strchr(pointed.text, *mark) : NULL, value);
    }
    if (mark && *mark == ',' && strlen(cell) < sizeof pointed.text) {
        pointed = wf_format("%s", cell);
        pointed.text[mark - cell] = '.';
        cell = pointed.text;
    }
    return wf_parse_real(cell, value) && !isnan(*value) && !strpbrk(cell, "xX");
}

bool wf_could_part_thousands(const char *cell, const char *mark)
{
    cell += wf_starts_with(cell, MINUS_SIGN) ? strlen(MINUS_SIGN) : *cell == '-' || *cell == '+';
    return mark > cell && mark - cell <= 3 && *cell != '0' && strspn(mark + 1, "0123456789") == 3 &&
           !mark[4];
}

static bool parse_number(parser *p, const char *cell, double *value)
{
    const char *mark = strpbrk(cell, p->marks);
    if (!parse_short(cell, mark, value) && !parse_any(cell, mark, value))
        return false;
    mark_use *use = mark ? &p->uses[*mark == ','] : NULL;
    if (use && !use->certain) {
        use->certain = !wf_could_part_thousands(cell, mark);
        if (!use->first.text[0])
            use->first = wf_format("%s on line %" PRId64, wf_quoted(cell).text, p->r->line);
    }
    return true;
}

/* Semicolons go with decimal commas, and anything else with points. The other mark is believed only
 * if it cannot be one of thousands. */
static bool check_marks(const parser *p)
{
    const mark_use *usual = &p->uses[p->separator == ';' ? COMMA : POINT];
    const mark_use *other = &p->uses[p->separator == ';' ? POINT : COMMA];
    if (p->r->options->decimal || !other->first.text[0] ||
        (other->certain && !usual->first.text[0]))
        return true;
    return wf_fail(p->r->err,
                   "the mark in %s may be decimal or may separate thousands%s%s; remove any marks "
                   "of thousands, and give {decimal = \".\"} or {decimal = \",\"}",
                   other->first.text, usual->first.text[0] ? ", as there is also " : "",
                   usual->first.text);
}

/* Cells */

static bool is_missing(const parser *p, const char *cell)
{
    if (!p->r->options->na)
        return wf_cell_is_missing(cell) || ((*cell == '.' || *cell == '-') && !cell[1]);
    for (const char *const *na = p->r->options->na; *na; na++)
        if (**na == *cell && wf_same(*na, cell))
            return true;
    return false;
}

static bool is_word(const char *cell, const char *word)
{
    return (*cell | 0x20) == *word && strcasecmp(cell, word) == 0;
}

static bool is_total(const char *cell)
{
    return is_word(cell, "total") || is_word(cell, "total:") || is_word(cell, "totals") ||
           is_word(cell, "grand total") || is_word(cell, "sum");
}

static bool add_cell(parser *p, wf_field *field, const char *cell)
{
    double value;
    if (is_missing(p, cell))
        return wf_field_add_missing(p->r, field);
    if (!wf_field_notice_code(p->r, field, cell))
        return false;
    const bool as_word = field->categorical || field->coded;
    if (!as_word && parse_number(p, cell, &value))
        return wf_field_add_number(p->r, field, value);
    if (!as_word && (is_word(cell, "true") || is_word(cell, "false")))
        return wf_field_add_number(p->r, field, is_word(cell, "true"));
    return wf_field_add_word(p->r, field, cell);
}

/* Rows */

static const char *next_cell(const char *cell)
{
    return cell + strlen(cell) + 1;
}

/* R's write.table gives its column of quoted row names no cell in the header. */
static bool insert_row_names(parser *p)
{
    wf_table_reader *r = p->r;
    const wf_field names = {.name = "", .wanted = true, .row_names = true};
    if (!wf_list_add(&r->fields, names, r->err))
        return false;
    memmove(r->fields.items + 1, r->fields.items, (size_t)(r->fields.count - 1) * sizeof names);
    r->fields.items[0] = names;
    return true;
}

static bool refuse_row(const parser *p, int64_t columns)
{
    return wf_fail(p->r->err,
                   "row %" PRId64 " (line %" PRId64 ") has %" PRId64
                   " cell%s, but the header has %" PRId64
                   "; the first line must name the columns, with %s between each two, and no "
                   "title above or notes below",
                   p->rows, p->r->line, p->cell_count, p->cell_count == 1 ? "" : "s", columns,
                   p->separator == '\t' ? "a tab" : wf_format("'%c'", p->separator).text);
}

static bool add_row(parser *p)
{
    wf_table_reader *r = p->r;
    if (++p->rows == 1 && p->header_is_quoted && p->starts_quoted &&
        p->filled_count == r->fields.count + 1 && !insert_row_names(p))
        return false;
    const bool fits = p->cell_count >= r->fields.count && p->filled_count <= r->fields.count;
    if (!fits && r->options->header)
        return wf_fail(r->err,
                       "line %" PRId64 " has %" PRId64 " cells, but `header` names %" PRId64,
                       r->line, p->cell_count, r->fields.count);
    if (!fits)
        return refuse_row(p, r->fields.count);
    if (p->rows == 1 && p->header_length == 1 && p->filled_count > 1 && !r->fields.items->row_names)
        return wf_fail(r->err,
                       "the first line names only one column of %" PRId64
                       "; remove any title above the columns' names, or pass over its lines with "
                       "the option `skip`",
                       p->filled_count);
    const char *cell = p->cells.bytes;
    p->total_line = is_total(cell) ? r->line : 0;
    for (int64_t i = 0; i < r->fields.count; i++, cell = next_cell(cell)) {
        wf_field *field = &r->fields.items[i];
        const bool may_be_missed = !field->name[0] && *cell && !r->options->columns;
        if ((field->wanted || may_be_missed) && !add_cell(p, field, cell))
            return false;
    }
    return true;
}

static bool add_header(parser *p)
{
    wf_table_reader *r = p->r;
    int64_t numbers = 0;
    const char *cell = p->cells.bytes;
    for (int64_t i = 0; i < p->cell_count; i++, cell = next_cell(cell)) {
        double value;
        numbers += parse_any(cell, strpbrk(cell, p->marks), &value);
    }
    if (numbers == p->filled_count)
        return wf_fail(r->err,
                       "line %" PRId64
                       " has only numbers; add a first line that names the columns, "
                       "or name them with the option `header`",
                       r->line);
    cell = p->cells.bytes;
    for (int64_t i = 0; i < p->cell_count; i++, cell = next_cell(cell)) {
        wf_field *field = wf_reader_add_field(r, cell);
        if (!field)
            return false;
        field->row_names = i == 0 && !cell[0];
        field->wanted |= field->row_names;
    }
    p->header_is_quoted = p->starts_quoted;
    p->header_length = p->filled_count;
    return wf_reader_check_names(r);
}

/* In place of a first line. */
static bool add_given_header(wf_table_reader *r)
{
    for (const char *const *name = r->options->header; *name; name++)
        if (!wf_reader_add_field(r, *name))
            return false;
    return wf_reader_check_names(r);
}

/* A row, or the header, as text. With one column, each blank line before it is an empty cell. */
static bool add_texts(parser *p)
{
    wf_cells *cells = p->r->cells;
    if (p->filled_count == 0 && cells->columns != 1)
        return true;
    for (; cells->columns == 1 && p->blank_count > 0; p->blank_count--, p->rows++)
        if (!wf_cells_add(cells, "", p->r->err))
            return false;
    p->rows += cells->columns > 0;
    if (cells->columns == 0)
        cells->columns = p->cell_count;
    if (p->cell_count < cells->columns || p->filled_count > cells->columns)
        return refuse_row(p, cells->columns);
    const char *cell = p->cells.bytes;
    for (int64_t i = 0; i < cells->columns; i++, cell = next_cell(cell))
        if (!wf_cells_add(cells, cell, p->r->err))
            return false;
    return true;
}

/* The parser's callbacks */

/* The bytes of a space that starts or ends a cell, or 0. */
static size_t space_at(const char *start, size_t count)
{
    if (count >= 2 && memcmp(start, NO_BREAK_SPACE, 2) == 0)
        return 2;
    return count > 0 && *start == ' ';
}

static size_t space_before(const char *end, size_t count)
{
    if (count >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
        return 2;
    return count > 0 && end[-1] == ' ';
}

static void on_cell(void *bytes, size_t count, void *context)
{
    parser *p = context;
    const char *cell = count ? bytes : "";
    /* The parser trims only cells without quotes, and knows no space that does not break. */
    for (size_t space; (space = space_before(cell + count, count)) > 0;)
        count -= space;
    for (size_t space; (space = space_at(cell, count)) > 0; count -= space)
        cell += space;
    wf_text_add_bytes(&p->cells, cell, (int64_t)count);
    wf_text_add_bytes(&p->cells, "", 1);
    p->cell_count++;
    if (count > 0)
        p->filled_count = p->cell_count;
}

/* Spreadsheets write a blank line as a row of empty cells. With one column, it is a missing one. */
static bool end_row(parser *p)
{
    wf_table_reader *r = p->r;
    if (p->cells.failed)
        return wf_fail(r->err, "there is not enough memory");
    if (r->cells)
        return add_texts(p);
    if (r->fields.count == 1 && p->blank_line > 0 && r->options->missing == WF_MISSING_REFUSE)
        return wf_fail(r->err,
                       "line %" PRId64 " is blank, which with one column is a missing value; fill "
                       "it in, or drop such rows with {missing = \"drop\"}",
                       p->blank_line);
    for (; r->fields.count == 1 && p->blank_count > 0; p->blank_count--, p->rows++)
        if (!wf_field_add_missing(r, r->fields.items))
            return false;
    if (p->filled_count == 0 && r->fields.count != 1)
        return true;
    return r->fields.count ? add_row(p) : add_header(p);
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    parser *p = context;
    p->failed = p->failed || !end_row(p);
    p->cells.length = 0;
    p->cell_count = 0;
    p->filled_count = 0;
}

/* Lines */

/* A tab if the header has any outside quotes, and otherwise the commonest of the others. */
static char find_separator(const char *line, size_t length)
{
    int64_t counts[UINT8_MAX + 1] = {0};
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        quoted ^= line[i] == '"';
        counts[(unsigned char)line[i]] += !quoted;
    }
    if (counts['\t'] > 0)
        return '\t';
    if (counts[';'] > 0 && counts[';'] >= counts[','])
        return ';';
    return counts['|'] > 0 && counts[','] == 0 ? '|' : ',';
}

static void set_separator(parser *p, char found)
{
    const wf_table_options *options = p->r->options;
    p->separator = (char)(options->separator ? options->separator : found);
    csv_set_delim(&p->csv, (unsigned char)p->separator);
    if (options->decimal)
        p->marks = options->decimal == ',' ? "," : ".";
    else
        p->marks = p->separator == ',' ? "." : ".,";
}

static bool refuse_syntax(parser *p)
{
    if (csv_error(&p->csv) != CSV_EPARSE)
        return wf_fail(p->r->err, "%s", csv_strerror(csv_error(&p->csv)));
    return wf_fail(p->r->err,
                   "line %" PRId64 " has a quotation mark out of place, or one is never closed; "
                   "put such a cell in quotes, and double the marks inside it",
                   p->r->line);
}

static bool parse_line(parser *p, const char *line, size_t length)
{
    if (++p->r->line <= p->skip)
        return true;
    const bool blank = *line == '\r' || *line == '\n';
    if (!p->separator && strncmp(line, "sep=", 4) == 0 && strcspn(line, "\r\n") == 5) {
        set_separator(p, line[4]); /* Excel's hint */
        return true;
    }
    if (!p->separator && strspn(line, " \r\n") < length)
        set_separator(p, find_separator(line, length));
    if (blank && p->rows > 0) {
        p->blank_line = p->r->line;
        p->blank_count++;
    }
    p->starts_quoted = *line == '"';
    if (csv_parse(&p->csv, line, length, on_cell, on_row, p) < length && !p->failed)
        return refuse_syntax(p);
    return !p->failed;
}

/* Parses the whole lines that have been read, and keeps the rest. Old Macs end theirs with a
 * carriage return. */
static bool parse_lines(parser *p)
{
    wf_text *bytes = &p->r->bytes;
    const char *line = wf_text_string(bytes);
    while (*line) {
        size_t length = strcspn(line, "\r\n");
        length += line[length] == '\r';
        if (!line[length] && !p->r->ended)
            break;
        length += line[length] == '\n';
        if (!parse_line(p, line, length))
            return false;
        line += length;
    }
    bytes->length = (int64_t)strlen(line);
    if (bytes->bytes)
        memmove(bytes->bytes, line, (size_t)bytes->length + 1);
    return true;
}

/* Cells have no way to say what was passed over, so they ask for a surer sign of a title. */
static void pass_title(parser *p)
{
    wf_table_reader *r = p->r;
    const char *text = wf_text_string(&r->bytes);
    p->skip = r->options->skip;
    if (p->skip > 0 || r->options->header || wf_starts_with(text, "sep="))
        return;
    const wf_title title = wf_find_title(text, r->options->separator);
    if (title.lines == 0 || (r->cells && !title.set_off))
        return;
    p->skip = title.lines;
    set_separator(p, title.separator);
    if (!r->cells)
        wf_reader_note(r, wf_format("the columns are named on line %" PRId64
                                    ", and what is above it is taken for a title",
                                    title.lines + 1));
}

static bool parse_file(parser *p)
{
    pass_title(p);
    bool ok = parse_lines(p);
    while (ok && !p->r->ended)
        ok = wf_reader_fill(p->r) && parse_lines(p);
    if (ok && csv_fini(&p->csv, on_cell, on_row, p) != 0)
        return refuse_syntax(p);
    return ok && !p->failed;
}

static bool check_rows(const parser *p)
{
    if (p->rows == 0)
        return wf_fail(p->r->err, "it %s; a table needs a line of names, and then rows",
                       p->header_length ? "has only a header" : "is empty");
    return p->total_line == 0 ||
           wf_fail(p->r->err,
                   "its last row (line %" PRId64 ") is a total, which would count as one more "
                   "observation; remove it, or relabel it",
                   p->total_line);
}

bool wf_read_delimited(wf_table_reader *r)
{
    if (r->options->dims)
        return wf_fail(r->err, "`dims` is for JSON; here t:matrix puts columns side by side");
    if (r->options->header && !add_given_header(r))
        return false;
    parser p = {.r = r, .marks = "."};
    csv_init(&p.csv, CSV_STRICT | CSV_STRICT_FINI);
    const bool ok = parse_file(&p) && check_rows(&p) && check_marks(&p);
    csv_free(&p.csv);
    wf_text_clear(&p.cells);
    r->table->rows.size = p.rows;
    for (int64_t i = 0; i < r->fields.count; i++)
        r->fields.items[i].shape = (wf_shape){1, {r->table->rows}};
    return ok;
}

/* Cells outlive the knowledge of their separator, so their decimal commas become points now. */
static bool settle_marks(parser *p)
{
    wf_cells *cells = p->r->cells;
    bool sure[MARKS] = {false, p->separator == ';'};
    const char *point = NULL;
    double value;
    for (int64_t i = cells->columns; i < cells->starts.count; i++) {
        const char *cell = cells->bytes.bytes + cells->starts.items[i];
        const char *mark = strpbrk(cell, ".,");
        if (!mark || !parse_any(cell, mark, &value))
            continue;
        sure[*mark == ','] |= !wf_could_part_thousands(cell, mark);
        point = *mark == '.' && !point ? cell : point;
    }
    if (p->separator == ';' && point && !sure[POINT])
        return wf_fail(p->r->err,
                       "the mark in %s may be decimal or may separate thousands; remove any marks "
                       "of thousands, and write decimal commas between semicolons",
                       wf_quoted(point).text);
    for (int64_t i = cells->columns; sure[COMMA] && !point && i < cells->starts.count; i++) {
        char *cell = cells->bytes.bytes + cells->starts.items[i];
        char *mark = strchr(cell, ',');
        if (mark && parse_any(cell, mark, &value))
            *mark = '.';
    }
    return true;
}

bool wf_read_delimited_cells(wf_table_reader *r)
{
    parser p = {.r = r, .marks = "."};
    csv_init(&p.csv, CSV_STRICT | CSV_STRICT_FINI);
    if (r->bare_quotes)
        csv_set_quote(&p.csv, '\0');
    const bool ok = parse_file(&p) && (p.separator == ',' || settle_marks(&p));
    csv_free(&p.csv);
    wf_text_clear(&p.cells);
    return ok;
}
