/* The form of examples, their order, and whole batches of them. */
#include <inttypes.h>

#include "src/base/random.h"
#include "src/data/dataset.h"
#include "src/graph/build.h"

enum { FEISTEL_ROUNDS = 6 };

static bool add_field(wf_form *form, const wf_value *input, int64_t *batch, wf_error *err)
{
    const int64_t size = input->shape.dims[0].size;
    if (form->count == WF_MAX_FIELDS)
        return wf_fail(err, "a model can read at most %d fields of its data", WF_MAX_FIELDS);
    if (size < 1 || (form->count > 0 && size != *batch))
        return wf_fail(err, "the input '%s' has a batch of %" PRId64 ", which does not fit",
                       wf_value_name(input), size);
    *batch = size;
    form->fields[form->count++] = (wf_field){wf_value_name(input), input->dtype,
                                             wf_shape_without(&input->shape, WF_NAMES(WF_BATCH))};
    return true;
}

bool wf_form_of_graph(const wf_graph *g, wf_form *form, int64_t *batch, wf_error *err)
{
    form->count = 0;
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_input(x) && wf_shape_find(&x->shape, WF_BATCH) == 0 &&
            !add_field(form, x, batch, err))
            return false;
    }
    return form->count > 0 || wf_fail(err, "the model has no input that begins with the batch");
}

int wf_form_find(const wf_form *form, const char *name)
{
    for (int i = 0; i < form->count; i++)
        if (wf_same(form->fields[i].name, name))
            return i;
    return -1;
}

int64_t wf_form_sequence(const wf_form *form, const char *name)
{
    const int index = wf_form_find(form, name);
    if (index < 0)
        return 0;
    const wf_field *field = &form->fields[index];
    return field->dtype == WF_INT32 && field->shape.rank == 1 ? field->shape.dims[0].size : 0;
}

int64_t wf_field_bytes(const wf_field *field)
{
    return wf_shape_count(&field->shape) * wf_dtype_size(field->dtype);
}

/* A Feistel network: a permutation of the numbers of 2 * half bits that needs no table. */
static uint64_t scramble(uint64_t number, int half, wf_key key)
{
    const uint64_t mask = (UINT64_C(1) << half) - 1;
    const uint64_t site = wf_random_site("data/order");
    uint64_t high = number >> half;
    uint64_t low = number & mask;
    for (uint64_t round = 0; round < FEISTEL_ROUNDS; round++) {
        wf_random random = wf_random_start(key, site + round, low);
        const uint64_t mixed = high ^ (wf_random_bits(&random) & mask);
        high = low;
        low = mixed;
    }
    return high << half | low;
}

wf_key wf_example_epoch(wf_example example, int64_t count)
{
    if (example.split != WF_SPLIT_TRAIN)
        return (wf_key){0};
    return (wf_key){example.seed, (uint64_t)(example.index / count)};
}

int64_t wf_example_item(wf_example example, int64_t count)
{
    int half = 1;
    while (INT64_C(1) << 2 * half < count)
        half++;
    /* Following a cycle until it comes back below `count` leaves a permutation of those. */
    uint64_t item = (uint64_t)(example.index % count);
    do
        item = scramble(item, half, wf_example_epoch(example, count));
    while (item >= (uint64_t)count);
    return (int64_t)item;
}

void *wf_field_batch(const wf_field *field, int64_t count, wf_bundle *feeds, wf_error *err)
{
    wf_shape shape = {1, {{WF_BATCH, count}}};
    if (!wf_shape_extend(&shape, &field->shape, err))
        return NULL;
    wf_tensor *t = wf_tensor_new(field->dtype, &shape, NULL, err);
    void *data = t ? wf_tensor_edit(t) : NULL;
    const bool held = t && wf_bundle_put(feeds, field->name, t, err);
    wf_tensor_unref(t);
    return held ? data : NULL;
}

bool wf_dataset_batch(const wf_dataset *data, const wf_form *form, wf_example first, int64_t count,
                      wf_bundle *feeds, wf_error *err)
{
    if (!data->kind->check(data, form, err))
        return false;
    void *fields[WF_MAX_FIELDS] = {0};
    for (int i = 0; i < form->count; i++) {
        fields[i] = wf_field_batch(&form->fields[i], count, feeds, err);
        if (!fields[i])
            return false;
    }
    for (wf_example example = first; example.index < first.index + count; example.index++) {
        data->kind->fill(data, form, example, fields);
        for (int i = 0; i < form->count; i++)
            fields[i] = (char *)fields[i] + wf_field_bytes(&form->fields[i]);
    }
    return true;
}
