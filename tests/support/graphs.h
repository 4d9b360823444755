/* Small graphs with known values. */
#ifndef WF_TESTS_GRAPHS_H
#define WF_TESTS_GRAPHS_H

#include "src/graph/build.h"
#include "tests/support/trial.h"

/* A test whose state is a new float64 graph. */
#define GRAPH_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_graph, tear_down_graph)

int set_up_graph(void **state);
int tear_down_graph(void **state);

wf_value *constant(wf_graph *g, wf_dtype dtype, const wf_shape *shape, const void *values);
wf_value *reals(wf_graph *g, const wf_shape *shape, const double *values);
/* 0, 1, 2, ... in the graph's real type. */
wf_value *counting(wf_graph *g, wf_dim dim);

void assert_elements(const wf_tensor *t, const double *expected, int count);
/* Computes `x` on one device. */
void assert_values(wf_graph *g, wf_value *x, const double *expected, int count);
/* That building `x` failed with this message. Recovers the graph. */
void assert_refused(wf_graph *g, const wf_value *x, const char *message);

/* The last two arguments of assert_elements and assert_values. */
#define VALUES(...) (const double[]){__VA_ARGS__}, WF_COUNT(((const double[]){__VA_ARGS__}))

#endif
