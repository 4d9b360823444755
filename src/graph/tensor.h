/* Whole arrays in ordinary memory, and named collections of them. */
#ifndef WF_GRAPH_TENSOR_H
#define WF_GRAPH_TENSOR_H

#include "src/base/dtype.h"
#include "src/graph/shape.h"

/* An array with named dimensions, immutable once shared. References are atomic. */
typedef struct wf_tensor wf_tensor;

/* Returns a new reference. Copies `shape`, its names and the row-major `values`; NULL values
 * give zeros. */
wf_tensor *wf_tensor_new(wf_dtype dtype, const wf_shape *shape, const void *values, wf_error *err);
wf_tensor *wf_tensor_scalar(wf_dtype dtype, double value, wf_error *err);
/* Returns `t`. */
wf_tensor *wf_tensor_ref(wf_tensor *t);
/* Accepts NULL. */
void wf_tensor_unref(wf_tensor *t);

wf_dtype wf_tensor_dtype(const wf_tensor *t);
/* Borrowed, as the data is, for as long as the caller holds its reference. */
const wf_shape *wf_tensor_shape(const wf_tensor *t);
const void *wf_tensor_data(const wf_tensor *t);
/* For filling a new tensor, before anything else sees it. */
void *wf_tensor_edit(wf_tensor *t);
int64_t wf_tensor_count(const wf_tensor *t);
int64_t wf_tensor_bytes(const wf_tensor *t);
/* The element at a row-major index. */
double wf_tensor_get(const wf_tensor *t, int64_t index);

/* A categorical tensor holds class values from 0, which stand for the labels of its levels. This is
 * NULL for any other tensor, and for the result of any op. */
const wf_dim *wf_tensor_levels(const wf_tensor *t);
/* For a new tensor, before anything else sees it. The name must be interned. Accepts NULL. */
void wf_tensor_set_levels(wf_tensor *t, const wf_dim *levels);

typedef struct {
    const char *name; /* interned */
    wf_tensor *tensor;
} wf_named_tensor;

/* Tensors by name, in the order of their arrival. Start from {0}. */
typedef struct {
    wf_named_tensor *items;
    int64_t count;
    int64_t capacity;
} wf_bundle;

/* Takes a reference of its own, and replaces any tensor of that name. */
bool wf_bundle_put(wf_bundle *bundle, const char *name, wf_tensor *t, wf_error *err);
/* Borrowed, or NULL. Accepts a NULL bundle. */
wf_tensor *wf_bundle_get(const wf_bundle *bundle, const char *name);
void wf_bundle_clear(wf_bundle *bundle);

#endif
