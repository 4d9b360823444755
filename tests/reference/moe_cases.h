/* The tests of reference/moe that have files of their own. */
#ifndef WF_TESTS_REFERENCE_MOE_CASES_H
#define WF_TESTS_REFERENCE_MOE_CASES_H

#include "tests/reference/graph_cases.h"

void noisy_top_k_and_its_gradients_match(void **state);
void local_moe_layer_matches(void **state);
void top2_with_capacity_matches(void **state);
void sparse_dispatch_matches(void **state);
void distributed_dispatch_matches(void **state);
void truncating_dispatch_matches(void **state);

#endif
