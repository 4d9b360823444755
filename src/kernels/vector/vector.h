/* A vector of reals, as wide as the instruction set allows. The vector kernels are written once,
 * on this layer. Arithmetic uses C's operators. The header of each set supplies the rest:
 *
 *     vec_mask                        a truth value for each lane
 *     vec_less, vec_at_most, vec_equal                     false where either side is NaN
 *     vec_select(mask, yes, no)
 *     vec_max(a, b), vec_min(a, b)    b where either is NaN
 *     vec_fma(a, b, c)                a b + c
 *     vec_sqrt, vec_floor
 *     vec_load_few(from, count)       fewer than LANES elements, then zeros
 *     vec_store_few(to, v, count)
 *     wide_load(from)                 WIDE_LANES reals, as float64
 */
#ifndef WF_KERNELS_VECTOR_VECTOR_H
#define WF_KERNELS_VECTOR_VECTOR_H

#include <string.h>

#include "src/base/memory.h"
#include "src/kernels/variant.h"

#define LANES (WF_VECTOR_BITS / WF_REAL_BITS)
#define WIDE_LANES (WF_VECTOR_BITS / 64)

enum { CHAINS = 4 }; /* independent computations in a loop, which hide each other's latency */

/* Kernels are made from general functions by inlining them with constant arguments, and keep
 * small arrays of vectors in registers by unrolling every loop over them. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

#if WF_REAL_BITS == 64
typedef uint64_t real_bits;
#define BY_TYPE(float32, float64) float64
#else
typedef uint32_t real_bits;
#define BY_TYPE(float32, float64) float32
#endif

typedef real vec __attribute__((vector_size(WF_VECTOR_BITS / 8)));
typedef real_bits vec_bits __attribute__((vector_size(WF_VECTOR_BITS / 8)));
typedef double wide __attribute__((vector_size(WF_VECTOR_BITS / 8)));

INLINE vec vec_of(real x)
{
    return x - (vec){0}; /* subtracting keeps the sign of a zero */
}

#if WF_VECTOR_BITS == 512
#include "src/kernels/vector/avx512.h"
#elif WF_VECTOR_BITS == 256
#include "src/kernels/vector/avx2.h"
#else
#include "src/kernels/vector/portable.h"
#endif

#if LANES == 16
#define LOW_HALVES 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define HIGH_HALVES 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif LANES == 8
#define LOW_HALVES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_HALVES 4, 12, 5, 13, 6, 14, 7, 15
#elif LANES == 4
#define LOW_HALVES 0, 4, 1, 5
#define HIGH_HALVES 2, 6, 3, 7
#else
#define LOW_HALVES 0, 2
#define HIGH_HALVES 1, 3
#endif

/* vec_zip(a, b, LOW_HALVES) is a[0], b[0], a[1], b[1], ... */
#ifdef __clang__
#define vec_zip(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define vec_zip(a, b, ...) __builtin_shuffle(a, b, (vec_bits){__VA_ARGS__})
#endif

/* Runs the statement for each vector of `count` elements, with `i` its first element and `n` how
 * many it holds. The whole vectors get a loop of their own, in which `n` is a constant. */
#define EACH_VECTOR(i, n, count, ...)                                 \
    do {                                                              \
        const int64_t end = (count);                                  \
        int64_t i = 0;                                                \
        for (const int64_t n = LANES; (i) + (n) <= end; (i) += (n)) { \
            __VA_ARGS__;                                              \
        }                                                             \
        if ((i) < end) {                                              \
            const int64_t n = end - (i);                              \
            __VA_ARGS__;                                              \
        }                                                             \
    } while (0)

/* The first `count` elements, at most LANES of them, then zeros. Nothing beyond them is touched. */
INLINE vec vec_load(const real *from, int64_t count)
{
    if (count < LANES)
        return vec_load_few(from, count);
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void vec_store(real *to, vec v, int64_t count)
{
    if (count < LANES)
        vec_store_few(to, v, count);
    else
        memcpy(to, &v, sizeof v);
}

/* 0, 1, 2, ... */
INLINE vec vec_lane_numbers(void)
{
    static const real lane[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vec_load(lane, LANES);
}

/* The first `count` lanes of `v`, then `rest`. */
INLINE vec vec_first(vec v, int64_t count, real rest)
{
    if (count >= LANES)
        return v;
    return vec_select(vec_less(vec_lane_numbers(), vec_of((real)count)), v, vec_of(rest));
}

/* Adds the two halves of a, and those of b, and zips the results. */
INLINE vec vec_fold(vec a, vec b)
{
    return vec_zip(a, b, LOW_HALVES) + vec_zip(a, b, HIGH_HALVES);
}

/* The sum of the lanes, in every lane. */
INLINE vec vec_total(vec v)
{
    UNROLL
    for (int step = 1; step < LANES; step *= 2)
        v = vec_fold(v, v);
    return v;
}

/* The largest lane, in every lane. */
INLINE vec vec_largest(vec v)
{
    UNROLL
    for (int step = 1; step < LANES; step *= 2)
        v = vec_max(vec_zip(v, v, LOW_HALVES), vec_zip(v, v, HIGH_HALVES));
    return v;
}

INLINE vec vec_abs(vec x)
{
    return (vec)((vec_bits)x & ~(vec_bits)vec_of((real)-0.0));
}

INLINE vec vec_copysign(vec size, vec sign)
{
    return (vec)((vec_bits)vec_abs(size) | ((vec_bits)sign & (vec_bits)vec_of((real)-0.0)));
}

#endif
