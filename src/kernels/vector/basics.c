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

/* Copies at most LANES by LANES elements whose columns are dense. Zipping the first half of the
 * vectors with the second, log2(LANES) times, transposes them. */
INLINE void transpose_square(int64_t m, int64_t n, const real *from, int64_t from_column, real *to,
                             int64_t to_row)
{
    vec v[LANES];
    UNROLL
    for (int j = 0; j < LANES; j++)
        v[j] = j < n ? vec_load(from + j * from_column, m) : vec_of(0);
    UNROLL
    for (int step = 1; step < LANES; step *= 2) {
        vec zipped[LANES];
        UNROLL
        for (int j = 0; j < LANES / 2; j++) {
            zipped[2 * j] = vec_zip(v[j], v[j + LANES / 2], LOW_HALVES);
            zipped[2 * j + 1] = vec_zip(v[j], v[j + LANES / 2], HIGH_HALVES);
        }
        UNROLL
        for (int j = 0; j < LANES; j++)
            v[j] = zipped[j];
    }
    UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < m)
            vec_store(to + i * to_row, v[i], n);
}

static void transpose(int64_t m, int64_t n, const real *from, int64_t from_column, real *to,
                      int64_t to_row)
{
    for (int64_t j = 0; j < n; j += LANES) {
        for (int64_t i = 0; i < m; i += LANES) {
            const real *source = from + j * from_column + i;
            real *target = to + i * to_row + j;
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
