/* The tests of reference/agents: one for each file. */
#ifndef WF_TESTS_REFERENCE_AGENTS_CASES_H
#define WF_TESTS_REFERENCE_AGENTS_CASES_H

#include "tests/support/support.h"

void tictactoe_boards_match(void **state);
void planner_decisions_match(void **state);
void games_of_workers_match(void **state);
void tictactoe_games_match(void **state);
void error_panels_match(void **state);
void advantages_match(void **state);

#endif
