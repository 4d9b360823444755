#include "src/models/pretrained/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "src/data/files.h"
#include "src/data/tokenizer.h"
#include "src/models/pretrained/folder.h"

/* Each file that is read of a model's folder; NULL after the last. The config, without which no
 * reader takes it for one, is the first. */
static const char *file_at(int index)
{
    static const char *const own[] = {WF_MODEL_CONFIG, WF_MODEL_WEIGHTS, WF_EXTRA_WEIGHTS};
    return index < WF_COUNT(own) ? own[index] : wf_tokenizer_file_name(index - WF_COUNT(own));
}

const char *wf_staging_path(wf_staging *staging, const char *name, wf_error *err)
{
    wf_text_clear(&staging->path);
    wf_text_add(&staging->path, "%s/%s", staging->draft, name);
    if (!staging->path.failed)
        return wf_text_string(&staging->path);
    wf_error_set(err, WF_FAILED, "out of memory");
    return NULL;
}

/* In a folder that exists the draft lies inside, which may be the only place on its disk that can
 * be written. */
bool wf_staging_begin(wf_staging *staging, const char *target, wf_error *err)
{
    staging->target = target;
    staging->is_new = !wf_path_is_folder(target);
    if (!*target)
        return wf_fail(err, "the name is empty");
    if (staging->is_new && wf_path_exists(target))
        return wf_fail(err, "it is a file; name a folder");
    wf_text_add(&staging->path, "%s%s", target, staging->is_new ? "" : "/" WF_MODEL_CONFIG);
    char *beside = wf_text_take(&staging->path, err);
    staging->draft = beside ? wf_draft_folder(beside, err) : NULL;
    free(beside);
    return staging->draft != NULL;
}

static bool has(int folder, const char *name)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool check_places(int draft, int target, wf_error *err)
{
    const bool holds_model = has(target, WF_MODEL_WEIGHTS) &&
                             (has(target, WF_MODEL_CONFIG) || has(target, "bert_config.json"));
    for (int i = 0; file_at(i); i++) {
        struct stat status;
        if (fstatat(target, file_at(i), &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!has(draft, file_at(i)))
            return wf_fail(err,
                           "its %s would be read as part of this model, which has none; remove "
                           "that, or name another folder",
                           file_at(i));
        if (!holds_model || S_ISDIR(status.st_mode))
            return wf_fail(err,
                           "it has a %s that is not part of a model, and would be lost; move "
                           "that, or name another folder",
                           file_at(i));
    }
    return true;
}

/* The config goes first and comes last, so that no reader ever sees parts of two models. */
static bool move_files(int draft, int target, wf_error *err)
{
    bool ok = unlinkat(target, WF_MODEL_CONFIG, 0) == 0 || errno == ENOENT;
    for (int i = 1; ok && file_at(i); i++)
        ok = !has(draft, file_at(i)) || renameat(draft, file_at(i), target, file_at(i)) == 0;
    return (ok && renameat(draft, WF_MODEL_CONFIG, target, WF_MODEL_CONFIG) == 0) ||
           wf_fail(err, "%s", strerror(errno));
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool merge(const wf_staging *staging, wf_error *err)
{
    const int draft = open_folder(staging->draft);
    const int target = draft >= 0 ? open_folder(staging->target) : -1;
    const bool ok = target >= 0 ? check_places(draft, target, err) && move_files(draft, target, err)
                                : wf_fail(err, "%s", strerror(errno));
    if (target >= 0)
        close(target);
    if (draft >= 0)
        close(draft);
    return ok;
}

bool wf_staging_publish(wf_staging *staging, wf_error *err)
{
    if (!staging->is_new)
        return merge(staging, err);
    if (rename(staging->draft, staging->target) != 0)
        return wf_fail(err, "%s", strerror(errno));
    free(staging->draft);
    staging->draft = NULL;
    return true;
}

void wf_staging_clear(wf_staging *staging)
{
    for (int i = 0; staging->draft && file_at(i); i++) {
        const char *path = wf_staging_path(staging, file_at(i), &(wf_error){0});
        if (path)
            unlink(path);
    }
    if (staging->draft)
        rmdir(staging->draft);
    free(staging->draft);
    wf_text_clear(&staging->path);
    *staging = (wf_staging){0};
}
