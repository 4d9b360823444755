/* The primitives of products in bfloat16. A pair is two bfloat16 in the 32 bits of one `real`, the
 * earlier in the low half. Pairs are loaded, stored and shuffled as reals, and never computed on.
 *
 *     pairs_along(low, high)      neighbours are paired: those of `low`, then those of `high`
 *     pairs_across(even, odd)     lane i pairs even[i] with odd[i]
 *     pairs_dot(sum, a, b)        adds both products of each lane, the later first
 *
 * Rounding is to the nearest, and ties go to even. A NaN stays one. Every denormal counts as zero:
 * factors and sums alike. That is what the instructions of AVX-512 BF16 do, and a set without them
 * emulates it. */
#ifndef WF_KERNELS_VECTOR_PAIRS_H
#define WF_KERNELS_VECTOR_PAIRS_H

#include "src/kernels/vector/matrices.h"

/* A function of the float32 set that this one builds on. */
#define BASE(name) WF_NAME_IN(WF_BASE_SET, 32, name)

void BASE(copy)(int64_t m, int64_t n, const wf_matrix *from, void *to, int64_t to_row);
void BASE(gemm_extras)(const wf_gemm *gemm);
void BASE(gemm_epilogue)(const wf_gemm *gemm, int64_t i, int64_t j, int64_t m, int64_t n);
void BASE(sum_columns)(int64_t m, int64_t n, const wf_matrix *x, real *sums);
void BASE(gemm_blocks)(const wf_gemm *gemm, const blocking *blocks, void *scratch);

/* Packs b, whose rows are dense, into panels [pairs, TILE_WIDTH] with the last vector padded. */
void WF_VARIANT(pack_dense_b)(const wf_gemm *p, real *panels);
/* Packs a into `a_pairs`, and multiplies it by the panels. It has at most 16 strips of rows. */
void WF_VARIANT(multiply_rows)(const wf_gemm *p, const real *panels, real *a_pairs,
                               lookahead *ahead);

/* In every lane. A pair may look like a signalling NaN, so it is moved as a whole number. */
INLINE vec pairs_of(const real *pair)
{
    uint32_t bits;
    memcpy(&bits, pair, sizeof bits);
    return (vec)(bits + (vec_bits){0});
}

#if WF_VECTOR_BITS == 512

INLINE vec pairs_along(vec low, vec high)
{
    return (vec)_mm512_cvtne2ps_pbh(high, low);
}

INLINE vec pairs_across(vec even, vec odd)
{
    typedef uint16_t halves __attribute__((vector_size(sizeof(vec))));
    const halves zip = {LOW_HALVES, HIGH_HALVES};
    return (vec)_mm512_permutexvar_epi16((__m512i)zip, (__m512i)pairs_along(even, odd));
}

INLINE vec pairs_dot(vec sum, vec a, vec b)
{
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

#else

#define SIGN_BIT 0x80000000U
#define EXPONENT_BITS 0x7f800000U
#define QUIET_BIT 0x00400000U
#define HIGH_HALF 0xffff0000U

INLINE vec without_denormals(vec x)
{
    const vec_bits tiny = (vec_bits)(((vec_bits)x & EXPONENT_BITS) == 0);
    return (vec)((vec_bits)x & ~(tiny & ~SIGN_BIT));
}

/* In the high half of each lane. */
INLINE vec_bits rounded(vec x)
{
    const vec_bits bits = (vec_bits)without_denormals(x);
    const vec_bits nearest = bits + 0x7fff + (bits >> 16 & 1);
    const vec_mask is_number = vec_at_most(x, x);
    return (vec_bits)vec_select(is_number, (vec)nearest, (vec)(bits | QUIET_BIT)) & HIGH_HALF;
}

INLINE vec pairs_across(vec even, vec odd)
{
    return (vec)(rounded(even) >> 16 | rounded(odd));
}

#if LANES == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#else
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#endif

INLINE vec pairs_along(vec low, vec high)
{
    return pairs_across(vec_zip(low, high, EVEN_LANES), vec_zip(low, high, ODD_LANES));
}

INLINE vec pairs_dot(vec sum, vec a, vec b)
{
    sum = vec_fma((vec)((vec_bits)a & HIGH_HALF), (vec)((vec_bits)b & HIGH_HALF), sum);
    sum = vec_fma((vec)((vec_bits)a << 16), (vec)((vec_bits)b << 16), without_denormals(sum));
    return without_denormals(sum);
}

#endif

#endif
