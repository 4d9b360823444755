/* The rules of the games that come with weft. */
#include "tests/support/games.h"

#include <math.h>
#include <stdlib.h>

/* Tic-tac-toe */

enum { BOARDS = 19683, LOSS = 0, DRAW, WIN, ENDINGS };

static void all_boards_are_judged_as_counted(void **state)
{
    (void)state;
    int endings[ENDINGS] = {0};
    int unfinished = 0;
    for (int number = 0; number < BOARDS; number++) {
        int32_t board[BOARD_SQUARES];
        for (int square = 0, rest = number; square < BOARD_SQUARES; square++, rest /= 3)
            board[square] = rest % 3 - 1;
        const wf_game_turn turn = judge_board(board);
        endings[DRAW + (int)turn.reward] += turn.done;
        unfinished += !turn.done && turn.reward == 0;
    }
    assert_int_equal(endings[LOSS], 4435);
    assert_int_equal(endings[WIN], 4123);
    assert_int_equal(endings[DRAW], 32);
    assert_int_equal(unfinished, 11093);
}

typedef struct {
    bool is_known;
    double of[ENDINGS];
} chances;

/* Against uniform replies, if the player is uniform too, or else seeks the best mean reward.
 * `known` has a place for each board. */
static chances chances_of(int32_t *board, int32_t mover, bool best, chances *known)
{
    int number = 0;
    for (int square = 0; square < BOARD_SQUARES; square++)
        number = 3 * number + board[square] + 1;
    if (known[number].is_known)
        return known[number];
    const wf_game_turn turn = judge_board(board);
    chances all = {true};
    all.of[DRAW + (int)turn.reward] = turn.done;
    for (int square = 0, moves = 0; !turn.done && square < BOARD_SQUARES; square++) {
        if (board[square] != 0)
            continue;
        board[square] = mover;
        const chances next = chances_of(board, -mover, best, known);
        board[square] = 0;
        const bool is_better = next.of[WIN] - next.of[LOSS] > all.of[WIN] - all.of[LOSS];
        const double weight = ++moves == 1 ? 1 : best && mover > 0 ? is_better : 1.0 / moves;
        for (int i = 0; i < ENDINGS; i++)
            all.of[i] += weight * (next.of[i] - all.of[i]);
    }
    return known[number] = all;
}

static void assert_chances(int32_t first, bool best, double win, double draw, double loss)
{
    chances *known = calloc(BOARDS, sizeof *known);
    require(known);
    const chances got = chances_of((int32_t[BOARD_SQUARES]){0}, first, best, known);
    free(known);
    assert_close(got.of[WIN], win, 0, 5e-5);
    assert_close(got.of[DRAW], draw, 0, 5e-5);
    assert_close(got.of[LOSS], loss, 0, 5e-5);
}

static void the_random_and_the_best_player_have_their_exact_chances(void **state)
{
    (void)state;
    assert_chances(1, false, 0.5849, 0.1270, 0.2881);
    assert_chances(-1, false, 0.2881, 0.1270, 0.5849);
    assert_chances(1, true, 0.9948, 0.0052, 0);
    assert_chances(-1, true, 0.9323, 0.0603, 0.0074);
}

static void real_random_play_meets_those_chances(void **state)
{
    (void)state;
    enum { GAMES = 20000 };
    const double want[2][ENDINGS] = {{0.2881, 0.1270, 0.5849}, {0.5849, 0.1270, 0.2881}};
    double got[2][ENDINGS] = {0};
    wf_env *env = real_games("tictactoe", (wf_env_options){.seed = 3});
    const wf_env_view *view = wf_env_look(env);
    wf_random random = wf_random_start((wf_key){4}, 0, 0);
    wf_error err = {0};
    for (int i = 0; i < GAMES; i++) {
        const bool is_second = memchr(view->legal, false, BOARD_SQUARES) != NULL;
        while (view->status[0] == WF_GAME_PLAYING) /* Illegal moves only pass the time. */
            step_all(env, (int32_t)wf_random_below(&random, BOARD_SQUARES));
        got[is_second][DRAW + (int)view->scores[0]] += 1.0 / GAMES;
        assert_ok(wf_env_reset(env, NULL, 0, &err), err);
    }
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < ENDINGS; i++) /* 4 standard errors */
            assert_close(got[side][i], want[side][i] / 2, 0, 0.013);
    wf_env_free(env);
}

/* Catch */

enum { CELLS = 8, CATCH_SIDE = 16, RED = 0, GREEN = 1 };

/* The first cell that has the channel lit, as 8 * row + column. */
static int lit_cell(const uint8_t *frame, int64_t channel)
{
    for (int64_t i = 0; i < (int64_t)CATCH_SIDE * CATCH_SIDE; i++)
        if (frame[3 * i + channel])
            return (int)(i / CATCH_SIDE / 2 * CELLS + i % CATCH_SIDE / 2);
    test_fail("channel %d is dark", (int)channel);
}

static void assert_catch_frame(const uint8_t *frame, int ball, int paddle)
{
    for (int i = 0; i < CATCH_SIDE * CATCH_SIDE; i++, frame += 3) {
        const int cell = i / CATCH_SIDE / 2 * CELLS + i % CATCH_SIDE / 2;
        assert_int_equal(frame[RED], cell == ball ? 255 : 0);
        assert_int_equal(frame[GREEN], cell == 7 * CELLS + paddle ? 255 : 0);
        assert_int_equal(frame[2], 0);
    }
}

/* Plays an episode by the rules as they are written. `random` is NULL to follow the ball. */
static double check_catch(wf_env *env, wf_random *random)
{
    const wf_env_view *view = wf_env_look(env);
    int ball = lit_cell(wf_env_frame(env, 0), RED);
    int paddle = lit_cell(wf_env_frame(env, 0), GREEN) % CELLS;
    assert_in_range(ball, 0, CELLS - 1);
    for (int t = 1; t <= 63; t++) {
        const int32_t action =
            random ? (int32_t)wf_random_below(random, 3) : (ball < paddle) + 2 * (ball > paddle);
        step_all(env, action);
        paddle += (action == 2 && paddle < 7) - (action == 1 && paddle > 0);
        ball = t % 8 == 0 ? (5 * ball + 3) % 8 : ball;
        assert_catch_frame(wf_env_frame(env, 0), t % 8 * CELLS + ball, paddle);
        assert_close((double)view->rewards[0], t % 8 < 7 ? 0 : ball == paddle ? 1 : -1, 0, 0);
        assert_int_equal(view->status[0], t == 63 ? WF_GAME_OVER : WF_GAME_PLAYING);
    }
    return view->scores[0];
}

static void catch_follows_its_rules_and_can_be_won(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        wf_env *env = real_games("catch", (wf_env_options){.seed = seed});
        wf_random random = wf_random_start((wf_key){seed}, 0, 0);
        check_catch(env, &random);
        wf_error err = {0};
        assert_ok(wf_env_reset(env, NULL, 0, &err), err);
        assert_close(check_catch(env, NULL), 8, 0, 0);
        wf_env_free(env);
    }
}

static void catch_starts_anywhere_and_chance_scores_minus_six(void **state)
{
    (void)state;
    enum { GAMES = 1024 };
    wf_env *env = real_games("catch", (wf_env_options){.games = GAMES});
    uint64_t starts = 0;
    for (int game = 0; game < GAMES; game++)
        starts |= UINT64_C(1) << (CELLS * lit_cell(wf_env_frame(env, game), RED) +
                                  lit_cell(wf_env_frame(env, game), GREEN) % CELLS);
    assert_true(starts == UINT64_MAX);
    wf_random random = wf_random_start((wf_key){1}, 0, 0);
    wf_error err = {0};
    for (int t = 0; t < 63; t++) {
        int32_t actions[GAMES];
        for (int game = 0; game < GAMES; game++)
            actions[game] = (int32_t)wf_random_below(&random, 3);
        assert_ok(wf_env_step(env, actions, &err), err);
    }
    double mean = 0;
    for (int game = 0; game < GAMES; game++)
        mean += wf_env_look(env)->scores[game] / GAMES;
    assert_close(mean, -6, 0, 0.25);
    wf_env_free(env);
}

/* Bricks */

enum { BRICKS_SIDE = 32, BRICKS_BYTES = BRICKS_SIDE * BRICKS_SIDE * 3 };

/* The column of the first pixel of this red and green, from a row down; or -1. */
static int find_pixel(const uint8_t *frame, int64_t row, uint8_t red, uint8_t green)
{
    for (int64_t i = row * BRICKS_SIDE; i < (int64_t)BRICKS_SIDE * BRICKS_SIDE; i++)
        if (frame[3 * i] == red && frame[3 * i + 1] == green)
            return (int)(i % BRICKS_SIDE);
    return -1;
}

/* Keeps under the ball, at a place on the paddle that varies. */
static int32_t follow_ball(const uint8_t *frame, wf_random *random)
{
    const int gap = find_pixel(frame, 0, 255, 255) - find_pixel(frame, 30, 60, 220) - 3;
    return gap < -1 ? 1 : gap > 1 ? 2 : (int32_t)wf_random_below(random, 3);
}

static void bricks_can_be_cleared_and_idleness_loses(void **state)
{
    (void)state;
    wf_env *env = real_games("bricks", (wf_env_options){0});
    const wf_env_view *view = wf_env_look(env);
    wf_random random = wf_random_start((wf_key){1}, 0, 0);
    int broken = 0;
    double worth = 0;
    while (view->status[0] == WF_GAME_PLAYING) {
        step_all(env, follow_ball(wf_env_frame(env, 0), &random));
        broken += view->rewards[0] == 1;
        worth += fmax((double)view->raw_rewards[0], 0);
    }
    assert_int_equal(broken, 32);
    assert_close(worth, 8 * (1 + 2 + 3 + 4), 0, 0);
    wf_error err = {0};
    assert_ok(wf_env_reset(env, NULL, 0, &err), err);
    int lost = 0;
    for (; view->status[0] == WF_GAME_PLAYING; lost += view->rewards[0] == -1)
        step_all(env, 0);
    assert_int_equal(lost, 3);
    assert_true(view->rewards[0] == -1);
    wf_env_free(env);
}

static void the_screen_of_bricks_tells_what_comes_next(void **state)
{
    (void)state;
    enum { STEPS = 20000, SLOTS = 1 << 16 };
    struct {
        uint64_t cause;
        uint64_t effect;
    } *seen = calloc(SLOTS, sizeof *seen);
    require(seen);
    wf_env *env = real_games("bricks", (wf_env_options){.step_limit = 60});
    wf_random random = wf_random_start((wf_key){2}, 0, 0);
    wf_error err = {0};
    int repeats = 0;
    for (int i = 0; i < STEPS; i++) {
        const int32_t action = (int32_t)wf_random_below(&random, 3);
        const uint64_t cause = wf_hash(wf_env_frame(env, 0), BRICKS_BYTES, (uint64_t)action);
        step_all(env, action);
        const uint64_t effect = wf_hash(wf_env_frame(env, 0), BRICKS_BYTES,
                                        (uint64_t)(wf_env_look(env)->raw_rewards[0] + 1));
        repeats += seen[cause % SLOTS].cause == cause;
        assert_true(seen[cause % SLOTS].cause != cause || seen[cause % SLOTS].effect == effect);
        seen[cause % SLOTS].cause = cause;
        seen[cause % SLOTS].effect = effect;
        assert_ok(wf_env_reset_done(env, &err), err);
    }
    assert_true(repeats > STEPS / 10);
    wf_env_free(env);
    free(seen);
}

/* A checkpoint may come from anyone. The sanitizers see any write outside the frame. */
static void any_bytes_serve_as_a_state(void **state)
{
    (void)state;
    const char *const names[] = {"bricks", "catch", "tictactoe"};
    wf_random random = wf_random_start((wf_key){5}, 0, 0);
    for (int i = 0; i < 600; i++) {
        const wf_game *game = game_named(names[i % WF_COUNT(names)]);
        uint8_t *bytes = test_malloc((size_t)game->state_size);
        void *frame = test_calloc(1, (size_t)wf_observation_bytes(&game->traits));
        for (int64_t k = 0; k < game->state_size; k++)
            bytes[k] = wf_random_below(&random, 2) ? 0 : (uint8_t)wf_random_bits(&random);
        game->step(game, bytes, (int32_t)wf_random_below(&random, game->traits.actions), &random);
        game->observe(game, bytes, frame);
        test_free(frame); /* It checks the bytes on either side. */
        test_free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_boards_are_judged_as_counted),
        cmocka_unit_test(the_random_and_the_best_player_have_their_exact_chances),
        cmocka_unit_test(real_random_play_meets_those_chances),
        cmocka_unit_test(catch_follows_its_rules_and_can_be_won),
        cmocka_unit_test(catch_starts_anywhere_and_chance_scores_minus_six),
        cmocka_unit_test(bricks_can_be_cleared_and_idleness_loses),
        cmocka_unit_test(the_screen_of_bricks_tells_what_comes_next),
        cmocka_unit_test(any_bytes_serve_as_a_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
