/* The tests of reference/latent: one for each file. */
#ifndef WF_TESTS_REFERENCE_LATENT_CASES_H
#define WF_TESTS_REFERENCE_LATENT_CASES_H

#include "tests/reference/graph_cases.h"

void made_masks_match_exactly(void **state);
void actnorm_matches(void **state);
void the_autoregressive_flow_matches(void **state);
void sinkhorn_matches(void **state);
void digits_match_exactly(void **state);
void vq_lookup_and_its_gradients_match(void **state);
void vq_soft_em_matches(void **state);
void vq_moving_averages_match(void **state);

#endif
