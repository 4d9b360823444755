#include "tests/reference/agents_cases.h"

void tictactoe_boards_match(void **state)
{
    (void)state;
    skip();
}
