#include "tests/support/lua.h"

#include <unistd.h>

#include "tests/support/plugins.h"
#include "tests/support/program.h"
#include "ui/lua/internal.h"

static wf_session session;

int open_lua(void **state)
{
    wf_error err = {0};
    load_bundled_plugins();
    if (chdir(scratch_path("").text) != 0 || remove_store(NULL) != 0 ||
        !wf_session_open(&session, "weft.db", &err))
        return -1;
    session.quiet = true;
    *state = wf_lua_open(&session, &err);
    return *state ? 0 : -1;
}

int close_lua(void **state)
{
    wf_lua_close(*state);
    wf_session_close(&session);
    return 0;
}

void check_runs(lua_State *L, const char *code, const char *file, int line)
{
    wf_error err = {0};
    if (!wf_lua_run_chunk(L, &(wf_lua_chunk){.name = "test", .code = code}, &err))
        test_fail_at(file, line, "%s", err.message);
}

static void check_text(lua_State *L, const char *function, const char *expression, const char *want,
                       const char *file, int line)
{
    check_runs(L, lua_pushfstring(L, "checked = %s(%s)", function, expression), file, line);
    lua_getglobal(L, "checked");
    wf_text got = {0};
    wf_lua_inspect(L, -1, &got);
    lua_pop(L, 2);
    if (!wf_same(wf_text_string(&got), want))
        test_fail_at(file, line, "got\n%s\nbut wanted\n%s", wf_text_string(&got), want);
    wf_text_clear(&got);
}

void check_gives(lua_State *L, const char *expression, const char *json, const char *file, int line)
{
    check_text(L, "json.encode", expression, json, file, line);
}

void check_shows(lua_State *L, const char *expression, const char *text, const char *file, int line)
{
    check_text(L, "", expression, text, file, line);
}

void check_refuses(lua_State *L, const char *code, const char *part, const char *file, int line)
{
    wf_error err = {0};
    if (wf_lua_run_chunk(L, &(wf_lua_chunk){.name = "test", .code = code}, &err))
        test_fail_at(file, line, "this was not refused: %s", code);
    check_contains(err.message, part, file, line);
}
