/* The primitives of vector.h for AVX2 with FMA. */
#ifndef WF_KERNELS_VECTOR_AVX2_H
#define WF_KERNELS_VECTOR_AVX2_H

#include <immintrin.h>

#define AVX(name) BY_TYPE(_mm256_##name##_ps, _mm256_##name##_pd)

typedef vec vec_mask;

#define vec_less(a, b) AVX(cmp)(a, b, _CMP_LT_OQ)
#define vec_at_most(a, b) AVX(cmp)(a, b, _CMP_LE_OQ)
#define vec_equal(a, b) AVX(cmp)(a, b, _CMP_EQ_OQ)
#define vec_select(mask, yes, no) AVX(blendv)(no, yes, mask)
#define vec_max AVX(max)
#define vec_min AVX(min)
#define vec_fma AVX(fmadd)
#define vec_sqrt AVX(sqrt)
#define vec_floor(x) AVX(round)(x, _MM_FROUND_FLOOR)
#define wide_load(from) BY_TYPE(_mm256_cvtps_pd(_mm_loadu_ps(from)), _mm256_loadu_pd(from))

INLINE __m256i first_lanes(int64_t count)
{
    int words = (int)count * (WF_REAL_BITS / 32);
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

#define vec_load_few(from, count) AVX(maskload)(from, first_lanes(count))
#define vec_store_few(to, v, count) AVX(maskstore)(to, first_lanes(count), v)

#endif
