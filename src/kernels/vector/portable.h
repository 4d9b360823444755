/* The primitives of vector.h in the compiler's own vectors, which become SSE2 or NEON. */
#ifndef WF_KERNELS_VECTOR_PORTABLE_H
#define WF_KERNELS_VECTOR_PORTABLE_H

#include <math.h>

typedef vec_bits vec_mask;

#define vec_less(a, b) ((vec_mask)((a) < (b)))
#define vec_at_most(a, b) ((vec_mask)((a) <= (b)))
#define vec_equal(a, b) ((vec_mask)((a) == (b)))

INLINE vec vec_select(vec_mask mask, vec yes, vec no)
{
    return (vec)((mask & (vec_bits)yes) | (~mask & (vec_bits)no));
}

INLINE vec vec_max(vec a, vec b)
{
    return vec_select(vec_less(b, a), a, b);
}

INLINE vec vec_min(vec a, vec b)
{
    return vec_select(vec_less(a, b), a, b);
}

INLINE vec vec_fma(vec a, vec b, vec c)
{
    return a * b + c;
}

INLINE vec vec_sqrt(vec x)
{
    UNROLL
    for (int i = 0; i < LANES; i++)
        x[i] = BY_TYPE(sqrtf, sqrt)(x[i]);
    return x;
}

INLINE vec vec_floor(vec x)
{
    UNROLL
    for (int i = 0; i < LANES; i++)
        x[i] = BY_TYPE(floorf, floor)(x[i]);
    return x;
}

INLINE vec vec_load_few(const real *from, int64_t count)
{
    vec v = {0};
    UNROLL
    for (int i = 0; i < LANES - 1; i++)
        v[i] = i < count ? from[i] : 0;
    return v;
}

INLINE void vec_store_few(real *to, vec v, int64_t count)
{
    UNROLL
    for (int i = 0; i < LANES - 1; i++)
        if (i < count)
            to[i] = v[i];
}

INLINE wide wide_load(const real *from)
{
    return (wide){from[0], from[1]};
}

#endif
