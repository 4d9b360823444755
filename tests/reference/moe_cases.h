/* What the parts of the test of reference/moe share. */
#ifndef WF_TESTS_REFERENCE_MOE_CASES_H
#define WF_TESTS_REFERENCE_MOE_CASES_H

#include "src/graph/build.h"
#include "tests/support/training.h"

enum { MOE_OUTPUTS = 32 };

/* One case as a float32 graph, with what its outputs should be. */
typedef struct {
    const json_t *given;
    const json_t *expect;
    wf_graph *g;
    wf_bundle weights;
    wf_tensor *noise; /* optional: stands for every normal draw */
    int count;
    wf_value *outputs[MOE_OUTPUTS];
    wf_tensor *expected[MOE_OUTPUTS];
} moe_case;

/* Lists of a mesh and a layout, which end with NULL. */
typedef const char *const moe_sharding[2];

/* Builds each case of a file, and compares its outputs on one device and on all `shardings`. */
void moe_check_file(const char *path, void (*build)(moe_case *c), const moe_sharding *shardings);

/* Nested lists as a constant of the case's graph. */
wf_value *moe_constant(const moe_case *c, const json_t *lists, const wf_names *names);
wf_value *moe_given(const moe_case *c, const char *key, const wf_names *names);
/* Takes over `want`. */
void moe_expect_tensor(moe_case *c, wf_value *value, wf_tensor *want);
/* Compares with expect[key], whose dimensions are `names`; NULL for a number. */
void moe_expect(moe_case *c, wf_value *value, const char *key, const wf_names *names);
/* The same, but only where a mask that needs no variable is 1. */
void moe_expect_where(moe_case *c, wf_value *value, const char *key, const wf_names *names,
                      wf_value *mask);

void noisy_top_k_and_its_gradients_match(void **state);
void local_moe_layer_matches(void **state);
void top2_with_capacity_matches(void **state);
void sparse_dispatch_matches(void **state);
void distributed_dispatch_matches(void **state);
void truncating_dispatch_matches(void **state);

#endif
