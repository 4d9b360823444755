/* The kernels that work along rows: reductions, and those of the coarse ops. */
#include <float.h>
#include <math.h>

#include "tests/kernels/arrays.h"

enum { ROWS = 5 };

typedef void width_check(const subject *s, int64_t width);

static width_check *current_check;

static void check_each_width(const subject *s)
{
    static const int64_t widths[] = {0, 1, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 100, 257};
    for (int i = 0; i < WF_COUNT(widths); i++) {
        current_check(s, widths[i]);
        arrays_release();
    }
}

static void for_each_width(width_check *check)
{
    current_check = check;
    for_each_subject(check_each_width);
}

static void check_sums(const subject *s, int64_t width)
{
    array x = array_random(s, width);
    array y = array_random(s, width);
    double tolerance = DBL_EPSILON * (double)width * 4;
    assert_close(s->kernels->sum(width, x.data), s->plain->sum(width, x.data), 0, tolerance);
    assert_close(s->kernels->dot(width, x.data, y.data), s->plain->dot(width, x.data, y.data), 0,
                 tolerance);
    array want = array_copy(&y);
    s->kernels->axpy(width, -0.3, x.data, y.data);
    s->plain->axpy(width, -0.3, x.data, want.data);
    assert_arrays_close(s, "axpy", &y, &want, 1);
}

static void sums_keep_the_precision_of_float64(void **state)
{
    (void)state;
    for_each_width(check_sums);
}

static void check_picked(const subject *s, int64_t width)
{
    enum { OFFSET = 3 };
    const void *rows[ROWS];
    for (int i = 0; i < ROWS; i++)
        rows[i] = array_random(s, OFFSET + width).data;
    const wf_picked_rows picked = {ROWS, rows, OFFSET, width};
    array x = array_random(s, width);
    array dots = array_random(s, ROWS);
    array want = array_copy(&dots);
    s->kernels->dot_rows(&picked, x.data, dots.data);
    s->plain->dot_rows(&picked, x.data, want.data);
    assert_arrays_close(s, "dot_rows", &dots, &want, 1 + (double)width);
    array weights = array_random(s, ROWS);
    want = array_copy(&x);
    s->kernels->weigh_rows(&picked, weights.data, x.data);
    s->plain->weigh_rows(&picked, weights.data, want.data);
    assert_arrays_close(s, "weigh_rows", &x, &want, ROWS);
}

static void rows_may_lie_anywhere(void **state)
{
    (void)state;
    for_each_width(check_picked);
}

static void check_max(const subject *s, int64_t width)
{
    array x = array_random(s, width);
    for (int64_t i = 0; i < width; i++)
        array_set(&x, i, array_get(&x, i) - 2);
    assert_close(s->kernels->max(width, x.data), s->plain->max(width, x.data), 0, 0);
    for (int64_t i = 0; i < width; i++) {
        array_set(&x, i, NAN);
        require(isnan(s->kernels->max(width, x.data)) && isnan(s->plain->max(width, x.data)));
        array_set(&x, i, -0.5);
        assert_close(s->kernels->max(width, x.data), -0.5, 0, 0);
        array_set(&x, i, -INFINITY);
    }
    assert_close(s->kernels->max(width, x.data), -INFINITY, 0, 0);
}

static void the_maximum_and_a_nan_are_found_in_any_place(void **state)
{
    (void)state;
    for_each_width(check_max);
}

static void compare_softmax(const subject *s, const array *x, double scale)
{
    array got = array_copy(x);
    array want = array_copy(x);
    const int64_t n = x->count;
    s->kernels->softmax(&(wf_softmax_rows){1, n, n, n, scale, got.data}, got.data);
    s->plain->softmax(&(wf_softmax_rows){1, n, n, n, scale, x->data}, want.data);
    assert_arrays_close(s, "softmax", &got, &want, 2);
    array grad = array_random(s, x->count);
    array want_grad = array_copy(&grad);
    s->kernels->softmax_grad(x->count, scale, want.data, grad.data);
    s->plain->softmax_grad(x->count, scale, want.data, want_grad.data);
    assert_arrays_close(s, "softmax_grad", &grad, &want_grad, 2 * fabs(scale));
}

/* The gaps between rows must stay as they are. */
static void compare_causal_softmax(const subject *s, int64_t width, int64_t seen)
{
    enum { QUERIES = 7, GAP = 3 };
    const array x = array_random(s, QUERIES * (width + GAP));
    array got = array_copy(&x);
    array want = array_copy(&x);
    wf_softmax_rows rows = {QUERIES, width, width + GAP, seen, 0.7, x.data};
    s->kernels->softmax(&rows, got.data);
    s->plain->softmax(&rows, want.data);
    assert_arrays_close(s, "causal softmax", &got, &want, 2);
    for (rows.window = QUERIES; rows.window < width; rows.window += 1 + width / 3) {
        s->kernels->softmax(&rows, got.data);
        s->plain->softmax(&rows, want.data);
        assert_arrays_close(s, "softmax in a window", &got, &want, 2);
    }
    rows.window = 0;
    const array bias = array_random(s, width);
    for (int64_t i = 1; i < width; i += 3)
        array_set(&bias, i, -INFINITY);
    rows.bias = bias.data;
    s->kernels->softmax(&rows, got.data);
    s->plain->softmax(&rows, want.data);
    assert_arrays_close(s, "masked softmax", &got, &want, 2);
}

static void check_softmax(const subject *s, int64_t width)
{
    compare_causal_softmax(s, width, 1);
    compare_causal_softmax(s, width, width / 2 + 1);
    array x = array_random(s, width);
    compare_softmax(s, &x, 0.7);
    compare_softmax(s, &x, -4096);
    if (width == 0)
        return;
    array_set(&x, width / 2, -INFINITY);
    compare_softmax(s, &x, 1);
    array_set(&x, width - 1, NAN);
    compare_softmax(s, &x, 1);
}

static void softmax_matches_with_huge_masked_and_nan_scores(void **state)
{
    (void)state;
    for_each_width(check_softmax);
}

static void compare_log_totals(const subject *s, const array *x)
{
    assert_close(s->kernels->log_total(x->count, x->data), s->plain->log_total(x->count, x->data),
                 4 * s->epsilon, 4 * s->epsilon);
    array got = array_copy(x);
    array want = array_copy(x);
    s->kernels->log_total_grad(x->count, got.data, -0.7, 0.01, got.data);
    s->plain->log_total_grad(x->count, x->data, -0.7, 0.01, want.data);
    assert_arrays_close(s, "log_total_grad", &got, &want, 4);
}

static void check_log_total(const subject *s, int64_t width)
{
    array x = array_random(s, width);
    compare_log_totals(s, &x);
    for (int64_t i = 0; i < width; i += 1 + width / 3) {
        array_set(&x, i, 5000);
        compare_log_totals(s, &x);
        array_set(&x, i, NAN);
        compare_log_totals(s, &x);
        array_set(&x, i, i + 1 < width ? -INFINITY : 0);
        compare_log_totals(s, &x);
    }
}

static void log_totals_match_with_huge_masked_and_nan_logits(void **state)
{
    (void)state;
    for_each_width(check_log_total);
}

static void compare_norms(const subject *s, int64_t width, bool centred)
{
    const int64_t rows = 19; /* more than the lanes of any vector */
    array x = array_random(s, rows * width);
    for (int64_t i = 0; i < width; i++) /* one row far from zero, where E x^2 - (E x)^2 fails */
        array_set(&x, i, array_get(&x, i) + 30);
    wf_norm norm = {
        rows, width, 0.1, x.data, array_random(s, width).data, array_random(s, width).data,
    };
    norm.bias = centred ? norm.bias : NULL;
    array dy = array_random(s, rows * width);
    const char *const names[] = {"y", "dx", "dscale", "dbias"};
    array out[2][4];
    for (int side = 0; side < 2; side++) {
        const wf_kernels *kernels = side ? s->plain : s->kernels;
        array *o = out[side];
        for (int i = 0; i < 4; i++)
            o[i] = array_random(s, i < 2 ? rows * width : width);
        if (width % 2 || width == 32) {
            o[1] = array_copy(&dy);
            norm.dx_addend = o[1].data;
        }
        kernels->layer_norm(&norm, o[0].data);
        kernels->layer_norm_grad(&norm, dy.data, o[1].data, o[2].data, o[3].data);
    }
    for (int i = 0; i < (centred ? 4 : 3); i++)
        assert_arrays_close(s, names[i], &out[0][i], &out[1][i], 200);
}

static void check_layer_norm(const subject *s, int64_t width)
{
    compare_norms(s, width, true);
    compare_norms(s, width, false);
}

static void layer_and_rms_norm_and_their_gradients_match(void **state)
{
    (void)state;
    for_each_width(check_layer_norm);
}

/* Rows start anywhere in a page, and the page's number passes 32 bits. */
static void check_dropout(const subject *s, int64_t width)
{
    enum { GAP = 3 };
    const array x = array_random(s, ROWS * (width + GAP));
    array got = array_copy(&x);
    array want = array_copy(&x);
    wf_dropout_rows rows = {
        .rows = ROWS,
        .width = width,
        .stride = width + GAP,
        .first = (INT64_C(1) << 35) - 77,
        .pitch = width + 41,
        .rate = 0.3,
        .seed = 0x123456789abcdef,
        .site = 0xfedcba9876543210,
        .step = 0x500000007,
        .x = x.data,
    };
    s->kernels->dropout(&rows, got.data);
    s->plain->dropout(&rows, want.data);
    assert_arrays_close(s, "dropout", &got, &want, 0);
    rows.jitters = true;
    s->kernels->dropout(&rows, got.data);
    s->plain->dropout(&rows, want.data);
    assert_arrays_close(s, "jitter", &got, &want, 2);
}

static void dropout_draws_the_bits_of_the_reference_generator(void **state)
{
    (void)state;
    for_each_width(check_dropout);
}

static void check_draws(const subject *s, int64_t count)
{
    for (int normal = 0; normal < 2; normal++) {
        const wf_draw_run draws = {count, (INT64_C(1) << 36) - 37, 5ULL << 33, 7, 11, normal};
        array got = array_random(s, count);
        array want = array_random(s, count);
        s->kernels->draw(&draws, got.data);
        s->plain->draw(&draws, want.data);
        for (int64_t i = 0; i < count; i++)
            assert_true(fabs(array_get(&got, i) - array_get(&want, i)) <= (normal ? 2e-6 : 0));
    }
}

static void draws_are_those_of_the_reference_generator(void **state)
{
    (void)state;
    for_each_width(check_draws);
}

/* Each mean is within five standard errors. The draws 16 apart share a radius. */
static void normal_draws_have_the_moments_of_independent_normals(void **state)
{
    (void)state;
    enum { COUNT = 1 << 17 };
    static float z[COUNT + WF_DRAW_BLOCKS];
    wf_kernel_set_active()->float32->draw(&(wf_draw_run){WF_COUNT(z), 3, 1, 2, 3, true}, z);
    double means[5] = {0};
    for (int i = 0; i < COUNT; i++) {
        const double x = z[i];
        const double y = z[i + WF_DRAW_BLOCKS];
        const double terms[] = {x, (x * x - 1) / sqrt(2), (pow(x, 4) - 3) / sqrt(96), x * y,
                                (x * x - 1) * (y * y - 1) / 2};
        for (int j = 0; j < WF_COUNT(means); j++)
            means[j] += terms[j] / COUNT;
    }
    for (int j = 0; j < WF_COUNT(means); j++)
        assert_true(fabs(means[j]) < 5 / sqrt(COUNT));
}

static void check_rotate(const subject *s, int64_t half)
{
    for (int64_t shared = 0; shared < 2; shared++) {
        int64_t table = shared ? half : ROWS * half;
        wf_rotation rotation = {
            .rows = ROWS,
            .half = half,
            .x = array_random(s, ROWS * 2 * half).data,
            .cosines = array_random(s, table).data,
            .sines = array_random(s, table).data,
            .table_row = shared ? 0 : half,
        };
        array got = array_random(s, ROWS * 2 * half);
        array want = array_random(s, ROWS * 2 * half);
        s->kernels->rotate(&rotation, got.data);
        s->plain->rotate(&rotation, want.data);
        assert_arrays_close(s, "rotate", &got, &want, 2);
    }
}

static void rotations_match(void **state)
{
    (void)state;
    for_each_width(check_rotate);
}

static void step_in_place(const wf_kernels *kernels, const array *slots, const array *grad)
{
    kernels->adam(&(wf_adam_step){
        .count = grad->count,
        .weight = slots[0].data,
        .mean = slots[1].data,
        .square = slots[2].data,
        .grad = grad->data,
        .new_weight = slots[0].data,
        .new_mean = slots[1].data,
        .new_square = slots[2].data,
        .grad_scale = 0.5,
        .rate = 0.3,
        .beta1 = 0.9,
        .beta2 = 0.95,
        .epsilon = 0.01,
        .decay = 0.02,
    });
}

static void check_adam(const subject *s, int64_t count)
{
    array got[] = {array_random(s, count), array_random(s, count), array_random(s, count)};
    for (int64_t i = 0; i < count; i++)
        array_set(&got[2], i, fabs(array_get(&got[2], i)));
    array want[] = {array_copy(&got[0]), array_copy(&got[1]), array_copy(&got[2])};
    array grad = array_random(s, count);
    step_in_place(s->kernels, got, &grad);
    step_in_place(s->plain, want, &grad);
    for (int i = 0; i < 3; i++)
        assert_arrays_close(s, "adam", &got[i], &want[i], 4);
}

static void adam_matches_in_place(void **state)
{
    (void)state;
    for_each_width(check_adam);
}

/* Runs of equal ids, from 1 to 40 long. */
static void check_lookups(const subject *s, int64_t count)
{
    enum { ENTRIES = 11, MOST = 4096 };
    int32_t ids[MOST];
    count = count < MOST ? count : MOST;
    for (int64_t i = 0, run = 0; i < count; run++)
        for (int64_t left = run % 3 ? 1 : run * 7 % 40 + 1; left > 0 && i < count; left--)
            ids[i++] = (int32_t)(run * 5 % ENTRIES);
    array x = array_random(s, count);
    array got = array_random(s, ENTRIES);
    array want = array_copy(&got);
    assert_true(s->kernels->scatter(count, ids, ENTRIES, got.data, x.data));
    assert_true(s->plain->scatter(count, ids, ENTRIES, want.data, x.data));
    assert_arrays_close(s, "scatter", &got, &want, 2 + (double)count / 4);
    assert_true(s->kernels->look_up(count, ids, ENTRIES, got.data, x.data));
    for (int64_t i = 0; i < count; i++)
        assert_close(array_get(&x, i), array_get(&got, ids[i]), 0, 0);
    for (int64_t i = count - 1; i >= 0 && i >= count - 20; i--) {
        ids[i] = count % 2 ? -1 : ENTRIES;
        assert_false(s->kernels->look_up(count, ids, ENTRIES, got.data, x.data));
        assert_false(s->kernels->scatter(count, ids, ENTRIES, got.data, x.data));
    }
}

static void lookups_match_and_refuse_bad_ids(void **state)
{
    (void)state;
    for_each_width(check_lookups);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_may_lie_anywhere),
        cmocka_unit_test(sums_keep_the_precision_of_float64),
        cmocka_unit_test(the_maximum_and_a_nan_are_found_in_any_place),
        cmocka_unit_test(softmax_matches_with_huge_masked_and_nan_scores),
        cmocka_unit_test(log_totals_match_with_huge_masked_and_nan_logits),
        cmocka_unit_test(layer_and_rms_norm_and_their_gradients_match),
        cmocka_unit_test(draws_are_those_of_the_reference_generator),
        cmocka_unit_test(normal_draws_have_the_moments_of_independent_normals),
        cmocka_unit_test(dropout_draws_the_bits_of_the_reference_generator),
        cmocka_unit_test(rotations_match),
        cmocka_unit_test(adam_matches_in_place),
        cmocka_unit_test(lookups_match_and_refuse_bad_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
