#include "src/media/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/media/codec.h"

/* A frame's time is a rounded product. */
#define SLACK 1e-6

struct wf_video_reader {
    const wf_codec *codec;
    wf_decoder *decoder;
    wf_read_options options;
    wf_frames size;
    double fps;
    double seconds; /* of the frame that was decoded last; negative before the first */
};

static bool check_request(const char *path, const wf_read_options *options, wf_error *err)
{
    if (!(options->from >= 0) || !(options->to == 0 || options->to > options->from))
        return wf_fail(err, "times need 0 <= from < to, but from is %g and to is %g", options->from,
                       options->to);
    if (options->width < 0 || options->width > WF_MAX_FRAME_SIDE)
        return wf_fail(err, "width is from 1 to %d, but found %" PRId64, WF_MAX_FRAME_SIDE,
                       options->width);
    struct stat status;
    if (stat(path, &status) != 0)
        return wf_fail(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return wf_fail(err, "it is not an ordinary file; name a video or an image");
    return status.st_size > 0 || wf_fail(err, "the file is empty");
}

bool wf_video_reader_advance(wf_video_reader *reader, bool *ended, wf_error *err)
{
    const wf_read_options *options = &reader->options;
    wf_error failure = {0};
    do {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        *ended = !reader->codec->decode(reader->decoder, &reader->seconds, &failure) ||
                 (options->to > 0 && reader->seconds + SLACK >= options->to);
    } while (!*ended && reader->seconds + SLACK < options->from);
    return failure.status == WF_OK || wf_fail(err, "%s", failure.message);
}

static bool find_first_frame(wf_video_reader *reader, wf_error *err)
{
    bool ended;
    if (!wf_video_reader_advance(reader, &ended, err))
        return false;
    if (ended && reader->seconds >= 0)
        return wf_fail(err, "no frame lies in the time asked for; the %s is at %g s",
                       reader->seconds < reader->options.from ? "last" : "next", reader->seconds);
    return !ended || wf_fail(err, "none of its frames can be decoded");
}

static bool choose_size(wf_video_reader *reader, wf_error *err)
{
    const wf_video_geometry geometry = reader->codec->geometry(reader->decoder);
    const int64_t width = reader->options.width ? reader->options.width : geometry.width;
    const int64_t height =
        wf_max_i64(1, llround((double)(geometry.height * width) / geometry.width));
    if (wf_max_i64(width, height) > WF_MAX_FRAME_SIDE)
        return wf_fail(err,
                       "%" PRId64 "x%" PRId64 " is over %d pixels a side; ask for a smaller width",
                       width, height, WF_MAX_FRAME_SIDE);
    reader->size = (wf_frames){NULL, 1, height, width, 3};
    reader->fps = geometry.fps;
    return true;
}

wf_video_reader *wf_video_reader_open(const char *path, const wf_read_options *options,
                                      wf_error *err)
{
    const wf_codec *codec = check_request(path, options, err) ? wf_codec_load(err) : NULL;
    wf_video_reader *reader = codec ? wf_alloc_array(1, sizeof *reader, err) : NULL;
    if (!reader)
        return NULL;
    *reader = (wf_video_reader){codec, codec->decoder_open(path, err), *options, .seconds = -1};
    if (reader->decoder && find_first_frame(reader, err) && choose_size(reader, err))
        return reader;
    wf_video_reader_free(reader);
    return NULL;
}

void wf_video_reader_free(wf_video_reader *reader)
{
    if (reader)
        reader->codec->decoder_free(reader->decoder);
    free(reader);
}

wf_frames wf_video_reader_size(const wf_video_reader *reader)
{
    return reader->size;
}

double wf_video_reader_fps(const wf_video_reader *reader)
{
    return reader->fps;
}

bool wf_video_reader_get(wf_video_reader *reader, uint8_t *rgb, wf_error *err)
{
    return reader->codec->convert(reader->decoder, (int)reader->size.width,
                                  (int)reader->size.height, rgb, err);
}

wf_phrase wf_video_reader_warning(const wf_video_reader *reader)
{
    static const struct {
        unsigned flag;
        const char *text;
    } rows[] = {
        {WF_VIDEO_DAMAGED, "it is damaged or cut off, so frames may be missing"},
        {WF_VIDEO_ROTATED, "it asks to be turned or mirrored, but is read as it is stored"},
        {WF_VIDEO_HDR, "it is HDR, so its colours look washed out"},
        {WF_VIDEO_HAS_SOUND, "its sound is left out"},
    };
    const unsigned doubts = reader->codec->doubts(reader->decoder);
    wf_phrase all = {0};
    for (int i = 0; i < WF_COUNT(rows); i++)
        if (doubts & rows[i].flag)
            all = wf_format("%s%s%s", all.text, all.text[0] ? "; " : "", rows[i].text);
    return all;
}
