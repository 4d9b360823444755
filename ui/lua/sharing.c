/* Runs on their way out of the store, and into it. */
#include <stdlib.h>

#include "storage/transfer.h"
#include "ui/commands/export.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"
#include "ui/lua/showing.h"

static int l_export(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const char *path = wf_lua_check_string(L, 2);
    wf_export_options export = {0};
    bool bare = false;
    const wf_lua_option options[] = {
        {"what", WF_LUA_STRING, &export.what},
        {"with_data", WF_LUA_BOOLEAN, &export.with_data},
        {"bare", WF_LUA_BOOLEAN, &bare},
    };
    export.pictures = wf_lua_read_picture_options(L, 3, options, WF_COUNT(options));
    export.pictures.bare = bare;
    wf_error err = {0};
    if (!wf_session_export(wf_lua_session(L), id, path, &export, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static void release_arrivals(void *memory)
{
    wf_arrival_list *arrivals = memory;
    free(arrivals->items);
}

static int l_import(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_arrival_list *arrivals = wf_lua_hold(L, sizeof *arrivals, release_arrivals);
    wf_error err = {0};
    if (!wf_store_import(wf_lua_session(L)->store, path, wf_check_stored_recipe, arrivals, &err))
        wf_lua_raise(L, &err);
    lua_createtable(L, (int)arrivals->count, 0);
    for (int64_t i = 0; i < arrivals->count; i++) {
        wf_lua_push_run(L, arrivals->items[i].id);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static const wf_lua_function functions[] = {
    {"weft.import", l_import, "weft.import(path)",
     "Adds the runs of another store to this one, unless they are here already, and gives a list "
     "of them, oldest first.",
     WF_LUA_EXAMPLE_RUN "run:export('run.db')\nreturn weft.import('run.db')[1] == run"},
};

static const wf_lua_function methods[] = {
    {"export", l_export, "run:export(path, {what, with_data, bare, ...})",
     "Writes the run's \"summary\", \"replay\", \"metrics\", \"draws\", \"weights\", "
     "\"tensorboard\" events, or the whole \"run\" as a store, which can include its data. The "
     "extension chooses the format, and by default what is written. A summary takes the options of "
     "`show`; `bare` writes its stored pixels instead of presenting them.",
     WF_LUA_EXAMPLE_RUN "run:export('metrics.csv')"},
};

void wf_lua_open_sharing(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
