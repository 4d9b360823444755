/* The plain set: the simplest loops that meet each contract, accumulating in float64. */
#include <math.h>

#include "src/kernels/tables.h"
#include "src/kernels/variant.h"

static double sum(int64_t count, const void *x)
{
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += ((const real *)x)[i];
    return total;
}

static double dot(int64_t count, const void *x, const void *y)
{
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += (double)((const real *)x)[i] * ((const real *)y)[i];
    return total;
}

static double max(int64_t count, const void *x)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        double value = ((const real *)x)[i];
        if (value > largest || isnan(value))
            largest = value;
    }
    return largest;
}

static void axpy(int64_t count, double scale, const void *x, void *y)
{
    real *to = y;
    for (int64_t i = 0; i < count; i++)
        to[i] = (real)(to[i] + scale * ((const real *)x)[i]);
}

static void copy(int64_t m, int64_t n, const wf_matrix *from, void *to, int64_t to_row)
{
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++)
            ((real *)to)[i * to_row + j] = matrix_at(from, i, j);
}

static int64_t gemm_scratch(int64_t m, int64_t n, int64_t k)
{
    (void)m;
    (void)n;
    (void)k;
    return 0;
}

void WF_VARIANT(gemm_extras)(const wf_gemm *gemm)
{
    const wf_epilogue *e = gemm->epilogue;
    for (int64_t j = 0; j < gemm->n; j++) {
        for (int64_t i = 0; e && i < gemm->m; i++) {
            const int64_t at = i * gemm->c_row + j * gemm->c_column;
            const void *in[2];
            in[e->place] = (const real *)gemm->c + at;
            in[!e->place] = matrix_from(&e->operand, i, j).data;
            e->map(1, (real *)e->out + at, in, (const int64_t[]){1, 1});
        }
        double total = 0;
        for (int64_t l = 0; gemm->b_sums && l < gemm->k; l++)
            total += matrix_at(&gemm->b, l, j);
        if (gemm->b_sums)
            ((real *)gemm->b_sums)[j] += (real)total;
    }
}

static double as_it_is(real x)
{
    return x;
}

static inline void multiply(const wf_gemm *gemm, double (*factor)(real x))
{
    for (int64_t i = 0; i < gemm->m; i++) {
        for (int64_t j = 0; j < gemm->n; j++) {
            double total = gemm->addend.data ? matrix_at(&gemm->addend, i, j) : 0;
            for (int64_t l = 0; l < gemm->k; l++)
                total += factor(matrix_at(&gemm->a, i, l)) * factor(matrix_at(&gemm->b, l, j));
            ((real *)gemm->c)[i * gemm->c_row + j * gemm->c_column] = (real)total;
        }
    }
    WF_VARIANT(gemm_extras)(gemm);
}

static void gemm(const wf_gemm *p, void *scratch)
{
    (void)scratch;
    multiply(p, as_it_is);
}

static inline void multiply_indexed(const wf_indexed_gemm *gemm, double (*factor)(real x))
{
    const wf_indexed_gemm p = *gemm;
    for (int64_t i = 0; i < p.m; i++) {
        const real *a = (const real *)p.a + p.a_rows[i];
        real *c = (real *)p.c + p.c_rows[i];
        for (int64_t j = 0; j < p.n; j++) {
            double total = p.adds ? c[j] : 0;
            for (int64_t l = 0; l < p.runs * p.run; l++)
                total += factor(a[p.a_runs[l / p.run] + l % p.run * p.a_step]) *
                         factor(((const real *)p.b)[l * p.n + j]);
            c[j] = (real)total;
        }
    }
}

void WF_VARIANT(gemm_indexed)(const wf_indexed_gemm *gemm, void *scratch)
{
    (void)scratch;
    multiply_indexed(gemm, as_it_is);
}

#if WF_REAL_BITS == 32
/* The nearest number with 8 significant bits and the range of float32, ties to even. */
static double as_bfloat16(real x)
{
    if (!isnormal(x))
        return isfinite(x) ? 0 : x;
    int exponent;
    const float significand = frexpf(x, &exponent);
    return ldexpf(rintf(significand * 256), exponent - 8);
}

static void gemm_bfloat16(const wf_gemm *p, void *scratch)
{
    (void)scratch;
    multiply(p, as_bfloat16);
}

static void gemm_indexed_bfloat16(const wf_indexed_gemm *gemm, void *scratch)
{
    (void)scratch;
    multiply_indexed(gemm, as_bfloat16);
}

void WF_VARIANT(fill_bfloat16)(wf_kernels *table)
{
    table->gemm = gemm_bfloat16;
    table->gemm_indexed = gemm_indexed_bfloat16;
}
#endif

static bool look_up(int64_t count, const int32_t *ids, int64_t entries, const void *table, void *x)
{
    int64_t i = 0;
    for (; i < count && ids[i] >= 0 && ids[i] < entries; i++)
        ((real *)x)[i] = ((const real *)table)[ids[i]];
    return i == count;
}

static bool scatter(int64_t count, const int32_t *ids, int64_t entries, void *table, const void *x)
{
    int64_t i = 0;
    for (; i < count && ids[i] >= 0 && ids[i] < entries; i++)
        ((real *)table)[ids[i]] += ((const real *)x)[i];
    return i == count;
}

void WF_VARIANT(fill)(wf_kernels *table)
{
    WF_VARIANT(fill_maps)(table);
    WF_VARIANT(fill_layers)(table);
    WF_VARIANT(fill_picked)(table);
    table->look_up = look_up;
    table->scatter = scatter;
    table->sum = sum;
    table->dot = dot;
    table->max = max;
    table->axpy = axpy;
    table->copy = copy;
    table->gemm_scratch = gemm_scratch;
    table->gemm = gemm;
    table->gemm_indexed = WF_VARIANT(gemm_indexed);
}
