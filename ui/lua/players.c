/* Players, and collecting their play. */
#include "ui/lua/players.h"

#include <inttypes.h>

#include "src/agents/agent.h"
#include "src/agents/play.h"
#include "src/base/names.h"
#include "ui/commands/evaluate.h"
#include "ui/commands/progress.h"
#include "ui/lua/games.h"
#include "ui/lua/modules.h"
#include "ui/lua/tuning.h"

static void release(void *object)
{
    wf_lua_player *player = object;
    wf_player_free(player->made);
    wf_player_parts_clear(&player->parts);
    wf_config_free(player->settled);
    wf_config_free(player->asked);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    const wf_lua_player *player = object;
    wf_text_add(text, "%s", wf_player_description(player->settled).text);
    if (wf_player_needs_policy(player->settled))
        wf_text_add(text, " of run %" PRId64 ", at temperature %g", player->parts.policy.id,
                    player->temperature);
}

const wf_lua_type wf_lua_player_type = {
    .name = "player",
    .size = sizeof(wf_lua_player),
    .release = release,
    .describe = describe,
};

/* Arguments */

static bool is_option(const char *key, const wf_lua_option *options, int count)
{
    for (int i = 0; i < count; i++)
        if (wf_same(key, options[i].name))
            return true;
    return false;
}

static void refuse_setting(lua_State *L, const char *key, const wf_lua_option *options, int count,
                           const wf_config *config)
{
    wf_suggestion suggestion = {.unknown = key};
    for (int i = 0; i < count; i++)
        wf_suggestion_offer(&suggestion, options[i].name);
    for (int i = 0; i < wf_config_count(config); i++)
        wf_suggestion_offer(&suggestion, wf_config_setting(config, i)->name);
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "option", &err);
    wf_lua_raise(L, &err);
}

void wf_lua_read_settings(lua_State *L, int index, const wf_lua_option *options, int count,
                          wf_config *config)
{
    if (lua_isnoneornil(L, index))
        return;
    if (!lua_istable(L, index))
        wf_lua_expected(L, index, "a table of options");
    lua_newtable(L);
    const int own = lua_gettop(L);
    const int keys = wf_lua_push_keys(L, index);
    for (int i = 1; i <= keys; i++, lua_settop(L, own + 1)) {
        lua_rawgeti(L, own + 1, i);
        const char *key = wf_lua_check_name(L, -1);
        lua_rawget(L, index);
        if (is_option(key, options, count))
            lua_setfield(L, own, key);
        else if (wf_config_find(config, key, &(wf_error){0}) < 0)
            refuse_setting(L, key, options, count, config);
        else
            wf_lua_assign(L, config, key, lua_gettop(L));
    }
    lua_settop(L, own);
    wf_lua_read_options(L, own, options, count);
}

static void take_run(lua_State *L, int index, wf_trained *run)
{
    wf_error err = {0};
    if (!wf_session_load_trained(wf_lua_session(L), wf_lua_check_run(L, index), run, &err))
        wf_lua_raise(L, &err);
    for (int64_t i = 0; i < run->checkpoint.count; i++)
        wf_lua_charge(L, wf_tensor_bytes(run->checkpoint.items[i].tensor));
}

void wf_lua_take_model(lua_State *L, int index, wf_player_parts *parts)
{
    if (wf_lua_test(L, index, &wf_lua_run_type)) {
        take_run(L, index, &parts->model);
        return;
    }
    wf_world *world =
        wf_lua_test(L, index, &wf_lua_env_type) ? wf_env_world(wf_lua_check_env(L, index)) : NULL;
    if (!world)
        wf_lua_fail(L, "the model must be the run of a world model, or a simulated environment");
    parts->world = wf_world_ref(world);
}

/* Making */

static int l_player(lua_State *L)
{
    wf_lua_check_at_most(L, 2);
    lua_settop(L, 2);
    const bool from_run = wf_lua_test(L, 1, &wf_lua_run_type) != NULL;
    const char *kind = from_run ? "policy" : wf_lua_check_string(L, 1);
    wf_error err = {0};
    wf_lua_player *p = wf_lua_new(L, &wf_lua_player_type);
    p->temperature = 1;
    p->asked = wf_player_config(&err);
    if (!p->asked || !wf_config_assign(p->asked, "player", kind, &err))
        wf_lua_raise(L, &err);
    int policy = from_run;
    int model = 0;
    int64_t seed = 0;
    const wf_lua_option options[] = {
        {"policy", WF_LUA_ANY, &policy},
        {"model", WF_LUA_ANY, &model},
        {"temperature", WF_LUA_REAL, &p->temperature, &p->has_temperature},
        {"seed", WF_LUA_WHOLE, &seed},
    };
    wf_lua_read_settings(L, 2, options, WF_COUNT(options), p->asked);
    p->seed = (uint64_t)seed;
    if (!(p->temperature >= 0 && p->temperature <= 100))
        wf_lua_fail(L, "temperature is %g, but must be from 0 to 100", p->temperature);
    if (policy)
        take_run(L, policy, &p->parts.policy);
    if (model)
        wf_lua_take_model(L, model, &p->parts);
    const wf_watcher *notes = wf_terminal_notes();
    p->settled = wf_config_copy(p->asked, &err);
    if (!p->settled || !wf_player_settle(p->settled, &p->parts, notes, &err))
        wf_lua_raise(L, &err);
    if (p->has_temperature && !wf_player_needs_policy(p->settled))
        wf_watcher_note(notes, true, "temperature has no effect unless a policy plays");
    if (model && !wf_player_needs_world(p->settled))
        wf_watcher_note(notes, true, "model has no effect unless a planner plans in it");
    if (policy && wf_config_is(p->settled, "player", "random"))
        wf_watcher_note(notes, true, "policy has no effect on the random player");
    lua_settop(L, 3);
    return 1;
}

wf_lua_player *wf_lua_check_player(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TSTRING || wf_lua_test(L, index, &wf_lua_run_type)) {
        lua_pushcfunction(L, l_player);
        lua_pushvalue(L, index);
        lua_call(L, 1, 1);
        lua_replace(L, index);
    }
    return wf_lua_check(L, index, &wf_lua_player_type);
}

wf_player *wf_lua_player_for(lua_State *L, wf_lua_player *player, const wf_env *env)
{
    const char *game = wf_env_traits(env)->name;
    const int64_t stack = wf_env_settings(env)->stack;
    if (player->made && wf_same(player->made_for, game) && player->made_stack == stack)
        return player->made;
    wf_error err = {0};
    wf_player_free(player->made);
    player->made = wf_player_make(player->settled, &player->parts, WF_LATEST_POLICY, env,
                                  wf_terminal_notes(), &err);
    if (!player->made)
        wf_lua_raise(L, &err);
    player->made_for = game;
    player->made_stack = stack;
    return player->made;
}

static wf_key next_key(wf_lua_player *player)
{
    return wf_key_fold((wf_key){player->seed}, player->uses++);
}

/* Acting */

static void push_array(lua_State *L, wf_dtype dtype, const wf_shape *shape, const void *values)
{
    wf_error err = {0};
    wf_tensor **held = wf_lua_hold_tensor(L);
    *held = wf_tensor_new(dtype, shape, values, &err);
    if (!*held)
        wf_lua_raise(L, &err);
    wf_lua_push_tensor(L, *held);
}

static void push_actions(lua_State *L, const int32_t *actions, int64_t games)
{
    lua_createtable(L, (int)games, 0);
    for (int64_t game = 0; game < games; game++) {
        if (actions[game] == WF_NO_ACTION)
            lua_pushboolean(L, false);
        else
            lua_pushinteger(L, actions[game]);
        lua_rawseti(L, -2, game + 1);
    }
}

static int l_act(lua_State *L)
{
    wf_lua_player *p = wf_lua_check(L, 1, &wf_lua_player_type);
    const wf_env *env = wf_lua_check_env(L, 2);
    double temperature = p->temperature;
    wf_lua_read_options(L, 3, &(wf_lua_option){"temperature", WF_LUA_REAL, &temperature}, 1);
    wf_player *player = wf_lua_player_for(L, p, env);
    const wf_turn turn = wf_turn_of(env, next_key(p), temperature);
    wf_error err = {0};
    const wf_choices *choices = wf_player_act(player, &turn, &err);
    if (!choices)
        wf_lua_raise(L, &err);
    const wf_dim games = {"game", turn.games};
    push_array(L, WF_FLOAT32, WF_SHAPE(games), choices->values);
    const int values = lua_gettop(L);
    push_array(L, WF_FLOAT32, WF_SHAPE(games, {"action", wf_env_traits(env)->actions}),
               choices->probabilities);
    const int probabilities = lua_gettop(L);
    push_actions(L, choices->actions, turn.games);
    lua_pushvalue(L, values);
    lua_pushvalue(L, probabilities);
    return 3;
}

/* Collecting */

/* Leaves them on top of the stack. */
static wf_rollouts *push_rollouts(lua_State *L, int into, const wf_env *env)
{
    wf_error err = {0};
    if (into) {
        wf_rollouts *earlier = wf_lua_check_rollouts(L, into);
        if (!wf_game_traits_check_alike(wf_rollouts_traits(earlier), wf_env_traits(env), &err))
            wf_lua_raise(L, &err);
        lua_pushvalue(L, into);
        return earlier;
    }
    wf_rollouts **fresh = wf_lua_new_rollouts(L);
    *fresh = wf_rollouts_new(wf_env_traits(env), &err);
    if (!*fresh)
        wf_lua_raise(L, &err);
    return *fresh;
}

static int l_collect(lua_State *L)
{
    wf_env *env = wf_lua_check_env(L, 1);
    wf_lua_player *p = wf_lua_check_player(L, 2);
    wf_play_options play = {.temperature = p->temperature, .steps = WF_RANDOM_STARTS_STEPS};
    int into = 0;
    const wf_lua_option options[] = {
        {"steps", WF_LUA_POSITIVE, &play.steps},
        {"temperature", WF_LUA_REAL, &play.temperature},
        {"into", WF_LUA_ANY, &into},
    };
    wf_lua_read_options(L, 3, options, WF_COUNT(options));
    wf_player *player = wf_lua_player_for(L, p, env);
    wf_rollouts *rollouts = push_rollouts(L, into, env);
    const int64_t before = wf_rollouts_bytes(rollouts);

    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    play.steps = (play.steps - 1) / wf_env_look(env)->games + 1;
    play.key = next_key(p);
    play.watcher = &watcher;
    wf_error err = {0};
    const bool ok = wf_collect(env, player, &play, rollouts, NULL, &err);
    wf_meter_finish(&meter);
    if (!ok)
        wf_lua_raise(L, &err);
    wf_lua_charge(L, wf_max_i64(wf_rollouts_bytes(rollouts) - before, 0));
    return 1;
}

static const wf_lua_function functions[] = {
    {"player", l_player,
     "player(kind, {policy, model, temperature, seed, preset, num_rollouts, planning_horizon, "
     "discount, uct_const})",
     "A player of games: \"random\", \"policy\" or \"planner\". `policy` is an agent's run, which "
     "may also stand in place of the kind. A planner rolls out that policy or else at random, in "
     "the world `model` or else in the real game; the command evaluate lists all its settings.",
     "print(player('planner', {num_rollouts = 36, planning_horizon = 8}))"},
    {"collect", l_collect, "collect(env, player, {steps, temperature, into})",
     "Lets a player play, restarting the games that end, and gives the recorded rollouts. `steps` "
     "(10,000) counts all games together, and is rounded up to as many in each. With `into`, the "
     "play is one more epoch of earlier rollouts.",
     "print(collect(environment('catch', {games = 2}), player('random'), {steps = 126}))"},
};

static const wf_lua_function methods[] = {
    {"act", l_act, "player:act(env, {temperature})",
     "Chooses a move in each game, and makes none. Gives a list for env:step, with false for a "
     "game that is done; the values over `game`; and the probabilities over `game` and `action`.",
     "local env = environment('tictactoe')\n"
     "local actions, values = player('planner'):act(env)\n"
     "env:step(actions)\nprint(env, values)"},
};

void wf_lua_open_players(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_player_type, methods, WF_COUNT(methods));
}
