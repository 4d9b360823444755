/* IDX, the format of MNIST: two zeros, a type, a rank, big-endian sizes, and then the values. A set
 * is up to four files whose names differ only in "train" or "t10k", and in "images" or "labels". */
#include <inttypes.h>
#include <stdlib.h>

#include "src/data/binary.h"
#include "src/data/pictures/format.h"
#include "src/media/codec.h"

enum { UNSIGNED_BYTES = 0x08, LAST_TYPE = 0x0e, MOST_RANK = 4 };

typedef struct {
    wf_binary binary;
    int rank;
    wf_frames size; /* of labels, one value each */
    int64_t taken;
} idx_file;

static bool is_magic(const uint8_t *start)
{
    return start[0] == 0 && start[1] == 0 && start[2] >= UNSIGNED_BYTES && start[2] <= LAST_TYPE &&
           start[3] >= 1 && start[3] <= MOST_RANK;
}

static bool read_sizes(idx_file *f, wf_error *err)
{
    const char *path = f->binary.path;
    uint8_t header[4 + 4 * MOST_RANK] = {0};
    int64_t got;
    if (!wf_binary_read(&f->binary, header, 4, &got, err))
        return false;
    if (!is_magic(header))
        return wf_fail(err, "'%s' does not begin as an IDX file does; fetch it again", path);
    if (header[2] != UNSIGNED_BYTES)
        return wf_fail(err, "'%s' has IDX values of type 0x%02x, but only bytes (0x08) are read",
                       path, header[2]);
    f->rank = header[3];
    if (!wf_binary_read(&f->binary, header + 4, INT64_C(4) * f->rank, &got, err))
        return false;
    if (got < INT64_C(4) * f->rank)
        return wf_fail(err, "'%s' ends inside its header; fetch it again", path);
    int64_t sizes[MOST_RANK] = {1, 1, 1, 1};
    for (int i = 0; i < f->rank; i++) {
        const uint8_t *b = &header[4 + 4 * i];
        sizes[i] = (int64_t)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3];
    }
    f->size = (wf_frames){NULL, sizes[0], sizes[1], sizes[2], sizes[3]};
    return true;
}

static bool check_sizes(const idx_file *f, bool labels, wf_error *err)
{
    const char *path = f->binary.path;
    const wf_frames *size = &f->size;
    if (labels ? f->rank != 1 : f->rank < 3)
        return wf_fail(err, "'%s' has %d dimension%s, but %s", path, f->rank,
                       f->rank == 1 ? "" : "s",
                       labels ? "labels have 1" : "images have 3 or 4; name the file of images");
    if (size->count < 1 || wf_min_i64(size->height, size->width) < 1 ||
        wf_max_i64(size->height, size->width) > WF_MAX_FRAME_SIDE ||
        (size->channels != 1 && size->channels != 3))
        return wf_fail(err,
                       "the header of '%s' gives %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64
                       " values; expected 1 or more images, sides up to %d, and 1 or 3 channels",
                       path, size->count, size->height, size->width, size->channels,
                       WF_MAX_FRAME_SIDE);
    const int64_t needed = 4 + 4 * f->rank + size->count * wf_frame_bytes(size);
    if (f->binary.is_gzip ? needed <= f->binary.most : needed == f->binary.most)
        return true;
    return wf_fail(err, "the header of '%s' promises %s %s in %s bytes, but the file has %s%s; %s",
                   path, wf_format_count(size->count).text, labels ? "labels" : "images",
                   wf_format_count(needed).text, f->binary.is_gzip ? "at most " : "",
                   wf_format_count(f->binary.most).text, "fetch it again");
}

/* Close `f->binary` whatever the outcome. */
static bool open_file(idx_file *f, const char *path, bool labels, wf_error *err)
{
    return wf_binary_open(&f->binary, path, err) && read_sizes(f, err) &&
           check_sizes(f, labels, err);
}

/* After the last, it reads on to the end, where gzip has its checksum. */
static bool read_item(idx_file *f, uint8_t *item, wf_error *err)
{
    int64_t got;
    if (!wf_binary_read(&f->binary, item, wf_frame_bytes(&f->size), &got, err))
        return false;
    if (got < wf_frame_bytes(&f->size))
        return wf_fail(err, "'%s' ends after %s of the %s items in its header; fetch it again",
                       f->binary.path, wf_format_count(f->taken).text,
                       wf_format_count(f->size.count).text);
    if (++f->taken < f->size.count)
        return true;
    return wf_binary_read(&f->binary, &(char){0}, 1, &got, err) &&
           (got == 0 ||
            wf_fail(err, "'%s' goes on after the %s items in its header; fetch it again",
                    f->binary.path, wf_format_count(f->size.count).text));
}

/* Names */

static bool is_named_as_images(const char *path)
{
    const char *name = wf_path_name(path);
    return strstr(name, "idx3") || strstr(name, "idx4");
}

static bool begins_as_idx(const char *path)
{
    wf_binary binary;
    wf_error ignored;
    uint8_t start[4];
    int64_t got = 0;
    const bool read = wf_binary_open(&binary, path, &ignored) &&
                      wf_binary_read(&binary, start, sizeof start, &got, &ignored);
    wf_binary_close(&binary);
    return read && got == sizeof start && is_magic(start);
}

static bool claims(const wf_listing *listing, bool clips)
{
    for (int64_t i = 0; !clips && i < listing->paths->count; i++)
        if (is_named_as_images(listing->paths->items[i]))
            return true;
    return !clips && !listing->is_folder && begins_as_idx(listing->root);
}

static bool replace(wf_phrase *name, const char *old, const char *new_word)
{
    const char *at = strstr(name->text, old);
    if (at)
        *name =
            wf_format("%.*s%s%s", (int)(at - name->text), name->text, new_word, at + strlen(old));
    return at != NULL;
}

/* Without ".gz". */
static wf_phrase plain_name(const char *path)
{
    wf_phrase name = wf_format("%s", wf_path_name(path));
    if (wf_ends_with(name.text, ".gz"))
        name.text[strlen(name.text) - strlen(".gz")] = '\0';
    return name;
}

/* Sets `found` if a file of that name, plain or gzip, lies beside `path`. */
static bool find_beside(wf_picture_set *set, const char *path, const wf_phrase *name,
                        const char **found, wf_error *err)
{
    bool ok = true;
    for (int gzip = 0; ok && !*found && gzip <= 1; gzip++) {
        wf_text other = {0};
        wf_text_add(&other, "%.*s%s%s", (int)(wf_path_name(path) - path), path, name->text,
                    gzip ? ".gz" : "");
        if (wf_path_exists(wf_text_string(&other)) && !wf_path_is_folder(other.bytes))
            ok = (*found = wf_set_keep_path(set, other.bytes, (size_t)other.length, err)) != NULL;
        wf_text_clear(&other);
    }
    return ok;
}

static bool find_labels(wf_picture_set *set, wf_picture_file *file, wf_error *err)
{
    wf_phrase name = plain_name(file->path);
    const bool worded = replace(&name, "images", "labels");
    const bool ranked = replace(&name, "idx3", "idx1") || replace(&name, "idx4", "idx1");
    return !(worded || ranked) || find_beside(set, file->path, &name, &file->labels, err);
}

static bool find_test(wf_picture_set *set, const char *train, const char **test, wf_error *err)
{
    static const char *const words[] = {"t10k", "test"};
    for (int i = 0; i < WF_COUNT(words); i++) {
        wf_phrase name = plain_name(train);
        if (replace(&name, "train", words[i]) && !find_beside(set, train, &name, test, err))
            return false;
    }
    return true;
}

/* The file to train on: the one named so, or the only one. Its gzip form is the same file. */
static const char *choose(const wf_listing *listing, wf_error *err)
{
    const char *chosen = listing->is_folder ? NULL : listing->root;
    for (int any = 0; !chosen && any <= 1; any++) {
        for (int64_t i = 0; i < listing->paths->count; i++) {
            const char *path = listing->paths->items[i];
            if (!is_named_as_images(path) || !(any || strstr(wf_path_name(path), "train")))
                continue;
            if (chosen && !wf_same(plain_name(chosen).text, plain_name(path).text)) {
                wf_error_set(err, WF_FAILED, "'%s' and '%s' are two data sets; name one of them",
                             chosen, path);
                return NULL;
            }
            chosen = chosen ? chosen : path;
        }
    }
    return chosen;
}

/* Opening */

static bool count_classes(const wf_picture_file *file, int64_t images, int64_t *classes,
                          wf_error *err)
{
    idx_file f = {0};
    bool ok = open_file(&f, file->labels, true, err) &&
              (f.size.count == images || wf_fail(err, "'%s' has %s labels, but '%s' has %s images",
                                                 file->labels, wf_format_count(f.size.count).text,
                                                 file->path, wf_format_count(images).text));
    for (uint8_t label = 0; ok && f.taken < images;) {
        ok = read_item(&f, &label, err);
        *classes = wf_max_i64(*classes, label + 1);
    }
    wf_binary_close(&f.binary);
    return ok;
}

static bool add_split(wf_picture_set *set, const char *path, wf_split split, int64_t *classes,
                      wf_error *err)
{
    idx_file f = {0};
    wf_picture_file file = {path, .split = split};
    const bool ok = open_file(&f, path, false, err);
    wf_binary_close(&f.binary);
    if (split == WF_SPLIT_TRAIN)
        set->size = f.size;
    if (!ok || !wf_set_hash_file(set, path, err) || !find_labels(set, &file, err))
        return false;
    if (split != WF_SPLIT_TRAIN && !file.labels != !set->files.items[0].labels)
        return wf_fail(err, "'%s' has no file of labels beside it, but the other split has one",
                       file.labels ? set->files.items[0].path : path);
    return (!file.labels || (count_classes(&file, f.size.count, classes, err) &&
                             wf_set_hash_file(set, file.labels, err))) &&
           wf_set_add_file(set, file, err);
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    const char *chosen = choose(listing, err);
    const char *train = chosen ? wf_set_keep_path(set, chosen, strlen(chosen), err) : NULL;
    const char *test = NULL;
    int64_t classes = 0;
    return train && add_split(set, train, WF_SPLIT_TRAIN, &classes, err) &&
           find_test(set, train, &test, err) &&
           (!test || add_split(set, test, WF_SPLIT_TEST, &classes, err)) &&
           (classes == 0 ||
            wf_set_name_classes(set, classes, train, (const char *[]){"classes.txt", NULL}, err));
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    idx_file images = {0};
    idx_file labels = {0};
    const bool opened = open_file(&images, file->path, false, err) &&
                        (!file->labels || open_file(&labels, file->labels, true, err));
    uint8_t *pixels = opened ? wf_alloc_array(wf_frame_bytes(&images.size), 1, err) : NULL;
    wf_frame_record record = {images.size, file->split};
    record.picture.pixels = pixels;
    record.picture.count = 1;
    bool ok = pixels != NULL;
    for (uint8_t label = 0; ok && images.taken < images.size.count;) {
        ok = read_item(&images, pixels, err) && (!file->labels || read_item(&labels, &label, err));
        record.notes.label = label;
        ok = ok && wf_intake_add(intake, &record, err);
    }
    free(pixels);
    wf_binary_close(&labels.binary);
    wf_binary_close(&images.binary);
    return ok;
}

const wf_picture_format wf_idx_format = {
    .is_exclusive = true, .claims = claims, .open = open_set, .scan_file = scan_file};
