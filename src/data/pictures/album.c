#include "src/data/pictures/album.h"

#include <assert.h>
#include <stdlib.h>

enum { HELD_OUT_PARTS = 10 };

const char *wf_frame_field_name(int bit)
{
    static const char *const names[WF_FRAME_FIELDS] = {"label", "actions", "rewards", "done"};
    return names[bit];
}

bool wf_album_add(void *context, const wf_frame_record *record, wf_error *err)
{
    wf_album *album = context;
    const wf_frames *picture = &record->picture;
    wf_reels *reels = &album->reels[record->split];
    const int64_t frame = album->size.count;
    if (record->notes.number == 0 && !wf_list_add(reels, ((wf_reel){frame, 0, record->name}), err))
        return false;
    wf_reel *reel = &reels->items[reels->count - 1];
    assert(reel->count == record->notes.number && reel->first + reel->count == frame);
    reel->count++;
    album->last_action = wf_max_i64(album->last_action, record->notes.action);
    album->size = (wf_frames){NULL, frame + 1, picture->height, picture->width, picture->channels};
    return wf_spool_add(&album->notes, &record->notes, sizeof record->notes, err) &&
           (!picture->pixels ||
            wf_spool_add(&album->pixels, picture->pixels, wf_frame_bytes(picture), err));
}

static bool cut(wf_album *album, wf_reel *reel, int64_t window, wf_error *err)
{
    const int64_t held = wf_max_i64(reel->count / HELD_OUT_PARTS, window);
    reel->count -= held;
    album->is_cut = true;
    return wf_list_add(&album->reels[WF_SPLIT_EVAL],
                       ((wf_reel){reel->first + reel->count, held, reel->name}), err);
}

static bool move_some(wf_album *album, int64_t window, int64_t period, wf_error *err)
{
    wf_reels *train = &album->reels[WF_SPLIT_TRAIN];
    int64_t seen = 0;
    int64_t kept = 0;
    for (int64_t i = 0; i < train->count; i++) {
        const wf_reel reel = train->items[i];
        if (reel.count < window || ++seen % period != 0)
            train->items[kept++] = reel;
        else if (!wf_list_add(&album->reels[WF_SPLIT_EVAL], reel, err))
            return false;
    }
    train->count = kept;
    return true;
}

/* Whether holding out every period-th clip would leave a window on either side. */
static bool leaves_windows(const wf_reels *reels, int64_t window, int64_t period)
{
    bool has_window[2] = {false};
    for (int64_t i = 0; i < reels->count; i++)
        has_window[(i + 1) % period == 0] |= reels->items[i].count >= window;
    return has_window[0] && has_window[1];
}

bool wf_album_hold_out(wf_album *album, int64_t window, wf_error *err)
{
    wf_reels *reels = album->reels;
    if (reels[WF_SPLIT_EVAL].count == 0) {
        free(reels[WF_SPLIT_EVAL].items);
        reels[WF_SPLIT_EVAL] = reels[WF_SPLIT_TEST];
        reels[WF_SPLIT_TEST] = (wf_reels){0};
    }
    if (reels[WF_SPLIT_EVAL].count > 0)
        return true;
    const int64_t period = wf_min_i64(reels[WF_SPLIT_TRAIN].count, HELD_OUT_PARTS);
    if (leaves_windows(&reels[WF_SPLIT_TRAIN], window, period))
        return move_some(album, 1, period, err);
    wf_reel *last = NULL;
    int64_t candidates = 0;
    for (int64_t i = 0; i < reels[WF_SPLIT_TRAIN].count; i++) {
        if (reels[WF_SPLIT_TRAIN].items[i].count < window)
            continue;
        last = &reels[WF_SPLIT_TRAIN].items[i];
        candidates++;
    }
    if (candidates > 1)
        return move_some(album, window, wf_min_i64(candidates, HELD_OUT_PARTS), err);
    return !last || window == 1 || cut(album, last, window, err);
}

static int by_length(const void *left, const void *right)
{
    const wf_reel *a = left;
    const wf_reel *b = right;
    const int64_t difference = a->count != b->count ? a->count - b->count : a->first - b->first;
    return (difference > 0) - (difference < 0);
}

bool wf_album_arrange(wf_album *album, wf_error *err)
{
    for (int split = 0; split < WF_SPLITS; split++) {
        const wf_reels *reels = &album->reels[split];
        if (reels->count > 1)
            qsort(reels->items, (size_t)reels->count, sizeof *reels->items, by_length);
        for (int64_t first = 0, end = 0; first < reels->count; first = end) {
            while (end < reels->count && reels->items[end].count == reels->items[first].count)
                end++;
            if (!wf_list_add(&album->shelves[split], ((wf_shelf){first, end - first}), err))
                return false;
        }
    }
    return true;
}

void wf_album_clear(wf_album *album)
{
    wf_spool_clear(&album->pixels);
    wf_spool_clear(&album->notes);
    for (int split = 0; split < WF_SPLITS; split++) {
        free(album->reels[split].items);
        free(album->shelves[split].items);
    }
    *album = (wf_album){0};
}

int64_t wf_album_frame_count(const wf_album *album, wf_split split)
{
    int64_t count = 0;
    for (int64_t i = 0; i < album->reels[split].count; i++)
        count += album->reels[split].items[i].count;
    return count;
}

wf_frame_notes wf_album_notes(const wf_album *album, int64_t frame)
{
    wf_frame_notes notes;
    wf_spool_read(&album->notes, frame * (int64_t)sizeof notes, sizeof notes, &notes);
    return notes;
}

static int64_t stride_of(wf_windows windows)
{
    return windows.starts == WF_START_MULTIPLES ? windows.length : 1;
}

static int64_t windows_in(const wf_reel *reel, wf_windows windows)
{
    if (reel->count < windows.length)
        return 0;
    if (windows.starts == WF_START_FIRST)
        return 1;
    return (reel->count - windows.length) / stride_of(windows) + 1;
}

int64_t wf_album_window_count(const wf_album *album, wf_split split, wf_windows windows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < album->shelves[split].count; i++) {
        const wf_shelf *shelf = &album->shelves[split].items[i];
        count += shelf->count * windows_in(&album->reels[split].items[shelf->first], windows);
    }
    return count;
}

/* Clips of n frames in all have fewer than sqrt(2n) lengths, so the walk is short. */
int64_t wf_album_window(const wf_album *album, wf_split split, wf_windows windows, int64_t index)
{
    for (const wf_shelf *shelf = album->shelves[split].items;; shelf++) {
        const wf_reel *reels = &album->reels[split].items[shelf->first];
        const int64_t each = windows_in(reels, windows);
        if (each > 0 && index < each * shelf->count)
            return reels[index / each].first + index % each * stride_of(windows);
        index -= each * shelf->count;
    }
}
