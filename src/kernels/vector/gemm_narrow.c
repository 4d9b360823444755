/* A tall, narrow matrix times a vector, from either side: a regression's design, say. A row is only
 * a few vectors long, so all that is done once for each row has to be cheap. */
#include "src/kernels/vector/matrices.h"
#include "src/kernels/vector/totals.h"

/* Several rows at once hide from the CPU that the matrix is read from its start to its end. */
enum { AHEAD = 2048 / sizeof(real) };

void WF_VARIANT(gemm_narrow)(const wf_gemm *gemm)
{
    const wf_gemm p = *gemm;
    const real *b = p.b.data;
    int64_t first = 0;
    for (; first + LANES <= p.m; first += LANES) {
        const real *a = (const real *)p.a.data + first * p.a.row;
        vec sums[LANES] = {0};
        EACH_VECTOR(l, n, p.k, {
            const vec factor = vec_load(b + l, n);
            prefetch(a + AHEAD + l * LANES, LANES * LANES);
            UNROLL
            for (int i = 0; i < LANES; i++)
                sums[i] = vec_fma(vec_load(a + i * p.a.row + l, n), factor, sums[i]);
        });
        vec totals = totals_of(sums);
        if (p.addend.data) {
            const real *addend = p.addend.data;
            totals += p.addend.row ? vec_load(addend + first, LANES) : vec_of(*addend);
        }
        vec_store((real *)p.c + first, totals, LANES);
    }
    if (first == p.m)
        return;
    wf_gemm rest = p;
    rest.m -= first;
    rest.a = matrix_from(&p.a, first, 0);
    rest.addend = matrix_from(&p.addend, first, 0);
    rest.c = (real *)p.c + first;
    WF_VARIANT(gemm_dots)(&rest);
}

enum { MOST_SUMS = 8 };

INLINE void add_row(vec *sums, int vectors, int64_t last, real weight, const real *row)
{
    UNROLL
    for (int j = 0; j < vectors; j++)
        sums[j] = vec_fma(vec_of(weight), vec_load(row + j * LANES, j + 1 < vectors ? LANES : last),
                          sums[j]);
}

/* The columns from `first` that fill some vectors, of which the last has `last`. Short rows take
 * turns at several sets of sums, so that there are enough to hide the latency. */
INLINE void weigh_rows(const wf_gemm *p, int64_t first, int vectors, int64_t last)
{
    const int sets = MOST_SUMS / vectors;
    const real *a = p->a.data;
    const real *b = (const real *)p->b.data + first;
    vec sums[MOST_SUMS] = {0};
    int64_t l = 0;
    for (; l + sets <= p->k; l += sets) {
        UNROLL
        for (int i = 0; i < sets; i++)
            add_row(sums + i * vectors, vectors, last, a[(l + i) * p->a.column],
                    b + (l + i) * p->b.row);
    }
    for (; l < p->k; l++)
        add_row(sums, vectors, last, a[l * p->a.column], b + l * p->b.row);
    real totals[MOST_SUMS * LANES];
    UNROLL
    for (int j = 0; j < vectors; j++) {
        UNROLL
        for (int i = 1; i < sets; i++)
            sums[j] += sums[i * vectors + j];
        vec_store(totals + j * LANES, sums[j], LANES);
    }
    for (int64_t j = 0; j < (vectors - 1) * LANES + last; j++)
        gemm_finish(p, 0, first + j, totals[j]);
}

void WF_VARIANT(gemm_row)(const wf_gemm *gemm)
{
    for (int64_t first = 0; first < gemm->n; first += MOST_SUMS * LANES) {
        const int64_t columns = wf_min_i64(gemm->n - first, MOST_SUMS * LANES);
        const int64_t last = (columns - 1) % LANES + 1;
        UNROLL
        for (int vectors = 1; vectors <= MOST_SUMS; vectors++) {
            if (columns == vectors * LANES)
                weigh_rows(gemm, first, vectors, LANES);
            else if (columns == (vectors - 1) * LANES + last && last < LANES)
                weigh_rows(gemm, first, vectors, last);
        }
    }
}
