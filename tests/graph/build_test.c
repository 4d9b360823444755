/* Building graphs: named dimensions, errors, differentiation, scans and resizing. */
#include <math.h>

#include "src/graph/autodiff.h"
#include "src/graph/copy.h"
#include "src/graph/scan.h"
#include "tests/support/graphs.h"

static wf_value *two_by_three(wf_graph *g)
{
    return reals(g, WF_SHAPE({"row", 2}, {"col", 3}), (double[]){1, 2, 3, 4, 5, 6});
}

static wf_value *gradient_of(wf_graph *g, wf_value *y, wf_value *x)
{
    wf_value *gradient = NULL;
    wf_gradients(g, &y, NULL, 1, &x, 1, &gradient);
    return gradient;
}

static void operands_meet_by_name_whatever_their_order(void **state)
{
    wf_graph *g = *state;
    wf_value *x = two_by_three(g);
    wf_value *transposed = wf_move_last(g, x, "row");
    assert_values(g, transposed, VALUES(1, 4, 2, 5, 3, 6));
    assert_values(g, wf_add(g, x, transposed), VALUES(2, 4, 6, 8, 10, 12));
    assert_values(g, wf_mul(g, counting(g, (wf_dim){"row", 2}), x), VALUES(0, 0, 0, 4, 5, 6));
    assert_values(g, wf_dot(g, x, transposed, WF_NAMES("col")), VALUES(14, 77));
}

static void arrangements_move_the_right_elements(void **state)
{
    wf_graph *g = *state;
    wf_value *x = two_by_three(g);
    assert_values(g, wf_slice(g, x, "col", 1, 2), VALUES(2, 3, 5, 6));
    assert_values(g, wf_shift(g, x, "col", 1, -1), VALUES(-1, 1, 2, -1, 4, 5));
    assert_values(g, wf_pad(g, x, "row", 1, 0, 9), VALUES(9, 9, 9, 1, 2, 3, 4, 5, 6));
    assert_values(g, wf_concat(g, x, wf_neg(g, x), "col"),
                  VALUES(1, 2, 3, -1, -2, -3, 4, 5, 6, -4, -5, -6));
    assert_values(g, wf_reshape(g, x, WF_NAMES("col", "row"), WF_SHAPE({"all", 6})),
                  VALUES(1, 4, 2, 5, 3, 6));
    assert_values(g, wf_cumsum(g, x, "col", true), VALUES(6, 5, 3, 15, 11, 6));
}

static void many_short_rows_are_mapped_reduced_and_turned(void **state)
{
    wf_graph *g = *state;
    wf_value *rows = counting(g, (wf_dim){"row", 1001});
    wf_value *bias = reals(g, WF_SHAPE({"col", 3}), (double[]){1, 10, 100});
    wf_value *x = wf_sub(g, wf_mul(g, rows, bias), bias); /* (row - 1) bias */
    assert_values(g, wf_sum(g, x, WF_NAMES("row")), VALUES(499499, 4994990, 49949900));
    assert_values(g, wf_max(g, x, WF_NAMES("row")), VALUES(999, 9990, 99900));
    assert_values(g, wf_slice(g, x, "row", 1000, 1), VALUES(999, 9990, 99900));
    wf_value *back = wf_move_last(g, wf_neg(g, wf_move_last(g, x, "row")), "col");
    assert_values(g, wf_slice(g, back, "row", 3, 2), VALUES(-2, -20, -200, -3, -30, -300));
}

static void top_k_breaks_ties_by_position(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SHAPE({"i", 5}), (double[]){1, 7, 3, 7, 3});
    assert_values(g, wf_top_k(g, x, "i", (wf_dim){"k", 3}), VALUES(1, 3, 2));
}

static void logsumexp_survives_huge_and_absent_terms(void **state)
{
    wf_graph *g = *state;
    wf_value *x =
        reals(g, WF_SHAPE({"case", 2}, {"i", 2}), (double[]){1000, 1000, -INFINITY, -INFINITY});
    assert_values(g, wf_logsumexp(g, x, WF_NAMES("i")), VALUES(1000 + log(2), -INFINITY));
}

static void equal_nodes_are_one_node(void **state)
{
    wf_graph *g = *state;
    wf_value *x = two_by_three(g);
    assert_ptr_equal(wf_sum(g, x, WF_NAMES("row")), wf_sum(g, x, WF_NAMES("row")));
    assert_ptr_not_equal(wf_sum(g, x, WF_NAMES("row")), wf_sum(g, x, WF_NAMES("col")));
}

static void shapes_that_do_not_fit_are_refused_with_both(void **state)
{
    wf_graph *g = *state;
    wf_value *x = two_by_three(g);
    wf_graph_scope(g, "model.lua:12");
    wf_value *wider = counting(g, (wf_dim){"col", 4});
    assert_refused(g, wf_add(g, x, wider), "'col' has the size 3 in [row=2, col=3] but 4");
    assert_refused(g, wf_sum(g, x, WF_NAMES("cool")), "'cool'");
    assert_refused(g, wf_rename(g, x, WF_NAMES("row"), WF_NAMES("col")), "'col' twice");
    assert_refused(g, wf_slice(g, x, "col", 2, 2), "not within [row=2, col=3]");
    assert_refused(g, wf_reshape(g, x, WF_NAMES("col"), WF_SHAPE({"a", 2})), "has 3 elements");
    assert_refused(g, wf_fill(g, WF_FLOAT64, WF_SHAPE({"a", INT64_MAX}, {"b", 4}), 0), "more than");
    assert_values(g, wf_sum(g, x, NULL), VALUES(21));
}

static void the_first_error_is_kept_and_later_builders_give_nothing(void **state)
{
    wf_graph *g = *state;
    wf_value *x = two_by_three(g);
    wf_value *bad = wf_sum(g, x, WF_NAMES("first"));
    assert_null(wf_sum(g, x, WF_NAMES("second")));
    assert_refused(g, wf_exp(g, wf_add(g, bad, x)), "'first'");
}

static void a_value_of_another_graph_is_refused(void **state)
{
    wf_graph *other = new_graph(WF_FLOAT64);
    assert_refused(*state, wf_exp(*state, two_by_three(other)), "another model");
    wf_graph_free(other);
}

static void gradients_can_be_differentiated_again(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SCALAR, (double[]){2});
    wf_value *slope = gradient_of(g, wf_mul(g, x, wf_square(g, x)), x);
    wf_value *curvature = gradient_of(g, slope, x);
    assert_values(g, slope, VALUES(12));
    assert_values(g, curvature, VALUES(12));
    assert_values(g, gradient_of(g, curvature, x), VALUES(6));
}

static void a_gradient_is_zero_where_nothing_flows(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SHAPE({"i", 2}), (double[]){3, 4});
    assert_values(g, gradient_of(g, wf_mul(g, x, wf_stop_gradient(g, x)), x), VALUES(3, 4));
    assert_values(g, gradient_of(g, two_by_three(g), x), VALUES(0, 0));
}

static void a_branch_that_is_not_taken_adds_nothing_to_the_gradient(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SHAPE({"i", 3}), (double[]){-1, 0, 4});
    wf_value *zero = wf_scalar(g, 0);
    wf_value *weight = reals(g, WF_SCALAR, (double[]){8});
    wf_value *y = wf_where(g, wf_gt(g, x, zero), wf_mul(g, weight, wf_sqrt(g, x)), wf_square(g, x));
    wf_value *slope = gradient_of(g, y, x);
    assert_values(g, slope, VALUES(-2, 0, 2));
    assert_values(g, gradient_of(g, y, weight), VALUES(2));
    wf_value *root = wf_sqrt(g, wf_neg(g, weight));
    assert_values(g, gradient_of(g, wf_where(g, wf_gt(g, x, weight), root, x), weight), VALUES(0));
    wf_value *shared = wf_exp(g, x);
    wf_value *both = wf_add(g, shared, wf_where(g, wf_gt(g, x, zero), shared, zero));
    assert_values(g, gradient_of(g, both, x), VALUES(exp(-1), 1, 2 * exp(4)));
}

static void tied_maxima_share_the_gradient(void **state)
{
    wf_graph *g = *state;
    wf_value *x = reals(g, WF_SHAPE({"i", 3}), (double[]){5, 1, 5});
    assert_values(g, gradient_of(g, wf_max(g, x, NULL), x), VALUES(0.5, 0, 0.5));
}

/* total = rate * total + x for each x, from 0. Sets `totals` to what each turn began with. */
static wf_value *discounted_sum(wf_graph *g, wf_value *xs, wf_value *rate, bool reverse,
                                wf_value **totals)
{
    wf_scan *scan = wf_scan_begin(g, "t", reverse);
    wf_graph *body = wf_scan_body(scan);
    wf_value *total = wf_scan_carry(scan, wf_scalar(g, 0));
    wf_value *next = wf_add(body, wf_mul(body, rate, total), wf_scan_each(scan, xs));
    wf_value *last = NULL;
    wf_scan_end(scan, &next, &total, 1, &last, totals);
    return last;
}

static void a_scan_runs_either_way_and_differentiates_what_it_captures(void **state)
{
    wf_graph *g = *state;
    wf_value *xs = reals(g, WF_SHAPE({"t", 3}), (double[]){1, 2, 3});
    wf_value *rate = reals(g, WF_SCALAR, (double[]){10});
    wf_value *totals = NULL;
    assert_values(g, discounted_sum(g, xs, rate, true, &totals), VALUES(321));
    assert_values(g, totals, VALUES(32, 3, 0));
    wf_value *last = discounted_sum(g, xs, rate, false, &totals);
    assert_values(g, totals, VALUES(0, 1, 12));
    assert_values(g, gradient_of(g, last, xs), VALUES(100, 10, 1));
    assert_values(g, gradient_of(g, last, rate), VALUES(22));
}

static void a_scan_may_capture_all_of_what_it_scans(void **state)
{
    wf_graph *g = *state;
    wf_value *xs = reals(g, WF_SHAPE({"t", 3}), (double[]){1, 2, 3});
    wf_scan *scan = wf_scan_begin(g, "t", false);
    wf_graph *body = wf_scan_body(scan);
    wf_value *term = wf_sum(body, wf_mul(body, wf_scan_each(scan, xs), xs), NULL);
    wf_value *terms = NULL;
    wf_scan_end(scan, NULL, &term, 1, NULL, &terms);
    assert_values(g, terms, VALUES(6, 12, 18));
    assert_values(g, gradient_of(g, terms, xs), VALUES(12, 12, 12));
}

static void a_carry_must_keep_its_shape(void **state)
{
    wf_graph *g = *state;
    wf_value *xs = wf_rename(g, two_by_three(g), WF_NAMES("row"), WF_NAMES("t"));
    wf_value *totals = NULL;
    assert_refused(g, discounted_sum(g, xs, wf_scalar(g, 1), false, &totals),
                   "starts as [] but becomes [col=3]");
}

static void a_resized_graph_takes_its_means_over_the_new_size(void **state)
{
    wf_graph *g = *state;
    wf_graph_export(g, "mean", wf_mean(g, counting(g, (wf_dim){"batch", 3}), NULL));
    wf_error err = {0};
    wf_graph *resized = wf_graph_resize(g, WF_SHAPE({"batch", 11}), &err);
    assert_ok(resized, err);
    assert_values(resized, wf_graph_exported(resized, "mean"), VALUES(5));
    assert_values(g, wf_graph_exported(g, "mean"), VALUES(1));
    wf_graph_free(resized);
}

static void a_resized_dimension_keeps_its_size_under_another_name(void **state)
{
    wf_graph *g = *state;
    wf_value *x = counting(g, (wf_dim){"length", 3});
    wf_value *keys = wf_rename(g, x, WF_NAMES("length"), WF_NAMES("keys"));
    wf_graph_export(g, "sum", wf_sum(g, wf_add(g, keys, counting(g, (wf_dim){"keys", 3})), NULL));
    wf_error err = {0};
    wf_graph *resized = wf_graph_resize(g, WF_SHAPE({"length", 5}), &err);
    assert_ok(resized, err);
    assert_values(resized, wf_graph_exported(resized, "sum"), VALUES(20));
    wf_graph_free(resized);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(operands_meet_by_name_whatever_their_order),
        GRAPH_TEST(arrangements_move_the_right_elements),
        GRAPH_TEST(many_short_rows_are_mapped_reduced_and_turned),
        GRAPH_TEST(top_k_breaks_ties_by_position),
        GRAPH_TEST(logsumexp_survives_huge_and_absent_terms),
        GRAPH_TEST(equal_nodes_are_one_node),
        GRAPH_TEST(shapes_that_do_not_fit_are_refused_with_both),
        GRAPH_TEST(the_first_error_is_kept_and_later_builders_give_nothing),
        GRAPH_TEST(a_value_of_another_graph_is_refused),
        GRAPH_TEST(gradients_can_be_differentiated_again),
        GRAPH_TEST(a_gradient_is_zero_where_nothing_flows),
        GRAPH_TEST(a_branch_that_is_not_taken_adds_nothing_to_the_gradient),
        GRAPH_TEST(tied_maxima_share_the_gradient),
        GRAPH_TEST(a_scan_runs_either_way_and_differentiates_what_it_captures),
        GRAPH_TEST(a_scan_may_capture_all_of_what_it_scans),
        GRAPH_TEST(a_carry_must_keep_its_shape),
        GRAPH_TEST(a_resized_graph_takes_its_means_over_the_new_size),
        GRAPH_TEST(a_resized_dimension_keeps_its_size_under_another_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
