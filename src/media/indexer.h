/* Turns RGB frames into indices of a palette that is made from them. So it holds frames back: all
 * of a short clip, and a stretch at a time of a long one. */
#ifndef WF_MEDIA_INDEXER_H
#define WF_MEDIA_INDEXER_H

#include "src/media/frames.h"

typedef struct {
    int64_t height;
    int64_t width;
    int64_t budget; /* the bytes to hold, up to 2^30; a row that did not change takes one */
    /* Is given each frame in its turn, with 256 colours. */
    bool (*emit)(void *context, const uint8_t *indices, const uint32_t *colors, wf_error *err);
    void *context;
} wf_indexing;

typedef struct wf_indexer wf_indexer;

wf_indexer *wf_indexer_new(const wf_indexing *indexing, wf_error *err);
/* An interrupt fails these two. */
bool wf_indexer_add(wf_indexer *indexer, const uint8_t *rgb, wf_error *err);
/* Emits the frames that it holds. */
bool wf_indexer_flush(wf_indexer *indexer, wf_error *err);
/* Accepts NULL. */
void wf_indexer_free(wf_indexer *indexer);

#endif
