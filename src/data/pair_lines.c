#include "src/data/pair_lines.h"

#include <inttypes.h>
#include <string.h>
#include <utf8proc.h>

#include "src/data/lines.h"

typedef struct {
    const char *name;
    wf_line_reader reader;
} file;

static bool check_characters(wf_span line, wf_error *err)
{
    const uint8_t *bytes = line.bytes;
    for (size_t at = 0; at < line.count; at++) {
        if (bytes[at] == 0)
            return wf_fail(err, "byte %zu is 0, so this is not UTF-8 text", at + 1);
        if (bytes[at] < 0x80)
            continue;
        int32_t code;
        const utf8proc_ssize_t length =
            utf8proc_iterate(bytes + at, (utf8proc_ssize_t)(line.count - at), &code);
        if (length < 0)
            return wf_fail(err,
                           "byte %zu (0x%02x) is not UTF-8; convert the file, as with iconv -f "
                           "latin1 -t utf-8",
                           at + 1, bytes[at]);
        at += (size_t)length - 1;
    }
    return true;
}

static bool fail_at(const file *f, wf_error *err)
{
    if (err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "%s:%" PRId64, f->name, f->reader.number);
    return false;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static wf_span trimmed(wf_span text)
{
    const char *bytes = text.bytes;
    size_t start = 0;
    size_t end = text.count;
    while (start < end && is_space(bytes[start]))
        start++;
    while (start < end && is_space(bytes[end - 1]))
        end--;
    return (wf_span){bytes + start, end - start};
}

static bool is_blank(wf_span text)
{
    return trimmed(text).count == 0;
}

static bool next_line(file *f, wf_span *line, wf_error *err)
{
    if (!wf_line_reader_next(&f->reader, line, err))
        return fail_at(f, err);
    const char *bytes = line->bytes;
    while (line->count > 0 && bytes[line->count - 1] == '\r')
        line->count--;
    if (f->reader.number == 1 && wf_line_reader_is_done(&f->reader) &&
        memchr(bytes, '\r', line->count))
        return wf_fail(err, "the lines of '%s' end in CR alone; end them in LF", f->name);
    return check_characters(*line, err) || fail_at(f, err);
}

/* Only the first doubt is reported. */
static void doubt(wf_corpus *corpus, const file *f, const char *what)
{
    if (corpus->warning.status == WF_OK)
        wf_error_set(&corpus->warning, WF_FAILED, "%s:%" PRId64 ": %s", f->name, f->reader.number,
                     what);
}

static bool add_sentence(wf_corpus *corpus, wf_span text, wf_error *err)
{
    const wf_span sentence = trimmed(text);
    return wf_spool_add(&corpus->text, sentence.bytes, (int64_t)sentence.count, err) &&
           wf_spool_add(&corpus->text, "\n", 1, err);
}

/* `blamed` is the file of the side that may be empty. */
static bool add_pair(wf_corpus *corpus, wf_span source, wf_span target, const file *blamed,
                     wf_error *err)
{
    if (is_blank(source) != is_blank(target))
        doubt(corpus, blamed,
              "one side of this pair is empty; such pairs are kept, so check that the data is "
              "aligned");
    return add_sentence(corpus, source, err) && add_sentence(corpus, target, err);
}

static bool fail_empty(const char *name, wf_error *err)
{
    return wf_fail(err, "the data '%s' is empty; give a file with some pairs in it", name);
}

/* Aligned files */

/* One has ended. The other may go on only with blank lines. */
static bool check_rest(file *longer, const file *shorter, wf_error *err)
{
    int64_t last = 0;
    while (!wf_line_reader_is_done(&longer->reader)) {
        wf_span line;
        if (!next_line(longer, &line, err))
            return false;
        last = is_blank(line) ? last : longer->reader.number;
    }
    return last == 0 ||
           wf_fail(err,
                   "'%s' has %s lines, but '%s' has %s; each line of one must be the translation "
                   "of the same line of the other",
                   longer->name, wf_format_count(last).text, shorter->name,
                   wf_format_count(shorter->reader.number).text);
}

static bool zip_lines(wf_corpus *corpus, file *sources, file *targets, wf_error *err)
{
    while (!wf_line_reader_is_done(&sources->reader) && !wf_line_reader_is_done(&targets->reader)) {
        wf_span source;
        wf_span target;
        if (!next_line(sources, &source, err) || !next_line(targets, &target, err) ||
            !add_pair(corpus, source, target, is_blank(source) ? sources : targets, err))
            return false;
    }
    return check_rest(sources, targets, err) && check_rest(targets, sources, err);
}

static bool load(wf_corpus *corpus, const char *path, wf_spool *text, file *f, wf_error *err)
{
    if (!wf_file_load(path, text, &corpus->warning, err))
        return false;
    *f = (file){path, {wf_spool_whole(text)}};
    return text->size > 0 || fail_empty(path, err);
}

bool wf_pairs_add_aligned(wf_corpus *corpus, const char *sources, const char *targets,
                          wf_error *err)
{
    wf_spool texts[2] = {0};
    file files[2] = {0};
    const bool ok = load(corpus, sources, &texts[0], &files[0], err) &&
                    load(corpus, targets, &texts[1], &files[1], err) &&
                    zip_lines(corpus, &files[0], &files[1], err);
    for (int i = 0; i < WF_COUNT(files); i++) {
        wf_line_reader_clear(&files[i].reader);
        wf_spool_clear(&texts[i]);
    }
    return ok;
}

/* Rows */

/* Returns how many columns the row has, not counting blank ones after the last that is wanted. */
static int64_t cut_row(wf_span row, wf_columns columns, wf_span *source, wf_span *target)
{
    const char *start = row.bytes;
    const char *const end = start + row.count;
    for (int64_t column = 1;; column++) {
        const char *tab = memchr(start, '\t', (size_t)(end - start));
        const wf_span field = {start, (size_t)((tab ? tab : end) - start)};
        if (column == columns.source)
            *source = field;
        if (column == columns.target)
            *target = field;
        if (!tab || (column >= wf_max_i64(columns.source, columns.target) &&
                     is_blank((wf_span){tab, (size_t)(end - tab)})))
            return column;
        start = tab + 1;
    }
}

static bool check_columns(int64_t found, wf_columns columns, wf_error *err)
{
    const int64_t needed = wf_max_i64(columns.source, columns.target);
    if (found == 1)
        return wf_fail(err, "the row has no tab; give a source, a tab and a target on each line, "
                            "or two aligned files as SOURCES,TARGETS");
    if (needed == 0 && found > 2)
        return wf_fail(err,
                       "the row has %" PRId64 " columns, and not 2; mend it, or choose two by "
                       "adding :1-2 to the path",
                       found);
    return found >= needed ||
           wf_fail(err, "the row has %" PRId64 " columns, but column %" PRId64 " is wanted", found,
                   needed);
}

static bool is_header(const file *f, wf_span row)
{
    static const char header[] = "source\ttarget";
    return f->reader.number == 1 && row.count == strlen(header) &&
           memcmp(row.bytes, header, row.count) == 0;
}

static bool is_quoted(wf_span field)
{
    const char *bytes = field.bytes;
    return field.count >= 2 && bytes[0] == '"' && bytes[field.count - 1] == '"';
}

static bool has_doubled_quotes(wf_span field)
{
    return is_quoted(field) && memmem((const char *)field.bytes + 1, field.count - 2, "\"\"", 2);
}

/* Sentences have quotes of their own, so those of a spreadsheet cannot safely be taken off. */
static void check_quotes(wf_corpus *corpus, const file *f, wf_span source, wf_span target)
{
    if ((f->reader.number == 1 && is_quoted(source) && is_quoted(target)) ||
        has_doubled_quotes(source) || has_doubled_quotes(target))
        doubt(corpus, f,
              "this row looks quoted as in CSV, but quotes are read as text; if they are not, "
              "write the file without quoting");
}

static bool add_row(wf_corpus *corpus, file *f, wf_columns columns, wf_error *err)
{
    wf_span row;
    if (!next_line(f, &row, err))
        return false;
    if (is_blank(row) || is_header(f, row))
        return true;
    wf_span source = {"", 0};
    wf_span target = {"", 0};
    const int64_t found =
        cut_row(row, columns.source ? columns : (wf_columns){1, 2}, &source, &target);
    check_quotes(corpus, f, source, target);
    return (check_columns(found, columns, err) || fail_at(f, err)) &&
           add_pair(corpus, source, target, f, err);
}

bool wf_pairs_add_rows(wf_corpus *corpus, const char *name, wf_passage rows, wf_columns columns,
                       wf_error *err)
{
    const int64_t before = corpus->text.size;
    file f = {name, {rows}};
    bool ok = true;
    while (ok && !wf_line_reader_is_done(&f.reader))
        ok = add_row(corpus, &f, columns, err);
    wf_line_reader_clear(&f.reader);
    return ok && (corpus->text.size > before || fail_empty(name, err));
}
