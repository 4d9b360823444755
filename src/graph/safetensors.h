/* The safetensors format: the length of a JSON header, the header, and then every tensor's bytes.
 */
#ifndef WF_GRAPH_SAFETENSORS_H
#define WF_GRAPH_SAFETENSORS_H

#include <jansson.h>

#include "src/graph/tensor.h"

/* `metadata` is an object of strings, or NULL. To it is added "dims/NAME": "vocab,hidden" for each
 * tensor, since the format has no names for dimensions. The file appears only once it is whole. */
bool wf_safetensors_write(const char *path, const wf_bundle *tensors, const json_t *metadata,
                          wf_error *err);

/* A file that is open for reading. Errors give only the cause: the caller adds the file's name. */
typedef struct wf_safetensors wf_safetensors;

typedef struct {
    const char *name;
    const char *dtype; /* as the file spells it: "F16" */
    int rank;
    int64_t shape[WF_MAX_RANK];
    int64_t begin; /* its bytes, counted from the end of the header */
    int64_t end;
} wf_safetensor;

/* Reads the header, and checks it against the file's size. */
wf_safetensors *wf_safetensors_open(const char *path, wf_error *err);
/* Accepts NULL. */
void wf_safetensors_close(wf_safetensors *file);
/* Borrowed until the file is closed. NULL if there is none of that name. */
const wf_safetensor *wf_safetensors_find(const wf_safetensors *file, const char *name);
/* `count` elements from the row-major index `first`, of a tensor of F16, BF16, F32 or F64. */
bool wf_safetensors_read(const wf_safetensors *file, const wf_safetensor *tensor, int64_t first,
                         int64_t count, float *to, wf_error *err);
/* Mixes all the file's bytes into `hash`. Stops with WF_INTERRUPTED if that is requested. */
bool wf_safetensors_hash(const wf_safetensors *file, uint64_t *hash, wf_error *err);

#endif
