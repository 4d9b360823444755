/* The conversion that most exported frames take. swscale, at this accuracy, needs about as long for
 * it as H.264 does to encode a plain picture. */
#include "src/media/ffmpeg/module.h"

enum { BLOCK = 32 }; /* Compilers vectorise a loop of a fixed length at -O2. */

typedef struct {
    const uint8_t *rgb[2]; /* two rows */
    uint8_t *luma[2];
    uint8_t *blue;
    uint8_t *red;
} row_pair;

#define INLINE static inline __attribute__((always_inline))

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

#ifdef __x86_64__
/* The same code: x86's first vectors cannot take every third byte. */
__attribute__((target("avx2"))) static void convert_rows_avx2(const row_pair *rows, int blocks)
{
    convert_rows(rows, blocks);
}
#endif

static void convert(const row_pair *rows, int blocks)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        convert_rows_avx2(rows, blocks);
        return;
    }
#endif
    convert_rows(rows, blocks);
}

static uint8_t *row_of(const AVFrame *frame, int plane, ptrdiff_t y)
{
    return frame->data[plane] + y * frame->linesize[plane];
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
        convert(&rows, frame->width / 2);
    }
}
