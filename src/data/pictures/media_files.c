/* Clips and images in the files that FFmpeg decodes. A folder may have the subfolders train, val
 * and test. Within a split, each video, GIF or folder of stills is a clip; of images, each
 * subfolder is a class. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "src/data/pictures/format.h"
#include "src/media/folder.h"
#include "src/media/reader.h"

enum { COMPANIONS = 4 }; /* files for each video, itself included */

#define NEAR_RATE 0.05 /* so that 24 and 25 frames a second pass for the same */

/* Names */

static bool has_extension(const char *path, const char *const *extensions, int count)
{
    const char *dot = strrchr(wf_path_name(path), '.');
    for (int i = 0; dot && i < count; i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

static bool is_video(const char *path)
{
    static const char *const extensions[] = {"mp4", "m4v", "mov",  "mkv", "webm", "avi", "gif",
                                             "mpg", "ogv", "mpeg", "flv", "wmv",  "3gp", "y4m",
                                             "ts",  "mts", "m2ts", "mxf", "apng"};
    return has_extension(path, extensions, WF_COUNT(extensions));
}

static bool is_image(const char *path)
{
    return wf_is_image_name(wf_path_name(path));
}

static bool is_still(const char *path)
{
    return is_image(path) && !is_video(path);
}

static int64_t count_paths(const wf_listing *listing, bool (*test)(const char *))
{
    int64_t count = 0;
    for (int64_t i = 0; i < listing->paths->count; i++)
        count += test(listing->paths->items[i]);
    return count;
}

static bool is_other(const char *path)
{
    return !is_video(path) && !is_image(path);
}

static bool claims_clips(const wf_listing *listing, bool clips)
{
    return clips && count_paths(listing, is_other) < listing->paths->count;
}

/* Videos may have covers and subtitles beside them. Stills alone are more often images. */
static bool are_likely_clips(const wf_listing *listing)
{
    return COMPANIONS * count_paths(listing, is_video) >= listing->paths->count;
}

static bool claims_images(const wf_listing *listing, bool clips)
{
    return !clips && count_paths(listing, is_image) > 0;
}

/* Images may have a caption each. */
static bool are_likely_images(const wf_listing *listing)
{
    return 2 * count_paths(listing, is_image) >= listing->paths->count;
}

/* Sorting a listing */

/* A file of a folder. `inner` is its path within its split. */
typedef struct {
    const char *path;
    const char *inner;
    wf_split split; /* WF_SPLITS if it lies outside them */
} entry;

typedef WF_LIST(entry) entries;

/* Only the whole name of a subfolder counts, as "train" is also a word and a class. */
static wf_split split_of(const char *inner)
{
    static const struct {
        const char *name;
        wf_split split;
    } rows[] = {
        {"train/", WF_SPLIT_TRAIN},     {"training/", WF_SPLIT_TRAIN}, {"val/", WF_SPLIT_EVAL},
        {"valid/", WF_SPLIT_EVAL},      {"dev/", WF_SPLIT_EVAL},       {"eval/", WF_SPLIT_EVAL},
        {"validation/", WF_SPLIT_EVAL}, {"test/", WF_SPLIT_TEST},      {"testing/", WF_SPLIT_TEST},
    };
    for (int i = 0; i < WF_COUNT(rows); i++)
        if (strncasecmp(inner, rows[i].name, strlen(rows[i].name)) == 0)
            return rows[i].split;
    return WF_SPLITS;
}

static const char *within(const wf_listing *listing, const char *path)
{
    if (!listing->is_folder)
        return wf_path_name(path);
    path += strlen(listing->root);
    return path + (*path == '/');
}

/* A subfolder "train" is a split if another split lies beside it, or if no other subfolder does. */
static bool has_splits(const wf_listing *listing)
{
    bool seen[WF_SPLITS + 1] = {false};
    for (int64_t i = 0; i < listing->paths->count; i++) {
        const char *inner = within(listing, listing->paths->items[i]);
        seen[split_of(inner)] |= strchr(inner, '/') != NULL;
    }
    return seen[WF_SPLIT_TRAIN] && (seen[WF_SPLIT_EVAL] || seen[WF_SPLIT_TEST] || !seen[WF_SPLITS]);
}

/* The files of a folder come together, in numeric order. */
static int by_place(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    const size_t a_length = (size_t)(wf_path_name(a->path) - a->path);
    const size_t b_length = (size_t)(wf_path_name(b->path) - b->path);
    const int order = strncmp(a->path, b->path, a_length < b_length ? a_length : b_length);
    if (order != 0 || a_length != b_length)
        return order != 0 ? order : a_length < b_length ? -1 : 1;
    return wf_compare_numbered(a->path + a_length, b->path + b_length);
}

static bool leave_out(wf_picture_set *set, const char *path, const char *reason, wf_error *err)
{
    return wf_lines_format(&set->warnings, err, "'%s' is left out, as %s", path, reason);
}

/* NULL if there is none. */
static const char *reason_to_leave_out(const entry *e, bool clips)
{
    if (clips && is_other(e->path))
        return "its name is not that of a video or a frame";
    if (!clips && !is_image(e->path))
        return "its name is not that of an image";
    return e->split == WF_SPLITS ? "it is in none of train, val and test" : NULL;
}

static bool sort_listing(wf_picture_set *set, const wf_listing *listing, entries *sorted,
                         wf_error *err)
{
    const bool split = has_splits(listing);
    for (int64_t i = 0; i < listing->paths->count; i++) {
        entry e = {listing->paths->items[i], within(listing, listing->paths->items[i])};
        e.split = split ? split_of(e.inner) : WF_SPLIT_TRAIN;
        const char *reason = listing->is_folder ? reason_to_leave_out(&e, set->has_clips) : NULL;
        if (split && !reason)
            e.inner = strchr(e.inner, '/') + 1;
        if (!(reason ? leave_out(set, e.path, reason, err) : wf_list_add(sorted, e, err)))
            return false;
    }
    if (sorted->count > 1)
        qsort(sorted->items, (size_t)sorted->count, sizeof *sorted->items, by_place);
    return true;
}

/* Opening */

/* A file that cannot be read adds nothing to the digest, and a scan then names it. */
static bool hash_file(wf_picture_set *set, const char *path, wf_error *err)
{
    return wf_set_hash_file(set, path, err) || err->status != WF_INTERRUPTED;
}

static bool add_path(wf_picture_set *set, const entry *e, size_t length, int32_t label,
                     wf_error *err)
{
    const wf_picture_file file = {wf_set_keep_path(set, e->path, length, err), NULL, e->split,
                                  label};
    return file.path && wf_set_add_file(set, file, err);
}

/* Of the files of one folder. */
static bool add_clips(wf_picture_set *set, const entry *files, int64_t count, bool in_folder,
                      wf_error *err)
{
    int64_t stills = 0;
    for (int64_t i = 0; in_folder && i < count; i++)
        stills += is_still(files[i].path);
    bool ok = true;
    for (const entry *e = files; ok && e < files + count; e++) {
        if (stills == count)
            ok = hash_file(set, e->path, err);
        else if (in_folder && is_still(e->path))
            ok = leave_out(set, e->path, "it is a still among videos", err);
        else
            ok = hash_file(set, e->path, err) && add_path(set, e, strlen(e->path), 0, err);
    }
    const size_t folder_length = (size_t)(wf_path_name(files->path) - files->path) - 1;
    return ok && (stills < count || add_path(set, files, folder_length, 0, err));
}

static bool share_folder(const entry *a, const entry *b)
{
    const size_t length = (size_t)(wf_path_name(a->path) - a->path);
    return strncmp(a->path, b->path, length) == 0 && !strchr(b->path + length, '/');
}

static bool list_clips(wf_picture_set *set, const entries *all, bool in_folder, wf_error *err)
{
    for (int64_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count && share_folder(&all->items[first], &all->items[end]))
            end++;
        if (!add_clips(set, &all->items[first], end - first, in_folder, err))
            return false;
    }
    return true;
}

/* -1 if it lies in no subfolder, or in one that is not listed. */
static int32_t class_of(const wf_picture_set *set, const entry *e, int32_t guess)
{
    const size_t length = strcspn(e->inner, "/");
    for (int64_t i = 0; e->inner[length] && i < set->classes.count; i++) {
        const int64_t label = (i + wf_max_i64(guess, 0)) % set->classes.count;
        const char *name = set->classes.items[label];
        if (strncmp(name, e->inner, length) == 0 && !name[length])
            return (int32_t)label;
    }
    return -1;
}

static bool find_classes(wf_picture_set *set, const entries *all, wf_error *err)
{
    int32_t label = -1;
    for (const entry *e = all->items; e < all->items + all->count; e++) {
        label = class_of(set, e, label);
        if (label < 0 && strchr(e->inner, '/') &&
            !wf_lines_add(&set->classes, e->inner, strcspn(e->inner, "/"), err))
            return false;
    }
    wf_lines_sort(&set->classes);
    if (set->classes.count > 0)
        set->fields |= WF_HAS_LABEL;
    return true;
}

static bool list_images(wf_picture_set *set, const entries *all, wf_error *err)
{
    bool ok = find_classes(set, all, err);
    int32_t label = -1;
    for (int64_t i = 0; ok && i < all->count; i++) {
        const entry *e = &all->items[i];
        label = set->classes.count > 0 ? class_of(set, e, label) : 0;
        ok = label < 0
                 ? leave_out(set, e->path, "it is in no class's subfolder", err)
                 : hash_file(set, e->path, err) && add_path(set, e, strlen(e->path), label, err);
    }
    return ok;
}

/* The first file that can be read gives the size and the rate. */
static bool probe(wf_picture_set *set, const char *root, wf_error *err)
{
    wf_error_set(err, WF_FAILED, "the data '%s' has no file to read", root);
    for (int64_t i = 0; i < set->files.count && err->status != WF_INTERRUPTED; i++) {
        const char *path = set->files.items[i].path;
        wf_video_reader *reader = wf_video_reader_open(path, &(wf_read_options){0}, err);
        if (reader) {
            set->size = wf_video_reader_size(reader);
            set->fps = wf_video_reader_fps(reader);
            wf_video_reader_free(reader);
            *err = (wf_error){0};
            return true;
        }
        wf_error_prefix(err, "cannot read the data '%s'", path);
    }
    return false;
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    entries all = {0};
    const bool ok = sort_listing(set, listing, &all, err) &&
                    (set->has_clips ? list_clips(set, &all, listing->is_folder, err)
                                    : list_images(set, &all, err));
    free(all.items);
    return ok && probe(set, listing->root, err);
}

/* Scanning */

static wf_read_options options_of(const wf_take *take)
{
    const bool sized = take->size.height > 0 && !take->exact;
    return (wf_read_options){
        .from = take->trim.from,
        .to = take->trim.to,
        .step = take->trim.step,
        .width = sized ? take->size.width : 0,
        .height = sized ? take->size.height : 0,
        .crop = sized,
        .mute = true,
    };
}

/* What is wrong with the file goes to `trouble`, and only the intake's failures to `err`. */
static bool take_frames(wf_intake *intake, const wf_picture_file *file, wf_video_reader *reader,
                        wf_error *trouble, wf_error *err)
{
    wf_frame_record record = {wf_video_reader_size(reader), file->split, file->path,
                              .notes.label = file->label};
    const bool decodes = wf_intake_needs_pixels(intake, 0);
    uint8_t *pixels = wf_alloc_array(decodes ? wf_frame_bytes(&record.picture) : 0, 1, err);
    record.picture.pixels = pixels;
    bool ok = pixels != NULL;
    for (bool ended = false; ok && !ended; record.notes.number++) {
        if (decodes && !wf_video_reader_get(reader, pixels, trouble))
            break;
        ok = wf_intake_add(intake, &record, err);
        if (!ok || !intake->set->has_clips || !wf_video_reader_advance(reader, &ended, trouble))
            break;
    }
    free(pixels);
    return ok;
}

/* A model takes a frame for a step of time, so the same motion is then of two speeds. */
static bool compare_rate(wf_intake *intake, const char *path, const wf_video_reader *reader,
                         wf_error *err)
{
    const wf_picture_set *set = intake->set;
    const double fps = wf_video_reader_fps(reader) * (double)wf_max_i64(intake->take.trim.step, 1);
    if (!set->has_clips || intake->met_other_rate || fabs(fps - set->fps) <= NEAR_RATE * set->fps)
        return true;
    intake->met_other_rate = true;
    return wf_lines_format(intake->warnings, err,
                           "the clips differ in rate, so some will seem faster than they are: the "
                           "first has %.4g frames a second, and '%s' has %.4g",
                           set->fps, path, fps);
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    const wf_read_options options = options_of(&intake->take);
    const int64_t before = intake->total;
    wf_error trouble = {0};
    wf_video_reader *reader = wf_video_reader_open(file->path, &options, &trouble);
    const bool ok = !reader || (compare_rate(intake, file->path, reader, err) &&
                                take_frames(intake, file, reader, &trouble, err));
    const wf_phrase doubt = reader ? wf_video_reader_warning(reader) : (wf_phrase){0};
    const bool first_sound = reader && !intake->met_sound && wf_video_reader_has_sound(reader);
    wf_video_reader_free(reader);
    intake->met_sound |= first_sound;
    if (!ok || (first_sound && !wf_lines_format(intake->warnings, err, "the sound is left out")))
        return false;
    if (trouble.status == WF_INTERRUPTED)
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if (trouble.status != WF_OK)
        return wf_lines_format(intake->warnings, err, "%s'%s' is left out: %s",
                               intake->total > before ? "the rest of " : "", file->path,
                               trouble.message);
    return !doubt.text[0] ||
           wf_lines_format(intake->warnings, err, "'%s': %s", file->path, doubt.text);
}

const wf_picture_format wf_clip_files_format = {
    .trims = true, .claims = claims_clips, are_likely_clips, open_set, scan_file};
const wf_picture_format wf_image_files_format = {
    .trims = true, .claims = claims_images, are_likely_images, open_set, scan_file};
