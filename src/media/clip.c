#include "src/media/clip.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/media/quality.h"
#include "src/media/writer.h"

typedef struct {
    char *path;
    wf_read_options options;
    struct stat status;      /* when its frames were counted */
    wf_video_reader *reader; /* may be NULL */
    int64_t position;        /* the frame that the reader stands at */
} file_source;

typedef struct {
    wf_clip *clip;
    wf_border_color color;
    double percent;
} border_source;

struct wf_clip {
    int references;
    wf_frames size;
    double fps;
    /* The frames at hand, from `first` on: all of them, one, or none. */
    wf_tensor *held;
    int64_t first;
    /* Makes any other, as a new clip of one frame, from one of the sources. */
    wf_tensor *(*make)(wf_clip *clip, int64_t index, wf_error *err);
    file_source file;
    border_source border;
};

static wf_clip *new_clip(wf_error *err)
{
    wf_clip *clip = wf_alloc_array(1, sizeof *clip, err);
    return clip ? wf_clip_ref(clip) : NULL;
}

wf_clip *wf_clip_ref(wf_clip *clip)
{
    clip->references++;
    return clip;
}

void wf_clip_unref(wf_clip *clip)
{
    if (!clip || --clip->references > 0)
        return;
    wf_tensor_unref(clip->held);
    wf_video_reader_free(clip->file.reader);
    free(clip->file.path);
    wf_clip_unref(clip->border.clip);
    free(clip);
}

/* Files */

static bool is_unchanged(const file_source *file)
{
    struct stat now;
    return stat(file->path, &now) == 0 && now.st_ino == file->status.st_ino &&
           now.st_size == file->status.st_size &&
           memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) == 0;
}

static void close_file(file_source *file)
{
    wf_video_reader_free(file->reader);
    file->reader = NULL;
    file->position = 0;
}

static bool move_to(file_source *file, int64_t index, wf_error *err)
{
    if (index < file->position)
        close_file(file);
    bool lost = !file->reader && !is_unchanged(file);
    if (!lost && !file->reader)
        file->reader = wf_video_reader_open(file->path, &file->options, err);
    for (; file->reader && !lost && file->position < index; file->position++)
        if (!wf_video_reader_advance(file->reader, &lost, err))
            return false;
    if (lost)
        return wf_fail(err, "it has changed or gone since the clip was made; read it again");
    return file->reader != NULL;
}

static wf_tensor *read_frame(wf_clip *clip, int64_t index, wf_error *err)
{
    file_source *file = &clip->file;
    if (move_to(file, index, err)) {
        const wf_frames size = wf_video_reader_size(file->reader);
        wf_tensor *frame = wf_frames_to_clip(&size, err);
        if (frame && wf_video_reader_get(file->reader, wf_tensor_edit(frame), err))
            return frame;
        wf_tensor_unref(frame);
    }
    close_file(file);
    wf_error_prefix(err, "cannot read '%s'", file->path);
    return NULL;
}

static bool count_frames(wf_clip *clip, wf_video_reader *reader, int64_t keep_bytes, wf_error *err)
{
    wf_frames all = wf_video_reader_size(reader);
    const int64_t frame_bytes = wf_frame_bytes(&all);
    uint8_t *kept = NULL;
    int64_t capacity = 0;
    bool ok = true;
    all.count = 0;
    for (bool ended = false; ok && !ended; all.count++) {
        const int64_t used = all.count * frame_bytes;
        if (used + frame_bytes <= keep_bytes)
            ok = wf_reserve(&kept, &capacity, used + frame_bytes, 1, err) &&
                 wf_video_reader_get(reader, kept + used, err);
        ok = ok && wf_video_reader_advance(reader, &ended, err);
    }
    clip->size = all;
    if (ok && all.count * frame_bytes <= keep_bytes) {
        all.pixels = kept;
        clip->held = wf_frames_to_clip(&all, err);
        ok = clip->held != NULL;
    }
    free(kept);
    return ok;
}

wf_clip *wf_clip_open(const char *path, const wf_read_options *options, int64_t keep_bytes,
                      wf_phrase *warning, wf_error *err)
{
    wf_clip *clip = new_clip(err);
    if (!clip)
        return NULL;
    clip->make = read_frame;
    clip->file = (file_source){wf_copy_string(path, err), *options};
    stat(path, &clip->file.status); /* The reader says what is wrong. */
    wf_video_reader *reader = clip->file.path ? wf_video_reader_open(path, options, err) : NULL;
    if (reader && count_frames(clip, reader, keep_bytes, err)) {
        clip->fps = wf_video_reader_fps(reader);
        *warning = wf_video_reader_warning(reader);
    } else {
        wf_error_prefix(err, "cannot read '%s'", path);
        wf_clip_unref(clip);
        clip = NULL;
    }
    wf_video_reader_free(reader);
    return clip;
}

/* Other sources */

wf_clip *wf_clip_from_tensor(const wf_tensor *values, double fps, wf_phrase *warning, wf_error *err)
{
    wf_clip *clip = wf_video_check_fps(fps, err) ? new_clip(err) : NULL;
    if (!clip)
        return NULL;
    clip->fps = fps;
    clip->held = wf_frames_arrange(values, warning, err);
    if (!clip->held || !wf_frames_of(clip->held, &clip->size, err)) {
        wf_clip_unref(clip);
        return NULL;
    }
    clip->size.pixels = NULL;
    return clip;
}

static wf_tensor *border_frame(wf_clip *clip, int64_t index, wf_error *err)
{
    const border_source *border = &clip->border;
    wf_frames plain;
    if (!wf_clip_frame(border->clip, index, &plain, err))
        return NULL;
    return wf_border(&plain, border->color, border->percent, err);
}

wf_clip *wf_clip_border(wf_clip *clip, wf_border_color color, double percent, wf_error *err)
{
    wf_clip *bordered = wf_border_check(percent, err) ? new_clip(err) : NULL;
    if (!bordered)
        return NULL;
    bordered->size = clip->size;
    bordered->fps = clip->fps;
    bordered->make = border_frame;
    bordered->border = (border_source){wf_clip_ref(clip), color, percent};
    return bordered;
}

/* Using a clip */

wf_frames wf_clip_size(const wf_clip *clip)
{
    return clip->size;
}

double wf_clip_fps(const wf_clip *clip)
{
    return clip->fps;
}

int64_t wf_clip_bytes(const wf_clip *clip)
{
    return clip->held ? wf_tensor_bytes(clip->held) : wf_frame_bytes(&clip->size);
}

static int64_t held_count(const wf_clip *clip)
{
    return clip->held ? wf_shape_size(wf_tensor_shape(clip->held), "time") : 0;
}

bool wf_clip_frame(wf_clip *clip, int64_t index, wf_frames *frame, wf_error *err)
{
    assert(index >= 0 && index < clip->size.count);
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if (index < clip->first || index >= clip->first + held_count(clip)) {
        wf_tensor_unref(clip->held);
        clip->held = clip->make(clip, index, err);
        clip->first = index;
    }
    if (!clip->held || !wf_frames_of(clip->held, frame, err))
        return false;
    *frame = wf_frames_slice(frame, index - clip->first, 1);
    return true;
}

wf_tensor *wf_clip_tensor(wf_clip *clip, wf_error *err)
{
    if (held_count(clip) == clip->size.count)
        return wf_tensor_ref(clip->held);
    const int64_t frame_bytes = wf_frame_bytes(&clip->size);
    if (clip->size.count * frame_bytes > wf_memory_bytes() / 4) {
        wf_error_set(
            err, WF_FAILED,
            "all of its frames at once need %s; read a part with from and to, or a smaller width",
            wf_format_bytes(clip->size.count * frame_bytes).text);
        return NULL;
    }
    wf_tensor *all = wf_frames_to_clip(&clip->size, err);
    for (int64_t t = 0; all && t < clip->size.count; t++) {
        wf_frames frame;
        if (!wf_clip_frame(clip, t, &frame, err)) {
            wf_tensor_unref(all);
            return NULL;
        }
        memcpy((uint8_t *)wf_tensor_edit(all) + t * frame_bytes, frame.pixels, (size_t)frame_bytes);
    }
    return all;
}

bool wf_clip_write(wf_clip *clip, const char *path, double fps, int64_t scale, wf_error *err)
{
    wf_video_writer *writer = wf_video_writer_open(path, fps, scale, err);
    bool ok = writer != NULL;
    for (int64_t t = 0; ok && t < clip->size.count; t++) {
        wf_frames frame;
        ok = wf_clip_frame(clip, t, &frame, err) && wf_video_writer_add(writer, &frame, err);
    }
    ok = ok && wf_video_writer_finish(writer, err);
    wf_video_writer_free(writer);
    return ok;
}

static bool score_frame(wf_clip *clip, wf_clip *truth, int64_t index, wf_score score, double *value,
                        wf_error *err)
{
    wf_frames a;
    wf_frames b;
    if (!wf_clip_frame(clip, index, &a, err) || !wf_clip_frame(truth, index, &b, err))
        return false;
    if (score == WF_SCORE_SSIM)
        return wf_ssim(&a, &b, value, err);
    *value = wf_psnr(&a, &b);
    return true;
}

static bool check_comparable(const wf_frames *clip, const wf_frames *truth, wf_error *err)
{
    if (clip->count < truth->count)
        return wf_fail(err,
                       "the first clip needs a frame for each of the second's %" PRId64
                       ", but has %" PRId64,
                       truth->count, clip->count);
    return wf_frames_check_alike(clip, truth, err);
}

wf_tensor *wf_clip_score(wf_clip *clip, wf_clip *truth, wf_score score, wf_error *err)
{
    if (!check_comparable(&clip->size, &truth->size, err))
        return NULL;
    wf_tensor *scores = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"time", truth->size.count}), NULL, err);
    for (int64_t t = 0; scores && t < truth->size.count; t++) {
        if (!score_frame(clip, truth, t, score, (double *)wf_tensor_edit(scores) + t, err)) {
            wf_tensor_unref(scores);
            return NULL;
        }
    }
    return scores;
}
