#include "src/data/tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/graph/labels.h"

/* Stored tensors lose their levels, so those are packed as the shape of another. */
#define LEVELS WF_PACKED_DATA "levels/"
static const char *const prefixes[] = {WF_PACKED_DATA "train/", WF_PACKED_DATA "val/"};

enum { SPLITS = WF_SPLIT_EVAL + 1, HELD_OUT_PART = 10 };

typedef struct {
    wf_bundle packed;
    wf_bundle splits[SPLITS]; /* the same fields in the same order, unless the second is empty */
    int64_t counts[SPLITS];
    wf_form form;
    bool has_gaps[WF_MAX_FIELDS];
} tensor_set;

static bool put(wf_bundle *packed, const char *prefix, const char *name, wf_tensor *t,
                wf_error *err)
{
    wf_text full = {0};
    wf_text_add(&full, "%s%s", prefix, name);
    const bool ok = t && (!full.failed || wf_fail(err, "out of memory")) &&
                    wf_bundle_put(packed, wf_text_string(&full), t, err);
    wf_text_clear(&full);
    wf_tensor_unref(t);
    return ok;
}

/* Making one */

static bool pack_levels(wf_bundle *packed, const wf_form *form, wf_error *err)
{
    for (const wf_field *field = form->fields; field < form->fields + form->count; field++)
        if (field->levels.name &&
            !put(packed, LEVELS, field->name,
                 wf_tensor_new(WF_UINT8, &(wf_shape){1, {field->levels}}, NULL, err), err))
            return false;
    return true;
}

/* All the examples, or with `listed` some. */
static bool pack_split(wf_bundle *packed, wf_split split, const wf_bundle *fields,
                       const int64_t *listed, int64_t count, wf_error *err)
{
    for (const wf_named_tensor *f = fields->items; f < fields->items + fields->count; f++)
        if (!put(packed, prefixes[split], f->name,
                 listed ? wf_field_rows(f->tensor, listed, 0, count, err)
                        : wf_tensor_ref(f->tensor),
                 err))
            return false;
    return true;
}

static bool pack_given(wf_bundle *packed, const wf_bundle *given, const wf_form *form,
                       wf_error *err)
{
    wf_fields held = {0};
    const bool ok = wf_fields_match(&held, given, form, err) &&
                    pack_split(packed, WF_SPLIT_EVAL, &held.tensors, NULL, 0, err);
    wf_fields_clear(&held);
    if (!ok)
        wf_error_prefix(err, "the held-out data");
    return ok;
}

/* The held-out examples are scattered, as a table is often sorted by what is to be learned. */
static bool pack_divided(wf_bundle *packed, const wf_fields *fields, int64_t held, wf_error *err)
{
    const int64_t count = fields->examples.size;
    int64_t *order = wf_alloc_array(count, sizeof *order, err);
    for (int64_t i = 0; order && i < count; i++)
        order[i] = wf_example_item((wf_example){0, WF_SPLIT_EVAL, i}, count);
    const bool ok =
        order &&
        pack_split(packed, WF_SPLIT_TRAIN, &fields->tensors, order + held, count - held, err) &&
        pack_split(packed, WF_SPLIT_EVAL, &fields->tensors, order, held, err);
    free(order);
    return ok;
}

static bool count_held_out(wf_held_out held_out, int64_t count, int64_t *held, wf_error *err)
{
    *held = held_out.given || held_out.has_share ? 0 : count / HELD_OUT_PART;
    if (!held_out.has_share || held_out.share == 0)
        return true;
    if (!(held_out.share > 0 && held_out.share < 1))
        return wf_fail(err, "the share that is held out is %g, but must be from 0 and below 1",
                       held_out.share);
    *held = wf_max_i64(llround(held_out.share * (double)count), 1);
    return *held < count ||
           wf_fail(err, "holding out %g of %" PRId64 " example%s leaves none to train on",
                   held_out.share, count, count == 1 ? "" : "s");
}

wf_dataset *wf_dataset_of_fields(const char *label, const wf_fields *fields, wf_held_out held_out,
                                 wf_error *err)
{
    wf_form form;
    wf_bundle packed = {0};
    int64_t held;
    const bool ok =
        wf_form_of_fields(&fields->tensors, &form, err) &&
        count_held_out(held_out, fields->examples.size, &held, err) &&
        (held > 0 ? pack_divided(&packed, fields, held, err)
                  : pack_split(&packed, WF_SPLIT_TRAIN, &fields->tensors, NULL, 0, err)) &&
        (!held_out.given || pack_given(&packed, held_out.given, &form, err)) &&
        pack_levels(&packed, &form, err);
    wf_dataset *data = ok ? wf_dataset_unpack(label, wf_tensors_data.content, &packed, err) : NULL;
    wf_bundle_clear(&packed);
    return data;
}

/* Unpacking, which trusts nothing */

static bool damaged(const char *name, wf_error *err)
{
    return wf_fail(err, "the run's data is damaged at '%s'", name);
}

static bool take_field(tensor_set *set, wf_split split, const wf_named_tensor *item, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(item->tensor);
    if (wf_shape_find(shape, WF_BATCH) != 0 || shape->dims[0].size < 1 ||
        (set->counts[split] > 0 && shape->dims[0].size != set->counts[split]))
        return damaged(item->name, err);
    set->counts[split] = shape->dims[0].size;
    return wf_bundle_put(&set->splits[split], item->name + strlen(prefixes[split]), item->tensor,
                         err);
}

static bool take_levels(tensor_set *set, const wf_named_tensor *item, wf_error *err)
{
    const int at = wf_form_find(&set->form, item->name + strlen(LEVELS));
    if (at < 0 || wf_tensor_shape(item->tensor)->rank != 1)
        return damaged(item->name, err);
    set->form.fields[at].levels = wf_tensor_shape(item->tensor)->dims[0];
    return true;
}

static bool survey_field(tensor_set *set, int index, wf_error *err)
{
    const wf_field *field = &set->form.fields[index];
    for (int split = 0; split < SPLITS && set->counts[split] > 0; split++) {
        const wf_bundle *fields = &set->splits[split];
        if (index >= fields->count || !wf_same(fields->items[index].name, field->name))
            return damaged(field->name, err);
        const wf_tensor *t = fields->items[index].tensor;
        const wf_shape shape = wf_shape_without(wf_tensor_shape(t), WF_NAMES(WF_BATCH));
        if (wf_tensor_dtype(t) != field->dtype || !wf_shape_equal(&shape, &field->shape))
            return damaged(field->name, err);
        set->has_gaps[index] |= wf_field_first_gap(t) >= 0;
    }
    return true;
}

static bool unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err)
{
    tensor_set *set = data->state;
    const wf_named_tensor *end = tensors->items + tensors->count;
    for (const wf_named_tensor *t = tensors->items; t < end; t++) {
        if (wf_starts_with(t->name, WF_PACKED_DATA) &&
            !wf_bundle_put(&set->packed, t->name, t->tensor, err))
            return false;
        for (int split = 0; split < SPLITS; split++)
            if (wf_starts_with(t->name, prefixes[split]) &&
                !take_field(set, (wf_split)split, t, err))
                return false;
    }
    bool ok = (set->counts[WF_SPLIT_TRAIN] > 0 || damaged(prefixes[WF_SPLIT_TRAIN], err)) &&
              wf_form_of_fields(&set->splits[WF_SPLIT_TRAIN], &set->form, err);
    for (const wf_named_tensor *t = tensors->items; ok && t < end; t++)
        ok = !wf_starts_with(t->name, LEVELS) || take_levels(set, t, err);
    for (int i = 0; ok && i < set->form.count; i++)
        ok = survey_field(set, i, err);
    data->holds_none_out = set->counts[WF_SPLIT_EVAL] == 0;
    data->digest = wf_digest_of_tensors(&set->packed, WF_PACKED_DATA);
    return ok;
}

/* The kind */

static bool open_file(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err)
{
    (void)data;
    (void)absolute;
    return wf_fail(err,
                   "this model learns from tensors, which '%s' cannot give it; in Lua, call "
                   "train(nn.model(...), data)",
                   source);
}

static void clear(wf_dataset *data)
{
    tensor_set *set = data->state;
    wf_bundle_clear(&set->packed);
    for (int split = 0; split < SPLITS; split++)
        wf_bundle_clear(&set->splits[split]);
}

static bool describe(const wf_dataset *data, wf_text *text, wf_error *err)
{
    (void)err;
    const tensor_set *set = data->state;
    wf_text_add(text, "%s examples to train on, and %s held out",
                wf_format_count(set->counts[WF_SPLIT_TRAIN]).text,
                wf_format_count(set->counts[WF_SPLIT_EVAL]).text);
    return true;
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const tensor_set *set = data->state;
    for (const wf_field *field = form->fields; field < form->fields + form->count; field++) {
        const int at = wf_form_find(&set->form, field->name);
        if (at < 0 || !wf_shape_equal(&set->form.fields[at].shape, &field->shape))
            return wf_fail(err, "the model reads '%s' as %s, but the data has no such field",
                           field->name, wf_shape_text(&field->shape).text);
        if (set->has_gaps[at])
            return wf_fail(err,
                           "the field '%s' has missing or infinite values; leave those examples "
                           "out, as data.table does with {missing = 'drop'}, or fill them in",
                           field->name);
    }
    return true;
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    const tensor_set *set = data->state;
    return split <= WF_SPLIT_EVAL ? set->counts[split] : 0;
}

/* A model's fields mostly come in the data's order, so the search starts after the last find. */
static int find_from(const wf_form *form, const char *name, int start)
{
    int at = start % form->count;
    while (!wf_same(form->fields[at].name, name))
        at = (at + 1) % form->count;
    return at;
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const tensor_set *set = data->state;
    const int64_t item = wf_example_item(example, set->counts[example.split]);
    int at = -1;
    for (int i = 0; i < form->count; i++) {
        at = find_from(&set->form, form->fields[i].name, at + 1);
        const wf_field *own = &set->form.fields[at];
        const char *values = wf_tensor_data(set->splits[example.split].items[at].tensor);
        wf_elements_convert(wf_shape_count(&own->shape), form->fields[i].dtype, fields[i],
                            own->dtype, values + item * wf_field_bytes(own));
    }
}

const wf_data_kind wf_tensors_data = {
    .name = "tensors",
    .content = "tensors",
    .help = "Tensors or columns that share a dimension of examples.",
    .state_size = sizeof(tensor_set),
    .open = open_file,
    .unpack = unpack,
    .clear = clear,
    .describe = describe,
    .check = check,
    .count = count,
    .fill = fill,
};

const wf_form *wf_tensors_form(const wf_dataset *data)
{
    return &((const tensor_set *)data->state)->form;
}

bool wf_tensors_pack(const wf_dataset *data, wf_bundle *tensors, wf_error *err)
{
    const wf_bundle *packed = &((const tensor_set *)data->state)->packed;
    for (int64_t i = 0; i < packed->count; i++)
        if (!wf_bundle_put(tensors, packed->items[i].name, packed->items[i].tensor, err))
            return false;
    return true;
}

/* A new tensor: the examples of one field, and then those of the other. */
static wf_tensor *joined(const wf_tensor *first, const wf_tensor *second, wf_error *err)
{
    wf_shape shape = *wf_tensor_shape(first);
    shape.dims[0] = (wf_dim){WF_BATCH, shape.dims[0].size + wf_tensor_shape(second)->dims[0].size};
    wf_tensor *t = wf_tensor_new(wf_tensor_dtype(first), &shape, NULL, err);
    if (!t)
        return NULL;
    char *to = wf_tensor_edit(t);
    memcpy(to, wf_tensor_data(first), (size_t)wf_tensor_bytes(first));
    memcpy(to + wf_tensor_bytes(first), wf_tensor_data(second), (size_t)wf_tensor_bytes(second));
    wf_tensor_set_levels(t, wf_tensor_levels(first));
    return t;
}

static bool add_both_splits(const tensor_set *set, wf_bundle *fields, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < set->splits[WF_SPLIT_TRAIN].count; i++) {
        const wf_named_tensor *field = &set->splits[WF_SPLIT_TRAIN].items[i];
        wf_tensor *t = joined(field->tensor, set->splits[WF_SPLIT_EVAL].items[i].tensor, err);
        ok = t && wf_bundle_put(fields, field->name, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

bool wf_tensors_split(const wf_dataset *data, wf_split split, wf_bundle *fields, wf_error *err)
{
    const tensor_set *set = data->state;
    if (split == WF_SPLITS && !data->holds_none_out)
        return add_both_splits(set, fields, err);
    split = split == WF_SPLITS ? WF_SPLIT_TRAIN : split;
    if (count(data, NULL, split) == 0)
        return wf_fail(err, "the data has no examples in the split %s", wf_split_name(split));
    const wf_bundle *own = &set->splits[split];
    for (int64_t i = 0; i < own->count; i++)
        if (!wf_bundle_put(fields, own->items[i].name, own->items[i].tensor, err))
            return false;
    return true;
}

int64_t wf_tensors_bytes(const wf_dataset *data)
{
    const wf_bundle *packed = &((const tensor_set *)data->state)->packed;
    int64_t bytes = 0;
    for (int64_t i = 0; i < packed->count; i++)
        bytes += wf_tensor_bytes(packed->items[i].tensor);
    return bytes;
}

const wf_dim *wf_tensors_levels(const wf_bundle *tensors, const char *field)
{
    for (const wf_named_tensor *t = tensors->items; t < tensors->items + tensors->count; t++)
        if (wf_starts_with(t->name, LEVELS) && wf_same(t->name + strlen(LEVELS), field) &&
            wf_tensor_shape(t->tensor)->rank == 1)
            return wf_tensor_shape(t->tensor)->dims;
    return NULL;
}
