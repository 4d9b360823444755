#include "src/data/pictures/held.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/pictures/facts.h"
#include "src/data/pictures/format.h"

#define PIXELS WF_PACKED_DATA "pixels"      /* uint8 [time, height, width, channel] */
#define NOTES WF_PACKED_DATA "notes"        /* float64 [time, note] */
#define FACTS WF_PACKED_DATA "facts"        /* uint8: JSON, as in facts.h */
#define DEBUG_IMAGES WF_PACKED_DATA "debug" /* optional; like the pixels, but of any size */

/* The columns of NOTES. The fields are in the order of their bits. */
enum { SPLIT, NUMBER, LABEL, ACTION, REWARD, DONE, COLUMNS };
enum { MOST_CLASSES = 1 << 20 };

/* Takes the reference. */
static bool put(wf_bundle *tensors, const char *name, wf_tensor *t, wf_error *err)
{
    const bool ok = t && wf_bundle_put(tensors, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool put_facts(const wf_picture_set *set, const wf_trim *trim, wf_bundle *tensors,
                      wf_error *err)
{
    json_t *facts = wf_pictures_facts(set, trim);
    char *text = json_dumps(facts, JSON_COMPACT);
    const bool ok =
        (text || wf_fail(err, "out of memory while storing the data")) &&
        put(tensors, FACTS,
            wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", (int64_t)strlen(text)}), text, err), err);
    free(text);
    json_decref(facts);
    return ok;
}

/* Returns the values of a new tensor that the bundle holds. */
static double *put_notes(int64_t frames, wf_bundle *tensors, wf_error *err)
{
    wf_tensor *t =
        wf_tensor_new(WF_FLOAT64, WF_SHAPE({"time", frames}, {"note", COLUMNS}), NULL, err);
    double *values = t ? wf_tensor_edit(t) : NULL;
    return put(tensors, NOTES, t, err) ? values : NULL;
}

static bool is_whole_below(double value, double end)
{
    return value >= 0 && value < end && value == floor(value);
}

static bool check_value(int column, double value, int64_t classes, wf_error *err)
{
    const char *name = wf_frame_field_name(column - LABEL);
    if (column == REWARD)
        return fabs(value) <= 1e30 || wf_fail(err, "%s must be finite, but found %g", name, value);
    const int64_t end = column == DONE ? 2 : column == LABEL && classes ? classes : MOST_CLASSES;
    return is_whole_below(value, (double)end) ||
           wf_fail(err, "%s must be whole numbers from 0 to %" PRId64 ", but found %g",
                   column == LABEL ? "labels" : name, end - 1, value);
}

static bool check_debug(const wf_frames *debug, int64_t frames, wf_error *err)
{
    return wf_frames_check_visible(debug, err) &&
           (debug->count == frames ||
            wf_fail(err,
                    "there are %" PRId64 " frames, but %" PRId64 " debug images; give one each",
                    frames, debug->count));
}

/* From memory */

static bool copy_field(wf_picture_set *set, const wf_held_pictures *pictures, int column,
                       double *notes, wf_error *err)
{
    const wf_tensor *values = pictures->fields[column - LABEL];
    const int64_t count = pictures->frames.count;
    if (wf_tensor_count(values) != count)
        return wf_fail(err,
                       "there are %" PRId64 " %s, but %" PRId64 " values for %s; give one each",
                       count, set->has_clips ? "frames" : "images", wf_tensor_count(values),
                       column == LABEL ? "labels" : wf_frame_field_name(column - LABEL));
    set->fields |= 1U << (column - LABEL);
    const int64_t named = set->classes.count;
    for (int64_t i = 0; i < count; i++) {
        const double value = notes[i * COLUMNS + column] = wf_tensor_get(values, i);
        if (!check_value(column, value, named, err))
            return false;
        while (column == LABEL && (double)set->classes.count <= value)
            if (!wf_lines_format(&set->classes, err, "%" PRId64, set->classes.count))
                return false;
    }
    return true;
}

static bool write_notes(wf_picture_set *set, const wf_held_pictures *pictures, double *notes,
                        wf_error *err)
{
    const int64_t *length = pictures->lengths;
    for (int64_t i = 0, number = 0; length && i < pictures->frames.count; i++) {
        notes[i * COLUMNS + NUMBER] = (double)number;
        number = (number + 1) % *length;
        length += number == 0;
    }
    for (int64_t i = 0; pictures->classes && i < pictures->classes->count; i++)
        if (!wf_lines_format(&set->classes, err, "%s", pictures->classes->items[i]))
            return false;
    for (int column = LABEL; column < COLUMNS; column++)
        if (pictures->fields[column - LABEL] && !copy_field(set, pictures, column, notes, err))
            return false;
    return true;
}

static bool put_pixels(wf_picture_set *set, const char *name, const wf_frames *frames,
                       wf_bundle *tensors, wf_error *err)
{
    const int64_t size[] = {frames->height, frames->width, frames->channels};
    wf_set_hash(set, size, sizeof size);
    wf_set_hash(set, frames->pixels, (size_t)(frames->count * wf_frame_bytes(frames)));
    return put(tensors, name, wf_frames_to_clip(frames, err), err);
}

bool wf_pictures_hold(const wf_held_pictures *pictures, wf_bundle *tensors, wf_error *err)
{
    const wf_frames *frames = &pictures->frames;
    wf_picture_set set = {.has_clips = pictures->lengths != NULL,
                          .fps = pictures->fps > 0 ? pictures->fps : WF_USUAL_FPS};
    double *notes =
        wf_frames_check_visible(frames, err) ? put_notes(frames->count, tensors, err) : NULL;
    const wf_frames *debug = &pictures->debug;
    bool ok = notes && write_notes(&set, pictures, notes, err) &&
              put_pixels(&set, PIXELS, frames, tensors, err);
    if (ok)
        wf_set_hash(&set, notes, (size_t)frames->count * COLUMNS * sizeof *notes);
    ok = ok &&
         (!debug->pixels || (check_debug(debug, frames->count, err) &&
                             put_pixels(&set, DEBUG_IMAGES, debug, tensors, err))) &&
         put_facts(&set, &(wf_trim){0}, tensors, err);
    wf_lines_clear(&set.classes);
    return ok;
}

/* From a set */

static bool pack_album(const wf_album *album, wf_bundle *tensors, wf_error *err)
{
    double *notes = put_notes(album->size.count, tensors, err);
    wf_tensor *pixels = notes ? wf_frames_to_clip(&album->size, err) : NULL;
    if (!pixels)
        return false;
    wf_spool_read(&album->pixels, 0, album->pixels.size, wf_tensor_edit(pixels));
    for (int64_t frame = 0; frame < album->size.count; frame++) {
        const wf_frame_notes n = wf_album_notes(album, frame);
        const double row[COLUMNS] = {0,        (double)n.number, n.label,
                                     n.action, (double)n.reward, n.done};
        memcpy(&notes[frame * COLUMNS], row, sizeof row);
    }
    for (int split = 0; split < WF_SPLITS; split++) {
        for (int64_t i = 0; i < album->reels[split].count; i++) {
            const wf_reel *reel = &album->reels[split].items[i];
            for (int64_t frame = reel->first; frame < reel->first + reel->count; frame++)
                notes[frame * COLUMNS + SPLIT] = split;
        }
    }
    return put(tensors, PIXELS, pixels, err);
}

bool wf_pictures_pack(const wf_picture_set *set, const wf_take *take, wf_bundle *tensors,
                      wf_error *err)
{
    for (int64_t i = 0; i < set->held.count; i++)
        if (!wf_same(set->held.items[i].name, DEBUG_IMAGES) &&
            !wf_bundle_put(tensors, set->held.items[i].name, set->held.items[i].tensor, err))
            return false;
    if (set->held.count > 0)
        return true;
    wf_album album = {0};
    wf_lines warnings = {0};
    const bool ok = wf_pictures_scan(set, take, wf_album_add, &album, &warnings, err) &&
                    pack_album(&album, tensors, err) && put_facts(set, &take->trim, tensors, err);
    wf_lines_clear(&warnings);
    wf_album_clear(&album);
    return ok;
}

/* The format */

static bool check_notes(const wf_picture_set *set, const wf_tensor *notes, wf_error *err)
{
    if (wf_tensor_dtype(notes) != WF_FLOAT64 || wf_tensor_count(notes) != set->size.count * COLUMNS)
        return wf_fail(err, "its notes do not fit its frames");
    const double *row = wf_tensor_data(notes);
    for (int64_t i = 0; i < set->size.count; i++, row += COLUMNS) {
        const bool goes_on = set->has_clips && i > 0 && row[NUMBER] == row[NUMBER - COLUMNS] + 1 &&
                             row[SPLIT] == row[SPLIT - COLUMNS];
        if (!is_whole_below(row[SPLIT], WF_SPLITS) || !(row[NUMBER] == 0 || goes_on))
            return wf_fail(err, "its frames are out of order");
        for (int column = LABEL; column < COLUMNS; column++)
            if (!check_value(column, row[column], set->classes.count, err))
                return false;
    }
    return true;
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    (void)listing;
    const wf_tensor *pixels = wf_bundle_get(&set->held, PIXELS);
    const wf_tensor *notes = wf_bundle_get(&set->held, NOTES);
    const wf_tensor *text = wf_bundle_get(&set->held, FACTS);
    json_t *facts =
        text ? json_loadb(wf_tensor_data(text), (size_t)wf_tensor_bytes(text), 0, NULL) : NULL;
    const bool ok = ((pixels && notes && facts) || wf_fail(err, "a part of it is missing")) &&
                    wf_pictures_read_facts(set, facts, err) &&
                    wf_facts_source(facts, &set->digest, &set->trimmed, err) &&
                    wf_frames_of(pixels, &set->size, err) &&
                    wf_frames_check_visible(&set->size, err) && check_notes(set, notes, err) &&
                    wf_list_add(&set->files, (wf_picture_file){0}, err);
    json_decref(facts);
    if (!ok)
        wf_error_prefix(err, "the run's data is damaged");
    return ok;
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    (void)file;
    const wf_frames *all = &intake->set->size;
    const wf_tensor *images = wf_bundle_get(&intake->set->held, DEBUG_IMAGES);
    wf_frames debug = {0};
    if (images && !(wf_frames_of(images, &debug, err) && check_debug(&debug, all->count, err)))
        return false;
    const double *row = wf_tensor_data(wf_bundle_get(&intake->set->held, NOTES));
    for (int64_t i = 0; i < all->count; i++, row += COLUMNS) {
        const wf_frame_record record = {
            wf_frames_slice(all, i, 1),
            (wf_split)row[SPLIT],
            .notes = {(int64_t)row[NUMBER], i, (int32_t)row[LABEL], (int32_t)row[ACTION],
                      (float)row[REWARD], (int32_t)row[DONE]},
            .debug = images ? wf_frames_slice(&debug, i, 1) : debug,
        };
        if (!wf_intake_add(intake, &record, err))
            return false;
    }
    return true;
}

const wf_picture_format wf_held_format = {.open = open_set, .scan_file = scan_file};
