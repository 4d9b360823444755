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

#endif
