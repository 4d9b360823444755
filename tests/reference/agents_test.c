#include "tests/reference/agents_cases.h"

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tictactoe_boards_match), cmocka_unit_test(planner_decisions_match),
        cmocka_unit_test(games_of_workers_match), cmocka_unit_test(tictactoe_games_match),
        cmocka_unit_test(error_panels_match),     cmocka_unit_test(advantages_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
