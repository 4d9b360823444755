/* A stream put aside for later, at a flat cost in memory: a large one lies in a temporary file. */
#ifndef WF_RUN_SHELF_H
#define WF_RUN_SHELF_H

#include "src/base/memory.h"
#include "src/data/spool.h"
#include "src/run/stream.h"

typedef struct {
    const char *name; /* interned */
    wf_dtype dtype;
    wf_shape shape;
} wf_shelved_tensor;

/* Start from {0}. */
typedef struct {
    WF_LIST(wf_shelved_tensor) tensors;
    wf_spool values; /* of one after the other */
} wf_shelf;

/* Replaces what it holds. The names of the stream's dimensions must outlive that. */
bool wf_shelf_put(wf_shelf *shelf, wf_stream stream, wf_error *err);
/* It borrows the shelf. */
wf_stream wf_shelf_stream(const wf_shelf *shelf);
void wf_shelf_clear(wf_shelf *shelf);

#endif
