#include "src/media/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/draft.h"
#include "src/base/memory.h"
#include "src/base/system.h"

/* Averaging by area gives each 2x2 block a colour of its own. MPEG-4 cannot say which matrix it
 * uses, so all use BT.601, which readers assume. */
#define TO_YUV420 "scale=flags=area+accurate_rnd:out_color_matrix=bt601:out_range=tv,format=yuv420p"
#define TO_OWN_PALETTE "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
#define MPEG4 "mpeg4", "qmin=2:qmax=2"

/* clang-format off */
static const wf_video_format formats[] = {
    {".mp4", "mp4", "movflags=+faststart", {{"libx264", "crf=16:preset=veryfast"}, {MPEG4}},
     TO_YUV420, .subsampled = true},
    {".webm", "webm", "", {{"libvpx-vp9", "crf=20:b=0:cpu-used=5"}, {"libvpx", "crf=8:b=20M"}},
     TO_YUV420, .subsampled = true},
    {".avi", "avi", "", {{MPEG4}}, TO_YUV420, .subsampled = true},
    {".mkv", "matroska", "", {{"ffv1", ""}}, "format=bgr0"},
    {".gif", "gif", "", {{"gif", ""}}, TO_OWN_PALETTE},
    {".png", "image2pipe", "", {{"png", ""}}, "null", .still = true},
};
/* clang-format on */

enum { SMALL_SIDE = 256, MAX_FPS = 1000 };

struct wf_video_writer {
    const wf_codec *codec;
    const wf_video_format *format;
    wf_draft draft;
    double fps;
    int64_t scale;
    /* From the first frame on: */
    wf_frames size;
    wf_encoder *encoder;
    uint8_t *rgb;
    int64_t written;
};

const wf_video_format *wf_video_format_of(const char *path, wf_error *err)
{
    const char *extension = strrchr(path, '.');
    for (int i = 0; extension && i < WF_COUNT(formats); i++)
        if (strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
    wf_error_set(err, WF_FAILED, "cannot tell a picture format from the name '%s'; end it in",
                 path);
    for (int i = 0; i < WF_COUNT(formats); i++)
        wf_error_append(err, "%s %s",
                        i == WF_COUNT(formats) - 1 ? " or"
                        : i                        ? ","
                                                   : "",
                        formats[i].extension);
    return NULL;
}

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

static bool start(wf_video_writer *writer, const char *path, wf_error *err)
{
    if (!wf_video_check_fps(writer->fps, err))
        return false;
    if (writer->scale < 0)
        return wf_fail(err, "scale cannot be negative, but found %" PRId64, writer->scale);
    writer->codec = wf_draft_begin(&writer->draft, path, err) ? wf_codec_load(err) : NULL;
    return writer->codec != NULL;
}

wf_video_writer *wf_video_writer_open(const char *path, double fps, int64_t scale, wf_error *err)
{
    const wf_video_format *format = wf_video_format_of(path, err);
    wf_video_writer *writer = format ? wf_alloc_array(1, sizeof *writer, err) : NULL;
    if (!writer)
        return NULL;
    *writer = (wf_video_writer){.format = format, .fps = fps, .scale = scale};
    if (start(writer, path, err))
        return writer;
    fail_writing(path, err);
    wf_video_writer_free(writer);
    return NULL;
}

static int64_t default_scale(const wf_video_format *format, const wf_frames *size)
{
    if (!format->subsampled)
        return 1;
    const int64_t longer = wf_max_i64(size->width, size->height);
    if (longer < SMALL_SIDE)
        return 2 * ((SMALL_SIDE / 2 + longer - 1) / longer);
    return size->width % 2 || size->height % 2 ? 2 : 1;
}

static bool open_encoder(wf_video_writer *writer, const wf_frames *size, wf_error *err)
{
    if (!wf_frames_check_visible(size, err))
        return false;
    if (writer->scale == 0)
        writer->scale = default_scale(writer->format, size);
    if (wf_max_i64(size->width, size->height) > WF_MAX_FRAME_SIDE / writer->scale)
        return wf_fail(err, "%" PRId64 "x%" PRId64 " at scale %" PRId64 " is over %d pixels a side",
                       size->width, size->height, writer->scale, WF_MAX_FRAME_SIDE);
    const wf_video_geometry geometry = {(int)(size->width * writer->scale),
                                        (int)(size->height * writer->scale), writer->fps};
    if (writer->format->subsampled && (geometry.width % 2 || geometry.height % 2))
        return wf_fail(err, "%s needs even sides, but these are %dx%d; use an even scale",
                       writer->format->extension, geometry.width, geometry.height);
    writer->size = *size;
    writer->rgb = wf_alloc_aligned((int64_t)geometry.width * geometry.height * 3, err);
    if (writer->rgb)
        writer->encoder =
            writer->codec->encoder_open(writer->draft.path, writer->format, &geometry, err);
    return writer->encoder != NULL;
}

static bool add_frame(wf_video_writer *writer, const wf_frames *frame, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if (writer->format->still && writer->written > 0)
        return wf_fail(err, "%s holds one frame; write a single frame, or a .gif or .mp4",
                       writer->format->extension);
    if (!writer->encoder && !open_encoder(writer, frame, err))
        return false;
    if (!wf_frames_check_alike(&writer->size, frame, err))
        return false;
    const uint8_t *rgb = frame->pixels;
    if (writer->scale > 1 || frame->channels != 3) {
        wf_frame_enlarge(frame, writer->scale, writer->rgb);
        rgb = writer->rgb;
    }
    writer->written++;
    return writer->codec->encode(writer->encoder, rgb, err);
}

bool wf_video_writer_add(wf_video_writer *writer, const wf_frames *frames, wf_error *err)
{
    for (int64_t t = 0; t < frames->count; t++) {
        const wf_frames frame = wf_frames_slice(frames, t, 1);
        if (!add_frame(writer, &frame, err))
            return fail_writing(writer->draft.target, err);
    }
    return true;
}

static bool finish(wf_video_writer *writer, wf_error *err)
{
    if (writer->written == 0)
        return wf_fail(err, "there are no frames");
    return writer->codec->encoder_finish(writer->encoder, err) &&
           wf_draft_publish(&writer->draft, err);
}

bool wf_video_writer_finish(wf_video_writer *writer, wf_error *err)
{
    return finish(writer, err) || fail_writing(writer->draft.target, err);
}

void wf_video_writer_free(wf_video_writer *writer)
{
    if (!writer)
        return;
    if (writer->codec)
        writer->codec->encoder_free(writer->encoder);
    wf_draft_clear(&writer->draft);
    free(writer->rgb);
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
