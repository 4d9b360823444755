/* Preparing data. Records are gathered in a spool, since the splits and the shards' shares are
 * known only once every clip has been seen. */
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/base/system.h"
#include "src/data/pictures/facts.h"
#include "src/data/pictures/format.h"
#include "src/data/pictures/shard_record.h"
#include "src/data/pictures/shards.h"
#include "src/media/png.h"
#include "src/media/resize.h"
#include "src/media/writer.h"

static const struct {
    const char *name;
    int count;
} splits[WF_SPLITS] = {{"train", 10}, {"eval", 1}, {"test", 1}};

typedef WF_LIST(uint8_t) png_room;

typedef struct {
    const wf_picture_set *set;
    const wf_shard_options *options;
    wf_take take;
    json_t *index;
    char *draft;    /* the folder, until it is complete */
    wf_text path;   /* of the file that is being written there */
    wf_album album; /* with no pixels; a frame's origin is where its record begins */
    wf_spool records;
    png_room png;
    png_room debug_png;
    wf_video_writer *video;
} preparer;

bool wf_dump_parse(const char *name, wf_dump *dump, wf_error *err)
{
    *dump = wf_same(name, "video") ? WF_DUMP_VIDEO : WF_DUMP_FRAMES;
    return *dump == WF_DUMP_VIDEO || wf_same(name, "frames") ||
           wf_fail_as(err, WF_BAD_USAGE, "a dump is 'video' or 'frames', but found '%s'", name);
}

/* Borrowed until the next call. */
static const char *path_in(preparer *p, const char *folder, const char *name)
{
    wf_text_clear(&p->path);
    wf_text_add(&p->path, "%s/%s", folder, name);
    return wf_text_string(&p->path);
}

static const char *path_of(preparer *p, const char *name)
{
    return path_in(p, p->draft, name);
}

/* Gathering */

/* A picture without pixels takes no bytes. */
static bool encode(const wf_frames *picture, png_room *png, wf_error *err)
{
    png->count = 0;
    return !picture->pixels ||
           (wf_reserve(&png->items, &png->capacity, wf_png_bound(picture), 1, err) &&
            wf_png_encode(picture, png->items, &png->count, err));
}

static bool dump_frame(preparer *p, const wf_frames *picture, const png_room *png, wf_error *err)
{
    if (p->options->dump == WF_DUMP_FRAMES) {
        const wf_phrase name = wf_format("frame_%05" PRId64 ".png", p->album.size.count);
        return wf_write_file(path_of(p, name.text), png->items, (size_t)png->count, err);
    }
    return !p->video || wf_video_writer_add(p->video, picture, err);
}

static bool gather(void *context, const wf_frame_record *record, wf_error *err)
{
    preparer *p = context;
    const wf_frames *picture = &record->picture;
    const wf_frame_notes *notes = &record->notes;
    const bool has_debug = record->debug.pixels != NULL;
    if (!encode(picture, &p->png, err) || !encode(&record->debug, &p->debug_png, err) ||
        !dump_frame(p, has_debug ? &record->debug : picture, has_debug ? &p->debug_png : &p->png,
                    err))
        return false;
    const wf_shard_header header = {
        .codec = WF_SHARD_CODEC,
        .height = (uint32_t)picture->height,
        .width = (uint32_t)picture->width,
        .channels = (uint32_t)picture->channels,
        .number = (uint32_t)notes->number,
        .label = notes->label,
        .action = notes->action,
        .reward = notes->reward,
        .done = (uint32_t)notes->done,
        .bytes = (uint32_t)p->png.count,
        .debug_bytes = (uint32_t)p->debug_png.count,
    };
    wf_frame_record place = *record;
    place.picture.pixels = NULL;
    place.notes.origin = p->records.size;
    if (p->options->progress)
        p->options->progress(p->options->context, p->album.size.count + 1);
    return wf_album_add(&p->album, &place, err) &&
           wf_spool_add(&p->records, &header, sizeof header, err) &&
           wf_spool_add(&p->records, p->png.items, p->png.count, err) &&
           (!has_debug || wf_spool_add(&p->records, p->debug_png.items, p->debug_png.count, err));
}

static bool gather_all(preparer *p, wf_lines *warnings, wf_error *err)
{
    if (p->options->dump == WF_DUMP_VIDEO) {
        p->video = wf_video_writer_open(path_of(p, "video.avi"), WF_USUAL_FPS, 0, err);
        if (!p->video)
            return false;
    }
    return wf_pictures_scan(p->set, &p->take, gather, p, warnings, err) &&
           (!p->video || wf_video_writer_finish(p->video, err)) &&
           wf_album_hold_out(&p->album, 1, err);
}

/* Dealing */

static int64_t offset_of(const preparer *p, int64_t frame)
{
    return frame < p->album.size.count ? wf_album_notes(&p->album, frame).origin : p->records.size;
}

static bool copy_clip(const preparer *p, const wf_reel *reel, FILE *file, wf_error *err)
{
    char block[WF_BLOCK_BYTES];
    const int64_t end = offset_of(p, reel->first + reel->count);
    for (int64_t at = offset_of(p, reel->first); at < end; at += WF_BLOCK_BYTES) {
        const int64_t count = wf_min_i64(end - at, WF_BLOCK_BYTES);
        wf_spool_read(&p->records, at, count, block);
        if (fwrite(block, (size_t)count, 1, file) != 1)
            return wf_fail(err, "%s", strerror(errno));
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    }
    return true;
}

static bool write_shard(preparer *p, wf_split split, int shard, wf_shelf clips, wf_error *err)
{
    const wf_phrase name =
        wf_format("%s-%05d-of-%05d.frames", splits[split].name, shard, splits[split].count);
    FILE *file = fopen(path_of(p, name.text), "wbe");
    if (!file)
        return wf_fail(err, "%s", strerror(errno));
    bool ok = true;
    int64_t frames = 0;
    for (int64_t i = clips.first; ok && i < clips.first + clips.count; i++) {
        ok = copy_clip(p, &p->album.reels[split].items[i], file, err);
        frames += p->album.reels[split].items[i].count;
    }
    const int64_t bytes = ftello(file);
    if (fclose(file) != 0 && ok)
        return wf_fail(err, "%s", strerror(errno));
    return ok && (json_array_append_new(
                      json_object_get(p->index, "shards"),
                      json_pack("{ss ss sI sI sI}", "name", name.text, "split", splits[split].name,
                                "clips", (json_int_t)clips.count, "frames", (json_int_t)frames,
                                "bytes", (json_int_t)bytes)) == 0 ||
                  wf_fail(err, "out of memory"));
}

/* A shard takes one clip, and then more until those so far have their share of the frames. */
static bool deal_split(preparer *p, wf_split split, wf_error *err)
{
    const wf_reels *reels = &p->album.reels[split];
    const int64_t total = wf_album_frame_count(&p->album, split);
    int64_t dealt = 0;
    int64_t next = 0;
    for (int shard = 0; shard < splits[split].count; shard++) {
        const int64_t first = next;
        while (next < reels->count &&
               (next == first || dealt * splits[split].count < total * (shard + 1)))
            dealt += reels->items[next++].count;
        if (!write_shard(p, split, shard, (wf_shelf){first, next - first}, err))
            return false;
    }
    return true;
}

static bool deal(preparer *p, wf_error *err)
{
    bool ok =
        json_object_set_new(p->index, "shards", json_array()) == 0 || wf_fail(err, "out of memory");
    for (int split = 0; ok && split < WF_SPLITS; split++)
        if (split != WF_SPLIT_TEST || p->album.reels[split].count > 0)
            ok = deal_split(p, split, err);
    return ok && (json_dump_file(p->index, path_of(p, WF_SHARD_INDEX), JSON_INDENT(1)) == 0 ||
                  wf_fail(err, "%s", strerror(errno)));
}

/* The folder */

static bool describe_job(preparer *p, wf_error *err)
{
    const wf_shard_options *options = p->options;
    const wf_trim *trim = &options->trim;
    if (!p->set->has_clips && (trim->from > 0 || trim->to > 0 || trim->step > 1))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "from, to and step are for clips, but these are images");
    wf_frames size = {NULL, 1, options->height, options->width, p->set->size.channels};
    if (!wf_resize_complete(&p->set->size, &size.height, &size.width, err))
        return false;
    p->take = (wf_take){size, options->height == 0 && options->width == 0, *trim, .debug = true};
    json_t *facts = wf_pictures_facts(p->set, trim);
    p->index = json_pack("{ss si sI sI sI}", "format", WF_SHARD_FORMAT, "version", WF_SHARD_VERSION,
                         "height", (json_int_t)size.height, "width", (json_int_t)size.width,
                         "channels", (json_int_t)size.channels);
    const double fps = p->set->fps / (double)wf_max_i64(trim->step, 1);
    const bool ok = json_object_update(p->index, facts) == 0 &&
                    json_object_set_new(p->index, "fps", json_real(fps)) == 0;
    json_decref(facts);
    return ok || wf_fail(err, "out of memory");
}

static bool has_dump(preparer *p, const char *folder)
{
    const wf_dump dump = p->options->dump;
    return dump == WF_DUMP_NOTHING ||
           wf_path_exists(
               path_in(p, folder, dump == WF_DUMP_VIDEO ? "video.avi" : "frame_00000.png"));
}

/* Sets `exists` if the folder holds what would be written. An empty one may be replaced. */
static bool look_at_target(preparer *p, const char *folder, bool *exists, wf_error *err)
{
    json_t *old = json_load_file(path_in(p, folder, WF_SHARD_INDEX), 0, NULL);
    const bool is_prepared = old != NULL;
    json_object_del(old, "shards");
    *exists = json_equal(old, p->index) && has_dump(p, folder);
    json_decref(old);
    if (*exists || !wf_path_exists(folder) || wf_folder_is_empty(folder))
        return true;
    return wf_fail(err, "it %s; remove it, or name a new folder",
                   is_prepared ? "was prepared from other data, or with other options"
                               : "exists, and is not prepared data");
}

/* The draft lies beside the folder. */
static bool check_place(const preparer *p, const char *source, wf_error *err)
{
    wf_text place = {0};
    wf_path_add_absolute(&place, p->draft);
    const bool is_inside = wf_starts_with(wf_text_string(&place), source) &&
                           wf_text_string(&place)[strlen(source)] == '/';
    wf_text_clear(&place);
    return !is_inside || p->options->dump == WF_DUMP_NOTHING ||
           wf_fail(err, "a dump inside the source would be read as data; name a folder outside it");
}

static void remove_draft(const preparer *p)
{
    FTS *tree = fts_open((char *[]){p->draft, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info != FTS_D)
            remove(entry->fts_path);
    if (tree)
        fts_close(tree);
}

static bool publish(preparer *p, const char *folder, wf_error *err)
{
    if (rename(p->draft, folder) != 0)
        return wf_fail(err, "%s", strerror(errno));
    free(p->draft);
    p->draft = NULL;
    return true;
}

static bool write_folder(preparer *p, const wf_dataset *data, const char *folder,
                         wf_lines *warnings, wf_error *err)
{
    p->draft = wf_draft_folder(folder, err);
    if (!p->draft || !check_place(p, data->source, err) || !gather_all(p, warnings, err))
        return false;
    for (int64_t i = 0; i < p->set->warnings.count; i++)
        if (!wf_lines_format(warnings, err, "%s", p->set->warnings.items[i]))
            return false;
    return deal(p, err) && wf_dataset_check_intact(data, err) && publish(p, folder, err);
}

static void clear(preparer *p)
{
    wf_video_writer_free(p->video);
    if (p->draft)
        remove_draft(p);
    free(p->png.items);
    free(p->debug_png.items);
    wf_spool_clear(&p->records);
    wf_album_clear(&p->album);
    wf_text_clear(&p->path);
    free(p->draft);
    json_decref(p->index);
}

bool wf_shards_write(const wf_dataset *data, const char *folder, const wf_shard_options *options,
                     wf_text *report, wf_lines *warnings, wf_error *err)
{
    preparer p = {wf_dataset_pictures(data), options};
    if (!p.set)
        return wf_fail(
            err, "only clips and images are prepared, but '%s' holds %s; train on it as it is",
            data->source, data->kind->content);
    bool exists = false;
    bool ok = describe_job(&p, err) && look_at_target(&p, folder, &exists, err);
    ok = ok && (exists || write_folder(&p, data, folder, warnings, err));
    if (ok && exists)
        wf_text_add(report, "'%s' is prepared already", folder);
    else if (ok)
        wf_text_add(report, "wrote %s %s of %s to '%s', %s",
                    wf_format_count(p.album.size.count).text,
                    p.set->has_clips ? "frames" : "images", wf_picture_size_text(&p.take.size).text,
                    folder, wf_format_bytes(p.records.size).text);
    else if (err->status == WF_FAILED)
        wf_error_prefix(err, "cannot prepare '%s'", folder);
    clear(&p);
    return ok;
}
