/* Loading a set of pictures, and making examples of it. */
#include <inttypes.h>
#include <math.h>

#include "src/data/pictures/format.h"

/* Sides from LEAST_ROUNDED on are multiples of this, which convolutions can halve twice. */
enum { ROUND_SIDE = 4, LEAST_ROUNDED = 16 };

static bool warn_of_short_clips(const wf_picture_set *set, wf_lines *warnings, wf_error *err)
{
    const int64_t length = set->use.windows.length;
    int64_t nameless = 0;
    for (int split = WF_SPLIT_TRAIN; split <= WF_SPLIT_EVAL; split++) {
        const wf_reels *reels = &set->album.reels[split];
        for (int64_t i = 0; i < reels->count; i++) {
            const wf_reel *reel = &reels->items[i];
            nameless += reel->count < length && !reel->name;
            if (reel->count < length && reel->name &&
                !wf_lines_format(warnings, err,
                                 "'%s' gives only %" PRId64
                                 " frame%s, and the model reads up to %" PRId64 " in a row",
                                 reel->name, reel->count, reel->count == 1 ? "" : "s", length))
                return false;
        }
    }
    return nameless == 0 || wf_lines_format(warnings, err,
                                            "%s of the clips have fewer than the %" PRId64
                                            " frames that the model reads at most",
                                            wf_format_count(nameless).text, length);
}

bool wf_pictures_load(wf_picture_set *set, const wf_picture_use *use, wf_lines *warnings,
                      wf_error *err)
{
    if (use->take.size.channels != 3 &&
        (use->augmentation.hue > 0 || use->augmentation.saturation > 0))
        return wf_fail(err, "augment_hue and augment_saturation need colour, but the model reads "
                            "grey; set them to 0");
    wf_album *album = &set->album;
    wf_album_clear(album);
    set->use = *use;
    wf_take take = use->take;
    if (set->format->draw)
        take.size = (wf_frames){0};
    return wf_pictures_scan(set, &take, wf_album_add, album, warnings, err) &&
           warn_of_short_clips(set, warnings, err) &&
           wf_album_hold_out(album, use->windows.length, err) && wf_album_arrange(album, err);
}

static int64_t round_side(double side)
{
    if (side < LEAST_ROUNDED)
        return wf_max_i64(llround(side), 1);
    return ROUND_SIDE * llround(side / ROUND_SIDE);
}

wf_frames wf_pictures_fit_area(const wf_picture_set *set, int64_t area)
{
    wf_frames size = set->size;
    const double scale = sqrt((double)area / (double)(size.height * size.width));
    if (scale < 0.9) {
        size.height = round_side(scale * (double)size.height);
        size.width = round_side(scale * (double)size.width);
    }
    return size;
}

wf_frames wf_pictures_fit_side(const wf_picture_set *set, int64_t height, int64_t width)
{
    wf_frames size = set->size;
    const double aspect = (double)size.width / (double)size.height;
    if (height > 0 || width > 0) {
        size.height = height > 0 ? height : wf_max_i64(llround((double)width / aspect), 1);
        size.width = width > 0 ? width : wf_max_i64(llround((double)height * aspect), 1);
    }
    return size;
}

bool wf_pictures_check(const wf_dataset *data, const wf_frames *size, unsigned fields,
                       wf_error *err)
{
    const wf_picture_set *set = data->state;
    if (size->channels != 1 && size->channels != 3)
        return wf_fail(err, "pictures are grey or RGB, but the model reads %" PRId64 " channels",
                       size->channels);
    for (int bit = 0; bit < WF_FRAME_FIELDS; bit++)
        if (fields & ~set->fields & 1U << bit)
            return wf_fail(err, "the model reads a field '%s', but the data '%s' has none%s",
                           wf_frame_field_name(bit), data->source,
                           1U << bit == WF_HAS_LABEL
                               ? "; give each class a subfolder, or set unconditional=true"
                               : "");
    const wf_frames *loaded = &set->use.take.size;
    return set->album.size.count == 0 ||
           (size->height == loaded->height && size->width == loaded->width &&
            size->channels == loaded->channels) ||
           wf_fail(err, "the data '%s' was read as %s, but the model wants %s", data->source,
                   wf_picture_size_text(loaded).text, wf_picture_size_text(size).text);
}

static wf_windows windows_of(const wf_picture_set *set, int64_t length)
{
    return (wf_windows){length, set->use.windows.starts};
}

int64_t wf_pictures_count(const wf_picture_set *set, wf_split split, int64_t length)
{
    return wf_album_window_count(&set->album, split, windows_of(set, length));
}

/* Turns each of `lines` runs of `count` pieces end for end. */
static void turn_about(uint8_t *bytes, int64_t lines, int64_t count, int64_t piece)
{
    for (uint8_t *line = bytes; line < bytes + lines * count * piece; line += count * piece) {
        for (int64_t i = 0; i < count / 2; i++) {
            uint8_t *early = line + i * piece;
            uint8_t *late = line + (count - 1 - i) * piece;
            for (int64_t k = 0; k < piece; k++) {
                const uint8_t kept = early[k];
                early[k] = late[k];
                late[k] = kept;
            }
        }
    }
}

static void draw_symmetry(wf_example example, const wf_frames *size, uint8_t *pixels)
{
    wf_random random = wf_random_start((wf_key){example.seed}, wf_random_site("data/symmetry"),
                                       (uint64_t)example.index);
    if (wf_random_below(&random, 2))
        turn_about(pixels, 1, size->count, wf_frame_bytes(size));
    if (wf_random_below(&random, 2))
        turn_about(pixels, size->count, size->height, size->width * size->channels);
    if (wf_random_below(&random, 2))
        turn_about(pixels, size->count * size->height, size->width, size->channels);
}

int64_t wf_pictures_fill(const wf_picture_set *set, wf_example example, int64_t length,
                         uint8_t *pixels)
{
    const wf_album *album = &set->album;
    const int64_t item = wf_example_item(example, wf_pictures_count(set, example.split, length));
    const int64_t first = wf_album_window(album, example.split, windows_of(set, length), item);
    wf_frames size = set->use.take.size;
    size.count = length;
    const int64_t bytes = wf_frame_bytes(&size);
    if (!set->format->draw)
        wf_spool_read(&album->pixels, first * bytes, length * bytes, pixels);
    for (int64_t t = 0; set->format->draw && t < length; t++)
        set->format->draw(set->format, wf_album_notes(album, first + t).origin, &size,
                          pixels + t * bytes);
    if (example.split == WF_SPLIT_TRAIN) {
        const wf_color_change change =
            wf_augmentation_draw(&set->use.augmentation, example.seed, example.index);
        wf_color_adjust(&change, &size, pixels);
        if (set->use.symmetry)
            draw_symmetry(example, &size, pixels);
    }
    return first;
}
