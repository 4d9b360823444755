/* The definition of every map: one element at a time, in float64, through libm. */
#include <math.h>

#include "src/kernels/special.h"
#include "src/kernels/variant.h"

static double sign(double x)
{
    return isnan(x) ? x : (x > 0) - (x < 0);
}

static double sigmoid(double x)
{
    double small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

static double softplus(double x)
{
    return (x > 0 ? x : 0) + log1p(exp(-fabs(x)));
}

/* The tanh form, x (1 + tanh u) / 2, is x sigmoid(2u): this one does not cancel for negative x. */
static double gelu(double x)
{
    double gate = sigmoid(x * (WF_GELU_LINEAR + WF_GELU_CUBIC * x * x));
    return gate == 0 ? 0 : x * gate;
}

static double gelu_slope(double x)
{
    double inner = x * (WF_GELU_LINEAR + WF_GELU_CUBIC * x * x);
    double gate = sigmoid(inner);
    double bend = gate * sigmoid(-inner);
    return bend == 0 ? gate : gate + x * bend * (WF_GELU_LINEAR + 3 * WF_GELU_CUBIC * x * x);
}

static double normal_below(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

static double exact_gelu(double x)
{
    double gate = normal_below(x);
    return gate == 0 ? 0 : x * gate;
}

static double exact_gelu_slope(double x)
{
    double density = WF_NORMAL_PEAK * exp(-x * x / 2);
    return normal_below(x) + (density == 0 ? 0 : x * density);
}

/* Each line is a map's id and its value at element i. */
#define A ((double)((const real *)in[0])[i * stride[0]])
#define B ((double)((const real *)in[1])[i * stride[1]])
#define C ((double)((const real *)in[2])[i * stride[2]])
#define EACH_MAP(MAP)                             \
    MAP(NEG, -A)                                  \
    MAP(ABS, fabs(A))                             \
    MAP(SIGN, sign(A))                            \
    MAP(FLOOR, floor(A))                          \
    MAP(SQRT, sqrt(A))                            \
    MAP(EXP, exp(A))                              \
    MAP(EXPM1, expm1(A))                          \
    MAP(LOG, log(A))                              \
    MAP(LOG1P, log1p(A))                          \
    MAP(SIN, sin(A))                              \
    MAP(COS, cos(A))                              \
    MAP(TANH, tanh(A))                            \
    MAP(SIGMOID, sigmoid(A))                      \
    MAP(SOFTPLUS, softplus(A))                    \
    MAP(ERF, erf(A))                              \
    MAP(LGAMMA, wf_log_gamma(A))                  \
    MAP(DIGAMMA, wf_log_gamma_slope(A))           \
    MAP(RELU, A < 0 ? 0 : A)                      \
    MAP(GELU, gelu(A))                            \
    MAP(EXACT_GELU, exact_gelu(A))                \
    MAP(ADD, A + B)                               \
    MAP(SUB, A - B)                               \
    MAP(MUL, (A) * (B))                           \
    MAP(DIV, A / B)                               \
    MAP(POW, pow(A, B))                           \
    MAP(MAXIMUM, A > B || isnan(A) ? A : B)       \
    MAP(MINIMUM, A < B || isnan(A) ? A : B)       \
    MAP(GT, A > B)                                \
    MAP(GE, A >= B)                               \
    MAP(EQ, A == B)                               \
    MAP(XLOGY, A == 0 ? 0 : A * log(B))           \
    MAP(RELU_GRAD, A > 0 ? B : 0)                 \
    MAP(GELU_GRAD, gelu_slope(A) * B)             \
    MAP(EXACT_GELU_GRAD, exact_gelu_slope(A) * B) \
    MAP(MUL_ADD, (real)((A) * (B)) + C)           \
    MAP(WHERE, A != 0 ? B : C)

#define DEFINE_MAP(ID, value)                                                                    \
    static void map_##ID(int64_t count, void *out, const void *const *in, const int64_t *stride) \
    {                                                                                            \
        for (int64_t i = 0; i < count; i++)                                                      \
            ((real *)out)[i] = (real)(value);                                                    \
    }
EACH_MAP(DEFINE_MAP)

void WF_VARIANT(fill_maps)(wf_kernels *table)
{
#define SET_MAP(ID, value) table->map[WF_MAP_##ID] = map_##ID;
    EACH_MAP(SET_MAP)
}
