/* The tests of reference/latent: one for each file. */
#ifndef WF_TESTS_REFERENCE_LATENT_CASES_H
#define WF_TESTS_REFERENCE_LATENT_CASES_H

#include "tests/reference/graph_cases.h"

void sinkhorn_matches(void **state);
void digits_match_exactly(void **state);

#endif
