#include "src/data/dataset.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/memory.h"
#include "src/data/moving_shapes.h"
#include "src/data/text.h"

static const wf_data_kind *const built_in[] = {
    &wf_text_data,
    &wf_moving_shapes,
};

static wf_registry kinds = {.what = "data set"};

static void add_built_in(void)
{
    for (int i = 0; i < WF_COUNT(built_in); i++)
        wf_registry_add_all(&kinds, built_in[i], 1, sizeof *built_in[i]);
}

wf_registry *wf_data_kinds(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in);
    return &kinds;
}

static const wf_data_kind *generated_kind(const char *name)
{
    wf_error unknown;
    const wf_data_kind *kind = wf_registry_find(wf_data_kinds(), name, &unknown);
    return kind && kind->generated ? kind : NULL;
}

/* The kind that reads this content from a file. If there is none, the error offers the rest. */
static const wf_data_kind *file_kind(const char *source, const char *content, wf_error *err)
{
    const wf_registry *all = wf_data_kinds();
    wf_suggestion suggestion = {.unknown = source};
    for (int i = 0; i < all->count; i++) {
        const wf_data_kind *kind = all->rows[i];
        if (!wf_same(kind->content, content))
            continue;
        if (!kind->generated)
            return kind;
        wf_suggestion_offer(&suggestion, kind->name);
    }
    wf_suggestion_fail(&suggestion, "data set", err);
    wf_error_prefix(err, "this model learns from generated %s, and not from a file", content);
    return NULL;
}

static wf_dataset *dataset_new(const wf_data_kind *kind, const char *source, wf_tensor *bytes,
                               wf_error *err)
{
    wf_dataset *data = wf_alloc_array(1, sizeof *data, err);
    char *copy = data ? wf_copy_string(source, err) : NULL;
    if (!copy) {
        free(data);
        return NULL;
    }
    *data = (wf_dataset){.kind = kind, .source = copy};
    if (bytes) {
        data->bytes = wf_tensor_ref(bytes);
        data->digest = wf_hash(wf_tensor_data(bytes), (size_t)wf_tensor_bytes(bytes), 0);
    } else {
        data->digest = wf_hash(kind->name, strlen(kind->name), (uint64_t)kind->version);
    }
    return data;
}

static bool check_file(const char *path, const char *content, int64_t *size, wf_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return wf_fail(err, "cannot open the data '%s': %s; give the path of a file of %s", path,
                       strerror(errno), content);
    if (!S_ISREG(status.st_mode))
        return wf_fail(err, "the data '%s' is %s; give the path of a file of %s", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device", content);
    if (status.st_size == 0)
        return wf_fail(err, "the data '%s' is empty; give a file with some %s in it", path,
                       content);
    *size = status.st_size;
    return true;
}

static wf_tensor *read_file(const char *path, int64_t size, wf_error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        wf_error_set(err, WF_FAILED, "cannot open the data '%s': %s; check who may read it", path,
                     strerror(errno));
        return NULL;
    }
    wf_tensor *bytes = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", size}), NULL, err);
    if (bytes && fread(wf_tensor_edit(bytes), 1, (size_t)size, file) != (size_t)size) {
        wf_error_set(err, WF_FAILED, "%s", ferror(file) ? strerror(errno) : "it grew shorter");
        wf_tensor_unref(bytes);
        bytes = NULL;
    }
    fclose(file);
    if (!bytes)
        wf_error_prefix(err, "reading the data '%s'", path);
    return bytes;
}

static wf_dataset *open_file(const char *path, const char *content, wf_error *err)
{
    const wf_data_kind *kind = file_kind(path, content, err);
    int64_t size;
    if (!kind || !check_file(path, content, &size, err))
        return NULL;
    wf_tensor *bytes = read_file(path, size, err);
    char *absolute = realpath(path, NULL);
    wf_dataset *data = bytes ? dataset_new(kind, absolute ? absolute : path, bytes, err) : NULL;
    free(absolute);
    wf_tensor_unref(bytes);
    return data;
}

wf_dataset *wf_dataset_open(const char *source, const char *content, wf_error *err)
{
    const wf_data_kind *kind = generated_kind(source);
    if (!kind)
        return open_file(source, content, err);
    if (!wf_same(kind->content, content)) {
        wf_error_set(err, WF_FAILED, "%s holds %s, but this model learns from %s", source,
                     kind->content, content);
        return NULL;
    }
    return dataset_new(kind, source, NULL, err);
}

wf_dataset *wf_dataset_from_memory(const char *label, const char *content, const void *bytes,
                                   int64_t count, wf_error *err)
{
    const wf_data_kind *kind = file_kind(label, content, err);
    if (!kind)
        return NULL;
    if (count == 0) {
        wf_error_set(err, WF_FAILED, "the data '%s' is empty; give some %s", label, content);
        return NULL;
    }
    wf_tensor *copy = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", count}), bytes, err);
    wf_dataset *data = copy ? dataset_new(kind, label, copy, err) : NULL;
    wf_tensor_unref(copy);
    if (data)
        data->in_memory = true;
    return data;
}

void wf_dataset_free(wf_dataset *data)
{
    if (!data)
        return;
    wf_tensor_unref(data->bytes);
    free(data->source);
    free(data);
}

wf_phrase wf_dataset_digest(const wf_dataset *data)
{
    return wf_format("xxh3:%016" PRIx64, data->digest);
}
