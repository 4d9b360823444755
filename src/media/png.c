#include "src/media/png.h"

#include <inttypes.h>
#include <png.h>

#include "src/media/codec.h"

static png_uint_32 format_of(const wf_frames *size)
{
    return size->channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
}

/* Each row has a byte for its filter. Deflate and the chunks add under a hundredth. */
int64_t wf_png_bound(const wf_frames *size)
{
    const int64_t raw = wf_frame_bytes(size) + size->height;
    return raw + raw / 4 + 4096;
}

bool wf_png_encode(const wf_frames *frame, uint8_t *png, int64_t *count, wf_error *err)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)frame->width,
                       .height = (png_uint_32)frame->height,
                       .format = format_of(frame),
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t room = (png_alloc_size_t)wf_png_bound(frame);
    if (!png_image_write_to_memory(&image, png, &room, 0, frame->pixels, 0, NULL))
        return wf_fail(err, "cannot make a PNG: %s", image.message);
    *count = (int64_t)room;
    return true;
}

bool wf_png_decode(wf_span png, const wf_frames *size, uint8_t *pixels, wf_error *err)
{
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&image, png.bytes, png.count))
        return wf_fail(err, "its PNG is damaged (%s)", image.message);
    if (image.height != size->height || image.width != size->width) {
        png_image_free(&image);
        return wf_fail(err,
                       "its PNG is %" PRIu32 "x%" PRIu32 ", but should be %" PRId64 "x%" PRId64,
                       image.width, image.height, size->width, size->height);
    }
    image.format = format_of(size);
    return png_image_finish_read(&image, &(png_color){0}, pixels, 0, NULL) ||
           wf_fail(err, "its PNG is damaged (%s)", image.message);
}

bool wf_png_measure(wf_span png, wf_frames *size, wf_error *err)
{
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&image, png.bytes, png.count))
        return wf_fail(err, "its PNG is damaged (%s)", image.message);
    *size = (wf_frames){NULL, 1, image.height, image.width,
                        image.format & PNG_FORMAT_FLAG_COLOR ? 3 : 1};
    png_image_free(&image);
    return (size->height <= WF_MAX_FRAME_SIDE && size->width <= WF_MAX_FRAME_SIDE) ||
           wf_fail(err, "its PNG is %" PRId64 "x%" PRId64 ", but a side is at most %d", size->width,
                   size->height, WF_MAX_FRAME_SIDE);
}
