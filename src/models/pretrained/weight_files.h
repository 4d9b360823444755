/* The files that hold a folder's weights: one, or the several that an index lists. */
#ifndef WF_MODELS_PRETRAINED_WEIGHT_FILES_H
#define WF_MODELS_PRETRAINED_WEIGHT_FILES_H

#include <sys/stat.h>

#include "src/base/memory.h"
#include "src/graph/safetensors.h"

#define WF_MODEL_WEIGHTS "model.safetensors"
/* In its place: its "weight_map" gives the file of each tensor. */
#define WF_WEIGHTS_INDEX WF_MODEL_WEIGHTS ".index.json"
/* Optional: those that the config's class in transformers has no place for. */
#define WF_EXTRA_WEIGHTS "extra.safetensors"

typedef struct {
    char *path;
    wf_safetensors *contents;
    struct stat status; /* as it was opened */
} wf_weight_file;

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    char *path; /* of the one file, or of the index: where a tensor is missed */
    WF_LIST(wf_weight_file) files;
} wf_weight_files;

/* Whether the folder has that file or that index. */
bool wf_weight_files_exist(const char *folder);
/* Reads their headers. An error names the file. */
bool wf_weight_files_open(wf_weight_files *weights, const char *folder, wf_error *err);
void wf_weight_files_clear(wf_weight_files *weights);
/* Whether there are any, and their paths still lead to them as they were opened. */
bool wf_weight_files_are_current(const wf_weight_files *weights);
/* The first that has the tensor, or NULL. */
const wf_weight_file *wf_weight_files_find(const wf_weight_files *weights, const char *tensor);
/* Reads them through: "xxh3:0123456789abcdef". */
bool wf_weight_files_digest(const wf_weight_files *weights, wf_phrase *digest, wf_error *err);

#endif
