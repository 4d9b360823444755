/* Products of a matrix and a vector, or a few vectors. Nothing is used often enough to pack it. */
#include "src/kernels/vector/matrices.h"

enum { SUMS = LANES < 4 ? LANES : 4 }; /* sums that are kept at once */

/* Column j of c, in `rows` rows from `first`. */
INLINE void multiply_dots(const wf_gemm *p, int64_t first, int rows, int64_t j)
{
    const real *a = (const real *)p->a.data + first * p->a.row;
    const real *b = (const real *)p->b.data + j * p->b.column;
    vec sums[SUMS] = {0};
    EACH_VECTOR(l, n, p->k, {
        vec factor = vec_load(b + l, n);
        UNROLL
        for (int i = 0; i < rows; i++)
            sums[i] = vec_fma(vec_load(a + i * p->a.row + l, n), factor, sums[i]);
    });
    /* Folded together, the rows' totals end up evenly spaced in one vector. */
    vec totals =
        SUMS == 2 ? vec_fold(sums[0], sums[1])
                  : vec_fold(vec_fold(sums[0], sums[SUMS / 2]), vec_fold(sums[1], sums[SUMS - 1]));
    UNROLL
    for (int step = SUMS; step < LANES; step *= 2)
        totals = vec_fold(totals, totals);
    UNROLL
    for (int i = 0; i < rows; i++)
        gemm_finish(p, first + i, j, totals[i * (LANES / SUMS)]);
}

void WF_VARIANT(gemm_dots)(const wf_gemm *gemm)
{
    int64_t i = 0;
    for (; i + SUMS <= gemm->m; i += SUMS)
        for (int64_t j = 0; j < gemm->n; j++)
            multiply_dots(gemm, i, SUMS, j);
    for (; i < gemm->m; i++)
        for (int64_t j = 0; j < gemm->n; j++)
            multiply_dots(gemm, i, 1, j);
}

/* `count` columns from `first`, at most a vector of them. */
INLINE void multiply_row(const wf_gemm *p, int64_t first, int64_t count)
{
    const real *b = (const real *)p->b.data + first;
    vec sums[SUMS] = {0};
    for (int64_t l = 0; l < p->k; l += SUMS) {
        UNROLL
        for (int i = 0; i < SUMS; i++)
            if (l + i < p->k)
                sums[i] = vec_fma(vec_of(matrix_at(&p->a, 0, l + i)),
                                  vec_load(b + (l + i) * p->b.row, count), sums[i]);
    }
    UNROLL
    for (int i = 1; i < SUMS; i++)
        sums[0] += sums[i];
    real totals[LANES];
    vec_store(totals, sums[0], LANES);
    for (int64_t j = 0; j < count; j++)
        gemm_finish(p, 0, first + j, totals[j]);
}

void WF_VARIANT(gemm_row)(const wf_gemm *gemm)
{
    EACH_VECTOR(j, n, gemm->n, multiply_row(gemm, j, n));
}
