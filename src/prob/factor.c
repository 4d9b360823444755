#include "src/prob/factor.h"

#include <math.h>
#include <string.h>

#include "src/base/system.h"

enum { MOST_SWEEPS = 30 };

#define ORTHOGONAL 1e-11 /* a cosine */

bool wf_factor_cholesky(const wf_kernels *kernels, int64_t n, double *matrix)
{
    for (int64_t i = 0; i < n; i++) {
        double *row = matrix + i * n;
        for (int64_t j = 0; j < i; j++)
            row[j] = (row[j] - kernels->dot(j, row, matrix + j * n)) / matrix[j * n + j];
        const double pivot = row[i] - kernels->dot(i, row, row);
        if (!(pivot > 0 && isfinite(pivot)))
            return false;
        row[i] = sqrt(pivot);
        memset(row + i + 1, 0, (size_t)(n - i - 1) * sizeof *row);
    }
    return true;
}

/* One-sided Jacobi. Returns whether rows i and j needed turning. */
static bool turn_apart(const wf_kernels *kernels, int64_t n, double *matrix, double *squares,
                       int64_t i, int64_t j)
{
    double *x = matrix + i * n;
    double *y = matrix + j * n;
    const double product = kernels->dot(n, x, y);
    if (!(product * product > ORTHOGONAL * ORTHOGONAL * squares[i] * squares[j]))
        return false;
    const double slant = (squares[j] - squares[i]) / (2 * product);
    const double tangent = copysign(1, slant) / (fabs(slant) + sqrt(1 + slant * slant));
    const double secant = sqrt(1 + tangent * tangent);
    /* A rotation is three shears, which the vector kernels can do in place. */
    const double shear = -tangent / (1 + secant);
    kernels->axpy(n, shear, y, x);
    kernels->axpy(n, tangent / secant, x, y);
    kernels->axpy(n, shear, y, x);
    squares[i] -= tangent * product;
    squares[j] += tangent * product;
    return true;
}

static bool measure_rows(const wf_kernels *kernels, int64_t n, const double *matrix,
                         double *squares)
{
    bool sound = true;
    for (int64_t i = 0; i < n; i++) {
        squares[i] = kernels->dot(n, matrix + i * n, matrix + i * n);
        sound &= squares[i] > 0 && isfinite(squares[i]);
    }
    return sound;
}

bool wf_factor_singular(const wf_kernels *kernels, int64_t n, double *matrix, double *squares)
{
    bool turned = true;
    for (int sweep = 0; measure_rows(kernels, n, matrix, squares); sweep++) {
        if (!turned || sweep == MOST_SWEEPS)
            return true;
        turned = false;
        for (int64_t i = 0; i < n; i++) {
            if (wf_interrupt_requested())
                return false;
            for (int64_t j = i + 1; j < n; j++)
                turned |= turn_apart(kernels, n, matrix, squares, i, j);
        }
    }
    return false;
}
