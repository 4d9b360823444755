/* Arithmetic on plain arrays. There is one table of kernels for each instruction set and real
 * type; every `void *` below is an array of that type. Strides count elements. Any size may be 0.
 * Kernels allocate nothing and start no threads, and equal arguments give equal bits wherever the
 * arrays lie in memory. */
#ifndef WF_KERNELS_KERNELS_H
#define WF_KERNELS_KERNELS_H

#include <stdint.h>

#include "src/base/dtype.h"

/* Functions applied to each element, of inputs a, b and c. Comparisons give 0 or 1. */
typedef enum {
    WF_MAP_NEG,
    WF_MAP_ABS,
    WF_MAP_SIGN,
    WF_MAP_FLOOR,
    WF_MAP_SQRT,
    WF_MAP_EXP,
    WF_MAP_EXPM1,
    WF_MAP_LOG,
    WF_MAP_LOG1P,
    WF_MAP_SIN,
    WF_MAP_COS,
    WF_MAP_TANH,
    WF_MAP_SIGMOID,
    WF_MAP_SOFTPLUS,
    WF_MAP_ERF,
    WF_MAP_LGAMMA,
    WF_MAP_DIGAMMA,
    WF_MAP_RELU,
    WF_MAP_GELU,       /* the tanh form */
    WF_MAP_EXACT_GELU, /* a times the normal distribution function of a */
    WF_MAP_ADD,
    WF_MAP_SUB,
    WF_MAP_MUL,
    WF_MAP_DIV,
    WF_MAP_POW,
    WF_MAP_MAXIMUM, /* NaN if either is */
    WF_MAP_MINIMUM,
    WF_MAP_GT,
    WF_MAP_GE,
    WF_MAP_EQ,
    WF_MAP_XLOGY,     /* a log b, and 0 where a is 0 */
    WF_MAP_RELU_GRAD, /* b where a > 0, else 0 */
    WF_MAP_GELU_GRAD, /* b gelu'(a) */
    WF_MAP_EXACT_GELU_GRAD,
    WF_MAP_WHERE,   /* b where a is not 0, else c */
    WF_MAP_MUL_ADD, /* a b + c, rounded as the two maps would */
    WF_MAP_COUNT,
} wf_map_id;

/* out[i] = f(in[0][i * stride[0]], ...). Strides of 0 and 1 are the fast ones. `out` may be one of
 * the inputs whose stride is 1. */
typedef void wf_map_kernel(int64_t count, void *out, const void *const *in, const int64_t *stride);

/* Element (i, j) is data[i * row + j * column]. */
typedef struct {
    const void *data;
    int64_t row;
    int64_t column;
} wf_matrix;

/* A map of a product's result c: out = map(c), or of c and an operand[m, n]. */
typedef struct {
    wf_map_kernel *map;
    wf_matrix operand; /* optional; it is neither c nor `out` */
    int place;         /* of c among the map's inputs */
    void *out;         /* with the strides of c, which it may be */
} wf_epilogue;

/* c[m, n] = a[m, k] b[k, n] + addend[m, n], with any strides. An addend without data is zero. It
 * may be a bias (a row stride of 0), or `c` itself. */
typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
    wf_matrix a;
    wf_matrix b;
    wf_matrix addend;
    void *c;
    int64_t c_row;
    int64_t c_column;
    /* A hint: memory that the caller reads next, to be fetched into the cache meanwhile. */
    const void *upcoming;
    int64_t upcoming_bytes;
    /* Optional extras, which cost little while their part of c or b is in the cache. */
    const wf_epilogue *epilogue;
    void *b_sums; /* [n]: the sum of each column of b is added to it */
} wf_gemm;

/* c[m, n] = a[m, k] b[k, n], where a is read through tables and b is dense. The k terms are `runs`
 * of `run` each: term l of run r in row i is a[a_rows[i] + a_runs[r] + l * a_step]. Row i of c is
 * dense, and starts at c_rows[i]. */
typedef struct {
    int64_t m;
    int64_t n;
    int64_t runs;
    int64_t run;
    const void *a;
    const int64_t *a_rows;
    const int64_t *a_runs;
    int64_t a_step;
    const void *b;
    void *c;
    const int64_t *c_rows;
    bool adds; /* to what c holds */
} wf_indexed_gemm;

enum { WF_INDEXED_TERM_BYTES = 256 }; /* of its aligned scratch, for each of the k terms */

/* y = softmax(scale x) in each row of x[rows, width]; y may be x. Row i takes only its first
 * `seen + i` elements into account, and gives zero for any others. */
typedef struct {
    int64_t rows;
    int64_t width;
    int64_t stride; /* between the rows of x, and of y */
    int64_t seen;
    double scale;
    const void *x;
    const void *bias; /* optional: [width], added to scale x; -inf hides an element */
    int64_t window;   /* if above 0, a row takes only the last so many of its `seen + i` */
} wf_softmax_rows;

/* Rows that lie anywhere in memory: each is `width` elements, `offset` after its address. */
typedef struct {
    int64_t count;
    const void *const *rows;
    int64_t offset;
    int64_t width;
} wf_picked_rows;

/* Layer norm of each row of x[rows, width], with scale[width] and bias[width]. Without a bias it is
 * RMS norm, which takes the mean to be 0. */
typedef struct {
    int64_t rows;
    int64_t width;
    double epsilon;
    const void *x;
    const void *scale;
    const void *bias;
    const void *dx_addend; /* optional: the gradient adds it to dx, which it may be */
} wf_norm;

/* y = x / (1 - rate) or 0, for each element of x[rows, width]; y may be x. Element (i, j) has the
 * position first + i * pitch + j, and is dropped if its 16 bits of Threefry-4x32 are below the
 * rate. Positions come in pages of 128. Place p of a page reads the block numbered 16 page + p %
 * 16, and of its eight half-words the one numbered p / 16, so a vector of blocks serves a page. */
typedef struct {
    int64_t rows;
    int64_t width;
    int64_t stride; /* between the rows of x, and of y */
    int64_t first;
    int64_t pitch;
    double rate;
    uint64_t seed;
    uint64_t site;
    uint64_t step;
    const void *x;
    bool jitters; /* nothing is dropped: the bits pick a factor from 1 - rate to 1 + rate */
} wf_dropout_rows;

enum { WF_DROPOUT_BLOCKS = 16, WF_DROPOUT_PAGE = 8 * WF_DROPOUT_BLOCKS };

/* Draws for the positions from `first` on, from 31 bits of Threefry-4x32 each: enough for float32.
 * Place p of a page of 64 reads the block numbered 16 page + p % 16, and its word p / 16. Uniform
 * draws are never 0 or 1. Two words give a radius and an angle, and so two normal draws. */
typedef struct {
    int64_t count;
    int64_t first;
    uint64_t seed;
    uint64_t site;
    uint64_t step;
    bool normal;
} wf_draw_run;

enum { WF_DRAW_BLOCKS = 16, WF_DRAW_PAGE = 4 * WF_DRAW_BLOCKS };

/* Turns the pairs (x[i], x[half + i]) in each row of x[rows, 2 half]. Row r finds its `half`
 * cosines and sines at r * table_row. */
typedef struct {
    int64_t rows;
    int64_t half;
    const void *x;
    const void *cosines;
    const void *sines;
    int64_t table_row;
} wf_rotation;

/* With g = grad * grad_scale:
 *     mean' = beta1 mean + (1 - beta1) g       square' = beta2 square + (1 - beta2) g^2
 *     weight' = weight (1 - decay) - rate mean' / (sqrt(square') + epsilon)
 * Each new array may be the old one. */
typedef struct {
    int64_t count;
    const void *weight;
    const void *mean;
    const void *square;
    const void *grad;
    void *new_weight;
    void *new_mean;
    void *new_square;
    double grad_scale;
    double rate;
    double beta1;
    double beta2;
    double epsilon;
    double decay;
} wf_adam_step;

typedef struct {
    wf_map_kernel *map[WF_MAP_COUNT];

    /* Reductions of `count` neighbours. Sums accumulate in float64. The maximum of nothing is
     * -inf, and of anything with a NaN is NaN. */
    double (*sum)(int64_t count, const void *x);
    double (*dot)(int64_t count, const void *x, const void *y);
    double (*max)(int64_t count, const void *x);
    /* y += scale * x */
    void (*axpy)(int64_t count, double scale, const void *x, void *y);
    /* to[i * to_row + j] = from(i, j) for i < m and j < n; so it also transposes. */
    void (*copy)(int64_t m, int64_t n, const wf_matrix *from, void *to, int64_t to_row);
    /* x[i] = table[ids[i]], and table[ids[i]] += x[i]. False if an id is not one of the entries. */
    bool (*look_up)(int64_t count, const int32_t *ids, int64_t entries, const void *table, void *x);
    bool (*scatter)(int64_t count, const int32_t *ids, int64_t entries, void *table, const void *x);

    /* Bytes of aligned scratch that serve any product no larger than this in each size. */
    int64_t (*gemm_scratch)(int64_t m, int64_t n, int64_t k);
    void (*gemm)(const wf_gemm *gemm, void *scratch);
    void (*gemm_indexed)(const wf_indexed_gemm *gemm, void *scratch);

    void (*softmax)(const wf_softmax_rows *rows, void *y);
    /* Turns `grad` from the gradient of one row of that y into the gradient of x. */
    void (*softmax_grad)(int64_t count, double scale, const void *y, void *grad);
    /* log sum exp x; and y = scale softmax(x) + shift, where y may be x. */
    double (*log_total)(int64_t count, const void *x);
    void (*log_total_grad)(int64_t count, const void *x, double scale, double shift, void *y);
    void (*layer_norm)(const wf_norm *norm, void *y);
    void (*layer_norm_grad)(const wf_norm *norm, const void *dy, void *dx, void *dscale,
                            void *dbias);
    void (*dropout)(const wf_dropout_rows *rows, void *y);
    void (*draw)(const wf_draw_run *draws, void *y);
    /* dots[i] = row i . x, and y = the sum of weights[i] row i. */
    void (*dot_rows)(const wf_picked_rows *rows, const void *x, void *dots);
    void (*weigh_rows)(const wf_picked_rows *rows, const void *weights, void *y);
    void (*rotate)(const wf_rotation *rotation, void *y);
    void (*adam)(const wf_adam_step *step);
} wf_kernels;

typedef struct {
    const char *name; /* such as "avx512" or "plain" */
    const wf_kernels *float32;
    const wf_kernels *float64;
    /* NULL if the set has none. It is float32, but for `gemm` and `gemm_indexed` first rounding
     * each element of a and b to bfloat16: to the nearest, ties to even, denormals to zero. */
    const wf_kernels *bfloat16;
} wf_kernel_set;

/* The sets that this CPU can run, fastest first, then NULL. The last, "plain", is simple loops:
 * the others are tested against it. */
const wf_kernel_set *const *wf_kernel_sets(void);
/* The set that programs loaded from now on use: the fastest, unless another was selected. */
const wf_kernel_set *wf_kernel_set_active(void);
/* Fails if the name is unknown, or this CPU cannot run the set. */
bool wf_kernel_set_select(const char *name, wf_error *err);
/* Selects the set that $WEFT_KERNELS names, if it names any. A program's main calls this first. */
bool wf_kernel_set_from_environment(wf_error *err);

/* Whether the set of that name has bfloat16, even if this CPU cannot run it. */
bool wf_kernel_set_has_bfloat16(const char *name);

/* The table for a real type. */
static inline const wf_kernels *wf_kernels_for(const wf_kernel_set *set, wf_dtype dtype)
{
    return dtype == WF_FLOAT64 ? set->float64 : set->float32;
}

#endif
