#include "ui/lua/arranging.h"

#include <assert.h>

enum { MOST_OPTIONS = 64 };

void wf_lua_read_run_options(lua_State *L, int index, const wf_lua_option *options, int count,
                             wf_arrangement *where)
{
    wf_lua_option all[MOST_OPTIONS];
    assert(count + 2 * WF_ARRANGEMENT_OPTIONS <= MOST_OPTIONS);
    memcpy(all, options, (size_t)count * sizeof *all);
    *where = wf_session_arrangement(wf_lua_session(L));
    const char *by_alias[WF_ARRANGEMENT_OPTIONS] = {0};
    const wf_arrangement_option *rows = wf_arrangement_options;
    for (int i = 0; i < WF_ARRANGEMENT_OPTIONS; i++)
        all[count++] =
            (wf_lua_option){rows[i].name, WF_LUA_TEXT, wf_arrangement_slot(where, &rows[i])};
    for (int i = 0; i < WF_ARRANGEMENT_OPTIONS; i++)
        if (rows[i].alias)
            all[count++] = (wf_lua_option){rows[i].alias, WF_LUA_TEXT, &by_alias[i]};
    wf_lua_read_options(L, index, all, count);

    for (int i = 0; i < WF_ARRANGEMENT_OPTIONS; i++) {
        const char **slot = wf_arrangement_slot(where, &rows[i]);
        if (*slot && by_alias[i])
            wf_lua_fail(L, "'%s' is another name for '%s'; give only one", rows[i].alias,
                        rows[i].name);
        if (by_alias[i])
            *slot = by_alias[i];
    }
}
