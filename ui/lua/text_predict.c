#include "ui/lua/text_predict.h"

#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/text_predict.h"
#include "ui/lua/corpus.h"

bool wf_lua_predicts_texts(lua_State *L, int64_t id)
{
    return wf_model_commands_of(wf_lua_session(L), id) == &wf_objective_commands;
}

int wf_lua_predict_texts(lua_State *L, int64_t id)
{
    const bool only_options = lua_gettop(L) == 2 && lua_istable(L, 2) && lua_rawlen(L, 2) == 0;
    const bool given = !only_options && !lua_isnoneornil(L, 2);
    wf_text_request asked = {0};
    const wf_lua_option options[] = {
        {"from", WF_LUA_STRING, &asked.from},
        {"to", WF_LUA_STRING, &asked.to},
        {"mesh", WF_LUA_STRING, &asked.mesh},
        {"layout", WF_LUA_STRING, &asked.layout},
    };
    wf_lua_read_options(L, only_options ? 2 : 3, options, WF_COUNT(options));
    if (given && asked.from)
        wf_lua_fail(L, "give the data or `from`, not both");
    wf_dataset **opened = given ? wf_lua_test(L, 2, &wf_lua_data_type) : NULL;
    if (lua_type(L, 2) == LUA_TSTRING)
        asked.from = wf_lua_check_string(L, 2);
    else if (given)
        asked.data = opened ? *opened : wf_lua_push_labelled(L, 2);
    asked.report = wf_lua_hold_text(L);
    asked.result = wf_lua_hold_json(L);
    wf_text *shown = wf_lua_hold_text(L);
    wf_error err = {0};
    if (!wf_session_predict_texts(wf_lua_session(L), id, asked, &err))
        wf_lua_raise(L, &err);
    const char *report = wf_text_string(asked.report);
    wf_text_add_safe(shown, report, asked.report->length - wf_ends_with(report, "\n"));
    wf_lua_push_json(L, *asked.result);
    wf_lua_print_as(L, shown);
    return 1;
}
