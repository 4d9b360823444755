#include "src/graph/symmetric.h"

#include <math.h>

#include "src/graph/linalg.h"
#include "tests/support/graphs.h"

static wf_value *seeded(wf_graph *g, const wf_shape *shape)
{
    wf_tensor *t = seeded_tensor(wf_graph_real(g), shape, "x");
    wf_value *x = wf_constant(g, t);
    wf_tensor_unref(t);
    return x;
}

static wf_value *outer(wf_graph *g, wf_value *x)
{
    return wf_dot(g, x, wf_rename(g, x, WF_NAMES("i"), WF_NAMES("j")), WF_NAMES("row"));
}

static wf_value *times(wf_graph *g, wf_value *a, wf_value *b)
{
    return wf_dot(g, wf_rename(g, a, WF_NAMES("j"), WF_NAMES("k")),
                  wf_rename(g, b, WF_NAMES("i"), WF_NAMES("k")), WF_NAMES("k"));
}

static void assert_within(wf_graph *g, wf_value *got, wf_value *want, double tolerance)
{
    wf_value *gap = wf_max(g, wf_abs(g, wf_sub(g, got, want)), NULL);
    wf_tensor *t = NULL;
    wf_error err = {0};
    assert_ok(wf_evaluate(&(wf_request){g, &gap, 1}, NULL, NULL, (wf_key){0}, &t, &err), err);
    assert_close(wf_tensor_get(t, 0), 0, 0, tolerance);
    wf_tensor_unref(t);
}

static wf_value *gram_matrix(wf_graph *g, wf_value *x)
{
    return wf_unpack_symmetric(g, wf_gram(g, x, WF_NAMES("batch"), "i", "pair"), "pair",
                               wf_shape_dim(&x->shape, "i"), "j");
}

static void gram_is_the_product_across_panels_and_stretches(void **state)
{
    wf_graph *g = *state;
    static const int64_t sizes[][2] = {{0, 3}, {1, 1}, {7, 48}, {530, 49}, {40, 131}};
    for (int i = 0; i < WF_COUNT(sizes); i++) {
        const wf_dim side = {"i", sizes[i][1]};
        wf_value *x = seeded(g, WF_SHAPE({"row", sizes[i][0]}, {"batch", 2}, side));
        assert_within(g, gram_matrix(g, x), outer(g, x), 1e-11);
        assert_within(g, gram_matrix(g, wf_cast(g, x, WF_FLOAT32)), outer(g, x), 1e-3);
    }
}

static void the_inverse_of_a_singular_matrix_with_a_ridge_undoes_it(void **state)
{
    wf_graph *g = *state;
    static const int64_t sizes[] = {1, 2, 32, 33, 97, 201};
    for (int i = 0; i < WF_COUNT(sizes); i++) {
        const wf_dim side = {"i", sizes[i]};
        wf_value *x = outer(g, seeded(g, WF_SHAPE({"batch", 2}, {"row", 20}, side)));
        wf_value *ridge = reals(g, WF_SHAPE({"batch", 2}), (double[]){1, 1e-3});
        wf_value *eye = wf_eye(g, side, "j");
        assert_within(
            g,
            times(g, wf_ridge_inverse(g, x, ridge, "i", "j"), wf_add(g, x, wf_mul(g, eye, ridge))),
            eye, 1e-9);
    }
}

/* The matrix with these eigenvalues, along "j", and the columns of a reflection as its vectors. */
static wf_value *with_spectrum(wf_graph *g, wf_value *values)
{
    const wf_dim side = {"i", wf_shape_size(&values->shape, "j")};
    wf_value *v = seeded(g, WF_SHAPE({"row", 1}, side));
    wf_value *q = wf_sub(g, wf_eye(g, side, "j"),
                         wf_div(g, wf_scale(g, outer(g, v), 2), wf_dot(g, v, v, NULL)));
    return times(g, wf_mul(g, q, values), q);
}

static void negative_eigenvalues_count_as_zero_in_an_inverse(void **state)
{
    wf_graph *g = *state;
    wf_value *values = wf_offset(g, counting(g, (wf_dim){"j", 70}), -3);
    wf_value *wanted = wf_div(g, wf_scalar(g, 1), wf_offset(g, wf_relu(g, values), 0.5));
    assert_within(g, wf_ridge_inverse(g, with_spectrum(g, values), wf_scalar(g, 0.5), "i", "j"),
                  with_spectrum(g, wanted), 1e-12);
}

static void a_matrix_that_is_not_finite_gives_nan(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SHAPE({"batch", 2}, {"i", 2}, {"j", 2}),
                        (double[]){1, INFINITY, INFINITY, 1, 1, 0, 0, 3});
    assert_values(g, wf_ridge_inverse(g, x, wf_scalar(g, 1), "i", "j"),
                  VALUES(NAN, NAN, NAN, NAN, 0.5, 0, 0, 0.25));
    assert_values(g, wf_eigen(g, x, "i", "j").values, VALUES(NAN, NAN, 1, 3));
}

static void check_eigensystem(wf_graph *g, wf_value *x, double scale)
{
    const wf_eigensystem e = wf_eigen(g, wf_scale(g, x, scale), "i", "j");
    wf_value *turned = wf_transpose(g, e.vectors, "i", "j");
    assert_within(g, times(g, e.vectors, turned), wf_eye(g, wf_shape_dim(&x->shape, "i"), "j"),
                  1e-13);
    assert_within(g, times(g, wf_mul(g, e.vectors, wf_scale(g, e.values, 1 / scale)), turned), x,
                  1e-11);
}

static void eigenvectors_are_orthonormal_and_give_the_matrix_back(void **state)
{
    wf_graph *g = *state;
    static const int64_t sizes[] = {1, 2, 3, 61};
    for (int i = 0; i < WF_COUNT(sizes); i++) {
        const wf_dim side = {"i", sizes[i]};
        wf_value *x = seeded(g, WF_SHAPE(side, {"j", side.size}));
        check_eigensystem(g, wf_add(g, x, wf_transpose(g, x, "i", "j")), 1e200);
        check_eigensystem(g, outer(g, seeded(g, WF_SHAPE({"row", 2}, side))), 1e-200);
        check_eigensystem(g, wf_eye(g, side, "j"), 1);
        check_eigensystem(g, wf_fill(g, WF_FLOAT64, &x->shape, 0), 1);
        check_eigensystem(g, wf_fill(g, WF_FLOAT64, &x->shape, 1), 1);
    }
}

static void eigenvalues_rise_and_may_repeat(void **state)
{
    wf_graph *g = *state;
    wf_value *values =
        wf_floor(g, wf_scale(g, wf_offset(g, counting(g, (wf_dim){"j", 40}), -9), 0.3));
    assert_within(g, wf_eigen(g, with_spectrum(g, values), "i", "j").values, values, 1e-13);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(gram_is_the_product_across_panels_and_stretches),
        GRAPH_TEST(the_inverse_of_a_singular_matrix_with_a_ridge_undoes_it),
        GRAPH_TEST(negative_eigenvalues_count_as_zero_in_an_inverse),
        GRAPH_TEST(a_matrix_that_is_not_finite_gives_nan),
        GRAPH_TEST(eigenvectors_are_orthonormal_and_give_the_matrix_back),
        GRAPH_TEST(eigenvalues_rise_and_may_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
