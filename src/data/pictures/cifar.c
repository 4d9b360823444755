/* The binary versions of CIFAR-10 and CIFAR-100. A record is a label, or a coarse and a fine one,
 * and then a red, a green and a blue plane of 32x32. */
#include <inttypes.h>

#include "src/data/binary.h"
#include "src/data/pictures/format.h"

enum { SIDE = 32, PLANE = SIDE * SIDE, PIXEL_BYTES = 3 * PLANE };

typedef struct {
    const char *name;
    const char *train; /* how the names of its files begin */
    const char *test;
    const char *class_names;
    int label_bytes;
    int classes;
} version;

static const version versions[] = {
    {"CIFAR-10", "data_batch_", "test_batch.", "batches.meta.txt", 1, 10},
    {"CIFAR-100", "train.", "test.", "fine_label_names.txt", 2, 100},
};

/* NULL for a file of any other name. */
static const version *version_of(const char *path)
{
    const char *name = wf_path_name(path);
    for (const version *v = versions; v < versions + WF_COUNT(versions); v++)
        if (wf_same(wf_path_extension(name).text, "bin") &&
            (wf_starts_with(name, v->train) || wf_starts_with(name, v->test)))
            return v;
    return NULL;
}

static bool is_pickle(const char *path)
{
    return wf_same(wf_path_name(path), "data_batch_1");
}

static bool claims(const wf_listing *listing, bool clips)
{
    for (int64_t i = 0; !clips && i < listing->paths->count; i++)
        if (version_of(listing->paths->items[i]) || is_pickle(listing->paths->items[i]))
            return true;
    return false;
}

static bool refuse_length(const char *path, const version *v, int64_t bytes, wf_error *err)
{
    return wf_fail(err,
                   "'%s' has %s bytes, which is no whole number of %s's records of %s; fetch it "
                   "again",
                   path, wf_format_count(bytes).text, v->name,
                   wf_format_count(v->label_bytes + PIXEL_BYTES).text);
}

static bool check_length(const char *path, const version *v, wf_error *err)
{
    wf_binary binary;
    const bool ok =
        wf_binary_open(&binary, path, err) &&
        (binary.is_gzip || (binary.most > 0 && binary.most % (v->label_bytes + PIXEL_BYTES) == 0) ||
         refuse_length(path, v, binary.most, err));
    wf_binary_close(&binary);
    return ok;
}

static bool add_file(wf_picture_set *set, const char *path, const version *v, wf_error *err)
{
    if (set->files.count > 0 && version_of(set->files.items[0].path) != v)
        return wf_fail(err, "'%s' and '%s' are of two data sets; name the folder of one",
                       set->files.items[0].path, path);
    const bool trains = wf_starts_with(wf_path_name(path), v->train);
    const wf_picture_file file = {wf_set_keep_path(set, path, strlen(path), err),
                                  .split = trains ? WF_SPLIT_TRAIN : WF_SPLIT_TEST};
    return file.path && check_length(path, v, err) && wf_set_hash_file(set, path, err) &&
           wf_set_add_file(set, file, err);
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    const version *found = NULL;
    for (int64_t i = 0; i < listing->paths->count; i++) {
        const version *v = version_of(listing->paths->items[i]);
        if (v && !add_file(set, listing->paths->items[i], v, err))
            return false;
        found = v ? v : found;
    }
    if (!found)
        return wf_fail(err, "'%s' is the Python version of CIFAR; fetch the binary version",
                       listing->root);
    if (set->files.count == 1)
        set->files.items[0].split = WF_SPLIT_TRAIN;
    set->size = (wf_frames){NULL, 1, SIDE, SIDE, 3};
    return wf_set_name_classes(set, found->classes, set->files.items[0].path,
                               (const char *[]){found->class_names, NULL}, err);
}

static bool take_record(wf_intake *intake, const wf_picture_file *file, const version *v,
                        const uint8_t *bytes, wf_error *err)
{
    const int label = bytes[v->label_bytes - 1];
    if (label >= v->classes)
        return wf_fail(err, "'%s' has the label %d, but those of %s end at %d; fetch it again",
                       file->path, label, v->name, v->classes - 1);
    uint8_t pixels[PIXEL_BYTES];
    for (int i = 0; i < PIXEL_BYTES; i++)
        pixels[i] = bytes[v->label_bytes + i % 3 * PLANE + i / 3];
    const wf_frame_record record = {{pixels, 1, SIDE, SIDE, 3}, file->split, .notes.label = label};
    return wf_intake_add(intake, &record, err);
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    const version *v = version_of(file->path);
    const int64_t size = v->label_bytes + PIXEL_BYTES;
    uint8_t bytes[2 + PIXEL_BYTES];
    wf_binary binary;
    bool ok = wf_binary_open(&binary, file->path, err);
    for (int64_t total = 0, got = size; ok && got == size;) {
        ok = wf_binary_read(&binary, bytes, size, &got, err);
        total += got;
        if (ok && got > 0)
            ok = got == size ? take_record(intake, file, v, bytes, err)
                             : refuse_length(file->path, v, total, err);
    }
    wf_binary_close(&binary);
    return ok;
}

const wf_picture_format wf_cifar_format = {
    .is_exclusive = true, .claims = claims, .open = open_set, .scan_file = scan_file};
