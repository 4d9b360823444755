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
