/* :who and :time. */
#include <sys/resource.h>

#include "src/base/system.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/lua/internal.h"
#include "ui/repl/prompt.h"

/* The first line of what the value on top of the stack prints. */
static void add_gist(lua_State *L, wf_text *out)
{
    if (lua_type(L, -1) == LUA_TSTRING) {
        wf_text_add(out, "\"%.200s\"", lua_tostring(L, -1));
        return;
    }
    const int value = lua_gettop(L);
    wf_text *whole = wf_lua_hold_text(L);
    wf_lua_inspect(L, value, whole);
    const char *text = wf_text_string(whole);
    if (strncmp(text, "{\n", 2) == 0) {
        int64_t count = 0;
        for (lua_pushnil(L); lua_next(L, value); lua_pop(L, 1))
            count++;
        wf_text_add(out, "table of %s", wf_format_count(count).text);
    } else {
        wf_text_add(out, "%.*s", (int)strcspn(text, "\n"), text);
    }
    lua_settop(L, value);
}

static int list_variables(lua_State *L)
{
    wf_grid *grid = lua_touserdata(L, 1);
    wf_text *gist = wf_lua_hold_text(L);
    wf_lua_push_variables(L);
    const int variables = lua_gettop(L);
    const int count = wf_lua_push_keys(L, variables);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, variables + 1, i);
        const char *name = lua_tostring(L, -1);
        lua_getfield(L, variables, name);
        if (!wf_lua_is_built_in(L, name, -1) && !wf_same(name, "_")) {
            add_gist(L, gist);
            wf_grid_cell(grid, "%s", name);
            wf_grid_text(grid, gist);
        }
        lua_pop(L, 2);
    }
    return 0;
}

static bool who(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    (void)arguments;
    wf_grid grid = {.last_column = WF_CUT};
    wf_grid_column(&grid, "", WF_LEFT);
    wf_grid_column(&grid, "", WF_LEFT);
    const bool ok = wf_lua_protect(session->lua, list_variables, &grid, err);
    wf_text out = {0};
    wf_grid_finish(&grid, "", &out);
    if (ok && out.length == 0)
        wf_text_add(&out, "no variables yet\n");
    wf_error unwritten;
    return wf_print(&out, ok ? err : &unwritten) && ok;
}

const wf_command wf_command_who = {
    .name = "who",
    .help = "list your variables",
    .example = "who",
    .prompt_only = true,
    .run = who,
};

static double processor_seconds(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static wf_phrase format_duration(double seconds)
{
    if (seconds < 1e-3)
        return wf_format("%.0f us", seconds * 1e6);
    if (seconds < 1)
        return wf_format("%.1f ms", seconds * 1e3);
    return seconds < 100 ? wf_format("%.2f s", seconds) : wf_format_seconds(seconds);
}

static bool time_code(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    session->prompt->as_script = false;
    const double start = wf_seconds();
    const double processor = processor_seconds();
    if (!wf_prompt_run_code(session->prompt, wf_argument_text(arguments, "CODE"), err))
        return false;
    const double taken = wf_seconds() - start;
    wf_print_note("took %s, and %s of CPU", format_duration(taken).text,
                  format_duration(processor_seconds() - processor).text);
    return true;
}

const wf_command wf_command_time = {
    .name = "time",
    .help = "run Lua, and say how long it took",
    .details = "The time of CPU is summed over all threads.",
    .example = "time for i = 1, 1000 do tensor({i}, \"i\"):exp() end",
    .prompt_only = true,
    .parameters = {{"CODE", WF_ARG_CODE, NULL, "the rest of the entry", .required = true}},
    .run = time_code,
};
