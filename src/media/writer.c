#include "src/media/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/media/indexer.h"
#include "src/media/series.h"

enum {
    SMALL_SIDE = 256,
    LARGE_SIDE = 960, /* Doubled, it is still one that phones play. */
    MAX_FPS = 1000,
    GIF_BUDGET = 64 << 20,
};

struct wf_video_writer {
    const wf_codec *codec;
    char *path;
    wf_encoding encoding;
    int64_t scale;
    int64_t step; /* It keeps the first frame and every step-th after it. */
    /* One or the other: */
    wf_draft draft;
    wf_series *series;
    /* From the first frame on: */
    wf_frames size;
    wf_indexer *indexer; /* if the format has a palette */
    wf_encoder *encoder;
    uint8_t *enlarged;
    int64_t added;
};

static bool fail_writing(const char *path, wf_error *err)
{
    wf_error_prefix(err, "cannot write '%s'", path);
    return false;
}

bool wf_video_check_fps(double fps, wf_error *err)
{
    return (fps >= 1.0 / MAX_FPS && fps <= MAX_FPS) ||
           wf_fail(err, "fps is from %g to %d, but found %g", 1.0 / MAX_FPS, MAX_FPS, fps);
}

static bool save_still(void *context, const uint8_t *bytes, int64_t count, wf_error *err)
{
    const wf_video_writer *writer = context;
    if (writer->series)
        return wf_series_add(writer->series, bytes, count, err);
    return wf_fill_file(writer->draft.path, &(wf_span){bytes, (size_t)count}, 1, err);
}

static bool begin_files(wf_video_writer *writer, wf_error *err)
{
    const char *path = writer->path;
    const bool is_folder = wf_series_names_folder(path);
    if (is_folder && !wf_same(writer->encoding.format->extension, WF_SERIES_EXTENSION))
        return wf_fail(err, "it is a folder; choose another name");
    if (writer->encoding.format->muxer || !wf_series_is_named_by(path))
        return wf_draft_begin(&writer->draft, path, err);
    writer->series = wf_series_begin(path, err);
    return writer->series != NULL;
}

static bool start(wf_video_writer *writer, const char *path, wf_error *err)
{
    wf_encoding *encoding = &writer->encoding;
    if (!wf_video_check_fps(encoding->fps, err))
        return false;
    if (writer->scale < 0)
        return wf_fail(err, "scale cannot be negative, but found %" PRId64, writer->scale);
    if (encoding->format->pixels == WF_PIXELS_INDEXED)
        writer->step = (int64_t)ceil(encoding->fps / WF_MAX_GIF_FPS);
    encoding->fps /= (double)writer->step;
    writer->path = wf_copy_string(path, err);
    if (!writer->path || !begin_files(writer, err))
        return false;
    encoding->path = writer->draft.path;
    writer->codec = wf_codec_load(err);
    return writer->codec != NULL;
}

wf_video_writer *wf_video_writer_open(const char *path, double fps, int64_t scale, wf_error *err)
{
    const wf_video_format *format = wf_video_format_of(path, err);
    wf_video_writer *writer = format ? wf_alloc_array(1, sizeof *writer, err) : NULL;
    if (!writer)
        return NULL;
    *writer = (wf_video_writer){
        .encoding = {format, .fps = fps, WF_USUAL_QUALITY, .save = save_still, writer},
        .scale = scale,
        .step = 1,
    };
    if (start(writer, path, err))
        return writer;
    fail_writing(path, err);
    wf_video_writer_free(writer);
    return NULL;
}

bool wf_video_writer_set_quality(wf_video_writer *writer, int64_t quality, wf_error *err)
{
    const wf_video_format *format = writer->encoding.format;
    if (quality < 1 || quality > 100)
        return wf_fail(err, "quality is from 1 to 100, but found %" PRId64, quality);
    if (!format->choices[0].dials[0])
        return wf_fail(err, "%s has no choice of quality; leave it out", format->extension);
    writer->encoding.quality = (int)quality;
    return true;
}

/* The first frame */

static int64_t subsampled_scale(const wf_frames *size)
{
    const int64_t longer = wf_max_i64(size->width, size->height);
    if (longer < SMALL_SIDE)
        return 2 * wf_divide_up(SMALL_SIDE / 2, longer);
    return longer <= LARGE_SIDE && (size->width % 2 || size->height % 2) ? 2 : 1;
}

static bool choose_size(wf_video_writer *writer, wf_error *err)
{
    const wf_frames *size = &writer->size;
    wf_encoding *encoding = &writer->encoding;
    const wf_pixel_kind pixels = encoding->format->pixels;
    const bool is_free = writer->scale == 0;
    if (is_free)
        writer->scale = pixels == WF_PIXELS_YUV420 ? subsampled_scale(size) : 1;
    if (wf_max_i64(size->width, size->height) > WF_MAX_FRAME_SIDE / writer->scale)
        return wf_fail(err, "%" PRId64 "x%" PRId64 " at scale %" PRId64 " is over %d pixels a side",
                       size->width, size->height, writer->scale, WF_MAX_FRAME_SIDE);
    encoding->width = (int)(size->width * writer->scale);
    encoding->height = (int)(size->height * writer->scale);
    encoding->channels = pixels == WF_PIXELS_INDEXED ? 1 : 3;
    if (pixels == WF_PIXELS_AS_GIVEN)
        encoding->channels = (int)size->channels;
    if (pixels != WF_PIXELS_YUV420)
        return true;
    if (!is_free && (encoding->width % 2 || encoding->height % 2))
        return wf_fail(err, "%s needs even sides, but these are %dx%d; use an even scale",
                       encoding->format->extension, encoding->width, encoding->height);
    encoding->width += encoding->width % 2;
    encoding->height += encoding->height % 2;
    return true;
}

static bool encode_indices(void *context, const uint8_t *indices, const uint32_t *colors,
                           wf_error *err)
{
    const wf_video_writer *writer = context;
    return writer->codec->encode(writer->encoder, indices, colors, err);
}

static bool open_encoder(wf_video_writer *writer, const wf_frames *size, wf_error *err)
{
    const wf_encoding *encoding = &writer->encoding;
    writer->size = *size;
    if (!wf_frames_check_visible(size, err) || !choose_size(writer, err))
        return false;
    writer->enlarged = wf_alloc_aligned((int64_t)encoding->width * encoding->height * 3, err);
    if (writer->enlarged)
        writer->encoder = writer->codec->encoder_open(encoding, err);
    if (!writer->encoder || encoding->format->pixels != WF_PIXELS_INDEXED)
        return writer->encoder != NULL;
    const wf_indexing indexing = {encoding->height, encoding->width, GIF_BUDGET, encode_indices,
                                  writer};
    writer->indexer = wf_indexer_new(&indexing, err);
    return writer->indexer != NULL;
}

/* Adding frames */

static bool encode_frame(wf_video_writer *writer, const wf_frames *frame, wf_error *err)
{
    const wf_encoding *encoding = &writer->encoding;
    const wf_frames wanted = {NULL, 1, encoding->height, encoding->width,
                              writer->indexer ? 3 : encoding->channels};
    const uint8_t *pixels = frame->pixels;
    if (wf_frame_bytes(&wanted) != wf_frame_bytes(frame)) {
        wf_frame_spread(frame, writer->scale, &wanted, writer->enlarged);
        pixels = writer->enlarged;
    }
    if (writer->indexer)
        return wf_indexer_add(writer->indexer, pixels, err);
    return writer->codec->encode(writer->encoder, pixels, NULL, err);
}

static bool check_running(wf_error *err)
{
    return !wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

static bool add_frame(wf_video_writer *writer, const wf_frames *frame, wf_error *err)
{
    const wf_video_format *format = writer->encoding.format;
    if (!format->muxer && !writer->series && writer->added > 0)
        return wf_fail(err,
                       "%s holds one frame; write a single frame, a .gif or an .mp4, or number the "
                       "files, as in frame%%04d%s",
                       format->extension, format->extension);
    return check_running(err) && (writer->encoder || open_encoder(writer, frame, err)) &&
           wf_frames_check_alike(&writer->size, frame, err) &&
           (writer->added++ % writer->step != 0 || encode_frame(writer, frame, err));
}

bool wf_video_writer_add(wf_video_writer *writer, const wf_frames *frames, wf_error *err)
{
    for (int64_t t = 0; t < frames->count; t++) {
        const wf_frames frame = wf_frames_slice(frames, t, 1);
        if (!add_frame(writer, &frame, err))
            return fail_writing(writer->path, err);
    }
    return true;
}

/* Ending */

static bool finish(wf_video_writer *writer, wf_error *err)
{
    if (writer->added == 0)
        return wf_fail(err, "there are no frames");
    if ((writer->indexer && !wf_indexer_flush(writer->indexer, err)) ||
        !writer->codec->encoder_finish(writer->encoder, err) || !check_running(err))
        return false;
    return writer->series ? wf_series_publish(writer->series, err)
                          : wf_draft_publish(&writer->draft, err);
}

bool wf_video_writer_finish(wf_video_writer *writer, wf_error *err)
{
    return finish(writer, err) || fail_writing(writer->path, err);
}

wf_phrase wf_video_writer_warning(const wf_video_writer *writer)
{
    const wf_encoding *encoding = &writer->encoding;
    if (writer->step > 1 && writer->added > 1)
        return wf_format("a GIF plays at most %d frames a second, so it has 1 frame in %" PRId64,
                         WF_MAX_GIF_FPS, writer->step);
    if (encoding->width > writer->size.width * writer->scale ||
        encoding->height > writer->size.height * writer->scale)
        return wf_format("%s needs even sides, so its edge is repeated to make %dx%d",
                         encoding->format->extension, encoding->width, encoding->height);
    return (wf_phrase){0};
}

void wf_video_writer_free(wf_video_writer *writer)
{
    if (!writer)
        return;
    if (writer->codec)
        writer->codec->encoder_free(writer->encoder);
    wf_indexer_free(writer->indexer);
    wf_series_free(writer->series);
    wf_draft_clear(&writer->draft);
    free(writer->enlarged);
    free(writer->path);
    free(writer);
}

bool wf_video_write(const wf_frames *frames, const char *path, double fps, int64_t scale,
                    wf_error *err)
{
    wf_video_writer *writer = wf_video_writer_open(path, fps, scale, err);
    const bool ok =
        writer && wf_video_writer_add(writer, frames, err) && wf_video_writer_finish(writer, err);
    wf_video_writer_free(writer);
    return ok;
}
