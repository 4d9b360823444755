#include "src/media/frames.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "src/graph/call.h"

bool wf_frames_of(const wf_tensor *t, wf_frames *frames, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(t);
    if (wf_tensor_dtype(t) != WF_UINT8 || (shape->rank != 3 && shape->rank != 4))
        return wf_fail(err, "pixels are uint8 [time, height, width, channel], but found %s %s",
                       wf_dtype_name(wf_tensor_dtype(t)), wf_shape_text(shape).text);
    if (wf_tensor_count(t) == 0)
        return wf_fail(err, "%s has no pixels", wf_shape_text(shape).text);
    const wf_dim *image = &shape->dims[shape->rank - 3];
    *frames = (wf_frames){
        .pixels = wf_tensor_data(t),
        .count = shape->rank == 4 ? shape->dims[0].size : 1,
        .height = image[0].size,
        .width = image[1].size,
        .channels = image[2].size,
    };
    return true;
}

wf_frames wf_frames_slice(const wf_frames *frames, int64_t first, int64_t count)
{
    assert(first >= 0 && count >= 0 && first + count <= frames->count);
    wf_frames slice = *frames;
    slice.pixels += first * wf_frame_bytes(frames);
    slice.count = count;
    return slice;
}

static wf_phrase size_text(const wf_frames *frames)
{
    return wf_format("%" PRId64 "x%" PRId64 "x%" PRId64, frames->width, frames->height,
                     frames->channels);
}

bool wf_frames_check_alike(const wf_frames *a, const wf_frames *b, wf_error *err)
{
    if (a->height != b->height || a->width != b->width || a->channels != b->channels)
        return wf_fail(err, "the frames must be alike, but are %s and %s (width, height, channels)",
                       size_text(a).text, size_text(b).text);
    return true;
}

bool wf_frames_check_visible(const wf_frames *frames, wf_error *err)
{
    if (frames->channels != 1 && frames->channels != 3)
        return wf_fail(err, "a picture has 1 channel (grey) or 3 (RGB), but this has %" PRId64,
                       frames->channels);
    return true;
}

wf_shape wf_frames_shape(const wf_frames *frames)
{
    return *WF_SHAPE({"time", frames->count}, {"height", frames->height}, {"width", frames->width},
                     {"channel", frames->channels});
}

wf_tensor *wf_frames_to_clip(const wf_frames *frames, wf_error *err)
{
    const wf_shape shape = wf_frames_shape(frames);
    return wf_tensor_new(WF_UINT8, &shape, frames->pixels, err);
}

wf_tensor *wf_frames_to_image(const wf_frames *frames, wf_error *err)
{
    const wf_shape *shape = WF_SHAPE({"height", frames->height}, {"width", frames->width},
                                     {"channel", frames->channels});
    return wf_tensor_new(WF_UINT8, shape, frames->pixels, err);
}

static bool size_by_name(const wf_shape *shape, wf_frames *size, wf_error *err)
{
    const wf_shape others = wf_shape_without(shape, WF_NAMES("time", "height", "width", "channel"));
    if (others.rank > 0 || wf_shape_find(shape, "height") < 0 || wf_shape_find(shape, "width") < 0)
        return wf_fail(err,
                       "a picture has height and width, and may have time and channel, but found "
                       "%s; rename its dimensions",
                       wf_shape_text(shape).text);
    if (wf_shape_count(shape) == 0)
        return wf_fail(err, "%s has no pixels", wf_shape_text(shape).text);
    *size = (wf_frames){NULL, wf_shape_size(shape, "time"), wf_shape_size(shape, "height"),
                        wf_shape_size(shape, "width"), wf_shape_size(shape, "channel")};
    return wf_frames_check_visible(size, err);
}

wf_tensor *wf_frames_arrange(const wf_tensor *values, wf_phrase *warning, wf_error *err)
{
    wf_frames size;
    if (!size_by_name(wf_tensor_shape(values), &size, err))
        return NULL;
    wf_shape from = *wf_tensor_shape(values);
    if (size.channels == 1)
        from = wf_shape_without(&from, WF_NAMES("channel"));
    size.channels = 3;
    wf_tensor *clip = wf_frames_to_clip(&size, err);
    if (!clip)
        return NULL;

    const wf_loop loop = wf_loop_over(wf_tensor_shape(clip), (const wf_shape *[]){&from}, 1);
    bool has_nan = false;
    for (wf_cursor at = {0}; at.index < loop.count; wf_loop_next(&loop, &at)) {
        const double value = wf_tensor_get(values, at.offset[0]);
        has_nan = has_nan || isnan(value);
        wf_element_set(WF_UINT8, wf_tensor_edit(clip), at.index, value);
    }
    *warning = wf_format("%s", has_nan ? "some values are NaN, and became 0" : "");
    return clip;
}

void wf_frame_spread(const wf_frames *frame, int64_t scale, const wf_frames *to, uint8_t *pixels)
{
    const int64_t row = to->width * to->channels;
    const int64_t step = frame->channels == 3; /* from one colour to the next */
    for (int64_t y = 0; y < to->height; y++, pixels += row) {
        if (y % scale || y / scale >= frame->height) {
            memcpy(pixels, pixels - row, (size_t)row);
            continue;
        }
        const uint8_t *from = frame->pixels + y / scale * frame->width * frame->channels;
        uint8_t *at = pixels;
        for (int64_t x = 1; x <= frame->width; x++, from += frame->channels) {
            const uint8_t *end = pixels + (x < frame->width ? x * scale * to->channels : row);
            for (; at < end; at += to->channels)
                for (int64_t c = 0; c < to->channels; c++)
                    at[c] = from[c * step];
        }
    }
}

void wf_frame_enlarge(const wf_frames *frames, int64_t scale, uint8_t *rgb)
{
    const wf_frames to = {NULL, 1, frames->height * scale, frames->width * scale, 3};
    wf_frame_spread(frames, scale, &to, rgb);
}
