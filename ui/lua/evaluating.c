/* evaluate. */
#include "src/models/content.h"
#include "ui/commands/evaluate.h"
#include "ui/lua/config.h"
#include "ui/lua/games.h"
#include "ui/lua/modules.h"
#include "ui/lua/players.h"

/* `own` is released with the running function. */
typedef struct {
    wf_evaluation_request request;
    wf_player_parts own;
    const wf_lua_player *player; /* if that is the subject */
    int subject;                 /* the stack index of a run, or 0 */
} call;

static void release(void *memory)
{
    call *c = memory;
    wf_config_free(c->request.config);
    wf_player_parts_clear(&c->own);
}

/* Unless the options have said otherwise. */
static void suggest(lua_State *L, wf_config *config, bool applies, const char *name,
                    const char *value)
{
    wf_error err = {0};
    if (applies && !wf_setting_is_given(config, name) &&
        !wf_config_assign(config, name, value, &err))
        wf_lua_raise(L, &err);
}

static void suggest_count(lua_State *L, wf_config *config, bool applies, const char *name,
                          int64_t value)
{
    suggest(L, config, applies, name, wf_format("%lld", (long long)value).text);
}

/* An environment has one game unless it is told otherwise, which would measure little. */
static void take_env(lua_State *L, int index, call *c)
{
    if (lua_type(L, index) == LUA_TSTRING) {
        c->request.game = wf_lua_check_string(L, index);
        return;
    }
    const wf_env *env = wf_lua_check_env(L, index);
    const wf_env_options *options = wf_env_settings(env);
    wf_config *config = c->request.config;
    const bool real = wf_env_game(env) != NULL;
    c->request.game = wf_env_traits(env)->name;
    c->request.stack = options->stack;
    suggest(L, config, !real, "mode", "agent_simulated");
    const bool scores_player = !wf_config_is(config, "mode", "model");
    suggest_count(L, config, scores_player && options->games > 1, "games", options->games);
    suggest_count(L, config, options->max_noops > 0 && wf_config_is(config, "mode", "agent_real"),
                  "max_noops", options->max_noops);
    suggest_count(L, config, options->step_limit > 0, real ? "step_limit" : "model_steps",
                  options->step_limit);
    if (!real && !c->own.world && !c->own.model.id)
        wf_lua_take_model(L, index, &c->own);
}

static void take_player(lua_State *L, call *c)
{
    const wf_lua_player *p = c->player;
    wf_config *config = c->request.config;
    const bool plans = wf_config_is(p->settled, "player", "planner");
    for (int i = 0; i < wf_config_count(p->asked); i++) {
        const wf_setting *setting = wf_config_setting(p->asked, i);
        suggest(L, config, wf_config_named(p->asked, i) && (plans || !setting->needs),
                setting->name, wf_config_text(p->asked, i).text);
    }
    suggest(L, config, p->has_temperature && wf_player_needs_policy(p->settled), "temperatures",
            wf_format("[%s]", wf_format_real(p->temperature).text).text);
    wf_error err = {0};
    const bool has_model = c->own.world || c->own.model.id;
    if (!wf_trained_share(&p->parts.policy, &c->own.policy, &err) ||
        (!has_model && !wf_trained_share(&p->parts.model, &c->own.model, &err)))
        wf_lua_raise(L, &err);
    if (!has_model && !p->parts.model.id && !p->parts.policy.id && p->parts.world)
        c->own.world = wf_world_ref(p->parts.world);
}

static int push_figures(lua_State *L, int64_t id, bool quiet)
{
    wf_error err = {0};
    json_t **figures = wf_lua_hold_json(L);
    wf_text *text = wf_lua_hold_text(L);
    *figures = wf_evaluation_figures(wf_lua_session(L), id, &err);
    if (!*figures)
        wf_lua_raise(L, &err);
    wf_report_evaluation(text, *figures);
    wf_lua_push_json(L, *figures);
    wf_lua_push_run(L, id);
    lua_setfield(L, -2, "run");
    wf_lua_print_as(L, text);
    if (!quiet)
        wf_lua_show(L);
    return 1;
}

static int l_evaluate(lua_State *L)
{
    const bool has_env = !lua_isnoneornil(L, 2) && !lua_istable(L, 2);
    const int table = has_env ? 3 : 2;
    wf_lua_check_at_most(L, table);
    lua_settop(L, 3);
    const bool of_run = wf_lua_test(L, 1, &wf_lua_run_type) != NULL;
    const wf_lua_player *player = of_run ? NULL : wf_lua_check_player(L, 1);
    call *c = wf_lua_hold(L, sizeof *c, release);
    wf_error err = {0};
    *c = (call){{wf_evaluation_config(&err), &c->own}, .player = player};
    if (!c->request.config)
        wf_lua_raise(L, &err);
    int model = 0;
    bool quiet = false;
    int64_t seed = player ? (int64_t)player->seed : 0;
    const wf_lua_option options[] = {
        {"model", WF_LUA_ANY, &model},         {"seed", WF_LUA_WHOLE, &seed},
        {"quiet", WF_LUA_BOOLEAN, &quiet},     {"name", WF_LUA_STRING, &c->request.name},
        {"mesh", WF_LUA_STRING, &c->own.mesh}, {"layout", WF_LUA_STRING, &c->own.layout},
    };
    wf_lua_read_settings(L, table, options, WF_COUNT(options), c->request.config);
    c->request.seed = (uint64_t)seed;
    if (model)
        wf_lua_take_model(L, model, &c->own);
    if (of_run &&
        !wf_session_load_subject(wf_lua_session(L), wf_lua_check_run(L, 1), &c->own, &err))
        wf_lua_raise(L, &err);
    if (player)
        take_player(L, c);
    if (has_env)
        take_env(L, 2, c);
    int64_t id = 0;
    if (!wf_session_evaluate(wf_lua_session(L), c->request, &id, &err))
        wf_lua_raise(L, &err);
    return push_figures(L, id, quiet);
}

static const wf_lua_function functions[] = {
    {"evaluate", l_evaluate,
     "evaluate(run_or_player, env, {mode, player, model, games, temperatures, max_noops, "
     "step_limit, all_epochs, videos, seed, name, mesh, layout, quiet})",
     "Scores a player, an agent's run or a world model's, and stores that as a run. `env` is an "
     "environment or a game's name, and is needed only if no run gives one. Prints a table unless "
     "`quiet`, and "
     "gives mean_reward, standard_error, episodes, rows, metrics and run. The command evaluate "
     "lists all the settings.",
     "local scores = evaluate(player('planner'), 'tictactoe', {games = 4, videos = 0})\n"
     "print(scores.mean_reward)"},
};

void wf_lua_open_evaluating(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
