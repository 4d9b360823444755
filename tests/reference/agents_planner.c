/* The planner on games that are tables, and the dealing of games to workers. */
#include <math.h>

#include "src/agents/planner.h"
#include "src/agents/workers.h"
#include "tests/reference/agents_cases.h"

typedef struct {
    const json_t *tables;
    int32_t start;
} table_game;

static double entry(const table_game *t, const char *table, int32_t state, int column)
{
    const json_t *row = json_array_get(json_object_get(t->tables, table), (size_t)state);
    return reference_number(json_is_array(row) ? json_array_get(row, (size_t)column) : row);
}

static void reset(const wf_game *game, void *state, wf_random *random)
{
    (void)random;
    *(int32_t *)state = ((const table_game *)game->context)->start;
}

static wf_game_turn step(const wf_game *game, void *state, int32_t action, wf_random *random)
{
    (void)random;
    int32_t *at = state;
    const double reward = entry(game->context, "reward", *at, action);
    *at = (int32_t)entry(game->context, "next_state", *at, action);
    return (wf_game_turn){reward};
}

static void observe(const wf_game *game, const void *state, void *observation)
{
    (void)game;
    *(int32_t *)observation = *(const int32_t *)state;
}

static bool act(void *context, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    (void)err;
    const wf_game *game = context;
    const int actions = game->traits.actions;
    for (int64_t i = 0; i < turn->games; i++) {
        const int32_t state = ((const int32_t *)turn->stacks)[i];
        if (!wf_turn_is_playing(turn, i))
            continue;
        choices->actions[i] = (int32_t)entry(game->context, "rollout_action", state, 0);
        choices->values[i] = (float)entry(game->context, "value", state, 0);
        for (int a = 0; a < actions; a++)
            choices->probabilities[i * actions + a] =
                (float)entry(game->context, "action_probs", state, a);
    }
    return true;
}

static wf_game game_of(const table_game *t)
{
    const json_t *rewards = json_object_get(t->tables, "reward");
    return (wf_game){
        {"table", (int)json_array_size(json_array_get(rewards, 0)), .dtype = WF_INT32,
         .shape = {1, {{"state", 1}}}, .lowest_reward = -1000, .highest_reward = 1000, .stack = 1},
        .state_size = sizeof(int32_t),
        .context = t,
        .reset = reset,
        .step = step,
        .observe = observe,
    };
}

static wf_planning planning_of(const json_t *c)
{
    return (wf_planning){
        .num_rollouts = (int64_t)reference_member(c, "num_rollouts"),
        .batch_size = (int64_t)reference_member(c, "batch_size"),
        .horizon = (int64_t)reference_member(c, "planning_horizon"),
        .discount = reference_member(c, "discount"),
        .uct_const = reference_member(c, "uct_const"),
        .uniform_first_action = json_is_true(json_object_get(c, "uniform_first_action")),
        .window = (int64_t)reference_member(c, "normalizer_window_size"),
        .least_spread = 0.001,
    };
}

static void check_decision(wf_player *planner, const wf_env *env, const json_t *want,
                           const json_t *tolerance)
{
    const double rel = reference_member(tolerance, "scores_rel");
    const double abs = reference_member(tolerance, "abs");
    wf_error err = {0};
    const wf_turn turn = wf_turn_of(env, (wf_key){1}, 1);
    const wf_choices *choices = wf_player_act(planner, &turn, &err);
    assert_ok(choices, err);
    assert_int_equal(choices->actions[0], reference_member(want, "action"));
    assert_close(choices->values[0], reference_member(want, "best_mean_value"), rel, abs);
    const json_t *scores = json_object_get(want, "scores");
    for (size_t a = 0; a < json_array_size(scores); a++)
        assert_close(wf_planner_scores(planner, 0)[a], reference_number(json_array_get(scores, a)),
                     rel, abs);
}

static void check_planner(const json_t *c, const json_t *tolerance)
{
    static const wf_player_kind kind = {"table", act};
    table_game tables = {c};
    wf_game game = game_of(&tables);
    const wf_planning planning = planning_of(c);
    wf_error err = {0};
    wf_env *env = wf_env_real(&game, &(wf_env_options){0}, &err);
    assert_ok(env, err);
    wf_player *rollout_player = wf_player_new(&kind, &game, (wf_player_needs){&game.traits}, &err);
    assert_ok(rollout_player, err);
    wf_player *planner = wf_player_planner(&planning, rollout_player, env, &err);
    assert_ok(planner, err);
    const json_t *states = json_object_get(c, "states");
    for (size_t i = 0; i < json_array_size(states); i++) {
        tables.start = (int32_t)reference_number(json_array_get(states, i));
        assert_ok(wf_env_reset(env, NULL, 0, &err), err);
        check_decision(planner, env, json_array_get(json_object_get(c, "expect"), i), tolerance);
    }
    wf_player_free(planner);
    wf_env_free(env);
}

void planner_decisions_match(void **state)
{
    (void)state;
    json_t *file = reference_read("agents/planner.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check_planner(json_array_get(cases, i), json_object_get(file, "tolerance"));
    json_decref(file);
}

void games_of_workers_match(void **state)
{
    (void)state;
    json_t *file = reference_read("agents/game_for_worker.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        const json_t *games = json_object_get(c, "games");
        wf_game_list list = {.count = (int)json_array_size(games)};
        require(list.count <= WF_MAX_LISTED_GAMES);
        for (int j = 0; j < list.count; j++)
            list.names[j] = json_string_value(json_array_get(games, (size_t)j));
        wf_error err = {0};
        const char *game =
            wf_game_for_worker(&list, (int64_t)reference_member(c, "workers_per_game"),
                               (int64_t)reference_member(c, "worker"), &err);
        assert_ok(game, err);
        assert_string_equal(game, json_string_value(json_object_get(c, "expect")));
    }
    json_decref(file);
}
