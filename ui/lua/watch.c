/* The dashboard of a run, and its replay. */
#include "ui/commands/watch.h"

#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

static int present(lua_State *L,
                   bool (*show)(wf_session *, int64_t, const wf_watch_options *, wf_error *))
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_watch_options watch = {0};
    const wf_lua_option options[] = {
        {"to", WF_LUA_STRING, &watch.to},
        {"terminal", WF_LUA_BOOLEAN, &watch.terminal},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    wf_error err = {0};
    if (!show(wf_lua_session(L), id, &watch, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int l_watch(lua_State *L)
{
    return present(L, wf_session_watch);
}

static int l_replay(lua_State *L)
{
    return present(L, wf_session_replay);
}

static const wf_lua_function functions[] = {
    {"watch", l_watch, "watch(run, {to, terminal})",
     "A live dashboard of a run: loss, throughput, expert load, samples and the devices' time. It "
     "opens in a window beside the prompt. With no display, or with `terminal`, it fills the "
     "terminal until the run ends or Ctrl-C. `to` writes it to a .png or .svg file instead.",
     WF_LUA_EXAMPLE_RUN "watch(run, {to = 'dashboard.png'})"},
};

static const wf_lua_function methods[] = {
    {"replay", l_replay, "run:replay{to, terminal}",
     "Plays the stored run back on a timeline, in a window or else in the terminal. `to` writes it "
     "as a film instead, or its last frame as a picture.",
     WF_LUA_EXAMPLE_RUN "run:replay{to = 'replay.png'}"},
};

void wf_lua_open_watch(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
