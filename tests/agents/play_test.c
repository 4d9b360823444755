/* Players, the loop of play, and games dealt to workers. */
#include "src/agents/play.h"

#include <math.h>

#include "src/agents/workers.h"
#include "src/base/system.h"
#include "tests/support/plugins.h"
#include "tests/support/support.h"

typedef struct {
    wf_env *env;
    wf_player *player;
} table;

static table sit_down(const char *name, wf_env_options options)
{
    wf_error err = {0};
    const wf_game *game = wf_game_find(name, &err);
    assert_ok(game, err);
    const table t = {wf_env_real(game, &options, &err), wf_player_random(&game->traits, &err)};
    assert_ok(t.env && t.player, err);
    return t;
}

static void get_up(table t)
{
    wf_player_free(t.player);
    wf_env_free(t.env);
}

static wf_play_result play(table t, wf_play_options options)
{
    wf_play_result result;
    wf_error err = {0};
    assert_ok(wf_play(t.env, t.player, &options, &result, &err), err);
    return result;
}

/* By enumeration it wins and loses 43.65% each, so its scores have a deviation of 0.934. */
static void the_random_player_keeps_to_legal_moves_and_breaks_even(void **state)
{
    (void)state;
    const table t = sit_down("tictactoe", (wf_env_options){.games = 4000, .strict = true});
    const wf_play_result result = play(t, (wf_play_options){0});
    assert_int_equal(result.episodes, 4000);
    assert_close(result.unclipped.mean, 0, 0, 0.05);
    assert_close(result.unclipped.standard_error, 0.934 / sqrt(4000), 0.02, 0);
    get_up(t);
}

static void play_does_not_depend_on_the_batch(void **state)
{
    (void)state;
    const table all = sit_down("catch", (wf_env_options){.games = 6, .max_noops = 8});
    const table part = sit_down("catch", (wf_env_options){2, .max_noops = 8, .first_game = 4});
    play(all, (wf_play_options){.key = {3}});
    play(part, (wf_play_options){.key = {3}});
    const size_t bytes = (size_t)wf_observation_bytes(wf_env_traits(all.env));
    for (int64_t game = 0; game < 2; game++) {
        assert_memory_equal(wf_env_frame(part.env, game), wf_env_frame(all.env, 4 + game), bytes);
        assert_true(wf_env_look(part.env)->scores[game] == wf_env_look(all.env)->scores[4 + game]);
    }
    get_up(all);
    get_up(part);
}

static void only_the_environments_limit_ends_an_episode(void **state)
{
    (void)state;
    const table t = sit_down("catch", (wf_env_options){.games = 3, .step_limit = 10});
    wf_play_result result = play(t, (wf_play_options){.steps = 4});
    assert_int_equal(result.steps, 12);
    assert_int_equal(result.episodes, 0);
    assert_true(isnan(result.clipped.mean));
    result = play(t, (wf_play_options){.steps = -1});
    assert_int_equal(result.steps, 18);
    assert_int_equal(result.episodes, 3);
    assert_int_equal(result.cut, 3);
    get_up(t);
}

static void collecting_restarts_games_and_needs_a_limit(void **state)
{
    (void)state;
    const table t = sit_down("catch", (wf_env_options){.games = 2});
    wf_error err = {0};
    assert_false(wf_play(t.env, t.player, &(wf_play_options){.collecting = true}, NULL, &err));
    assert_contains(err.message, "needs a number of steps");
    const wf_play_result result = play(t, (wf_play_options){.steps = 130, .collecting = true});
    assert_int_equal(result.steps, 260);
    assert_int_equal(result.episodes, 4);
    get_up(t);
}

static void random_starts_come_from_one_game_with_its_unfinished_episode(void **state)
{
    (void)state;
    const table t = sit_down("catch", (wf_env_options){.games = 5, .max_noops = 8});
    wf_error err = {0};
    wf_rollouts *rollouts = wf_rollouts_new(wf_env_traits(t.env), &err);
    assert_ok(rollouts, err);
    for (int epoch = 0; epoch < 2; epoch++)
        assert_ok(wf_collect_frames_for_random_starts(
                      t.env, t.player, &(wf_play_options){.steps = 70}, rollouts, &err),
                  err);
    assert_int_equal(wf_rollouts_epochs(rollouts), 2);
    assert_int_equal(wf_rollouts_count(rollouts), 4);
    assert_int_equal(wf_rollouts_get(rollouts, 2).records, 64);
    assert_int_equal(wf_rollouts_get(rollouts, 3).records, 8);
    assert_false(wf_rollouts_get(rollouts, 3).finished);
    assert_int_equal(wf_env_look(t.env)->steps[0], 0);
    wf_rollouts_unref(rollouts);
    get_up(t);
}

static void interrupt_at_the_tenth(void *reports, const wf_progress *progress)
{
    ++*(int *)reports;
    wf_interrupt_set(progress->step == 10);
}

static void an_interrupt_keeps_what_was_collected(void **state)
{
    (void)state;
    const table t = sit_down("catch", (wf_env_options){0});
    wf_error err = {0};
    wf_rollouts *rollouts = wf_rollouts_new(wf_env_traits(t.env), &err);
    assert_ok(rollouts, err);
    int reports = 0;
    const wf_watcher watcher = {&reports, interrupt_at_the_tenth};
    const wf_play_options options = {.steps = 99, .watcher = &watcher, .progress_every = 5};
    const bool ok = wf_collect(t.env, t.player, &options, rollouts, NULL, &err);
    wf_interrupt_set(false);
    assert_false(ok);
    assert_int_equal(err.status, WF_INTERRUPTED);
    assert_int_equal(reports, 2);
    assert_int_equal(wf_rollouts_totals(rollouts, WF_ALL_EPOCHS).steps, 10);
    wf_rollouts_unref(rollouts);
    get_up(t);
}

static void logits_are_tempered_over_the_legal_moves(void **state)
{
    (void)state;
    const float logits[] = {9, 0, (float)log(3), (float)log(3)};
    const float value = 2;
    int32_t action;
    float given;
    float p[4];
    wf_choices choices = {&action, &given, p};
    wf_turn turn = {1, .legal = (const bool[]){false, true, true, true}, .temperature = 0.5};
    wf_error err = {0};
    int drawn[4] = {0};
    for (; turn.key.step < 1900; turn.key.step++) {
        assert_ok(wf_choose_by_logits(&turn, 4, logits, &value, &choices, &err), err);
        drawn[action]++;
    }
    assert_close(p[1], 1.0 / 19, 1e-5, 0);
    assert_int_equal(drawn[0], 0);
    assert_in_range(drawn[1], 70, 130);
    assert_in_range(drawn[3], 830, 970);

    turn.temperature = 0;
    assert_ok(wf_choose_by_logits(&turn, 4, logits, &value, &choices, &err), err);
    assert_int_equal(action, 2);
    assert_true(p[1] == 0 && p[2] == 1 && p[3] == 0 && given == value);
    assert_false(wf_choose_by_logits(&turn, 4, (const float[4]){0, NAN}, &value, &choices, &err));
    assert_contains(err.message, "diverged");
}

static void a_worker_outside_the_list_has_no_game(void **state)
{
    (void)state;
    wf_game_list list;
    wf_error err = {0};
    assert_ok(wf_game_list_parse("pixel", &list, &err), err);
    assert_string_equal(wf_game_for_worker(&list, 2, 3, &err), "catch");
    assert_null(wf_game_for_worker(&list, 2, 0, &err));
    assert_null(wf_game_for_worker(&list, 2, 5, &err));
    assert_contains(err.message, "the workers 1 to 4");
    assert_false(wf_game_list_parse("human_nice", &list, &err));
    assert_contains(err.message, "a list is all, pixel");
    assert_false(wf_game_list_parse("catch+catch", &list, &err));
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_random_player_keeps_to_legal_moves_and_breaks_even),
        cmocka_unit_test(play_does_not_depend_on_the_batch),
        cmocka_unit_test(only_the_environments_limit_ends_an_episode),
        cmocka_unit_test(collecting_restarts_games_and_needs_a_limit),
        cmocka_unit_test(random_starts_come_from_one_game_with_its_unfinished_episode),
        cmocka_unit_test(an_interrupt_keeps_what_was_collected),
        cmocka_unit_test(logits_are_tempered_over_the_legal_moves),
        cmocka_unit_test(a_worker_outside_the_list_has_no_game),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
