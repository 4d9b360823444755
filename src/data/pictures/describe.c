/* Saying what a set of pictures holds. */
#include "src/data/pictures/format.h"

enum { NAMED_CLASSES = 20 };

static wf_phrase counted(int64_t count, const char *noun)
{
    return wf_format("%s %s%s", wf_format_count(count).text, noun, count == 1 ? "" : "s");
}

static void add_splits(const wf_picture_set *set, const wf_album *album, wf_text *text)
{
    for (int split = 0; split < WF_SPLITS; split++) {
        const int64_t count = album->reels[split].count;
        if (count == 0 && split > 0)
            continue;
        wf_text_add(text, "%s%s %s", split > 0 ? ", " : "", wf_split_name(split),
                    counted(count, set->has_clips ? "clip" : "image").text);
        if (set->has_clips)
            wf_text_add(text, " (%s)", counted(wf_album_frame_count(album, split), "frame").text);
    }
    wf_text_add(text, "; %s", wf_picture_size_text(&set->size).text);
    if (set->has_clips)
        wf_text_add(text, " at %.4g fps", set->fps / (double)wf_max_i64(set->trim.step, 1));
    if (set->has_clips && album->reels[WF_SPLIT_EVAL].count == 0)
        wf_text_add(text, "\nit is one clip, so a run holds out its last tenth");
}

static void add_fields(const wf_picture_set *set, wf_text *text)
{
    const wf_lines *classes = &set->classes;
    if (classes->count > 0)
        wf_text_add(text, "\n%s class%s:", wf_format_count(classes->count).text,
                    classes->count == 1 ? "" : "es");
    for (int64_t i = 0; i < wf_min_i64(classes->count, NAMED_CLASSES); i++)
        wf_text_add(text, "%s %s", i > 0 ? "," : "", classes->items[i]);
    if (classes->count > NAMED_CLASSES)
        wf_text_add(text, ", ...");
    const char *before = "\neach frame has: ";
    for (int bit = 0; bit < WF_FRAME_FIELDS; bit++) {
        if (!(set->fields & ~(unsigned)WF_HAS_LABEL & 1U << bit))
            continue;
        wf_text_add(text, "%s%s", before, wf_frame_field_name(bit));
        before = ", ";
    }
}

static void add_warnings(const wf_lines *warnings, wf_text *text)
{
    for (int64_t i = 0; i < warnings->count; i++)
        wf_text_add(text, "\nwarning: %s", warnings->items[i]);
}

bool wf_pictures_describe(const wf_dataset *data, wf_text *text, wf_error *err)
{
    const wf_picture_set *set = data->state;
    wf_album album = {0};
    wf_lines warnings = {0};
    const wf_take take = {.trim = set->trim};
    const bool ok = wf_pictures_scan(set, &take, wf_album_add, &album, &warnings, err) &&
                    wf_album_hold_out(&album, 1, err);
    if (ok) {
        add_splits(set, &album, text);
        add_fields(set, text);
        add_warnings(&set->warnings, text);
        add_warnings(&warnings, text);
    }
    wf_lines_clear(&warnings);
    wf_album_clear(&album);
    return ok;
}
