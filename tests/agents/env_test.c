#include "src/run/stream.h"
#include "tests/support/counting.h"

static uint64_t digest_of(const wf_env *env)
{
    wf_bundle saved = {0};
    wf_error err = {0};
    uint64_t digest = 0;
    assert_ok(wf_env_save(env, "", &saved, &err) &&
                  wf_stream_digest(wf_bundle_stream(&saved), &digest, &err),
              err);
    wf_bundle_clear(&saved);
    return digest;
}

static void assert_step_refused(wf_env *env, const int32_t *actions, const char *message)
{
    const uint64_t before = digest_of(env);
    wf_error err = {0};
    assert_false(wf_env_step(env, actions, &err));
    assert_string_equal(err.message, message);
    assert_true(digest_of(env) == before);
}

static void rewards_are_clipped_and_rounded_and_kept_raw(void **state)
{
    (void)state;
    wf_env *env = counting_games((wf_env_options){.games = 4});
    const wf_env_view *view = wf_env_look(env);
    wf_error err = {0};
    for (int i = 0; i < 2; i++)
        assert_ok(wf_env_step(env, (int32_t[]){0, 1, 2, 3}, &err), err);
    const float clipped[] = {-1, 0, 1, 2};
    assert_memory_equal(view->rewards, clipped, sizeof clipped);
    for (int game = 0; game < 4; game++) {
        assert_close((double)view->raw_rewards[game], 1.3 * (game - 1), 1e-6, 0);
        assert_close(view->raw_scores[game], 2.6 * (game - 1), 1e-6, 0);
        assert_close(view->scores[game], 2 * (game - 1), 0, 0);
    }
    wf_env_free(env);
}

static void a_partial_reset_leaves_each_game_its_own_stack(void **state)
{
    (void)state;
    wf_env *env = counting_games((wf_env_options){.games = 3});
    const uint8_t marks[] = {counted(env, 0, 0).mark, counted(env, 1, 0).mark};
    step_all(env, 0);
    step_all(env, 0);
    wf_error err = {0};
    assert_ok(wf_env_reset(env, (int64_t[]){2}, 1, &err), err);
    const uint8_t steps[WF_USUAL_STACK] = {0, 0, 1, 2};
    for (int time = 0; time < WF_USUAL_STACK; time++) {
        for (int game = 0; game < 2; game++) {
            assert_int_equal(counted(env, game, time).mark, marks[game]);
            assert_int_equal(counted(env, game, time).steps, steps[time]);
        }
        assert_int_equal(counted(env, 2, time).mark, counted(env, 2, 0).mark);
        assert_int_equal(counted(env, 2, time).steps, 0);
    }
    assert_false(wf_env_reset(env, (int64_t[]){0, 3}, 2, &err));
    assert_int_equal(wf_env_look(env)->steps[0], 2);
    wf_env_free(env);
}

static void no_op_starts_take_one_to_m_steps_that_do_not_count(void **state)
{
    (void)state;
    enum { GAMES = 900 };
    wf_env *env = counting_games((wf_env_options){.games = GAMES, .max_noops = 3});
    int counts[4] = {0};
    for (int game = 0; game < GAMES; game++) {
        const int steps = counted(env, game, 0).steps;
        require(steps >= 1 && steps <= 3);
        counts[steps]++;
        assert_int_equal(counted(env, game, WF_USUAL_STACK - 1).steps, steps);
        assert_int_equal(wf_env_look(env)->steps[game], 0);
        assert_true(wf_env_look(env)->scores[game] == 0);
    }
    for (int steps = 1; steps <= 3; steps++)
        assert_in_range(counts[steps], 250, 350);
    wf_env_free(env);

    env = counting_games((wf_env_options){.games = 64, .max_noops = 35});
    for (int game = 0; game < 64; game++)
        assert_true(counted(env, game, 0).steps < COUNTING_STEPS);
    wf_env_free(env);
}

static void a_game_that_is_done_must_sit_out_or_be_reset(void **state)
{
    (void)state;
    wf_env *env = counting_games((wf_env_options){.games = 2, .step_limit = 2});
    const wf_env_view *view = wf_env_look(env);
    wf_error err = {0};
    step_all(env, 2);
    assert_ok(wf_env_step(env, (int32_t[]){WF_NO_ACTION, 2}, &err), err);
    assert_memory_equal(view->status, ((uint8_t[]){WF_GAME_PLAYING, WF_GAME_CUT}), 2);
    assert_true(view->rewards[0] == 0 && view->steps[0] == 1);
    assert_step_refused(env, (int32_t[]){0, 0},
                        "game 2: it has reached its limit of 2 steps; reset it first");
    assert_ok(wf_env_reset_done(env, &err), err);
    assert_true(view->steps[0] == 1 && view->steps[1] == 0);
    assert_step_refused(env, (int32_t[]){0, 4},
                        "game 2: counting has no action 4; they are from 0 to 3");
    wf_env_free(env);

    env = counting_games((wf_env_options){.step_limit = -1});
    for (int i = 0; i < COUNTING_STEPS; i++)
        step_all(env, 0);
    assert_step_refused(env, (int32_t[]){0}, "game 1: it is over; reset it first");
    wf_env_free(env);
}

static void strict_mode_refuses_an_illegal_move(void **state)
{
    (void)state;
    wf_env *env = real_games("tictactoe", (wf_env_options){.strict = true});
    const int32_t square = wf_env_look(env)->legal[0] ? 0 : 1;
    step_all(env, square);
    assert_false(wf_env_look(env)->legal[square]);
    assert_step_refused(env, &square, wf_format("game 1: action %d is not legal now", square).text);
    wf_env_free(env);
}

static void options_without_effect_are_refused(void **state)
{
    (void)state;
    const struct {
        const char *game;
        wf_env_options options;
        const char *message;
    } cases[] = {
        {"tictactoe", {.max_noops = 1}, "tictactoe has no action that does nothing"},
        {"catch", {.strict = true}, "every move of catch is legal"},
        {"catch", {.step_limit = -2}, "step_limit is -2"},
        {"catch", {.games = -1}, "games is -1"},
        {"catch", {.stack = 1000}, "stack is 1000"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        assert_null(wf_env_real(game_named(cases[i].game), &cases[i].options, &err));
        assert_contains(err.message, cases[i].message);
    }
}

static void play_on(wf_env *env, int steps)
{
    wf_error err = {0};
    for (int i = 0; i < steps; i++) {
        step_all(env, i % COUNTING_ACTIONS);
        assert_ok(wf_env_reset_done(env, &err), err);
    }
}

static void a_game_is_the_same_in_any_batch(void **state)
{
    (void)state;
    wf_env *all = counting_games((wf_env_options){.games = 5, .max_noops = 4, .seed = 7});
    wf_env *one = counting_games((wf_env_options){.max_noops = 4, .seed = 7, .first_game = 3});
    play_on(all, 25);
    play_on(one, 25);
    const size_t bytes = WF_USUAL_STACK * sizeof(counting_frame);
    assert_memory_equal(wf_env_stack(all, 3), wf_env_stack(one, 0), bytes);
    assert_memory_not_equal(wf_env_stack(all, 2), wf_env_stack(one, 0), bytes);
    wf_env_free(all);
    wf_env_free(one);
}

static void a_copy_has_the_state_but_a_future_of_its_own(void **state)
{
    (void)state;
    wf_env *env = counting_games((wf_env_options){0});
    wf_error err = {0};
    wf_env *copies = wf_env_like(env, &(wf_env_options){.games = 3}, &err);
    assert_ok(copies, err);
    play_on(env, 3);
    const size_t bytes = WF_USUAL_STACK * sizeof(counting_frame);
    for (int game = 0; game < 3; game++) {
        assert_ok(wf_env_copy(copies, game, env, 0, (wf_key){0, game == 2}, &err), err);
        assert_memory_equal(wf_env_stack(copies, game), wf_env_stack(env, 0), bytes);
    }
    play_on(env, 4);
    play_on(copies, 4);
    assert_int_equal(counted(copies, 2, 3).steps, 7);
    assert_memory_equal(wf_env_stack(copies, 0), wf_env_stack(copies, 1), bytes);
    assert_memory_not_equal(wf_env_stack(copies, 0), wf_env_stack(copies, 2), bytes);
    assert_memory_not_equal(wf_env_stack(copies, 0), wf_env_stack(env, 0), bytes);

    wf_env *other = real_games("catch", (wf_env_options){0});
    assert_false(wf_env_copy(copies, 0, other, 0, (wf_key){0}, &err));
    assert_contains(err.message, "cannot take the state of a real game of catch");
    wf_env_free(other);
    wf_env_free(copies);
    wf_env_free(env);
}

static void a_restored_batch_goes_on_to_the_bit(void **state)
{
    (void)state;
    const wf_env_options options = {.games = 3, .max_noops = 2, .seed = 5};
    wf_env *env = counting_games(options);
    wf_env *again = counting_games(options);
    wf_env *smaller = counting_games((wf_env_options){.games = 2});
    wf_bundle saved = {0};
    wf_error err = {0};
    play_on(env, 13);
    assert_ok(wf_env_save(env, "env/", &saved, &err), err);
    assert_ok(wf_env_restore(again, "env/", &saved, &err), err);
    play_on(env, 17);
    play_on(again, 17);
    assert_true(digest_of(again) == digest_of(env));

    assert_false(wf_env_restore(smaller, "env/", &saved, &err));
    assert_contains(err.message, "the number of games and the stack that it was saved with");
    *(uint8_t *)wf_tensor_edit(wf_bundle_get(&saved, "env/status")) = 9;
    assert_false(wf_env_restore(again, "env/", &saved, &err));
    assert_contains(err.message, "damaged");
    assert_true(digest_of(again) == digest_of(env));
    wf_bundle_clear(&saved);
    wf_env_free(smaller);
    wf_env_free(again);
    wf_env_free(env);
}

/* It predicts that the oldest frame comes again. */
static bool echo(void *context, const wf_env_move *move, wf_error *err)
{
    (void)context;
    (void)err;
    for (int64_t game = 0; game < move->games; game++) {
        ((counting_frame *)move->frames)[game] =
            ((const counting_frame *)move->stacks)[game * WF_USUAL_STACK];
        move->rewards[game] = 1;
    }
    return true;
}

static void another_kind_starts_from_frames_and_ends_only_at_its_limit(void **state)
{
    (void)state;
    static const wf_env_kind kind = {"echoing", .step = echo};
    wf_env *real = counting_games((wf_env_options){0});
    play_on(real, 5);
    wf_error err = {0};
    const wf_env_options options = {.games = 2, .step_limit = 21};
    wf_env *env = wf_env_new(&kind, NULL, wf_env_traits(real), &options, &err);
    assert_ok(env, err);
    assert_false(wf_env_step(env, (int32_t[]){0, 0}, &err));
    assert_ok(wf_env_start(env, 0, wf_env_stack(real, 0), &err), err);
    assert_ok(wf_env_copy(env, 1, real, 0, (wf_key){0}, &err), err);
    for (int i = 0; i < 21; i++)
        step_all(env, 0);
    for (int game = 0; game < 2; game++) {
        assert_int_equal(counted(env, game, WF_USUAL_STACK - 1).steps, 2);
        assert_int_equal(wf_env_look(env)->status[game], WF_GAME_CUT);
        assert_close(wf_env_look(env)->scores[game], 21, 0, 0);
    }
    assert_false(wf_env_start(real, 0, wf_env_stack(env, 0), &err));
    wf_env_free(env);
    wf_env_free(real);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewards_are_clipped_and_rounded_and_kept_raw),
        cmocka_unit_test(a_partial_reset_leaves_each_game_its_own_stack),
        cmocka_unit_test(no_op_starts_take_one_to_m_steps_that_do_not_count),
        cmocka_unit_test(a_game_that_is_done_must_sit_out_or_be_reset),
        cmocka_unit_test(strict_mode_refuses_an_illegal_move),
        cmocka_unit_test(options_without_effect_are_refused),
        cmocka_unit_test(a_game_is_the_same_in_any_batch),
        cmocka_unit_test(a_copy_has_the_state_but_a_future_of_its_own),
        cmocka_unit_test(a_restored_batch_goes_on_to_the_bit),
        cmocka_unit_test(another_kind_starts_from_frames_and_ends_only_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
