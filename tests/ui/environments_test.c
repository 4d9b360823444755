/* Environments and rollouts at the prompt. */
#include "tests/support/lua.h"
#include "tests/support/plugins.h"
#include "tests/support/program.h"

static void a_step_gives_tensors_over_the_games(void **state)
{
    assert_runs(state, "env = environment('catch', {games = 3, step_limit = 7})\n"
                       "first = env:observations()\n"
                       "for t = 1, 6 do env:step{0, 'left', t > 1 and 2} end\n"
                       "frames, rewards, done, raw = env:step(tensor({0, 1, 2}, 'game'))");
    assert_gives(state, "{frames:size('game'), frames:size('height'), env:stacks():size('time')}",
                 "[3,16,2]");
    assert_gives(state, "{done, rewards:abs():gt(0):sum():item() == 2}", "[[1,1,0],true]");
    assert_gives(state, "first:at{game = 1, height = 1}:max():item() == 255", "true");
    assert_refuses(state, "env:step{0, 0, 0}", "game 1: it has reached its limit of 7 steps");
    assert_runs(state, "env:reset(2)\nenv:step{false, 0, 0}\nenv:reset('done')\nenv:step{0, 0, 0}");
}

static void wrong_arguments_say_what_is_right(void **state)
{
    assert_runs(state, "env = environment('catch', {games = 2})");
    assert_refuses(state, "environment('cath')", "did you mean 'catch'?");
    assert_refuses(state, "environment('catch', {step_limit = 0})", "or -1 for none");
    assert_refuses(state, "env:step(1)", "found 1 action for 2 games");
    assert_refuses(state, "env:step{0, -1}", "catch has no action -1; they are from 0 to 2");
    assert_refuses(state, "env:step{0, 'lefd'}", "did you mean 'left'?");
    assert_refuses(state, "env:reset{3}", "there is no game 3; they are from 1 to 2");
    assert_refuses(state, "env:text()", "catch has no text form");
}

static void a_board_is_shown_and_an_old_observation_stays_as_it_was(void **state)
{
    assert_runs(state, "env = environment('tictactoe', {strict = true})\n"
                       "repeat empty = env:reset() until env:legal():sum():item() == 9\n"
                       "env:step('middle')");
    assert_gives(state, "empty", "[[[0,0,0],[0,0,0],[0,0,0]]]");
    assert_gives(state, "env:text():sub(6, 6)", "\"o\"");
    assert_gives(state, "tostring(env):find(env:text():sub(1, -2), 1, true) ~= nil", "true");
    assert_gives(state, "env:picture():at{height = 24, width = 20}", "[80,200,255]");
    assert_refuses(state, "env:step(4)", "action 4 is not legal now");
}

static void the_games_are_listed(void **state)
{
    assert_gives(state, "environments()[2].action_names", "[\"stay\",\"left\",\"right\"]");
    assert_contains(weft_ok("environments").out, "16x16x3 uint8");
}

static void rollouts_are_stored_and_read_back(void **state)
{
    assert_runs(state, "played = collect(environment('catch'), player('random'), {steps = 130})\n"
                       "again = played:store('chance'):rollouts()\n"
                       "one, other = played:tensors(2), again:tensors(2)");
    assert_gives(state, "{#again, again:list()[3].finished, again:clip(1):size('time')}",
                 "[3,false,64]");
    assert_gives(state, "json.encode(one) == json.encode(other)", "true");
    assert_gives(state, "one.rewards:sum():item() == again:list()[2].score", "true");
    assert_gives(state, "again:random_start(5, {split = 'val'}).frames:size('time')", "5");
    assert_refuses(state, "again:random_start(65)", "the longest rollout has 64");
    assert_refuses(state, "again:clip(4)", "there is no rollout 4");
    assert_contains(weft_ok("rollouts", "chance").out, "130 steps in 3 episodes (1 unfinished)");
    weft_ok("new");
    assert_contains(assert_status(weft("rollouts", "last"), 1).err, "has no rollouts");
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        lua_test(a_step_gives_tensors_over_the_games),
        lua_test(wrong_arguments_say_what_is_right),
        lua_test(a_board_is_shown_and_an_old_observation_stays_as_it_was),
        lua_test(the_games_are_listed),
        lua_test(rollouts_are_stored_and_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
