#include "tests/support/pictures.h"

#include <stdlib.h>

#include "src/media/clip.h"

wf_tensor *flat_clip(wf_frames size, int first, int step)
{
    wf_error err = {0};
    wf_tensor *clip = wf_frames_to_clip(&size, &err);
    assert_ok(clip, err);
    uint8_t *pixels = wf_tensor_edit(clip);
    for (int t = 0; t < size.count; t++)
        memset(pixels + t * wf_frame_bytes(&size), first + t * step, (size_t)wf_frame_bytes(&size));
    return clip;
}

wf_frames frames_of(const wf_tensor *pixels)
{
    wf_error err = {0};
    wf_frames frames;
    assert_ok(wf_frames_of(pixels, &frames, &err), err);
    return frames;
}

decoded_clip read_clip(const char *path)
{
    wf_error err = {0};
    decoded_clip decoded;
    wf_clip *clip = wf_clip_open(path, &(wf_read_options){0}, INT64_MAX, &decoded.warning, &err);
    assert_ok(clip, err);
    decoded.fps = wf_clip_fps(clip);
    decoded.pixels = wf_clip_tensor(clip, &err);
    assert_ok(decoded.pixels, err);
    wf_clip_unref(clip);
    return decoded;
}

uint32_t pixel_at(const wf_frames *frames, int64_t time, int64_t y, int64_t x)
{
    const uint8_t *pixel = frames->pixels + ((time * frames->height + y) * frames->width + x) * 3;
    return (uint32_t)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]);
}

int color_distance(uint32_t a, uint32_t b)
{
    int largest = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const int difference = abs((int)(a >> shift & 0xFF) - (int)(b >> shift & 0xFF));
        largest = difference > largest ? difference : largest;
    }
    return largest;
}

int64_t count_color(const wf_frames *frames, int64_t time, uint32_t color, int tolerance)
{
    int64_t count = 0;
    for (int64_t y = 0; y < frames->height; y++)
        for (int64_t x = 0; x < frames->width; x++)
            count += color_distance(pixel_at(frames, time, y, x), color) <= tolerance;
    return count;
}

int64_t count_above(const wf_frames *frames, int64_t foot, int64_t time, uint32_t color,
                    int tolerance)
{
    wf_frames top = wf_frames_slice(frames, time, 1);
    top.height -= foot;
    return count_color(&top, 0, color, tolerance);
}
