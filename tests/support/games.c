#include "tests/support/games.h"

#include "tests/support/plugins.h"

enum { MOST_GAMES = 64 };

const wf_game *game_named(const char *name)
{
    if (wf_games()->count == 0)
        load_bundled_plugins();
    wf_error err = {0};
    const wf_game *game = wf_game_find(name, &err);
    assert_ok(game, err);
    return game;
}

wf_env *real_games(const char *name, wf_env_options options)
{
    wf_error err = {0};
    wf_env *env = wf_env_real(game_named(name), &options, &err);
    assert_ok(env, err);
    return env;
}

void step_all(wf_env *env, int32_t action)
{
    require(wf_env_look(env)->games <= MOST_GAMES);
    int32_t actions[MOST_GAMES];
    for (int i = 0; i < MOST_GAMES; i++)
        actions[i] = action;
    wf_error err = {0};
    assert_ok(wf_env_step(env, actions, &err), err);
}

/* A move to a square that is taken leaves the board as it is, and gives its verdict. The empty
 * board has no such square, but no first move can end a game either. */
wf_game_turn judge_board(const int32_t *board)
{
    const wf_game *game = game_named("tictactoe");
    int32_t state[BOARD_SQUARES];
    require(game->state_size == sizeof state);
    memcpy(state, board, sizeof state);
    int32_t square = BOARD_SQUARES - 1;
    while (square > 0 && board[square] == 0)
        square--;
    wf_random random = wf_random_start((wf_key){0}, 0, 0);
    return game->step(game, state, square, &random);
}
