/* Environments. Games count from 1, as positions do, and actions from 0, as classes do. */
#include "ui/lua/games.h"

#include <inttypes.h>

#include "ui/commands/agent_runs.h"
#include "ui/commands/environments.h"
#include "ui/lua/modules.h"

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

wf_env *wf_lua_check_env(lua_State *L, int index)
{
    return *(wf_env **)wf_lua_check(L, index, &wf_lua_env_type);
}

wf_env **wf_lua_new_env(lua_State *L)
{
    return wf_lua_new(L, &wf_lua_env_type);
}

/* Pushes a tensor that is held, or raises if it could not be made. */
static int push_new(lua_State *L, wf_tensor **held, const wf_error *err)
{
    check(L, *held != NULL, err);
    wf_lua_push_tensor(L, *held);
    return 1;
}

typedef struct {
    wf_env_options env;
    /* Of a simulated one: */
    const char *split;
    const char *mesh;
    const char *layout;
} env_request;

static env_request read_options(lua_State *L, int index, bool simulated)
{
    enum { OF_MODELS = 3 };
    env_request asked = {.env.step_limit = simulated ? WF_SIMULATED_STEPS : 0};
    int64_t seed = 0;
    bool has_limit = false;
    const wf_lua_option rows[] = {
        {"games", WF_LUA_POSITIVE, &asked.env.games},
        {"stack", WF_LUA_POSITIVE, &asked.env.stack},
        {"max_noops", WF_LUA_WHOLE, &asked.env.max_noops},
        {"step_limit", WF_LUA_INTEGER, &asked.env.step_limit, &has_limit},
        {"strict", WF_LUA_BOOLEAN, &asked.env.strict},
        {"seed", WF_LUA_WHOLE, &seed},
        {"split", WF_LUA_STRING, &asked.split},
        {"mesh", WF_LUA_STRING, &asked.mesh},
        {"layout", WF_LUA_STRING, &asked.layout},
    };
    wf_lua_read_options(L, index, rows, WF_COUNT(rows) - (simulated ? 0 : OF_MODELS));
    if (has_limit && asked.env.step_limit == 0)
        wf_lua_fail(L, "step_limit is 0, but must be above 0, or -1 for none");
    asked.env.seed = (uint64_t)seed;
    return asked;
}

static wf_env *open_real(const char *name, const env_request *asked, wf_error *err)
{
    const wf_game *game = wf_game_find(name, err);
    return game ? wf_env_real(game, &asked->env, err) : NULL;
}

static wf_env *open_simulated(wf_session *session, int64_t id, const env_request *asked,
                              wf_error *err)
{
    wf_split split = WF_SPLIT_TRAIN;
    if (asked->split && !wf_split_parse(asked->split, &split, err))
        return NULL;
    if (split == WF_SPLIT_TEST) {
        wf_error_set(err, WF_BAD_USAGE, "rollouts have no test split; choose train or val");
        return NULL;
    }
    const wf_world_starts starts = {.held_out = split == WF_SPLIT_EVAL};
    wf_world *world = wf_session_world(session, id, asked->mesh, asked->layout, err);
    wf_env *env = world ? wf_env_simulated(world, &starts, &asked->env, err) : NULL;
    wf_world_unref(world);
    return env;
}

int wf_lua_environment(lua_State *L)
{
    const bool simulated = wf_lua_test(L, 1, &wf_lua_run_type) != NULL;
    if (!simulated && lua_type(L, 1) != LUA_TSTRING)
        wf_lua_expected(L, 1, "a game's name, or the run of a world model");
    const int64_t id = simulated ? wf_lua_check_run(L, 1) : 0;
    const char *name = simulated ? NULL : wf_lua_check_string(L, 1);
    const env_request asked = read_options(L, 2, simulated);
    wf_session *session = wf_lua_session(L);
    wf_error err = {0};
    wf_env **env = wf_lua_new_env(L);
    *env = simulated ? open_simulated(session, id, &asked, &err) : open_real(name, &asked, &err);
    check(L, *env != NULL, &err);
    if (simulated)
        wf_lua_charge(L, wf_world_bytes(wf_env_world(*env)));
    const wf_env_view *view = wf_env_look(*env);
    wf_lua_charge(L, view->games * (view->stack + 1) * wf_observation_bytes(wf_env_traits(*env)));
    return 1;
}

static int l_environments(lua_State *L)
{
    wf_lua_check_at_most(L, 0);
    json_t **rows = wf_lua_hold_json(L);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    *rows = wf_environments_list(&err);
    check(L, *rows != NULL, &err);
    wf_environments_table(*rows, text);
    wf_lua_push_json(L, *rows);
    wf_lua_print_as(L, text);
    return 1;
}

/* Arguments */

/* From 0. */
static int64_t check_game(lua_State *L, const wf_env *env, int index)
{
    const int64_t number = wf_lua_check_integer(L, index);
    const int64_t games = wf_env_look(env)->games;
    if (number < 1 || number > games)
        wf_lua_fail(L, "there is no game %" PRId64 "; they are from 1 to %" PRId64, number, games);
    return number - 1;
}

static int64_t optional_game(lua_State *L, const wf_env *env, int index)
{
    wf_lua_check_at_most(L, index);
    return lua_isnoneornil(L, index) ? 0 : check_game(L, env, index);
}

/* Replaces a lone value, or a tensor, by a list, and returns its length. */
static int64_t make_list(lua_State *L, int index, const char *what)
{
    if (lua_type(L, index) == LUA_TTABLE && !wf_lua_is_list(L, index))
        wf_lua_expected(L, index, what);
    if (lua_type(L, index) != LUA_TTABLE) {
        const wf_tensor *t =
            wf_lua_test(L, index, &wf_lua_tensor_type) ? wf_lua_check_tensor(L, index) : NULL;
        if (lua_isnoneornil(L, index) || (t && wf_tensor_shape(t)->rank > 1))
            wf_lua_expected(L, index, what);
        lua_newtable(L);
        for (int64_t i = 0; i < (t ? wf_tensor_count(t) : 1); i++) {
            if (t)
                lua_pushnumber(L, wf_tensor_get(t, i));
            else
                lua_pushvalue(L, index);
            lua_rawseti(L, -2, i + 1);
        }
        lua_replace(L, index);
    }
    return (int64_t)lua_rawlen(L, index);
}

/* Of the value on top of the stack, which is popped. */
static int32_t pop_action(lua_State *L, const wf_game_traits *traits)
{
    int32_t action = WF_NO_ACTION;
    wf_error err = {0};
    if (lua_type(L, -1) == LUA_TSTRING) {
        check(L, wf_action_parse(traits, wf_lua_check_string(L, -1), &action, &err), &err);
    } else if (!lua_isboolean(L, -1) || lua_toboolean(L, -1)) {
        const int64_t number = wf_lua_check_integer(L, -1);
        if (number < 0 || number >= traits->actions)
            wf_lua_fail(L, "%s has no action %" PRId64 "; they are from 0 to %d", traits->name,
                        number, traits->actions - 1);
        action = (int32_t)number;
    }
    lua_pop(L, 1);
    return action;
}

/* Results. These push one value each. */

static void push_observations(lua_State *L, const wf_env *env, wf_tensor **held)
{
    wf_error err = {0};
    *held = wf_env_observations(env, &err);
    push_new(L, held, &err);
}

static void push_column(lua_State *L, const wf_env *env, wf_dtype dtype, const void *values,
                        wf_tensor **held)
{
    wf_error err = {0};
    *held = wf_tensor_new(dtype, WF_SHAPE({"game", wf_env_look(env)->games}), values, &err);
    push_new(L, held, &err);
}

static void push_done(lua_State *L, const wf_env *env, wf_tensor **held)
{
    const wf_env_view *view = wf_env_look(env);
    push_column(L, env, WF_UINT8, NULL, held);
    for (int64_t game = 0; game < view->games; game++)
        ((uint8_t *)wf_tensor_edit(*held))[game] = view->status[game] != WF_GAME_PLAYING;
}

/* Methods */

static int l_reset(lua_State *L)
{
    wf_env *env = wf_lua_check_env(L, 1);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (lua_isnoneornil(L, 2)) {
        check(L, wf_env_reset(env, NULL, 0, &err), &err);
    } else if (lua_type(L, 2) == LUA_TSTRING && wf_same(lua_tostring(L, 2), "done")) {
        check(L, wf_env_reset_done(env, &err), &err);
    } else {
        const char *what = "a list of games' numbers, or \"done\"";
        if (lua_type(L, 2) != LUA_TNUMBER && lua_type(L, 2) != LUA_TTABLE)
            wf_lua_expected(L, 2, what);
        const int64_t count = make_list(L, 2, what);
        int64_t *games = wf_lua_hold(L, (size_t)(count + 1) * sizeof *games, NULL);
        for (int64_t i = 0; i < count; i++) {
            lua_rawgeti(L, 2, i + 1);
            games[i] = check_game(L, env, -1);
            lua_pop(L, 1);
        }
        check(L, wf_env_reset(env, games, count, &err), &err);
    }
    push_observations(L, env, wf_lua_hold_tensor(L));
    return 1;
}

static int l_step(lua_State *L)
{
    wf_env *env = wf_lua_check_env(L, 1);
    const wf_env_view *view = wf_env_look(env);
    wf_lua_check_at_most(L, 2);
    const int64_t count = make_list(L, 2, "a list with an action for each game");
    if (count != view->games)
        wf_lua_fail(L, "found %" PRId64 " action%s for %" PRId64 " game%s; give one each", count,
                    count == 1 ? "" : "s", view->games, view->games == 1 ? "" : "s");
    int32_t *actions = wf_lua_hold(L, (size_t)count * sizeof *actions, NULL);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        actions[i] = pop_action(L, wf_env_traits(env));
    }
    wf_tensor **held[4];
    for (int i = 0; i < WF_COUNT(held); i++)
        held[i] = wf_lua_hold_tensor(L);
    wf_error err = {0};
    check(L, wf_env_step(env, actions, &err), &err);
    push_observations(L, env, held[0]);
    push_column(L, env, WF_FLOAT32, view->rewards, held[1]);
    push_done(L, env, held[2]);
    push_column(L, env, WF_FLOAT32, view->raw_rewards, held[3]);
    return WF_COUNT(held);
}

static int l_start(lua_State *L)
{
    wf_env *env = wf_lua_check_env(L, 1);
    const wf_tensor *stacks = wf_lua_check_tensor(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    check(L, wf_env_start_all(env, stacks, &err), &err);
    push_observations(L, env, wf_lua_hold_tensor(L));
    return 1;
}

/* The environment of a method that takes no other argument. */
static const wf_env *check_alone(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    return wf_lua_check_env(L, 1);
}

static int l_observations(lua_State *L)
{
    const wf_env *env = check_alone(L);
    push_observations(L, env, wf_lua_hold_tensor(L));
    return 1;
}

static int l_stacks(lua_State *L)
{
    const wf_env *env = check_alone(L);
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *held = wf_env_stacks(env, &err);
    return push_new(L, held, &err);
}

static int l_scores(lua_State *L)
{
    const wf_env *env = check_alone(L);
    push_column(L, env, WF_FLOAT64, wf_env_look(env)->raw_scores, wf_lua_hold_tensor(L));
    return 1;
}

static int l_legal(lua_State *L)
{
    const wf_env *env = check_alone(L);
    const wf_env_view *view = wf_env_look(env);
    const wf_shape *shape =
        WF_SHAPE({"game", view->games}, {"action", wf_env_traits(env)->actions});
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *held = wf_tensor_new(WF_UINT8, shape, NULL, &err);
    for (int64_t i = 0; *held && i < wf_shape_count(shape); i++)
        ((uint8_t *)wf_tensor_edit(*held))[i] = !view->legal || view->legal[i];
    return push_new(L, held, &err);
}

static int l_picture(lua_State *L)
{
    const wf_env *env = wf_lua_check_env(L, 1);
    const int64_t game = optional_game(L, env, 2);
    wf_tensor **held = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *held = wf_env_picture(env, game, &err);
    return push_new(L, held, &err);
}

static int l_text(lua_State *L)
{
    const wf_env *env = wf_lua_check_env(L, 1);
    const int64_t game = optional_game(L, env, 2);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    check(L, wf_env_write(env, game, text, &err), &err);
    if (text->length == 0)
        wf_lua_fail(L, "%s has no text form; try show(env:picture())", wf_env_traits(env)->name);
    wf_lua_push_text(L, text);
    return 1;
}

/* The type */

static void release(void *object)
{
    wf_env_free(*(wf_env **)object);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    wf_text *lines = wf_lua_hold_text(L);
    wf_error err = {0};
    check(L, wf_env_describe(*(wf_env **)object, lines, &err), &err);
    wf_text_add_bytes(text, lines->bytes, lines->length - 1);
}

static int get(lua_State *L)
{
    const wf_env *env = wf_lua_check_env(L, 1);
    const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    if (wf_same(key, "name"))
        lua_pushstring(L, wf_env_traits(env)->name);
    else if (wf_same(key, "actions"))
        lua_pushinteger(L, wf_env_traits(env)->actions);
    else if (wf_same(key, "games"))
        lua_pushinteger(L, wf_env_look(env)->games);
    else if (wf_same(key, "stack"))
        lua_pushinteger(L, wf_env_look(env)->stack);
    else
        return 0;
    return 1;
}

static void list_fields(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    (void)object;
    wf_text_add(names, "actions\ngames\nname\nstack\n");
}

const wf_lua_type wf_lua_env_type = {
    "environment", sizeof(wf_env *), release, describe, .get = get, .fields = list_fields,
};

#define CATCH "local env = environment('catch', {games = 3})\n"
#define BOARD "local env = environment('tictactoe')\n"

static const wf_lua_function functions[] = {
    {"environment", wf_lua_environment,
     "environment(game or run, {games, stack, max_noops, step_limit, strict, seed})",
     "A batch of games, ready to play. Players see the last `stack` frames. An episode begins "
     "with 1 to max_noops steps of doing nothing, and ends after step_limit steps at the latest. "
     "With strict, an illegal move is an error. It has the fields name, actions, games and stack. "
     "Given the run of a world model, the games are simulated: each starts from real frames that "
     "the run keeps, and ends only at step_limit (50). Such a one also takes split, mesh and "
     "layout.",
     CATCH "print(env)"},
    {"environments", l_environments, "environments()",
     "The games that can be played: those that come with weft, and those of plugins.",
     "print(environments())"},
};

static const wf_lua_function methods[] = {
    {"reset", l_reset, "env:reset(games)",
     "Begins a new episode in all games, in those of a list, or with \"done\" in those that have "
     "ended. Gives the observations of all.",
     CATCH "print(env:reset{1, 3}:size('game'))"},
    {"start", l_start, "env:start(stacks)",
     "Begins an episode in each game of a simulated environment, from a stack of frames over "
     "`time`, or from one for each `game`. Gives the observations.",
     "local dream = environment(train(config('world_tiny'), 'catch', {steps = 1}))\n"
     "print(dream:start(environment('catch'):stacks()):size('width'))"},
    {"step", l_step, "env:step(actions)",
     "Takes an action in each game: a number from 0, a name, or false to sit out. Gives the "
     "observations, the clipped rewards, the done flags and the raw rewards, each over `game`. A "
     "game that is done must be reset before it moves again.",
     CATCH "local frames, rewards, done = env:step{0, 'left', 'right'}\nprint(rewards, done)"},
    {"observations", l_observations, "env:observations()", "What each game shows now.",
     BOARD "print(env:observations())"},
    {"stacks", l_stacks, "env:stacks()",
     "What players see: the last frames of each game over `time`, the oldest first.",
     CATCH "print(env:stacks():size('time'))"},
    {"scores", l_scores, "env:scores()",
     "The sum of the raw rewards of each game's episode so far.", CATCH "print(env:scores())"},
    {"legal", l_legal, "env:legal()",
     "Over `game` and `action`: 1 for each move that is legal now, and 0 for the others.",
     BOARD "print(env:legal())"},
    {"picture", l_picture, "env:picture(game)", "An RGB image of a game, by default the first.",
     BOARD "print(env:picture():size('width'))"},
    {"text", l_text, "env:text(game)",
     "A game as lines of text, if it has such a form; by default the first.",
     BOARD "env:step('middle')\nprint(env:text())"},
};

void wf_lua_open_games(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_env_type, methods, WF_COUNT(methods));
}
