/* Playing from the keyboard: the rules of keys and the clock, and the program fed by a pipe. */
#include <math.h>

#include "tests/support/games.h"
#include "tests/support/program.h"
#include "ui/commands/arcade.h"

enum { STAY, LEFT, RIGHT };

static wf_arcade open_arcade(const char *game)
{
    wf_env *env = real_games(game, (wf_env_options){.games = 3});
    wf_arcade arcade;
    wf_error err = {0};
    assert_ok(wf_arcade_open(&arcade, &(wf_arcade_options){env, .speed = 1}, &err), err);
    wf_env_free(env);
    return arcade;
}

static void give(wf_arcade *a, wf_game_input input)
{
    wf_error err = {0};
    assert_ok(wf_arcade_take(a, &input, 0, &err), err);
}

/* Waits for the next step, and tells its action. */
static int32_t tick(wf_arcade *a, double *now)
{
    wf_error err = {0};
    for (const uint64_t moves = a->moves; a->moves == moves;) {
        assert_true(isfinite(wf_arcade_rest(a, *now)));
        *now += wf_arcade_rest(a, *now) + 1e-9;
        assert_ok(wf_arcade_advance(a, *now, &err), err);
    }
    return a->last_action;
}

static void a_tap_counts_once_and_the_latest_held_key_repeats(void **state)
{
    (void)state;
    wf_arcade a = open_arcade("catch");
    double now = 0;
    assert_true(isinf(wf_arcade_rest(&a, now)));
    give(&a, (wf_game_input){WF_INPUT_PRESS, "left"});
    give(&a, (wf_game_input){WF_INPUT_RELEASE, "left"});
    assert_int_equal(tick(&a, &now), LEFT);
    assert_int_equal(tick(&a, &now), STAY);
    give(&a, (wf_game_input){WF_INPUT_PRESS, "left"});
    give(&a, (wf_game_input){WF_INPUT_PRESS, "right"});
    assert_int_equal(tick(&a, &now), LEFT);
    assert_int_equal(tick(&a, &now), RIGHT);
    assert_int_equal(tick(&a, &now), RIGHT);
    give(&a, (wf_game_input){WF_INPUT_RELEASE, "right"});
    assert_int_equal(tick(&a, &now), LEFT);
    assert_true(fabs(now - 5 / game_named("catch")->traits.fps) < 1e-6);
    wf_arcade_clear(&a);
}

static void it_pauses_hastens_and_keeps_the_score_over_a_restart(void **state)
{
    (void)state;
    wf_arcade a = open_arcade("catch");
    double now = 0;
    give(&a, (wf_game_input){WF_INPUT_PRESS, "left"});
    give(&a, (wf_game_input){WF_INPUT_AWAY});
    assert_true(isinf(wf_arcade_rest(&a, now)));
    give(&a, (wf_game_input){WF_INPUT_PRESS, "]"});
    give(&a, (wf_game_input){WF_INPUT_PRESS, "p"});
    while (!wf_arcade_is_over(&a))
        tick(&a, &now);
    assert_int_equal(a.last_action, STAY);
    assert_true(fabs(now - 63 / (2 * game_named("catch")->traits.fps)) < 1e-6);
    const double score = wf_env_look(a.games[0])->raw_scores[0];
    give(&a, (wf_game_input){WF_INPUT_PRESS, "r"});
    assert_int_equal(wf_env_look(a.games[0])->steps[0], 0);
    assert_true(score < 0 && a.scores[0] == score && a.episodes == 1);
    wf_arcade_clear(&a);
}

static void a_click_takes_a_square_only_if_it_is_open(void **state)
{
    (void)state;
    wf_arcade a = open_arcade("tictactoe");
    assert_true(wf_arcade_allows(&a, 2));
    for (int i = 0; i < 2; i++)
        give(&a, (wf_game_input){WF_INPUT_CLICK, .across = 1, .down = 0.3});
    assert_int_equal(((const int32_t *)wf_env_frame(a.games[0], 0))[2], 1);
    assert_int_equal(a.moves, 1);
    wf_arcade_clear(&a);
}

static void tictactoe_is_played_from_a_pipe(void **state)
{
    (void)state;
    const program_options typed = {.input = "1\ntop_left\nx\nr\n1 2 3 4 5 6 7 8 9\n"};
    const program_result played = program_run(&typed, WORDS("play", "tictactoe"));
    assert_status(played, 0);
    assert_non_null(strstr(played.out, "your move: 1\n\no"));
    assert_non_null(strstr(played.out, "'top_left' is not legal now"));
    assert_non_null(strstr(played.out, "'x' is no move"));
    assert_non_null(strstr(played.out, "reward +1\ntictactoe: score 1 in 3 steps\n"));
    const program_result left =
        program_run(&(program_options){"1\n"}, WORDS("-e", "print(play('tictactoe') == 0)"));
    assert_non_null(strstr(left.out, "score 0 when left, after 1 step\ntrue\n"));
}

static void what_cannot_be_played_is_explained(void **state)
{
    (void)state;
    assert_non_null(strstr(weft("play", "catch").err, "needs a window, but there is no display"));
    assert_non_null(strstr(weft("play", "catch", "--beside").err, "this one is real"));
    assert_status(weft("play", "catch", "--speed", "0"), 2);
    assert_status(weft("play", "tictactoe", "--speed", "2"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tap_counts_once_and_the_latest_held_key_repeats),
        cmocka_unit_test(it_pauses_hastens_and_keeps_the_score_over_a_restart),
        cmocka_unit_test(a_click_takes_a_square_only_if_it_is_open),
        cmocka_unit_test(tictactoe_is_played_from_a_pipe),
        cmocka_unit_test(what_cannot_be_played_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
