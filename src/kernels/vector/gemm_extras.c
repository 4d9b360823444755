/* What a product may be asked to do besides: a map of its result, and the sums of a factor. */
#include "src/kernels/vector/matrices.h"

void WF_VARIANT(gemm_epilogue)(const wf_gemm *gemm, int64_t i, int64_t j, int64_t m, int64_t n)
{
    const wf_epilogue *e = gemm->epilogue;
    const bool by_rows = gemm->c_column == 1 || m == 1;
    const int64_t c_stride = by_rows ? gemm->c_column : gemm->c_row;
    const int64_t length = by_rows ? n : m;
    const int64_t run = c_stride == 1 ? length : 1; /* a map writes neighbours */
    int64_t strides[2];
    strides[e->place] = 1;
    strides[!e->place] = by_rows ? e->operand.column : e->operand.row;
    for (int64_t line = 0; line < (by_rows ? m : n); line++) {
        for (int64_t first = 0; first < length; first += run) {
            const int64_t row = i + (by_rows ? line : first);
            const int64_t column = j + (by_rows ? first : line);
            const int64_t at = row * gemm->c_row + column * gemm->c_column;
            const void *in[2];
            in[e->place] = (const real *)gemm->c + at;
            in[!e->place] = matrix_from(&e->operand, row, column).data;
            e->map(run, (real *)e->out + at, in, strides);
        }
    }
}

/* Of at most one vector of columns, from dense rows. */
INLINE vec sum_rows(int64_t m, int64_t n, const real *x, int64_t row)
{
    vec sums[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAINS <= m; i += CHAINS) {
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] += vec_load(x + (i + chain) * row, n);
    }
    for (; i < m; i++)
        sums[0] += vec_load(x + i * row, n);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void WF_VARIANT(sum_columns)(int64_t m, int64_t n, const wf_matrix *x, real *sums)
{
    if (x->column != 1) {
        for (int64_t j = 0; j < n; j++) {
            double total = 0;
            for (int64_t i = 0; i < m; i++)
                total += matrix_at(x, i, j);
            sums[j] += (real)total;
        }
        return;
    }
    /* Long rows go a few at a time, so that memory is read in its order. */
    const int64_t band = x->row <= TILE_WIDTH ? m : 2 * CHAINS;
    for (int64_t i = 0; i < m; i += band) {
        const real *rows = (const real *)x->data + i * x->row;
        const int64_t count = wf_min_i64(band, m - i);
        EACH_VECTOR(j, lanes, n, {
            const vec added = sum_rows(count, lanes, rows + j, x->row);
            vec_store(sums + j, vec_load(sums + j, lanes) + added, lanes);
        });
    }
}

void WF_VARIANT(gemm_extras)(const wf_gemm *gemm)
{
    if (gemm->epilogue)
        WF_VARIANT(gemm_epilogue)(gemm, 0, 0, gemm->m, gemm->n);
    if (gemm->b_sums)
        WF_VARIANT(sum_columns)(gemm->k, gemm->n, &gemm->b, gemm->b_sums);
}
