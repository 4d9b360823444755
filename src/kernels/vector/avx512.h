/* The primitives of vector.h for AVX-512. */
#ifndef WF_KERNELS_VECTOR_AVX512_H
#define WF_KERNELS_VECTOR_AVX512_H

#include <immintrin.h>

#define AVX(name) BY_TYPE(_mm512_##name##_ps, _mm512_##name##_pd)
#define COMPARE(a, b, how) BY_TYPE(_mm512_cmp_ps_mask(a, b, how), _mm512_cmp_pd_mask(a, b, how))

typedef BY_TYPE(__mmask16, __mmask8) vec_mask;

#define vec_less(a, b) COMPARE(a, b, _CMP_LT_OQ)
#define vec_at_most(a, b) COMPARE(a, b, _CMP_LE_OQ)
#define vec_equal(a, b) COMPARE(a, b, _CMP_EQ_OQ)
#define vec_select(mask, yes, no) AVX(mask_blend)(mask, no, yes)
#define vec_max AVX(max)
#define vec_min AVX(min)
#define vec_fma AVX(fmadd)
#define vec_sqrt AVX(sqrt)
#define vec_floor AVX(floor)
#define vec_ldexp AVX(scalef)
#define wide_load(from) BY_TYPE(_mm512_cvtps_pd(_mm256_loadu_ps(from)), _mm512_loadu_pd(from))

INLINE vec_mask first_lanes(int64_t count)
{
    return (vec_mask)((1U << count) - 1);
}

#define vec_load_few(from, count) AVX(maskz_loadu)(first_lanes(count), from)
#define vec_store_few(to, v, count) AVX(mask_storeu)(to, first_lanes(count), v)

#endif
