/* Clips that are made from other clips, a frame at a time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/media/clip_source.h"

static const char *const axis_names[] = {
    [WF_CLIP_TIME] = "time",
    [WF_CLIP_HEIGHT] = "height",
    [WF_CLIP_WIDTH] = "width",
};

typedef struct {
    wf_frames size; /* of the result */
    union {
        struct {
            wf_border_color color;
            double percent;
        } border;
        wf_color_change colors;
        wf_resize_method method;
        wf_clip_part part;
        wf_clip_axis axis;
    };
    wf_clip **clips;
    int64_t count;
} edit;

typedef bool frame_maker(void *state, int64_t index, uint8_t *rgb, wf_error *err);

static void release(void *state)
{
    edit *e = state;
    for (int64_t i = 0; i < e->count; i++)
        wf_clip_unref(e->clips[i]);
    free(e->clips);
    free(e);
}

/* Any more is left for the next time. */
static wf_phrase tell_news(void *state)
{
    const edit *e = state;
    wf_phrase news = {0};
    for (int64_t i = 0; i < e->count && !news.text[0]; i++)
        news = wf_clip_news(e->clips[i]);
    return news;
}

static wf_clip *new_edit(const edit *plan, wf_clip *const *clips, int64_t count, double fps,
                         frame_maker *make, wf_error *err)
{
    edit *e = wf_alloc_array(1, sizeof *e, err);
    wf_clip **held = e ? wf_alloc_array(count, sizeof *held, err) : NULL;
    if (!held) {
        free(e);
        return NULL;
    }
    *e = *plan;
    e->clips = held;
    for (; e->count < count; e->count++)
        held[e->count] = wf_clip_ref(clips[e->count]);
    return wf_clip_new(&(wf_clip_source){e->size, fps, 0, e, make, tell_news, release}, err);
}

/* Borders, colours and sizes */

static bool make_bordered(void *state, int64_t index, uint8_t *rgb, wf_error *err)
{
    const edit *e = state;
    wf_frames plain;
    if (!wf_clip_frame(e->clips[0], index, &plain, err))
        return false;
    wf_tensor *bordered = wf_border(&plain, e->border.color, e->border.percent, err);
    if (!bordered)
        return false;
    memcpy(rgb, wf_tensor_data(bordered), (size_t)wf_frame_bytes(&plain));
    wf_tensor_unref(bordered);
    return true;
}

wf_clip *wf_clip_border(wf_clip *clip, wf_border_color color, double percent, wf_error *err)
{
    if (!wf_border_check(percent, err))
        return NULL;
    const edit plan = {wf_clip_size(clip), .border = {color, percent}};
    return new_edit(&plan, &clip, 1, wf_clip_fps(clip), make_bordered, err);
}

static bool make_adjusted(void *state, int64_t index, uint8_t *rgb, wf_error *err)
{
    const edit *e = state;
    wf_frames plain;
    if (!wf_clip_frame(e->clips[0], index, &plain, err))
        return false;
    memcpy(rgb, plain.pixels, (size_t)wf_frame_bytes(&plain));
    wf_color_adjust(&e->colors, &plain, rgb);
    return true;
}

wf_clip *wf_clip_adjust(wf_clip *clip, const wf_color_change *change, wf_error *err)
{
    const edit plan = {wf_clip_size(clip), .colors = *change};
    return wf_color_check(change, plan.size.channels, err)
               ? new_edit(&plan, &clip, 1, wf_clip_fps(clip), make_adjusted, err)
               : NULL;
}

static bool make_resized(void *state, int64_t index, uint8_t *rgb, wf_error *err)
{
    const edit *e = state;
    wf_frames frame;
    return wf_clip_frame(e->clips[0], index, &frame, err) &&
           wf_resize_into(&frame, e->size.height, e->size.width, e->method, rgb, err);
}

wf_clip *wf_clip_resize(wf_clip *clip, int64_t height, int64_t width,
                        const wf_resize_method *method, wf_error *err)
{
    const wf_frames from = wf_clip_size(clip);
    if (!wf_resize_complete(&from, &height, &width, err))
        return NULL;
    const edit plan = {{NULL, from.count, height, width, 3},
                       .method = method ? *method : wf_resize_method_for(&from, height, width)};
    return new_edit(&plan, &clip, 1, wf_clip_fps(clip), make_resized, err);
}

/* Slicing and joining */

bool wf_clip_axis_parse(const char *name, wf_clip_axis *axis, wf_error *err)
{
    for (*axis = WF_CLIP_TIME; *axis < WF_CLIP_AXES; ++*axis)
        if (wf_same(name, axis_names[*axis]))
            return true;
    return wf_fail(err, "a clip's dimensions are time, height and width, but found '%s'", name);
}

static int64_t *extent_in(wf_frames *size, wf_clip_axis axis)
{
    return axis == WF_CLIP_TIME     ? &size->count
           : axis == WF_CLIP_HEIGHT ? &size->height
                                    : &size->width;
}

int64_t wf_clip_extent(const wf_clip *clip, wf_clip_axis axis)
{
    wf_frames size = wf_clip_size(clip);
    return *extent_in(&size, axis);
}

/* Copies a rectangle of the given size between frames of two widths. */
static void copy_rectangle(uint8_t *to, int64_t to_width, const uint8_t *from, int64_t from_width,
                           const wf_frames *size)
{
    for (int64_t y = 0; y < size->height; y++)
        memcpy(to + 3 * y * to_width, from + 3 * y * from_width, (size_t)(3 * size->width));
}

static bool make_sliced(void *state, int64_t index, uint8_t *rgb, wf_error *err)
{
    const edit *e = state;
    const int64_t *first = e->part.first;
    wf_frames frame;
    if (!wf_clip_frame(e->clips[0], first[WF_CLIP_TIME] + index * e->part.step, &frame, err))
        return false;
    const int64_t corner = first[WF_CLIP_HEIGHT] * frame.width + first[WF_CLIP_WIDTH];
    copy_rectangle(rgb, e->size.width, frame.pixels + 3 * corner, frame.width, &e->size);
    return true;
}

wf_clip *wf_clip_slice(wf_clip *clip, const wf_clip_part *part, wf_error *err)
{
    const int64_t *count = part->count;
    const edit plan = {{NULL, (count[WF_CLIP_TIME] - 1) / part->step + 1, count[WF_CLIP_HEIGHT],
                        count[WF_CLIP_WIDTH], 3},
                       .part = *part};
    return new_edit(&plan, &clip, 1, wf_clip_fps(clip) / (double)part->step, make_sliced, err);
}

static bool make_joined(void *state, int64_t index, uint8_t *rgb, wf_error *err)
{
    const edit *e = state;
    const bool in_time = e->axis == WF_CLIP_TIME;
    int64_t i = 0;
    while (in_time && index >= wf_clip_size(e->clips[i]).count)
        index -= wf_clip_size(e->clips[i++]).count;
    for (const int64_t end = in_time ? i + 1 : e->count; i < end; i++) {
        wf_frames frame;
        if (!wf_clip_frame(e->clips[i], index, &frame, err))
            return false;
        copy_rectangle(rgb, e->size.width, frame.pixels, frame.width, &frame);
        rgb += e->axis == WF_CLIP_WIDTH ? 3 * frame.width : wf_frame_bytes(&frame);
    }
    return true;
}

static bool check_joinable(wf_clip *const *clips, int64_t i, wf_clip_axis along, wf_error *err)
{
    for (wf_clip_axis axis = WF_CLIP_TIME; axis < WF_CLIP_AXES; axis++)
        if (axis != along && wf_clip_extent(clips[i], axis) != wf_clip_extent(clips[0], axis))
            return wf_fail(err,
                           "clips that are joined along '%s' must agree in '%s', but the first has "
                           "%" PRId64 " and clip %" PRId64 " has %" PRId64 "; slice or resize them",
                           axis_names[along], axis_names[axis], wf_clip_extent(clips[0], axis),
                           i + 1, wf_clip_extent(clips[i], axis));
    return true;
}

static double joint_rate(wf_clip *const *clips, int64_t count, wf_phrase *warning)
{
    double fps = 0;
    *warning = (wf_phrase){0};
    for (int64_t i = 0; i < count; i++) {
        const double own = wf_clip_fps(clips[i]);
        if (wf_clip_size(clips[i]).count == 1)
            continue;
        if (fps == 0)
            fps = own;
        if (fabs(own / fps - 1) > 0.01)
            *warning =
                wf_format("clip %" PRId64 " has %.4g fps, but will play at %.4g", i + 1, own, fps);
    }
    return fps > 0 ? fps : wf_clip_fps(clips[0]);
}

wf_clip *wf_clip_join(wf_clip *const *clips, int64_t count, wf_clip_axis axis, wf_phrase *warning,
                      wf_error *err)
{
    edit plan = {wf_clip_size(clips[0]), .axis = axis};
    int64_t *total = extent_in(&plan.size, axis);
    for (int64_t i = 1; i < count; i++) {
        if (!check_joinable(clips, i, axis, err))
            return NULL;
        *total += wf_clip_extent(clips[i], axis);
        if (*total > (axis == WF_CLIP_TIME ? INT32_MAX : WF_MAX_FRAME_SIDE)) {
            wf_error_set(err, WF_FAILED, "a clip cannot have %" PRId64 " along '%s'; join fewer",
                         *total, axis_names[axis]);
            return NULL;
        }
    }
    return new_edit(&plan, clips, count, joint_rate(clips, count, warning), make_joined, err);
}
