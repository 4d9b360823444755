#include "src/models/pretrained/transfer.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/kernels/kernels.h"

enum {
    PIECE = 1 << 16, /* elements that are written at once, from the cache */
    STRIP = 16,      /* rows that are transposed at once: a cache line of each column */
};

static void put(const wf_transfer *t, int64_t first, int64_t count, const float *values)
{
    if (!t->engine) {
        memcpy(t->whole + first, values, (size_t)count * sizeof *values);
    } else if (wf_engine_dtype(t->engine, t->variable) == WF_FLOAT32) {
        wf_engine_write(t->engine, t->variable, first, count, values);
    } else {
        double wide[512];
        for (int64_t done = 0; done < count; done += WF_COUNT(wide)) {
            const int64_t size = wf_min_i64(WF_COUNT(wide), count - done);
            for (int64_t i = 0; i < size; i++)
                wide[i] = values[done + i];
            wf_engine_write(t->engine, t->variable, first + done, size, wide);
        }
    }
}

/* A whole tensor goes in any pieces, and a part of one a row at a time. */
static bool copy_in_order(const wf_transfer *t, wf_error *err)
{
    const wf_stored_place *place = &t->place;
    const int64_t count = place->rows * place->columns;
    const int64_t parts = wf_max_i64(place->layer->parts, 1);
    const int64_t most = parts > 1 ? place->columns : PIECE;
    float *piece = wf_alloc_aligned(most * (int64_t)sizeof *piece, err);
    bool ok = piece != NULL;
    for (int64_t first = 0; ok && first < count; first += most) {
        const int64_t size = wf_min_i64(most, count - first);
        ok = wf_safetensors_read(t->file, t->tensor,
                                 t->stored_start + first * parts + place->layer->part * most, size,
                                 piece, err);
        if (ok)
            put(t, t->start + first, size, piece);
    }
    free(piece);
    return ok;
}

static bool copy_transposed(const wf_transfer *t, wf_error *err)
{
    const int64_t rows = t->place.rows;
    const int64_t columns = t->place.columns;
    float *stored = wf_alloc_aligned((rows + STRIP) * columns * (int64_t)sizeof *stored, err);
    const bool ok =
        stored && wf_safetensors_read(t->file, t->tensor,
                                      t->stored_start + t->place.layer->part * rows * columns,
                                      rows * columns, stored, err);
    for (int64_t first = 0; ok && first < rows; first += STRIP) {
        float *strip = stored + rows * columns;
        const int64_t count = wf_min_i64(STRIP, rows - first);
        const wf_matrix turned = {stored + first, 1, rows};
        wf_kernel_set_active()->float32->copy(count, columns, &turned, strip, columns);
        put(t, t->start + first * columns, count * columns, strip);
    }
    free(stored);
    return ok;
}

bool wf_transfer_run(wf_transfer *t, int64_t copies, wf_error *err)
{
    bool ok = true;
    for (int64_t expert = 0; ok && expert < wf_max_i64(t->place.experts, copies); expert++) {
        t->start = expert * t->place.rows * t->place.columns;
        t->stored_start = t->place.experts > 0 ? t->start : 0;
        ok = t->place.transposed ? copy_transposed(t, err) : copy_in_order(t, err);
    }
    return ok;
}
