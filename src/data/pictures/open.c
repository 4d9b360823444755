/* Finding the format of a source of pictures, and opening it. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/data/pictures/format.h"
#include "src/data/tape.h"

/* The first to claim a source has it. */
static const wf_picture_format *const formats[] = {
    &wf_shards_format,     &wf_idx_format,         &wf_cifar_format,
    &wf_clip_files_format, &wf_image_files_format,
};

static bool list_source(const char *source, wf_text *absolute, wf_lines *paths, wf_listing *listing,
                        wf_error *err)
{
    struct stat status;
    if (stat(source, &status) != 0)
        return wf_fail(err, "cannot open the data '%s': %s; give the path of a file or a folder",
                       source, strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return wf_fail(
            err, "the data '%s' is a pipe or a device; give a file, which a run can read again",
            source);
    wf_path_add_absolute(absolute, source);
    const char *root = wf_text_string(absolute);
    *listing = (wf_listing){root, S_ISDIR(status.st_mode), paths};
    return listing->is_folder ? wf_folder_list(root, paths, err)
                              : wf_lines_add(paths, root, strlen(root), err);
}

/* The row of the format, or -1. */
static int find_format(const wf_listing *listing, bool clips)
{
    for (int i = 0; i < WF_COUNT(formats); i++) {
        if (formats[i]->claims(listing, clips))
            return i;
        if (formats[i]->is_exclusive && formats[i]->claims(listing, !clips))
            break;
    }
    return -1;
}

bool wf_pictures_recognize(const char *source, bool clips)
{
    wf_text absolute = {0};
    wf_lines paths = {0};
    wf_listing listing;
    wf_error ignored;
    const bool listed = list_source(source, &absolute, &paths, &listing, &ignored);
    const int row = listed ? find_format(&listing, clips) : -1;
    const bool found = row >= 0 && (!formats[row]->is_likely || formats[row]->is_likely(&listing));
    wf_lines_clear(&paths);
    wf_text_clear(&absolute);
    return found;
}

static bool refuse(const wf_listing *listing, bool clips, wf_error *err)
{
    if (find_format(listing, !clips) >= 0)
        return wf_fail(err, "the data '%s' holds %s, but %s are needed", listing->root,
                       clips ? "images" : "clips", clips ? "clips" : "images");
    return wf_fail(
        err, "the data '%s' has no %s; give %s", listing->root, clips ? "clips" : "images",
        clips ? "a video, a folder of videos, GIFs or folders of frames, or moving_shapes"
              : "a folder of images, IDX files, or the binary version of CIFAR");
}

static bool open_listed(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    const int row = find_format(listing, set->has_clips);
    /* FFmpeg tells a video by its content, so a file of any other name may be one. */
    if (row < 0 && (!set->has_clips || listing->is_folder || find_format(listing, false) >= 0))
        return refuse(listing, set->has_clips, err);
    set->format = row < 0 ? &wf_clip_files_format : formats[row];
    return set->format->open(set, listing, err);
}

static wf_picture_set *begin(wf_dataset *data)
{
    wf_picture_set *set = data->state;
    set->has_clips = wf_same(data->kind->content, "clips");
    set->fps = WF_USUAL_FPS;
    return set;
}

bool wf_pictures_open(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err)
{
    wf_picture_set *set = begin(data);
    set->format = data->kind->format;
    wf_lines paths = {0};
    set->digest = data->digest;
    wf_listing listing = {source};
    const bool ok = set->format ? set->format->open(set, &listing, err)
                                : list_source(source, absolute, &paths, &listing, err) &&
                                      open_listed(set, &listing, err);
    wf_lines_clear(&paths);
    data->digest = set->digest;
    return ok;
}

bool wf_pictures_unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err)
{
    wf_picture_set *set = begin(data);
    const bool is_played = wf_bundle_get(tensors, wf_tape_game_name(WF_PACKED_DATA).text) != NULL;
    set->format = is_played ? &wf_played_format : &wf_held_format;
    for (const wf_named_tensor *t = tensors->items; t < tensors->items + tensors->count; t++)
        if (wf_starts_with(t->name, WF_PACKED_DATA) &&
            !wf_bundle_put(&set->held, t->name, t->tensor, err))
            return false;
    const bool ok = set->format->open(set, NULL, err);
    data->digest = set->digest;
    return ok;
}

void wf_pictures_clear(wf_dataset *data)
{
    wf_picture_set *set = data->state;
    wf_album_clear(&set->album);
    wf_bundle_clear(&set->held);
    free(set->files.items);
    wf_lines_clear(&set->paths);
    wf_lines_clear(&set->warnings);
    wf_lines_clear(&set->classes);
}

wf_picture_set *wf_dataset_pictures(const wf_dataset *data)
{
    return data->kind->clear == wf_pictures_clear ? data->state : NULL;
}
