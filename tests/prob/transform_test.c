/* Constraining transforms: where they land, and their Jacobians. */
#include "src/prob/transform.h"

#include <math.h>

#include "src/graph/autodiff.h"
#include "tests/prob/models.h"
#include "tests/support/training.h"

enum { SIZE = 4 };

typedef struct {
    double low; /* infinite for none */
    double high;
    bool ordered;
} support;

static const support supports[] = {
    {-INFINITY, INFINITY},       {1.5, INFINITY},       {-INFINITY, -2}, {-1, 3},
    {-INFINITY, INFINITY, true}, {0.5, INFINITY, true}, {-1, 3, true},
};

typedef struct {
    double x[SIZE];
    double log_jacobian;
    double slopes[SIZE][SIZE]; /* of x[i] by u[j] */
} image;

static void compute_into(wf_graph *g, wf_value *value, double *out)
{
    wf_tensor *t = compute_value(g, value);
    memcpy(out, wf_tensor_data(t), (size_t)wf_tensor_bytes(t));
    wf_tensor_unref(t);
}

static image transform(support s, const double *point)
{
    const wf_dim dim = {"k", SIZE};
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT64, &err);
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE(dim), point, &err);
    assert_ok(g && t, err);
    wf_value *u = wf_constant(g, t);
    wf_value *low = isfinite(s.low) ? wf_scalar(g, s.low) : NULL;
    wf_value *high = isfinite(s.high) ? wf_scalar(g, s.high) : NULL;
    const wf_constrained x =
        s.ordered ? wf_constrain_ordered(g, u, dim, low, high) : wf_constrain(g, u, low, high);
    image result = {0};
    compute_into(g, x.value, result.x);
    if (x.log_jacobian)
        compute_into(g, wf_sum(g, x.log_jacobian, NULL), &result.log_jacobian);
    for (int i = 0; i < SIZE; i++) {
        wf_value *element = wf_slice(g, x.value, dim.name, i, 1);
        wf_value *slopes = NULL;
        wf_gradients(g, &element, NULL, 1, &u, 1, &slopes);
        compute_into(g, slopes, result.slopes[i]);
    }
    wf_tensor_unref(t);
    wf_graph_free(g);
    return result;
}

static void values_land_in_the_support(void **state)
{
    (void)state;
    for (const support *s = supports; s < supports + WF_COUNT(supports); s++) {
        const image at = transform(*s, (double[]){3, -20, 0, 20});
        for (int i = 0; i < SIZE; i++) {
            assert_true(at.x[i] > s->low && at.x[i] < s->high);
            assert_true(!s->ordered || i == 0 || at.x[i] > at.x[i - 1]);
        }
    }
}

/* Each Jacobian matrix is lower triangular, so its determinant is the product of its diagonal. */
static void the_jacobian_is_that_of_the_map(void **state)
{
    (void)state;
    for (const support *s = supports; s < supports + WF_COUNT(supports); s++) {
        const image at = transform(*s, (double[]){0.3, -1.2, 2.5, -0.1});
        double log_determinant = 0;
        for (int i = 0; i < SIZE; i++) {
            log_determinant += log(fabs(at.slopes[i][i]));
            for (int j = i + 1; j < SIZE; j++)
                assert_close(at.slopes[i][j], 0, 0, 0);
        }
        assert_close(at.log_jacobian, log_determinant, 1e-12, 1e-12);
    }
}

static void far_points_keep_a_finite_jacobian_and_gradient(void **state)
{
    (void)state;
    const image interval = transform((support){0, 1}, (double[]){800, -800, 0, 0});
    assert_close(interval.log_jacobian, -1600 - 4 * M_LN2, 1e-12, 0);
    const image ordered = transform((support){-INFINITY, INFINITY, true}, (double[]){800, 0, 0, 0});
    assert_close(ordered.slopes[SIZE - 1][0], 1, 0, 0);
}

/* `kept` are the elements that fix the others. Each depends only on the free values up to its own.
 */
static void check_volume(wf_constrained (*map)(wf_graph *g, wf_value *u), const int *kept)
{
    enum { FREE = 6 };
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT64, &err);
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"free", FREE}),
                                 (double[]){0.3, -1.2, 2.5, -0.1, 0.7, -2}, &err);
    assert_ok(g && t, err);
    wf_value *u = wf_constant(g, t);
    const wf_constrained x = map(g, u);
    require(x.value);
    const wf_names dims = wf_shape_names(&x.value->shape);
    wf_value *all =
        wf_reshape(g, x.value, &dims, WF_SHAPE({"all", wf_shape_count(&x.value->shape)}));
    double log_determinant = 0;
    for (int i = 0; i < FREE; i++) {
        wf_value *element = wf_slice(g, all, "all", kept[i], 1);
        wf_value *gradient = NULL;
        double slopes[FREE];
        wf_gradients(g, &element, NULL, 1, &u, 1, &gradient);
        compute_into(g, gradient, slopes);
        log_determinant += log(fabs(slopes[i]));
        for (int j = i + 1; j < FREE; j++)
            assert_close(slopes[j], 0, 0, 0);
    }
    double log_jacobian;
    compute_into(g, wf_sum(g, x.log_jacobian, NULL), &log_jacobian);
    assert_close(log_jacobian, log_determinant, 1e-12, 1e-12);
    wf_tensor_unref(t);
    wf_graph_free(g);
}

static wf_constrained to_simplex(wf_graph *g, wf_value *u)
{
    return wf_constrain_simplex(g, u, "free", (wf_dim){"k", 7});
}

static wf_constrained to_correlation(wf_graph *g, wf_value *u)
{
    return wf_constrain_correlation(g, u, "free", (wf_dim[]){{"i", 4}, {"j", 4}});
}

static void so_it_is_where_the_value_has_more_elements_than_are_free(void **state)
{
    (void)state;
    check_volume(to_simplex, (int[]){0, 1, 2, 3, 4, 5});
    check_volume(to_correlation, (int[]){4, 8, 9, 12, 13, 14});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_land_in_the_support),
        cmocka_unit_test(the_jacobian_is_that_of_the_map),
        cmocka_unit_test(so_it_is_where_the_value_has_more_elements_than_are_free),
        cmocka_unit_test(far_points_keep_a_finite_jacobian_and_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
