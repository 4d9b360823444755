/* What the prompt does beyond Lua, for scripts such as :save writes. */
#include "ui/commands/command.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

static int l_command(lua_State *L)
{
    const char *line = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_session *session = wf_lua_session(L);
    if (L != session->lua) /* The command may run Lua on the main thread. */
        wf_lua_fail(L, "a command cannot run inside a coroutine");
    wf_error err = {0};
    if (!wf_command_run_line(session, line + (line[0] == ':'), &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int l_echo(lua_State *L)
{
    wf_lua_print_values(L, 1, lua_gettop(L));
    return 0;
}

static const wf_lua_function functions[] = {
    {"weft.command", l_command, "weft.command(line)",
     "Runs a command, written as after the prompt's colon, and raises its error if it fails.",
     "weft.command('runs')"},
    {"weft.echo", l_echo, "weft.echo(value...)",
     "Prints values as the prompt does: a table with its contents.", "weft.echo({rows = {2, 3}})"},
};

void wf_lua_open_replay(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
