/* What a table means where its file does not say: titles, codes and dates. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "src/data/table_reader.h"

#define DIGITS "0123456789"

/* Titles */

enum { MOST_TITLE_LINES = 20, WITNESSES = 5 };

typedef struct {
    int64_t lines; /* over 1 if a quoted cell has line ends */
    int64_t cells;
    int64_t filled;
    int64_t numbers;
    bool starts_filled;
} outline;

/* Of the row that starts at `*text`, which moves on to the next. */
static outline outline_row(const char **text, char separator)
{
    outline row = {1};
    const char *c = *text;
    for (bool more = true; more; c += *c != '\0') {
        bool filled = false;
        bool has_digit = false;
        bool has_other = false;
        for (bool quoted = false; *c && (quoted || (*c != separator && *c != '\n')); c++) {
            quoted ^= *c == '"';
            row.lines += *c == '\n';
            filled |= !strchr("\" ", *c);
            has_digit |= strchr(DIGITS, *c) != NULL;
            has_other |= !strchr(DIGITS "\" .,+-", *c);
        }
        row.starts_filled |= filled && row.cells == 0;
        row.cells++;
        row.filled += filled;
        row.numbers += has_digit && !has_other;
        more = *c == separator;
    }
    *text = c;
    return row;
}

static bool rows_follow(const char *text, char separator, int64_t cells)
{
    int seen = 0;
    while (*text && seen < WITNESSES) {
        const outline row = outline_row(&text, separator);
        if (row.filled > 0 && (row.cells < cells || row.filled > cells))
            return false;
        seen += row.filled > 0;
    }
    return seen > 0;
}

/* A title is lines with only a first cell, above a line of words and rows that fit it. False if
 * this separator shows no such table, with a title or without. */
static bool find_table(const char *text, char separator, wf_title *title)
{
    wf_title found = {.separator = separator};
    bool has_title = false;
    while (*text && found.lines <= MOST_TITLE_LINES) {
        const outline row = outline_row(&text, separator);
        if (row.filled > row.starts_filled) {
            const bool is_table = rows_follow(text, separator, row.cells);
            if (is_table && has_title && row.numbers == 0)
                *title = found;
            return is_table;
        }
        has_title |= row.filled > 0;
        found.set_off = row.filled == 0;
        found.lines += row.lines;
    }
    return false;
}

wf_title wf_find_title(const char *text, char separator)
{
    const char given[] = {separator, '\0'};
    wf_title title = {0};
    const char *candidate = separator ? given : "\t;,|";
    while (*candidate && !find_table(text, *candidate, &title))
        candidate++;
    return title;
}

/* Codes */

enum { EXACT_DIGITS = 15 };

static bool is_code(const char *cell)
{
    int digits = 0;
    while (cell[digits] >= '0' && cell[digits] <= '9' && digits < INT16_MAX)
        digits++;
    return !cell[digits] && digits > (*cell == '0' ? 1 : EXACT_DIGITS);
}

static bool has_only_whole_numbers(const wf_field *field)
{
    for (int64_t i = 0; i < field->values.count; i++) {
        const double value = field->values.items[i];
        if (!isnan(value) && (value < 0 || value != floor(value) || value >= 1e15))
            return false;
    }
    return field->texts.count == 0;
}

bool wf_field_notice_code(wf_table_reader *r, wf_field *field, const char *cell)
{
    if (field->categorical || field->coded || field->numeric || !is_code(cell))
        return true;
    if (field->numbers.count > 0 && !has_only_whole_numbers(field)) {
        field->numeric = true;
        return true;
    }
    field->coded = true;
    if (field->texts.count > 0)
        return true;
    if (field->name[0])
        wf_reader_note(r, wf_format("%s is read as labels, since line %" PRId64 " has %s; list it "
                                    "in the option `categorical` or `numeric` to choose",
                                    wf_quoted(field->name).text, r->line, wf_quoted(cell).text));
    for (double *value = field->values.items; field->texts.count < field->numbers.count; value++) {
        if (isnan(*value))
            continue;
        *value = (double)wf_lexicon_add(&field->words, wf_format("%.0f", *value).text, r->err);
        if (*value < 0)
            return false;
        field->texts.count++;
    }
    field->texts = field->numbers;
    field->numbers = (wf_tally){0};
    return true;
}

/* Dates */

enum { MONTHS = 12, DAYS = 31, YEAR_DIGITS = 4, LONGEST_TIME = 32 };

typedef struct {
    int year;
    int first, second; /* the day and the month, in the order written */
    wf_date_order order;
    const char *time; /* all that follows */
    bool is_plain;    /* it starts with its year or names its month, so says nothing of others */
} date;

/* Such as 5 Jan 2024 or January 5, 2024. */
static bool parse_named_date(const char *word, date *d)
{
    static const char *const forms[] = {"%d %b %Y", "%d-%b-%Y", "%b %d, %Y"};
    for (int i = 0; i < WF_COUNT(forms); i++) {
        struct tm day = {0};
        const char *end = strptime(word, forms[i], &day);
        *d = (date){day.tm_year + 1900, day.tm_mday, day.tm_mon + 1, WF_DAY_FIRST, "", true};
        if (end && !*end && d->year >= 1000)
            return true;
    }
    return false;
}

/* Such as 31/01/2024, 1.2.2024 or 2024/01/31, with any time of day. */
static bool parse_digit_date(const char *word, date *d)
{
    int parts[3];
    size_t lengths[3];
    const char mark = word[strspn(word, DIGITS)];
    if (!mark || !strchr("/.-", mark))
        return false;
    for (int i = 0; i < 3; i++) {
        lengths[i] = strspn(word, DIGITS);
        if (lengths[i] == 0 || lengths[i] > YEAR_DIGITS || (i < 2 && word[lengths[i]] != mark))
            return false;
        parts[i] = (int)strtol(word, NULL, 10);
        word += lengths[i] + (i < 2);
    }
    if (lengths[0] == YEAR_DIGITS)
        *d = (date){parts[0], parts[1], parts[2], WF_MONTH_FIRST, word, true};
    else if (parts[1] > MONTHS)
        *d = (date){parts[2], parts[0], parts[1], WF_MONTH_FIRST, word};
    else
        *d = (date){parts[2], parts[0], parts[1],
                    parts[0] > MONTHS || mark == '.' ? WF_DAY_FIRST : WF_DATES_UNKNOWN, word};
    const int month = d->order == WF_MONTH_FIRST ? d->first : d->second;
    return (lengths[0] == YEAR_DIGITS) != (lengths[2] == YEAR_DIGITS) && month <= MONTHS &&
           d->first >= 1 && d->first <= DAYS && d->second >= 1 && d->second <= DAYS &&
           (!*word || (*word == ' ' && strlen(word) < LONGEST_TIME));
}

static bool parse_date(const char *word, date *d)
{
    return parse_digit_date(word, d) || parse_named_date(word, d);
}

static wf_phrase date_text(const char *word, wf_date_order usual)
{
    date d = {.time = ""};
    parse_date(word, &d);
    const bool day_first = (d.order ? d.order : usual) == WF_DAY_FIRST;
    return wf_format("%04d-%02d-%02d%s", d.year, day_first ? d.second : d.first,
                     day_first ? d.first : d.second, d.time);
}

static bool respell_dates(wf_field *field, wf_date_order order, wf_error *err)
{
    wf_lexicon words = {0};
    int64_t *moved = wf_alloc_array(field->words.count, sizeof *moved, err);
    bool ok = moved != NULL;
    for (int64_t i = 0; ok && i < field->words.count; i++) {
        moved[i] =
            wf_lexicon_add(&words, date_text(wf_lexicon_at(&field->words, i), order).text, err);
        ok = moved[i] >= 0;
    }
    for (int64_t i = 0; ok && i < field->values.count; i++)
        if (!isnan(field->values.items[i]))
            field->values.items[i] = (double)moved[(int64_t)field->values.items[i]];
    free(moved);
    wf_lexicon_clear(&field->words);
    field->words = words;
    return ok;
}

bool wf_field_settle_dates(wf_table_reader *r, wf_field *field)
{
    const char *seen[WF_MONTH_FIRST + 1] = {NULL}; /* the first date of each order */
    for (int64_t i = 0; i < field->words.count; i++) {
        const char *word = wf_lexicon_at(&field->words, i);
        date d;
        if (!parse_date(word, &d))
            return true;
        if (!seen[d.order] && !d.is_plain)
            seen[d.order] = word;
    }
    const wf_date_order asked = r->options->dates;
    const bool days = seen[WF_DAY_FIRST] || asked == WF_DAY_FIRST;
    const bool months = seen[WF_MONTH_FIRST] || asked == WF_MONTH_FIRST;
    if (days && months)
        return field->categorical ||
               wf_fail(r->err,
                       "in the column %s, %s has the day first and %s the month; write dates as "
                       "2024-01-31",
                       wf_quoted(field->name).text,
                       seen[WF_DAY_FIRST] ? wf_quoted(seen[WF_DAY_FIRST]).text : "`dates`",
                       seen[WF_MONTH_FIRST] ? wf_quoted(seen[WF_MONTH_FIRST]).text : "`dates`");
    if (!days && !months && seen[WF_DATES_UNKNOWN])
        return field->categorical ||
               wf_fail(r->err,
                       "the date %s in the column %s may have the day or the month first; give "
                       "{dates = \"dmy\"} or {dates = \"mdy\"}",
                       wf_quoted(seen[WF_DATES_UNKNOWN]).text, wf_quoted(field->name).text);
    return field->words.count == 0 ||
           respell_dates(field, days ? WF_DAY_FIRST : WF_MONTH_FIRST, r->err);
}
