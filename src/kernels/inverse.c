/* The inverse of a positive-definite A = L L', as U U' with U = L'^-1. Each goes a panel of columns
 * at a time, so that nearly all of the arithmetic is in tall matrix products. */
#include <math.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/kernels/factorize.h"

enum { PANEL = 32, BAND = 96 };

/* The scratch has the products' own, then U, two panels and a diagonal block. */
typedef struct {
    const wf_factorizing *f;
    int64_t n;
    double *upper;
    double *negated; /* [n, PANEL]: minus the transpose of the current rows of L */
    double *panel;   /* [n, PANEL] */
    double *corner;  /* [PANEL, PANEL]: the current diagonal block of U */
} workspace;

int64_t wf_factorize_scratch(const wf_kernels *kernels, int64_t n)
{
    return kernels->gemm_scratch(n, n, n) + (n * n + (2 * n + PANEL) * PANEL) * 8;
}

static workspace workspace_of(const wf_factorizing *f)
{
    const int64_t n = f->n;
    workspace w = {f, n, f->scratch + f->kernels->gemm_scratch(n, n, n) / 8};
    w.negated = w.upper + n * n;
    w.panel = w.negated + n * PANEL;
    w.corner = w.panel + n * PANEL;
    return w;
}

static void multiply(const workspace *w, wf_gemm product)
{
    product.c_column = 1;
    w->f->kernels->gemm(&product, w->f->scratch);
}

/* The Cholesky factor of the panel's first rows, in place. */
static bool factor_block(double *block, int64_t width, double least)
{
    for (int64_t j = 0; j < width; j++) {
        double *done = block + j * PANEL;
        for (double *row = done; row < block + width * PANEL; row += PANEL) {
            double rest = row[j];
            for (int64_t l = 0; l < j; l++)
                rest -= row[l] * done[l];
            if (row == done && !(rest > least))
                return false;
            row[j] = row == done ? sqrt(rest) : rest / done[j];
        }
    }
    return true;
}

static void invert_block(const double *lower, int64_t width, double *upper)
{
    memset(upper, 0, sizeof(double[PANEL][PANEL]));
    for (int64_t j = 0; j < width; j++) {
        const double *factors = lower + j * PANEL;
        for (int64_t i = 0; i <= j; i++) {
            double rest = i == j;
            for (int64_t l = i; l < j; l++)
                rest -= upper[i * PANEL + l] * factors[l];
            upper[i * PANEL + j] = rest / factors[j];
        }
    }
}

/* The columns of L from j, below their diagonal block. */
static bool extend_lower(const workspace *w, double *a, int64_t j, int64_t width, double least)
{
    const int64_t n = w->n;
    double *rows = a + j * n;
    for (int64_t l = 0; l < j; l++)
        for (int64_t i = 0; i < width; i++)
            w->negated[l * PANEL + i] = -rows[i * n + l];
    multiply(w, (wf_gemm){n - j, width, j, .a = {rows, n, 1}, .b = {w->negated, PANEL, 1},
                          .addend = {rows + j, n, 1}, .c = w->panel, .c_row = PANEL});
    if (!factor_block(w->panel, width, least))
        return false;
    invert_block(w->panel, width, w->corner);
    if (j + width < n)
        multiply(w,
                 (wf_gemm){n - j - width, width, width, .a = {w->panel + width * PANEL, PANEL, 1},
                           .b = {w->corner, PANEL, 1}, .c = rows + width * n + j, .c_row = n});
    return true;
}

/* The same columns of U. Its zeros are skipped a band of rows at a time. */
static void extend_upper(const workspace *w, int64_t j, int64_t width)
{
    const int64_t n = w->n;
    multiply(w, (wf_gemm){j, width, width, .a = {w->negated, PANEL, 1}, .b = {w->corner, PANEL, 1},
                          .c = w->panel, .c_row = PANEL});
    for (int64_t i = 0; i < j; i += BAND)
        multiply(w,
                 (wf_gemm){wf_min_i64(BAND, j - i), width, j - i, .a = {w->upper + i * n + i, n, 1},
                           .b = {w->panel + i * PANEL, PANEL, 1}, .c = w->upper + i * n + j,
                           .c_row = n});
    for (int64_t i = 0; i < width; i++) {
        double *row = w->upper + (j + i) * n;
        memset(row + j / BAND * BAND, 0, (size_t)(j % BAND) * sizeof *row);
        memcpy(row + j, w->corner + i * PANEL, (size_t)width * sizeof *row);
    }
}

bool wf_invert_definite(const wf_factorizing *f, double *a, double least)
{
    const workspace w = workspace_of(f);
    const int64_t n = f->n;
    for (int64_t j = 0; j < n; j += PANEL) {
        const int64_t width = wf_min_i64(PANEL, n - j);
        if (wf_factorizing_stops(f) || !extend_lower(&w, a, j, width, least))
            return false;
        extend_upper(&w, j, width);
    }
    for (int64_t j = 0; j < n && !wf_factorizing_stops(f); j += PANEL) {
        const int64_t width = wf_min_i64(PANEL, n - j);
        multiply(&w, (wf_gemm){j + width, width, n - j, .a = {w.upper + j, n, 1},
                               .b = {w.upper + j * n + j, 1, n}, .c = w.panel, .c_row = PANEL});
        f->kernels->copy(width, j + width, &(wf_matrix){w.panel, 1, PANEL}, a + j * n, n);
    }
    return true;
}

void wf_undiagonalize(const wf_factorizing *f, double *a, const double *values)
{
    const workspace w = workspace_of(f);
    const int64_t n = f->n;
    f->kernels->copy(n, n, &(wf_matrix){a, 1, n}, w.upper, n);
    for (int64_t j = 0; j < n && !wf_factorizing_stops(f); j += PANEL) {
        const int64_t width = wf_min_i64(PANEL, n - j);
        for (int64_t l = 0; l < n; l++)
            for (int64_t i = 0; i < width; i++)
                w.panel[l * PANEL + i] = values[l] * w.upper[(j + i) * n + l];
        multiply(&w, (wf_gemm){n - j, width, n, .a = {w.upper + j * n, n, 1},
                               .b = {w.panel, PANEL, 1}, .c = a + j * n + j, .c_row = n});
    }
}
