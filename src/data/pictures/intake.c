/* Scanning a set: frames of any format are trimmed and brought to one size. */
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/pictures/format.h"
#include "src/media/color.h"
#include "src/media/resize.h"

/* A frame's time is a rounded quotient. */
#define SLACK 1e-6

static bool is_kept(const wf_intake *intake, int64_t number)
{
    if (intake->set->format->trims)
        return true;
    const wf_trim *trim = &intake->take.trim;
    const double fps = intake->set->fps;
    const double first = ceil((trim->from - SLACK) * fps);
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

/* Cuts off the sides, or the top and bottom, that stick out of the wanted proportions. */
static bool crop(wf_intake *intake, wf_frames *picture, wf_error *err)
{
    const wf_frames *size = &intake->take.size;
    const double aspect = (double)size->width / (double)size->height;
    wf_frames part = *picture;
    part.width = wf_min_i64(part.width, wf_max_i64(llround((double)picture->height * aspect), 1));
    part.height = wf_min_i64(part.height, wf_max_i64(llround((double)picture->width / aspect), 1));
    if (!wf_reserve(&intake->cropped.items, &intake->cropped.capacity, wf_frame_bytes(&part), 1,
                    err))
        return false;
    const int64_t top = (picture->height - part.height) / 2;
    const int64_t left = (picture->width - part.width) / 2;
    const int64_t row_bytes = part.width * part.channels;
    for (int64_t row = 0; row < part.height; row++)
        memcpy(intake->cropped.items + row * row_bytes,
               picture->pixels + ((top + row) * picture->width + left) * part.channels,
               (size_t)row_bytes);
    part.pixels = intake->cropped.items;
    *picture = part;
    return true;
}

static bool conform(wf_intake *intake, wf_frame_record *record, wf_error *err)
{
    const wf_frames *size = &intake->take.size;
    wf_frames *picture = &record->picture;
    if (picture->height != size->height || picture->width != size->width) {
        if (intake->take.exact)
            return refuse_size(intake, record, err);
        if (!crop(intake, picture, err) ||
            !wf_resize_into(picture, size->height, size->width,
                            wf_resize_method_for(picture, size->height, size->width),
                            intake->resized, err))
            return false;
        *picture = (wf_frames){intake->resized, 1, size->height, size->width, picture->channels};
    }
    if (picture->channels != size->channels) {
        wf_color_convert(picture, intake->converted);
        *picture = (wf_frames){intake->converted, 1, size->height, size->width, size->channels};
    }
    return true;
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
    wf_intake intake = {set, *take, warnings, sink, context};
    if (!settle_trim(&set->trimmed, &intake.take.trim, err))
        return false;
    const int64_t rgb_bytes = 3 * take->size.height * take->size.width;
    intake.resized = wf_alloc_array(2, (size_t)rgb_bytes + 1, err);
    if (!intake.resized)
        return false;
    intake.converted = intake.resized + rgb_bytes;
    bool ok = true;
    for (int64_t i = 0; ok && i < set->files.count; i++)
        ok = set->format->scan_file(&intake, &set->files.items[i], err);
    free(intake.cropped.items);
    free(intake.resized);
    return ok && (intake.total > 0 || refuse_emptiness(&intake, err));
}
