#include "src/media/fitting.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/media/color.h"
#include "src/media/resize.h"

wf_frames wf_fitting_cover(const wf_fitting *fitting, const wf_frame_facts *facts)
{
    wf_frames cover = fitting->size;
    if (fitting->crop) {
        const double factor =
            fmax((double)cover.height / facts->height, (double)cover.width / facts->width);
        cover.height = llround(fmin(factor * facts->height, WF_MAX_FRAME_SIDE));
        cover.width = llround(fmin(factor * facts->width, WF_MAX_FRAME_SIDE));
    }
    if (facts->turn.transpose)
        return (wf_frames){NULL, 1, cover.width, cover.height, 3};
    return cover;
}

static void flatten_row(wf_fitting *fitting, const uint8_t *rgba, int64_t width, uint8_t *rgb)
{
    const uint8_t *behind = fitting->background;
    int least = UINT8_MAX;
    for (int64_t x = 0; x < width; x++, rgba += 4, rgb += 3) {
        const int alpha = rgba[3];
        least &= alpha;
        memcpy(rgb, rgba, 3);
        for (int c = 0; behind && c < 3; c++)
            rgb[c] = (uint8_t)((rgba[c] * alpha + behind[c] * (255 - alpha) + 127) / 255);
    }
    if (!behind && least < UINT8_MAX)
        fitting->ignored_transparency = true;
}

/* Makes it opaque, with no gaps between its rows. */
static bool pack(wf_fitting *fitting, wf_raster *picture, wf_error *err)
{
    const int channels = picture->channels == 4 ? 3 : picture->channels;
    const int64_t row = (int64_t)picture->width * channels;
    if (picture->channels == channels && picture->stride == row)
        return true;
    if (!wf_reserve(&fitting->opaque.bytes, &fitting->opaque.capacity, row * picture->height, 1,
                    err))
        return false;
    for (int64_t y = 0; y < picture->height; y++) {
        const uint8_t *from = picture->pixels + y * picture->stride;
        if (picture->channels == 4)
            flatten_row(fitting, from, picture->width, fitting->opaque.bytes + y * row);
        else
            memcpy(fitting->opaque.bytes + y * row, from, (size_t)row);
    }
    *picture = (wf_raster){fitting->opaque.bytes, picture->width, picture->height, channels, row};
    return true;
}

static bool resize(wf_fitting *fitting, wf_raster *picture, const wf_frames *size, wf_error *err)
{
    const wf_frames from = {picture->pixels, 1, picture->height, picture->width, picture->channels};
    const int64_t row = size->width * from.channels;
    if (!wf_reserve(&fitting->resized.bytes, &fitting->resized.capacity, size->height * row, 1,
                    err))
        return false;
    *picture = (wf_raster){fitting->resized.bytes, (int)size->width, (int)size->height,
                           picture->channels, row};
    return wf_resize_into(&from, size->height, size->width,
                          wf_resize_method_for(&from, size->height, size->width),
                          fitting->resized.bytes, err);
}

/* One way through the stored picture. */
typedef struct {
    int64_t start;
    int64_t step;
} walk;

/* Over the middle `wanted` of `length` pixels that are `step` bytes apart. */
static walk walk_middle(int64_t length, int64_t wanted, int64_t step, bool backwards)
{
    const int64_t margin = (length - wanted) / 2;
    return backwards ? (walk){(length - 1 - margin) * step, -step} : (walk){margin * step, step};
}

static void copy_upright(const wf_raster *picture, wf_orientation turn, const wf_frames *size,
                         uint8_t *pixels)
{
    const bool swap = turn.transpose;
    const int64_t channels = picture->channels;
    const walk down = walk_middle(swap ? picture->width : picture->height, size->height,
                                  swap ? channels : picture->stride, turn.flip_rows);
    const walk across = walk_middle(swap ? picture->height : picture->width, size->width,
                                    swap ? picture->stride : channels, turn.flip_columns);
    for (int64_t y = 0; y < size->height; y++, pixels += channels * size->width) {
        const uint8_t *from = picture->pixels + down.start + y * down.step + across.start;
        if (across.step == channels)
            memcpy(pixels, from, (size_t)(channels * size->width));
        else if (channels == 3) /* A copy of a fixed length needs no call. */
            for (int64_t x = 0; x < size->width; x++)
                memcpy(pixels + 3 * x, from + x * across.step, 3);
        else
            for (int64_t x = 0; x < size->width; x++)
                pixels[x] = from[x * across.step];
    }
}

bool wf_fitting_apply(wf_fitting *fitting, const wf_frame_facts *facts, const wf_raster *picture,
                      uint8_t *pixels, wf_error *err)
{
    const wf_frames cover = wf_fitting_cover(fitting, facts);
    const bool fits = picture->width == cover.width && picture->height == cover.height;
    wf_raster current = *picture;
    if ((!fits || current.channels == 4) && !pack(fitting, &current, err))
        return false;
    if (!fits && !resize(fitting, &current, &cover, err))
        return false;
    copy_upright(&current, facts->turn, &fitting->size, pixels);
    return true;
}

bool wf_fit_frame(wf_fitting *fitting, const wf_frames *frame, uint8_t *pixels, wf_error *err)
{
    const wf_frame_facts facts = {.width = (int)frame->width, .height = (int)frame->height};
    const wf_raster picture = {frame->pixels, facts.width, facts.height, (int)frame->channels,
                               frame->width * frame->channels};
    if (frame->channels == fitting->size.channels)
        return wf_fitting_apply(fitting, &facts, &picture, pixels, err);
    wf_frames fitted = {NULL, 1, fitting->size.height, fitting->size.width, frame->channels};
    if (!wf_reserve(&fitting->fitted.bytes, &fitting->fitted.capacity, wf_frame_bytes(&fitted), 1,
                    err) ||
        !wf_fitting_apply(fitting, &facts, &picture, fitting->fitted.bytes, err))
        return false;
    fitted.pixels = fitting->fitted.bytes;
    wf_color_convert(&fitted, pixels);
    return true;
}

void wf_fitting_clear(wf_fitting *fitting)
{
    free(fitting->opaque.bytes);
    free(fitting->resized.bytes);
    free(fitting->fitted.bytes);
    *fitting = (wf_fitting){0};
}
