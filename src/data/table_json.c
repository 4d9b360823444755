/* Stan's data files: one object, whose fields are numbers and nested arrays of them. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "src/data/table_reader.h"

void wf_quote_non_finite(const char *text, wf_text *out)
{
    const char *copied = text;
    bool in_string = false;
    for (const char *c = text; *c; c++) {
        if (in_string && *c == '\\' && c[1])
            c++;
        else if (*c == '"')
            in_string = !in_string;
        else if (!in_string && (*c == 'N' || *c == 'I')) {
            const char *start = c - (c > text && strchr("+-", c[-1]));
            while (isalpha((unsigned char)c[1]))
                c++;
            wf_text_add_bytes(out, copied, start - copied);
            wf_text_add(out, "\"%.*s\"", (int)(c + 1 - start), start);
            copied = c + 1;
        }
    }
    wf_text_add_bytes(out, copied, (int64_t)strlen(copied));
}

/* A new reference to an object. */
static json_t *parse(wf_table_reader *r)
{
    while (!r->ended)
        if (!wf_reader_fill(r))
            return NULL;
    wf_text text = {0};
    wf_quote_non_finite(wf_text_string(&r->bytes), &text);
    wf_text_clear(&r->bytes);
    r->bytes = text;
    json_error_t fault;
    json_t *root =
        json_loads(wf_text_string(&text), JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &fault);
    if (json_is_object(root))
        return root;
    if (root)
        wf_error_set(r->err, WF_FAILED,
                     "it is a list, but must be one object with an array for "
                     "each column, as in {\"x\": [1, 2], \"y\": [3, 4]}");
    else
        wf_error_set(r->err, WF_FAILED, "line %d: %s", fault.line,
                     text.failed ? "there is not enough memory" : fault.text);
    json_decref(root);
    return NULL;
}

/* Shapes */

static const wf_names *names_for(const wf_table_reader *r, const wf_field *field)
{
    for (const wf_field_dims *dims = r->options->dims; dims && dims->field; dims++)
        if (wf_same(dims->field, field->name))
            return &dims->names;
    return NULL;
}

/* The sizes of the first array at each depth, with the names that the options give; else "". */
static bool measure(const wf_table_reader *r, wf_field *field, const json_t *value)
{
    wf_shape *shape = &field->shape;
    for (; json_is_array(value); value = json_array_get(value, 0)) {
        if (shape->rank == WF_MAX_RANK)
            return wf_fail(r->err, "the field %s has more than %d dimensions",
                           wf_quoted(field->name).text, WF_MAX_RANK);
        shape->dims[shape->rank++] = (wf_dim){"", (int64_t)json_array_size(value)};
    }
    const wf_names *names = names_for(r, field);
    if (!names)
        return true;
    if (wf_shape_count(shape) == 0 && names->count > shape->rank)
        shape->rank = names->count; /* [] is also an empty matrix. */
    if (names->count != shape->rank)
        return wf_fail(r->err, "the field %s has %d dimension%s, but `dims` names %d",
                       wf_quoted(field->name).text, shape->rank, shape->rank == 1 ? "" : "s",
                       names->count);
    for (int d = 0; d < shape->rank; d++)
        shape->dims[d].name = names->names[d];
    return true;
}

static bool could_be_rows(const wf_field *field, int64_t size)
{
    return field->wanted && field->shape.rank > 0 && !field->shape.dims[0].name[0] &&
           field->shape.dims[0].size == size;
}

/* The size that `dims` gives the rows; else N, if an array is that long; else the commonest length,
 * and the greater of a tie. */
static int64_t count_rows(const wf_table_reader *r, const json_t *root)
{
    const wf_field *end = r->fields.items + r->fields.count;
    for (const wf_field *field = r->fields.items; field < end; field++)
        if (wf_shape_find(&field->shape, r->table->rows.name) >= 0)
            return wf_shape_size(&field->shape, r->table->rows.name);
    const json_t *n = json_object_get(root, "N");
    int64_t best = 0;
    int64_t most = 0;
    for (const wf_field *field = r->fields.items; field < end; field++) {
        const int64_t size = field->shape.dims[0].size;
        int64_t votes = 0;
        for (const wf_field *other = r->fields.items; other < end; other++)
            votes += could_be_rows(other, size);
        if (votes > 0 && json_is_number(n) && json_number_value(n) == (double)size)
            return size;
        if (votes > most || (votes == most && votes > 0 && size > best)) {
            best = size;
            most = votes;
        }
    }
    return best;
}

/* No two fields share a dimension by default, other than the rows: equal sizes prove nothing. */
static bool name_dims(const wf_table_reader *r, wf_field *field)
{
    if (could_be_rows(field, r->table->rows.size))
        field->shape.dims[0].name = r->table->rows.name;
    for (int d = 0; d < field->shape.rank; d++) {
        wf_dim *dim = &field->shape.dims[d];
        if (!dim->name[0])
            dim->name = wf_intern(wf_format("%.200s_%d", field->name, d + 1).text, r->err);
        if (!dim->name)
            return false;
    }
    for (const wf_field *earlier = r->fields.items; earlier < field; earlier++) {
        wf_shape common = wf_shape_common(&earlier->shape, &field->shape);
        if (!wf_shape_merge(&common, &field->shape, r->err)) {
            wf_error_prefix(r->err, "the fields %s and %s", wf_quoted(earlier->name).text,
                            wf_quoted(field->name).text);
            return false;
        }
    }
    return wf_shape_check(&field->shape, r->err);
}

/* Values */

static bool add_value(wf_table_reader *r, wf_field *field, const json_t *value)
{
    const char *word = json_string_value(value);
    double number = json_is_number(value) ? json_number_value(value) : json_is_true(value);
    if (json_is_null(value) || (word && (!word[0] || wf_same(word, "NA"))))
        return wf_field_add_missing(r, field);
    if (field->categorical)
        return wf_field_add_word(r, field, word ? word : wf_format_real(number).text);
    if (word && !wf_parse_real(word, &number)) /* It reads "NaN", "Inf" and "-Infinity". */
        return wf_field_add_word(r, field, word);
    return wf_field_add_number(r, field, number);
}

static bool is_regular(const wf_shape *shape, const json_t *value, int depth)
{
    if (depth == shape->rank)
        return !json_is_array(value) && !json_is_object(value);
    bool regular =
        json_is_array(value) && (int64_t)json_array_size(value) == shape->dims[depth].size;
    for (size_t i = 0; regular && i < json_array_size(value); i++)
        regular = is_regular(shape, json_array_get(value, i), depth + 1);
    return regular;
}

static bool add_values(wf_table_reader *r, wf_field *field, const json_t *value)
{
    if (!json_is_array(value))
        return add_value(r, field, value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!add_values(r, field, json_array_get(value, i)))
            return false;
    return true;
}

static bool read_field(wf_table_reader *r, wf_field *field, const json_t *value)
{
    if (!measure(r, field, value))
        return false;
    if (is_regular(&field->shape, value, 0))
        return add_values(r, field, value);
    wf_error_set(r->err, WF_FAILED,
                 "the field %s has an object, or arrays of unequal lengths; flatten it, and add an "
                 "array of group numbers",
                 wf_quoted(field->name).text);
    field->shape = *WF_SCALAR;
    return wf_reader_skip(r, field);
}

static bool read_fields(wf_table_reader *r, json_t *root)
{
    const char *name;
    json_t *value;
    json_object_foreach(root, name, value)
    {
        wf_field *field = wf_reader_add_field(r, name);
        if (!field || (field->wanted && !read_field(r, field, value)))
            return false;
    }
    r->table->rows.size = count_rows(r, root);
    for (int64_t i = 0; i < r->fields.count; i++)
        if (!name_dims(r, &r->fields.items[i]))
            return false;
    return wf_reader_check_names(r);
}

bool wf_read_stan_json(wf_table_reader *r)
{
    const wf_table_options *options = r->options;
    if (options->na || options->separator || options->decimal || options->header)
        return wf_fail(r->err, "`header`, `na`, `separator` and `decimal` have no effect on JSON");
    json_t *root = parse(r);
    const bool ok = root && read_fields(r, root);
    json_decref(root);
    return ok;
}
