#include "src/media/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/media/fitting.h"
#include "src/media/resize.h"
#include "src/media/writer.h"

/* The gaps between the frames that were passed one by one. */
typedef struct {
    int64_t count;
    double sum;
    double squares;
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
    p->squares += gap * gap;
    p->sum += gap;
    p->count++;
}

/* A GIF's rounding to hundredths does not count, and nor does a rare lost frame. */
static bool is_uneven(const pace *p)
{
    const double count = (double)wf_max_i64(1, p->count);
    const double mean = p->sum / count;
    return p->squares / count - mean * mean > pow(fmax(0.3 * mean, 0.01), 2);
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
    reader->pace = (pace){0};
    const bool ok = wf_footage_seek(&reader->footage, seconds, err);
    *ended = is_over(reader);
    return ok;
}

bool wf_video_reader_skim(wf_video_reader *reader, wf_times *times, wf_error *err)
{
    const wf_read_options *options = &reader->options;
    if (!wf_footage_skim(&reader->footage, options->to > 0 ? options->to : INFINITY, times, err))
        return false;
    for (int64_t i = 1; i < times->count; i++)
        note_gap(&reader->pace, times->items[i] - times->items[i - 1]);
    if (times->count > 0)
        times->count = (times->count - 1) / options->step + 1;
    for (int64_t i = 0; i < times->count; i++)
        times->items[i] = times->items[i * options->step];
    return true;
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

wf_phrase wf_video_reader_news(const wf_video_reader *reader, unsigned *told)
{
    const unsigned doubts = wf_footage_facts(&reader->footage).doubts;
    const bool damaged = doubts & WF_VIDEO_DAMAGED;
    const int64_t strays = reader->footage.files.strays;
    const wf_phrase left_out =
        wf_format("%" PRId64 " files that are no images are left out", strays);
    const struct {
        bool applies;
        const char *text;
    } rows[] = {
        {damaged, "it is damaged or cut off, so frames may be missing"},
        {doubts & WF_VIDEO_SLANTED, "its slant is rounded to a right angle"},
        {doubts & WF_VIDEO_HDR, "it is HDR, so its colours look washed out"},
        {doubts & WF_VIDEO_HAS_SOUND && !reader->options.mute, "its sound is left out"},
        {!damaged && is_uneven(&reader->pace),
         "its frames come unevenly, and will play at their mean rate"},
        {reader->mixed_sizes && !reader->options.crop,
         "its frames differ in size, and are stretched to one"},
        {reader->fitting.ignored_transparency, "its transparency is ignored"},
        {strays > 0, strays == 1 ? "1 file that is no image is left out" : left_out.text},
    };
    wf_phrase all = {0};
    for (int i = 0; i < WF_COUNT(rows); i++) {
        if (!rows[i].applies || *told & 1U << i)
            continue;
        all = wf_format("%s%s%s", all.text, all.text[0] ? "; " : "", rows[i].text);
        *told |= 1U << i;
    }
    return all;
}

bool wf_video_reader_has_sound(const wf_video_reader *reader)
{
    return wf_footage_facts(&reader->footage).doubts & WF_VIDEO_HAS_SOUND;
}

wf_phrase wf_video_reader_warning(const wf_video_reader *reader)
{
    return wf_video_reader_news(reader, &(unsigned){0});
}
