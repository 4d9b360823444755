/* Rows that lie anywhere in memory, as those on a path through a key-value cache do. */
#include "src/kernels/vector/matrices.h"

enum { SUMS = LANES < 4 ? LANES : 4 }; /* rows whose dot products are taken at once */

INLINE const real *row_at(const wf_picked_rows *p, int64_t i)
{
    return (const real *)p->rows[i] + p->offset;
}

static void dot_rows(const wf_picked_rows *picked, const void *x, void *dots)
{
    const wf_picked_rows p = *picked;
    for (int64_t first = 0; first < p.count; first += SUMS) {
        const real *rows[SUMS];
        vec sums[SUMS] = {0};
        UNROLL
        for (int i = 0; i < SUMS; i++)
            rows[i] = row_at(&p, wf_min_i64(first + i, p.count - 1));
        EACH_VECTOR(l, n, p.width, {
            const vec factor = vec_load((const real *)x + l, n);
            UNROLL
            for (int i = 0; i < SUMS; i++)
                sums[i] = vec_fma(vec_load(rows[i] + l, n), factor, sums[i]);
        });
        /* Folded together, the rows' totals end up evenly spaced in one vector. */
        vec totals = SUMS == 2 ? vec_fold(sums[0], sums[1])
                               : vec_fold(vec_fold(sums[0], sums[SUMS / 2]),
                                          vec_fold(sums[1], sums[SUMS - 1]));
        UNROLL
        for (int step = SUMS; step < LANES; step *= 2)
            totals = vec_fold(totals, totals);
        UNROLL
        for (int i = 0; i < SUMS; i++)
            if (first + i < p.count)
                ((real *)dots)[first + i] = totals[i * (LANES / SUMS)];
    }
}

/* The columns from `first` that fill some vectors, of which the last has `last`. */
INLINE void weigh_columns(const wf_picked_rows *p, const real *weights, real *y, int64_t first,
                          int vectors, int64_t last)
{
    vec sums[CHAINS] = {0};
    for (int64_t i = 0; i < p->count; i++) {
        const real *row = row_at(p, i) + first;
        UNROLL
        for (int j = 0; j < vectors; j++)
            sums[j] = vec_fma(vec_of(weights[i]),
                              vec_load(row + j * LANES, j + 1 < vectors ? LANES : last), sums[j]);
    }
    UNROLL
    for (int j = 0; j < vectors; j++)
        vec_store(y + first + j * LANES, sums[j], j + 1 < vectors ? LANES : last);
}

static void weigh_rows(const wf_picked_rows *p, const void *weights, void *y)
{
    int64_t first = 0;
    for (; first + CHAINS * LANES <= p->width; first += CHAINS * LANES)
        weigh_columns(p, weights, y, first, CHAINS, LANES);
    for (; first + 2 * LANES <= p->width; first += 2 * LANES)
        weigh_columns(p, weights, y, first, 2, LANES);
    for (; first < p->width; first += LANES)
        weigh_columns(p, weights, y, first, 1, wf_min_i64(p->width - first, LANES));
}

void WF_VARIANT(fill_picked)(wf_kernels *table)
{
    table->gemm_indexed = WF_VARIANT(gemm_indexed);
    table->dot_rows = dot_rows;
    table->weigh_rows = weigh_rows;
}
