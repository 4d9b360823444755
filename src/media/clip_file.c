/* Clips of files and of folders of frames. */
#include <stdlib.h>
#include <sys/stat.h>

#include "src/media/clip_source.h"

typedef struct {
    char *path;
    wf_read_options options;
    struct stat status; /* when its frames were counted */
    int64_t frame_bytes;
    wf_times times;
    uint8_t *kept;           /* all the frames, or NULL */
    wf_video_reader *reader; /* may be NULL */
    unsigned told;
} file_source;

static void close_reader(file_source *file)
{
    wf_video_reader_free(file->reader);
    file->reader = NULL;
}

static void release(void *state)
{
    file_source *file = state;
    close_reader(file);
    free(file->kept);
    free(file->times.items);
    free(file->path);
    free(file);
}

static bool is_unchanged(const file_source *file)
{
    struct stat now;
    return stat(file->path, &now) == 0 && now.st_ino == file->status.st_ino &&
           now.st_size == file->status.st_size &&
           memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) == 0;
}

static bool decode_frame(file_source *file, int64_t index, uint8_t *rgb, wf_error *err)
{
    /* Even a reader that is open may open the file again, to go back. */
    if (!is_unchanged(file))
        return wf_fail(err, "it has changed or gone since the clip was made; read it again");
    if (!file->reader)
        file->reader = wf_video_reader_open(file->path, &file->options, err);
    const double seconds = file->times.items[index];
    bool ended;
    if (!file->reader || !wf_video_reader_seek(file->reader, seconds, &ended, err))
        return false;
    if (ended)
        return wf_fail(err, "it is damaged from %g s on; read it only up to then", seconds);
    return wf_video_reader_get(file->reader, rgb, err);
}

static bool make_frame(void *state, int64_t index, uint8_t *rgb, wf_error *err)
{
    file_source *file = state;
    if (file->kept) {
        memcpy(rgb, file->kept + index * file->frame_bytes, (size_t)file->frame_bytes);
        return true;
    }
    if (decode_frame(file, index, rgb, err))
        return true;
    close_reader(file);
    wf_error_prefix(err, "cannot read '%s'", file->path);
    return false;
}

static wf_phrase tell_news(void *state)
{
    file_source *file = state;
    wf_phrase news = {0};
    if (file->reader)
        news = wf_video_reader_news(file->reader, &file->told);
    return news.text[0] ? wf_format("'%.120s': %s", file->path, news.text) : news;
}

/* Keeps the frame that the reader stands at, or if it does not fit, gives up all of them. */
static bool keep_frame(file_source *file, int64_t keep_bytes, wf_error *err)
{
    const int64_t used = file->times.count * file->frame_bytes;
    if (used + file->frame_bytes > keep_bytes) {
        free(file->kept);
        file->kept = NULL;
        return true;
    }
    /* A large block grows in place, so it needs no room to spare. */
    uint8_t *grown = realloc(file->kept, (size_t)(used + file->frame_bytes));
    if (!grown)
        return wf_fail(err, "there is no memory for its frames; ask for a smaller width");
    file->kept = grown;
    return wf_video_reader_get(file->reader, grown + used, err);
}

static bool decode_all(file_source *file, int64_t keep_bytes, wf_error *err)
{
    wf_video_reader *reader = file->reader;
    bool ended = false;
    bool ok = wf_video_reader_seek(reader, wf_video_reader_seconds(reader), &ended, err);
    file->times.count = 0;
    while (ok && !ended)
        ok = keep_frame(file, keep_bytes, err) &&
             wf_list_add(&file->times, wf_video_reader_seconds(reader), err) &&
             wf_video_reader_advance(reader, &ended, err);
    return ok;
}

static bool survey(file_source *file, int64_t keep_bytes, wf_clip_source *source, wf_error *err)
{
    stat(file->path, &file->status); /* The reader says what is wrong. */
    file->reader = wf_video_reader_open(file->path, &file->options, err);
    if (!file->reader || !wf_video_reader_skim(file->reader, &file->times, err))
        return false;
    source->size = wf_video_reader_size(file->reader);
    file->frame_bytes = wf_frame_bytes(&source->size);
    if (file->times.count * file->frame_bytes <= keep_bytes && !decode_all(file, keep_bytes, err))
        return false;
    source->size.count = file->times.count;
    source->fps = wf_video_reader_fps(file->reader);
    source->bytes = file->kept ? file->times.count * file->frame_bytes : 0;
    return true;
}

wf_clip *wf_clip_open(const char *path, const wf_read_options *options, int64_t keep_bytes,
                      wf_phrase *warning, wf_error *err)
{
    file_source *file = wf_alloc_array(1, sizeof *file, err);
    if (!file)
        return NULL;
    *file = (file_source){wf_copy_string(path, err), *options};
    wf_clip_source source = {.state = file, make_frame, tell_news, release};
    if (!file->path || !survey(file, keep_bytes, &source, err)) {
        wf_error_prefix(err, "cannot read '%s'", path);
        release(file);
        return NULL;
    }
    *warning = wf_video_reader_news(file->reader, &file->told);
    close_reader(file);
    return wf_clip_new(&source, err);
}
