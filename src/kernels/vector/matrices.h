/* The vector sets' kernels on matrices, and the parts that their products are made of. */
#ifndef WF_KERNELS_VECTOR_MATRICES_H
#define WF_KERNELS_VECTOR_MATRICES_H

#include "src/kernels/vector/vector.h"

/* The sums of one tile of the product fill the registers: 24 of 32, or 12 of 16. */
enum {
    TILE_ROWS = 6,
    TILE_VECTORS = WF_VECTOR_BITS == 512 ? 4 : 2,
    TILE_WIDTH = TILE_VECTORS * LANES,
    LINE_ELEMENTS = WF_ALIGNMENT / sizeof(real),
};

/* Memory that will be read soon, as evenly spaced runs. Strips fetch it into the second-level
 * cache a little at a time, so that the wait is hidden behind their arithmetic. */
typedef struct {
    const char *run;
    int64_t runs; /* that are left */
    int64_t run_bytes;
    int64_t stride; /* in bytes */
    int64_t done;   /* bytes of the current run */
} lookahead;

/* How a product is cut into blocks of b, and what multiplies all of a by one of them. */
typedef struct {
    int64_t depth;
    int64_t width;
    void (*multiply)(const wf_gemm *block, lookahead next, real *scratch);
} blocking;

/* Each of these has the contract of its namesake in wf_kernels. */
void WF_VARIANT(copy)(int64_t m, int64_t n, const wf_matrix *from, void *to, int64_t to_row);
int64_t WF_VARIANT(gemm_scratch)(int64_t m, int64_t n, int64_t k);
void WF_VARIANT(gemm)(const wf_gemm *gemm, void *scratch);
/* The same through OpenBLAS, where that can take the strides and is worth calling. */
void WF_VARIANT(gemm_blas)(const wf_gemm *gemm, void *scratch);

/* A product whose c is not empty, block by block. Each block has its share of the extras. */
void WF_VARIANT(gemm_blocks)(const wf_gemm *gemm, const blocking *blocks, void *scratch);
/* A product of at most TILE_ROWS by TILE_WIDTH. The rows of b are dense, and can be read up to
 * the end of their last vector. */
void WF_VARIANT(gemm_tile)(const wf_gemm *tile);
/* A product of whole tiles, in strips of TILE_ROWS rows. One side of a is dense, and its strips
 * start `a_step` elements apart; b is panels [k, TILE_WIDTH]; c and the addend have dense rows.
 * It fetches what an epilogue will touch, but leaves the extras to the caller. */
void WF_VARIANT(gemm_strips)(const wf_gemm *gemm, int64_t a_step, lookahead *ahead);
/* A product as dot products, for a narrow result. The rows of a and the columns of b are dense. */
void WF_VARIANT(gemm_dots)(const wf_gemm *gemm);
/* The same for one dense column of c, whose addend is dense too, or one number. */
void WF_VARIANT(gemm_narrow)(const wf_gemm *gemm);
/* A product with one row, as a weighted sum of the rows of b, which are dense. */
void WF_VARIANT(gemm_row)(const wf_gemm *gemm);
/* A product of at most FEW_ROWS rows, in which those of b and c are dense, and whole lines long. */
enum { FEW_ROWS = 40 };
void WF_VARIANT(gemm_few)(const wf_gemm *gemm);

/* Runs a product's epilogue on the m by n elements of c from (i, j). */
void WF_VARIANT(gemm_epilogue)(const wf_gemm *gemm, int64_t i, int64_t j, int64_t m, int64_t n);
/* Adds the sum of each column of x[m, n] to sums[n]. */
void WF_VARIANT(sum_columns)(int64_t m, int64_t n, const wf_matrix *x, real *sums);

/* Sets c(i, j) from its sum of products. */
INLINE void gemm_finish(const wf_gemm *p, int64_t i, int64_t j, real sum)
{
    real addend = p->addend.data ? matrix_at(&p->addend, i, j) : 0;
    ((real *)p->c)[i * p->c_row + j * p->c_column] = sum + addend;
}

/* Asks the cache for `count` neighbours, which need not exist. */
INLINE void prefetch(const real *first, int64_t count)
{
    UNROLL
    for (int64_t i = 0; i < count; i += LINE_ELEMENTS)
        __builtin_prefetch(first + i);
}

/* Asks the second-level cache for one line. */
INLINE void prefetch_far(const void *line)
{
    __builtin_prefetch(line, 0, 2);
}

INLINE bool gemm_has_dense_rows(const wf_gemm *p)
{
    return p->c_column == 1 && (!p->addend.data || p->addend.column == 1);
}

static inline wf_matrix matrix_transposed(const wf_matrix *matrix)
{
    return (wf_matrix){matrix->data, matrix->column, matrix->row};
}

static inline int64_t round_up(int64_t size, int64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* The part of a product that gives c[i.., j..], at most m by n, without its extras. */
INLINE wf_gemm gemm_part(const wf_gemm *p, int64_t i, int64_t j, int64_t m, int64_t n)
{
    return (wf_gemm){
        .m = wf_min_i64(m, p->m - i),
        .n = wf_min_i64(n, p->n - j),
        .k = p->k,
        .a = matrix_from(&p->a, i, 0),
        .b = matrix_from(&p->b, 0, j),
        .addend = matrix_from(&p->addend, i, j),
        .c = (real *)p->c + i * p->c_row + j * p->c_column,
        .c_row = p->c_row,
        .c_column = p->c_column,
    };
}

/* The epilogue of that part. */
INLINE wf_epilogue epilogue_part(const wf_gemm *p, int64_t i, int64_t j)
{
    wf_epilogue part = *p->epilogue;
    part.operand = matrix_from(&part.operand, i, j);
    part.out = (real *)part.out + i * p->c_row + j * p->c_column;
    return part;
}

/* Tiles run their vectors along the rows of c. Those should be dense, or at least not short. */
static inline bool gemm_is_better_transposed(const wf_gemm *p)
{
    if (p->n * 2 <= LANES && p->m > p->n && p->a.row == 1 && (p->k > LANES || p->c_row == 1))
        return true;
    return p->c_column != 1 && p->c_row == 1 && p->m > 1;
}

/* The same product, as c' = b' a' + addend', without its extras. */
static inline wf_gemm gemm_transposed(const wf_gemm *p)
{
    return (wf_gemm){
        .m = p->n,
        .n = p->m,
        .k = p->k,
        .a = matrix_transposed(&p->b),
        .b = matrix_transposed(&p->a),
        .addend = matrix_transposed(&p->addend),
        .c = p->c,
        .c_row = p->c_column,
        .c_column = p->c_row,
        .upcoming = p->upcoming,
        .upcoming_bytes = p->upcoming_bytes,
    };
}

#endif
