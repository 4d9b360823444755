/* The cases of a reference file as graphs, which are run on one device and on split layouts. */
#ifndef WF_TESTS_REFERENCE_GRAPH_CASES_H
#define WF_TESTS_REFERENCE_GRAPH_CASES_H

#include "src/graph/build.h"
#include "tests/support/training.h"

enum { CASE_OUTPUTS = 32 };

/* One case as a float32 graph, with what its outputs should be. */
typedef struct {
    const json_t *given;
    const json_t *expect;
    wf_graph *g;
    wf_bundle weights;
    wf_tensor *noise; /* optional: stands for every normal draw */
    int count;
    wf_value *outputs[CASE_OUTPUTS];
    wf_tensor *expected[CASE_OUTPUTS];
} graph_case;

/* Lists of a mesh and a layout, which end with NULL. */
typedef const char *const case_sharding[2];

/* Builds each case of a file, and compares its outputs on one device and on all `shardings`. */
void check_graph_cases(const char *path, void (*build)(graph_case *c),
                       const case_sharding *shardings);

/* Nested lists as a constant of the case's graph. */
wf_value *case_constant(const graph_case *c, const json_t *lists, const wf_names *names);
wf_value *case_given(const graph_case *c, const char *key, const wf_names *names);
/* Takes over `want`. */
void case_expect_tensor(graph_case *c, wf_value *value, wf_tensor *want);
/* Compares with expect[key], whose dimensions are `names`; NULL for a number. */
void case_expect(graph_case *c, wf_value *value, const char *key, const wf_names *names);
/* The same, but only where a mask that needs no variable is 1. */
void case_expect_where(graph_case *c, wf_value *value, const char *key, const wf_names *names,
                       wf_value *mask);

#endif
