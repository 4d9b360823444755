/* Maps, a vector at a time. An element's result does not depend on its place in the array. */
#include "src/kernels/vector/functions.h"

typedef vec map_function(vec a, vec b, vec c);

static vec gather(const real *from, int64_t stride, int64_t count)
{
    real lanes[LANES] = {0};
    for (int64_t i = 0; i < count; i++)
        lanes[i] = from[i * stride];
    return vec_load(lanes, LANES);
}

/* One element goes through scalar loads and stores, which the CPU forwards to each other faster
 * than masked ones: a small posterior is mostly such calls. */
INLINE vec fetch(const real *from, int64_t stride, int64_t count)
{
    if (count == 1 || stride == 0)
        return vec_of(*from);
    return stride == 1 ? vec_load(from, count) : gather(from, stride, count);
}

/* Does `count` vectors, and moves `from` past them. All are read before any is written, which
 * leaves the compiler free to interleave their arithmetic. */
INLINE void map_vectors(map_function *f, int inputs, int count, real *out, const real **from,
                        const int64_t *step)
{
    vec results[CHAINS];
    UNROLL
    for (int i = 0; i < count; i++) {
        vec x[3] = {0};
        UNROLL
        for (int j = 0; j < inputs; j++) {
            x[j] = vec_load(from[j], LANES);
            from[j] += step[j];
        }
        results[i] = f(x[0], x[1], x[2]);
    }
    UNROLL
    for (int i = 0; i < count; i++)
        vec_store(out + i * LANES, results[i], LANES);
}

/* Does the whole vectors, if every stride is 0 or 1. Returns how many elements it did. */
INLINE int64_t map_dense(map_function *f, int inputs, int64_t count, real *out,
                         const void *const *in, const int64_t *stride)
{
    real repeated[3][LANES];
    const real *from[3] = {0};
    int64_t step[3] = {0};
    UNROLL
    for (int j = 0; j < inputs; j++) {
        if (stride[j] != 0 && stride[j] != 1)
            return 0;
        vec_store(repeated[j], vec_of(*(const real *)in[j]), LANES);
        from[j] = stride[j] ? in[j] : repeated[j];
        step[j] = stride[j] * LANES;
    }
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES)
        map_vectors(f, inputs, CHAINS, out + i, from, step);
    for (; i + LANES <= count; i += LANES)
        map_vectors(f, inputs, 1, out + i, from, step);
    return i;
}

INLINE void map_array(map_function *f, int inputs, int64_t count, real *out, const void *const *in,
                      const int64_t *stride)
{
    int64_t i = count >= LANES ? map_dense(f, inputs, count, out, in, stride) : 0;
    for (; i < count; i += LANES) {
        int64_t lanes = wf_min_i64(LANES, count - i);
        vec x[3] = {0};
        UNROLL
        for (int j = 0; j < inputs; j++)
            x[j] = fetch((const real *)in[j] + i * stride[j], stride[j], lanes);
        vec result = f(x[0], x[1], x[2]);
        if (lanes == 1)
            out[i] = result[0];
        else
            vec_store(out + i, result, lanes);
    }
}

/* Without the set-up of a loop. */
INLINE void map_one(map_function *f, int inputs, real *out, const void *const *in)
{
    vec x[3] = {0};
    UNROLL
    for (int j = 0; j < inputs; j++)
        x[j] = vec_of(*(const real *)in[j]);
    *out = f(x[0], x[1], x[2])[0];
}

INLINE vec truth(vec_mask mask)
{
    return vec_select(mask, vec_of(1), vec_of(0));
}

INLINE vec unless_nan(vec x, vec result)
{
    return vec_select(vec_at_most(x, vec_of(INFINITY)), result, x);
}

/* Two statements, so that no compiler joins the roundings. */
INLINE vec multiply_add(vec a, vec b, vec c)
{
    const vec product = a * b;
    return product + c;
}

#if WF_REAL_BITS == 32
/* Below 1 it is the Taylor series. From there to 4, beyond which it rounds to 1, the log of erfc is
 * a polynomial in |x| - 1, fitted by least squares to within 5e-10 of erfc. */
INLINE vec vec_erf(vec x)
{
    static const double taylor[] = {
        M_2_SQRTPI - 1,      -M_2_SQRTPI / 3,       M_2_SQRTPI / 10,   -M_2_SQRTPI / 42,
        M_2_SQRTPI / 216,    -M_2_SQRTPI / 1320,    M_2_SQRTPI / 9360, -M_2_SQRTPI / 75600,
        M_2_SQRTPI / 685440, -M_2_SQRTPI / 6894720,
    };
    static const double log_tail[] = {
        -1.84960551, -2.63896726,    -0.843110921,   -0.0415442041,
        0.010004368, -0.00196865118, 0.000269120483, -1.81733086e-05,
    };
    vec size = vec_min(vec_of(4), vec_abs(x));
    vec near = vec_fma(size, vec_polynomial(size * size, taylor, WF_COUNT(taylor)), size);
    vec far = 1 - vec_exp_negative(vec_polynomial(size - 1, log_tail, WF_COUNT(log_tail)));
    return vec_copysign(vec_select(vec_less(size, vec_of(1)), near, far), x);
}

#define NORMAL_END 15 /* beyond which a normal tail is exactly 0 */

INLINE vec vec_bell(vec t)
{
    return vec_exp_negative(t * t * (real)-0.5);
}

/* The normal tail beyond t over exp(-t^2 / 2), for t from 0 to NORMAL_END: a polynomial in
 * 1 / (1 + 3 t / 8), fitted to a relative error of 3e-8 (1 + t^2 / 2). */
INLINE vec vec_tail_ratio(vec t)
{
    static const double fitted[] = {
        0.149675492,  0.148227128,   0.139215742,  0.0433549697,  0.128295412,
        -0.120218582, -0.0314994089, 0.0595662886, -0.0166170533,
    };
    vec u = 1 / vec_fma(t, vec_of((real)0.375), vec_of(1));
    return u * vec_polynomial(u, fitted, WF_COUNT(fitted));
}

INLINE vec vec_exact_gelu(vec x)
{
    vec t = vec_min(vec_of(NORMAL_END), vec_abs(x));
    return vec_fma(-t * vec_tail_ratio(t), vec_bell(t), vec_max(vec_of(0), x));
}

INLINE vec vec_exact_gelu_slope(vec x)
{
    vec t = vec_min(vec_of(NORMAL_END), vec_abs(x));
    vec below = vec_fma(t, vec_of((real)-WF_NORMAL_PEAK), vec_tail_ratio(t)) * vec_bell(t);
    return vec_select(vec_less(x, vec_of(0)), below, 1 - below);
}

#define FLOAT32_MAPS(MAP)                 \
    MAP(ERF, 1, vec_erf(a))               \
    MAP(EXACT_GELU, 1, vec_exact_gelu(a)) \
    MAP(EXACT_GELU_GRAD, 2, vec_exact_gelu_slope(a) * b)
#else
#define FLOAT32_MAPS(MAP)
#endif

/* Each line is a map's id, its number of inputs and its value. The others stay plain. */
#define ZERO vec_of(0)
#define EACH_MAP(MAP)                                                                \
    FLOAT32_MAPS(MAP)                                                                \
    MAP(NEG, 1, -a)                                                                  \
    MAP(ABS, 1, vec_abs(a))                                                          \
    MAP(SIGN, 1, unless_nan(a, truth(vec_less(ZERO, a)) - truth(vec_less(a, ZERO)))) \
    MAP(FLOOR, 1, vec_floor(a))                                                      \
    MAP(SQRT, 1, vec_sqrt(a))                                                        \
    MAP(EXP, 1, vec_exp(a))                                                          \
    MAP(EXPM1, 1, vec_expm1(a))                                                      \
    MAP(LOG, 1, vec_log(a))                                                          \
    MAP(LOG1P, 1, vec_log1p(a))                                                      \
    MAP(TANH, 1, vec_tanh(a))                                                        \
    MAP(SIGMOID, 1, vec_sigmoid(a))                                                  \
    MAP(SOFTPLUS, 1, vec_softplus(a))                                                \
    MAP(RELU, 1, vec_max(ZERO, a))                                                   \
    MAP(GELU, 1, vec_gelu(a))                                                        \
    MAP(ADD, 2, a + b)                                                               \
    MAP(SUB, 2, a - b)                                                               \
    MAP(MUL, 2, (a) * (b))                                                           \
    MAP(DIV, 2, a / b)                                                               \
    MAP(MAXIMUM, 2, unless_nan(a, vec_max(a, b)))                                    \
    MAP(MINIMUM, 2, unless_nan(a, vec_min(a, b)))                                    \
    MAP(GT, 2, truth(vec_less(b, a)))                                                \
    MAP(GE, 2, truth(vec_at_most(b, a)))                                             \
    MAP(EQ, 2, truth(vec_equal(a, b)))                                               \
    MAP(XLOGY, 2, vec_select(vec_equal(a, ZERO), ZERO, vec_log(b) * a))              \
    MAP(RELU_GRAD, 2, vec_select(vec_less(ZERO, a), b, ZERO))                        \
    MAP(GELU_GRAD, 2, vec_gelu_slope(a) * b)                                         \
    MAP(MUL_ADD, 3, multiply_add(a, b, c))                                           \
    MAP(WHERE, 3, vec_select(vec_equal(a, ZERO), c, b))

#define DEFINE_MAP(ID, inputs, value)                                                             \
    INLINE vec value_##ID(vec a, vec b, vec c)                                                    \
    {                                                                                             \
        (void)b;                                                                                  \
        (void)c;                                                                                  \
        return value;                                                                             \
    }                                                                                             \
    __attribute__((noinline)) static void many_##ID(int64_t count, void *out,                     \
                                                    const void *const *in, const int64_t *stride) \
    {                                                                                             \
        map_array(value_##ID, inputs, count, out, in, stride);                                    \
    }                                                                                             \
    static void map_##ID(int64_t count, void *out, const void *const *in, const int64_t *stride)  \
    {                                                                                             \
        if (count == 1)                                                                           \
            map_one(value_##ID, inputs, out, in);                                                 \
        else                                                                                      \
            many_##ID(count, out, in, stride);                                                    \
    }
EACH_MAP(DEFINE_MAP)

void WF_VARIANT(fill_maps)(wf_kernels *table)
{
#define SET_MAP(ID, inputs, value) table->map[WF_MAP_##ID] = map_##ID;
    EACH_MAP(SET_MAP)
}
