/* Reductions and copies, and the table of a vector set. */
#include <math.h>

#include "src/kernels/tables.h"
#include "src/kernels/vector/matrices.h"

/* The sum of x, or of x y. */
INLINE double accumulate(int64_t count, const real *x, const real *y, bool multiply)
{
    double total = 0;
    int64_t i = 0;
    if (count >= CHAINS * WIDE_LANES) {
        wide sums[CHAINS] = {0};
        for (; i + CHAINS * WIDE_LANES <= count; i += CHAINS * WIDE_LANES) {
            UNROLL
            for (int j = 0; j < CHAINS; j++) {
                wide term = wide_load(x + i + j * WIDE_LANES);
                sums[j] += multiply ? term * wide_load(y + i + j * WIDE_LANES) : term;
            }
        }
        wide joined = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        UNROLL
        for (int j = 0; j < WIDE_LANES; j++)
            total += joined[j];
    }
    for (; i < count; i++)
        total += multiply ? (double)x[i] * y[i] : x[i];
    return total;
}

static double sum(int64_t count, const void *x)
{
    return accumulate(count, x, x, false);
}

static double dot(int64_t count, const void *x, const void *y)
{
    return accumulate(count, x, y, true);
}

static double max(int64_t count, const void *x)
{
    vec largest = vec_of(-INFINITY);
    vec nans = vec_of(0);
    EACH_VECTOR(i, n, count, {
        vec v = vec_first(vec_load((const real *)x + i, n), n, -INFINITY);
        largest = vec_max(v, largest);
        nans = vec_select(vec_at_most(v, vec_of(INFINITY)), nans, v);
    });
    return isnan(vec_total(nans)[0]) ? NAN : vec_largest(largest)[0];
}

static void axpy(int64_t count, double scale, const void *x, void *y)
{
    const real *from = x;
    real *to = y;
    vec factor = vec_of((real)scale);
    EACH_VECTOR(i, n, count,
                vec_store(to + i, vec_fma(factor, vec_load(from + i, n), vec_load(to + i, n)), n));
}

/* AVX2 zips in one instruction only within each half of a vector. */
#if WF_VECTOR_BITS == 256 && LANES == 8
enum { ZIPPED = 4 };
#define LOW_ZIP 0, 8, 1, 9, 4, 12, 5, 13
#define HIGH_ZIP 2, 10, 3, 11, 6, 14, 7, 15
#else
enum { ZIPPED = LANES };
#define LOW_ZIP LOW_HALVES
#define HIGH_ZIP HIGH_HALVES
#endif

/* Zipping the first half of ZIPPED vectors with the second, log2(ZIPPED) times, transposes their
 * squares of that side. */
INLINE void transpose_zipped(vec *v)
{
    UNROLL
    for (int step = 1; step < ZIPPED; step *= 2) {
        vec zipped[ZIPPED];
        UNROLL
        for (int j = 0; j < ZIPPED / 2; j++) {
            zipped[2 * j] = vec_zip(v[j], v[j + ZIPPED / 2], LOW_ZIP);
            zipped[2 * j + 1] = vec_zip(v[j], v[j + ZIPPED / 2], HIGH_ZIP);
        }
        UNROLL
        for (int j = 0; j < ZIPPED; j++)
            v[j] = zipped[j];
    }
}

INLINE void transpose_vectors(vec *v)
{
    transpose_zipped(v);
#if WF_VECTOR_BITS == 256 && LANES == 8
    transpose_zipped(v + ZIPPED);
    UNROLL
    for (int j = 0; j < ZIPPED; j++) {
        const vec low = vec_zip(v[j], v[ZIPPED + j], 0, 1, 2, 3, 8, 9, 10, 11);
        v[ZIPPED + j] = vec_zip(v[j], v[ZIPPED + j], 4, 5, 6, 7, 12, 13, 14, 15);
        v[j] = low;
    }
#endif
}

/* Copies at most LANES by LANES elements whose columns are dense. */
INLINE void transpose_square(int64_t m, int64_t n, const real *from, int64_t from_column, real *to,
                             int64_t to_row)
{
    vec v[LANES];
    UNROLL
    for (int j = 0; j < LANES; j++)
        v[j] = j < n ? vec_load(from + j * from_column, m) : vec_of(0);
    transpose_vectors(v);
    UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < m)
            vec_store(to + i * to_row, v[i], n);
}

static void transpose(int64_t m, int64_t n, const real *from, int64_t from_column, real *to,
                      int64_t to_row)
{
    for (int64_t j = 0; j < n; j += LANES) {
        const real *next = from + (j + LANES) * from_column;
        int64_t along = 0;
        for (int64_t i = 0; i < m; i += LANES) {
            const real *source = from + j * from_column + i;
            real *target = to + i * to_row + j;
            /* The next columns are fetched in the order of memory, as much as a square reads. */
            for (int64_t done = 0; done < LANES * LANES; done += LINE_ELEMENTS) {
                prefetch_far(next + along);
                along += LINE_ELEMENTS;
                if (along >= m) {
                    along = 0;
                    next += from_column;
                }
            }
            if (m - i >= LANES && n - j >= LANES)
                transpose_square(LANES, LANES, source, from_column, target, to_row);
            else
                transpose_square(m - i, n - j, source, from_column, target, to_row);
        }
    }
}

void WF_VARIANT(copy)(int64_t m, int64_t n, const wf_matrix *from, void *to, int64_t to_row)
{
    wf_matrix source = *from;
    if (source.column != 1 && source.row == 1 && m > 2 && n > 2) {
        transpose(m, n, source.data, source.column, to, to_row);
        return;
    }
    for (int64_t i = 0; i < m; i++) {
        const real *in = (const real *)source.data + i * source.row;
        real *out = (real *)to + i * to_row;
        if (source.column == 1) {
            EACH_VECTOR(j, lanes, n, vec_store(out + j, vec_load(in + j, lanes), lanes));
        } else {
            for (int64_t j = 0; j < n; j++)
                out[j] = in[j * source.column];
        }
    }
}

void WF_VARIANT(fill)(wf_kernels *table)
{
    WF_VARIANT(fill_maps)(table);
    WF_VARIANT(fill_layers)(table);
    WF_VARIANT(fill_picked)(table);
    WF_VARIANT(fill_lookups)(table);
    table->sum = sum;
    table->dot = dot;
    table->max = max;
    table->axpy = axpy;
    table->copy = WF_VARIANT(copy);
    table->gemm_scratch = WF_VARIANT(gemm_scratch);
#ifdef WF_WITH_BLAS
    table->gemm = WF_VARIANT(gemm_blas);
#else
    table->gemm = WF_VARIANT(gemm);
#endif
}
