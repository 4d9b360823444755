/* play. */
#include "ui/commands/play.h"
#include "ui/lua/games.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/players.h"

/* A game's name, or a run, is replaced where it is by its environment. */
static const wf_env *check_env(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TSTRING || wf_lua_test(L, index, &wf_lua_run_type)) {
        lua_pushcfunction(L, wf_lua_environment);
        lua_pushvalue(L, index);
        lua_call(L, 1, 1);
        lua_replace(L, index);
    }
    return wf_lua_check_env(L, index);
}

static int l_play(lua_State *L)
{
    wf_lua_check_at_most(L, 2);
    lua_settop(L, 2);
    wf_arcade_options asked = {check_env(L, 1), .speed = 1};
    bool terminal = false;
    int player = 0;
    const wf_lua_option options[] = {
        {"player", WF_LUA_ANY, &player},
        {"beside", WF_LUA_BOOLEAN, &asked.beside},
        {"speed", WF_LUA_REAL, &asked.speed},
        {"step_limit", WF_LUA_INTEGER, &asked.step_limit, &asked.has_step_limit},
        {"terminal", WF_LUA_BOOLEAN, &terminal},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    if (asked.has_step_limit && asked.step_limit == 0)
        wf_lua_fail(L, "step_limit is 0, but must be above 0, or -1 for none");
    wf_phrase who = {0};
    if (player) {
        wf_lua_player *p = wf_lua_check_player(L, player);
        who = wf_player_description(p->settled);
        asked.player = wf_lua_player_for(L, p, asked.env);
        asked.who = who.text;
        asked.temperature = p->temperature;
        asked.key = wf_key_fold((wf_key){p->seed}, p->uses++);
    }
    wf_error err = {0};
    double scores[WF_SCENE_SCREENS];
    if (!wf_session_play(wf_lua_session(L), &asked, terminal, scores, &err))
        wf_lua_raise(L, &err);
    wf_lua_absorb_interrupt();
    lua_pushnumber(L, scores[0]);
    if (asked.beside)
        lua_pushnumber(L, scores[1]);
    return asked.beside ? 2 : 1;
}

static const wf_lua_function functions[] = {
    {"play", l_play, "play(env, {player, beside, speed, step_limit, terminal})",
     "Plays one game like those of `env`, real or simulated, from the keyboard, or watches a "
     "player. It waits until the window is closed, and gives the score. With `beside`, the real "
     "game takes the same keys as a simulated one, and its score comes second.",
     "print(play(environment('tictactoe'), {player = 'random', terminal = true}))"},
};

void wf_lua_open_playing(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
