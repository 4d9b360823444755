/* Dropout and draws, one element at a time, on Random123's own generator. */
#include <Random123/threefry.h>
#include <math.h>

#include "src/kernels/variant.h"

static threefry4x32_ctr_t block_at(uint64_t seed, uint64_t site, uint64_t step, int64_t number)
{
    const uint64_t block = (uint64_t)number;
    const threefry4x32_ctr_t counter = {
        {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)step, (uint32_t)(step >> 32)}};
    const threefry4x32_key_t key = {
        {(uint32_t)seed, (uint32_t)(seed >> 32), (uint32_t)site, (uint32_t)(site >> 32)}};
    return threefry4x32(counter, key);
}

static uint32_t draw_at(const wf_dropout_rows *d, int64_t position)
{
    const int64_t place = position % WF_DROPOUT_PAGE;
    const int64_t block =
        position / WF_DROPOUT_PAGE * WF_DROPOUT_BLOCKS + place % WF_DROPOUT_BLOCKS;
    const int64_t half = place / WF_DROPOUT_BLOCKS;
    return block_at(d->seed, d->site, d->step, block).v[half / 2] >> half % 2 * 16 & 0xffff;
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

static real uniform_of(uint32_t word)
{
    const real u = ((real)(word >> 1) + (real)0.5) * (real)0x1p-31;
    return u < (real)(1 - 0x1p-24) ? u : (real)(1 - 0x1p-24);
}

/* Box and Muller's transform. The angle spans half a turn, and its spare bit gives the other half.
 */
static real normal_of(const uint32_t pair[2], bool second)
{
    const double radius = sqrt(-2 * log(uniform_of(pair[0])));
    const double angle = (uniform_of(pair[1]) - 0.5) * M_PI;
    return (real)(radius * (second ? sin(angle) : pair[1] & 1 ? -cos(angle) : cos(angle)));
}

void WF_VARIANT(draw)(const wf_draw_run *draws, void *y)
{
    for (int64_t i = 0; i < draws->count; i++) {
        const int64_t page = (draws->first + i) / WF_DRAW_PAGE;
        const int64_t place = (draws->first + i) % WF_DRAW_PAGE;
        const int64_t word = place / WF_DRAW_BLOCKS;
        const threefry4x32_ctr_t block = block_at(draws->seed, draws->site, draws->step,
                                                  page * WF_DRAW_BLOCKS + place % WF_DRAW_BLOCKS);
        ((real *)y)[i] =
            draws->normal ? normal_of(block.v + word / 2 * 2, word % 2) : uniform_of(block.v[word]);
    }
}
