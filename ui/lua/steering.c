/* Steering runs in the background. */
#include "ui/commands/jobs.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"

static int give_run(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
    lua_pushvalue(L, 1);
    wf_lua_mark_shown(L);
    return 1;
}

static int steer(lua_State *L, bool (*action)(wf_session *, int64_t, wf_error *))
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_error err = {0};
    return give_run(L, action(wf_lua_session(L), id, &err), &err);
}

static int l_pause(lua_State *L)
{
    return steer(L, wf_job_pause);
}

static int l_stop(lua_State *L)
{
    return steer(L, wf_job_stop);
}

static int l_wait(lua_State *L)
{
    return steer(L, wf_job_wait);
}

static int l_set(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 2);
    if (lua_type(L, 2) != LUA_TSTRING && (!lua_istable(L, 2) || wf_lua_is_list(L, 2)))
        wf_lua_expected(L, 2, "settings, such as {learning_rate = 0.001}");
    const json_t *asked = wf_lua_check_json(L, 2);
    wf_error err = {0};
    return give_run(L, wf_job_set(wf_lua_session(L), id, asked, &err), &err);
}

/* os.exit, which is the upvalue, would end the process under the runs. */
static int l_exit(lua_State *L)
{
    wf_session *session = wf_lua_session(L);
    session->at_prompt = false;
    wf_jobs_stop_all(session);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

#define EXAMPLE_DATA                                                   \
    "local cfg = config('moe_tiny', 'batch_size=2,eval_examples=2')\n" \
    "local text = data.string(('warp and weft '):rep(99))\n"
#define EXAMPLE_LIVE EXAMPLE_DATA "local run = train(cfg, text, {steps = 1e6, background = true})\n"

static const wf_lua_function methods[] = {
    {"pause", l_pause, "run:pause()",
     "Holds a run in the background after its step, until run:resume().",
     EXAMPLE_LIVE "run:pause()\nprint(run.status)\nrun:stop()"},
    {"set", l_set, "run:set{name = value}",
     "Changes settings of a run in the background from its next step: the learning rate and its "
     "schedule, weight decay, clipping, Adam's constants, and how often it is evaluated and "
     "checkpointed. The change is stored, so that a resume makes it too.",
     EXAMPLE_LIVE "run:set{learning_rate = 0.001}\nrun:stop()"},
    {"stop", l_stop, "run:stop()",
     "Ends a run in the background, with a checkpoint to resume from.", EXAMPLE_LIVE "run:stop()"},
    {"wait", l_wait, "run:wait()",
     "Returns when the run has ended, and raises its error if it failed. Ctrl-C ends only the "
     "wait.",
     EXAMPLE_DATA "local run = train(cfg, text, {steps = 2, background = true})\n"
                  "return run:wait().status"},
};

void wf_lua_open_steering(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
    lua_getglobal(L, "os");
    lua_getfield(L, -1, "exit");
    lua_pushcclosure(L, l_exit, 1);
    lua_setfield(L, -2, "exit");
    lua_pop(L, 1);
}
