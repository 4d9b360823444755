/* How products in bfloat16 round. gemm_test.c checks their sizes, strides and addends. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "tests/kernels/arrays.h"

static void multiply(const wf_kernels *kernels, const wf_gemm *gemm)
{
    wf_error err = {0};
    void *scratch = wf_alloc_aligned(kernels->gemm_scratch(gemm->m, gemm->n, gemm->k), &err);
    assert_ok(scratch, err);
    kernels->gemm(gemm, scratch);
    free(scratch);
}

static float from_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

enum { SIDE = 70, DEPTH = 35 };

/* The product of a matrix that has x in one place, and 0 elsewhere, with a matrix of ones. The
 * bits of `how` say which factor has x, whether that is by columns, and whether x has an odd depth,
 * and whether a has only a few rows.
 */
static float times_one(const wf_kernels *kernels, float x, int how)
{
    static float ones[SIDE * DEPTH];
    static float sparse[SIDE * DEPTH];
    static float c[SIDE * SIDE];
    for (int i = 0; i < SIDE * DEPTH; i++) {
        ones[i] = 1;
        sparse[i] = 0;
    }
    const wf_matrix other = {ones, DEPTH, 1};
    const wf_matrix own = how & 2 ? (wf_matrix){sparse, 1, SIDE} : (wf_matrix){sparse, DEPTH, 1};
    sparse[3 * own.row + (how & 4 ? 19 : DEPTH - 1) * own.column] = x;
    const wf_matrix a = how & 1 ? other : own;
    const wf_matrix b = how & 1 ? own : other;
    multiply(
        kernels,
        &(wf_gemm){how & 8 ? 4 : SIDE, SIDE, DEPTH, a, {b.data, b.column, b.row}, {0}, c, SIDE, 1});
    return c[3 * SIDE + 3];
}

static void check_rounding(const subject *s)
{
    static const uint32_t cases[][2] = {
        {0x3f807fff, 0x3f800000}, /* just below a tie */
        {0x3f808001, 0x3f810000}, /* just above */
        {0x3f808000, 0x3f800000}, /* ties go down to even */
        {0x3f818000, 0x3f820000}, /* and up to it */
        {0xbf818000, 0xbf820000},
        {0x3fffffff, 0x40000000}, /* into the exponent */
        {0x7f7f7fff, 0x7f7f0000}, /* the largest that stays finite */
        {0x7f7f8000, 0x7f800000},
        {0x7f800000, 0x7f800000}, /* infinities */
        {0xff800000, 0xff800000},
        {0x7f800001, 0x7fc00000}, /* a NaN whose high half is an infinity */
        {0x7fffffff, 0x7fc00000}, /* and ones that adding would turn into zeros */
        {0xffffffff, 0x7fc00000},
        {0x00800000, 0x00800000}, /* the least normal number */
        {0x007fffff, 0x00000000}, /* a denormal, which would round up to that */
        {0x80010000, 0x00000000},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        const float x = from_bits(cases[i][0]);
        const float want = from_bits(cases[i][1]);
        assert_close(times_one(s->plain, x, 0), want, 0, 0);
        for (int how = 0; how < 16; how++)
            if (!within(times_one(s->kernels, x, how), want, 0))
                test_fail("%s, way %d: %08x does not round to %a", s->name, how, cases[i][0], want);
    }
}

static void factors_round_to_the_nearest_even_in_every_way_of_packing(void **state)
{
    (void)state;
    for_each_bfloat16_subject(check_rounding);
}

static float dot(const subject *s, int64_t k, const float *a, const float *b, float addend)
{
    float c;
    multiply(s->kernels, &(wf_gemm){1, 1, k, {a, k, 1}, {b, 1, 1}, {&addend, 1, 1}, &c, 1, 1});
    return c;
}

static void check_sums(const subject *s)
{
    const float ones[] = {1, 1, 1, 1};
    assert_close(dot(s, 2, (float[]){1, FLT_EPSILON}, ones, 0), 1 + FLT_EPSILON, 0, 0);
    assert_close(dot(s, 1, ones, ones, 2 + 2 * FLT_EPSILON), 3 + 2 * FLT_EPSILON, 0, 0);
    assert_close(dot(s, 1, (float[]){0x1p-100F}, (float[]){0x1p-30F}, 0), 0, 0, 0);
    /* The later of a pair is added first, so the 1 survives. */
    assert_close(dot(s, 4, (float[]){0x1p30F, 0, 1, -0x1p30F}, ones, 0), 1, 0, 0);
    /* Together these two have the bits of a signalling NaN. */
    assert_close(dot(s, 2, (float[]){1, INFINITY}, ones, 0), INFINITY, 0, 0);
}

static void sums_and_addends_are_float32_without_denormals(void **state)
{
    (void)state;
    for_each_bfloat16_subject(check_sums);
}

/* Decoding relies on it: a row's result must not turn on how many rows are beside it. */
static void check_rows_alone(const subject *s)
{
    enum { M = 20, N = 100, K = 150 };
    const array a = array_random(s, M * K);
    const array b = array_random(s, K * N);
    const array together = array_random(s, M * N);
    const array alone = array_random(s, M * N);
    wf_gemm gemm = {M, N, K, {a.data, K, 1}, {b.data, N, 1}, {0}, together.data, N, 1};
    multiply(s->kernels, &gemm);
    gemm.m = 1;
    for (int i = 0; i < M; i++) {
        gemm.a.data = (const float *)a.data + i * K;
        gemm.c = (float *)alone.data + i * N;
        multiply(s->kernels, &gemm);
    }
    assert_arrays_close(s, "a row alone", &alone, &together, K / 2.0);
}

static void a_thin_product_rounds_as_a_thick_one_does(void **state)
{
    (void)state;
    for_each_bfloat16_subject(check_rows_alone);
}

enum { MOST_ROWS = 53, MOST_RUNS = 9 };

/* Rows come in stretches of 19 neighbours, as the elements of a patch do. */
static void check_indexed(const subject *s, wf_indexed_gemm p)
{
    int64_t a_rows[MOST_ROWS];
    int64_t c_rows[MOST_ROWS];
    int64_t a_runs[MOST_RUNS];
    for (int64_t i = 0; i < p.m; i++) {
        a_rows[i] = i + i / 19 * 5;
        c_rows[i] = (p.m - 1 - i) * (p.n + 3);
    }
    for (int64_t r = 0; r < p.runs; r++)
        a_runs[r] = r * 41;
    const int64_t k = p.runs * p.run;
    const array got = array_random(s, c_rows[0] + p.n);
    const array want = array_copy(&got);
    const array scratch = array_random(s, k * WF_INDEXED_TERM_BYTES / (int64_t)sizeof(float));
    p.a = array_random(s, a_rows[p.m - 1] + a_runs[p.runs - 1] + (p.run - 1) * p.a_step + 1).data;
    p.b = array_random(s, k * p.n).data;
    p.a_rows = a_rows;
    p.a_runs = a_runs;
    p.c_rows = c_rows;
    p.c = got.data;
    s->kernels->gemm_indexed(&p, scratch.data);
    p.c = want.data;
    s->plain->gemm_indexed(&p, scratch.data);
    assert_arrays_close(s, "indexed", &got, &want, 2 + (double)k / 2);
    arrays_release();
}

static void check_indexed_products(const subject *s)
{
    static const int64_t sizes[][4] = {
        {1, 1, 1, 1}, {MOST_ROWS, 70, MOST_RUNS, 17}, {12, 16, 2, 32}, {7, 3, 3, 3}};
    for (int i = 0; i < WF_COUNT(sizes); i++)
        for (int how = 0; how < 4; how++)
            check_indexed(s, (wf_indexed_gemm){sizes[i][0], sizes[i][1], sizes[i][2], sizes[i][3],
                                               .a_step = how & 1 ? 1 : 6, .adds = how > 1});
}

static void indexed_products_match_across_gathered_pieces(void **state)
{
    (void)state;
    for_each_bfloat16_subject(check_indexed_products);
}

static void a_name_says_whether_its_set_has_bfloat16(void **state)
{
    (void)state;
    int count = 0;
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set; set++) {
        assert_int_equal(wf_kernel_set_has_bfloat16((*set)->name), (*set)->bfloat16 != NULL);
        count += (*set)->bfloat16 != NULL;
    }
    assert_true(count >= 2); /* so the tests above have a subject on any CPU */
    assert_true(wf_kernel_set_has_bfloat16("avx512_bf16"));
    assert_false(wf_kernel_set_has_bfloat16("avx512"));
    assert_null(strstr(wf_kernel_sets()[0]->name, "emulated"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_round_to_the_nearest_even_in_every_way_of_packing),
        cmocka_unit_test(sums_and_addends_are_float32_without_denormals),
        cmocka_unit_test(a_thin_product_rounds_as_a_thick_one_does),
        cmocka_unit_test(indexed_products_match_across_gathered_pieces),
        cmocka_unit_test(a_name_says_whether_its_set_has_bfloat16),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
