/* The cross-entropy of one long row. It is read from memory once, for its largest element, and the
 * exponentials that follow take long enough to fetch the next row meanwhile. */
#include "src/kernels/vector/functions.h"
#include "src/kernels/vector/matrices.h"

enum { STRETCH = CHAINS * LANES };

INLINE vec largest_of(const real *x, int64_t count)
{
    vec largest[CHAINS];
    UNROLL
    for (int j = 0; j < CHAINS; j++)
        largest[j] = vec_of(-INFINITY);
    const int64_t whole = count / STRETCH * STRETCH;
    for (int64_t i = 0; i < whole; i += STRETCH) {
        UNROLL
        for (int j = 0; j < CHAINS; j++)
            largest[j] = vec_max(vec_load(x + i + j * LANES, LANES), largest[j]);
    }
    vec all = vec_max(vec_max(largest[0], largest[1]), vec_max(largest[2], largest[3]));
    EACH_VECTOR(i, n, count - whole,
                all = vec_max(vec_first(vec_load(x + whole + i, n), n, -INFINITY), all));
    return vec_largest(all);
}

/* Adds up exp(x - largest), in every lane. With `keep`, it writes the terms to y. */
INLINE vec exponentiate(const real *x, int64_t count, vec largest, bool keep, real *y)
{
    vec totals[CHAINS] = {0};
    const int64_t whole = count / STRETCH * STRETCH;
    for (int64_t i = 0; i < whole; i += STRETCH) {
        prefetch(x + count + i, STRETCH);
        vec terms[CHAINS];
        UNROLL
        for (int j = 0; j < CHAINS; j++)
            terms[j] = vec_exp_negative(vec_load(x + i + j * LANES, LANES) - largest);
        UNROLL
        for (int j = 0; j < CHAINS; j++) {
            totals[j] += terms[j];
            if (keep)
                vec_store(y + i + j * LANES, terms[j], LANES);
        }
    }
    vec total = (totals[0] + totals[1]) + (totals[2] + totals[3]);
    EACH_VECTOR(i, n, count - whole, {
        const vec term =
            vec_exp_negative(vec_first(vec_load(x + whole + i, n) - largest, n, -INFINITY));
        total += term;
        if (keep)
            vec_store(y + whole + i, term, n);
    });
    return vec_total(total);
}

double WF_VARIANT(log_total)(int64_t count, const void *x)
{
    const vec largest = largest_of(x, count);
    return largest[0] + log(exponentiate(x, count, largest, false, NULL)[0]);
}

void WF_VARIANT(log_total_grad)(int64_t count, const void *x, double scale, double shift, void *y)
{
    real *out = y;
    const vec factor = (real)scale / exponentiate(x, count, largest_of(x, count), true, out);
    const vec added = vec_of((real)shift);
    EACH_VECTOR(i, n, count, vec_store(out + i, vec_fma(vec_load(out + i, n), factor, added), n));
}
