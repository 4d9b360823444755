/* An indexed product in bfloat16. Pairs cannot be read in place, so a is gathered a piece at a time
 * into the first-level cache, and multiplied from there as any matrix is. */
#include "src/kernels/vector/pairs.h"

enum { ROWS = 8 * TILE_ROWS, TERMS = 64 }; /* of a piece */

/* to[i, j] = a[lines[i] + places[j]], by stretches of neighbouring places. */
static void gather(const real *a, const int64_t *lines, int64_t line_count, const int64_t *places,
                   int64_t count, real *to)
{
    for (int64_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && places[last + 1] == places[last] + 1)
            last++;
        for (int64_t i = 0; i < line_count; i++) {
            const real *from = a + lines[i] + places[first];
            real *stretch = to + i * count + first;
            EACH_VECTOR(j, n, last + 1 - first, vec_store(stretch + j, vec_load(from + j, n), n));
        }
    }
}

/* Gathers a[i.., l..] for the piece, along whichever side has neighbours. */
static wf_matrix gather_piece(const wf_indexed_gemm *p, int64_t i, int64_t l, const wf_gemm *piece,
                              real *to)
{
    int64_t terms[TERMS];
    int64_t run = l / p->run;
    int64_t place = l % p->run;
    for (int64_t t = 0; t < piece->k; t++) {
        terms[t] = p->a_runs[run] + place * p->a_step;
        if (++place == p->run) {
            place = 0;
            run++;
        }
    }
    if (p->a_step == 1) {
        gather(p->a, p->a_rows + i, piece->m, terms, piece->k, to);
        return (wf_matrix){to, piece->k, 1};
    }
    gather(p->a, terms, piece->k, p->a_rows + i, piece->m, to);
    return (wf_matrix){to, 1, piece->m};
}

/* At most ROWS rows of c from i, in the `width` columns from j that the panel has. */
static void multiply_panel(const wf_indexed_gemm *p, int64_t i, int64_t j, int64_t width,
                           const real *panel)
{
    _Alignas(WF_ALIGNMENT) real gathered[ROWS * TERMS];
    _Alignas(WF_ALIGNMENT) real pairs[ROWS * TERMS / 2];
    _Alignas(WF_ALIGNMENT) real sums[ROWS * TILE_WIDTH] = {0};
    const int64_t k = p->runs * p->run;
    wf_gemm piece = {
        wf_min_i64(ROWS, p->m - i), width,        .addend = {sums, TILE_WIDTH, 1}, .c = sums,
        .c_row = TILE_WIDTH,        .c_column = 1};
    for (int64_t l = 0; l < k; l += TERMS) {
        piece.k = wf_min_i64(TERMS, k - l);
        piece.a = gather_piece(p, i, l, &piece, gathered);
        WF_VARIANT(multiply_rows)(&piece, panel + l / 2 * TILE_WIDTH, pairs, &(lookahead){0});
    }
    for (int64_t row = 0; row < piece.m; row++) {
        real *c = (real *)p->c + p->c_rows[i + row] + j;
        EACH_VECTOR(column, n, width, {
            const vec before = p->adds ? vec_load(c + column, n) : vec_of(0);
            vec_store(c + column, before + vec_load(sums + row * TILE_WIDTH + column, n), n);
        });
    }
}

void WF_VARIANT(gemm_indexed)(const wf_indexed_gemm *gemm, void *scratch)
{
    for (int64_t j = 0; j < gemm->n; j += TILE_WIDTH) {
        const wf_gemm columns = {
            .n = wf_min_i64(TILE_WIDTH, gemm->n - j),
            .k = gemm->runs * gemm->run,
            .b = {(const real *)gemm->b + j, gemm->n, 1},
        };
        WF_VARIANT(pack_dense_b)(&columns, scratch);
        for (int64_t i = 0; i < gemm->m; i += ROWS)
            multiply_panel(gemm, i, j, columns.n, scratch);
    }
}
