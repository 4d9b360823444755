#include "src/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/text.h"

static char *draft_name(const char *target, int attempt, wf_error *err)
{
    int folder_length = (int)strlen(target);
    while (folder_length > 1 && target[folder_length - 1] == '/')
        folder_length--;
    while (folder_length > 0 && target[folder_length - 1] != '/')
        folder_length--;
    wf_text name = {0};
    wf_text_add(&name, "%.*s.weft-%d-%d.part", folder_length, target, (int)getpid(), attempt);
    return wf_text_take(&name, err);
}

/* A pipe or a device, by its own name or a link's. */
static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* The name that the draft will take, for free(). Renaming would destroy a link or a device. */
static char *name_to_take(const char *target, wf_error *err)
{
    struct stat status;
    if (is_stream(target)) {
        wf_error_set(err, WF_FAILED, "it is a pipe or a device; name a file");
        return NULL;
    }
    if (lstat(target, &status) != 0 || !S_ISLNK(status.st_mode))
        return wf_copy_string(target, err);
    char *name = realpath(target, NULL);
    if (!name)
        wf_error_set(err, WF_FAILED, "it is a link that leads to no file; name a file");
    return name;
}

/* Unlike mkstemp, this gives the permissions of any other new file. */
static bool make_file(const char *path)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0)
        close(file);
    return file >= 0;
}

static bool make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

/* Returns the first free name beside `target`, for free(), having made something of that name. */
static char *make_beside(const char *target, bool (*make)(const char *path), wf_error *err)
{
    for (int attempt = 0;; attempt++) {
        char *path = draft_name(target, attempt, err);
        if (!path || make(path))
            return path;
        const int cause = errno;
        free(path);
        if (cause != EEXIST) {
            wf_error_set(err, WF_FAILED, "%s; choose a folder that exists and can be written",
                         strerror(cause));
            return NULL;
        }
    }
}

bool wf_draft_begin(wf_draft *draft, const char *target, wf_error *err)
{
    draft->target = name_to_take(target, err);
    draft->path = draft->target ? make_beside(draft->target, make_file, err) : NULL;
    return draft->path != NULL;
}

char *wf_draft_folder(const char *target, wf_error *err)
{
    return make_beside(target, make_folder, err);
}

bool wf_draft_publish(wf_draft *draft, wf_error *err)
{
    if (rename(draft->path, draft->target) != 0)
        return wf_fail(err, "%s", strerror(errno));
    free(draft->path);
    draft->path = NULL;
    return true;
}

void wf_draft_clear(wf_draft *draft)
{
    if (draft->path)
        unlink(draft->path);
    free(draft->path);
    free(draft->target);
    *draft = (wf_draft){0};
}

bool wf_fill_file(const char *path, const wf_span *spans, int64_t count, wf_error *err)
{
    FILE *file = fopen(path, "we");
    bool written = file != NULL;
    for (int64_t i = 0; written && i < count; i++)
        written = fwrite(spans[i].bytes, 1, spans[i].count, file) == spans[i].count;
    written = written && fflush(file) == 0;
    const int cause = errno;
    const bool closed = file && fclose(file) == 0;
    return (written && closed) || wf_fail(err, "%s", strerror(written ? errno : cause));
}

bool wf_write_spans(const char *path, const wf_span *spans, int64_t count, wf_error *err)
{
    wf_draft draft = {0};
    const bool ok = is_stream(path) ? wf_fill_file(path, spans, count, err)
                                    : wf_draft_begin(&draft, path, err) &&
                                          wf_fill_file(draft.path, spans, count, err) &&
                                          wf_draft_publish(&draft, err);
    wf_draft_clear(&draft);
    if (!ok)
        wf_error_prefix(err, "cannot write '%s'", path);
    return ok;
}

bool wf_write_file(const char *path, const void *bytes, size_t count, wf_error *err)
{
    return wf_write_spans(path, &(wf_span){bytes, count}, 1, err);
}
