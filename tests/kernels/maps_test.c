#include <float.h>
#include <math.h>

#include "tests/kernels/arrays.h"

enum { ULPS = 3 }; /* relative to the result, in epsilons */

static const double edges[] = {
    0,       -0.0,     1,       -1,       0.5,    -0.5,    2,        INFINITY, -INFINITY, NAN,
    FLT_MIN, -FLT_MIN, FLT_MAX, -FLT_MAX, 1e-45,  -1e-45,  1e-40,    1e-20,    -1e-9,     88.72,
    88.73,   -87.4,    -103.9,  -104.1,   709.78, 709.79,  -708.5,   -745.1,   -745.3,    DBL_MIN,
    DBL_MAX, -DBL_MAX, 5e-324,  1e-310,   0.3466, -0.3466, -0.99999, 1.4142,   0.7071,    1e15,
};

static bool is_gelu_slope(wf_map_id id)
{
    return id == WF_MAP_GELU_GRAD || id == WF_MAP_EXACT_GELU_GRAD;
}

static double tolerance(const subject *s, wf_map_id id, double a, double b, double want)
{
    double smallest = s->dtype == WF_FLOAT32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    double usual = ULPS * fmax(s->epsilon * fabs(want), smallest);
    const bool exact = id == WF_MAP_EXACT_GELU || id == WF_MAP_EXACT_GELU_GRAD;
    if (!exact && id != WF_MAP_GELU && !is_gelu_slope(id))
        return usual;
    /* In the negative tail gelu is about exp(0.07 a^3), or exp(-a^2 / 2) if exact, which magnifies
     * the rounding of that exponent, and scales a subnormal. Its slope crosses zero near -0.75. */
    double tail = fmin(fmax(-a, 0), 30);
    double magnified = usual * (1 + 1.6 * tail + tail * tail * (exact ? 0.5 : 0.072 * tail));
    if (!is_gelu_slope(id))
        return magnified;
    return magnified + fabs(b) * (fabs(a) < 2 ? s->epsilon : 2000 * smallest);
}

static void check_values(const subject *s, wf_map_id id, const array *a, const array *b)
{
    array got = array_copy(a);
    array want = array_copy(a);
    const void *in[] = {a->data, b->data, a->data};
    s->kernels->map[id](a->count, got.data, in, (int64_t[]){1, 1, 1});
    s->plain->map[id](a->count, want.data, in, (int64_t[]){1, 1, 1});
    for (int64_t i = 0; i < a->count; i++) {
        double x = array_get(a, i);
        double y = array_get(b, i);
        double expected = array_get(&want, i);
        if (!within(array_get(&got, i), expected, tolerance(s, id, x, y, expected)))
            test_fail("%s %s: map %d of %.17g and %.17g is %.17g, not %.17g", s->name,
                      wf_dtype_name(s->dtype), id, x, y, array_get(&got, i), expected);
    }
    arrays_release();
}

static void check_whole_range(const subject *s)
{
    enum { COUNT = 6000 };
    double exponents = s->dtype == WF_FLOAT32 ? 150 : 1075;
    const double spans[] = {1, 4, 25, exponents * M_LN2};
    for (wf_map_id id = 0; id < WF_MAP_COUNT; id++) {
        array a = array_random(s, COUNT);
        array b = array_random(s, COUNT);
        for (int i = 0; i < COUNT; i++) {
            double u = array_get(&a, i);
            double any_size = copysign(exp2(u * exponents), array_get(&b, i));
            array_set(&a, i, i % 5 < WF_COUNT(spans) ? u * spans[i % 5] : any_size);
        }
        check_values(s, id, &a, &b);
    }
}

static void maps_are_accurate_over_the_whole_range(void **state)
{
    (void)state;
    for_each_subject(check_whole_range);
}

static void check_edges(const subject *s)
{
    enum { EDGES = WF_COUNT(edges) };
    for (wf_map_id id = 0; id < WF_MAP_COUNT; id++) {
        array a = array_random(s, EDGES * EDGES);
        array b = array_random(s, EDGES * EDGES);
        for (int i = 0; i < EDGES * EDGES; i++) {
            double second = edges[i / EDGES];
            array_set(&a, i, edges[i % EDGES]);
            /* Whether infinity times a slope that underflows is NaN depends on the type. */
            array_set(&b, i, is_gelu_slope(id) && fabs(second) > 1e30 ? 1 : second);
        }
        check_values(s, id, &a, &b);
    }
}

static void maps_agree_on_infinities_nan_and_subnormals(void **state)
{
    (void)state;
    for_each_subject(check_edges);
}

/* Compares one call, in place where it may be, with a call for each element. */
static void check_layout(const subject *s, int64_t count, const int64_t *stride)
{
    array x[3];
    for (int j = 0; j < 3; j++)
        x[j] = array_random(s, count ? (count - 1) * stride[j] + 1 : 0);
    array got = array_random(s, count);
    array want = array_random(s, count);
    int64_t size = wf_dtype_size(s->dtype);
    for (wf_map_id id = 0; id < WF_MAP_COUNT; id++) {
        for (int64_t i = 0; i < count; i++) {
            const void *one[3];
            for (int j = 0; j < 3; j++)
                one[j] = (char *)x[j].data + i * stride[j] * size;
            s->kernels->map[id](1, (char *)want.data + i * size, one, stride);
        }
        const void *in[] = {x[0].data, x[1].data, x[2].data};
        if (stride[0] == 1)
            in[0] = memcpy(got.data, x[0].data, (size_t)(count * size));
        s->kernels->map[id](count, got.data, in, stride);
        assert_arrays_close(s, wf_format("map %d", id).text, &got, &want, 0);
    }
    arrays_release();
}

static void check_layouts(const subject *s)
{
    static const int64_t counts[] = {0, 1, 2, 3, 7, 8, 15, 16, 17, 33, 70};
    static const int64_t strides[][3] = {{1, 1, 1}, {0, 1, 0}, {1, 0, 1}, {0, 0, 0}, {3, 2, 5}};
    for (int i = 0; i < WF_COUNT(counts); i++)
        for (int j = 0; j < WF_COUNT(strides); j++)
            check_layout(s, counts[i], strides[j]);
}

static void an_element_gets_the_same_bits_at_any_count_and_stride(void **state)
{
    (void)state;
    for_each_subject(check_layouts);
}

static double plain_map(wf_map_id id, double a)
{
    double one = 1;
    double result = 0;
    plain_set()->float64->map[id](1, &result, (const void *[]){&a, &one}, (int64_t[]){0, 0});
    return result;
}

static void plain_maps_that_libm_lacks_have_their_known_values(void **state)
{
    (void)state;
    const double euler = 0.57721566490153286;
    assert_close(plain_map(WF_MAP_DIGAMMA, 1), -euler, 1e-14, 0);
    assert_close(plain_map(WF_MAP_DIGAMMA, 0.5), -euler - 2 * M_LN2, 1e-14, 0);
    assert_close(plain_map(WF_MAP_DIGAMMA, -0.75), 4.0 / 3 - euler - M_PI / 2 - 3 * M_LN2, 1e-14,
                 0);
    assert_close(plain_map(WF_MAP_DIGAMMA, INFINITY), INFINITY, 0, 0);
    assert_close(plain_map(WF_MAP_DIGAMMA, -2), NAN, 0, 0);
    assert_close(plain_map(WF_MAP_SIGMOID, log(3)), 0.75, 1e-15, 0);
    assert_close(plain_map(WF_MAP_SOFTPLUS, -700), exp(-700), 1e-15, 0);
    assert_close(plain_map(WF_MAP_SOFTPLUS, 800), 800, 0, 0);
    for (int i = -8; i <= 8; i++) {
        double x = i / 2.0;
        double gelu = x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
        double slope = (plain_map(WF_MAP_GELU, x + 1e-6) - plain_map(WF_MAP_GELU, x - 1e-6)) / 2e-6;
        assert_close(plain_map(WF_MAP_GELU, x), gelu, 1e-14, 1e-15);
        assert_close(plain_map(WF_MAP_GELU_GRAD, x), slope, 0, 1e-8);
        slope = plain_map(WF_MAP_EXACT_GELU, x + 1e-6) - plain_map(WF_MAP_EXACT_GELU, x - 1e-6);
        assert_close(plain_map(WF_MAP_EXACT_GELU, x), x / 2 * (1 + erf(x / M_SQRT2)), 1e-14, 1e-15);
        assert_close(plain_map(WF_MAP_EXACT_GELU_GRAD, x), slope / 2e-6, 0, 1e-8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_are_accurate_over_the_whole_range),
        cmocka_unit_test(maps_agree_on_infinities_nan_and_subnormals),
        cmocka_unit_test(an_element_gets_the_same_bits_at_any_count_and_stride),
        cmocka_unit_test(plain_maps_that_libm_lacks_have_their_known_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
