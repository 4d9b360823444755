#include "src/agents/planner.h"

#include <math.h>

#include "src/agents/memo.h"
#include "src/agents/play.h"
#include "src/base/system.h"
#include "tests/support/plugins.h"
#include "tests/support/support.h"

/* A game whose rewards are a script, whatever is played. It ends with the last. */

typedef struct {
    int length;
    double rewards[8];
} script;

static void begin_script(const wf_game *game, void *state, wf_random *random)
{
    (void)game;
    (void)state;
    (void)random;
}

static wf_game_turn follow_script(const wf_game *game, void *state, int32_t action,
                                  wf_random *random)
{
    (void)action;
    (void)random;
    const script *s = game->context;
    const int32_t at = (*(int32_t *)state)++;
    return (wf_game_turn){s->rewards[at], at + 1 == s->length};
}

/* Whoever names the side of a coin wins. */
static wf_game_turn toss(const wf_game *game, void *state, int32_t action, wf_random *random)
{
    (void)game;
    (void)state;
    return (wf_game_turn){wf_random_below(random, 2) == action ? 1 : -1, true};
}

static void show_count(const wf_game *game, const void *state, void *observation)
{
    (void)game;
    *(int32_t *)observation = *(const int32_t *)state;
}

static wf_game scripted(const script *s)
{
    return (wf_game){
        {"script", 2, .dtype = WF_INT32, .shape = {1, {{"count", 1}}}, .lowest_reward = -9,
         .highest_reward = 9, .stack = 1},
        .state_size = sizeof(int32_t),
        .context = s,
        .reset = begin_script,
        .step = follow_script,
        .observe = show_count,
    };
}

/* It plays action 0, and thinks that every stack is worth 100. */
static bool hope(void *context, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    (void)context;
    (void)err;
    for (int64_t game = 0; game < turn->games; game++) {
        if (wf_turn_is_playing(turn, game)) {
            choices->actions[game] = 0;
            choices->values[game] = 100;
        }
    }
    return true;
}

static wf_planning planning_of(int64_t rollouts, int64_t horizon, double discount)
{
    return (wf_planning){rollouts, rollouts, horizon, discount, 0, true, 30, 0.001};
}

static wf_env *open_env(const wf_game *game, wf_env_options options)
{
    wf_error err = {0};
    wf_env *env = wf_env_real(game, &options, &err);
    assert_ok(env, err);
    return env;
}

static wf_env *open_bundled(const char *name, wf_env_options options)
{
    wf_error err = {0};
    const wf_game *game = wf_game_find(name, &err);
    assert_ok(game, err);
    return open_env(game, options);
}

static wf_player *random_planner(const wf_env *env, wf_planning planning)
{
    wf_error err = {0};
    wf_player *random = wf_player_random(wf_env_traits(env), &err);
    assert_ok(random, err);
    wf_player *planner = wf_player_planner(&planning, random, env, &err);
    assert_ok(planner, err);
    return planner;
}

static const wf_choices *act(wf_player *player, const wf_env *env, int64_t imagined)
{
    wf_error err = {0};
    wf_turn turn = wf_turn_of(env, (wf_key){7}, 1);
    turn.imagined = imagined;
    const wf_choices *choices = wf_player_act(player, &turn, &err);
    assert_ok(choices, err);
    return choices;
}

/* With a discount of 0.5. */
static double return_of(script s, int64_t horizon)
{
    static const wf_player_kind optimist = {"optimist", hope};
    const wf_game game = scripted(&s);
    const wf_planning planning = planning_of(2, horizon, 0.5);
    wf_env *env = open_env(&game, (wf_env_options){0});
    wf_error err = {0};
    wf_player *rollouts = wf_player_new(&optimist, NULL, (wf_player_needs){&game.traits}, &err);
    assert_ok(rollouts, err);
    wf_player *planner = wf_player_planner(&planning, rollouts, env, &err);
    assert_ok(planner, err);
    const double value = act(planner, env, 0)->values[0];
    wf_player_free(planner);
    wf_env_free(env);
    return value;
}

static void later_rewards_count_less_and_the_last_one_counts(void **state)
{
    (void)state;
    assert_close(return_of((script){4, {1, 0, 0, 5}}, 6), 1.625, 0, 0);
}

static void a_value_is_added_only_if_the_game_goes_on(void **state)
{
    (void)state;
    assert_close(return_of((script){4, {1, 2, 0, 5}}, 1), 1 + 0.5 * 2 + 0.25 * 100, 0, 0);
    assert_close(return_of((script){2, {1, 2}}, 1), 2, 0, 0);
    assert_close(return_of((script){1, {3}}, 4), 3, 0, 0);
}

static wf_play_result play(wf_env *env, wf_planning planning)
{
    wf_player *planner = random_planner(env, planning);
    wf_play_result result;
    wf_error err = {0};
    assert_ok(wf_play(env, planner, &(wf_play_options){.key = {1}}, &result, &err), err);
    wf_player_free(planner);
    wf_env_free(env);
    return result;
}

static void it_does_not_foresee_the_real_games_chance(void **state)
{
    (void)state;
    wf_game coin = scripted(NULL);
    coin.step = toss;
    const wf_play_result result =
        play(open_env(&coin, (wf_env_options){.games = 400}), planning_of(2, 0, 1));
    assert_close(result.unclipped.mean, 0, 0, 0.2);

    wf_env *env = open_env(&coin, (wf_env_options){0});
    wf_player *planner = random_planner(env, planning_of(400, 0, 1));
    assert_close(act(planner, env, 0)->values[0], 0, 0, 0.3); /* One shared future gives 1. */
    wf_player_free(planner);
    wf_env_free(env);
}

/* In strict mode an illegal move would be an error. The best that can be had is 0.96. */
static void it_beats_the_random_opponent_at_tictactoe(void **state)
{
    (void)state;
    const wf_env_options options = {.games = 500, .strict = true};
    const wf_play_result result =
        play(open_bundled("tictactoe", options), planning_of(64, 16, 0.9));
    assert_int_equal(result.episodes, 500);
    assert_true(result.unclipped.mean - 2 * result.unclipped.standard_error >= 0.8);
}

static void a_rollout_player_that_chooses_first_moves_keeps_to_legal_ones(void **state)
{
    (void)state;
    wf_planning planning = planning_of(4, 2, 1);
    planning.uniform_first_action = false;
    planning.uct_const = 50;
    const wf_env_options options = {.games = 50, .strict = true};
    assert_int_equal(play(open_bundled("tictactoe", options), planning).episodes, 50);
}

/* Their 4,500 rollouts do not fit in one inner environment. */
static void games_are_planned_alike_together_and_alone(void **state)
{
    (void)state;
    enum { GAMES = 5 };
    wf_planning planning = planning_of(900, 3, 0.9);
    planning.batch_size = 300;
    wf_env *all = open_bundled("tictactoe", (wf_env_options){.games = GAMES});
    wf_player *together = random_planner(all, planning);
    act(together, all, 0);
    for (int64_t game = 0; game < GAMES; game++) {
        wf_env *one = open_bundled("tictactoe", (wf_env_options){.first_game = game});
        wf_player *alone = random_planner(one, planning);
        act(alone, one, 0);
        for (int a = 0; a < 9; a++)
            assert_close(wf_planner_scores(alone, 0)[a], wf_planner_scores(together, game)[a], 0,
                         0);
        wf_player_free(alone);
        wf_env_free(one);
    }
    wf_player_free(together);
    wf_env_free(all);
}

static void the_first_rollout_is_kept_up_to_its_end(void **state)
{
    (void)state;
    const script s = {3, {1, 0, 5}};
    const wf_game game = scripted(&s);
    wf_env *env = open_env(&game, (wf_env_options){.games = 3});
    wf_player *planner = random_planner(env, planning_of(4, 6, 1));
    const wf_imagined *imagined = act(planner, env, 2)->imagined;
    assert_int_equal(imagined[1].steps, 3);
    assert_memory_equal(imagined[1].frames, ((int32_t[]){1, 2, 3}), 3 * sizeof(int32_t));
    assert_close(imagined[1].rewards[2], 5, 0, 0);
    assert_int_equal(imagined[2].steps, 0);
    wf_player_free(planner);
    wf_env_free(env);
}

static void a_memo_gives_back_what_it_has_until_it_is_full(void **state)
{
    (void)state;
    wf_memo memo = {sizeof(int32_t)};
    wf_error err = {0};
    int32_t stack = 0;
    int32_t frame = 0;
    float reward = 0;
    const wf_memo_key first = wf_memo_key_of(&stack, sizeof stack, 1);
    assert_ok(wf_memo_add(&memo, first, &(int32_t){-7}, 2, &err), err);
    assert_false(wf_memo_find(&memo, wf_memo_key_of(&stack, sizeof stack, 0), &frame, &reward));
    while (wf_memo_find(&memo, first, &frame, &reward)) {
        require(frame == -7 && reward == 2 && ++stack < 1000000);
        assert_ok(wf_memo_add(&memo, wf_memo_key_of(&stack, sizeof stack, 1), &stack, 0, &err),
                  err);
    }
    assert_true(stack > 1000);
    assert_true(wf_memo_find(&memo, wf_memo_key_of(&stack, sizeof stack, 1), &frame, &reward));
    assert_int_equal(frame, stack);
    wf_memo_clear(&memo);
}

static void hear(void *notes, bool warning, const char *text)
{
    wf_text_add(notes, "%s%s\n", warning ? "warning: " : "", text);
}

static void too_few_rollouts_are_refused_or_warned_of(void **state)
{
    (void)state;
    const wf_game_traits traits = {"nine", 9};
    wf_text notes = {0};
    const wf_watcher watcher = {&notes, .note = hear};
    wf_error err = {0};
    assert_ok(wf_planning_check(&(wf_planning){18, 9, .uniform_first_action = true}, &traits,
                                &watcher, &err),
              err);
    assert_int_equal(notes.length, 0);
    assert_ok(wf_planning_check(&(wf_planning){18, 4, .uniform_first_action = true}, &traits,
                                &watcher, &err),
              err);
    assert_contains(wf_text_string(&notes), "only 16 of the 18 rollouts");
    assert_contains(wf_text_string(&notes), "warning: the planner tries at most 4 of the 9");
    assert_false(wf_planning_check(&(wf_planning){3, 4}, &traits, NULL, &err));
    assert_contains(err.message, "would try nothing");
    wf_text_clear(&notes);
}

static void an_interrupt_ends_a_search(void **state)
{
    (void)state;
    wf_env *env = open_bundled("catch", (wf_env_options){0});
    wf_player *planner = random_planner(env, planning_of(3, 3, 1));
    const wf_turn turn = wf_turn_of(env, (wf_key){0}, 1);
    wf_error err = {0};
    wf_interrupt_set(true);
    const wf_choices *choices = wf_player_act(planner, &turn, &err);
    wf_interrupt_set(false);
    assert_null(choices);
    assert_int_equal(err.status, WF_INTERRUPTED);
    act(planner, env, 0);
    wf_player_free(planner);
    wf_env_free(env);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_rewards_count_less_and_the_last_one_counts),
        cmocka_unit_test(a_value_is_added_only_if_the_game_goes_on),
        cmocka_unit_test(it_does_not_foresee_the_real_games_chance),
        cmocka_unit_test(it_beats_the_random_opponent_at_tictactoe),
        cmocka_unit_test(a_rollout_player_that_chooses_first_moves_keeps_to_legal_ones),
        cmocka_unit_test(games_are_planned_alike_together_and_alone),
        cmocka_unit_test(the_first_rollout_is_kept_up_to_its_end),
        cmocka_unit_test(a_memo_gives_back_what_it_has_until_it_is_full),
        cmocka_unit_test(too_few_rollouts_are_refused_or_warned_of),
        cmocka_unit_test(an_interrupt_ends_a_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
