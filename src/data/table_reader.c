#include "src/data/table_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/data/categorical.h"

/* The file */

bool wf_reader_fill(wf_table_reader *r)
{
    const bool ok = wf_text_file_take(r->file, &r->bytes, r->err);
    r->ended = wf_text_file_is_done(r->file);
    return ok;
}

void wf_reader_note(wf_table_reader *r, wf_phrase note)
{
    if (note.text[0])
        wf_text_add(&r->notes, "%s\n", note.text);
}

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* UTF-8 with accents composed, so that what looks the same is the same. For free(). */
static char *normalized(const char *text, wf_error *err)
{
    if (!wf_is_utf8(text)) {
        wf_error_set(err, WF_FAILED, "%s is not UTF-8", wf_quoted(text).text);
        return NULL;
    }
    char *composed = (char *)utf8proc_NFC((const utf8proc_uint8_t *)text);
    if (!composed)
        wf_error_set(err, WF_FAILED, "there is not enough memory");
    return composed;
}

/* Fields */

static bool is_listed(const char *const *names, const char *name)
{
    while (names && *names && !wf_same(*names, name))
        names++;
    return names && *names;
}

static wf_dim levels_of(const wf_table_reader *r, const char *name)
{
    for (const wf_dim *levels = r->options->levels; levels && levels->name; levels++)
        if (wf_same(levels->name, name))
            return *levels;
    return (wf_dim){name};
}

static const wf_field *find_field(const wf_table_reader *r, const char *name)
{
    for (int64_t i = 0; i < r->fields.count; i++)
        if (wf_same(r->fields.items[i].name, name))
            return &r->fields.items[i];
    return NULL;
}

/* It may become the name of a dimension, which is printed as it is. */
static const char *keep_name(const char *name, wf_error *err)
{
    char *clean = normalized(name, err);
    for (char *c = clean; c && *c; c++)
        *c = iscntrl((unsigned char)*c) ? ' ' : *c;
    const char *kept = clean ? wf_intern(clean, err) : NULL;
    free(clean);
    return kept;
}

wf_field *wf_reader_add_field(wf_table_reader *r, const char *name)
{
    name = keep_name(name, r->err);
    if (!name)
        return NULL;
    const wf_field field = {
        .name = name,
        .wanted = r->options->columns ? is_listed(r->options->columns, name) : name[0] != '\0',
        .categorical = is_listed(r->options->categorical, name) || levels_of(r, name).labels,
        .numeric = is_listed(r->options->numeric, name),
    };
    if (field.wanted && find_field(r, name)) {
        wf_error_set(r->err, WF_FAILED, "two columns have the name %s; rename one",
                     wf_quoted(name).text);
        return NULL;
    }
    return wf_list_add(&r->fields, field, r->err) ? &r->fields.items[r->fields.count - 1] : NULL;
}

static bool check_name(const wf_table_reader *r, const char *option, const char *name)
{
    const wf_field *field = find_field(r, name);
    if (field)
        return field->wanted || wf_fail(r->err, "`%s` names %s, which `columns` leaves out", option,
                                        wf_quoted(name).text);
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < r->fields.count; i++)
        wf_suggestion_offer(&suggestion, r->fields.items[i].name);
    return wf_suggestion_fail(&suggestion, "column", r->err);
}

bool wf_reader_check_names(const wf_table_reader *r)
{
    const wf_table_options *options = r->options;
    bool ok = true;
    for (const char *const *name = options->columns; ok && name && *name; name++)
        ok = check_name(r, "columns", *name);
    for (const char *const *name = options->categorical; ok && name && *name; name++)
        ok = check_name(r, "categorical", *name);
    for (const char *const *name = options->numeric; ok && name && *name; name++)
        ok = check_name(r, "numeric", *name);
    for (const wf_dim *levels = options->levels; ok && levels && levels->name; levels++)
        ok = check_name(r, "levels", levels->name);
    for (const wf_field_dims *dims = options->dims; ok && dims && dims->field; dims++)
        ok = check_name(r, "dims", dims->field);
    return ok;
}

bool wf_reader_skip(wf_table_reader *r, wf_field *field)
{
    field->wanted = false;
    if (r->options->columns || field->categorical)
        return false;
    const wf_unread_column unread = {field->name, *r->err};
    *r->err = (wf_error){0};
    return wf_list_add(&r->table->unread, unread, r->err);
}

static void clear_field(wf_field *field)
{
    free(field->values.items);
    field->values.items = NULL;
    wf_lexicon_clear(&field->words);
}

/* Cells */

static bool add_cell(wf_table_reader *r, wf_field *field, wf_tally *tally, double value)
{
    if (tally->count++ == 0)
        *tally = (wf_tally){1, field->values.count, r->line};
    return wf_list_add(&field->values, value, r->err);
}

bool wf_field_add_number(wf_table_reader *r, wf_field *field, double value)
{
    return add_cell(r, field, &field->numbers, value);
}

bool wf_field_add_word(wf_table_reader *r, wf_field *field, const char *word)
{
    char *converted = NULL;
    if (!is_ascii(word))
        word = converted = normalized(word, r->err);
    const int64_t position = word ? wf_lexicon_add(&field->words, word, r->err) : -1;
    free(converted);
    return position >= 0 && add_cell(r, field, &field->texts, (double)position);
}

bool wf_field_add_missing(wf_table_reader *r, wf_field *field)
{
    return add_cell(r, field, &field->missing, NAN);
}

/* What a field is */

static wf_phrase place_of_first(const wf_field *field, const wf_tally *tally)
{
    const wf_phrase name = wf_quoted(field->name);
    if (tally->line > 0)
        return wf_format("row %" PRId64 " (line %" PRId64 ") of the column %s", tally->first + 1,
                         tally->line, name.text);
    wf_phrase place = wf_format("the field %s", name.text);
    for (int d = 0; d < field->shape.rank; d++) {
        const wf_dim *dim = &field->shape.dims[d];
        place = wf_format("%s%s %s = %" PRId64, place.text, d ? "," : " at", dim->name,
                          tally->first / wf_shape_stride(&field->shape, dim->name) % dim->size + 1);
    }
    return place;
}

/* Such as "1,234", "$5" or "12 %": as categories they would pass unnoticed. */
static bool is_dressed_number(const char *word)
{
    bool has_digit = false;
    for (const char *c = word; *c; c++) {
        const bool sign = !has_digit && strchr("+-", *c);
        has_digit |= isdigit((unsigned char)*c) != 0;
        if (!sign && (unsigned char)*c < 0x80 && !strchr("0123456789.,'_%$() ", *c))
            return false;
    }
    return has_digit;
}

static bool has_dressed_numbers(const wf_field *field)
{
    int64_t count = 0;
    for (int64_t i = 0; i < field->words.count; i++)
        count += is_dressed_number(wf_lexicon_at(&field->words, i));
    return count * 2 > field->words.count;
}

static bool check_sorts(const wf_table_reader *r, const wf_field *field)
{
    if (field->categorical || field->coded || field->texts.count == 0 ||
        (field->numbers.count == 0 && !field->numeric && !has_dressed_numbers(field)))
        return true;
    const bool under_title = field->texts.first == 0 && field->numbers.count > 0 && r->line > 0 &&
                             !is_dressed_number(wf_lexicon_at(&field->words, 0));
    return wf_fail(
        r->err,
        "%s is not a number: %s; %swrite a plain number such as -1234.5 there, or list "
        "it in the option `na` if it means missing, or the column in `categorical`, or "
        "the others in `columns`",
        place_of_first(field, &field->texts).text, wf_quoted(wf_lexicon_at(&field->words, 0)).text,
        under_title ? "remove any title above the columns' names or units below them, " : "");
}

static bool has_rows(const wf_table *table, const wf_shape *shape)
{
    return wf_shape_find(shape, table->rows.name) >= 0;
}

static bool check_missing(const wf_table_reader *r, const wf_field *field)
{
    const wf_missing policy = r->options->missing;
    const bool droppable =
        has_rows(r->table, &field->shape) && field->missing.count < field->values.count;
    if (field->missing.count == 0 || (policy == WF_MISSING_DROP && droppable) ||
        (policy == WF_MISSING_KEEP && field->texts.count == 0))
        return true;
    wf_error_set(r->err, WF_FAILED, "%s is missing", place_of_first(field, &field->missing).text);
    if (field->missing.count > 1)
        wf_error_append(r->err, " (%s of its %s cells are)",
                        wf_format_count(field->missing.count).text,
                        wf_format_count(field->values.count).text);
    wf_error_append(r->err, "; fill it in, %sor list the other columns in the option `columns`",
                    droppable ? "drop such rows with {missing = \"drop\"}, " : "");
    return false;
}

/* A fault in a column of numbers stops the reading. One in a column of remarks, say, does not. */
static bool keep_field(wf_table_reader *r, wf_field *field)
{
    const bool as_written = levels_of(r, field->name).labels || field->numbers.count > 0;
    if (!(as_written || wf_field_settle_dates(r, field)) || !check_sorts(r, field) ||
        !check_missing(r, field))
        return (field->numbers.count == 0 || field->numbers.count < field->texts.count) &&
               wf_reader_skip(r, field);
    wf_tensor *t = field->texts.count > 0
                       ? wf_categorical_new(&field->shape, field->values.items, &field->words,
                                            levels_of(r, field->name), r->err)
                       : wf_tensor_new(WF_FLOAT64, &field->shape, field->values.items, r->err);
    const bool ok = t && wf_bundle_put(&r->table->columns, field->name, t, r->err);
    wf_tensor_unref(t);
    return ok;
}

/* R's row names are of use if they are words, and no column has the name of the rows. */
static void adopt_row_names(const wf_table_reader *r, wf_field *field)
{
    field->wanted = field->words.count == field->values.count &&
                    (field->coded || !has_dressed_numbers(field)) &&
                    !find_field(r, r->table->rows.name);
    field->name = r->table->rows.name;
}

/* As pandas and R number the rows. */
static bool only_counts(const wf_field *field)
{
    const double *values = field->values.items;
    bool counts = field->numbers.count == field->values.count;
    for (int64_t i = 0; counts && i < field->values.count; i++)
        counts = values[i] == (double)i + (values[0] == 1);
    return counts;
}

static void note_if_nameless(wf_table_reader *r, const wf_field *field)
{
    const bool has_cells = field->numbers.count + field->texts.count > 0;
    if (!field->wanted && has_cells && !r->options->columns && !only_counts(field))
        wf_reader_note(
            r, wf_format("column %td has no name, and is left out", field - r->fields.items + 1));
}

static bool keep_fields(wf_table_reader *r)
{
    for (wf_field *field = r->fields.items; field < r->fields.items + r->fields.count; field++) {
        if (field->row_names)
            adopt_row_names(r, field);
        if (field->row_names || !field->name[0])
            note_if_nameless(r, field);
        if (field->wanted && !keep_field(r, field))
            return false;
        clear_field(field); /* at once, so that only one column is ever held twice */
    }
    if (r->table->columns.count > 0)
        return true;
    return wf_fail(r->err, "%s",
                   r->table->unread.count ? r->table->unread.items[0].reason.message
                                          : "it has no column with a name");
}

/* Rows */

/* Zeroes the mask wherever the column has NaN, and returns how often. */
static int64_t mask_missing(const wf_table *table, const wf_tensor *column, double *mask)
{
    const int64_t stride = wf_shape_stride(wf_tensor_shape(column), table->rows.name);
    const double *values = wf_tensor_data(column);
    int64_t missing = 0;
    for (int64_t i = 0, count = wf_tensor_count(column); stride > 0 && i < count; i++) {
        if (isnan(values[i])) {
            mask[i / stride % table->rows.size] = 0;
            missing++;
        }
    }
    return missing;
}

static bool drop_missing(wf_table *table, wf_error *err)
{
    wf_tensor *mask = wf_tensor_new(WF_FLOAT64, &(wf_shape){1, {table->rows}}, NULL, err);
    if (!mask)
        return false;
    double *kept = wf_tensor_edit(mask);
    for (int64_t i = 0; i < table->rows.size; i++)
        kept[i] = 1;
    wf_phrase counts = {""};
    for (int64_t i = 0; i < table->columns.count; i++) {
        const wf_named_tensor *column = &table->columns.items[i];
        const int64_t missing = mask_missing(table, column->tensor, kept);
        if (missing > 0)
            counts = wf_format("%s%s%s in %s", counts.text, counts.text[0] ? ", " : "",
                               wf_format_count(missing).text, wf_quoted(column->name).text);
    }
    wf_table part = {0};
    const bool ok = !counts.text[0] || wf_table_filter(table, mask, &part, err);
    wf_tensor_unref(mask);
    if (!ok || !counts.text[0]) {
        wf_table_clear(&part);
        return ok;
    }
    part.dropped = wf_format("dropped %s of %s rows for missing cells: %s",
                             wf_format_count(table->rows.size - part.rows.size).text,
                             wf_format_count(table->rows.size).text, counts.text);
    wf_table_clear(table);
    *table = part;
    return table->rows.size > 0 ||
           wf_fail(err,
                   "no row is whole, with missing cells %s; list the columns that you need in "
                   "the option `columns`",
                   counts.text);
}

/* Leaves `labels` NULL if a value occurs twice. */
static bool read_row_labels(const wf_tensor *column, const wf_labels **labels, wf_error *err)
{
    const wf_dim *levels = wf_tensor_levels(column);
    const int64_t count = wf_tensor_count(column);
    if (count > levels->size)
        return true;
    const char **texts = wf_alloc_array(count, sizeof *texts, err);
    bool *seen = texts ? wf_alloc_array(levels->size, sizeof *seen, err) : NULL;
    bool distinct = seen != NULL;
    for (int64_t i = 0; distinct && i < count; i++) {
        const int64_t level = (int64_t)wf_tensor_get(column, i);
        texts[i] = wf_labels_at(levels->labels, level);
        distinct = !seen[level];
        seen[level] = true;
    }
    *labels = distinct ? wf_labels_intern(texts, count, err) : NULL;
    const bool ok = seen && (*labels || !distinct);
    free(texts);
    free(seen);
    return ok;
}

static bool relabel_column(wf_table *table, const wf_named_tensor *column, wf_error *err)
{
    wf_shape shape = *wf_tensor_shape(column->tensor);
    if (!has_rows(table, &shape))
        return true;
    shape.dims[wf_shape_find(&shape, table->rows.name)] = table->rows;
    const bool names_rows = wf_same(column->name, table->rows.name);
    wf_tensor *t = names_rows
                       ? wf_categorical_levels(&table->rows, err)
                       : wf_tensor_new(WF_FLOAT64, &shape, wf_tensor_data(column->tensor), err);
    if (t && !names_rows)
        wf_tensor_set_levels(t, wf_tensor_levels(column->tensor));
    const bool ok = t && wf_bundle_put(&table->columns, column->name, t, err);
    wf_tensor_unref(t);
    return ok;
}

/* The levels of the column that names the rows are then the rows' own dimension, in their order. */
static bool label_rows(wf_table_reader *r)
{
    wf_table *table = r->table;
    const wf_tensor *names = wf_bundle_get(&table->columns, table->rows.name);
    if (!names || !wf_tensor_levels(names) ||
        !wf_shape_equal(wf_tensor_shape(names), &(wf_shape){1, {table->rows}}))
        return true;
    bool ok = read_row_labels(names, &table->rows.labels, r->err);
    if (ok && table->rows.labels && levels_of(r, table->rows.name).labels)
        return wf_fail(r->err,
                       "%s labels the rows, so its levels are in their order; leave it out "
                       "of `levels`, or give `rows` another name",
                       wf_quoted(table->rows.name).text);
    for (int64_t i = 0; ok && table->rows.labels && i < table->columns.count; i++)
        ok = relabel_column(table, &table->columns.items[i], r->err);
    return ok;
}

static void doubt_levels(wf_table_reader *r)
{
    wf_table *table = r->table;
    for (int64_t i = 0; i < table->columns.count; i++) {
        const wf_dim *levels = wf_tensor_levels(table->columns.items[i].tensor);
        int64_t twins[2];
        if (levels && !levels_of(r, levels->name).labels && wf_levels_find_twins(levels, twins))
            wf_reader_note(r,
                           wf_format("%s and %s are different levels of %s; if they mean the same, "
                                     "spell them alike",
                                     wf_quoted(wf_labels_at(levels->labels, twins[0])).text,
                                     wf_quoted(wf_labels_at(levels->labels, twins[1])).text,
                                     wf_quoted(levels->name).text));
    }
}

/* Reading */

bool wf_reader_open(wf_table_reader *r, const char *path)
{
    r->file = wf_text_file_open(path, r->err);
    bool ok = r->file != NULL;
    while (ok && !r->ended && r->bytes.length == 0)
        ok = wf_reader_fill(r);
    return ok;
}

void wf_reader_close(wf_table_reader *r)
{
    wf_text_file_close(r->file);
    wf_text_clear(&r->notes);
    for (int64_t i = 0; i < r->fields.count; i++)
        clear_field(&r->fields.items[i]);
    free(r->fields.items);
    wf_text_clear(&r->bytes);
}

static bool read_format(wf_table_reader *r, const char *path)
{
    const char *start = wf_text_string(&r->bytes);
    start += strspn(start, " \t\r\n");
    const bool json = *start == '{' || (*start == '[' && strcasestr(path, ".json"));
    return json ? wf_read_stan_json(r) : wf_read_delimited(r);
}

bool wf_table_read(wf_table *table, const char *path, const wf_table_options *options,
                   wf_error *err)
{
    table->rows.name = wf_intern(options->rows, err);
    if (!table->rows.name || !wf_shape_check(&(wf_shape){1, {table->rows}}, err))
        return false;
    wf_table_reader r = {options, table, err};
    const bool ok = wf_reader_open(&r, path) && read_format(&r, path) && keep_fields(&r) &&
                    (options->missing != WF_MISSING_DROP || drop_missing(table, err)) &&
                    label_rows(&r);
    if (ok) {
        doubt_levels(&r);
        wf_reader_note(&r, wf_text_file_doubt(r.file));
        table->notes = r.notes;
        r.notes = (wf_text){0};
    }
    wf_reader_close(&r);
    if (!ok)
        wf_error_prefix(err, "cannot read the table '%s'", path);
    return ok;
}
