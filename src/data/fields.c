#include "src/data/fields.h"

#include <inttypes.h>
#include <math.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/labels.h"

void wf_fields_clear(wf_fields *fields)
{
    wf_bundle_clear(&fields->tensors);
    *fields = (wf_fields){0};
}

static wf_field field_of(const char *name, const wf_tensor *t, const char *examples)
{
    const wf_dim *levels = wf_tensor_levels(t);
    return (wf_field){name, wf_tensor_dtype(t),
                      wf_shape_without(wf_tensor_shape(t), WF_NAMES(examples)),
                      levels ? *levels : (wf_dim){0}};
}

bool wf_form_of_fields(const wf_bundle *tensors, wf_form *form, wf_error *err)
{
    if (tensors->count > WF_MAX_FIELDS)
        return wf_fail(err,
                       "the data has %" PRId64 " fields, and a model can take %d; put columns side "
                       "by side in one tensor, as table:matrix does",
                       tensors->count, WF_MAX_FIELDS);
    form->count = (int)tensors->count;
    for (int i = 0; i < form->count; i++)
        form->fields[i] = field_of(tensors->items[i].name, tensors->items[i].tensor, WF_BATCH);
    return true;
}

uint64_t wf_digest_of_tensors(const wf_bundle *tensors, const char *prefix)
{
    uint64_t digest = 0;
    for (const wf_named_tensor *t = tensors->items; t < tensors->items + tensors->count; t++) {
        if (!wf_starts_with(t->name, prefix))
            continue;
        const wf_phrase shape = wf_shape_text(wf_tensor_shape(t->tensor));
        digest = wf_hash(t->name, strlen(t->name), digest);
        digest = wf_hash(shape.text, strlen(shape.text), digest);
        digest = wf_hash(wf_tensor_data(t->tensor), (size_t)wf_tensor_bytes(t->tensor), digest);
    }
    return digest;
}

int64_t wf_field_first_gap(const wf_tensor *t)
{
    const int64_t count = wf_dtype_is_real(wf_tensor_dtype(t)) ? wf_tensor_count(t) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(wf_tensor_get(t, i)))
            return i / wf_shape_stride(wf_tensor_shape(t), WF_BATCH);
    return -1;
}

wf_tensor *wf_field_rows(const wf_tensor *t, const int64_t *listed, int64_t first, int64_t count,
                         wf_error *err)
{
    wf_shape shape = *wf_tensor_shape(t);
    const int64_t bytes = wf_shape_stride(&shape, WF_BATCH) * wf_dtype_size(wf_tensor_dtype(t));
    shape.dims[0].size = count;
    wf_tensor *rows = wf_tensor_new(wf_tensor_dtype(t), &shape, NULL, err);
    if (!rows)
        return NULL;
    const char *from = wf_tensor_data(t);
    char *to = wf_tensor_edit(rows);
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * bytes, from + (listed ? listed[i] : first + i) * bytes, (size_t)bytes);
    wf_tensor_set_levels(rows, wf_tensor_levels(t));
    return rows;
}

wf_tensor *wf_tensor_arranged(wf_tensor *t, wf_dtype dtype, const wf_shape *shape, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    if (!g)
        return NULL;
    wf_value *x = wf_broadcast(g, wf_cast(g, wf_constant(g, t), dtype), shape);
    const wf_request request = {.graph = g, .outputs = &x, .output_count = 1};
    wf_tensor *result = NULL;
    if (wf_graph_check(g, err))
        wf_evaluate(&request, NULL, NULL, (wf_key){0}, &result, err);
    wf_graph_free(g);
    return result;
}

/* A new tensor: [WF_BATCH, the field's dimensions], of the field's type and with its levels. */
static wf_tensor *arranged(wf_tensor *t, const wf_field *field, wf_dim examples, wf_error *err)
{
    wf_shape shape = {1, {{examples.name ? examples.name : WF_BATCH, examples.size}}};
    wf_tensor *ordered = wf_shape_extend(&shape, &field->shape, err)
                             ? wf_tensor_arranged(t, field->dtype, &shape, err)
                             : NULL;
    shape.dims[0].name = WF_BATCH;
    wf_tensor *result =
        ordered ? wf_tensor_new(field->dtype, &shape, wf_tensor_data(ordered), err) : NULL;
    wf_tensor_unref(ordered);
    if (result && field->levels.name)
        wf_tensor_set_levels(result, &field->levels);
    return result;
}

/* Takes over `t`, which may be NULL. */
static bool add(wf_fields *fields, const char *name, wf_tensor *t, wf_error *err)
{
    const bool ok = t && wf_bundle_put(&fields->tensors, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

/* Makes `own` the dimension of examples, or checks that it is that. */
static bool agree_on_examples(wf_fields *fields, const char *name, wf_dim own, wf_error *err)
{
    const wf_dim had = fields->examples;
    if (own.size < 1)
        return wf_fail(err, "the field '%s' has no examples", name);
    if (fields->tensors.count == 0) {
        fields->examples = own;
        return true;
    }
    const char *first = fields->tensors.items[0].name;
    if (had.name && own.name ? !wf_same(had.name, own.name) : had.name != own.name)
        return wf_fail(err,
                       "the examples of '%s' run along '%s', and those of '%s' along '%s'; give "
                       "them one name",
                       first, had.name ? had.name : "nothing", name,
                       own.name ? own.name : "nothing");
    if (had.size != own.size)
        return wf_fail(err,
                       "the field '%s' has %" PRId64 " examples along '%s', but '%s' has %" PRId64,
                       first, had.size, own.name, name, own.size);
    if (!wf_dim_labels_agree(&had, &own))
        return wf_fail(err, "the fields '%s' and '%s' have different labels along '%s'", first,
                       name, own.name);
    if (wf_dim_labels(&own))
        fields->examples = own;
    return true;
}

/* Gathering */

static bool all_begin_with(const wf_bundle *given, const char *name)
{
    for (int64_t i = 0; i < given->count; i++)
        if (wf_shape_find(wf_tensor_shape(given->items[i].tensor), name) != 0)
            return false;
    return true;
}

static const char *find_examples(const wf_bundle *given, wf_phrase *remark, wf_error *err)
{
    wf_shape shared = *wf_tensor_shape(given->items[0].tensor);
    for (int64_t i = 0; i < given->count; i++) {
        const wf_shape *shape = wf_tensor_shape(given->items[i].tensor);
        shared = wf_shape_common(&shared, shape);
        if (shared.rank > 0)
            continue;
        wf_error_set(err, WF_FAILED,
                     "all fields need one dimension of examples, but '%s' is %s and '%s' is %s; "
                     "rename one, or use a value that is the same for all examples directly",
                     given->items[0].name,
                     wf_shape_text(wf_tensor_shape(given->items[0].tensor)).text,
                     given->items[i].name, wf_shape_text(shape).text);
        return NULL;
    }
    if (wf_shape_find(&shared, WF_BATCH) >= 0)
        return WF_BATCH;
    const char *first = shared.dims[0].name;
    if (shared.rank == 1)
        return first;
    if (!all_begin_with(given, first)) {
        wf_error_set(err, WF_FAILED,
                     "all fields have %s; say which counts the examples, as in {examples = '%s'}",
                     wf_shape_text(&shared).text, first);
        return NULL;
    }
    *remark = wf_format("taking '%s' as the examples; {examples = '%s'} would choose another",
                        first, shared.dims[1].name);
    return first;
}

static bool gather(wf_fields *fields, const wf_named_tensor *given, const char *examples,
                   wf_dtype real, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(given->tensor);
    const int at = wf_shape_require(shape, examples, err);
    if (at < 0) {
        wf_error_prefix(err, "the field '%s' has no examples", given->name);
        return false;
    }
    wf_field field = field_of(given->name, given->tensor, examples);
    if (wf_shape_find(&field.shape, WF_BATCH) >= 0)
        return wf_fail(err,
                       "the field '%s' has a dimension '" WF_BATCH "', which is what a model calls "
                       "the examples; rename it",
                       given->name);
    if (wf_dtype_is_real(field.dtype) || field.levels.name)
        field.dtype = field.levels.name ? WF_INT32 : real;
    return agree_on_examples(fields, given->name, shape->dims[at], err) &&
           add(fields, given->name, arranged(given->tensor, &field, fields->examples, err), err);
}

bool wf_fields_gather(wf_fields *fields, const wf_bundle *given, const char *examples,
                      wf_dtype real, wf_error *err)
{
    if (given->count == 0)
        return wf_fail(err, "the data has no fields; give tensors by name, as in {x = x, y = y}");
    if (!examples)
        examples = find_examples(given, &fields->remark, err);
    bool ok = examples != NULL;
    for (int64_t i = 0; ok && i < given->count; i++)
        ok = gather(fields, &given->items[i], examples, real, err);
    return ok;
}

/* Matching */

static bool refuse_absent(const wf_bundle *given, const wf_form *form, const char *name,
                          wf_error *err)
{
    wf_error_set(err, WF_FAILED, "the data has no field '%s'; it needs", name);
    for (int i = 0; i < form->count; i++)
        wf_error_append(err, "%s '%s'", i ? "," : "", form->fields[i].name);
    wf_error_append(err, ", and has%s", given->count ? "" : " none");
    for (int64_t i = 0; i < given->count; i++)
        wf_error_append(err, "%s '%s'", i ? "," : "", given->items[i].name);
    return false;
}

static bool check_shape(const wf_shape *shape, const wf_field *field, wf_error *err)
{
    if (!wf_shape_check_labels(shape, &field->shape, err)) {
        wf_error_prefix(err, "the field '%s' is not as it was in training", field->name);
        return false;
    }
    return (wf_shape_covers(shape, &field->shape) && shape->rank <= field->shape.rank + 1) ||
           wf_fail(err,
                   "the field '%s' is %s, but the model reads %s of each example, with one more "
                   "dimension for the examples",
                   field->name, wf_shape_text(shape).text,
                   field->shape.rank ? wf_shape_text(&field->shape).text : "one number");
}

static bool refuse_level(const wf_field *field, const char *label, wf_error *err)
{
    wf_error_set(err, WF_FAILED,
                 "the field '%s' has the level %s, which the model was not trained on; it knows",
                 field->name, wf_quoted(label).text);
    enum { SHOWN = 8 };
    for (int64_t i = 0; i < wf_min_i64(field->levels.size, SHOWN); i++)
        wf_error_append(err, "%s %s", i ? "," : "", wf_position_text(&field->levels, i).text);
    if (field->levels.size > SHOWN)
        wf_error_append(err, " and %" PRId64 " more", field->levels.size - SHOWN);
    return false;
}

/* The class value among the field's levels of one element; -1 on failure. */
static int64_t class_of(const wf_tensor *t, int64_t index, const wf_field *field, wf_error *err)
{
    const double value = wf_tensor_get(t, index);
    const wf_dim *own = wf_tensor_levels(t);
    if (own && wf_dim_labels(own) && wf_dim_labels(&field->levels)) {
        const char *label = wf_labels_at(own->labels, (int64_t)value);
        const int64_t found = wf_labels_find(field->levels.labels, label);
        if (found < 0)
            refuse_level(field, label, err);
        return found;
    }
    if (value >= 0 && value < (double)field->levels.size && value == floor(value))
        return (int64_t)value;
    wf_error_set(err, WF_FAILED,
                 "the field '%s' has the value %g, but needs a categorical, or whole numbers from "
                 "0 to %" PRId64,
                 field->name, value, field->levels.size - 1);
    return -1;
}

static wf_tensor *recoded(const wf_tensor *t, const wf_field *field, wf_error *err)
{
    wf_tensor *ids = wf_tensor_new(WF_INT32, wf_tensor_shape(t), NULL, err);
    for (int64_t i = 0; ids && i < wf_tensor_count(t); i++) {
        const int64_t id = class_of(t, i, field, err);
        if (id < 0) {
            wf_tensor_unref(ids);
            return NULL;
        }
        ((int32_t *)wf_tensor_edit(ids))[i] = (int32_t)id;
    }
    return ids;
}

/* A cast to whole numbers would round and saturate without a word. */
static bool check_numbers(const wf_tensor *t, const wf_field *field, wf_error *err)
{
    if (wf_tensor_levels(t))
        return wf_fail(err, "the field '%s' is categorical, but the model was trained on numbers",
                       field->name);
    if (wf_dtype_is_real(field->dtype) || wf_tensor_dtype(t) == field->dtype)
        return true;
    for (int64_t i = 0; i < wf_tensor_count(t); i++) {
        int32_t room;
        wf_element_set(field->dtype, &room, 0, wf_tensor_get(t, i));
        if (wf_element_get(field->dtype, &room, 0) != wf_tensor_get(t, i))
            return wf_fail(err, "the field '%s' has the value %g, but the model reads %s",
                           field->name, wf_tensor_get(t, i),
                           field->dtype == WF_UINT8 ? "whole numbers from 0 to 255"
                                                    : "whole numbers");
    }
    return true;
}

static bool match(wf_fields *fields, wf_tensor *t, const wf_field *field, wf_error *err)
{
    if (!check_shape(wf_tensor_shape(t), field, err))
        return false;
    const wf_shape extra = wf_shape_minus(wf_tensor_shape(t), &field->shape);
    if (!agree_on_examples(fields, field->name, extra.rank ? extra.dims[0] : (wf_dim){NULL, 1},
                           err))
        return false;
    if (!field->levels.name)
        return check_numbers(t, field, err) &&
               add(fields, field->name, arranged(t, field, fields->examples, err), err);
    wf_tensor *ids = recoded(t, field, err);
    const bool ok =
        ids && add(fields, field->name, arranged(ids, field, fields->examples, err), err);
    wf_tensor_unref(ids);
    return ok;
}

bool wf_fields_match(wf_fields *fields, const wf_bundle *given, const wf_form *form, wf_error *err)
{
    for (const wf_field *field = form->fields; field < form->fields + form->count; field++) {
        wf_tensor *t = wf_bundle_get(given, field->name);
        if (!t)
            return refuse_absent(given, form, field->name, err);
        if (!match(fields, t, field, err))
            return false;
    }
    return true;
}
