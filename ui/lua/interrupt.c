/* Ctrl-C, and the signals to leave. Lua has a hook for each coroutine, so the handler must know
 * which one is running; and the hook stays set until the code has ended, so that pcall cannot
 * swallow the interrupt. A hook that was always set would halve the interpreter's speed. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "src/base/system.h"
#include "ui/lua/internal.h"

static _Atomic(lua_State *) running;
static volatile sig_atomic_t interrupted;
static volatile sig_atomic_t leaving; /* it was no Ctrl-C */
static pthread_t lua_thread;
static const int signals[] = {SIGINT, SIGHUP, SIGTERM, SIGUSR1};
static struct sigaction before[NSIG];
static int depth; /* of arming */

static void stop(lua_State *L, lua_Debug *event)
{
    (void)event;
    if (interrupted) {
        lua_pushliteral(L, "interrupted");
        lua_error(L);
    }
    lua_sethook(L, NULL, 0, 0); /* A coroutine has kept the hook from an earlier interrupt. */
}

static void set_hook(lua_State *L)
{
    lua_sethook(L, stop, LUA_MASKCOUNT, 1);
}

static void on_interrupt(int signal_number)
{
    const int saved_errno = errno;
    if (pthread_equal(pthread_self(), lua_thread)) {
        if (before[signal_number].sa_handler != SIG_DFL)
            before[signal_number].sa_handler(signal_number); /* It decides whether to leave. */
        leaving = leaving || signal_number != SIGINT;
        interrupted = true;
        wf_interrupt_set(true);
        set_hook(running);
    } else {
        pthread_kill(lua_thread, signal_number); /* Only its own thread may touch a state. */
    }
    errno = saved_errno;
}

void wf_lua_arm_interrupt(lua_State *L)
{
    if (depth++ > 0)
        return;
    running = L;
    interrupted = false;
    lua_thread = pthread_self();
    /* Without SA_RESTART, so that io.read gives up. */
    const struct sigaction action = {.sa_handler = on_interrupt};
    for (int i = 0; i < WF_COUNT(signals); i++) {
        struct sigaction *old = &before[signals[i]];
        sigaction(signals[i], NULL, old);
        if (old->sa_handler != SIG_IGN && (old->sa_handler != SIG_DFL || signals[i] == SIGINT))
            sigaction(signals[i], &action, NULL);
    }
}

bool wf_lua_disarm_interrupt(lua_State *L)
{
    if (--depth > 0)
        return interrupted;
    for (int i = 0; i < WF_COUNT(signals); i++)
        sigaction(signals[i], &before[signals[i]], NULL);
    lua_sethook(L, NULL, 0, 0);
    const bool came = interrupted;
    interrupted = false;
    return came;
}

void wf_lua_absorb_interrupt(void)
{
    if (!interrupted || leaving)
        return;
    interrupted = false;
    wf_interrupt_set(false);
}

void wf_lua_poll(lua_State *L)
{
    if (wf_interrupt_requested())
        wf_lua_fail(L, "interrupted");
}

static void switch_to(lua_State *L)
{
    running = L;
    if (interrupted)
        set_hook(L);
}

/* Calls the first upvalue, which runs `coroutine`, on the arguments. */
static int run_coroutine(lua_State *L, lua_State *coroutine)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    switch_to(coroutine);
    const int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
    switch_to(L);
    return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* coroutine.resume and coroutine.close */
static int enter_argument(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTHREAD);
    return run_coroutine(L, lua_tothread(L, 1));
}

static int enter_wrapped(lua_State *L)
{
    return run_coroutine(L, lua_tothread(L, lua_upvalueindex(2)));
}

static int wrap(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    lua_getupvalue(L, -1, 1); /* where Lua's own wrapper keeps its coroutine */
    lua_pushcclosure(L, enter_wrapped, 2);
    return 1;
}

void wf_lua_watch_coroutines(lua_State *L)
{
    static const luaL_Reg replaced[] = {
        {"resume", enter_argument}, {"close", enter_argument}, {"wrap", wrap}};
    lua_getglobal(L, "coroutine");
    for (int i = 0; i < WF_COUNT(replaced); i++) {
        lua_getfield(L, -1, replaced[i].name);
        lua_pushcclosure(L, replaced[i].func, 1);
        lua_setfield(L, -2, replaced[i].name);
    }
    lua_pop(L, 1);
}
