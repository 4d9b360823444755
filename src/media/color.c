#include "src/media/color.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/random.h"

enum { SECTORS = 6 }; /* of the colour wheel, from red through yellow */

/* A colour in the hexcone. Its value is `high`, and its saturation `range` / `high`. */
typedef struct {
    float hue; /* in sectors, from 0 */
    float high;
    float range;
} cone;

static float lesser(float a, float b)
{
    return a < b ? a : b;
}

static float greater(float a, float b)
{
    return a > b ? a : b;
}

static float wrap(float hue)
{
    return hue < 0 ? hue + SECTORS : hue >= SECTORS ? hue - SECTORS : hue;
}

static cone to_cone(const float *rgb)
{
    const float high = greater(rgb[0], greater(rgb[1], rgb[2]));
    const float range = high - lesser(rgb[0], lesser(rgb[1], rgb[2]));
    if (range == 0)
        return (cone){0, high, 0};
    const int top = high == rgb[0] ? 0 : high == rgb[1] ? 1 : 2;
    const float lean = (rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / range;
    return (cone){wrap((float)(2 * top) + lean), high, range};
}

/* A channel is at its highest within one sector of its own hue, and at its lowest beyond two. */
static void from_cone(cone color, float *rgb)
{
    for (int c = 0; c < 3; c++) {
        const float ahead = wrap(color.hue - (float)(2 * c));
        const float distance = lesser(ahead, SECTORS - ahead);
        rgb[c] = color.high - color.range * greater(0, lesser(distance - 1, 1));
    }
}

/* For a turn from 0 to SECTORS. */
static void turn_hue(float *rgb, float turn)
{
    cone color = to_cone(rgb);
    color.hue = wrap(color.hue + turn);
    from_cone(color, rgb);
}

/* At one hue and value, each channel's distance from the highest goes with the saturation. */
static void saturate(float *rgb, float factor)
{
    const cone color = to_cone(rgb);
    if (color.range == 0)
        return;
    const float stretch = lesser(factor, color.high / color.range);
    for (int c = 0; c < 3; c++)
        rgb[c] = color.high - (color.high - rgb[c]) * stretch;
}

static float sectors_of(double turns)
{
    return (float)((turns - floor(turns)) * SECTORS);
}

static float to_real(uint8_t level)
{
    return (float)level / UINT8_MAX;
}

static uint8_t to_level(float value)
{
    return (uint8_t)greater(0, lesser(255.5F * value, UINT8_MAX));
}

static void step_pixels(uint8_t *pixels, int64_t count, void (*step)(float *, float), float amount)
{
    for (uint8_t *pixel = pixels; pixel < pixels + 3 * count; pixel += 3) {
        float rgb[] = {to_real(pixel[0]), to_real(pixel[1]), to_real(pixel[2])};
        step(rgb, amount);
        for (int c = 0; c < 3; c++)
            pixel[c] = to_level(rgb[c]);
    }
}

/* Of one channel of one frame, whose values lie `stride` apart. */
static void contrast_pixels(uint8_t *levels, int64_t count, int64_t stride, float factor)
{
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += levels[i * stride];
    const float mean = (float)((double)sum / (double)count / UINT8_MAX);
    for (int64_t i = 0; i < count; i++)
        levels[i * stride] = to_level((to_real(levels[i * stride]) - mean) * factor + mean);
}

static void contrast_values(float *values, int64_t count, int64_t stride, float factor)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)values[i * stride];
    const float mean = (float)(sum / (double)count);
    for (int64_t i = 0; i < count; i++)
        values[i * stride] = (values[i * stride] - mean) * factor + mean;
}

bool wf_color_check(const wf_color_change *change, int64_t channels, wf_error *err)
{
    if (!isfinite(change->hue))
        return wf_fail(err, "hue is in turns, such as 0.1, but found %g", change->hue);
    const double factors[] = {change->saturation, change->contrast};
    for (int i = 0; i < WF_COUNT(factors); i++)
        if (!(factors[i] >= 0 && factors[i] <= 1e6))
            return wf_fail(err, "%s is a factor from 0 to a million, but found %g",
                           i == 0 ? "saturation" : "contrast", factors[i]);
    return channels == 3 || (change->hue == 0 && change->saturation == 1) ||
           wf_fail(err, "hue and saturation need 3 channels, but found %" PRId64, channels);
}

void wf_color_adjust(const wf_color_change *change, const wf_frames *size, uint8_t *pixels)
{
    const int64_t area = size->height * size->width;
    if (change->hue != 0)
        step_pixels(pixels, size->count * area, turn_hue, sectors_of(change->hue));
    if (change->saturation != 1)
        step_pixels(pixels, size->count * area, saturate, (float)change->saturation);
    for (int64_t t = 0; change->contrast != 1 && t < size->count; t++)
        for (int64_t c = 0; c < size->channels; c++)
            contrast_pixels(pixels + t * wf_frame_bytes(size) + c, area, size->channels,
                            (float)change->contrast);
}

void wf_color_adjust_real(const wf_color_change *change, const wf_frames *size, float *values)
{
    const int64_t area = size->height * size->width;
    for (int64_t i = 0; change->hue != 0 && i < size->count * area; i++)
        turn_hue(values + 3 * i, sectors_of(change->hue));
    for (int64_t i = 0; change->saturation != 1 && i < size->count * area; i++)
        saturate(values + 3 * i, (float)change->saturation);
    for (int64_t t = 0; change->contrast != 1 && t < size->count; t++)
        for (int64_t c = 0; c < size->channels; c++)
            contrast_values(values + t * wf_frame_bytes(size) + c, area, size->channels,
                            (float)change->contrast);
}

bool wf_augmentation_check(const wf_augmentation *reach, wf_error *err)
{
    return (reach->hue >= 0 && reach->hue <= 0.5 && reach->saturation >= 0 &&
            reach->saturation <= 1 && reach->contrast >= 0 && reach->contrast <= 1) ||
           wf_fail(err,
                   "hue may reach from 0 to 0.5, and saturation and contrast from 0 to 1, but "
                   "found %g, %g and %g",
                   reach->hue, reach->saturation, reach->contrast);
}

static double draw_within(wf_random *random, double reach)
{
    return (2 * wf_random_uniform(random) - 1) * reach;
}

wf_color_change wf_augmentation_draw(const wf_augmentation *reach, uint64_t seed, int64_t index)
{
    wf_random random =
        wf_random_start((wf_key){seed}, wf_random_site("data/colors"), (uint64_t)index);
    wf_color_change change = {draw_within(&random, reach->hue)};
    change.saturation = 1 + draw_within(&random, reach->saturation);
    change.contrast = 1 + draw_within(&random, reach->contrast);
    return change;
}

void wf_color_convert(const wf_frames *frames, uint8_t *converted)
{
    const int64_t count = frames->count * frames->height * frames->width;
    const uint8_t *pixel = frames->pixels;
    for (int64_t i = 0; i < count; i++, pixel += frames->channels) {
        if (frames->channels == 1)
            converted[3 * i] = converted[3 * i + 1] = converted[3 * i + 2] = *pixel;
        else
            converted[i] =
                (uint8_t)((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
    }
}
