/* Loading and listing plugins. */
#include "ui/commands/plugins.h"

#include "src/data/files.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"

/* Pushes `value`, which prints as the table of `rows`. */
static int push_report(lua_State *L, const json_t *value, const json_t *rows)
{
    wf_text *text = wf_lua_hold_text(L);
    wf_report_plugins(text, rows);
    wf_lua_push_json(L, value);
    wf_lua_print_as(L, text);
    return 1;
}

static int l_plugin(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    json_t **rows = wf_lua_hold_json(L);
    *rows = json_array();
    if (!*rows)
        wf_lua_fail(L, "out of memory");
    wf_error err = {0};
    if (!wf_session_load_plugins(wf_lua_session(L), path, *rows, &err))
        wf_lua_raise(L, &err);
    return push_report(L, wf_path_is_folder(path) ? *rows : json_array_get(*rows, 0), *rows);
}

static int l_plugins(lua_State *L)
{
    wf_lua_check_at_most(L, 0);
    json_t **rows = wf_lua_hold_json(L);
    *rows = wf_plugins_json();
    if (!*rows)
        wf_lua_fail(L, "out of memory");
    return push_report(L, *rows, *rows);
}

static const wf_lua_function functions[] = {
    {"plugin", l_plugin, "plugin(path)",
     "Loads a plugin, which is a shared library, and describes it as plugins() does. Of a folder "
     "it loads every .so file, and gives a list. Loading one again does nothing.",
     "return plugin(plugins()[1].path).name"},
    {"plugins", l_plugins, "plugins()",
     "The plugins that are loaded. Each is {name, version, help, path, bundled, adds}, where "
     "`adds` is a list of {kind, name, help}.",
     "return plugins()[1].adds[1].name"},
};

void wf_lua_open_plugins(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
