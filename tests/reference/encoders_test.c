#include "tests/reference/encoders_cases.h"
#include "tests/support/support.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_effects_have_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
