#include "ui/plot/reel.h"

#include <math.h>
#include <stdlib.h>

#include "ui/plot/game_reel.h"
#include "ui/plot/panel.h"
#include "ui/plot/tile.h"

/* Details come from a store, which may be damaged: what is missing reads as "" or 0. */
static int64_t detail(const wf_media *item, const char *key, int64_t most)
{
    return wf_min_i64(wf_max_i64(json_integer_value(json_object_get(item->details, key)), 0), most);
}

static bool has_role(const wf_media *item, wf_media_kind kind, const char *role)
{
    return item->kind == kind && wf_same(wf_member_text(item->details, "role"), role);
}

wf_reel_kind wf_reel_kind_of(const wf_media *item)
{
    if (has_role(item, WF_MEDIA_CLIP, "output"))
        return WF_REEL_SUMMARY;
    if (has_role(item, WF_MEDIA_CLIP, "game"))
        return WF_REEL_GAME;
    return has_role(item, WF_MEDIA_IMAGE, "grid") ? WF_REEL_GRID : WF_REEL_PLAIN;
}

static const char *maker_of(const wf_exhibit *exhibit, const wf_media *item)
{
    return exhibit->makers ? exhibit->makers[item - exhibit->items] : "";
}

static bool made_together(const wf_exhibit *exhibit, const wf_media *a, const wf_media *b)
{
    return a->step == b->step && wf_same(maker_of(exhibit, a), maker_of(exhibit, b));
}

static const char *tag_of(const wf_media *item)
{
    return wf_member_text(item->details, "tag");
}

/* The length of what comes before the decode's own name, as in "decode_test/decode_0". */
static size_t folder_length(const wf_media *item)
{
    const char *slash = strrchr(tag_of(item), '/');
    return slash ? (size_t)(slash + 1 - tag_of(item)) : 0;
}

static bool is_truth_of(const wf_media *truth, const wf_media *output)
{
    return has_role(truth, WF_MEDIA_CLIP, "truth") &&
           folder_length(truth) == folder_length(output) &&
           strncmp(tag_of(truth), tag_of(output), folder_length(output)) == 0 &&
           detail(truth, "sample", INT32_MAX) == detail(output, "sample", INT32_MAX);
}

/* Reading one */

static bool view_track(wf_reel *reel, int track, const wf_exhibit *exhibit, const wf_media *item,
                       wf_error *err)
{
    wf_frames *frames = &reel->tracks[track];
    if (!wf_frames_of(item->data, frames, err) || !wf_frames_check_visible(frames, err)) {
        wf_error_prefix(err, "cannot show '%s'", item->name);
        return false;
    }
    reel->sequels[track] = exhibit->sequels ? exhibit->sequels[item - exhibit->items] : NULL;
    if (reel->sequels[track])
        frames->count += reel->sequels[track]->size / wf_frame_bytes(frames);
    return true;
}

/* Only one decode of a sample is stored with the truth. */
static bool read_sample(wf_reel *reel, const wf_exhibit *exhibit, wf_error *err)
{
    reel->sample = detail(reel->item, "sample", INT32_MAX);
    reel->inputs = detail(reel->item, "inputs", reel->tracks[WF_TRACK_SHOWN].count);
    for (const wf_media *other = exhibit->items; other < exhibit->items + exhibit->count; other++)
        if (made_together(exhibit, other, reel->item) && is_truth_of(other, reel->item))
            return view_track(reel, WF_TRACK_TRUTH, exhibit, other, err) &&
                   wf_frames_check_alike(&reel->tracks[WF_TRACK_SHOWN],
                                         &reel->tracks[WF_TRACK_TRUTH], err);
    return true;
}

static bool read_grid(wf_reel *reel, wf_error *err)
{
    const wf_media *item = reel->item;
    const wf_frames *whole = &reel->tracks[WF_TRACK_SHOWN];
    wf_mosaic *m = &reel->mosaic;
    m->rows = detail(item, "rows", INT32_MAX);
    m->columns = detail(item, "columns", INT32_MAX);
    m->height = detail(item, "tile_height", INT32_MAX);
    m->width = detail(item, "tile_width", INT32_MAX);
    if (m->rows * m->height != whole->height || m->columns * m->width != whole->width)
        return wf_fail(err, "cannot show '%s': its rows and columns of images do not fill it",
                       item->name);
    const int64_t count = detail(item, "count", m->rows * m->columns);
    const int64_t channels = detail(item, "channels", whole->channels);
    const int64_t row = wf_max_i64(m->width * (channels > 0 ? channels : whole->channels), 1);
    m->count = count > 0 ? count : m->rows * m->columns;
    m->given_rows = detail(item, "given", m->height * row) / row;
    for (int64_t i = 0; i < m->rows; i++)
        reel->label_width =
            fmax(reel->label_width, wf_text_width((wf_pen){WF_LABEL_SIZE},
                                                  wf_member_text_at(item->details, "labels", i)));
    return true;
}

static bool place_maker(wf_reels *reels, wf_reel *reel, wf_error *err)
{
    const char *maker = maker_of(&reels->exhibit, reel->item);
    while (reel->maker < reels->maker_count && !wf_same(reels->makers[reel->maker], maker))
        reel->maker++;
    if (reel->maker == WF_MAX_MAKERS)
        return wf_fail(err, "at most %d runs fit side by side; choose fewer", WF_MAX_MAKERS);
    if (reel->maker == reels->maker_count)
        reels->makers[reels->maker_count++] = maker;
    return true;
}

static bool add_reel(wf_reels *reels, const wf_media *item, wf_error *err)
{
    wf_reel *reel = &reels->items[reels->count++];
    *reel = (wf_reel){item, reels->kind};
    if (!place_maker(reels, reel, err) ||
        !view_track(reel, WF_TRACK_SHOWN, &reels->exhibit, item, err))
        return false;
    if (reel->kind == WF_REEL_PLAIN || reel->kind == WF_REEL_GAME)
        return true;
    reel->border_percent = fmin(fmax(wf_member_number(item->details, "border_percent"), 0), 100);
    return reel->kind == WF_REEL_GRID ? read_grid(reel, err)
                                      : read_sample(reel, &reels->exhibit, err);
}

/* Choosing */

/* Training's own come first, and numbered decodes before the best and the worst. */
static bool tag_precedes(const wf_media *a, const wf_media *b)
{
    if (folder_length(a) != folder_length(b))
        return folder_length(a) < folder_length(b);
    const bool numbered = !strstr(tag_of(a), "_DECODE");
    return numbered == !strstr(tag_of(b), "_DECODE") ? strverscmp(tag_of(a), tag_of(b)) < 0
                                                     : numbered;
}

static bool is_wanted(const wf_reels *reels, const wf_media *item)
{
    const wf_exhibit *exhibit = &reels->exhibit;
    if (item->kind == WF_MEDIA_TEXT || wf_reel_kind_of(item) != reels->kind)
        return false;
    for (int i = 0; reels->kind == WF_REEL_SUMMARY && i < exhibit->count; i++) {
        const wf_media *other = &exhibit->items[i];
        if (made_together(exhibit, other, item) && wf_reel_kind_of(other) == WF_REEL_SUMMARY &&
            tag_precedes(other, item))
            return false;
    }
    return true;
}

/* Sorting */

static int compare_cards(const wf_reel *a, const wf_reel *b)
{
    if (a->kind == WF_REEL_SUMMARY)
        return (a->sample > b->sample) - (a->sample < b->sample);
    if (a->kind == WF_REEL_GAME && wf_video_sort_of(a) != wf_video_sort_of(b))
        return wf_video_sort_of(a) > wf_video_sort_of(b) ? 1 : -1;
    if ((a->mosaic.given_rows > 0) != (b->mosaic.given_rows > 0)) /* samples, then completions */
        return a->mosaic.given_rows > 0 ? 1 : -1;
    return strverscmp(a->item->name, b->item->name);
}

static int compare_steps(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int compare_reels(const void *first, const void *second)
{
    const wf_reel *a = first;
    const wf_reel *b = second;
    const int order = compare_cards(a, b);
    return order ? order : compare_steps(&a->item->step, &b->item->step);
}

static void deal_cards(wf_reels *reels)
{
    qsort(reels->items, (size_t)reels->count, sizeof *reels->items, compare_reels);
    for (int i = 0; i < reels->count; i++) {
        reels->cards += i == 0 || compare_cards(&reels->items[i - 1], &reels->items[i]) != 0;
        reels->items[i].card = reels->cards - 1;
    }
}

static bool list_moments(wf_reels *reels, wf_error *err)
{
    for (int i = 0; i < reels->count; i++) {
        const int64_t step = reels->exhibit.timeline ? reels->items[i].item->step : INT64_MAX;
        bool listed = false;
        for (int64_t k = 0; k < reels->moments.count; k++)
            listed |= reels->moments.items[k] == step;
        if (!listed && !wf_list_add(&reels->moments, step, err))
            return false;
    }
    qsort(reels->moments.items, (size_t)reels->moments.count, sizeof(int64_t), compare_steps);
    return true;
}

static void share_time(wf_reels *reels)
{
    int64_t predicted = 0;
    for (const wf_reel *reel = reels->items; reel < reels->items + reels->count; reel++) {
        const double fps = reel->item->kind == WF_MEDIA_CLIP ? reel->item->fps : 0;
        reels->inputs = wf_max_i64(reels->inputs, reel->inputs);
        predicted = wf_max_i64(predicted, reel->tracks[WF_TRACK_SHOWN].count - reel->inputs);
        reels->fps = fps >= 0.001 && fps <= 1000 ? fmax(reels->fps, fps) : reels->fps;
    }
    reels->frames = reels->inputs + predicted;
    reels->fps = reels->fps > 0 ? reels->fps : WF_USUAL_FPS;
}

/* Whether the truth of `part` is the start of that of `whole`, and has no more inputs. */
static bool truth_covers(const wf_reel *whole, const wf_reel *part)
{
    const wf_frames *a = &whole->tracks[WF_TRACK_TRUTH];
    const wf_frames *b = &part->tracks[WF_TRACK_TRUTH];
    const int64_t skipped = whole->inputs - part->inputs;
    wf_error ignored;
    if (whole->sequels[WF_TRACK_TRUTH] || part->sequels[WF_TRACK_TRUTH])
        return whole->sequels[WF_TRACK_TRUTH] == part->sequels[WF_TRACK_TRUTH];
    return skipped >= 0 && skipped + b->count <= a->count &&
           wf_frames_check_alike(a, b, &ignored) &&
           memcmp(wf_frames_slice(a, skipped, 0).pixels, b->pixels,
                  (size_t)(b->count * wf_frame_bytes(b))) == 0;
}

/* Whether this maker's truths can stand for everyone's. */
static bool has_every_truth(const wf_reels *reels, int maker)
{
    for (const wf_reel *reel = reels->items; reel < reels->items + reels->count; reel++) {
        const wf_reel *own = wf_reels_find(reels, (int)reels->moments.count - 1, reel->card, maker);
        if (reel->maker != maker && reel->tracks[WF_TRACK_TRUTH].count > 0 &&
            !(own && truth_covers(own, reel)))
            return false;
    }
    return true;
}

static void lay_lanes(wf_reels *reels)
{
    bool has_truth[WF_MAX_MAKERS] = {0};
    for (const wf_reel *reel = reels->items; reel < reels->items + reels->count; reel++)
        has_truth[reel->maker] |= reel->tracks[WF_TRACK_TRUTH].count > 0;
    int shared = 0;
    while (shared < reels->maker_count && !has_every_truth(reels, shared))
        shared++;
    reels->truths_differ = shared == reels->maker_count;
    for (int maker = 0; maker < reels->maker_count; maker++) {
        reels->lanes[reels->lane_count++] = (wf_lane){maker, WF_TRACK_SHOWN};
        if (reels->truths_differ && has_truth[maker])
            reels->lanes[reels->lane_count++] = (wf_lane){maker, WF_TRACK_TRUTH};
    }
    if (!reels->truths_differ && has_truth[shared])
        reels->lanes[reels->lane_count++] = (wf_lane){shared, WF_TRACK_TRUTH};
}

bool wf_reels_gather(wf_reels *reels, const wf_exhibit *exhibit, wf_error *err)
{
    *reels = (wf_reels){*exhibit};
    if (!wf_exhibit_has_pictures(exhibit))
        return wf_fail(err, "there is no clip or image to show");
    for (int i = 0; i < exhibit->count; i++)
        if (wf_reel_kind_of(&exhibit->items[i]) > reels->kind)
            reels->kind = wf_reel_kind_of(&exhibit->items[i]);
    reels->items = wf_alloc_array(exhibit->count, sizeof *reels->items, err);
    bool ok = reels->items != NULL;
    for (int i = 0; ok && i < exhibit->count; i++)
        ok = !is_wanted(reels, &exhibit->items[i]) || add_reel(reels, &exhibit->items[i], err);
    if (!ok || !list_moments(reels, err)) {
        wf_reels_clear(reels);
        return false;
    }
    deal_cards(reels);
    share_time(reels);
    lay_lanes(reels);
    return true;
}

void wf_reels_clear(wf_reels *reels)
{
    free(reels->items);
    free(reels->moments.items);
    *reels = (wf_reels){0};
}

/* Looking up */

const wf_reel *wf_reels_find(const wf_reels *reels, int moment, int card, int maker)
{
    const wf_reel *found = NULL;
    for (const wf_reel *reel = reels->items; reel < reels->items + reels->count; reel++)
        if (reel->card == card && reel->maker == maker &&
            reel->item->step <= reels->moments.items[moment])
            found = reel;
    return found;
}

void wf_reel_read(const wf_reel *reel, int track, int64_t frame, int64_t begin, int64_t count,
                  uint8_t *bytes)
{
    const wf_frames *frames = &reel->tracks[track];
    const wf_spool *sequel = reel->sequels[track];
    const int64_t held = frames->count * wf_frame_bytes(frames) - (sequel ? sequel->size : 0);
    begin += frame * wf_frame_bytes(frames);
    if (begin < held)
        memcpy(bytes, frames->pixels + begin, (size_t)count);
    else
        wf_spool_read(sequel, begin - held, count, bytes);
}

static double number_or_nan(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

double wf_reel_score(const wf_reel *reel, const char *name, int64_t predicted)
{
    const json_t *scores = json_object_get(reel->item->details, name);
    return predicted < 0 ? NAN : number_or_nan(json_array_get(scores, (size_t)predicted));
}

double wf_reel_bits(const wf_reel *reel)
{
    return number_or_nan(json_object_get(reel->item->details, "bits_per_dim"));
}

/* Blue stands for the inputs, and grey for a baseline. */
int wf_maker_color(int maker)
{
    static const int places[WF_MAX_MAKERS] = {2, 3, 4, 5, 1, 6};
    return places[maker];
}
