#include "tests/reference/latent_cases.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(made_masks_match_exactly),
        cmocka_unit_test(actnorm_matches),
        cmocka_unit_test(the_autoregressive_flow_matches),
        cmocka_unit_test(sinkhorn_matches),
        cmocka_unit_test(digits_match_exactly),
        cmocka_unit_test(vq_lookup_and_its_gradients_match),
        cmocka_unit_test(vq_soft_em_matches),
        cmocka_unit_test(vq_moving_averages_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
