#include "src/media/resize.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/media/codec.h"

/* An output's share of the positions from `first` on: whole numbers, so that sums are exact. */
typedef struct {
    int64_t first;
    int64_t count;
    uint16_t *weights;
} blend;

typedef struct {
    blend *blends; /* one for each output */
    int64_t total; /* of each one's weights */
} axis;

typedef struct {
    wf_frames from;
    int64_t width;
    axis rows;
    axis columns;
    uint32_t *sums; /* one row, blended down but not yet across */
} resizer;

bool wf_resize_method_parse(const char *name, wf_resize_method *method, wf_error *err)
{
    static const char *const names[] = {
        [WF_RESIZE_AREA] = "area",
        [WF_RESIZE_BILINEAR] = "bilinear",
        [WF_RESIZE_BILINEAR_LEGACY] = "bilinear_legacy",
        [WF_RESIZE_NEAREST] = "nearest",
    };
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(names); i++) {
        if (wf_same(name, names[i])) {
            *method = (wf_resize_method)i;
            return true;
        }
        wf_suggestion_offer(&suggestion, names[i]);
    }
    return wf_suggestion_fail(&suggestion, "way of resizing", err);
}

wf_resize_method wf_resize_method_for(const wf_frames *frames, int64_t height, int64_t width)
{
    return height < frames->height || width < frames->width ? WF_RESIZE_AREA : WF_RESIZE_BILINEAR;
}

static bool check_size(int64_t height, int64_t width, int64_t least, wf_error *err)
{
    if (wf_min_i64(height, width) < least)
        return wf_fail(err, "a frame cannot be %" PRId64 "x%" PRId64, width, height);
    if (wf_max_i64(height, width) > WF_MAX_FRAME_SIDE)
        return wf_fail(err,
                       "a side of %" PRId64 " is over %d pixels; ask for a smaller width or height",
                       wf_max_i64(height, width), WF_MAX_FRAME_SIDE);
    return true;
}

static int64_t in_proportion(int64_t side, int64_t new_other, int64_t old_other)
{
    return wf_max_i64(1, (2 * side * new_other + old_other) / (2 * old_other));
}

bool wf_resize_complete(const wf_frames *frames, int64_t *height, int64_t *width, wf_error *err)
{
    if (!check_size(*height, *width, 0, err))
        return false;
    if (*width == 0)
        *width = *height ? in_proportion(frames->width, *height, frames->height) : frames->width;
    if (*height == 0)
        *height = in_proportion(frames->height, *width, frames->width);
    return check_size(*height, *width, 1, err);
}

/* An old pixel is `to` long and a new one `from`, so their overlaps are whole. */
static void blend_area(blend *b, int64_t i, int64_t from, int64_t to)
{
    const int64_t start = i * from;
    const int64_t end = start + from;
    b->first = start / to;
    b->count = wf_divide_up(end, to) - b->first;
    for (int64_t k = 0; k < b->count; k++) {
        const int64_t left = (b->first + k) * to;
        b->weights[k] = (uint16_t)(wf_min_i64(end, left + to) - wf_max_i64(start, left));
    }
}

/* Interpolates at place / unit, clamped to the edges. */
static void blend_linear(blend *b, int64_t place, int64_t unit, int64_t from)
{
    place = wf_min_i64(wf_max_i64(place, 0), (from - 1) * unit);
    b->first = place / unit;
    b->count = place % unit ? 2 : 1;
    b->weights[0] = (uint16_t)(unit - place % unit);
    b->weights[1] = (uint16_t)(place % unit);
}

static bool plan_axis(axis *a, int64_t from, int64_t to, wf_resize_method method, wf_arena *arena,
                      wf_error *err)
{
    const int64_t most = from / to + 2;
    uint16_t *weights = wf_arena_alloc(arena, to * most, sizeof *weights, err);
    a->blends = weights ? wf_arena_alloc(arena, to, sizeof *a->blends, err) : NULL;
    a->total = method == WF_RESIZE_AREA ? from : 2 * to;
    for (int64_t i = 0; a->blends && i < to; i++) {
        blend *b = &a->blends[i];
        const int64_t middle = (2 * i + 1) * from;
        b->weights = weights + i * most;
        if (method == WF_RESIZE_AREA)
            blend_area(b, i, from, to);
        else if (method == WF_RESIZE_BILINEAR)
            blend_linear(b, middle - to, a->total, from);
        else if (method == WF_RESIZE_BILINEAR_LEGACY)
            blend_linear(b, middle - from, a->total, from);
        else
            blend_linear(b, middle - middle % a->total, a->total, from);
    }
    return a->blends != NULL;
}

static void add_row(uint32_t *restrict sums, const uint8_t *restrict row, uint16_t weight,
                    int64_t count)
{
    enum { BLOCK = 16 }; /* Compilers vectorise a loop of a fixed length at -O2. */
    int64_t x = 0;
    for (; x + BLOCK <= count; x += BLOCK)
        for (int k = 0; k < BLOCK; k++)
            sums[x + k] += (uint32_t)weight * (uint16_t)row[x + k];
    for (; x < count; x++)
        sums[x] += (uint32_t)weight * row[x];
}

static void blend_down(const resizer *r, const uint8_t *frame, int64_t y)
{
    const blend *b = &r->rows.blends[y];
    const int64_t row = r->from.width * r->from.channels;
    memset(r->sums, 0, (size_t)row * sizeof *r->sums);
    for (int64_t k = 0; k < b->count; k++)
        add_row(r->sums, frame + (b->first + k) * row, b->weights[k], row);
}

/* Writes a row of `out`, from the element `at` on. */
static void blend_across(const resizer *r, wf_dtype dtype, void *out, int64_t at)
{
    const int64_t channels = r->from.channels;
    const double total = (double)(r->rows.total * r->columns.total);
    for (int64_t x = 0; x < r->width; x++) {
        const blend *b = &r->columns.blends[x];
        for (int64_t c = 0; c < channels; c++, at++) {
            int64_t sum = 0;
            for (int64_t k = 0; k < b->count; k++)
                sum += (int64_t)b->weights[k] * r->sums[(b->first + k) * channels + c];
            if (dtype == WF_UINT8)
                ((uint8_t *)out)[at] = (uint8_t)((double)(2 * sum + (int64_t)total) / (2 * total));
            else
                wf_element_set(dtype, out, at, (double)sum / total);
        }
    }
}

static bool resize(const wf_frames *frames, int64_t height, int64_t width, wf_resize_method method,
                   wf_dtype dtype, void *out, wf_error *err)
{
    wf_arena arena = {0};
    resizer r = {*frames, width};
    r.sums = wf_arena_alloc(&arena, frames->width * frames->channels, sizeof *r.sums, err);
    const bool ok = r.sums && plan_axis(&r.rows, frames->height, height, method, &arena, err) &&
                    plan_axis(&r.columns, frames->width, width, method, &arena, err);
    for (int64_t row = 0; ok && row < frames->count * height; row++) {
        blend_down(&r, frames->pixels + row / height * wf_frame_bytes(frames), row % height);
        blend_across(&r, dtype, out, row * width * frames->channels);
    }
    wf_arena_clear(&arena);
    return ok;
}

bool wf_resize_into(const wf_frames *frames, int64_t height, int64_t width, wf_resize_method method,
                    uint8_t *pixels, wf_error *err)
{
    return check_size(height, width, 1, err) &&
           resize(frames, height, width, method, WF_UINT8, pixels, err);
}

wf_tensor *wf_resize(const wf_frames *frames, int64_t height, int64_t width,
                     wf_resize_method method, wf_dtype dtype, wf_error *err)
{
    if (!check_size(height, width, 1, err))
        return NULL;
    const wf_shape shape =
        wf_frames_shape(&(wf_frames){NULL, frames->count, height, width, frames->channels});
    wf_tensor *clip = wf_tensor_new(dtype, &shape, NULL, err);
    if (clip && resize(frames, height, width, method, dtype, wf_tensor_edit(clip), err))
        return clip;
    wf_tensor_unref(clip);
    return NULL;
}
