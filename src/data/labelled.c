#include "src/data/labelled.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/system.h"
#include "src/graph/labels.h"

enum { FILES = 2 };

static const char *const prefixes[FILES] = {WF_PACKED_DATA "train/", WF_PACKED_DATA "val/"};

typedef struct {
    int32_t id;
    int32_t segment;
} token;

typedef struct {
    wf_cells files[FILES]; /* the second may be empty */
    json_t *choices;
    /* Once it is ready. */
    wf_bundle fields;
    WF_LIST(int64_t) items[WF_SPLITS]; /* rows */
    WF_LIST(token) tokens;
    int64_t *starts; /* [rows + 1] of each row's tokens; NULL without texts */
} labelled;

static labelled *set_of(const wf_dataset *data)
{
    assert(data->kind == &wf_labelled_data);
    return data->state;
}

const wf_cells *wf_labelled_cells(const wf_dataset *data, wf_split file)
{
    const wf_cells *cells = &set_of(data)->files[file];
    return cells->rows > 0 ? cells : NULL;
}

int64_t wf_labelled_rows(const wf_dataset *data)
{
    return set_of(data)->files[0].rows + set_of(data)->files[1].rows;
}

json_t *wf_labelled_choices(const wf_dataset *data)
{
    return set_of(data)->choices;
}

/* Opening */

static bool finish(wf_dataset *data, wf_error *err)
{
    labelled *set = set_of(data);
    for (const wf_cells *cells = set->files; cells < set->files + FILES; cells++)
        data->digest = wf_hash(wf_text_string(&cells->bytes), (size_t)cells->bytes.length,
                               data->digest + (uint64_t)cells->columns);
    set->choices = json_object();
    return set->choices || wf_fail(err, "out of memory");
}

static bool read_file(wf_cells *cells, const char *path, wf_text *absolute, wf_error *err)
{
    if (wf_path_is_folder(path))
        return wf_fail(err, "'%s' is a folder; give the table in it, such as '%s/train.tsv'", path,
                       path);
    if (!wf_cells_read(cells, path, err))
        return false;
    wf_text_add(absolute, "%s", absolute->length > 0 ? "," : "");
    wf_path_add_absolute(absolute, path);
    return true;
}

static bool open_files(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err)
{
    labelled *set = set_of(data);
    char *first = wf_copy_string(source, err);
    char *comma = first ? wf_source_comma(first) : NULL;
    if (comma)
        *comma = '\0';
    const bool ok = first && read_file(&set->files[0], first, absolute, err) &&
                    (!comma || read_file(&set->files[1], comma + 1, absolute, err));
    free(first);
    return ok && finish(data, err);
}

static bool unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err)
{
    labelled *set = set_of(data);
    set->files[0].origin = wf_format("the table");
    set->files[1].origin = wf_format("the held-out table");
    return wf_cells_load(&set->files[0], prefixes[0], tensors, err) &&
           wf_cells_load(&set->files[1], prefixes[1], tensors, err) &&
           (set->files[0].rows > 0 || wf_fail(err, "the run's data is damaged: it has no rows")) &&
           finish(data, err);
}

static bool pack(const wf_cells *cells, const wf_cells *held_out, wf_bundle *tensors, wf_error *err)
{
    return wf_cells_save(cells, prefixes[0], tensors, err) &&
           (!held_out || wf_cells_save(held_out, prefixes[1], tensors, err));
}

bool wf_labelled_pack(const wf_dataset *data, wf_bundle *tensors, wf_error *err)
{
    return pack(wf_labelled_cells(data, WF_SPLIT_TRAIN), wf_labelled_cells(data, WF_SPLIT_EVAL),
                tensors, err);
}

wf_dataset *wf_dataset_of_cells(const char *label, const wf_cells *cells, const wf_cells *held_out,
                                wf_error *err)
{
    wf_bundle packed = {0};
    const bool ok = ((cells->rows > 0 && (!held_out || held_out->rows > 0)) ||
                     wf_fail(err, "the %stable has no rows", cells->rows ? "held-out " : "")) &&
                    pack(cells, held_out, &packed, err);
    wf_dataset *data = ok ? wf_dataset_unpack(label, wf_labelled_data.content, &packed, err) : NULL;
    wf_bundle_clear(&packed);
    return data;
}

static void forget_use(labelled *set)
{
    wf_bundle_clear(&set->fields);
    for (int split = 0; split < WF_SPLITS; split++)
        free(set->items[split].items);
    free(set->tokens.items);
    free(set->starts);
    *set = (labelled){{set->files[0], set->files[1]}, set->choices};
}

static void clear(wf_dataset *data)
{
    labelled *set = set_of(data);
    forget_use(set);
    for (int i = 0; i < FILES; i++)
        wf_cells_clear(&set->files[i]);
    json_decref(set->choices);
}

static bool describe(const wf_dataset *data, wf_text *text, wf_error *err)
{
    (void)err;
    const wf_cells *files = set_of(data)->files;
    wf_text_add(text, "%s row%s", wf_format_count(files[0].rows).text,
                files[0].rows == 1 ? "" : "s");
    if (files[1].rows > 0)
        wf_text_add(text, " and %s held out", wf_format_count(files[1].rows).text);
    wf_text_add(text, ", with the columns ");
    wf_cells_list(&files[0], text);
    return true;
}

/* Making it ready */

wf_split *wf_labelled_divide(const wf_dataset *data, double share, wf_error *err)
{
    const int64_t rows = wf_labelled_rows(data);
    const int64_t given = set_of(data)->files[1].rows;
    const int64_t drawn = given || share == 0 ? 0 : wf_max_i64(llround(share * (double)rows), 1);
    if (drawn >= rows) {
        wf_error_set(err, WF_FAILED, "holding out %g of %" PRId64 " row%s leaves none to train on",
                     share, rows, rows == 1 ? "" : "s");
        return NULL;
    }
    wf_split *splits = wf_alloc_array(rows, sizeof *splits, err);
    for (int64_t row = rows - given; splits && row < rows; row++)
        splits[row] = WF_SPLIT_EVAL;
    for (int64_t i = 0; splits && i < drawn; i++)
        splits[wf_example_item((wf_example){0, WF_SPLIT_EVAL, i}, rows)] = WF_SPLIT_EVAL;
    return splits;
}

bool wf_column_check_texts(const wf_column *column, wf_error *err)
{
    int64_t count = 0;
    int64_t first = 0;
    for (int64_t row = 0; row < column->rows; row++) {
        const char *text = wf_column_at(column, row);
        if (!text[strspn(text, " \t\r\n")] && count++ == 0)
            first = row;
    }
    return count == 0 ||
           wf_fail(err, "the column %s has no text in %s%s; fill it in, or remove the row%s",
                   wf_quoted(column->name).text, wf_column_place(column, first).text,
                   count > 1 ? wf_format(", nor in %s more", wf_format_count(count - 1).text).text
                             : "",
                   count > 1 ? "s" : "");
}

typedef struct {
    const wf_labelled_use *use;
    int sides;
    wf_column columns[2];
    wf_token_list texts[2];
    wf_token_list input;
    int64_t cut_count;
    int64_t first_cut;
    int64_t longest;
} encoder;

static bool frame_row(encoder *e, int64_t row, wf_error *err)
{
    const wf_vocab *vocab = e->use->vocab;
    wf_token_span spans[2];
    int64_t whole = wf_vocab_frame_size(vocab, e->sides == 2);
    for (int i = 0; i < e->sides; i++) {
        const char *text = wf_column_at(&e->columns[i], row);
        e->texts[i].count = 0;
        if (!wf_vocab_tokenize(vocab, text, (int64_t)strlen(text), &e->texts[i], err))
            return false;
        spans[i] = (wf_token_span){e->texts[i].items, e->texts[i].count};
        whole += spans[i].count;
    }
    e->longest = wf_max_i64(e->longest, whole);
    if (whole > e->use->length && e->cut_count++ == 0)
        e->first_cut = row;
    e->input.count = 0;
    return wf_vocab_frame(vocab, spans, e->sides == 2 ? &spans[1] : NULL, e->use->length, &e->input,
                          err);
}

static bool encode_rows(labelled *set, encoder *e, wf_error *err)
{
    for (int64_t row = 0; row < e->columns->rows; row++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (!frame_row(e, row, err))
            return false;
        for (const wf_token *t = e->input.items; t < e->input.items + e->input.count; t++)
            if (!wf_list_add(&set->tokens, ((token){t->id, t->segment}), err))
                return false;
        set->starts[row + 1] = set->tokens.count;
    }
    return true;
}

static bool encode(wf_dataset *data, const wf_labelled_use *use, wf_error *warning, wf_error *err)
{
    labelled *set = set_of(data);
    const int64_t rows = wf_labelled_rows(data);
    encoder e = {use, use->pair && use->pair[0] ? 2 : 1};
    set->starts = wf_alloc_array(rows + 1, sizeof *set->starts, err);
    bool ok = set->starts != NULL;
    for (int i = 0; ok && i < e.sides; i++)
        ok = wf_labelled_column(data, i == 0 ? use->text : use->pair, &e.columns[i], err) &&
             wf_column_check_texts(&e.columns[i], err);
    ok = ok && encode_rows(set, &e, err);
    if (ok && e.cut_count > 0)
        wf_error_set(warning, WF_FAILED,
                     "%s of the %s rows %s cut to length=%" PRId64 " tokens, first %s; the longest "
                     "has %" PRId64,
                     wf_format_count(e.cut_count).text, wf_format_count(rows).text,
                     e.cut_count == 1 ? "is" : "are", use->length,
                     wf_column_place(e.columns, e.first_cut).text, e.longest);
    free(e.texts[0].items);
    free(e.texts[1].items);
    free(e.input.items);
    return ok;
}

bool wf_labelled_ready(wf_dataset *data, const wf_labelled_use *use, wf_error *warning,
                       wf_error *err)
{
    labelled *set = set_of(data);
    forget_use(set);
    bool ok = !use->vocab || encode(data, use, warning, err);
    for (int64_t i = 0; ok && i < use->fields->count; i++) {
        const wf_named_tensor *field = &use->fields->items[i];
        assert(wf_tensor_shape(field->tensor)->dims[0].size == wf_labelled_rows(data));
        ok = wf_bundle_put(&set->fields, field->name, field->tensor, err);
    }
    for (int64_t row = 0; ok && row < wf_labelled_rows(data); row++)
        ok = wf_list_add(&set->items[use->splits[row]], row, err);
    data->holds_none_out = set->items[WF_SPLIT_EVAL].count == 0;
    return ok;
}

/* Examples */

static bool is_of_tokens(const char *field)
{
    return wf_same(field, "tokens") || wf_same(field, "segments") || wf_same(field, "mask");
}

static bool gives(const labelled *set, const wf_form *form, const wf_field *field)
{
    if (is_of_tokens(field->name))
        return set->starts && wf_form_sequence(form, field->name) > 0 &&
               wf_form_sequence(form, field->name) == wf_form_sequence(form, "tokens");
    if (wf_same(field->name, "present"))
        return field->shape.rank == 0;
    const wf_tensor *t = wf_bundle_get(&set->fields, field->name);
    return t &&
           wf_tensor_count(t) == wf_tensor_shape(t)->dims[0].size * wf_shape_count(&field->shape);
}

/* Until it is ready, it may give anything. */
static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const labelled *set = set_of(data);
    const bool ready = set->items[WF_SPLIT_TRAIN].count + set->items[WF_SPLIT_EVAL].count > 0;
    for (const wf_field *f = form->fields; ready && f < form->fields + form->count; f++)
        if (!gives(set, form, f))
            return wf_fail(err, "the model reads '%s' as %s, but the data has no such field",
                           f->name, wf_shape_text(&f->shape).text);
    return true;
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    return set_of(data)->items[split].count;
}

static void measure(const wf_dataset *data, wf_split split, int64_t first, int count,
                    wf_lengths *lengths)
{
    const labelled *set = set_of(data);
    for (int i = 0; i < count; i++) {
        const int64_t row = set->items[split].items[first + i];
        lengths[i] = (wf_lengths){0, set->starts ? set->starts[row + 1] - set->starts[row] : 0};
    }
}

/* The mask hides padding, so its id is 0. */
static void fill_tokens(const labelled *set, int64_t row, const wf_field *field, int32_t *values)
{
    const token *tokens = set->tokens.items + set->starts[row];
    const int64_t length = field->shape.dims[0].size;
    const int64_t count = wf_min_i64(set->starts[row + 1] - set->starts[row], length);
    const bool ids = wf_same(field->name, "tokens");
    const bool mask = wf_same(field->name, "mask");
    for (int64_t i = 0; i < count; i++)
        values[i] = mask ? 1 : ids ? tokens[i].id : tokens[i].segment;
    memset(values + count, 0, (size_t)(length - count) * sizeof *values);
}

static void fill_given(const wf_tensor *t, int64_t row, const wf_field *field, void *values)
{
    const int64_t count = wf_shape_count(&field->shape);
    const wf_dtype dtype = wf_tensor_dtype(t);
    wf_elements_convert(count, field->dtype, values, dtype,
                        (const char *)wf_tensor_data(t) + row * count * wf_dtype_size(dtype));
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const labelled *set = set_of(data);
    const int64_t row = set->items[example.split].items[example.index];
    for (int i = 0; i < form->count; i++) {
        const wf_field *field = &form->fields[i];
        if (is_of_tokens(field->name))
            fill_tokens(set, row, field, fields[i]);
        else if (wf_same(field->name, "present"))
            wf_elements_convert(1, field->dtype, fields[i], WF_INT32, &(int32_t){1});
        else
            fill_given(wf_bundle_get(&set->fields, field->name), row, field, fields[i]);
    }
}

static bool recognizes(const char *source)
{
    static const char *const tables[] = {"csv", "tsv", "json", "jsonl"};
    const wf_phrase extension = wf_path_extension(source);
    for (int i = 0; i < WF_COUNT(tables); i++)
        if (strcasecmp(extension.text, tables[i]) == 0)
            return !wf_path_is_folder(source);
    return false;
}

const wf_data_kind wf_labelled_data = {
    .name = "labelled",
    .content = "labelled",
    .help = "Texts and their labels, from the columns of a CSV, TSV or JSON file.",
    .takes_held_out = true,
    .state_size = sizeof(labelled),
    .open = open_files,
    .unpack = unpack,
    .clear = clear,
    .recognizes = recognizes,
    .describe = describe,
    .check = check,
    .count = count,
    .fill = fill,
    .measure = measure,
};
