/* Products whose left factor is read in place through tables of offsets, as the overlapping patches
 * of an image can be. One panel of b at a time is packed, and every row passes over it. */
#include "src/kernels/vector/matrices.h"

typedef struct {
    const wf_indexed_gemm *gemm;
    int64_t first; /* column */
    int64_t last;  /* elements in the last vector of a row */
    const real *b; /* [runs * run, vectors * LANES] */
} panel;

typedef vec tile_sums[TILE_ROWS][TILE_VECTORS];

INLINE void add_run(const real *const *rows, int64_t at, int64_t step, const real *b,
                    const real *end, int height, int vectors, tile_sums sums)
{
    for (; b != end; b += vectors * LANES, at += step) {
        vec terms[TILE_VECTORS];
        UNROLL
        for (int j = 0; j < vectors; j++)
            terms[j] = vec_load(b + j * LANES, LANES);
        UNROLL
        for (int i = 0; i < height; i++) {
            const vec factor = vec_of(rows[i][at]);
            UNROLL
            for (int j = 0; j < vectors; j++)
                sums[i][j] = vec_fma(factor, terms[j], sums[i][j]);
        }
    }
}

INLINE void multiply_tile(const panel *part, int64_t first, int height, int vectors)
{
    const wf_indexed_gemm *p = part->gemm;
    const real *rows[TILE_ROWS];
    tile_sums sums;
    UNROLL
    for (int i = 0; i < height; i++) {
        rows[i] = (const real *)p->a + p->a_rows[first + i];
        prefetch((real *)p->c + p->c_rows[first + i] + part->first, vectors * LANES);
        UNROLL
        for (int j = 0; j < vectors; j++)
            sums[i][j] = vec_of(0);
    }
    const int64_t span = p->run * vectors * LANES;
    for (int64_t r = 0; r < p->runs; r++)
        add_run(rows, p->a_runs[r], p->a_step, part->b + r * span, part->b + (r + 1) * span, height,
                vectors, sums);
    const bool adds = p->adds;
    const int64_t last = part->last;
    UNROLL
    for (int i = 0; i < height; i++) {
        real *c = (real *)p->c + p->c_rows[first + i] + part->first;
        UNROLL
        for (int j = 0; j < vectors; j++) {
            const int64_t count = j + 1 < vectors ? LANES : last;
            const vec before = adds ? vec_load(c + j * LANES, count) : vec_of(0);
            vec_store(c + j * LANES, before + sums[i][j], count);
        }
    }
}

INLINE void multiply_panel(const panel *part, int vectors)
{
    const int64_t m = part->gemm->m;
    int64_t i = 0;
    for (; i + TILE_ROWS <= m; i += TILE_ROWS)
        multiply_tile(part, i, TILE_ROWS, vectors);
    if (i + 4 <= m) {
        multiply_tile(part, i, 4, vectors);
        i += 4;
    }
    if (i + 2 <= m) {
        multiply_tile(part, i, 2, vectors);
        i += 2;
    }
    if (i < m)
        multiply_tile(part, i, 1, vectors);
}

void WF_VARIANT(gemm_indexed)(const wf_indexed_gemm *gemm, void *scratch)
{
    _Static_assert(TILE_WIDTH * sizeof(real) <= WF_INDEXED_TERM_BYTES, "a panel fits the scratch");
    const int64_t k = gemm->runs * gemm->run;
    for (int64_t first = 0; first < gemm->n; first += TILE_WIDTH) {
        const int64_t width = wf_min_i64(gemm->n - first, TILE_WIDTH);
        const int64_t padded = (width + LANES - 1) / LANES * LANES;
        const wf_matrix columns = {(const real *)gemm->b + first, gemm->n, 1};
        if (padded > width)
            memset(scratch, 0, (size_t)(k * padded) * sizeof(real));
        WF_VARIANT(copy)(k, width, &columns, scratch, padded);
        const panel part = {gemm, first, width - (padded - LANES), scratch};
        UNROLL
        for (int vectors = 1; vectors <= TILE_VECTORS; vectors++)
            if (padded == vectors * LANES)
                multiply_panel(&part, vectors);
    }
}
