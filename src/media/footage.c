#include "src/media/footage.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/system.h"
#include "src/media/frames.h"

/* A frame's time is a rounded product. */
#define SLACK 1e-6

/* A jump lands on a key frame, and those may be far apart, so near frames are quicker decoded. */
enum { NEAR_FRAMES = 100 };

static bool is_folder(const wf_footage *footage)
{
    return footage->files.paths.count > 0;
}

static void close_decoder(wf_footage *footage)
{
    if (!footage->decoder)
        return;
    footage->doubts |= footage->codec->stream_facts(footage->decoder).doubts;
    footage->codec->decoder_free(footage->decoder);
    footage->decoder = NULL;
}

static bool decode(wf_footage *footage, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    wf_error failure = {0};
    footage->previous = footage->frame.seconds;
    footage->ended = !footage->codec->decode(footage->decoder, &footage->frame, &failure);
    return failure.status == WF_OK || wf_fail(err, "%s", failure.message);
}

/* Stands at the first frame of a file. */
static bool open_decoder(wf_footage *footage, const char *path, wf_error *err)
{
    close_decoder(footage);
    struct stat status;
    if (stat(path, &status) != 0)
        return wf_fail(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return wf_fail(err, "it is not an ordinary file; name a video or an image");
    if (status.st_size == 0)
        return wf_fail(err, "the file is empty");
    footage->decoder = footage->codec->decoder_open(path, err);
    if (!footage->decoder || !decode(footage, err))
        return false;
    footage->previous = -INFINITY;
    return !footage->ended || wf_fail(err, "none of its frames can be decoded");
}

bool wf_footage_open(wf_footage *footage, const char *path, double fps, wf_error *err)
{
    footage->fps = fps > 0 ? fps : WF_USUAL_FPS;
    footage->codec = wf_codec_load(err);
    if (!footage->codec)
        return false;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return wf_frame_files_list(&footage->files, path, err);
    footage->path = wf_copy_string(path, err);
    if (!footage->path || !open_decoder(footage, path, err))
        return false;
    const double own = footage->codec->stream_facts(footage->decoder).fps;
    if (own > 0)
        footage->fps = own;
    return own == 0 || fps == 0 ||
           wf_fail(err, "fps is for images, and this has a rate of its own, %.4g; use step", own);
}

void wf_footage_close(wf_footage *footage)
{
    close_decoder(footage);
    wf_frame_files_clear(&footage->files);
    free(footage->path);
    *footage = (wf_footage){0};
}

bool wf_footage_has_reached(const wf_footage *footage, double seconds)
{
    return footage->frame.seconds + SLACK >= seconds;
}

wf_stream_facts wf_footage_facts(const wf_footage *footage)
{
    wf_stream_facts facts = {.fps = footage->fps, .doubts = footage->doubts};
    if (footage->decoder)
        facts.doubts |= footage->codec->stream_facts(footage->decoder).doubts;
    return facts;
}

/* Folders */

static bool move_in_folder(wf_footage *footage, double index, wf_error *err)
{
    const double last = (double)(footage->files.paths.count - 1);
    close_decoder(footage);
    footage->ended = index > last;
    footage->index = (int64_t)fmin(index, last);
    footage->frame.seconds = (double)footage->index / footage->fps;
    return !wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

bool wf_footage_load(wf_footage *footage, wf_error *err)
{
    if (!is_folder(footage) || footage->decoder)
        return true;
    const char *path = footage->files.paths.items[footage->index];
    const bool ok = open_decoder(footage, path, err);
    footage->frame.seconds = (double)footage->index / footage->fps;
    if (!ok) {
        close_decoder(footage);
        wf_error_prefix(err, "its frame '%s'", strrchr(path, '/') + 1);
    }
    return ok;
}

/* Moving */

bool wf_footage_advance(wf_footage *footage, wf_error *err)
{
    if (is_folder(footage))
        return move_in_folder(footage, (double)footage->index + 1, err);
    return decode(footage, err);
}

/* Comes to stand at some frame that is not after the time. A jump may overshoot, so each try aims
 * further back, and the last resort is the start. */
static bool jump_before(wf_footage *footage, double seconds, wf_error *err)
{
    bool moved = false;
    for (int tries = 0; tries < 6; tries++) {
        const double aim = seconds - (tries ? ldexp(0.25, 2 * tries) : 0);
        if (aim <= 0 || !footage->codec->seek(footage->decoder, aim))
            break;
        moved = true;
        if (!decode(footage, err))
            return false;
        footage->previous = footage->frame.seconds;
        if (!footage->ended && footage->frame.seconds <= seconds + SLACK)
            return true;
    }
    if (!moved && !footage->ended && footage->frame.seconds <= seconds)
        return true;
    return open_decoder(footage, footage->path, err);
}

bool wf_footage_seek(wf_footage *footage, double seconds, wf_error *err)
{
    if (is_folder(footage))
        return move_in_folder(footage, ceil((seconds - SLACK) * footage->fps), err);
    const bool is_behind = footage->ended || (footage->previous + SLACK >= seconds &&
                                              footage->frame.seconds > seconds + SLACK);
    const bool is_far = (seconds - footage->frame.seconds) * footage->fps > NEAR_FRAMES;
    if ((is_behind || is_far) && !jump_before(footage, seconds, err))
        return false;
    while (!footage->ended && !wf_footage_has_reached(footage, seconds))
        if (!decode(footage, err))
            return false;
    return true;
}

/* Skimming */

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool collect_times(const wf_footage *footage, double from, double to, wf_times *times,
                          wf_error *err)
{
    enum { MAX_REORDERING = 32 }; /* frames that may be stored before an earlier one */
    for (int beyond = 0; beyond <= MAX_REORDERING;) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        double seconds = 0;
        const wf_skimmed skimmed = footage->codec->skim(footage->decoder, &seconds);
        if (skimmed == WF_SKIMMED_UNSURE)
            times->count = 0;
        if (skimmed != WF_SKIMMED_FRAME)
            break;
        if (seconds + SLACK >= to)
            beyond++;
        else if (seconds + SLACK >= from && !wf_list_add(times, seconds, err))
            return false;
    }
    return true;
}

/* Sorts them, and gives whether they start at `from` and are all distinct. */
static bool sort_times(wf_times *times, double from)
{
    if (times->count == 0)
        return false;
    qsort(times->items, (size_t)times->count, sizeof *times->items, compare_times);
    for (int64_t i = 1; i < times->count; i++)
        if (times->items[i] - times->items[i - 1] < 2 * SLACK)
            return false;
    return times->items[0] <= from + SLACK;
}

bool wf_footage_skim(wf_footage *footage, double to, wf_times *times, wf_error *err)
{
    const double from = footage->frame.seconds;
    if (is_folder(footage) || !footage->codec->stream_facts(footage->decoder).can_skim ||
        !footage->codec->seek(footage->decoder, fmax(0, from - 1)))
        return true;
    footage->ended = true; /* Any place now lies behind. */
    if (!collect_times(footage, from, to, times, err))
        return false;
    if (!sort_times(times, from))
        times->count = 0;
    return wf_footage_seek(footage, from, err);
}
