/* The eigensystem of a symmetric matrix: Householder reflections make it tridiagonal, and implicit
 * QR steps with Wilkinson's shift make that diagonal. Vectors are rows, so all loops are dense. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "src/kernels/factorize.h"

enum { STEPS_FOR_EACH = 30 }; /* about two are usual */

/* Scales it by a power of two to about 1, so that no square overflows. Returns the power. */
static int normalize(int64_t count, double *a)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fabs(a[i]) > largest ? fabs(a[i]) : largest;
    int power = 0;
    frexp(fmax(largest, DBL_MIN), &power);
    const double factor = ldexp(1, -power);
    for (int64_t i = 0; i < count; i++)
        a[i] *= factor;
    return power;
}

/* Turns x into a v for which I - v v' maps x to a multiple of the last axis; returns the multiple.
 */
static double make_reflector(const wf_kernels *k, int64_t count, double *x)
{
    const double last = x[count - 1];
    const double others = k->dot(count - 1, x, x);
    if (others < DBL_MIN / DBL_EPSILON) {
        memset(x, 0, (size_t)count * sizeof *x);
        return last;
    }
    const double image = -copysign(sqrt(others + last * last), last);
    const double scale = 1 / sqrt(image * (image - last));
    x[count - 1] -= image;
    for (int64_t i = 0; i < count; i++)
        x[i] *= scale;
    return image;
}

/* From the last row up. Row i keeps the reflector of the rows before it. `off[i]` joins i and i
 * + 1. */
static void tridiagonalize(const wf_factorizing *f, double *a, double *diagonal, double *off,
                           double *w)
{
    const wf_kernels *k = f->kernels;
    const int64_t n = f->n;
    for (int64_t m = n - 1; m > 0 && !wf_factorizing_stops(f); m--) {
        double *v = a + m * n;
        diagonal[m] = v[m];
        off[m - 1] = make_reflector(k, m, v);
        for (int64_t i = 0; i < m; i++) {
            w[i] = k->dot(i + 1, a + i * n, v);
            k->axpy(i, v[i], a + i * n, w);
        }
        k->axpy(m, -k->dot(m, v, w) / 2, v, w);
        for (int64_t i = 0; i < m; i++) {
            k->axpy(i + 1, -v[i], w, a + i * n);
            k->axpy(i + 1, -w[i], v, a + i * n);
        }
    }
    diagonal[0] = a[0];
}

/* Replaces the reflectors by their product. */
static void gather_reflectors(const wf_factorizing *f, double *a)
{
    const wf_kernels *k = f->kernels;
    const int64_t n = f->n;
    for (int64_t m = 0; m < n && !wf_factorizing_stops(f); m++) {
        double *v = a + m * n;
        for (double *row = a; row < v; row += n)
            k->axpy(m, -k->dot(m, row, v), v, row);
        memset(v, 0, (size_t)n * sizeof *v);
        v[m] = 1;
    }
}

/* Written in pairs, which compilers make vectors of. */
static void rotate_rows(int64_t n, double *restrict x, double *restrict y, double c, double s)
{
    int64_t i = 0;
    for (; i + 2 <= n; i += 2) {
        const double old[2] = {x[i], x[i + 1]};
        x[i] = c * old[0] + s * y[i];
        x[i + 1] = c * old[1] + s * y[i + 1];
        y[i] = c * y[i] - s * old[0];
        y[i + 1] = c * y[i + 1] - s * old[1];
    }
    if (i < n) {
        const double old = x[i];
        x[i] = c * old + s * y[i];
        y[i] = c * y[i] - s * old;
    }
}

/* Chases a bulge from `first` to `last`. */
static void step(int64_t n, double *a, double *d, double *off, int64_t first, int64_t last)
{
    const double half = (d[last - 1] - d[last]) / 2;
    const double link = off[last - 1];
    double x = d[first] - d[last] + link * link / (half + copysign(hypot(half, link), half));
    double bulge = off[first];
    for (int64_t i = first; i < last; i++) {
        const double length = hypot(x, bulge);
        const double c = length > 0 ? x / length : 1;
        const double s = length > 0 ? bulge / length : 0;
        if (i > first)
            off[i - 1] = length;
        const double mixed = s * (d[i + 1] - d[i]) + 2 * c * off[i];
        d[i] += s * mixed;
        d[i + 1] -= s * mixed;
        off[i] = c * mixed - off[i];
        x = off[i];
        if (i + 1 < last) {
            bulge = s * off[i + 1];
            off[i + 1] *= c;
        }
        rotate_rows(n, a + i * n, a + (i + 1) * n, c, s);
    }
}

/* Beside its neighbours, or beside the whole matrix, whose largest element is about 1. */
static bool is_negligible(const double *d, const double *off, int64_t i)
{
    return fabs(off[i]) <= DBL_EPSILON / 2 * (fabs(d[i]) + fabs(d[i + 1]) + 1.0 / 16);
}

static bool iterate(const wf_factorizing *f, double *a, double *d, double *off)
{
    int64_t steps = 0;
    for (int64_t last = f->n - 1; last > 0;) {
        int64_t first = last;
        while (first > 0 && !is_negligible(d, off, first - 1))
            first--;
        if (first == last)
            last--;
        else if (steps++ < STEPS_FOR_EACH * f->n && !wf_factorizing_stops(f))
            step(f->n, a, d, off, first, last);
        else
            return false;
    }
    return true;
}

static void swap(int64_t count, double *x, double *y)
{
    for (int64_t i = 0; i < count; i++) {
        const double kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}

bool wf_diagonalize(const wf_factorizing *f, double *a, double *values)
{
    const int64_t n = f->n;
    if (n == 0)
        return true;
    double *off = f->scratch;
    const int power = normalize(n * n, a);
    tridiagonalize(f, a, values, off, off + n);
    gather_reflectors(f, a);
    if (wf_factorizing_stops(f) || !iterate(f, a, values, off))
        return false;
    for (int64_t i = 0; i < n; i++) {
        int64_t least = i;
        for (int64_t j = i + 1; j < n; j++)
            least = values[j] < values[least] ? j : least;
        swap(1, values + i, values + least);
        swap(n, a + i * n, a + least * n);
        values[i] = ldexp(values[i], power);
    }
    return true;
}
