#include "src/media/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/media/fitting.h"
#include "src/media/footage.h"
#include "src/media/resize.h"
#include "src/media/writer.h"

/* The gaps between the frames that were passed one by one. */
typedef struct {
    int64_t count;
    double sum;
    double shortest;
    double longest;
} pace;

struct wf_video_reader {
    wf_read_options options;
    wf_footage footage;
    wf_fitting fitting;
    wf_frame_facts first;
    pace pace;
    bool mixed_sizes;
};

static bool check_options(const wf_read_options *options, wf_error *err)
{
    if (!(options->from >= 0) || !(options->to == 0 || options->to > options->from))
        return wf_fail(err, "times need 0 <= from < to, but from is %g and to is %g", options->from,
                       options->to);
    if (options->step < 0)
        return wf_fail(err, "step cannot be negative, but found %" PRId64, options->step);
    if (options->crop && (options->width == 0 || options->height == 0))
        return wf_fail(err, "crop needs both a width and a height to fill");
    return options->fps == 0 || wf_video_check_fps(options->fps, err);
}

static bool is_over(const wf_video_reader *reader)
{
    return reader->footage.ended ||
           (reader->options.to > 0 && wf_footage_has_reached(&reader->footage, reader->options.to));
}

static void note_gap(pace *p, double gap)
{
    p->shortest = p->count ? fmin(p->shortest, gap) : gap;
    p->longest = fmax(p->longest, gap);
    p->sum += gap;
    p->count++;
}

bool wf_video_reader_advance(wf_video_reader *reader, bool *ended, wf_error *err)
{
    *ended = false;
    for (int64_t i = 0; i < reader->options.step && !*ended; i++) {
        const double before = reader->footage.frame.seconds;
        if (!wf_footage_advance(&reader->footage, err))
            return false;
        *ended = is_over(reader);
        if (!*ended)
            note_gap(&reader->pace, reader->footage.frame.seconds - before);
    }
    return true;
}

bool wf_video_reader_seek(wf_video_reader *reader, double seconds, bool *ended, wf_error *err)
{
    const bool ok = wf_footage_seek(&reader->footage, seconds, err);
    *ended = is_over(reader);
    return ok;
}

static bool find_first_frame(wf_video_reader *reader, wf_error *err)
{
    bool ended;
    if (!wf_video_reader_seek(reader, reader->options.from, &ended, err))
        return false;
    if (ended)
        return wf_fail(err, "no frame lies in the time asked for; the %s is at %g s",
                       reader->footage.ended ? "last" : "next", reader->footage.frame.seconds);
    return wf_footage_load(&reader->footage, err);
}

static bool choose_size(wf_video_reader *reader, wf_error *err)
{
    const wf_read_options *options = &reader->options;
    reader->first = reader->footage.frame;
    reader->fitting = (wf_fitting){
        .size = {NULL, 1, options->height, options->width, 3},
        .crop = options->crop,
        .background = options->blend ? options->background : NULL,
    };
    const wf_frames own = {NULL, 1, reader->first.height, reader->first.width, 3};
    return wf_resize_complete(&own, &reader->fitting.size.height, &reader->fitting.size.width, err);
}

wf_video_reader *wf_video_reader_open(const char *path, const wf_read_options *options,
                                      wf_error *err)
{
    wf_video_reader *reader =
        check_options(options, err) ? wf_alloc_array(1, sizeof *reader, err) : NULL;
    if (!reader)
        return NULL;
    reader->options = *options;
    reader->options.step = wf_max_i64(1, options->step);
    if (wf_footage_open(&reader->footage, path, options->fps, err) &&
        find_first_frame(reader, err) && choose_size(reader, err))
        return reader;
    wf_video_reader_free(reader);
    return NULL;
}

void wf_video_reader_free(wf_video_reader *reader)
{
    if (!reader)
        return;
    wf_footage_close(&reader->footage);
    wf_fitting_clear(&reader->fitting);
    free(reader);
}

wf_frames wf_video_reader_size(const wf_video_reader *reader)
{
    return reader->fitting.size;
}

double wf_video_reader_fps(const wf_video_reader *reader)
{
    const wf_stream_facts stream = wf_footage_facts(&reader->footage);
    const pace *p = &reader->pace;
    const double drift = fabs(p->sum * stream.fps - (double)p->count); /* in frames */
    const bool belied = drift > 0.5 && !(stream.doubts & WF_VIDEO_DAMAGED);
    return (belied ? (double)p->count / p->sum : stream.fps) / (double)reader->options.step;
}

double wf_video_reader_seconds(const wf_video_reader *reader)
{
    return reader->footage.frame.seconds;
}

bool wf_video_reader_get(wf_video_reader *reader, uint8_t *rgb, wf_error *err)
{
    wf_footage *footage = &reader->footage;
    if (!wf_footage_load(footage, err))
        return false;
    if (footage->frame.width != reader->first.width ||
        footage->frame.height != reader->first.height)
        reader->mixed_sizes = true;
    const wf_frames cover = wf_fitting_cover(&reader->fitting, &footage->frame);
    wf_raster picture;
    return footage->codec->convert(footage->decoder, (int)cover.width, (int)cover.height, &picture,
                                   err) &&
           wf_fitting_apply(&reader->fitting, &footage->frame, &picture, rgb, err);
}

static void mention(wf_phrase *all, bool applies, const char *text)
{
    if (applies)
        *all = wf_format("%s%s%s", all->text, all->text[0] ? "; " : "", text);
}

wf_phrase wf_video_reader_warning(const wf_video_reader *reader)
{
    const wf_stream_facts stream = wf_footage_facts(&reader->footage);
    const bool damaged = stream.doubts & WF_VIDEO_DAMAGED;
    const pace *p = &reader->pace;
    const int64_t strays = reader->footage.files.strays;
    wf_phrase all = {0};
    mention(&all, damaged, "it is damaged or cut off, so frames may be missing");
    mention(&all, stream.doubts & WF_VIDEO_SLANTED, "its slant is rounded to a right angle");
    mention(&all, stream.doubts & WF_VIDEO_HDR, "it is HDR, so its colours look washed out");
    mention(&all, (stream.doubts & WF_VIDEO_HAS_SOUND) && !reader->options.mute,
            "its sound is left out");
    mention(&all, !damaged && p->longest > 1.6 * p->shortest,
            "its frames come unevenly, and will play at their mean rate");
    mention(&all, reader->mixed_sizes && !reader->options.crop,
            "its frames differ in size, and are stretched to one");
    mention(&all, reader->fitting.ignored_transparency, "its transparency is ignored");
    mention(&all, strays == 1, "1 entry that is no image is left out");
    mention(&all, strays > 1,
            wf_format("%" PRId64 " entries that are no images are left out", strays).text);
    return all;
}
