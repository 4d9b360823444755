#include "tests/reference/kfac_cases.h"
#include "tests/support/support.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_match_whole_and_split),
        cmocka_unit_test(repeated_uses_match_in_every_form),
        cmocka_unit_test(whole_runs_match_on_split_layouts_and_in_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
