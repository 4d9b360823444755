#include "src/models/pretrained/weight_files.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/files.h"

bool wf_weight_files_exist(const char *folder)
{
    return wf_folder_has(folder, WF_MODEL_WEIGHTS) || wf_folder_has(folder, WF_WEIGHTS_INDEX);
}

static bool is_open(const wf_weight_files *weights, const char *name)
{
    for (int64_t i = 0; i < weights->files.count; i++)
        if (wf_same(strrchr(weights->files.items[i].path, '/') + 1, name))
            return true;
    return false;
}

static bool add_file(wf_weight_files *weights, const char *folder, const char *name, wf_error *err)
{
    wf_weight_file file = {wf_path_in(folder, name, err)};
    file.contents = file.path ? wf_safetensors_open(file.path, err) : NULL;
    if (file.contents && stat(file.path, &file.status) != 0)
        file.status = (struct stat){0};
    if (file.contents && wf_list_add(&weights->files, file, err))
        return true;
    if (file.path)
        wf_error_prefix(err, "%s", file.path);
    wf_safetensors_close(file.contents);
    free(file.path);
    return false;
}

static bool add_listed(wf_weight_files *weights, const char *folder, json_t *map, wf_error *err)
{
    if (json_object_size(map) == 0)
        return wf_fail(err, "%s: it has no weight_map that lists tensors", weights->path);
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at)) {
        const char *name = json_string_value(json_object_iter_value(at));
        if (!name || strchr(name, '/'))
            return wf_fail(err, "%s: the tensor '%.200s' must have the name of a file beside it",
                           weights->path, json_object_iter_key(at));
        if (!is_open(weights, name) && !add_file(weights, folder, name, err))
            return false;
    }
    return true;
}

static bool read_index(wf_weight_files *weights, const char *folder, wf_error *err)
{
    json_error_t problem;
    json_t *index = json_load_file(weights->path, 0, &problem);
    const bool ok = index ? add_listed(weights, folder, json_object_get(index, "weight_map"), err)
                          : wf_fail(err, "%s:%d: %s", weights->path, problem.line, problem.text);
    json_decref(index);
    return ok;
}

bool wf_weight_files_open(wf_weight_files *weights, const char *folder, wf_error *err)
{
    const bool whole = wf_folder_has(folder, WF_MODEL_WEIGHTS);
    weights->path = wf_path_in(folder, whole ? WF_MODEL_WEIGHTS : WF_WEIGHTS_INDEX, err);
    return weights->path &&
           (whole ? add_file(weights, folder, WF_MODEL_WEIGHTS, err)
                  : read_index(weights, folder, err)) &&
           (!wf_folder_has(folder, WF_EXTRA_WEIGHTS) ||
            add_file(weights, folder, WF_EXTRA_WEIGHTS, err));
}

void wf_weight_files_clear(wf_weight_files *weights)
{
    for (int64_t i = 0; i < weights->files.count; i++) {
        wf_safetensors_close(weights->files.items[i].contents);
        free(weights->files.items[i].path);
    }
    free(weights->files.items);
    free(weights->path);
    *weights = (wf_weight_files){0};
}

static bool is_current(const wf_weight_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    return stat(file->path, &now) == 0 && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

bool wf_weight_files_are_current(const wf_weight_files *weights)
{
    for (int64_t i = 0; i < weights->files.count; i++)
        if (!is_current(&weights->files.items[i]))
            return false;
    return weights->files.count > 0;
}

const wf_weight_file *wf_weight_files_find(const wf_weight_files *weights, const char *tensor)
{
    for (int64_t i = 0; i < weights->files.count; i++)
        if (wf_safetensors_find(weights->files.items[i].contents, tensor))
            return &weights->files.items[i];
    return NULL;
}

bool wf_weight_files_digest(const wf_weight_files *weights, wf_phrase *digest, wf_error *err)
{
    uint64_t hash = 0;
    for (int64_t i = 0; i < weights->files.count; i++) {
        if (!wf_safetensors_hash(weights->files.items[i].contents, &hash, err)) {
            wf_error_prefix(err, "%s", weights->files.items[i].path);
            return false;
        }
    }
    *digest = wf_format("xxh3:%016" PRIx64, hash);
    return true;
}
