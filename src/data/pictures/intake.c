/* Scanning a set: frames of any format are trimmed and brought to one size. */
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/pictures/format.h"

/* A frame's time is a rounded quotient. */
#define SLACK 1e-6

static bool is_kept(const wf_intake *intake, int64_t number)
{
    if (intake->set->format->trims)
        return true;
    const wf_trim *trim = &intake->take.trim;
    const double fps = intake->set->fps;
    const double first = fmax(ceil((trim->from - SLACK) * fps), 0);
    if ((double)number < first || (trim->to > 0 && (double)number / fps + SLACK >= trim->to))
        return false;
    return (number - (int64_t)first) % wf_max_i64(trim->step, 1) == 0;
}

bool wf_intake_needs_pixels(const wf_intake *intake, int64_t number)
{
    return intake->take.size.height > 0 && is_kept(intake, number);
}

static bool refuse_size(const wf_intake *intake, const wf_frame_record *record, wf_error *err)
{
    return wf_fail(err,
                   "a frame of '%s' is %s, but the first was %s; give a width or a height to "
                   "bring all to one size",
                   record->name ? record->name : "the data",
                   wf_picture_size_text(&record->picture).text,
                   wf_picture_size_text(&intake->take.size).text);
}

static bool conform(wf_intake *intake, wf_frame_record *record, wf_error *err)
{
    const wf_frames *size = &intake->take.size;
    const wf_frames given = record->picture;
    const bool has_size = given.height == size->height && given.width == size->width;
    if (has_size && given.channels == size->channels)
        return true;
    if (!has_size && intake->take.exact)
        return refuse_size(intake, record, err);
    record->picture = (wf_frames){intake->fitted, 1, size->height, size->width, size->channels};
    return wf_fit_frame(&intake->fitting, &given, intake->fitted, err);
}

bool wf_intake_add(wf_intake *intake, const wf_frame_record *record, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if (record->notes.number == 0)
        intake->number = 0;
    if (!is_kept(intake, record->notes.number))
        return true;
    wf_frame_record taken = *record;
    taken.notes.number = intake->number++;
    intake->total++;
    if (intake->take.size.height == 0)
        taken.picture.pixels = NULL;
    else if (!conform(intake, &taken, err))
        return false;
    return intake->sink(intake->context, &taken, err);
}

static bool is_whole(const wf_trim *trim)
{
    return trim->from == 0 && trim->to == 0 && trim->step <= 1;
}

bool wf_trim_check(const wf_trim *trim, wf_error *err)
{
    const double forever = 1e9;
    return (trim->from >= 0 && trim->from < forever && trim->to < forever &&
            (trim->to == 0 || trim->to > trim->from)) ||
           wf_fail(err, "clips are to be taken from %g s to %g s, but times need 0 <= from < to",
                   trim->from, trim->to);
}

/* Frames that were stored with a run have had its trim, and cannot be given another. */
static bool settle_trim(const wf_trim *had, wf_trim *asked, wf_error *err)
{
    if (!wf_trim_check(asked, err))
        return false;
    if (is_whole(had))
        return true;
    if (asked->from != had->from || asked->to != had->to || asked->step != had->step)
        return wf_fail(err, "the store has only the frames that the run read, so clip_from, "
                            "clip_to and frame_step cannot change; train a new run on the files");
    *asked = (wf_trim){0};
    return true;
}

static bool refuse_emptiness(const wf_intake *intake, wf_error *err)
{
    const wf_lines *warnings = intake->warnings;
    if (warnings->count > 0)
        return wf_fail(err, "none of the data can be read: %s", warnings->items[0]);
    if (!is_whole(&intake->take.trim))
        return wf_fail(err, "no clip has a frame from %g s on; begin earlier",
                       intake->take.trim.from);
    return wf_fail(err, "the data has no frames");
}

bool wf_pictures_scan(const wf_picture_set *set, const wf_take *take, wf_frame_sink *sink,
                      void *context, wf_lines *warnings, wf_error *err)
{
    wf_intake intake = {set, *take, warnings, .sink = sink, context, {take->size, .crop = true}};
    if (!settle_trim(&set->trimmed, &intake.take.trim, err))
        return false;
    intake.fitted = wf_alloc_array(wf_frame_bytes(&take->size), 1, err);
    bool ok = intake.fitted != NULL;
    for (int64_t i = 0; ok && i < set->files.count; i++)
        ok = set->format->scan_file(&intake, &set->files.items[i], err);
    wf_fitting_clear(&intake.fitting);
    free(intake.fitted);
    return ok && (intake.total > 0 || refuse_emptiness(&intake, err));
}
