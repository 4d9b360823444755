#include "tests/reference/agents_cases.h"
#include "tests/support/games.h"

enum { SIDE = 3, MOST_TRIES = 1000 };

typedef struct {
    int32_t squares[BOARD_SQUARES];
} board;

static board read_board(const json_t *rows)
{
    board b;
    for (size_t i = 0; i < BOARD_SQUARES; i++)
        b.squares[i] =
            (int32_t)reference_number(json_array_get(json_array_get(rows, i / SIDE), i % SIDE));
    return b;
}

static void assert_turn(wf_game_turn turn, const json_t *expect)
{
    assert_close(turn.reward, reference_member(expect, "reward"), 0, 0);
    assert_int_equal(turn.done, json_is_true(json_object_get(expect, "done")));
}

static void check_board(const json_t *c)
{
    const wf_game *game = game_named("tictactoe");
    const json_t *expect = json_object_get(c, "expect");
    const json_t *open = json_object_get(expect, "open");
    const board b = read_board(json_object_get(c, "board"));
    bool legal[BOARD_SQUARES] = {0};
    game->legal(game, b.squares, legal);
    size_t count = 0;
    for (int square = 0; square < BOARD_SQUARES; square++)
        if (legal[square])
            assert_close(square, reference_number(json_array_get(open, count++)), 0, 0);
    assert_int_equal(count, json_array_size(open));
    assert_turn(judge_board(b.squares), expect);
}

static void check_cases(const char *name, void (*check)(const json_t *c))
{
    json_t *file = reference_read(name);
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check(json_array_get(cases, i));
    json_decref(file);
}

void tictactoe_boards_match(void **state)
{
    (void)state;
    check_cases("agents/tictactoe_boards.json", check_board);
}

static const int32_t *board_of(const wf_env *env)
{
    return wf_env_frame(env, 0);
}

static void reset_until(wf_env *env, board start)
{
    wf_error err = {0};
    for (int i = 0; memcmp(board_of(env), start.squares, sizeof start) != 0; i++) {
        require(i < MOST_TRIES);
        assert_ok(wf_env_reset(env, NULL, 0, &err), err);
    }
}

/* The opponent cannot be told its reply, so copies of the game are played until one makes it. */
static void take_step(wf_env *next, const wf_env *env, const json_t *step)
{
    const json_t *reply = json_object_get(step, "opponent");
    wf_error err = {0};
    uint64_t tries = 0;
    do {
        require(tries < MOST_TRIES);
        assert_ok(wf_env_copy(next, 0, env, 0, (wf_key){tries++}, &err), err);
        step_all(next, (int32_t)reference_member(step, "action"));
    } while (!json_is_null(reply) && board_of(next)[json_integer_value(reply)] != -1);
}

static void assert_state(const wf_env *env, const json_t *expect)
{
    const wf_env_view *view = wf_env_look(env);
    const board want = read_board(json_object_get(expect, "board"));
    assert_memory_equal(board_of(env), want.squares, sizeof want);
    assert_turn((wf_game_turn){(double)view->rewards[0], view->status[0] == WF_GAME_OVER}, expect);
    wf_text text = {0};
    wf_error err = {0};
    assert_ok(wf_env_write(env, 0, &text, &err), err);
    assert_string_equal(wf_text_string(&text), json_string_value(json_object_get(expect, "text")));
    wf_text_clear(&text);
}

static void check_game(const json_t *c)
{
    wf_env *turns[] = {real_games("tictactoe", (wf_env_options){0}),
                       real_games("tictactoe", (wf_env_options){0})};
    reset_until(turns[0], read_board(json_object_get(c, "start")));
    const json_t *steps = json_object_get(c, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        take_step(turns[(i + 1) % 2], turns[i % 2], json_array_get(steps, i));
        assert_state(turns[(i + 1) % 2], json_array_get(json_object_get(c, "expect"), i));
    }
    wf_env_free(turns[0]);
    wf_env_free(turns[1]);
}

void tictactoe_games_match(void **state)
{
    (void)state;
    check_cases("agents/tictactoe_games.json", check_game);
}
