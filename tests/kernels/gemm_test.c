#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/random.h"
#include "tests/kernels/arrays.h"

typedef enum { BY_ROWS, BY_COLUMNS, PADDED_ROWS, PADDED_COLUMNS, SPREAD, LAYOUTS } layout;
typedef enum { NOTHING, ROW_BIAS, COLUMN_BIAS, ITSELF, ANOTHER, ADDENDS } addend;
typedef enum { BARE, NEGATED, SUBTRACTED, FROM_A_BIAS, SUMMED, EXTRAS } extra;

typedef struct {
    int64_t m;
    int64_t n;
    int64_t k;
    layout a;
    layout b;
    layout c;
    addend addend;
    extra extra;
} product;

static wf_matrix matrix_random(const subject *s, int64_t m, int64_t n, layout how, array *values)
{
    const wf_matrix strides[LAYOUTS] = {
        [BY_ROWS] = {NULL, n, 1},          [BY_COLUMNS] = {NULL, 1, m},
        [PADDED_ROWS] = {NULL, n + 37, 1}, [PADDED_COLUMNS] = {NULL, 1, m + 37},
        [SPREAD] = {NULL, 2 * n + 1, 2},
    };
    wf_matrix matrix = strides[how];
    *values = array_random(s, m && n ? (m - 1) * matrix.row + (n - 1) * matrix.column + 1 : 0);
    matrix.data = values->data;
    return matrix;
}

/* `second` gets the sums of b, or the result of an epilogue that leaves c as it is. */
static void multiply(const wf_kernels *kernels, wf_gemm gemm, const product *p, wf_matrix operand,
                     const array *c, const array *second)
{
    const wf_epilogue epilogues[EXTRAS] = {
        [NEGATED] = {kernels->map[WF_MAP_NEG], {0}, 0, second->data},
        [SUBTRACTED] = {kernels->map[WF_MAP_SUB], operand, 0, c->data},
        [FROM_A_BIAS] = {kernels->map[WF_MAP_SUB], {operand.data, 0, 1}, 1, second->data},
    };
    gemm.epilogue = epilogues[p->extra].map ? &epilogues[p->extra] : NULL;
    gemm.b_sums = p->extra == SUMMED ? second->data : NULL;
    int64_t bytes = kernels->gemm_scratch(gemm.m, gemm.n, gemm.k);
    wf_error err = {0};
    unsigned char *scratch = wf_alloc_aligned(bytes + WF_ALIGNMENT, &err);
    assert_ok(scratch, err);
    memset(scratch, 0xff, (size_t)bytes + WF_ALIGNMENT); /* NaN */
    gemm.c = c->data;
    if (p->addend == ITSELF)
        gemm.addend = (wf_matrix){gemm.c, gemm.c_row, gemm.c_column};
    kernels->gemm(&gemm, scratch);
    for (int i = 0; i < WF_ALIGNMENT; i++)
        require(scratch[bytes + i] == 0xff);
    free(scratch);
}

static void check_product(const subject *s, const product *p)
{
    array values;
    array got;
    wf_gemm gemm = {.m = p->m, .n = p->n, .k = p->k};
    gemm.a = matrix_random(s, p->m, p->k, p->a, &values);
    gemm.b = matrix_random(s, p->k, p->n, p->b, &values);
    wf_matrix c = matrix_random(s, p->m, p->n, p->c, &got);
    gemm.c_row = c.row;
    gemm.c_column = c.column;
    if (p->addend == ROW_BIAS)
        gemm.addend = (wf_matrix){array_random(s, p->n).data, 0, 1};
    else if (p->addend == COLUMN_BIAS)
        gemm.addend = (wf_matrix){array_random(s, p->m).data, 1, 0};
    else if (p->addend == ANOTHER)
        gemm.addend = matrix_random(s, p->m, p->n, p->b, &values);
    else if (p->addend == NOTHING && got.count)
        array_set(&got, 0, NAN); /* what c held must not matter */
    array want = array_copy(&got);
    const wf_matrix operand = matrix_random(s, p->m, p->n, p->a, &values);
    array got_second = array_random(s, p->extra == SUMMED ? p->n : got.count);
    array want_second = array_copy(&got_second);

    multiply(s->kernels, gemm, p, operand, &got, &got_second);
    multiply(s->plain, gemm, p, operand, &want, &want_second);
    wf_phrase what =
        wf_format("%" PRId64 "x%" PRId64 "x%" PRId64 ", layouts %d %d %d, addend %d, extra %d",
                  p->m, p->n, p->k, p->a, p->b, p->c, p->addend, p->extra);
    assert_arrays_close(s, what.text, &got_second, &want_second, 2 + (double)p->k / 2);
    assert_arrays_close(s, what.text, &got, &want, 2 + (double)p->k / 2);
    arrays_release();
}

static void check_small_products(const subject *s)
{
    static const int64_t sizes[] = {0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 13, 16, 17, 32, 47, 64, 70};
    wf_random random = wf_random_start((wf_key){2, 0}, 0, 0);
    for (int i = 0; i < 1200; i++) {
        product p;
        p.m = sizes[wf_random_below(&random, WF_COUNT(sizes))];
        p.n = sizes[wf_random_below(&random, WF_COUNT(sizes))];
        p.k = sizes[wf_random_below(&random, WF_COUNT(sizes))];
        p.a = (layout)wf_random_below(&random, LAYOUTS);
        p.b = (layout)wf_random_below(&random, LAYOUTS);
        p.c = (layout)wf_random_below(&random, LAYOUTS);
        p.addend = (addend)wf_random_below(&random, ADDENDS);
        p.extra = (extra)wf_random_below(&random, EXTRAS);
        check_product(s, &p);
    }
}

static void small_products_match_with_any_strides_and_addend(void **state)
{
    (void)state;
    for_each_subject(check_small_products);
    for_each_bfloat16_subject(check_small_products);
}

static void check_shapes(const subject *s, const int64_t (*shapes)[3], int count)
{
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < 8; j++) {
            product p = {shapes[i][0], shapes[i][1], shapes[i][2]};
            p.a = j & 1 ? BY_COLUMNS : BY_ROWS;
            p.b = j & 2 ? BY_COLUMNS : BY_ROWS;
            p.c = j & 4 ? BY_COLUMNS : BY_ROWS;
            p.addend = (addend)((i + j) % ADDENDS);
            p.extra = (extra)((i + 2 * j) % EXTRAS);
            check_product(s, &p);
        }
    }
}

static void check_large_products(const subject *s)
{
    static const int64_t shapes[][3] = {
        {103, 70, 270},  {7, 530, 270}, {1, 300, 600}, {300, 1, 600},  {200, 3, 150},
        {3, 200, 150},   {5, 2, 17000}, {150, 150, 1}, {27, 16, 1100}, {1030, 70, 9},
        {9, 1, 1001},    {163, 1, 25},  {1, 25, 163},  {1, 128, 35},   {1, 250, 9},
        {15, 140, 1024}, {1, 1100, 19}, {4, 600, 23},  {16, 300, 38},  {39, 370, 357},
    };
    check_shapes(s, shapes, WF_COUNT(shapes));
}

/* Each crosses the blocks of one of its ways of blocking, or those of the rows of a. */
static void check_large_bfloat16_products(const subject *s)
{
    static const int64_t shapes[][3] = {
        {103, 70, 35}, {13, 70, 523}, {7, 1030, 9}, {7, 520, 259}, {3, 270, 131}, {200, 3, 41},
    };
    check_shapes(s, shapes, WF_COUNT(shapes));
}

static void long_and_skinny_products_match_across_cache_blocks(void **state)
{
    (void)state;
    for_each_subject(check_large_products);
    for_each_bfloat16_subject(check_large_bfloat16_products);
}

static void check_scratch(const subject *s)
{
    int64_t (*scratch)(int64_t, int64_t, int64_t) = s->kernels->gemm_scratch;
    for (int64_t size = 0; size < 1500; size++) {
        require(scratch(size, 9, 300) <= scratch(size + 1, 9, 300));
        require(scratch(9, size, 300) <= scratch(9, size + 1, 300));
        require(scratch(300, 300, size) <= scratch(300, 300, size + 1));
    }
    require(scratch(1 << 20, 1 << 20, 1 << 20) < 2 << 20);
}

static void scratch_grows_with_each_size_up_to_a_bound(void **state)
{
    (void)state;
    for_each_subject(check_scratch);
    for_each_bfloat16_subject(check_scratch);
}

static void check_copies(const subject *s)
{
    static const int64_t sizes[] = {0, 1, 3, 8, 16, 21, 50};
    enum { SIZES = WF_COUNT(sizes) };
    for (int i = 0; i < SIZES * SIZES * LAYOUTS; i++) {
        int64_t m = sizes[i % SIZES];
        int64_t n = sizes[i / SIZES % SIZES];
        array values;
        array got;
        wf_matrix from = matrix_random(s, m, n, (layout)(i / SIZES / SIZES), &values);
        wf_matrix to = matrix_random(s, m, n, PADDED_ROWS, &got);
        array want = array_copy(&got);
        s->kernels->copy(m, n, &from, got.data, to.row);
        s->plain->copy(m, n, &from, want.data, to.row);
        assert_arrays_close(s, "copy", &got, &want, 0);
        arrays_release();
    }
}

static void copies_are_exact_and_leave_the_gaps_alone(void **state)
{
    (void)state;
    for_each_subject(check_copies);
}

static void the_plain_product_is_the_one_worked_by_hand(void **state)
{
    (void)state;
    const double a[] = {1, 2, 3, 4, 5, 6};
    const double b_by_columns[] = {1, 0, -1, 2, 1, 0};
    const double bias[] = {10, 20};
    double c[4];
    wf_gemm gemm = {2, 2, 3, {a, 3, 1}, {b_by_columns, 1, 3}, {bias, 0, 1}, c, 2, 1};
    const wf_kernels *plain = plain_set()->float64;
    double rest[4];
    double sums[] = {100, 200};
    gemm.epilogue = &(wf_epilogue){plain->map[WF_MAP_SUB], {bias, 1, 0}, 1, rest};
    gemm.b_sums = sums;
    plain->gemm(&gemm, NULL);
    assert_memory_equal(rest, ((double[]){2, -14, 12, -13}), sizeof rest);
    assert_memory_equal(sums, ((double[]){100, 203}), sizeof sums);
    assert_memory_equal(c, ((double[]){8, 24, 8, 33}), sizeof c);
}

/* Rows of a overlap, and those of c are in reverse, with gaps. */
static void check_indexed_products(const subject *s)
{
    enum { MOST_ROWS = 13, RUNS = 3, RUN = 5, TERMS = RUNS * RUN };
    static const int64_t widths[] = {1, 3, 8, 16, 23, 32, 41, 64, 70};
    static _Alignas(WF_ALIGNMENT) char scratch[TERMS * WF_INDEXED_TERM_BYTES];
    for (int trial = 0; trial < (MOST_ROWS + 1) * WF_COUNT(widths); trial++) {
        const int64_t m = trial % (MOST_ROWS + 1);
        const int64_t n = widths[trial / (MOST_ROWS + 1)];
        int64_t a_rows[MOST_ROWS];
        int64_t c_rows[MOST_ROWS];
        for (int64_t i = 0; i < m; i++) {
            a_rows[i] = 3 * i;
            c_rows[i] = (m - 1 - i) * (n + 2);
        }
        array got = array_random(s, m * (n + 2));
        array want = array_copy(&got);
        wf_indexed_gemm gemm = {m,
                                n,
                                RUNS,
                                RUN,
                                array_random(s, 100).data,
                                a_rows,
                                (int64_t[]){7, 0, 40},
                                1 + trial % 3,
                                array_random(s, TERMS * n).data,
                                got.data,
                                c_rows,
                                trial % 5 < 2};
        s->kernels->gemm_indexed(&gemm, scratch);
        gemm.c = want.data;
        s->plain->gemm_indexed(&gemm, scratch);
        assert_arrays_close(s, "an indexed product", &got, &want, 2 + TERMS / 2.0);
        arrays_release();
    }
}

static void indexed_products_match_at_every_edge_of_a_tile(void **state)
{
    (void)state;
    for_each_subject(check_indexed_products);
    for_each_bfloat16_subject(check_indexed_products);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indexed_products_match_at_every_edge_of_a_tile),
        cmocka_unit_test(small_products_match_with_any_strides_and_addend),
        cmocka_unit_test(long_and_skinny_products_match_across_cache_blocks),
        cmocka_unit_test(scratch_grows_with_each_size_up_to_a_bound),
        cmocka_unit_test(copies_are_exact_and_leave_the_gaps_alone),
        cmocka_unit_test(the_plain_product_is_the_one_worked_by_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
