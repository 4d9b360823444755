/* Between RGB and yuv420p, which most frames pass through. At this accuracy swscale needs longer
 * for it than H.264 does to decode them. The arithmetic is in whole numbers, so every CPU agrees.
 */
#include <libswscale/swscale.h>

#include "src/media/ffmpeg/module.h"

enum { BLOCK = 32 }; /* Compilers vectorise a loop of a fixed length at -O2. */

#define INLINE static inline __attribute__((always_inline))

/* The first vectors of x86 cannot take every third byte, so it gets a second copy of the loops. */
#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#define HAS_WIDE __builtin_cpu_supports("avx2")
#else
#define WIDE
#define HAS_WIDE false
#endif

static uint8_t *row_of(const AVFrame *frame, int plane, ptrdiff_t y)
{
    return frame->data[plane] + y * frame->linesize[plane];
}

/* From RGB */

typedef struct {
    const uint8_t *rgb[2]; /* two rows */
    uint8_t *luma[2];
    uint8_t *blue;
    uint8_t *red;
} row_pair;

/* The weights are those of BT.601, times 219/255 for luma and 224/255 for chroma, in 2^-15. */
INLINE void convert_luma(const uint8_t *restrict rgb, uint8_t *restrict luma, int count)
{
    for (int x = 0; x < count; x++) {
        const int sum = 8414 * rgb[3 * x] + 16520 * rgb[3 * x + 1] + 3208 * rgb[3 * x + 2];
        luma[x] = (uint8_t)((sum + (33 << 14)) >> 15);
    }
}

INLINE void convert_chroma(const uint8_t *restrict upper, const uint8_t *restrict lower,
                           uint8_t *restrict blue, uint8_t *restrict red, int count)
{
    int16_t r[2 * BLOCK];
    int16_t g[2 * BLOCK];
    int16_t b[2 * BLOCK];
    for (int x = 0; x < 2 * count; x++) {
        r[x] = (int16_t)(upper[3 * x] + lower[3 * x]);
        g[x] = (int16_t)(upper[3 * x + 1] + lower[3 * x + 1]);
        b[x] = (int16_t)(upper[3 * x + 2] + lower[3 * x + 2]);
    }
    for (int x = 0; x < count; x++) {
        const int16_t r4 = (int16_t)(r[2 * x] + r[2 * x + 1]);
        const int16_t g4 = (int16_t)(g[2 * x] + g[2 * x + 1]);
        const int16_t b4 = (int16_t)(b[2 * x] + b[2 * x + 1]);
        blue[x] = (uint8_t)((14392 * b4 - 4857 * r4 - 9535 * g4 + (257 << 16)) >> 17);
        red[x] = (uint8_t)((14392 * r4 - 12052 * g4 - 2340 * b4 + (257 << 16)) >> 17);
    }
}

/* `count` blocks of 2x2, from the block `at` on. */
INLINE void convert_blocks(const row_pair *rows, ptrdiff_t at, int count)
{
    convert_luma(rows->rgb[0] + 6 * at, rows->luma[0] + 2 * at, 2 * count);
    convert_luma(rows->rgb[1] + 6 * at, rows->luma[1] + 2 * at, 2 * count);
    convert_chroma(rows->rgb[0] + 6 * at, rows->rgb[1] + 6 * at, rows->blue + at, rows->red + at,
                   count);
}

INLINE void convert_rows(const row_pair *rows, int blocks)
{
    int at = 0;
    for (; at + BLOCK <= blocks; at += BLOCK)
        convert_blocks(rows, at, BLOCK);
    for (; at < blocks; at++)
        convert_blocks(rows, at, 1);
}

WIDE static void convert_rows_wide(const row_pair *rows, int blocks)
{
    convert_rows(rows, blocks);
}

void wf_av_fill_yuv420(AVFrame *frame, const uint8_t *rgb)
{
    const ptrdiff_t stride = 3 * (ptrdiff_t)frame->width;
    for (ptrdiff_t y = 0; y < frame->height; y += 2) {
        const row_pair rows = {
            .rgb = {rgb + y * stride, rgb + (y + 1) * stride},
            .luma = {row_of(frame, 0, y), row_of(frame, 0, y + 1)},
            .blue = row_of(frame, 1, y / 2),
            .red = row_of(frame, 2, y / 2),
        };
        if (HAS_WIDE)
            convert_rows_wide(&rows, frame->width / 2);
        else
            convert_rows(&rows, frame->width / 2);
    }
}

/* To RGB */

/* The weights are in 2^-13. */
typedef struct {
    int16_t black;
    int16_t luma;
    int16_t red_in_red;
    int16_t blue_in_blue;
    int16_t blue_in_green;
    int16_t red_in_green;
} matrix;

typedef struct {
    matrix matrix;
    int width;
    const uint8_t *luma;
    const uint8_t *near[2]; /* the two rows of blue, and of red, that it lies between */
    const uint8_t *far[2];
    uint8_t *rgb;
} stored_row;

static matrix matrix_of(const AVFrame *frame)
{
    const int *weights = sws_getCoefficients((int)frame->colorspace); /* 2^-16, limited range */
    const bool full = wf_av_is_full_range(frame);
    int16_t chroma[4];
    for (int i = 0; i < 4; i++)
        chroma[i] = (int16_t)lround(weights[i] / 8.0 * (full ? 224.0 / 255 : 1));
    return (matrix){full ? 0 : 16, full ? 8192 : 9539, chroma[0], chroma[1], chroma[2], chroma[3]};
}

/* Interpolates `count` samples, from `at` on, to twice as many: in sixteenths, around 0. */
INLINE void spread_chroma(const stored_row *row, int plane, int at, int count, int16_t *spread)
{
    const uint8_t *near = row->near[plane];
    const uint8_t *far = row->far[plane];
    const int before = FFMAX(at - 1, 0);
    const int after = FFMIN(at + count, (row->width - 1) / 2);
    int16_t down[BLOCK + 2];
    down[0] = (int16_t)(3 * near[before] + far[before]);
    for (int x = 0; x < count; x++)
        down[x + 1] = (int16_t)(3 * near[at + x] + far[at + x]);
    down[count + 1] = (int16_t)(3 * near[after] + far[after]);
    for (int x = 0; x < count; x++) {
        spread[2 * x] = (int16_t)(3 * down[x + 1] + down[x] - 2048);
        spread[2 * x + 1] = (int16_t)(3 * down[x + 1] + down[x + 2] - 2048);
    }
}

/* In sixteenths of a level, for a value in 2^-7. Vectors have this as one instruction. */
INLINE int16_t weigh(int16_t value, int16_t weight)
{
    return (int16_t)(value * weight >> 16);
}

INLINE uint8_t to_level(int16_t sum)
{
    const int16_t level = (int16_t)(sum >> 4);
    return (uint8_t)(level < 0 ? 0 : level > 255 ? 255 : level);
}

INLINE void mix(matrix m, const uint8_t *restrict luma, const int16_t *blue, const int16_t *red,
                int count, uint8_t *restrict rgb)
{
    for (int x = 0; x < count; x++) {
        const int16_t y = (int16_t)(weigh((int16_t)((luma[x] - m.black) * 128), m.luma) + 8);
        const int16_t b = (int16_t)(blue[x] * 8);
        const int16_t r = (int16_t)(red[x] * 8);
        rgb[3 * x] = to_level((int16_t)(y + weigh(r, m.red_in_red)));
        rgb[3 * x + 1] =
            to_level((int16_t)(y - weigh(b, m.blue_in_green) - weigh(r, m.red_in_green)));
        rgb[3 * x + 2] = to_level((int16_t)(y + weigh(b, m.blue_in_blue)));
    }
}

/* `count` pixels, from the even `at` on. */
INLINE void restore_pixels(const stored_row *row, int at, int count)
{
    int16_t chroma[2][2 * BLOCK];
    spread_chroma(row, 0, at / 2, (count + 1) / 2, chroma[0]);
    spread_chroma(row, 1, at / 2, (count + 1) / 2, chroma[1]);
    mix(row->matrix, row->luma + at, chroma[0], chroma[1], count, row->rgb + 3 * (ptrdiff_t)at);
}

INLINE void restore_row(const stored_row *row)
{
    int at = 0;
    for (; at + 2 * BLOCK <= row->width; at += 2 * BLOCK)
        restore_pixels(row, at, 2 * BLOCK);
    if (at < row->width)
        restore_pixels(row, at, row->width - at);
}

WIDE static void restore_row_wide(const stored_row *row)
{
    restore_row(row);
}

void wf_av_restore_yuv420(const AVFrame *frame, AVFrame *rgb)
{
    stored_row row = {matrix_of(frame), frame->width};
    for (int y = 0; y < frame->height; y++) {
        const int other = av_clip(y / 2 + (y % 2 ? 1 : -1), 0, (frame->height - 1) / 2);
        row.luma = row_of(frame, 0, y);
        row.rgb = row_of(rgb, 0, y);
        for (int plane = 0; plane < 2; plane++) {
            row.near[plane] = row_of(frame, plane + 1, y / 2);
            row.far[plane] = row_of(frame, plane + 1, other);
        }
        if (HAS_WIDE)
            restore_row_wide(&row);
        else
            restore_row(&row);
    }
}
