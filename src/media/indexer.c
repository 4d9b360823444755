#include "src/media/indexer.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/media/palette.h"

struct wf_indexer {
    wf_indexing indexing;
    wf_palette *palette;
    /* For each row of each frame a byte, and unless that is 0 for "as before", its pixels. */
    uint8_t *held;
    int64_t used;
    const uint8_t **latest; /* each row's last pixels, in `held` */
    uint8_t *indices;       /* of the frame that was emitted last */
};

wf_indexer *wf_indexer_new(const wf_indexing *indexing, wf_error *err)
{
    wf_indexer *indexer = wf_alloc_array(1, sizeof *indexer, err);
    if (!indexer)
        return NULL;
    const int64_t height = indexing->height;
    indexer->indexing = *indexing;
    indexer->palette = wf_palette_new(err);
    indexer->held = wf_alloc_aligned(indexing->budget + height * (1 + 3 * indexing->width), err);
    indexer->latest = wf_alloc_array(height, sizeof *indexer->latest, err);
    indexer->indices = wf_alloc_aligned(height * indexing->width, err);
    if (indexer->palette && indexer->held && indexer->latest && indexer->indices)
        return indexer;
    wf_indexer_free(indexer);
    return NULL;
}

bool wf_indexer_add(wf_indexer *indexer, const uint8_t *rgb, wf_error *err)
{
    const wf_indexing *indexing = &indexer->indexing;
    const int64_t row = 3 * indexing->width;
    const bool is_first = indexer->used == 0;
    for (int64_t y = 0; y < indexing->height; y++, rgb += row) {
        const bool changed = is_first || memcmp(indexer->latest[y], rgb, (size_t)row) != 0;
        indexer->held[indexer->used++] = changed;
        if (!changed)
            continue;
        indexer->latest[y] = memcpy(indexer->held + indexer->used, rgb, (size_t)row);
        indexer->used += row;
        wf_palette_count(indexer->palette, rgb, indexing->width);
    }
    return indexer->used < indexing->budget || wf_indexer_flush(indexer, err);
}

/* Returns where the next frame starts. */
static const uint8_t *map_frame(const wf_indexer *indexer, const uint8_t *held)
{
    const int64_t width = indexer->indexing.width;
    for (int64_t y = 0; y < indexer->indexing.height; y++) {
        if (!*held++)
            continue;
        wf_palette_map(indexer->palette, held, width, indexer->indices + y * width);
        held += 3 * width;
    }
    return held;
}

bool wf_indexer_flush(wf_indexer *indexer, wf_error *err)
{
    const wf_indexing *indexing = &indexer->indexing;
    const uint8_t *end = indexer->held + indexer->used;
    bool ok = indexer->used == 0 || wf_palette_choose(indexer->palette, err);
    indexer->used = 0;
    for (const uint8_t *next = indexer->held; ok && next < end;) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        next = map_frame(indexer, next);
        ok = indexing->emit(indexing->context, indexer->indices,
                            wf_palette_colors(indexer->palette), err);
    }
    return ok;
}

void wf_indexer_free(wf_indexer *indexer)
{
    if (!indexer)
        return;
    free(indexer->palette);
    free(indexer->held);
    free(indexer->latest);
    free(indexer->indices);
    free(indexer);
}
