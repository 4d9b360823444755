/* Products of a few rows and a large matrix, as in decoding or in one short text. The time goes on
 * fetching b, so it is read once, in the order of memory, and the sums wait in the first-level
 * cache. */
#include "src/kernels/vector/matrices.h"

/* For bfloat16, each step of a sum takes a pair of terms: see gemm_bfloat16.c. */
#ifdef WF_WITH_PAIRS
#include "src/kernels/vector/pairs.h"
#define copy_matrix BASE(copy)
#define step_of(v, t, terms) pairs_across((v)[t], (t) + 1 < (terms) ? (v)[(t) + 1] : vec_of(0))
#define add_step pairs_dot
enum { STEP = 2 };
#else
#define copy_matrix WF_VARIANT(copy)
#define step_of(v, t, terms) (v)[t]
#define add_step(sum, a, b) vec_fma(a, b, sum)
enum { STEP = 1 };
#endif

enum {
    TERMS = 4,  /* rows of b that each pass over the sums adds */
    HEIGHT = 4, /* rows of sums in a pass */
    SUM_ELEMENTS = 16 * 1024 / sizeof(real),
    WIDEST = 4096 / sizeof(real),
};

/* Some columns of the result. */
typedef struct {
    int64_t width;
    int64_t stride; /* of the sums; a line more than whole lines, to keep rows in different sets */
    real *sums;
    const real *b;
} band;

/* Leaves the operand of each step where its first term was. */
INLINE void form_steps(vec *v, int terms)
{
    UNROLL
    for (int t = 0; t < terms; t += STEP)
        v[t] = step_of(v, t, terms);
}

/* Adds `terms` rows of b from `l`, to `height` rows of sums from `first`. */
INLINE void add_terms(const wf_gemm *p, const band *to, int64_t first, int height, int64_t l,
                      int terms)
{
    vec factors[HEIGHT][TERMS];
    UNROLL
    for (int i = 0; i < height; i++) {
        UNROLL
        for (int t = 0; t < terms; t++)
            factors[i][t] = vec_of(matrix_at(&p->a, first + i, l + t));
        form_steps(factors[i], terms);
    }
    const int64_t b_row = p->b.row;
    const int64_t stride = to->stride;
    const real *b = to->b + l * b_row;
    real *sums = to->sums + first * stride;
    for (int64_t left = to->width; left > 0; left -= LINE_ELEMENTS) {
        UNROLL
        for (int t = 0; t < terms; t++)
            __builtin_prefetch(b + (TERMS + t) * b_row);
        UNROLL
        for (int j = 0; j < LINE_ELEMENTS; j += LANES, b += LANES, sums += LANES) {
            vec row[TERMS];
            UNROLL
            for (int t = 0; t < terms; t++)
                row[t] = vec_load(b + t * b_row, LANES);
            form_steps(row, terms);
            UNROLL
            for (int i = 0; i < height; i++) {
                vec sum = vec_load(sums + i * stride, LANES);
                UNROLL
                for (int t = 0; t < terms; t += STEP)
                    sum = add_step(sum, row[t], factors[i][t]);
                vec_store(sums + i * stride, sum, LANES);
            }
        }
    }
}

static void add_products(const wf_gemm *p, const band *to)
{
    int64_t l = 0;
    for (; l + TERMS <= p->k; l += TERMS) {
        for (int64_t first = 0; first < p->m; first += HEIGHT) {
            UNROLL
            for (int height = 1; height <= HEIGHT; height++)
                if (height == wf_min_i64(p->m - first, HEIGHT))
                    add_terms(p, to, first, height, l, TERMS);
        }
    }
    for (; l < p->k; l++)
        for (int64_t first = 0; first < p->m; first++)
            add_terms(p, to, first, 1, l, 1);
}

void WF_VARIANT(gemm_few)(const wf_gemm *gemm)
{
    _Alignas(WF_ALIGNMENT) real sums[SUM_ELEMENTS + FEW_ROWS * LINE_ELEMENTS];
    const wf_gemm p = *gemm;
    const int64_t fitting = SUM_ELEMENTS / p.m / LINE_ELEMENTS * LINE_ELEMENTS;
    const int64_t widest = wf_min_i64(fitting, p.m == 1 ? WIDEST : WIDEST / 2);
    for (int64_t j = 0; j < p.n; j += widest) {
        const int64_t width = wf_min_i64(widest, p.n - j);
        const band part = {width, width + LINE_ELEMENTS, sums, (const real *)p.b.data + j};
        const wf_matrix addend = matrix_from(&p.addend, 0, j);
        if (addend.data)
            copy_matrix(p.m, width, &addend, sums, part.stride);
        else
            memset(sums, 0, (size_t)(p.m * part.stride) * sizeof *sums);
        add_products(&p, &part);
        const wf_matrix result = {sums, part.stride, 1};
        copy_matrix(p.m, width, &result, (real *)p.c + j, p.c_row);
    }
}
