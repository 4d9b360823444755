/* The games that come with weft. These load them, and fail the test on an error. */
#ifndef WF_TESTS_SUPPORT_GAMES_H
#define WF_TESTS_SUPPORT_GAMES_H

#include "src/agents/env.h"
#include "tests/support/support.h"

const wf_game *game_named(const char *name);
/* For wf_env_free. */
wf_env *real_games(const char *name, wf_env_options options);
/* Takes the same action in all games. */
void step_all(wf_env *env, int32_t action);

enum { BOARD_SQUARES = 9 };

/* How tic-tac-toe judges any board, which is also its state. */
wf_game_turn judge_board(const int32_t *board);

#endif
