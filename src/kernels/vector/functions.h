/* Elementary functions of vectors, to a few units in the last place over the whole range, with
 * subnormals, infinities and NaN as in libm. Each reduces its argument exactly, then sums a Taylor
 * series whose remainder is below rounding. */
#ifndef WF_KERNELS_VECTOR_FUNCTIONS_H
#define WF_KERNELS_VECTOR_FUNCTIONS_H

/* These are long chains of dependent instructions. On x86 GCC interleaves independent chains only
 * when asked, and that is worth a quarter of their time. */
#if __GNUC__ >= 12
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif

#include <float.h>
#include <math.h>

#include "src/kernels/vector/vector.h"

enum { FRACTION_BITS = BY_TYPE(23, 52), EXPONENT_BIAS = BY_TYPE(127, 1023) };

/* From here to twice this, neighbouring reals differ by 1. */
#define UNIT_SPACING BY_TYPE(0x1p23F, 0x1p52)
/* log 2 in two parts. The first is short enough that any exponent times it is exact. */
#define LN2_HIGH BY_TYPE(0x1.62e4p-1F, 0x1.62e42fefap-1)
#define LN2_LOW BY_TYPE(0x1.7f7d1cp-20F, 0x1.cf79abc9e3b3ap-40)
/* Beyond these exp is infinite, and zero. */
#define EXP_HIGHEST BY_TYPE(88.8F, 709.9)
#define EXP_LOWEST BY_TYPE(-104.0F, -745.2)

/* The nearest whole number, for |x| below UNIT_SPACING / 2. */
INLINE vec vec_round(vec x)
{
    return x + UNIT_SPACING * 3 / 2 - UNIT_SPACING * 3 / 2;
}

/* 2^n, for a whole n that gives a normal number. */
INLINE vec vec_power_of_two(vec n)
{
    return (vec)((vec_bits)(n + (UNIT_SPACING + EXPONENT_BIAS)) << FRACTION_BITS);
}

#ifndef vec_ldexp
/* x 2^n. In two steps, it reaches subnormals and infinity. */
INLINE vec vec_ldexp(vec x, vec n)
{
    vec half = vec_round(n / 2);
    return x * vec_power_of_two(half) * vec_power_of_two(n - half);
}
#endif

/* The sum of coefficients[i * step] x^i. */
INLINE vec vec_horner(vec x, const double *coefficients, int count, int step)
{
    vec total = vec_of((real)coefficients[(count - 1) * step]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        total = vec_fma(total, x, vec_of((real)coefficients[i * step]));
    return total;
}

/* The sum of coefficients[i] x^i. A long one's even and odd terms need not wait for each other. */
INLINE vec vec_polynomial(vec x, const double *coefficients, int count)
{
    if (count < 8)
        return vec_horner(x, coefficients, count, 1);
    vec even = vec_horner(x * x, coefficients, (count + 1) / 2, 2);
    return vec_fma(vec_horner(x * x, coefficients + 1, count / 2, 2), x, even);
}

/* exp x = 2^power (1 + rest) */
typedef struct {
    vec power;
    vec rest;
} exp_parts;

/* (exp r - 1 - r) / r^2, for |r| up to half of log 2. */
INLINE vec vec_exp_series(vec r)
{
    static const double inverse_factorials[] = {
        1.0 / 2,     1.0 / 6,      1.0 / 24,      1.0 / 120,      1.0 / 720,       1.0 / 5040,
        1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800,
    };
    return vec_polynomial(r, inverse_factorials, BY_TYPE(6, 12));
}

INLINE vec vec_exp_small(vec r)
{
    return vec_fma(vec_fma(vec_exp_series(r), r, vec_of(1)), r, vec_of(1));
}

/* x - power log 2 */
INLINE vec vec_reduced(vec x, vec power)
{
    return vec_fma(power, vec_of(-LN2_LOW), vec_fma(power, vec_of(-LN2_HIGH), x));
}

INLINE exp_parts vec_exp_parts(vec x)
{
    vec power = vec_round(x * (real)M_LOG2E);
    vec r = vec_reduced(x, power);
    return (exp_parts){power, vec_fma(r * r, vec_exp_series(r), r)};
}

/* Lanes that vanish stay out of the arithmetic, since underflow is slow on some CPUs. */
INLINE vec vec_exp(vec x)
{
    vec_mask vanishes = vec_less(x, vec_of(EXP_LOWEST));
    exp_parts e = vec_exp_parts(vec_select(vanishes, vec_of(0), vec_min(vec_of(EXP_HIGHEST), x)));
    return vec_select(vanishes, vec_of(0), vec_ldexp(e.rest + 1, e.power));
}

/* A function whose powers of two reach beyond only one end of the normal numbers shifts them all
 * by this many places, and multiplies by SHIFT_BACK. */
#define SHIFT BY_TYPE(40, 200)
#define SHIFT_BACK BY_TYPE(0x1p-40F, 0x1p-200)

/* The whole number n that is nearest to a b, and 2^(n + shift), from one rounding. */
typedef struct {
    vec whole;
    vec two_to_it;
} binary_power;

INLINE binary_power vec_binary_power(vec a, vec b, real shift)
{
    const real offset = UNIT_SPACING + EXPONENT_BIAS + shift;
    vec sum = vec_fma(a, b, vec_of(offset));
    return (binary_power){sum - offset, (vec)((vec_bits)sum << FRACTION_BITS)};
}

/* exp x, for x up to 0: a third cheaper. */
INLINE vec vec_exp_negative(vec x)
{
    vec low = vec_max(vec_of(EXP_LOWEST), x);
    binary_power power = vec_binary_power(low, vec_of((real)M_LOG2E), SHIFT);
    vec back = vec_select(vec_less(x, vec_of(EXP_LOWEST)), vec_of(0), vec_of(SHIFT_BACK));
    return vec_exp_small(vec_reduced(low, power.whole)) * power.two_to_it * back;
}

/* Works with half of the power of two, as the whole may overflow where the result does not. */
INLINE vec vec_expm1(vec x)
{
    exp_parts e = vec_exp_parts(vec_max(vec_of(-40), vec_min(vec_of(EXP_HIGHEST), x)));
    vec half = vec_power_of_two(e.power - 1);
    vec result = 2 * vec_fma(half, e.rest, half - (real)0.5);
    return vec_copysign(vec_select(vec_equal(e.power, vec_of(0)), e.rest, result), x);
}

/* log(2^power (1 + f)), for an f that is small enough for so many terms:
 * log(1 + f) = 2 atanh s, where s = f / (2 + f), and 2 s = f - s f. */
INLINE vec vec_log_parts(vec power, vec f, int terms)
{
    static const double odd_terms[] = {
        2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
        2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23,
    };
    vec s = f / (2 + f);
    vec series = s * s * vec_polynomial(s * s, odd_terms, terms);
    vec small = vec_fma(s, series - f, power * LN2_LOW);
    return vec_fma(power, vec_of(LN2_HIGH), f + small);
}

/* For a positive, finite x. It brings 1 + f into [sqrt 1/2, sqrt 2). */
INLINE vec vec_log_positive(vec x)
{
    vec_mask subnormal = vec_less(x, vec_of(BY_TYPE(FLT_MIN, DBL_MIN)));
    vec normal = vec_select(subnormal, x * UNIT_SPACING, x);
    vec bias = vec_select(subnormal, vec_of(EXPONENT_BIAS + FRACTION_BITS), vec_of(EXPONENT_BIAS));

    vec_bits lowest = (vec_bits)vec_of((real)M_SQRT1_2);
    vec_bits shifted = (vec_bits)normal + ((vec_bits)vec_of(1) - lowest);
    vec_bits exponent = shifted >> FRACTION_BITS;
    vec power = (vec)(exponent | (vec_bits)vec_of(UNIT_SPACING)) - UNIT_SPACING - bias;
    vec f = (vec)(shifted - (exponent << FRACTION_BITS) + lowest) - 1;
    return vec_log_parts(power, f, BY_TYPE(4, 10));
}

/* `usual` where x is positive and finite, and elsewhere what log x is there. */
INLINE vec vec_log_ends(vec x, vec usual)
{
    vec low = vec_select(vec_equal(x, vec_of(0)), vec_of(-INFINITY), vec_of(NAN));
    vec high = vec_select(vec_less(x, vec_of(INFINITY)), usual, x);
    return vec_select(vec_less(vec_of(0), x), high, low);
}

INLINE vec vec_log(vec x)
{
    return vec_log_ends(x, vec_log_positive(x));
}

/* Puts back, to first order, what rounding took from 1 + x. */
INLINE vec vec_log1p(vec x)
{
    vec sum = 1 + x;
    return vec_log_ends(sum, vec_copysign(vec_log_positive(sum) + (x - (sum - 1)) / sum, x));
}

INLINE vec vec_tanh(vec x)
{
    vec e = vec_expm1(-2 * vec_abs(x));
    return vec_copysign(e / (e + 2), x);
}

INLINE vec vec_sigmoid(vec x)
{
    vec small = vec_exp_negative(-vec_abs(x));
    return vec_select(vec_less(x, vec_of(0)), small, vec_of(1)) / (1 + small);
}

/* Its log1p is of a number up to 1, which one exact halving brings into [-1/4, 1/2]. */
INLINE vec vec_softplus(vec x)
{
    vec small = vec_exp_negative(-vec_abs(x));
    vec_mask halved = vec_less(vec_of((real)0.5), small);
    vec f = vec_select(halved, (small - 1) / 2, small);
    vec power = vec_select(halved, vec_of(1), vec_of(0));
    return vec_max(vec_of(0), x) + vec_log_parts(power, f, BY_TYPE(5, 11));
}

/* Beyond these, gelu's gate is exactly 0, and 1. */
#define GELU_LOWEST BY_TYPE(-11, -22)
#define GELU_HIGHEST 8

/* The gate is 1 / (1 + odds). This gives the odds times SHIFT_BACK, for x between those two. */
INLINE vec vec_gelu_odds(vec x)
{
    vec factor = vec_fma(x * x, vec_of((real)(-M_LOG2E * WF_GELU_CUBIC)),
                         vec_of((real)(-M_LOG2E * WF_GELU_LINEAR)));
    binary_power power = vec_binary_power(x, factor, -SHIFT);
    return vec_exp_small(vec_fma(x, factor, -power.whole) * (real)M_LN2) * power.two_to_it;
}

INLINE vec vec_gelu(vec x)
{
    vec low = vec_max(vec_of(GELU_LOWEST), x);
    return low * (SHIFT_BACK / (SHIFT_BACK + vec_gelu_odds(vec_min(vec_of(GELU_HIGHEST), low))));
}

INLINE vec vec_gelu_slope(vec x)
{
    x = vec_max(vec_of(GELU_LOWEST), vec_min(vec_of(GELU_HIGHEST), x));
    vec inner_slope =
        vec_fma(x * x, vec_of((real)(3 * WF_GELU_CUBIC)), vec_of((real)WF_GELU_LINEAR));
    vec odds = vec_gelu_odds(x);
    vec inverse = 1 / (SHIFT_BACK + odds);
    vec gate = inverse * SHIFT_BACK;
    return vec_fma(x * inner_slope * (odds * inverse), gate, gate);
}

#endif
