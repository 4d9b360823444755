#include "src/graph/tensor.h"

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"

struct wf_tensor {
    atomic_int references;
    wf_dtype dtype;
    wf_shape shape;
    wf_dim levels; /* without labels unless it is categorical */
    alignas(WF_ALIGNMENT) unsigned char data[];
};

wf_tensor *wf_tensor_new(wf_dtype dtype, const wf_shape *shape, const void *values, wf_error *err)
{
    wf_shape kept = *shape;
    for (int i = 0; i < kept.rank; i++) {
        kept.dims[i].name = wf_intern(kept.dims[i].name, err);
        if (!kept.dims[i].name)
            return NULL;
    }
    if (!wf_shape_check(&kept, err))
        return NULL;
    const int64_t bytes = wf_shape_count(&kept) * wf_dtype_size(dtype);
    if (bytes > (1 << 20) && bytes > wf_memory_bytes()) {
        wf_error_set(err, WF_FAILED, "a tensor %s needs %s, but this machine has %s of memory",
                     wf_shape_text(&kept).text, wf_format_bytes(bytes).text,
                     wf_format_bytes(wf_memory_bytes()).text);
        return NULL;
    }
    wf_tensor *t = wf_alloc_aligned((int64_t)sizeof *t + bytes, err);
    if (!t)
        return NULL;
    atomic_init(&t->references, 1);
    t->dtype = dtype;
    t->shape = kept;
    t->levels = (wf_dim){0};
    if (values)
        memcpy(t->data, values, (size_t)bytes);
    else
        memset(t->data, 0, (size_t)bytes);
    return t;
}

wf_tensor *wf_tensor_scalar(wf_dtype dtype, double value, wf_error *err)
{
    wf_tensor *t = wf_tensor_new(dtype, WF_SCALAR, NULL, err);
    if (t)
        wf_element_set(dtype, t->data, 0, value);
    return t;
}

wf_tensor *wf_tensor_ref(wf_tensor *t)
{
    atomic_fetch_add(&t->references, 1);
    return t;
}

void wf_tensor_unref(wf_tensor *t)
{
    if (t && atomic_fetch_sub(&t->references, 1) == 1)
        free(t);
}

wf_dtype wf_tensor_dtype(const wf_tensor *t)
{
    return t->dtype;
}

const wf_shape *wf_tensor_shape(const wf_tensor *t)
{
    return &t->shape;
}

const void *wf_tensor_data(const wf_tensor *t)
{
    return t->data;
}

void *wf_tensor_edit(wf_tensor *t)
{
    return t->data;
}

int64_t wf_tensor_count(const wf_tensor *t)
{
    return wf_shape_count(&t->shape);
}

int64_t wf_tensor_bytes(const wf_tensor *t)
{
    return wf_tensor_count(t) * wf_dtype_size(t->dtype);
}

double wf_tensor_get(const wf_tensor *t, int64_t index)
{
    assert(index >= 0 && index < wf_tensor_count(t));
    return wf_element_get(t->dtype, t->data, index);
}

const wf_dim *wf_tensor_levels(const wf_tensor *t)
{
    return t->levels.labels ? &t->levels : NULL;
}

void wf_tensor_set_levels(wf_tensor *t, const wf_dim *levels)
{
    t->levels = levels ? *levels : (wf_dim){0};
}

static wf_named_tensor *find_item(const wf_bundle *bundle, const char *name)
{
    for (int64_t i = 0; bundle && i < bundle->count; i++)
        if (wf_same(bundle->items[i].name, name))
            return &bundle->items[i];
    return NULL;
}

bool wf_bundle_put(wf_bundle *bundle, const char *name, wf_tensor *t, wf_error *err)
{
    wf_named_tensor *item = find_item(bundle, name);
    if (!item) {
        const char *kept = wf_intern(name, err);
        if (!kept ||
            !wf_reserve(&bundle->items, &bundle->capacity, bundle->count + 1, sizeof *item, err))
            return false;
        item = &bundle->items[bundle->count++];
        *item = (wf_named_tensor){.name = kept};
    }
    wf_tensor *replaced = item->tensor;
    item->tensor = wf_tensor_ref(t);
    wf_tensor_unref(replaced);
    return true;
}

wf_tensor *wf_bundle_get(const wf_bundle *bundle, const char *name)
{
    const wf_named_tensor *item = find_item(bundle, name);
    return item ? item->tensor : NULL;
}

void wf_bundle_clear(wf_bundle *bundle)
{
    for (int64_t i = 0; i < bundle->count; i++)
        wf_tensor_unref(bundle->items[i].tensor);
    free(bundle->items);
    *bundle = (wf_bundle){0};
}
