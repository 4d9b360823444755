/* Reading prepared data. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/data/binary.h"
#include "src/data/pictures/facts.h"
#include "src/data/pictures/format.h"
#include "src/data/pictures/shard_record.h"
#include "src/media/codec.h"
#include "src/media/png.h"

static json_t *load_index(const char *folder, wf_error *err)
{
    wf_text path = {0};
    wf_text_add(&path, "%s/" WF_SHARD_INDEX, folder);
    json_error_t error;
    json_t *index = json_load_file(wf_text_string(&path), 0, &error);
    wf_text_clear(&path);
    if (!index)
        wf_error_set(err, WF_FAILED, WF_SHARD_INDEX " cannot be read: %s", error.text);
    return index;
}

static const char *string_in(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

static int64_t integer_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Shards with a damaged index are claimed too, so that opening can say what is wrong. */
static bool claims(const wf_listing *listing, bool clips)
{
    bool has_shards = false;
    for (int64_t i = 0; i < listing->paths->count; i++) {
        const char *path = listing->paths->items[i];
        has_shards |= wf_ends_with(path, ".frames") &&
                      (size_t)(wf_path_name(path) - path) == strlen(listing->root) + 1;
    }
    wf_error ignored;
    json_t *index = has_shards ? load_index(listing->root, &ignored) : NULL;
    const bool is_other = wf_same(string_in(index, "content"), clips ? "images" : "clips");
    json_decref(index);
    return has_shards && !is_other;
}

static bool add_shard(wf_picture_set *set, const char *folder, const json_t *shard, wf_error *err)
{
    const char *name = string_in(shard, "name");
    if (!name[0] || strchr(name, '/'))
        return wf_fail(err, "a shard must be a file of the folder, but one is named '%s'", name);
    wf_text path = {0};
    wf_text_add(&path, "%s/%s", folder, name);
    wf_picture_file file = {wf_set_keep_path(set, wf_text_string(&path), (size_t)path.length, err)};
    wf_text_clear(&path);
    if (!file.path || !wf_split_parse(string_in(shard, "split"), &file.split, err))
        return false;
    struct stat status;
    if (stat(file.path, &status) != 0 || !S_ISREG(status.st_mode))
        return wf_fail(err, "%s is missing", name);
    if (status.st_size != integer_in(shard, "bytes"))
        return wf_fail(err, "%s has %s bytes, but should have %s", name,
                       wf_format_count(status.st_size).text,
                       wf_format_count(integer_in(shard, "bytes")).text);
    return wf_set_hash_file(set, file.path, err) && wf_set_add_file(set, file, err);
}

static bool read_index(wf_picture_set *set, const char *folder, const json_t *index, wf_error *err)
{
    if (!wf_same(string_in(index, "format"), WF_SHARD_FORMAT) ||
        integer_in(index, "version") != WF_SHARD_VERSION)
        return wf_fail(err, "it is of the format '%s' %" PRId64 ", but this weft reads '%s' %d",
                       string_in(index, "format"), integer_in(index, "version"), WF_SHARD_FORMAT,
                       WF_SHARD_VERSION);
    const wf_frames size = {NULL, 1, integer_in(index, "height"), integer_in(index, "width"),
                            integer_in(index, "channels")};
    if (wf_min_i64(size.height, size.width) < 1 ||
        wf_max_i64(size.height, size.width) > WF_MAX_FRAME_SIDE)
        return wf_fail(err, "its frames are %" PRId64 "x%" PRId64 ", but a side is from 1 to %d",
                       size.width, size.height, WF_MAX_FRAME_SIDE);
    set->size = size;
    if (!wf_frames_check_visible(&size, err) || !wf_pictures_read_facts(set, index, err))
        return false;
    wf_set_hash(set, &set->fps, sizeof set->fps);
    const json_t *shards = json_object_get(index, "shards");
    for (size_t i = 0; i < json_array_size(shards); i++)
        if (!add_shard(set, folder, json_array_get(shards, i), err))
            return false;
    return true;
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    json_t *index = load_index(listing->root, err);
    const bool ok = index && read_index(set, listing->root, index, err);
    json_decref(index);
    if (!ok && err->status != WF_INTERRUPTED) {
        wf_error_prefix(err, "the prepared data '%s'", listing->root);
        wf_error_append(err, "; copy it again, or remove it and prepare it again");
    }
    return ok;
}

typedef struct {
    wf_intake *intake;
    wf_binary binary;
    wf_frame_record record;
    int64_t follows; /* the number of a frame that would go on with the clip */
    WF_LIST(uint8_t) png;
    uint8_t *pixels;
    WF_LIST(uint8_t) debug;
} shard_reader;

static bool check_header(const shard_reader *r, const wf_shard_header *h, wf_error *err)
{
    const wf_picture_set *set = r->intake->set;
    const wf_frames size = {NULL, 1, h->height, h->width, h->channels};
    if (memcmp(h->codec, (const char[])WF_SHARD_CODEC, sizeof h->codec) != 0)
        return wf_fail(err, "it does not begin with 'png '");
    if (!wf_frames_check_alike(&size, &set->size, err))
        return false;
    if (h->number != 0 && (!set->has_clips || h->number != r->follows))
        return wf_fail(err, "its frame number is %" PRIu32 ", but should be 0 or %" PRId64,
                       h->number, r->follows);
    if ((set->fields & WF_HAS_LABEL) && (h->label < 0 || h->label >= set->classes.count))
        return wf_fail(err, "its label is %" PRId32 ", but there are %" PRId64 " classes", h->label,
                       set->classes.count);
    if (h->action < 0 || h->done > 1 || !isfinite(h->reward))
        return wf_fail(err, "its action, reward or done is out of range");
    return (int64_t)h->bytes + h->debug_bytes <= wf_min_i64(r->binary.most, INT32_MAX) ||
           wf_fail(err, "it claims more bytes than the shard has");
}

static bool decode_debug(shard_reader *r, wf_span png, wf_error *err)
{
    wf_frames *debug = &r->record.debug;
    *debug = (wf_frames){0};
    if (png.count == 0 || !r->intake->take.debug)
        return true;
    if (!wf_png_measure(png, debug, err) ||
        !wf_reserve(&r->debug.items, &r->debug.capacity, wf_frame_bytes(debug), 1, err))
        return false;
    debug->pixels = r->debug.items;
    return wf_png_decode(png, debug, r->debug.items, err);
}

static bool read_record(shard_reader *r, bool *ended, wf_error *err)
{
    wf_shard_header h;
    int64_t got;
    if (!wf_binary_read(&r->binary, &h, sizeof h, &got, err))
        return false;
    *ended = got == 0;
    if (*ended)
        return true;
    if (got < (int64_t)sizeof h)
        return wf_fail(err, "it is cut short");
    const int64_t bytes = (int64_t)h.bytes + h.debug_bytes;
    if (!check_header(r, &h, err) ||
        !wf_reserve(&r->png.items, &r->png.capacity, wf_max_i64(bytes, 1), 1, err) ||
        !wf_binary_read(&r->binary, r->png.items, bytes, &got, err))
        return false;
    if (got < bytes)
        return wf_fail(err, "it is cut short");
    r->follows = (int64_t)h.number + 1;
    r->record.notes = (wf_frame_notes){h.number, 0, h.label, h.action, h.reward, (int32_t)h.done};
    return !wf_intake_needs_pixels(r->intake, h.number) ||
           (wf_png_decode((wf_span){r->png.items, h.bytes}, &r->record.picture, r->pixels, err) &&
            decode_debug(r, (wf_span){r->png.items + h.bytes, h.debug_bytes}, err));
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    shard_reader r = {intake, .record = {intake->set->size, file->split}};
    r.record.picture.pixels = r.pixels = wf_alloc_array(wf_frame_bytes(&intake->set->size), 1, err);
    bool ok = r.pixels && wf_binary_open(&r.binary, file->path, err);
    bool ended = false;
    for (int64_t index = 0; ok && !ended; index++) {
        ok = read_record(&r, &ended, err);
        if (!ok)
            wf_error_prefix(err, "record %" PRId64 " of '%s'", index, file->path);
        ok = ok && (ended || wf_intake_add(intake, &r.record, err));
    }
    wf_binary_close(&r.binary);
    free(r.png.items);
    free(r.debug.items);
    free(r.pixels);
    return ok;
}

const wf_picture_format wf_shards_format = {
    .is_exclusive = true, .claims = claims, .open = open_set, .scan_file = scan_file};
