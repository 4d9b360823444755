/* run:predict for a model of a study. */
#include "src/data/labelled.h"
#include "ui/commands/effects.h"
#include "ui/commands/model_commands.h"
#include "ui/lua/corpus.h"
#include "ui/lua/effects.h"
#include "ui/lua/modules.h"

/* What the running function owns. */
typedef struct {
    wf_dataset *data;
    wf_table table;
} holding;

static void release(void *memory)
{
    holding *h = memory;
    wf_table_clear(&h->table);
    wf_dataset_free(h->data);
}

bool wf_lua_is_study_run(lua_State *L, int64_t id)
{
    return wf_model_commands_of(wf_lua_session(L), id) == &wf_study_commands;
}

static const wf_dataset *check_rows(lua_State *L, int index)
{
    wf_dataset **data = wf_lua_test(L, index, &wf_lua_data_type);
    if (data && (*data)->kind != &wf_labelled_data)
        wf_lua_fail(L, "the data holds %s, but this model reads a table", (*data)->kind->content);
    return data ? *data : wf_lua_push_labelled(L, index);
}

/* Predicting makes data ready for the run, so it gets a copy of its own. */
static wf_dataset *copy_of(const wf_dataset *given, wf_error *err)
{
    return wf_dataset_of_cells(given->source, wf_labelled_cells(given, WF_SPLIT_TRAIN),
                               wf_labelled_cells(given, WF_SPLIT_EVAL), err);
}

/* Rows are a list, so a table that is none has the options. */
static bool has_only_options(lua_State *L)
{
    return lua_istable(L, 2) && lua_rawlen(L, 2) == 0 && lua_gettop(L) == 2;
}

int wf_lua_predict_study(lua_State *L, int64_t id)
{
    const bool only_options = has_only_options(L);
    const bool has_rows = !only_options && !lua_isnoneornil(L, 2);
    wf_study_asked asked = {0};
    const wf_lua_option options[] = {
        {"split", WF_LUA_STRING, &asked.split},
        {"to", WF_LUA_STRING, &asked.to},
        {"mesh", WF_LUA_STRING, &asked.where.mesh},
        {"layout", WF_LUA_STRING, &asked.where.layout},
    };
    wf_lua_read_options(L, only_options ? 2 : 3, options, WF_COUNT(options));
    asked.from = lua_type(L, 2) == LUA_TSTRING ? wf_lua_check_string(L, 2) : NULL;
    const wf_dataset *given = has_rows && !asked.from ? check_rows(L, 2) : NULL;
    holding *h = wf_lua_hold(L, sizeof *h, release);
    wf_error err = {0};
    asked.data = h->data = given ? copy_of(given, &err) : NULL;
    if ((given && !h->data) ||
        !wf_session_predict_study(wf_lua_session(L), id, &asked, &h->table, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_bundle(L, &h->table.columns);
    return 1;
}
