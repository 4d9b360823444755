#include "tests/reference/latent_cases.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sinkhorn_matches),
        cmocka_unit_test(digits_match_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
