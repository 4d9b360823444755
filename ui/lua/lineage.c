/* Computing from a stored run: forks and reruns. */
#include "ui/commands/fork.h"
#include "ui/commands/output.h"
#include "ui/commands/rerun.h"
#include "ui/lua/arranging.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

static const char *check_start(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        return lua_pushfstring(L, "%I", (lua_Integer)wf_lua_check_integer(L, index));
    if (lua_type(L, index) != LUA_TSTRING)
        luaL_error(L, "from must be \"best\", \"latest\" or the step of a checkpoint");
    return lua_tostring(L, index);
}

static const json_t *check_settings(lua_State *L, int index)
{
    if (lua_type(L, index) != LUA_TSTRING && (!lua_istable(L, index) || lua_rawlen(L, index) > 0))
        luaL_error(L, "hparams must be settings, such as {learning_rate = 0.001}");
    const json_t *settings = wf_lua_check_json(L, index);
    return json_is_string(settings) || json_object_size(settings) > 0 ? settings : NULL;
}

static int l_fork(lua_State *L)
{
    const int64_t parent = wf_lua_check_run(L, 1);
    wf_fork_options fork = {0};
    int from = 0;
    int hparams = 0;
    const wf_lua_option options[] = {
        {"from", WF_LUA_ANY, &from},
        {"hparams", WF_LUA_ANY, &hparams},
        {"steps", WF_LUA_POSITIVE, &fork.resume.steps},
        {"name", WF_LUA_STRING, &fork.name},
        {"data", WF_LUA_STRING, &fork.resume.data},
        {"background", WF_LUA_BOOLEAN, &fork.resume.background},
    };
    wf_lua_read_run_options(L, 2, options, WF_COUNT(options), &fork.resume.where);
    fork.from = from ? check_start(L, from) : NULL;
    fork.settings = hparams ? check_settings(L, hparams) : NULL;
    int64_t id = 0;
    wf_error err = {0};
    if (!wf_session_fork(wf_lua_session(L), parent, &fork, &id, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_run(L, id);
    wf_lua_mark_shown(L);
    return 1;
}

static int l_rerun(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_rerun_options rerun = {0};
    const wf_lua_option options[] = {
        {"data", WF_LUA_STRING, &rerun.data},
        {"tolerance", WF_LUA_REAL, &rerun.tolerance, &rerun.has_tolerance},
    };
    wf_lua_read_run_options(L, 2, options, WF_COUNT(options), &rerun.where);
    wf_text *text = wf_lua_hold_text(L);
    json_t **result = wf_lua_hold_json(L);
    wf_error err = {0};
    *result = wf_session_rerun(wf_lua_session(L), id, &rerun, &err);
    if (!*result)
        wf_lua_raise(L, &err);
    wf_text_add_inline(text, wf_json_string(*result, "report"));
    json_t *value = NULL;
    const char *key = NULL;
    void *next = NULL;
    json_object_foreach_safe(*result, next, key, value) if (json_is_null(value))
        json_object_del(*result, key);
    wf_lua_push_json(L, *result);
    wf_lua_print_as(L, text);
    return 1;
}

static const wf_lua_function methods[] = {
    {"fork", l_fork,
     "run:fork{from, hparams, steps, name, mesh, layout, strategy, data, background}",
     "A new run that begins from a checkpoint: \"best\", a step, or by default the latest. "
     "`hparams` are the settings to change, and `steps` is the step to reach.",
     WF_LUA_EXAMPLE_RUN "return run:fork{steps = 4, hparams = {learning_rate = 0.001}}"},
    {"rerun", l_rerun, "run:rerun{data, mesh, layout, strategy, tolerance}",
     "Computes the run again, and stores nothing. The result says whether it `matches` and is "
     "`identical`, and else the first `step` and `metric` that differ and the likely `reasons`.",
     WF_LUA_EXAMPLE_RUN "assert(run:rerun().identical)"},
};

void wf_lua_open_lineage(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
