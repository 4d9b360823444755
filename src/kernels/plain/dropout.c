/* Dropout, one element at a time, on Random123's own generator. */
#include <Random123/threefry.h>

#include "src/kernels/variant.h"

static uint32_t draw_at(const wf_dropout_rows *d, int64_t position)
{
    const int64_t place = position % WF_DROPOUT_PAGE;
    const uint64_t block =
        (uint64_t)(position / WF_DROPOUT_PAGE * WF_DROPOUT_BLOCKS + place % WF_DROPOUT_BLOCKS);
    const threefry4x32_ctr_t counter = {
        {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)d->step, (uint32_t)(d->step >> 32)}};
    const threefry4x32_key_t key = {{(uint32_t)d->seed, (uint32_t)(d->seed >> 32),
                                     (uint32_t)d->site, (uint32_t)(d->site >> 32)}};
    const int64_t half = place / WF_DROPOUT_BLOCKS;
    return threefry4x32(counter, key).v[half / 2] >> half % 2 * 16 & 0xffff;
}

static real factor_of(const wf_dropout_rows *d, real draw)
{
    if (d->jitters)
        return 1 + (draw - (real)32767.5) * (real)(d->rate * 0x1p-15);
    return draw < (real)(d->rate * 0x1p16) ? 0 : (real)(1 / (1 - d->rate));
}

void WF_VARIANT(dropout)(const wf_dropout_rows *rows, void *y)
{
    for (int64_t i = 0; i < rows->rows; i++) {
        for (int64_t j = 0; j < rows->width; j++) {
            const uint32_t draw = draw_at(rows, rows->first + i * rows->pitch + j);
            const int64_t at = i * rows->stride + j;
            ((real *)y)[at] = factor_of(rows, (real)draw) * ((const real *)rows->x)[at];
        }
    }
}
